//! Secrets with `hosts`: curl calls a provider on loopback through the relay.

mod config;
mod keys;
mod metering;
mod outcomes;
pub mod provider;

use serde_json::Value;

use crate::support::{KEY, Sandbox};
use provider::MockProvider;

/// Both providers' hosts and one price, at which a thousand tokens in and out cost 0.018.
const HEADER: &str = r#"
[secrets.KEY]
hosts = ["api.example.test", "*.wild.test", "down.test", "uncertified.test"]
[prices.my-model]
input = 3
output = 15
"#;

/// `call PATH [OPTION...]` posts to the provider with the lane's key, and fails on an error status.
const CALL: &str = r#"
curl -sS --fail-with-body -H "x-api-key: $KEY" -d '{"model":"my-model"}' "https://api.example.test$1" "${@:2}"
"#;

/// `get PATH` uses the key too, but asks no model.
const GET: &str = r#"curl -sSf -H "x-api-key: $KEY" "https://api.example.test$1""#;

/// A repository with these gates, in which every HTTPS connection ends at the provider.
fn repository(provider: &MockProvider, gates: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!("{HEADER}{gates}"));
    sandbox.write_script("call", CALL);
    sandbox.write_script("get", GET);
    sandbox.commit();
    provider.serve(sandbox).with_env("KEY", KEY)
}

/// A paid gate that has the key, and runs this script.
fn gate(name: &str, script: &str) -> String {
    format!("[gates.{name}]\ncost = 'paid'\nsecrets = ['KEY']\nrun = '''\n{script}\n'''\n")
}

/// One field of each of the lane's calls.
fn of_calls(sandbox: &Sandbox, lane: &str, field: &str) -> Value {
    let receipt = sandbox.receipt(lane);
    let calls = receipt["calls"].as_array().into_iter().flatten();
    calls.map(|call| call[field].clone()).collect()
}
