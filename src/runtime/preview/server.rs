//! Runs a program that may serve pages on a port of its own, and finds out whether it does.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGTSTP;

use super::address::{Address, port_announced_in};
use super::copy::ThrowawayCopy;
use crate::board::TaskId;
use crate::config::CommandLine;
use crate::error::{AboutFile, Error, Result};
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::rules::CONFIG_FILE;
use crate::runtime::check::{launch_of, stopped};
use crate::runtime::launch::Launch;
use crate::runtime::process::port::{PORT_VARIABLE, Port};
use crate::runtime::process::{self, Exit, KillHandle};
use crate::runtime::restriction::{Denials, Remedies};
use crate::runtime::streams::{OutputTail, ProcessStreams, StreamEvent};
use crate::runtime::subprocess::KILLED;
use crate::runtime::{RunHandle, sandbox, terminal};

const BETWEEN_REQUESTS: Duration = Duration::from_millis(150);
/// After this long with no output and no answer, a preview's other ports are looked for.
const SILENCE_BEFORE_LOOKING: Duration = Duration::from_secs(3);
const SILENCE_BEFORE_CAUTION: Duration = Duration::from_secs(10);
/// A preview that has another port is given up after this long a silence. It may be starting a second server.
const SILENCE_ON_OTHER_PORT: Duration = Duration::from_secs(20);
/// Build tools and debuggers listen on ports that the system chooses, from this one up.
const FIRST_SYSTEM_CHOSEN_PORT: u16 = 32_768;
const LONGEST_LINE: usize = 4000;
const LINES_IN_ERROR: usize = 8;

pub enum ServerEvent {
    Output(Vec<String>),
    Caution(Phrase),
    Delayed(Phrase),
    Answers,
    Exited(u8),
    Stopped,
}

/// Dropping a server kills its processes, and waits until they are gone.
pub struct Server<'a> {
    copy: &'a ThrowawayCopy<'a>,
    /// This is set for `preview`, which has to answer and to keep running.
    preview: Option<&'a CommandLine>,
    port: Port,
    streams: ProcessStreams,
    kill_handle: KillHandle,
    denials: Denials,
    shares_loopback: bool,
    /// The thread that asks for a page sets this, and ends once the server is dropped.
    has_answered: Arc<AtomicBool>,
    is_announced: bool,
    events: VecDeque<ServerEvent>,
    lines: Vec<String>,
    tail: OutputTail,
    started: Instant,
    last_output: Instant,
    announced_port: Option<u16>,
    other_port: Option<u16>,
    is_called_silent: bool,
    exit: Option<Exit>,
}

impl<'a> Server<'a> {
    pub fn preview(
        copy: &'a ThrowawayCopy,
        task: &TaskId,
        preview: &'a CommandLine,
        handle: &RunHandle,
    ) -> Result<Self> {
        let mut server = Self::start(copy, task, preview, false, handle)?;
        server.preview = Some(preview);
        server.lines.push(printable::output_line(&format!("$ {preview}")));
        Ok(server)
    }

    pub fn command(
        copy: &'a ThrowawayCopy,
        task: &TaskId,
        argv: Vec<String>,
        has_terminal: bool,
        handle: &RunHandle,
    ) -> Result<Self> {
        Self::start(copy, task, &CommandLine::Argv(argv), has_terminal, handle)
    }

    /// The input stays open, since some development servers end when it closes.
    fn start(
        copy: &'a ThrowawayCopy,
        task: &TaskId,
        command: &CommandLine,
        has_terminal: bool,
        handle: &RunHandle,
    ) -> Result<Self> {
        let port = Port::reserve().about(Path::new("localhost"))?;
        let number = port.number.to_string();
        // `HOST` keeps many servers to loopback. Opening a browser and forwarding the port are helmroom's business.
        let env = [
            ("PORT", &*number),
            (PORT_VARIABLE, &number),
            ("HOST", "127.0.0.1"),
            ("BROWSER", "none"),
            ("SSH_CONNECTION", ""),
            ("PYTHONUNBUFFERED", "1"),
        ];
        let launch = Launch {
            task: Some(task.clone()),
            env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            inbound_port: Some(port.number),
            ..launch_of(&copy.snapshot.config, command, &copy.worktree.path)
        };
        let shares_loopback = !sandbox::probe(&launch.sandbox)?.has_own_loopback(&launch.sandbox);
        let start = if has_terminal { process::launch_attached } else { process::launch };
        let mut tree = start(copy.project, copy.snapshot, launch)?;
        if has_terminal && tree.is_sandboxed {
            // A sandbox is not suspended with us, and would go on reading the terminal.
            terminal::ignore(SIGTSTP);
        }
        Ok(Self {
            copy,
            preview: None,
            kill_handle: tree.kill_handle(),
            denials: Denials::in_sandbox(tree.view.take()),
            events: tree.notes.drain(..).map(ServerEvent::Caution).collect(),
            streams: ProcessStreams::start(tree, handle),
            shares_loopback,
            has_answered: keep_asking(Address { port: port.number }),
            port,
            is_announced: false,
            lines: Vec::new(),
            tail: OutputTail::default(),
            started: Instant::now(),
            last_output: Instant::now(),
            announced_port: None,
            other_port: None,
            is_called_silent: false,
            exit: None,
        })
    }

    pub fn address(&self) -> Address {
        Address { port: self.port.number }
    }

    /// Waits for what happens next. It is an error if `preview` exits, or is given up.
    pub fn next(&mut self) -> Result<ServerEvent> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Ok(event);
            }
            if let Some(exit) = self.exit.clone() {
                return self.conclude(&exit);
            }
            match self.streams.next() {
                StreamEvent::Stdout(line) | StreamEvent::Stderr(line) => self.read(&line),
                StreamEvent::Tick => {
                    self.pass_on_output();
                    self.look_for_answer()?;
                }
                StreamEvent::Exited(exit) => {
                    self.pass_on_output();
                    self.exit = Some(exit);
                }
            }
        }
    }

    /// Returns once the preview answers.
    pub fn await_answer(&mut self) -> Result<()> {
        loop {
            match self.next()? {
                ServerEvent::Answers => return Ok(()),
                ServerEvent::Exited(_) | ServerEvent::Stopped => return Err(stopped()),
                ServerEvent::Output(_) | ServerEvent::Caution(_) | ServerEvent::Delayed(_) => {}
            }
        }
    }

    /// Runs `visit` while the output is read, without which the server would block. It is an error if the
    /// server has ended by then.
    pub fn while_serving<T: Send>(
        &mut self,
        handle: &RunHandle,
        visit: impl FnOnce() -> T + Send,
    ) -> Result<T> {
        let mut visited = None;
        std::thread::scope(|scope| {
            let visitor = scope.spawn(|| visited = Some(visit()));
            while !visitor.is_finished() && self.exit.is_none() {
                match self.streams.next() {
                    StreamEvent::Stdout(line) | StreamEvent::Stderr(line) => self.tail.push(&line),
                    // The handle kills only the command that was started last.
                    StreamEvent::Tick if handle.is_cancelled() => self.streams.kill(),
                    StreamEvent::Tick => {}
                    StreamEvent::Exited(exit) => self.exit = Some(exit),
                }
            }
        });
        match &self.exit {
            Some(exit) => self.conclude(exit).and(Err(stopped())),
            None => visited.ok_or_else(stopped),
        }
    }

    fn read(&mut self, line: &str) {
        let line = printable::output_line(&line[..line.floor_char_boundary(LONGEST_LINE)]);
        self.tail.push(&line);
        self.denials.read_line(&line);
        if !self.is_announced {
            self.announced_port = port_announced_in(&line).or(self.announced_port);
        }
        self.last_output = Instant::now();
        self.lines.push(line);
    }

    fn pass_on_output(&mut self) {
        if !self.lines.is_empty() {
            self.events.push_back(ServerEvent::Output(std::mem::take(&mut self.lines)));
        }
    }

    fn look_for_answer(&mut self) -> Result<()> {
        if self.is_announced {
            return Ok(());
        }
        if !self.has_answered.load(Ordering::SeqCst) {
            return self.preview.map_or(Ok(()), |preview| self.explain_silence(preview));
        }
        self.is_announced = true;
        self.events.push_back(ServerEvent::Answers);
        let is_open =
            |found: &crate::platform::Listener| found.is_on_every_interface && found.port == self.port.number;
        if self.shares_loopback && self.kill_handle.listeners().iter().any(is_open) {
            self.events.push_back(ServerEvent::Caution(phrase!(
                "the server listens on every interface, so other machines can reach it; have it listen on $HOST",
                "该服务监听所有网卡，其他机器也能访问；请让它只监听 $HOST"
            )));
        }
        Ok(())
    }

    fn explain_silence(&mut self, preview: &CommandLine) -> Result<()> {
        let (silence, port, timeout) =
            (self.last_output.elapsed(), self.port.number, self.copy.snapshot.config.check_timeout());
        if self.started.elapsed() > timeout || (self.other_port.is_some() && silence > SILENCE_ON_OTHER_PORT)
        {
            self.other_port = self.other_port.or_else(|| self.find_other_port());
            let seconds = self.started.elapsed().as_secs();
            return Err(self.failure(phrase!(
                "`{preview}` gave no answer on port {port} in {seconds} s",
                "`{preview}` 在 {seconds} 秒内没有在端口 {port} 上响应"
            )));
        }
        // Looking reads every process, so it is done once a second.
        let is_time_to_look = silence > SILENCE_BEFORE_LOOKING && silence.subsec_millis() < 250;
        if self.other_port.is_none()
            && is_time_to_look
            && let Some(other) = self.find_other_port()
        {
            self.other_port = Some(other);
            self.events.push_back(ServerEvent::Delayed(ignores_port(other)));
        }
        if self.other_port.is_none() && silence > SILENCE_BEFORE_CAUTION && !self.is_called_silent {
            self.is_called_silent = true;
            let last = self.tail.last().map(|line| format!("\n{line}")).unwrap_or_default();
            self.events.push_back(ServerEvent::Delayed(phrase!(
                "`{preview}` does not answer on port {port} yet{last}",
                "`{preview}` 还没有在端口 {port} 上响应{last}"
            )));
        }
        Ok(())
    }

    /// Returns a port that the preview listens on, or says that it does, in place of its own.
    fn find_other_port(&self) -> Option<u16> {
        let listened = self.kill_handle.listeners().into_iter().map(|found| found.port);
        let ports: Vec<u16> =
            listened.filter(|port| *port < FIRST_SYSTEM_CHOSEN_PORT).chain(self.announced_port).collect();
        ports.first().copied().filter(|_| !ports.contains(&self.port.number))
    }

    fn conclude(&self, exit: &Exit) -> Result<ServerEvent> {
        if exit.was_stopped && !exit.was_killed {
            return Ok(ServerEvent::Stopped);
        }
        let status = exit.code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED);
        let Some(preview) = self.preview else { return Ok(ServerEvent::Exited(status)) };
        if self.is_announced {
            return Err(self.failure(phrase!(
                "`{preview}` exited with status {status}",
                "`{preview}` 已退出，状态码为 {status}"
            )));
        }
        let error = self.failure(phrase!(
            "`{preview}` exited with status {status} before it answered",
            "`{preview}` 尚未响应就已退出，状态码为 {status}"
        ));
        let remedies = Remedies { project: self.copy.project, snapshot: self.copy.snapshot, task: None };
        let restrictions = remedies.restrictions(None, &self.denials.confirmed(&exit.refused_hosts, true));
        Err(match crate::rules::restriction::summary(&restrictions) {
            Some(restriction) => error.hint(restriction),
            None if status == 0 => error.hint(phrase!(
                "`preview` has to keep serving HTTP on $PORT. Without a `preview`, `try` opens a shell.",
                "`preview` 需要在 $PORT 上持续提供 HTTP 服务。不设 `preview` 时，`try` 会打开 shell。"
            )),
            None => error,
        })
    }

    /// Returns an error that ends with the last output.
    fn failure(&self, what: Phrase) -> Error {
        let output = self.tail.text();
        let lines: Vec<&str> = output.lines().collect();
        let last = &lines[lines.len().saturating_sub(LINES_IN_ERROR)..];
        let error =
            Error::failed(Phrase::from_fn(|language| [&[what.get(language)], last].concat().join("\n")));
        match self.other_port.filter(|_| !self.is_announced) {
            Some(other) => error.hint(ignores_port(other)),
            None => error,
        }
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if self.exit.is_none() {
            self.streams.kill();
            while !matches!(self.streams.next(), StreamEvent::Exited(_)) {}
        }
    }
}

fn ignores_port(other: u16) -> Phrase {
    phrase!(
        "`preview` listens on port {other} and ignores $PORT. Pass it on in {CONFIG_FILE}, as in `npm run dev -- --port $PORT`.",
        "`preview` 监听的是端口 {other}，没有使用 $PORT。请在 {CONFIG_FILE} 中把端口传给它，例如 `npm run dev -- --port $PORT`。"
    )
}

/// Returns a flag that is set once the address answers. The asking ends when the flag is dropped.
fn keep_asking(address: Address) -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let has_answered = Arc::downgrade(&flag);
    std::thread::spawn(move || {
        while has_answered.strong_count() > 0 && address.status_of("/").is_err() {
            std::thread::sleep(BETWEEN_REQUESTS);
        }
        if let Some(flag) = has_answered.upgrade() {
            flag.store(true, Ordering::SeqCst);
        }
    });
    flag
}
