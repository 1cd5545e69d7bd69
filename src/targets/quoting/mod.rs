//! Quotes the values in a block of a data file or script, so that each stays one value. How a value
//! must be written there depends on the quotes that the template has typed around it.

mod csv;
mod language;
mod pieces;
mod shell;
mod strings;
mod yaml;

pub use language::QuotedLanguage;
pub use pieces::mark_as_value;
