//! Holds everything that differs between Linux and other Unix systems.
//!
//! A process can end at any moment, and another user's cannot be read. The functions that read about
//! processes therefore take an error to mean that there is nothing to report.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

use std::path::Path;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::other::*;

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

/// bubblewrap is made of Linux's namespaces.
pub const HAS_NAMESPACES: bool = cfg!(target_os = "linux");
/// On macOS, agent programs' own sandboxes use Seatbelt, which is always there. On Linux they need the same
/// namespaces as helmroom's.
pub const AGENT_SANDBOXES_ALWAYS_WORK: bool = cfg!(target_os = "macos");

/// Returns a path to this process's program that works even after its file was deleted.
pub fn running_program() -> Option<std::path::PathBuf> {
    cfg!(target_os = "linux").then(|| format!("/proc/{}/exe", std::process::id()).into())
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

/// Returns `false` only if the process with this number has surely ended. One that cannot be read may live.
pub fn may_be_alive(pid: i32) -> bool {
    let exists = |pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH);
    Pid::from_raw(pid.max(0)).is_some_and(exists) && process(pid).is_none_or(|process| !process.is_zombie)
}

/// Returns this process and then those that it descends from, the nearest first.
pub fn own_ancestry() -> impl Iterator<Item = Process> {
    let own = i32::try_from(std::process::id()).ok().and_then(process);
    std::iter::successors(own, |below| process(below.parent).filter(|above| above.id != below.id))
}
