//! The action's `record`, `check` and `seal`.

use std::path::PathBuf;

use super::shared_inputs::receipts_folder;
use super::upload::{require_empty, upload_files};
use crate::cli::output::{OutputFormat, set_pull_request_outputs, set_step_output};
use crate::cli::record::{export_and_print, record_and_print};
use crate::cli::seal::print as print_seal;
use crate::cli::verdict_flags::parse_time;
use crate::commands::check::{self, CheckRequest};
use crate::commands::logged_fails::recover_logged_fails;
use crate::commands::record::{RecordMode, RecordRequest, keep_issues_only};
use crate::commands::release_files::copy_release_files;
use crate::commands::seal::{self, SealRequest};
use crate::commands::signing::{RequestedKey, SigningOptions};
use crate::commands::{Context, VerdictOptions};
use crate::evidence::record::ExpectedReceipts;
use crate::github::workflow::{ActionInputs, PlanHandoff};
use crate::redact::Secret;
use crate::report;
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Exit, Result};

pub async fn record(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let receipts = receipts_folder(&mut inputs);
    let mut request = RecordRequest {
        receipts: vec![receipts.clone()],
        expected_lanes: inputs.words("lanes")?,
        commit: inputs.text("commit"),
        ..RecordRequest::default()
    };
    if let Some(handoff) = PlanHandoff::from_inputs(&mut inputs)? {
        for release in handoff.releases.into_values() {
            request.expected_elsewhere.push(ExpectedReceipts {
                commit: Some(release.commit),
                lanes: release.lanes,
            });
        }
        request.expected_lanes = handoff.lanes;
        request.commit = Some(handoff.commit);
    }
    let to_attest = inputs.text("to-attest").map(PathBuf::from);
    if to_attest.is_some() {
        inputs.finish("record with to-attest")?;
    } else {
        request.through_pr = true;
        request.base = inputs.text("base");
        if inputs.flag("dry-run")? {
            request.mode = RecordMode::DryRun;
        }
        request.signing = signing_options(&mut inputs, context);
        inputs.finish("record")?;
    }
    // download-artifact makes no folder when no job has uploaded anything.
    std::fs::create_dir_all(&receipts).or_usage(|| receipts.display())?;
    match to_attest {
        Some(folder) => export_and_print(&request, &folder, context, OutputFormat::Text),
        None => record_and_print(&request, context, OutputFormat::Text).await,
    }
}

pub async fn copy_from_logs(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let receipts = receipts_folder(&mut inputs);
    let handoff = PlanHandoff::from_inputs(&mut inputs)?.unwrap_or_default();
    inputs.finish("copy-from-logs")?;
    recover_logged_fails(&handoff, &receipts, context).await?;
    Ok(Exit::Done)
}

pub async fn issues(inputs: ActionInputs, context: &Context) -> Result<Exit> {
    inputs.finish("issues")?;
    keep_issues_only(context).await?;
    Ok(Exit::Done)
}

fn signing_options(inputs: &mut ActionInputs, context: &Context) -> SigningOptions {
    let key = inputs.text("sign-key");
    if let Some(key) = &key {
        context
            .secrets
            .learn([Secret::new("SIGN_KEY", key.clone().into())]);
    }
    SigningOptions {
        key: Some(RequestedKey::Job(key.unwrap_or_default().into())),
        bundle: inputs.text("bundle").map(PathBuf::from),
    }
}

pub async fn check(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let request = CheckRequest {
        rev: inputs.text("commit"),
        options: verdict_options(&mut inputs)?,
        post_status: inputs.flag("status")?,
        once_merged_into: inputs.text("base"),
        job_summary: true,
        html: None,
    };
    inputs.finish("check")?;
    if request.post_status && request.options.as_of.is_some() {
        let error = Error::usage("a status is the verdict of now");
        return Err(error.remedy("leave out the input status, or as-of"));
    }
    let ended = check_and_print(&request, context).await;
    set_step_output(context, "ready", matches!(ended, Ok(Exit::Done)))?;
    ended
}

async fn check_and_print(request: &CheckRequest, context: &Context) -> Result<Exit> {
    let result = check::check(request, context).await?;
    set_pull_request_outputs(context, result.unmerged_pull.as_ref())?;
    console::out(report::check_text(&result.verdict))?;
    result.write_reports(request)?;
    result.exit()
}

pub async fn seal(mut inputs: ActionInputs, context: &Context) -> Result<Exit> {
    let Some(tag) = inputs.text("tag") else {
        let error = Error::usage("seal needs the release's name");
        return Err(error.remedy("give it in the input tag"));
    };
    let request = SealRequest {
        tag,
        rev: inputs.text("commit"),
        options: verdict_options(&mut inputs)?,
        unready: inputs.text("unready"),
        through_pr: true,
        base: inputs.text("base"),
        dry_run: inputs.flag("dry-run")?,
    };
    let mut folder = None;
    let mut receipts = None;
    if !request.dry_run {
        folder = inputs.text("files-to").map(PathBuf::from);
    }
    if let Some(folder) = &folder {
        require_empty(folder)?;
        receipts = inputs.text("receipts").map(PathBuf::from);
    }
    inputs.finish("seal")?;

    let result = seal::seal(&request, context).await?;
    let mut exit = print_seal(&result, &request, context, OutputFormat::Text)?;
    // A profile may have no lane that produces a file.
    if let Some(folder) = folder
        && let Some(seal) = result.stored_seal()
        && !seal.produced.is_empty()
    {
        exit = copy_release_files(seal, &folder, receipts.as_deref(), context).await?;
        if exit == Exit::Done {
            upload_files(&folder, context)?;
        }
    }
    Ok(exit)
}

fn verdict_options(inputs: &mut ActionInputs) -> Result<VerdictOptions> {
    let as_of = inputs
        .text("as-of")
        .map(|text| parse_time(&text))
        .transpose();
    let options = VerdictOptions {
        profile: inputs.text("profile"),
        require: inputs.words("lanes")?,
        remote: inputs.flag("remote")?,
        has_job_token: true,
        records_from: inputs.words("records-from")?,
        config_from: inputs.text("config-from"),
        as_of: as_of.map_err(|cause| Error::usage(cause).at("the input as-of"))?,
        latest: inputs.flag("latest")?,
    };
    if options.latest && options.as_of.is_some() {
        let error = Error::usage("pretag cannot ask which version was the latest at another time");
        return Err(error.remedy("leave out the input latest, or as-of"));
    }
    Ok(options)
}
