//! A checkout of one commit that shares only git's objects with the repository that it came from.

use std::fs;
use std::path::Path;

use super::entry::{Entry, fields};
use super::footprint::{Gap, WatchedPaths};
use super::repo::Repo;
use super::snapshot::Snapshot;
use crate::support::error::{Cause, Error, Remedy, Result};

/// What the checkout needs to find its submodules.
const ADDRESSES: &str = r"^(remote\.origin\.url|submodule\..*\.url)$";
/// What it needs to fetch missing content. May hold credentials, so it is not written down.
const LENT: &str = r"^((credential|http|lfs|remote|url)\..*|core\.sshcommand)$";

/// Keys of git's config, with their values.
type Settings = Vec<(String, String)>;

impl Snapshot {
    /// Makes `folder` a repository with this commit checked out, its submodules and LFS content
    /// included. What this machine lacks is fetched.
    pub fn check_out(&self, folder: &Path) -> Result<()> {
        let copy = Repo::at(folder);
        self.write_into(&copy)?;
        let written = Self::new(&copy, self.commit.clone(), false, self.entries.clone());
        let footprint = WatchedPaths::of(&written, &Vec::from_iter(&written.entries))?;
        for (path, gap) in footprint.gaps(&footprint.look())? {
            let (what, remedy) = match gap {
                Gap::Pointer => (
                    "has no LFS content",
                    "run `git lfs install` and `git lfs fetch`",
                ),
                Gap::Absent | Gap::Submodule => ("could not be checked out", SUBMODULES),
                // As git wrote it, so as any clone has it.
                Gap::Edited | Gap::Executable => continue,
            };
            return Err(Error::usage(format!("{path} {what}")).remedy(remedy));
        }
        Ok(())
    }

    fn write_into(&self, copy: &Repo) -> Result<()> {
        let source = &self.repo;
        fs::create_dir_all(copy.root()).or_internal(|| "cannot make the checkout's folder")?;
        copy.init_like(source)?;
        copy.borrow_objects(source)?;
        for (key, value) in [source.settings(ADDRESSES), source.filter_settings()].concat() {
            copy.run(&["config", &key, &value])?;
        }
        let format = "--format=create %(refname) %(objectname)";
        let tags = source.run(&["for-each-ref", format, "refs/tags"])?;
        copy.run_with(Vec::new(), &["update-ref", "--stdin"], &tags)?;
        let switch = [
            "checkout",
            "-q",
            "--no-recurse-submodules",
            "--detach",
            &self.commit,
        ];
        (copy.run_with(source.means_to_fetch()?, &switch, &[]))
            .remedy("make sure that `git checkout` of this commit works in a fresh clone")?;
        let mut submodules = self.entries.iter().filter(|entry| entry.is_submodule());
        submodules.try_for_each(|entry| self.add_submodule(entry, copy))
    }

    fn add_submodule(&self, entry: &Entry, copy: &Repo) -> Result<()> {
        let here = self.repo.submodule(entry);
        if let Some(commit) = here.and_then(|repo| Self::of_commit(&repo, &entry.id).ok()) {
            // Only `git submodule status` needs this, and it fails where .gitmodules has no entry.
            let _ = copy.run(&["submodule", "-q", "init", "--", &entry.path]);
            return commit.write_into(&Repo::at(copy.root().join(entry.name())));
        }
        let update = [
            "submodule",
            "-q",
            "update",
            "--init",
            "--recursive",
            "--checkout",
            "--",
            &entry.path,
        ];
        let fetched = copy.run_with(self.repo.filter_settings(), &update, &[]);
        let place = format!("cannot fetch the submodule {}", entry.path);
        fetched.map_err(|error| error.at(place).remedy(SUBMODULES))
    }
}

const SUBMODULES: &str = "run `git submodule update --init --recursive`";

impl Repo {
    /// Those whose key fits a pattern.
    fn settings(&self, pattern: &str) -> Settings {
        // git fails when there is none.
        let listing = self.run(&["config", "-z", "--get-regexp", pattern]);
        let listing = listing.unwrap_or_default();
        let pairs = fields(&listing).map(String::from_utf8_lossy).map(|pair| {
            let (key, value) = pair.split_once('\n').unwrap_or((&pair, "true"));
            (key.to_owned(), value.to_owned())
        });
        pairs.collect()
    }

    fn filter_settings(&self) -> Settings {
        let settings = self.settings(r"^filter\.").into_iter();
        // `git lfs install --skip-smudge` is about the user's own checkout.
        let whole = |(key, value): (String, String)| {
            if key.starts_with("filter.lfs.") {
                (key, value.replace(" --skip", ""))
            } else {
                (key, value)
            }
        };
        settings.map(whole).collect()
    }

    fn means_to_fetch(&self) -> Result<Settings> {
        let mut settings = self.settings(LENT);
        // Where it is not set, git-lfs finds the content beside the borrowed objects.
        for (_, folder) in settings.iter_mut().filter(|(key, _)| key == "lfs.storage") {
            *folder = self.common_folder()?.join(&*folder).display().to_string();
        }
        Ok(settings)
    }

    /// Runs git with these settings, with all LFS content, and with none of the user's hooks.
    fn run_with(&self, mut settings: Settings, args: &[&str], input: &[u8]) -> Result<()> {
        let hooks = self.root().join(".git/hooks");
        let own = [
            ("lfs.fetchinclude", String::new()),
            ("lfs.fetchexclude", String::new()),
            ("core.hooksPath", hooks.display().to_string()),
        ];
        settings.extend(own.map(|(key, value)| (key.to_owned(), value)));
        // Not as arguments, which other users can read.
        let mut command = self.command(args);
        let given = std::env::var("GIT_CONFIG_COUNT").ok();
        let mut count: usize = given.and_then(|count| count.parse().ok()).unwrap_or(0);
        for (key, value) in settings {
            command.env(format!("GIT_CONFIG_KEY_{count}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        command.env("GIT_CONFIG_COUNT", count.to_string());
        Self::finish(command.env_remove("GIT_LFS_SKIP_SMUDGE"), input).map(drop)
    }
}
