//! The control room, driven through a real terminal.

mod deciding;
mod directing;
mod editing;
mod ending;
mod evidence;
mod guidance;
mod importing;
mod inbox;
mod panes;
mod pictures;
mod reviewing;
mod role_questions;
mod setting_up;
mod teaching;
mod terminals;
mod tmux;
mod tour;
mod trying;
mod watching;

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::harness::{PROGRAM, TestProject, wait_until};

pub const ENTER: &str = "\r";
pub const DOWN: &str = "\x1b[B";
pub const STOP: &str = "\x18";

/// Only a test that is failing waits this long.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct ControlRoom {
    child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Arc<Mutex<Output>>,
}

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

fn size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl ControlRoom {
    pub fn open(project: &TestProject) -> Self {
        Self::open_with(project, (80, 24), &[])
    }

    /// Starts the control room, and returns once the files are being watched.
    pub fn open_with(project: &TestProject, cells: (u16, u16), variables: &[(&str, &str)]) -> Self {
        let room = Self::start(project, cells, variables);
        room.shows("· main");
        room
    }

    pub fn start(project: &TestProject, cells: (u16, u16), variables: &[(&str, &str)]) -> Self {
        Self::spawn(project, &[], cells, variables)
    }

    /// Runs another of helmroom's commands on a terminal.
    pub fn running(project: &TestProject, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::spawn(project, arguments, (200, 24), variables)
    }

    fn spawn(
        project: &TestProject,
        arguments: &[&str],
        cells: (u16, u16),
        variables: &[(&str, &str)],
    ) -> Self {
        let pair = native_pty_system().openpty(size(cells)).unwrap();
        let mut command = CommandBuilder::new(PROGRAM);
        command.args(arguments);
        command.cwd(&project.root);
        command.env_clear();
        for (name, value) in project.environment() {
            command.env(name, value);
        }
        for (name, value) in variables.iter().chain(&[("TERM", "xterm-256color")]) {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command).unwrap();
        let output = Arc::new(Mutex::new(Output {
            parser: vt100::Parser::new(cells.1, cells.0, 0),
            bytes: Vec::new(),
        }));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let mut output = shared.lock().unwrap();
                output.parser.process(&chunk[..count]);
                output.bytes.extend(&chunk[..count]);
            }
        });
        Self { child, keyboard: pair.master.take_writer().unwrap(), terminal: pair.master, output }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Presses Esc and waits for the text `gone` to disappear, since a key right behind Esc would read as Alt.
    #[track_caller]
    pub fn escape(&mut self, gone: &str) -> &mut Self {
        self.shows(gone);
        self.press("\x1b").stops_showing(gone);
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    #[track_caller]
    pub fn click(&mut self, words: &str) -> &mut Self {
        self.shows(words);
        let text = self.text();
        let (row, column) = text
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((row, line[..line.find(words)?].chars().count())))
            .unwrap();
        self.press(&format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 1, row + 1))
    }

    /// Resizes the terminal but not the emulator, which cannot take the smallest sizes.
    pub fn resize(&self, cells: (u16, u16)) {
        self.terminal.resize(size(cells)).unwrap();
    }

    pub fn screen(&self) -> vt100::Screen {
        self.output.lock().unwrap().parser.screen().clone()
    }

    pub fn text(&self) -> String {
        let screen = self.screen();
        screen.rows(0, screen.size().1).map(|row| row.trim_end().to_owned() + "\n").collect()
    }

    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn shows(&self, words: &str) -> &Self {
        self.until(words, |text| text.contains(words))
    }

    #[track_caller]
    pub fn stops_showing(&self, words: &str) -> &Self {
        self.until(&format!("no {words}"), |text| !text.contains(words))
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> &Self {
        let started = Instant::now();
        while !holds(&self.text()) {
            assert!(started.elapsed() < TIMEOUT, "gave up waiting for {what:?} in\n{}", self.text());
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        let id = rustix::process::Pid::from_raw(self.process_id().cast_signed()).unwrap();
        rustix::process::kill_process(id, signal).unwrap();
    }

    pub fn exit_code(&mut self) -> u32 {
        wait_until("the control room ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for ControlRoom {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            self.signal(rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Returns the team with a commit for T102, which awaits the PM's decision.
pub fn team_with_work() -> TestProject {
    let team = TestProject::team();
    team.commit_file(
        "apps/web/list.js",
        "export const PAGE_SIZE = 25;\nexport const FILTER = \"author\";\n",
        "T102: filter",
    );
    team
}

#[track_caller]
pub fn wait_for_commit(project: &TestProject, subject: &str) {
    wait_until(subject, || project.subjects()[0].starts_with(subject) && project.status().is_empty());
}
