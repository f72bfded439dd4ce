//! Who did what and when, newest first.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::Canvas;
use super::text::{self, line, span};
use super::{Region, theme};
use crate::board::RoleName;
use crate::history::{TimelineEntry, TimelineFilter};
use crate::phrase::say;
use crate::tui::actions::Action;
use crate::tui::app::App;

const WIDEST_NAME: usize = 12;

pub fn draw(canvas: &mut Canvas, area: Rect, app: &App) {
    let (timeline, language) = (&app.timeline, app.language);
    let TimelineFilter { task, role } = &timeline.filter;
    let filters = [task.as_ref().map(ToString::to_string), role.as_ref().map(|role| format!("@{role}"))];
    let title = [span(language.pick("Timeline", "时间线"), theme::STRONG)].into_iter();
    let inside = canvas.frame(
        area,
        text::dotted(title.chain(filters.into_iter().flatten().map(|filter| span(filter, theme::FOCUS)))),
        theme::FOCUS,
    );
    let moments = match &timeline.moments {
        None => return canvas.advise(inside, &["", language.pick("Reading the history…", "正在读取历史…")]),
        Some(moments) if moments.is_empty() => {
            let back = app.keymap.label(Action::Back);
            let advice = match timeline.filter == TimelineFilter::default() {
                true => {
                    say!(language, "Each commit and decision shows here.", "每次提交和决定都会显示在这里。")
                }
                false => say!(language, "{back} clears the filter.", "按 {back} 清除筛选。"),
            };
            return canvas.advise(inside, &[language.pick("No commits.", "没有提交。"), &advice]);
        }
        Some(moments) => moments,
    };
    let names = moments
        .iter()
        .map(|moment| text::width(&who(moment).into()))
        .max()
        .unwrap_or_default()
        .min(WIDEST_NAME);
    canvas.list(area, inside, Region::Timeline, (timeline.cursor, moments.len()), |at| {
        let moment = &moments[at];
        let time = moment.commit.time.to_zoned_datetime(app.zone.clone());
        let format = if time.year() == app.now.to_zoned_datetime(app.zone.clone()).year() {
            "%m-%d %H:%M "
        } else {
            "%Y-%m-%d  "
        };
        let mut words = line(time.strftime(format).to_string(), theme::MUTED);
        let is_pm = moment.role.as_ref().is_some_and(RoleName::is_pm);
        words.extend(text::padded(&line(who(moment), if is_pm { theme::CODE } else { theme::GOOD }), names));
        words.push_span(" ");
        words.extend(what(app, moment, at == timeline.cursor));
        words
    });
    let selected = timeline.selected().map(|moment| moment.commit.id.short()).unwrap_or_default();
    canvas.footnote(area, line(selected, theme::MUTED), true);
}

fn who(moment: &TimelineEntry) -> &str {
    moment.role.as_ref().map_or(&moment.commit.author, RoleName::as_str)
}

/// What a hand edit did comes before its subject, which may say anything.
fn what(app: &App, moment: &TimelineEntry, is_selected: bool) -> Line<'static> {
    let moves = moment
        .moves(&app.timeline.filter)
        .map(|moves| span(format!("✎ {} · ", moves.get(app.language)), theme::NEEDS_YOU));
    let style = if is_selected { theme::FOCUS.patch(theme::STRONG) } else { theme::PLAIN };
    moves.into_iter().chain(text::searched(moment.commit.subject(), style, &app.timeline.query)).collect()
}
