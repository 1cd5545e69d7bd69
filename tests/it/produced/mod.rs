//! `produces`: files are built once, tested by the lanes that need them, and shipped unchanged.

mod refusals;
mod runs;
mod scripts;
mod shipping;
mod verdict;

use std::fs;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::support::{PRETAG, Ran, Sandbox, files_under};

/// No two builds give the same bytes. Each build and each test leaves a line beside the repository.
const CONFIG: &str = r#"
[gates.pack]
run = 'echo "$LANE_NONCE" | tee -a "$HOME/built" > "$LANE_SCRATCH/app.pkg"'
produces = ["{{ scratch }}/*.pkg"]

[gates.peer]
lanes = { on = ["old", "new"] }
needs = ["pack"]
run = 'cat "$LANE_NEEDS_PACK/app.pkg" >> "$HOME/tested"'
"#;

fn lines(sandbox: &Sandbox, log: &str) -> Vec<String> {
    let text = fs::read_to_string(sandbox.outside("home").join(log)).unwrap_or_default();
    text.lines().map(String::from).collect()
}

fn sha256(content: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(content))
}

fn record(sandbox: &Sandbox) {
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
}

/// A repository in which every lane has a committed pass.
fn recorded(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.run(&[]).exits(0);
    record(&sandbox);
    sandbox
}

fn check(sandbox: &Sandbox) -> Ran {
    sandbox.pretag(&["check", "--format", "json"])
}

/// Leaves what a new clone would have.
fn forget_files(sandbox: &Sandbox) {
    for folder in ["pretag-receipts", ".git/pretag"] {
        fs::remove_dir_all(sandbox.path(folder)).unwrap();
    }
}

/// Every copy that pretag keeps of the files with this name.
fn kept_copies(sandbox: &Sandbox, name: &str) -> Vec<PathBuf> {
    let mut copies = files_under(&sandbox.path(".git/pretag"));
    copies.extend(files_under(&sandbox.path("pretag-receipts")));
    copies.retain(|path| path.ends_with(name));
    copies
}

#[test]
fn one_build_reaches_every_lane_and_is_named_in_the_records_of_both() {
    let sandbox = recorded(CONFIG);
    let built = lines(&sandbox, "built");
    assert_eq!(built.len(), 1);
    assert_eq!(lines(&sandbox, "tested"), [&*built[0], &*built[0]]);

    let digest = sha256(format!("{}\n", built[0]));
    for path in files_under(&sandbox.path(".pretag/records")) {
        let record = crate::support::read_json(&path);
        let field = if record["lane"] == "pack" {
            "produced"
        } else {
            "needed"
        };
        let file = &record[field][0];
        assert_eq!(file["lane"], "pack");
        assert_eq!(file["name"], "app.pkg");
        assert_eq!(file["sha256"], *digest);
    }
    check(&sandbox).exits(0);
    sandbox.pretag(&["verify", "pretag-receipts"]).exits(0);
}

#[test]
fn a_later_run_uses_the_same_files_even_unrecorded_or_after_a_clean() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run(&["pack"]).exits(0);
    assert_eq!(sandbox.run(&["peer/old"]).exits(0).ids(), ["peer/old"]);
    record(&sandbox);
    sandbox.git(&["clean", "-qxfd"]);

    assert_eq!(sandbox.run(&["--pending"]).exits(0).ids(), ["peer/new"]);
    record(&sandbox);
    check(&sandbox).exits(0);
    assert_eq!(lines(&sandbox, "built").len(), 1);
}

#[test]
fn each_trial_gets_a_copy_of_its_own_in_a_sandbox_and_at_another_commit() {
    let confined = if cfg!(target_os = "linux") {
        "sandbox = true"
    } else {
        ""
    };
    let sandbox = Sandbox::new(&format!(
        r#"
        [gates.make-it]
        trials = {{ run = 2, pass = 2 }}
        run = '''
        mkdir -p "$LANE_SCRATCH/out/bin"
        printf '#!/bin/sh\necho %s\n' "$(cat src/app.txt)" > "$LANE_SCRATCH/out/bin/tool"
        chmod +x "$LANE_SCRATCH/out/bin/tool"
        '''
        produces = ["{{{{ scratch }}}}/out/**"]

        [gates.use]
        needs = ["make-it"]
        trials = {{ run = 2, pass = 2 }}

        [[gates.use.steps]]
        run = ["{{{{ needs.make_it }}}}/bin/tool"]
        expect = [{{ equals = "one" }}, {{ files = "{{{{ needs.make_it }}}}/bin/*", contains = "echo" }}]

        [[gates.use.steps]]
        run = 'echo "exit 1" > "$LANE_NEEDS_MAKE_IT/bin/tool"'

        [[overrides]]
        {confined}
        "#
    ));
    sandbox.write("src/app.txt", "two\n");
    sandbox.commit();
    sandbox.run(&["--at", "HEAD~1"]).exits(0);
    sandbox.run(&[]).ends(&[("use", "fail expectation")]);
}

#[test]
fn a_lane_gets_the_files_of_the_lanes_that_agree_with_it_and_no_name_hides_another() {
    let sandbox = Sandbox::new(
        r#"
        [gates.build]
        lanes = { arch = ["arm", "x86"] }
        workdir = "scratch"
        run = 'echo "$LANE_ARCH" | tee tool > "$LANE_ARCH.txt"; echo same > LICENSE'
        produces = ["*"]

        [gates.one]
        lanes = { arch = ["arm", "x86"] }
        needs = ["build"]
        run = 'cd "$LANE_NEEDS_BUILD"; test "$(cat tool ./*.txt | uniq)" = "$LANE_ARCH"'

        [gates.all]
        needs = ["build"]
        run = 'cd "$LANE_NEEDS_BUILD"; ls LICENSE arm.txt x86.txt; grep arm build/arm/tool; grep x86 build/x86/tool'
        "#,
    );
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_check_reads_a_file_in_the_checkout_only_while_it_has_the_produced_bytes() {
    let sandbox = Sandbox::new(
        r#"
        [gates.build]
        run = 'mkdir -p dist; echo 12 > dist/size.txt'
        produces = ["dist/*.txt"]

        [gates.small]
        needs = ["build"]
        steps = [{ expect = [{ files = "dist/size.txt", matches = '\d\d' }] }]
        "#,
    );
    sandbox.write(".gitignore", "dist\n");
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    sandbox.write("dist/size.txt", "13\n");
    sandbox.run(&["small"]).exits(1).says("left over");
}

#[test]
fn files_reach_another_clone_in_their_receipt() {
    let sandbox = Sandbox::new(CONFIG);
    sandbox.run(&["pack", "--out", "../first"]).exits(0);
    sandbox.git(&["clone", "-q", ".", "../clone"]);
    let mut run = sandbox.command(PRETAG);
    run.current_dir(sandbox.outside("clone")).args([
        "run",
        "peer",
        "--exact",
        "--needs-from",
        "../first",
    ]);
    Ran::of(&mut run).exits(0);
    assert_eq!(lines(&sandbox, "tested")[0], lines(&sandbox, "built")[0]);

    let mut copies = files_under(&sandbox.outside("first"));
    copies.retain(|path| path.ends_with("app.pkg"));
    fs::write(&copies[0], "swapped on the way\n").unwrap();
    Ran::of(&mut run)
        .exits(3)
        .says("app.pkg of pack has changed");
    assert_eq!(lines(&sandbox, "tested").len(), 2);
    sandbox
        .pretag(&["verify", "../first"])
        .exits(1)
        .says("app.pkg");
}

#[test]
fn only_the_files_of_the_newest_passes_stay_in_gits_folder() {
    let sandbox = Sandbox::new(CONFIG);
    for _ in 0..7 {
        sandbox.run(&["pack"]).exits(0);
    }
    fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    let mut kept: Vec<_> = kept_copies(&sandbox, "app.pkg")
        .iter()
        .map(|path| fs::read_to_string(path).unwrap().trim().to_owned())
        .collect();
    let mut newest = lines(&sandbox, "built").split_off(2);
    kept.sort();
    newest.sort();
    assert_eq!(kept, newest);
}
