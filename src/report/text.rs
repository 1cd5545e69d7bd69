//! Receipts on a terminal.

use std::collections::HashSet;
use std::fmt::Display;

use anstyle::Style;

use super::attempt::{Attempt, Source};
use super::captioned::CaptionedVerdict;
use super::headline::Headline;
use super::lane_outlook::LaneOutlook;
use super::review::{self, Lane, Review};
use super::trouble::FailureDetail;
use super::wording::as_text;
use crate::evidence::receipt::{Outcome, ReasonKind, Receipt};

use crate::support::ansi::plain;
use crate::support::console::{BAD, FAINT, GOOD, STRONG, UNSURE, paint};
use crate::support::markdown::one_line;

/// Past this many lanes, those that passed get one line each.
const FEW: usize = 10;

pub fn text(review: &Review, verdict: Option<&CaptionedVerdict>) -> String {
    let mut lines = match verdict {
        Some(verdict) => opening(review, verdict),
        None => vec![paint(
            FAINT,
            "This covers only what ran, and is no verdict.",
        )],
    };
    lines.push(paint(style(review.outcome), plain(&review.headline)));
    lines.extend(
        review
            .notices
            .iter()
            .map(|notice| format!("{}: {}", paint(UNSURE, "note"), plain(notice))),
    );
    lines.push(String::new());
    let ids: Vec<_> = review
        .lanes
        .iter()
        .map(|lane| plain(&lane.receipt.lane))
        .collect();
    let width = ids
        .iter()
        .map(|id| id.chars().count())
        .max()
        .unwrap_or(0)
        .min(60);
    let badges = badge_width(review.lanes.iter().map(|lane| lane.receipt.outcome));
    for (Lane { receipt, .. }, id) in review.lanes.iter().zip(&ids) {
        let notes = [
            Some(review::duration(receipt.finished - receipt.started)),
            review::is_advisory(receipt).then(|| "advisory".to_owned()),
            receipt
                .trials
                .as_ref()
                .map(|trials| format!("{trials} trials")),
            (receipt.spent().is_reported()).then(|| format!("spent {}", receipt.spent())),
        ];
        let notes = paint(
            FAINT,
            notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        );
        lines.push(format!(
            "  {} {id:width$}  {notes}",
            badge_in(receipt.outcome, badges)
        ));
    }
    let passed = review
        .lanes
        .iter()
        .filter(|lane| lane.receipt.outcome == Outcome::Pass && ids.len() <= FEW);
    for lane in review.troubled().chain(passed) {
        let outcome = lane.receipt.outcome;
        lines.push(format!(
            "\n{}: {}",
            paint(STRONG, plain(&lane.receipt.lane)),
            paint(style(outcome), outcome)
        ));
        let details = trouble(lane.receipt).into_iter().chain(facts(lane));
        lines.extend(details.map(|line| format!("  {line}")));
    }
    lines.join("\n")
}

/// The answer, and the lanes in the way that no receipt below explains.
fn opening(review: &Review, captioned: &CaptionedVerdict) -> Vec<String> {
    let verdict = &captioned.verdict;
    let answer = Headline::new(captioned);
    let style = if answer.tone == Outcome::Pass {
        GOOD
    } else {
        BAD
    };
    let what = if verdict.work_tree {
        "the working tree at"
    } else {
        "commit"
    };
    let mut lines = vec![format!(
        "{} ({what} {:.7}). {}.",
        paint(style, answer.title),
        verdict.commit,
        plain(&answer.detail)
    )];
    let shown = HashSet::<_>::from_iter(review.receipts().map(|receipt| &receipt.id));
    let in_the_way = verdict.lanes.iter().filter(|lane| lane.is_in_the_way());
    let unexplained: Vec<_> = in_the_way
        .filter_map(|lane| {
            let outlook = LaneOutlook::new(lane);
            let elsewhere = outlook.result.filter(|it| !shown.contains(&it.receipt.id));
            let reason = elsewhere.map(|record| Attempt::new(Source::Record(record)).trouble.line);
            let why = outlook.why.or(reason)?;
            Some(format!(
                "  {} {}: {}",
                outlook.state,
                lane.lane,
                one_line(&as_text(&why))
            ))
        })
        .collect();
    lines.extend(unexplained.iter().take(FEW).map(|line| plain(line)));
    if unexplained.len() > FEW {
        lines.push(format!("  and {} more", unexplained.len() - FEW));
    }
    lines.extend(
        captioned
            .notices
            .iter()
            .map(|notice| format!("{}: {}", paint(UNSURE, "note"), plain(notice))),
    );
    lines.push(String::new());
    lines
}

const SHOWN_TESTS: usize = 10;

/// Why the lane did not pass, line by line.
pub fn trouble(receipt: &Receipt) -> Vec<String> {
    let trouble = FailureDetail::of(receipt);
    let mut lines = Vec::new();
    if let Some((reason, message)) = receipt.reason.as_ref().zip(trouble.message) {
        lines.extend(match reason.kind {
            ReasonKind::Attested => field(reason.kind, &message),
            _ => field(reason.kind, &as_text(&message)),
        });
    }
    lines.extend(trouble.seen.iter().flat_map(|line| field("seen in", line)));
    for unmet in trouble.unmet {
        lines.extend(field("in step", unmet.step));
        lines.extend(field("  wanted", &as_text(unmet.wanted)));
        lines.extend(field("  found", &(as_text(unmet.found) + unmet.excerpt)));
        for test in unmet.tests.iter().take(SHOWN_TESTS) {
            lines.extend(field(
                "  failed",
                &format!("{}: {}", test.name, test.message),
            ));
        }
        for criterion in unmet.criteria.iter().filter(|criterion| !criterion.met) {
            lines.extend(field(
                "  not met",
                &format!("{}: {}", criterion.text, criterion.reason),
            ));
        }
    }
    lines.extend(
        trouble
            .output
            .iter()
            .flat_map(|output| field("output", output)),
    );
    lines
}

fn facts(Lane { receipt, earlier }: &Lane) -> Vec<String> {
    let when = |receipt: &Receipt| {
        format!(
            "{} at {:.12} by {}",
            receipt.finished.format("%Y-%m-%d %H:%M UTC"),
            receipt.commit,
            receipt.by
        )
    };
    let attested = receipt.attestation.iter().flat_map(|attestation| {
        let items = attestation.items.iter().map(|item| {
            format!(
                "{}: {}",
                item.outcome
                    .map_or("no answer".into(), |outcome| outcome.to_string()),
                item.text
            )
        });
        std::iter::once(format!("by {}", attestation.by))
            // Otherwise the note is the reason, and has been given.
            .chain(
                attestation
                    .note
                    .as_deref()
                    .filter(|_| receipt.reason.is_none())
                    .cloned(),
            )
            .chain(items)
    });
    let fields: [(&str, Vec<String>); 13] = [
        ("ran", vec![when(receipt)]),
        (
            "run",
            receipt
                .workflow
                .iter()
                .filter_map(|run| run.url.as_deref().cloned())
                .collect::<Vec<_>>(),
        ),
        (
            "steps",
            each(&receipt.steps, |step| {
                format!("{}: {}", step.outcome, step.name)
            }),
        ),
        ("attested", attested.collect()),
        (
            "judged by",
            receipt
                .judge
                .as_deref()
                .cloned()
                .into_iter()
                .collect::<Vec<_>>(),
        ),
        (
            "judge's tokens",
            receipt
                .judge_usage
                .map(|usage| usage.to_string())
                .into_iter()
                .collect::<Vec<_>>(),
        ),
        (
            "tools",
            each(&receipt.tools, |(tool, version)| {
                format!("{tool} {version}")
            }),
        ),
        (
            "captured",
            each(&receipt.captures, |(name, value)| {
                format!(
                    "{name} = {}",
                    value.as_deref().map_or("unknown", String::as_str)
                )
            }),
        ),
        ("caveats", each(&receipt.caveats, ToString::to_string)),
        ("files", each(receipt.files.keys(), String::clone)),
        (
            "masked",
            each(&receipt.masked, |(name, count)| format!("{name} ({count})")),
        ),
        (
            "withheld",
            each(&receipt.withheld, |file| {
                format!("{}: {}", file.path, file.reason)
            }),
        ),
        (
            "earlier",
            each(earlier, |earlier| {
                format!("{}, {}", earlier.outcome, when(earlier))
            }),
        ),
    ];
    fields
        .iter()
        .flat_map(|(name, values)| field(name, &values.join("\n")))
        .collect()
}

fn each<T>(items: impl IntoIterator<Item = T>, line: impl FnMut(T) -> String) -> Vec<String> {
    items.into_iter().map(line).collect()
}

fn field(name: impl Display, value: &str) -> Vec<String> {
    let names = std::iter::once(name.to_string()).chain(std::iter::repeat(String::new()));
    let value = plain(value);
    names
        .zip(value.lines())
        .map(|(name, line)| format!("{name:<11} {line}"))
        .collect()
}

const BADGE: usize = 8;

pub fn badge(outcome: Outcome) -> String {
    badge_in(outcome, BADGE)
}

/// How wide a column of these badges is. Only `cancelled` widens it.
pub fn badge_width(outcomes: impl Iterator<Item = Outcome>) -> usize {
    outcomes
        .map(|outcome| outcome.to_string().len())
        .fold(BADGE, usize::max)
}

pub fn badge_in(outcome: Outcome, width: usize) -> String {
    paint(style(outcome), format!("{:<width$}", outcome.to_string()))
}

fn style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Pass => GOOD,
        Outcome::Fail => BAD,
        _ => UNSURE,
    }
}
