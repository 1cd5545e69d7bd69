//! Finds the breaks and the fixes in the releases' results.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::addresses::SiteAddresses;
use crate::support::cut;
use crate::support::version::Version;
use crate::targets::{
    Compatibility, ReleaseSupport, ResultOnVersion, ShownStatus, SupportLevel, VersionSupport,
};

const MOST_NAMED_RELEASES: usize = 3;

/// A break or a fix, for all the releases that it reached on one day.
pub struct SupportChange<'a> {
    pub is_fix: bool,
    /// What the releases work or fail with, such as `with codex 0.172.0`.
    pub subject: String,
    pub detail: String,
    pub time: DateTime<Utc>,
    /// The link to the evidence, from the site's root.
    pub link: String,
    /// Newest version first.
    pub tags: Vec<&'a str>,
}

impl SupportChange<'_> {
    pub fn title(&self) -> String {
        let verb = match (self.is_fix, self.tags.len()) {
            (true, 1) => "works",
            (true, _) => "work",
            (false, 1) => "fails",
            (false, _) => "fail",
        };
        let releases = cut::list(&self.tags, MOST_NAMED_RELEASES);
        format!("{releases} {verb} {}", self.subject)
    }

    /// Stays the same when a later run confirms the change, or more releases join it.
    pub fn key(&self) -> String {
        format!(
            "{} {} {}",
            self.is_fix,
            self.subject,
            self.time.date_naive()
        )
    }
}

/// All changes, newest first.
pub fn changes<'a>(
    compatibility: &Compatibility<'a>,
    addresses: &SiteAddresses<'a>,
) -> Vec<SupportChange<'a>> {
    let mut by_key: IndexMap<String, SupportChange> = IndexMap::new();
    for (position, release) in compatibility.releases.iter().enumerate() {
        let package = Version::split_tag(release.tag()).0;
        let finder = ChangeFinder {
            release,
            previous: compatibility.releases[position + 1..]
                .iter()
                .find(|older| Version::split_tag(older.tag()).0 == package),
            addresses,
        };
        for change in finder.all() {
            match by_key.get_mut(&change.key()) {
                Some(known) if known.tags.last() == Some(&release.tag()) => {}
                Some(known) => known.tags.push(release.tag()),
                None => drop(by_key.insert(change.key(), change)),
            }
        }
    }
    let mut changes: Vec<_> = by_key.into_values().collect();
    changes.sort_by_key(|change| Reverse(change.time));
    changes
}

struct ChangeFinder<'s, 'a> {
    release: &'s ReleaseSupport<'a>,
    /// The next lower release of the same package.
    previous: Option<&'s ReleaseSupport<'a>>,
    addresses: &'s SiteAddresses<'a>,
}

/// A change, before it is known what it is about.
struct FoundChange {
    is_fix: bool,
    detail: String,
    time: DateTime<Utc>,
}

impl<'a> ChangeFinder<'_, 'a> {
    fn all(&self) -> Vec<SupportChange<'a>> {
        let tag = self.release.tag();
        let mut changes = Vec::new();
        for (&tool, support) in &self.release.tools {
            for (on, found) in self.on_versions(tool, &support.versions) {
                let link = self.addresses.evidence(tag, tool, on.text);
                changes.push(found.about(tag, format!("with {tool} {}", on.text), link));
            }
        }
        for (lane, results) in self.release.lanes_without_version() {
            for found in results
                .by_version
                .iter()
                .flat_map(|result| self.over_time(result))
            {
                let link = self.addresses.release_page(tag) + "#checks";
                changes.push(found.about(tag, format!("in the check {}", lane.id), link));
            }
        }
        changes
    }

    fn on_versions<'v>(
        &self,
        tool: &str,
        versions: &'v [VersionSupport<'a>],
    ) -> Vec<(&'v VersionSupport<'a>, FoundChange)> {
        let mut changes = Vec::new();
        // The fails below every version that works are a lower bound, so only the highest is news.
        let first_pass = versions
            .iter()
            .position(|on| on.level == SupportLevel::Pass);
        let (too_old, rest) = versions.split_at(first_pass.unwrap_or(0));
        if let Some(bound) = too_old.iter().rfind(|on| on.level == SupportLevel::Fail)
            && !self.has_inherited(tool, bound)
        {
            let found = FoundChange::broke(
                format!("The lowest version that works is {}.", rest[0].text),
                bound.since,
            );
            changes.push((bound, found));
        }
        let mut below = None;
        for on in rest {
            changes.extend(
                self.on_version(tool, on, below)
                    .into_iter()
                    .map(|found| (on, found)),
            );
            if on.level != SupportLevel::Partial {
                below = Some(on);
            }
        }
        changes
    }

    /// `below` is the next lower version that works or fails.
    fn on_version(
        &self,
        tool: &str,
        on: &VersionSupport,
        below: Option<&VersionSupport>,
    ) -> Vec<FoundChange> {
        let failing_below = below.filter(|below| below.level == SupportLevel::Fail);
        match on.level {
            SupportLevel::Fail if failing_below.is_none() && !self.has_inherited(tool, on) => {
                let detail = match below {
                    Some(below) => format!("It works with {tool} {}.", below.text),
                    None => "No version is known to work.".to_owned(),
                };
                vec![FoundChange::broke(detail, on.since)]
            }
            SupportLevel::Pass => {
                let mut found = on
                    .earlier_fail
                    .map_or(Vec::new(), |failed| self.lapse(failed, on.since));
                if let Some(below) = failing_below {
                    let detail = format!("It fails with {tool} {}.", below.text);
                    found.push(FoundChange::fixed(detail, on.since.max(below.since)));
                } else if let Some((previous, fail)) = self.previous_fail(tool, on)
                    && below.is_none_or(|below| self.previous_fail(tool, below).is_none())
                {
                    let detail = format!(
                        "The release before it, {previous}, fails with {}.",
                        fail.text
                    );
                    let time = on.since.max(fail.since).max(self.release.seal.judged_at());
                    found.push(FoundChange::fixed(detail, time));
                }
                found
            }
            _ => Vec::new(),
        }
    }

    /// Whether the previous release was known to fail on this version when this one was sealed.
    fn has_inherited(&self, tool: &str, on: &VersionSupport) -> bool {
        self.previous_fail(tool, on).is_some_and(|(_, fail)| {
            fail.key() == on.key() && fail.since < self.release.seal.judged_at()
        })
    }

    /// The previous release's fail on this version, or on the last one that it was tested on.
    fn previous_fail(
        &self,
        tool: &str,
        on: &VersionSupport,
    ) -> Option<(&str, &VersionSupport<'a>)> {
        let previous = self.previous?;
        let versions = &previous.tools.get(tool)?.versions;
        let compared = match versions.binary_search_by(|other| other.key().cmp(&on.key())) {
            Ok(index) => &versions[index],
            Err(index) if index == versions.len() => versions.last()?,
            Err(_) => return None,
        };
        if compared.level == SupportLevel::Fail {
            Some((previous.tag(), compared))
        } else {
            None
        }
    }

    /// The changes in a lane that tracks no tool.
    fn over_time(&self, result: &ResultOnVersion) -> Vec<FoundChange> {
        match (result.status(), result.earlier_fail) {
            (ShownStatus::Fail, _) => vec![FoundChange::broke(
                "This check does not depend on a tracked tool's version.".to_owned(),
                result.since,
            )],
            (ShownStatus::Pass, Some(failed)) => self.lapse(failed, result.since),
            _ => Vec::new(),
        }
    }

    /// A fail that a later run has cleared. It is news only if the release was out by then.
    fn lapse(&self, failed: DateTime<Utc>, passed: DateTime<Utc>) -> Vec<FoundChange> {
        if passed < self.release.seal.judged_at() {
            return Vec::new();
        }
        let broke = FoundChange::broke(
            format!("It has passed again since {}.", passed.date_naive()),
            failed,
        );
        let fixed = FoundChange::fixed(
            format!("It had failed since {}.", failed.date_naive()),
            passed,
        );
        vec![broke, fixed]
    }
}

impl FoundChange {
    fn broke(detail: String, time: DateTime<Utc>) -> Self {
        Self {
            is_fix: false,
            detail,
            time,
        }
    }

    fn fixed(detail: String, time: DateTime<Utc>) -> Self {
        Self {
            is_fix: true,
            detail,
            time,
        }
    }

    fn about(self, tag: &str, subject: String, link: String) -> SupportChange<'_> {
        SupportChange {
            is_fix: self.is_fix,
            subject,
            detail: self.detail,
            time: self.time,
            link,
            tags: vec![tag],
        }
    }
}
