//! Finds out the versions of tools for a verdict or a plan, by running their commands.

use std::sync::Arc;

use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::run::UpstreamVersions;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::support::version::VersionList;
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

    fn upstream(&mut self) -> Result<&mut UpstreamVersions<'a>> {
        let upstream = match self.upstream.take() {
            Some(upstream) => upstream,
            None => {
                let lanes: Vec<_> = self.project.runbook.lanes.iter().collect();
                UpstreamVersions::new(self.project, &lanes)?
            }
        };
        Ok(self.upstream.insert(upstream))
    }
}

impl ToolVersions for VersionProbes<'_> {
    fn current(&mut self, lane: &Lane, tool: &str, set: &Variables) -> Result<CurrentVersion> {
        if self.project.runbook.config.tools[tool].latest.is_none()
            && let Some(list) = self.existing(lane, tool)?
        {
            return Ok(match list.latest() {
                Some(latest) => CurrentVersion::Printed(latest.text.clone()),
                None => {
                    CurrentVersion::Failed("its `versions` printed only prereleases".to_owned())
                }
            });
        }
        Ok(match self.upstream()?.current_version(lane, tool, set) {
            Some(Ok(text)) => CurrentVersion::Printed(text),
            Some(Err(cause)) => CurrentVersion::Failed(cause),
            None => CurrentVersion::InstalledByLane,
        })
    }

    fn existing(&mut self, lane: &Lane, tool: &str) -> Result<Option<Arc<VersionList>>> {
        if !self.project.runbook.config.tools[tool].has_list() {
            return Ok(None);
        }
        self.upstream()?.existing_versions(lane, tool)
    }
}
