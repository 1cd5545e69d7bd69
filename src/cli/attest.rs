//! The flags of `pretag attest`. Its output is that of `run`.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::output::OutputFormat;
use super::{interview, run};
use crate::commands::Context;
use crate::commands::attest::{AttestRequest, attest};
use crate::evidence::receipt::Outcome;
use crate::support::error::{Exit, Result};

/// Answer a checklist, or waive a lane
///
/// On a terminal and without a result flag, it asks about each item of the checklist. A gate's
/// steps run around its checklist, except with --fail, --blocked or --waive.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag attest modal  # Go through the checklist
  pretag attest 'ui/*' --pass --attach notes.txt
  pretag attest direct/codex --waive --note 'The provider is down; nothing here changed'")]
pub struct Args {
    /// Choose lanes by gate, by id or by glob
    #[arg(value_name = "LANE", required = true)]
    lanes: Vec<String>,
    /// Say that every item of the checklist holds
    #[arg(long, group = "result")]
    pass: bool,
    /// Say that you tried it, and it does not work
    #[arg(long, group = "result")]
    fail: bool,
    /// Say that you could not try it
    #[arg(long, group = "result")]
    blocked: bool,
    /// Release without the lane, which every verdict then discloses
    #[arg(long, group = "result", requires = "note")]
    waive: bool,
    /// Give the result for this commit, such as a backport, by its own config
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Say what you saw, or give your reason
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Say who you are [default: the actor in GitHub Actions, or git's user.name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Publish this file with the receipt, with secrets masked
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Put the receipts in this folder [default: pretag-receipts in the repository]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run the steps of a gate that costs money
    #[arg(long)]
    allow_paid: bool,
    /// Run those steps on uncommitted changes, although the result cannot be recorded
    #[arg(long)]
    allow_dirty: bool,
    /// Set a variable, which the record then discloses
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Give the result for this version of a tool
    #[arg(long, value_name = "TOOL@VERSION")]
    with: Vec<String>,
    /// Keep raw output and scratch data, unredacted, and say where they are
    #[arg(long)]
    keep: bool,
}

impl Args {
    /// clap lets at most one of these flags through.
    fn outcome(&self) -> Option<Outcome> {
        if self.pass {
            Some(Outcome::Pass)
        } else if self.fail {
            Some(Outcome::Fail)
        } else if self.blocked {
            Some(Outcome::Blocked)
        } else if self.waive {
            Some(Outcome::Waived)
        } else {
            None
        }
    }
}

pub fn execute(args: Args, context: &Context, format: OutputFormat) -> Result<Exit> {
    let mut request = AttestRequest {
        outcome: args.outcome(),
        lanes: args.lanes,
        at: args.at,
        note: args.note,
        by: args.by,
        attachments: args.attach,
        out: args.out,
        allow_paid: args.allow_paid,
        allow_dirty: args.allow_dirty,
        set: args.set,
        with: args.with,
        keep: args.keep,
        ..AttestRequest::default()
    };
    if std::io::stdin().is_terminal() {
        request.interview = Some(interview::ask);
    }
    let result = attest(&request, context)?;
    run::print(&result, &request.selection(), format)?;
    Ok(result.exit)
}
