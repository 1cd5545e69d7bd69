//! Everything that talks to GitHub's REST API.

mod api_error;
mod artifacts;
mod bot_branch;
mod bot_pr;
mod client;
mod follow;
mod git_data;
mod identity;
mod origin;
mod proposal;
mod pull_body;
mod pulls;
mod retry;
mod route;
mod runs;
mod status;

pub use api_error::ApiError;
pub use bot_pr::{BotPr, Proposed};
pub use client::GitHub;
pub use follow::Ended;
pub use http::Method;
pub use retry::Replay;
pub use route::Route;
