//! Which lanes a command is about: the flags that `plan` and `run` share.

use std::path::PathBuf;

use super::tool_versions::VersionProbes;
use crate::config::Amount;
use crate::fingerprint::Project;
use crate::lanes::{self, Assignments, Plan, Request};

use crate::support::error::{Exit, Result};

use crate::targets;
use crate::verdict::{self, SelectOptions};

#[derive(Debug, Default, clap::Args)]
pub struct Selection {
    /// A lane's id, a leading part of one, or a glob [default: every lane that is not `requested`]
    #[arg(value_name = "LANE")]
    pub lanes: Vec<String>,
    /// The lanes of this profile, in addition to any that are named
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Only the lanes that `check` still wants
    #[arg(long)]
    pub pending: bool,
    /// Run the lanes that cost money
    #[arg(long)]
    pub allow_paid: bool,
    /// Start no paid lane or trial once the run has spent this much
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    pub budget: Option<Amount>,
    /// Give a variable a value for this run; disclosed in the record
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// Test this commit, with its own config, in a checkout of its own
    #[arg(long, value_name = "REV")]
    pub at: Option<String>,
    /// Add no lane for a need
    #[arg(long)]
    pub exact: bool,
    /// Take the results of needed lanes from these receipts
    #[arg(long, value_name = "DIR")]
    pub needs_from: Option<PathBuf>,
    #[arg(skip)]
    pub attesting: bool,
    /// Where this command's receipts go, if not to the usual folder.
    #[arg(skip)]
    pub out: Option<PathBuf>,
    #[arg(skip)]
    pub briefing: verdict::WorkflowContext,
}

impl Selection {
    /// The command line that tries again those of these lanes that are still wanted.
    pub fn again(&self, command: &str) -> String {
        let budget = self.budget.map(|amount| amount.to_string());
        let mut words = vec!["pretag", command];
        words.extend((!self.attesting).then_some("--pending"));
        words.extend(self.lanes.iter().map(String::as_str));
        words.extend(self.profile.iter().flat_map(|name| ["--profile", name]));
        words.extend(self.at.iter().flat_map(|rev| ["--at", rev]));
        words.extend(self.allow_paid.then_some("--allow-paid"));
        words.extend(budget.iter().flat_map(|amount| ["--budget", amount]));
        words.extend(self.set.iter().flat_map(|pair| ["--set", pair]));
        words.extend(
            self.out
                .iter()
                .flat_map(|path| path.to_str())
                .flat_map(|path| ["--out", path]),
        );
        shell_words::join(words)
    }

    /// The exit code for a plan that has no lane.
    pub fn exit_if_idle(&self, plan: &Plan) -> Option<Exit> {
        let awaits_person = plan.omitted.iter().any(|omitted| omitted.awaits_person);
        let all_done = self.pending && !awaits_person;
        let exit = if all_done {
            Exit::Done
        } else {
            Exit::Incomplete
        };
        plan.lanes.is_empty().then_some(exit)
    }

    pub fn plan<'a>(&self, project: &'a Project) -> Result<Plan<'a>> {
        let request = Request {
            selectors: self.lanes.clone(),
            profile: self.profile.clone(),
            assignments: Assignments::parse(&self.set)?,
            allow_paid: self.allow_paid,
            exact: self.exact,
            attesting: self.attesting,
            ..Request::default()
        };
        lanes::validate(&project.runbook, &request.assignments)?;
        targets::validate(project)?;
        let options = SelectOptions {
            only_pending: self.pending,
            needs_from: self.needs_from.as_deref(),
            out: self.out.as_deref(),
            workflow: &self.briefing,
        };
        verdict::select(project, request, &options, &mut VersionProbes::new(project))
    }
}
