//! The file operations of Windows, which has access lists in place of modes, and cannot remove a
//! file while it is open. `unix.rs` offers the same names.
#![expect(
    unsafe_code,
    reason = "std knows no access lists, and no time of change"
)]

use std::ffi::{OsString, c_void};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Component, Path, PathBuf, Prefix};
use std::ptr::null_mut;
use std::time::{Duration, SystemTime};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIR_NOT_EMPTY, ERROR_SHARING_VIOLATION, GENERIC_WRITE,
    INVALID_HANDLE_VALUE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_ELEVATION, TOKEN_QUERY, TOKEN_USER,
    TokenElevation, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL,
    FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::stamp::FileStamp;

/// The pauses between tries, in which a virus scanner or a killed process can let go of a file.
const RETRY_PAUSES_MS: [u64; 8] = [10, 20, 50, 100, 200, 400, 700, 1000];

/// Turns the `BOOL` that a Windows call has just returned into a `Result`.
pub fn check_success(result: i32) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The user that this process runs as.
pub struct WindowsUser {
    /// The user's security identifier, such as `S-1-5-21-…-1001`.
    pub sid: String,
    pub is_elevated: bool,
}

impl WindowsUser {
    pub fn current() -> io::Result<Self> {
        let mut token = null_mut();
        // SAFETY: on success the call gives a new handle, which nothing else owns.
        let token = unsafe {
            check_success(OpenProcessToken(
                GetCurrentProcess(),
                TOKEN_QUERY,
                &mut token,
            ))?;
            OwnedHandle::from_raw_handle(token)
        };
        Ok(Self {
            sid: token_sid(&token)?,
            is_elevated: token_is_elevated(&token)?,
        })
    }
}

fn token_sid(token: &OwnedHandle) -> io::Result<String> {
    // The buffer is aligned for `TOKEN_USER`, and has room for the longest SID behind it.
    let mut buffer = [0_usize; 32];
    let size = size_of_val(&buffer) as u32;
    let mut written = 0;
    let mut text = null_mut();
    // SAFETY: the buffer has the size given, and is read only after it has been filled. The text
    // ends in a zero, and is freed once, after its last use.
    unsafe {
        check_success(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            buffer.as_mut_ptr().cast(),
            size,
            &mut written,
        ))?;
        let sid = (*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        check_success(ConvertSidToStringSidW(sid, &mut text))?;
        let units: Vec<u16> = (0..)
            .map(|index| *text.add(index))
            .take_while(|unit| *unit != 0)
            .collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

fn token_is_elevated(token: &OwnedHandle) -> io::Result<bool> {
    let mut elevation = TOKEN_ELEVATION { TokenIsElevated: 0 };
    let mut written = 0;
    // SAFETY: `elevation` is of the kind and the size given.
    check_success(unsafe {
        GetTokenInformation(
            token.as_raw_handle(),
            TokenElevation,
            (&raw mut elevation).cast(),
            size_of::<TOKEN_ELEVATION>() as u32,
            &mut written,
        )
    })?;
    Ok(elevation.TokenIsElevated != 0)
}

/// Calls `create` with the path in UTF-16, and with an access list that admits only the user.
fn with_private_access<T>(
    path: &Path,
    create: impl FnOnce(*const u16, &SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let path: Vec<u16> = extended_length_path(path)?
        .encode_wide()
        .chain([0])
        .collect();
    // The list inherits nothing (P), and gives this user full access (FA) to all within (OICI).
    let access_list = format!("D:P(A;OICI;FA;;;{})\0", WindowsUser::current()?.sid);
    let access_list: Vec<u16> = access_list.encode_utf16().collect();
    let mut descriptor: *mut c_void = null_mut();
    // SAFETY: the text ends in a zero.
    check_success(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            access_list.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        )
    })?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor,
        bInheritHandle: 0,
    };
    let created = create(path.as_ptr(), &attributes);
    // SAFETY: the descriptor is not used after this.
    unsafe { LocalFree(descriptor) };
    created
}

/// Adds the `\\?\` that lifts the limit of 260 characters. std does this for its own calls.
fn extended_length_path(path: &Path) -> io::Result<OsString> {
    let path = std::path::absolute(path)?;
    let Some(Component::Prefix(prefix)) = path.components().next() else {
        return Ok(path.into());
    };
    Ok(match (prefix.kind(), path.to_str()) {
        (Prefix::Disk(_), Some(text)) => format!(r"\\?\{text}").into(),
        (Prefix::UNC(..), Some(text)) => format!(r"\\?\UNC{}", &text[1..]).into(),
        _ => path.into(),
    })
}

/// Makes a new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    const NO_SHARING: u32 = 0;
    // SAFETY: both pointers outlive the call, and nothing else owns the new handle.
    with_private_access(path, |path, access| unsafe {
        let handle = CreateFileW(
            path,
            GENERIC_WRITE,
            NO_SHARING,
            access,
            CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL,
            null_mut(),
        );
        if handle == INVALID_HANDLE_VALUE {
            return Err(io::Error::last_os_error());
        }
        Ok(File::from_raw_handle(handle))
    })
}

/// Makes a new folder that only its owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    // SAFETY: both pointers outlive the call.
    with_private_access(path, |path, access| {
        check_success(unsafe { CreateDirectoryW(path, access) })
    })
}

/// Makes a file that nobody else can open, and that is removed when it is closed.
pub fn create_unnamed(folder: &Path) -> io::Result<File> {
    // An open file would keep `folder` from being removed, so the real one goes into the temporary
    // folder. This first one only fails where `folder` cannot be written, as it would on Unix.
    drop(tempfile::tempfile_in(folder)?);
    tempfile::tempfile()
}

/// Calls `work` again for a while if it fails because another process has a file open.
pub fn retry_while_in_use<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for pause in RETRY_PAUSES_MS {
        match work() {
            Err(error) if is_in_use(&error) => std::thread::sleep(Duration::from_millis(pause)),
            result => return result,
        }
    }
    work()
}

fn is_in_use(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error().map(i32::cast_unsigned),
        Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_DIR_NOT_EMPTY)
    )
}

/// Clears the read-only flag, which keeps a file from being removed.
pub fn allow_removal(path: &Path, metadata: &Metadata) -> io::Result<()> {
    let mut permissions = metadata.permissions();
    if !permissions.readonly() {
        return Ok(());
    }
    #[expect(clippy::permissions_set_readonly_false, reason = "only a flag here")]
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions)
}

/// Makes a symbolic link at `path` that leads to `target`. Most users may not make links, and get
/// a junction to a folder or a copy of a file instead.
pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    // Joining the parts anew turns each `/` into the `\` that a link needs.
    let target: PathBuf = target.as_ref().iter().collect();
    let path = path.as_ref();
    let absolute_target = std::path::absolute(path.parent().unwrap_or(path).join(&target))?;
    if path.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    if absolute_target.is_dir() {
        if symlink_dir(target, path).is_err() {
            junction::create(absolute_target, path)?;
        }
    } else if symlink_file(target, path).is_err() {
        fs::copy(absolute_target, path)?;
    }
    Ok(())
}

/// Returns the absolute path with every link resolved, but without the `\\?\` that git, bash and
/// cmd.exe do not understand.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = fs::canonicalize(path)?;
    let Some(text) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else {
        return Ok(path);
    };
    Ok(match text.strip_prefix(r"UNC\") {
        Some(share) => format!(r"\\{share}").into(),
        None if Path::new(text).is_absolute() => text.into(),
        None => path,
    })
}

/// Fills `buffer` from `offset` on. This moves the file's cursor, so a file that is read like this
/// must be written with [`write_at`].
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.seek_read(&mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
    }
    Ok(())
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut written = 0;
    while written < bytes.len() {
        match file.seek_write(&bytes[written..], offset + written as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => written += count,
        }
    }
    Ok(())
}

/// Returns the bits of the file's type and permissions as Unix has them. No file is executable.
pub fn mode(metadata: &Metadata) -> u32 {
    let file_type = if metadata.is_symlink() {
        0o120000
    } else if metadata.is_dir() {
        0o040000
    } else {
        0o100000
    };
    let is_read_only = metadata.permissions().readonly();
    let permissions = if is_read_only { 0o444 } else { 0o644 };
    file_type | permissions
}

/// Does nothing, because on Windows a file's name says whether it can be run.
pub fn make_executable(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Returns `None` if nothing is at `path`. A link is not followed.
pub fn read_stamp(path: &Path) -> Option<FileStamp> {
    // The first flag lets a folder be opened, and the second opens a link itself.
    let file = File::options()
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
        .open(path)
        .ok()?;
    let metadata = file.metadata().ok()?;
    let times = file_times(&file).ok()?;
    Some(FileStamp {
        size: metadata.len(),
        mode: mode(&metadata),
        inode: file_index(&file).ok()?,
        changed: (times.ChangeTime, 0),
        modified: (times.LastWriteTime, 0),
    })
}

fn file_times(file: &File) -> io::Result<FILE_BASIC_INFO> {
    let mut info = FILE_BASIC_INFO::default();
    // SAFETY: `info` is of the kind and the size given.
    check_success(unsafe {
        GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut info).cast(),
            size_of::<FILE_BASIC_INFO>() as u32,
        )
    })?;
    Ok(info)
}

/// Returns the number that identifies a file on its volume, as an inode does on Unix.
fn file_index(file: &File) -> io::Result<u64> {
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the call writes only to `info`.
    check_success(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut info) })?;
    Ok(u64::from(info.nFileIndexHigh) << 32 | u64::from(info.nFileIndexLow))
}

/// Makes a path or a variable's value from bytes, which git and the environment give as UTF-8 here.
pub fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// `Metadata` has no time of change here, so only a date in the future is ruled out.
pub fn was_touched_after(metadata: &Metadata, _time: SystemTime) -> bool {
    let soon = SystemTime::now() + Duration::from_secs(2);
    metadata.modified().is_ok_and(|modified| modified < soon)
}
