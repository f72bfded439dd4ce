//! Fits styled text to a width. All text passes through here, which is what keeps escapes off the screen.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::theme;
use crate::board::RoleName;
use crate::printable;
use crate::rules::running::SUPERVISOR;
use crate::tui::state::Query;

/// Closing punctuation looks broken at the start of a line.
const CLOSING_PUNCTUATION: &str = "，。、；：？！）》」』】”’,.;:?!)";

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

pub fn line(text: impl Into<String>, style: Style) -> Line<'static> {
    span(text, style).into()
}

/// Returns the name by which the screen calls whoever did something. To the PM, the supervisor is helmroom.
pub fn actor(name: &RoleName) -> &str {
    if name.as_str() == SUPERVISOR { "helmroom" } else { name.as_str() }
}

pub fn join_with_dots(parts: impl IntoIterator<Item = Span<'static>>) -> Line<'static> {
    let parts = parts.into_iter().filter(|part| !part.content.is_empty());
    parts.flat_map(|part| [span(" · ", theme::MUTED), part]).skip(1).collect()
}

pub fn prefixed(prefix: Span<'static>, mut line: Line<'static>) -> Line<'static> {
    line.spans.insert(0, prefix);
    line
}

/// Returns `text` in the style `base`, with each layer's style laid over its range.
pub fn layered(text: &str, base: Style, layers: &[(Range<usize>, Style)]) -> Line<'static> {
    let ends = layers.iter().flat_map(|(range, _)| [range.start, range.end]);
    let mut cuts: Vec<usize> = ends.filter(|at| text.is_char_boundary(*at)).chain([0, text.len()]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let style = |at: usize| {
        layers
            .iter()
            .filter(|(range, _)| range.contains(&at))
            .fold(base, |style, (_, layer)| style.patch(*layer))
    };
    cuts.windows(2).map(|cut| span(&text[cut[0]..cut[1]], style(cut[0]))).collect()
}

pub fn matches(text: &str, query: &Query) -> impl Iterator<Item = (Range<usize>, Style)> + use<> {
    query.match_ranges(text).into_iter().map(|place| (place, theme::MARKED.patch(theme::NEEDS_YOU)))
}

pub fn highlighted(text: &str, base: Style, query: &Query) -> Line<'static> {
    layered(text, base, &matches(text, query).collect::<Vec<_>>())
}

/// A line that is safe to print, as graphemes.
struct Glyphs {
    text: String,
    glyphs: Vec<Glyph>,
}

struct Glyph {
    bytes: Range<usize>,
    width: usize,
    style: Style,
}

/// Returns the visible graphemes of a printable text, with their widths. In ASCII, each byte is one.
fn graphemes(safe: &str) -> impl Iterator<Item = (&str, usize)> {
    let (ascii, other) = if safe.is_ascii() { (safe, "") } else { ("", safe) };
    let measured = other.graphemes(true).map(|grapheme| (grapheme, grapheme.width()));
    (0..ascii.len()).map(|at| (&ascii[at..=at], 1)).chain(measured.filter(|(_, width)| *width > 0))
}

impl Glyphs {
    /// Reading stops a little past `max_cells`.
    fn of(line: &Line, max_cells: usize) -> Self {
        let (mut text, mut glyphs, mut cells) = (String::new(), Vec::new(), 0);
        for part in &line.spans {
            let (safe, style) = (printable::line(&part.content), line.style.patch(part.style));
            for (grapheme, width) in graphemes(&safe) {
                if cells > max_cells {
                    break;
                }
                glyphs.push(Glyph { bytes: text.len()..text.len() + grapheme.len(), width, style });
                text.push_str(grapheme);
                cells += width;
            }
        }
        Self { text, glyphs }
    }

    fn symbol(&self, at: usize) -> &str {
        &self.text[self.glyphs[at].bytes.clone()]
    }

    /// Returns the index at which the glyphs from `start` no longer fit in `width`.
    fn end_of_fit(&self, start: usize, width: usize) -> usize {
        let cells = self.glyphs[start..]
            .iter()
            .scan(0, |cells, glyph| Some(*cells + glyph.width).inspect(|sum| *cells = *sum));
        start + cells.take_while(|cells| *cells <= width).count()
    }

    fn may_break_before(&self, at: usize) -> bool {
        let is_wide = self.glyphs[at].width > 1 || self.glyphs[at - 1].width > 1;
        self.symbol(at) == " "
            || [" ", "/", "-"].contains(&self.symbol(at - 1))
            || (is_wide && !CLOSING_PUNCTUATION.contains(self.symbol(at)))
    }

    fn line(&self, range: Range<usize>) -> Line<'static> {
        let runs = self.glyphs[range].chunk_by(|one, other| one.style == other.style);
        runs.map(|run| span(&self.text[run[0].bytes.start..run[run.len() - 1].bytes.end], run[0].style))
            .collect()
    }
}

pub fn width(line: &Line) -> usize {
    line.spans.iter().map(|part| printable::line(&part.content).width()).sum()
}

pub fn cut(line: &Line, width: usize) -> Line<'static> {
    let glyphs = Glyphs::of(line, width);
    glyphs.line(0..glyphs.end_of_fit(0, width))
}

/// Cuts a line to `width`, and ends it with `…` if it was cut.
pub fn clip(line: &Line, width: usize) -> Line<'static> {
    let glyphs = Glyphs::of(line, width);
    if glyphs.end_of_fit(0, width) == glyphs.glyphs.len() || width == 0 {
        return glyphs.line(0..glyphs.end_of_fit(0, width));
    }
    let end = glyphs.end_of_fit(0, width - 1);
    let mut clipped = glyphs.line(0..end);
    clipped.push_span(span("…", glyphs.glyphs[end].style));
    clipped
}

/// Cuts the start off a text. The end is kept, since that is where a path has its file name.
pub fn clip_start(text: &str, width: usize) -> String {
    let text = printable::line(text);
    let start = text.grapheme_indices(true).map(|(at, _)| at).find(|at| text[*at..].width() < width);
    if text.width() <= width {
        text.into_owned()
    } else {
        format!("…{}", &text[start.unwrap_or(text.len())..])
    }
}

pub fn padded(line: &Line, total_width: usize) -> Line<'static> {
    let mut clipped = clip(line, total_width);
    clipped.push_span(" ".repeat(total_width.saturating_sub(width(&clipped))));
    clipped
}

/// Puts `right` at the right edge, and cuts or pads `left` to fill the rest.
pub fn spread(left: &Line, right: Line<'static>, total_width: usize) -> Line<'static> {
    let gap = usize::from(!right.spans.is_empty());
    let mut whole = padded(left, total_width.saturating_sub(width(&right) + gap));
    whole.push_span(" ".repeat(gap));
    whole.extend(right);
    whole
}

/// Breaks between words, and between Chinese characters.
pub fn wrap(line: &Line, width: usize) -> Vec<Line<'static>> {
    break_lines(line, width, true)
}

/// Breaks at the edge, and keeps every space.
pub fn wrap_code(line: &Line, width: usize) -> Vec<Line<'static>> {
    break_lines(line, width, false)
}

/// Wraps to at most `rows`, the last of which ends in `…` if there was more.
pub fn wrap_to(line: &Line, width: usize, rows: usize) -> Vec<Line<'static>> {
    let mut lines = wrap(&clip(line, width.saturating_mul(rows.saturating_add(1))), width);
    if let Some(last) = rows.checked_sub(1).filter(|_| lines.len() > rows) {
        let mut next = lines[last + 1].clone();
        let has_gap =
            lines[last].to_string().ends_with(|end: char| end.is_ascii_graphic() && !"/-".contains(end));
        next.spans.splice(0..0, has_gap.then(|| " ".into()));
        lines[last].extend(next);
        lines[last].push_span("…");
        lines[last] = clip(&lines[last], width);
    }
    lines.truncate(rows);
    lines
}

/// Wraps a line with `prefix` before the first row, and as much space before the others.
pub fn hanging(prefix: Span<'static>, line: &Line, total_width: usize) -> Vec<Line<'static>> {
    let indent = prefix.width();
    let prefixes = [prefix].into_iter().chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    prefixes
        .zip(wrap(line, total_width.saturating_sub(indent)))
        .map(|(prefix, row)| prefixed(prefix, row))
        .collect()
}

fn break_lines(line: &Line, width: usize, at_words: bool) -> Vec<Line<'static>> {
    let glyphs = Glyphs::of(line, usize::MAX);
    let (count, mut start, mut lines) = (glyphs.glyphs.len(), 0, Vec::new());
    loop {
        let edge = glyphs.end_of_fit(start, width).max(start + 1).min(count);
        let word_end = (start + 1..=edge)
            .rev()
            .filter(|_| at_words && edge < count)
            .find(|at| glyphs.may_break_before(*at));
        let end = word_end.unwrap_or(edge);
        let last_visible = (start..end).rfind(|at| !at_words || glyphs.symbol(*at) != " ");
        lines.push(glyphs.line(start..last_visible.map_or(start, |at| at + 1)));
        start = (end..count).find(|at| !at_words || glyphs.symbol(*at) != " ").unwrap_or(count);
        if start == count {
            return lines;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap(&Line::raw(text), width).iter().map(Line::to_string).collect()
    }

    #[test]
    fn english_breaks_between_words_and_chinese_never_before_a_comma() {
        assert_eq!(wrapped("filter by author", 10), ["filter by", "author"]);
        assert_eq!(wrapped("按作者，筛选", 6), ["按作", "者，筛", "选"]);
    }

    #[test]
    fn clipping_counts_cells_and_shows_escapes() {
        assert_eq!(clip(&Line::raw("按作者筛选"), 6).to_string(), "按作…");
        assert_eq!(clip(&Line::raw("\x1b[2J"), 6).to_string(), "␛[2J");
    }
}
