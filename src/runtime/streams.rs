//! Carries a process tree's input and output, line by line and in bounded memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::board::Task;
use crate::logging::LogFailure;
use crate::rules::running::Message;
use crate::runtime::process::{Exit, KillHandle, ProcessTree};
use crate::secrets;

/// An event of an agent program can hold a whole file. The rest of a longer line is dropped.
const LONGEST_LINE: u64 = 4 << 20;
/// A program that prints faster than its lines are taken has to wait.
const LINES_BUFFERED: usize = 8;
pub const TICK: Duration = Duration::from_millis(200);

/// Lets another thread cancel a piece of work or pass it messages, across all the processes that the work
/// starts.
#[derive(Clone, Default)]
pub struct RunHandle(Arc<Mutex<HandleState>>);

#[derive(Default)]
struct HandleState {
    is_cancelled: bool,
    tree: Option<KillHandle>,
    messages: Vec<Message>,
    task: Option<Task>,
}

impl RunHandle {
    /// Kills the work's processes, and any that it starts later.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.is_cancelled = true;
        if let Some(tree) = state.tree.take() {
            std::thread::spawn(move || tree.kill());
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn is_cancelled(&self) -> bool {
        self.state().is_cancelled
    }

    /// Passes on the messages that wait for the agent, and its task as the board now has it.
    pub fn offer(&self, messages: Vec<Message>, task: Option<Task>) {
        let mut state = self.state();
        (state.messages, state.task) = (messages, task);
    }

    pub(super) fn take_task(&self) -> Option<Task> {
        self.state().task.take()
    }

    pub(super) fn take_messages(&self) -> Vec<Message> {
        std::mem::take(&mut self.state().messages)
    }

    fn state(&self) -> MutexGuard<'_, HandleState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub enum StreamEvent {
    Stdout(String),
    Stderr(String),
    /// A tick comes five times a second, however much or little is printed.
    Tick,
    /// This event is the last. All output has been delivered, and none of the processes is left.
    Exited(Exit),
}

pub struct ProcessStreams {
    events: Receiver<StreamEvent>,
    input: Option<Sender<String>>,
    kill_handle: KillHandle,
    cancellation: Option<String>,
    next_tick: Instant,
}

impl ProcessStreams {
    pub fn start(mut tree: ProcessTree, handle: &RunHandle) -> Self {
        let (sender, events) = mpsc::sync_channel(LINES_BUFFERED);
        let (input, to_write) = mpsc::channel::<String>();
        let (stdin, kill_handle) = (tree.stdin.take(), tree.kill_handle());
        if let Some(mut stdin) = stdin {
            std::thread::spawn(move || {
                for text in to_write {
                    // A program may exit without reading its input, and its exit status then tells the rest.
                    if let Err(error) = stdin.write_all(text.as_bytes()) {
                        tracing::debug!("a program took no more input: {error}");
                        break;
                    }
                }
            });
        }
        let readers = [
            tree.stdout.take().map(|stream| read_lines(stream, StreamEvent::Stdout, sender.clone())),
            tree.stderr.take().map(|stream| read_lines(stream, StreamEvent::Stderr, sender.clone())),
        ];
        std::thread::spawn(move || {
            let exit = tree.wait();
            for reader in readers.into_iter().flatten() {
                if reader.join().is_err() {
                    tracing::error!("the thread that reads a program's output panicked");
                }
            }
            // Sending fails only if nobody waits for the exit any more.
            sender.send(StreamEvent::Exited(exit))
        });
        handle.state().tree = Some(kill_handle.clone());
        if handle.is_cancelled() {
            handle.cancel();
        }
        Self { events, input: Some(input), kill_handle, cancellation: None, next_tick: Instant::now() + TICK }
    }

    pub fn next(&mut self) -> StreamEvent {
        let timeout = self.next_tick.checked_duration_since(Instant::now());
        match timeout.map_or(Err(RecvTimeoutError::Timeout), |timeout| self.events.recv_timeout(timeout)) {
            Ok(event) => event,
            Err(RecvTimeoutError::Disconnected) => {
                tracing::error!("the thread that waits for a program ended without its exit status");
                StreamEvent::Exited(Exit {
                    code: None,
                    was_stopped: true,
                    was_killed: false,
                    publish_error: None,
                    refused_hosts: Vec::new(),
                })
            }
            Err(RecvTimeoutError::Timeout) => {
                self.next_tick = Instant::now() + TICK;
                StreamEvent::Tick
            }
        }
    }

    pub fn send(&self, text: String) {
        if let Some(input) = &self.input {
            // Sending fails only once the program takes no more input.
            let _ = input.send(text);
        }
    }

    /// Sets the line that whoever kills the program sends to it first.
    pub fn set_cancellation(&mut self, line: Option<String>) {
        if self.cancellation != line {
            self.kill_handle.record_cancellation(line.as_deref());
            self.cancellation = line;
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn kill(&self) {
        self.kill_handle.kill();
    }
}

fn read_lines(
    stream: impl Read + Send + 'static,
    as_event: fn(String) -> StreamEvent,
    sender: SyncSender<StreamEvent>,
) -> std::thread::JoinHandle<()> {
    std::thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(stream), Vec::new());
        let doing = "read a program's output";
        while let Some(1..) = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).or_log(doing) {
            if line.last() != Some(&b'\n') {
                reader.skip_until(b'\n').or_log(doing);
            }
            let bytes = std::mem::take(&mut line);
            let text = String::from_utf8_lossy(&bytes);
            let text = secrets::without_proxy_passwords(text.trim_end_matches(['\n', '\r'])).into_owned();
            // Reading goes on without a receiver, so that the program never blocks on a full pipe.
            let _ = sender.send(as_event(text));
        }
    })
}

/// Keeps the last lines of some output.
#[derive(Default)]
pub struct OutputTail(std::collections::VecDeque<String>);

impl OutputTail {
    const LINES: usize = 30;
    const LINE_LENGTH: usize = 300;

    /// Returns all of the line that [`Self::push`] looks at.
    pub fn start_of(line: &str) -> &str {
        &line[..line.floor_char_boundary(4 * Self::LINE_LENGTH)]
    }

    pub fn push(&mut self, line: &str) {
        let line = crate::printable::output_line(Self::start_of(line));
        if !line.trim().is_empty() {
            self.0.push_back(line.chars().take(Self::LINE_LENGTH).collect());
        }
        self.0.drain(..self.0.len().saturating_sub(Self::LINES));
    }

    pub fn last(&self) -> Option<&str> {
        self.0.back().map(String::as_str)
    }

    pub fn text(&self) -> String {
        self.0.iter().map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}
