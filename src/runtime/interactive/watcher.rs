//! One process for each linked terminal. It keeps the role's status current, types what waits for the agent, and
//! ends with the link. All else only reads its files, and so needs no timer.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::foreground::{Foreground, has_background_commands};
use super::keys::{interrupt, type_text};
use super::next_work;
use super::tmux::{self, PaneView};
use crate::board::RoleName;
use crate::config::Vendor;
use crate::error::{AboutFile, Result};
use crate::git::Repository;
use crate::project::{Project, Snapshot};
use crate::rules::activity::{Activity, Hold, LINES_SHOWN, ReportedActivity, ScreenHistory};
use crate::runtime::subprocess::own_program;
use crate::store::live::MARK;
use crate::store::terminals::{HookReport, Link, LinkOrigin, Pane, Status, TerminalFile, TerminalFiles};
use crate::store::{PROBE_TIME, Store};
use crate::watch::SnapshotFeed;

const BETWEEN_LOOKS: Duration = Duration::from_millis(300);
/// With no screen there is only the program's life and the age of its last report to check.
const BETWEEN_LOOKS_WITHOUT_PANE: Duration = Duration::from_secs(3);
/// Listing the machine's processes costs more than a look at the screen, so a still pane's are listed this often.
const BETWEEN_LISTINGS: Duration = Duration::from_secs(2);
/// `stop` interrupts before it has written its flag.
const FLAG_DELAY: SignedDuration = SignedDuration::from_secs(2);

pub fn ensure_watcher(repository: &Repository, role: &RoleName) -> Result<()> {
    if Store::of(repository).terminal(role).is_watched() { Ok(()) } else { start_watcher(repository, role) }
}

/// A second watcher ends at once, unless the first is just ending.
pub(super) fn start_watcher(repository: &Repository, role: &RoleName) -> Result<()> {
    let program = own_program()?;
    let mut command = Command::new(&program);
    command.arg("-C").arg(&repository.root).args(["watch-terminal", "--", role.as_str()]).current_dir("/");
    command.env_remove(MARK).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.process_group(0).spawn().about(&program)?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// Watches the role's terminal, and returns once the role has none.
pub fn watch(project: &Project, role: &RoleName) -> Result<()> {
    let files = project.store.terminal(role);
    let Some(_lock) = files.lock(TerminalFile::WatcherLock, PROBE_TIME)? else { return Ok(()) };
    while let Some(link) = files.load::<Link>(TerminalFile::Link) {
        if !link.is_open() {
            return files.relink(None);
        }
        let project = link.board.clone().map_or(project.clone(), |board| project.clone().with_board(board));
        Watcher {
            project,
            files: files.clone(),
            link,
            board: None,
            seen: None,
            nothing_due: None,
            last_failure: None,
        }
        .run();
    }
    Ok(())
}

struct Watcher {
    project: Project,
    files: TerminalFiles,
    link: Link,
    /// The pane is watched even while the board cannot be read.
    board: Option<(SnapshotFeed, Arc<Snapshot>)>,
    seen: Option<Seen>,
    /// Nothing waited for the agent in this snapshot, with or without hooks as the flag says.
    nothing_due: Option<(Arc<Snapshot>, bool)>,
    last_failure: Option<String>,
}

struct Seen {
    history: ScreenHistory,
    foreground: Foreground,
    listed: Instant,
    is_in_mode: bool,
    /// The screen was the same at the last two looks.
    is_still: bool,
    /// This is known from the first look after an interrupt until the processes are next listed.
    has_commands: Option<bool>,
}

impl Seen {
    /// Two of the programs leave the cursor on an empty row for seconds while they start, and drop what is typed there.
    fn is_starting(&self) -> bool {
        matches!(self.foreground.vendor(), Some(Vendor::Gemini | Vendor::Qwen))
            && self.history.screen.input_line().is_some_and(|input| input.is_empty)
            && !self.history.screen.has_marked_input_line()
    }
}

impl Watcher {
    fn run(mut self) {
        while self.files.open_link().as_ref() == Some(&self.link) {
            let failure = self.look().err().map(|error| error.to_string());
            if let Some(failure) = failure.as_ref().filter(|_| failure != self.last_failure) {
                tracing::warn!("could not watch the terminal of {}: {failure}", self.link.role);
            }
            self.last_failure = failure;
            self.pause();
        }
    }

    /// Waits for the next look, and follows the board meanwhile.
    fn pause(&mut self) {
        let pause = if self.link.pane.is_some() { BETWEEN_LOOKS } else { BETWEEN_LOOKS_WITHOUT_PANE };
        let until = Instant::now() + pause;
        if self.board.is_none() && self.link.pane.is_some() {
            // Whoever reads the board for the PM reports that it cannot be read.
            let snapshot = self.project.read_unlocked().ok().map(Arc::new);
            self.board = snapshot.map(|it| (SnapshotFeed::new(self.project.clone(), it.clone()), it));
        }
        let Some((feed, snapshot)) = &mut self.board else { return std::thread::sleep(pause) };
        while let Some(update) = feed.next_before(Some(until)) {
            *snapshot = update.snapshot;
            if Instant::now() >= until {
                break;
            }
        }
    }

    fn look(&mut self) -> Result<()> {
        let pane = self.link.pane.clone();
        let looked = pane.as_ref().map(|pane| self.see(pane)).transpose();
        if looked.is_err() {
            self.seen = None;
        }
        let snapshot = self.board.as_ref().map(|(_, snapshot)| snapshot.clone());
        let report: Option<HookReport> = self.files.load(TerminalFile::Report);
        let report = report.filter(|report| report.program.as_ref().is_some_and(|it| it.is_alive()));
        let known: Option<Status> = self.files.load(TerminalFile::Status);
        let mut status = self.weigh(report.as_ref(), known.clone().unwrap_or_default());
        let hold =
            self.hold(report.as_ref().map(|report| &report.reported), status.activity, snapshot.as_deref());
        let has_message = |snapshot: &Snapshot| {
            snapshot.ledger_state.running.waiting_for(&self.link.role, Timestamp::now()).next().is_some()
        };
        status.hold = hold.filter(|_| snapshot.as_deref().is_some_and(has_message));
        if known.as_ref() != Some(&status) {
            self.files.save(TerminalFile::Status, &status)?;
        }
        looked?;
        let Some((pane, snapshot)) = pane.zip(snapshot) else { return Ok(()) };
        self.follow_stop(&snapshot)?;
        if hold.is_none() { self.type_what_waits(&pane, snapshot, status.has_hooks) } else { Ok(()) }
    }

    fn see(&mut self, pane: &Pane) -> Result<()> {
        let (PaneView { screen, is_in_mode, .. }, now) = (tmux::view(pane)?, Timestamp::now());
        let is_new = self.seen.as_ref().is_none_or(|seen| seen.history.screen != screen);
        if is_new {
            self.files.save(TerminalFile::Screen, &screen)?;
        }
        let Some(seen) = &mut self.seen else {
            let history = ScreenHistory::starting_with(screen, now);
            self.seen = Some(Seen {
                history,
                foreground: Foreground::of(pane),
                listed: Instant::now(),
                is_in_mode,
                is_still: false,
                has_commands: None,
            });
            return Ok(());
        };
        // An agent's spinner redraws all the time, and its program stays the same.
        let may_have_changed = is_new
            && (seen.foreground.vendor().is_none() || screen.input_line().is_none_or(|it| !it.is_empty));
        // A loop is at its shell for a moment between two commands.
        let is_newly_at_shell = !is_new && !seen.is_still && seen.foreground == Foreground::Shell;
        if may_have_changed || is_newly_at_shell || seen.listed.elapsed() > BETWEEN_LISTINGS {
            (seen.foreground, seen.listed, seen.has_commands) = (Foreground::of(pane), Instant::now(), None);
        }
        if self.files.interrupted_at().is_some() {
            seen.has_commands.get_or_insert_with(|| has_background_commands(pane));
        }
        (seen.is_in_mode, seen.is_still) = (is_in_mode, !is_new);
        seen.history.see(screen, now);
        Ok(())
    }

    fn weigh(&self, report: Option<&HookReport>, before: Status) -> Status {
        let (reported, now) = (report.map(|report| &report.reported), Timestamp::now());
        let vendor = self.seen.as_ref().and_then(|seen| seen.foreground.vendor());
        let is_interrupted = self.files.interrupted_at().is_some();
        let is_ready = vendor.is_some() && !self.seen.as_ref().is_some_and(Seen::is_starting);
        let is_shell = |seen: &Seen| seen.foreground == Foreground::Shell;
        let activity = match (&self.seen, reported) {
            // What an interrupted program left on the screen must not hold up the confirmation of a stop.
            (Some(seen), _) if is_interrupted && is_shell(seen) && seen.is_still => Activity::Unknown,
            // A hook says nothing of a program that is suspended.
            (Some(seen), _) => {
                match seen.history.weigh(reported.filter(|_| !is_shell(seen)), is_ready, before.activity, now)
                {
                    // A program that a stop has interrupted may ask what to do instead.
                    Activity::Waiting if is_interrupted && seen.history.screen.input_line().is_some() => {
                        Activity::Idle
                    }
                    activity => activity,
                }
            }
            (None, Some(reported)) => reported.unseen_activity(now),
            (None, None) => Activity::Unknown,
        };
        let on_screen = self.seen.as_ref().map(|seen| seen.history.screen.last_lines(LINES_SHOWN));
        let lines = on_screen.filter(|lines| !lines.is_empty()).or(reported.map(ReportedActivity::lines));
        let is_at_shell = activity == Activity::Unknown && self.seen.as_ref().is_some_and(is_shell);
        Status {
            activity,
            since: if (activity, is_at_shell) == (before.activity, before.is_at_shell)
                && before != Status::default()
            {
                before.since
            } else {
                now
            },
            lines: lines.filter(|_| activity == Activity::Waiting).unwrap_or_default(),
            vendor: vendor
                .map(|vendor| vendor.key().to_owned())
                .or(report.map(|report| report.vendor.clone())),
            has_hooks: report.is_some(),
            is_at_shell,
            has_commands: self.seen.as_ref().and_then(|seen| seen.has_commands),
            hold: None,
        }
    }

    fn hold(
        &self,
        reported: Option<&ReportedActivity>,
        activity: Activity,
        snapshot: Option<&Snapshot>,
    ) -> Option<Hold> {
        let Some(seen) = &self.seen else { return Some(Hold::NoPane) };
        if snapshot.is_some_and(|snapshot| snapshot.is_stopped(&self.link.role)) {
            Some(Hold::Stopped)
        } else if seen.foreground.vendor().is_none() {
            Some(Hold::NoAgentProgram)
        } else if seen.is_starting() {
            Some(Hold::Busy)
        } else if seen.is_in_mode {
            Some(Hold::Scrolling)
        } else {
            seen.history.hold(reported, activity, Timestamp::now())
        }
    }

    /// Interrupts for a flag that was written by hand, and forgets the interrupt once the flag is gone.
    fn follow_stop(&self, snapshot: &Snapshot) -> Result<()> {
        match (snapshot.is_stopped(&self.link.role), self.files.interrupted_at()) {
            // The snapshot may be from before a resume.
            (true, None)
                if self.link.origin != LinkOrigin::Launched
                    && self.project.read_unlocked()?.is_stopped(&self.link.role) =>
            {
                _ = interrupt(&self.project, &self.link.role)?;
            }
            (false, Some(at)) if Timestamp::now().duration_since(at) > FLAG_DELAY => {
                self.files.remove(TerminalFile::Interrupt);
            }
            _ => {}
        }
        Ok(())
    }

    /// A program that was only attached gets messages, and no task that the PM has not given it.
    fn type_what_waits(&mut self, pane: &Pane, snapshot: Arc<Snapshot>, has_hooks: bool) -> Result<()> {
        if self
            .nothing_due
            .as_ref()
            .is_some_and(|(known, had_hooks)| Arc::ptr_eq(known, &snapshot) && *had_hooks == has_hooks)
        {
            return Ok(());
        }
        let due = next_work::due(&self.project, &snapshot, &self.link.role);
        let is_kept_going = has_hooks || self.link.origin == LinkOrigin::Launched;
        let Some(due) = due.and_then(|due| if is_kept_going { Some(due) } else { due.only_messages() })
        else {
            self.nothing_due = Some((snapshot, has_hooks));
            return Ok(());
        };
        type_text(&self.files, pane, &due.text(), || due.record(&self.project))
    }
}
