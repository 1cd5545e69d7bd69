//! Reads a repository by running `git`.

mod changes;
mod compose;
mod repo;
mod scratch;
mod snapshot;

pub use changes::Differences;
pub use repo::Repo;
pub use scratch::Scratch;
pub use snapshot::{Entry, FILE, SUBMODULE, Snapshot};
