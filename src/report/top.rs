//! What a page and a job summary open with.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::captioned::CaptionedVerdict;
use super::headline::Headline;
use super::review::Review;
use super::rows::Rows;
use super::wording::natural;
use crate::evidence::receipt::{Outcome, Spend};
use crate::support::cut;

const NAMED: usize = 5;

#[derive(Serialize)]
pub struct Top<'a> {
    has_verdict: bool,
    /// The outcome whose colour and sign it takes.
    tone: String,
    headline: String,
    detail: Option<String>,
    project: Option<&'a str>,
    release: Option<&'a str>,
    commit: Option<&'a str>,
    work_tree: bool,
    profile: Option<&'a str>,
    next: Option<&'a str>,
    counts: Vec<(&'static str, usize)>,
    notices: Vec<String>,
    disclosures: Vec<&'a str>,
    /// By title: who, when, with which versions and at what cost.
    facts: Vec<(&'static str, String)>,
    /// The pages of the first few workflow runs.
    runs: Vec<&'a str>,
}

impl<'a> Top<'a> {
    pub fn new(
        review: &Review<'a>,
        verdict: Option<&'a CaptionedVerdict>,
        rows: &Rows<'a>,
    ) -> Self {
        let runs: BTreeSet<_> = rows.attempts().filter_map(|attempt| attempt.link).collect();
        let versions = review
            .lanes
            .iter()
            .map(|lane| lane.receipt.vars.get("version"));
        let mut top = Self {
            has_verdict: false,
            // Green would be read as "ready".
            tone: match review.outcome {
                Outcome::Pass => "unjudged".to_owned(),
                worse => worse.to_string(),
            },
            headline: review.headline.clone(),
            detail: None,
            project: only(runs.iter().map(|url| repository(url))).flatten(),
            release: only(versions.map(|it| it.map(|version| version.as_str()))).flatten(),
            commit: only(review.commits.iter().copied()),
            work_tree: false,
            profile: None,
            next: None,
            counts: rows.counts(),
            notices: review.notices.clone(),
            disclosures: Vec::new(),
            facts: facts(rows),
            runs: runs.into_iter().take(NAMED).collect(),
        };
        if let Some(captioned) = verdict {
            let verdict = &captioned.verdict;
            let answer = Headline::new(captioned);
            (top.has_verdict, top.tone) = (true, answer.tone.to_string());
            (top.headline, top.detail) = (answer.title.to_owned(), Some(answer.detail));
            (top.project, top.release) =
                (captioned.project.as_deref(), captioned.release.as_deref());
            (top.commit, top.work_tree) = (Some(verdict.commit.as_str()), verdict.work_tree);
            (top.profile, top.next) = (verdict.profile.as_deref(), verdict.next.as_deref());
            top.disclosures = verdict
                .disclosures
                .iter()
                .map(|it| it.markdown.as_str())
                .collect::<Vec<_>>();
            top.notices.extend(captioned.notices.iter().cloned());
            let unrecorded = rows.lanes.iter().filter(|row| row.is_unrecorded);
            let unrecorded: Vec<_> = unrecorded.map(|row| row.lane).collect();
            if !unrecorded.is_empty() {
                top.notices.push(format!(
                    "Not recorded yet: {}",
                    cut::list(&unrecorded, NAMED)
                ));
            }
            if !rows.passed_over.is_empty() {
                let lanes = cut::list(&rows.passed_over, NAMED);
                top.notices.push(format!(
                    "The verdict rests on another result than the newest receipt: {lanes}"
                ));
            }
        }
        top
    }
}

/// The one value that all of them have.
fn only<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|other| other == first).then_some(first)
}

/// `OWNER/NAME`, from the address of a workflow run.
fn repository(url: &str) -> Option<&str> {
    let (address, _) = url.split_once("/actions/runs/")?;
    address.splitn(4, '/').nth(3)
}

fn facts(rows: &Rows) -> Vec<(&'static str, String)> {
    let results = || rows.lanes.iter().flat_map(|row| &row.result);
    let names = |names: BTreeSet<&str>| cut::list(&Vec::from_iter(names), NAMED);
    let unsigned = |is_attested| {
        let rows = rows.lanes.iter().filter(|row| row.signer.is_none());
        let gists = rows.flat_map(|row| &row.result).map(|result| &result.gist);
        names(
            gists
                .filter(|it| it.is_attested == is_attested)
                .map(|it| it.by)
                .collect(),
        )
    };
    let first = results().min_by_key(|result| result.gist.finished);
    let last = results().max_by_key(|result| result.gist.finished);
    let when = match first.zip(last) {
        Some((first, last)) if first.date != last.date => {
            format!("{} to {}", first.date, last.date)
        }
        Some((_, last)) => last.date.clone(),
        None => String::new(),
    };
    let mut tools = BTreeMap::<_, BTreeSet<_>>::new();
    for (tool, version) in results().flat_map(|result| result.gist.tools) {
        tools
            .entry(tool)
            .or_default()
            .insert((natural(version), version.as_str()));
    }
    let tools = tools.into_iter().map(|(tool, versions)| {
        let versions: Vec<_> = versions.into_iter().map(|(_, version)| version).collect();
        format!("{tool} {}", cut::list(&versions, NAMED))
    });
    let spend: Spend = rows.attempts().map(|attempt| attempt.gist.spend).sum();
    let facts = [
        ("Finished", when),
        (
            "Signed by",
            names(rows.lanes.iter().filter_map(|row| row.signer).collect()),
        ),
        ("Run by", unsigned(false)),
        ("Attested by", unsigned(true)),
        ("Versions", cut::list(&Vec::from_iter(tools), 4 * NAMED)),
        (
            "Spent",
            String::from_iter(spend.is_reported().then(|| spend.to_string())),
        ),
    ];
    facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .collect()
}
