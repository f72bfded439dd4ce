//! A full-screen program on a terminal, which notes when each piece of output arrives.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::scratch::{Repository, TIMEOUT, helmroom};

const ROWS: u16 = 50;
const COLUMNS: u16 = 200;

pub struct TerminalProgram {
    child: Box<dyn Child + Send + Sync>,
    _terminal: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    parser: vt100::Parser,
    started: Instant,
    last_output: Instant,
}

impl TerminalProgram {
    pub fn open(repository: &Repository) -> Self {
        Self::start(repository, helmroom(), &[])
    }

    pub fn start(repository: &Repository, program: &str, arguments: &[&str]) -> Self {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&repository.root);
        command.env_clear();
        for (name, value) in repository.environment() {
            command.env(name, value);
        }
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send((Instant::now(), chunk[..count].to_vec()));
            }
        });
        let (parser, started) = (vt100::Parser::new(ROWS, COLUMNS, 0), Instant::now());
        let child = pair.slave.spawn_command(command).unwrap();
        let keyboard = pair.master.take_writer().unwrap();
        Self { child, _terminal: pair.master, keyboard, output, parser, started, last_output: started }
    }

    pub fn process(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Returns the time from the start of the program until `words` show.
    #[track_caller]
    pub fn first_shows(mut self, words: &str) -> Duration {
        self.shows(words) - self.started
    }

    /// Waits for `words`, and returns when they arrived.
    #[track_caller]
    pub fn shows(&mut self, words: &str) -> Instant {
        self.until(words, |screen| screen.contents().contains(words))
    }

    /// Returns the time from a key until `words` show. They must not show before it.
    #[track_caller]
    pub fn shows_after(&mut self, key: &str, words: &str) -> Duration {
        let pressed = self.press(key);
        assert!(!self.parser.screen().contents().contains(words), "{words:?} shows already");
        self.shows(words).saturating_duration_since(pressed)
    }

    /// Returns the time from a key until the screen has changed and the whole frame has arrived.
    #[track_caller]
    pub fn changes_after(&mut self, key: &str) -> Duration {
        self.wait_for_quiet(Duration::from_millis(30));
        let before = self.parser.screen().contents_formatted();
        let pressed = self.press(key);
        self.until(&format!("a change after {key:?}"), |screen| screen.contents_formatted() != before);
        self.wait_for_quiet(Duration::from_millis(1));
        self.last_output.saturating_duration_since(pressed)
    }

    pub fn press(&mut self, key: &str) -> Instant {
        self.wait_for_quiet(Duration::ZERO);
        let pressed = Instant::now();
        self.keyboard.write_all(key.as_bytes()).unwrap();
        pressed
    }

    /// Returns once there has been no output for this long.
    pub fn wait_for_quiet(&mut self, span: Duration) {
        while self.receive(span) {}
    }

    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> Instant {
        let deadline = Instant::now() + TIMEOUT;
        while !holds(self.parser.screen()) {
            let is_alive = Instant::now() < deadline && self.receive(TIMEOUT);
            assert!(is_alive, "gave up waiting for {what} in\n{}", self.parser.screen().contents());
        }
        self.last_output
    }

    fn receive(&mut self, timeout: Duration) -> bool {
        let Ok((arrived, bytes)) = self.output.recv_timeout(timeout) else { return false };
        self.parser.process(&bytes);
        self.last_output = arrived;
        true
    }
}

impl Drop for TerminalProgram {
    fn drop(&mut self) {
        let id = rustix::process::Pid::from_raw(self.process().cast_signed()).unwrap();
        let _ = rustix::process::kill_process(id, rustix::process::Signal::KILL);
        let _ = self.child.wait();
    }
}
