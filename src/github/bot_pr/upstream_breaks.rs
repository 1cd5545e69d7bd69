//! Points out the fails that came with a new version of a tracked tool.

use indexmap::IndexSet;

use super::proposal::Proposal;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, Versions};
use crate::lanes::Lane;
use crate::support::markdown::code;
use crate::support::version::Version;

/// A Markdown sentence for each proposed fail on a higher version than its lane has passed with.
pub fn sentences(proposal: &Proposal) -> IndexSet<String> {
    let in_base = &proposal.base_records;
    let proposed = in_base.with_same_settings(proposal.proposed_records.iter().cloned());
    let mut sentences = IndexSet::new();
    for lane in &proposal.project.runbook.lanes {
        let new_records = proposed.of_lane(&lane.id);
        let fails: Vec<_> = new_records
            .iter()
            .filter(|record| record.outcome == Outcome::Fail)
            .collect();
        if lane.tracked_tools.is_empty() || fails.is_empty() {
            continue;
        }
        let freshness = Freshness::any_content(lane);
        let passes: Vec<_> = in_base
            .of_lane(&lane.id)
            .iter()
            .chain(new_records)
            .filter(|record| record.outcome == Outcome::Pass && freshness.trusts(record))
            .collect();
        sentences.extend(
            fails
                .iter()
                .filter_map(|fail| sentence(lane, fail, &passes)),
        );
    }
    sentences
}

/// Compares the fail with the pass on the highest versions, and prefers passes on the same content.
fn sentence(lane: &Lane, fail: &Record, passes: &[&Record]) -> Option<String> {
    let pass = passes.iter().max_by_key(|pass| {
        (
            pass.fingerprint == fail.fingerprint,
            tracked_versions(lane, pass),
        )
    })?;
    let mut upgraded_tools = Vec::new();
    for (tool, _) in &lane.tracked_tools {
        if let Some(old) = tool_version(pass, tool)
            && let Some(new) = tool_version(fail, tool)
            && old < new
        {
            upgraded_tools.push(tool.as_str());
        }
    }
    if upgraded_tools.is_empty() {
        return None;
    }
    let lane = code(&lane.id);
    let new = name_versions(fail, &upgraded_tools);
    let old = name_versions(pass, &upgraded_tools);
    Some(if pass.fingerprint == fail.fingerprint {
        format!("{new} breaks {lane}: the same content passed with {old}.")
    } else {
        format!("{new} may break {lane}: it passed with {old}, but on other content.")
    })
}

fn tracked_versions(lane: &Lane, record: &Record) -> Versions {
    lane.tracked_tools
        .iter()
        .map(|(tool, _)| tool_version(record, tool))
        .collect()
}

fn tool_version(record: &Record, tool: &str) -> Option<Version> {
    Version::parse(record.tools.get(tool)?)
}

/// Names the record's versions of these tools, as in "`claude 2.2.0` with `node 24.1.0`".
fn name_versions(record: &Record, tools: &[&str]) -> String {
    let mut names = Vec::new();
    for &tool in tools {
        if let Some(version) = record.tools.get(tool) {
            names.push(code(&format!("{tool} {version}")));
        }
    }
    names.join(" with ")
}
