//! Turns a planned lane into one run for each set of tool versions.

use std::collections::HashMap;
use std::ops::Range;

use super::lane::Lane;
use super::plan::{Need, Plan, PlannedLane};
use super::tools::version_variable;
use crate::support::template::Variables;
use crate::support::version::Version;

impl<'a> Plan<'a> {
    /// `versions` has, for each lane of the plan in turn, the versions of each of its runs.
    pub fn split_into_runs(&mut self, versions: Vec<Vec<Variables>>) {
        let mut runs: Vec<PlannedLane> = Vec::new();
        let mut positions: Vec<Range<usize>> = Vec::new();
        for (planned, versions) in std::mem::take(&mut self.lanes).into_iter().zip(versions) {
            let start = runs.len();
            let mut own_runs: Vec<_> = versions
                .into_iter()
                .map(|versions| PlannedLane {
                    versions,
                    needs: Vec::new(),
                    ..planned.clone()
                })
                .collect();
            for &(needed, need) in &planned.needs {
                match need {
                    Need::InRun(old) => {
                        link_runs(&mut own_runs, needed, &runs, positions[old].clone())
                    }
                    _ => own_runs
                        .iter_mut()
                        .for_each(|run| run.needs.push((needed, need))),
                }
            }
            runs.extend(own_runs);
            positions.push(start..runs.len());
        }
        self.lanes = runs;
    }
}

/// A run waits for the needed lane's runs on its own versions, or if there are none, for all. It
/// waits for all runs of a producer, and gets the files of the last, which has the highest versions.
fn link_runs<'a>(
    dependents: &mut [PlannedLane<'a>],
    needed: &'a Lane,
    runs: &[PlannedLane],
    positions: Range<usize>,
) {
    let Some(first) = dependents.first() else {
        return;
    };
    let mut shared_tools = first.lane.settings.tools.clone();
    shared_tools.retain(|tool| needed.settings.tools.contains(tool));
    let mut by_versions: HashMap<_, Vec<usize>> = HashMap::new();
    for position in positions.clone() {
        let versions = runs[position].versions_of(&shared_tools);
        by_versions.entry(versions).or_default().push(position);
    }
    let mut all: Vec<_> = positions.collect();
    if needed.is_producer() {
        by_versions.clear();
        all.sort_by_cached_key(|&position| runs[position].tracked_versions());
    }
    for run in dependents {
        let awaited = by_versions
            .get(&run.versions_of(&shared_tools))
            .unwrap_or(&all);
        run.needs.extend(
            awaited
                .iter()
                .map(|&position| (needed, Need::InRun(position))),
        );
    }
}

impl PlannedLane<'_> {
    /// The lane's id, and the versions that tell this run from the lane's others.
    pub fn label(&self) -> String {
        label_of_run(&self.lane.id, &self.versions)
    }

    /// The values for `--with` that give this very run.
    pub fn with_arguments(&self) -> Vec<String> {
        let versions = self.versions.iter();
        versions
            .map(|(tool, version)| format!("{tool}@{version}"))
            .collect()
    }

    /// The variables that the command line and the plan give to this run.
    pub fn given_variables(&self) -> Variables {
        let mut variables = self.assigned.clone();
        for (tool, version) in &self.versions {
            variables.insert(version_variable(tool), version.clone());
        }
        variables
    }

    fn tracked_versions(&self) -> Vec<Option<Version>> {
        let tools = self.lane.tracked_tools.iter();
        tools
            .map(|(tool, _)| Version::parse(self.versions.get(tool)?))
            .collect()
    }

    fn versions_of(&self, tools: &[String]) -> Vec<Option<String>> {
        tools
            .iter()
            .map(|tool| self.versions.get(tool).cloned())
            .collect()
    }
}

/// For example "peer with zod 3.18.0 and node 22.1.0".
pub fn label_of_run(lane: &str, versions: &Variables) -> String {
    if versions.is_empty() {
        return lane.to_owned();
    }
    format!("{lane} with {}", name_versions(versions))
}

/// For example "zod 3.18.0 and node 22.1.0".
pub fn name_versions(versions: &Variables) -> String {
    let names: Vec<_> = versions
        .iter()
        .map(|(tool, version)| format!("{tool} {version}"))
        .collect();
    names.join(" and ")
}
