//! Changes named cells of a Markdown table that people keep by hand.

mod apply;
mod edit;
mod editor;
mod finder;
mod grid;
mod line;

pub use edit::{CellEdit, TableEdit};
