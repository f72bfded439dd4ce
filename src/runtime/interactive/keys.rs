//! Sends keys to a linked pane: a stop's interrupt, and text for the agent.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::foreground::{Foreground, is_shell_at_prompt};
use super::tmux;
use crate::board::RoleName;
use crate::error::Result;
use crate::printable;
use crate::project::Project;
use crate::rules::activity::Activity;
use crate::rules::screen::Screen;
use crate::store::terminals::{LinkOrigin, Pane, Status, TerminalFile, TerminalFiles};

/// A program takes an Enter that follows a paste at once for a part of the paste.
const BEFORE_ENTER: Duration = Duration::from_millis(300);
/// A busy program reads the paste and the Enter together all the same, and so may need another.
const MOST_ENTERS: usize = 3;
/// A program has shown what it was sent within this time.
const DRAW_TIME: Duration = Duration::from_millis(1500);
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
/// A second press within this time would quit some programs, and open a menu in others.
const DOUBLE_PRESS: SignedDuration = SignedDuration::from_secs(2);

/// Presses the interrupt key of the program in the role's pane, and returns whether that pane is now interrupted.
/// A program that helmroom launched is killed instead, and a second stop presses again only if it still works.
pub fn interrupt(project: &Project, role: &RoleName) -> Result<bool> {
    let files = project.store.terminal(role);
    let link = files.open_link().filter(|link| link.origin != LinkOrigin::Launched);
    let Some(pane) = link.and_then(|link| link.pane) else { return Ok(false) };
    // A stop goes on without the lock, if whoever holds it hangs.
    let _lock = files.lock(TerminalFile::KeysLock, LOCK_TIMEOUT)?;
    let is_at_rest =
        |status: Status| status.is_at_shell || (status.activity == Activity::Idle && status.vendor.is_some());
    if let Some(at) = files.interrupted_at()
        && (Timestamp::now().duration_since(at) < DOUBLE_PRESS
            || files.load(TerminalFile::Status).is_some_and(is_at_rest))
    {
        return Ok(true);
    }
    // At a shell's prompt the key would end nothing, and would throw away a half-typed command.
    let is_asking =
        files.load(TerminalFile::Status).is_some_and(|it: Status| it.activity == Activity::Waiting);
    if is_asking || !is_shell_at_prompt(&pane) {
        tmux::press(&pane, &tmux::view(&pane)?, Foreground::of(&pane).interrupt_key())?;
    }
    files.save(TerminalFile::Interrupt, &Timestamp::now()).map(|()| true)
}

/// Lets the next stop interrupt the roles that are no longer stopped, however soon it comes.
pub fn forget_interrupts(project: &Project) -> Result<()> {
    let snapshot = project.read_unlocked()?;
    let linked = snapshot.terminals.iter().map(|terminal| terminal.link.role.clone());
    for role in snapshot.agents().into_iter().chain(linked).filter(|role| !snapshot.is_stopped(role)) {
        project.store.terminal(&role).remove(TerminalFile::Interrupt);
    }
    Ok(())
}

/// Types the text to the agent program. `on_pasted` is called once the text is in its input line.
pub fn type_text(
    files: &TerminalFiles,
    pane: &Pane,
    text: &str,
    on_pasted: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(_lock) = files.lock(TerminalFile::KeysLock, LOCK_TIMEOUT)? else { return Ok(()) };
    let ready = || -> Result<Option<tmux::PaneView>> {
        let view = tmux::view(pane)?;
        let is_agent = Foreground::of(pane).vendor().is_some();
        Ok((is_agent && !view.screen.offers_a_choice() && files.interrupted_at().is_none()).then_some(view))
    };
    if !ready()?.and_then(|view| view.screen.input_line()).is_some_and(|input| input.is_empty) {
        return Ok(());
    }
    // The space closes the list of completions that a final `@word` would open.
    tmux::paste(pane, &(printable::lines(text.trim()) + " "))?;
    on_pasted()?;
    shows_in_time(pane, |screen| screen.input_line().is_none_or(|input| !input.is_empty))?;
    std::thread::sleep(BEFORE_ENTER);
    for _ in 0..MOST_ENTERS {
        let Some(view) = ready()? else { break };
        tmux::press(pane, &view, "Enter")?;
        let typed = |screen: &Screen| {
            let input =
                screen.input_line().filter(|input| !input.is_empty && screen.has_marked_input_line())?;
            Some((input.row, screen.text(input.row)))
        };
        if shows_in_time(pane, |screen| typed(screen).is_none() || typed(screen) != typed(&view.screen))? {
            break;
        }
    }
    Ok(())
}

fn shows_in_time(pane: &Pane, is_awaited: impl Fn(&Screen) -> bool) -> Result<bool> {
    let started = Instant::now();
    while started.elapsed() < DRAW_TIME {
        if is_awaited(&tmux::view(pane)?.screen) {
            return Ok(true);
        }
        std::thread::sleep(DRAW_TIME / 30);
    }
    Ok(false)
}
