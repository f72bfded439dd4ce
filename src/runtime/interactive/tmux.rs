//! The few things that helmroom asks of a tmux server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::capture;
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::platform::ProcessId;
use crate::rules::screen::Screen;
use crate::runtime::subprocess::{Printed, run_within};
use crate::store::terminals::Pane;

/// A server that is suspended or hung never answers.
const TIMEOUT: Duration = Duration::from_millis(1500);
/// The socket's path comes last, since it may hold any character.
const PANE_FORMAT: &str = "#{pane_id}\t#{pid}\t#{pane_pid}\t#{session_name}:#{window_index}.#{pane_index}\t\
                           #{pane_current_command}\t#{pane_current_path}\t#{socket_path}";
const VIEW_FORMAT: &str = "#{pid} #{pane_pid} #{pane_width} #{cursor_y} #{cursor_flag} #{alternate_on} \
                           #{pane_in_mode} #{?pane_synchronized,1,0}";

pub struct PaneFacts {
    pub pane: Pane,
    /// This is the pane's place as tmux writes it, such as `work:1.2`.
    pub place: String,
    pub command: String,
    pub folder: PathBuf,
}

pub struct PaneView {
    pub screen: Screen,
    /// tmux itself takes the keys, as it does while the pane is scrolled.
    pub is_in_mode: bool,
    is_synchronized: bool,
}

/// Without a socket, tmux means the server that this process runs in, or else the default one.
fn run(socket: Option<&Path>, arguments: &[&str], input: &str) -> Result<String> {
    let name = Path::new("tmux");
    let mut command = Command::new(name);
    command.arg("-u").args(socket.into_iter().flat_map(|socket| ["-S".as_ref(), socket])).args(arguments);
    let Printed { code, stdout, stderr } = run_within(&mut command, input, TIMEOUT).about(name)?;
    match code {
        Some(0) => Ok(stdout),
        Some(_) => Err(Error::failed(phrase!("tmux: {}", "tmux：{}", stderr.trim()))),
        None => Err(Error::failed(phrase!("tmux does not answer", "tmux 没有响应"))),
    }
}

/// A pane whose program has ended has no facts.
fn facts(line: &str) -> Option<PaneFacts> {
    let [id, server, process, place, command, folder, socket] = line.splitn(7, '\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let [server, process] = [server, process].map(|pid| ProcessId::of(pid.parse().ok()?));
    let pane = Pane { socket: socket.into(), id: id.to_owned(), server: server?, process: process? };
    Some(PaneFacts { pane, place: place.to_owned(), command: command.to_owned(), folder: folder.into() })
}

pub fn panes() -> Result<Vec<PaneFacts>> {
    let mut panes: Vec<PaneFacts> = Vec::new();
    for found in run(None, &["list-panes", "-a", "-F", PANE_FORMAT], "")?.lines().filter_map(facts) {
        // A window that several sessions share is listed for each.
        if !panes.iter().any(|known| known.pane == found.pane) {
            panes.push(found);
        }
    }
    Ok(panes)
}

/// `target` is whatever tmux's `-t` takes.
pub fn find(target: &str) -> Result<PaneFacts> {
    let no_pane = || {
        Error::failed(phrase!("there is no running tmux pane {target}", "没有正在运行的 tmux 窗格 {target}"))
    };
    // tmux reads an empty target as the current pane, and a final semicolon as the end of its command.
    if target.trim().is_empty() || target.ends_with(';') {
        return Err(no_pane());
    }
    // `display-message` falls back to another pane, and `capture-pane` fails as it should.
    let arguments = [
        "capture-pane",
        "-p",
        "-E",
        "0",
        "-t",
        target,
        ";",
        "display-message",
        "-p",
        "-t",
        target,
        PANE_FORMAT,
    ];
    run(None, &arguments, "")?.lines().last().and_then(facts).ok_or_else(no_pane)
}

fn closed(pane: &Pane) -> Error {
    Error::failed(phrase!("the pane {} has closed", "窗格 {} 已关闭", pane.id))
}

/// Fails if the ID has come to name another pane.
pub fn view(pane: &Pane) -> Result<PaneView> {
    let id = pane.id.as_str();
    let arguments =
        ["display-message", "-p", "-t", id, VIEW_FORMAT, ";", "capture-pane", "-p", "-e", "-t", id];
    let text = run(Some(&pane.socket), &arguments, "")?;
    let (numbers, rows) = text.split_once('\n').unwrap_or_default();
    let numbers: Vec<i32> = numbers.split(' ').map_while(|number| number.parse().ok()).collect();
    match numbers[..] {
        [server, process, width, cursor, has_cursor, is_alternate, modes, is_synchronized]
            if (server, process) == (pane.server.pid, pane.process.pid) && pane.is_open() =>
        {
            let screen = Screen {
                rows: capture::rows(rows, width.try_into().unwrap_or(u16::MAX)),
                cursor_row: cursor.try_into().ok().filter(|_| has_cursor != 0),
                is_alternate: is_alternate != 0,
            };
            Ok(PaneView { screen, is_in_mode: modes != 0, is_synchronized: is_synchronized != 0 })
        }
        _ => Err(closed(pane)),
    }
}

/// Presses a key for the pane's program alone. `view` shows that the pane is still the linked one.
pub fn press(pane: &Pane, view: &PaneView, key: &str) -> Result<()> {
    let id = pane.id.as_str();
    let mut arguments = Vec::new();
    if view.is_in_mode {
        arguments.extend(["copy-mode", "-q", "-t", id, ";"]);
    }
    if view.is_synchronized {
        arguments.extend(["set-option", "-p", "-t", id, "synchronize-panes", "off", ";"]);
    }
    arguments.extend(["send-keys", "-t", id, key]);
    if view.is_synchronized {
        arguments.extend([";", "set-option", "-p", "-u", "-t", id, "synchronize-panes"]);
    }
    run(Some(&pane.socket), &arguments, "").map(drop)
}

/// Pastes the text, so that none of it is read as the name of a key or as a tmux command.
pub fn paste(pane: &Pane, text: &str) -> Result<()> {
    let buffer = format!("helmroom-{}", std::process::id());
    let arguments =
        ["load-buffer", "-b", &buffer, "-", ";", "paste-buffer", "-d", "-p", "-b", &buffer, "-t", &pane.id];
    run(Some(&pane.socket), &arguments, text).map(drop)
}

/// Shows the pane in the tmux client that this process runs in.
pub fn jump_to(pane: &Pane) -> Result<()> {
    view(pane)?;
    let id = pane.id.as_str();
    let own = std::env::var("TMUX_PANE").ok().and_then(|own| find(&own).ok());
    let Some(own) = own.filter(|own| own.pane.server == pane.server) else {
        let socket = pane.socket.to_string_lossy();
        let socket = shlex::try_quote(&socket).unwrap_or_default();
        return Err(Error::failed(phrase!(
            "the pane {id} is in a tmux that this terminal is not",
            "窗格 {id} 所在的 tmux 不是当前终端"
        ))
        .hint(phrase!(
            "Open it with `tmux -S {socket} attach -t {id}`.",
            "请用 `tmux -S {socket} attach -t {id}` 打开。"
        )));
    };
    let session = |facts: &PaneFacts| facts.place.rsplit_once(':').map(|(session, _)| session.to_owned());
    let mut arguments = vec!["select-window", "-t", id, ";", "select-pane", "-t", id];
    if session(&own) != session(&find(id)?) {
        arguments.extend([";", "switch-client", "-t", id]);
    }
    run(Some(&pane.socket), &arguments, "").map(drop)
}
