//! The control room. `App::update` turns messages into effects, workers carry those out, and views only read.

mod actions;
mod app;
mod chooser;
mod decision;
mod keymap;
mod message;
mod proposal;
mod state;
mod terminal;
mod view;
mod workers;

use self::actions::Action;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use self::app::{App, Notice, Opening, Tour};
use self::keymap::Keymap;
use self::message::{Effect, Message};
use self::terminal::{Input, Screen};
use self::workers::Workers;
use crate::board::FileSet;
use crate::error::Result;
use crate::language::Language;
use crate::ops::background::{BackgroundCommand, BackgroundCommands, Report};
use crate::ops::{self, CommitOutcome, InitRequest, Setup, TeamProposal};
use crate::phrase::phrase;
use crate::project::{Project, Snapshot};

/// A flood of updates is drawn no more often than this. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);

pub fn run(project: Project, language: Language) -> Result<()> {
    let keymap = Keymap::of_user()?;
    let snapshot = project.read_unlocked();
    let request = InitRequest { layout: None, hooks: false, agent_hooks: Vec::new(), language };
    if snapshot.is_err() && ops::has_no_board(&project) {
        let team = request.proposal(&project)?;
        return on_screen(async |screen| {
            let Some(setup) = proposal::offer(screen, &project, &request, team, &keymap).await? else {
                return Ok(());
            };
            let snapshot = project.read_unlocked()?;
            let welcome = welcome(setup, &snapshot, &keymap);
            event_loop(screen, project, snapshot.into(), keymap, language, Some(welcome)).await
        });
    }
    // Unless there are several boards, the first error is the one to report.
    let candidates =
        if snapshot.is_err() { ops::candidates(&project).unwrap_or_default() } else { Vec::new() };
    let snapshot = if candidates.len() > 1 { None } else { Some(snapshot?) };
    on_screen(async |screen| {
        let (project, snapshot, notice) = match snapshot {
            Some(snapshot) => (project, snapshot, None),
            None => {
                let Some(paths) = chooser::choose(screen, &project, &candidates, language).await? else {
                    return Ok(());
                };
                let project = project.with_board(FileSet::path_of(&paths));
                let notice = chooser::remember(&project, &paths);
                let snapshot = project.read_unlocked()?;
                (project, snapshot, Some(notice))
            }
        };
        event_loop(screen, project, snapshot.into(), keymap, language, notice).await
    })
}

/// Shows a proposal by itself. Returns `None` if the PM does not accept it.
pub fn propose(project: &Project, request: &InitRequest, team: TeamProposal) -> Result<Option<Setup>> {
    let keymap = Keymap::of_user()?;
    on_screen(async |screen| proposal::offer(screen, project, request, team, &keymap).await)
}

fn on_screen<T>(show: impl AsyncFnOnce(&mut Screen) -> Result<T>) -> Result<T> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(terminal::failure)?;
    let outcome = runtime.block_on(async { show(&mut Screen::open()?).await });
    runtime.shutdown_background();
    outcome
}

fn welcome(setup: Setup, snapshot: &Snapshot, keymap: &Keymap) -> Notice {
    let (add, run) = (keymap.label(Action::Add), keymap.label(Action::Run));
    match setup.commit {
        Some(CommitOutcome::Waiting(error)) => Notice::Failure(error),
        _ if snapshot.config.runnable_roles().next().is_none() => Notice::News(phrase!(
            "{add} adds a task, {} gives a role a program",
            "{add} 新建任务，{} 为角色设置程序",
            keymap.label(Action::Settings)
        )),
        _ => Notice::News(phrase!(
            "Ready: {add} adds a task, {run} runs the team",
            "已就绪：{add} 新建任务，{run} 启动团队"
        )),
    }
}

async fn event_loop(
    screen: &mut Screen,
    project: Project,
    snapshot: Arc<Snapshot>,
    keymap: Keymap,
    language: Language,
    welcome: Option<Notice>,
) -> Result<()> {
    let mut app = App::new(Opening {
        name: project.name(),
        snapshot: snapshot.clone(),
        drafts: project.drafts().load(),
        last_visit: project.store.last_visit(),
        keymap,
        language,
        now: Timestamp::now(),
        zone: jiff::tz::TimeZone::system(),
        is_in_tmux: std::env::var_os("TMUX").is_some(),
        tour: project.store.tour().map(|progress| Tour { progress, page: ops::demo::page_address(&project) }),
    });
    app.notice = app.notice.take().or(welcome);
    app.layout = screen.draw(|frame| view::draw(frame, &app))?;
    let (workers, mut messages) = Workers::start(project, snapshot, language);
    let (mut is_dirty, mut last_frame) = (false, Instant::now());
    let outcome = 'room: loop {
        let until_tick = app
            .next_tick()
            .map(|tick| Duration::try_from(tick.duration_since(Timestamp::now())).unwrap_or_default());
        let message = tokio::select! {
            biased;
            input = screen.input() => match input {
                Input::Event(event) => Message::Input(event),
                Input::End => break Ok(()),
            },
            () = std::future::ready(()), if is_dirty && (messages.is_empty() || last_frame.elapsed() >= FRAME) => {
                match screen.draw(|frame| view::draw(frame, &app)) {
                    Ok(layout) => (app.layout, is_dirty, last_frame) = (layout, false, Instant::now()),
                    Err(error) => break Err(error),
                }
                Message::Drawn
            }
            Some(message) = messages.recv() => message,
            () = tokio::time::sleep(until_tick.unwrap_or_default()), if until_tick.is_some() => Message::Tick,
        };
        is_dirty |= !matches!(message, Message::Drawn);
        for effect in app.update(message, Timestamp::now()) {
            match effect {
                Effect::Quit => break 'room Ok(()),
                Effect::Bell => screen.ring_bell(),
                Effect::Repaint => screen.repaint(),
                Effect::RunEditor(copy) => match screen.run_program(copy.editor_command()).await {
                    Some(status) => workers.finish_editing(copy.editor_outcome(status), copy),
                    None => break 'room Ok(()),
                },
                Effect::Lend(command) => match lend_terminal(screen, &workers.background, &command).await {
                    Some(outcome) => workers.report(command, outcome),
                    None => break 'room Ok(()),
                },
                Effect::Work(job) => workers.send(job),
            }
        }
    };
    workers.finish();
    outcome
}

/// Returns `None` if the control room was told to end meanwhile.
async fn lend_terminal(
    screen: &mut Screen,
    background: &BackgroundCommands,
    command: &BackgroundCommand,
) -> Option<Result<Report>> {
    Some(match background.prepare(command) {
        Ok((process, answer)) => background.finish(&answer, screen.run_program(process).await?),
        Err(error) => Err(error),
    })
}
