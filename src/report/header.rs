//! Collects what a page and a job summary open with.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::captioned::CaptionedVerdict;
use super::first_steps::first_steps;
use super::headline::Headline;
use super::natural_order::natural_key;
use super::review::Review;
use super::row::ReportSection;
use super::rows::{ReportRows, StateCount};
use super::time::format_time;
use crate::evidence::receipt::{Outcome, Spend};
use crate::evidence::record::Disclosure;
use crate::support::cut;

/// The most lanes, people, versions or runs to name in one list.
const MOST_NAMES: usize = 5;
const MOST_TOOLS: usize = 20;

/// The top of a report, as the templates take it.
#[derive(Serialize)]
pub struct ReportHeader<'a> {
    has_verdict: bool,
    /// The outcome whose colour and sign the headline takes, or `unjudged`.
    tone: String,
    headline: String,
    /// The reason for the verdict.
    detail: Option<String>,
    project: Option<&'a str>,
    release: Option<&'a str>,
    commit: Option<&'a str>,
    work_tree: bool,
    profile: Option<&'a str>,
    /// The command line that would make the commit ready.
    next: Option<&'a str>,
    /// What must happen before that command can help.
    first_steps: Option<String>,
    counts: Vec<StateCount>,
    notices: Vec<String>,
    /// The disclosures, in Markdown.
    disclosures: Vec<&'a str>,
    /// The same for the results that are not recorded yet.
    upcoming_disclosures: Vec<&'a str>,
    /// Titles and values that say when the lanes ran, by whom, with which versions and at what cost.
    facts: Vec<(&'static str, String)>,
    /// The pages of the first few workflow runs.
    runs: Vec<&'a str>,
}

impl<'a> ReportHeader<'a> {
    pub fn new(
        review: &Review<'a>,
        verdict: Option<&'a CaptionedVerdict>,
        rows: &ReportRows<'a>,
    ) -> Self {
        let header = Self::from_receipts(review, rows);
        match verdict {
            Some(verdict) => header.with_verdict(verdict, rows),
            None => header,
        }
    }

    fn from_receipts(review: &Review<'a>, rows: &ReportRows<'a>) -> Self {
        let runs: BTreeSet<_> = rows.results().filter_map(|result| result.link).collect();
        let repositories = runs.iter().map(|url| repository_of_run(url));
        let versions = review
            .newest_receipts()
            .map(|receipt| receipt.vars.get("version").map(|version| version.as_str()));
        Self {
            has_verdict: false,
            tone: match review.outcome {
                // A green header would be read as "ready", which only a verdict can say.
                Outcome::Pass => "unjudged".to_owned(),
                worse => worse.to_string(),
            },
            headline: review.headline.clone(),
            detail: None,
            project: common_value(repositories).flatten(),
            release: common_value(versions).flatten(),
            commit: common_value(review.commits.iter().copied()),
            work_tree: false,
            profile: None,
            next: None,
            first_steps: None,
            counts: rows.counts(),
            notices: review.notices.clone(),
            disclosures: Vec::new(),
            upcoming_disclosures: Vec::new(),
            facts: facts(rows),
            runs: runs.into_iter().take(MOST_NAMES).collect(),
        }
    }

    fn with_verdict(mut self, captioned: &'a CaptionedVerdict, rows: &ReportRows<'a>) -> Self {
        self.notices.extend(captioned.notices.iter().cloned());
        let unrecorded: Vec<_> = rows
            .lanes
            .iter()
            .filter(|row| row.is_unrecorded)
            .map(|row| row.lane)
            .collect();
        if !unrecorded.is_empty() {
            let lanes = cut::list(&unrecorded, MOST_NAMES);
            self.notices.push(format!("Not recorded yet: {lanes}"));
        }
        if !rows.passed_over.is_empty() {
            let lanes = cut::list(&rows.passed_over, MOST_NAMES);
            self.notices.push(format!(
                "The verdict rests on another result than the newest receipt: {lanes}"
            ));
        }

        let verdict = &captioned.verdict;
        self.notices
            .extend(other_commits_notice(rows, &verdict.commit));
        let headline = Headline::new(captioned);
        Self {
            has_verdict: true,
            tone: headline.tone.to_string(),
            headline: headline.title.to_owned(),
            detail: Some(headline.detail),
            project: captioned.project.as_deref(),
            release: captioned.release.as_deref(),
            commit: Some(&verdict.commit),
            work_tree: verdict.work_tree,
            profile: verdict.profile.as_deref(),
            next: verdict.next.as_deref(),
            first_steps: first_steps(verdict),
            disclosures: markdown_of(&verdict.disclosures),
            upcoming_disclosures: markdown_of(&verdict.upcoming_disclosures),
            ..self
        }
    }
}

fn markdown_of(disclosures: &[Disclosure]) -> Vec<&str> {
    disclosures
        .iter()
        .map(|disclosure| disclosure.markdown.as_str())
        .collect()
}

/// Explains why passes count that name another commit than the verdict does.
fn other_commits_notice(rows: &ReportRows, judged_commit: &str) -> Option<String> {
    let counted = rows.lanes.iter().filter(|row| {
        matches!(row.section, ReportSection::Passed | ReportSection::Waived) && row.counts
    });
    let commits: BTreeSet<_> = counted
        .filter_map(|row| Some(row.result.as_ref()?.facts.commit))
        .filter(|&commit| commit != judged_commit)
        .map(|commit| commit.get(..7).unwrap_or(commit))
        .collect();
    if commits.is_empty() {
        return None;
    }
    Some(format!(
        "Results from {} count for {judged_commit:.7}, because those lanes have the same definition \
         and watched files in both",
        list_names(commits)
    ))
}

/// The one value that all of these are equal to, if there is one.
fn common_value<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    if values.all(|other| other == first) {
        Some(first)
    } else {
        None
    }
}

/// Takes `OWNER/NAME` from `https://HOST/OWNER/NAME/actions/runs/ID`.
fn repository_of_run(url: &str) -> Option<&str> {
    let (repository_url, _) = url.split_once("/actions/runs/")?;
    repository_url.splitn(4, '/').nth(3)
}

fn facts(rows: &ReportRows) -> Vec<(&'static str, String)> {
    let mut signers = BTreeSet::new();
    let mut runners = BTreeSet::new();
    let mut attesters = BTreeSet::new();
    let mut waivers = BTreeSet::new();
    for row in &rows.lanes {
        if let Some(signer) = row.signer {
            signers.insert(signer);
        } else if let Some(result) = &row.result {
            let people = if result.facts.outcome == Outcome::Waived {
                &mut waivers
            } else if result.facts.is_attested {
                &mut attesters
            } else {
                &mut runners
            };
            people.insert(result.facts.by);
        }
    }
    let mut facts = vec![
        ("Finished", finish_times(rows)),
        ("Signed by", list_names(signers)),
        ("Run by", list_names(runners)),
        ("Attested by", list_names(attesters)),
        ("Waived by", list_names(waivers)),
        ("Versions", tool_versions(rows)),
    ];
    let spend: Spend = rows.results().map(|result| result.facts.spend).sum();
    if spend.is_reported() {
        facts.push(("Spent", spend.to_string()));
    }
    facts.retain(|(_, value)| !value.is_empty());
    facts
}

fn list_names(names: BTreeSet<&str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    cut::list(&names, MOST_NAMES)
}

/// The minute in which the results finished, or the first and the last one.
fn finish_times(rows: &ReportRows) -> String {
    let times: BTreeSet<_> = rows.results().map(|result| result.facts.finished).collect();
    let first = times.first().copied().map(format_time).unwrap_or_default();
    let last = times.last().copied().map(format_time).unwrap_or_default();
    if first == last {
        last
    } else {
        format!("{first} to {last}")
    }
}

/// Each tool with the versions that the results used, such as `node 22.1, python 3.9, 3.13`.
fn tool_versions(rows: &ReportRows) -> String {
    let mut versions_by_tool: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (tool, version) in rows.results().flat_map(|result| result.facts.tools) {
        versions_by_tool.entry(tool).or_default().insert(version);
    }
    let mut tools = Vec::new();
    for (tool, versions) in versions_by_tool {
        let mut versions: Vec<_> = versions.into_iter().collect();
        versions.sort_by_cached_key(|&version| natural_key(version));
        tools.push(format!("{tool} {}", cut::list(&versions, MOST_NAMES)));
    }
    cut::list(&tools, MOST_TOOLS)
}
