//! Reads facts about processes on Linux, as `proc(5)` and `machine-id(5)` describe them.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use super::facts::{Scope, Status};

pub(super) fn status(pid: u32) -> io::Result<Status> {
    let stat = read_line(&format!("/proc/{pid}/stat"))?;
    parse_stat(&stat).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

fn parse_stat(stat: &str) -> Option<Status> {
    // The name may itself hold spaces and brackets.
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = fields.split(' ');
    Some(Status {
        name: name.to_owned(),
        is_zombie: matches!(fields.next()?, "Z" | "X"),
        parent: fields.next()?.parse().ok()?,
        started: fields.nth(17)?.parse().ok()?,
    })
}

pub(super) fn arguments(pid: u32) -> io::Result<Vec<OsString>> {
    let line = fs::read(format!("/proc/{pid}/cmdline"))?;
    let line = line.strip_suffix(b"\0").unwrap_or(&line);
    let words = line.split(|byte| *byte == 0);
    Ok(words.map(|word| OsStr::from_bytes(word).into()).collect())
}

pub(super) fn executable(pid: u32) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe"))
}

/// Returns every pid, because not every kernel lists a process's children.
pub(super) fn possible_children(_parent: u32) -> io::Result<Vec<u32>> {
    let entries = fs::read_dir("/proc")?.flatten();
    Ok(entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect())
}

pub(super) fn age(started: u64) -> io::Result<Duration> {
    // Both times count hundredths of a second since the boot.
    let uptime = read_line("/proc/uptime")?;
    let ticks = uptime
        .split(' ')
        .next()
        .unwrap_or_default()
        .replace('.', "");
    let ticks: u64 = ticks.parse().or(Err(io::ErrorKind::InvalidData))?;
    Ok(Duration::from_millis(10 * ticks.saturating_sub(started)))
}

pub(super) fn terminal(pid: u32) -> Option<String> {
    let input = fs::read_link(format!("/proc/{pid}/fd/0")).ok()?;
    let name = input.to_str()?.strip_prefix("/dev/")?;
    (name.starts_with("pts/") || name.starts_with("tty")).then(|| name.to_owned())
}

pub(super) fn scope() -> io::Result<Scope> {
    Ok(Scope {
        boot: read_line("/proc/sys/kernel/random/boot_id")?,
        namespace: fs::read_link("/proc/self/ns/pid")?.display().to_string(),
    })
}

pub(super) fn machine() -> io::Result<String> {
    read_line("/etc/machine-id")
}

/// Reads a one-line file with a single `read`. That is enough for these files, and saves system calls.
fn read_line(path: &str) -> io::Result<String> {
    let mut buffer = [0; 1024];
    let length = File::open(path)?.read(&mut buffer)?;
    Ok(String::from_utf8_lossy(buffer[..length].trim_ascii_end()).into_owned())
}
