//! The header and the tabs.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, inset, row};
use super::hints::{hint, split_off_left};
use super::pane::Activity;
use super::text::{self, line, span};
use super::theme;
use crate::history::SyncStatus;
use crate::language::Language;
use crate::phrase::say;
use crate::runtime::agent::Usage;
use crate::runtime::run::budget::start_of_day;
use crate::tui::actions::Action;
use crate::tui::app::{App, Tab};
use crate::tui::state::layout::ClickTarget;

const TABS: [Action; 6] = [
    Action::ShowInbox,
    Action::ShowBoard,
    Action::ShowReview,
    Action::ShowAgents,
    Action::ShowPlan,
    Action::ShowTimeline,
];

pub fn too_small(canvas: &mut Canvas, screen: Rect, app: &App) {
    let state = if app.snapshot.is_team_stopped() { "STOP_NOW" } else { "Ctrl-X STOP" };
    canvas.placeholder(screen, &[app.language.pick("The window is too small.", "窗口太小。"), state]);
}

pub fn header(canvas: &mut Canvas, area: Rect, app: &App) {
    let (language, top) = (app.language, inset(row(area, 0)));
    let stop = canvas.put_right(top, &hint(app, Action::Stop, theme::BAD));
    canvas.add_target(stop, ClickTarget::Action(Action::Stop));

    let needs = match (app.inbox.needs().count(), app.inbox.merge_count()) {
        (0, 0) => String::new(),
        (0, merges) => say!(language, "◆ {merges} to merge   ", "◆ {merges} 项待合并   "),
        (1, _) => say!(language, "◆ 1 needs you   ", "◆ 1 项待处理   "),
        (count, _) => say!(language, "◆ {count} need you   ", "◆ {count} 项待处理   "),
    };
    let needs = line(needs, theme::NEEDS_YOU.patch(theme::STRONG));
    let needs = canvas.put_right(Rect { width: top.width.saturating_sub(stop.width), ..top }, &needs);
    canvas.add_target(needs, ClickTarget::Action(Action::ShowInbox));

    let available = top.width.saturating_sub(stop.width + needs.width + 2);
    let branch = app.summary.branch.clone().unwrap_or_default();
    let (activity, midnight) = (&app.panes.activity, start_of_day(app.now));
    let running = match (app.is_supervised(), app.snapshot.is_team_stopped()) {
        (false, _) if let Some(runner) = app.other_runner() => {
            let name = &runner.name;
            if runner.is_silent(app.now) {
                span(say!(language, "{name} is silent", "{name} 无消息"), theme::NEEDS_YOU)
            } else {
                span(say!(language, "▶ on {name}", "▶ 在 {name} 上运行"), theme::GOOD)
            }
        }
        (false, _) => span("", theme::PLAIN),
        (true, false) => span(language.pick("▶ running", "▶ 运行中"), theme::GOOD),
        (true, true) => span(language.pick("■ awaits resume", "■ 等待恢复"), theme::BAD),
    };
    let today =
        Usage::of(activity.runs().rev().take_while(|run| run.last_heard >= midnight || run.ending.is_none()));
    let tokens = today.map(|usage| say!(language, "{} today", "今日 {}", usage.label())).unwrap_or_default();
    let limit = activity.limits.headline(app.now).unwrap_or_default();
    let parts = [
        span(&app.name, theme::STRONG),
        span(branch, theme::PLAIN),
        running,
        span(tokens, theme::MUTED),
        span(limit.get(language), theme::MUTED),
        app.summary.sync.as_ref().map(|sync| sync_state(sync, language)).unwrap_or_default(),
    ];
    let joined = |kept: &[usize]| text::join_with_dots(kept.iter().map(|at| parts[*at].clone()));
    let all = joined(&[0, 1, 5, 2, 3, 4]);
    let named = text::prefixed(span("helmroom  ", theme::FOCUS.patch(theme::STRONG)), all.clone());
    let limit_alone = (!limit.english.is_empty()).then(|| [joined(&[0, 5, 2, 4]), joined(&[5, 2, 4])]);
    let fitting = [named, all, joined(&[0, 5, 2, 3, 4])]
        .into_iter()
        .chain(limit_alone.into_iter().flatten())
        .chain([joined(&[0, 5, 2]), joined(if parts[5].content.is_empty() { &[0, 2] } else { &[5, 2] })])
        .find(|words| text::width(words) <= available.into());
    let shortest = || joined(&[[2, 5].into_iter().find(|at| !parts[*at].content.is_empty()).unwrap_or(0)]);
    canvas.put(Rect { width: available, ..top }, &fitting.unwrap_or_else(shortest));
    tabs(canvas, row(area, 1), app);
}

fn sync_state(sync: &SyncStatus, language: Language) -> Span<'static> {
    let count = |sign: char, count: usize| (count > 0).then(|| format!("{sign}{count}"));
    let offline = sync.record.is_offline.then(|| language.pick("offline", "离线").to_owned());
    let words: Vec<String> =
        [count('↑', sync.ahead), count('↓', sync.behind), offline].into_iter().flatten().collect();
    let is_troubled = sync.record.is_offline || !sync.record.problems.is_empty();
    match (words.is_empty(), is_troubled) {
        (false, _) => span(words.join(" "), if is_troubled { theme::NEEDS_YOU } else { theme::PLAIN }),
        (true, false) if sync.record.reached.is_some() => {
            span(language.pick("synced", "已同步"), theme::MUTED)
        }
        (true, _) => span(language.pick("not synced", "未同步"), theme::NEEDS_YOU),
    }
}

fn tabs(canvas: &mut Canvas, area: Rect, app: &App) {
    let label =
        |action: Action| format!(" {} {} ", app.keymap.label(action), action.entry().short(app.language));
    let labels_fit =
        TABS.iter().map(|action| text::width(&label(*action).into())).sum::<usize>() <= area.width.into();
    let mut rest = area;
    for (tab, action) in Tab::ALL.into_iter().zip(TABS) {
        let words = match (tab == app.tab, labels_fit) {
            (true, _) => line(label(action), theme::FOCUS.patch(theme::MARKED)),
            (false, true) => line(label(action), theme::MUTED),
            (false, false) => line(format!(" {} ", app.keymap.label(action)), theme::MUTED),
        };
        let place = split_off_left(&mut rest, text::width(&words));
        canvas.put(place, &words);
        canvas.add_target(place, ClickTarget::Action(action));
    }
    let activities: Vec<Activity> = app
        .panes
        .names
        .iter()
        .enumerate()
        .map(|(at, name)| Activity::of(app, name, app.panes.run(at)))
        .collect();
    let tally = |activity: Activity, has_word: bool| {
        let count = activities.iter().filter(|other| **other == activity).count();
        let word = if has_word { format!(" {}", activity.word(app.language)) } else { String::new() };
        (count > 0).then(|| span(format!(" {} {count}{word}", activity.sign()), activity.style()))
    };
    let all = |has_word| Activity::ALL.into_iter().filter_map(|activity| tally(activity, has_word)).collect();
    let busy = Activity::ALL
        .into_iter()
        .filter_map(|activity| tally(activity, !matches!(activity, Activity::Idle | Activity::Unknown)));
    let choices: [Line; 3] = [all(true), busy.collect(), all(false)];
    if let Some(tallies) = choices.iter().find(|tallies| text::width(tallies) < rest.width.into()) {
        canvas.put_right(Rect { width: rest.width - 1, ..rest }, tallies);
    }
}
