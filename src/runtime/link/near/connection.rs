//! The near side's end of the stream. It answers pings, passes on stops, and bounds all that it is sent.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, ChildStderr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::runtime::RunHandle;
use crate::runtime::link::LinkLoss;
use crate::runtime::link::frames::{self, Frame, Sender};
use crate::runtime::link::messages::{GREETING, Order, Report, version};
use crate::runtime::link::packs::Spool;
use crate::runtime::process::StopFlags;
use crate::runtime::site::AgentNews;
use crate::runtime::streams::OutputTail;
use crate::runtime::subprocess::wait_within;
use crate::store::leases::{LINK_TIMEOUT, Lease};

const LONGEST_FRAME: usize = 2 << 20;
/// Reading pauses while this many bytes wait to be dealt with.
const LONGEST_BACKLOG: usize = 4 << 20;
/// One link may send packs of this many bytes in all.
const MOST_PACK_BYTES: usize = 2 << 30;
/// A host's start-up files may print this much before the greeting.
const LONGEST_PREAMBLE: u64 = 64 << 10;
const GREETING_TIMEOUT: Duration = Duration::from_mins(1);
/// After a stop or a kill, the far side has this long to send the work back and report the end.
const ENDING_TIMEOUT: Duration = Duration::from_mins(1);
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const EXIT_GRACE: Duration = Duration::from_secs(2);

pub struct Received {
    pub report: Report,
    pub payload: Vec<u8>,
    pub pack: Option<File>,
    /// The report counts for this many bytes while it waits.
    pub size: usize,
}

pub struct Connection {
    pub sender: Sender<Order>,
    reports: mpsc::Receiver<Received>,
    shared: Arc<Shared>,
    child: Child,
}

struct Shared {
    location: String,
    sender: Sender<Order>,
    backlog: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// This is `None` until the greeting.
    last_heard: Option<Instant>,
    lease: Option<Lease>,
    is_stopped: bool,
    /// The running program was told to end at this time.
    ending_since: Option<Instant>,
    /// Says why the link is over.
    end: Option<Error>,
    complaints: OutputTail,
}

impl Connection {
    /// Takes over `child`, which leads a process group. Packs are collected in `spool_folder`.
    pub fn start(
        mut child: Child,
        location: &str,
        spool_folder: PathBuf,
        handle: &RunHandle,
        flags: StopFlags,
    ) -> io::Result<Self> {
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = streams.ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, (to_user, reports)) = (Sender::start(input), mpsc::channel());
        let (backlog, state) = Default::default();
        let shared =
            Arc::new(Shared { location: location.to_owned(), sender: sender.clone(), backlog, state });
        let [listening, reading, watching] = [(); 3].map(|()| shared.clone());
        let complaints = std::thread::spawn(move || listening.keep_complaints(errors));
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            let Err(error) = reading
                .read_greeting(&mut output)
                .and_then(|()| reading.read(output, &spool_folder, &to_user));
            // The reason for an end comes on the other stream, and often a moment later.
            let ended = Instant::now();
            while !complaints.is_finished() && ended.elapsed() < 5 * WATCH_INTERVAL {
                std::thread::sleep(WATCH_INTERVAL / 10);
            }
            reading.end(reading.explain(&error));
        });
        let handle = handle.clone();
        std::thread::spawn(move || watching.watch(&handle, &flags));
        Ok(Self { sender, reports, shared, child })
    }

    /// Returns `None` if nothing has come within `timeout`. What came before the link ended is still returned.
    pub fn receive(&self, timeout: Duration) -> Result<Option<Received>> {
        let end = self.shared.state().end.clone();
        match (self.reports.recv_timeout(if end.is_some() { Duration::ZERO } else { timeout }), end) {
            (Ok(received), _) => {
                self.shared.backlog.fetch_sub(received.size, Ordering::Relaxed);
                Ok(Some(received))
            }
            (Err(_), Some(end)) => Err(end),
            // The reader records why before it hangs up, so the next call returns that.
            (Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected), None) => Ok(None),
        }
    }

    /// Keeps the lease renewed, and releases it once the far side reports the end of its program.
    pub fn hold(&self, lease: Lease) {
        self.shared.state().lease = Some(lease);
    }

    pub fn holds_lease(&self) -> bool {
        self.shared.state().lease.is_some()
    }

    pub fn is_stopped(&self) -> bool {
        self.shared.state().is_stopped
    }

    pub fn kill_program(&self) {
        self.shared.state().ending_since.get_or_insert_with(Instant::now);
        self.sender.send_urgently(&Order::Kill);
    }

    pub fn note_program_ended(&self) {
        self.shared.state().ending_since = None;
    }

    /// Gives the link up, since the far side has sent `what`. Returns the error that says so.
    pub fn refuse(&self, what: &str) -> Error {
        let error = self.shared.explain(&io::Error::new(io::ErrorKind::InvalidData, what));
        self.shared.end(error.clone());
        error
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let was_healthy = self.shared.state().end.is_none();
        self.shared.end(self.shared.lost(&phrase!("it was closed", "连接已关闭")));
        // The far side tidies up when its input ends. A child that has not been waited for keeps its ID.
        if !was_healthy {
            // This fails only if the whole group has ended.
            let _ = rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        wait_within(&mut self.child, EXIT_GRACE);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn end(&self, why: Error) {
        self.state().end.get_or_insert(why);
        self.sender.close();
    }

    fn lost(&self, Phrase { english, chinese }: &Phrase) -> Error {
        let location = &self.location;
        let cause = if self.state().last_heard.is_some() {
            phrase!("the link to {location} was lost: {english}", "与 {location} 的连接已中断：{chinese}")
        } else {
            phrase!(
                "helmroom on {location} cannot be reached: {english}",
                "无法连上 {location} 上的 helmroom：{chinese}"
            )
        };
        Error::failed(cause).caused_by(LinkLoss)
    }

    fn explain(&self, error: &io::Error) -> Error {
        let (location, own, said) = (&self.location, version(), self.state().complaints.text());
        let remedy = phrase!(
            "Install helmroom {own} there. If it is not on the PATH of that machine, give its path as `helmroom` in `runs_on`.",
            "请在那台机器上安装 helmroom {own}。若它不在那里的 PATH 中，请在 `runs_on` 的 `helmroom` 中写出路径。"
        );
        let is_greeted = self.state().last_heard.is_some();
        match error.kind() {
            io::ErrorKind::Unsupported => Error::refused(phrase!(
                "{location} has helmroom {error}, and this machine has {own}",
                "{location} 上的 helmroom 是 {error}，而本机的是 {own}"
            ))
            .hint(remedy)
            .caused_by(LinkLoss),
            io::ErrorKind::InvalidData => Error::refused(phrase!(
                "{location} broke the rules of the link: it sent {error}",
                "{location} 违反了连接协议，发来了：{error}"
            )),
            io::ErrorKind::UnexpectedEof if said.is_empty() => {
                self.lost(&phrase!("it was closed", "连接已关闭"))
            }
            // A shell that lacks the program names it, and so does a helmroom that lacks the command.
            io::ErrorKind::UnexpectedEof if !is_greeted && said.contains("helmroom") => {
                self.lost(&Phrase::verbatim(said)).hint(remedy)
            }
            io::ErrorKind::UnexpectedEof => self.lost(&Phrase::verbatim(said)),
            _ => self.lost(&Phrase::verbatim(error.to_string())),
        }
    }

    fn keep_complaints(&self, errors: ChildStderr) {
        let (mut errors, mut line) = (BufReader::new(errors), Vec::new());
        while let Ok(1..) = errors.by_ref().take(LONGEST_PREAMBLE).read_until(b'\n', &mut line) {
            self.state().complaints.push(&String::from_utf8_lossy(&std::mem::take(&mut line)));
        }
    }

    /// The error is `Unsupported`, with the far side's version, if that is another.
    fn read_greeting(&self, output: &mut impl BufRead) -> io::Result<()> {
        for line in output.take(LONGEST_PREAMBLE).split(b'\n') {
            if let Some(theirs) = String::from_utf8_lossy(&line?).strip_prefix(GREETING) {
                if theirs != version() {
                    let theirs = crate::printable::headline(theirs).to_string();
                    return Err(io::Error::new(io::ErrorKind::Unsupported, theirs));
                }
                self.state().last_heard = Some(Instant::now());
                return Ok(());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    fn read(
        &self,
        mut output: impl Read,
        spool_folder: &std::path::Path,
        to_user: &mpsc::Sender<Received>,
    ) -> io::Result<std::convert::Infallible> {
        let (mut spool, mut pack_bytes) = (Spool::default(), 0_usize);
        loop {
            let Frame { message: report, payload, size } = frames::read(&mut output, LONGEST_FRAME)?;
            let mut state = self.state();
            state.last_heard = Some(Instant::now());
            if state.end.is_some() {
                // The far side may still be tidying up, and must not be held up by a full pipe.
                continue;
            }
            match report {
                Report::Ping(sent) => {
                    // Without a renewal there is no answer, and the far side then ends its program.
                    if state.lease.as_ref().map_or(Ok(()), Lease::renew).or_log("renew a lease").is_some() {
                        self.sender.send_urgently(&Order::Pong(sent));
                    }
                    continue;
                }
                Report::Agent(AgentNews::Gone) | Report::Exited(_) | Report::Failed(_) => {
                    if let Some(lease) = state.lease.take() {
                        lease.release();
                    }
                }
                _ => {}
            }
            drop(state);
            if matches!(report, Report::Pack) {
                pack_bytes = pack_bytes.saturating_add(size);
                if pack_bytes > MOST_PACK_BYTES {
                    return Err(io::Error::new(io::ErrorKind::InvalidData, "more than 2 GiB of work"));
                }
                spool.add(spool_folder, &payload)?;
                continue;
            }
            let pack =
                if matches!(report, Report::Opened { .. } | Report::Work(_)) { spool.take()? } else { None };
            // A pack holds a file open, so few may wait.
            let size = size + size_of::<Received>() + pack.as_ref().map_or(0, |_| LONGEST_BACKLOG / 16);
            self.backlog.fetch_add(size, Ordering::Relaxed);
            to_user.send(Received { report, payload, pack, size }).map_err(|_| io::ErrorKind::BrokenPipe)?;
            while self.backlog.load(Ordering::Relaxed) > LONGEST_BACKLOG && !self.sender.is_closed() {
                std::thread::sleep(WATCH_INTERVAL / 10);
            }
        }
    }

    /// Passes on a stop at once, whatever the link's user is busy with, and gives up a link that is silent.
    fn watch(&self, handle: &RunHandle, flags: &StopFlags) {
        let (started, mut seen) = (Instant::now(), None);
        loop {
            let is_flagged = flags.is_newly_set(&mut seen);
            let mut state = self.state();
            if state.end.is_some() {
                return;
            }
            let is_asked = state.lease.as_ref().is_some_and(Lease::is_asked_to_stop);
            if !state.is_stopped && (is_flagged || is_asked || handle.is_cancelled()) {
                (state.is_stopped, state.ending_since) = (true, Some(Instant::now()));
                self.sender.send_urgently(&Order::Stop);
            }
            let (since, timeout) =
                state.last_heard.map_or((started, GREETING_TIMEOUT), |at| (at, LINK_TIMEOUT));
            let is_overdue = state.ending_since.is_some_and(|since| since.elapsed() > ENDING_TIMEOUT);
            drop(state);
            if since.elapsed() > timeout {
                let seconds = timeout.as_secs();
                self.end(self.lost(&phrase!("it was silent for {seconds} s", "已有 {seconds} 秒没有响应")));
            } else if is_overdue {
                self.end(self.lost(&phrase!("it did not end its program", "对方没有结束程序")));
            }
            std::thread::sleep(WATCH_INTERVAL);
        }
    }
}
