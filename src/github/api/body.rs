//! Everything that pretag sends to GitHub.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::redact::Redacted;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Body<'a> {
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
    Mutation {
        query: &'static str,
        variables: Variables<'a>,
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

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StatusState {
    Success,
    Failure,
    Error,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct TreeEntry<'a> {
    pub path: &'a str,
    pub mode: String,
    pub r#type: &'static str,
    #[serde(flatten)]
    pub object: TreeObject<'a>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TreeObject<'a> {
    Content(&'a str),
    /// `None` removes the path.
    Sha(Option<String>),
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Variables<'a> {
    pub input: Input<'a>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Input<'a> {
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
        let of_git = [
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
        // A fixed text, and the ids that GitHub gave.
        let of_graphql = [
            "query",
            "variables.input.pullRequestId",
            "variables.input.repositoryId",
            "variables.input.refUpdates.name",
            "variables.input.refUpdates.beforeOid",
            "variables.input.refUpdates.afterOid",
        ];
        let mut allowed = [&of_git[..], &files, &of_graphql].concat();
        allowed.sort();
        assert_eq!(crate::redact::plain_strings::<super::Body>(), allowed);
    }
}
