//! Takes the ends of a search, and the tries that it can spare, from a lane's results.

use std::collections::BTreeMap;

use super::bisection::Bisection;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, with_versions};
use crate::lanes::SupportedRange;
use crate::support::template::Variables;
use crate::support::version::{ListedVersion, Version, VersionList};

/// Whether the lane passed, the last time that it was tried on each version of one tool.
pub struct KnownResults {
    /// The results on the present content, which need not be tried again.
    fresh: BTreeMap<Version, (ListedVersion, bool)>,
    /// The results on any content, which only suggest where to look.
    any: BTreeMap<Version, (ListedVersion, bool)>,
}

/// The version that should pass, and the one that should fail.
#[derive(Default)]
pub struct SearchEnds {
    pub good: Option<ListedVersion>,
    pub bad: Option<ListedVersion>,
}

impl KnownResults {
    /// Only the results with the `others` tools on the same versions can be compared.
    pub fn new<'a>(
        records: impl IntoIterator<Item = &'a Record>,
        freshness: &Freshness,
        tool: &str,
        others: &Variables,
    ) -> Self {
        let mut known = Self {
            fresh: BTreeMap::new(),
            any: BTreeMap::new(),
        };
        for result in with_versions(records, freshness) {
            let record = result.record;
            let Some(listed) = record
                .tools
                .get(tool)
                .and_then(|text| ListedVersion::parse(text))
            else {
                continue;
            };
            if !matches!(result.outcome, Outcome::Pass | Outcome::Fail) || !freshness.trusts(record)
            {
                continue;
            }
            let entry = (listed.clone(), result.outcome == Outcome::Pass);
            let has_same_others = others
                .iter()
                .all(|(other, version)| record.version_of(other) == Version::parse(version));
            if has_same_others && freshness.covers(record) {
                known.fresh.insert(listed.version.clone(), entry.clone());
            }
            known.any.insert(listed.version, entry);
        }
        known
    }

    /// The search through the releases between the ends, with all that is known already. An end
    /// that is a prerelease brings in the others of its release. The search leads down only if the
    /// lower end is known to fail, as the floor of a range may.
    pub fn bisection(
        &self,
        ends: SearchEnds,
        list: &VersionList,
        supported: Option<&SupportedRange>,
    ) -> Result<Bisection, String> {
        let Some((good, bad)) = self.complete(ends, list, supported) else {
            return Err("the list has no release".to_owned());
        };
        let is_downwards = good.version > bad.version;
        if good.version == bad.version {
            return Err(format!(
                "the ends do not differ, since both are {}",
                bad.text
            ));
        }
        if is_downwards && !matches!(self.any.get(&bad.version), Some((_, false))) {
            return Err(format!(
                "the good end, {}, lies above the bad one, {}",
                good.text, bad.text
            ));
        }
        let between = list.between(
            (&good.version).min(&bad.version),
            (&good.version).max(&bad.version),
        );
        let mut versions = between.to_vec();
        let previewed: Vec<_> = [&good.version, &bad.version]
            .into_iter()
            .filter(|end| end.is_prerelease())
            .map(Version::without_suffix)
            .collect();
        versions.retain(|listed| {
            !listed.version.is_prerelease() || previewed.contains(&listed.version.without_suffix())
        });
        if is_downwards {
            versions.reverse();
        }
        versions.insert(0, good);
        versions.push(bad);
        let mut bisection = Bisection::new(versions);
        for (version, (_, has_passed)) in &self.fresh {
            bisection.note(version, Some(*has_passed));
        }
        Ok(bisection)
    }

    /// The bad end defaults to the highest fail, and the good one to the nearest pass, below it if
    /// there is one. Without such results they are the latest version and the oldest supported one.
    fn complete(
        &self,
        ends: SearchEnds,
        list: &VersionList,
        supported: Option<&SupportedRange>,
    ) -> Option<(ListedVersion, ListedVersion)> {
        let floor = ends.good.as_ref().map(|good| &good.version);
        let bad = ends
            .bad
            .or_else(|| self.highest(false, |version| Some(version) > floor))
            .or_else(|| list.latest().cloned())?;
        let passes_above = self
            .fresh
            .range(&bad.version..)
            .find(|(version, (_, has_passed))| {
                *has_passed && **version > bad.version && self.fresh.contains_key(&bad.version)
            });
        let oldest = list
            .releases()
            .find(|listed| supported.is_none_or(|range| range.contains(&listed.version)));
        let good = ends
            .good
            .or_else(|| self.highest(true, |version| *version < bad.version))
            .or_else(|| passes_above.map(|(_, (listed, _))| listed.clone()))
            .or_else(|| oldest.cloned())?;
        Some((good, bad))
    }

    /// Fresh results come before others.
    fn highest(&self, has_passed: bool, fits: impl Fn(&Version) -> bool) -> Option<ListedVersion> {
        let outdated = self
            .any
            .iter()
            .filter(|(version, _)| !self.fresh.contains_key(version));
        let mut candidates = self.fresh.iter().rev().chain(outdated.rev());
        let (_, (listed, _)) =
            candidates.find(|(version, (_, passed))| *passed == has_passed && fits(version))?;
        Some(listed.clone())
    }
}
