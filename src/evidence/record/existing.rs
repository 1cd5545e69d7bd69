//! Finds the versions of a tool that exist, as the last run saw them.

use std::cmp::Reverse;

use super::format::Record;
use crate::support::version::VersionList;

/// The records that hold a list of the tool's versions, newest first.
pub fn records_with_list<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    tool: &str,
) -> Vec<&'a Record> {
    let mut found: Vec<_> = records
        .into_iter()
        .filter(|record| record.upstream.contains_key(tool))
        .collect();
    found.sort_by_key(|record| Reverse(record.rank()));
    found
}

/// The list of the newest record that has one.
pub fn existing_versions<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    tool: &str,
) -> Option<VersionList> {
    let newest = *records_with_list(records, tool).first()?;
    Some(VersionList::from_compact(&newest.upstream[tool]))
}
