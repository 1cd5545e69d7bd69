//! A temporary repository, for work that must leave the user's checkout untouched.

use std::fs;
use std::path::PathBuf;

use super::{Repo, Snapshot};
use crate::support::error::{Cause, Remedy, Result};
use crate::support::files;
use crate::sys::process::{Janitor, PrivateFolder};

pub struct Scratch {
    pub repo: Repo,
    _folder: PrivateFolder,
}

impl Scratch {
    /// An empty one that can hold the objects of `source`.
    pub fn like(source: &Repo) -> Result<Self> {
        let make = || Janitor::start()?.folder(&files::real(std::env::temp_dir())?);
        let _folder = make()
            .or_internal(|| "cannot make a temporary folder")
            .remedy(SPACE)?;
        let repo = Repo::at(_folder.path());
        repo.init_like(source)?;
        repo.run(&["config", "core.hooksPath", "/dev/null"])?;
        Ok(Self { repo, _folder })
    }

    /// With the snapshot's commit as HEAD, and its files checked out or copied.
    pub fn copy_of(snapshot: &Snapshot) -> Result<Self> {
        let scratch = Self::like(&snapshot.repo)?;
        let source = &snapshot.repo;
        let from = source.root();
        let to = scratch.repo.root();
        scratch.repo.borrow_objects(source)?;
        let copy = || {
            for entry in snapshot.entries.iter().filter(|_| snapshot.is_work_tree) {
                let from = from.join(entry.name());
                let to = to.join(entry.name());
                fs::create_dir_all(to.parent().unwrap_or(&to))?;
                match from.symlink_metadata() {
                    Ok(stat) if stat.is_file() => drop(fs::copy(from, to)?),
                    Ok(stat) if stat.is_symlink() => files::link(from.read_link()?, to)?,
                    // A submodule, or a file that a sparse checkout leaves out.
                    _ => {}
                }
            }
            Ok::<_, std::io::Error>(())
        };
        copy()
            .or_internal(|| "cannot copy the repository's files")
            .remedy(SPACE)?;
        let mode = if snapshot.is_work_tree {
            "--mixed"
        } else {
            "--hard"
        };
        let mut reset = scratch
            .repo
            .command(&["reset", "-q", mode, &snapshot.commit]);
        Repo::finish(reset.env("GIT_LFS_SKIP_SMUDGE", "1"), &[])?;
        Ok(scratch)
    }

    /// The id of a tree with every file that is there now and not ignored.
    pub fn tree(&self) -> Result<String> {
        self.repo.run(&["-c", "core.safecrlf=false", "add", "-A"])?;
        self.repo.text(&["write-tree"])
    }
}

impl Repo {
    /// Makes this folder an empty repository with the hash function of `source`.
    pub(super) fn init_like(&self, source: &Self) -> Result<()> {
        let format = source.text(&["rev-parse", "--show-object-format"])?;
        let format = format!("--object-format={format}");
        self.run(&["init", "-q", "--template=", &format]).map(drop)
    }

    /// Lets this repository read every object of `source`, without copying one.
    pub(super) fn borrow_objects(&self, source: &Self) -> Result<()> {
        let common = source.common_folder()?;
        let own = self.root().join(".git");
        let borrow = || {
            let objects = common.join("objects").into_os_string();
            fs::write(
                own.join("objects/info/alternates"),
                objects.as_encoded_bytes(),
            )?;
            if common.join("shallow").exists() {
                fs::copy(common.join("shallow"), own.join("shallow"))?;
            }
            Ok::<_, std::io::Error>(())
        };
        (borrow().or_internal(|| "cannot write a temporary repository")).remedy(SPACE)
    }

    /// The `.git` folder that all of its work trees share.
    pub(super) fn common_folder(&self) -> Result<PathBuf> {
        Ok(self
            .root()
            .join(self.text(&["rev-parse", "--git-common-dir"])?))
    }
}

const SPACE: &str =
    "free some space, or point TMPDIR (on Windows, TMP) at a folder that you can write to";
