//! Checks that a repository on GitHub is set up for its workflow. Whatever the token cannot see is
//! reported as unknown, never as fine.

mod action;
mod checks;
mod finding;
mod secrets;
mod signing;

pub use checks::{DoctorFacts, WorkflowFileState};
pub use finding::{DoctorFinding, DoctorStatus};
