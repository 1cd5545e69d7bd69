//! Everything that is specific to GitHub.

pub mod api;
pub mod bot_pr;
mod break_text;
pub mod doctor;
pub mod history;
pub mod issues;
pub mod workflow;
