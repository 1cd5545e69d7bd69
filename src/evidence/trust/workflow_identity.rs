//! Decides whether a verified attestation comes from the workflow that `[trust]` names.

use sigstore_verify::crypto::FulcioCiClaims;

use super::signature::Rejection;
use crate::config::{Glob, TrustedWorkflow};

const SERVER: &str = "https://github.com/";

/// What a signing certificate says about the workflow run that it was issued to.
pub struct WorkflowIdentity {
    repository_url: String,
    repository_id: String,
    /// The workflow that signed, as `REPOSITORY_URL/FILE@REF`.
    workflow_url: String,
    /// The ref that the run was started on.
    run_ref: String,
    commit: String,
}

impl WorkflowIdentity {
    pub fn from_claims(claims: &FulcioCiClaims) -> Self {
        Self {
            repository_url: claim_text(&claims.source_repository_uri),
            repository_id: claim_text(&claims.source_repository_identifier),
            workflow_url: claim_text(&claims.build_signer_uri),
            run_ref: claim_text(&claims.source_repository_ref),
            commit: claim_text(&claims.source_repository_digest),
        }
    }

    /// Checks that this is the trusted workflow in `workflow_file`, run at one of `commits`. Returns
    /// its name as `OWNER/REPO/FILE@REF`.
    pub fn check(
        &self,
        trusted: &TrustedWorkflow,
        workflow_file: &str,
        commits: &[&str],
    ) -> Result<String, Rejection> {
        // The id decides, because only it survives a rename or a transfer.
        if self.repository_id != trusted.repository_id.to_string() {
            return Err(format!(
                "is from another repository, {}, with the id {}",
                without_server(&self.repository_url),
                self.repository_id
            ));
        }
        let workflow = without_server(&self.workflow_url);
        let expected_prefix = format!("{}/{workflow_file}@", self.repository_url);
        let Some(workflow_ref) = self.workflow_url.strip_prefix(&expected_prefix) else {
            return Err(format!("is from another workflow, {workflow}"));
        };
        // Both refs matter, because a run on a trusted ref can call the workflow as another ref has it.
        for git_ref in [self.run_ref.as_str(), workflow_ref] {
            if !is_trusted_ref(trusted, git_ref) {
                return Err(format!("is from another ref, {git_ref}"));
            }
        }
        if !commits.contains(&self.commit.as_str()) {
            return Err(format!("is from another commit, {:.12}", self.commit));
        }
        Ok(workflow.to_owned())
    }
}

fn claim_text(claim: &Option<String>) -> String {
    claim.as_deref().unwrap_or("none").to_owned()
}

fn without_server(url: &str) -> &str {
    url.strip_prefix(SERVER).unwrap_or(url)
}

fn is_trusted_ref(trusted: &TrustedWorkflow, git_ref: &str) -> bool {
    trusted
        .refs
        .iter()
        .any(|pattern| Glob::new(pattern).is_ok_and(|glob| glob.matches(git_ref)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORKFLOW: &str = "acme/widget/gates.yml@refs/heads/main";

    fn trusted_run() -> WorkflowIdentity {
        WorkflowIdentity {
            repository_url: format!("{SERVER}acme/widget"),
            repository_id: "7".to_owned(),
            workflow_url: format!("{SERVER}{WORKFLOW}"),
            run_ref: "refs/heads/main".to_owned(),
            commit: "tested".to_owned(),
        }
    }

    /// Checks the trusted run after `change` has been made to it.
    fn check_with(change: impl FnOnce(&mut WorkflowIdentity)) -> Result<String, Rejection> {
        let trusted = TrustedWorkflow {
            repository: "Acme/Widget".to_owned(),
            repository_id: 7,
            refs: vec!["refs/heads/main".to_owned(), "refs/tags/v*".to_owned()],
        };
        let mut run = trusted_run();
        change(&mut run);
        run.check(&trusted, "gates.yml", &["tested", "ran-from"])
    }

    #[test]
    fn the_trusted_workflow_counts_on_any_listed_ref_and_commit() {
        assert_eq!(check_with(|_| {}).unwrap(), WORKFLOW);
        assert!(check_with(|run| run.run_ref = "refs/tags/v1".to_owned()).is_ok());
        assert!(check_with(|run| run.commit = "ran-from".to_owned()).is_ok());
    }

    #[test]
    fn another_repository_does_not_count_even_under_the_same_name() {
        let later_owner = check_with(|run| run.repository_id = "8".to_owned());
        assert_eq!(
            later_owner.unwrap_err(),
            "is from another repository, acme/widget, with the id 8"
        );
    }

    #[test]
    fn another_workflow_or_commit_does_not_count() {
        let workflow = check_with(|run| run.workflow_url = run.workflow_url.replace("gates", "ci"));
        assert!(
            workflow
                .unwrap_err()
                .starts_with("is from another workflow")
        );
        let commit = check_with(|run| run.commit = "other".to_owned());
        assert_eq!(commit.unwrap_err(), "is from another commit, other");
    }

    #[test]
    fn both_the_run_and_the_called_workflow_need_a_trusted_ref() {
        let run = check_with(|run| run.run_ref = "refs/heads/topic".to_owned());
        let called = check_with(|run| run.workflow_url = run.workflow_url.replace("main", "topic"));
        for result in [run, called] {
            assert_eq!(result.unwrap_err(), "is from another ref, refs/heads/topic");
        }
    }

    #[test]
    fn a_certificate_without_claims_does_not_count() {
        let result =
            check_with(|run| *run = WorkflowIdentity::from_claims(&FulcioCiClaims::default()));
        assert_eq!(
            result.unwrap_err(),
            "is from another repository, none, with the id none"
        );
    }
}
