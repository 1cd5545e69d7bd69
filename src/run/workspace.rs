//! Makes the private folders of a trial, which are removed when it ends.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::config::Workdir;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::console;
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::files::{self, TEMP_FOLDER_VARIABLE};
use crate::sys::git::Snapshot;
use crate::sys::process::PrivateFolder;

/// The variables that name a folder in HOME, each with that folder's place in a scratch HOME.
const HOME_FOLDERS: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// The same for the variables that only Windows has.
const WINDOWS_HOME_FOLDERS: &[(&str, &str)] = &[
    ("APPDATA", r"AppData\Roaming"),
    ("LOCALAPPDATA", r"AppData\Local"),
];

/// What a workspace has besides its scratch and temporary folders.
pub struct WorkspaceOptions<'a> {
    /// The commit to check out, for a lane that does not use the user's checkout.
    pub checkout: Option<&'a Snapshot>,
    pub has_own_home: bool,
    /// Whether the folders stay on the disk afterwards.
    pub keep: bool,
}

/// The folders of one trial.
pub struct Workspace {
    /// Holds the other private folders and the raw output. Only its owner can read it.
    pub root: PathBuf,
    pub scratch: PathBuf,
    pub temporary: PathBuf,
    /// Has a folder with the files of each needed gate that produces some.
    pub needs: PathBuf,
    /// The lane's own HOME, if it has one.
    pub home: Option<PathBuf>,
    /// The folder that steps run in.
    pub workdir: PathBuf,
    /// The user's checkout, or the lane's own.
    pub repo: PathBuf,
    pub keep: bool,
    /// Removes `root` when it is dropped.
    _folder: PrivateFolder,
}

/// Returns the folder under which workspaces are made. With `needs_isolation`, it must lie outside
/// any git work tree.
pub fn base_folder(needs_isolation: bool) -> Result<PathBuf> {
    let remedy =
        format!("set {TEMP_FOLDER_VARIABLE} to a writable folder outside any git repository");
    let temp_dir = std::env::temp_dir();
    // Making a file there shows that the folder is writable.
    let base = tempfile::tempfile_in(&temp_dir)
        .and_then(|_| files::real(&temp_dir))
        .or_internal(|| format!("cannot use {}", temp_dir.display()))
        .remedy(&remedy)?;

    if needs_isolation
        && let Some(work_tree) = base.ancestors().find(|folder| folder.join(".git").exists())
    {
        let message = format!(
            "a scratch folder in {} would lie inside the git work tree {}",
            base.display(),
            work_tree.display()
        );
        return Err(Error::usage(message).remedy(&remedy));
    }
    Ok(base)
}

impl Workspace {
    /// Makes the lane's folders inside `folder`, and fills them with its checkout and fixtures.
    pub fn create(
        mut folder: PrivateFolder,
        project: &Project,
        lane: &Lane,
        options: WorkspaceOptions,
    ) -> io::Result<Self> {
        if options.keep {
            folder.keep();
        }
        let root = folder.path().to_owned();
        let scratch = root.join("scratch");
        let repo = match options.checkout {
            Some(_) => root.join("checkout"),
            None => project.repo.root().to_owned(),
        };
        let workdir = match lane.settings.workdir.unwrap_or_default() {
            Workdir::Repo | Workdir::Checkout => repo.clone(),
            Workdir::Scratch => scratch.clone(),
        };
        let home = if options.has_own_home {
            Some(root.join("home"))
        } else {
            None
        };
        let workspace = Self {
            temporary: root.join("tmp"),
            needs: root.join("needs"),
            root,
            scratch,
            home,
            workdir,
            repo,
            keep: options.keep,
            _folder: folder,
        };

        workspace.create_folders()?;
        if let Some(commit) = options.checkout {
            commit
                .check_out(&workspace.repo)
                .map_err(|error| io::Error::other(error.to_string()))?;
        }
        let snapshot = options.checkout.unwrap_or(&project.snapshot);
        if let Some(fixture) = &lane.settings.fixture {
            workspace.copy_fixture(snapshot, fixture, &workspace.scratch)?;
        }
        if let Some(fixture) = &lane.settings.home_fixture
            && let Some(home) = &workspace.home
        {
            workspace.copy_fixture(snapshot, fixture, home)?;
        }
        Ok(workspace)
    }

    /// The variables that lead programs to the workspace's temporary folder and its HOME.
    pub fn environment_variables(&self) -> Vec<(String, OsString)> {
        let mut variables = vec![("TMPDIR", self.temporary.clone())];
        if cfg!(windows) {
            variables.push(("TEMP", self.temporary.clone()));
            variables.push(("TMP", self.temporary.clone()));
        }
        if let Some(home) = &self.home {
            variables.push(("HOME", home.clone()));
            for (name, folder) in home_folders() {
                // Going by components gives the path this system's separators.
                let folder: PathBuf = Path::new(folder).components().collect();
                variables.push((name, home.join(folder)));
            }
            // Only a path on Windows starts with a drive.
            if let Some(Component::Prefix(drive)) = home.components().next() {
                variables.push(("USERPROFILE", home.clone()));
                variables.push(("HOMEDRIVE", drive.as_os_str().into()));
                variables.push(("HOMEPATH", home.components().skip(1).collect()));
            }
        }
        variables
            .into_iter()
            .map(|(name, path)| (name.to_owned(), path.into()))
            .collect()
    }

    fn create_folders(&self) -> io::Result<()> {
        fs::create_dir(&self.scratch)?;
        fs::create_dir(&self.temporary)?;
        fs::create_dir(&self.needs)?;
        if let Some(home) = &self.home {
            for (_, folder) in home_folders() {
                fs::create_dir_all(home.join(folder))?;
            }
        }
        Ok(())
    }

    /// Copies a file, or the content of a folder, into `target`. Only what git sees is copied,
    /// because the fingerprint covers only that.
    fn copy_fixture(&self, snapshot: &Snapshot, fixture: &str, target: &Path) -> io::Result<()> {
        let fixture = fixture.trim_start_matches("./").trim_end_matches('/');
        let (entries, prefix_length) = match snapshot.get(fixture) {
            Some(file) => {
                let name_start = fixture.rfind('/').map_or(0, |slash| slash + 1);
                (std::slice::from_ref(file), name_start)
            }
            None => {
                let prefix = format!("{fixture}/");
                (&snapshot.entries[snapshot.range(&prefix)], prefix.len())
            }
        };
        for entry in entries {
            let from = self.repo.join(entry.name());
            let to = target.join(&entry.path[prefix_length..]);
            fs::create_dir_all(to.parent().unwrap_or(target))?;
            copy_file_or_link(&from, to)
                .map_err(|error| io::Error::other(format!("{}: {error}", entry.path)))?;
        }
        Ok(())
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if self.keep {
            console::note(format!(
                "kept raw output and scratch data, unredacted, in {}",
                self.root.display()
            ));
        }
    }
}

fn home_folders() -> Vec<(&'static str, &'static str)> {
    let mut folders = HOME_FOLDERS.to_vec();
    if cfg!(windows) {
        folders.extend(WINDOWS_HOME_FOLDERS);
    }
    folders
}

fn copy_file_or_link(from: &Path, to: PathBuf) -> io::Result<()> {
    match fs::read_link(from) {
        Ok(link_target) => files::link(link_target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
