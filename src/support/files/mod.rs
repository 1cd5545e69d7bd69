//! File operations, with a part for Unix and a part for Windows that offer the same names.

#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_inotify.rs")]
mod events;
mod names;
mod operations;
mod stamp;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod watch_kind;
mod watcher;

pub use names::{TEMP_FOLDER_VARIABLE, is_windows_device, slashed};
pub use operations::{remove_all, rename, replace_private, write, write_by_way_of, write_private};
pub use stamp::FileStamp;
#[cfg(windows)]
pub use system::{WindowsUser, check_success};
pub use system::{
    create_private_folder, create_unnamed, link, make_executable, mode, os_string, read_at,
    read_stamp, real, was_touched_after, write_at,
};
pub use watch_kind::WatchKind;
pub use watcher::ChangeWatcher;
