//! The client for GitHub's API.

mod api_error;
mod body;
mod client;
mod dispatch;
mod follow;
mod graphql;
mod identity;
mod pulls;
mod refs;
mod retry;
mod route;
mod runs;
mod settings;
mod token;
mod transport;
mod wording;

pub use api_error::ApiError;
pub use body::{Body, MergeMethod, StatusState, TreeEntry, TreeObject};
pub use client::GitHub;
pub use follow::Ended;
pub use http::Method;
pub use identity::repository_name;
pub use pulls::{BRANCH_PREFIX, Pull};
pub use retry::Replay;
pub use route::Route;
pub use settings::{Hidden, RepositorySettings, Seen};
pub use wording::RefusalReason;
