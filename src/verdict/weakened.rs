//! What is no longer asked of a lane that the last release was held to.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::Scope;
use super::assessment::Assessment;
use crate::config::{Form, Glob, Policy, TrialRule};
use crate::evidence::record::{Disclosure, DisclosureKind, Rules, Seal, SealedLane};
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::redact::{Redacted, Redactor};
use crate::support::markdown::code;
use crate::support::version::Version;

/// What is asked of a lane by the config alone.
pub fn rules(lane: &Lane, redactor: &Redactor) -> Rules {
    let settings = &lane.settings;
    let ignore = settings.ignore.iter().map(|ignored| match ignored {
        Form::Short(glob) => redactor.composed(glob),
        Form::Long(part) => redactor.composed(&format!("{}: {}", part.file, part.matches)),
    });
    Rules {
        policy: lane.policy(),
        when: settings.when.unwrap_or_default(),
        max_age: settings.max_age.map(|age| age.0.as_secs()),
        watch: settings
            .watch
            .iter()
            .map(|glob| redactor.composed(glob))
            .collect(),
        ignore: ignore.collect(),
        track: lane.tracked.iter().cloned().collect(),
        evidence: lane.evidence(),
        waivers: lane.waivers(),
        trials: settings.trials,
    }
}

/// The newest seal with this profile that the commit does not precede. For a `tag` that is being
/// sealed, one with a lower version comes first, so that a backport is held to its own line.
pub fn baseline<'a>(
    project: &Project,
    seals: &'a [Seal],
    scope: &Scope,
    tag: Option<&str>,
) -> Option<&'a Seal> {
    let mut seals: Vec<_> = seals
        .iter()
        .filter(|seal| {
            seal.profile == scope.profile
                && Some(seal.tag.as_str()) != tag
                && scope.as_of.is_none_or(|time| seal.time <= time)
        })
        .collect();
    if let Some(own) = tag.and_then(Version::parse) {
        seals.sort_by_cached_key(|seal| Version::parse(&seal.tag).is_none_or(|other| other > own));
    }
    let commit = &project.snapshot.commit;
    let precedes = |seal: &Seal| {
        let question = ["merge-base", "--is-ancestor", commit, &seal.commit];
        !project.snapshot.is_work_tree
            && seal.commit != *commit
            && project.repo.run(&question).is_ok()
    };
    seals.into_iter().find(|seal| !precedes(seal))
}

/// `lanes` are all of the project's, in declared order.
pub fn since(seal: &Seal, lanes: &[Assessment], project: &Project) -> Vec<Disclosure> {
    let runbook = &project.runbook;
    let redactor = project.redactor();
    let ids = runbook.lanes.iter().enumerate().flat_map(|(index, lane)| {
        lane.former_ids
            .iter()
            .chain([&lane.id])
            .map(move |id| (id, index))
    });
    let ids = HashMap::<_, _>::from_iter(ids);
    // `--require` may have brought these in from outside the profile, for that release alone.
    let required = seal
        .require
        .iter()
        .flat_map(|selector| runbook.select(selector).unwrap_or_default());
    let required = HashSet::<_>::from_iter(required);
    let tag = code(&seal.tag);
    let disclose = |sealed: &SealedLane| {
        let (id, sentence) = match ids.get(&sealed.lane).map(|&index| (index, &lanes[index])) {
            None => (
                &sealed.lane,
                format!("counted for {tag}, and has been removed since"),
            ),
            Some((index, judged))
                if seal.profile.is_some()
                    && judged.policy.is_none()
                    && !required.contains(&index) =>
            {
                (
                    &judged.lane.id,
                    format!("counted for {tag}, and has left the profile since"),
                )
            }
            Some((_, judged)) => {
                let now = rules(judged.lane, &redactor);
                let then = Rules {
                    policy: if sealed.raised {
                        Policy::Advisory
                    } else {
                        sealed.rules.policy
                    },
                    ..sealed.rules.clone()
                };
                let changes = loosened(&then, &now, project);
                if changes.is_empty() {
                    return None;
                }
                (
                    &judged.lane.id,
                    format!("has looser rules than for {tag}: {}", changes.join("; ")),
                )
            }
        };
        Some(Disclosure {
            lane: Some(id.clone()),
            kind: DisclosureKind::Weakened,
            markdown: redactor.composed(&format!("{} {sentence}", code(id))),
        })
    };
    seal.lanes.iter().filter_map(disclose).collect()
}

fn loosened(then: &Rules, now: &Rules, project: &Project) -> Vec<String> {
    // Taken apart without `..`, so that a new rule needs a decision here.
    #[rustfmt::skip]
    let Rules { policy, when, max_age, watch, ignore, track, evidence, waivers, trials } = then;
    let mut changes = Vec::new();
    let mut note = |is_looser: bool, key: &str, then: &dyn ToString, now: &dyn ToString| {
        if is_looser {
            changes.push(format!(
                "`{key}` was {} and is {}",
                then.to_string(),
                now.to_string()
            ));
        }
    };
    // The first two list their words from strict to loose, and the others the other way round.
    note(now.policy > *policy, "policy", policy, &now.policy);
    note(now.when > *when, "when", when, &now.when);
    note(
        now.evidence < *evidence,
        "evidence",
        evidence,
        &now.evidence,
    );
    note(now.waivers < *waivers, "waivers", waivers, &now.waivers);
    let [before, after] = [*trials, now.trials].map(|rule| rule.unwrap_or(TrialRule::ONCE));
    let [was, is] = [before, after].map(|rule| format!("{} of {}", rule.pass, rule.run));
    note(
        after.pass < before.pass
            || after.run.saturating_sub(after.pass) > before.run.saturating_sub(before.pass),
        "trials",
        &was,
        &is,
    );
    let age = |seconds: Option<u64>| {
        seconds.map_or("unset".to_owned(), |seconds| {
            humantime::format_duration(Duration::from_secs(seconds)).to_string()
        })
    };
    let is_longer = max_age.is_some_and(|then| now.max_age.is_none_or(|now| now > then));
    note(is_longer, "max-age", &age(*max_age), &age(now.max_age));
    for (tool, &level) in track {
        let level_now = now.track.get(tool).copied();
        let word = |level| format!("{level:?}").to_lowercase();
        note(
            level_now.is_none_or(|now| (now as u8) < level as u8),
            "track",
            &format!("{} for {}", word(level), code(tool)),
            &level_now.map_or("unset".to_owned(), word),
        );
    }
    let everything = [Redacted::fixed("**")];
    let [watch, watch_now] = [watch, &now.watch].map(|globs| {
        if globs.is_empty() {
            &everything[..]
        } else {
            globs
        }
    });
    for (sentence, globs) in [
        ("`watch` no longer has", beyond(watch, watch_now, project)),
        ("`ignore` has gained", beyond(&now.ignore, ignore, project)),
    ] {
        changes.extend((!globs.is_empty()).then(|| format!("{sentence} {}", globs.join(", "))));
    }
    changes
}

/// Those of `globs` that `others` are not seen to cover. A glob without a file shows nothing.
fn beyond(
    globs: &[Redacted<String>],
    others: &[Redacted<String>],
    project: &Project,
) -> Vec<String> {
    let changed: Vec<_> = globs.iter().filter(|glob| !others.contains(glob)).collect();
    if changed.is_empty() {
        return Vec::new();
    }
    let others: Vec<_> = others
        .iter()
        .filter_map(|glob| Glob::new(glob).ok())
        .collect();
    let is_covered = |glob: Glob| {
        let paths = project.snapshot.entries.iter().map(|entry| &entry.path);
        let mut paths = paths.filter(|path| glob.covers(path)).peekable();
        paths.peek().is_some() && paths.all(|path| others.iter().any(|other| other.covers(path)))
    };
    let takes_all = others
        .iter()
        .any(|other| other.covers("\0") && other.covers_all_in("\0"));
    let changed = changed
        .into_iter()
        .filter(|glob| !takes_all && !Glob::new(glob).is_ok_and(is_covered));
    changed.map(|glob| code(glob)).collect()
}
