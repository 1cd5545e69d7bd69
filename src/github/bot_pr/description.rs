//! The bot PR's description: enough for a reviewer to approve from.

use indexmap::IndexMap;

use super::breaks;
use super::proposal::Proposal;
use crate::config::RECORDS_FOLDER;
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record, SignaturePolicy, State, standing};
use crate::support::cut;
use crate::support::error::Result;
use crate::support::markdown::{self, code, fenced, link, text};
use crate::targets::{details, result};
use crate::verdict::Verdict;

/// In bytes. Together they leave room below GitHub's 65,536 characters.
const TABLE_LIMIT: usize = 24_000;
const DETAILS_LIMIT: usize = 16_000;
const LIST_LIMIT: usize = 5_000;

const FOOTER: &str = "A pass counts once this is merged, which must not be by rebase. Closing \
    it rejects these records. Later runs add to it, keep your commits and rewrite this description.";

/// `left_out` are changed files that the branch does not hold.
pub fn describe(
    proposal: &Proposal,
    base: &str,
    verdict: &Result<Verdict>,
    cautions: &[String],
    left_out: &[String],
) -> String {
    let mut records: Vec<_> = proposal.proposed.iter().collect();
    // What needs a reviewer's eye comes first, and is the last to be cut.
    let order = |record: &Record| {
        (
            record.outcome != Outcome::Fail,
            record.outcome == Outcome::Pass,
        )
    };
    records.sort_by(|a, b| (order(a), &a.lane, a.rank()).cmp(&(order(b), &b.lane, b.rank())));
    let row = |record: &&Record| {
        let mut any = Freshness::ANY;
        any.demand = SignaturePolicy::in_project(&proposal.project, record);
        let before = standing(proposal.merged.of_lane(&record.lane), &any).shown();
        let tools = record
            .tools
            .iter()
            .map(|(name, version)| format!("{name} {version}"));
        markdown::row(&[
            text(&record.lane),
            result(record),
            before.map_or("not run".to_owned(), |old| {
                format!("{} on {}", old.outcome, old.date())
            }),
            record.date(),
            record.short_commit().to_owned(),
            text(&Vec::from_iter(tools).join(", ")),
            record.url().map_or(
                format!(
                    "{}by {}",
                    record.claim().map_or("", |_| "claimed to be "),
                    text(&record.by)
                ),
                |url| link("run", url),
            ),
        ])
    };
    let header = [
        "Lane", "Result", "Before", "Date", "Commit", "Tools", "Evidence",
    ]
    .map(String::from);
    let table = markdown::table(&header, []) + &bounded(records.iter().map(row), TABLE_LIMIT);

    let notable = records
        .iter()
        .filter(|r| r.outcome != Outcome::Pass || r.overrides().is_some());
    // As code, so that "fixes #1" in a message closes no issue when this is merged.
    let notable = notable.map(|record| details(record, code) + "\n");
    let pages = proposal.differences.keys().filter(|path| {
        !path.starts_with(RECORDS_FOLDER)
            && !Record::is_signature_path(path)
            && !left_out.contains(path)
    });
    let refused = proposal
        .update
        .refused
        .iter()
        .map(|error| fenced(error.message()) + "\n")
        .chain(left_out.iter().map(|path| format!("- {}\n", code(path))));
    let sections = [
        ("Details", bounded(notable, DETAILS_LIMIT)),
        (
            "Other changed files",
            bounded(pages.map(|path| format!("- {}\n", code(path))), LIST_LIMIT),
        ),
        ("Not updated", bounded(refused, LIST_LIMIT)),
    ];
    let sections = sections.iter().filter(|(_, content)| !content.is_empty());
    let sections: String = sections
        .map(|(title, content)| format!("### {title}\n\n{}\n\n", content.trim_end()))
        .collect();
    let seals = proposal.seals.iter().map(|seal| {
        let verdict = if seal.ready { "ready" } else { "**not ready**" };
        format!(
            "This seals {} at {}, as {verdict}.\n\n",
            code(&seal.tag),
            code(&seal.commit[..7])
        )
    });
    let table = if records.is_empty() {
        String::new()
    } else {
        table + "\n"
    };
    let cautions: String = cautions
        .iter()
        .map(|it| format!("> [!WARNING]\n> {it}\n\n"))
        .collect();
    let breaks = breaks::sentences(proposal).into_iter();
    format!(
        "{}{}{cautions}{}This records {}.\n\n{table}{sections}{FOOTER}",
        outlook(base, verdict),
        bounded(
            breaks.map(|it| format!("**New upstream version:** {it}\n\n")),
            LIST_LIMIT / 2
        ),
        bounded(seals, LIST_LIMIT / 2),
        tally(records)
    )
}

/// Whether merging makes the base ready, and what is still missing.
fn outlook(base: &str, verdict: &Result<Verdict>) -> String {
    let base = code(base);
    let report = match verdict {
        Ok(report) => report,
        Err(error) => {
            let cause = fenced(&cut::head(error.message(), LIST_LIMIT / 2));
            return format!(
                "**Merging this does not make {base} ready to tag:** it cannot be judged.\n\n{cause}\n\n"
            );
        }
    };
    let summary = text(&report.summary);
    if report.ready {
        return format!("**Merging this makes {base} ready to tag:** {summary}.\n\n");
    }
    let missing = report.lanes.iter().filter(|lane| !lane.met).map(|lane| {
        // Details of a fail follow below. Any other reason can quote a message or a file's name.
        let why = match lane.state {
            State::Fail | State::Missing => String::new(),
            _ => format!(", {}", code(&lane.why)),
        };
        format!("- {}: {}{why}\n", code(&lane.lane), lane.state)
    });
    let missing = bounded_with(missing, LIST_LIMIT, "run `pretag check` after merging");
    let gap = if missing.is_empty() { "" } else { "\n" };
    format!("**Merging this does not make {base} ready to tag:** {summary}.\n\n{missing}{gap}")
}

/// Such as `3 results: 1 fail, 2 pass`.
pub fn tally<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    let mut counts: IndexMap<_, usize> = IndexMap::new();
    records
        .into_iter()
        .for_each(|record| *counts.entry(record.outcome).or_default() += 1);
    let each = counts
        .iter()
        .map(|(outcome, count)| format!("{count} {outcome}"))
        .collect::<Vec<_>>()
        .join(", ");
    match counts.values().sum::<usize>() {
        0 => "no new result".to_owned(),
        1 => format!("1 result: {each}"),
        total => format!("{total} results: {each}"),
    }
}

fn bounded(items: impl Iterator<Item = String>, limit: usize) -> String {
    bounded_with(items, limit, "see the changed files")
}

/// The whole items that fit, and a count of the rest with a hint where to find them.
fn bounded_with(items: impl Iterator<Item = String>, limit: usize, hint: &str) -> String {
    let mut kept = String::new();
    let mut omitted = 0;
    for item in items {
        if kept.len() + item.len() <= limit {
            kept += &item
        } else {
            omitted += 1
        }
    }
    if omitted > 0 {
        kept += &format!("\n… and {omitted} more: {hint}.\n\n");
    }
    kept
}
