//! Works out which repository pretag is in, and which server has it.

use std::fmt::{self, Display};
use std::path::Path;

use url::Url;

use crate::support::environment::variable;
use crate::support::error::{Error, Result};
use crate::support::http::credential_url;
use crate::sys::git::Repo;

const PUBLIC_HOST: &str = "github.com";
const PUBLIC_API: &str = "https://api.github.com";

/// The name of a repository on GitHub. It is shown as `OWNER/NAME`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repository {
    pub owner: String,
    pub name: String,
}

impl Repository {
    fn parse(text: &str) -> Option<Self> {
        let (owner, name) = text.split_once('/')?;
        if !is_valid_name(owner) || !is_valid_name(name) {
            return None;
        }
        Some(Self {
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }
}

/// Whether the text is safe as one segment of a URL's path. Dots alone would leave the repository.
fn is_valid_name(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && text.chars().any(|c| c != '.')
}

impl Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// A repository, and the root of the REST API that serves it.
pub(super) struct RepositoryLocation {
    pub api: Url,
    pub repository: Repository,
}

impl RepositoryLocation {
    /// Reads the location from the environment, and falls back on the remote `origin`.
    pub fn find(root: &Path) -> Result<Self> {
        let named_api = variable("GITHUB_API_URL");
        let repository = if let Some(text) = variable("GITHUB_REPOSITORY") {
            Repository::parse(&text).ok_or_else(|| {
                Error::usage(format!("GITHUB_REPOSITORY is `{text}`"))
                    .remedy("set it to OWNER/NAME")
            })?
        } else {
            let remote = RemoteAddress::of_origin(root).ok_or_else(|| {
                Error::usage("cannot tell which GitHub repository this is")
                    .remedy("add it as the remote `origin`, or set GITHUB_REPOSITORY to OWNER/NAME")
            })?;
            // Guessing the API of another host could send one server's token to another.
            if named_api.is_none() {
                remote.require_public_host()?;
            }
            remote.repository
        };
        let api = credential_url(named_api.as_deref().unwrap_or(PUBLIC_API))
            .map_err(|error| error.at("GITHUB_API_URL"))?;
        Ok(Self { api, repository })
    }

    /// GraphQL is beside `/api/v3` on GitHub Enterprise Server, and below the API's root elsewhere.
    pub fn graphql_url(&self) -> Url {
        let api_path = self.api.path().trim_end_matches('/');
        let parent = api_path.strip_suffix("/v3").unwrap_or(api_path);
        let mut url = self.api.clone();
        url.set_path(&format!("{parent}/graphql"));
        url
    }

    /// The site that the API belongs to, which is where git and people go.
    pub fn site(&self) -> String {
        let origin = self.api.origin().ascii_serialization();
        origin.replacen("://api.", "://", 1)
    }
}

/// The repository's `OWNER/NAME` for display, whichever host has it.
pub fn repository_name(root: &Path) -> Option<String> {
    if let Some(text) = variable("GITHUB_REPOSITORY")
        && let Some(repository) = Repository::parse(&text)
    {
        return Some(repository.to_string());
    }
    let remote = RemoteAddress::of_origin(root)?;
    if remote.host.is_empty() {
        return None;
    }
    Some(remote.repository.to_string())
}

/// What the address of a git remote names.
struct RemoteAddress {
    /// The host in lower case. It is empty for a local path.
    host: String,
    repository: Repository,
}

impl RemoteAddress {
    fn of_origin(root: &Path) -> Option<Self> {
        let address = Repo::at(root).run_for_text(&["config", "--get", "remote.origin.url"]);
        Self::parse(&address.ok()?)
    }

    /// Accepts a URL, an `scp`-style address or a path.
    fn parse(address: &str) -> Option<Self> {
        let (host, path) = match Url::parse(address) {
            Ok(url) if url.has_host() => (url.host_str()?.to_owned(), url.path().to_owned()),
            _ => {
                let (login, path) = address.split_once(':').unwrap_or(("", address));
                (login.rsplit('@').next()?.to_owned(), path.to_owned())
            }
        };
        let path = path.trim_end_matches('/');
        let mut segments = path.strip_suffix(".git").unwrap_or(path).rsplit('/');
        let name = segments.next()?;
        let owner = segments.next()?;
        Some(Self {
            host: host.to_ascii_lowercase(),
            repository: Repository::parse(&format!("{owner}/{name}"))?,
        })
    }

    fn require_public_host(&self) -> Result<()> {
        if matches!(self.host.as_str(), PUBLIC_HOST | "ssh.github.com") {
            return Ok(());
        }
        let error = Error::usage(format!("the remote `origin` is not on {PUBLIC_HOST}"));
        Err(error.remedy(format!(
            "set GITHUB_API_URL to its API: https://HOST/api/v3 for GitHub Enterprise Server, \
             {PUBLIC_API} if the host is an alias"
        )))
    }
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
            let RemoteAddress { host, repository } = RemoteAddress::parse(remote).unwrap();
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
