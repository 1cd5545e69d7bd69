//! Finds out the current versions of tools for a verdict, by running their commands.

use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::run::UpstreamVersions;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::verdict::{CurrentVersion, ToolVersions};

/// Runs the commands of the config's `[tools]`. It sets nothing up until it is first asked.
pub struct VersionProbes<'a> {
    project: &'a Project,
    upstream: Option<UpstreamVersions<'a>>,
}

impl<'a> VersionProbes<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            upstream: None,
        }
    }
}

impl ToolVersions for VersionProbes<'_> {
    fn current(&mut self, lane: &Lane, tool: &str, set: &Variables) -> Result<CurrentVersion> {
        let upstream = match &mut self.upstream {
            Some(upstream) => upstream,
            None => {
                let lanes: Vec<_> = self.project.runbook.lanes.iter().collect();
                self.upstream
                    .insert(UpstreamVersions::new(self.project, &lanes)?)
            }
        };
        Ok(match upstream.current_version(lane, tool, set) {
            Some(Ok(text)) => CurrentVersion::Printed(text),
            Some(Err(cause)) => CurrentVersion::Failed(cause),
            None => CurrentVersion::InstalledByLane,
        })
    }
}
