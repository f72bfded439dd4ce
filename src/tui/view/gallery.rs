//! One page of a task's pictures: before and after, side by side.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use ratatui_image::Image;

use super::canvas::{Canvas, inset, row};
use super::hints::{hint, hint_saying};
use super::text::line;
use super::theme;
use crate::evidence::Pictures;
use crate::phrase::say;
use crate::printable;
use crate::rules::CONFIG_FILE;
use crate::tui::actions::Action;
use crate::tui::app::{App, Notice};
use crate::tui::state::gallery::Gallery;

pub fn draw(canvas: &mut Canvas, body: Rect, gallery: &Gallery, app: &App) {
    let (id, language) = (&gallery.task, app.language);
    let Some(page) = gallery.page() else {
        let inside = canvas.popup(
            body,
            line(say!(language, "Pictures of {id}", "{id} 的截图"), theme::STRONG),
            theme::FOCUS,
        );
        return canvas.placeholder(inside, &absence(gallery, app).lines().collect::<Vec<_>>());
    };
    let title = format!("{id} · {} · {}/{}", page.page, gallery.cursor + 1, gallery.pages().len());
    let inside = inset(canvas.popup(body, line(title, theme::STRONG), theme::FOCUS));
    let half = Constraint::Length(inside.width.saturating_sub(2) / 2);
    let halves: [Rect; 2] = Layout::horizontal([half; 2]).spacing(2).areas(inside);
    let after = if page.looks_the_same() {
        language.pick("After: no change", "改动后：没有变化")
    } else {
        language.pick("After", "改动后")
    };
    let sides = [(language.pick("Before", "改动前"), &page.before), (after, &page.after)];
    for (at, ((heading, picture), half)) in sides.into_iter().zip(halves).enumerate() {
        canvas.put(row(half, 0), &line(heading, theme::STRONG));
        let area = Rect { y: half.y + 1, height: half.height.saturating_sub(1), ..half };
        canvas.layout.picture_size = Some(area.as_size()).filter(|_| !area.is_empty());
        let is_current = gallery.requested == gallery.fitting(area.as_size());
        let fitted = gallery.fitted.as_ref().filter(|_| is_current).and_then(|both| both[at].as_ref());
        match (picture, fitted) {
            (Err(why), _) => canvas.placeholder(area, &why.get(language).lines().collect::<Vec<_>>()),
            (_, Some(Err(error))) => canvas.placeholder(area, &[error.cause.get(language)]),
            // A terminal's own graphics cannot be partly covered.
            _ if matches!(app.notice, Some(Notice::Failure(_))) => {}
            (_, Some(Ok(fitted))) => Image::new(fitted).render(area, canvas.buffer),
            (_, None) => canvas.placeholder(area, &["…"]),
        }
    }
}

/// Says why there is no page to show, and what to do.
fn absence(gallery: &Gallery, app: &App) -> String {
    let (id, language, key) = (&gallery.task, app.language, app.keymap.label(Action::Gather));
    match &gallery.pictures {
        None | Some(Pictures::Taken(_)) => "…".to_owned(),
        Some(Pictures::NotWanted) if app.snapshot.config.screenshots().is_empty() => say!(
            language,
            "No page is pictured.\nName some in {CONFIG_FILE}, as in `screenshots: [/, /cart]`.",
            "没有要截图的页面。\n可在 {CONFIG_FILE} 中指定，例如 `screenshots: [/, /cart]`。"
        ),
        Some(Pictures::NotWanted) => {
            say!(language, "{id} has no work to picture.", "{id} 没有可截图的改动。")
        }
        Some(Pictures::NotTaken) => {
            say!(language, "No pictures yet.\n{key} takes them.", "尚未截图。\n按 {key} 截图。")
        }
        Some(Pictures::Stale) => say!(
            language,
            "The pictures are stale.\n{key} takes them again.",
            "截图已过期。\n按 {key} 重新截图。"
        ),
        Some(Pictures::Failed(why)) => printable::lines(why.get(language)),
    }
}

/// Returns the footer's hints while the pictures are shown.
pub fn hints(gallery: &Gallery, app: &App) -> Vec<(Line<'static>, Option<Action>)> {
    let named = |action, english, chinese| (hint_saying(app, action, english, chinese), Some(action));
    let mut hints = Vec::from_iter(gallery.page().map(|_| named(Action::Open, "full size", "查看原图")));
    hints.extend((gallery.pages().len() > 1).then(|| named(Action::Right, "next page", "下一页")));
    let offered =
        [Action::Approve, Action::Reject, Action::Try].into_iter().filter(|action| app.offers(*action));
    hints.extend(offered.map(|action| (hint(app, action, theme::FOCUS), Some(action))));
    hints.push(named(Action::Back, "close", "关闭"));
    hints
}
