//! Points out which upstream version is behind the proposed fails, and where a range can grow.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::proposal::Proposal;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::Seal;
use crate::github::break_text::{cause, versions_as_code, with_versions_of};
use crate::support::error::Result;
use crate::support::markdown::code;
use crate::verdict::{Break, ContentHistory};

/// What the proposed records say about upstream versions, as paragraphs of Markdown.
pub fn paragraphs(proposal: &Proposal) -> Result<Vec<String>> {
    let mut paragraphs = break_paragraphs(proposal)?;
    paragraphs.extend(passes_outside_ranges(proposal));
    Ok(paragraphs)
}

fn passes_outside_ranges(proposal: &Proposal) -> IndexSet<String> {
    let mut sentences = IndexSet::new();
    for record in &proposal.proposed_records {
        let is_present_pass = record.outcome == Outcome::Pass && record.ran_from.is_none();
        if !is_present_pass || record.experiment {
            continue;
        }
        let Some(lane) = proposal.project.runbook.lane(&record.lane) else {
            continue;
        };
        for supported in &lane.supported {
            let version = record.version_of(&supported.tool);
            if version.is_some_and(|version| !supported.range.contains(&version)) {
                sentences.insert(format!(
                    "{} passes with {}, which lies outside {}, so the range can grow.",
                    code(&lane.id),
                    versions_as_code(record, &[&supported.tool]),
                    code(&supported.range.to_string())
                ));
            }
        }
    }
    sentences
}

/// A paragraph for each break that a version has caused, and that a proposed fail is part of.
fn break_paragraphs(proposal: &Proposal) -> Result<Vec<String>> {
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
