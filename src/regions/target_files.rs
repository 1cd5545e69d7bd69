//! Gives globs for the files that targets write, for the present release and for any other.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::placement::Placement;
use super::wildcards::{ANY_TEXT, ANY_VERSION, PLACEHOLDER_TAG, in_any_release, with_any_tag};
use crate::config::{Each, TargetKind};
use crate::lanes::Runbook;
use crate::support::template::Variables;

/// Stands for a run of digits while a file's name is rendered. It is a private-use character, so
/// a real name will not hold it.
const ANY_NUMBER: &str = "\u{e000}";

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").expect("a valid pattern"));
static NUMBER_OR_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("[0-9{ANY_NUMBER}]+")).expect("a valid pattern"));
static WILDCARDS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!("(?i)({ANY_TEXT}|{ANY_VERSION})+")).expect("a valid pattern")
});

impl Runbook {
    /// Returns each placement, with a glob for the files that it writes now or wrote for another
    /// release.
    pub fn target_files(&self, vars: &Variables) -> Vec<(String, Placement<'_>)> {
        let mut files = Vec::new();
        for placement in self.present_placements(vars) {
            files.push((globset::escape(&placement.file), placement));
        }
        files.extend(other_version_files(self, vars));
        files.extend(sealed_release_files(self, vars));
        files
    }
}

/// Returns the placements whose `file` holds a version, with globs that fit any other version.
fn other_version_files<'a>(runbook: &'a Runbook, vars: &Variables) -> Vec<(String, Placement<'a>)> {
    if vars.is_empty() {
        return Vec::new();
    }
    let vars = map_values(vars, |value| {
        NUMBER_OR_PLACEHOLDER
            .replace_all(value, ANY_NUMBER)
            .into_owned()
    });
    let mut files = Vec::new();
    for placement in runbook.present_placements(&vars) {
        if placement.target.kind != TargetKind::Block && placement.file.contains(ANY_NUMBER) {
            let glob = globset::escape(&placement.file).replace(ANY_NUMBER, "[0-9]*");
            files.push((glob, placement));
        }
    }
    files
}

/// Returns the placements of the targets with `each`, with globs for their files of any release.
pub fn sealed_release_files<'a>(
    runbook: &'a Runbook,
    vars: &Variables,
) -> Vec<(String, Placement<'a>)> {
    let mut distinct = IndexMap::new();
    for (index, target) in runbook.config.targets.iter().enumerate() {
        if target.each.is_none() {
            continue;
        }
        for vars in vars_of_any_release(vars, target.each) {
            let placements = runbook.place_target(index, target, &vars, Some(PLACEHOLDER_TAG));
            for placement in placements.unwrap_or_default() {
                let file = globset::escape(&with_any_tag(&placement.file));
                let glob = WILDCARDS.replace_all(&file, "*").into_owned();
                distinct.insert((index, glob, placement.name.clone()), placement);
            }
        }
    }
    distinct
        .into_iter()
        .map(|((_, glob, _), placement)| (glob, placement))
        .collect()
}

/// Puts wildcards into the variables in two ways. The first replaces only numbers, for a template
/// that needs a value's dots and slashes. The second replaces each whole value that is not a path.
fn vars_of_any_release(vars: &Variables, each: Option<Each>) -> [Variables; 2] {
    let any_numbers = map_values(vars, |value| {
        NUMBER.replace_all(value, ANY_VERSION).into_owned()
    });
    let any_values = map_values(vars, |value| {
        if value.contains('/') {
            value.to_owned()
        } else {
            in_any_release(value, each).to_owned()
        }
    });
    [any_numbers, any_values]
}

fn map_values(vars: &Variables, change: impl Fn(&str) -> String) -> Variables {
    vars.iter()
        .map(|(name, value)| (name.clone(), change(value)))
        .collect()
}
