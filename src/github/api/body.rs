//! The bodies of all requests that pretag sends to GitHub.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::redact::Redacted;

/// The JSON body of a request. They are all in one type, so that one test can prove that no free
/// text reaches GitHub without passing the redactor.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum RequestBody<'a> {
    NewPull {
        head: &'a str,
        base: &'a str,
        title: &'a Redacted<String>,
        body: &'a Redacted<String>,
        draft: bool,
    },
    PullText {
        body: &'a Redacted<String>,
    },
    Labels {
        labels: &'a [Redacted<String>],
    },
    Reviewers {
        reviewers: Vec<Redacted<String>>,
        team_reviewers: Vec<Redacted<String>>,
    },
    NewIssue {
        title: Redacted<String>,
        body: Redacted<String>,
        labels: [Redacted<String>; 1],
    },
    IssueChange {
        title: Redacted<String>,
        body: Redacted<String>,
        state: IssueState,
    },
    Mutation {
        query: &'static str,
        variables: MutationVariables<'a>,
    },
    Status {
        state: StatusState,
        context: Redacted<String>,
        description: Redacted<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        target_url: Option<Redacted<String>>,
    },
    Dispatch {
        r#ref: &'a str,
        inputs: &'a IndexMap<&'static str, Redacted<String>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        return_run_details: bool,
    },
    Blob {
        content: String,
        encoding: &'static str,
    },
    Tree {
        base_tree: &'a str,
        tree: Vec<TreeEntry<'a>>,
    },
    Commit {
        message: &'a Redacted<String>,
        tree: &'a str,
        parents: &'a [String],
    },
    NewRef {
        r#ref: String,
        sha: &'a str,
    },
    MoveRef {
        sha: &'a str,
        force: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum IssueState {
    Open,
    Closed,
}

/// The state of a commit status.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StatusState {
    Success,
    Failure,
    Error,
}

/// One path that a new git tree changes.
#[derive(Clone, Serialize, JsonSchema)]
pub struct TreeEntry<'a> {
    pub path: &'a str,
    pub mode: String,
    pub r#type: &'static str,
    #[serde(flatten)]
    pub object: TreeObject<'a>,
}

/// What a [`TreeEntry`] puts at its path.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TreeObject<'a> {
    /// Text that GitHub stores as a new blob.
    Content(&'a str),
    /// The id of an object that GitHub has, or `None` to remove the path.
    Sha(Option<String>),
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct MutationVariables<'a> {
    pub input: MutationInput<'a>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum MutationInput<'a> {
    AutoMerge {
        pull_request_id: &'a str,
        merge_method: MergeMethod,
    },
    UpdateRefs {
        repository_id: &'a str,
        ref_updates: [RefUpdate<'a>; 1],
    },
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum MergeMethod {
    Merge,
    Squash,
}

/// A move of a ref that GitHub makes only if the ref still stands at `before_oid`.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RefUpdate<'a> {
    pub name: String,
    pub before_oid: &'a str,
    pub after_oid: &'a str,
    pub force: bool,
}

#[cfg(test)]
mod tests {
    #[test]
    fn all_free_text_has_been_through_the_redactor() {
        let git_names = [
            "base",
            "base_tree",
            "encoding",
            "head",
            "parents",
            "ref",
            "sha",
            "tree",
            "tree.mode",
            "tree.path",
            "tree.sha",
            "tree.type",
        ];
        // Records and pages are redacted as they are made. The rest of a file is the repository's own.
        let files = ["content", "tree.content"];
        // The query is a fixed text, and the rest are git names or ids that GitHub gave.
        let graphql_fields = [
            "query",
            "variables.input.pullRequestId",
            "variables.input.repositoryId",
            "variables.input.refUpdates.name",
            "variables.input.refUpdates.beforeOid",
            "variables.input.refUpdates.afterOid",
        ];
        let mut allowed = [&git_names[..], &files, &graphql_fields].concat();
        allowed.sort();
        assert_eq!(
            crate::redact::plain_strings::<super::RequestBody>(),
            allowed
        );
    }
}
