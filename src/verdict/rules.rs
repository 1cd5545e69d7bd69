//! The rules that a seal stores for a lane, and the ways in which they can become looser.

use std::time::Duration;

use crate::config::{Coverage, Glob, IgnoredPart, ShortOrLong, Track, TrialRule};
use crate::evidence::record::SealedRules;
use crate::lanes::Lane;
use crate::redact::{Redacted, Redactor};
use crate::support::markdown::code;

/// What the config asks of a lane, apart from its fingerprint.
pub fn declared_rules(lane: &Lane, redactor: &Redactor) -> SealedRules {
    let settings = &lane.settings;
    let watch = settings.watch.iter().map(|glob| redactor.composed(glob));
    let ignore = settings.ignore.iter().map(|ignored| match ignored {
        ShortOrLong::Short(glob) => redactor.composed(glob),
        ShortOrLong::Long(part) => redactor.composed(&describe_part(part)),
    });
    SealedRules {
        policy: lane.policy(),
        when: settings.when.unwrap_or_default(),
        max_age: settings.max_age.map(|age| age.0.as_secs()),
        watch: watch.collect(),
        ignore: ignore.collect(),
        track: lane.tracked_tools.iter().cloned().collect(),
        coverage: lane
            .supported
            .iter()
            .map(|claim| (claim.tool.clone(), claim.coverage))
            .collect(),
        evidence: lane.evidence(),
        waivers: lane.waivers(),
        trials: settings.trials,
    }
}

fn describe_part(part: &IgnoredPart) -> String {
    let text = format!("{}: {}", part.file, part.matches);
    match &part.version_of {
        Some(file) => format!("{text} ({} of {file})", part.holds.unwrap_or_default()),
        None => text,
    }
}

/// Says in Markdown each way in which `new` asks for less than `old`. Globs are compared by what
/// they match among `paths`, which are the project's files.
pub fn loosenings(old: &SealedRules, new: &SealedRules, paths: &[&str]) -> Vec<String> {
    // The pattern has no `..`, so that whoever adds a rule must decide here when it is looser.
    let SealedRules {
        policy,
        when,
        max_age,
        watch,
        ignore,
        track,
        coverage,
        evidence,
        waivers,
        trials,
    } = old;
    let mut found = Vec::new();

    // `Policy` and `When` are ordered from strict to loose, and the next two from loose to strict.
    if new.policy > *policy {
        found.push(format!("`policy` was {policy} and is {}", new.policy));
    }
    if new.when > *when {
        found.push(format!("`when` was {when} and is {}", new.when));
    }
    if new.evidence < *evidence {
        found.push(format!("`evidence` was {evidence} and is {}", new.evidence));
    }
    if new.waivers < *waivers {
        found.push(format!("`waivers` was {waivers} and is {}", new.waivers));
    }
    found.extend(looser_trials(*trials, new.trials));
    found.extend(longer_max_age(*max_age, new.max_age));
    for (tool, &old_track) in track {
        found.extend(coarser_track(tool, old_track, new.track.get(tool).copied()));
    }
    for (tool, &old_coverage) in coverage {
        found.extend(less_coverage(
            tool,
            old_coverage,
            new.coverage.get(tool).copied(),
        ));
    }

    let unwatched = uncovered_globs(&watched_globs(watch), &watched_globs(&new.watch), paths);
    if !unwatched.is_empty() {
        found.push(format!("`watch` no longer has {}", unwatched.join(", ")));
    }
    let newly_ignored = uncovered_globs(&as_strs(&new.ignore), &as_strs(ignore), paths);
    if !newly_ignored.is_empty() {
        found.push(format!("`ignore` has gained {}", newly_ignored.join(", ")));
    }
    found
}

/// Trials are looser if fewer must pass, or more may fail.
fn looser_trials(old: Option<TrialRule>, new: Option<TrialRule>) -> Option<String> {
    let old = old.unwrap_or(TrialRule::ONCE);
    let new = new.unwrap_or(TrialRule::ONCE);
    if new.pass >= old.pass && allowed_fails(new) <= allowed_fails(old) {
        return None;
    }
    Some(format!(
        "`trials` was {} of {} and is {} of {}",
        old.pass, old.run, new.pass, new.run
    ))
}

fn allowed_fails(rule: TrialRule) -> usize {
    rule.run.saturating_sub(rule.pass)
}

fn longer_max_age(old_seconds: Option<u64>, new_seconds: Option<u64>) -> Option<String> {
    let old_seconds = old_seconds?;
    let new = match new_seconds {
        Some(seconds) if seconds <= old_seconds => return None,
        Some(seconds) => format_age(seconds),
        None => "unset".to_owned(),
    };
    Some(format!(
        "`max-age` was {} and is {new}",
        format_age(old_seconds)
    ))
}

fn format_age(seconds: u64) -> String {
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

/// A narrower range is a smaller claim, and so no looser rule.
fn less_coverage(tool: &str, old: Coverage, new: Option<Coverage>) -> Option<String> {
    let tool = code(tool);
    match (old, new) {
        (_, None) => Some(format!("`supports` is gone for {tool}")),
        (Coverage::Every, Some(Coverage::Ends)) => {
            Some(format!("`coverage` was every for {tool} and is ends"))
        }
        _ => None,
    }
}

fn coarser_track(tool: &str, old: Track, new: Option<Track>) -> Option<String> {
    // A `Track` converts to how many numbers of a version it tells apart.
    let new = match new {
        Some(track) if track as u8 >= old as u8 => return None,
        Some(track) => track_name(track),
        None => "unset",
    };
    Some(format!(
        "`track` was {} for {} and is {new}",
        track_name(old),
        code(tool)
    ))
}

fn track_name(track: Track) -> &'static str {
    match track {
        Track::Major => "major",
        Track::Minor => "minor",
        Track::Patch => "patch",
    }
}

/// A lane without `watch` watches everything.
fn watched_globs(watch: &[Redacted<String>]) -> Vec<&str> {
    if watch.is_empty() {
        vec!["**"]
    } else {
        as_strs(watch)
    }
}

fn as_strs(globs: &[Redacted<String>]) -> Vec<&str> {
    globs.iter().map(|glob| glob.as_str()).collect()
}

/// Those of `globs` that `others` cannot be shown to cover, as Markdown.
fn uncovered_globs(globs: &[&str], others: &[&str], paths: &[&str]) -> Vec<String> {
    let differing: Vec<_> = globs.iter().filter(|glob| !others.contains(glob)).collect();
    if differing.is_empty() {
        return Vec::new();
    }
    let others: Vec<_> = others
        .iter()
        .filter_map(|glob| Glob::new(glob).ok())
        .collect();
    if others.iter().any(covers_every_path) {
        return Vec::new();
    }
    differing
        .into_iter()
        .filter(|glob| !is_covered(glob, &others, paths))
        .map(|glob| code(glob))
        .collect()
}

fn covers_every_path(glob: &Glob) -> bool {
    // No file has this name, so only a wildcard can match it.
    const ANY_NAME: &str = "\0";
    glob.covers(ANY_NAME) && glob.covers_all_in(ANY_NAME)
}

/// Whether `others` cover every file of `glob`. A glob without a file gives no proof of that.
fn is_covered(glob: &str, others: &[Glob], paths: &[&str]) -> bool {
    let Ok(glob) = Glob::new(glob) else {
        return false;
    };
    let mut files = paths.iter().filter(|path| glob.covers(path)).peekable();
    files.peek().is_some() && files.all(|path| others.iter().any(|other| other.covers(path)))
}
