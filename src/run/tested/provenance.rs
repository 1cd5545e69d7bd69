//! Gives each lane its [`Tested`], from planning to the lane's end.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use indexmap::IndexMap;

use super::checkout_guard::CheckoutGuard;
use super::dirty_paths::{DirtyCause, DirtyPaths, MAX_NAMED};
use super::expected::{ExpectedCommit, Tested};
use super::monitor::CheckoutMonitor;
use crate::config::ShortOrLong;
use crate::fingerprint::{Fingerprints, Project};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::support::{console, cut};
use crate::sys::git::Snapshot;

/// What is known of a lane before it starts.
struct PlannedProvenance {
    tested: Tested,
    /// The uncommitted files that a lane with a checkout of its own does not see.
    unseen_changes: Vec<String>,
    /// The paths that would have been dirty, had the lane started at once.
    forecast: DirtyPaths,
}

/// Knows what each lane of one command tests.
pub struct Provenance<'a> {
    expected: ExpectedCommit<'a>,
    /// Each lane's entry, by its id.
    planned: HashMap<String, PlannedProvenance>,
    /// `None` when no lane uses the user's checkout.
    monitor: Option<Mutex<CheckoutMonitor>>,
}

impl<'a> Provenance<'a> {
    /// `attachments` are the files that a person adds to the results.
    pub fn new(project: &'a Project, lanes: &[&Lane], attachments: &[PathBuf]) -> Result<Self> {
        let expected = ExpectedCommit::new(project, attachments)?;
        let mut sharing_lanes = lanes.to_vec();
        sharing_lanes.retain(|lane| !expected.has_private_checkout(lane));
        let mut monitor = if sharing_lanes.is_empty() {
            None
        } else {
            Some(CheckoutMonitor::new(&expected, &sharing_lanes)?)
        };

        let mut files = Cow::Borrowed(&project.snapshot);
        if files
            .entries
            .iter()
            .any(|entry| expected.is_evidence(entry))
        {
            let entries = &mut files.to_mut().entries;
            entries.retain(|entry| !expected.is_evidence(entry));
        }
        let mut planner = ProvenancePlanner::new(&expected, &files)?;
        let mut planned = HashMap::new();
        for lane in lanes {
            planned.insert(lane.id.clone(), planner.plan(lane, monitor.as_mut())?);
        }
        drop(planner);
        Ok(Self {
            expected,
            planned,
            monitor: monitor.map(Mutex::new),
        })
    }

    /// Returns what the lane was planned to test. That is final for a lane that runs no step. Such
    /// a result rests on no file, so it is dirty only if its fingerprint is not the commit's.
    pub fn planned(&self, lane: &Lane) -> Tested {
        self.planned[&lane.id].tested.clone()
    }

    /// Returns the commit to check out for this lane, unless it uses the user's checkout.
    pub fn commit_to_check_out(&self, lane: &Lane) -> Option<&Snapshot> {
        if self.expected.has_private_checkout(lane) {
            Some(&self.expected.commit)
        } else {
            None
        }
    }

    /// Warns of the lanes that could not be recorded, before anything is spent on them.
    pub fn warn_of_dirty_lanes<'l>(&self, lanes: impl Iterator<Item = &'l Lane>, runs_steps: bool) {
        let mut lanes_by_dirty_paths: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut unseen_changes = Vec::new();
        for lane in lanes {
            let planned = &self.planned[&lane.id];
            let dirty = if runs_steps {
                &planned.forecast
            } else {
                &planned.tested.dirty_paths
            };
            lanes_by_dirty_paths
                .entry(dirty)
                .or_default()
                .push(lane.id.as_str());
            unseen_changes.extend(planned.unseen_changes.iter().map(String::as_str));
        }
        for (dirty, lane_ids) in lanes_by_dirty_paths {
            dirty.warn(&lane_ids);
        }
        unseen_changes.sort_unstable();
        unseen_changes.dedup();
        if !unseen_changes.is_empty() {
            let files = cut::list(&unseen_changes, MAX_NAMED);
            console::warn(format!(
                "`workdir = \"checkout\"` tests the commit, without your changes to {files}"
            ));
        }
    }

    /// Must be called just before the lane first uses the repository.
    pub fn enter<'s>(&'s self, lane: &'s Lane) -> Result<CheckoutGuard<'s>> {
        let planned = &self.planned[&lane.id];
        let monitor = if self.expected.has_private_checkout(lane) {
            None
        } else {
            self.monitor.as_ref()
        };
        let mut guard =
            CheckoutGuard::begin(&self.expected, lane, monitor, planned.tested.clone())?;
        // The user has already been warned of the paths in the forecast.
        let dirty = &guard.tested.dirty_paths;
        if !dirty.paths().eq(planned.forecast.paths()) {
            dirty.warn(&[&lane.id]);
        }
        guard.was_warned = !dirty.is_empty();
        Ok(guard)
    }
}

/// Holds what planning needs for every lane, so that it is worked out only once.
struct ProvenancePlanner<'a> {
    expected: &'a ExpectedCommit<'a>,
    committed: Fingerprints<'a>,
    /// The files that the project was read from, with their fingerprints and their `[vars]`.
    files: &'a Snapshot,
    at_planning: Fingerprints<'a>,
    vars: Variables,
    /// Whether those files are exactly the commit's.
    is_clean: bool,
}

impl<'a> ProvenancePlanner<'a> {
    fn new(expected: &'a ExpectedCommit<'a>, files: &'a Snapshot) -> Result<Self> {
        Ok(Self {
            expected,
            committed: expected.fingerprints()?,
            files,
            at_planning: Fingerprints::new(&expected.project.runbook, files)?,
            vars: expected.project.vars()?,
            is_clean: files.entries == expected.commit.entries,
        })
    }

    fn plan(
        &mut self,
        lane: &Lane,
        monitor: Option<&mut CheckoutMonitor>,
    ) -> Result<PlannedProvenance> {
        let expected = self.expected;
        let uncommitted = self.uncommitted_files(lane)?;
        let is_private = expected.has_private_checkout(lane);
        let fingerprint = if is_private || uncommitted.is_empty() {
            self.committed.current(lane)?
        } else {
            self.at_planning.current(lane)?
        };
        let vars = if is_private && !self.is_clean {
            expected.project.runbook.vars(&expected.commit)?
        } else {
            self.vars.clone()
        };
        let mut planned = PlannedProvenance {
            tested: Tested {
                commit: expected.commit.commit.clone(),
                fingerprint,
                vars,
                dirty_paths: DirtyPaths::default(),
            },
            unseen_changes: Vec::new(),
            forecast: DirtyPaths::default(),
        };
        if is_private {
            planned.unseen_changes = uncommitted;
        } else if let Some(monitor) = monitor {
            for path in uncommitted {
                let cause = DirtyCause::of_difference(&path, &expected.commit, self.files);
                planned.tested.dirty_paths.add(cause, [path]);
            }
            planned.forecast = monitor.compare(expected, lane)?.all;
            planned.forecast.merge(&planned.tested.dirty_paths);
        }
        Ok(planned)
    }

    /// Lists the lane's watched files that differ from the commit, and the files of the `[vars]`
    /// that it reads and to which the commit gives another value.
    fn uncommitted_files(&mut self, lane: &Lane) -> Result<Vec<String>> {
        if self.is_clean {
            return Ok(Vec::new());
        }
        let mut files = self
            .at_planning
            .changed_files(&mut self.committed, lane)?
            .to_vec();
        let runbook = &self.expected.project.runbook;
        for (name, value) in &lane.project_vars {
            if let Some(ShortOrLong::Long(source)) = runbook.config.vars.get(name)
                && runbook.var(name, &self.expected.commit).ok().as_ref() != Some(value)
            {
                files.push(source.file.clone());
            }
        }
        Ok(files)
    }
}
