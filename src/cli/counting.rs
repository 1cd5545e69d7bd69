//! What counts for a verdict: the options that `check` and `seal` share.

use chrono::{DateTime, Utc};

use super::tool_versions::VersionProbes;
use crate::fingerprint::Project;
use crate::github::api::GitHub;
use crate::github::bot_pr;
use crate::support::error::Result;
use crate::sys::git::Snapshot;
use crate::verdict::{Evidence, Scope, Verdict};

#[derive(Debug, Default, clap::Args)]
pub struct Counting {
    /// Count this lane even if it runs only on request; an advisory lane must then pass
    #[arg(long, value_name = "LANE")]
    pub require: Vec<String>,
    /// Judge only the lanes of this profile
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Also read the open bot pull requests: a newer fail there counts
    #[arg(long)]
    pub remote: bool,
    /// Also count the records of this branch or commit
    #[arg(long, value_name = "REF")]
    pub records_from: Vec<String>,
    /// Take the config, the signers and the trusted root from this protected branch or commit
    #[arg(long, value_name = "REF")]
    pub config_from: Option<String>,
    /// The verdict at this time, such as 2026-01-31T12:00:00Z: later records do not count
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub as_of: Option<DateTime<Utc>>,
    /// Also ask for the current version of each tracked tool; a lane with no result for it is stale
    #[arg(long, conflicts_with = "as_of")]
    pub latest: bool,
}

pub fn time(text: &str) -> Result<DateTime<Utc>, String> {
    let parsed = DateTime::parse_from_rfc3339(text.trim()).map(|time| time.to_utc());
    parsed.map_err(|cause| format!("{cause}; write it in RFC 3339, like 2026-01-31T12:00:00Z"))
}

impl Counting {
    pub fn scope(&self) -> Scope {
        Scope {
            profile: self.profile.clone(),
            require: self.require.clone(),
            as_of: self.as_of,
        }
    }

    /// The verdict under these options. With `--latest`, it asks for the tools' current versions.
    pub fn verdict(&self, project: &Project, evidence: &Evidence) -> Result<Verdict> {
        let scope = self.scope();
        if self.latest {
            Verdict::for_current_versions(
                project,
                evidence,
                &scope,
                &mut VersionProbes::new(project),
            )
        } else {
            Verdict::new(project, evidence, &scope)
        }
    }

    /// Adds what these options name, and drops what came too late.
    pub async fn complete(
        &self,
        evidence: &mut Evidence,
        project: &Project,
        protected: Option<&Project>,
        github: Option<&GitHub>,
    ) -> Result<()> {
        for name in &self.records_from {
            let snapshot = Snapshot::of_commit(&project.repo, name)?;
            evidence.follow_renames(project, &snapshot);
            evidence.add_stored(&project.repo, &snapshot, name)?;
        }
        protected.map_or(Ok(()), |protected| evidence.judge_by(protected))?;
        if let Some(github) = github {
            bot_pr::consult(github, project, evidence).await?;
        }
        if let Some(time) = self.as_of {
            evidence.rewind(time);
        }
        Ok(())
    }
}
