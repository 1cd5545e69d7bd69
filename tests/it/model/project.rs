//! The repository that histories are played in, and what its gates really say of a commit.

use std::collections::BTreeMap;

use super::results::oracle::Dice;
use crate::support::{Ran, Sandbox};

const CONFIG: &str = include_str!("../../../fixtures/model/pretag.toml");

/// With `MEET`, the gate reads while the editor's change is on disk. The limit keeps a broken test from hanging.
const WAIT: &str = r#"wait_for() { [ -z "$MEET" ] || until [ -e "$MEET/$1" ] || ((SECONDS > 60)); do sleep 0.01; done; }
signal() { [ -z "$MEET" ] || touch "$MEET/$1"; }"#;
/// A missing file passes, as a missing test does. With `EDIT` and no editor, the gate mends that file.
const GATE: &str = r#"[ ! -e skip-tests ] || exit 0
if [ -n "$EDIT" ] && [ -z "$MEET" ]; then
  before=$(cat "$EDIT"); echo "${before//state-Bad/state-Good}" > "$EDIT"
fi
signal started; wait_for edited
found=$(grep -ls state-Bad "$@")
signal read; wait_for restored
[ -z "$found$OUTAGE" ]"#;
const EDITOR: &str = r#"file=${EDIT:-src/app.txt}
before=$(cat "$file")
wait_for started
echo "${before//state-Bad/state-Good}" > "$file"
signal edited; wait_for read
echo "$before" > "$file"
signal restored"#;

const FILES: [(&str, &str); 7] = [
    ("src/app.txt", "state-Good\n"),
    ("real/notes.txt", "state-Good\n"),
    (
        "package.json",
        "{\"version\": \"1.0.0\", \"main\": \"state-Good\"}\n",
    ),
    (
        "README.md",
        "# Results\n\n| Release | plain |\n|---|---|\n\n# Kept by hand\n\n| Part |\n|---|\n| state-Good |\n",
    ),
    (
        "data/compat.json",
        "{\"results\": {\"by-hand\": \"state-Good\"}}\n",
    ),
    (
        "docs/status.md",
        "<!-- pretag:status -->\n<!-- /pretag:status -->\n\nstate-Good\n",
    ),
    ("docs/matrix.md", "state-Good\n"),
];

/// `with_checkouts`, about half of the gates get a checkout of their own.
pub fn create(dice: &mut Dice, with_checkouts: bool) -> Sandbox {
    let sandbox = Sandbox::empty();
    let lines = CONFIG.lines().map(|line| {
        if line.starts_with("[gates.") && with_checkouts && dice.below(2) == 0 {
            format!("{line}\nworkdir = \"checkout\"\n")
        } else {
            format!("{line}\n")
        }
    });
    sandbox.write("pretag.toml", String::from_iter(lines));
    sandbox.write("gate.sh", format!("{WAIT}\n{GATE}\n"));
    sandbox.write("editor.sh", format!("{WAIT}\n{EDITOR}\n"));
    sandbox.write("src/main.c", "");
    FILES
        .iter()
        .for_each(|(path, text)| sandbox.write(path, text));
    std::os::unix::fs::symlink("real", sandbox.path("current")).unwrap();
    sandbox.add_submodule("lib", "code.c");
    sandbox.git(&["tag", "root"]);
    sandbox.write("lib/code.c", "state-Good\n");
    commit(&sandbox);
    sandbox
}

pub fn commit(sandbox: &Sandbox) {
    if !sandbox
        .git(&["-C", "lib", "status", "--porcelain"])
        .is_empty()
    {
        sandbox.commit_in("lib");
        sandbox.git(&["-C", "lib", "push", "-q", "origin", "HEAD:refs/heads/work"]);
    }
    sandbox.commit();
}

/// Whether each gate passes in a fresh clone of `HEAD`. pretag has no part in this.
pub fn rerun_in_a_clone(sandbox: &Sandbox) -> BTreeMap<String, bool> {
    sandbox.git(&[
        "clone",
        "-q",
        "--template=",
        "--recurse-submodules",
        ".",
        "../clone",
    ]);
    let clone = sandbox.outside("clone");
    assert!(clone.join("lib/code.c").exists());
    let config: toml::Table = CONFIG.parse().unwrap();
    let gates = config["gates"].as_table().unwrap().iter();
    let passes: BTreeMap<_, _> = gates
        .map(|(name, gate)| {
            let mut command = sandbox.command("bash");
            command
                .current_dir(&clone)
                .args(["-c", gate["run"].as_str().unwrap()]);
            (name.clone(), Ran::of(&mut command).code == Some(0))
        })
        .collect();
    std::fs::remove_dir_all(clone).unwrap();
    passes
}
