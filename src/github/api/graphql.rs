//! The two writes that need GraphQL, because the REST API lacks them.

use http::Method;
use serde::Deserialize;
use serde_json::Value;

use super::api_error::{ApiError, Failure};
use super::body::{MergeMethod, MutationInput, MutationVariables, RefUpdate, RequestBody};
use super::client::GitHub;
use super::pulls::Pull;
use super::retry::Replay;
use super::route::Route;
use super::wording;

const AUTO_MERGE: &str = "mutation($input: EnablePullRequestAutoMergeInput!) \
    { enablePullRequestAutoMerge(input: $input) { clientMutationId } }";
const UPDATE_REFS: &str =
    "mutation($input: UpdateRefsInput!) { updateRefs(input: $input) { clientMutationId } }";

#[derive(Deserialize)]
struct RepositoryNode {
    node_id: String,
}

impl GitHub {
    pub async fn enable_auto_merge(
        &self,
        pull: &Pull,
        method: MergeMethod,
    ) -> Result<(), ApiError> {
        let input = MutationInput::AutoMerge {
            pull_request_id: &pull.node_id,
            merge_method: method,
        };
        self.mutate(AUTO_MERGE, input).await
    }

    /// Forces a branch to `new`, but only if it still stands at `old`. The REST API has no such
    /// condition, and would overwrite a newer commit.
    pub async fn replace_tip(&self, branch: &str, old: &str, new: &str) -> Result<(), ApiError> {
        let repository: RepositoryNode = self.get(&Route::repository()).await?;
        let input = MutationInput::UpdateRefs {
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

    async fn mutate(&self, query: &'static str, input: MutationInput<'_>) -> Result<(), ApiError> {
        let route = Route::graphql();
        let variables = MutationVariables { input };
        let body = RequestBody::Mutation { query, variables };
        let reply: Value = self
            .write(Method::POST, &route, &body, Replay::Safe)
            .await?;

        // GraphQL refuses with status 200 and a list of errors.
        let messages = wording::listed_errors(&reply);
        let failure = if !messages.is_empty() {
            Failure::Refused {
                status: 200,
                messages,
            }
        } else if !reply["data"].is_object() {
            Failure::Unusable("it holds no data".into())
        } else {
            return Ok(());
        };
        Err(self.error(&Method::POST, &route, failure))
    }
}
