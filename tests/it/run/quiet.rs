//! A checkout that has been quiet is not looked at again, and no change gets past that.

use std::fs;

use serde_json::json;

use crate::support::Sandbox;

const WITH_AND_WITHOUT_WATCH: [&str; 2] = ["watch = ['**/*.txt']", ""];

/// Two lanes that do nothing, one that does `deed`, and one that comes after it.
fn after_a_quiet_time(keys: &str, deed: &str) -> Sandbox {
    let gate = |name, run| format!("[gates.{name}]\n{keys}\nrun = '{run}'\n");
    let gates = [("a", "true"), ("b", "true"), ("c", deed), ("d", "true")];
    let sandbox = Sandbox::new(&gates.map(|(name, run)| gate(name, run)).concat());
    sandbox.write(".gitignore", "*.log\n");
    sandbox.write(".git/info/exclude", "/hidden\n");
    sandbox.add_submodule("lib", "file");
    sandbox.write("logs/deep/old.log", "");
    sandbox.write("hidden/old.txt", "");
    sandbox.write("cache/.gitignore", "*\n");
    sandbox.write("cache/old.txt", "");
    fs::create_dir_all(sandbox.path("src/empty/deep")).unwrap();
    sandbox
}

#[test]
fn every_kind_of_change_is_still_seen() {
    for (deed, path) in [
        ("touch new.txt", "new.txt"),
        ("touch src/empty/deep/new.txt", "src/empty/deep/new.txt"),
        ("touch logs/deep/new.txt", "logs/deep/new.txt"),
        (
            "mkdir ../far; touch ../far/a.txt; mv ../far src",
            "src/far/a.txt",
        ),
        (": > .git/info/exclude", "hidden/old.txt"),
        ("rm cache/.gitignore", "cache/old.txt"),
        ("touch lib/new.txt", "lib/new.txt"),
        ("ln src/app.txt ../twin; echo two > ../twin", "src/app.txt"),
        (
            "mv src ../old; mkdir src; echo two > src/app.txt",
            "src/app.txt",
        ),
    ] {
        for keys in WITH_AND_WITHOUT_WATCH {
            let sandbox = after_a_quiet_time(keys, deed);
            sandbox.run(&["--jobs", "1"]).exits(0);
            assert_eq!(sandbox.receipt("b")["dirty"], false, "{deed}");
            assert_eq!(sandbox.receipt("d")["uncommitted"], json!([path]), "{deed}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn more_lanes_take_no_more_git() {
    for keys in WITH_AND_WITHOUT_WATCH {
        let calls = |lanes: &[&str]| {
            let args = [&["-v", "--jobs", "1", "--out", "out/new"], lanes].concat();
            let ran = after_a_quiet_time(keys, "cat src/app.txt").run(&args);
            ran.exits(0).stderr.matches("git ls-files").count()
        };
        assert_eq!(calls(&["a"]), calls(&[]));
    }
}
