//! Asks Linux to report changes to files. `no_inotify.rs` offers the same names elsewhere.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;

use super::watch_kind::WatchKind;

/// The `statfs` magic numbers of the file systems that no other machine writes to.
const LOCAL_FILE_SYSTEMS: [u32; 6] = [
    0xef53,     // ext4
    0x58465342, // XFS
    0x9123683e, // Btrfs
    0x2fc12fc1, // ZFS
    0x01021994, // tmpfs
    0x794c7630, // overlayfs
];

/// Whether another machine might write to this folder, which inotify would not report.
pub fn is_remote(folder: &Path) -> bool {
    rustix::fs::statfs(folder)
        .is_ok_and(|file_system| !LOCAL_FILE_SYSTEMS.contains(&(file_system.f_type as u32)))
}

/// One inotify instance. Each of its watches fires at most once.
pub struct EventQueue {
    inotify: OwnedFd,
    watches_left: usize,
}

impl EventQueue {
    /// Returns `None` if inotify is not available, or would miss changes below `root`.
    pub fn open(root: &Path) -> Option<Self> {
        if is_remote(root) {
            return None;
        }
        let setting = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
        let user_limit: usize = setting.trim().parse().ok()?;
        Some(Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            // A quarter of the user's watches are left for the gates.
            watches_left: user_limit / 4 * 3,
        })
    }

    /// Returns the id of the new watch, or `None` if the path cannot be watched.
    pub fn watch(&mut self, path: &Path, kind: WatchKind) -> Option<i32> {
        self.watches_left = self.watches_left.checked_sub(1)?;
        let altered = WatchFlags::ATTRIB | WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
        let written = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        let added_or_removed = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let events = match kind {
            // A write to mapped memory is not reported, but the opening that precedes it is.
            WatchKind::File => altered | written | WatchFlags::OPEN,
            WatchKind::Folder => altered,
            WatchKind::FolderContents => altered | written | added_or_removed,
        };
        let flags = events | WatchFlags::ONESHOT | WatchFlags::DONT_FOLLOW;
        inotify::add_watch(&self.inotify, path, flags).ok()
    }

    /// Returns the ids of the watches that fired since the last call, or `None` if some were lost.
    pub fn fired_watches(&self) -> Option<Vec<i32>> {
        let mut buffer = [MaybeUninit::uninit(); 8 << 10];
        let mut reader = Reader::new(&self.inotify, &mut buffer);
        let mut watch_ids = Vec::new();
        loop {
            match reader.next() {
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => return None,
                Ok(event) => watch_ids.push(event.wd()),
                Err(Errno::AGAIN) => return Some(watch_ids),
                Err(_) => return None,
            }
        }
    }
}
