//! Everything that is specific to GitHub.

pub mod api;
pub mod bot_pr;
pub mod doctor;
pub mod history;
pub mod workflow;
