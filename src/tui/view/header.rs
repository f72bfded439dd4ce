//! What every view has around it: the header, the tabs, the bars and the footer.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::canvas::{Canvas, inset, row, rows};
use super::pane::Activity;
use super::text::{self, line, span};
use super::{Target, theme};
use crate::phrase::{listed, plural, say};
use crate::project::Operation;
use crate::project::describe_problem;
use crate::project::journal::{Usage, short_count};
use crate::runtime::run::budget::start_of_day;
use crate::tui::actions::{Action, Context};
use crate::tui::app::{App, Dialog, Notice, Tab};
use crate::tui::state::field::Purpose;

const TABS: [Action; 5] =
    [Action::ShowBoard, Action::ShowReview, Action::ShowAgents, Action::ShowPlan, Action::ShowTimeline];

pub fn too_small(canvas: &mut Canvas, screen: Rect, app: &App) {
    let state = if app.snapshot.is_team_stopped() { "STOP_NOW" } else { "Ctrl-X STOP" };
    canvas.advise(screen, &[app.language.pick("The window is too small.", "窗口太小。"), state]);
}

pub fn header(canvas: &mut Canvas, area: Rect, app: &App) {
    let (language, top) = (app.language, inset(row(area, 0)));
    let stop = canvas.put_right(top, &hint(app, Action::Stop, theme::BAD));
    canvas.target(stop, Target::Action(Action::Stop));

    let count = app.queue.needs.len();
    let needs =
        say!(language, "◆ {count} need{} you", "◆ {count} 项待处理{:.0}", if count == 1 { "s" } else { "" });
    let needs =
        line(if count == 0 { String::new() } else { needs + "   " }, theme::NEEDS_YOU.patch(theme::STRONG));
    let needs = canvas.put_right(Rect { width: top.width.saturating_sub(stop.width), ..top }, &needs);
    canvas.target(needs, Target::Action(Action::NextNeed));

    let room = top.width.saturating_sub(stop.width + needs.width + 2);
    let branch = app.survey.branch.clone().unwrap_or_default();
    let (crew, midnight) = (&app.panes.crew, start_of_day(app.now));
    let running = match (app.is_supervised(), app.snapshot.is_team_stopped()) {
        (false, _) => span("", theme::PLAIN),
        (true, false) => span(language.pick("▶ running", "▶ 运行中"), theme::GOOD),
        (true, true) => span(language.pick("■ on hold", "■ 待命"), theme::BAD),
    };
    let today =
        Usage::of(crew.runs().rev().take_while(|run| run.last_heard >= midnight || run.ending.is_none()));
    let tokens = today.map(|usage| format!("{} tokens", short_count(usage.tokens()))).unwrap_or_default();
    let parts =
        [span(&app.name, theme::STRONG), span(branch, theme::PLAIN), running, span(tokens, theme::MUTED)];
    let of = |kept: &[usize]| text::dotted(kept.iter().map(|at| parts[*at].clone()));
    let named = text::prefixed(span("helmroom  ", theme::FOCUS.patch(theme::STRONG)), of(&[0, 1, 2, 3]));
    let fitting = [named, of(&[0, 1, 2, 3]), of(&[0, 2, 3])]
        .into_iter()
        .find(|words| text::width(words) <= room.into());
    canvas.put(Rect { width: room, ..top }, &fitting.unwrap_or_else(|| of(&[0, 2])));
    tabs(canvas, row(area, 1), app);
}

fn tabs(canvas: &mut Canvas, area: Rect, app: &App) {
    let label =
        |action: Action| format!(" {} {} ", app.keymap.label(action), action.entry().short(app.language));
    let is_roomy =
        TABS.iter().map(|action| text::width(&label(*action).into())).sum::<usize>() <= area.width.into();
    let mut rest = area;
    for (tab, action) in Tab::ALL.into_iter().zip(TABS) {
        let words = match (tab == app.tab, is_roomy) {
            (true, _) => line(label(action), theme::FOCUS.patch(theme::MARKED)),
            (false, true) => line(label(action), theme::MUTED),
            (false, false) => line(format!(" {} ", app.keymap.label(action)), theme::MUTED),
        };
        let place = take(&mut rest, text::width(&words));
        canvas.put(place, &words);
        canvas.target(place, Target::Action(action));
    }
    let activities: Vec<Activity> = app.panes.names.iter().map(|name| Activity::of(app, name)).collect();
    let tally = |activity: Activity| {
        let count = activities.iter().filter(|its| **its == activity).count();
        (count > 0).then(|| {
            span(format!("  {} {count} {}", activity.sign(), activity.word(app.language)), activity.style())
        })
    };
    let tallies: Line = Activity::ALL.into_iter().filter_map(tally).collect();
    if text::width(&tallies) < rest.width.into() {
        canvas.put_right(Rect { width: rest.width - 1, ..rest }, &tallies);
    }
}

fn take(area: &mut Rect, width: usize) -> Rect {
    let taken = Rect { width: rows(width).min(area.width), ..*area };
    (area.x, area.width) = (taken.right(), area.width - taken.width);
    taken
}

fn hint(app: &App, action: Action, key: Style) -> Line<'static> {
    key_hint(&app.keymap.label(action), action.entry().short(app.language), key)
}

fn key_hint(key: &str, words: &str, style: Style) -> Line<'static> {
    [span(key, style.patch(theme::STRONG)), span(format!(" {words}"), Style { fg: None, ..style })]
        .into_iter()
        .collect()
}

/// One line that stays for as long as its cause does.
pub struct Bar {
    words: String,
    style: Style,
    actions: &'static [Action],
}

/// The gravest first.
pub fn bars(app: &App) -> Vec<Bar> {
    let (language, snapshot) = (app.language, &app.snapshot);
    let mut bars = Vec::new();
    let mut bar =
        |words: String, style: Style, actions: &'static [Action]| bars.push(Bar { words, style, actions });
    let stops = snapshot.stops();
    if stops.contains(&None) {
        bar(
            say!(language, "■ STOP_NOW: everyone is stopped", "■ STOP_NOW：全员已停止"),
            theme::BAD.patch(theme::MARKED).patch(theme::STRONG),
            &[Action::Resume],
        );
    } else if !stops.is_empty() {
        bar(
            say!(language, "■ STOP_NOW: {}", "■ STOP_NOW：{}", listed(stops.iter().flatten())),
            theme::BAD.patch(theme::STRONG),
            &[Action::Resume],
        );
    }
    if let Some(trouble) = &app.trouble {
        bar(
            say!(language, "! Out of date: {}", "! 内容未更新：{}", trouble.describe(language)),
            theme::BAD,
            &[],
        );
    }
    if let Some(need) = app.shown_finding() {
        bar(format!("! {}", need.describe().get(language)), theme::BAD, &[Action::Accept, Action::Revert]);
    }
    if let Some(notice) = app.shown_notice() {
        let is_next = matches!(app.acceptance(), Some(Operation::Dismiss(_)));
        bar(
            format!("! {}", notice.text.get(language)),
            theme::NEEDS_YOU,
            if is_next { &[Action::Accept] } else { &[] },
        );
    }
    for errand in &app.errands {
        bar(format!("… {}", errand.name().get(language)), theme::FOCUS, &[]);
    }
    if let count @ 1.. = snapshot.uncommitted {
        let cause = app
            .commit_delay
            .as_ref()
            .map(|error| format!(" · {}", error.cause.get(language)))
            .unwrap_or_default();
        // A commit that is simply under way is not worth a line that comes and goes.
        if app.commit_delay.is_some() || app.is_commit_overdue() {
            let words = say!(
                language,
                "! {count} change{} uncommitted{cause}",
                "! {count} 项改动尚未提交{:.0}{cause}",
                plural(count)
            );
            bar(words, theme::NEEDS_YOU, &[Action::Commit]);
        }
    }
    if let [first, others @ ..] = &snapshot.board.problems[..] {
        let count = if others.is_empty() { String::new() } else { format!("1/{} ", others.len() + 1) };
        bar(
            format!("! {count}{} {}", first.place, describe_problem(first).get(language)),
            theme::NEEDS_YOU,
            &[Action::Problems],
        );
    }
    if let requests @ [_, ..] = &snapshot.unanswered_requests()[..] {
        bar(
            say!(language, "? helmroom.yaml asks for {}", "? helmroom.yaml 请求 {}", listed(requests)),
            theme::NEEDS_YOU,
            &[Action::Trust],
        );
    }
    if let Some(caution) = app.panes.crew.supervision.as_ref().and_then(|said| said.cautions.first()) {
        bar(format!("! {}", caution.get(language)), theme::MUTED, &[]);
    }
    if app.is_polling {
        bar(
            say!(
                language,
                "File events do not work here, so the files are polled",
                "此处无法接收文件事件，改为轮询"
            ),
            theme::MUTED,
            &[],
        );
    }
    bars
}

pub fn draw_bars(canvas: &mut Canvas, area: Rect, app: &App, bars: Vec<Bar>) {
    for (nth, Bar { words, style, actions }) in bars.into_iter().enumerate() {
        let is_filled = style.add_modifier.contains(theme::MARKED.add_modifier);
        let mut rest = inset(row(area, nth));
        if is_filled {
            canvas.buffer.set_style(row(area, nth), style);
        }
        for action in actions.iter().rev() {
            let place =
                canvas.put_right(rest, &hint(app, *action, if is_filled { style } else { theme::FOCUS }));
            canvas.target(place, Target::Action(*action));
            rest.width = rest.width.saturating_sub(place.width + 2);
        }
        canvas.put(rest, &line(words, style));
    }
}

pub fn footer(canvas: &mut Canvas, area: Rect, app: &App) {
    let mut rest = inset(area);
    if let Some(Notice::News(news)) = &app.notice {
        let place = canvas.put_right(rest, &line(news.get(app.language), theme::STRONG));
        rest.width = rest.width.saturating_sub(place.width + 1);
    }
    let pick = |english, chinese| app.language.pick(english, chinese);
    let fixed: Vec<(&str, &str)> = match &app.dialog {
        Some(Dialog::Field(field)) => match field.purpose {
            Purpose::Search => return,
            Purpose::Comment(..) => {
                vec![("Enter", pick("keep", "保存")), ("Ctrl-J", pick("new line", "换行"))]
            }
            _ => vec![
                ("Enter", pick("send", "确定")),
                ("Esc", pick("keep as a draft", "存为草稿")),
                ("Ctrl-J", pick("new line", "换行")),
            ],
        },
        Some(Dialog::Menu(_)) => vec![
            ("↑↓", pick("choose", "选择")),
            ("Enter", pick("do it", "确定")),
            ("Esc", pick("close", "关闭")),
        ],
        Some(Dialog::Help { .. } | Dialog::Brief { .. }) => {
            vec![("↑↓", pick("scroll", "滚动")), ("Esc", pick("close", "关闭"))]
        }
        None => Vec::new(),
    };
    let hints: Vec<(Line, Option<Action>)> = match app.dialog {
        Some(_) => fixed.into_iter().map(|(key, words)| (key_hint(key, words, theme::FOCUS), None)).collect(),
        None => footer_actions(app).map(|action| (footer_hint(app, action), Some(action))).collect(),
    };
    // The last hint, which is help, always has its place.
    let mut kept = hints.last().map_or(0, |(words, _)| text::width(words) + 2);
    for (nth, (words, action)) in hints.iter().enumerate() {
        kept *= usize::from(nth + 1 < hints.len());
        if text::width(words) + kept <= rest.width.into() {
            let place = take(&mut rest, text::width(words) + 2);
            canvas.put(place, words);
            action.iter().for_each(|action| canvas.target(place, Target::Action(*action)));
        }
    }
}

fn footer_hint(app: &App, action: Action) -> Line<'static> {
    let (english, chinese) = match (action, app.context()) {
        (Action::Open, Context::Review | Context::Detail) => ("menu", "菜单"),
        (Action::Open, Context::Agents) => ("zoom", "缩放"),
        (Action::Open, Context::Timeline) => ("diff", "改动"),
        (Action::Open, _) if app.task().is_some_and(|task| task.state.is_handed_in()) => ("review", "审核"),
        (Action::Run, _) if app.is_supervised() => ("end", "结束"),
        (Action::Approve, _) if app.task().is_some_and(|task| !app.snapshot.can_be_approved(task)) => {
            ("accept", "接受")
        }
        (Action::Back, Context::Board) => ("clear", "清除"),
        _ => return hint(app, action, theme::FOCUS),
    };
    key_hint(&app.keymap.label(action), app.language.pick(english, chinese), theme::FOCUS)
}

/// The most useful first.
fn footer_actions(app: &App) -> impl Iterator<Item = Action> {
    use Action::*;
    let actions: &[Action] = match app.context() {
        Context::Board => &[
            Approve, Merge, Reject, Answer, Release, Open, Back, NextNeed, Run, Done, Undo, Search, Plan,
            Add, Move, Palette, Quit,
        ],
        Context::Review => &[
            Approve,
            Reject,
            Comment,
            SinceRejection,
            NextMatch,
            PickFile,
            Viewed,
            NextHunk,
            NextFile,
            SideBySide,
            Back,
            Open,
            Search,
        ],
        Context::Agents => &[
            Open, Run, Tell, StopRole, Restart, TakeOver, Brief, NextMatch, RoleTask, SwitchLog, EditCard,
            Search, Back,
        ],
        Context::Plan => &[
            Approve, Merge, Reject, Release, ReleaseAll, Edit, Plan, Open, Assign, Move, NextMatch, Search,
            Back,
        ],
        Context::Timeline => &[Open, FilterRole, FilterTask, NextMatch, Search, Back],
        Context::Detail => &[Approve, Merge, Reject, Answer, Release, Diff, Edit, Back, Open, Note],
    };
    let is_due = |action: &Action| {
        *action != Done || app.task().is_some_and(|task| task.state == crate::board::State::Approved)
    };
    actions
        .iter()
        .copied()
        .chain([Help])
        .filter(is_due)
        .filter(|action| app.offers(*action) && !app.keymap.keys(*action).is_empty())
}
