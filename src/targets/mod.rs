//! Writes results into the user's files, at the places that the config's `[[targets]]` name.

mod block;
mod block_context;
mod change;
mod claim;
mod compatibility;
mod data;
mod edits;
mod generated_text;
mod json;
mod markup;
mod matrix;
mod messages;
mod order;
mod page;
#[cfg(test)]
mod properties;
mod quoting;
mod ranges;
mod record_index;
mod regenerate;
mod releases;
mod render;
mod results;
mod retired;
mod set_edits;
mod setter;
mod status;
mod table;
mod template_inputs;
mod template_values;
mod templates;
mod update;

pub use compatibility::{
    Compatibility, ReleaseSupport, SupportLevel, SupportRange, ToolSupport, VersionSupport,
};
pub use data::TargetData;
pub use edits::{FileEdits, read_editable_file};
pub use matrix::{details_markdown, outcome_markdown};
pub use ranges::VersionScale;
pub use render::{TargetRenderer, validate};
pub use results::ResultOnVersion;
pub use retired::retired_lanes;
pub use status::ShownStatus;
pub use update::{RecordingUpdate, draft_path, lock_recording, signatures_in};
