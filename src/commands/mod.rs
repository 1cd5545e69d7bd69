//! One function for each command: a plain request goes in, and a result comes out.
//!
//! A command may write progress and warnings to stderr. Its result is printed by `cli`, which
//! makes the same requests from flags and from the action's inputs.

pub mod attest;
pub mod audit;
pub mod bisect;
mod bisect_setup;
pub mod check;
pub mod demo;
pub mod dispatch;
pub mod doctor;
pub mod follow_up;
pub mod init;
pub mod job_checkout;
pub mod logged_fails;
pub mod plan;
pub mod plan_jobs;
pub mod record;
pub mod redact;
pub mod retract;
pub mod run;
pub mod run_job;
pub mod seal;
pub mod show;
pub mod signing;
pub mod site;
pub mod verify;
pub mod verify_files;
pub mod workflow;

mod context;
mod dispatch_inputs;
mod dispatched_run;
mod exits;
mod lane_receipts;
pub mod release_files;
mod reporting;
mod run_content;
mod seal_advice;
mod seal_request;
mod seal_store;
mod sealed_check;
mod sealed_scope;
mod selection;
mod tested_content;
#[cfg(test)]
mod tests;
mod tool_versions;
mod verdict_options;
mod vouching;

pub use context::Context;
pub use lane_receipts::{LaneReceipt, LaneReceipts};
pub use selection::LaneSelection;
pub use tested_content::TestedContent;
pub use verdict_options::VerdictOptions;
