//! Reads a repository by running `git`.

mod repo;
mod snapshot;

pub use repo::Repo;
pub use snapshot::{Entry, Snapshot};
