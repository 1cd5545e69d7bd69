//! Finds the versions of its tools that a lane still has to run on, by asking what exists today.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::assessment::Assessment;
use super::tool_source::{CurrentVersion, ToolVersions, highest_allowed};
use crate::config::Policy;
use crate::evidence::record::{
    Freshness, RangeReview, Record, Standing, State, by_level, standing_on,
};
use crate::fingerprint::Project;
use crate::lanes::{Lane, PlanRequest, UntestedVersion, name_versions};
use crate::support::error::Result;
use crate::support::markdown::one_line;
use crate::support::template::Variables;
use crate::support::version::{ListedVersion, Version};
use crate::support::{console, cut};

/// The most versions that a reason names.
const MOST_NAMED: usize = 5;

/// Whether a version on which the lane has a fresh fail is wanted again.
#[derive(Clone, Copy, PartialEq)]
pub enum RetryFails {
    Yes,
    No,
    /// No, but a newer version of its level is, since upstream mends most faults in a patch.
    OnNewerVersion,
}

impl Assessment<'_> {
    /// A fail is tried again only where it is in the way.
    pub(super) fn retry_rule(&self) -> RetryFails {
        match self.policy {
            Some(Policy::MustRecord | Policy::Advisory) | None => RetryFails::No,
            Some(_) => RetryFails::Yes,
        }
    }
}

/// The runs that a lane's supported ranges and its tools' current versions call for.
#[derive(Default)]
pub struct WantedRuns<'a> {
    /// Each has versions only of the tools that pretag chooses, so a run may name none.
    pub runs: Vec<Variables>,
    /// Set if a wanted version has no fresh result.
    pub untested: Option<UntestedVersion>,
    /// The fresh fail on the current versions, if fails are retried.
    pub current_fail: Option<Standing<'a>>,
    /// Whether the current version of a tool could not be found out.
    pub is_in_doubt: bool,
}

impl WantedRuns<'_> {
    /// Has the request plan these runs of the lane with this index.
    pub fn add_to(self, request: &mut PlanRequest, index: usize) {
        request.runs.insert(index, self.runs);
        if let Some(untested) = self.untested {
            request.untested_versions.insert(index, untested);
        }
    }
}

/// The current versions of a lane's tracked tools.
#[derive(Default)]
struct CurrentVersions {
    /// As printed, by tool. A tool is missing if any version of it will do.
    known: Variables,
    /// One sentence for each tool whose version could not be found out.
    doubts: Vec<String>,
}

/// Compares lanes' results with the versions of their tools that exist today.
pub struct VersionCheck<'a> {
    project: &'a Project,
    pub source: &'a mut dyn ToolVersions,
    /// Whether to pass over a tool without `latest`, whose current version is the installed one.
    pub ignores_installed: bool,
    /// The tools whose unknown version has been warned of.
    warned: BTreeSet<String>,
}

impl<'a> VersionCheck<'a> {
    pub fn new(project: &'a Project, source: &'a mut dyn ToolVersions) -> Self {
        Self {
            project,
            source,
            ignores_installed: false,
            warned: BTreeSet::new(),
        }
    }

    /// Says what is still wanted, given `results`, which are all of the lane's results that count.
    /// A version that cannot be found out is taken to have none.
    pub fn wanted_runs<'r>(
        &mut self,
        lane: &Lane,
        freshness: &Freshness,
        results: impl IntoIterator<Item = &'r Record>,
        set: &Variables,
        retry: RetryFails,
    ) -> Result<WantedRuns<'r>> {
        let mut wanted = WantedRuns::default();
        if lane.tracked_tools.is_empty() {
            return Ok(wanted);
        }
        let results: Vec<_> = results.into_iter().collect();
        let freshness = self.with_todays_lists(lane, freshness)?;
        let current = self.current_versions(lane, set)?;

        wanted.is_in_doubt = !current.doubts.is_empty();

        let mut lacking = Vec::new();
        let mut failed = Vec::new();
        let mut is_waived = false;
        let mut may_be_fix = false;
        if !freshness.ranges.is_empty() {
            let review = RangeReview::new(results.iter().copied(), &freshness);
            is_waived = review
                .standing()
                .is_some_and(|standing| standing.state == State::Waived);
            for gap in review.gaps {
                match gap.standing.state {
                    State::Fail => failed.push(gap.versions),
                    _ => lacking.push(gap.versions),
                }
            }
        }
        // With one tracked tool, the top of its range has just been judged.
        if lane.supported.is_empty() || (lane.tracked_tools.len() > 1 && !is_waived) {
            let on_current =
                standing_on(results.iter().copied(), &freshness, &current.parsed(lane));
            may_be_fix = on_current.state == State::Fail
                && retry == RetryFails::OnNewerVersion
                && current.is_above_all(lane, &results, &freshness);
            if on_current.state == State::Fail && retry == RetryFails::Yes {
                wanted.current_fail = Some(on_current);
                failed.push(current.known.clone());
            } else if may_be_fix || (!on_current.is_decided() && !current.known.is_empty()) {
                lacking.push(current.known.clone());
            }
        }
        if retry != RetryFails::Yes {
            failed.clear();
        }

        if !lacking.is_empty() || !current.doubts.is_empty() {
            wanted.untested = Some(UntestedVersion {
                why: reason(&lacking, &current.doubts),
                settled: settled_versions(&results, &freshness, !failed.is_empty()),
                current: current.known.clone(),
                may_be_fix,
            });
        }
        if lacking.is_empty() && !current.doubts.is_empty() {
            lacking.push(current.known.clone());
        }
        for versions in lacking.into_iter().chain(failed) {
            wanted.runs.push(self.run_on(lane, versions, &current));
        }
        Ok(wanted)
    }

    /// The run that tests `versions`, with the lane's other tools at their current versions.
    fn run_on(&self, lane: &Lane, versions: Variables, current: &CurrentVersions) -> Variables {
        let tools = &self.project.runbook.config.tools;
        let mut run = current.known.clone();
        run.extend(versions);
        run.retain(|tool, text| {
            lane.is_given_version_of(tool, &tools[tool]) && ListedVersion::parse(text).is_some()
        });
        run
    }

    fn with_todays_lists(&mut self, lane: &Lane, freshness: &Freshness) -> Result<Freshness> {
        let mut freshness = freshness.clone();
        for target in &mut freshness.ranges {
            target.existing = self.source.existing(lane, &target.supported.tool)?;
        }
        Ok(freshness)
    }

    fn current_versions(&mut self, lane: &Lane, set: &Variables) -> Result<CurrentVersions> {
        let mut current = CurrentVersions::default();
        for (tool, _) in &lane.tracked_tools {
            match self.current_version(lane, tool, set)? {
                Some(CurrentVersion::Printed(text)) if Version::parse(&text).is_some() => {
                    current.known.insert(tool.clone(), text);
                }
                Some(CurrentVersion::Printed(text)) => {
                    let cause = format!("it printed `{text}`, which is no version");
                    current.doubts.push(self.report_unknown(tool, &cause));
                }
                Some(CurrentVersion::Failed(cause)) => {
                    current.doubts.push(self.report_unknown(tool, &cause));
                }
                Some(CurrentVersion::InstalledByLane) | None => {}
            }
        }
        Ok(current)
    }

    /// The newest version that the lane may run on. Nothing is asked of a lane whose `require`
    /// rules out the latest, unless a list says which version is the newest that it allows.
    fn current_version(
        &mut self,
        lane: &Lane,
        name: &str,
        set: &Variables,
    ) -> Result<Option<CurrentVersion>> {
        let tool = &self.project.runbook.config.tools[name];
        if !tool.knows_latest() {
            let is_unknowable = self.ignores_installed || tool.can_be_installed();
            return if is_unknowable {
                Ok(None)
            } else {
                self.source.current(lane, name, set).map(Some)
            };
        }
        if tool.latest.is_some() && lane.supported_range(name).is_none() {
            let latest = self.source.current(lane, name, set)?;
            let is_ruled_out = match (&latest, lane.required_range(tool, set)) {
                (CurrentVersion::Printed(text), Some(range)) => {
                    Version::parse(text).is_some_and(|version| !range.admits(&version))
                }
                _ => false,
            };
            if !is_ruled_out {
                return Ok(Some(latest));
            }
        }
        let Some(list) = self.source.existing(lane, name)? else {
            return Ok(None);
        };
        let highest = highest_allowed(self.project, lane, name, &list, set)?;
        Ok(Some(CurrentVersion::Printed(highest.text.clone())))
    }

    /// Warns once for each tool that its version is unknown, and returns that as a lane's reason.
    fn report_unknown(&mut self, tool: &str, cause: &str) -> String {
        let key = match self.project.runbook.config.tools[tool].latest {
            Some(_) => "latest",
            None => "version",
        };
        let reason = format!("the current version of {tool} is unknown, since its `{key}` failed");
        if self.warned.insert(tool.to_owned()) {
            console::warn(format!("{reason}: {}", one_line(cause)));
        }
        reason
    }
}

impl CurrentVersions {
    /// Whether a tool without a range has a higher version than any with a fresh result.
    fn is_above_all(&self, lane: &Lane, results: &[&Record], freshness: &Freshness) -> bool {
        self.known.iter().any(|(tool, text)| {
            let current = Version::parse(text);
            let mut decisions = results.iter().filter(|record| {
                record.outcome.decides()
                    && !freshness.sets_aside(record)
                    && freshness.may_count(record)
            });
            lane.supported_range(tool).is_none()
                && decisions.all(|record| record.version_of(tool) < current)
        })
    }

    /// One for each tracked tool.
    fn parsed(&self, lane: &Lane) -> Vec<Option<Version>> {
        let tools = lane.tracked_tools.iter();
        tools
            .map(|(tool, _)| Version::parse(self.known.get(tool)?))
            .collect()
    }
}

fn reason(lacking: &[Variables], doubts: &[String]) -> String {
    let mut reasons = Vec::new();
    if !lacking.is_empty() {
        reasons.push(lack_of_results(lacking));
    }
    reasons.extend_from_slice(doubts);
    reasons.join(", and ")
}

/// For example "zod 4.1.0, zod 3.18.0 have no result".
pub(super) fn lack_of_results(lacking: &[Variables]) -> String {
    let names: IndexSet<_> = lacking.iter().map(name_versions).collect();
    let names: Vec<_> = names.into_iter().collect();
    let verb = match lacking {
        [first, ..] if names.len() == 1 && first.len() == 1 => "has",
        _ => "have",
    };
    format!("{} {verb} no result", cut::list(&names, MOST_NAMED))
}

/// The versions on which a run would only repeat a result.
fn settled_versions(
    results: &[&Record],
    freshness: &Freshness,
    retries_fails: bool,
) -> Vec<Vec<String>> {
    by_level(results.iter().copied(), freshness)
        .into_values()
        .filter(|result| !retries_fails || !result.record.has_failure())
        .filter_map(|result| {
            let versions = result.versions.iter();
            versions
                .map(|version| Some(version.as_ref()?.to_string()))
                .collect()
        })
        .collect()
}
