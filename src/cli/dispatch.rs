use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::json;

use super::selection::Selection;
use super::{Context, Format, results};
use crate::config::RECEIPTS_FOLDER;
use crate::evidence::receipt::{Folder, Found};
use crate::github::api::{Ended, GitHub};
use crate::github::workflow;
use crate::redact::{Redacted, Redactor};
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;

/// Start the workflow on GitHub, follow it, and download its receipts
///
/// Uses GITHUB_TOKEN, GH_TOKEN or the login of `gh`. Exits as `run` would, or with 4 if the
/// workflow itself broke.
#[derive(Debug, clap::Args)]
#[command(mut_arg("exact", |arg| arg.hide(true)), mut_arg("needs_from", |arg| arg.hide(true)))]
#[command(after_help = "\
Examples:
  pretag dispatch --pending --allow-paid     What `check` still wants
  pretag dispatch direct/claude --ref main   One lane, on another branch
  pretag dispatch --at v1.2.0 --pending      That release, with the tools of today
  pretag dispatch --no-wait                  Then, later: pretag show --run ID")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The branch or tag to run [default: the current branch]
    #[arg(long = "ref", value_name = "NAME")]
    reference: Option<String>,
    /// Run only the workflow's plan
    #[arg(long)]
    dry_run: bool,
    /// Return as soon as the run has started
    #[arg(long)]
    no_wait: bool,
    /// Where receipts go [default: pretag-receipts, at the repository root]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["no_wait", "dry_run"])]
    out: Option<PathBuf>,
}

/// What is known about the run so far.
#[derive(Default)]
struct Report {
    id: u64,
    url: Option<String>,
    ended: Option<Ended>,
    found: Found,
    pull_request: Option<(u64, String)>,
}

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let selection = &args.selection;
    if selection.exact || selection.needs_from.is_some() {
        return Err(
            Error::usage("the workflow decides on --exact and --needs-from itself")
                .remedy("leave them out"),
        );
    }
    let project = context.project()?;
    let repo = &project.repo;
    let tested = selection
        .at
        .as_deref()
        .map(|rev| context.project_at(Some(rev)));
    let tested = tested.transpose()?;
    // What is pending is for GitHub's copy to say, which may have newer records.
    if selection
        .plan(tested.as_ref().unwrap_or(&project))?
        .lanes
        .is_empty()
        && !selection.pending
    {
        results::print(&[], Vec::new(), "", context.format)?;
        return Ok(Exit::Incomplete);
    }
    let inputs = args.inputs(repo, &project.redactor())?;
    let reference = args
        .reference
        .clone()
        .map_or_else(|| current_branch(repo), Ok)?;
    let github = GitHub::connect(repo.root(), &context.secrets)?;
    let out = args
        .out
        .clone()
        .unwrap_or(repo.root().join(RECEIPTS_FOLDER));
    let folder = (!args.no_wait && !args.dry_run)
        .then(|| Folder::create(&out))
        .transpose()?;
    warn_about_local_work(&github, repo, &reference).await?;

    let file = project.runbook.config.workflow.file_name();
    let id = github.dispatch(file, &reference, inputs).await?;
    let resume = format!("the run goes on; `pretag show --run {id}` fetches its receipts");
    let report = tokio::select! {
        biased;
        Ok(()) = crate::sys::process::interrupt() => {
            console::note(format!("Stopped following: {resume}"));
            return Ok(Exit::Cancelled);
        }
        report = watch(&github, id, &reference, args.no_wait, folder.as_ref()) => report,
    };
    let report = report.map_err(|error| error.at(format!("lost track ({resume})")))?;
    let (lanes, exit) = report.print(&selection.again("dispatch"), context.format)?;
    Ok(match (lanes, exit) {
        (0, Exit::Incomplete) if folder.is_none() || selection.pending => Exit::Done,
        _ => exit,
    })
}

impl Args {
    /// Only what differs from the workflow's defaults.
    fn inputs(
        &self,
        repo: &Repo,
        redactor: &Redactor,
    ) -> Result<IndexMap<&'static str, Redacted<String>>> {
        let selection = &self.selection;
        let flag = |on: bool| if on { "true" } else { "" }.to_owned();
        // Any other name may mean another commit on GitHub, or none.
        let at = selection.at.as_ref().map(|rev| {
            match repo.run(&[
                "show-ref",
                "--verify",
                "--quiet",
                &format!("refs/tags/{rev}"),
            ]) {
                Ok(_) => Ok(rev.clone()),
                Err(_) => repo.resolve(rev),
            }
        });
        let inputs = [
            ("lanes", shell_words::join(&selection.lanes)),
            ("profile", selection.profile.clone().unwrap_or_default()),
            ("pending", flag(selection.pending)),
            ("allow-paid", flag(selection.allow_paid)),
            ("variables", shell_words::join(&selection.set)),
            ("at", at.transpose()?.unwrap_or_default()),
            (
                "budget",
                selection
                    .budget
                    .map(|it| it.to_string())
                    .unwrap_or_default(),
            ),
            ("dry-run", flag(self.dry_run)),
        ];
        let given = inputs.into_iter().filter(|(_, value)| !value.is_empty());
        let checked = given.map(|(name, value)| match redactor.composed(&value) {
            sent if *sent == value => Ok((name, sent)),
            _ => Err(Error::usage(format!(
                "the input {name} holds a secret, and anyone can read a run's inputs"
            ))
            .remedy("list it under the gate's `secrets` instead")),
        });
        checked.collect()
    }
}

fn current_branch(repo: &Repo) -> Result<String> {
    let head = repo
        .text(&["symbolic-ref", "--quiet", "HEAD"])
        .unwrap_or_default();
    let branch = head.strip_prefix("refs/heads/").map(str::to_owned);
    branch.ok_or_else(|| {
        Error::usage("HEAD is on no branch, and GitHub starts a workflow only on a branch or tag")
            .remedy("name one with --ref")
    })
}

async fn warn_about_local_work(github: &GitHub, repo: &Repo, reference: &str) -> Result<()> {
    let local = repo.resolve("HEAD")?;
    let remote = match github.named_object(reference).await {
        // Starting a workflow takes no right to read the contents.
        Err(error) if error.status() == Some(403) => {
            console::warn(format!(
                "this token cannot see which commit of {reference} will run"
            ));
            None
        }
        remote => remote?,
    };
    if let Some(remote) = remote
        && remote != local
        // An annotated tag is an object of its own.
        && repo.resolve(&remote).ok().as_ref() != Some(&local)
    {
        console::warn(format!(
            "GitHub will run {remote:.12} of {reference}, not your local commit {local:.12}"
        ));
    }
    if !repo
        .text(&["status", "--porcelain", "--untracked-files=no"])?
        .is_empty()
    {
        console::warn("your uncommitted changes are not part of the run");
    }
    Ok(())
}

async fn watch(
    github: &GitHub,
    id: u64,
    base: &str,
    no_wait: bool,
    folder: Option<&Folder>,
) -> Result<Report> {
    let run = github.run(id).await?;
    let mut report = Report {
        id,
        url: run.html_url.clone(),
        ..Report::default()
    };
    console::note(format!("Started run {id} on {base}"));
    if !no_wait {
        report.ended = Some(github.follow(run).await?);
    }
    if let Some(folder) = folder {
        report.found = workflow::receipts_of_run(github, id, folder)
            .await?
            .verified();
        match github.pull_for_run_on(base).await {
            Ok(pull) => report.pull_request = pull.map(|pull| (pull.number, pull.url)),
            Err(error) => console::warn(Error::from(error).at("cannot find the pull request")),
        }
    }
    Ok(report)
}

impl Report {
    /// Returns how many lanes have a receipt, and the exit code.
    fn print(&self, again: &str, format: Format) -> Result<(usize, Exit)> {
        // After a re-run, a lane's newest attempt decides.
        let newest = self.found.receipts.iter().map(|stored| {
            (
                &stored.receipt.lane,
                (&stored.receipt, Path::new(&stored.place)),
            )
        });
        let receipts: Vec<_> = IndexMap::<_, _>::from_iter(newest).into_values().collect();
        self.found.refused.iter().for_each(console::error);
        let page = self.url.clone().unwrap_or(format!("run {}", self.id));
        let pull = self.pull_request.as_ref();
        match format {
            Format::Json => console::json(&json!({
                "run": {
                    "id": self.id,
                    "url": self.url,
                    "conclusion": self.ended.as_ref().map(|ended| &ended.conclusion),
                },
                "pull_request": pull.map(|(number, url)| json!({"number": number, "url": url})),
                "lanes": results::as_json(&receipts),
            }))?,
            Format::Text => {
                console::out(format!("Run: {page}"))?;
                if !receipts.is_empty() {
                    let merge = pull.map(|(_, url)| format!("review and merge {url}"));
                    results::print(&receipts, Vec::from_iter(merge), again, format)?;
                }
            }
        }
        Ok((receipts.len(), self.exit(results::exit(&receipts), &page)))
    }

    /// The lanes decide, unless the workflow broke in a way that their receipts do not explain.
    fn exit(&self, by_lanes: Exit, page: &str) -> Exit {
        let broken = self
            .ended
            .as_ref()
            .filter(|ended| ended.conclusion != "success");
        let unexplained = broken.filter(|ended| {
            by_lanes == Exit::Done
                || self.found.receipts.is_empty()
                || ended.conclusion == "cancelled"
                || ended.failed_jobs.iter().any(|job| job == "record")
        });
        if let Some(Ended {
            conclusion,
            failed_jobs,
        }) = unexplained
        {
            let jobs = failed_jobs
                .iter()
                .map(|job| format!(", in {job}"))
                .collect::<String>();
            let broke = Error::internal(format!("the run ended as {conclusion}{jobs}"));
            console::error(&broke.remedy(format!("read the log at {page}")));
        }
        match (by_lanes, unexplained) {
            (_, Some(ended)) if ended.conclusion == "cancelled" => Exit::Cancelled,
            (Exit::Failed, _) => Exit::Failed,
            (_, None) if self.found.refused.is_empty() => by_lanes,
            _ => Exit::Internal,
        }
    }
}
