//! Replies with every field that GitHub's OpenAPI description requires.

use serde_json::{Value, json};

use super::REPOSITORY;
use super::pulls::Pull;

pub const NOW: &str = "2026-01-02T03:04:05Z";

/// Adds the fields that nothing reads, given as space-separated names for each value.
pub fn padded(mut object: Value, padding: &[(&str, Value)]) -> Value {
    for (names, value) in padding {
        for name in names.split_whitespace() {
            object[name] = value.clone();
        }
    }
    object
}

fn user(site: &str) -> Value {
    let links = "url avatar_url events_url followers_url following_url gists_url html_url
        organizations_url received_events_url repos_url starred_url subscriptions_url";
    let user = json!({
        "login": "acme", "id": 1, "node_id": "U", "type": "User",
        "site_admin": false, "gravatar_id": null,
    });
    padded(user, &[(links, site.into())])
}

pub fn repository(site: &str) -> Value {
    let links = "url archive_url assignees_url blobs_url branches_url clone_url collaborators_url
        comments_url commits_url compare_url contents_url contributors_url deployments_url
        downloads_url events_url forks_url git_commits_url git_refs_url git_tags_url git_url
        hooks_url html_url issue_comment_url issue_events_url issues_url keys_url labels_url
        languages_url merges_url milestones_url notifications_url pulls_url releases_url ssh_url
        stargazers_url statuses_url subscribers_url subscription_url svn_url tags_url teams_url
        trees_url";
    let counts = "forks forks_count network_count open_issues open_issues_count size
        stargazers_count subscribers_count watchers watchers_count";
    let flags = "archived disabled fork has_discussions has_downloads has_issues has_pages
        has_projects has_wiki private";
    let repository = json!({
        "id": 1, "node_id": "R", "name": "widget", "full_name": REPOSITORY,
        "owner": user(site), "default_branch": "main",
    });
    let padding = [
        (links, site.into()),
        (counts, 0.into()),
        (flags, false.into()),
        ("created_at pushed_at updated_at", NOW.into()),
        (
            "description homepage language license mirror_url",
            Value::Null,
        ),
    ];
    padded(repository, &padding)
}

pub fn pull(site: &str, pull: &Pull, base_sha: &str) -> Value {
    let side = |name: &str, sha: &str| {
        let label = format!("acme:{name}");
        json!({"label": label, "ref": name, "sha": sha, "repo": repository(site), "user": user(site)})
    };
    let (teams, people): (Vec<_>, Vec<_>) = pull.reviewers.iter().partition(|it| it.contains('/'));
    let person = |login: &String| padded(user(site), &[("login", login.as_str().into())]);
    let team = |name: &String| {
        let texts = "node_id url html_url members_url repositories_url name permission description";
        let team = json!({"id": 1, "slug": name.strip_prefix("acme/"), "type": "organization", "parent": null});
        padded(team, &[(texts, site.into())])
    };
    let people: Vec<_> = people.into_iter().map(person).collect();
    let teams: Vec<_> = teams.into_iter().map(team).collect();
    let auto_merge = pull.auto_merge.as_ref().map(|method| {
        let chosen = json!({"enabled_by": user(site), "merge_method": method.to_lowercase()});
        padded(chosen, &[("commit_title commit_message", "".into())])
    });
    let relations = "comments commits html issue review_comment review_comments self statuses";
    let shown = json!({
        "id": pull.number, "node_id": format!("P{}", pull.number),
        "requested_reviewers": people, "requested_teams": teams, "auto_merge": auto_merge,
        "number": pull.number,
        "html_url": format!("{site}/{REPOSITORY}/pull/{}", pull.number),
        "state": if pull.open { "open" } else { "closed" },
        "title": pull.title, "body": pull.body, "draft": pull.draft,
        "labels": labels(site, &pull.labels),
        "head": side(&pull.head, &pull.head_sha), "base": side(&pull.base, base_sha),
        "merged": pull.merged, "merged_at": pull.merged.then_some(NOW),
        "closed_at": (!pull.open).then_some(NOW),
        "user": user(site), "author_association": "NONE", "mergeable_state": "unknown",
        "_links": padded(json!({}), &[(relations, json!({"href": site}))]),
    });
    let links = "url comments_url commits_url diff_url issue_url patch_url review_comment_url
        review_comments_url statuses_url";
    let padding = [
        (links, site.into()),
        (
            "additions changed_files comments commits deletions review_comments",
            0.into(),
        ),
        ("locked maintainer_can_modify", false.into()),
        ("created_at updated_at", NOW.into()),
        (
            "assignee merge_commit_sha mergeable merged_by milestone",
            Value::Null,
        ),
    ];
    padded(shown, &padding)
}

pub fn review(site: &str) -> Value {
    let review = json!({
        "id": 1, "user": user(site), "state": "APPROVED", "author_association": "NONE",
        "_links": padded(json!({}), &[("html pull_request", json!({"href": site}))]),
    });
    padded(
        review,
        &[(
            "node_id body commit_id html_url pull_request_url",
            site.into(),
        )],
    )
}

pub fn labels(site: &str, names: &[String]) -> Value {
    let label = |name| {
        json!({
            "id": 1, "node_id": "L", "url": site, "name": name, "description": "",
            "color": "ededed", "default": false, "archived_at": null, "archived_by": null,
        })
    };
    names.iter().map(label).collect()
}

pub fn status(site: &str, posted: &Value) -> Value {
    json!({
        "id": 1, "node_id": "S", "url": site, "avatar_url": null, "creator": null,
        "state": posted["state"], "description": posted["description"],
        "target_url": posted["target_url"],
        "context": posted["context"].as_str().unwrap_or("default"),
        "created_at": NOW, "updated_at": NOW,
    })
}
