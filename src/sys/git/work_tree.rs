//! Asks git what it would commit, were every file on disk added.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::entry::{Entry, FILE, SUBMODULE, fields, names};
use super::index::Index;
use super::repo::Repo;
use super::snapshot::Snapshot;
use crate::support::error::Result;

/// So that no setting of the user's lets git pass over an edit.
const WATCHFUL: [&str; 3] = [
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.trustctime=true",
];

impl Snapshot {
    /// Tracked files as they are on disk, and untracked ones that git does not ignore. What a sparse
    /// checkout leaves out is as the index has it. Writes nothing to the repository.
    pub fn of_work_tree(repo: &Repo) -> Result<Self> {
        let commit = repo.resolve("HEAD")?;
        let compare = [
            "diff-files",
            "-z",
            "--name-only",
            "--ignore-submodules=untracked",
        ];
        let changed = Repo::finish(&mut repo.command_with(&WATCHFUL, &compare), &[])?;
        let changed: HashSet<_> = fields(&changed).collect();

        let mut entries = Vec::new();
        let mut suspects = Vec::<Entry>::new();
        repo.each_field(&["ls-files", "-z", "--stage", "-v"], &mut |line| {
            let Some(entry) = line.get(2..).and_then(|line| Entry::listed(line, 1)) else {
                return;
            };
            // Git does not look at files marked assume-unchanged or skip-worktree; a gate does.
            let is_suspect = match line[0] {
                b'H' => changed.contains(entry.bytes()),
                b'S' | b's' => repo.root().join(entry.name()).symlink_metadata().is_ok(),
                _ => true,
            };
            // A path in conflict is listed once for each side.
            match is_suspect {
                true if suspects.last().is_some_and(|e| e.name() == entry.name()) => {}
                true => suspects.push(entry),
                false => entries.push(entry),
            }
        })?;
        let attributes = entries.iter().filter(|entry| entry.is_attributes());
        let now = as_added(repo, &Vec::from_iter(&suspects), attributes)?;
        entries.extend(now.into_iter().flatten().chain(repo.untracked()?));
        Ok(Self::new(repo, commit, true, entries))
    }

    /// Untracked entries with the mode and id that they would have once added.
    pub fn identify(&self, untracked: &[&Entry]) -> Result<Vec<Option<Entry>>> {
        as_added(&self.repo, untracked, self.attributes())
    }
}

impl Repo {
    /// The repository in this entry's folder, if there is one.
    pub(super) fn submodule(&self, entry: &Entry) -> Option<Self> {
        let folder = self.root().join(entry.name());
        folder.join(".git").exists().then(|| Self::at(folder))
    }

    pub fn has_submodules(&self) -> Result<bool> {
        let listing = self.run(&["ls-files", "-z", "--stage"])?;
        let entries: Vec<_> = fields(&listing)
            .filter_map(|line| Entry::listed(line, 1))
            .collect();
        // Without that file there is no address to fetch one from.
        Ok(entries.iter().any(Entry::is_submodule)
            && entries.iter().any(|e| e.path == ".gitmodules"))
    }

    pub fn has_lfs_files(&self) -> Result<bool> {
        let mut list = self.command(&["ls-files", "--", ":(attr:filter=lfs)"]);
        Ok(!Self::finish(list.env_remove("GIT_LITERAL_PATHSPECS"), &[])?.is_empty())
    }

    /// What git neither tracks nor ignores.
    pub fn untracked(&self) -> Result<Vec<Entry>> {
        let listing = self.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let entries = fields(&listing).map(|name| {
            let mut entry = Entry::new(name.strip_suffix(b"/").unwrap_or(name), FILE, "");
            entry.on_disk = true;
            entry
        });
        Ok(entries.collect())
    }
}

/// What `git add` would make of each entry; `None` where it would store nothing. It takes an index,
/// since line endings, modes and links are read in the light of what is there already.
fn as_added<'a>(
    repo: &Repo,
    entries: &[&'a Entry],
    attributes: impl Iterator<Item = &'a Entry>,
) -> Result<Vec<Option<Entry>>> {
    let stat = |path: &Path| repo.root().join(path).symlink_metadata().ok();
    let is_folder = |path: &Path| stat(path).is_some_and(|stat| stat.is_dir());
    let is_addable = |entry: &&Entry| {
        let mut above = entry.name().ancestors().skip(1);
        stat(entry.name()).is_some_and(|stat| stat.is_file() || stat.is_symlink())
            && above.all(is_folder)
    };
    let addable: Vec<_> = entries.iter().copied().filter(is_addable).collect();
    let mut added = HashMap::new();
    if !addable.is_empty() {
        let index = Index::of(repo, attributes.chain(addable.iter().copied()))?;
        let add = ["update-index", "--add", "--info-only", "-z", "--stdin"];
        index.run(&add, &names(&addable))?;
        let listed = index.entries()?.into_iter();
        added.extend(listed.map(|entry| (entry.name().to_owned(), entry)));
    }
    let now = entries.iter().map(|before| {
        let mut now = if is_folder(before.name()) {
            submodule(repo, before)?
        } else {
            added.remove(before.name())?
        };
        now.on_disk = now.id != before.id;
        Some(now)
    });
    Ok(now.collect())
}

/// The folder as a submodule, whose id says so if it has uncommitted changes.
fn submodule(repo: &Repo, before: &Entry) -> Option<Entry> {
    let Some(inner) = repo.submodule(before) else {
        return before.is_submodule().then(|| before.clone());
    };
    let describe = [
        "describe",
        "--always",
        "--dirty",
        "--no-abbrev",
        "--exclude=*",
    ];
    let id = inner.text(&describe);
    let id = id.as_deref().unwrap_or("no commit");
    Some(Entry::new(before.bytes(), SUBMODULE, id))
}
