//! The rules for `[workflow]` that hold even if no workflow is ever generated.

use std::ops::RangeInclusive;

use crate::config::workflow::WORKFLOWS_FOLDER;
use crate::config::{Config, ConfigPlace, Glob};
use crate::support::error::Result;

pub fn check(config: &Config, place: &ConfigPlace) -> Result<()> {
    place.child("file").ensure(
        is_workflow_path(config.workflow.path()),
        "GitHub would not find a workflow there",
        "write `.github/workflows/NAME.yml`, with ASCII letters, digits, `-`, `_` and `.` in the name",
    )?;
    for (index, pattern) in config.workflow.release_branches.iter().enumerate() {
        let place = place.child("release-branches").item(index);
        place.check(Glob::new(pattern))?;
    }
    for (index, branch) in config.workflow.status.iter().enumerate() {
        let is_plain = |c: char| c.is_alphanumeric() || "-_./*".contains(c);
        place.child("status").item(index).ensure(
            !branch.is_empty() && branch.chars().all(is_plain),
            "this is no name of a branch",
            "write a name such as `main`, or a pattern such as `release/*`",
        )?;
    }
    let schedules = &config.workflow.schedule;
    for (index, schedule) in schedules.iter().enumerate() {
        let place = place.child("schedule").item(index);
        place.child("cron").ensure(
            is_cron(&schedule.cron),
            "GitHub does not take this as a schedule",
            "give minute, hour, day, month and weekday, such as `17 6 * * *`",
        )?;
        let is_repeated = schedules[..index]
            .iter()
            .any(|earlier| earlier.has_cron(&schedule.cron));
        place.child("cron").ensure(
            !is_repeated,
            "a run could not tell which of two schedules with this time started it",
            "move one by a minute",
        )?;
        if let Some(name) = &schedule.profile
            && !config.profiles.contains_key(name)
        {
            let known = config.profiles.keys();
            return Err(place.child("profile").unknown_name("profile", name, known));
        }
    }
    Ok(())
}

fn is_workflow_path(path: &str) -> bool {
    let Some(name) = path.strip_prefix(WORKFLOWS_FOLDER) else {
        return false;
    };
    let Some(stem) = name.strip_suffix(".yml").or(name.strip_suffix(".yaml")) else {
        return false;
    };
    !stem.is_empty()
        && stem
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The values that one field of a cron expression may hold.
struct CronField {
    numbers: RangeInclusive<u8>,
    /// The words that may stand for a number, separated by spaces.
    names: &'static str,
}

/// The minute, hour, day, month and weekday.
const CRON_FIELDS: [CronField; 5] = [
    CronField {
        numbers: 0..=59,
        names: "",
    },
    CronField {
        numbers: 0..=23,
        names: "",
    },
    CronField {
        numbers: 1..=31,
        names: "",
    },
    CronField {
        numbers: 1..=12,
        names: "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC",
    },
    CronField {
        numbers: 0..=6,
        names: "SUN MON TUE WED THU FRI SAT",
    },
];

fn is_cron(text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    words.len() == CRON_FIELDS.len()
        && CRON_FIELDS
            .iter()
            .zip(words)
            .all(|(field, word)| field.allows_list(word))
}

impl CronField {
    /// Each item of the list is `*`, a value or a range `A-B`, with an optional `/STEP`.
    fn allows_list(&self, list: &str) -> bool {
        list.split(',').all(|item| {
            let (range, step) = item.split_once('/').unwrap_or((item, "1"));
            let is_range = range == "*" || range.splitn(2, '-').all(|end| self.allows_value(end));
            is_range && cron_number(step).is_some_and(|step| step > 0)
        })
    }

    fn allows_value(&self, word: &str) -> bool {
        match cron_number(word) {
            Some(number) => self.numbers.contains(&number),
            None => self
                .names
                .split_whitespace()
                .any(|name| name.eq_ignore_ascii_case(word)),
        }
    }
}

fn cron_number(word: &str) -> Option<u8> {
    // Rust's parser takes a leading `+`, which cron does not.
    if word.starts_with('+') {
        return None;
    }
    word.parse().ok()
}
