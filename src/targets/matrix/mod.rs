//! Renders the `matrix` target, the page of results that pretag lays out itself.

mod cells;
mod history;
mod lanes;
mod page;
mod ranges;
mod record;
mod releases;

pub use page::render;
pub use record::{details_markdown, outcome_markdown};
