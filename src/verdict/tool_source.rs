//! What a verdict may ask about a tool. The caller answers, since that takes running commands.

use std::sync::Arc;

use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::support::version::{ListedVersion, VersionList};

pub trait ToolVersions {
    /// The newest version of a tool of `lane`, or the installed one if no command names the newest.
    /// `set` holds the lane's `--set` values.
    fn current(&mut self, lane: &Lane, tool: &str, set: &Variables) -> Result<CurrentVersion>;

    /// The versions that exist, if the tool has a list. An empty or unreadable one is an error.
    fn existing(&mut self, lane: &Lane, tool: &str) -> Result<Option<Arc<VersionList>>>;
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

/// The highest version in the list that the lane's `supports` and `require` allow.
pub fn highest_allowed<'l>(
    project: &Project,
    lane: &Lane,
    name: &str,
    list: &'l VersionList,
    set: &Variables,
) -> Result<&'l ListedVersion> {
    let required = lane.required_range(&project.runbook.config.tools[name], set);
    let supported = lane.supported_range(name).map(|supported| &supported.range);
    let ranges: Vec<_> = supported.into_iter().chain(&required).collect();
    let highest = match ranges.first() {
        None => list.latest(),
        Some(first) => list.iter().rfind(|listed| {
            first.contains(&listed.version)
                && ranges.iter().all(|range| range.admits(&listed.version))
        }),
    };
    highest.ok_or_else(|| {
        let ranges: Vec<_> = ranges.iter().map(|range| format!("`{range}`")).collect();
        let wanted = match ranges[..] {
            [] => "is a release".to_owned(),
            _ => format!("meets {}", ranges.join(" and ")),
        };
        no_such_version(name, &wanted, list)
            .at(&lane.id)
            .remedy(format!(
                "correct the range, or the list that `[tools.{name}]` gives"
            ))
    })
}

/// The error for a list in which no version is as `wanted`. It shows the list's two ends.
pub fn no_such_version(tool: &str, wanted: &str, list: &VersionList) -> Error {
    const SHOWN_AT_EACH_END: usize = 6;
    let mut texts: Vec<_> = list.iter().map(|listed| listed.text.as_str()).collect();
    if texts.len() > 2 * SHOWN_AT_EACH_END {
        texts.splice(SHOWN_AT_EACH_END..texts.len() - SHOWN_AT_EACH_END, ["…"]);
    }
    Error::usage(format!(
        "no version of {tool} {wanted}; its `versions` printed {}",
        texts.join(", ")
    ))
}
