//! Gives each lane its [`Tested`], from planning to the lane's end.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::IndexMap;

use super::difference::{Cause, Differences, NAMED};
use super::disk::Disk;
use super::expected::{Expected, Tested};
use super::monitor::Monitor;
use super::stay::CheckoutGuard;
use crate::config::Form;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::{console, cut};
use crate::sys::git::Snapshot;

struct Planned {
    tested: Tested,
    /// The uncommitted files that a lane with a checkout of its own does not see.
    unseen: Vec<String>,
    /// The differences that running it would have had then.
    forecast: Differences,
}

pub struct Provenance<'a> {
    expected: Expected<'a>,
    planned: HashMap<String, Planned>,
    /// `None` when no lane uses the user's checkout.
    monitor: Option<Mutex<Monitor>>,
}

impl<'a> Provenance<'a> {
    pub fn new(project: &'a Project, lanes: &[&Lane]) -> Result<Self> {
        let expected = Expected::of(project)?;
        let mut committed = expected.fingerprints()?;
        let mut at_planning = project.fingerprints()?;
        let shared: Vec<_> = lanes
            .iter()
            .copied()
            .filter(|lane| !expected.is_private(lane))
            .collect();
        let disk = (!shared.is_empty()).then(|| Disk::new(&expected, &mut committed, &shared));
        let mut disk = disk.transpose()?;
        let vars = project.vars()?;
        let mut planned = HashMap::new();
        let is_same = project.snapshot.entries == expected.commit.entries;
        for lane in lanes {
            let mut uncommitted = if is_same {
                Vec::new()
            } else {
                at_planning.changed(&mut committed, lane)?.to_vec()
            };
            if !is_same {
                uncommitted.extend(unsettled_vars(lane, project, &expected.commit));
            }
            let disk = disk.as_mut().filter(|_| !expected.is_private(lane));
            let mut tested = Tested {
                commit: expected.commit.commit.clone(),
                fingerprint: if disk.is_some() && !uncommitted.is_empty() {
                    at_planning.of(lane)?
                } else {
                    committed.of(lane)?
                },
                vars: if disk.is_some() || is_same {
                    vars.clone()
                } else {
                    project.runbook.vars(&expected.commit)?
                },
                differences: Differences::default(),
            };
            let mut forecast = Differences::default();
            if let Some(disk) = disk {
                tested
                    .differences
                    .add(Cause::Uncommitted, uncommitted.drain(..));
                forecast = disk.differences(&expected, lane)?;
                forecast.merge(&tested.differences);
            }
            let unseen = uncommitted;
            planned.insert(
                lane.id.clone(),
                Planned {
                    tested,
                    unseen,
                    forecast,
                },
            );
        }
        drop(committed);
        let monitor = disk.map(|disk| Mutex::new(Monitor::new(&expected, disk)));
        Ok(Self {
            expected,
            planned,
            monitor,
        })
    }

    /// What a lane that runs nothing is about.
    pub fn planned(&self, lane: &Lane) -> Tested {
        self.planned[&lane.id].tested.clone()
    }

    /// The commit to check out for this lane, unless it uses the user's checkout.
    pub fn checkout(&self, lane: &Lane) -> Option<&Snapshot> {
        (self.expected.is_private(lane)).then_some(&*self.expected.commit)
    }

    /// Says which of these lanes could not be recorded, before anything is spent on them.
    pub fn forecast<'l>(&self, lanes: impl Iterator<Item = &'l Lane>, runs_steps: bool) {
        let (mut dirty, mut unseen) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
        for lane in lanes {
            let planned = &self.planned[&lane.id];
            let differences = if runs_steps {
                &planned.forecast
            } else {
                &planned.tested.differences
            };
            if !differences.is_empty() {
                dirty.entry(differences).or_default().push(lane.id.as_str());
            }
            unseen.extend(planned.unseen.iter().map(String::as_str));
        }
        dirty
            .iter()
            .for_each(|(differences, lanes)| differences.warn(lanes));
        unseen.sort_unstable();
        unseen.dedup();
        if !unseen.is_empty() {
            let files = cut::list(&unseen, NAMED);
            console::warn(format!(
                "`workdir = \"checkout\"` tests the commit, without your changes to {files}"
            ));
        }
    }

    /// Call just before the lane's first use of the repository.
    pub fn enter<'s>(&'s self, lane: &'s Lane) -> Result<CheckoutGuard<'s>> {
        let expected = &self.expected;
        let planned = &self.planned[&lane.id];
        let monitor = self.monitor.as_ref().filter(|_| !expected.is_private(lane));
        let stay = CheckoutGuard::begin(expected, lane, monitor, planned.tested.clone())?;
        let differences = &stay.tested.differences;
        if !differences.paths().eq(planned.forecast.paths()) {
            differences.warn(&[&lane.id]);
        }
        Ok(stay)
    }
}

/// The files of the `[vars]` that the lane reads, where the commit gives another value.
fn unsettled_vars<'a>(
    lane: &'a Lane,
    project: &'a Project,
    commit: &'a Snapshot,
) -> impl Iterator<Item = String> {
    let runbook = &project.runbook;
    lane.project_vars.iter().filter_map(move |(name, value)| {
        let Form::Long(part) = runbook.config.vars.get(name)? else {
            return None;
        };
        (runbook.var(name, commit).ok().as_ref() != Some(value)).then(|| part.file.clone())
    })
}
