//! Stored fingerprints must stay valid. If this fails, undo the change; never update the digests.

use sha2::{Digest, Sha256};

use crate::support::{Sandbox, project_path};

#[test]
fn version_1_fingerprints_are_what_they_were() {
    let config = project_path("fixtures/formats/v1/fingerprinted.toml");
    let sandbox = Sandbox::new(&std::fs::read_to_string(config).unwrap());
    sandbox.write_script("src/deep/tool", "true");
    sandbox.write("src/old.log", "ignored");
    sandbox.write("seed/data", "seed");
    sandbox.write("package.json", "{\"version\": \"1.0.0\"}\n");
    sandbox.write(
        "STATUS.md",
        "# Status\n\n<!-- pretag:status -->\nold\n<!-- /pretag:status -->\n\nText.\n",
    );
    std::os::unix::fs::symlink("app.txt", sandbox.path("src/link")).unwrap();
    sandbox.commit();
    let plan = sandbox.pretag(&["plan", "--format", "json", "*"]).exits(0);
    let found = ["short", "full/a%2Fb"].map(|lane| plan.lane(lane)["fingerprint"].clone());
    assert_eq!(
        found,
        [
            "v1:dbf723be842cb40fb9207d98826520b8c4e83b261bf080d586f3e3cecd6524ed",
            "v1:c6c8debe1c38bf362611ded523ea3a4b2a878a1bd473f1b826c7437580d9529e"
        ]
    );
}

#[test]
fn the_manual_describes_the_digest() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'true'");
    let file = format!(
        "app.txt\x00100644 {}\0",
        sandbox.git(&["rev-parse", "HEAD:src/app.txt"])
    );
    let root = Sha256::new()
        .chain_update("src/")
        .chain_update(Sha256::digest(file));
    let whole = Sha256::new()
        .chain_update(root.finalize())
        .chain_update(r#"{"steps":[{"run":"true"}]}"#);
    let plan = sandbox.pretag(&["plan", "--format", "json"]);
    assert_eq!(
        plan.lane("a")["fingerprint"],
        format!("v1:{:x}", whole.finalize())
    );
}
