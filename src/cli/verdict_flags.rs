//! The flags that say what counts for a verdict, which `check` and `seal` share.

use chrono::{DateTime, Utc};

use crate::commands::VerdictOptions;

#[derive(Debug, clap::Args)]
pub struct VerdictFlags {
    /// Insist on this lane, even if it is advisory or runs only on request
    #[arg(long, value_name = "LANE")]
    require: Vec<String>,
    /// Judge only the lanes of this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Also count the fails that wait in open bot pull requests
    #[arg(long)]
    remote: bool,
    /// Also count the records of this branch or commit
    #[arg(long, value_name = "REF")]
    records_from: Vec<String>,
    /// Take the config, the signers and the trusted root from this protected branch or commit
    #[arg(long, value_name = "REF")]
    config_from: Option<String>,
    /// Give the verdict as it was at this time, such as 2026-01-31T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    as_of: Option<DateTime<Utc>>,
    /// Also require a result on the current version of each tracked tool
    #[arg(long, conflicts_with = "as_of")]
    latest: bool,
}

impl From<VerdictFlags> for VerdictOptions {
    fn from(flags: VerdictFlags) -> Self {
        Self {
            require: flags.require,
            profile: flags.profile,
            remote: flags.remote,
            has_job_token: false,
            records_from: flags.records_from,
            config_from: flags.config_from,
            as_of: flags.as_of,
            latest: flags.latest,
        }
    }
}

pub fn parse_time(text: &str) -> Result<DateTime<Utc>, String> {
    match DateTime::parse_from_rfc3339(text.trim()) {
        Ok(time) => Ok(time.to_utc()),
        Err(cause) => Err(format!(
            "{cause}; write it in RFC 3339, like 2026-01-31T12:00:00Z"
        )),
    }
}
