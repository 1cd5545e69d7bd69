//! Renders the `matrix` target, the page of results that pretag lays out itself.

mod cells;
mod history;
mod lanes;
mod page;
mod record;
mod releases;

pub use cells::{LINE_BREAK, foldable_list};
pub use page::render;
pub use record::{details_markdown, outcome_markdown};
