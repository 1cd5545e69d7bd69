//! The fails that came with a new version of a tracked tool.

use indexmap::IndexSet;

use super::proposal::Proposal;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, Versions};
use crate::lanes::Lane;
use crate::support::markdown::code;
use crate::support::version::Version;

/// A sentence for each proposed fail on a version above all that its lane has passed with.
pub fn sentences(proposal: &Proposal) -> IndexSet<String> {
    let proposed = proposal.merged.alike(proposal.proposed.iter().cloned());
    let mut sentences = IndexSet::new();
    for lane in &proposal.project.runbook.lanes {
        let new = proposed.of_lane(&lane.id);
        let all = proposal.merged.of_lane(&lane.id).iter().chain(new);
        let freshness = Freshness::any_content(lane);
        let fails = new.iter().filter(|record| record.outcome == Outcome::Fail);
        if lane.tracked.is_empty() || fails.clone().next().is_none() {
            continue;
        }
        let passes: Vec<_> = all
            .filter(|it| it.outcome == Outcome::Pass && freshness.trusts(it))
            .collect();
        sentences.extend(fails.filter_map(|fail| sentence(lane, fail, &passes)));
    }
    sentences
}

fn sentence(lane: &Lane, fail: &Record, passes: &[&Record]) -> Option<String> {
    let versions = |record: &Record| -> Versions {
        let version = |(tool, _): &(String, _)| Version::parse(record.tools.get(tool)?);
        lane.tracked.iter().map(version).collect()
    };
    let is_alike = |pass: &Record| pass.fingerprint == fail.fingerprint;
    let pass = passes
        .iter()
        .max_by_key(|pass| (is_alike(pass), versions(pass)))?;
    let sides = versions(pass).into_iter().zip(versions(fail));
    let risen = (lane.tracked.iter().zip(sides))
        .filter(|(_, (then, now))| then.is_some() && then < now)
        .map(|((tool, _), _)| tool);
    let risen = Vec::from_iter(risen);
    let named = |record: &Record| {
        let name = |tool: &&String| Some(code(&format!("{tool} {}", record.tools.get(*tool)?)));
        risen
            .iter()
            .filter_map(name)
            .collect::<Vec<_>>()
            .join(" with ")
    };
    let lane = code(&lane.id);
    let new = named(fail);
    let old = named(pass);
    (!risen.is_empty()).then(|| {
        if is_alike(pass) {
            format!("{new} breaks {lane}: the same content passed with {old}.")
        } else {
            format!("{new} may break {lane}: it passed with {old}, but on other content.")
        }
    })
}
