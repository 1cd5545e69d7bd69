use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::selection::Selection;
use super::{Context, interview, results};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{Outcome, current_user};
use crate::lanes::{Need, Planned};
use crate::run::{Answer, Attested, Options, Performer, Person, Session, run_plan};
use crate::support::error::{Cause, Error, Exit, Remedy, Result};

const ATTACHMENT_LIMIT: u64 = 64 << 20;
const NOTE_LIMIT: usize = 4000;

/// Write down a person's result as a receipt
///
/// On a terminal and without a result flag, it asks about each item of the checklist. A gate's
/// steps run around its checklist, except with --fail, --blocked or --waive.
#[derive(Debug, Default, clap::Args)]
#[command(after_help = "\
Examples:
  pretag attest modal                            Go through the checklist
  pretag attest 'ui/*' --pass --attach notes.txt
  pretag attest direct/codex --waive --note 'The provider is down; nothing here changed'")]
pub struct Args {
    /// A lane's id, a leading part of one, or a glob
    #[arg(value_name = "LANE", required = true)]
    pub lanes: Vec<String>,
    /// Every item of the checklist holds (checklist gates only)
    #[arg(long, group = "result")]
    pub pass: bool,
    /// It was tried, and does not work
    #[arg(long, group = "result")]
    pub fail: bool,
    /// It could not be tried
    #[arg(long, group = "result")]
    pub blocked: bool,
    /// Release without it; disclosed by every `check`
    #[arg(long, group = "result", requires = "note")]
    pub waive: bool,
    /// What you saw, or why
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// Who says so [default: the actor in Actions, else git's user.name]
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    /// A file to publish with the receipt, redacted
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// Where receipts go [default: pretag-receipts, at the repository root]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Run the steps of a gate that costs money
    #[arg(long)]
    pub allow_paid: bool,
    /// Give a variable a value; disclosed in the record
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Keep raw output and scratch data, unredacted, and say where they are
    #[arg(long)]
    pub keep: bool,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let project = context.project()?;
    let out = args
        .out
        .clone()
        .unwrap_or(project.repo.root().join(RECEIPTS_FOLDER));
    let selection = Selection {
        lanes: args.lanes.clone(),
        set: args.set.clone(),
        exact: true,
        attesting: true,
        allow_paid: args.allow_paid,
        out: args.out.clone(),
        needs_from: Some(out.clone()),
        ..Selection::default()
    };
    let plan = selection.plan(&project)?;
    let stated = [
        (args.fail, Outcome::Fail),
        (args.blocked, Outcome::Blocked),
        (args.waive, Outcome::Waived),
    ];
    let stated = stated
        .into_iter()
        .find_map(|(given, outcome)| given.then_some(outcome));
    if stated.is_none() {
        plan.lanes
            .iter()
            .try_for_each(|planned| args.may_pass(planned))?;
    }
    let word = args.attested(stated.unwrap_or(Outcome::Pass), current_user(&project.repo))?;
    let performer = match stated {
        Some(_) => Performer::Word(word),
        None => Performer::Person(args.person(word)),
    };

    let lanes: Vec<_> = plan.lanes.iter().map(|planned| planned.lane).collect();
    let session = Session::open(
        &project,
        &lanes,
        &Options {
            out: &out,
            jobs: 1,
            keep: args.keep,
            budget: None,
        },
    )?;
    let finished = tokio::task::block_in_place(|| run_plan(&session, &plan, &performer))?;
    let receipts: Vec<_> = finished
        .iter()
        .map(|lane| (&lane.receipt, lane.path.as_path()))
        .collect();
    let advice = Vec::from_iter(results::to_record(
        &receipts,
        args.out.as_deref(),
        &project.runbook,
    ));
    results::print(
        &receipts,
        advice,
        &selection.again("attest"),
        context.format,
    )?;
    // Writing down what the person said is the job, whatever they said.
    let by_steps = receipts.iter().filter(|(receipt, _)| {
        receipt
            .reason
            .as_ref()
            .is_some_and(|reason| reason.kind.outcome().is_some())
    });
    let by_steps: Vec<_> = by_steps.copied().collect();
    Ok(if session.has_lost_a_login() {
        Exit::Internal
    } else if by_steps.is_empty() {
        Exit::Done
    } else {
        results::exit(&by_steps)
    })
}

impl Args {
    pub fn stating(result: Outcome) -> Self {
        Self {
            pass: result == Outcome::Pass,
            fail: result == Outcome::Fail,
            blocked: result == Outcome::Blocked,
            waive: result == Outcome::Waived,
            ..Self::default()
        }
    }

    /// Refuses, before anything is asked or written, a lane that a person cannot pass.
    fn may_pass(&self, planned: &Planned) -> Result<()> {
        let lane = planned.lane;
        let refuse = |why: &str, remedy: String| Err(Error::usage(why).at(&lane.id).remedy(remedy));
        if !lane.is_checklist() {
            return refuse(
                "this gate has no checklist, so only a run can pass it",
                format!(
                    "use `pretag run {}`; or attest --fail, --blocked or --waive",
                    lane.id
                ),
            );
        }
        if !self.pass && !std::io::stdin().is_terminal() {
            return refuse(
                "there is no terminal to ask on",
                "give --pass, --fail, --blocked or --waive".to_owned(),
            );
        }
        if lane.is_paid() && !lane.steps.is_empty() && !self.allow_paid {
            return refuse(
                "this gate's steps cost money",
                "add --allow-paid".to_owned(),
            );
        }
        if let Some((needed, _)) = planned.needs.iter().find(|(_, need)| *need == Need::Unmet) {
            return refuse(
                &format!("it needs {}, which has no fresh pass", needed.id),
                "run or attest that lane first".to_owned(),
            );
        }
        crate::lanes::Assignments::parse(&self.set)?.check_required(lane)
    }

    fn attested(&self, outcome: Outcome, user: Option<String>) -> Result<Attested> {
        let filled = |text: &Option<String>| {
            text.as_deref()
                .map(str::trim)
                .filter(|t| !t.is_empty())
                .map(String::from)
        };
        let note = filled(&self.note);
        if self.waive && note.is_none() {
            return Err(
                Error::usage("a waiver needs its reason").remedy("say why with --note TEXT")
            );
        }
        if [&self.note, &self.by]
            .into_iter()
            .flatten()
            .any(|text| text.len() > NOTE_LIMIT)
        {
            return Err(
                Error::usage(format!("--note and --by take at most {NOTE_LIMIT} bytes"))
                    .remedy("put the rest in a file, and --attach it"),
            );
        }
        let by = filled(&self.by)
            .or(user)
            .ok_or_else(|| Error::usage("it is not known who attests").remedy("give --by NAME"))?;
        Ok(Attested {
            outcome,
            by,
            note,
            answers: Vec::new(),
            attachments: self
                .attach
                .iter()
                .map(|path| attachment(path))
                .collect::<Result<_>>()?,
        })
    }

    fn person(&self, word: Attested) -> Person {
        let all_hold = self.pass;
        Arc::new(move |lane, items| {
            let answers = if all_hold {
                vec![
                    Answer {
                        outcome: Outcome::Pass,
                        note: None
                    };
                    items.len()
                ]
            } else {
                interview::ask(lane, items)?
            };
            let has = |outcome: &Outcome| answers.iter().any(|answer| answer.outcome == *outcome);
            let outcome = [Outcome::Fail, Outcome::Blocked].into_iter().find(has);
            Some(Attested {
                outcome: outcome.unwrap_or(Outcome::Pass),
                answers,
                ..word.clone()
            })
        })
    }
}

fn attachment(path: &Path) -> Result<(String, Vec<u8>)> {
    let place = || format!("cannot attach {}", path.display());
    let stat = path
        .metadata()
        .or_usage(place)
        .remedy("give --attach a file that exists")?;
    if !stat.is_file() || stat.len() > ATTACHMENT_LIMIT {
        let why = format!(
            "not a regular file of at most {} MiB",
            ATTACHMENT_LIMIT >> 20
        );
        return Err(Error::usage(why)
            .at(place())
            .remedy("attach a smaller file, or a zip of a folder"));
    }
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    Ok((name, std::fs::read(path).or_usage(place)?))
}
