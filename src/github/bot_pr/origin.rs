//! Reads `origin` with git, into a scratch repository, so that the user's own gains no ref or object.

use std::collections::HashMap;

use crate::github::api::GitHub;
use crate::support::error::{Error, Remedy, Result};
use crate::sys::git::{Repo, ScratchRepo};

/// The remote `origin` of a checkout, with a scratch repository for what is fetched from it.
pub struct OriginRemote<'a> {
    checkout: &'a Repo,
    /// Without it, git logs in as the user has set it up.
    github: Option<&'a GitHub>,
    /// A setting that includes the checkout's git config, which says how to reach `origin`.
    include_config: String,
    scratch: ScratchRepo,
}

impl<'a> OriginRemote<'a> {
    pub fn new(checkout: &'a Repo, github: &'a GitHub) -> Result<Self> {
        Self::with_optional_token(checkout, Some(github))
    }

    pub fn with_optional_token(checkout: &'a Repo, github: Option<&'a GitHub>) -> Result<Self> {
        if checkout.run(&["config", "remote.origin.url"]).is_err() {
            let error = Error::usage("this repository has no remote `origin`");
            return Err(error.remedy("add it with `git remote add origin URL`"));
        }
        let config = checkout.run_for_text(&["rev-parse", "--git-path", "config"])?;
        Ok(Self {
            include_config: format!("include.path={}", checkout.root().join(config).display()),
            scratch: ScratchRepo::empty_like(checkout)?,
            checkout,
            github,
        })
    }

    /// The scratch repository, which holds what has been fetched.
    pub fn repo(&self) -> &Repo {
        &self.scratch.repo
    }

    /// Asks for the refs that fit one of these patterns, and returns their commits by full name.
    pub fn refs(&self, patterns: &[&str]) -> Result<HashMap<String, String>> {
        let listing = self.git(&[&["ls-remote", "origin"], patterns].concat())?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(id, name)| (name.to_owned(), id.to_owned()))
            .collect())
    }

    /// The commit at which this branch stands right now, if it exists.
    pub(super) fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        Ok(self.refs(&[&name])?.remove(&name))
    }

    pub(super) fn default_branch(&self) -> Result<Option<String>> {
        let listing = self.git(&["ls-remote", "--symref", "origin", "HEAD"])?;
        let Some(rest) = listing.strip_prefix("ref: refs/heads/") else {
            return Ok(None);
        };
        Ok(rest.split('\t').next().map(str::to_owned))
    }

    /// Fetches these refs under their own names, each with `depth` commits.
    pub fn fetch(&self, refs: &[&str], depth: i32) -> Result<()> {
        let refspecs: Vec<_> = refs.iter().map(|name| format!("+{name}:{name}")).collect();
        self.fetch_refspecs(&refspecs, depth)
    }

    /// Fetches the commit with this id, without its ancestors.
    pub fn fetch_commit(&self, commit: &str) -> Result<()> {
        self.fetch_refspecs(&[commit.to_owned()], 1)
    }

    /// Fetches the commits with these ids, and all their ancestors.
    pub fn fetch_history(&self, commits: &[String]) -> Result<()> {
        self.fetch_refspecs(commits, i32::MAX)
    }

    fn fetch_refspecs(&self, refspecs: &[String], depth: i32) -> Result<()> {
        let depth = format!("--depth={depth}");
        // Most of these options keep the checkout's config from changing what is fetched.
        let mut args = vec![
            "fetch",
            "-q",
            &depth,
            "--refmap=",
            "--update-head-ok",
            "--no-filter",
            "--no-tags",
            "--no-prune",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "origin",
        ];
        args.extend(refspecs.iter().map(String::as_str));
        self.git(&args)?;
        Ok(())
    }

    /// Runs git on the scratch repository, with the token. It runs in the checkout's folder, since
    /// the address of `origin` may be relative to that.
    fn git(&self, args: &[&str]) -> Result<String> {
        let mut all_args = Vec::new();
        for setting in [
            self.include_config.as_str(),
            "core.hooksPath=/dev/null",
            // Give up on a transfer that stalls for a minute.
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=60",
        ] {
            all_args.extend(["-c", setting]);
        }
        all_args.extend(args);
        let mut command = self.checkout.command(&all_args);
        command
            .env("GIT_DIR", self.repo().root().join(".git"))
            .envs(self.github.map(GitHub::git_env).unwrap_or_default());
        let output = Repo::run_command(&mut command, &[])
            .remedy("check the remote `origin`, and that the token has `contents: read`")?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}
