//! Picks the earlier release whose rules a commit is compared with.

use super::scope::Scope;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::support::version::Version;

/// The newest seal with the scope's profile, passing over those of later commits. `seals` come
/// newest version first, and `tag` names the release that is being sealed, if one is.
pub fn baseline<'a>(
    project: &Project,
    seals: &'a [Seal],
    scope: &Scope,
    tag: Option<&str>,
) -> Option<&'a Seal> {
    let mut candidates: Vec<_> = seals
        .iter()
        .filter(|seal| seal.profile == scope.profile)
        .filter(|seal| Some(seal.tag.as_str()) != tag)
        .filter(|seal| scope.as_of.is_none_or(|time| seal.time <= time))
        .collect();
    // Seals with a lower version go first, so that a backport is held to its own line of releases.
    if let Some(version) = tag.and_then(Version::parse) {
        candidates.sort_by_cached_key(|seal| {
            Version::parse(&seal.tag).is_none_or(|other| other > version)
        });
    }
    candidates
        .into_iter()
        .find(|seal| !is_of_later_commit(seal, project))
}

fn is_of_later_commit(seal: &Seal, project: &Project) -> bool {
    let commit = &project.snapshot.commit;
    if project.snapshot.is_work_tree || seal.commit == *commit {
        return false;
    }
    project
        .repo
        .run(&["merge-base", "--is-ancestor", commit, &seal.commit])
        .is_ok()
}
