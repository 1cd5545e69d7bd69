//! Picks the earlier release whose rules a commit is compared with.

use std::collections::HashSet;

use super::scope::Scope;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::support::error::Result;
use crate::support::version::Version;

/// The last full release of the same package on the commit's own line. `seals` come newest version
/// first, and `tag` names the release that is being sealed, if one is.
///
/// A line may have no such release, and a shallow clone cannot tell which one is on it. The nearest
/// other release then stands in, because comparing with none would hide every loosening.
pub fn baseline<'a>(
    project: &Project,
    seals: &'a [Seal],
    scope: &Scope,
    tag: Option<&str>,
) -> Result<Option<&'a Seal>> {
    let earlier: Vec<_> = seals
        .iter()
        .filter(|seal| Some(seal.tag.as_str()) != tag)
        .filter(|seal| scope.as_of.is_none_or(|time| seal.time <= time))
        .collect();
    let mut candidates = of_same_package(&earlier, project, scope, tag);
    if candidates.len() > 1 {
        let commits: Vec<_> = candidates.iter().map(|seal| &*seal.commit).collect();
        let ancestors = project
            .repo
            .ancestors_among(&commits, &project.snapshot.commit)?;
        let own_version = tag.and_then(version_of);
        let all = candidates.clone();
        candidates.sort_by_cached_key(|seal| {
            let version = version_of(&seal.tag);
            let is_higher = own_version.is_some() && version > own_version;
            let is_prerelease = version.is_some_and(|version| version.is_prerelease());
            let is_elsewhere = !ancestors.contains(&seal.commit);
            (
                is_higher,
                is_prerelease,
                is_elsewhere,
                is_partial(seal, &all, scope),
            )
        });
    }
    Ok(candidates
        .into_iter()
        .find(|seal| !is_of_later_commit(seal, project)))
}

/// Whether the release was sealed with another profile than the scope's, which covered only a part of
/// the lanes of an earlier release.
fn is_partial(seal: &Seal, all: &[&Seal], scope: &Scope) -> bool {
    if seal.profile.is_none() || seal.profile == scope.profile {
        return false;
    }
    let lanes = lane_ids(seal);
    all.iter().any(|other| {
        other.time < seal.time
            && other.profile != seal.profile
            && other.lanes.len() > lanes.len()
            && lanes.is_subset(&lane_ids(other))
    })
}

fn lane_ids(seal: &Seal) -> HashSet<&str> {
    seal.lanes.iter().map(|lane| lane.lane.as_str()).collect()
}

/// A tag's prefix, such as `api-`, names its package. Without a tag, or for the first one with its
/// prefix, the profile has to tell the package.
fn of_same_package<'a>(
    seals: &[&'a Seal],
    project: &Project,
    scope: &Scope,
    tag: Option<&str>,
) -> Vec<&'a Seal> {
    let mut by_tag = seals.to_vec();
    by_tag.retain(|seal| tag.is_some_and(|tag| package_of(tag) == package_of(&seal.tag)));
    if !by_tag.is_empty() {
        return by_tag;
    }
    let packages: Vec<_> = seals
        .iter()
        .filter(|seal| seal.profile == scope.profile)
        .map(|seal| package_of(&seal.tag))
        .collect();
    let mut by_profile = seals.to_vec();
    if packages.is_empty() {
        by_profile.retain(|seal| !is_of_another_package(seal, project));
    } else {
        by_profile.retain(|seal| packages.contains(&package_of(&seal.tag)));
    }
    by_profile
}

/// Whether the release has a prefix and a profile of its own, and the config still has that profile.
fn is_of_another_package(seal: &Seal, project: &Project) -> bool {
    let profiles = &project.runbook.config.profiles;
    let has_profile = seal
        .profile
        .as_ref()
        .is_some_and(|name| profiles.contains_key(name));
    has_profile && !package_of(&seal.tag).is_empty()
}

fn package_of(tag: &str) -> &str {
    Version::split_tag(tag).0
}

fn version_of(tag: &str) -> Option<Version> {
    Version::split_tag(tag).1
}

fn is_of_later_commit(seal: &Seal, project: &Project) -> bool {
    let commit = &project.snapshot.commit;
    !project.snapshot.is_work_tree
        && seal.commit != *commit
        && project.repo.is_ancestor(commit, &seal.commit)
}
