//! Finds the watched files and config keys in which a lane differs from an earlier commit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::assessment::Assessment;
use crate::config::Config;
use crate::fingerprint::{Fingerprints, Project, changed_keys};
use crate::lanes::Lane;
use crate::support::error::Result;

/// How a lane differs from what it was at some commit.
#[derive(Debug, Clone)]
pub struct LaneChange {
    /// The watched files that have changed.
    pub files: Arc<[String]>,
    /// The keys of the config that have changed, such as `env.MODE`.
    pub keys: Vec<String>,
    /// The files whose targets have changed. Another part of such a file may count now.
    pub target_files: Vec<String>,
}

/// The changes that a verdict needs to know of.
pub struct LaneChanges<'a> {
    head: &'a str,
    /// A commit that git lacks has no entry.
    by_commit_and_lane: HashMap<(&'a str, &'a str), LaneChange>,
}

impl<'a> LaneChanges<'a> {
    /// Compares each stale lane with the commit that it tested. In a working tree, also compares
    /// each unmet lane with `HEAD`.
    pub fn find(project: &'a Project, assessments: &[Assessment<'a>]) -> Result<Self> {
        let head = project.snapshot.commit.as_str();
        let mut lanes_by_commit: BTreeMap<&str, Vec<&Lane>> = BTreeMap::new();
        for assessment in assessments {
            if let Some(commit) = assessment.outdated_commit() {
                lanes_by_commit
                    .entry(commit)
                    .or_default()
                    .push(assessment.lane);
            }
            if project.snapshot.is_work_tree && !assessment.is_met() {
                lanes_by_commit
                    .entry(head)
                    .or_default()
                    .push(assessment.lane);
            }
        }
        Ok(Self {
            head,
            by_commit_and_lane: compare(project, &lanes_by_commit)?,
        })
    }

    /// What has changed since the commit that a stale lane tested.
    pub fn since_tested(&self, assessment: &Assessment<'a>) -> Option<&LaneChange> {
        let key = (assessment.outdated_commit()?, assessment.lane.id.as_str());
        self.by_commit_and_lane.get(&key)
    }

    /// Whether this unmet lane watches a file with uncommitted changes.
    pub fn has_uncommitted_files(&self, lane: &Lane) -> bool {
        self.by_commit_and_lane
            .get(&(self.head, lane.id.as_str()))
            .is_some_and(|change| !change.files.is_empty())
    }
}

/// Compares each lane, as the project has it, with what it was at each of these commits.
pub(super) fn compare<'a>(
    project: &Project,
    lanes_by_commit: &BTreeMap<&'a str, Vec<&'a Lane>>,
) -> Result<HashMap<(&'a str, &'a str), LaneChange>> {
    let mut changes = HashMap::new();
    if lanes_by_commit.is_empty() {
        return Ok(changes);
    }
    let runbook = &project.runbook;
    let commits: Vec<_> = lanes_by_commit.keys().copied().collect();
    for (commit, old_files, new_files) in project.narrowed_against(&commits)? {
        // The old files include the config only if it has changed.
        let old_runbook = runbook.version_in(&old_files);
        // Today's `[vars]` may not be readable in an old commit. That only costs an explanation.
        let Ok(mut old_fingerprints) = Fingerprints::new(runbook, &old_files) else {
            continue;
        };
        let mut new_fingerprints = Fingerprints::new(runbook, &new_files)?;
        let target_files = old_runbook.as_ref().map_or(Vec::new(), |old| {
            files_with_changed_targets(&old.config, &runbook.config)
        });
        for &lane in &lanes_by_commit[commit] {
            let files = new_fingerprints.changed_files(&mut old_fingerprints, lane)?;
            let keys = match &old_runbook {
                Some(old_runbook) => changed_keys(old_runbook, runbook, lane),
                None => Vec::new(),
            };
            changes.insert(
                (commit, lane.id.as_str()),
                LaneChange {
                    files,
                    keys,
                    target_files: target_files.clone(),
                },
            );
        }
    }
    Ok(changes)
}

fn files_with_changed_targets(then: &Config, now: &Config) -> Vec<String> {
    let then = then.targets_or_default();
    let now = now.targets_or_default();
    let changed = then
        .iter()
        .chain(&now)
        .filter(|target| !then.contains(target) || !now.contains(target));
    let files: BTreeSet<_> = changed.map(|target| target.file.clone()).collect();
    files.into_iter().collect()
}
