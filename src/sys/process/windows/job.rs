//! Wraps a Job Object. Whatever a process in a job starts is in that job too, and cannot leave.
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

use crate::support::files::check_success;

/// The most processes that are listed. Any others are killed like the rest, but are not named.
const MAX_LISTED: usize = 1024;

pub struct JobObject(OwnedHandle);

/// The layout of `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for many ids.
#[repr(C)]
struct ProcessIdList {
    assigned: u32,
    listed: u32,
    ids: [usize; MAX_LISTED],
}

impl JobObject {
    /// Puts `child` in a job whose processes are killed when it is dropped, or when pretag dies.
    pub fn for_child(child: &Child) -> io::Result<Self> {
        Self::create(child.as_raw_handle(), JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, 0)
    }

    /// Puts this process in a job that limits its memory. The job lasts as long as the process.
    pub fn limit_own_memory(bytes: u64) -> io::Result<()> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        // SAFETY: the call only returns a constant.
        let this_process = unsafe { GetCurrentProcess() };
        Self::create(this_process, JOB_OBJECT_LIMIT_PROCESS_MEMORY, bytes)?;
        Ok(())
    }

    fn create(process: RawHandle, limit_flags: u32, memory_limit: usize) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION {
            ProcessMemoryLimit: memory_limit,
            ..Default::default()
        };
        // A crash must end the process, and not open a dialog.
        limits.BasicLimitInformation.LimitFlags =
            limit_flags | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        // SAFETY: nothing else owns the new handle, and `limits` is of the kind and the size given.
        unsafe {
            let handle = CreateJobObjectW(null(), null());
            if handle.is_null() {
                return Err(io::Error::last_os_error());
            }
            let job = Self(OwnedHandle::from_raw_handle(handle));
            check_success(SetInformationJobObject(
                handle,
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            ))?;
            check_success(AssignProcessToJobObject(handle, process))?;
            Ok(job)
        }
    }

    /// Returns the ids of the job's living processes.
    pub fn process_ids(&self) -> io::Result<Vec<u32>> {
        let mut list = ProcessIdList {
            assigned: 0,
            listed: 0,
            ids: [0; MAX_LISTED],
        };
        // SAFETY: `list` has the layout and the size given.
        let result = check_success(unsafe {
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                JobObjectBasicProcessIdList,
                (&raw mut list).cast(),
                size_of::<ProcessIdList>() as u32,
                null_mut(),
            )
        });
        // `ERROR_MORE_DATA` means only that the list is full.
        if let Err(error) = result
            && error.raw_os_error() != Some(ERROR_MORE_DATA as i32)
        {
            return Err(error);
        }
        let ids = list.ids.iter().take(list.listed as usize);
        Ok(ids.map(|id| *id as u32).collect())
    }

    pub fn kill(&self) {
        // SAFETY: the call takes no pointer. If it fails, closing the job kills what is left.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }
}

/// Returns the file name of the program that a process runs.
pub fn program_name(process_id: u32) -> Option<String> {
    let mut path = [0; 4096];
    let mut length = path.len() as u32;
    // SAFETY: nothing else owns the new handle, and `length` is that of `path`.
    unsafe {
        let handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process_id);
        if handle.is_null() {
            return None;
        }
        let _closed_on_drop = OwnedHandle::from_raw_handle(handle);
        let result = QueryFullProcessImageNameW(handle, 0, path.as_mut_ptr(), &mut length);
        check_success(result).ok()?;
    }
    let path = String::from_utf16_lossy(path.get(..length as usize)?);
    path.rsplit('\\').next().map(String::from)
}
