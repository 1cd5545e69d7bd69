//! jq filters, and the paths that they name.

mod lookup;
mod plain;
mod query;

pub use lookup::Lookup;
pub use query::{Query, ROLE, in_batches, serve};
