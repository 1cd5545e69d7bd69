//! Windows: access lists in place of modes, and files that cannot be removed while they are open.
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
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DIR_NOT_EMPTY, ERROR_SHARING_VIOLATION, GENERIC_WRITE,
    INVALID_HANDLE_VALUE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenElevation, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL,
    FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::Stamp;

/// For a virus scanner, or a process that has just been killed, to let go of a file.
const PAUSES_MS: [u64; 8] = [10, 20, 50, 100, 200, 400, 700, 1000];

/// The result of a call that returns `BOOL`.
pub fn succeeded(result: i32) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub struct User {
    /// Such as `S-1-5-21-…-1001`.
    pub sid: String,
    pub is_elevated: bool,
}

impl User {
    pub fn current() -> io::Result<Self> {
        // Aligned for `TOKEN_USER`, with room for the longest SID behind it.
        let mut user = [0_usize; 32];
        let mut elevation = [0_usize; 1];
        let mut token = null_mut();
        let mut text = null_mut();
        let mut written = 0;
        // SAFETY: each buffer is as long as is said, and is read only after it has been filled.
        // The text ends in a zero, and is freed once, after its last use.
        unsafe {
            succeeded(OpenProcessToken(
                GetCurrentProcess(),
                TOKEN_QUERY,
                &mut token,
            ))?;
            let _open = OwnedHandle::from_raw_handle(token);
            let mut ask = |class, to: &mut [usize], size: usize| {
                let to = to.as_mut_ptr().cast();
                succeeded(GetTokenInformation(
                    token,
                    class,
                    to,
                    size as u32,
                    &mut written,
                ))
            };
            ask(TokenUser, &mut user, size_of::<[usize; 32]>())?;
            ask(TokenElevation, &mut elevation, size_of::<u32>())?;
            let sid = (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid;
            succeeded(ConvertSidToStringSidW(sid, &mut text))?;
            let units = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0);
            let sid = String::from_utf16_lossy(&Vec::from_iter(units));
            LocalFree(text.cast());
            Ok(Self {
                sid,
                is_elevated: elevation[0] != 0,
            })
        }
    }
}

/// Calls `create` with the path, and with an access list that has the user alone and inherits nothing.
fn privately<T>(
    path: &Path,
    create: impl FnOnce(*const u16, &SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let path: Vec<_> = unlimited(path)?.encode_wide().chain([0]).collect();
    let list = format!("D:P(A;OICI;FA;;;{})\0", User::current()?.sid);
    let list = Vec::from_iter(list.encode_utf16());
    let mut descriptor: *mut c_void = null_mut();
    // SAFETY: the text ends in a zero.
    succeeded(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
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
    // SAFETY: this is its last use.
    unsafe { LocalFree(descriptor) };
    created
}

/// The spelling to which the limit of 260 characters does not apply. std finds it by itself.
fn unlimited(path: &Path) -> io::Result<OsString> {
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

pub fn create_private(path: &Path) -> io::Result<File> {
    // SAFETY: both pointers outlive the call, and the new handle is nobody else's.
    privately(path, |path, access| unsafe {
        let how = CREATE_NEW;
        let kind = FILE_ATTRIBUTE_NORMAL;
        let file = CreateFileW(path, GENERIC_WRITE, 0, access, how, kind, null_mut());
        succeeded((file != INVALID_HANDLE_VALUE).into())?;
        Ok(File::from_raw_handle(file))
    })
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    // SAFETY: both pointers outlive the call.
    privately(path, |path, access| {
        succeeded(unsafe { CreateDirectoryW(path, access) })
    })
}

/// Nobody else can open it, and it goes when it is closed. Until then it would keep its folder
/// from being removed, so it lies in the temporary one.
pub fn create_unnamed(folder: &Path) -> io::Result<File> {
    drop(tempfile::tempfile_in(folder)?);
    tempfile::tempfile()
}

/// Tries again for a while if somebody else has the file open.
pub fn patiently<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let in_use = [
        ERROR_ACCESS_DENIED,
        ERROR_SHARING_VIOLATION,
        ERROR_DIR_NOT_EMPTY,
    ];
    for pause in PAUSES_MS {
        match work() {
            Err(error)
                if in_use
                    .iter()
                    .any(|it| error.raw_os_error() == Some(*it as i32)) =>
            {
                std::thread::sleep(Duration::from_millis(pause));
            }
            done => return done,
        }
    }
    work()
}

pub fn allow_removal(path: &Path, stat: &Metadata) -> io::Result<()> {
    let mut permissions = stat.permissions();
    if !permissions.readonly() {
        return Ok(());
    }
    #[expect(clippy::permissions_set_readonly_false, reason = "only a flag here")]
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions)
}

/// Most users may not make links. They get a junction to a folder, and a copy of a file.
pub fn link(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
    let target = PathBuf::from_iter(target.as_ref());
    let path = path.as_ref();
    let whole = std::path::absolute(path.parent().unwrap_or(path).join(&target))?;
    if path.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    if whole.is_dir() {
        symlink_dir(target, path).or_else(|_| junction::create(whole, path))
    } else {
        symlink_file(target, path).or_else(|_| fs::copy(whole, path).map(drop))
    }
}

/// Without the `\\?\` that git, bash and cmd.exe do not understand.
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

pub fn read_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.seek_read(buffer, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => (buffer, offset) = (&mut buffer[count..], offset + count as u64),
        }
    }
    Ok(())
}

pub fn write_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.seek_write(bytes, offset)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => (bytes, offset) = (&bytes[count..], offset + count as u64),
        }
    }
    Ok(())
}

/// As Unix would have it. No file is marked executable.
pub fn mode(stat: &Metadata) -> u32 {
    let kind = match stat.file_type() {
        kind if kind.is_symlink() => 0o120000,
        kind if kind.is_dir() => 0o040000,
        _ => 0o100000,
    };
    kind | if stat.permissions().readonly() {
        0o444
    } else {
        0o644
    }
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    let file = File::options()
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
        .open(path)
        .ok()?;
    let stat = file.metadata().ok()?;
    let handle = file.as_raw_handle();
    let mut times = FILE_BASIC_INFO::default();
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: each fills a value of the kind and size given.
    unsafe {
        let to = (&raw mut times).cast();
        let size = size_of::<FILE_BASIC_INFO>() as u32;
        succeeded(GetFileInformationByHandleEx(
            handle,
            FileBasicInfo,
            to,
            size,
        ))
        .ok()?;
        succeeded(GetFileInformationByHandle(handle, &mut identity)).ok()?;
    }
    Some(Stamp {
        size: stat.len(),
        mode: mode(&stat),
        inode: u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow),
        changed: (times.ChangeTime, 0),
        modified: (times.LastWriteTime, 0),
    })
}

/// git and the environment give UTF-8 here.
pub fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}
