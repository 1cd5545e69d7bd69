//! All that the targets can show.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::releases::Release;
use super::results::{OnVersion, Results};
use super::view::{Markup, UNKNOWN, View};
use crate::config::TargetKind;
use crate::evidence::record::{Freshness, Pair, Record, Records};
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::support::error::Result;
use crate::support::template::Variables;

/// By lane id, for the lanes that have records.
type Present<'a> = HashMap<&'a str, (Freshness, Results<'a>)>;

pub struct Source<'a> {
    pub project: &'a Project,
    pub vars: Variables,
    /// Newest version first.
    pub releases: Vec<Release<'a>>,
    /// The lanes that only seals still know.
    pub retired: &'a [Lane],
    /// `None` in a rehearsal, in which every lane has passed.
    records: Option<&'a Records>,
    pairs: &'a [Pair],
    /// Filled when first needed, since it takes the fingerprints.
    present: OnceCell<Result<Present<'a>>>,
    no_results: Results<'a>,
}

impl<'a> Source<'a> {
    pub fn new(
        project: &'a Project,
        records: Option<&'a Records>,
        pairs: &'a [Pair],
        releases: Vec<Release<'a>>,
        retired: &'a [Lane],
    ) -> Result<Self> {
        let mut vars = project.vars()?;
        let redactor = project.redactor();
        vars.values_mut()
            .for_each(|value| *value = redactor.composed(value).into_inner());
        Ok(Self {
            project,
            vars,
            releases,
            retired,
            records,
            pairs,
            present: OnceCell::new(),
            no_results: Results::NONE,
        })
    }

    pub fn is_rehearsal(&self) -> bool {
        self.records.is_none()
    }

    pub fn view<'v>(
        &self,
        placement: &'v Placement,
        vars: &'v Variables,
        tag: Option<&'v str>,
    ) -> View<'v> {
        let markup = match placement.target.kind {
            TargetKind::Matrix | TargetKind::Table => Markup::Markdown,
            TargetKind::Block => Markup::of(&placement.file),
            TargetKind::Json => Markup::Json,
        };
        // In a rehearsal, a template may do sums with a capture.
        let unknown = if self.is_rehearsal() { "1" } else { UNKNOWN };
        View::new(
            placement,
            vars,
            tag,
            markup,
            unknown,
            self.project.redactor(),
        )
    }

    /// All of the lane's records, oldest first.
    pub fn history(&self, lane: &Lane) -> &'a [Record] {
        self.records
            .map_or(&[], |records| records.of_lane(&lane.id))
    }

    /// An error if the present content cannot be told. Nothing is fresh then.
    pub fn require_fingerprints(&self) -> Result<()> {
        self.fingerprinted()
            .as_ref()
            .map(drop)
            .map_err(Clone::clone)
    }

    /// The lane's results on the present content.
    pub fn present(&self, lane: &Lane) -> &Results<'a> {
        self.of_lane(lane)
            .map_or(&self.no_results, |(_, results)| results)
    }

    pub fn is_fresh(&self, lane: &Lane, record: &Record) -> bool {
        self.of_lane(lane)
            .is_some_and(|(freshness, _)| freshness.covers(record))
    }

    /// What last ran on each version that has no fresh result.
    pub fn stale_versions(&self, lane: &Lane) -> Vec<OnVersion<'a>> {
        let fresh =
            HashSet::<_>::from_iter(self.present(lane).versions.iter().map(|on| &on.versions));
        let history = Vec::from_iter(self.history(lane));
        let mut versions = Results::of(lane, &history, &Freshness::any_content(lane)).versions;
        versions.retain(|on| !fresh.contains(&on.versions));
        versions
    }

    fn of_lane(&self, lane: &Lane) -> Option<&(Freshness, Results<'a>)> {
        self.fingerprinted().as_ref().ok()?.get(lane.id.as_str())
    }

    fn fingerprinted(&self) -> &Result<Present<'a>> {
        self.present.get_or_init(|| {
            if self.is_rehearsal() {
                return Ok(Present::new());
            }
            let mut fingerprints = self.project.fingerprints()?;
            let lanes = self.project.runbook.lanes.iter();
            let results = lanes
                .filter(|lane| !self.history(lane).is_empty())
                .map(|lane| {
                    let freshness =
                        Freshness::new(lane, &fingerprints.halves(lane)?, self.pairs, None);
                    let results =
                        Results::of(lane, &Vec::from_iter(self.history(lane)), &freshness);
                    Ok((lane.id.as_str(), (freshness, results)))
                });
            results.collect()
        })
    }
}
