//! Changes to the signers file, between releases and between branches.

use super::{ALICE, signed_live};
use crate::support::Sandbox;

const SIGNERS: &str = ".github/allowed_signers";

impl Sandbox {
    fn signer_line(&self, name: &str, options: &str) -> String {
        let key = self.read(&format!("../{name}.pub"));
        format!("{name}@example.invalid {options} {key}")
    }
}

#[test]
fn whoever_can_sign_now_and_could_not_for_the_last_release_is_disclosed() {
    let sandbox = signed_live();
    let alice = sandbox.signer_line("alice", "valid-before=\"29990101\"");
    sandbox.write(
        SIGNERS,
        alice.clone() + &sandbox.signer_line("mallory", "namespaces=\"git\""),
    );
    sandbox.commit();
    sandbox.run_as(Some("alice"));
    sandbox.shell("pretag seal v1.0.0; git tag v1.0.0");
    let notes_with = |signers: String| {
        sandbox.write(SIGNERS, signers);
        sandbox.pretag(&["check", "--notes"]).stdout
    };
    for harmless in [
        format!(
            "# The maintainers\r\n{}",
            alice.replace("alice@", "a.lice@")
        ),
        alice.replace("2999", "2998"),
    ] {
        assert_eq!(notes_with(harmless).trim(), "");
    }
    for (signers, name) in [
        (sandbox.signer_line("alice", ""), "alice"),
        (
            sandbox
                .signer_line("mallory", "")
                .replace("mallory@", "alice@"),
            "alice",
        ),
        (
            alice + &sandbox.signer_line("mallory", "namespaces=\"git,pre*\""),
            "mallory",
        ),
    ] {
        let expected =
            format!("- New signers are trusted since `v1.0.0`: `{name}@example.invalid`\n");
        assert_eq!(notes_with(signers), expected);
    }
    sandbox.commit();
    sandbox.shell("pretag seal v1.1.0; pretag seal v1.1.0 --check");
    sandbox
        .pretag(&["seal", "v1.1.0", "--notes"])
        .says("mallory");
}

#[test]
fn a_key_that_was_revoked_or_retired_vouches_for_no_backport() {
    for options in [None, Some("valid-before=\"20200101\"")] {
        let sandbox = signed_live();
        let alice = sandbox.signer_line("alice", "");
        sandbox.write(SIGNERS, alice.clone() + &sandbox.signer_line("mallory", ""));
        sandbox.commit();
        sandbox.run_as(Some("mallory"));
        sandbox.shell("pretag seal v1.0.0; git tag v1.0.0");
        sandbox.commit();
        sandbox.shell("git checkout -qb old; echo fix > src/app.txt; git commit -qam fix; git checkout -q main");
        let retired = options.map(|options| sandbox.signer_line("mallory", options));
        sandbox.write(SIGNERS, alice + &retired.unwrap_or_default());
        sandbox.commit();

        sandbox.run(&["--at", "old"]).exits(0);
        sandbox.record_as(Some("mallory"));
        sandbox
            .pretag(&["check", "old", "--records-from=HEAD"])
            .exits(1);
        sandbox
            .pretag(&["seal", "v1.0.1", "old"])
            .exits(1)
            .says("today's signers file");
        sandbox.shell("pretag seal v1.0.1 old --unready late; pretag seal v1.0.1 --check");
        sandbox.run(&["--at", "old", "--pending"]).exits(0);
        sandbox.record_as(Some("alice"));
        sandbox.shell("pretag seal v1.0.1 old --zip ../v1.zip; pretag verify ../v1.zip");
        // What was sealed before stays as it was.
        sandbox.shell("pretag seal v1.0.0 --check; pretag check v1.0.0");
    }
}

#[test]
fn a_key_that_the_default_branch_has_revoked_vouches_for_nothing_on_an_old_branch() {
    let sandbox = signed_live();
    let mallory = sandbox.signer_line("mallory", "");
    sandbox.write(SIGNERS, &mallory);
    sandbox.commit();
    sandbox.git(&["branch", "old"]);
    sandbox.write(SIGNERS, "# Nobody signs for now.\n");
    sandbox.commit();

    sandbox.git(&["checkout", "-q", "old"]);
    sandbox.write(SIGNERS, mallory + &sandbox.signer_line("alice", ""));
    sandbox.commit();
    sandbox.run_as(Some("mallory"));
    sandbox.pretag(&["check"]).exits(1);
    sandbox
        .pretag(&["seal", "v1.0.1"])
        .exits(1)
        .says("today's signers file");

    // The default branch never had this key, so it has not revoked it.
    sandbox.run(&["--pending"]).exits(0);
    sandbox.record_as(Some("alice"));
    sandbox.shell("pretag seal v1.0.1; pretag seal v1.0.1 --check");
}

#[test]
fn a_line_for_git_alone_does_not_hide_the_keys_line_for_records() {
    let sandbox = signed_live();
    let for_git = sandbox.signer_line("alice", "namespaces=\"git\"");
    let signers = for_git.replace("alice@", "1+alice@") + &sandbox.read(SIGNERS);
    sandbox.write(SIGNERS, signers);
    sandbox.commit();
    sandbox.run_as(Some("alice"));
    assert_eq!(sandbox.live_is("pass").lane("live")["signer"], ALICE);
}

#[test]
fn the_key_may_come_from_gits_default_key_command() {
    let sandbox = signed_live();
    sandbox.run(&[]).exits(0);
    sandbox.git(&["config", "gpg.ssh.defaultKeyCommand", "ssh-add -L"]);
    sandbox.shell(&format!(
        r#"ssh-agent bash -ec "ssh-add -q ../alice; '{}' record --sign""#,
        crate::support::PRETAG
    ));
    sandbox.live_is("pass");
}

#[test]
fn the_signers_of_a_seal_that_does_not_list_them_are_read_from_its_commit() {
    let sandbox = signed_live();
    sandbox.run_as(Some("alice"));
    sandbox.shell("pretag seal v1.0.0; git tag v1.0.0");
    crate::records::edit_json(&sandbox.path(".pretag/releases/v1.0.0.json"), |seal| {
        seal.as_object_mut().unwrap().remove("signers");
    });
    sandbox.write(
        SIGNERS,
        sandbox.read(SIGNERS) + &sandbox.signer_line("mallory", ""),
    );
    sandbox.commit();
    sandbox
        .pretag(&["seal", "v1.1.0", "--format=json"])
        .says("New signers are trusted since `v1.0.0`: `mallory@example.invalid`");
    sandbox.commit();
    sandbox.shell("git clone -q --depth 2 file://$PWD ../shallow; pretag -C ../shallow seal v1.1.0 HEAD~1 --check");
}
