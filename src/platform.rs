//! Holds everything that differs between Linux and other Unix systems.
//!
//! A process can end at any moment, and another user's cannot be read. The functions that read about
//! processes therefore take an error to mean that there is nothing to report.

use std::path::Path;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

/// Returns whether changes to `folder` can come from another machine, which sends no file events.
#[cfg(target_os = "linux")]
pub fn is_remote(folder: &Path) -> bool {
    // These are NFS, SMB, CIFS, SMB2, 9P (a Windows drive under WSL), VirtualBox's shared folders, FUSE
    // (sshfs and virtiofs among others) and Ceph.
    const REMOTE: [u32; 8] =
        [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x0102_1997, 0x786f_4256, 0x6573_5546, 0x00c3_6400];
    rustix::fs::statfs(folder).is_ok_and(|found| REMOTE.contains(&(found.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub fn is_remote(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn is_remote(_folder: &Path) -> bool {
    false
}

/// Writes to the pipe that another process has as its input, and fails where that would mean waiting.
#[cfg(target_os = "linux")]
pub fn write_to_input_of(pid: i32, text: &str) -> std::io::Result<()> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pipe = rustix::fs::open(format!("/proc/{pid}/fd/0"), flags, Mode::empty())?;
    std::io::Write::write_all(&mut std::fs::File::from(pipe), text.as_bytes())
}

#[cfg(not(target_os = "linux"))]
pub fn write_to_input_of(_pid: i32, _text: &str) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

/// bubblewrap is made of Linux's namespaces.
pub const HAS_NAMESPACES: bool = cfg!(target_os = "linux");
/// On macOS, agent programs' own sandboxes use Seatbelt, which is always there. On Linux they need the same
/// namespaces as helmroom's.
pub const AGENT_SANDBOXES_ALWAYS_WORK: bool = cfg!(target_os = "macos");

/// Returns whether a process that this user can see has `file` open for writing.
#[cfg(target_os = "linux")]
pub fn is_open_for_writing(file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let mut descriptors = entries(Path::new("/proc")).flat_map(|process| entries(&process.path().join("fd")));
    // The mode of a descriptor's link says how it was opened.
    descriptors.any(|link| {
        link.path().read_link().is_ok_and(|open| open == file)
            && link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    })
}

#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_file: &Path) -> bool {
    false
}

/// Returns a path to this process's program that works even after its file was deleted.
pub fn running_program() -> Option<std::path::PathBuf> {
    cfg!(target_os = "linux").then(|| format!("/proc/{}/exe", std::process::id()).into())
}

/// Returns whether a process that this user can see has its working directory in `folder`, or a file there open
/// for writing.
#[cfg(target_os = "linux")]
pub fn is_worked_in(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let leads_there = |link: &Path| link.read_link().is_ok_and(|path| path.starts_with(folder));
    let is_for_writing = |link: &Path| link.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
    entries(Path::new("/proc")).any(|process| {
        leads_there(&process.join("cwd"))
            || entries(&process.join("fd")).any(|link| leads_there(&link) && is_for_writing(&link))
    })
}

#[cfg(not(target_os = "linux"))]
pub fn is_worked_in(folder: &Path) -> bool {
    let listing = std::process::Command::new("lsof").args(["-w", "-a", "-d", "cwd", "-Fn"]).output();
    let listing =
        listing.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let folders = listing.lines().filter_map(|line| line.strip_prefix('n')).map(Into::into);
    folders.chain(std::env::current_dir()).any(|path: std::path::PathBuf| path.starts_with(folder))
}

/// Identifies one process for good. Its number may be used again, but not with the same start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: i32,
    pub start: String,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub id: ProcessId,
    pub parent: i32,
    /// Set if the process has ended, and its parent has yet to collect its status.
    pub is_zombie: bool,
    /// Set if the process is in the group that gets its terminal's keys.
    pub is_in_foreground: bool,
    /// Set if the process wants the processor now, and waits for nothing.
    pub is_running: bool,
}

/// Describes a TCP socket that a process listens on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listener {
    pub port: u16,
    pub is_on_every_interface: bool,
}

impl ProcessId {
    pub fn of(pid: u32) -> Option<Self> {
        process(pid.try_into().ok()?).map(|process| process.id)
    }

    pub fn is_alive(&self) -> bool {
        process(self.pid).is_some_and(|now| now.id == *self && !now.is_zombie)
    }

    /// Sends a signal, unless the number has passed to another process.
    pub fn signal(&self, signal: Signal) {
        let Some(pid) = Pid::from_raw(self.pid.max(0)) else { return };
        let is_same = || process(self.pid).is_some_and(|now| now.id == *self);
        // The handle is taken first, so that the ID cannot change hands after the check.
        #[cfg(target_os = "linux")]
        if let Ok(handle) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()) {
            if is_same() {
                self.log_failure(rustix::process::pidfd_send_signal(handle, signal));
            }
            return;
        }
        if is_same() {
            self.log_failure(rustix::process::kill_process(pid, signal));
        }
    }

    /// Logs at debug level, since a kill is retried every few milliseconds and logs once if it gives up.
    fn log_failure(&self, sent: rustix::io::Result<()>) {
        if let Err(error) = sent {
            tracing::debug!("could not signal process {}: {error}", self.pid);
        }
    }
}

/// Returns this process and then those that it descends from, the nearest first.
pub fn own_ancestry() -> impl Iterator<Item = Process> {
    let own = i32::try_from(std::process::id()).ok().and_then(process);
    std::iter::successors(own, |below| process(below.parent).filter(|above| above.id != below.id))
}

pub use system::*;

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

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
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        format!("{} {}", boot.trim(), fs::read_link("/proc/self/ns/pid").unwrap_or_default().display())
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
        let mut files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        files.any(|file| fs::read_link(file.path()).is_ok_and(|path| path.starts_with(folder)))
    }

    pub fn arguments_of(pid: i32) -> Vec<String> {
        let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let words = arguments.split(|&byte| byte == 0).filter(|word| !word.is_empty());
        words.map(|word| String::from_utf8_lossy(word).into_owned()).collect()
    }

    /// A process that has ended listens on nothing.
    pub fn listeners_of(pid: i32) -> Vec<Listener> {
        const LISTENING: &str = "0A";
        let files = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let open: Vec<PathBuf> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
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
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::path::Path;
    use std::process::Command;

    use rustix::net::RecvFlags;

    use super::{Listener, Process, ProcessId};

    pub const CAN_ADOPT_ORPHANS: bool = false;
    pub const CAN_PIN_CORES: bool = false;
    pub const RECEIVE_PRIVATELY: RecvFlags = RecvFlags::empty();

    /// Returns no ID, since a process's start is a date here, which no restart repeats.
    pub fn boot_id() -> String {
        String::new()
    }

    fn ps(arguments: &[&str]) -> String {
        let output = Command::new("/bin/ps").args(arguments).env("LC_ALL", "C").env("TZ", "UTC").output();
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    }

    const COLUMNS: &str = "-opid=,ppid=,stat=,lstart=";

    fn parse(line: &str) -> Option<Process> {
        let [pid, parent, state, start @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let id = ProcessId { pid: pid.parse().ok()?, start: start.join(" ") };
        Some(Process {
            id,
            parent: parent.parse().ok()?,
            is_zombie: state.starts_with('Z'),
            is_running: state.starts_with('R'),
            is_in_foreground: state.contains('+'),
        })
    }

    pub fn processes() -> Vec<Process> {
        // The list leaves out `ps` itself, which would be a new child of this process each time.
        let listed = ps(&["-A", COLUMNS]);
        let is_there = |process: &Process| {
            rustix::process::Pid::from_raw(process.id.pid)
                .is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
        };
        listed.lines().filter_map(parse).filter(is_there).collect()
    }

    pub fn process(pid: i32) -> Option<Process> {
        parse(&ps(&["-p", &pid.to_string(), COLUMNS]))
    }

    pub fn newest_processes() -> Vec<Process> {
        Vec::new()
    }

    pub fn memory_of(pid: i32) -> u64 {
        ps(&["-p", &pid.to_string(), "-orss="]).trim().parse::<u64>().unwrap_or(0) << 10
    }

    pub fn was_started_with(pid: i32, variable: &str) -> bool {
        let has = |flags| ps(&[flags, "-p", &pid.to_string(), "-ocommand="]).contains(variable);
        has("-wwE") && !has("-ww")
    }

    pub fn has_file_open_in(_pid: i32, _folder: &Path) -> bool {
        false
    }

    /// `ps` joins the arguments with spaces, so one that holds a space comes in pieces.
    pub fn arguments_of(pid: i32) -> Vec<String> {
        ps(&["-ww", "-p", &pid.to_string(), "-ocommand="]).split_whitespace().map(str::to_owned).collect()
    }

    pub fn listeners_of(_pid: i32) -> Vec<Listener> {
        Vec::new()
    }

    pub fn adopt_orphans() -> io::Result<()> {
        Ok(())
    }

    pub fn pin_to_cores(_count: usize) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn at_socket<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let short = tempfile::tempdir_in("/tmp")?;
        let link = short.path().join("at");
        std::os::unix::fs::symlink(path.parent().unwrap_or(path), &link)?;
        open(&link.join(path.file_name().unwrap_or_default()))
    }
}
