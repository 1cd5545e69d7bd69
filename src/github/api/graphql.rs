//! The two writes that the REST API lacks.

use serde::Deserialize;

use super::body::{Input, MergeMethod, RefUpdate};
use super::{ApiError, GitHub, Pull, Route};

const AUTO_MERGE: &str = "mutation($input: EnablePullRequestAutoMergeInput!) \
    { enablePullRequestAutoMerge(input: $input) { clientMutationId } }";
const UPDATE_REFS: &str =
    "mutation($input: UpdateRefsInput!) { updateRefs(input: $input) { clientMutationId } }";

impl GitHub {
    pub async fn enable_auto_merge(
        &self,
        pull: &Pull,
        method: MergeMethod,
    ) -> Result<(), ApiError> {
        let input = Input::AutoMerge {
            pull_request_id: &pull.node_id,
            merge_method: method,
        };
        self.mutate(AUTO_MERGE, input).await
    }

    /// Forces a branch only if it still stands at `old`. REST would overwrite a newer commit.
    pub async fn replace_tip(&self, branch: &str, old: &str, new: &str) -> Result<(), ApiError> {
        #[derive(Deserialize)]
        struct Node {
            node_id: String,
        }
        let repository: Node = self.get(&Route::new("")).await?;
        let input = Input::UpdateRefs {
            repository_id: &repository.node_id,
            ref_updates: [RefUpdate {
                name: format!("refs/heads/{branch}"),
                before_oid: old,
                after_oid: new,
                force: true,
            }],
        };
        self.mutate(UPDATE_REFS, input).await
    }
}
