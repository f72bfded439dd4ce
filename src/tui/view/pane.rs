//! One agent's pane: its task, and the end of its run or of its log.

use crate::rules::activity::{Activity as Seen, Hold};
use crate::rules::moment;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, inset, row, to_u16};
use super::text::{self, line, span};
use super::{card, screen, theme};
use crate::board::{RoleName, State};
use crate::language::Language;
use crate::ops::subject_of;
use crate::phrase::{listed, phrase, say};
use crate::rules::age::Age;
use crate::rules::attention::Need;
use crate::rules::running::Delivery;
use crate::rules::stop_outcome::StopDoubt;
use crate::runtime::run::transcript::{LineKind, TranscriptLine};
use crate::store::journal::{Phase, Run, short_count};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::Query;
use crate::tui::state::layout::ClickTarget;

/// The width from which a pane's title has room for all its words.
const MIN_WIDTH_FOR_FULL_TITLE: u16 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PaneSize {
    Strip,
    Grid,
    Zoomed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    /// The run waits for a place on another machine.
    Queued,
    Waiting,
    Quiet,
    Idle,
    Unknown,
    Paused,
    Stopped,
    OnlyAsked,
    /// Another machine has not answered the stop.
    NotConfirmed,
}

impl Activity {
    pub const ALL: [Self; 10] = [
        Self::Working,
        Self::Queued,
        Self::Waiting,
        Self::Quiet,
        Self::Idle,
        Self::Unknown,
        Self::Paused,
        Self::Stopped,
        Self::OnlyAsked,
        Self::NotConfirmed,
    ];

    /// `shown` is the run that the role's pane shows.
    pub fn of(app: &App, name: &RoleName, shown: Option<&Run>) -> Self {
        let (snapshot, activity) = (&app.snapshot, &app.panes.activity);
        let has_program = snapshot.config.role(name).is_some_and(|role| role.program().is_some());
        let run = activity.run_of(name, 0);
        // The board says what a role is meant to do, and only its terminal or its processes what it does.
        let seen = match snapshot.terminal(name) {
            _ if run.is_some_and(|run| run.ending.is_none()) => Seen::Working,
            Some(terminal) => terminal.status.activity,
            None if activity.launched.iter().any(|role| role.is(name)) => Seen::Working,
            None if app.other_runner().is_some() => Seen::Unknown,
            None if has_program || run.is_some() => Seen::Idle,
            None => Seen::Unknown,
        };
        let is_at_work = seen == Seen::Working;
        if snapshot.is_stopped(name) {
            match app.summary.stops.only_asked().find(|(role, _)| role.is(name)) {
                Some((_, StopDoubt::NotConfirmed)) => Self::NotConfirmed,
                _ if app.summary.stops.has_stopped(name) => Self::Stopped,
                _ => Self::OnlyAsked,
            }
        } else if shown.is_some_and(Run::is_queued) {
            Self::Queued
        } else if seen == Seen::Waiting || (!is_at_work && snapshot.is_asking(name)) {
            Self::Waiting
        } else if snapshot.ledger_state.running.pause_of(name).is_some()
            || (!is_at_work && activity.limits.wait_of(snapshot, name, app.now).is_some())
        {
            Self::Paused
        } else if app
            .inbox
            .items
            .iter()
            .any(|item| matches!(&item.need, Need::Quiet { role, .. } if role == name))
        {
            Self::Quiet
        } else if is_at_work {
            Self::Working
        } else if seen == Seen::Unknown {
            Self::Unknown
        } else {
            Self::Idle
        }
    }

    pub fn sign(self) -> char {
        ['●', '…', '◆', '◆', '○', '?', '◆', '■', '□', '□'][self as usize]
    }

    pub fn word(self, language: Language) -> &'static str {
        language.pick(
            [
                "working",
                "queued",
                "waiting",
                "quiet",
                "idle",
                "unknown",
                "paused",
                "stopped",
                "only asked",
                "not confirmed",
            ],
            [
                "工作中",
                "排队中",
                "等你处理",
                "无动静",
                "空闲",
                "未知",
                "已暂停",
                "已停止",
                "仅要求停止",
                "停止未确认",
            ],
        )[self as usize]
    }

    pub fn style(self) -> Style {
        [
            theme::GOOD,
            theme::MUTED,
            theme::NEEDS_YOU,
            theme::NEEDS_YOU,
            theme::MUTED,
            theme::MUTED,
            theme::NEEDS_YOU,
            theme::BAD,
            theme::NEEDS_YOU,
            theme::NEEDS_YOU,
        ][self as usize]
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App, at: usize, size: PaneSize) {
    let (name, shown_screen) = (&app.panes.names[at], app.panes.screen(at));
    let run = app.panes.run(at).filter(|_| shown_screen.is_none());
    let border = if size != PaneSize::Strip && at == app.panes.cursor { theme::FOCUS } else { theme::MUTED };
    let title_size = if area.width < MIN_WIDTH_FOR_FULL_TITLE { PaneSize::Strip } else { size };
    let title = title(app, name, run, title_size, usize::from(area.width.saturating_sub(4)));
    let inside = inset(canvas.frame(area, title, border));
    canvas.add_target(area, ClickTarget::Pane(at));
    // Only a zoomed pane shows the rest of a card.
    let has_lines = || size == PaneSize::Zoomed || log_entries(app, name).next().is_some();
    let (transcript, log) =
        (app.panes.transcript(at), app.panes.activity.log_of(name).filter(|_| has_lines()));
    let heading = heading(
        app,
        name,
        run,
        size,
        inside.width.into(),
        shown_screen.is_some() || transcript.is_some() || (log.is_some() && size == PaneSize::Strip),
    );
    canvas.put_all(inside, &heading);
    let body =
        Rect { height: inside.height.saturating_sub(to_u16(heading.len())), ..row(inside, heading.len()) };
    if let Some(terminal) = app.snapshot.terminal(name)
        && (size == PaneSize::Grid || (size == PaneSize::Zoomed && shown_screen.is_some()))
    {
        canvas.bottom_label(area, screen::label(terminal, app.language), true);
    }
    match (transcript, log) {
        _ if let Some(shown) = shown_screen => {
            canvas.put_all(body, &screen::lines(shown, body.width.into(), body.height.into()));
        }
        (None, None) => {
            canvas.put_all(
                body,
                &text::wrap(&line(why_empty(app, name, size), theme::MUTED), body.width.into()),
            );
        }
        _ if size == PaneSize::Zoomed => {
            let program = transcript.and(run).map(|run| {
                text::join_with_dots(
                    [Some(&run.program), run.model.as_ref()]
                        .into_iter()
                        .flatten()
                        .map(|words| span(words, theme::MUTED)),
                )
            });
            canvas.bottom_label(
                area,
                program.or(log.map(|log| line(log.file.as_str(), theme::MUTED))).unwrap_or_default(),
                false,
            );
            draw_scrolling(canvas, area, body, app);
        }
        (Some(lines), _) => {
            draw_tail(canvas, body, lines.iter().rev().map(|entry| line(&*entry.text, style_of(entry.kind))))
        }
        (None, Some(_)) => {
            let style = if size == PaneSize::Grid { theme::PLAIN } else { theme::MUTED };
            draw_tail(canvas, body, log_entries(app, name).map(|entry| line(entry, style)));
        }
    }
}

/// Returns the entries of the role's log, newest first. A card's log is its last section.
pub fn log_entries<'a>(app: &'a App, name: &RoleName) -> impl Iterator<Item = String> + use<'a> {
    let log = app.panes.activity.log_of(name);
    let card = app.snapshot.team.role(name).and_then(|role| role.card.as_ref());
    let is_card = card.zip(log).is_some_and(|(card, log)| card.file == log.file);
    let lines = log.into_iter().flat_map(|log| log.lines.iter().rev());
    let entries = lines.take_while(move |entry| !(is_card && entry.text.starts_with("## ")));
    entries.map(|entry| short_entry(app, &entry.text)).filter(|entry| !entry.trim().is_empty())
}

/// Says why the role is not known to have stopped.
pub fn stop_doubt(app: &App, name: &RoleName) -> Option<Line<'static>> {
    let (_, doubt) = app.summary.stops.only_asked().find(|(role, _)| role.is(name))?;
    app.snapshot.is_stopped(name).then(|| line(doubt.describe().get(app.language), theme::NEEDS_YOU))
}

/// Says why a pane is empty.
fn why_empty(app: &App, name: &RoleName, size: PaneSize) -> String {
    let (language, settings) = (app.language, app.keymap.label(Action::Settings));
    let has_program = app.snapshot.config.role(name).is_some_and(|role| role.program().is_some());
    // A role that is on a task with no program is one that somebody runs by hand.
    let is_run_by_hand = app.snapshot.terminal(name).is_some() || app.snapshot.current_task(name).is_some();
    match (has_program || is_run_by_hand, size) {
        (true, PaneSize::Strip) => String::new(),
        (true, _) => say!(language, "Its log or its run shows here.", "它的日志或运行过程会显示在这里。"),
        (false, PaneSize::Strip) => say!(language, "no program", "未设置程序"),
        (false, _) => {
            say!(language, "It has no program. {settings} chooses one.", "它还没有程序，按 {settings} 选择。")
        }
    }
}

/// Tells whether the role is worth room on a crowded screen.
pub fn is_busy(app: &App, name: &RoleName) -> bool {
    let has_task = || app.snapshot.current_task(name).is_some_and(|task| task.state == State::InProgress);
    match Activity::of(app, name, None) {
        Activity::Working | Activity::Waiting | Activity::Quiet => true,
        Activity::OnlyAsked | Activity::NotConfirmed => true,
        Activity::Unknown if has_task() => true,
        _ => app.snapshot.terminal(name).is_some(),
    }
}

/// Returns what the role is doing, in a word.
pub fn state_word(app: &App, name: &RoleName, run: Option<&Run>) -> &'static str {
    match run.filter(|run| run.ending.is_none() && !run.is_queued()).map(|run| run.phase) {
        Some(Phase::Setup) => app.language.pick("setting up", "准备中"),
        Some(Phase::Check) => app.language.pick("checking", "检查中"),
        _ => Activity::of(app, name, run).word(app.language),
    }
}

/// Returns how long the role's run has lasted, when its wait ends, or how long ago it was last active.
pub fn age(app: &App, name: &RoleName, run: Option<&Run>) -> String {
    let wait = app.panes.activity.limits.wait_of(&app.snapshot, name, app.now);
    if let Some(until) =
        wait.and_then(|wait| wait.until).filter(|_| Activity::of(app, name, run) == Activity::Paused)
    {
        return say!(app.language, "until {}", "至 {}", moment::label(until, app.now));
    }
    // A stop writes to the role's card, which must not count as activity.
    let last_active = app.last_active(name).filter(|_| !app.snapshot.is_stopped(name));
    let since = run.filter(|run| run.ending.is_none()).map(|run| run.started).or(last_active);
    since.map(|then| Age::between(then, app.now).label(app.language)).unwrap_or_default()
}

/// Where room is short, the tokens go first, then the age, and then the name is cut. The state stays whole.
fn title(app: &App, name: &RoleName, run: Option<&Run>, size: PaneSize, width: usize) -> Line<'static> {
    let (activity, language, live) =
        (Activity::of(app, name, run), app.language, run.filter(|run| run.ending.is_none()));
    let word = Some(state_word(app, name, run))
        .filter(|word| size != PaneSize::Strip || *word != Activity::Working.word(language))
        .unwrap_or_default();
    let tokens = match (live.map(|run| run.usage), size) {
        (None, _) | (Some(None), PaneSize::Strip) => String::new(),
        (Some(None), _) => say!(language, "tokens unknown", "tokens 未知"),
        (Some(Some(usage)), PaneSize::Strip) => short_count(usage.tokens()),
        (Some(Some(usage)), _) => say!(
            language,
            "{} tokens, {} cached",
            "{} tokens，缓存 {}",
            short_count(usage.tokens()),
            short_count(usage.cache_read)
        ),
    };
    let room = width.saturating_sub(if word.is_empty() { 2 } else { text::width(&word.into()) + 5 });
    let parts = [
        span(text::clip(&name.as_str().into(), room).to_string(), theme::STRONG),
        span(word, activity.style()),
        span(age(app, name, run), theme::MUTED),
        span(tokens, theme::MUTED),
    ];
    let sign = span(format!("{} ", activity.sign()), activity.style());
    let with =
        |count: usize| text::prefixed(sign.clone(), text::join_with_dots(parts[..count].iter().cloned()));
    [4, 3].map(with).into_iter().find(|title| text::width(title) <= width).unwrap_or_else(|| with(2))
}

fn heading(
    app: &App,
    name: &RoleName,
    run: Option<&Run>,
    size: PaneSize,
    width: usize,
    is_crowded: bool,
) -> Vec<Line<'static>> {
    let (language, live) = (app.language, run.filter(|run| run.ending.is_none()));
    // The pane shows the last run's lines even after it has ended, so the heading names that run's task.
    let task = match live.or(run.filter(|_| !app.panes.prefers_logs)) {
        Some(run) => run.task.as_ref().and_then(|id| app.snapshot.task(id).ok()),
        None => app.snapshot.current_task(name),
    };
    let task = task.map(|task| {
        let name = card::name(task, theme::PLAIN, &Query::default());
        if size == PaneSize::Strip {
            return name;
        }
        let state: Line = [span(" · ", theme::MUTED), card::state(app, task)].into_iter().collect();
        let mut words = text::clip(&name, width.saturating_sub(text::width(&state)));
        words.extend(state);
        words
    });
    let no_task = if live.is_some() {
        language.pick("a plan", "制定计划")
    } else {
        language.pick("no task", "没有任务")
    };
    let commit = app.summary.last_commits.get(name).filter(|_| !is_crowded || size == PaneSize::Zoomed);
    let commit = commit.map(|commit| {
        line(format!("{} {}", commit.id.short(), subject_of(commit).get(language)), theme::MUTED)
    });
    let files = run
        .filter(|run| size == PaneSize::Zoomed && !run.files.is_empty())
        .map(|run| line(format!("✎ {}", listed(&run.files)), theme::GOOD));
    let placement = live.filter(|run| size != PaneSize::Strip || run.is_queued());
    let placement = placement.and_then(|run| run.placement.as_ref());
    let placement = placement.map(|placement| line(placement.describe().get(language), theme::MUTED));
    let lines = [task.unwrap_or_else(|| line(no_task, theme::MUTED))].into_iter().chain(placement);
    let doubt = stop_doubt(app, name).filter(|_| size != PaneSize::Strip || !is_crowded);
    let lines = lines.chain(doubt.iter().flat_map(|doubt| text::wrap_to(doubt, width, 2)));
    lines.chain(commit).chain(files).chain(message(app, name, size).map(Line::from)).collect()
}

/// Returns the role's latest message while it waits, and until an hour after its expiry time.
pub fn message(app: &App, name: &RoleName, size: PaneSize) -> Option<Span<'static>> {
    let message = app.snapshot.ledger_state.running.messages.iter().rfind(|message| message.to.is(name))?;
    let is_recent = size != PaneSize::Strip && app.now.duration_since(message.expires).as_hours() < 1;
    let (english, chinese, style) = match message.delivery(app.now) {
        Delivery::Waiting => ("waiting", "等待送达", theme::NEEDS_YOU),
        Delivery::Delivered if is_recent => ("delivered", "已送达", theme::MUTED),
        Delivery::Expired if is_recent => ("expired", "已过期", theme::BAD),
        Delivery::Delivered | Delivery::Expired => return None,
    };
    let has_program = app.snapshot.config.role(name).is_some_and(|role| role.program().is_some());
    let hold = match app.snapshot.terminal(name) {
        _ if message.delivery(app.now) != Delivery::Waiting => None,
        Some(terminal) => terminal.status.hold.map(Hold::describe),
        None => (!has_program).then(|| phrase!("no pane is linked", "未关联窗格")),
    };
    let why = hold.map(|hold| say!(app.language, ", as {}", "，因为{}", hold.get(app.language)));
    let (word, why) = (app.language.pick(english, chinese), why.unwrap_or_default());
    Some(span(format!("→ {word}{why}: {}", message.text), style))
}

pub fn style_of(kind: LineKind) -> Style {
    match kind {
        LineKind::Text => theme::PLAIN,
        LineKind::Tool => theme::CODE,
        LineKind::Change => theme::GOOD,
        LineKind::Output => theme::MUTED,
        LineKind::Error => theme::BAD,
        LineKind::Helmroom => theme::FOCUS,
    }
}

/// Returns a log entry without its bullet, and with only as much of its date as differs from today's.
fn short_entry(app: &App, entry: &str) -> String {
    let (entry, today) =
        (entry.trim_start_matches(['-', '*', '#', ' ']), app.now.to_zoned_datetime(app.zone.clone()).date());
    match entry
        .split_once(' ')
        .and_then(|(first, rest)| Some((first.parse::<jiff::civil::Date>().ok()?, rest)))
    {
        Some((date, rest)) if date == today => rest.to_owned(),
        Some((date, rest)) if date.year() == today.year() => format!("{} {rest}", date.strftime("%m-%d")),
        _ => entry.to_owned(),
    }
}

fn draw_tail(canvas: &mut Canvas, area: Rect, newest_first: impl Iterator<Item = Line<'static>>) {
    let has_text = |words: &Line| words.spans.iter().any(|part| !part.content.trim().is_empty());
    let lines: Vec<Line> = newest_first.filter(has_text).take(area.height.into()).collect();
    canvas.put_all(area, lines.iter().rev());
}

fn draw_scrolling(canvas: &mut Canvas, frame: Rect, area: Rect, app: &App) {
    let (all, available) = (app.panes.lines(), usize::from(area.height));
    let wrapped = |entry: &TranscriptLine| {
        text::wrap(&text::highlighted(&entry.text, style_of(entry.kind), &app.panes.query), area.width.into())
    };
    let heights =
        all.iter().scan(0, |sum, entry| Some(*sum + wrapped(entry).len()).inspect(|all| *sum = *all));
    let filling = heights.take_while(|rows| *rows <= available).count();
    let end = app.panes.end().max(filling);
    let lines: Vec<Line> =
        all[..end].iter().rev().flat_map(|entry| wrapped(entry).into_iter().rev()).take(available).collect();
    canvas.put_all(area, lines.iter().rev());
    canvas.scrollbar(frame, end.saturating_sub(available.min(filling.max(1)))..end, all.len());
    if let newer @ 1.. = all.len() - end {
        canvas.bottom_label(frame, line(format!("↓ {newer}"), theme::FOCUS), true);
    }
    (canvas.layout.max_scroll, canvas.layout.page_size) = (filling, available.saturating_sub(1));
}
