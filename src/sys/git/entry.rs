//! Describes one path of a commit, an index or the working tree, and reads git's listings of them.

use std::ffi::OsStr;
use std::path::Path;

use crate::support::files;

// These are the modes that git stores.
pub const FILE: u32 = 0o100644;
const EXECUTABLE: u32 = 0o100755;
pub(super) const LINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;

/// A file, a link or a submodule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitEntry {
    /// The path from the root, with `/`. Two names that are not UTF-8 may read the same here.
    pub path: String,
    pub mode: u32,
    /// The git object id. It is empty for an untracked file until that has been identified.
    pub id: String,
    /// Whether git does not store this content, so that it must be read from the working tree.
    pub(super) is_only_on_disk: bool,
    /// The real name, if `path` cannot spell it.
    non_utf8_name: Option<Box<OsStr>>,
}

impl GitEntry {
    pub(super) fn new(name: &[u8], mode: u32, id: &str) -> Self {
        let non_utf8_name = match str::from_utf8(name) {
            Ok(_) => None,
            Err(_) => Some(files::os_string(name).into()),
        };
        Self {
            path: String::from_utf8_lossy(name).into_owned(),
            mode,
            id: id.to_owned(),
            is_only_on_disk: false,
            non_utf8_name,
        }
    }

    pub(super) fn untracked(name: &[u8]) -> Self {
        Self {
            is_only_on_disk: true,
            ..Self::new(name, FILE, "")
        }
    }

    /// Reads a line of `git ls-tree`: `<mode> <type> <id>\t<path>`.
    pub(super) fn from_tree_line(line: &[u8]) -> Option<Self> {
        let ([mode, _type, id], name) = split_line(line)?;
        Some(Self::new(name, parse_mode(mode)?, id))
    }

    /// Reads a line of `git ls-files --stage`: `<mode> <id> <stage>\t<path>`.
    pub(super) fn from_index_line(line: &[u8]) -> Option<Self> {
        let ([mode, id, _stage], name) = split_line(line)?;
        Some(Self::new(name, parse_mode(mode)?, id))
    }

    /// Returns the path as the disk spells it.
    pub fn name(&self) -> &Path {
        match &self.non_utf8_name {
            Some(name) => Path::new(name),
            None => Path::new(&self.path),
        }
    }

    pub(super) fn name_bytes(&self) -> &[u8] {
        self.name().as_os_str().as_encoded_bytes()
    }

    /// Returns what a snapshot is sorted by.
    pub(super) fn sort_key(&self) -> (&str, &[u8]) {
        (&self.path, self.name_bytes())
    }

    /// Returns what makes two entries the same to git.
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

    pub(super) fn is_gitattributes(&self) -> bool {
        self.is_file() && (self.path == ".gitattributes" || self.path.ends_with("/.gitattributes"))
    }
}

/// Splits `<word> <word> <word>\t<path>` into the words and the path.
fn split_line(line: &[u8]) -> Option<([&str; 3], &[u8])> {
    let tab = memchr::memchr(b'\t', line)?;
    let mut words = str::from_utf8(&line[..tab]).ok()?.split_ascii_whitespace();
    Some((
        [words.next()?, words.next()?, words.next()?],
        &line[tab + 1..],
    ))
}

pub(super) fn parse_mode(octal: &str) -> Option<u32> {
    u32::from_str_radix(octal, 8).ok()
}

/// Splits a listing that git made with `-z` into its fields.
pub(super) fn split_fields(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
}

/// Joins the entries' names into the input of a git command that has `-z --stdin`.
pub(super) fn join_names(entries: &[&GitEntry]) -> Vec<u8> {
    let mut input = Vec::new();
    for entry in entries {
        input.extend(entry.name_bytes());
        input.push(0);
    }
    input
}
