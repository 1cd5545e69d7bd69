use super::{Context, Format};
use crate::check::{Evidence, Report, Scope};
use crate::console;
use crate::error::{Exit, Result};
use crate::git::Repo;
use crate::plan::Project;

/// Say whether a commit may be tagged
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The commit to judge [default: the working tree]
    rev: Option<String>,
    /// Count this lane even if it runs only on request; an advisory lane must then pass
    #[arg(long, value_name = "LANE")]
    require: Vec<String>,
    /// Judge only the lanes of this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Print only the disclosures, as Markdown for release notes
    #[arg(long)]
    notes: bool,
}

const EXAMPLES: &str = "\
Examples:
  pretag check                          Judge the working tree
  pretag check v1.2.0 --notes           What that release should disclose
  pretag check HEAD --profile release   Judge a commit by one profile
  pretag check --status                 Post the verdict on HEAD as a commit status";

pub async fn execute(args: Args, context: &Context) -> Result<Exit> {
    let project = match &args.rev {
        Some(rev) => Project::at_commit(Repo::discover()?, context.config.as_deref(), rev)?,
        None => context.project()?,
    };
    let scope = Scope {
        profile: args.profile,
        require: args.require,
    };
    let report = Report::new(&project, &Evidence::gather(&project)?, &scope)?;
    match context.format {
        Format::Json => console::json(&report)?,
        Format::Text if args.notes => console::out(report.notes())?,
        Format::Text => console::out(&report)?,
    }
    Ok(if report.ready {
        Exit::Done
    } else {
        Exit::Failed
    })
}
