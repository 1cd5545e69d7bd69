//! Brings a job's checkout to the commit that it tests, where that is not the workflow's own.

use super::context::Context;
use crate::github::api::GitHub;
use crate::support::error::{Remedy, Result};
use crate::sys::git::Repo;

/// Puts the files of `commit` into the work tree for the job's setup, except below the `kept`
/// paths. `HEAD` stays where it is.
pub fn show_commit(commit: &str, kept: &[String], context: &Context) -> Result<()> {
    let repo = Repo::discover()?;
    let commit = repo.resolve(commit)?;
    let exclusions: Vec<_> = kept.iter().map(|path| format!(":!{path}")).collect();
    let mut args = vec!["restore", "--source", &commit, "--staged", "--worktree"];
    args.extend(["--", "."]);
    args.extend(exclusions.iter().map(String::as_str));

    // actions/checkout has fetched LFS content for its own commit only, and the lanes get no token.
    // What git fetches here stays in the repository, where the lanes' private checkouts find it.
    let login = GitHub::connect(repo.root(), &context.secrets)?.git_env();
    if repo.has_lfs_files()? {
        let mut fetch = repo.command(&["lfs", "fetch", "origin", &commit]);
        Repo::run_command(fetch.envs(login), &[])
            .remedy("check that the runner has Git LFS, and that the token has `contents: read`")?;
    }
    Repo::run_command(repo.command(&args).env_remove("GIT_LITERAL_PATHSPECS"), &[])?;
    if repo.has_submodules()? {
        repo.run(&["submodule", "update", "--init", "--recursive"])?;
    }
    Ok(())
}
