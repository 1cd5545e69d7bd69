//! Issues. They are numbered apart from pull requests here, which no client may notice.

use serde_json::{Value, json};

use super::state::{Answer, Call, Handled, State};
use super::{REPOSITORY, shapes};

const FIRST_NUMBER: usize = 1001;
const MAX_TITLE_CHARS: usize = 256;

#[derive(Debug, Clone)]
pub struct Issue {
    pub number: usize,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub open: bool,
}

impl State {
    pub(super) fn list_issues(&self, call: &Call) -> Handled {
        let state = call.query.get("state").map_or("open", String::as_str);
        let label = call.query.get("labels");
        let issues = self.issues.iter().rev().filter(|issue| {
            label.is_none_or(|label| issue.labels.contains(label))
                && (state == "all" || issue.open == (state == "open"))
        });
        self.page(
            call,
            None,
            issues.map(|issue| self.shown_issue(issue)).collect(),
        )
    }

    pub(super) fn create_issue(&mut self, call: &Call) -> Handled {
        let title = call.text("title")?;
        if title.chars().count() > MAX_TITLE_CHARS {
            return Err(Answer::invalid(
                "title is too long (maximum is 256 characters)",
            ));
        }
        let issue = Issue {
            number: FIRST_NUMBER + self.issues.len(),
            title: title.to_owned(),
            body: call.text("body")?.to_owned(),
            labels: serde_json::from_value(call.body["labels"].clone()).unwrap_or_default(),
            open: true,
        };
        let answer = Answer::new(201, self.shown_issue(&issue));
        self.issues.push(issue);
        Ok(answer)
    }

    pub(super) fn update_issue(&mut self, number: &str, call: &Call) -> Handled {
        let mut issues = self.issues.iter_mut();
        let issue = issues.find(|issue| issue.number.to_string() == number);
        let issue = issue.ok_or_else(Answer::not_found)?;
        issue.title = call.text("title")?.to_owned();
        issue.body = call.text("body")?.to_owned();
        issue.open = call.text("state")? == "open";
        let issue = issue.clone();
        Ok(Answer::new(200, self.shown_issue(&issue)))
    }

    fn shown_issue(&self, issue: &Issue) -> Value {
        let site = &self.site;
        let shown = json!({
            "id": issue.number, "node_id": "I", "number": issue.number,
            "html_url": format!("{site}/{REPOSITORY}/issues/{}", issue.number),
            "state": if issue.open { "open" } else { "closed" },
            "title": issue.title, "body": issue.body, "locked": false, "comments": 0,
            "labels": shapes::labels(site, &issue.labels),
        });
        let padding = [
            (
                "url comments_url events_url labels_url repository_url",
                site.as_str().into(),
            ),
            ("created_at updated_at", shapes::NOW.into()),
            ("assignee closed_at milestone user", Value::Null),
        ];
        shapes::padded(shown, &padding)
    }
}
