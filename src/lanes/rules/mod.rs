//! The rules that hold for lanes, once overrides and `where` have been applied.

pub mod job;
mod lane;
mod names;
mod runbook;
mod sandbox;
mod steps;
mod templates;

pub use runbook::check_runbook;
pub use templates::check_templates;
