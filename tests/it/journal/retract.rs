//! `pretag retract`.

use std::fs;

use super::{LIVE, ready_but_broken};
use crate::standin::StandIn;
use crate::support::{KEY, Ran, Sandbox, files_under, project_path, read_json};

impl Sandbox {
    fn retract(&self, what: &str, options: &[&str]) -> Ran {
        self.pretag(
            &[
                &["retract", what, "--note", "The test account had expired"],
                options,
            ]
            .concat(),
        )
    }

    fn deciding_record(&self) -> String {
        let checked = self.pretag(&["check", "--format", "json"]);
        checked.lane("live")["record"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_retracted_fail_stays_and_is_disclosed_but_counts_no_more() {
    let sandbox = ready_but_broken(LIVE);
    sandbox.run(&[]).exits(1);
    sandbox.record_and_commit();
    let fail = sandbox.deciding_record();
    sandbox
        .retract("live", &[])
        .exits(0)
        .says("Retracted live: fail");
    // Like a pass, it counts for a commit only once it is in that commit.
    sandbox.is_in_the_way("live", &["HEAD"]);
    sandbox.commit();
    assert!(sandbox.path(&fail).exists());
    sandbox
        .pretag(&["check", "HEAD", "--notes"])
        .exits(0)
        .says("The test account had expired");
    assert!(
        sandbox
            .read("docs/compatibility.md")
            .contains("| live | ✅ pass")
    );
    sandbox.pretag(&["record", "--check"]).exits(0);
    sandbox
        .retract(&fail, &[])
        .exits(2)
        .says("retracted already");
    sandbox
        .retract("live", &[])
        .exits(2)
        .says("no fail to retract");

    sandbox
        .pretag(&["seal", "v1.0.0", "--zip", "../v1.zip"])
        .exits(0);
    let zip = zip::ZipArchive::new(fs::File::open(sandbox.outside("v1.zip")).unwrap()).unwrap();
    assert!(
        zip.file_names()
            .any(|name| format!("{name:?}").contains(".pretag/retractions/"))
    );
    sandbox.pretag(&["verify", "../v1.zip"]).exits(0);
    fs::remove_dir_all(sandbox.path(".pretag/retractions")).unwrap();
    sandbox
        .pretag(&["seal", "v1.0.0", "--check"])
        .exits(1)
        .says("retraction");
}

#[test]
fn a_retracted_pass_changes_the_verdict_and_the_pages_but_no_seal() {
    let sandbox = ready_but_broken(LIVE);
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.commit();
    let seal = sandbox.read(".pretag/releases/v1.0.0.json");
    sandbox.retract(&sandbox.deciding_record(), &[]).exits(0);
    sandbox.is_in_the_way("live", &[]);
    sandbox.is_in_the_way("live", &["HEAD"]);
    assert!(
        !sandbox
            .read("docs/compatibility.md")
            .contains("| live | ✅")
    );
    assert_eq!(sandbox.read(".pretag/releases/v1.0.0.json"), seal);
    sandbox.pretag(&["seal", "v1.0.0", "--check"]).exits(0);

    // Overlooking a damaged retraction would bring the pass back.
    fs::write(&files_under(&sandbox.path(".pretag/retractions"))[0], "{").unwrap();
    sandbox.pretag(&["check"]).exits(2).says("damaged");
}

#[test]
fn a_fail_that_only_the_journal_has_is_recorded_with_its_retraction() {
    let sandbox = ready_but_broken(&format!(
        "{LIVE}when = 'requested'\n[gates.unit]\nrun = 'true'"
    ))
    .with_env("GITHUB_TOKEN", KEY);
    sandbox.run(&["live"]).exits(1);
    sandbox.git(&["clean", "-xdfq"]);
    sandbox
        .pretag(&["retract", "live", "--note", &format!("{KEY} was revoked")])
        .exits(0);
    sandbox.commit();
    sandbox.pretag(&["seal", "v1.0.0"]).exits(0);
    sandbox.pretag(&["seal", "v1.0.0", "--check"]).exits(0);
    sandbox
        .pretag(&["seal", "v1.0.0", "--notes"])
        .says("was revoked");
    for file in files_under(&sandbox.path(".pretag")) {
        assert!(!fs::read_to_string(file).unwrap().contains(KEY));
    }
}

/// If this fails, the format has changed. Undo that; never update the sample.
#[test]
fn a_version_1_retraction_still_withdraws_its_record() {
    let sandbox = Sandbox::new("[gates.direct]\nlanes = { n = ['one'] }\nrun = 'true'");
    let samples = project_path("fixtures/formats/v1");
    let [retraction] = &files_under(&samples.join("retractions"))[..] else {
        panic!("there is not exactly one sample");
    };
    let record = read_json(retraction)["record"].as_str().unwrap().to_owned();
    for file in [
        retraction,
        &samples.join(record.trim_start_matches(".pretag/")),
    ] {
        let path = file.strip_prefix(&samples).unwrap().display();
        sandbox.write(&format!(".pretag/{path}"), fs::read(file).unwrap());
    }
    sandbox
        .pretag(&["check", "--notes"])
        .says("retracted by Test Maintainer: The account had expired");
    let schema = sandbox.pretag(&["schema", "retraction"]).exits(0).json();
    for field in read_json(retraction).as_object().unwrap().keys() {
        assert!(schema["properties"][field].is_object(), "{field}");
    }
}

#[test]
fn an_unknown_record_or_a_blank_note_changes_nothing() {
    let sandbox = ready_but_broken(LIVE);
    for name in ["nope", ".pretag/records/nope.json", "pretag.toml", "..", ""] {
        sandbox.retract(name, &[]).exits(2).says("no such record");
    }
    sandbox
        .pretag(&["retract", &sandbox.deciding_record(), "--note", " "])
        .exits(2);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_retraction_follows_the_waivers_rule() {
    let trust = "[trust]\nsigners = 'signers'\n";
    let sandbox = Sandbox::new(&format!("{trust}{LIVE}waivers = 'signed'\n"));
    sandbox.make_key("alice");
    sandbox.make_key("mallory");
    sandbox.write(
        "signers",
        format!("alice@example.invalid {}", sandbox.read("../alice.pub")),
    );
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    fs::write(sandbox.outside("home/broken"), "").unwrap();
    sandbox.run(&[]).exits(1);
    sandbox.record_and_commit();

    sandbox.retract("live", &[]).exits(2).says("must sign");
    sandbox
        .retract("live", &["--sign-key", "../mallory"])
        .exits(2);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox
        .retract("live", &["--sign-key", "../alice"])
        .exits(0);
    sandbox.commit();
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(0)
        .says("retracted by alice");

    sandbox.edit("pretag.toml", "'signed'", "'never'");
    sandbox.is_in_the_way("live", &[]);
    sandbox.retract(&sandbox.deciding_record(), &[]).exits(2);
    sandbox.git(&["checkout", "-q", "pretag.toml"]);
    fs::remove_dir_all(sandbox.path(".pretag/signatures")).unwrap();
    sandbox.is_in_the_way("live", &[]);
}

#[test]
fn a_retraction_travels_in_the_bot_pull_request() {
    let sandbox = ready_but_broken(LIVE);
    let hub = StandIn::start(&sandbox);
    let sandbox = hub.connect(sandbox);
    sandbox.run(&[]).exits(1);
    sandbox.pretag(&["record", "--pr"]).exits(0);
    sandbox
        .retract("live", &["--pr"])
        .exits(0)
        .says("Pull request #1");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    // A later run keeps it on the branch.
    sandbox.pretag(&["record", "--pr"]).exits(0);
    sandbox.git(&["pull", "-q", "--ff-only", "origin", "pretag-records/main"]);
    sandbox
        .pretag(&["check", "HEAD"])
        .exits(0)
        .says("retracted");
    sandbox.pretag(&["record", "--check"]).exits(0);
}
