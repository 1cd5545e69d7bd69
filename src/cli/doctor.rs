//! The help and the output of `pretag doctor`.

use serde_json::json;

use super::output::OutputFormat;
use crate::commands::Context;
use crate::commands::doctor::{DoctorResult, doctor};
use crate::github::doctor::DoctorStatus;
use crate::support::console::{self, BAD, FAINT, GOOD, UNSURE, paint};
use crate::support::error::{Exit, Result};
use crate::support::markdown::one_line;

/// Check the repository on GitHub before the first paid run
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  pretag doctor                # Check the workflow, its secrets and the settings
  pretag doctor --format json  # Print each check with its status and remedy

It changes nothing. It exits 1 if it finds a problem, and 3 if it could not see everything.")]
pub struct Args {}

pub async fn execute(context: &Context, format: OutputFormat) -> Result<Exit> {
    let result = doctor(context).await?;
    match format {
        OutputFormat::Json => console::json(&json!({
            "repository": result.repository,
            "status": result.worst_status(),
            "checks": result.findings,
        }))?,
        OutputFormat::Text => console::out(as_text(&result))?,
    }
    Ok(result.exit())
}

fn as_text(result: &DoctorResult) -> String {
    let mut text = String::new();
    for finding in &result.findings {
        let status = match finding.status {
            DoctorStatus::Ok => paint(GOOD, "ok     "),
            DoctorStatus::Unknown => paint(UNSURE, "unknown"),
            DoctorStatus::Problem => paint(BAD, "problem"),
        };
        text += &format!("{status}  {}\n", one_line(&finding.message));
        if let Some(remedy) = &finding.remedy {
            text += &format!("         {} {}\n", paint(FAINT, "help:"), one_line(remedy));
        }
    }
    let ok = count(result, DoctorStatus::Ok);
    let unknown = count(result, DoctorStatus::Unknown);
    let problems = match count(result, DoctorStatus::Problem) {
        1 => "1 problem".to_owned(),
        count => format!("{count} problems"),
    };
    let repository = &result.repository;
    format!("{text}\n{repository}: {ok} ok, {problems}, {unknown} unknown.")
}

fn count(result: &DoctorResult, status: DoctorStatus) -> usize {
    let findings = result.findings.iter();
    findings.filter(|finding| finding.status == status).count()
}
