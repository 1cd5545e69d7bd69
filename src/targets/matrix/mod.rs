//! The page that pretag writes itself: the releases, then what last ran in each lane.

mod cell;
mod lanes;
mod ranges;
mod record;
mod releases;

pub use record::{details, result};

use super::source::Source;
use super::view::View;
use crate::regions::Placement;
use crate::support::error::Result;

pub fn render<'a>(placement: &Placement<'a>, view: &View, source: &Source<'a>) -> Result<String> {
    let cells = cell::Cells::new(view);
    let mut parts = releases::parts(placement, source, &cells)?;
    parts.extend(lanes::parts(placement, source, &cells, !parts.is_empty())?);
    Ok(format!("\n{}\n", parts.join("\n")))
}
