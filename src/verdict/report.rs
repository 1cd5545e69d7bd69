//! The verdict as data, and as text for a terminal.

use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

use super::disclosures;
use super::lag::Lags;
use super::policy::{Judged, judge};
use super::{Evidence, Scope, advice, explain, weakened};
use crate::config::Policy;
use crate::evidence::record::{Disclosure, Record, Seal, State};
use crate::fingerprint::Project;
use crate::support::console::{BAD, FAINT, GOOD, STRONG, UNSURE, paint};
use crate::support::error::Result;
use crate::support::template::Variables;

#[derive(Debug, Serialize)]
pub struct Report {
    pub ready: bool,
    pub summary: String,
    pub commit: String,
    /// Whether the working tree was judged, not the commit itself.
    pub work_tree: bool,
    pub lanes: Vec<LaneReport>,
    pub disclosures: Vec<Disclosure>,
    pub consulted: Vec<String>,
    /// The command line that would make it ready.
    pub next: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct LaneReport {
    pub lane: String,
    pub state: State,
    policy: Policy,
    pub met: bool,
    pub why: String,
    /// For a stale lane whose tested commit git has.
    #[serde(serialize_with = "list")]
    changed: Option<Arc<[String]>>,
    /// Likewise, the keys of the config.
    changed_keys: Option<Vec<String>>,
    /// These three describe the result that explains the state.
    commit: Option<String>,
    finished: Option<DateTime<Utc>>,
    record: Option<String>,
    /// Who signed that result: a principal, or the workflow.
    pub signer: Option<String>,
    /// Its `by`, where that is not a signer's name.
    pub claimed_by: Option<String>,
}

fn list<S: Serializer>(shared: &Option<Arc<[String]>>, to: S) -> Result<S::Ok, S::Error> {
    shared.as_deref().serialize(to)
}

impl Report {
    pub fn new(project: &Project, evidence: &Evidence, scope: &Scope) -> Result<Self> {
        let mut lanes = judge(project, evidence, scope)?;
        let mut lags = Lags::new(project);
        let is_asked = |judged: &&mut Judged| {
            scope.latest && judged.policy.is_some() && judged.standing.is_decided()
        };
        for judged in lanes.iter_mut().filter(is_asked) {
            let waiting = judged.unrecorded.and(judged.standing.record);
            let results = evidence
                .records
                .of_lane(&judged.lane.id)
                .iter()
                .chain(waiting);
            judged.lag = lags.of(judged, results, &Variables::new())?;
        }
        let baseline = weakened::baseline(project, &evidence.seals, scope, None);
        Self::of(&lanes, project, evidence, scope, baseline)
    }

    pub(super) fn of(
        lanes: &[Judged],
        project: &Project,
        evidence: &Evidence,
        scope: &Scope,
        baseline: Option<&Seal>,
    ) -> Result<Self> {
        let snapshot = &project.snapshot;
        let redactor = project.redactor();
        let counted = lanes.iter().filter(|lane| lane.policy.is_some()).count();
        let wanted: Vec<_> = lanes.iter().filter(|lane| !lane.is_met()).collect();

        let head = snapshot.commit.as_str();
        let stale = lanes
            .iter()
            .filter_map(|j| Some((outdated_commit(j)?, j.lane)));
        let edited = wanted.iter().filter(|_| snapshot.is_work_tree);
        let changed = explain::changes(project, stale.chain(edited.map(|j| (head, j.lane))))?;
        let uncommitted = |judged: &&Judged| {
            let change = changed.get(&(head, judged.lane.id.as_str()));
            change.is_some_and(|change| !change.files.is_empty())
        };
        let describe = |judged: &Judged| {
            let id = judged.lane.id.as_str();
            let record = judged.standing.record;
            let changed = outdated_commit(judged).and_then(|commit| changed.get(&(commit, id)));
            let counted = record.filter(|_| judged.policy.is_some());
            LaneReport {
                lane: id.to_owned(),
                state: judged.state(),
                policy: judged.policy.unwrap_or(judged.lane.policy()),
                met: judged.is_met(),
                why: explain::why(judged, changed, scope),
                changed: changed.map(|change| change.files.clone()),
                changed_keys: changed.map(|change| change.keys.clone()),
                commit: record.map(|record| record.commit.clone()),
                finished: record.map(|record| record.finished),
                record: record
                    .filter(|_| judged.unrecorded.is_none())
                    .map(Record::path),
                signer: counted
                    .and_then(Record::signer)
                    .map(|signer| signer.name().to_owned()),
                claimed_by: counted.and_then(Record::claim).map(String::from),
            }
        };
        let disclosures = lanes.iter().flat_map(|judged| {
            disclosures::of(judged, evidence.records.of_lane(&judged.lane.id), &redactor)
        });
        let weakened = baseline
            .into_iter()
            .flat_map(|seal| weakened::since(seal, lanes, project));
        let (summary, next) = match (counted, wanted.len()) {
            (_, 0) if !evidence.unreadable.is_empty() => (
                format!(
                    "a receipt that cannot be read may hold a fail: {}",
                    evidence.unreadable.join(", ")
                ),
                Some(format!(
                    "rm -r {}; pretag run LANE; pretag record",
                    shell_words::join(&evidence.unreadable)
                )),
            ),
            (0, _) => (
                "no lane is required, so nothing vouches for it".to_owned(),
                Some("pretag run LANE; pretag record".to_owned()),
            ),
            (_, 0) => (
                format!("{counted} of {counted} lanes meet their policy"),
                None,
            ),
            (_, unmet) => (
                format!("{unmet} of {counted} lanes do not meet their policy"),
                Some(advice::command(
                    project,
                    &wanted,
                    scope,
                    wanted.iter().any(uncommitted),
                )),
            ),
        };
        let report = Self {
            ready: next.is_none(),
            summary,
            commit: head.to_owned(),
            work_tree: snapshot.is_work_tree,
            lanes: lanes.iter().map(describe).collect(),
            disclosures: disclosures.chain(weakened).collect(),
            consulted: evidence.consulted.clone(),
            next,
        };
        evidence.records.trust().trouble().map(|()| report)
    }

    /// The disclosures, as a Markdown list.
    pub fn notes(&self) -> String {
        disclosures::list(&self.disclosures)
    }
}

/// The tested commit of a lane that is stale for its content.
fn outdated_commit<'a>(judged: &Judged<'a>) -> Option<&'a str> {
    let record = judged
        .standing
        .record
        .filter(|_| judged.state() == State::Stale)?;
    (!judged.freshness.has_content_of(record)).then_some(&record.commit)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widest = |width: fn(&LaneReport) -> usize| self.lanes.iter().map(width).max();
        let states = widest(|lane| lane.state.to_string().len()).unwrap_or(0);
        let ids = widest(|lane| lane.lane.width()).unwrap_or(0);
        for lane in &self.lanes {
            let style = match lane.state {
                State::Pass => GOOD,
                State::NotRequired => FAINT,
                _ if lane.met => UNSURE,
                _ => BAD,
            };
            let state = paint(style, format!("{:states$}", lane.state.to_string()));
            let gap = " ".repeat(ids - lane.lane.width());
            let policy = match lane.policy {
                Policy::MustPass => String::new(),
                other => format!("[{other}] "),
            };
            writeln!(f, "{state}  {}{gap}  {policy}{}", lane.lane, lane.why)?;
        }
        if !self.disclosures.is_empty() {
            writeln!(f, "\n{}\n{}", paint(STRONG, "To disclose:"), self.notes())?;
        }
        let consulted = format!("Consulted: {}", self.consulted.join(", "));
        writeln!(f, "\n{}", paint(FAINT, consulted))?;
        let verdict = if self.ready {
            paint(GOOD, "ready")
        } else {
            paint(BAD, "not ready")
        };
        let what = if self.work_tree {
            "The working tree at"
        } else {
            "Commit"
        };
        write!(
            f,
            "{what} {:.7} is {verdict} to tag: {}.",
            self.commit, self.summary
        )?;
        match &self.next {
            Some(next) => write!(f, "\nNext: {}", paint(STRONG, next)),
            None => Ok(()),
        }
    }
}
