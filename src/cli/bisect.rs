//! The flags and the output of `pretag bisect`.

use std::path::PathBuf;

use serde_json::json;

use super::lane_summary::{ALLOW_PAID_ADVICE, lane_lines, lanes_json};
use super::output::OutputFormat;
use super::run::record_command;
use crate::commands::bisect::{BisectEnding, BisectRequest, BisectResult, bisect};
use crate::commands::{Context, LaneSelection};
use crate::config::Amount;
use crate::evidence::receipt::ReasonKind;
use crate::report::badge_width;
use crate::support::console::{self, STRONG, paint};
use crate::support::cut;
use crate::support::error::{Exit, Result};
use crate::support::version::Version;

/// The most versions without a result that the text names.
const MOST_NAMED: usize = 10;

/// Find the first version of a tool on which a lane fails
///
/// Each try is an ordinary run with a receipt. A result that is known already is not repeated.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag bisect peer                            # Search between the lane's recorded pass and fail
  pretag bisect peer --good 3.1.0 --bad latest  # Give the ends yourself
  pretag bisect live --allow-paid --budget 5    # Let the search spend at most this much")]
pub struct Args {
    /// Name one lane
    lane: String,
    /// Search the versions of this tool [default: the lane's only tool that has a list]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Start from this version, which passes [default: the nearest pass, or the oldest supported version]
    #[arg(long, value_name = "VERSION")]
    good: Option<String>,
    /// End at this version, which fails [default: the highest fail, or the latest version]
    #[arg(long, value_name = "VERSION")]
    bad: Option<String>,
    /// Keep another of the lane's tools at this version
    #[arg(long, value_name = "TOOL@VERSION")]
    with: Vec<String>,
    /// Test this commit with its own config, in a private checkout
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Test that commit with the gates of this one
    #[arg(long, value_name = "REF", requires = "at")]
    config_from: Option<String>,
    /// Run the lane even if it costs money
    #[arg(long)]
    allow_paid: bool,
    /// Run a paid lane even on uncommitted changes, although its results cannot be recorded
    #[arg(long)]
    allow_dirty: bool,
    /// Stop once all tries together have spent this much
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    budget: Option<Amount>,
    /// Set a variable for each try, which the records then disclose
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Put the receipts in this folder [default: pretag-receipts in the repository]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let request = BisectRequest {
        selection: LaneSelection {
            lanes: vec![args.lane],
            with: args.with,
            at: args.at,
            config_from: args.config_from,
            allow_paid: args.allow_paid,
            allow_dirty: args.allow_dirty,
            budget: args.budget,
            set: args.set,
            out: args.out,
            ..LaneSelection::default()
        },
        tool: args.tool,
        good: args.good,
        bad: args.bad,
        trusts_ends: false,
    };
    let result = bisect(&request, context)?;
    match format {
        OutputFormat::Json => print_json(&result)?,
        OutputFormat::Text => console::out(as_text(&result, &request.selection))?,
    }
    Ok(result.exit)
}

fn print_json(result: &BisectResult) -> Result<()> {
    let tried: Vec<_> = result
        .tried
        .iter()
        .map(|tried| {
            json!({
                "version": tried.version,
                "outcome": tried.outcome,
                "failed_need": tried.failed_need,
            })
        })
        .collect();
    let spend = result.lanes.spend();
    console::json(&json!({
        "lane": result.lane,
        "tool": result.tool,
        "summary": summary(result),
        "last_good": result.last_good,
        "first_bad": result.first_bad,
        "tried": tried,
        "untested": result.untested,
        "lanes": lanes_json(&result.lanes),
        "spend": spend.known,
        "spend_incomplete": spend.is_incomplete,
    }))
}

fn as_text(result: &BisectResult, selection: &LaneSelection) -> String {
    let results = &result.lanes;
    let width = badge_width(results.receipts().map(|receipt| receipt.outcome));
    let mut lines: Vec<_> = results
        .0
        .iter()
        .flat_map(|lane| lane_lines(lane, width))
        .collect();
    lines.push(paint(STRONG, summary(result)));
    lines.extend(range_advice(result));
    if results.spend().is_reported() {
        lines.push(format!("Spent {}", results.spend()));
    }
    let mut reasons = results
        .receipts()
        .filter_map(|receipt| receipt.reason.as_ref());
    if !selection.allow_paid && reasons.any(|reason| reason.kind == ReasonKind::NotAuthorised) {
        lines.push(format!("Next: {ALLOW_PAID_ADVICE}"));
    } else if results.receipts().any(|receipt| !receipt.dirty) {
        let command = record_command(result.wants_signatures, selection);
        lines.push(format!("Next: run `{command}` to keep these results"));
    }
    lines.join("\n")
}

/// Says how the range would have to change, if the break lies inside it.
fn range_advice(result: &BisectResult) -> Option<String> {
    if result.ending != BisectEnding::Found || !result.supports_first_bad {
        return None;
    }
    let (good, bad) = (result.last_good.as_ref()?, result.first_bad.as_ref()?);
    let limit = if Version::parse(good) > Version::parse(bad) {
        format!(">={good}")
    } else {
        format!("<{bad}")
    };
    Some(format!(
        "The supported range has {bad} in it, so mend the code, or narrow the range to `{limit}`."
    ))
}

fn summary(result: &BisectResult) -> String {
    let BisectResult { lane, tool, .. } = result;
    let good = result.last_good.as_deref().unwrap_or_default();
    let bad = result.first_bad.as_deref().unwrap_or_default();
    if result.ending == BisectEnding::Found
        && let Some(need) = result.failed_need()
    {
        return format!(
            "{lane} passes on {tool} {good}, and {need}, which {lane} needs, fails on {bad}."
        );
    }
    match result.ending {
        BisectEnding::Found if Version::parse(good) > Version::parse(bad) => {
            format!("{lane} passes from {tool} {good} on, and fails on {bad}.")
        }
        BisectEnding::Found => {
            format!(
                "{tool} {bad} is the first version on which {lane} fails, and {good} is the last on which it passes."
            )
        }
        BisectEnding::BothPass => {
            format!(
                "The ends do not differ: {lane} passes on {tool} {good} too. Give --bad a version that fails."
            )
        }
        BisectEnding::BothFail => {
            format!(
                "The ends do not differ: {lane} fails on both. Give --good a version of {tool} that passes, or look for the cause in the lane itself."
            )
        }
        BisectEnding::Gap => {
            let mut facts = Vec::new();
            facts.extend(
                result
                    .last_good
                    .iter()
                    .map(|good| format!("passes on {good}")),
            );
            facts.extend(result.first_bad.iter().map(|bad| format!("fails on {bad}")));
            facts.push(format!(
                "has no result on {}",
                cut::list(&result.untested, MOST_NAMED)
            ));
            format!(
                "A gap remains among the versions of {tool}: {lane} {}.",
                facts.join(", and ")
            )
        }
    }
}
