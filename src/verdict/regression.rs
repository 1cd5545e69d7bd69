//! Says what has changed between a lane's last pass and its fail.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::changes::{LaneChange, compare};
use super::evidence::{Evidence, WaitingPlace};
use crate::evidence::receipt::{Outcome, RedactedValues};
use crate::evidence::record::{Freshness, Record};
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::cut;
use crate::support::markdown::one_line;
use crate::support::version::Version;

/// The most files, keys or values to name in one list.
const MOST_NAMES: usize = 5;

/// The regressions of some fails, by the id of each fail's receipt.
pub type Regressions = HashMap<String, Regression>;

/// How a fail differs from the lane's last pass. Its fields are those of the commands' JSON.
#[derive(Debug, Clone, Serialize)]
pub struct Regression {
    /// The commit of that pass.
    pub commit: String,
    pub finished: DateTime<Utc>,
    /// Null, like `keys`, if the content differs and git lacks a commit to tell how.
    pub files: Option<Vec<String>>,
    pub keys: Option<Vec<String>>,
    pub tools: Vec<ChangedValue>,
    /// The models, the judge, the values of `--set`, and the system.
    pub values: Vec<ChangedValue>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ChangedValue {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// A fail, and the pass to compare it with.
pub struct FailAfterPass<'a> {
    lane: &'a Lane,
    fail: &'a Record,
    pass: &'a Record,
    /// Whether the fail ran on uncommitted changes.
    is_dirty: bool,
}

impl<'a> FailAfterPass<'a> {
    /// Takes the closest earlier pass among the lane's `results`, and the newest of those.
    pub fn find(
        lane: &'a Lane,
        fail: &'a Record,
        is_dirty: bool,
        results: impl Iterator<Item = &'a Record>,
    ) -> Option<Self> {
        let freshness = Freshness::any_content(lane);
        let mut passes: Vec<_> = results
            .filter(|record| record.outcome == Outcome::Pass && record.rank() < fail.rank())
            .collect();
        passes.sort_by_cached_key(|pass| (closeness(lane, pass, fail), pass.rank()));
        let pass = passes
            .into_iter()
            .rfind(|pass| !freshness.sets_aside(pass) && freshness.trusts(pass))?;
        Some(Self {
            lane,
            fail,
            pass,
            is_dirty,
        })
    }

    /// Does the same for each result of the lane that failed, and that `is_wanted`.
    pub fn in_evidence(
        lane: &'a Lane,
        evidence: &'a Evidence,
        is_wanted: impl Fn(&Record) -> bool,
    ) -> Vec<Self> {
        let (dirty, clean): (Vec<_>, Vec<_>) = evidence
            .unrecorded_of(&lane.id)
            .partition(|result| *result.place == WaitingPlace::DirtyReceipts);
        let recorded = evidence.records.of_lane(&lane.id).iter();
        let results = recorded.chain(clean.iter().map(|result| result.record));
        results
            .clone()
            .map(|record| (record, false))
            .chain(dirty.iter().map(|result| (result.record, true)))
            .filter(|(record, _)| record.outcome == Outcome::Fail && is_wanted(record))
            .filter_map(|(fail, is_dirty)| Self::find(lane, fail, is_dirty, results.clone()))
            .collect()
    }

    fn has_same_content(&self) -> bool {
        !self.is_dirty && self.fail.fingerprint == self.pass.fingerprint
    }

    /// The commits that git must have to name the changed files.
    pub fn needed_commits(&self) -> Vec<&'a str> {
        if self.has_same_content() {
            return Vec::new();
        }
        vec![&self.pass.commit, &self.fail.commit]
    }

    fn regression(&self, change: Option<&LaneChange>) -> Regression {
        let (files, keys) = match change {
            _ if self.has_same_content() => (Some(Vec::new()), Some(Vec::new())),
            Some(change) => (Some(change.files.to_vec()), Some(change.keys.clone())),
            None => (None, None),
        };
        // A run that failed early has not seen every tool or model, which is no change.
        let mut tools = differences(&as_texts(&self.pass.tools), &as_texts(&self.fail.tools));
        tools.retain(|tool| tool.after.is_some());
        let mut values = differences(&circumstances(self.pass), &circumstances(self.fail));
        values.retain(|value| value.after.is_some() || value.name.starts_with("--set"));
        Regression {
            commit: self.pass.commit.clone(),
            finished: self.pass.finished,
            files,
            keys,
            tools,
            values,
        }
    }
}

/// Ranks a pass by how well it shows the cause of a fail. One on the same tracked versions comes
/// first, so that one end of a range is not compared with the other. Next comes one on the same
/// content, on the nearest lower version. A shipped release always prefers its own content.
fn closeness(lane: &Lane, pass: &Record, fail: &Record) -> (bool, bool, Option<Version>) {
    let mut tools = lane.tracked_tools.iter().map(|(tool, _)| tool);
    let has_same_versions = tools
        .clone()
        .all(|tool| pass.tools.get(tool) == fail.tools.get(tool));
    let has_same_content = pass.fingerprint == fail.fingerprint;
    let lower_version = match tools.next() {
        Some(tool) if has_same_content && pass.version_of(tool) <= fail.version_of(tool) => {
            pass.version_of(tool)
        }
        _ => None,
    };
    (
        has_same_versions && fail.ran_from.is_none(),
        has_same_content,
        lower_version,
    )
}

/// Compares each fail with its pass. Where git cannot, the regression says so, and nothing fails.
pub fn regressions(project: &Project, pairs: &[FailAfterPass]) -> Regressions {
    let mut fingerprints = None;
    let mut by_failed_commit: BTreeMap<Option<&str>, Vec<&FailAfterPass>> = BTreeMap::new();
    let mut found = Regressions::new();
    for pair in pairs {
        found.insert(pair.fail.receipt.id.clone(), pair.regression(None));
        if pair.has_same_content() {
            continue;
        }
        let fingerprints = fingerprints.get_or_insert_with(|| project.fingerprints().ok());
        let present = fingerprints
            .as_mut()
            .and_then(|all| all.fingerprint(pair.lane).ok());
        let has_present_content = pair.is_dirty
            || present.is_some_and(|now| [now.current(), now.v1].contains(&pair.fail.fingerprint));
        let commit = if has_present_content {
            None
        } else {
            Some(pair.fail.commit.as_str())
        };
        by_failed_commit.entry(commit).or_default().push(pair);
    }
    for (commit, pairs) in by_failed_commit {
        match commit.map(|commit| project_at(project, commit)) {
            None => add_changed_files(&mut found, project, &pairs),
            Some(Some(failed)) => add_changed_files(&mut found, &failed, &pairs),
            Some(None) => {}
        }
    }
    found
}

fn project_at(project: &Project, commit: &str) -> Option<Project> {
    let config = project.repo.root().join(&project.runbook.source.name);
    Project::at_commit(
        project.repo.clone(),
        Some(&config),
        commit,
        &project.runbook.secrets,
    )
    .ok()
}

/// `failed` has the content that these fails tested.
fn add_changed_files(found: &mut Regressions, failed: &Project, pairs: &[&FailAfterPass]) {
    let mut lanes_by_commit: BTreeMap<&str, Vec<&Lane>> = BTreeMap::new();
    for pair in pairs {
        let lanes = lanes_by_commit.entry(&pair.pass.commit).or_default();
        lanes.extend(failed.runbook.lane(&pair.lane.id));
    }
    let changes = compare(failed, &lanes_by_commit).unwrap_or_default();
    for pair in pairs {
        let change = changes.get(&(pair.pass.commit.as_str(), pair.lane.id.as_str()));
        found.insert(pair.fail.receipt.id.clone(), pair.regression(change));
    }
}

fn as_texts(values: &RedactedValues) -> BTreeMap<String, String> {
    let pairs = values
        .iter()
        .map(|(name, value)| (name.clone(), value.to_string()));
    pairs.collect()
}

fn circumstances(record: &Record) -> BTreeMap<String, String> {
    let mut values = BTreeMap::new();
    let models: BTreeSet<_> = record
        .models
        .iter()
        .map(|usage| usage.model.as_str())
        .collect();
    if !models.is_empty() {
        values.insert(
            "model".to_owned(),
            models.into_iter().collect::<Vec<_>>().join(" and "),
        );
    }
    if let Some(judge) = &record.judge {
        values.insert("judge".to_owned(), judge.to_string());
    }
    for (name, value) in &record.set {
        values.insert(format!("--set {name}"), value.to_string());
    }
    values.insert(
        "system".to_owned(),
        format!("{} {}", record.host.os, record.host.arch),
    );
    values
}

fn differences(
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
) -> Vec<ChangedValue> {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    names
        .into_iter()
        .filter(|&name| before.get(name) != after.get(name))
        .map(|name| ChangedValue {
            name: name.clone(),
            before: before.get(name).cloned(),
            after: after.get(name).cloned(),
        })
        .collect()
}

impl Regression {
    /// One sentence for a terminal or a page.
    pub fn sentence(&self) -> String {
        self.sentence_with(|name| format!("`{}`", one_line(name)))
    }

    /// The same sentence, with every name and value as `code` writes it.
    pub fn sentence_with(&self, code: fn(&str) -> String) -> String {
        let mut parts = Vec::new();
        match &self.files {
            Some(files) => parts.extend(named_list("file", files, code)),
            None => {
                parts.push("its files or its config (fetch that commit to see which)".to_owned())
            }
        }
        parts.extend(named_list(
            "config key",
            self.keys.as_deref().unwrap_or_default(),
            code,
        ));
        for value in self.tools.iter().chain(&self.values) {
            let [before, after] = [&value.before, &value.after]
                .map(|text| text.as_deref().map_or("none".to_owned(), code));
            parts.push(format!("{} from {before} to {after}", code(&value.name)));
        }
        let since = format!(
            "since it last passed on {} at {:.7}",
            self.finished.date_naive(),
            self.commit
        );
        if parts.is_empty() {
            format!("No watched file, config key, tool version or model has changed {since}.")
        } else {
            format!("Changed {since}: {}.", parts.join("; "))
        }
    }
}

/// Such as "the files `a`, `b` and 3 more".
fn named_list(noun: &str, names: &[String], code: fn(&str) -> String) -> Option<String> {
    let names: Vec<_> = names.iter().map(|name| code(name)).collect();
    match names.as_slice() {
        [] => None,
        [only] => Some(format!("the {noun} {only}")),
        _ => Some(format!("the {noun}s {}", cut::list(&names, MOST_NAMES))),
    }
}
