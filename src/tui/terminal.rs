//! The terminal: taking it over, reading from it, and always giving it back.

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
use crate::phrase::phrase;

/// Clicks and the wheel, but not every movement, each of which would wake us.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub enum Input {
    Event(Event),
    /// A signal came, or the terminal closed.
    End,
}

pub struct Screen {
    /// Never dropped: that writes to the terminal, and panics if it has closed.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    events: Option<EventStream>,
    endings: Endings,
    interrupts: [Signal; 2],
    has_colour: bool,
}

struct Endings {
    signals: [Signal; 2],
    hang_up: UnboundedReceiver<()>,
}

impl Endings {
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
            endings: Endings { signals, hang_up: watch_for_hang_up() },
            interrupts,
            has_colour,
        };
        screen.take().map_err(failure)?;
        Ok(screen)
    }

    pub async fn input(&mut self) -> Input {
        let (Some(events), [interrupt, quit]) = (&mut self.events, &mut self.interrupts) else {
            return Input::End;
        };
        tokio::select! {
            biased;
            () = self.endings.next() => Input::End,
            _ = interrupt.recv() => Input::End,
            _ = quit.recv() => Input::End,
            event = events.next() => event.and_then(io::Result::ok).map_or(Input::End, Input::Event),
        }
    }

    pub fn draw<T: Default>(&mut self, view: impl FnOnce(&mut Frame) -> T) -> Result<T> {
        let (mut drawn, has_colour) = (T::default(), self.has_colour);
        let frame = self.terminal.draw(|frame| {
            drawn = view(frame);
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !has_colour) {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        });
        frame.map_err(failure)?;
        Ok(drawn)
    }

    pub fn ring(&mut self) {
        let _ = io::stdout().write_all(b"\x07").and_then(|()| io::stdout().flush());
    }

    /// Makes the next frame draw every cell.
    pub fn repaint(&mut self) {
        let _ = execute!(io::stdout(), Clear(ClearType::All));
        self.terminal.swap_buffers();
    }

    /// Runs a program on the terminal. `None` if we were told to end meanwhile.
    pub async fn lend(&mut self, mut command: Command) -> Option<io::Result<ExitStatus>> {
        self.events = None;
        give_back();
        let status = tokio::select! {
            status = tokio::task::spawn_blocking(move || command.status()) => status.map_err(io::Error::other),
            () = self.endings.next() => return None,
        };
        // A Ctrl-C in the editor reached us too.
        for interrupt in &mut self.interrupts {
            let _ = futures_util::FutureExt::now_or_never(interrupt.recv());
        }
        Some(self.take().and(status).flatten())
    }

    fn take(&mut self) -> io::Result<()> {
        IS_TAKEN.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste, Print(MOUSE_ON))?;
        self.repaint();
        self.events = Some(EventStream::new());
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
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
        give_back();
        report(panic);
        std::process::exit(101);
    }));
}

/// SIGHUP goes to the shell, which need not pass it on.
fn watch_for_hang_up() -> UnboundedReceiver<()> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let input = io::stdin();
        let mut watched = [PollFd::new(&input, PollFlags::empty())];
        while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
        if watched[0].revents().contains(PollFlags::HUP) {
            let _ = sender.send(());
        }
    });
    receiver
}
