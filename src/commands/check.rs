//! `pretag check`: says whether a commit may be tagged.

use std::path::PathBuf;

use super::context::Context;
use super::reporting;
use super::sealed_check::sealed_verdict;
use super::verdict_options::VerdictOptions;
use crate::fingerprint::Project;
use crate::github::api::{GitHub, Pull};
use crate::github::workflow::post_status;
use crate::report::CaptionedVerdict;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::verdict::{Evidence, Verdict};

#[derive(Debug, Default)]
pub struct CheckRequest {
    /// The commit to judge, if not the working tree.
    pub rev: Option<String>,
    pub options: VerdictOptions,
    /// Whether to post the verdict as the commit's status.
    pub post_status: bool,
    /// A file to write the verdict to, as a page.
    pub html: Option<PathBuf>,
    /// Whether to add the verdict to the job summary.
    pub job_summary: bool,
    /// A branch whose records count too, with those of its open bot pull request.
    pub once_merged_into: Option<String>,
}

pub struct CheckResult {
    pub verdict: Verdict,
    /// The bot pull request whose records were counted as if it were merged.
    pub unmerged_pull: Option<Pull>,
    /// Why the status could not be posted. The verdict is worth printing all the same.
    pub status_error: Option<Error>,
    project: Project,
}

pub async fn check(request: &CheckRequest, context: &Context) -> Result<CheckResult> {
    let repo = Repo::discover()?;
    let commit = match &request.rev {
        Some(rev) => Some(repo.resolve(rev)?),
        // A status belongs to a commit, never to uncommitted changes.
        None if request.post_status => Some(repo.resolve("HEAD")?),
        None => None,
    };
    let uses_github =
        request.options.remote || request.post_status || request.once_merged_into.is_some();
    let github = if uses_github {
        Some(GitHub::connect(repo.root(), &context.secrets)?)
    } else {
        None
    };

    let mut judged = judge(request, &repo, commit.as_deref(), github.as_ref(), context).await;
    if request.post_status
        && let (Some(github), Some(commit)) = (&github, &commit)
    {
        // An error is posted too, so that an earlier success does not stay on the commit.
        let verdict = match &judged {
            Ok(result) => Ok(result.verdict.clone()),
            Err(error) => Err(error.clone()),
        };
        let profile = request.options.profile.as_deref();
        let posted = post_status(github, commit, profile, &verdict).await;
        if let Ok(result) = &mut judged {
            result.status_error = posted.err();
        }
    }
    judged
}

async fn judge(
    request: &CheckRequest,
    repo: &Repo,
    commit: Option<&str>,
    github: Option<&GitHub>,
    context: &Context,
) -> Result<CheckResult> {
    let options = &request.options;
    // A status is the verdict of now, and so is one that counts an unmerged pull request.
    if let Some(rev) = &request.rev
        && !request.post_status
        && request.once_merged_into.is_none()
        && let Some((verdict, judged)) = sealed_verdict(repo, rev, options, github, context).await?
    {
        return Ok(CheckResult {
            verdict,
            unmerged_pull: None,
            status_error: None,
            project: judged.project,
        });
    }
    let judged = context.judged_project(commit, options.config_from.as_deref())?;
    let project = &judged.project;
    let mut evidence = Evidence::gather(project)?;
    evidence.heed_checkout(project)?;
    let mut unmerged_pull = None;
    if let (Some(base), Some(github)) = (&request.once_merged_into, github) {
        let records = context.bot_pr(project, Some(base)).records().await?;
        evidence.add_records(records, &format!("{base} and its bot pull request"));
        unmerged_pull = github.find_open_bot_pull(base).await?;
    }
    options
        .extend_evidence(&mut evidence, &judged, github)
        .await?;
    let mut verdict = options.verdict(project, &evidence)?;
    if commit.is_none() && verdict.ready && project.snapshot.differs_from_commit()? {
        verdict.require_head(judge_head(options, &mut evidence, context));
    }
    Ok(CheckResult {
        verdict,
        unmerged_pull,
        status_error: None,
        project: judged.project,
    })
}

/// Judges the content of `HEAD` by the working tree's evidence.
fn judge_head(
    options: &VerdictOptions,
    evidence: &mut Evidence,
    context: &Context,
) -> Result<Verdict> {
    let head = context.judged_project(Some("HEAD"), options.config_from.as_deref())?;
    if head.protected.is_none() {
        evidence.trust_as_in(&head.project)?;
    }
    Verdict::new(&head.project, evidence, &options.scope())
}

impl CheckResult {
    /// Writes the page and the job summary, where the request asks for them.
    pub fn write_reports(&self, request: &CheckRequest) -> Result<()> {
        if let Some(path) = &request.html {
            reporting::write_page(&self.captioned(), &self.project, path)?;
        }
        if request.job_summary {
            reporting::add_to_job_summary(&self.captioned(), &self.project)?;
        }
        Ok(())
    }

    fn captioned(&self) -> CaptionedVerdict {
        let mut captioned = reporting::caption(self.verdict.clone(), &self.project, None);
        captioned.unmerged_pull = self.unmerged_pull.as_ref().map(|pull| pull.number);
        captioned
    }

    pub fn exit(self) -> Result<Exit> {
        match self.status_error {
            Some(error) => Err(error),
            None if self.verdict.ready => Ok(Exit::Done),
            None => Ok(Exit::Failed),
        }
    }
}
