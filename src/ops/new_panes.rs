//! Opens helmroom's commands in tmux panes of their own, so that the control room keeps its stop key.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::TempPath;

use super::EditorCopy;
use super::background::{BackgroundCommand, Launcher, Report};
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform::ProcessId;
use crate::runtime::process;
use crate::store;

/// After a failure the pane stays open with the message. The arguments are the file of variables, the
/// words that say how to close the pane, and the command.
const SCRIPT: &str = r#". "$0"; rm -f "$0"; helmroom_closing=$1; shift; trap : INT QUIT
"$@" || { printf '\n%s ' "$helmroom_closing"; read -r _; }"#;
const MIN_WIDTH_FOR_TWO_COLUMNS: u16 = 150;
/// An editor or a shell is open for a while, and makes do with half of this height.
const MIN_HEIGHT_FOR_TWO_ROWS: u16 = 20;
const WHILE_STARTING: Duration = Duration::from_millis(20);

pub(super) struct NewPane {
    pub id: String,
    /// This is the pane's first process, unless that has ended already.
    process: Option<ProcessId>,
}

impl Launcher {
    pub fn take_over_in_tmux(&self, role: &RoleName, task: Option<&TaskId>) -> Result<Report> {
        let mut helmroom = self.helmroom(&["takeover", "--", role.as_str()])?;
        self.open_pane(&["new-window"], helmroom.args(task.map(TaskId::as_str))).map(|_| Report::default())
    }

    pub fn try_in_tmux(&self, task: &TaskId) -> Result<Report> {
        self.open_beside(&self.helmroom(&["try", task.as_str()])?, MIN_HEIGHT_FOR_TWO_ROWS)
            .map(|_| Report::default())
    }

    /// Returns once the edit has ended, or `None` at once if tmux opens no pane. The pane's own helmroom applies
    /// the edit, so the control room may quit meanwhile.
    pub fn edit_in_tmux(&self, copy: &EditorCopy) -> Option<Result<Report>> {
        let open = || {
            let (helmroom, answer) = self.prepare(&BackgroundCommand::Edit(copy.clone()))?;
            let lock = File::open(answer.path()).about(answer.path())?;
            self.open_beside(&helmroom, MIN_HEIGHT_FOR_TWO_ROWS).map(|pane| (pane, answer, lock))
        };
        let (pane, answer, lock) = open().or_log("open the editor in tmux")?;
        // The command locks its answer as it starts, and holds the lock until it has ended.
        while pane.process.as_ref().is_some_and(ProcessId::is_alive) && lock.try_lock().is_ok() {
            lock.unlock().or_log("unlock an answer");
            std::thread::sleep(WHILE_STARTING);
        }
        let answered = lock.lock().about(answer.path()).and_then(|()| store::load(answer.path()));
        Some(answered.unwrap_or_else(|cause| {
            let closed = phrase!("the editor's pane was closed", "编辑器所在的窗格已关闭");
            Err(copy.kept(Error::failed(closed).caused_by(cause)))
        }))
    }

    pub(super) fn helmroom(&self, arguments: &[&str]) -> Result<Command> {
        let mut helmroom = process::as_pm(&self.project, &self.board, self.language)?;
        helmroom.args(arguments);
        Ok(helmroom)
    }

    /// Splits the control room's pane, or opens a window where that pane is too small for two.
    pub(super) fn open_beside(&self, command: &Command, min_height: u16) -> Result<NewPane> {
        let size = rustix::termios::tcgetwinsize(std::io::stdin()).or_log("measure the terminal");
        let split = match size.map(|size| (size.ws_col, size.ws_row)) {
            Some((MIN_WIDTH_FOR_TWO_COLUMNS.., _)) => Some("-h"),
            Some((_, height)) if height >= min_height => Some("-v"),
            _ => None,
        };
        let pane =
            split.and_then(|way| self.open_pane(&["split-window", way], command).or_log("split a pane"));
        pane.map_or_else(|| self.open_pane(&["new-window"], command), Ok)
    }

    /// Adds a pane to the window of `neighbour` and tiles it, or else opens a window. The PM stays where they are.
    pub(super) fn open_tiled(&self, command: &Command, neighbour: Option<&NewPane>) -> Result<NewPane> {
        let split = |other: &NewPane| self.open_pane(&["split-window", "-d", "-t", &other.id], command);
        let Some(pane) = neighbour.and_then(|other| split(other).or_log("split a pane")) else {
            return self.open_pane(&["new-window", "-d", "-n", self.language.pick("team", "团队")], command);
        };
        tmux(["select-layout", "-t", &pane.id, "tiled"].map(OsStr::new)).or_log("tile a window");
        Ok(pane)
    }

    fn open_pane(&self, opening: &[&str], command: &Command) -> Result<NewPane> {
        let mut variables = variables_as_script()?;
        let closing = self.language.pick("Enter closes this pane.", "按 Enter 关闭此窗格。");
        let start = ["-P", "-F", "#{pane_id} #{pane_pid}", "--", "sh", "-c", SCRIPT];
        let words = opening.iter().chain(&start).map(OsStr::new);
        let rest = [variables.as_os_str(), closing.as_ref(), command.get_program()];
        let printed = tmux(words.chain(rest).chain(command.get_args()))?;
        variables.disable_cleanup(true);
        let (id, process) = printed.split_once(' ').unwrap_or_default();
        let process = process.parse().or_log("read a pane's process").and_then(ProcessId::of);
        Ok(NewPane { id: id.to_owned(), process })
    }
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
