//! Decides on which versions a schedule runs one lane.

use crate::config::{CommandLine, Config, Policy, Schedule, ShortOrLong};
use crate::evidence::receipt::{Outcome, Reason, ReasonKind, as_variables};
use crate::evidence::record::{Freshness, Record, by_level, standing};
use crate::lanes::{FollowUp, Lane, UntestedVersion, name_versions};
use crate::support::error::Result;
use crate::support::template::{Variables, is_template};
use crate::support::version::{ListedVersion, Version};
use crate::verdict::breaks::ContentHistory;
use crate::verdict::tool_source::CurrentVersion;
use crate::verdict::versions::{RetryFails, VersionCheck, WantedRuns};

/// One lane on one content, as a schedule sees it.
pub struct LaneSchedule<'a> {
    pub schedule: &'a Schedule,
    pub config: &'a Config,
    pub history: ContentHistory<'a>,
    /// Covers the lane's present content, within its `max-age`.
    pub freshness: Freshness,
    /// Whether unfinished second tries and searches wait for a later run.
    pub postpones_follow_ups: bool,
}

/// The runs that a lane is due for.
pub struct DueLane<'a> {
    pub wanted: WantedRuns<'a>,
    pub follow_ups: Vec<FollowUp>,
}

impl DueLane<'_> {
    /// The runs that could clear a fail. A search only looks below one.
    pub fn clearing_runs(&self) -> Vec<Variables> {
        let runs = self
            .follow_ups
            .iter()
            .filter(|run| run.bisects_to.is_none());
        runs.map(|run| run.versions.clone()).collect()
    }
}

impl<'a> LaneSchedule<'a> {
    /// Returns `None` if the lane has all the results that the schedule asks for.
    pub fn due(&self, versions: &mut VersionCheck) -> Result<Option<DueLane<'a>>> {
        let lane = self.history.lane;
        let freshness = if self.schedule.new_versions_only {
            self.freshness.for_any_content()
        } else {
            self.freshness.clone()
        };
        let records = self.history.records.iter().copied();
        let no_variables = Variables::new();
        let mut wanted = versions.wanted_runs(
            lane,
            &freshness,
            records.clone(),
            &no_variables,
            RetryFails::OnNewerVersion,
        )?;

        let may_be_pinned = !wanted.is_in_doubt && self.picks_own_version();
        let lacks_result = !standing(records, &freshness).is_decided();
        if may_be_pinned && !lacks_result && self.has_tried_in_vain(wanted.untested.as_ref()) {
            wanted = WantedRuns::default();
        }
        let waits_for_versions = self.schedule.new_versions_only && lane.tracked_tools.is_empty();
        if wanted.runs.is_empty() && lacks_result && !waits_for_versions {
            wanted.runs.push(Variables::new());
        }
        wanted
            .runs
            .extend(self.runs_beyond_ranges(&freshness, versions)?);
        let mut follow_ups = Vec::new();
        for run in &wanted.runs {
            follow_ups.push(FollowUp {
                may_be_pinned,
                ..self.follow_up(run, &wanted)
            });
        }
        for unfinished in self.unfinished_follow_ups(&wanted.runs, versions.source)? {
            wanted.runs.push(unfinished.versions.clone());
            follow_ups.push(unfinished);
        }
        if wanted.runs.is_empty() {
            return Ok(None);
        }
        Ok(Some(DueLane { wanted, follow_ups }))
    }

    /// Says that the lane is still broken, unless it is not or `runs` could clear all of its fails.
    pub fn standing_fail(&self, runs: &[Variables]) -> Option<String> {
        let lane = self.history.lane;
        let mut fails = self.history.open_fails().into_iter();
        let fail = fails.find(|fail| !runs.iter().any(|run| may_clear(run, fail, lane)))?;
        if lane.policy() == Policy::Advisory {
            return None;
        }
        let mut sentence = format!("{} still fails{}", lane.id, self.at_release());
        let versions = tracked_versions(lane, fail);
        if !versions.is_empty() {
            sentence += &format!(" with {}", name_versions(&versions));
        }
        sentence += &format!(", as it did on {}", fail.date());
        if self.schedule.new_versions_only && !self.freshness.may_have_content_of(fail) {
            sentence += "; if your changes since then mend that, run the lane yourself";
        }
        Some(sentence)
    }

    /// Says so if a step failed on the release, and that counted as a block for want of a `prepare`.
    pub fn lacks_prepare(&self) -> Option<String> {
        let newest = self
            .history
            .records
            .iter()
            .max_by_key(|record| record.rank())?;
        let was_excused = newest.ran_from.is_some()
            && newest.reason.as_ref()?.kind == ReasonKind::Environment
            && newest
                .steps
                .iter()
                .any(|step| step.outcome == Outcome::Fail);
        if was_excused
            && self.history.release.is_some()
            && self.history.lane.settings.prepare.is_none()
        {
            return Some(
                "its last attempt may have lacked ignored files; give the gate a `prepare`"
                    .to_owned(),
            );
        }
        None
    }

    /// The words that follow a lane's id to name the release. They are empty for the branch.
    pub fn at_release(&self) -> String {
        self.history
            .release
            .map_or(String::new(), |tag| format!(" at {tag}"))
    }

    pub(super) fn can_choose(&self, tool: &str) -> bool {
        self.history
            .lane
            .is_given_version_of(tool, &self.config.tools[tool])
    }

    /// Whether the lane decides on a tool's version by itself, as one for "the oldest supported"
    /// does. Otherwise it takes the machine's, and an old version means that the machine lags.
    fn picks_own_version(&self) -> bool {
        let lane = self.history.lane;
        let has_own_tools = !lane.job.setup.is_empty()
            || lane.job.digest().is_some()
            || lane.settings.env.contains_key("PATH");
        lane.tracked_tools.iter().any(|(name, _)| {
            let is_own = has_own_tools
                || lane.has_step_that_installs(name)
                || reads_lane_variable(self.config.tools[name].version.as_ref());
            is_own && !self.can_choose(name)
        })
    }

    /// Whether the lane was started for these very versions before, and stayed on its old ones.
    fn has_tried_in_vain(&self, untested: Option<&UntestedVersion>) -> bool {
        let mut attempts = self.history.records.iter();
        attempts.any(|attempt| has_stayed_behind(attempt.reason.as_ref(), untested))
    }

    /// A run for each tool whose newest version lies outside `supports` and has no result.
    fn runs_beyond_ranges(
        &self,
        freshness: &Freshness,
        versions: &mut VersionCheck,
    ) -> Result<Vec<Variables>> {
        let lane = self.history.lane;
        let mut runs = Vec::new();
        for (tool, track) in &lane.tracked_tools {
            let Some(supported) = lane.supported_range(tool) else {
                continue;
            };
            let CurrentVersion::Printed(text) =
                versions.source.current(lane, tool, &Variables::new())?
            else {
                continue;
            };
            let Some(newest) = ListedVersion::parse(&text) else {
                continue;
            };
            let is_allowed = supported
                .required
                .as_ref()
                .is_none_or(|range| range.admits(&newest.version));
            if supported.contains(&newest.version) || !is_allowed || !self.can_choose(tool) {
                continue;
            }
            let results = by_level(self.history.records.iter().copied(), freshness);
            let has_result = results
                .values()
                .filter_map(|result| result.record.version_of(tool))
                .any(|tested| {
                    !supported.contains(&tested)
                        && tested.stands_for(&newest.version, *track as usize)
                });
            if !has_result {
                runs.push(Variables::from([(tool.clone(), newest.text)]));
            }
        }
        Ok(runs)
    }
}

/// Whether an attempt ended for this `reason` because its tools were not the `untested` ones.
pub fn has_stayed_behind(reason: Option<&Reason>, untested: Option<&UntestedVersion>) -> bool {
    let (Some(reason), Some(untested)) = (reason, untested) else {
        return false;
    };
    !reason.started_for.is_empty() && as_variables(&reason.started_for) == untested.current
}

fn reads_lane_variable(command: Option<&CommandLine>) -> bool {
    match command {
        Some(ShortOrLong::Short(script)) => script.contains("LANE_") || is_template(script),
        Some(ShortOrLong::Long(arguments)) => arguments.iter().any(|text| is_template(text)),
        None => false,
    }
}

/// Within a range, only a run on the level that failed answers the fail.
fn may_clear(run: &Variables, fail: &Record, lane: &Lane) -> bool {
    lane.tracked_tools.iter().all(|(tool, track)| {
        let tried = run.get(tool).and_then(|text| Version::parse(text));
        match (lane.supported_range(tool), tried, fail.version_of(tool)) {
            (Some(_), Some(tried), Some(failed)) => tried.stands_for(&failed, *track as usize),
            _ => true,
        }
    })
}

pub(super) fn tracked_versions(lane: &Lane, record: &Record) -> Variables {
    let mut versions = as_variables(&record.tools);
    versions.retain(|name, _| lane.tracked_tools.iter().any(|(tool, _)| tool == name));
    versions
}
