//! Tells from a file's metadata whether it has been written to.

/// Metadata that differs after any write, even one that is undone and dated back.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FileStamp {
    pub size: u64,
    pub(super) mode: u32,
    pub(super) inode: u64,
    /// When the content or the metadata last changed. A program cannot set this time.
    pub(super) changed: FileTime,
    /// When the content last changed.
    pub(super) modified: FileTime,
}

/// Seconds and nanoseconds on Unix; ticks and zero on Windows. It is only compared for equality.
type FileTime = (i64, i64);

impl FileStamp {
    /// Whether this folder was itself moved or replaced. A file that comes or goes within the
    /// folder sets both of its times, while a move sets only the time of change.
    pub fn was_moved_since(self, before: Self) -> bool {
        self.inode != before.inode
            || (self.changed != before.changed && self.changed != self.modified)
    }

    pub fn is_executable(self) -> bool {
        self.mode & 0o100 != 0
    }
}
