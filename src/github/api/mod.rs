//! The client for GitHub's API.

mod action_source;
mod api_error;
mod body;
mod client;
mod dispatch;
mod follow;
mod graphql;
mod identity;
mod issues;
mod pulls;
mod refs;
mod retry;
mod route;
mod runs;
mod settings;
mod token;
mod transport;
mod wording;

pub use action_source::{ActionSharing, ActionSource};
pub use api_error::ApiError;
pub use body::{IssueState, MergeMethod, RequestBody, StatusState, TreeEntry, TreeObject};
pub use client::GitHub;
pub use follow::RunConclusion;
pub use http::Method;
pub use identity::repository_name;
pub use issues::Issue;
pub use pulls::{BRANCH_PREFIX, Pull};
pub use retry::Replay;
pub use route::Route;
pub use runs::JobStatus;
pub use settings::{MaybeReadable, OwnerPlan, RepositorySettings, UnreadableSetting};
pub use wording::RefusalReason;
