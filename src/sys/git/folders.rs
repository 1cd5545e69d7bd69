//! The folders in which git would notice a file that comes or goes.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use super::entry::fields;
use super::snapshot::Snapshot;
use crate::support::error::Result;
use crate::support::files;
use crate::support::files::tripwires::{Guard, Tripwires};

impl Snapshot {
    /// While none of these trips, git's untracked files stay the same, but for those in the folder
    /// `unwatched` and in submodules.
    pub fn guard_folders(&self, unwatched: &str) -> Result<Tripwires> {
        let repo = &self.repo;
        let root = self.repo.root();
        let tracked = self.entries.iter().filter(|entry| entry.is_tracked());
        let mut parents: Vec<_> = tracked.filter_map(|entry| entry.name().parent()).collect();
        parents.dedup_by_key(|parent| parent.as_os_str());
        parents.push(Path::new(""));
        let tracked: BTreeSet<_> = parents.into_iter().flat_map(Path::ancestors).collect();
        let tracked = tracked.into_iter().map(|folder| root.join(folder));

        // Each folder is guarded before it is read, so that no new one is missed.
        let mut wires = Tripwires::new(root);
        for folder in tracked.chain([repo.git_path("info")?]) {
            if folder.is_dir() {
                wires.lay(&folder, Guard::Contents);
            }
        }
        let list = [
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
        ];
        let listing = repo.run(&list)?;
        let untracked = fields(&listing).filter_map(|name| name.strip_suffix(b"/"));
        for top in untracked.filter(|name| *name != unwatched.as_bytes()) {
            let top = root.join(files::os_string(top));
            for entry in WalkDir::new(top).into_iter().flatten() {
                if entry.file_type().is_dir() {
                    wires.lay(entry.path(), Guard::Contents);
                }
            }
        }
        Ok(wires)
    }
}
