//! The last line: the keys that apply, and what just happened.

use crate::rules::attention::Need;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, inset};
use super::hints::{hint, hint_saying, key_hint, split_off_left};
use super::text::{self, line};
use super::theme;
use crate::board::State;
use crate::tui::actions::{Action, Context};
use crate::tui::app::{App, Dialog, Notice};
use crate::tui::state::field::Purpose;
use crate::tui::state::layout::ClickTarget;

const MOST_NEWS_ROWS: usize = 3;

/// Returns the rows of the latest news. The footer grows to hold them.
pub fn news(app: &App, screen: Rect) -> Vec<Line<'static>> {
    let Some(Notice::News(news)) = &app.notice else { return Vec::new() };
    let rows = usize::from(screen.height / 5).clamp(1, MOST_NEWS_ROWS);
    text::wrap_to(
        &line(app.with_titles(news.get(app.language)), theme::STRONG),
        inset(screen).width.into(),
        rows,
    )
}

pub fn footer(canvas: &mut Canvas, area: Rect, app: &App, news: &[Line<'static>]) {
    let mut rest = inset(area);
    match news {
        [] => {}
        [only] => rest.width = rest.width.saturating_sub(canvas.put_right(rest, only).width + 1),
        several => return canvas.put_all(rest, several),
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
                ("Esc", pick("finish later", "稍后再写")),
                ("Ctrl-J", pick("new line", "换行")),
            ],
        },
        Some(Dialog::Settings(settings)) => super::settings::hints(settings, app.shown_team()),
        Some(Dialog::Form(open)) => super::form::keys(&open.form, app.language),
        Some(Dialog::Menu(_)) => vec![
            ("↑↓", pick("choose", "选择")),
            ("Enter", pick("do it", "确定")),
            ("Esc", pick("close", "关闭")),
        ],
        Some(Dialog::Help { .. } | Dialog::Text { .. } | Dialog::Doctor { .. }) => {
            vec![("↑↓", pick("scroll", "滚动")), ("Esc", pick("close", "关闭"))]
        }
        Some(Dialog::Preview | Dialog::Gallery(_)) | None => Vec::new(),
    };
    let hints: Vec<(Line, Option<Action>)> = match app.dialog {
        Some(Dialog::Preview) => super::preview::hints(app),
        Some(Dialog::Gallery(ref gallery)) => super::gallery::hints(gallery, app),
        Some(_) => fixed.into_iter().map(|(key, words)| (key_hint(key, words, theme::FOCUS), None)).collect(),
        None => footer_actions(app).map(|action| (footer_hint(app, action), Some(action))).collect(),
    };
    // Room is always reserved for the last hint, which is help.
    let mut reserved = hints.last().map_or(0, |(words, _)| text::width(words) + 2);
    for (nth, (words, action)) in hints.iter().enumerate() {
        reserved *= usize::from(nth + 1 < hints.len());
        if text::width(words) + reserved <= rest.width.into() {
            let place = split_off_left(&mut rest, text::width(words) + 2);
            canvas.put(place, words);
            if let Some(action) = action {
                canvas.add_target(
                    place,
                    ClickTarget::Action(if *action == Action::FirstOption {
                        Action::Answer
                    } else {
                        *action
                    }),
                );
            }
        }
    }
}

fn footer_hint(app: &App, action: Action) -> Line<'static> {
    let is_answer = || app.task().is_some_and(|task| app.summary.answer(task).is_some());
    let (english, chinese) = match (action, app.context()) {
        (Action::Diff, _) if is_answer() => ("read it", "查看答案"),
        (Action::Answer, _) if app.answers_escalation() => ("choices", "处理办法"),
        (Action::Open, Context::Review | Context::Detail) => ("menu", "菜单"),
        (Action::Open, Context::Inbox) => match app.selected_need() {
            Some(Need::Decision { .. }) if is_answer() => ("read it", "查看答案"),
            Some(Need::Decision { .. }) => ("diff", "改动"),
            Some(Need::Waiting { .. }) if app.offers(Action::Jump) => ("go to its pane", "前往它的窗格"),
            _ => ("open", "打开"),
        },
        (Action::Merge | Action::Retry | Action::Release, _)
            if let count @ 2.. = app.tasks_for(action).len() =>
        {
            let words = format!("{} {count}", action.entry().short(app.language));
            return key_hint(&app.keymap.label(action), &words, theme::FOCUS);
        }
        (Action::Snooze, _) if app.inbox.selected().is_some_and(|row| row.item.snoozed_until.is_some()) => {
            ("bring back", "取消推迟")
        }
        (Action::FirstOption, _) => {
            let keys = Action::OPTIONS
                .into_iter()
                .filter(|option| app.offers(*option))
                .map(|option| app.keymap.label(option));
            return key_hint(
                &keys.collect::<Vec<_>>().join(" "),
                app.language.pick("choose", "选择"),
                theme::FOCUS,
            );
        }
        (Action::Back, _) if app.has_marks() => ("unmark", "取消勾选"),
        (Action::Open, Context::Reading) => ("unfold", "展开"),
        (Action::Open, Context::Agents) => ("zoom", "放大"),
        (Action::Open, Context::Timeline) => ("diff", "改动"),
        (Action::Open, _) if app.task().is_some_and(|task| task.state.is_handed_in()) => ("review", "审核"),
        (Action::Run, _) if app.is_supervised() => ("shut down", "收工"),
        (Action::Approve, _) if app.task().is_some_and(|task| !app.awaits_approval(task)) => {
            ("accept", "接受")
        }
        (Action::Back, Context::Board) => ("clear", "清除"),
        _ => return hint(app, action, theme::FOCUS),
    };
    hint_saying(app, action, english, chinese)
}

/// Returns the actions that the footer offers, the most useful first.
fn footer_actions(app: &App) -> impl Iterator<Item = Action> {
    use Action::*;
    let actions: &[Action] = match app.context() {
        _ if app.has_marks() => &[Merge, Retry, Release, Snooze, Mark, MarkAll, Back],
        Context::Inbox => match app.selected_need() {
            Some(Need::Decision { .. }) => &[Approve, Reject, Open, Try, Snooze, Pictures, Detail, Undo],
            Some(Need::Question { .. })
                if app.task().is_some_and(|task| app.snapshot.pending(task).is_some()) =>
            {
                &[Approve, Answer, Detail, Snooze, Undo]
            }
            Some(Need::Question { .. }) => &[FirstOption, Answer, Detail, Snooze, Undo],
            Some(Need::RoleQuestion(_)) => &[FirstOption, Answer, Jump, Edit, Snooze, Undo],
            Some(Need::Escalation { .. }) => &[Accept, Retry, Answer, Detail, Snooze, Mark, MarkAll, Undo],
            Some(Need::Opposed { .. }) => &[Approve, Reject, Accept, Open, Detail, Snooze, Undo],
            Some(Need::Merge { .. }) => &[Merge, Done, Snooze, Undo],
            Some(Need::PullRequest { .. }) => &[Detail, Reject, Snooze, Undo],
            Some(Need::Waiting { .. }) => &[Open, Answer, Snooze, Undo],
            Some(Need::Quiet { .. }) => &[Open, Jump, Detail, Snooze, Undo],
            Some(Need::Notice(_)) if app.shown_clone().is_some() => &[Trust, Accept, Open, Snooze, Undo],
            Some(Need::Alert(_) | Need::Alerts { .. } | Need::LateChange(_) | Need::Notice(_)) => {
                &[Accept, Revert, Open, Snooze, Undo]
            }
            None => &[ShowSnoozed, Digest, Run, Undo, Back, Quit],
        },
        Context::Board => &[
            Approve, Merge, Reject, Answer, Retry, Release, Open, Back, NextNeed, Run, Done, Undo, Search,
            Plan, Add, Change, Move, Settings, Palette, Quit,
        ],
        Context::Review
            if app.task().is_some_and(|task| matches!(task.state, State::Draft | State::Ready))
                && !app.offers(NextHunk) =>
        {
            &[Release, NextNeed, Back, Open]
        }
        Context::Review => &[
            Approve,
            Reject,
            Comment,
            Try,
            Pictures,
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
            Open,
            Jump,
            Run,
            Tell,
            OpenProgram,
            StopRole,
            Restart,
            TakeOver,
            Brief,
            Attach,
            OpenTeam,
            NextMatch,
            RoleTask,
            SwitchLog,
            EditCard,
            Search,
            Back,
        ],
        Context::Plan => &[
            Approve, Merge, Reject, Release, ReleaseAll, Mark, Change, Edit, Plan, Open, Assign, Move,
            NextMatch, Search, Back,
        ],
        Context::Reading if app.read_line().is_some_and(|line| line.folded > 0) => {
            &[Open, NextUnsure, Undo, Back]
        }
        Context::Reading if app.reading_problem().is_some() => {
            &[TeachTasks, TeachIgnore, TeachRight, NextUnsure, TeachStatus, Undo, Back, RemoveRule]
        }
        Context::Reading => {
            &[TeachTasks, TeachIgnore, TeachStatus, NextUnsure, Undo, Back, RemoveRule, NextMatch, Search]
        }
        Context::Timeline => &[Open, FilterRole, FilterTask, NextMatch, Search, Back],
        Context::Detail => &[
            Approve, Merge, Reject, Answer, Retry, Release, Diff, Try, Pictures, Change, Edit, Back, Open,
            Note,
        ],
    };
    let is_relevant =
        |action: &Action| *action != Done || app.task().is_some_and(|task| task.state == State::Approved);
    actions
        .iter()
        .copied()
        .chain([Help])
        .filter(is_relevant)
        .filter(|action| app.offers(*action) && !app.keymap.keys(*action).is_empty())
}
