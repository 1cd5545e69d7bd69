//! A verdict together with the names and notices that a report shows around it.

use super::time::format_time;
use super::zip_guide::ZipGuide;
use crate::verdict::Verdict;

/// A verdict as a report presents it. Nothing here bears on whether the commit is ready.
pub struct CaptionedVerdict {
    pub verdict: Verdict,
    /// The name of the repository.
    pub project: Option<String>,
    /// The name of the release: its tag or its version.
    pub release: Option<String>,
    /// The number of an open bot pull request whose records were counted as if it were merged.
    pub unmerged_pull: Option<u64>,
    /// Present for the page in the zip of a sealed release.
    pub zip_guide: Option<ZipGuide>,
    /// Sentences that tell the reader how to take the verdict.
    pub notices: Vec<String>,
}

impl CaptionedVerdict {
    pub fn new(verdict: Verdict, project: Option<String>, release: Option<String>) -> Self {
        let mut notices = Vec::new();
        if let Some(sealed) = &verdict.sealed {
            let time = format_time(sealed.time);
            notices.push(format!("This is the verdict that was sealed on {time}"));
            for result in &sealed.learned_later {
                notices.push(format!("Learned later of {}", result.text));
            }
        } else if let Some(time) = verdict.as_of {
            notices.push(format!("This is the verdict as of {}", format_time(time)));
        }
        Self {
            verdict,
            project,
            release,
            unmerged_pull: None,
            zip_guide: None,
            notices,
        }
    }
}
