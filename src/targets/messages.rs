//! Renders the pull request title and the commit message that `[record]` configures.

use crate::lanes::{Runbook, checked_variable_names};
use crate::support::error::Result;
use crate::support::template::{self, Variables};

impl Runbook {
    /// Renders the title of the bot's pull request against the branch `base`.
    pub fn pull_request_title(&self, vars: &Variables, base: &str) -> Result<String> {
        let source = self.config.record.title.as_deref();
        let source = source.unwrap_or("Record release gate results for {{ base }}");
        let mut variables = vars.clone();
        variables.insert("base".to_owned(), base.to_owned());
        render_record_key(self, "title", "title", source, &variables)
    }

    /// Renders the message of the bot's commit. `results` is a tally, such as `1 result: 1 pass`.
    pub fn commit_message(&self, vars: &Variables, base: &str, results: &str) -> Result<String> {
        let source = self.config.record.commit_message.as_deref();
        let source = source.unwrap_or("Record {{ results }}");
        let mut variables = vars.clone();
        variables.insert("base".to_owned(), base.to_owned());
        variables.insert("results".to_owned(), results.to_owned());
        render_record_key(self, "commit-message", "message", source, &variables)
    }
}

/// Renders the template of one key of `[record]`. An error calls the text by `noun`.
fn render_record_key(
    runbook: &Runbook,
    key: &str,
    noun: &str,
    source: &str,
    variables: &Variables,
) -> Result<String> {
    let place = runbook.source.place(&["record", key]);
    checked_variable_names(source, variables, &place)?;
    let text = place.check(template::render(source, variables))?;
    place.ensure(
        !text.trim().is_empty(),
        &format!("the {noun} is empty"),
        &format!("write one, or remove `{key}`"),
    )?;
    Ok(text)
}
