//! From the config to lanes, their fingerprints, and the decision which of them run.

mod assignments;
mod fingerprint;
mod generated;
mod lane;
pub mod markers;
mod needs;
mod project;
mod rules;
mod runbook;
mod schedule;
mod select;
mod validate;
mod watched;

pub use assignments::Assignments;
pub use fingerprint::Fingerprints;
pub use generated::{Generated, Placement};
pub use lane::{Lane, env_name};
pub use project::Project;
pub use rules::{is_env_name, is_runner_private};
pub use runbook::Runbook;
pub use schedule::{Need, Plan, Planned, Request};
pub use validate::validate;
