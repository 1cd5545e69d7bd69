//! Writes the bot PR's description, which should tell a reviewer enough to approve it.

use super::branch::BotBranch;
use super::candidates::CandidateCommit;
use super::commit_message::tally;
use super::proposal::Proposal;
use super::upstream_breaks;
use crate::config::RECORDS_FOLDER;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, SignaturePolicy, State, standing};
use crate::support::cut;
use crate::support::error::Result;
use crate::support::markdown::{self, code, fenced, link, text};
use crate::targets;
use crate::verdict::{Regressions, Verdict};

// These limits keep all parts together below GitHub's limit of 65,536 characters.
const MAX_TABLE_BYTES: usize = 24_000;
const MAX_DETAILS_BYTES: usize = 16_000;
const MAX_LIST_BYTES: usize = 5_000;
const MAX_NOTES_BYTES: usize = 2_500;

const FOOTER: &str = "A pass counts once this is merged, which must not be by rebase. Closing \
    it rejects these records. Later runs add to it, keep your commits and rewrite this description.";

/// The description as Markdown. `pushed` is the commit that brought the proposal onto the branch.
pub fn describe(
    proposal: &Proposal,
    branch: &BotBranch,
    verdict: &Result<Verdict>,
    regressions: &Regressions,
    pushed: &CandidateCommit,
) -> String {
    let records = in_review_order(&proposal.proposed_records);
    let mut description = readiness(&branch.base_name, verdict);
    description += &upstream_notes(proposal);
    for caution in pushed.cautions(branch) {
        description += &format!("> [!WARNING]\n> {caution}\n\n");
    }
    description += &seal_notes(proposal);
    description += &format!("This records {}.\n\n", tally(records.iter().copied()));
    description += &results_table(proposal, &records);
    description += &section("Details", &details(&records, regressions));
    description += &section(
        "Other changed files",
        &other_files(proposal, &pushed.left_out),
    );
    description += &section("Not updated", &not_updated(proposal, &pushed.left_out));
    description + FOOTER
}

/// Sorts fails first and passes last, so that what needs a reviewer's eye is the last to be cut.
fn in_review_order(records: &[Record]) -> Vec<&Record> {
    let mut sorted: Vec<_> = records.iter().collect();
    sorted.sort_by_key(|&record| {
        let group = match record.outcome {
            Outcome::Fail => 0,
            Outcome::Pass => 2,
            _ => 1,
        };
        (group, &record.lane, record.rank())
    });
    sorted
}

/// Says whether merging makes the base ready, and what is still missing.
fn readiness(base_name: &str, verdict: &Result<Verdict>) -> String {
    let base = code(base_name);
    let not_ready = format!("**Merging this does not make {base} ready to tag:**");
    let verdict = match verdict {
        Ok(verdict) => verdict,
        Err(error) => {
            let cause = fenced(&cut::head(error.message(), MAX_NOTES_BYTES));
            return format!("{not_ready} it cannot be judged.\n\n{cause}\n\n");
        }
    };
    let summary = text(&verdict.summary);
    if verdict.ready {
        return format!("**Merging this makes {base} ready to tag:** {summary}.\n\n");
    }
    let items = verdict.lanes.iter().filter(|lane| !lane.met).map(|lane| {
        let reason = match lane.state {
            // The details of a fail follow further down.
            State::Fail | State::Missing => String::new(),
            // A reason is set as code, because it can quote a message or a file's name.
            _ => format!(", {}", code(&lane.why)),
        };
        format!("- {}: {}{reason}\n", code(&lane.lane), lane.state)
    });
    let unmet = join_within_or_hint(items, MAX_LIST_BYTES, "run `pretag check` after merging");
    let gap = if unmet.is_empty() { "" } else { "\n" };
    format!("{not_ready} {summary}.\n\n{unmet}{gap}")
}

fn upstream_notes(proposal: &Proposal) -> String {
    // What cannot be read here is reported with the verdict, which reads the same.
    let notes = upstream_breaks::paragraphs(proposal)
        .unwrap_or_default()
        .into_iter()
        .map(|sentence| format!("**New upstream version:** {sentence}\n\n"));
    join_within(notes, MAX_NOTES_BYTES)
}

fn seal_notes(proposal: &Proposal) -> String {
    let notes = proposal.proposed_seals.iter().map(|seal| {
        let tag = code(&seal.tag);
        let commit = code(&format!("{:.7}", seal.commit));
        let readiness = if seal.ready { "ready" } else { "**not ready**" };
        format!("This seals {tag} at {commit}, as {readiness}.\n\n")
    });
    join_within(notes, MAX_NOTES_BYTES)
}

fn results_table(proposal: &Proposal, records: &[&Record]) -> String {
    if records.is_empty() {
        return String::new();
    }
    let columns = [
        "Lane", "Result", "Before", "Date", "Commit", "Tools", "Evidence",
    ];
    let header = markdown::table(&columns.map(String::from), []);
    let rows = records.iter().map(|record| result_row(proposal, record));
    format!("{header}{}\n", join_within(rows, MAX_TABLE_BYTES))
}

fn result_row(proposal: &Proposal, record: &Record) -> String {
    let tools: Vec<_> = record
        .tools
        .iter()
        .map(|(name, version)| format!("{name} {version}"))
        .collect();
    let evidence = match record.url() {
        Some(url) => link("run", url),
        None if record.unconfirmed_author().is_some() => {
            format!("claimed to be by {}", text(&record.by))
        }
        None => format!("by {}", text(&record.by)),
    };
    markdown::row(&[
        text(&record.lane),
        targets::outcome_markdown(record),
        previous_result(proposal, record),
        record.date(),
        record.short_commit().to_owned(),
        text(&tools.join(", ")),
        evidence,
    ])
}

/// The result that the base shows for the record's lane, whatever content it was for.
fn previous_result(proposal: &Proposal, record: &Record) -> String {
    let mut freshness = Freshness::ANY;
    freshness.signature_policy = SignaturePolicy::for_record(&proposal.project, record);
    match standing(proposal.base_records.of_lane(&record.lane), &freshness).shown() {
        Some(previous) => format!("{} on {}", previous.outcome, previous.date()),
        None => "not run".to_owned(),
    }
}

/// The details of every result that is not a plain pass.
fn details(records: &[&Record], regressions: &Regressions) -> String {
    // Messages are set as code, so that "fixes #1" in one closes no issue when this is merged.
    let items = records
        .iter()
        .filter(|record| record.outcome != Outcome::Pass || record.overrides().is_some())
        .map(|record| {
            let details = targets::details_markdown(record, code) + "\n";
            match regressions.get(&record.receipt.id) {
                Some(regression) => details + &regression.sentence_with(code) + "\n\n",
                None => details,
            }
        });
    join_within(items, MAX_DETAILS_BYTES)
}

/// Lists the changed files that are neither records nor signatures.
fn other_files(proposal: &Proposal, left_out: &[String]) -> String {
    let items = proposal
        .differences
        .keys()
        .filter(|path| !path.starts_with(RECORDS_FOLDER) && !Record::is_signature_path(path))
        .filter(|path| !left_out.contains(path))
        .map(|path| path_item(path));
    join_within(items, MAX_LIST_BYTES)
}

/// Lists what pretag could not write, and the files that the pushed commit had to leave out.
fn not_updated(proposal: &Proposal, left_out: &[String]) -> String {
    let errors = proposal
        .update
        .refused
        .iter()
        .map(|error| fenced(error.message()) + "\n");
    let paths = left_out.iter().map(|path| path_item(path));
    join_within(errors.chain(paths), MAX_LIST_BYTES)
}

fn path_item(path: &str) -> String {
    format!("- {}\n", code(path))
}

/// Puts a heading above the content. Without content there is no section.
fn section(title: &str, content: &str) -> String {
    if content.is_empty() {
        return String::new();
    }
    format!("### {title}\n\n{}\n\n", content.trim_end())
}

fn join_within(items: impl Iterator<Item = String>, max_bytes: usize) -> String {
    join_within_or_hint(items, max_bytes, "see the changed files")
}

/// Joins the items that fit into `max_bytes`. The others are counted, with a hint where to find them.
fn join_within_or_hint(
    items: impl Iterator<Item = String>,
    max_bytes: usize,
    hint: &str,
) -> String {
    let mut joined = String::new();
    let mut omitted = 0;
    for item in items {
        if joined.len() + item.len() <= max_bytes {
            joined += &item;
        } else {
            omitted += 1;
        }
    }
    if omitted > 0 {
        joined += &format!("\n… and {omitted} more: {hint}.\n\n");
    }
    joined
}
