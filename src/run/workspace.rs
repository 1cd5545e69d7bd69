//! A lane's private folders, which go when the lane ends.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::config::Workdir;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::files::TEMPORARY;
use crate::sys::git::Snapshot;
use crate::sys::process::PrivateFolder;

use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::{console, files};

/// Where the XDG folders lie in a scratch HOME.
const XDG_FOLDERS: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
const WINDOWS_FOLDERS: [(&str, &str); 2] = [
    ("APPDATA", r"AppData\Roaming"),
    ("LOCALAPPDATA", r"AppData\Local"),
];

fn home_folders() -> impl Iterator<Item = (&'static str, &'static str)> {
    let of_windows = WINDOWS_FOLDERS.into_iter().filter(|_| cfg!(windows));
    XDG_FOLDERS.into_iter().chain(of_windows)
}

pub struct Workspace {
    /// Readable by its owner alone; holds the folders below and the raw output.
    pub root: PathBuf,
    pub scratch: PathBuf,
    pub temporary: PathBuf,
    /// Only when the lane has a HOME of its own.
    pub home: Option<PathBuf>,
    pub workdir: PathBuf,
    /// The user's checkout, or the lane's own.
    pub repo: PathBuf,
    pub keep: bool,
    _folder: PrivateFolder,
}

/// The folder under which workspaces are made.
pub fn base(needs_isolation: bool) -> Result<PathBuf> {
    let elsewhere = format!("set {TEMPORARY} to a writable folder outside any git repository");
    let base = std::env::temp_dir();
    let usable = tempfile::tempfile_in(&base).and_then(|_| files::real(&base));
    let base = usable
        .or_internal(|| format!("cannot use {}", base.display()))
        .remedy(&elsewhere)?;
    match base
        .ancestors()
        .find(|folder| needs_isolation && folder.join(".git").exists())
    {
        Some(tree) => Err(Error::usage(format!(
            "a scratch folder in {} would lie inside the git work tree {}",
            base.display(),
            tree.display()
        ))
        .remedy(&elsewhere)),
        None => Ok(base),
    }
}

impl Workspace {
    /// With `checkout`, the lane gets that commit's files in place of the project's.
    pub fn create(
        mut folder: PrivateFolder,
        project: &Project,
        checkout: Option<&Snapshot>,
        lane: &Lane,
        own_home: bool,
        keep: bool,
    ) -> io::Result<Self> {
        let root = folder.path().to_owned();
        if keep {
            folder.keep();
        }
        let repo = checkout.map_or(project.repo.root().to_owned(), |_| root.join("checkout"));
        let workspace = Self {
            scratch: root.join("scratch"),
            temporary: root.join("tmp"),
            home: own_home.then(|| root.join("home")),
            workdir: match lane.settings.workdir.unwrap_or_default() {
                Workdir::Repo | Workdir::Checkout => repo.clone(),
                Workdir::Scratch => root.join("scratch"),
            },
            repo,
            root,
            keep,
            _folder: folder,
        };
        fs::create_dir(&workspace.scratch)?;
        fs::create_dir(&workspace.temporary)?;
        if let Some(home) = &workspace.home {
            home_folders().try_for_each(|(_, folder)| fs::create_dir_all(home.join(folder)))?;
        }
        if let Some(commit) = checkout {
            let written = commit.check_out(&workspace.repo);
            written.map_err(|error| io::Error::other(error.to_string()))?;
        }
        let copies = [
            (&lane.settings.fixture, Some(&workspace.scratch)),
            (&lane.settings.home_fixture, workspace.home.as_ref()),
        ];
        for copy in copies {
            if let (Some(fixture), Some(folder)) = copy {
                workspace.copy_fixture(checkout.unwrap_or(&project.snapshot), fixture, folder)?;
            }
        }
        Ok(workspace)
    }

    /// The variables that lead programs to its temporary folder and its HOME.
    pub fn variables(&self) -> Vec<(String, OsString)> {
        let mut variables = vec![("TMPDIR", self.temporary.clone())];
        if cfg!(windows) {
            variables.extend(["TEMP", "TMP"].map(|name| (name, self.temporary.clone())));
        }
        if let Some(home) = &self.home {
            variables.push(("HOME", home.clone()));
            let whole = |folder| home.join(PathBuf::from_iter(Path::new(folder)));
            variables.extend(home_folders().map(|(name, folder)| (name, whole(folder))));
            if let Some(Component::Prefix(drive)) = home.components().next() {
                variables.extend([
                    ("USERPROFILE", home.clone()),
                    ("HOMEDRIVE", drive.as_os_str().into()),
                    ("HOMEPATH", home.components().skip(1).collect()),
                ]);
            }
        }
        let owned = |(name, path): (&str, PathBuf)| (name.to_owned(), path.into());
        variables.into_iter().map(owned).collect()
    }

    /// Copies only what git sees, which is what the fingerprint covers.
    fn copy_fixture(&self, snapshot: &Snapshot, fixture: &str, folder: &Path) -> io::Result<()> {
        let fixture = fixture.trim_start_matches("./").trim_end_matches('/');
        let (entries, above) = match snapshot.get(fixture) {
            Some(file) => (
                std::slice::from_ref(file),
                fixture.rfind('/').map_or(0, |at| at + 1),
            ),
            None => (
                &snapshot.entries[snapshot.range(&format!("{fixture}/"))],
                fixture.len() + 1,
            ),
        };
        for entry in entries {
            let from = self.repo.join(entry.name());
            let to = folder.join(&entry.path[above..]);
            fs::create_dir_all(to.parent().unwrap_or(folder))?;
            match fs::read_link(&from) {
                Ok(target) => files::link(target, to),
                Err(_) => fs::copy(&from, to).map(drop),
            }
            .map_err(|error| io::Error::other(format!("{}: {error}", entry.path)))?;
        }
        Ok(())
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let root = self.root.display();
        if self.keep {
            console::note(format!(
                "kept raw output and scratch data, unredacted, in {root}"
            ));
        }
    }
}
