//! The flags that select lanes, which `plan`, `run` and `dispatch` share.

use std::path::PathBuf;

use crate::commands::LaneSelection;
use crate::config::Amount;

#[derive(Debug, clap::Args)]
pub struct SelectionFlags {
    /// Choose lanes by gate, by id or by glob [default: all that are not `requested`]
    #[arg(value_name = "LANE")]
    lanes: Vec<String>,
    /// Add the lanes of this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Take only the lanes that still lack a result for `check`
    #[arg(long)]
    pending: bool,
    /// Run the lanes that cost money
    #[arg(long)]
    allow_paid: bool,
    /// Start no paid lane or trial once the run has spent this much
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    budget: Option<Amount>,
    /// Set a variable for this run, which the record then discloses
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Test this version of a tool; it may also be a range or `latest`
    #[arg(long, value_name = "TOOL@VERSION")]
    with: Vec<String>,
    /// Test this commit with its own config, in a private checkout
    #[arg(long, value_name = "REV", group = "older")]
    at: Option<String>,
    /// Test each supported release, as --at does
    #[arg(long, group = "older")]
    supported: bool,
    /// Test that commit or those releases with the gates of this commit
    #[arg(long, value_name = "REF", requires = "older")]
    config_from: Option<String>,
    /// Do not add the lanes that the chosen ones need
    #[arg(long)]
    exact: bool,
    /// Take the results of needed lanes from these receipts
    #[arg(long, value_name = "DIR")]
    needs_from: Option<PathBuf>,
}

impl From<SelectionFlags> for LaneSelection {
    fn from(flags: SelectionFlags) -> Self {
        Self {
            lanes: flags.lanes,
            profile: flags.profile,
            pending: flags.pending,
            allow_paid: flags.allow_paid,
            budget: flags.budget,
            set: flags.set,
            with: flags.with,
            at: flags.at,
            supported: flags.supported,
            config_from: flags.config_from,
            exact: flags.exact,
            needs_from: flags.needs_from,
            ..Self::default()
        }
    }
}

/// The flag with which `plan` and `run` act as a schedule of the workflow would.
#[derive(Debug, clap::Args)]
pub struct ScheduleFlag {
    /// Do what the config's schedule would; if there are several, give the cron of one
    #[arg(long, value_name = "CRON", num_args = 0..=1, default_missing_value = "")]
    #[arg(conflicts_with_all = ["lanes", "profile", "pending", "allow_paid", "budget", "set", "with", "older", "exact"])]
    pub schedule: Option<String>,
}

/// The command line that tries again those of the selected lanes that are still wanted.
pub fn retry_command(command: &str, selection: &LaneSelection) -> String {
    let budget = selection.budget.map(|amount| amount.to_string());
    let mut words = vec!["pretag", command];
    if let Some(cron) = &selection.schedule {
        words.push("--schedule");
        if !cron.is_empty() {
            words.push(cron);
        }
    } else if !selection.attesting && (selection.with.is_empty() || selection.pending) {
        words.push("--pending");
    }
    words.extend(selection.lanes.iter().map(String::as_str));
    if let Some(profile) = &selection.profile {
        words.extend(["--profile", profile]);
    }
    if let Some(rev) = &selection.at {
        words.extend(["--at", rev]);
    }
    if selection.supported {
        words.push("--supported");
    }
    if let Some(rev) = &selection.config_from {
        words.extend(["--config-from", rev]);
    }
    if selection.allow_paid {
        words.push("--allow-paid");
    }
    if selection.allow_dirty {
        words.push("--allow-dirty");
    }
    if let Some(amount) = &budget {
        words.extend(["--budget", amount]);
    }
    for assignment in &selection.set {
        words.extend(["--set", assignment]);
    }
    for version in &selection.with {
        words.extend(["--with", version]);
    }
    if let Some(folder) = selection.out.as_ref().and_then(|path| path.to_str()) {
        words.extend(["--out", folder]);
    }
    shell_words::join(words)
}
