//! Releases from another branch, and the release that each one's rules are compared with.

use crate::support::{Ran, Sandbox};

/// The command line that follows `lead` in the output.
#[track_caller]
fn suggestion(ran: &Ran, lead: &str) -> String {
    let line = ran.stdout.lines().find_map(|line| line.strip_prefix(lead));
    line.unwrap_or_else(|| panic!("no `{lead}` in:\n{}", ran.output()))
        .to_owned()
}

impl Sandbox {
    /// Runs a line as a shell would if it were pasted, going on after a command that fails.
    fn paste(&self, line: &str) -> Ran {
        self.shell(&format!("set +e; {line}; true"))
    }

    /// Tests, seals and tags `rev`, and returns the notes.
    #[track_caller]
    fn release(&self, tag: &str, rev: &str, options: &str) -> Ran {
        self.shell(&format!(
            "pretag run --pending --at {rev} {options}; pretag record
            pretag seal {tag} {rev} {options}; git tag {tag} {rev}; pretag seal {tag} --check"
        ));
        self.commit();
        self.pretag(&["seal", tag, "--notes"]).exits(0)
    }
}

#[test]
fn a_backport_with_a_checklist_and_a_waiver_takes_only_the_suggested_commands() {
    let sandbox = Sandbox::new(
        "[gates.unit]\nrun = 'grep -q fix src/app.txt'\n\
         [gates.retired-api]\ncost = 'paid'\nrun = 'false'\n\
         [gates.notes]\nchecklist = ['The notes name the fix']\n",
    );
    sandbox.git(&["checkout", "-q", "-b", "release-1.x"]);
    let backport = sandbox.change_app("a fix");
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.change_app("the next major");

    sandbox
        .pretag(&["plan", "--at", "release-1.x"])
        .says(&format!("pretag attest notes --at {backport}"));
    let refused = sandbox.pretag(&["seal", "v1.0.1", "release-1.x"]).exits(1);
    // The test has no terminal, so a flag gives the person's answer.
    let next = suggestion(&refused, "Next: ").replace("attest notes", "attest notes --pass");
    let refused = sandbox.paste(&next).says("1 of 3 lanes do not meet");
    let waiver = suggestion(&refused, "Or, to release without what did not pass: ");
    let sealed = sandbox.paste(&waiver).says("Sealed v1.0.1");
    sandbox.shell(&suggestion(&sealed, "Next: git tag").replacen(' ', "git tag ", 1));

    assert_eq!(sandbox.git(&["rev-parse", "v1.0.1"]), backport);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.has_released(&["v1.0.1"]);
    sandbox
        .pretag(&["check", "v1.0.1"])
        .exits(0)
        .says("`retired-api` was waived");
    // None of it speaks for the branch that is checked out.
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("3 of 3 lanes do not meet");
}

#[test]
fn rules_are_compared_with_the_last_full_release_on_the_same_line() {
    let unit = "[gates.unit]\nrun = 'true'\n";
    let sandbox = Sandbox::new(&format!("{unit}[gates.legacy]\nrun = 'true'\n"));
    let dropped = "`legacy` counted for `v1.0.0`";
    sandbox.release("v1.0.0", "HEAD", "");
    sandbox.git(&["checkout", "-q", "-b", "release-1.x", "v1.0.0"]);
    sandbox.write("pretag.toml", unit);
    sandbox.change_app("a fix");
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.release("v1.0.1", "release-1.x", "").says(dropped);

    // Neither the backport nor a candidate hides the change from the readers of v2.0.0.
    sandbox.write("pretag.toml", unit);
    sandbox.change_app("the next major");
    sandbox.release("v2.0.0-rc.1", "HEAD", "").says(dropped);
    sandbox.release("v2.0.0", "HEAD", "").says(dropped);
    sandbox.release("v2.1.0", "HEAD", "").never_says("legacy");

    sandbox.git(&["branch", "hotfix", "release-1.x"]);
    sandbox.shell("git checkout -q hotfix; git commit -q --amend -m other; git checkout -q main");
    sandbox
        .pretag(&["check", "hotfix", "--notes"])
        .says(dropped);
}

#[test]
fn another_profile_hides_no_lane_and_another_package_adds_none() {
    let sandbox = Sandbox::new(
        "[profiles]\nall = ['api', 'web']\napi = ['api']\nweb = ['web']\n\
         [gates.api]\nrun = 'true'\n[gates.web]\nrun = 'true'\n",
    );
    sandbox.release("api-v1.0.0", "HEAD", "--profile api");
    sandbox
        .release("web-v1.0.0", "HEAD", "--profile web")
        .never_says("counted");
    sandbox.release("v1.0.0", "HEAD", "--profile all");
    sandbox
        .release("api-v1.1.0", "HEAD", "--profile api")
        .never_says("counted");
    sandbox
        .release("v1.1.0", "HEAD", "--profile api")
        .says("`web` counted for `v1.0.0`, and is not in the profile `api`");

    // The release that counted only a part is not the one that the next is held to.
    sandbox.edit(
        "pretag.toml",
        "all = ['api', 'web']\napi = ['api']\nweb = ['web']",
        "",
    );
    sandbox.edit("pretag.toml", "[gates.web]\nrun = 'true'", "");
    sandbox.commit();
    sandbox
        .release("v1.2.0", "HEAD", "")
        .says("`web` counted for `v1.0.0`, and has been removed");
}

#[test]
fn a_stale_lane_is_explained_by_the_result_of_its_own_line() {
    let sandbox = Sandbox::new("[gates.unit]\nrun = 'true'\n");
    sandbox.run_and_commit(&[]);
    sandbox.shell("git checkout -qb old; touch only-in-backport");
    sandbox.commit();
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.run_and_commit(&["--at", "old"]);
    sandbox.change_app("two");
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("changed since: src/app.txt\n");
}
