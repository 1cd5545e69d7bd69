//! Checks whether a lane's results cover the current versions of the tools that it tracks.

use std::collections::BTreeSet;

use super::assessment::Assessment;
use crate::evidence::record::{Record, by_level};
use crate::fingerprint::Project;
use crate::lanes::{Lane, UntestedVersion};
use crate::support::console;
use crate::support::error::Result;
use crate::support::markdown::one_line;
use crate::support::template::Variables;
use crate::support::version::Version;

/// Tells the current versions of tools. The caller provides it, since that takes running commands.
pub trait ToolVersions {
    /// The current version of a tool that `lane` tracks. `set` holds the lane's `--set` values.
    fn current(&mut self, lane: &Lane, tool: &str, set: &Variables) -> Result<CurrentVersion>;
}

/// What came of asking for a tool's current version.
pub enum CurrentVersion {
    /// The tool's command printed this, which should be a version.
    Printed(String),
    /// The tool's command failed for this reason.
    Failed(String),
    /// The lane's own steps install the tool, so its version is not known before they run.
    InstalledByLane,
}

/// Compares lanes' results with the current versions of their tools.
pub struct VersionCheck<'a> {
    project: &'a Project,
    versions: &'a mut dyn ToolVersions,
    /// Whether to pass over a tool without `latest`, whose current version is the installed one.
    pub ignores_installed: bool,
    /// The tools whose unknown version has been warned of.
    warned: BTreeSet<String>,
}

impl<'a> VersionCheck<'a> {
    pub fn new(project: &'a Project, versions: &'a mut dyn ToolVersions) -> Self {
        Self {
            project,
            versions,
            ignores_installed: false,
            warned: BTreeSet::new(),
        }
    }

    /// Says which current versions have no result among `results`, which are all of the lane's
    /// results that count. A version that cannot be found out is taken to have none.
    pub fn untested<'r>(
        &mut self,
        assessment: &Assessment,
        results: impl IntoIterator<Item = &'r Record>,
        set: &Variables,
    ) -> Result<Option<UntestedVersion>> {
        let lane = assessment.lane;
        if lane.tracked_tools.is_empty() {
            return Ok(None);
        }
        let results_by_level = by_level(results, &assessment.freshness);
        let mut levels_by_tool = Vec::new();
        let mut reasons = Vec::new();
        for (index, (tool, track)) in lane.tracked_tools.iter().enumerate() {
            let tested_levels: BTreeSet<_> = results_by_level
                .keys()
                .filter_map(|level| level[index].clone())
                .collect();
            if !self.ignores_installed || self.has_latest(tool) {
                match self.versions.current(lane, tool, set)? {
                    CurrentVersion::Printed(text) => match Version::parse(&text) {
                        Some(version)
                            if tested_levels
                                .contains(&version.leading_numbers(*track as usize)) => {}
                        Some(_) => reasons.push(format!("{tool} {text} has no result")),
                        None => {
                            let cause = format!("it printed `{text}`, which is no version");
                            reasons.push(self.report_unknown(tool, &cause));
                        }
                    },
                    CurrentVersion::Failed(cause) => {
                        reasons.push(self.report_unknown(tool, &cause))
                    }
                    CurrentVersion::InstalledByLane => {}
                }
            }
            levels_by_tool.push(tested_levels);
        }
        if reasons.is_empty() {
            return Ok(None);
        }
        Ok(Some(UntestedVersion {
            why: reasons.join(", and "),
            settled: levels_by_tool,
        }))
    }

    fn has_latest(&self, tool: &str) -> bool {
        self.project.runbook.config.tools[tool].latest.is_some()
    }

    /// Warns once for each tool that its version is unknown, and returns that as a lane's reason.
    fn report_unknown(&mut self, tool: &str, cause: &str) -> String {
        let key = if self.has_latest(tool) {
            "latest"
        } else {
            "version"
        };
        let reason = format!("the current version of {tool} is unknown, since its `{key}` failed");
        if self.warned.insert(tool.to_owned()) {
            console::warn(format!("{reason}: {}", one_line(cause)));
        }
        reason
    }
}
