//! Reads a repository by running `git`.

mod changes;
mod repo;
mod scratch;
mod snapshot;

pub use changes::Differences;
pub use repo::Repo;
pub use scratch::Scratch;
pub use snapshot::{Entry, Snapshot};
