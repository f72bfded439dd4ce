//! Asks other Unix systems about processes, through `ps` and `lsof`. `linux.rs` says what each item is for.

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

pub fn write_to_input_of(_pid: i32, _text: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_open_for_writing(_file: &Path) -> bool {
    false
}

pub fn is_worked_in(folder: &Path) -> bool {
    let listing = Command::new("lsof").args(["-w", "-a", "-d", "cwd", "-Fn"]).output();
    let listing =
        listing.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let folders = listing.lines().filter_map(|line| line.strip_prefix('n')).map(Into::into);
    folders.chain(std::env::current_dir()).any(|path: std::path::PathBuf| path.starts_with(folder))
}
