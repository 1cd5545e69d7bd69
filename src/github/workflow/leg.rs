//! What one entry of a job's matrix stands for. The workflow passes it on without looking inside.

use std::fmt;

use crate::evidence::receipt::Receipt;
use crate::lanes::label_of_run;
use crate::support::error::{Error, Result};
use crate::support::template::Variables;

const WITH: &str = "--with";
const AT: &str = "--at";
const STILL_FAILING: &str = "--still-failing";

/// The work of one runner. It is written as the action's input `lanes` takes it, and GitHub shows
/// that in the job's title: `live --with codex@0.172.0 --at v1.2.0`.
#[derive(Debug, Clone, Default)]
pub struct Leg {
    pub lanes: Vec<String>,
    /// The version to test of each tool that the plan has chosen one of.
    pub versions: Variables,
    /// The tag of the supported release to test.
    pub release: Option<String>,
    /// Whether the leg runs nothing, and fails for the fails that are on record.
    pub reports_standing_fails: bool,
}

impl Leg {
    /// No lane's id starts with a dash, so a word that does is a flag.
    pub fn from_words(words: Vec<String>) -> Result<Self> {
        let mut leg = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                STILL_FAILING => leg.reports_standing_fails = true,
                AT => leg.release = Some(words.next().ok_or_else(|| incomplete(AT))?),
                WITH => {
                    let argument = words.next().unwrap_or_default();
                    let (tool, version) =
                        argument.rsplit_once('@').ok_or_else(|| incomplete(WITH))?;
                    leg.versions.insert(tool.to_owned(), version.to_owned());
                }
                _ => leg.lanes.push(word),
            }
        }
        Ok(leg)
    }

    pub fn with_arguments(&self) -> Vec<String> {
        let versions = self.versions.iter();
        versions
            .map(|(tool, version)| format!("{tool}@{version}"))
            .collect()
    }

    /// The plan's name for the run of each lane.
    pub fn labels(&self) -> impl Iterator<Item = String> {
        self.lanes
            .iter()
            .map(|lane| label_of_run(lane, &self.versions))
    }

    /// Whether the receipt is of one of the leg's lanes, on the leg's versions.
    pub fn has_made(&self, receipt: &Receipt) -> bool {
        self.lanes.contains(&receipt.lane)
            && self.versions.iter().all(|(tool, version)| {
                receipt
                    .tools
                    .get(tool)
                    .is_some_and(|tested| tested.as_str() == version)
            })
    }
}

fn incomplete(flag: &str) -> Error {
    Error::usage(format!("the input lanes has an incomplete {flag}"))
        .remedy("give only lanes there, and use the inputs with and at")
}

impl fmt::Display for Leg {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut words = self.lanes.clone();
        for argument in self.with_arguments() {
            words.extend([WITH.to_owned(), argument]);
        }
        if let Some(tag) = &self.release {
            words.extend([AT.to_owned(), tag.clone()]);
        }
        if self.reports_standing_fails {
            words.push(STILL_FAILING.to_owned());
        }
        formatter.write_str(&shell_words::join(words))
    }
}
