//! Asks Linux about processes, mostly through `/proc`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags};
use rustix::net::RecvFlags;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::{Listener, Process, ProcessId};

pub const CAN_ADOPT_ORPHANS: bool = true;
pub const CAN_PIN_CORES: bool = true;
/// This flag keeps the files that arrive over a socket from passing on to children.
pub const RECEIVE_PRIVATELY: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// Returns an ID that differs after each restart of the machine, and between containers that number
/// processes apart.
pub fn boot_id() -> String {
    static ID: LazyLock<String> = LazyLock::new(|| {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        format!("{} {}", boot.trim(), fs::read_link("/proc/self/ns/pid").unwrap_or_default().display())
    });
    ID.clone()
}

pub fn processes() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // The newest are read first, since those are the ones that come and go.
    pids.into_iter().rev().filter_map(process).collect()
}

pub fn process(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The program's name comes before, and may hold anything.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    Some(Process {
        id: ProcessId { pid, start: (*fields.get(19)?).to_owned() },
        parent: fields.get(1)?.parse().ok()?,
        is_zombie: matches!(*fields.first()?, "Z" | "X") && matches!(*fields.get(17)?, "0" | "1"),
        is_running: *fields.first()? == "R",
        is_in_foreground: fields.get(2)? == fields.get(5)?,
    })
}

/// Returns the few processes that started last, which is far quicker than listing all.
pub fn newest_processes() -> Vec<Process> {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let last = load.split_whitespace().last().and_then(|pid| pid.parse::<i32>().ok()).unwrap_or(0);
    // Threads have IDs too, and only a process can be opened.
    let is_process =
        |&pid: &i32| Pid::from_raw(pid).is_some_and(|pid| pidfd_open(pid, PidfdFlags::empty()).is_ok());
    ((last - 16).max(1)..=last + 1).rev().filter(is_process).filter_map(process).collect()
}

/// Returns the process's memory in bytes, without the mapped files that the system can drop.
pub fn memory_of(pid: i32) -> u64 {
    let statm = fs::read_to_string(format!("/proc/{pid}/statm")).unwrap_or_default();
    let pages = |at| statm.split(' ').nth(at).and_then(|count| count.parse::<u64>().ok()).unwrap_or(0);
    pages(1).saturating_sub(pages(2)) * rustix::param::page_size() as u64
}

/// Returns whether the process started with `variable`, which is written `NAME=value`.
pub fn was_started_with(pid: i32, variable: &str) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|&byte| byte == 0).any(|entry| entry == variable.as_bytes())
}

pub fn has_file_open_in(pid: i32, folder: &Path) -> bool {
    open_files(pid).any(|path| path.starts_with(folder))
}

pub fn arguments_of(pid: i32) -> Vec<String> {
    let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = arguments.split(|&byte| byte == 0).filter(|word| !word.is_empty());
    words.map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

/// A process that has ended listens on nothing.
pub fn listeners_of(pid: i32) -> Vec<Listener> {
    const LISTENING: &str = "0A";
    let open: Vec<PathBuf> = open_files(pid).collect();
    let listener = |row: &str| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        let (host, port) = fields.get(1)?.split_once(':')?;
        let is_its =
            *fields.get(3)? == LISTENING && open.contains(&format!("socket:[{}]", fields.get(9)?).into());
        let port = u16::from_str_radix(port, 16).ok().filter(|_| is_its)?;
        Some(Listener { port, is_on_every_interface: host.bytes().all(|digit| digit == b'0') })
    };
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/{pid}/net/{name}")));
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(listener).collect()
}

/// Makes this process the parent of each descendant that loses its own.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Pins this thread, and what it starts, to `count` cores. Different processes get different cores where
/// they can.
pub fn pin_to_cores(count: usize) -> io::Result<()> {
    let allowed = sched_getaffinity(None)?;
    let cores: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
    let first = std::process::id() as usize % cores.len().max(1);
    let mut chosen = CpuSet::new();
    for &core in cores.iter().cycle().skip(first).take(count.min(cores.len())) {
        chosen.set(core);
    }
    Ok(sched_setaffinity(None, &chosen)?)
}

/// Calls `open` with a name for the socket at `path` that fits the hundred bytes a socket's may have.
pub fn at_socket<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(path.parent().unwrap_or(path))?;
    let short = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
    open(&short.join(path.file_name().unwrap_or_default()))
}

/// Writes to the pipe that another process has as its input, and fails where that would mean waiting.
pub fn write_to_input_of(pid: i32, text: &str) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe = rustix::fs::open(format!("/proc/{pid}/fd/0"), flags, Mode::empty())?;
    File::from(pipe).write_all(text.as_bytes())
}

/// Returns whether a process that this user can see has `file` open for writing.
pub fn is_open_for_writing(file: &Path) -> bool {
    entries("/proc").any(|process| writes_to(&process, |open| open == file))
}

/// Returns whether a process that this user can see has its working directory in `folder`, or a file there open
/// for writing.
pub fn is_worked_in(folder: &Path) -> bool {
    let is_inside = |path: &Path| path.starts_with(folder);
    entries("/proc").any(|process| {
        process.join("cwd").read_link().is_ok_and(|path| is_inside(&path)) || writes_to(&process, is_inside)
    })
}

/// `process` is a folder of `/proc`. The mode of a descriptor's link there says how the file was opened.
fn writes_to(process: &Path, is_meant: impl Fn(&Path) -> bool) -> bool {
    entries(process.join("fd")).any(|link| {
        link.read_link().is_ok_and(|path| is_meant(&path))
            && link.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    })
}

fn open_files(pid: i32) -> impl Iterator<Item = PathBuf> {
    entries(format!("/proc/{pid}/fd")).filter_map(|link| link.read_link().ok())
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
