//! Reads repositories, and makes private copies of them, by running `git`.

mod ancestry;
mod blobs;
mod changes;
mod checkout;
mod deletions;
mod entry;
mod filters;
mod folders;
mod fresh_checkout;
mod gaps;
mod links;
mod objects;
mod repo;
mod scratch;
mod settings;
mod snapshot;
mod stat_snapshot;
mod temporary_index;
mod watched_paths;
mod work_tree;

pub use changes::Differences;
pub use deletions::StoredFile;
pub use entry::{FILE, GitEntry, SUBMODULE};
pub use fresh_checkout::FreshCheckout;
pub use gaps::DiskGap;
pub use links::Links;
pub use repo::Repo;
pub use scratch::ScratchRepo;
pub use snapshot::Snapshot;
pub use stat_snapshot::StatSnapshot;
pub use watched_paths::WatchedPaths;
