//! Discloses whose signatures count now and did not for an earlier release.

use indexmap::IndexSet;

use super::lane_verdict::LaneVerdict;
use crate::evidence::record::{Disclosure, DisclosureKind, Seal, SignaturePolicy};
use crate::evidence::trust::{TrustAnchors, TrustedSigner};
use crate::fingerprint::Project;
use crate::support::markdown::code;
use crate::sys::git::Snapshot;

/// There is nothing to disclose if the release of `seal` asked for no signature. `anchors` and
/// `lanes` are those of the verdict on `project`.
pub fn new_signers(
    seal: &Seal,
    project: &Project,
    anchors: &TrustAnchors,
    lanes: &[LaneVerdict],
) -> Option<Disclosure> {
    let asked_for_signatures = seal.lanes.iter().any(|lane| {
        SignaturePolicy::new(lane.rules.evidence, lane.rules.waivers).asks_for_signature()
    });
    if !asked_for_signatures {
        return None;
    }
    let redactor = project.redactor();
    let tag = code(&seal.tag);
    let mut names = IndexSet::new();
    let lead = if let Some(known) = seal
        .signers
        .clone()
        .or_else(|| signers_in_commit(seal, project))
    {
        for signer in anchors.trusted_signers(&redactor)? {
            if !known.iter().any(|old| old.covers(&signer)) {
                names.insert(code(&signer.name));
            }
        }
        format!("New signers are trusted since {tag}")
    } else {
        for name in lanes.iter().filter_map(|lane| lane.signer.as_ref()) {
            if seal
                .lanes
                .iter()
                .all(|lane| lane.signer.as_deref() != Some(name))
            {
                names.insert(code(name));
            }
        }
        format!("It rests on signers who signed nothing for {tag}")
    };
    if names.is_empty() {
        return None;
    }
    let names: Vec<_> = names.into_iter().collect();
    Some(Disclosure {
        lane: None,
        kind: DisclosureKind::Weakened,
        markdown: redactor.composed(&format!("{lead}: {}", names.join(", "))),
    })
}

/// A seal of 0.1.0 does not list its signers, but the clone may have the commit that does.
fn signers_in_commit(seal: &Seal, project: &Project) -> Option<Vec<TrustedSigner>> {
    let commit = seal.config_from.as_ref().unwrap_or(&seal.commit);
    let snapshot = Snapshot::of_commit(&project.repo, commit).ok()?;
    let release = Project {
        repo: project.repo.clone(),
        runbook: project.runbook.version_in(&snapshot)?,
        snapshot,
        config_from: None,
    };
    TrustAnchors::read(&release)
        .ok()?
        .trusted_signers(&project.redactor())
}
