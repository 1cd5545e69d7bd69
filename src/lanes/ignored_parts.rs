//! The entries of a lane's `ignore` that leave out only a part of a file.

use super::lane::Lane;
use crate::config::{Glob, IgnoredPart, ShortOrLong, VersionUse};

impl Lane {
    pub fn ignored_parts(&self) -> impl Iterator<Item = &IgnoredPart> {
        self.settings
            .ignore
            .iter()
            .filter_map(|ignored| match ignored {
                ShortOrLong::Short(_) => None,
                ShortOrLong::Long(part) => Some(part),
            })
    }

    /// The entry that says where `file` declares the version that `version-of` means.
    pub fn version_declaration(&self, file: &str) -> Option<&IgnoredPart> {
        self.ignored_parts().find(|part| {
            part.version_of.as_deref() == Some(file)
                && part.holds.unwrap_or_default() == VersionUse::Version
                && (part.file == file || Glob::new(&part.file).is_ok_and(|glob| glob.matches(file)))
        })
    }
}
