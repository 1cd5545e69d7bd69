use std::path::PathBuf;

use super::counting::Counting;
use super::{Context, Format, judging};
use crate::github::api::GitHub;
use crate::github::workflow;
use crate::report;
use crate::sys::git::Repo;

use crate::support::console;
use crate::support::error::{Exit, Result};
use crate::verdict::Evidence;

/// Say whether a commit may be tagged
#[derive(Debug, Default, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The commit to judge [default: the working tree]
    pub rev: Option<String>,
    #[command(flatten)]
    pub counting: Counting,
    /// Post the verdict as a commit status; implies --remote, and HEAD if no commit is named
    #[arg(long, conflicts_with = "as_of")]
    pub status: bool,
    /// Print only the disclosures, as Markdown for release notes
    #[arg(long)]
    pub notes: bool,
    /// Also write the verdict as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// For the action: open the job summary with the verdict.
    #[arg(skip)]
    pub summary: bool,
    /// For the action: also count the records of this branch and of its open bot PR.
    #[arg(skip)]
    pub once_merged_into: Option<String>,
}

const EXAMPLES: &str = "\
Examples:
  pretag check                          Judge the working tree
  pretag check v1.2.0 --notes           What that release should disclose
  pretag check --html verdict.html      The verdict as a page
  pretag check HEAD --profile release   Judge a commit by one profile
  pretag check HEAD~1 --records-from HEAD   Judge the tested commit by the records that followed it
  pretag check HEAD --config-from origin/main   Judge a pull request by the rules of its base
  pretag check --status                  Post the verdict on HEAD as a commit status";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let repo = Repo::discover()?;
    let rev = args.rev.as_deref().or(args.status.then_some("HEAD"));
    let commit = rev.map(|rev| repo.resolve(rev)).transpose()?;
    let github = (args.counting.remote || args.status || args.once_merged_into.is_some())
        .then(|| GitHub::connect(repo.root(), &context.secrets));
    let github = github.transpose()?;
    let scope = args.counting.scope();
    let mut grounds = None;
    let mut unmerged = None;
    let verdict = async {
        let config_from = args.counting.config_from.as_deref();
        let (project, protected) = context.project_under(commit.as_deref(), config_from)?;
        let mut evidence = Evidence::gather(&project)?;
        if let Some((base, github)) = args.once_merged_into.as_deref().zip(github.as_ref()) {
            let records = context.bot_pr(&project, Some(base)).records().await?;
            evidence.add_records(records, &format!("{base} and its bot pull request"));
            if let Some(pull) = github.open_bot_pull(base).await? {
                unmerged = Some(pull.number);
                workflow::runner::output(&project.redactor(), "pull-request-number", pull.number)?;
                workflow::runner::output(&project.redactor(), "pull-request-url", &pull.url)?;
            }
        }
        args.counting
            .complete(&mut evidence, &project, protected.as_ref(), github.as_ref())
            .await?;
        // `run --at` leaves its fails here.
        if commit.is_some() && !args.counting.records_from.is_empty() && scope.as_of.is_none() {
            evidence.add_receipts(&project);
        }
        let (project, evidence) = grounds.insert((project, evidence));
        args.counting.verdict(project, evidence)
    };
    let verdict = verdict.await;
    let posted = match github.as_ref().zip(commit).filter(|_| args.status) {
        Some((github, commit)) => {
            workflow::post_status(github, &commit, scope.profile.as_deref(), &verdict).await
        }
        None => Ok(()),
    };
    let verdict = verdict?;
    let ready = verdict.ready;
    match context.format {
        Format::Json => console::json(&report::check_json(&verdict))?,
        Format::Text if args.notes => console::out(report::disclosure_list(&verdict.disclosures))?,
        Format::Text => console::out(report::check_text(&verdict))?,
    }
    if let Some((project, _)) = grounds
        .as_ref()
        .filter(|_| args.summary || args.html.is_some())
    {
        let mut verdict = judging::caption(verdict, project, None);
        verdict.unmerged_pull = unmerged;
        if let Some(path) = &args.html {
            judging::write_page(&verdict, project, path)?;
        }
        if args.summary {
            judging::summarise(&verdict, project)?;
        }
    }
    // The process is about to end, and freeing each record would take a tenth of its time.
    std::mem::forget(grounds.map(|(project, evidence)| (project.snapshot, evidence)));
    posted?;
    Ok(if ready { Exit::Done } else { Exit::Failed })
}
