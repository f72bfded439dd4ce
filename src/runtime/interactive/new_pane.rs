//! Runs a command in a new pane of the tmux that the control room is in.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempPath;

use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform::ProcessId;

/// After a failure the pane stays open with the message. The arguments are the file of variables, the
/// words that say how to close the pane, and the command.
const SCRIPT: &str = r#". "$0"; rm -f "$0"; helmroom_closing=$1; shift; trap : INT QUIT
"$@" || { printf '\n%s ' "$helmroom_closing"; read -r _; }"#;

const MIN_WIDTH_FOR_TWO_COLUMNS: u16 = 150;

pub struct NewPane {
    id: String,
    /// This is the pane's first process, unless that has ended already.
    process: Option<ProcessId>,
}

impl NewPane {
    pub fn is_open(&self) -> bool {
        self.process.as_ref().is_some_and(ProcessId::is_alive)
    }
}

pub fn open_window(command: &Command, language: Language) -> Result<NewPane> {
    open_pane(&["new-window"], command, language)
}

/// Splits the control room's pane, or opens a window where that pane is too small for two.
pub fn open_beside(command: &Command, min_height: u16, language: Language) -> Result<NewPane> {
    let size = rustix::termios::tcgetwinsize(std::io::stdin()).or_log("measure the terminal");
    let split = match size.map(|size| (size.ws_col, size.ws_row)) {
        Some((MIN_WIDTH_FOR_TWO_COLUMNS.., _)) => Some("-h"),
        Some((_, height)) if height >= min_height => Some("-v"),
        _ => None,
    };
    let pane =
        split.and_then(|way| open_pane(&["split-window", way], command, language).or_log("split a pane"));
    pane.map_or_else(|| open_window(command, language), Ok)
}

/// Adds a pane to the window of `neighbour` and tiles it, or else opens a window. The PM stays where they are.
pub fn open_tiled(command: &Command, neighbour: Option<&NewPane>, language: Language) -> Result<NewPane> {
    let split = |other: &NewPane| open_pane(&["split-window", "-d", "-t", &other.id], command, language);
    let Some(pane) = neighbour.and_then(|other| split(other).or_log("split a pane")) else {
        return open_pane(&["new-window", "-d", "-n", language.pick("team", "团队")], command, language);
    };
    tmux(["select-layout", "-t", &pane.id, "tiled"].map(OsStr::new)).or_log("tile a window");
    Ok(pane)
}

fn open_pane(opening: &[&str], command: &Command, language: Language) -> Result<NewPane> {
    let mut variables = variables_as_script()?;
    let closing = language.pick("Enter closes this pane.", "按 Enter 关闭此窗格。");
    let start = ["-P", "-F", "#{pane_id} #{pane_pid}", "--", "sh", "-c", SCRIPT];
    let words = opening.iter().chain(&start).map(OsStr::new);
    let rest = [variables.as_os_str(), closing.as_ref(), command.get_program()];
    let printed = tmux(words.chain(rest).chain(command.get_args()))?;
    variables.disable_cleanup(true);
    let (id, process) = printed.split_once(' ').unwrap_or_default();
    let process = process.parse().or_log("read a pane's process").and_then(ProcessId::of);
    Ok(NewPane { id: id.to_owned(), process })
}

/// Runs one command on the control room's tmux server, and returns what it prints.
fn tmux<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Result<String> {
    // tmux takes a final semicolon for the end of its own command.
    let escaped = |word: &OsStr| match word.to_string_lossy().strip_suffix(';') {
        Some(start) => OsString::from(format!("{start}\\;")),
        None => word.to_owned(),
    };
    let mut tmux = Command::new("tmux");
    let output =
        tmux.args(words.into_iter().map(escaped)).process_group(0).output().about(Path::new("tmux"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    Err(Error::failed(phrase!("tmux opened no window: {}", "tmux 未能打开窗口：{}", stderr.trim())))
}

/// A new window gets the variables of the tmux server, and so lacks a key that was exported in this pane.
/// They go through a file that only the user can read, since anyone can read a command line.
fn variables_as_script() -> Result<TempPath> {
    const OF_THE_WINDOW: [&str; 6] = ["TMUX_PANE", "TERM", "PWD", "COLUMNS", "LINES", "_"];
    let mut script = Vec::new();
    for (name, value) in std::env::vars_os() {
        let is_name = |name: &&str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let Some(name) = name.to_str().filter(is_name).filter(|name| !OF_THE_WINDOW.contains(name)) else {
            continue;
        };
        // Only a NUL cannot be quoted, and no variable holds one.
        let Ok(value) = shlex::bytes::try_quote(value.as_encoded_bytes()) else { continue };
        // `command` keeps the shell from ending at a variable that it does not let be set.
        script.extend([b"command export ", name.as_bytes(), b"=", &value, b" 2>/dev/null\n"].concat());
    }
    let file = tempfile::NamedTempFile::new().about(&std::env::temp_dir())?.into_temp_path();
    std::fs::write(&file, script).about(&file).map(|()| file)
}
