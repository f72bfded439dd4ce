//! Sets up the terminal, reads input from it, and always restores it.

use std::io::{self, BufWriter, Stdout, Write};
use std::mem::ManuallyDrop;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste, Event, EventStream};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute, style::Print};
use futures_util::StreamExt;
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{Frame, Terminal};
use rustix::event::{PollFd, PollFlags, poll};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::phrase;

/// These modes report clicks and the wheel, but not movements, each of which would wake the program.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static IS_SET_UP: AtomicBool = AtomicBool::new(false);

pub enum Input {
    Event(Event),
    /// A signal came, or the terminal closed.
    End,
}

pub struct Screen {
    /// The terminal is never dropped, since its `Drop` writes to it and panics if it has closed.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    events: Option<EventStream>,
    exit_signals: ExitSignals,
    interrupts: [Signal; 2],
    has_colour: bool,
}

struct ExitSignals {
    signals: [Signal; 2],
    hang_up: UnboundedReceiver<()>,
}

impl ExitSignals {
    async fn next(&mut self) {
        let [terminate, hang_up] = &mut self.signals;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
            Some(()) = self.hang_up.recv() => {}
        }
    }
}

pub fn failure(error: io::Error) -> Error {
    Error::failed(phrase!("cannot use the terminal: {error}", "无法使用终端：{error}"))
}

impl Screen {
    pub fn open() -> Result<Self> {
        let listen = |kinds: [SignalKind; 2]| Ok::<_, io::Error>([signal(kinds[0])?, signal(kinds[1])?]);
        let signals = listen([SignalKind::terminate(), SignalKind::hangup()]).map_err(failure)?;
        let interrupts = listen([SignalKind::interrupt(), SignalKind::quit()]).map_err(failure)?;
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let terminal = ManuallyDrop::new(Terminal::new(backend).map_err(failure)?);
        end_on_panic();
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut screen = Self {
            terminal,
            events: None,
            exit_signals: ExitSignals { signals, hang_up: watch_for_hang_up() },
            interrupts,
            has_colour,
        };
        screen.set_up().map_err(failure)?;
        Ok(screen)
    }

    pub async fn input(&mut self) -> Input {
        let (Some(events), [interrupt, quit]) = (&mut self.events, &mut self.interrupts) else {
            return Input::End;
        };
        tokio::select! {
            biased;
            () = self.exit_signals.next() => Input::End,
            _ = interrupt.recv() => Input::End,
            _ = quit.recv() => Input::End,
            event = events.next() => event.and_then(|event| event.or_log("read the terminal")).map_or(Input::End, Input::Event),
        }
    }

    pub fn draw<T: Default>(&mut self, view: impl FnOnce(&mut Frame) -> T) -> Result<T> {
        let (mut output, has_colour) = (T::default(), self.has_colour);
        let frame = self.terminal.draw(|frame| {
            output = view(frame);
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !has_colour) {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        });
        frame.map_err(failure)?;
        Ok(output)
    }

    pub fn ring_bell(&mut self) {
        io::stdout().write_all(b"\x07").and_then(|()| io::stdout().flush()).or_log("ring the bell");
    }

    /// Makes the next frame draw every cell.
    pub fn repaint(&mut self) {
        execute!(io::stdout(), Clear(ClearType::All)).or_log("clear the screen");
        self.terminal.swap_buffers();
    }

    /// Runs a program on the terminal. Returns `None` if helmroom was told to end meanwhile.
    pub async fn run_program(&mut self, mut command: Command) -> Option<io::Result<ExitStatus>> {
        self.events = None;
        restore();
        let status = tokio::select! {
            status = tokio::task::spawn_blocking(move || command.status()) => status.map_err(io::Error::other),
            () = self.exit_signals.next() => return None,
        };
        // A Ctrl-C in that program reached helmroom too, and is discarded here.
        for interrupt in &mut self.interrupts {
            let _ = futures_util::FutureExt::now_or_never(interrupt.recv());
        }
        Some(self.set_up().and(status).flatten())
    }

    fn set_up(&mut self) -> io::Result<()> {
        IS_SET_UP.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON))?;
        self.repaint();
        self.events = Some(EventStream::new());
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if IS_SET_UP.swap(false, Ordering::SeqCst) {
        // Both steps fail if the terminal has closed, and then there is nothing left to restore.
        let _ = execute!(
            io::stdout(),
            Print(MOUSE_OFF),
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = disable_raw_mode();
    }
}

/// A worker's panic ends the program too: a control room that has stopped watching must not look alive.
fn end_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        std::process::exit(101);
    }));
}

/// Polls for the terminal closing, since SIGHUP goes to the shell, which need not pass it on.
fn watch_for_hang_up() -> UnboundedReceiver<()> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let input = io::stdin();
        let mut watched = [PollFd::new(&input, PollFlags::empty())];
        while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
        if watched[0].revents().contains(PollFlags::HUP) {
            // The receiver is gone only if the control room has ended already.
            let _ = sender.send(());
        }
    });
    receiver
}
