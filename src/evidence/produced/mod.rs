//! Keeps the files that lanes have produced, and gives out copies whose digests are right.

mod at_hand;
mod digesting;
mod layout;
mod store;

pub use at_hand::{FilesAtHand, changed_files_in};
pub use digesting::digest_file;
pub use layout::{is_portable_name, lay_out};
pub use store::{ProducedStore, stage_file};
