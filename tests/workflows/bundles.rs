//! Which Sigstore bundles count.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::sigstore::Sigstore;
use crate::support::{PRETAG, Ran, Sandbox, files_under};

const CONFIG: &str = r#"
[trust]
root = "trusted_root.jsonl"
workflow = { repository = "Acme/Widget", repository-id = 42, refs = ["refs/heads/main", "refs/tags/v*"] }

[gates.live]
evidence = "workflow"
watch = ["src"]
run = "true"
"#;
const ISSUER: &str = "https://token.actions.githubusercontent.com";
const SIGNER: &str = "acme/widget/.github/workflows/pretag.yml@refs/heads/main";

struct Scene {
    sandbox: Sandbox,
    sigstore: Sigstore,
}

impl Scene {
    fn new() -> Self {
        let sandbox = Sandbox::new(CONFIG);
        let sigstore = Sigstore::start(&sandbox);
        sandbox.write("trusted_root.jsonl", sigstore.root(&sandbox));
        sandbox.commit();
        Self { sandbox, sigstore }
    }

    /// A bundle for the waiting receipts, from a run on `main` at `HEAD` unless `change` says otherwise.
    fn bundle(&self, change: impl FnOnce(&mut Value)) -> String {
        self.sandbox
            .pretag(&["record", "--to-attest", "../subjects"])
            .exits(0);
        let subjects = files_under(&self.sandbox.outside("subjects"))
            .into_iter()
            .map(|file| {
                let digest = format!("{:x}", Sha256::digest(fs::read(&file).unwrap()));
                (file.file_name().unwrap().display().to_string(), digest)
            });
        let mut request = json!({
            "subjects": Value::from_iter(subjects),
            "claims": {
                "repository": "acme/widget",
                "repository_id": "42",
                "ref": "refs/heads/main",
                "sha": self.sandbox.git(&["rev-parse", "HEAD"]),
                "job_workflow_ref": SIGNER,
            },
        });
        change(&mut request);
        self.sigstore.attest(&self.sandbox, &request)
    }

    /// The lane, with this as the only bundle.
    fn judged(&self, bundle: &str) -> Value {
        self.sandbox
            .write(".pretag/signatures/run.sigstore.json", bundle);
        let ran = self.sandbox.pretag(&["check", "--format", "json"]);
        let lane = ran.lane("live");
        ran.exits((lane["state"] == "untrusted").into());
        lane
    }

    #[track_caller]
    fn refuses(&self, bundle: &str, reason: &str) {
        let lane = self.judged(bundle);
        let has_reason = lane["why"].as_str().unwrap().contains(reason);
        assert!(
            lane["state"] == "untrusted" && lane["signer"].is_null() && has_reason,
            "{reason}: {lane:#}"
        );
    }
}

#[test]
fn each_mismatch_gives_untrusted_and_its_reason() {
    let scene = Scene::new();
    scene.sandbox.run(&[]).exits(0);
    scene.sandbox.pretag(&["record"]).exits(0);
    let sound = scene.bundle(|_| {});
    let private = scene.bundle(|request| request["instance"] = "private".into());
    for bundle in [&sound, &private] {
        assert_eq!(scene.judged(bundle)["signer"], SIGNER);
    }
    let tagged = scene.bundle(|request| {
        request["claims"]["ref"] = "refs/tags/v1".into();
        request["claims"]["job_workflow_ref"] = SIGNER.replace("heads/main", "tags/v1").into();
    });
    assert_eq!(scene.judged(&tagged)["state"], "pass");

    let of_enterprise =
        scene.bundle(|request| request["claims"]["iss"] = format!("{ISSUER}/acme-corp").into());
    assert_eq!(scene.judged(&of_enterprise)["state"], "pass");
    let renamed = scene.bundle(|request| {
        request["claims"]["repository"] = "acme/gadget".into();
        request["claims"]["job_workflow_ref"] = SIGNER.replace("widget", "gadget").into();
    });
    assert_eq!(scene.judged(&renamed)["state"], "pass");

    for (claim, value, reason) in [
        (
            "repository_id",
            "43".into(),
            "another repository, acme/widget, with the id 43",
        ),
        (
            "job_workflow_ref",
            SIGNER.replace("pretag", "ci"),
            "another workflow",
        ),
        (
            "job_workflow_ref",
            SIGNER.replace("acme", "other"),
            "another workflow",
        ),
        (
            "job_workflow_ref",
            SIGNER.replace("main", "topic"),
            "another ref, refs/heads/topic",
        ),
        (
            "ref",
            "refs/heads/main-2".into(),
            "another ref, refs/heads/main-2",
        ),
        ("sha", "b".repeat(40), "another commit, bbbb"),
        ("iss", "https://issuer.invalid".into(), "another issuer"),
        ("iss", format!("{ISSUER}.invalid"), "another issuer"),
        ("iss", format!("{ISSUER}/acme/more"), "another issuer"),
    ] {
        scene.refuses(
            &scene.bundle(|request| request["claims"][claim] = value.into()),
            reason,
        );
    }

    let other_bytes = scene.bundle(|request| {
        let mut digests = request["subjects"].as_object_mut().unwrap().values_mut();
        *digests.next().unwrap() = "0".repeat(64).into();
    });
    scene.refuses(&other_bytes, "is over other bytes");
    // The right statement under another's signature.
    let mut grafted: Value = serde_json::from_str(&other_bytes).unwrap();
    let payload = |bundle: &str| {
        serde_json::from_str::<Value>(bundle).unwrap()["dsseEnvelope"]["payload"].take()
    };
    grafted["dsseEnvelope"]["payload"] = payload(&sound);
    scene.refuses(&grafted.to_string(), "does not verify");
    // The same without a log, whose entry would give it away too.
    let statement = BASE64_STANDARD
        .decode(payload(&private).as_str().unwrap())
        .unwrap();
    let mut respaced: Value = serde_json::from_str(&private).unwrap();
    respaced["dsseEnvelope"]["payload"] = BASE64_STANDARD
        .encode([&statement[..], b" "].concat())
        .into();
    scene.refuses(&respaced.to_string(), "invalid DSSE");

    // A root that keeps a log takes no timestamp in place of its entry.
    scene.refuses(
        &scene.bundle(|request| request["witness"] = "timestamp".into()),
        "does not verify",
    );
    scene.refuses(&sound[..sound.len() / 2], "is damaged");
    scene.refuses(&sound.replace("verificationMaterial", "x"), "is damaged");
    scene.refuses(&(sound.clone() + &" ".repeat(1 << 20)), "is too large");

    // The built-in roots know neither instance.
    scene.sandbox.edit("pretag.toml", "root = ", "# ");
    for bundle in [&sound, &private] {
        scene.refuses(bundle, "does not verify against the trusted roots");
        scene.refuses(bundle, "`gh attestation trusted-root`");
    }
}

#[test]
fn a_bundle_stays_with_its_record_up_to_the_auditors_zip() {
    let scene = Scene::new();
    let sandbox = &scene.sandbox;
    let old = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.commit();
    // The workflow ran at the newer commit.
    sandbox.run(&["--at", &old]).exits(0);
    sandbox.write("../bundle.json", scene.bundle(|_| {}));
    sandbox
        .pretag(&["record", "--bundle", "pretag.toml"])
        .exits(2)
        .says("is damaged");
    assert_eq!(
        files_under(&sandbox.path(".pretag/records")).len(),
        1,
        "it costs no record"
    );
    sandbox
        .pretag(&["record", "--bundle", "../bundle.json"])
        .exits(0);
    sandbox.commit();
    sandbox
        .pretag(&["seal", "v1", &old, "--zip", "../v1.zip"])
        .exits(0);
    for folder in ["repo", "home"] {
        let mut verify = sandbox.command(PRETAG);
        Ran::of(
            verify
                .current_dir(sandbox.outside(folder))
                .args(["verify", "../v1.zip"]),
        )
        .exits(0)
        .says(SIGNER);
    }
}

#[test]
fn the_workflows_signature_does_not_make_a_waiver_count() {
    let scene = Scene::new();
    scene
        .sandbox
        .pretag(&["attest", "live", "--waive", "--note", "down"])
        .exits(0);
    scene.sandbox.pretag(&["record"]).exits(0);
    let lane = scene.judged(&scene.bundle(|_| {}));
    assert_eq!(lane["state"], "untrusted");
    assert!(
        lane["why"]
            .as_str()
            .unwrap()
            .contains("must be signed by a listed signer")
    );
}
