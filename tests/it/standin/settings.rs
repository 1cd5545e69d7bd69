//! A repository's settings, each behind the permission that GitHub asks for.

use serde_json::{Value, json};

use super::shapes::{self, NOW, padded};
use super::state::{Answer, Call, Handled, State};

#[derive(Default)]
pub struct Settings {
    /// What the token may not read: `administration`, `secrets`, `environments` or `actions`.
    pub hidden: Vec<&'static str>,
    pub is_actions_off: bool,
    pub requires_pins: bool,
    pub is_private: bool,
    /// The organisation's plan, if the token may see it.
    pub plan: Option<&'static str>,
    /// The access level of `acme/pretag`, if that is private.
    pub action_access: Option<&'static str>,
    /// Default: `all`.
    pub allowed_actions: Option<&'static str>,
    /// Default: `active`.
    pub workflow_state: Option<&'static str>,
    pub secrets: Vec<String>,
    /// `None` for a person's repository.
    pub organisation_secrets: Option<Vec<String>>,
    /// Each with its secrets.
    pub environments: Vec<(&'static str, Vec<String>)>,
}

impl State {
    pub(super) fn repository(&self) -> Value {
        let mut repository = shapes::repository(&self.site);
        repository["private"] = self.settings.is_private.into();
        if self.settings.organisation_secrets.is_some() {
            repository["owner"]["type"] = "Organization".into();
        }
        if !self.denied.contains(&"contents") {
            repository["allow_auto_merge"] = (!self.auto_merges.is_empty()).into();
        }
        repository
    }

    /// What lies outside the repository: its organisation, and the repository of pretag's action.
    pub(super) fn elsewhere(&self, call: &Call) -> Handled {
        let settings = &self.settings;
        let site = self.site.as_str();
        let parts: Vec<_> = call.path.split('/').skip(1).collect();
        let body = match parts[..] {
            ["orgs", "acme"] => organisation(site, settings.plan),
            ["repos", "acme", "pretag"] => {
                let private = settings.action_access.is_some();
                padded(shapes::repository(site), &[("private", private.into())])
            }
            ["repos", "acme", "pretag", "commits", sha] if sha.starts_with("0123") => {
                commit(site, sha)
            }
            ["repos", "acme", "pretag", "commits", _] => {
                return Err(Answer::error(422, "No commit found for SHA"));
            }
            [
                "repos",
                "acme",
                "pretag",
                "actions",
                "permissions",
                "access",
            ] => {
                json!({ "access_level": settings.action_access })
            }
            _ => return Err(Answer::not_found()),
        };
        Ok(Answer::new(200, body))
    }

    /// `None` if that is no setting.
    pub(super) fn setting(&self, parts: &[&str], call: &Call) -> Option<Handled> {
        let settings = &self.settings;
        let shown = |body| Ok(Answer::new(200, body));
        let named = |name: &str| {
            let item = json!({"id": 1, "node_id": "N", "name": name, "created_at": NOW, "updated_at": NOW});
            padded(
                item,
                &[("url html_url badge_url", self.site.as_str().into())],
            )
        };
        let secrets = |names: Option<&Vec<String>>| {
            let names = names.ok_or_else(Answer::not_found)?;
            self.page(
                call,
                Some("secrets"),
                names.iter().map(|it| named(it)).collect(),
            )
        };
        let mut environments = settings.environments.iter();
        let (right, answer) = match parts {
            ["actions", "permissions"] => {
                let allowed = settings.allowed_actions.unwrap_or("all");
                (
                    "administration",
                    shown(
                        json!({"enabled": !settings.is_actions_off, "allowed_actions": allowed, "sha_pinning_required": settings.requires_pins}),
                    ),
                )
            }
            ["actions", "permissions", "workflow"] => {
                let policy = json!({
                    "default_workflow_permissions": "read",
                    "can_approve_pull_request_reviews": !self.forbids_pulls,
                });
                ("administration", shown(policy))
            }
            ["actions", "workflows", file] => {
                let mut workflow = named(file);
                let path = format!(".github/workflows/{file}");
                let pushed = self.git(&["cat-file", "-e", &format!("main:{path}")]);
                workflow["path"] = path.into();
                workflow["state"] = settings.workflow_state.unwrap_or("active").into();
                (
                    "actions",
                    pushed.map_or(Err(Answer::not_found()), |_| shown(workflow)),
                )
            }
            ["actions", "secrets"] => ("secrets", secrets(Some(&settings.secrets))),
            ["actions", "organization-secrets"] => {
                ("secrets", secrets(settings.organisation_secrets.as_ref()))
            }
            ["environments"] => {
                let all = environments.map(|(name, _)| named(name)).collect();
                ("actions", self.page(call, Some("environments"), all))
            }
            ["environments", name, "secrets"] => {
                let found = environments.find(|(it, _)| it.eq_ignore_ascii_case(name));
                ("environments", secrets(found.map(|(_, names)| names)))
            }
            _ => return None,
        };
        Some(if settings.hidden.contains(&right) {
            Err(Answer::error(
                403,
                "Resource not accessible by personal access token",
            ))
        } else {
            answer
        })
    }
}

fn organisation(site: &str, plan: Option<&str>) -> Value {
    let mut shown = json!({ "login": "acme", "node_id": "O", "type": "Organization" });
    if let Some(name) = plan {
        shown["plan"] = json!({ "name": name, "space": 1, "private_repos": 1 });
    }
    let links = "url repos_url events_url hooks_url issues_url members_url public_members_url
        avatar_url html_url";
    let padding = [
        (links, site.into()),
        ("id public_repos public_gists followers following", 1.into()),
        (
            "has_organization_projects has_repository_projects",
            false.into(),
        ),
        ("created_at updated_at", NOW.into()),
        ("description archived_at", Value::Null),
    ];
    padded(shown, &padding)
}

fn commit(site: &str, sha: &str) -> Value {
    let content = json!({
        "url": site, "author": null, "committer": null, "message": "Release", "comment_count": 0,
        "tree": { "sha": sha, "url": site },
    });
    let shown = json!({ "sha": sha, "node_id": "C", "commit": content, "parents": [] });
    let padding = [
        ("url html_url comments_url", site.into()),
        ("author committer", Value::Null),
    ];
    padded(shown, &padding)
}
