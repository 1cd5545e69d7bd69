//! Making and verifying SSH signatures.

use std::fs::{self, File};

use serde_json::Value;

use super::{ALICE, LIVE, MATRIX, project, signed_live};
use crate::standin::StandIn;
use crate::support::{PRETAG, Ran, Sandbox, files_under, project_path};

#[test]
fn a_signed_pass_counts_and_ssh_keygen_alone_accepts_it() {
    let sandbox = signed_live();
    sandbox.judged().exits(1).says("pretag record --sign");
    sandbox.git(&["config", "gpg.format", "ssh"]);
    sandbox.git(&["config", "user.signingkey", "~/../alice"]);
    sandbox.write(".gitignore", "*.sig\n");
    sandbox
        .pretag(&["run"])
        .exits(0)
        .says("run `pretag record --sign`");
    sandbox
        .pretag(&["record", "--sign"])
        .exits(0)
        .says("Recorded live: pass, signed")
        .never_says("warning");
    sandbox.commit();

    let lane = sandbox
        .pretag(&["check", "HEAD", "--format", "json"])
        .exits(0)
        .lane("live");
    assert_eq!(lane["signer"], ALICE);
    assert_eq!(lane["claimed_by"], "Test Maintainer");
    sandbox.pretag(&["check"]).says(&format!(
        "signed by {ALICE}, claimed to be run by Test Maintainer"
    ));
    assert!(sandbox.read(MATRIX).contains("pass (signed by alice"));
    sandbox.pretag(&["record", "--check"]).exits(0);

    let mut verify = sandbox.command("ssh-keygen");
    verify
        .args([
            "-Y",
            "verify",
            "-f",
            ".github/allowed_signers",
            "-n",
            "pretag",
            "-I",
            ALICE,
        ])
        .args(["-s", &sandbox.last_in("signatures")])
        .stdin(File::open(sandbox.path(&sandbox.last_in("records"))).unwrap());
    Ran::of(&mut verify).exits(0);

    // As a Windows checkout has them.
    for path in [
        sandbox.last_in("records"),
        sandbox.last_in("signatures"),
        ".github/allowed_signers".into(),
    ] {
        sandbox.write(
            &path,
            format!("\u{feff}{}", sandbox.read(&path).replace('\n', "\r\n")),
        );
    }
    sandbox.live_is("pass");
}

#[test]
fn a_signature_that_is_not_sound_gives_untrusted_and_the_reason() {
    let sandbox = signed_live();
    sandbox.run_as(Some("alice"));
    let record = sandbox.last_in("records");
    let signature = sandbox.last_in("signatures");
    let signed = |key: &str, namespace: &str| {
        let mut sign = sandbox.command("ssh-keygen");
        sign.args(["-Y", "sign", "-f", key, "-n", namespace])
            .stdin(File::open(sandbox.path(&record)).unwrap());
        Ran::of(&mut sign).exits(0).stdout
    };
    let signer = |options: &str| format!("{ALICE} {options} {}", sandbox.read("../alice.pub"));
    let signers = ".github/allowed_signers".to_owned();
    let cases = [
        (
            &record,
            sandbox.read(&record).replace("Test Maintainer", "Another"),
            "over other bytes",
        ),
        (
            &signature,
            signed("../mallory", "pretag"),
            "no key that the signers file allows",
        ),
        (&signature, signed("../alice", "git"), "namespace"),
        (
            &signature,
            sandbox.read(&signature)[..200].to_owned(),
            "is damaged",
        ),
        (&signature, String::new(), "is damaged"),
        (&signature, "A".repeat(2 << 20), "is too large"),
        (&signers, signer("namespaces=\"git\""), "namespace"),
        (&signers, signer("valid-before=\"20200101\""), "expired"),
        (
            &signers,
            "# nobody\n".to_owned(),
            "no key that the signers file allows",
        ),
    ];
    for (path, content, reason) in cases {
        sandbox.write(path, content);
        let lane = sandbox.live_is("untrusted").exits(1).lane("live");
        assert!(
            lane["why"].as_str().unwrap().contains(reason),
            "{reason}: {lane}"
        );
        assert_eq!(lane["signer"], Value::Null);
        sandbox.git(&["checkout", "-q", "."]);
    }
    sandbox.live_is("pass").exits(0);
}

#[test]
fn what_keeps_a_signature_from_being_judged_is_an_error() {
    let sandbox = signed_live();
    sandbox.run_as(Some("alice"));
    let git = Ran::of(sandbox.command("bash").args(["-c", "command -v git"])).stdout;
    fs::create_dir(sandbox.outside("bin")).unwrap();
    std::os::unix::fs::symlink(git.trim(), sandbox.outside("bin/git")).unwrap();
    let page = sandbox.read(MATRIX);
    for args in [&["check"][..], &["seal", "v1"], &["record"]] {
        let mut command = sandbox.command(PRETAG);
        Ran::of(command.env("PATH", sandbox.outside("bin")).args(args))
            .exits(4)
            .says("cannot run ssh-keygen");
    }

    fs::remove_file(sandbox.path(".github/allowed_signers")).unwrap();
    sandbox
        .pretag(&["check"])
        .exits(2)
        .says("has no file .github/allowed_signers");
    // It costs no record.
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    sandbox.pretag(&["record"]).exits(2);
    assert_eq!(files_under(&sandbox.path(".pretag/records")).len(), 2);
    assert_eq!(sandbox.read(MATRIX), page);
}

#[test]
fn signing_takes_only_new_records_and_a_bad_key_writes_nothing() {
    let sandbox = signed_live();
    sandbox.run(&[]).exits(0);
    sandbox
        .pretag(&["record", "--sign"])
        .exits(2)
        .says("git has no signing key");
    sandbox
        .pretag(&["record", "--sign-key", "../nobody"])
        .exits(2);
    sandbox
        .pretag(&["record", "--sign-key", "pretag.toml"])
        .exits(2)
        .says("could not sign");
    sandbox
        .pretag(&["record", "--sign-key", "../alice", "--dry-run"])
        .exits(0)
        .says(".json.sig");
    assert!(!sandbox.path(".pretag").exists());
    // The receipt can still be signed, so it is not paid for again.
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("Next: pretag record --sign");

    sandbox.pretag(&["record"]).exits(0).says("does not count");
    sandbox.commit();
    sandbox
        .pretag(&["record", "--sign-key", "../alice"])
        .exits(0)
        .says("Only new records are signed");
    sandbox.live_is("untrusted").says("has no signature");
    fs::remove_file(sandbox.path(&sandbox.last_in("records"))).unwrap();
    sandbox.record_as(Some("alice"));
    sandbox.live_is("pass");
}

#[test]
fn a_gate_that_cleans_the_checkout_costs_no_signature() {
    let sandbox = project(&format!(
        "{LIVE}evidence = 'signed'\n[gates.clean]\nwatch = ['src']\nrun = 'git clean -qfdx'\n"
    ));
    sandbox.run(&["live"]).exits(0);
    sandbox
        .pretag(&["record", "--sign-key", "../alice"])
        .exits(0);
    sandbox.run(&["clean"]).exits(0);
    sandbox.live_is("pass");
}

#[test]
fn only_the_record_that_decides_is_verified() {
    let sandbox = signed_live();
    for _ in 0..4 {
        sandbox.run(&[]).exits(0);
    }
    sandbox.record_as(Some("alice"));
    let real = Ran::of(
        sandbox
            .command("bash")
            .args(["-c", "command -v ssh-keygen"]),
    )
    .stdout;
    sandbox.write_script(
        "../bin/ssh-keygen",
        &format!("echo \"$2\" >>../calls; exec {} \"$@\"", real.trim()),
    );
    let path = format!(
        "{}:{}",
        sandbox.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    Ran::of(sandbox.command(PRETAG).env("PATH", path).arg("check")).exits(0);
    assert_eq!(sandbox.read("../calls"), "find-principals\nverify\n");
}

#[test]
fn signatures_go_through_the_bot_pull_request() {
    let sandbox = project(&format!(
        "{LIVE}evidence = 'signed'\nlanes = {{ name = ['a', 'b'] }}\n"
    ));
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    for name in ["a", "b"] {
        let out = format!("../receipts/{name}");
        sandbox
            .run(&[&format!("live/{name}"), "--out", &out])
            .exits(0);
        sandbox
            .pretag(&["record", "--pr", "--sign-key", "../alice", &out])
            .exits(0);
    }
    sandbox
        .pretag(&["check", "--remote"])
        .exits(1)
        .says("Next: gh pr merge")
        .never_says("pretag run");
    hub.squash(1);
    sandbox.git(&[
        "pull",
        "-q",
        "--ff-only",
        &hub.git(&["rev-parse", "--absolute-git-dir"]),
        "main",
    ]);
    sandbox.judged().exits(0);
    sandbox.pretag(&["record", "--check"]).exits(0);
}

#[test]
fn a_stored_signature_still_counts() {
    let sandbox = Sandbox::empty();
    let sample = project_path("fixtures/formats/v1/signed");
    for file in files_under(&sample) {
        let path = file.strip_prefix(&sample).unwrap().to_str().unwrap();
        sandbox.write(path, fs::read(&file).unwrap());
    }
    sandbox.commit();
    assert_eq!(sandbox.live_is("pass").lane("live")["signer"], ALICE);
}
