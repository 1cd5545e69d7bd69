//! Picks the command that the action's inputs name, and reports how it ended.

use std::path::PathBuf;

use clap::ColorChoice;

use super::{gate, planning, results};
use crate::cli::output::set_step_output;
use crate::cli::runtime::{block_on, open_context};
use crate::commands::Context;
use crate::github::workflow::ActionInputs;
use crate::github::workflow::runner::summarise;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};

/// pretag's only argument in the action. It is no subcommand, because action.yml is its whole interface.
pub const ROLE: &str = "action";

pub fn serve() -> Result<Exit> {
    let is_debugging = std::env::var_os("RUNNER_DEBUG").is_some_and(|value| value == "1");
    let mut inputs = ActionInputs::from_env();
    let command = inputs.text("command").unwrap_or_default();
    let config = inputs.text("config").map(PathBuf::from);
    let context = open_context(config, ColorChoice::Never, is_debugging.into())?;

    console::start_transcript();
    let ended = block_on(execute(&command, inputs, &context));
    let exit = ended.as_ref().map_or_else(Error::exit, |exit| *exit);
    set_step_output(&context, "exit-code", exit.code())?;

    let mut summary = match command.as_str() {
        // The summary of `run` is made from its receipts.
        "run" => String::new(),
        _ => console::take_transcript(),
    };
    if let Err(error) = &ended {
        console::workflow_command("error", &[("title", "pretag")], &error.to_string());
        summary += &format!("error: {error}\n");
    }
    if !summary.is_empty() {
        summarise(
            &context.secrets.redactor(),
            &format!("pretag {command}"),
            &summary,
        )?;
    }
    ended
}

async fn execute(command: &str, inputs: ActionInputs, context: &Context) -> Result<Exit> {
    match command {
        "plan" => planning::plan(inputs, context).await,
        "checkout" => gate::checkout(inputs, context),
        "copy-to-log" => gate::copy_to_log(inputs),
        "copy-from-logs" => results::copy_from_logs(inputs, context).await,
        "run" => gate::run(inputs, context),
        "record" => results::record(inputs, context).await,
        "issues" => results::issues(inputs, context).await,
        "check" => results::check(inputs, context).await,
        "seal" => results::seal(inputs, context).await,
        other => Err(Error::usage(format!("the input command is `{other}`"))
            .remedy("write install, plan, run, record, check or seal")),
    }
}
