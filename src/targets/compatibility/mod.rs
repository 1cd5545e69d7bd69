//! Answers a user's question: which versions of each tracked tool work with each release?
//!
//! The support table and the site show this model. It sums up the same results, and makes its
//! ranges by the same rule, as the matrix does for each lane.

mod model;
mod table;
mod tool_support;

pub use model::{Compatibility, ReleaseSupport};
pub use table::support_table;
pub use tool_support::{SupportLevel, SupportRange, ToolSupport, VersionSupport};
