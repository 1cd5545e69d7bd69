//! Runs jq filters with jaq, in a helper process.

mod helper;
mod paths;
mod query;

pub use helper::serve;
pub use paths::{ValuePath, binding, find_paths};
pub use query::{JqQuery, ROLE};
