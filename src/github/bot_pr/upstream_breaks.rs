//! Points out which upstream version is behind the proposed fails.

use std::collections::HashSet;

use super::proposal::Proposal;
use crate::evidence::record::Seal;
use crate::github::break_text::{cause, with_versions_of};
use crate::support::error::Result;
use crate::support::markdown::code;
use crate::verdict::{Break, ContentHistory};

/// A Markdown paragraph for each break that a version has caused and that a proposed fail is part of.
pub fn paragraphs(proposal: &Proposal) -> Result<Vec<String>> {
    let proposed = proposal.proposed_records.iter();
    let fails: Vec<_> = proposed.filter(|record| record.has_failure()).collect();
    if fails.is_empty() {
        return Ok(Vec::new());
    }
    let project = &proposal.project;
    let mut records = proposal.base_records.clone();
    records.extend(proposal.proposed_records.iter().cloned());
    let seals = Seal::read(project)?;
    let retested: Vec<_> = seals
        .iter()
        .filter(|seal| {
            fails
                .iter()
                .any(|fail| fail.ran_from.is_some() && fail.commit == seal.commit)
        })
        .collect();

    let fail_ids: HashSet<_> = fails.iter().map(|fail| &fail.receipt.id).collect();
    let histories = ContentHistory::all(project, &records, &retested)?;
    let breaks = Break::group(&histories, |history| {
        let mut streaks = history.streaks();
        streaks.retain(|streak| {
            streak
                .fails
                .iter()
                .any(|fail| fail_ids.contains(&fail.receipt.id))
        });
        streaks
    });
    let by_version = breaks
        .iter()
        .filter(|found| found.streak().blames_version());
    Ok(by_version.map(paragraph).collect())
}

fn paragraph(found: &Break) -> String {
    let mut text = cause(found);
    let streak = found.streak();
    if let Some(fix) = &streak.fixed_by {
        text += &format!(
            " It passes again{}.",
            with_versions_of(fix.record, found.lane)
        );
    } else if streak.last_bad.versions != streak.first_bad.versions {
        let newest = streak.last_bad.record;
        text += &format!(" It still fails{}.", with_versions_of(newest, found.lane));
    }
    let releases = found.contents.iter().filter_map(|content| content.release);
    let releases: Vec<_> = releases.map(code).collect();
    if !releases.is_empty() {
        text += &format!(" Shipped releases that fail: {}.", releases.join(", "));
    }
    text
}
