//! Who did what and when, newest first.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::Canvas;
use super::text::{self, line, span};
use super::theme;
use crate::board::RoleName;
use crate::history::{TimelineEntry, TimelineFilter};
use crate::ops::subject_of;
use crate::phrase::say;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::state::layout::ScrollRegion;

const WIDEST_NAME: usize = 12;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (timeline, language) = (&app.timeline, app.language);
    let TimelineFilter { task, role } = &timeline.filter;
    let filters = [task.as_ref().map(ToString::to_string), role.as_ref().map(|role| format!("@{role}"))];
    let title = [span(language.pick("Timeline", "时间线"), theme::STRONG)].into_iter();
    let inside = canvas.frame(
        area,
        text::join_with_dots(
            title.chain(filters.into_iter().flatten().map(|filter| span(filter, theme::FOCUS))),
        ),
        theme::FOCUS,
    );
    let entries = match &timeline.entries {
        None => {
            return canvas.placeholder(inside, &["", language.pick("Reading the history…", "正在读取历史…")]);
        }
        Some(entries) if entries.is_empty() => {
            let back = app.keymap.label(Action::Back);
            let advice = if timeline.filter == TimelineFilter::default() {
                say!(language, "Each commit and decision shows here.", "每次提交和决定都会显示在这里。")
            } else {
                say!(language, "{back} clears the filter.", "按 {back} 清除筛选。")
            };
            return canvas.placeholder(inside, &[language.pick("No commits.", "没有提交。"), &advice]);
        }
        Some(entries) => entries,
    };
    let names = entries
        .iter()
        .map(|entry| text::width(&actor(entry).into()))
        .max()
        .unwrap_or_default()
        .min(WIDEST_NAME);
    canvas.list(area, inside, ScrollRegion::Timeline, (timeline.cursor, entries.len()), |at| {
        let entry = &entries[at];
        let time = entry.commit.time.to_zoned_datetime(app.zone.clone());
        let format = if time.year() == app.now.to_zoned_datetime(app.zone.clone()).year() {
            "%m-%d %H:%M "
        } else {
            "%Y-%m-%d  "
        };
        let mut words = line(time.strftime(format).to_string(), theme::MUTED);
        let is_pm = entry.role.as_ref().is_some_and(RoleName::is_pm);
        words.extend(text::padded(&line(actor(entry), if is_pm { theme::CODE } else { theme::GOOD }), names));
        words.push_span(" ");
        words.extend(description(app, entry, at == timeline.cursor));
        words
    });
    let selected = timeline.selected().map(|entry| entry.commit.id.short()).unwrap_or_default();
    canvas.bottom_label(area, line(selected, theme::MUTED), true);
}

fn actor(entry: &TimelineEntry) -> &str {
    entry.role.as_ref().map_or(&entry.commit.author, text::actor)
}

/// The changes of a hand edit come before the commit's subject, which may say anything.
fn description(app: &App, entry: &TimelineEntry, is_selected: bool) -> Line<'static> {
    let caveat = entry.caveat().map(|word| span(format!("! {} · ", word.get(app.language)), theme::BAD));
    let moves = entry
        .moves(&app.timeline.filter)
        .map(|moves| span(format!("✎ {} · ", moves.get(app.language)), theme::NEEDS_YOU));
    let style = if is_selected { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN };
    caveat
        .into_iter()
        .chain(moves)
        .chain(text::highlighted(subject_of(&entry.commit).get(app.language), style, &app.timeline.query))
        .chain(entry.origin.iter().map(|clone| span(format!(" · {}", clone.label()), theme::MUTED)))
        .collect()
}
