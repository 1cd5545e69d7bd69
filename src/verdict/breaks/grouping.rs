//! Joins the streaks of the branch and of releases into breaks, so that one cause is told once.

use super::history::ContentHistory;
use super::streak::{Blame, FailStreak};
use crate::lanes::Lane;

/// One cause for which a lane fails.
pub struct Break<'a> {
    pub lane: &'a Lane,
    /// Where it fails. There is at least one, and the first says most about the cause.
    pub contents: Vec<BrokenContent<'a>>,
}

pub struct BrokenContent<'a> {
    /// The release's tag, or `None` for the branch.
    pub release: Option<&'a str>,
    pub streak: FailStreak<'a>,
}

impl<'a> Break<'a> {
    /// The breaks that still stand in these histories.
    pub fn open_in(histories: &[ContentHistory<'a>]) -> Vec<Self> {
        Self::group(histories, ContentHistory::open_streaks)
    }

    /// Makes breaks of the streaks that `pick` takes from each history. The histories of one lane
    /// must follow one another.
    pub fn group(
        histories: &[ContentHistory<'a>],
        pick: impl Fn(&ContentHistory<'a>) -> Vec<FailStreak<'a>>,
    ) -> Vec<Self> {
        let mut breaks = Vec::new();
        for of_lane in histories.chunk_by(|left, right| left.lane.id == right.lane.id) {
            let mut contents = Vec::new();
            for history in of_lane {
                let release = history.release;
                let streaks = pick(history).into_iter();
                contents.extend(streaks.map(|streak| BrokenContent { release, streak }));
            }
            breaks.extend(Self::of_lane(of_lane[0].lane, contents));
        }
        breaks
    }

    fn of_lane(lane: &'a Lane, mut contents: Vec<BrokenContent<'a>>) -> Vec<Self> {
        contents.sort_by_cached_key(|content| {
            let streak = &content.streak;
            let last_good = streak.last_good.as_ref().map(|good| good.versions.clone());
            let is_proved = matches!(streak.blame, Blame::Version);
            let first_bad = streak.first_bad.versions.clone();
            (first_bad, std::cmp::Reverse((last_good, is_proved)))
        });
        let mut breaks: Vec<Self> = Vec::new();
        for content in contents {
            match breaks
                .iter_mut()
                .find(|known| known.explains(&content.streak))
            {
                Some(known) => known.contents.push(content),
                None => breaks.push(Self {
                    lane,
                    contents: vec![content],
                }),
            }
        }
        breaks
    }

    /// The streak with the narrowest gap between its last good and its first bad version.
    pub fn streak(&self) -> &FailStreak<'a> {
        &self.contents[0].streak
    }

    /// Whether a streak that starts no lower may have this break's cause.
    fn explains(&self, other: &FailStreak) -> bool {
        let own = self.streak();
        match (other.blame, &other.last_good) {
            (Blame::NotVersion(_), _) => !own.blames_version(),
            (_, Some(good)) => own.blames_version() && good.versions < own.first_bad.versions,
            (_, None) => true,
        }
    }
}
