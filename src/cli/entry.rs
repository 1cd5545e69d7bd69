//! The program's entry point, and the options that every command takes.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, Parser, Subcommand};

use super::output::OutputFormat;
use super::runtime::{block_on, open_context};
use super::{
    action, attest, bisect, check, completions, demo, dispatch, doctor, init, plan, record, redact,
    retract, run, schema, seal, show, site, verify, workflow,
};
use crate::commands::Context;
use crate::support::console;
use crate::support::error::{ErrorContext, Exit, Remedy, Result};
use crate::sys::jq;
use crate::sys::process::{janitor, keeper};

/// pretag runs the release checks that cost money, need real keys or need a person. It keeps
/// their results in git, and says whether a commit may be tagged.
#[derive(Debug, Parser)]
#[command(name = "pretag", version, max_term_width = 0, after_help = EXAMPLES)]
struct Cli {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = GLOBAL)]
    directory: Option<PathBuf>,
    /// Read this config file [default: pretag.toml or .github/pretag.toml in the repository]
    #[arg(long, global = true, value_name = "FILE", help_heading = GLOBAL)]
    config: Option<PathBuf>,
    /// Write the results to stdout in this format
    #[arg(long, global = true, default_value = "text", help_heading = GLOBAL)]
    format: OutputFormat,
    /// Trace git calls, requests and processes on stderr
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = GLOBAL)]
    verbose: u8,
    /// Choose when to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = GLOBAL)]
    color: ColorChoice,
    #[command(subcommand)]
    command: Command,
}

const GLOBAL: &str = "Global options";

const EXAMPLES: &str = "\
Examples:
  pretag demo              # See it work, with no network and no key
  pretag run --allow-paid  # Run every gate
  pretag record            # Turn the receipts into records and update the matrix
  pretag check             # Ask whether this commit may be tagged
  pretag seal v1.2.0       # Store that verdict under the release's name

Exit codes:
  0    The command did its work, and nothing failed
  1    A lane failed, or the commit is not ready
  2    The command line, the config or the input is wrong
  3    Nothing failed, but a lane was blocked or skipped
  4    pretag could not do its own work
  130  The command was cancelled";

#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Workflow(workflow::Args),
    Doctor(doctor::Args),
    Plan(plan::Args),
    Run(run::Args),
    Bisect(bisect::Args),
    Attest(attest::Args),
    Record(record::Args),
    Retract(retract::Args),
    Check(check::Args),
    Seal(seal::Args),
    Dispatch(dispatch::Args),
    Show(show::Args),
    Site(site::Args),
    Verify(verify::Args),
    Redact(redact::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

/// Runs the command that this process's arguments name, and returns its exit code.
pub fn main() -> ExitCode {
    // pretag starts copies of itself as helpers, and names their role in the first argument.
    let ended = match std::env::args_os().nth(1) {
        Some(role) if role == jq::ROLE => return jq::serve(),
        Some(role) if role == keeper::ROLE => return keeper::serve(),
        Some(role) if role == janitor::ROLE => return janitor::serve(),
        Some(role) if role == action::ROLE => action::serve(),
        _ => start(Cli::parse()),
    };
    let exit = ended.unwrap_or_else(|error| {
        console::error(&error);
        error.exit()
    });
    console::flush();
    ExitCode::from(exit.code())
}

fn start(cli: Cli) -> Result<Exit> {
    let context = open_context(cli.config, cli.color, cli.verbose)?;
    if let Some(directory) = &cli.directory {
        std::env::set_current_dir(directory)
            .or_usage(|| format!("cannot enter {}", directory.display()))
            .remedy("give -C a folder that exists")?;
    }
    block_on(execute(cli.command, &context, cli.format))
}

async fn execute(command: Command, context: &Context, format: OutputFormat) -> Result<Exit> {
    match command {
        Command::Demo(args) => demo::execute(args, context, format).await,
        Command::Init(args) => init::execute(args, context, format),
        Command::Workflow(args) => workflow::execute(args, context, format),
        Command::Doctor(_) => doctor::execute(context, format).await,
        Command::Plan(args) => plan::execute(args, context, format),
        Command::Run(args) => run::execute(args, context, format),
        Command::Bisect(args) => bisect::execute(args, context, format),
        Command::Attest(args) => attest::execute(args, context, format),
        Command::Record(args) => record::execute(args, context, format).await,
        Command::Retract(args) => retract::execute(args, context, format).await,
        Command::Check(args) => check::execute(args, context, format).await,
        Command::Seal(args) => seal::execute(args, context, format).await,
        Command::Dispatch(args) => dispatch::execute(args, context, format).await,
        Command::Show(args) => show::execute(args, context, format).await,
        Command::Site(args) => site::execute(args, context, format),
        Command::Verify(args) => verify::execute(args, context, format),
        Command::Redact(args) => redact::execute(args, context, format),
        Command::Schema(args) => schema::execute(args),
        Command::Completions(args) => completions::execute(args, Cli::command(), context, format),
    }
}
