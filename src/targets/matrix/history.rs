//! Renders the end of the matrix: the newest records, each in a paragraph of its own.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::lanes::LaneRow;
use super::record::details_markdown;
use crate::config::RECORDS_FOLDER;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::SignaturePolicy;
use crate::support::markdown;
use crate::targets::data::TargetData;

/// The most records beyond the history's length that are listed because a row still shows them.
const MAX_OLDER_RECORDS: usize = 50;

/// Lists the `length` newest trusted records, and then the older ones that explain why a row shows
/// something other than a pass.
pub fn history_section(rows: &[LaneRow], data: &TargetData, length: usize) -> Option<String> {
    if length == 0 {
        return None;
    }
    let mut newest_first = Vec::new();
    for row in rows {
        newest_first.extend(
            data.history(row.lane)
                .iter()
                .map(|record| (record, row.lane)),
        );
    }
    newest_first.sort_by_key(|&(record, _)| Reverse(record.rank()));
    let ids_to_explain: HashSet<_> = rows
        .iter()
        .filter_map(|row| row.record)
        .filter(|record| record.outcome != Outcome::Pass)
        .map(|record| &record.receipt.id)
        .collect();

    let mut paragraphs = Vec::new();
    let mut unlisted = 0;
    for (record, lane) in newest_first {
        if paragraphs.len() < length {
            if SignaturePolicy::for_lane(lane).is_met_by(record) {
                paragraphs.push(details_markdown(record, markdown::text));
            }
        } else if ids_to_explain.contains(&record.receipt.id)
            && paragraphs.len() - length < MAX_OLDER_RECORDS
        {
            paragraphs.push(details_markdown(record, markdown::text));
        } else {
            unlisted += 1;
        }
    }
    if paragraphs.is_empty() {
        return None;
    }
    if unlisted > 0 {
        paragraphs.push(format!(
            "Older records, {unlisted} in all, are in `{RECORDS_FOLDER}`.\n"
        ));
    }
    Some(format!("### History\n\n{}", paragraphs.join("\n")))
}
