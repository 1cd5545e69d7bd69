//! Checks that the workflow's attestations can be made, and will count.

use chrono::TimeDelta;

use super::checks::DoctorFacts;
use super::finding::{Diagnosis, DoctorFinding, ok, problem, unknown};
use crate::config::TrustedWorkflow;
use crate::evidence::trust::RENEW_ROOT;
use crate::github::api::OwnerPlan;

/// GitHub has never replaced its authority for private repositories sooner than this.
const SHORTEST_AUTHORITY_LIFE: TimeDelta = TimeDelta::days(145);

impl DoctorFacts<'_> {
    pub(super) fn signing_findings(&self, trusted: &TrustedWorkflow) -> Vec<DoctorFinding> {
        let mut findings = vec![
            self.check_repository_id(trusted)
                .into_finding("repository-id", None),
            self.check_attestations().into_finding("attestations", None),
        ];
        if self.settings.is_private {
            findings.push(self.check_root().into_finding("trusted-root", None));
        }
        findings
    }

    fn check_repository_id(&self, trusted: &TrustedWorkflow) -> Diagnosis {
        let configured = trusted.repository_id;
        match self.settings.id {
            Some(id) if id == configured => ok("`repository-id` in [trust] is this repository's"),
            Some(id) => problem(
                format!(
                    "`repository-id` in [trust] is {configured}, so no pass from this repository would count"
                ),
                format!("write `repository-id = {id}`"),
            ),
            None => unknown(
                "GitHub did not tell this repository's id",
                format!(
                    "compare `repository-id` in [trust] with `gh api repos/{} --jq .id`",
                    self.repository
                ),
            ),
        }
    }

    fn check_attestations(&self) -> Diagnosis {
        let limit = "a private repository gets attestations only on Enterprise Cloud";
        let alternative =
            "sign with `sign-key-secret` under [workflow], in place of `workflow` in [trust]";
        if !self.settings.is_private || self.settings.plan == OwnerPlan::Enterprise {
            ok("this repository can have attestations")
        } else if self.settings.plan == OwnerPlan::Unknown {
            unknown(
                format!("{limit}, and this token cannot see the plan"),
                format!("on any other plan, {alternative}"),
            )
        } else {
            problem(limit, alternative)
        }
    }

    fn check_root(&self) -> Diagnosis {
        let Some(start) = self.newest_private_authority else {
            return problem("no trusted root is for private repositories", RENEW_ROOT);
        };
        let claim = format!(
            "the newest trusted key for private repositories is from {}",
            start.date_naive()
        );
        if self.now - start < SHORTEST_AUTHORITY_LIFE {
            ok(claim)
        } else {
            unknown(
                format!("{claim}, and GitHub replaces it about twice a year"),
                RENEW_ROOT,
            )
        }
    }
}
