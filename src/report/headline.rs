//! Words a verdict as the headline of a report.

use super::captioned::CaptionedVerdict;
use crate::evidence::receipt::Outcome;
use crate::verdict::{Doubt, Verdict};

/// The answer to "may this be tagged?", as a report opens with it.
pub struct Headline {
    /// The outcome whose colour and sign the headline takes.
    pub tone: Outcome,
    pub title: &'static str,
    /// The reason, as a sentence without its full stop.
    pub detail: String,
}

impl Headline {
    pub fn new(captioned: &CaptionedVerdict) -> Self {
        let mut headline = Self::before_tagging(captioned);
        if captioned.verdict.sealed.is_some() || captioned.zip_guide.is_some() {
            headline.title = if captioned.verdict.ready {
                "Sealed as ready"
            } else {
                "Sealed as not ready"
            };
        }
        headline
    }

    fn before_tagging(captioned: &CaptionedVerdict) -> Self {
        let verdict = &captioned.verdict;
        if !verdict.ready {
            return Self::explain_unready(verdict);
        }
        let counted = verdict.readiness.counted;
        let all_met = say_of_lanes(counted, counted, "meets its policy", "meet their policy");
        match captioned.unmerged_pull {
            Some(number) => {
                Self::not_yet(format!("{all_met} once pull request #{number} is merged"))
            }
            None => Self {
                tone: Outcome::Pass,
                title: "Ready to tag",
                detail: all_met,
            },
        }
    }

    fn explain_unready(verdict: &Verdict) -> Self {
        let counted = verdict.readiness.counted;
        let in_the_way = verdict
            .lanes
            .iter()
            .filter(|lane| lane.is_in_the_way())
            .count();
        if in_the_way > 0 {
            return Self::not_ready(say_of_lanes(
                in_the_way,
                counted,
                "is in the way",
                "are in the way",
            ));
        }
        match verdict.readiness.doubt() {
            Some(Doubt::UnreadableReceipt | Doubt::RefusedReceipt) => {
                Self::not_ready("A receipt that cannot be read may hold a fail".to_owned())
            }
            Some(Doubt::HeadNotReady) => {
                Self::not_ready("The changes that make it ready are not committed".to_owned())
            }
            Some(Doubt::NoLaneCounts) => {
                Self::not_ready("No lane is required, so nothing vouches for it".to_owned())
            }
            // No unmet lane is in the way, so each of them lacks only its record.
            None => {
                let waiting =
                    say_of_lanes(verdict.readiness.unmet, counted, "only waits", "only wait");
                Self::not_yet(format!("{waiting} to be recorded"))
            }
        }
    }

    fn not_ready(detail: String) -> Self {
        Self {
            tone: Outcome::Fail,
            title: "Not ready to tag",
            detail,
        }
    }

    /// The headline for a commit that needs no new result, only a step that stores one.
    fn not_yet(detail: String) -> Self {
        Self {
            tone: Outcome::Blocked,
            title: "Not ready to tag yet",
            detail,
        }
    }
}

/// Such as "2 of 5 lanes are in the way".
fn say_of_lanes(count: usize, total: usize, singular: &str, plural: &str) -> String {
    if total == 1 {
        format!("The one lane {singular}")
    } else if count == 1 {
        format!("1 of {total} lanes {singular}")
    } else {
        format!("{count} of {total} lanes {plural}")
    }
}
