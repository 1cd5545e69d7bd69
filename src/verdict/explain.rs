//! Says why a lane is in its state.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::policy::Judged;
use super::{Scope, Waiting};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::ReasonKind;
use crate::evidence::record::{Record, State};
use crate::fingerprint::{Fingerprints, Project, changed_keys};
use crate::lanes::Lane;
use crate::support::cut;
use crate::support::error::Result;
use crate::support::markdown::one_line;

const NAMED: usize = 5;
const MESSAGE_BYTES: usize = 200;

/// How a lane differs from what it was at a commit.
pub struct Change {
    /// Watched files.
    pub files: Arc<[String]>,
    /// Keys of the config.
    pub keys: Vec<String>,
}

/// By commit and lane id. A commit that git lacks is absent.
pub type Changed<'a> = HashMap<(&'a str, &'a str), Change>;

pub fn changes<'a>(
    project: &Project,
    questions: impl Iterator<Item = (&'a str, &'a Lane)>,
) -> Result<Changed<'a>> {
    let mut lanes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    questions.for_each(|(commit, lane)| lanes.entry(commit).or_default().push(lane));
    let mut changed = Changed::new();
    if lanes.is_empty() {
        return Ok(changed);
    }
    let runbook = &project.runbook;
    let commits: Vec<_> = lanes.keys().copied().collect();
    for (commit, then, now) in project.narrowed_against(&commits)? {
        // It has the config only if that differs.
        let old_runbook = runbook.as_in(&then);
        // Today's `[vars]` may not be readable in an old commit; the verdict does not depend on it.
        let Ok(mut then) = Fingerprints::new(runbook, &then) else {
            continue;
        };
        let mut now = Fingerprints::new(runbook, &now)?;
        for lane in &lanes[commit] {
            let keys = old_runbook
                .iter()
                .flat_map(|old| changed_keys(old, runbook, lane));
            let change = Change {
                files: now.changed(&mut then, lane)?,
                keys: keys.collect(),
            };
            changed.insert((commit, &lane.id), change);
        }
    }
    Ok(changed)
}

impl Waiting {
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Receipts => format!("unrecorded in {RECEIPTS_FOLDER}"),
            Self::DirtyReceipts => format!("in {RECEIPTS_FOLDER}, run with uncommitted changes"),
            Self::PullRequest { number, .. } => format!("unmerged in pull request #{number}"),
        }
    }
}

pub fn why(judged: &Judged, changed: Option<&Change>, scope: &Scope) -> String {
    let mut why = match (judged.state(), judged.standing.record) {
        (State::NotRequired, _) => {
            return match &scope.profile {
                Some(profile) => format!("not in profile {profile}"),
                None => "runs only on request, and has no fresh record".to_owned(),
            };
        }
        (_, None) => "never recorded".to_owned(),
        (State::Stale, Some(record)) => {
            let cause = staleness(judged, record, changed);
            format!("{} {}; {cause}", record.outcome, when(record))
        }
        (State::Untrusted, Some(record)) => {
            let objection = judged
                .freshness
                .demand
                .objection(record)
                .unwrap_or_default();
            format!("{} {}; {objection}", record.outcome, when(record))
        }
        (State::Missing, Some(record)) => {
            format!("only {} {}", record.outcome, story(record, judged.lane))
        }
        (_, Some(record)) => story(record, judged.lane),
    };
    if let Some(waiting) = judged.unrecorded {
        why += &format!(" ({})", waiting.describe());
    }
    let standing = judged.standing.record;
    if let Some((waiting, record)) = judged.upcoming.filter(|(_, r)| Some(*r) != standing) {
        why += &format!(
            "; a newer result, {}, is {}",
            record.outcome,
            waiting.describe()
        );
    }
    one_line(&why)
}

fn when(record: &Record) -> String {
    format!("on {} at {}", record.date(), record.short_commit())
}

fn story(record: &Record, lane: &Lane) -> String {
    let tracked = lane
        .tracked
        .iter()
        .filter_map(|(tool, _)| Some(format!("{tool} {}", record.tools.get(tool)?)));
    let claim = record.claim().filter(|_| record.attestation.is_none());
    let parts = std::iter::once(when(record))
        .chain(tracked)
        .chain(record.witnesses())
        .chain(claim.map(|by| format!("claimed to be run by {by}")));
    let story = Vec::from_iter(parts).join(", ");
    match &record.reason {
        Some(reason) if reason.kind == ReasonKind::Attested => {
            format!("{story}: {}", brief(&reason.message))
        }
        Some(reason) => format!("{story}: {}: {}", reason.kind, brief(&reason.message)),
        None => story,
    }
}

fn brief(message: &str) -> String {
    cut::head(&one_line(message), MESSAGE_BYTES)
}

fn staleness(judged: &Judged, record: &Record, changed: Option<&Change>) -> String {
    if let Some(lag) = &judged.lag {
        return lag.why.clone();
    }
    let max_age = judged.lane.settings.max_age;
    if let Some(age) = max_age.filter(|_| judged.freshness.has_content_of(record)) {
        return format!("older than its max-age of {age}");
    }
    if judged.freshness.lacks_proof_of(record) {
        return "its `v1` fingerprint missed part of what the lane watches, and only that commit can \
                show it unchanged: run `pretag record` once in a full clone, and commit what it writes"
            .into();
    }
    let mut read = judged.lane.project_vars.iter();
    if let Some((name, _)) =
        read.find(|(name, now)| record.vars.get(*name).is_some_and(|then| **then != **now))
    {
        return format!("it reads `vars.{name}`, which has changed");
    }
    let Some(Change { files, keys }) = changed else {
        return "its watched files or definition changed (fetch that commit to see which)".into();
    };
    let definition = "its definition in the config changed";
    let keys: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
    match (files.is_empty(), keys.is_empty()) {
        (true, true) => definition.into(),
        (true, false) => format!("{definition}: {}", some_of(&keys)),
        (false, true) => format!("changed since: {}", some_of(files)),
        (false, false) => format!(
            "changed since: {}; {definition}: {}",
            some_of(files),
            some_of(&keys)
        ),
    }
}

fn some_of(names: &[String]) -> String {
    cut::list(names, NAMED)
}
