//! What counts for a verdict: the options that `check` and `seal` share.

use chrono::{DateTime, Utc};

use super::context::JudgedProject;
use super::tool_versions::VersionProbes;
use crate::fingerprint::Project;
use crate::github::api::GitHub;
use crate::github::bot_pr;
use crate::github::history::{OriginAccess, records_deleted_before_clone};
use crate::support::error::Result;
use crate::sys::git::Snapshot;
use crate::verdict::{Evidence, Scope, Verdict};

#[derive(Debug, Default)]
pub struct VerdictOptions {
    /// Lanes that must pass, even if they are advisory or run only on request.
    pub require: Vec<String>,
    pub profile: Option<String>,
    /// Whether to read the open bot pull requests too.
    pub remote: bool,
    /// Whether the command runs in a job, which reaches `origin` with its token.
    pub has_job_token: bool,
    /// Branches or commits whose records count too.
    pub records_from: Vec<String>,
    /// The protected branch or commit whose config and signers apply.
    pub config_from: Option<String>,
    /// The time of the verdict, if not now.
    pub as_of: Option<DateTime<Utc>>,
    /// Whether to ask for the current version of each tracked tool.
    pub latest: bool,
}

impl VerdictOptions {
    pub fn scope(&self) -> Scope {
        Scope {
            profile: self.profile.clone(),
            require: self.require.clone(),
            as_of: self.as_of,
            has_first_rules: false,
        }
    }

    pub fn verdict(&self, project: &Project, evidence: &Evidence) -> Result<Verdict> {
        let scope = self.scope();
        if self.latest {
            let mut probes = VersionProbes::new(project);
            Verdict::for_current_versions(project, evidence, &scope, &mut probes)
        } else {
            Verdict::new(project, evidence, &scope)
        }
    }

    /// Adds the evidence that these options name, and drops what is later than `as_of`.
    /// The bot's pull requests are read if there is a `github`.
    pub async fn extend_evidence(
        &self,
        evidence: &mut Evidence,
        judged: &JudgedProject,
        github: Option<&GitHub>,
    ) -> Result<()> {
        let project = &judged.project;
        for name in &self.records_from {
            let snapshot = Snapshot::of_commit(&project.repo, name)?;
            evidence.follow_renames(project, &snapshot);
            evidence.add_stored(&project.repo, &snapshot, name)?;
        }
        if let Some(protected) = &judged.protected {
            evidence.trust_as_in(protected)?;
        }
        let access = match github {
            Some(github) => OriginAccess::Connected(github),
            None if self.has_job_token => OriginAccess::JobToken,
            None => OriginAccess::OwnGit,
        };
        evidence.add_deleted(records_deleted_before_clone(project, access)?);
        if let Some(github) = github {
            bot_pr::add_unmerged_records(github, project, evidence).await?;
        }
        if let Some(time) = self.as_of {
            evidence.forget_after(time);
        }
        Ok(())
    }
}
