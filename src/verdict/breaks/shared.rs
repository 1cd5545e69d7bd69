//! Joins the breaks of several lanes that one upstream version explains.

use std::cmp::Reverse;

use super::grouping::Break;
use super::history::ContentHistory;
use super::streak::Blame;
use crate::support::version::Version;

/// One cause, and its break in each lane.
pub struct SharedBreak<'a> {
    /// There is at least one, and the first says most about the cause.
    pub breaks: Vec<Break<'a>>,
}

impl<'a> SharedBreak<'a> {
    /// The causes of the breaks that still stand in these histories.
    pub fn open_in(histories: &[ContentHistory<'a>]) -> Vec<Self> {
        let mut breaks = Break::open_in(histories);
        breaks.sort_by_cached_key(|found| {
            let streak = found.streak();
            let tools = streak.changed_tools(found.lane);
            let (good, bad): (Vec<_>, Vec<_>) = tools.iter().map(|tool| ends(found, tool)).unzip();
            let is_proved = matches!(streak.blame, Blame::Version);
            (tools.len(), bad, Reverse((good, is_proved)))
        });
        let mut causes: Vec<Self> = Vec::new();
        for found in breaks {
            match causes.iter_mut().find(|cause| cause.explains(&found)) {
                Some(cause) => cause.breaks.push(found),
                None => causes.push(Self {
                    breaks: vec![found],
                }),
            }
        }
        causes
    }

    /// The break with the narrowest gap between its last good and its first bad version.
    pub fn clearest(&self) -> &Break<'a> {
        &self.breaks[0]
    }

    /// Whether this cause's first bad version lies in the gap of another lane's break.
    fn explains(&self, other: &Break) -> bool {
        let own = self.clearest();
        let lies_in_gap = |tool: &str| {
            let (_, first_bad) = ends(own, tool);
            let (good, bad) = ends(other, tool);
            good < first_bad && first_bad <= bad
        };
        own.streak().blames_version()
            && other.streak().blames_version()
            && own
                .streak()
                .changed_tools(own.lane)
                .into_iter()
                .all(lies_in_gap)
    }
}

/// The break's last good and first bad version of the tool.
fn ends(found: &Break, tool: &str) -> (Option<Version>, Option<Version>) {
    let streak = found.streak();
    let good = streak
        .last_good
        .as_ref()
        .and_then(|good| good.record.version_of(tool));
    (good, streak.first_bad.record.version_of(tool))
}
