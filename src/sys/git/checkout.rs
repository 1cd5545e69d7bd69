//! Makes a private checkout of one commit, which shares only git's objects with the repository.

use std::fs;
use std::path::Path;

use super::entry::GitEntry;
use super::gaps::DiskGap;
use super::repo::Repo;
use super::settings::GitSetting;
use super::snapshot::Snapshot;
use super::watched_paths::WatchedPaths;
use crate::support::error::{Error, ErrorContext, Remedy, Result};

const UPDATE_SUBMODULES: &str = "run `git submodule update --init --recursive`";

impl Snapshot {
    /// Makes `folder` a repository with this commit checked out, its submodules and LFS content
    /// included. What this machine lacks is fetched.
    pub fn check_out(&self, folder: &Path) -> Result<()> {
        self.write_into(&Repo::at(folder))?;
        require_complete(&self.checked_out_in(folder))
    }

    /// Returns this commit as that of the repository in `folder`.
    pub(super) fn checked_out_in(&self, folder: &Path) -> Self {
        Self {
            repo: Repo::at(folder),
            ..self.clone()
        }
    }

    fn write_into(&self, checkout: &Repo) -> Result<()> {
        let source = &self.repo;
        fs::create_dir_all(checkout.root()).or_internal(|| "cannot make the checkout's folder")?;
        checkout.init_like(source)?;
        checkout.borrow_objects(source)?;
        for setting in source
            .address_settings()
            .iter()
            .chain(&source.filter_settings())
        {
            checkout.run(&["config", &setting.key, &setting.value])?;
        }
        copy_tags(source, checkout)?;

        let args = [
            "checkout",
            "-q",
            "--no-recurse-submodules",
            "--detach",
            &self.commit,
        ];
        run_in_checkout(checkout, source.fetch_settings()?, &args, &[])
            .remedy("make sure that `git checkout` of this commit works in a fresh clone")?;
        for entry in self.entries.iter().filter(|entry| entry.is_submodule()) {
            self.write_submodule(entry, checkout)?;
        }
        Ok(())
    }

    /// Copies a submodule from the user's checkout if that has its commit, and else fetches it.
    fn write_submodule(&self, entry: &GitEntry, checkout: &Repo) -> Result<()> {
        if let Some(commit) = self.submodule_commit(entry) {
            // Only `git submodule status` needs this, and it fails where .gitmodules has no entry.
            let _ = checkout.run(&["submodule", "-q", "init", "--", &entry.path]);
            return commit.write_into(&Repo::at(checkout.root().join(entry.name())));
        }
        let args = [
            "submodule",
            "-q",
            "update",
            "--init",
            "--recursive",
            "--checkout",
            "--",
            &entry.path,
        ];
        run_in_checkout(checkout, self.repo.filter_settings(), &args, &[])
            .map_err(|error| error.at(format!("cannot fetch the submodule {}", entry.path)))
            .remedy(UPDATE_SUBMODULES)
    }
}

fn copy_tags(source: &Repo, checkout: &Repo) -> Result<()> {
    let format = "--format=create %(refname) %(objectname)";
    let instructions = source.run(&["for-each-ref", format, "refs/tags"])?;
    run_in_checkout(
        checkout,
        Vec::new(),
        &["update-ref", "--stdin"],
        &instructions,
    )
}

/// Fails if a file, a submodule or LFS content is missing from a checkout that git just wrote.
fn require_complete(commit: &Snapshot) -> Result<()> {
    let entries: Vec<_> = commit.entries.iter().collect();
    let paths = WatchedPaths::new(commit, &entries)?;
    for (path, gap) in paths.gaps(&paths.stat_all())? {
        match gap {
            DiskGap::LfsPointer => {
                return Err(Error::usage(format!("{path} has no LFS content"))
                    .remedy("run `git lfs install` and `git lfs fetch`"));
            }
            DiskGap::MissingFile | DiskGap::MissingSubmodule => {
                return Err(Error::usage(format!("{path} could not be checked out"))
                    .remedy(UPDATE_SUBMODULES));
            }
            // Git itself wrote these files, so any clone would have them like this.
            DiskGap::EditedSubmodule | DiskGap::ExecutableOnlyOnDisk => {}
        }
    }
    Ok(())
}

/// Runs git with these settings, with all LFS content, and with none of the user's hooks.
fn run_in_checkout(
    checkout: &Repo,
    mut settings: Vec<GitSetting>,
    args: &[&str],
    input: &[u8],
) -> Result<()> {
    let hooks = checkout.root().join(".git/hooks");
    settings.extend([
        GitSetting::new("lfs.fetchinclude", ""),
        GitSetting::new("lfs.fetchexclude", ""),
        GitSetting::new("core.hooksPath", &hooks.display().to_string()),
    ]);

    // The settings go into the environment, because other users can read a command's arguments.
    // They are numbered after those that the environment holds already.
    let mut command = checkout.command(args);
    let inherited_count = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
    let mut count: usize = inherited_count.parse().unwrap_or(0);
    for setting in settings {
        command.env(format!("GIT_CONFIG_KEY_{count}"), setting.key);
        command.env(format!("GIT_CONFIG_VALUE_{count}"), setting.value);
        count += 1;
    }
    command
        .env("GIT_CONFIG_COUNT", count.to_string())
        .env_remove("GIT_LFS_SKIP_SMUDGE");
    Repo::run_command(&mut command, input)?;
    Ok(())
}
