//! The user's generator.

use crate::support::{KEY, Sandbox};

fn generating(script: &str) -> Sandbox {
    let sandbox = Sandbox::new(
        "[gates.unit]\nrun = 'true'\n[record]\nregenerate = { run = './generate', writes = ['out/**'], timeout = '5s' }",
    );
    sandbox.write_script("generate", script);
    sandbox.write(".gitignore", "modules/\n");
    sandbox.write("modules/library", "ignored\n");
    sandbox.write("out/old", "old");
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(0);
    sandbox.with_env("GITHUB_TOKEN", KEY)
}

#[test]
fn it_sees_the_new_pages_and_ignored_files_but_no_token() {
    let sandbox = generating(
        "rm -f out/old; cat docs/compatibility.md modules/library > out/page; echo \"[$GITHUB_TOKEN]\" >> out/page",
    );
    sandbox
        .pretag(&["record", "--dry-run"])
        .exits(0)
        .says("+++ b/out/page")
        .says("--- a/out/old");
    assert_eq!(sandbox.git(&["status", "-s"]), "");
    sandbox.pretag(&["record"]).exits(0);
    let page = sandbox.read("out/page");
    assert!(
        page.contains("✅ pass") && page.ends_with("ignored\n[]\n"),
        "{page}"
    );
    assert!(!sandbox.path("out/old").exists());
    sandbox.pretag(&["record", "--check"]).exits(0);
    sandbox.write("out/page", "edited");
    sandbox
        .pretag(&["record", "--check"])
        .exits(1)
        .says("Out of date: out/page");
}

#[test]
fn one_that_goes_wrong_leaves_nothing_half_written_and_costs_no_record() {
    let cases = [
        ("echo half > out/old; echo out of ink; exit 1", "out of ink"),
        (
            "echo half > out/old; echo x > src/app.txt",
            "changed src/app.txt",
        ),
        ("echo half > out/old; sleep 600", "did not finish in 5s"),
    ];
    for (script, complaint) in cases {
        let sandbox = generating(script);
        sandbox
            .pretag(&["record"])
            .exits(2)
            .says(complaint)
            .says("Recorded unit: pass");
        assert_eq!(sandbox.git(&["status", "-s"]), "?? .pretag/\n?? docs/");
    }
}
