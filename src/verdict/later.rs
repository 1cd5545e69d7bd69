//! Lists what was learned about a release's content after it was sealed.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::Serialize;

use super::evidence::Evidence;
use super::explain::tracked_versions;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, Seal};
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::markdown::one_line;

/// What a verdict that was taken from a seal says besides. Its fields are those of `check`'s JSON.
#[derive(Debug, Clone, Serialize)]
pub struct SealedRelease {
    pub tag: String,
    /// When it was sealed.
    pub time: DateTime<Utc>,
    pub learned_later: Vec<LaterResult>,
}

/// A result or a retraction that the seal did not know of.
#[derive(Debug, Clone, Serialize)]
pub struct LaterResult {
    pub lane: String,
    pub outcome: Outcome,
    pub finished: DateTime<Utc>,
    /// Whether this is a result that the seal rests on, and that has been retracted since.
    pub retracted: bool,
    /// One line that says all this, and why.
    pub text: String,
}

impl SealedRelease {
    /// `project` is the sealed commit, and `evidence` is all that is known today.
    pub fn new(seal: &Seal, project: &Project, evidence: &Evidence) -> Result<Self> {
        let pairs = evidence.pairs(project, &mut project.fingerprints()?);
        let named: HashSet<_> = seal.records().map(|link| link.path.as_str()).collect();
        let mut learned_later = Vec::new();
        for lane in &project.runbook.lanes {
            let Some(freshness) = Freshness::for_release(lane, seal, &pairs) else {
                continue;
            };
            let waiting = evidence.unrecorded_of(&lane.id).map(|result| result.record);
            let mut records: Vec<_> = evidence
                .records
                .of_lane(&lane.id)
                .iter()
                .chain(waiting.filter(|record| record.has_failure()))
                .filter(|record| freshness.has_content_of(record))
                .collect();
            records.sort_by_key(|record| record.rank());
            let (sealed, others): (Vec<_>, Vec<_>) = records
                .into_iter()
                .partition(|record| named.contains(record.path().as_str()));
            for record in sealed {
                learned_later.extend(later_retraction(record, lane, seal, &freshness));
            }
            learned_later.extend(later_results(&others, lane, seal, &freshness));
        }
        evidence.records.trust().check_no_error()?;
        Ok(Self {
            tag: seal.tag.to_string(),
            time: seal.time,
            learned_later,
        })
    }
}

/// The newest result for each outcome on each tool version. A seal names every fail that it knew of,
/// so any other one is news, however old it is.
fn later_results(
    oldest_first: &[&Record],
    lane: &Lane,
    seal: &Seal,
    freshness: &Freshness,
) -> Vec<LaterResult> {
    let mut newest = IndexMap::new();
    for &record in oldest_first.iter().rev() {
        let is_news = record.has_failure()
            || (record.outcome.decides() && record.ordering_time() > seal.judged_at());
        let key = (record.outcome.to_string(), tracked_versions(record, lane));
        if is_news
            && !newest.contains_key(&key)
            && !freshness.sets_aside(record)
            && freshness.trusts(record)
        {
            newest.insert(key, record);
        }
    }
    let mut results = Vec::new();
    for ((outcome, versions), record) in newest.into_iter().rev() {
        let mut text = format!("{}: {outcome} on {}", lane.id, record.date());
        if !versions.is_empty() {
            text += &format!(" with {}", versions.join(", "));
        }
        if !record.explanation().is_empty() {
            text += &format!(": {}", record.explanation());
        }
        results.push(LaterResult::new(record, lane, &text));
    }
    results
}

fn later_retraction(
    record: &Record,
    lane: &Lane,
    seal: &Seal,
    freshness: &Freshness,
) -> Option<LaterResult> {
    let retraction = record.retraction()?;
    if retraction.time <= seal.judged_at() || !freshness.sets_aside(record) {
        return None;
    }
    let text = format!(
        "{}: its {} of {} was retracted: {}",
        lane.id,
        record.outcome,
        record.date(),
        retraction.note
    );
    Some(LaterResult {
        retracted: true,
        ..LaterResult::new(record, lane, &text)
    })
}

impl LaterResult {
    fn new(record: &Record, lane: &Lane, text: &str) -> Self {
        Self {
            lane: lane.id.clone(),
            outcome: record.outcome,
            finished: record.finished,
            retracted: false,
            text: one_line(text),
        }
    }
}
