//! One agent: what it is on, and the end of its run or of its log.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, inset, row, rows};
use super::text::{self, line, span};
use super::{Target, card, theme};
use crate::board::{RoleName, State};
use crate::language::Language;
use crate::phrase::{listed, say};
use crate::rules::attention::Need;
use crate::rules::running::Delivery;
use crate::runtime::run::transcript::{LineKind, TranscriptLine};
use crate::store::journal::{Phase, Run, short_count};
use crate::tui::app::App;
use crate::tui::state::Query;
use crate::tui::state::age::Age;

/// The width from which a pane's title has room for all its words.
const FULL_TITLE: u16 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Strip,
    Grid,
    Zoomed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    Quiet,
    Idle,
    Paused,
    Stopped,
}

impl Activity {
    pub const ALL: [Self; 5] = [Self::Working, Self::Quiet, Self::Idle, Self::Paused, Self::Stopped];

    pub fn of(app: &App, name: &RoleName) -> Self {
        let (snapshot, crew) = (&app.snapshot, &app.panes.crew);
        // Of a role that helmroom has run, it is known whether its agent is there.
        let is_at_work = match crew.run_of(name, 0) {
            Some(run) => run.ending.is_none(),
            None => snapshot.current_task(name).is_some_and(|task| task.state == State::InProgress),
        };
        if snapshot.is_stopped(name) {
            Self::Stopped
        } else if snapshot.ledger_state.running.pause_of(name).is_some() {
            Self::Paused
        } else if app.queue.needs.iter().any(|need| matches!(need, Need::Quiet { role, .. } if role == name))
        {
            Self::Quiet
        } else if is_at_work {
            Self::Working
        } else {
            Self::Idle
        }
    }

    pub fn sign(self) -> char {
        ['●', '◆', '○', '◆', '■'][self as usize]
    }

    pub fn word(self, language: Language) -> &'static str {
        language.pick(
            ["working", "quiet", "idle", "paused", "stopped"],
            ["工作中", "无动静", "空闲", "已暂停", "已停止"],
        )[self as usize]
    }

    pub fn style(self) -> Style {
        [theme::GOOD, theme::NEEDS_YOU, theme::MUTED, theme::NEEDS_YOU, theme::BAD][self as usize]
    }
}

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App, at: usize, size: Size) {
    let (name, run) = (&app.panes.names[at], app.panes.run(at));
    let border = if size != Size::Strip && at == app.panes.cursor { theme::FOCUS } else { theme::MUTED };
    let title = title(app, name, run, if area.width < FULL_TITLE { Size::Strip } else { size });
    let inside = inset(canvas.frame(area, title, border));
    canvas.target(area, Target::Pane(at));
    let (transcript, log) = (app.panes.transcript(at), app.panes.crew.log_of(name));
    let head = head(app, name, run, size, transcript.is_some() || (log.is_some() && size == Size::Strip));
    canvas.put_all(inside, &head);
    let body = Rect { height: inside.height.saturating_sub(rows(head.len())), ..row(inside, head.len()) };
    match (transcript, log) {
        (None, None) if size == Size::Strip => {}
        (None, None) => canvas.advise(
            body,
            &["", app.language.pick("Its log or its run shows here.", "它的日志或运行过程会显示在这里。")],
        ),
        _ if size == Size::Zoomed => {
            let program = transcript.and(run).map(|run| {
                text::dotted(
                    [Some(&run.program), run.model.as_ref()]
                        .into_iter()
                        .flatten()
                        .map(|words| span(words, theme::MUTED)),
                )
            });
            canvas.footnote(
                area,
                program.or(log.map(|log| line(log.file.as_str(), theme::MUTED))).unwrap_or_default(),
                false,
            );
            draw_scrolling(canvas, area, body, app);
        }
        (Some(lines), _) => {
            draw_end(canvas, body, lines.iter().rev().map(|said| line(&said.text, style_of(said.kind))))
        }
        (None, Some(log)) if size == Size::Grid => {
            draw_end(canvas, body, log.lines.iter().rev().map(|said| line(&said.text, theme::PLAIN)))
        }
        (None, Some(log)) => {
            // A card's log is its last section.
            let card = app.snapshot.team.role(name).and_then(|role| role.card.as_ref());
            let is_card = card.is_some_and(|card| card.file == log.file);
            let entries =
                log.lines.iter().rev().take_while(|said| !(is_card && said.text.starts_with("## ")));
            draw_end(canvas, body, entries.map(|said| line(gist(&said.text), theme::MUTED)));
        }
    }
}

fn title(app: &App, name: &RoleName, run: Option<&Run>, size: Size) -> Line<'static> {
    let (activity, language, live) =
        (Activity::of(app, name), app.language, run.filter(|run| run.ending.is_none()));
    let word = match live.map(|run| run.phase) {
        Some(Phase::Setup) => language.pick("setting up", "准备中"),
        Some(Phase::Check) => language.pick("checking", "检查中"),
        _ if size == Size::Strip && activity == Activity::Working => "",
        _ => activity.word(language),
    };
    // A stop writes to the card, which is no sign of life.
    let since =
        live.map(|run| run.started).or(app.last_active(name).filter(|_| activity != Activity::Stopped));
    let age = since.map(|then| Age::between(then, app.now).label(language)).unwrap_or_default();
    let tokens = match (live.map(|run| run.usage), size) {
        (None, _) | (Some(None), Size::Strip) => String::new(),
        (Some(None), _) => say!(language, "tokens unknown", "tokens 未知"),
        (Some(Some(usage)), Size::Strip) => short_count(usage.tokens()),
        (Some(Some(usage)), _) => say!(
            language,
            "{} tokens, {} cached",
            "{} tokens，缓存 {}",
            short_count(usage.tokens()),
            short_count(usage.cache_read)
        ),
    };
    let parts = [
        span(name.as_str(), theme::STRONG),
        span(word, activity.style()),
        span(age, theme::MUTED),
        span(tokens, theme::MUTED),
    ];
    text::prefixed(span(format!("{} ", activity.sign()), activity.style()), text::dotted(parts))
}

fn head(app: &App, name: &RoleName, run: Option<&Run>, size: Size, is_crowded: bool) -> Vec<Line<'static>> {
    let (language, live) = (app.language, run.filter(|run| run.ending.is_none()));
    // The lines below it are those of the last run, also when that has ended.
    let task = match live.or(run.filter(|_| !app.panes.prefers_logs)) {
        Some(run) => run.task.as_ref().and_then(|id| app.snapshot.task(id).ok()),
        None => app.snapshot.current_task(name),
    };
    let task = task.map(|task| {
        let mut words = card::name(task, theme::PLAIN, &Query::default());
        words.extend(
            [span(" · ", theme::MUTED), card::state(app, task)].into_iter().filter(|_| size != Size::Strip),
        );
        words
    });
    let no_task = if live.is_some() {
        language.pick("a plan", "制定计划")
    } else {
        language.pick("no task", "没有任务")
    };
    let commit = app.survey.last_commits.get(name).filter(|_| !is_crowded || size == Size::Zoomed);
    let commit =
        commit.map(|commit| line(format!("{} {}", commit.id.short(), commit.subject()), theme::MUTED));
    let files = run
        .filter(|run| size == Size::Zoomed && !run.files.is_empty())
        .map(|run| line(format!("✎ {}", listed(&run.files)), theme::GOOD));
    let lines = [task.unwrap_or_else(|| line(no_task, theme::MUTED))].into_iter().chain(commit).chain(files);
    lines.chain(message(app, name, size).map(Line::from)).collect()
}

/// The latest, for an hour after it was sent, or for as long as it waits.
fn message(app: &App, name: &RoleName, size: Size) -> Option<Span<'static>> {
    let message = app.snapshot.ledger_state.running.messages.iter().rfind(|message| message.to.is(name))?;
    let is_recent = size != Size::Strip && app.now.duration_since(message.expires).as_hours() < 1;
    let (english, chinese, style) = match message.delivery(app.now) {
        Delivery::Waiting => ("waiting", "等待送达", theme::NEEDS_YOU),
        Delivery::Delivered if is_recent => ("delivered", "已送达", theme::MUTED),
        Delivery::Expired if is_recent => ("expired", "已过期", theme::BAD),
        Delivery::Delivered | Delivery::Expired => return None,
    };
    Some(span(format!("→ {}: {}", app.language.pick(english, chinese), message.text), style))
}

fn style_of(kind: LineKind) -> Style {
    match kind {
        LineKind::Text => theme::PLAIN,
        LineKind::Tool => theme::CODE,
        LineKind::Change => theme::GOOD,
        LineKind::Output => theme::MUTED,
        LineKind::Error => theme::BAD,
        LineKind::Helmroom => theme::FOCUS,
    }
}

/// Without the bullet and the date, which would fill a narrow pane.
fn gist(entry: &str) -> &str {
    let entry = entry.trim_start_matches(['-', '*', '#', ' ']);
    entry
        .split_once(' ')
        .filter(|(first, _)| first.parse::<jiff::civil::Date>().is_ok())
        .map_or(entry, |(_, rest)| rest)
}

fn draw_end(canvas: &mut Canvas, area: Rect, newest_first: impl Iterator<Item = Line<'static>>) {
    let has_ink = |words: &Line| words.spans.iter().any(|part| !part.content.trim().is_empty());
    let lines: Vec<Line> = newest_first.filter(has_ink).take(area.height.into()).collect();
    canvas.put_all(area, lines.iter().rev());
}

fn draw_scrolling(canvas: &mut Canvas, frame: Rect, area: Rect, app: &App) {
    let (all, room) = (app.panes.lines(), usize::from(area.height));
    let wrapped = |said: &TranscriptLine| {
        text::wrap(&text::searched(&said.text, style_of(said.kind), &app.panes.query), area.width.into())
    };
    let heights = all.iter().scan(0, |sum, said| Some(*sum + wrapped(said).len()).inspect(|all| *sum = *all));
    let filling = heights.take_while(|rows| *rows <= room).count();
    let end = app.panes.end().max(filling);
    let lines: Vec<Line> =
        all[..end].iter().rev().flat_map(|said| wrapped(said).into_iter().rev()).take(room).collect();
    canvas.put_all(area, lines.iter().rev());
    canvas.scrollbar(frame, end.saturating_sub(room.min(filling.max(1)))..end, all.len());
    if let newer @ 1.. = all.len() - end {
        canvas.footnote(frame, line(format!("↓ {newer}"), theme::FOCUS), true);
    }
    (canvas.drawn.most_scroll, canvas.drawn.page) = (filling, room.saturating_sub(1));
}
