//! Asks git what it would commit if every file on disk were added.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::Path;

use super::entry::{GitEntry, SUBMODULE, join_names, split_fields};
use super::repo::Repo;
use super::snapshot::Snapshot;
use super::temporary_index::TemporaryIndex;
use crate::support::error::Result;

/// These override whichever of the user's settings would let git overlook an edit.
const THOROUGH_SETTINGS: [&str; 3] = [
    "core.checkStat=default",
    "core.fsmonitor=false",
    "core.trustctime=true",
];

impl Snapshot {
    /// Lists the tracked files as they are on disk, and the untracked ones that git does not
    /// ignore. A file that a sparse checkout leaves out is listed as the index has it. Nothing is
    /// written to the repository.
    pub fn of_work_tree(repo: &Repo) -> Result<Self> {
        let commit = repo.resolve("HEAD")?;
        let index = IndexEntries::read(repo)?;
        let suspects: Vec<_> = index.possibly_edited.iter().collect();
        let attribute_files = index
            .unchanged
            .iter()
            .filter(|entry| entry.is_gitattributes());
        let reread = entries_as_if_added(repo, &suspects, attribute_files)?;

        let mut entries = index.unchanged;
        entries.extend(reread.into_iter().flatten());
        entries.extend(repo.untracked()?);
        Ok(Self {
            is_work_tree: true,
            ..Self::from_entries(repo, &commit, entries)
        })
    }

    /// Returns each untracked entry with the mode and the id that `git add` would give it, or
    /// `None` where that would store nothing.
    pub fn identify(&self, untracked: &[&GitEntry]) -> Result<Vec<Option<GitEntry>>> {
        entries_as_if_added(&self.repo, untracked, self.attribute_files())
    }

    /// Returns the commit of a submodule's entry, if the submodule is checked out and has it.
    pub(super) fn submodule_commit(&self, entry: &GitEntry) -> Option<Self> {
        Self::of_commit(&self.repo.nested_repo(entry)?, &entry.id).ok()
    }
}

impl Repo {
    /// Whether the index has a submodule, and a `.gitmodules` with the address to fetch it from.
    pub fn has_submodules(&self) -> Result<bool> {
        let listing = self.run(&["ls-files", "-z", "--stage"])?;
        let entries: Vec<_> = split_fields(&listing)
            .filter_map(GitEntry::from_index_line)
            .collect();
        Ok(entries.iter().any(GitEntry::is_submodule)
            && entries.iter().any(|entry| entry.path == ".gitmodules"))
    }

    pub fn has_lfs_files(&self) -> Result<bool> {
        let mut command = self.command(&["ls-files", "--", ":(attr:filter=lfs)"]);
        command.env_remove("GIT_LITERAL_PATHSPECS");
        Ok(!Self::run_command(&mut command, &[])?.is_empty())
    }

    /// Lists the files that git neither tracks nor ignores.
    pub fn untracked(&self) -> Result<Vec<GitEntry>> {
        let listing = self.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let mut entries = Vec::new();
        for name in split_fields(&listing) {
            // Git lists a nested repository as one name that ends in `/`.
            entries.push(GitEntry::untracked(name.strip_suffix(b"/").unwrap_or(name)));
        }
        Ok(entries)
    }

    /// Returns the repository in this entry's folder, if there is one.
    fn nested_repo(&self, entry: &GitEntry) -> Option<Self> {
        let folder = self.root().join(entry.name());
        if folder.join(".git").exists() {
            Some(Self::at(folder))
        } else {
            None
        }
    }
}

/// The entries of the user's index, split by whether the disk is known to agree with them.
#[derive(Default)]
struct IndexEntries {
    unchanged: Vec<GitEntry>,
    possibly_edited: Vec<GitEntry>,
}

impl IndexEntries {
    fn read(repo: &Repo) -> Result<Self> {
        let args = [
            "diff-files",
            "-z",
            "--name-only",
            "--ignore-submodules=untracked",
        ];
        let listing = Repo::run_command(
            &mut repo.command_with_settings(&THOROUGH_SETTINGS, &args),
            &[],
        )?;
        let changed_names: HashSet<_> = split_fields(&listing).collect();

        let mut index = Self::default();
        // With `-v`, each line starts with a letter for the entry's status, and a space.
        repo.for_each_field(&["ls-files", "-z", "--stage", "-v"], &mut |line| {
            let Some(entry) = line.get(2..).and_then(GitEntry::from_index_line) else {
                return;
            };
            // Git skips a file marked skip-worktree or assume-unchanged, but a gate reads it.
            let is_possibly_edited = match line[0] {
                // The entry is an ordinary one.
                b'H' => changed_names.contains(entry.name_bytes()),
                // It is marked skip-worktree.
                b'S' | b's' => metadata(repo, entry.name()).is_some(),
                // It is marked assume-unchanged, or is in conflict.
                _ => true,
            };
            if is_possibly_edited {
                index.possibly_edited.push(entry);
            } else {
                index.unchanged.push(entry);
            }
        })?;
        // A path in conflict is listed once for each side.
        index.possibly_edited.dedup_by(|a, b| a.name() == b.name());
        Ok(index)
    }
}

/// Returns what `git add` would make of each entry, or `None` where it would store nothing.
fn entries_as_if_added<'a>(
    repo: &Repo,
    entries: &[&'a GitEntry],
    attribute_files: impl Iterator<Item = &'a GitEntry>,
) -> Result<Vec<Option<GitEntry>>> {
    let mut results = files_as_if_added(repo, entries, attribute_files)?;
    for (old, new) in entries.iter().zip(&mut results) {
        if is_folder(repo, old.name()) {
            *new = folder_as_submodule(repo, old);
        }
    }
    Ok(results)
}

/// Like [`entries_as_if_added`], but a folder gives `None`, so git never runs in a nested repository.
pub(super) fn files_as_if_added<'a>(
    repo: &Repo,
    entries: &[&'a GitEntry],
    attribute_files: impl Iterator<Item = &'a GitEntry>,
) -> Result<Vec<Option<GitEntry>>> {
    let addable: Vec<_> = entries
        .iter()
        .copied()
        .filter(|entry| is_addable(repo, entry))
        .collect();
    let mut added = HashMap::new();
    if !addable.is_empty() {
        // The index starts with the old entries, because git reads line endings, modes and links in
        // the light of what it holds already.
        let index = TemporaryIndex::new(repo, attribute_files.chain(addable.iter().copied()))?;
        let args = ["update-index", "--add", "--info-only", "-z", "--stdin"];
        index.run(&args, &join_names(&addable))?;
        for entry in index.entries()? {
            added.insert(entry.name().to_owned(), entry);
        }
    }

    let mut results = Vec::new();
    for old in entries {
        let mut new = added.remove(old.name());
        if let Some(new) = &mut new {
            // `--info-only` computed the id without storing the content.
            new.is_only_on_disk = new.id != old.id;
        }
        results.push(new);
    }
    Ok(results)
}

/// Git adds only files and links, and none that lies behind a link to a folder.
fn is_addable(repo: &Repo, entry: &GitEntry) -> bool {
    let path = entry.name();
    metadata(repo, path).is_some_and(|metadata| metadata.is_file() || metadata.is_symlink())
        && path
            .ancestors()
            .skip(1)
            .all(|folder| is_folder(repo, folder))
}

fn is_folder(repo: &Repo, path: &Path) -> bool {
    metadata(repo, path).is_some_and(|metadata| metadata.is_dir())
}

/// Reads the metadata of a path in the working tree, without following a link.
fn metadata(repo: &Repo, path: &Path) -> Option<Metadata> {
    repo.root().join(path).symlink_metadata().ok()
}

/// Describes the folder at an entry's path. The id ends in `-dirty` if it has uncommitted changes.
fn folder_as_submodule(repo: &Repo, old: &GitEntry) -> Option<GitEntry> {
    match repo.nested_repo(old) {
        Some(nested) => {
            let id = nested.run_for_text(&[
                "describe",
                "--always",
                "--dirty",
                "--no-abbrev",
                "--exclude=*",
            ]);
            let id = id.as_deref().unwrap_or("no commit");
            Some(GitEntry::new(old.name_bytes(), SUBMODULE, id))
        }
        // A submodule that is not checked out stays as the index has it.
        None if old.is_submodule() => Some(old.clone()),
        None => None,
    }
}
