//! What action.yml runs: one command, made from the action's inputs, and then the step's outputs
//! and the job summary.

mod gate;
mod planning;
mod results;
mod step;

use std::path::PathBuf;

use clap::ColorChoice;

use super::context::block_on;
use super::{Context, Format};
use crate::github::workflow::Inputs;
use crate::github::workflow::runner::summarise;
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use step::Action;

/// The only argument. It is no subcommand, since action.yml is its whole interface.
pub const ROLE: &str = "action";

pub fn serve() -> Result<Exit> {
    let debugging = std::env::var_os("RUNNER_DEBUG").is_some_and(|value| value == "1");

    let mut inputs = Inputs::from_env();
    let command = inputs.text("command").unwrap_or_default();
    let config = inputs.text("config").map(PathBuf::from);
    let action = Action {
        context: Context::open(config, Format::Text, ColorChoice::Never, debugging.into())?,
    };
    console::keep_results();
    let ended = match command.as_str() {
        "plan" => block_on(action.plan(inputs)),
        "run" => action.run(inputs),
        "record" => action.record(inputs),
        "check" => action.check(inputs),
        "seal" => action.seal(inputs),
        other => Err(Error::usage(format!("the input command is `{other}`"))
            .remedy("write install, plan, run, record, check or seal")),
    };
    let exit = ended.as_ref().map_or_else(Error::exit, |exit| *exit);
    action.output("exit-code", exit.code())?;
    let mut said = match command.as_str() {
        // Its summary is made from the receipts.
        "run" => String::new(),
        _ => console::kept_results(),
    };
    if let Err(error) = &ended {
        console::workflow_command("error", &[("title", "pretag")], &error.to_string());
        said += &format!("error: {error}\n");
    }
    if !said.is_empty() {
        summarise(
            &action.context.secrets.redactor(),
            &format!("pretag {command}"),
            &said,
        )?;
    }
    ended
}
