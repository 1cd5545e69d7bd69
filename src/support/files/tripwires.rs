//! Tells which of many paths may have changed, so that the others need no second look.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// What trips a wire. It lies on the file itself, so it also trips through a hard link.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// The file is opened or altered.
    File,
    /// The folder itself is moved or altered.
    Folder,
    /// That, or something in the folder comes, goes or is written.
    Contents,
}

/// Paths are numbered in the order in which they are guarded. Each wire trips once.
pub struct Tripwires {
    /// `None` where the system cannot promise to report every change.
    queue: Option<os::Queue>,
    /// The number of each wire's path.
    armed: HashMap<i32, usize>,
    unguarded: BTreeSet<usize>,
}

impl Tripwires {
    /// For paths below `root`.
    pub fn new(root: &Path) -> Self {
        Self {
            queue: os::Queue::open(root),
            armed: HashMap::new(),
            unguarded: BTreeSet::new(),
        }
    }

    pub fn lay(&mut self, path: &Path, guard: Guard) {
        let number = self.armed.len() + self.unguarded.len();
        (self.queue).take_if(|_| guard != Guard::File && os::is_remote(path));
        let wire = self.queue.as_mut().and_then(|queue| queue.arm(path, guard));
        // Two names of one file share a wire.
        (self.unguarded).extend(wire.map_or(Some(number), |wire| self.armed.insert(wire, number)));
    }

    /// The numbers of the paths for which no wire vouches any more.
    pub fn unguarded(&mut self) -> &BTreeSet<usize> {
        match self.queue.as_ref().and_then(os::Queue::tripped) {
            Some(wires) => {
                let tripped = wires.iter().filter_map(|wire| self.armed.remove(wire));
                self.unguarded.extend(tripped);
            }
            None => (self.unguarded).extend(self.armed.drain().map(|(_, number)| number)),
        }
        &self.unguarded
    }
}

#[cfg(target_os = "linux")]
mod os {
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    use super::Guard;

    /// ext4, XFS, Btrfs, ZFS, tmpfs and overlayfs: no other machine writes to these.
    const LOCAL: [u32; 6] = [
        0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0x01021994, 0x794c7630,
    ];

    pub struct Queue {
        events: OwnedFd,
        /// How many more wires it may have. A quarter of the user's allowance is left to the gates.
        room: usize,
    }

    pub fn is_remote(folder: &Path) -> bool {
        rustix::fs::statfs(folder).is_ok_and(|system| !LOCAL.contains(&(system.f_type as u32)))
    }

    impl Queue {
        pub fn open(root: &Path) -> Option<Self> {
            let allowance = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches");
            let queue = Self {
                room: allowance.ok()?.trim().parse::<usize>().ok()? / 4 * 3,
                events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            };
            (!is_remote(root)).then_some(queue)
        }

        pub fn arm(&mut self, path: &Path, guard: Guard) -> Option<i32> {
            self.room = self.room.checked_sub(1)?;
            let mut flags = WatchFlags::ONESHOT | WatchFlags::DONT_FOLLOW;
            flags |= WatchFlags::ATTRIB | WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
            let written = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
            flags |= match guard {
                // A write to mapped memory is not reported, but the opening before it is.
                Guard::File => written | WatchFlags::OPEN,
                Guard::Folder => WatchFlags::empty(),
                Guard::Contents => {
                    written | WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE
                }
            };
            inotify::add_watch(&self.events, path, flags).ok()
        }

        /// Since the last call. `None` if some went unreported.
        pub fn tripped(&self) -> Option<Vec<i32>> {
            let mut buffer = [MaybeUninit::uninit(); 8 << 10];
            let mut reader = Reader::new(&self.events, &mut buffer);
            let mut wires = Vec::new();
            loop {
                match reader.next() {
                    Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => return None,
                    Ok(event) => wires.push(event.wd()),
                    Err(error) => return (error == Errno::AGAIN).then_some(wires),
                }
            }
        }
    }
}

/// Elsewhere every path is unguarded.
#[cfg(not(target_os = "linux"))]
mod os {
    use std::path::Path;

    pub enum Queue {}

    pub fn is_remote(_: &Path) -> bool {
        true
    }

    impl Queue {
        pub fn open(_: &Path) -> Option<Self> {
            None
        }

        pub fn arm(&mut self, _: &Path, _: super::Guard) -> Option<i32> {
            match *self {}
        }

        pub fn tripped(&self) -> Option<Vec<i32>> {
            match *self {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn no_way_of_changing_a_file_leaves_it_guarded() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let files = ["written", "linked", "replaced", "moved", "twin", "still"];
        for name in files {
            fs::write(path(name), "one").unwrap();
        }
        fs::hard_link(path("twin"), path("other twin")).unwrap();
        fs::create_dir(path("folder")).unwrap();
        let mut wires = Tripwires::new(folder.path());
        wires.lay(folder.path(), Guard::Contents);
        wires.lay(&path("folder"), Guard::Folder);
        for name in ["absent", "other twin"].into_iter().chain(files) {
            wires.lay(&path(name), Guard::File);
        }

        fs::write(path("written"), "two").unwrap();
        fs::hard_link(path("linked"), path("link")).unwrap();
        fs::write(path("link"), "two").unwrap();
        fs::rename(path("moved"), path("replaced")).unwrap();
        fs::write(path("twin"), "two").unwrap();
        fs::rename(path("folder"), path("elsewhere")).unwrap();
        let expected = if wires.queue.is_some() { 0..9 } else { 0..10 };
        assert_eq!(*wires.unguarded(), BTreeSet::from_iter(expected));
    }
}
