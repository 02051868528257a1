//! Process facts on macOS, from `libproc.h`, `sysctl(3)` and `gethostuuid(2)`.
#![expect(unsafe_code, reason = "these calls have no safe wrapper")]

use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::ptr::null_mut;

use nix::libc::{self, c_int};

use super::{Process, Scope};

/// The kernel answers `ESRCH` for a zombie, as it does for a process that is gone.
pub(super) fn inspect(pid: u32) -> io::Result<Process> {
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let size = int(size_of::<libc::proc_bsdinfo>())?;
    // SAFETY: the buffer is `size` bytes long.
    if unsafe {
        libc::proc_pidinfo(
            int(pid)?,
            libc::PROC_PIDTBSDINFO,
            0,
            info.as_mut_ptr().cast(),
            size,
        )
    } != size
    {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it holds only integers, and was zeroed and then filled.
    let info = unsafe { info.assume_init() };
    let name: Vec<_> = info
        .pbi_comm
        .iter()
        .map(|byte| byte.cast_unsigned())
        .take_while(|byte| *byte != 0)
        .collect();
    Ok(Process {
        pid,
        parent: info.pbi_ppid,
        name: String::from_utf8_lossy(&name).into_owned(),
        started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        is_zombie: info.pbi_status == libc::SZOMB,
    })
}

/// `KERN_PROCARGS2` gives the number of arguments, the executable, padding, and the arguments.
pub(super) fn arguments(pid: u32) -> io::Result<Vec<OsString>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, int(pid)?];
    let mut buffer = vec![0_u8; 1 << 20];
    let mut length = buffer.len();
    // SAFETY: the name has three parts and the buffer is `length` bytes long.
    check(unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            3,
            buffer.as_mut_ptr().cast(),
            &raw mut length,
            null_mut(),
            0,
        )
    })?;
    let (count, strings) = buffer[..length]
        .split_first_chunk()
        .ok_or(io::ErrorKind::InvalidData)?;
    let words = strings
        .split(|byte| *byte == 0)
        .skip(1)
        .skip_while(|word| word.is_empty());
    let count = u32::from_ne_bytes(*count) as usize;
    Ok(words
        .take(count)
        .map(|word| OsStr::from_bytes(word).to_owned())
        .collect())
}

pub(super) fn executable(pid: u32) -> io::Result<PathBuf> {
    let size = libc::PROC_PIDPATHINFO_MAXSIZE.cast_unsigned();
    let mut path = vec![0_u8; size as usize];
    // SAFETY: the buffer is `size` bytes long.
    let length = unsafe { libc::proc_pidpath(int(pid)?, path.as_mut_ptr().cast(), size) };
    if length <= 0 {
        return Err(io::Error::last_os_error());
    }
    path.truncate(length.cast_unsigned() as usize);
    Ok(OsString::from_vec(path).into())
}

pub(super) fn scope() -> io::Result<Scope> {
    let mut boot = [0_u8; 64];
    let mut length = boot.len();
    let name = c"kern.bootsessionuuid".as_ptr();
    // SAFETY: the name ends in a zero byte and the buffer is `length` bytes long.
    check(unsafe {
        libc::sysctlbyname(
            name,
            boot.as_mut_ptr().cast(),
            &raw mut length,
            null_mut(),
            0,
        )
    })?;
    Ok(Scope {
        boot: String::from_utf8_lossy(&boot[..length])
            .trim_end_matches('\0')
            .to_owned(),
        // There is one set of pids.
        namespace: String::new(),
    })
}

pub(super) fn machine() -> io::Result<String> {
    let mut id = [0_u8; 16];
    let patience = libc::timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    // SAFETY: a `uuid_t` is 16 bytes long.
    check(unsafe { libc::gethostuuid(id.as_mut_ptr(), &raw const patience) })?;
    Ok(hex::encode(id))
}

fn int(number: impl TryInto<c_int>) -> io::Result<c_int> {
    number
        .try_into()
        .map_err(|_| io::ErrorKind::InvalidInput.into())
}

fn check(status: c_int) -> io::Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}
