//! A Job Object. What a process in it starts is in it too, and cannot leave.
#![expect(unsafe_code, reason = "std has no Job Objects")]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::process::Child;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, QueryFullProcessImageNameW,
};

use crate::support::files::succeeded;

/// More are killed like the rest, but not named.
const LISTED: usize = 1024;

pub struct Job(OwnedHandle);

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room.
#[repr(C)]
struct List {
    assigned: u32,
    listed: u32,
    ids: [usize; LISTED],
}

impl Job {
    /// One whose processes are killed when it is dropped, or when this process dies.
    pub fn around(child: &Child) -> io::Result<Self> {
        Self::holding(child.as_raw_handle(), JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, 0)
    }

    pub fn limit_own_memory(bytes: u64) -> io::Result<()> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        // SAFETY: gives a constant.
        let own = unsafe { GetCurrentProcess() };
        Self::holding(own, JOB_OBJECT_LIMIT_PROCESS_MEMORY, bytes).map(drop)
    }

    fn holding(process: RawHandle, limit: u32, memory: usize) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION {
            ProcessMemoryLimit: memory,
            ..Default::default()
        };
        // A crash must end the process, not open a dialog.
        limits.BasicLimitInformation.LimitFlags =
            limit | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        // SAFETY: the new handle is nobody else's, and `limits` is of the kind and size given.
        unsafe {
            let raw = CreateJobObjectW(null(), null());
            succeeded((!raw.is_null()).into())?;
            let job = Self(OwnedHandle::from_raw_handle(raw));
            succeeded(SetInformationJobObject(
                raw,
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            ))?;
            succeeded(AssignProcessToJobObject(raw, process))?;
            Ok(job)
        }
    }

    /// The ids of the processes that are alive.
    pub fn members(&self) -> io::Result<Vec<u32>> {
        let mut list = List {
            assigned: 0,
            listed: 0,
            ids: [0; LISTED],
        };
        // SAFETY: `list` has the layout and the size given.
        let asked = succeeded(unsafe {
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                JobObjectBasicProcessIdList,
                (&raw mut list).cast(),
                size_of::<List>() as u32,
                null_mut(),
            )
        });
        match asked {
            Err(error) if error.raw_os_error() != Some(ERROR_MORE_DATA as i32) => Err(error),
            _ => {
                let ids = list.ids.iter().take(list.listed as usize);
                Ok(ids.map(|id| *id as u32).collect())
            }
        }
    }

    pub fn kill(&self) {
        // SAFETY: takes no pointer. What it leaves, closing the job kills.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

/// The name of the process's program file.
pub fn name_of(id: u32) -> Option<String> {
    let mut path = [0; 4096];
    let mut length = path.len() as u32;
    // SAFETY: the new handle is nobody else's, and `length` is that of `path`.
    unsafe {
        let raw = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, id);
        let _open = (!raw.is_null()).then(|| OwnedHandle::from_raw_handle(raw))?;
        succeeded(QueryFullProcessImageNameW(
            raw,
            0,
            path.as_mut_ptr(),
            &mut length,
        ))
        .ok()?;
    }
    let path = String::from_utf16_lossy(path.get(..length as usize)?);
    path.rsplit('\\').next().map(String::from)
}
