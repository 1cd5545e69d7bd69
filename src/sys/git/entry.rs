//! One path of a commit, an index or the working tree, and git's listings of them.

use std::ffi::OsStr;
use std::path::Path;

use crate::support::files;

pub const FILE: u32 = 0o100644;
pub(super) const EXECUTABLE: u32 = 0o100755;
const LINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Relative to the root, with `/`. Two names that are not UTF-8 may read the same here.
    pub path: String,
    pub mode: u32,
    /// The git object id. Empty for an untracked file until it is identified.
    pub id: String,
    /// Whether the content is only on disk, not in git.
    pub(super) on_disk: bool,
    /// The real name, where `path` cannot spell it.
    odd_name: Option<Box<OsStr>>,
}

impl Entry {
    pub(super) fn new(name: &[u8], mode: u32, id: &str) -> Self {
        let (path, odd_name) = match str::from_utf8(name) {
            Ok(path) => (path.into(), None),
            Err(_) => (
                String::from_utf8_lossy(name).into(),
                Some(files::os_string(name).into()),
            ),
        };
        Self {
            path,
            mode,
            id: id.to_owned(),
            on_disk: false,
            odd_name,
        }
    }

    /// Reads `<mode> <word> <word>\t<path>`, where the id is word number `id_at`.
    pub(super) fn listed(line: &[u8], id_at: usize) -> Option<Self> {
        let (words, path) = line.split_at(memchr::memchr(b'\t', line)?);
        let mut words = str::from_utf8(words).ok()?.split_ascii_whitespace();
        let mode = u32::from_str_radix(words.next()?, 8).ok()?;
        Some(Self::new(&path[1..], mode, words.nth(id_at - 1)?))
    }

    /// The path as the disk spells it.
    pub fn name(&self) -> &Path {
        Path::new(self.odd_name.as_deref().unwrap_or(self.path.as_ref()))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.name().as_os_str().as_encoded_bytes()
    }

    /// What a snapshot is sorted by.
    pub(super) fn order(&self) -> (&str, &[u8]) {
        (&self.path, self.bytes())
    }

    /// What makes two entries the same to git.
    pub(super) fn identity(&self) -> (&Path, u32, &str) {
        (self.name(), self.mode, &self.id)
    }

    pub fn is_file(&self) -> bool {
        matches!(self.mode, FILE | EXECUTABLE)
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    pub fn is_tracked(&self) -> bool {
        !self.id.is_empty()
    }
}

/// The fields of a listing that git made with `-z`.
pub(super) fn fields(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|f| !f.is_empty())
}

/// The input of `-z --stdin`.
pub(super) fn names(entries: &[&Entry]) -> Vec<u8> {
    let ended = entries.iter().flat_map(|entry| [entry.bytes(), b"\0"]);
    ended.flatten().copied().collect()
}
