//! Reads a repository by running `git`.

mod blobs;
mod changes;
mod checkout;
mod compose;
mod entry;
mod filters;
mod folders;
mod footprint;
mod index;
mod links;
mod repo;
mod scratch;
mod snapshot;
mod work_tree;

pub use changes::Differences;
pub use entry::{Entry, FILE, SUBMODULE};
pub use footprint::{Gap, StatSnapshot, WatchedPaths};
pub use links::Links;
pub use repo::Repo;
pub use scratch::Scratch;
pub use snapshot::Snapshot;
