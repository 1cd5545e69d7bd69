//! Names the changes that a watch on a path reports.

#[derive(Clone, Copy, PartialEq)]
pub enum WatchKind {
    /// The file is opened or altered, even through another hard link.
    File,
    /// The folder itself is moved or altered.
    Folder,
    /// As for `Folder`, or something in the folder is added, removed or written.
    FolderContents,
}
