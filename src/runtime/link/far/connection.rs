//! The far side's end of the stream. It ends the running program when the near side no longer answers.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant, SystemTime};

use super::calls::OpenCalls;
use crate::runtime::RunHandle;
use crate::runtime::link::frames::{self, Frame, Sender};
use crate::runtime::link::messages::{GREETING, Order, Report, version};
use crate::runtime::link::packs::Spool;
use crate::store::leases::LINK_TIMEOUT;

const LONGEST_FRAME: usize = 64 << 20;
const PING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Received {
    pub order: Order,
    pub payload: Vec<u8>,
    pub pack: Option<File>,
}

pub struct Connection {
    pub sender: Sender<Report>,
    /// This is cancelled by a stop, and when the link is lost.
    pub handle: RunHandle,
    pub calls: OpenCalls,
    /// Packs are collected here, once the repository is known.
    pub spool_folder: OnceLock<PathBuf>,
    started: (Instant, SystemTime),
    /// These two are times of [`Self::now`]. The second is when the latest ping that was answered set out.
    last_heard: AtomicU64,
    last_answered: AtomicU64,
    is_running: AtomicBool,
}

impl Connection {
    /// Greets on standard output. `None` among the orders says that the link is gone.
    pub fn start() -> io::Result<(Arc<Self>, mpsc::Receiver<Option<Received>>)> {
        let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        // The host's start-up files may have printed half a line.
        output.write_all(format!("\n{GREETING}{}\n", version()).as_bytes())?;
        let connection = Arc::new(Self {
            sender: Sender::start(output),
            handle: RunHandle::default(),
            calls: OpenCalls::default(),
            spool_folder: OnceLock::new(),
            started: (Instant::now(), SystemTime::now()),
            last_heard: AtomicU64::new(0),
            last_answered: AtomicU64::new(0),
            is_running: AtomicBool::new(false),
        });
        let (orders, received) = mpsc::channel();
        let (reading, watching, ending) = (connection.clone(), connection.clone(), orders.clone());
        std::thread::spawn(move || {
            if let Err(error) = reading.read(&orders)
                && error.kind() != io::ErrorKind::UnexpectedEof
            {
                // The near side shows this as the cause. The write fails only if that side is gone.
                let _ = writeln!(io::stderr(), "{error}");
            }
            reading.end(&orders);
        });
        std::thread::spawn(move || {
            watching.ping_until_lost();
            tracing::warn!("the link has been silent for {LINK_TIMEOUT:?}");
            watching.end(&ending);
        });
        Ok((connection, received))
    }

    /// Returns the milliseconds since the start. The steady clock alone would leave out a time of sleep.
    fn now(&self) -> u64 {
        let elapsed = self.started.0.elapsed().max(self.started.1.elapsed().unwrap_or_default());
        elapsed.as_millis().try_into().unwrap_or(u64::MAX)
    }

    /// While a program runs, only answers count. Any other message may have been long on its way.
    fn time_left(&self) -> Duration {
        let last =
            if self.is_running.load(Ordering::SeqCst) { &self.last_answered } else { &self.last_heard };
        let last = last.load(Ordering::SeqCst);
        LINK_TIMEOUT.saturating_sub(Duration::from_millis(self.now().saturating_sub(last)))
    }

    /// Calls `run`, which starts a program and follows it, unless the near side may have given it up already.
    pub fn running<T>(&self, run: impl FnOnce() -> T) -> Option<T> {
        self.is_running.store(true, Ordering::SeqCst);
        let outcome = (!self.time_left().is_zero() && !self.handle.is_cancelled()).then(run);
        self.is_running.store(false, Ordering::SeqCst);
        outcome
    }

    fn ping_until_lost(&self) {
        while !self.time_left().is_zero() {
            self.sender.send_urgently(&Report::Ping(self.now()));
            std::thread::sleep(PING_INTERVAL.min(self.time_left()));
        }
    }

    fn read(&self, orders: &mpsc::Sender<Option<Received>>) -> io::Result<()> {
        let (mut input, mut spool) = (BufReader::new(io::stdin()), Spool::default());
        loop {
            let Frame { message, payload, .. } = frames::read(&mut input, LONGEST_FRAME)?;
            self.last_heard.store(self.now(), Ordering::SeqCst);
            match message {
                Order::Pong(sent) => self.last_answered.store(sent, Ordering::SeqCst),
                Order::Stop => self.handle.cancel(),
                Order::Pack => {
                    spool.add(self.spool_folder.get().ok_or(io::ErrorKind::InvalidData)?, &payload)?
                }
                Order::CallOutput { call, .. } | Order::CallEnded { call, .. } => {
                    self.calls.pass_on(call, message, payload);
                }
                order => {
                    let pack = if matches!(order, Order::Mirror(_)) { spool.take()? } else { None };
                    orders
                        .send(Some(Received { order, payload, pack }))
                        .map_err(|_| io::ErrorKind::BrokenPipe)?;
                }
            }
        }
    }

    fn end(&self, orders: &mpsc::Sender<Option<Received>>) {
        // The near side must not take the end of the program for a stop, so nothing more is sent.
        self.sender.close();
        self.handle.cancel();
        // Sending fails only once this process is exiting.
        let _ = orders.send(None);
    }
}
