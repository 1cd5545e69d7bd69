//! The verdict as a report takes it: plain data, decided elsewhere.

use crate::config::Policy;
use crate::evidence::record::{Disclosure, Record, State};
use crate::support::template::Variables;

const NOT_YET: &str = "Not ready to tag yet";

pub struct Verdict {
    /// What `check` answers. Nothing else makes a report say so.
    pub ready: bool,
    /// Why it would not be ready even with every lane met.
    pub doubt: Option<String>,
    /// An open bot pull request whose records were counted as if it were merged.
    pub unmerged: Option<u64>,
    pub project: Option<String>,
    pub release: Option<String>,
    pub commit: String,
    /// Whether the working tree was judged, not the commit itself.
    pub work_tree: bool,
    pub profile: Option<String>,
    /// Every lane of the config, in declared order.
    pub lanes: Vec<Judgement>,
    pub disclosures: Vec<Disclosure>,
    pub notices: Vec<String>,
    /// The command line that would make it ready.
    pub next: Option<String>,
}

/// A lane as it will stand once the results at hand are recorded.
pub struct Judgement {
    pub lane: String,
    pub gate: String,
    pub axes: Variables,
    pub state: State,
    /// `None` when the lane does not count.
    pub policy: Option<Policy>,
    pub is_met: bool,
    /// Whether recording `result` is all that it takes to be met.
    pub is_waiting: bool,
    /// Where the result's own reason does not explain the state.
    pub why: Option<String>,
    /// The result that explains the state.
    pub result: Option<Record>,
    pub is_recorded: bool,
    pub signer: Option<String>,
    /// The result's `by`, where that is not a signer's name.
    pub claimed_by: Option<String>,
}

impl Judgement {
    pub fn is_in_the_way(&self) -> bool {
        !self.is_met && !self.is_waiting
    }
}

/// The answer to "may this be tagged?"
pub struct Answer {
    /// The outcome whose colour and sign it takes.
    pub tone: &'static str,
    pub headline: &'static str,
    pub detail: String,
}

impl Verdict {
    /// `refused` counts the receipts that could not be read, any of which may be a fail.
    pub fn answer(&self, refused: usize) -> Answer {
        let count = |is: fn(&Judgement) -> bool| self.lanes.iter().filter(|lane| is(lane)).count();
        let counted = count(|lane| lane.policy.is_some());
        let of = |count: usize, one: &str, many: &str| match (count, counted) {
            (_, 1) => format!("The one lane {one}"),
            (1, _) => format!("1 of {counted} lanes {one}"),
            _ => format!("{count} of {counted} lanes {many}"),
        };
        let unread = (refused > 0).then_some("A receipt that cannot be read may hold a fail");
        let no = |detail| ("fail", "Not ready to tag", detail);
        let (tone, headline, detail) = match (
            count(Judgement::is_in_the_way),
            self.doubt.as_deref().or(unread),
        ) {
            (0, Some(doubt)) => no(doubt.to_owned()),
            (0, None) if self.ready => {
                let met = of(counted, "meets its policy", "meet their policy");
                match self.unmerged {
                    Some(number) => (
                        "blocked",
                        NOT_YET,
                        format!("{met} once pull request #{number} is merged"),
                    ),
                    None => ("pass", "Ready to tag", met),
                }
            }
            (0, None) => {
                let waiting = count(|lane| lane.is_waiting);
                let waiting = of(waiting, "only waits", "only wait") + " to be recorded";
                ("blocked", NOT_YET, waiting)
            }
            (unmet, _) => no(of(unmet, "is in the way", "are in the way")),
        };
        Answer {
            tone,
            headline,
            detail,
        }
    }
}
