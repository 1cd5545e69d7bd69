use serde_json::json;

use super::workflow::{as_meant, read_text};
use super::{Context, Format};
use crate::github::api::{GitHub, Hidden};
use crate::github::bot_pr::{Origin, branch_in_the_way};
use crate::github::doctor::{Facts, File, Finding, Status};
use crate::github::workflow::demands;
use crate::lanes::Runbook;
use crate::support::console::{self, BAD, FAINT, GOOD, UNSURE, paint};
use crate::support::error::{Error, Exit, Result};
use crate::support::markdown::one_line;
use crate::sys::git::{Repo, Snapshot};

/// Check the repository on GitHub before the first paid run
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag doctor                 Is the workflow pushed, and are its secrets and settings there?
  pretag doctor --format json   Each check, with its status and remedy

It changes nothing. Exit 1: a problem. Exit 3: none seen, but something is unknown.")]
pub struct Args {}

pub async fn execute(_: Args, context: &Context) -> Result<Exit> {
    let repo = Repo::discover()?;
    let runbook = Runbook::read(&repo, context.config.as_deref(), &context.secrets)?;
    let options = &runbook.config.workflow;
    let judge = |found: Option<&str>| -> Result<File> {
        Ok(match found {
            None => File::Absent,
            Some(text) if demands(&repo, &runbook, text)?.is_current => File::Current,
            Some(_) => File::Drifted,
        })
    };
    let found = read_text(&repo.root().join(options.path()));
    let demands = demands(&repo, &runbook, found.as_deref().unwrap_or_default())?;
    let github = GitHub::connect(repo.root(), &context.secrets)?;
    let origin = Origin::new(&repo, &github)?;
    let settings = github
        .settings(options.file_name(), &demands.environments)
        .await?;
    let branch = &settings.default_branch;
    let unread = |error: Error| Hidden {
        cause: error.message().to_owned(),
        is_forbidden: true,
    };
    let pushed = pushed_text(&origin, branch, &demands.path);
    let facts = Facts {
        config: &runbook.config,
        demands: &demands,
        settings: &settings,
        in_checkout: judge(found.as_deref())?,
        on_default_branch: pushed
            .and_then(|text| judge(text.as_deref()))
            .map_err(unread),
        in_the_way: branch_in_the_way(&origin, branch).map_err(unread),
    };
    let findings = facts.findings();
    let worst = findings.iter().map(|it| it.status).max();
    let repository = github.repository.to_string();
    match context.format {
        Format::Json => console::json(
            &json!({ "repository": repository, "status": worst, "checks": findings }),
        )?,
        Format::Text => console::out(text(&findings, &repository))?,
    }
    Ok(match worst {
        Some(Status::Ok) => Exit::Done,
        Some(Status::Problem) => Exit::Failed,
        _ => Exit::Incomplete,
    })
}

fn pushed_text(origin: &Origin, branch: &str, path: &str) -> Result<Option<String>> {
    let name = format!("refs/heads/{branch}");
    if !origin.refs(&[&name])?.contains_key(&name) {
        return Ok(None);
    }
    origin.fetch(&[&name], 1)?;
    let snapshot = Snapshot::of_commit(origin.repo(), &name)?;
    let file = snapshot.get(path).filter(|entry| entry.is_file());
    let content = snapshot.read_all(file.as_slice())?.pop();
    Ok(content.map(|bytes| as_meant(&bytes)))
}

fn text(findings: &[Finding], repository: &str) -> String {
    let mut text = String::new();
    for finding in findings {
        let status = match finding.status {
            Status::Ok => paint(GOOD, "ok     "),
            Status::Unknown => paint(UNSURE, "unknown"),
            Status::Problem => paint(BAD, "problem"),
        };
        text += &format!("{status}  {}\n", one_line(&finding.message));
        if let Some(remedy) = &finding.remedy {
            text += &format!("         {} {}\n", paint(FAINT, "help:"), one_line(remedy));
        }
    }
    let count = |status| findings.iter().filter(|it| it.status == status).count();
    let ok = count(Status::Ok);
    let unknown = count(Status::Unknown);
    let problems = match count(Status::Problem) {
        1 => "1 problem".to_owned(),
        count => format!("{count} problems"),
    };
    format!("{text}\n{repository}: {ok} ok, {problems}, {unknown} unknown.")
}
