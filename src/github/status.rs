//! What `check` asks of GitHub: the results that wait in bot PRs, and a commit status.

use serde::de::IgnoredAny;
use serde_json::json;

use super::origin::Origin;
use super::pulls::BRANCH_PREFIX;
use super::{GitHub, Method, Replay, Route};
use crate::check::{Evidence, Report, Waiting};
use crate::console;
use crate::error::Result;
use crate::git::Snapshot;
use crate::markdown::one_line;
use crate::plan::Project;
use crate::receipt::WorkflowRun;
use crate::record::Records;

const DESCRIPTION_CHARS: usize = 140;

impl GitHub {
    /// Reads every open bot PR, whatever its base: evidence is about content, not about branches.
    pub async fn consult(&self, project: &Project, evidence: &mut Evidence) -> Result<()> {
        let origin = Origin::new(&project.repo, self)?;
        let prefix = format!("refs/heads/{BRANCH_PREFIX}");
        let mut branches = Vec::from_iter(origin.refs(&[&format!("{prefix}*")])?.into_keys());
        branches.sort();
        let before = evidence.consulted.len();
        for name in &branches {
            let Some(pull) = self.open_bot_pull(name.trim_start_matches(&prefix)).await? else {
                continue;
            };
            origin.fetch(&[name], 1)?;
            let tip = Snapshot::of_commit(origin.repo(), name)?;
            let records = Records::parse_files(&tip, |path| project.snapshot.get(path).is_none());
            let (number, url) = (pull.number, pull.url);
            let place = format!("pull request #{number}");
            let records = records.map_err(|error| error.at(&place))?;
            let count = evidence.add(Waiting::PullRequest { number, url }, records);
            evidence
                .consulted
                .push(format!("{place} ({count} unmerged)"));
        }
        if evidence.consulted.len() == before {
            evidence
                .consulted
                .push("GitHub (no open bot pull request)".to_owned());
        }
        Ok(())
    }

    /// An error is posted too, so that an earlier success does not stand.
    pub async fn post_status(
        &self,
        commit: &str,
        profile: Option<&str>,
        verdict: &Result<Report>,
    ) -> Result<()> {
        let (state, description) = match verdict {
            Ok(report) if report.ready => {
                let disclosed = report.disclosures.len();
                (
                    "success",
                    format!("Ready to tag: {}; {disclosed} to disclose", report.summary),
                )
            }
            Ok(report) => ("failure", format!("Not ready: {}", report.summary)),
            Err(error) => ("error", error.message().to_owned()),
        };
        let description = one_line(&console::redactor().composed(&description));
        let mut status = json!({
            "state": state,
            // A profile's verdict must never stand for the whole.
            "context": profile.map_or("pretag".to_owned(), |name| format!("pretag/{name}")),
            "description": description.chars().take(DESCRIPTION_CHARS).collect::<String>(),
        });
        if let Some(url) = WorkflowRun::current().and_then(|run| run.url) {
            status["target_url"] = url.into();
        }
        let route = Route::new(format!("statuses/{commit}"));
        self.write::<IgnoredAny>(Method::POST, &route, &status, Replay::Safe)
            .await?;
        Ok(())
    }
}
