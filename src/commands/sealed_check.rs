//! `pretag check TAG` of a release that is sealed and tagged: the seal gives the verdict.

use super::audit::{SealAudit, audit};
use super::context::{Context, JudgedProject};
use super::verdict_options::VerdictOptions;
use crate::evidence::record::Seal;
use crate::github::api::GitHub;
use crate::support::console;
use crate::support::error::Result;
use crate::sys::git::{Repo, Snapshot};
use crate::verdict::{Evidence, SealedRelease, Verdict};

/// The sealed verdict, with what was learned later. There is none unless `rev` is the tag of a seal
/// that holds, and the options ask nothing else than the seal answers.
pub async fn sealed_verdict(
    repo: &Repo,
    rev: &str,
    options: &VerdictOptions,
    github: Option<&GitHub>,
    context: &Context,
) -> Result<Option<(Verdict, JudgedProject)>> {
    let tag = rev.strip_prefix("refs/tags/").unwrap_or(rev);
    if !repo.has_tag(tag) {
        return Ok(None);
    }
    let checkout = Snapshot::of_work_tree(repo)?;
    let mut seals = Seal::stored_in(repo, &checkout)?;
    for name in &options.records_from {
        seals.extend(Seal::stored_in(repo, &Snapshot::of_commit(repo, name)?)?);
    }
    let Some(seal) = seals.iter().find(|seal| *seal.tag == *tag) else {
        return Ok(None);
    };
    let tagged = repo.resolve(&format!("refs/tags/{tag}"))?;
    if tagged != seal.commit {
        let sealed = &seal.commit;
        console::warn(format!(
            "{tag} is sealed at {sealed:.12}, but the tag points to {tagged:.12}, which is judged afresh"
        ));
        return Ok(None);
    }
    if options.chooses_scope() && !options.has_scope_of(seal, repo) {
        return Ok(None);
    }
    let (mut verdict, judged) = match audit(seal, &options.records_from, repo, &checkout, context)?
    {
        SealAudit::Holds(release) => release.into_verdict(),
        SealAudit::Differs(differences) => {
            let differences = differences.join("; ");
            console::warn(format!(
                "the seal of {tag} does not hold, so its commit is judged afresh: {differences}"
            ));
            return Ok(None);
        }
    };
    let mut evidence = Evidence::gather_with_checkout(&judged.project)?;
    options
        .extend_evidence(&mut evidence, &judged, github)
        .await?;
    verdict.sealed = Some(SealedRelease::new(seal, &judged.project, &evidence)?);
    verdict.consulted.extend(evidence.consulted);
    Ok(Some((verdict, judged)))
}
