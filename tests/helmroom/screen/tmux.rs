//! A tmux server of a test's own, with the control room in its first pane.

use std::time::Instant;

use super::TIMEOUT;
use crate::harness::{CommandResult, PROGRAM, RunningCommand, TestProject, wait_until};

pub const ROOM: &str = "%0";

pub struct Tmux<'a> {
    project: &'a TestProject,
    socket: String,
    _server: RunningCommand,
}

impl<'a> Tmux<'a> {
    /// The control room has `variables`, and the server has not. The room's pane outlasts it.
    pub fn with_room(project: &'a TestProject, (width, height): (u16, u16), variables: &[&str]) -> Self {
        let socket = project.home.join("tmux").display().to_string();
        let mut server = project.command("tmux", &["-S", &socket, "-f", "/dev/null", "-D"]);
        server.env("VISUAL", "false").env("SHELL", "/bin/sh");
        let tmux = Self { project, _server: RunningCommand::start(server), socket };
        let (width, height) = (width.to_string(), height.to_string());
        let session = ["-S", &tmux.socket, "-N", "new-session", "-d", "-x", &width, "-y", &height, "--"];
        let room = ["sh", "-c", "\"$@\"; echo the room has closed; cat", "sh", "env", "-u", "VISUAL"];
        let mut session = project.command("tmux", &[&session[..], &room, variables, &[PROGRAM]].concat());
        wait_until("tmux has a session", || session.output().unwrap().status.success());
        tmux.shows(ROOM, "· main");
        tmux
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let mut command =
            self.project.command("tmux", &[&["-u", "-N", "-S", &self.socket], arguments].concat());
        CommandResult::from(command.output().unwrap()).succeeds().stdout.trim_end().to_owned()
    }

    pub fn press(&self, pane: &str, keys: &[&str]) -> &Self {
        self.run(&[&["send-keys", "-t", pane], keys].concat());
        self
    }

    /// Returns the format's value for each pane, once there are `count` panes.
    #[track_caller]
    pub fn panes(&self, count: usize, format: &str) -> Vec<String> {
        let list = || self.run(&["list-panes", "-a", "-F", format]);
        wait_until(&format!("there are {count} panes"), || list().lines().count() == count);
        list().lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn shows(&self, pane: &str, words: &str) -> &Self {
        self.until(pane, words, |text| text.contains(words))
    }

    /// The text that `holds` gets has its colours as escapes.
    #[track_caller]
    pub fn until(&self, pane: &str, what: &str, holds: impl Fn(&str) -> bool) -> &Self {
        let started = Instant::now();
        loop {
            let [plain, coloured] = ["-pJ", "-pe"].map(|form| self.run(&["capture-pane", form, "-t", pane]));
            if holds(&format!("{plain}\n{coloured}")) {
                return self;
            }
            assert!(started.elapsed() < TIMEOUT, "gave up waiting for {what:?} in\n{plain}");
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
    }
}
