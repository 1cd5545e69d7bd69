//! Holds a step's output and files against its expectations.

mod content;
mod expectation;
pub mod files;
mod finding;
pub mod judge;
mod origin;
mod readable;
mod reports;
mod step_output;
mod totals;
mod unchanged;

pub use content::compile;
pub use expectation::{evaluate, holds_for, reports_failed_test};
pub use finding::{CountedTests, FailedCase, Finding, Observed};
pub use origin::FileOrigin;
pub use step_output::{CheckInput, Outputs, StepOutput};
pub use unchanged::Baseline;
