//! The action and the generated workflow, under act, GitHub's own runner and the workflow linters.
//! These need more than `cargo test` may ask for: run them with `.ci/with-tools cargo test --test workflows`.

mod act;
mod bundles;
mod called;
mod canary;
mod conditions;
mod generated;
mod install;
mod job;
mod lint;
mod openapi;
mod produced;
#[path = "../it/relay/provider.rs"]
#[allow(dead_code, reason = "shared with the main test binary")]
mod provider;
mod runner;
mod signed;
mod sigstore;
#[path = "../it/standin/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the main test binary")]
mod standin;
#[path = "../it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the main test binary")]
mod support;
