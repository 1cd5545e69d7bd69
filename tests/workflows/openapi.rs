//! `.ci/run` trusts the OpenAPI check with the stand-in's traffic, so it must be able to fail.

use serde_json::json;

use crate::support::{Ran, Sandbox, project_path};

#[test]
fn a_wrong_request_a_wrong_answer_and_a_missing_operation_are_each_reported() {
    let sandbox = Sandbox::empty();
    let exchange = json!({
        "method": "PATCH", "path": "/repos/acme/widget/git/refs/heads/a/b", "query": "",
        "request": {"sha": 7, "forse": true},
        "status": 200, "response": {"ref": "refs/heads/a/b"},
    });
    sandbox.write("log/one.jsonl", exchange.to_string());
    let mut node = sandbox.command("node");
    node.arg(project_path("fixtures/act/validate-exchanges.mjs"));
    Ran::of(node.args(["log", "pulls/create"]))
        .exits(1)
        .says("git/update-ref: request /sha must be string")
        .says("git/update-ref: request forse is unknown")
        .says("git/update-ref: answer  must have required property")
        .says("pulls/create: no test made this request");
}
