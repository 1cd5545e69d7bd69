//! Reads a repository by running `git`.

mod changes;
mod repo;
mod snapshot;

pub use changes::Differences;
pub use repo::Repo;
pub use snapshot::{Entry, Snapshot};
