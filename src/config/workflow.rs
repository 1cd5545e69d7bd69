use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amount, OneOrMany, Place};
use crate::support::error::Result;

pub const WORKFLOW_PATH: &str = ".github/workflows/pretag.yml";
const WORKFLOWS_FOLDER: &str = ".github/workflows/";

/// What the generated workflow needs to know.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WorkflowOptions {
    /// Where the workflow is written. Default: .github/workflows/pretag.yml.
    pub file: Option<String>,
    /// When the workflow starts by itself, to run the lanes that have no current result.
    pub schedule: Vec<Schedule>,
    /// The `uses:` reference of pretag's action.
    pub action: Option<String>,
    /// Your own local action that installs tools. It runs without secrets.
    pub setup: Option<String>,
    /// The runner labels of every job that names none. Default: ubuntu-latest.
    pub runs_on: Option<OneOrMany<String>>,
    /// The GitHub environment of the record job.
    pub record_environment: Option<String>,
    /// The secret with a personal access token that opens the pull request, in place of GITHUB_TOKEN.
    pub token_secret: Option<String>,
    /// The GitHub App that opens the pull request, in place of GITHUB_TOKEN.
    pub app: Option<App>,
    /// The secret with a private SSH key, with which the record job signs all results but waivers.
    pub sign_key_secret: Option<String>,
}

/// A time at which the workflow starts by itself.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Schedule {
    /// Five fields, in UTC, such as `17 6 * * *`.
    pub cron: String,
    /// Only this profile's lanes.
    pub profile: Option<String>,
    /// Also run the lanes that cost money.
    #[serde(default)]
    pub allow_paid: bool,
    /// For each such run, as `--budget`.
    pub budget: Option<Amount>,
}

impl WorkflowOptions {
    /// From the repository's root.
    pub fn path(&self) -> &str {
        let file = self.file.as_deref();
        file.map_or(WORKFLOW_PATH, |file| file.trim_start_matches("./"))
    }

    /// By which GitHub's API knows the workflow.
    pub fn file_name(&self) -> &str {
        self.path().trim_start_matches(WORKFLOWS_FOLDER)
    }

    pub(super) fn check(&self, profiles: &[&String], place: &Place) -> Result<()> {
        let name = self.path().strip_prefix(WORKFLOWS_FOLDER);
        let stem = name.and_then(|name| name.strip_suffix(".yml").or(name.strip_suffix(".yaml")));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        place.child("file").requires(
            stem.is_some_and(|stem| !stem.is_empty() && stem.chars().all(is_plain)),
            "GitHub would not find a workflow there",
            "write `.github/workflows/NAME.yml`, with ASCII letters, digits, `-`, `_` and `.` in the name",
        )?;
        for (index, schedule) in self.schedule.iter().enumerate() {
            let place = place.child("schedule").child(&index.to_string());
            place.child("cron").requires(
                is_cron(&schedule.cron),
                "GitHub does not take this as a schedule",
                "give minute, hour, day, month and weekday, such as `17 6 * * *`",
            )?;
            place.child("cron").requires(
                !self.schedule[..index]
                    .iter()
                    .any(|other| other.is_at(&schedule.cron)),
                "a run could not tell which of two schedules with this time started it",
                "move one by a minute",
            )?;
            if let Some(name) = schedule
                .profile
                .as_ref()
                .filter(|name| !profiles.contains(name))
            {
                return Err(place.child("profile").unknown(
                    "profile",
                    name,
                    profiles.iter().copied(),
                ));
            }
        }
        Ok(())
    }

    /// The secret that gives the record job its write access, if GITHUB_TOKEN does not.
    pub fn write_secret(&self) -> Option<&String> {
        let key = self.app.as_ref().map(|app| &app.key_secret);
        self.token_secret.as_ref().or(key)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct App {
    /// The App's client id, which is no secret.
    pub client_id: String,
    /// The secret with the App's private key.
    pub key_secret: String,
}

impl Schedule {
    pub fn is_at(&self, cron: &str) -> bool {
        self.cron.split_whitespace().eq(cron.split_whitespace())
    }
}

fn is_cron(text: &str) -> bool {
    const FIELDS: [(u8, u8, &str); 5] = [
        (0, 59, ""),
        (0, 23, ""),
        (1, 31, ""),
        (1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"),
        (0, 6, "SUN MON TUE WED THU FRI SAT"),
    ];
    let fits = |(field, (least, most, names)): (&str, (u8, u8, &str))| {
        let number = |word: &str| word.parse::<u8>().ok().filter(|_| !word.starts_with('+'));
        let is_value = |word: &str| match number(word) {
            Some(number) => (least..=most).contains(&number),
            None => names
                .split_whitespace()
                .any(|name| name.eq_ignore_ascii_case(word)),
        };
        field.split(',').all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            (range == "*" || range.splitn(2, '-').all(is_value)) && number(step) > Some(0)
        })
    };
    text.split_whitespace().count() == FIELDS.len() && text.split_whitespace().zip(FIELDS).all(fits)
}
