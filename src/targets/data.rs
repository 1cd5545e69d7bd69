//! Gathers all that targets can show: the variables, the releases and each lane's results.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::ranges::VersionScale;
use super::releases::Release;
use super::results::{LaneResults, ResultOnVersion};
use super::status::ShownStatus;
use super::templates::{TargetTemplates, UNKNOWN};
use crate::config::Track;
use crate::evidence::record::{
    FingerprintPair, Freshness, Record, Records, Seal, WantedFiles, existing_versions,
    supported_releases,
};
use crate::fingerprint::Project;
use crate::lanes::{Lane, in_order};
use crate::regions::Placement;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::support::version::VersionList;

/// What targets are rendered from. Without records this is a *rehearsal*, which tries the targets
/// as if every lane had passed.
pub struct TargetData<'a> {
    pub project: &'a Project,
    /// The top-level `[vars]`, redacted.
    pub vars: Variables,
    /// The sealed releases, newest version first.
    pub releases: Vec<Release<'a>>,
    /// The lanes that a seal counts and the config no longer has.
    pub retired_lanes: &'a [Lane],
    supported_tags: HashSet<&'a str>,
    existing_versions: OnceCell<ExistingVersions>,
    records: Option<&'a Records>,
    pairs: &'a [FingerprintPair],
    /// This is filled when first needed, because fingerprints are slow to compute.
    present_lanes: OnceCell<Result<PresentLanes<'a>>>,
    /// The results of any lane without records.
    no_results: LaneResults<'a>,
}

/// The versions that exist of each tool, as the newest record that lists them has it.
pub struct ExistingVersions(HashMap<String, VersionList>);

impl ExistingVersions {
    pub fn scale(&self, tool: &str, track: Track) -> VersionScale<'_> {
        VersionScale {
            track,
            existing: self.0.get(tool),
        }
    }
}

/// The lanes that have records, by id.
type PresentLanes<'a> = HashMap<&'a str, PresentLane<'a>>;

/// How one lane stands on the present content.
struct PresentLane<'a> {
    freshness: Freshness,
    results: LaneResults<'a>,
}

impl<'a> TargetData<'a> {
    pub fn new(
        project: &'a Project,
        records: Option<&'a Records>,
        pairs: &'a [FingerprintPair],
        seals: &'a [Seal],
        retired_lanes: &'a [Lane],
    ) -> Result<Self> {
        let mut vars = project.vars()?;
        let redactor = project.redactor();
        for value in vars.values_mut() {
            *value = redactor.composed(value).into_inner();
        }
        let lanes = project.runbook.lanes.iter().chain(retired_lanes);
        let releases = match records {
            Some(records) => Release::all(lanes, records, pairs, seals),
            None => Vec::new(),
        };
        let supported = supported_releases(seals, &project.runbook.config);
        Ok(Self {
            supported_tags: supported.iter().map(|seal| seal.tag.as_str()).collect(),
            existing_versions: OnceCell::new(),
            project,
            vars,
            releases,
            retired_lanes,
            records,
            pairs,
            present_lanes: OnceCell::new(),
            no_results: LaneResults::NONE,
        })
    }

    /// Whether the targets are only being tried, with made-up passes, to find mistakes in them.
    pub fn is_rehearsal(&self) -> bool {
        self.records.is_none()
    }

    /// Prepares a placement's templates. `tag` is the release, for a target with `each`.
    pub fn templates<'t>(
        &self,
        placement: &'t Placement,
        vars: &'t Variables,
        tag: Option<&'t str>,
    ) -> TargetTemplates<'t> {
        // A template may do sums with a capture, which must not fail in a rehearsal.
        let fallback = if self.is_rehearsal() { "1" } else { UNKNOWN };
        TargetTemplates::new(placement, vars, tag, fallback, self.project)
    }

    /// Returns the placement's lanes, and those retired ones that its target would show.
    pub fn lanes_with_retired<'l>(&self, placement: &Placement<'l>) -> Vec<&'l Lane>
    where
        'a: 'l,
    {
        let target = &placement.target;
        let mut lanes = placement.lanes.clone();
        // A retired lane has no axes left by which `where` or a template could choose it.
        if target.r#where.0.is_empty() && !target.has_templated_place() {
            let retired = self.retired_lanes.iter();
            lanes.extend(retired.filter(|lane| target.shows_gate(&lane.gate)));
        }
        lanes
    }

    /// Whether `[releases] supported` covers the release.
    pub fn is_supported(&self, seal: &Seal) -> bool {
        self.supported_tags.contains(seal.tag.as_str())
    }

    pub fn existing_versions(&self) -> &ExistingVersions {
        self.existing_versions.get_or_init(|| {
            let mut lists = HashMap::new();
            for tool in self.project.runbook.config.tools.keys() {
                if let Some(records) = self.records
                    && let Some(list) = existing_versions(records.all(), tool)
                {
                    lists.insert(tool.clone(), list);
                }
            }
            ExistingVersions(lists)
        })
    }

    /// Returns all of the lane's records, oldest first.
    pub fn history(&self, lane: &Lane) -> &'a [Record] {
        match self.records {
            Some(records) => records.of_lane(&lane.id),
            None => &[],
        }
    }

    /// Fails if the fingerprints cannot be computed. The other methods then treat nothing as fresh.
    pub fn require_fingerprints(&self) -> Result<()> {
        match self.present_lanes() {
            Ok(_) => Ok(()),
            Err(error) => Err(error.clone()),
        }
    }

    /// Returns the lane's results on the present content.
    pub fn present_results(&self, lane: &Lane) -> &LaneResults<'a> {
        match self.present_lane(lane) {
            Some(present) => &present.results,
            None => &self.no_results,
        }
    }

    pub fn is_fresh(&self, lane: &Lane, record: &Record) -> bool {
        self.present_lane(lane)
            .is_some_and(|present| present.freshness.covers(record))
    }

    pub fn is_retired(&self, lane: &Lane) -> bool {
        self.retired_lanes
            .iter()
            .any(|retired| retired.id == lane.id)
    }

    /// Returns what last ran on each version that has no fresh result.
    pub fn stale_versions(&self, lane: &Lane) -> Vec<ResultOnVersion<'a>> {
        let fresh_versions: HashSet<_> = self
            .present_results(lane)
            .by_version
            .iter()
            .map(|result| &result.versions)
            .collect();
        let history: Vec<_> = self.history(lane).iter().collect();
        let mut results =
            LaneResults::new(lane, &history, &Freshness::any_content(lane)).by_version;
        results.retain(|result| !fresh_versions.contains(&result.versions));
        results
    }

    fn present_lane(&self, lane: &Lane) -> Option<&PresentLane<'a>> {
        self.present_lanes().as_ref().ok()?.get(lane.id.as_str())
    }

    fn present_lanes(&self) -> &Result<PresentLanes<'a>> {
        self.present_lanes
            .get_or_init(|| self.compute_present_lanes())
    }

    fn compute_present_lanes(&self) -> Result<PresentLanes<'a>> {
        let mut lanes = PresentLanes::new();
        if self.is_rehearsal() {
            return Ok(lanes);
        }
        let mut fingerprints = self.project.fingerprints()?;
        let all_lanes = &self.project.runbook.lanes;
        for index in in_order(all_lanes) {
            let lane = &all_lanes[index];
            let history: Vec<_> = self.history(lane).iter().collect();
            if history.is_empty() {
                continue;
            }
            let mut freshness =
                Freshness::new(lane, &fingerprints.fingerprint(lane)?, self.pairs, None);
            freshness.wanted_files = wanted_files(lane, all_lanes, &lanes);
            let results = LaneResults::new(lane, &history, &freshness);
            lanes.insert(&lane.id, PresentLane { freshness, results });
        }
        Ok(lanes)
    }
}

/// The files that the lane's results must have tested. `present` has the lanes that it needs.
fn wanted_files(
    lane: &Lane,
    all_lanes: &[Lane],
    present: &PresentLanes,
) -> Option<Arc<WantedFiles>> {
    if lane.needed_producers.is_empty() {
        return None;
    }
    let mut wanted = WantedFiles::default();
    let needed = lane.needs.iter().map(|&index| &all_lanes[index]);
    for producer in needed.filter(|needed| needed.is_producer()) {
        let pass = present
            .get(producer.id.as_str())
            .filter(|producer| producer.results.status == ShownStatus::Pass)
            .and_then(|producer| producer.results.record);
        wanted.recorded.add(&producer.id, pass);
    }
    Some(Arc::new(wanted))
}
