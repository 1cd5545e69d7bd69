//! Works out what `pretag bisect` searches: the lane, the tool, and the two ends.

use super::tested_content::TestedContent;
use super::tool_versions::VersionProbes;
use crate::config::suggest_spelling;
use crate::fingerprint::Project;
use crate::lanes::{Lane, PlannedLane, SupportedRange};
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::support::version::{ListedVersion, VersionList};
use crate::upstream::{Bisection, KnownResults, SearchEnds};
use crate::verdict::{ToolVersions, VersionChooser, results_at_hand};

/// What the user has said about the search, beyond the selection of its lane.
pub struct SearchWishes<'a> {
    pub tool: Option<&'a str>,
    pub good: Option<&'a str>,
    pub bad: Option<&'a str>,
}

/// What stays the same in every try.
pub struct BisectSubject {
    pub lane: String,
    pub tool: String,
    pub supported: Option<SupportedRange>,
    /// The versions of the lane's other tools.
    others: Variables,
}

impl BisectSubject {
    pub fn with_arguments(&self, version: &ListedVersion) -> Vec<String> {
        let versions = self.others.iter().chain([(&self.tool, &version.text)]);
        versions
            .map(|(tool, version)| format!("{tool}@{version}"))
            .collect()
    }
}

pub fn prepare_search(
    wishes: &SearchWishes,
    content: &TestedContent,
) -> Result<(BisectSubject, Bisection)> {
    let TestedContent {
        project, selection, ..
    } = content;
    let index = only_lane(project, &selection.lanes)?;
    let lane = &project.runbook.lanes[index];
    let tool = tool_to_search(project, lane, wishes.tool)?;
    let mut probes = VersionProbes::new(project);
    let plan = selection.plan_with(project, &mut probes)?;
    let runs: Vec<_> = plan
        .lanes
        .iter()
        .filter(|run| run.lane.id == lane.id)
        .collect();
    let planned = only_run(&runs, tool, &selection.with)?;
    let mut others = planned.versions.clone();
    others.shift_remove(tool);

    let receipts = selection.receipts_folder(project);
    let (records, freshness) = results_at_hand(project, index, &selection.workflow, &receipts)?;
    let known = KnownResults::new(&records, &freshness, tool, &others);
    let list = versions_to_search(project, planned, tool, &mut probes)?;
    let mut chooser = VersionChooser {
        project,
        source: &mut probes,
    };
    let mut ends = SearchEnds::default();
    for (end, wish) in [(&mut ends.good, wishes.good), (&mut ends.bad, wishes.bad)] {
        if let Some(wish) = wish {
            *end = Some(chooser.resolve(lane, tool, wish, &planned.assigned)?);
        }
    }
    let bisection = known
        .bisection(ends, &list, lane.supported_range(tool))
        .map_err(|cause| {
            Error::usage(format!("there is nothing to search: {cause}"))
                .at(&lane.id)
                .remedy(format!(
                    "give --good a version of {tool} that passes, and --bad a higher one that fails"
                ))
        })?;
    let subject = BisectSubject {
        lane: lane.id.clone(),
        tool: tool.to_owned(),
        supported: lane.supported_range(tool).cloned(),
        others,
    };
    Ok((subject, bisection))
}

fn only_lane(project: &Project, selectors: &[String]) -> Result<usize> {
    let runbook = &project.runbook;
    let mut indexes = Vec::new();
    for selector in selectors {
        indexes.extend(runbook.select_to_run(selector)?);
    }
    if let [index] = indexes[..] {
        return Ok(index);
    }
    let error = Error::usage(format!(
        "bisect takes one lane, and {} are selected",
        indexes.len()
    ));
    Err(match indexes.first() {
        Some(&first) => error.remedy(format!("name one, such as `{}`", runbook.lanes[first].id)),
        None => error.remedy("name one by its id"),
    })
}

fn tool_to_search<'a>(project: &Project, lane: &'a Lane, named: Option<&str>) -> Result<&'a str> {
    let tools = &project.runbook.config.tools;
    let mut searchable: Vec<_> = lane.chosen_tools.iter().map(String::as_str).collect();
    searchable.retain(|tool| tools[*tool].has_list());
    let error = match (named, &searchable[..]) {
        (_, []) => Error::usage("pretag can list and install none of this lane's tools")
            .remedy("give its tool a `package`, or `versions` and `install`"),
        (None, [only]) => return Ok(only),
        (None, several) => Error::usage(format!("the lane has the tools {}", several.join(", ")))
            .remedy("choose one with --tool"),
        (Some(name), _) => match searchable.iter().find(|tool| **tool == name) {
            Some(tool) => return Ok(tool),
            None => Error::usage(format!(
                "`{name}` is no tool of this lane that pretag can list and install"
            ))
            .remedy(suggest_spelling(name, &searchable)),
        },
    };
    Err(error.at(&lane.id))
}

fn only_run<'r, 'a>(
    runs: &[&'r PlannedLane<'a>],
    tool: &str,
    with: &[String],
) -> Result<&'r PlannedLane<'a>> {
    let names_tool = with
        .iter()
        .any(|argument| argument.starts_with(&format!("{tool}@")));
    match runs {
        [run] if !names_tool => Ok(run),
        _ => Err(
            Error::usage("in a search, --with gives one version of each of the other tools")
                .remedy(format!("give the ends for {tool} with --good and --bad")),
        ),
    }
}

/// The versions that exist, without those on which the lane's `require` would block it.
fn versions_to_search(
    project: &Project,
    planned: &PlannedLane,
    tool: &str,
    probes: &mut VersionProbes,
) -> Result<VersionList> {
    let lane = planned.lane;
    let required = lane.required_range(&project.runbook.config.tools[tool], &planned.assigned);
    let list = probes.existing(lane, tool)?.unwrap_or_default();
    Ok(list
        .iter()
        .filter(|listed| {
            required
                .as_ref()
                .is_none_or(|range| range.admits(&listed.version))
        })
        .cloned()
        .collect())
}
