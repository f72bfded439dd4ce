//! Carries a process tree's input and output, line by line and in bounded memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::rules::running::Message;
use crate::runtime::process::{Exit, KillHandle, ProcessTree};

/// An event of an agent program can hold a whole file. The rest of a longer line is dropped.
const LONGEST_LINE: u64 = 4 << 20;
/// A program that prints faster than its lines are taken has to wait.
const LINES_BUFFERED: usize = 8;
const BEAT: Duration = Duration::from_millis(200);

/// A hold on a piece of work from another thread, across all the processes that it starts.
#[derive(Clone, Default)]
pub struct RunHandle(Arc<Mutex<Held>>);

#[derive(Default)]
struct Held {
    is_cancelled: bool,
    tree: Option<KillHandle>,
    messages: Vec<Message>,
}

impl RunHandle {
    /// Ends its processes, and any that it would start.
    pub fn cancel(&self) {
        let mut held = self.held();
        held.is_cancelled = true;
        if let Some(tree) = held.tree.take() {
            std::thread::spawn(move || tree.end());
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn is_cancelled(&self) -> bool {
        self.held().is_cancelled
    }

    pub fn offer(&self, messages: Vec<Message>) {
        self.held().messages = messages;
    }

    pub(super) fn take_messages(&self) -> Vec<Message> {
        std::mem::take(&mut self.held().messages)
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub enum StreamEvent {
    Stdout(String),
    Stderr(String),
    /// Comes five times a second, however much or little is printed.
    Tick,
    /// The last: all its output has been heard, and none of its processes is left.
    Exited(Exit),
}

pub struct ProcessStreams {
    heard: Receiver<StreamEvent>,
    input: Option<Sender<String>>,
    kill_handle: KillHandle,
    next_beat: Instant,
}

impl ProcessStreams {
    pub fn start(mut tree: ProcessTree, handle: &RunHandle) -> Self {
        let (sender, heard) = mpsc::sync_channel(LINES_BUFFERED);
        let (input, to_write) = mpsc::channel::<String>();
        let (stdin, kill_handle) = (tree.stdin.take(), tree.kill_handle());
        std::thread::spawn(move || {
            stdin.map(|mut stdin| to_write.iter().try_for_each(|text| stdin.write_all(text.as_bytes())))
        });
        let readers = [
            tree.stdout.take().map(|stream| read_lines(stream, StreamEvent::Stdout, sender.clone())),
            tree.stderr.take().map(|stream| read_lines(stream, StreamEvent::Stderr, sender.clone())),
        ];
        std::thread::spawn(move || {
            let exit = tree.wait();
            readers.into_iter().flatten().for_each(|reader| _ = reader.join());
            sender.send(StreamEvent::Exited(exit))
        });
        handle.held().tree = Some(kill_handle.clone());
        if handle.is_cancelled() {
            handle.cancel();
        }
        Self { heard, input: Some(input), kill_handle, next_beat: Instant::now() + BEAT }
    }

    pub fn next(&mut self) -> StreamEvent {
        let timeout = self.next_beat.checked_duration_since(Instant::now());
        match timeout.map_or(Err(RecvTimeoutError::Timeout), |timeout| self.heard.recv_timeout(timeout)) {
            Ok(heard) => heard,
            Err(RecvTimeoutError::Disconnected) => {
                StreamEvent::Exited(Exit { code: None, was_stopped: true, publish_error: None })
            }
            Err(RecvTimeoutError::Timeout) => {
                self.next_beat = Instant::now() + BEAT;
                StreamEvent::Tick
            }
        }
    }

    pub fn send(&self, text: String) {
        let _ = self.input.as_ref().map(|input| input.send(text));
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn end(&self) {
        self.kill_handle.end();
    }
}

fn read_lines(
    stream: impl Read + Send + 'static,
    as_heard: fn(String) -> StreamEvent,
    sender: SyncSender<StreamEvent>,
) -> std::thread::JoinHandle<()> {
    std::thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(stream), Vec::new());
        while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            if line.last() != Some(&b'\n') {
                let _ = reader.skip_until(b'\n');
            }
            let text =
                String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end_matches(['\n', '\r']).to_owned();
            let _ = sender.send(as_heard(text));
        }
    })
}

/// The last lines of some output.
#[derive(Default)]
pub struct OutputTail(std::collections::VecDeque<String>);

impl OutputTail {
    const LINES: usize = 30;
    const LINE_LENGTH: usize = 300;

    pub fn push(&mut self, line: &str) {
        let line = crate::printable::output_line(&line[..line.floor_char_boundary(4 * Self::LINE_LENGTH)]);
        self.0.extend((!line.trim().is_empty()).then(|| line.chars().take(Self::LINE_LENGTH).collect()));
        self.0.drain(..self.0.len().saturating_sub(Self::LINES));
    }

    pub fn last(&self) -> Option<&str> {
        self.0.back().map(String::as_str)
    }

    pub fn text(&self) -> String {
        self.0.iter().map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}
