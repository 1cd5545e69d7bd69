//! Which server, which repository and whose token.

use std::fmt::{self, Display};
use std::path::Path;
use std::process::Command;

use secrecy::SecretString;
use url::Url;

use crate::redact::{Secret, Secrets};
use crate::sys::git::Repo;

use crate::support::environment::variable;
use crate::support::error::{Error, Result};

const PUBLIC_HOST: &str = "github.com";
const PUBLIC_API: &str = "https://api.github.com";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    pub owner: String,
    pub name: String,
}

impl Repository {
    fn parse(text: &str) -> Option<Self> {
        let (owner, name) = text.split_once('/')?;
        let is_name = |part: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            part.chars().all(allowed) && part.chars().any(|c| c != '.')
        };
        (is_name(owner) && is_name(name)).then(|| Self {
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }
}

impl Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

pub(super) struct Identity {
    pub api: Url,
    pub repository: Repository,
}

impl Identity {
    pub fn find(root: &Path) -> Result<Self> {
        let api = variable("GITHUB_API_URL");
        let repository = match variable("GITHUB_REPOSITORY") {
            Some(text) => Repository::parse(&text).ok_or_else(|| {
                Error::usage(format!("GITHUB_REPOSITORY is `{text}`"))
                    .remedy("set it to OWNER/NAME")
            })?,
            None => origin_repository(root, api.is_some())?,
        };
        let api = crate::support::http::credential_url(api.as_deref().unwrap_or(PUBLIC_API))
            .map_err(|error| error.at("GITHUB_API_URL"))?;
        Ok(Self { api, repository })
    }

    /// Beside `/api/v3` on GitHub Enterprise Server, and below the API's root elsewhere.
    pub fn graphql(&self) -> Url {
        let mut url = self.api.clone();
        let path = self.api.path().trim_end_matches('/');
        url.set_path(&format!(
            "{}/graphql",
            path.strip_suffix("/v3").unwrap_or(path)
        ));
        url
    }

    /// The site that the API belongs to, where git and people go.
    pub fn site(&self) -> String {
        let origin = self.api.origin().ascii_serialization();
        origin.replacen("://api.", "://", 1)
    }
}

/// The token in the environment, guarded from now on.
pub(super) fn environment_token(secrets: &Secrets) -> Result<Option<SecretString>> {
    let mut names = ["GITHUB_TOKEN", "GH_TOKEN"].into_iter();
    names
        .find_map(|name| variable(name).map(|value| guarded(name, value, secrets)))
        .transpose()
}

/// The token that the `gh` command is logged in with, guarded from now on.
pub(super) fn login_token(site: &str, secrets: &Secrets) -> Result<Option<SecretString>> {
    let host = site.split_once("://").map_or(site, |(_, host)| host);
    let asked = Command::new("gh")
        .args(["auth", "token", "--hostname", host])
        .output();
    let answer = asked.ok().filter(|answer| answer.status.success());
    let token = answer.map(|answer| String::from_utf8_lossy(&answer.stdout).trim().to_owned());
    let token = token.filter(|token| !token.is_empty());
    token
        .map(|token| guarded("GH_LOGIN", token, secrets))
        .transpose()
}

fn guarded(name: &str, token: String, secrets: &Secrets) -> Result<SecretString> {
    secrets.learn([Secret::new(name, token.clone().into_bytes())]);
    // octocrab panics on a token that cannot be a header.
    if token.bytes().all(|byte| byte.is_ascii_graphic()) {
        Ok(token.into())
    } else {
        let cause = "has a space, a line break or a non-ASCII character inside it";
        Err(Error::usage(format!("{name} {cause}")).remedy("set it to the token alone"))
    }
}

/// `OWNER/NAME`, to show, on whichever host it is.
pub fn repository_name(root: &Path) -> Option<String> {
    let named = variable("GITHUB_REPOSITORY").and_then(|text| Repository::parse(&text));
    let of_origin = || {
        let remote = Repo::at(root)
            .text(&["config", "--get", "remote.origin.url"])
            .ok()?;
        parse_remote(&remote)
            .filter(|(host, _)| !host.is_empty())
            .map(|(_, repository)| repository)
    };
    named
        .or_else(of_origin)
        .map(|repository| repository.to_string())
}

fn origin_repository(root: &Path, api_is_named: bool) -> Result<Repository> {
    let remote = Repo::at(root)
        .text(&["config", "--get", "remote.origin.url"])
        .ok();
    let Some((host, repository)) = remote.as_deref().and_then(parse_remote) else {
        return Err(Error::usage("cannot tell which GitHub repository this is")
            .remedy("add it as the remote `origin`, or set GITHUB_REPOSITORY to OWNER/NAME"));
    };
    // A guess could send one server's token to another.
    if !api_is_named && !matches!(host.as_str(), PUBLIC_HOST | "ssh.github.com") {
        return Err(
            Error::usage(format!("the remote `origin` is not on {PUBLIC_HOST}")).remedy(format!(
                "set GITHUB_API_URL to its API: https://HOST/api/v3 for GitHub Enterprise Server, \
                 {PUBLIC_API} if the host is an alias"
            )),
        );
    }
    Ok(repository)
}

/// The host and repository of a URL, an `scp`-style address or a path.
fn parse_remote(remote: &str) -> Option<(String, Repository)> {
    let (host, path) = match Url::parse(remote) {
        Ok(url) if url.has_host() => (url.host_str()?.to_owned(), url.path().to_owned()),
        _ => {
            let (login, path) = remote.split_once(':').unwrap_or(("", remote));
            (login.rsplit('@').next()?.to_owned(), path.to_owned())
        }
    };
    let path = path.trim_end_matches('/');
    let mut parts = path.strip_suffix(".git").unwrap_or(path).rsplit('/');
    let name = parts.next()?;
    let owner = parts.next()?;
    let repository = Repository::parse(&format!("{owner}/{name}"))?;
    Some((host.to_ascii_lowercase(), repository))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_names_the_same_repository() {
        for remote in [
            "https://github.com/acme/widget.js",
            "https://GitHub.com/acme/widget.js.git/",
            "https://user:made-up@github.com/acme/widget.js.git",
            "git@github.com:acme/widget.js.git",
            "github.com:acme/widget.js",
            "ssh://git@github.com:22/acme/widget.js.git",
        ] {
            let (host, repository) = parse_remote(remote).unwrap();
            assert_eq!(format!("{host} {repository}"), "github.com acme/widget.js");
        }
    }

    #[test]
    fn a_name_that_would_leave_the_repository_is_refused() {
        for text in ["widget", "acme/", "acme/..", "acme/widget/pulls", "a/b?c"] {
            assert_eq!(Repository::parse(text), None, "{text}");
        }
    }
}
