//! A task's pull request and its checks.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{self, line, span};
use super::theme;
use crate::board::Task;
use crate::rules::pull_request::{CheckState, PullView};
use crate::tui::app::App;

fn style_of(state: CheckState) -> Style {
    match state {
        CheckState::Pending => theme::MUTED,
        CheckState::Passed => theme::GOOD,
        CheckState::Failed => theme::BAD,
    }
}

/// Returns the mark on the card of a task whose pull request is followed.
pub fn mark(app: &App, task: &Task) -> Option<Span<'static>> {
    let view = app.snapshot.followed_pull_request(task)?;
    Some(span(view.label().get(app.language), view.worst_check().map_or(theme::MUTED, style_of)))
}

/// Returns the sign of the worst check, for a row of the inbox.
pub fn worst_check(view: PullView) -> Option<Span<'static>> {
    view.worst_check().map(|worst| span(format!("{} ", worst.sign()), style_of(worst)))
}

/// Returns what the pull request waits for, each of its checks, and its address.
pub fn lines(app: &App, view: PullView, width: usize) -> Vec<Line<'static>> {
    let (language, progress) = (app.language, view.progress());
    let mut words = progress.get(language).lines();
    let style = if view.is_stuck() { theme::NEEDS_YOU } else { theme::PLAIN };
    let name = span(view.name().get(language), theme::STRONG);
    let first = text::join_with_dots([name].into_iter().chain(words.next().map(|words| span(words, style))));
    let checks = view.checks().iter().map(|check| line(check.label(), style_of(check.state)));
    let address = view.link.map(|link| line(&link.url, theme::MUTED));
    let lines = [first].into_iter().chain(words.map(|words| line(words, style))).chain(checks).chain(address);
    lines.flat_map(|words| text::wrap(&words, width)).collect()
}
