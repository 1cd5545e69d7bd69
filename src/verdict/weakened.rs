//! Discloses what is no longer asked of the lanes that an earlier release was held to.

use std::collections::{HashMap, HashSet};

use super::assessment::Assessment;
use super::disclosures::about_lane;
use super::rules::{declared_rules, loosenings};
use super::scope::Scope;
use crate::config::{Policy, When};
use crate::evidence::record::{Disclosure, DisclosureKind, Seal, SealedLane, SealedRules};
use crate::fingerprint::Project;
use crate::redact::Redactor;
use crate::support::markdown::code;

/// A disclosure for each lane of the seal that has been removed, no longer counts, or has
/// looser rules. `assessments` are those of all the project's lanes, in declared order.
pub fn since(
    seal: &Seal,
    assessments: &[Assessment],
    project: &Project,
    scope: &Scope,
) -> Vec<Disclosure> {
    let runbook = &project.runbook;
    let redactor = project.redactor();
    let paths: Vec<_> = project
        .snapshot
        .entries
        .iter()
        .map(|entry| &*entry.path)
        .collect();
    let mut index_by_id = HashMap::new();
    for (index, lane) in runbook.lanes.iter().enumerate() {
        for id in lane.former_ids.iter().chain([&lane.id]) {
            index_by_id.insert(id, index);
        }
    }
    // `--require` may have brought these lanes in from outside the profile, for that release alone.
    let required: HashSet<usize> = seal
        .require
        .iter()
        .flat_map(|selector| runbook.select(selector).unwrap_or_default())
        .collect();

    let tag = code(&seal.tag);
    let mut disclosures = Vec::new();
    for sealed in &seal.lanes {
        let Some(&index) = index_by_id.get(&sealed.lane) else {
            let removed = format!("counted for {tag}, and has been removed since");
            disclosures.push(disclose(&sealed.lane, &removed, &redactor));
            continue;
        };
        let assessment = &assessments[index];
        let lane = assessment.lane;
        if !assessment.counts()
            && !required.contains(&index)
            && let Some(how) = how_it_left(seal, sealed, scope)
        {
            let left = format!("counted for {tag}, and {how}");
            disclosures.push(disclose(&lane.id, &left, &redactor));
            continue;
        }
        let found = loosenings(
            &rules_as_declared(sealed),
            &declared_rules(lane, &redactor),
            &paths,
        );
        if !found.is_empty() {
            let looser = format!("has looser rules than for {tag}: {}", found.join("; "));
            disclosures.push(disclose(&lane.id, &looser, &redactor));
        }
    }
    disclosures
}

/// Why a lane of the seal no longer counts, if a profile is the cause.
fn how_it_left(seal: &Seal, sealed: &SealedLane, scope: &Scope) -> Option<String> {
    match (&seal.profile, &scope.profile) {
        (None, None) => None,
        // Such a lane counted only because somebody had run it.
        (None, Some(_)) if sealed.rules.when == When::Requested => None,
        (Some(old), Some(new)) if old == new => Some("has left the profile since".to_owned()),
        (_, Some(new)) => Some(format!("is not in the profile {}", code(new))),
        (Some(old), None) => Some(format!("does not count without the profile {}", code(old))),
    }
}

/// The sealed rules as the config had them, before `--require` raised an advisory policy.
fn rules_as_declared(sealed: &SealedLane) -> SealedRules {
    let mut rules = sealed.rules.clone();
    if sealed.raised {
        rules.policy = Policy::Advisory;
    }
    rules
}

fn disclose(lane: &str, predicate: &str, redactor: &Redactor) -> Disclosure {
    about_lane(lane, DisclosureKind::Weakened, predicate, redactor)
}
