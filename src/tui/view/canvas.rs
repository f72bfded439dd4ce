//! The surface that views draw on. It records the frame's layout as they do.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::{text, theme};
use crate::tui::state::layout::{ClickTarget, FrameLayout, ScrollRegion};

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub layout: FrameLayout,
    /// Where the terminal's own cursor goes.
    pub cursor: Option<Position>,
}

pub fn to_u16(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// Returns the nth row of `area`, which is empty past the area's end.
pub fn row(area: Rect, nth: usize) -> Rect {
    Rect { y: area.y.saturating_add(to_u16(nth)), height: 1, ..area }.intersection(area)
}

pub fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// Returns the one-cell gutter that marks the selected row.
pub fn cursor_mark(is_selected: bool) -> Span<'static> {
    text::span(if is_selected { theme::CURSOR } else { " " }, theme::FOCUS)
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, layout: FrameLayout) -> Self {
        Self { buffer, layout, cursor: None }
    }

    pub fn put(&mut self, area: Rect, line: &Line) {
        if !area.is_empty() {
            self.buffer.set_line(area.x, area.y, &text::clip(line, area.width.into()), area.width);
        }
    }

    /// Draws a line at the right edge, and returns the cells that it took.
    pub fn put_right(&mut self, area: Rect, line: &Line) -> Rect {
        let width = to_u16(text::width(line)).min(area.width);
        let place = Rect { x: area.right() - width, width, ..area };
        self.put(place, line);
        place
    }

    pub fn put_all<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = &'l Line<'l>>) {
        for (nth, line) in lines.into_iter().take(area.height.into()).enumerate() {
            self.put(row(area, nth), line);
        }
    }

    /// Draws centred paragraphs in a view that has nothing else to show.
    pub fn placeholder(&mut self, area: Rect, paragraphs: &[&str]) {
        let area = inset(area);
        let styles = [theme::PLAIN].into_iter().chain(std::iter::repeat(theme::MUTED));
        let lines = paragraphs
            .iter()
            .zip(styles)
            .flat_map(|(words, style)| text::wrap(&text::line(*words, style), area.width.into()));
        let lines: Vec<Line> = lines.collect();
        let top = usize::from(area.height).saturating_sub(lines.len()) / 3;
        for (nth, line) in lines.iter().enumerate() {
            let margin = area.width.saturating_sub(to_u16(text::width(line))) / 2;
            self.put(row(area, top + nth).inner(Margin::new(margin, 0)), line);
        }
    }

    /// Draws a border with a title, and returns the area inside it.
    pub fn frame(&mut self, area: Rect, title: Line<'static>, border: Style) -> Rect {
        let border = if border == theme::MUTED { theme::RULE } else { border };
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
        let inside = block.inner(area);
        block.render(area, self.buffer);
        self.label(inset(row(area, 0)), title, false);
        inside
    }

    /// Draws a frame that covers what is under it, and returns the area inside it.
    pub fn popup(&mut self, area: Rect, title: Line<'static>, border: Style) -> Rect {
        // A wide character cannot be half covered, so one at the left edge is blanked.
        for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
            if let Some(cell) = self.buffer.cell_mut((area.x - 1, y))
                && cell.symbol().width() > 1
            {
                cell.set_symbol(" ");
            }
        }
        Clear.render(area, self.buffer);
        self.add_target(area, ClickTarget::Dialog);
        self.frame(area, title, border)
    }

    /// Draws text on a frame's bottom edge, and returns the cells that it took.
    pub fn bottom_label(&mut self, frame: Rect, words: Line<'static>, is_right: bool) -> Rect {
        self.label(inset(row(frame, usize::from(frame.height).saturating_sub(1))), words, is_right)
    }

    fn label(&mut self, edge: Rect, words: Line<'static>, is_right: bool) -> Rect {
        if text::width(&words) == 0 {
            return Rect::ZERO;
        }
        let mut words =
            text::prefixed(" ".into(), text::clip(&words, usize::from(edge.width).saturating_sub(2)));
        words.push_span(" ");
        let width = to_u16(text::width(&words)).min(edge.width);
        let place = Rect { x: if is_right { edge.right() - width } else { edge.x }, width, ..edge };
        Clear.render(place, self.buffer);
        self.put(place, &words);
        place
    }

    /// Thickens the part of a frame's right edge that stands for what is shown.
    pub fn scrollbar(&mut self, frame: Rect, shown: std::ops::Range<usize>, count: usize) {
        let height = usize::from(frame.height.saturating_sub(2));
        if shown.len() >= count || height == 0 {
            return;
        }
        let length = (height * shown.len() / count).max(1);
        let start = if shown.end >= count {
            height - length
        } else {
            (height * shown.start / count).min(height - length)
        };
        for y in start..start + length {
            if let Some(cell) =
                self.buffer.cell_mut((frame.right().saturating_sub(1), frame.y + 1 + to_u16(y)))
            {
                cell.set_symbol("┃");
            }
        }
    }

    pub fn add_target(&mut self, area: Rect, target: ClickTarget) {
        self.layout.targets.push((area, target));
    }

    /// Returns the first item to draw: the nearest to the last frame's that keeps all of `keep` within `available`.
    pub(super) fn scroll(
        &mut self,
        region: ScrollRegion,
        keep: std::ops::RangeInclusive<usize>,
        count: usize,
        available: usize,
        size: impl Fn(usize) -> usize,
    ) -> usize {
        let first_that_fits = |last: usize| {
            let sizes = (0..count.min(last.saturating_add(1)))
                .rev()
                .scan(0, |sum, at| Some((at, *sum + size(at))).inspect(|(_, all)| *sum = *all));
            sizes.take_while(|(_, all)| *all <= available).last().map_or(last, |(at, _)| at)
        };
        let before = self.layout.scroll_offset(region);
        // A list that is at its top cannot be scrolled past its end, so its end need not be measured.
        let within_list = if before == 0 { 0 } else { before.min(first_that_fits(count.saturating_sub(1))) };
        let top = within_list.max(first_that_fits(*keep.end())).min(*keep.start());
        self.layout.scroll_offsets.insert(region, top);
        top
    }

    /// Draws a scrolling list of one-line rows, with a cursor.
    pub(super) fn list(
        &mut self,
        frame: Rect,
        area: Rect,
        region: ScrollRegion,
        (cursor, count): (usize, usize),
        line: impl Fn(usize) -> Line<'static>,
    ) {
        let available = usize::from(area.height);
        let top = self.scroll(region, cursor..=cursor, count, available, |_| 1);
        let shown = top..count.min(top + available);
        for at in shown.clone() {
            self.put(row(area, at - top), &text::prefixed(cursor_mark(at == cursor), line(at)));
            self.add_target(
                row(area, at - top),
                if region == ScrollRegion::Files { ClickTarget::File(at) } else { ClickTarget::Row(at) },
            );
        }
        self.scrollbar(frame, shown, count);
        self.layout.page_size = available.saturating_sub(1);
    }

    /// Draws a text that scrolls within a frame.
    pub fn scrolling_text(&mut self, frame: Rect, area: Rect, lines: &[Line], scroll: usize) {
        let available = usize::from(area.height);
        (self.layout.max_scroll, self.layout.page_size) =
            (lines.len().saturating_sub(available), available.saturating_sub(1));
        let top = scroll.min(self.layout.max_scroll);
        self.put_all(area, &lines[top..]);
        self.scrollbar(frame, top..lines.len().min(top + available), lines.len());
    }
}
