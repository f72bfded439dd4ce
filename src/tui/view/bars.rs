//! The lines under the header that say what is wrong.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, inset, row};
use super::hints::hint;
use super::text::{self, line};
use super::theme;
use crate::error::describe_problem;
use crate::phrase::{listed, plural, say};
use crate::rules::CONFIG_FILE;
use crate::rules::restriction;
use crate::rules::stop_outcome::StopDoubt;
use crate::tui::actions::{Action, Context};
use crate::tui::app::{App, Dialog};
use crate::tui::decision::Decision;
use crate::tui::state::layout::ClickTarget;

const SHOWN_CHANGES: usize = 2;

/// One line that stays for as long as its cause does.
pub struct Bar {
    words: String,
    style: Style,
    actions: &'static [Action],
}

/// Returns the bars to show, the most serious first.
pub fn bars(app: &App, width: u16) -> Vec<Bar> {
    let (language, snapshot) = (app.language, &app.snapshot);
    let mut bars = Vec::new();
    let mut bar =
        |words: String, style: Style, actions: &'static [Action]| bars.push(Bar { words, style, actions });
    if !snapshot.stops().is_empty() {
        let style = if snapshot.is_team_stopped() { theme::BAD.patch(theme::MARKED) } else { theme::BAD };
        bar(stop_words(app, width), style.patch(theme::STRONG), &[Action::Resume]);
        let is_unconfirmed = app.summary.stops.only_asked().any(|(_, doubt)| doubt == StopDoubt::OnItsWay);
        if let Some(sync) = app.summary.sync.as_ref().filter(|sync| sync.has_unsent_stop || is_unconfirmed) {
            bar(format!("… {}", sync.stop_progress().get(language)), theme::NEEDS_YOU, &[Action::Sync]);
        }
    }
    if let Some(change) = app.shown_late_change().filter(|_| app.context() != Context::Inbox) {
        let is_next = app.acceptance() == Some(Decision::DismissNotice(change.key()));
        let words = format!("! {}", change.describe_naming(1).get(language));
        bar(words, theme::BAD.patch(theme::STRONG), if is_next { &[Action::Accept] } else { &[] });
    }
    if let Some(task) = app.task().filter(|task| app.summary.absent_work.contains(&task.id)) {
        let words = say!(
            language,
            "! The work of {} is not in this clone; it may be kept back where it was made",
            "! {} 的改动不在此克隆中，可能被留在了做出改动的克隆",
            task.id
        );
        bar(
            words,
            theme::NEEDS_YOU,
            if app.snapshot.config.remote().is_some() { &[Action::Sync] } else { &[] },
        );
    }
    if let Some(trouble) = &app.trouble {
        bar(
            say!(language, "! Out of date: {}", "! 内容未更新：{}", trouble.describe(language)),
            theme::BAD,
            &[],
        );
    }
    // The inbox has these among its entries.
    let is_inbox = app.context() == Context::Inbox;
    if let Some(changes) = app.shown_config_changes().filter(|_| !is_inbox) {
        bar(
            say!(language, "! {CONFIG_FILE} changed", "! {CONFIG_FILE} 被修改"),
            theme::BAD,
            &[Action::Accept, Action::Revert],
        );
        for (nth, change) in changes.iter().take(SHOWN_CHANGES).enumerate() {
            let more = changes.len() - nth - 1;
            let more =
                if nth + 1 == SHOWN_CHANGES && more > 0 { format!("  (+{more})") } else { String::new() };
            bar(format!("  {change}{more}"), theme::NEEDS_YOU, &[]);
        }
    } else if let Some(need) = app.shown_alert().filter(|_| !is_inbox) {
        bar(format!("! {}", need.describe().get(language)), theme::BAD, &[Action::Accept, Action::Revert]);
    }
    let grantable = app.grantable().filter(|_| !is_inbox);
    if let Some((task, restrictions)) = &grantable
        && let Some(met) = restriction::summary(restrictions)
    {
        bar(format!("! {} {}", task.id, met.get(language)), theme::NEEDS_YOU, &[Action::Accept]);
        bar(format!("  {}", app.grant_sentence(task).unwrap_or_default()), theme::NEEDS_YOU, &[]);
    }
    let granted_key = grantable.map(|(task, _)| restriction::notice_key(&task.id));
    if let Some(notice) =
        app.shown_notice().filter(|notice| !is_inbox && Some(&notice.key) != granted_key.as_ref())
    {
        let is_next =
            granted_key.is_none() && app.acceptance() == Some(Decision::DismissNotice(notice.key.clone()));
        let keys: &[Action] = match app.shown_clone() {
            Some(_) => &[Action::Trust],
            None if is_next => &[Action::Accept],
            None => &[],
        };
        bar(format!("! {}", notice.text.get(language)), theme::NEEDS_YOU, keys);
    }
    if let Some(preview) = app.preview.as_ref().filter(|_| !matches!(app.dialog, Some(Dialog::Preview)))
        && let Some(status) = app.preview_status(&preview.task)
    {
        bar(format!("▶ {} {}", preview.task, status.describe().get(language)), theme::GOOD, &[]);
    }
    for command in &app.commands {
        bar(format!("… {}", command.name().get(language)), theme::FOCUS, &[]);
    }
    if let count @ 1.. = snapshot.uncommitted {
        let cause = app
            .commit_delay
            .as_ref()
            .map(|error| format!(" · {}", error.cause.get(language)))
            .unwrap_or_default();
        // A commit that is merely under way gets no bar, which would only flicker.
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
    // The view of the reading shows its problems in their places.
    if let [first, others @ ..] = &snapshot.board.problems[..]
        && app.context() != Context::Reading
    {
        let count = if others.is_empty() { String::new() } else { format!("1/{} ", others.len() + 1) };
        bar(
            format!("! {count}{} {}", first.place, describe_problem(first).get(language)),
            theme::NEEDS_YOU,
            if first.lines().is_some() { &[Action::ShowReading] } else { &[Action::Problems] },
        );
    }
    if let requests @ [_, ..] = &snapshot.unanswered_requests()[..] {
        bar(
            say!(language, "? helmroom.yaml asks for {}", "? helmroom.yaml 请求 {}", listed(requests)),
            theme::NEEDS_YOU,
            &[Action::Trust],
        );
    }
    if snapshot.config.sync_interval().is_some() && !snapshot.ledger_state.running.is_allowed {
        let words = language.pick("? helmroom.yaml asks to sync by itself", "? helmroom.yaml 请求自动同步");
        bar(words.to_owned(), theme::NEEDS_YOU, &[Action::Sync]);
    }
    if let Some(caution) =
        app.panes.activity.supervision.as_ref().and_then(|supervision| supervision.cautions.first())
    {
        bar(format!("! {}", caution.get(language)), theme::MUTED, &[]);
    }
    if let Some(digest) = &app.visit.digest
        && (is_inbox || (app.visit.is_digest_new && app.context() == Context::Board))
    {
        bar(digest.headline(app.now, language), theme::PLAIN, &[Action::Digest]);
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

/// Names the roles where there is room beside the key, and else counts them.
fn stop_words(app: &App, width: u16) -> String {
    let [by_name, by_number] =
        app.summary.stops.headlines(&app.snapshot).map(|headline| {
            say!(app.language, "■ STOP_NOW: {}", "■ STOP_NOW：{}", headline.get(app.language))
        });
    let taken = text::width(&hint(app, Action::Resume, theme::BAD)) + 4;
    if text::width(&by_name.as_str().into()) + taken <= width.into() { by_name } else { by_number }
}

pub fn draw_bars(canvas: &mut Canvas, area: Rect, app: &App, bars: Vec<Bar>) {
    let is_readable = |change: &String| {
        let mut shown = bars.iter().take(area.height.into());
        shown.any(|bar| {
            bar.words.trim_start() == change
                && text::width(&bar.words.as_str().into()) <= inset(area).width.into()
        })
    };
    canvas.layout.is_config_change_cut =
        app.shown_config_changes().is_some_and(|changes| !changes.iter().all(is_readable));
    let offer = app.grantable().and_then(|(task, _)| Some((task.id.clone(), app.grant_sentence(task)?)));
    canvas.layout.shown_grant = offer.filter(|(_, sentence)| is_readable(sentence));
    for (nth, Bar { words, style, actions }) in bars.into_iter().enumerate() {
        let is_filled = style.add_modifier.contains(theme::MARKED.add_modifier);
        let mut rest = inset(row(area, nth));
        if is_filled {
            canvas.buffer.set_style(row(area, nth), style);
        }
        for action in actions.iter().rev() {
            let place =
                canvas.put_right(rest, &hint(app, *action, if is_filled { style } else { theme::FOCUS }));
            canvas.add_target(place, ClickTarget::Action(*action));
            rest.width = rest.width.saturating_sub(place.width + 2);
        }
        canvas.put(rest, &line(words, style));
    }
}
