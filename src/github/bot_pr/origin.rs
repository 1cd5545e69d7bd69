//! Reads `origin` with git, into a scratch repository, so that the user's own gains no ref or object.

use std::collections::HashMap;

use crate::github::api::GitHub;
use crate::support::error::{Error, Remedy, Result};
use crate::sys::git::{Repo, Scratch};

const UNREADABLE: &str = "check the remote `origin`, and that the token has `contents: read`";

pub struct Origin<'a> {
    checkout: &'a Repo,
    github: &'a GitHub,
    /// The checkout's git config, which says where `origin` is and how to reach it.
    include: String,
    scratch: Scratch,
}

impl<'a> Origin<'a> {
    pub fn new(checkout: &'a Repo, github: &'a GitHub) -> Result<Self> {
        if checkout.run(&["config", "remote.origin.url"]).is_err() {
            let absent = Error::usage("this repository has no remote `origin`");
            return Err(absent.remedy("add it with `git remote add origin URL`"));
        }
        let config = checkout.text(&["rev-parse", "--git-path", "config"])?;
        Ok(Self {
            include: format!("include.path={}", checkout.root().join(config).display()),
            scratch: Scratch::like(checkout)?,
            checkout,
            github,
        })
    }

    /// Holds what has been fetched.
    pub fn repo(&self) -> &Repo {
        &self.scratch.repo
    }

    /// The commit of each ref that fits one of these patterns.
    pub fn refs(&self, patterns: &[&str]) -> Result<HashMap<String, String>> {
        let listing = self.git(&[&["ls-remote", "origin"], patterns].concat())?;
        let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(pairs
            .map(|(id, name)| (name.to_owned(), id.to_owned()))
            .collect())
    }

    pub fn default_branch(&self) -> Result<Option<String>> {
        let listing = self.git(&["ls-remote", "--symref", "origin", "HEAD"])?;
        let name = listing.strip_prefix("ref: refs/heads/");
        Ok(name
            .and_then(|name| name.split('\t').next())
            .map(str::to_owned))
    }

    /// Fetches these refs under their own names, each with `depth` commits.
    pub fn fetch(&self, refs: &[&str], depth: i32) -> Result<()> {
        let depth = format!("--depth={depth}");
        let specs: Vec<_> = refs.iter().map(|name| format!("+{name}:{name}")).collect();
        let mut args = vec![
            "fetch",
            "-q",
            &depth,
            "--refmap=",
            "--update-head-ok",
            "--no-filter",
        ];
        args.extend([
            "--no-tags",
            "--no-prune",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "origin",
        ]);
        args.extend(specs.iter().map(String::as_str));
        self.git(&args).map(drop)
    }

    /// From the checkout's folder, since the address of `origin` may be relative to it.
    fn git(&self, args: &[&str]) -> Result<String> {
        let settings = [
            self.include.as_str(),
            "core.hooksPath=/dev/null",
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=60",
        ];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
        let mut command = self
            .checkout
            .command(&settings.chain(args.iter().copied()).collect::<Vec<_>>());
        command
            .env("GIT_DIR", self.repo().root().join(".git"))
            .envs(self.github.git_env());
        let output = Repo::finish(&mut command, &[]).remedy(UNREADABLE)?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}
