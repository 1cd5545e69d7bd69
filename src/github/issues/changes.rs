//! Decides which issues to open, to rewrite and to close.

use super::marker::{IssueMarker, short_digest};
use super::text;
use crate::github::api::{Issue, IssueState};
use crate::verdict::{ContentHistory, SharedBreak};

/// What an issue should be.
pub struct IssueChange<'a> {
    /// The issue as it is now, unless it has yet to be opened.
    pub issue: Option<&'a Issue>,
    pub title: String,
    pub body: String,
    pub state: IssueState,
}

/// Where the histories come from.
pub struct IssueScope<'a> {
    pub config_name: &'a str,
    pub branch: &'a str,
}

/// The changes after which each open break has one issue, and no other issue is open. `issues`
/// come newest first.
pub fn issue_changes<'a>(
    histories: &[ContentHistory],
    issues: &'a [Issue],
    scope: &IssueScope,
) -> Vec<IssueChange<'a>> {
    let mut unclaimed = own_issues(issues, scope.config_name);
    let mut changes = Vec::new();
    let causes = SharedBreak::open_in(histories);
    for found in &causes {
        let marker = IssueMarker::new(scope.config_name, found);
        // When a search shows that one break is two, the issue stays with the version that it names.
        let position = unclaimed.iter().position(|(_, old)| {
            old.blames_version_of(found)
                || (old.is_about(found) && !causes.iter().any(|other| old.blames_version_of(other)))
        });
        let claimed = position.map(|position| unclaimed.remove(position));
        if let Some((issue, old)) = &claimed
            && issue.state == IssueState::Closed
            && !old.is_resolved
        {
            continue;
        }
        changes.push(IssueChange {
            issue: claimed.map(|(issue, _)| issue),
            title: text::title(found),
            body: text::body(found, scope.branch, &marker),
            state: IssueState::Open,
        });
    }
    for (issue, marker) in unclaimed {
        // An issue that a person has opened again is theirs to close.
        if issue.state == IssueState::Open && !marker.is_resolved {
            let news = match causes.iter().find(|cause| marker.is_about(cause)) {
                Some(cause) => text::merged_news(cause),
                None => text::resolved_news(histories, &marker),
            };
            changes.push(close(issue, marker, &news));
        }
    }
    changes.retain(|change| !change.is_in_place());
    changes
}

/// The issues that pretag has opened for this config. Those that are still open come first.
fn own_issues<'a>(issues: &'a [Issue], config_name: &str) -> Vec<(&'a Issue, IssueMarker)> {
    let config = short_digest(config_name);
    let mut own = Vec::new();
    for issue in issues {
        if let Some(marker) = issue.body.as_deref().and_then(IssueMarker::find_in)
            && marker.config == config
        {
            own.push((issue, marker));
        }
    }
    own.sort_by_key(|(issue, _)| issue.state == IssueState::Closed);
    own
}

fn close<'a>(issue: &'a Issue, mut marker: IssueMarker, news: &str) -> IssueChange<'a> {
    marker.is_resolved = true;
    let old_body = issue.body.as_deref().unwrap_or_default();
    IssueChange {
        issue: Some(issue),
        title: issue.title.clone(),
        body: text::closed_body(old_body, news, &marker),
        state: IssueState::Closed,
    }
}

impl IssueChange<'_> {
    fn is_in_place(&self) -> bool {
        self.issue.is_some_and(|issue| {
            issue.state == self.state
                && issue.title == self.title
                && issue.body.as_ref() == Some(&self.body)
        })
    }
}
