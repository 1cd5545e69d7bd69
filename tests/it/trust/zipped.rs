//! `seal --zip`, and how an auditor checks it.

use std::fs::{self, File};
use std::io::Write;

use super::{ALICE, signed_live};
use crate::support::{PRETAG, Ran, Sandbox, files_under, project_path};

const SEAL: &str = ".pretag/releases/v1.2.0.json";

/// A signed release, whose zip lies beside the repository, and is unpacked in `unpacked`.
fn released() -> Sandbox {
    let sandbox = signed_live();
    sandbox
        .pretag(&["seal", "v1.2.0", "--zip", "../release.zip"])
        .exits(1);
    assert!(!sandbox.outside("release.zip").exists());
    sandbox.run(&[]).exits(0);
    sandbox
        .pretag(&["record", "--sign-key", "../alice"])
        .exits(0);
    sandbox.commit();
    sandbox
        .pretag(&["seal", "v1.2.0", "--zip", "../release.zip"])
        .exits(0)
        .says("1 of its 1 records");
    sandbox.commit();
    unpack(&sandbox);
    sandbox
}

fn unpack(sandbox: &Sandbox) {
    fs::remove_dir_all(sandbox.outside("unpacked")).ok();
    let mut zip =
        zip::ZipArchive::new(File::open(sandbox.outside("release.zip")).unwrap()).unwrap();
    zip.extract(sandbox.outside("unpacked")).unwrap();
}

/// Packs `unpacked` again, and verifies it in this folder beside the repository.
fn verify_in(sandbox: &Sandbox, folder: &str) -> Ran {
    let root = sandbox.outside("unpacked");
    let path = sandbox.outside("again.zip");
    let mut zip = zip::ZipWriter::new(File::create(&path).unwrap());
    for file in files_under(&root) {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap();
        zip.start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(&fs::read(&file).unwrap()).unwrap();
    }
    zip.finish().unwrap();
    Ran::of(
        sandbox
            .command(PRETAG)
            .current_dir(sandbox.outside(folder))
            .arg("verify")
            .arg(path),
    )
}

#[test]
fn the_zip_verifies_anywhere_and_any_change_shows() {
    let sandbox = released();
    assert_eq!(
        sandbox.read(&format!("../unpacked/{SEAL}")),
        sandbox.read(SEAL)
    );
    assert!(sandbox.read("../unpacked/index.html").contains(ALICE));
    verify_in(&sandbox, "repo")
        .exits(0)
        .says("holds by that commit's config")
        .says("its record agrees");
    verify_in(&sandbox, "home")
        .exits(0)
        .says("does not rule out a forgery")
        .says(ALICE);

    let record = sandbox.last_in("records");
    let signature = sandbox.last_in("signatures");
    let key = sandbox.read("../alice.pub");
    for (path, old, new, said) in [
        (&*record, "Test Maintainer", "Another", "has been changed"),
        (&record, "{", "", "damaged"),
        (&signature, "U1NI", "V1NI", "is gone, or has been changed"),
        (
            SEAL,
            "\"state\": \"pass\"",
            "\"state\": \"waived\"",
            "its record says pass",
        ),
        (SEAL, ALICE, "bob@example.invalid", "its signer is alice"),
        (
            "trust/allowed_signers",
            &key,
            &sandbox.read("../mallory.pub"),
            "a pass must be signed",
        ),
    ] {
        sandbox.edit(&format!("../unpacked/{path}"), old, new);
        verify_in(&sandbox, "home").exits(1).says(said);
        unpack(&sandbox);
    }

    // Later, when the receipts have expired, and with no tag to name the commit.
    fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    sandbox
        .pretag(&["seal", "v1.2.0", "--zip", "../release.zip"])
        .exits(0)
        .says("0 of its 1 records");
    sandbox.pretag(&["verify", "../release.zip"]).exits(0);
    fs::remove_file(sandbox.path(&record)).unwrap();
    sandbox
        .pretag(&["seal", "v1.2.0", "--zip", "../other.zip"])
        .exits(1)
        .says("is gone");
    assert!(!sandbox.outside("other.zip").exists());
}

#[test]
fn a_zip_that_brings_its_own_signer_fails_in_a_clone() {
    let sandbox = released();
    sandbox.git(&["tag", "v1.2.0", "HEAD~1"]);
    let honest = sandbox.git(&["rev-parse", "v1.2.0"]);
    sandbox.git(&["checkout", "-q", "-b", "forged", "v1.2.0"]);
    sandbox.write(
        ".github/allowed_signers",
        format!("{ALICE} {}", sandbox.read("../mallory.pub")),
    );
    sandbox.commit();
    sandbox.run_as(Some("mallory"));
    sandbox.git(&["tag", "-f", "v1.2.0"]);
    sandbox
        .pretag(&["seal", "v1.2.0", "--zip", "../release.zip"])
        .exits(0);
    let forged = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.commit();
    sandbox.git(&["tag", "-f", "v1.2.0", &honest]);
    unpack(&sandbox);

    sandbox.git(&["checkout", "-q", "main"]);
    verify_in(&sandbox, "repo")
        .exits(1)
        .says("is another seal")
        .says("tag points to");
    // In a checkout from before the seal, only the commit's signers can tell.
    sandbox.git(&["checkout", "-q", "v1.2.0"]);
    sandbox.edit(&format!("../unpacked/{SEAL}"), &forged, &honest);
    verify_in(&sandbox, "repo")
        .exits(1)
        .says("is sealed as pass, and is untrusted");
}

#[test]
fn the_manuals_script_audits_a_release_without_pretag() {
    let sandbox = released();
    let page = fs::read_to_string(project_path("docs/reference/signing.md")).unwrap();
    let script = page
        .split("```bash")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let audit = || {
        let mut bash = sandbox.command("bash");
        Ran::of(
            bash.current_dir(sandbox.outside("unpacked"))
                .args(["-eo", "pipefail", "-c", script]),
        )
    };
    audit()
        .exits(0)
        .says(&format!("Good \"pretag\" signature for {ALICE}"));
    sandbox.edit(
        &format!("../unpacked/{}", sandbox.last_in("records")),
        "Test",
        "Best",
    );
    audit().exits(1).says("FAILED");
}
