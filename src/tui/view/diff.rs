//! The rows of a diff. Only those on the screen are ever laid out.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use similar::{ChangeTag, TextDiff};

use super::canvas::{Canvas, cursor_mark, row, to_u16};
use super::text::{self, line, span};
use super::{theme, verification};
use crate::git::{Body, DiffLine, FileDiff, LineKind};
use crate::language::Language;
use crate::phrase::say;
use crate::store::ReviewDraft;
use crate::tui::app::App;
use crate::tui::state::diff::{Chunk, File, PlacedComment, Row, Section, number_of};
use crate::tui::state::diff_view::{DiffView, is_viewed};
use crate::tui::state::layout::{ClickTarget, ScrollRegion};

/// This many rows are kept in sight on either side of the cursor.
const MARGIN: usize = 3;
/// Longer lines are not compared word by word.
const MAX_COMPARED_BYTES: usize = 600;

pub fn counts(added: usize, removed: usize) -> Line<'static> {
    let parts =
        [(added, '+', theme::GOOD), (removed, '−', theme::BAD)].into_iter().filter(|(count, ..)| *count > 0);
    parts
        .flat_map(|(count, sign, style)| [" ".into(), span(format!("{sign}{count}"), style)])
        .skip(1)
        .collect()
}

pub fn draw(
    canvas: &mut Canvas,
    frame: Rect,
    area: Rect,
    app: &App,
    diff_view: &DiffView,
    draft: &ReviewDraft,
) {
    let (available, count, cursor) =
        (usize::from(area.height), diff_view.content.rows.len(), diff_view.cursor);
    let renderer =
        RowRenderer { app, diff_view, draft, width: usize::from(area.width).saturating_sub(1), available };
    // Rows that were laid out to be measured are cached, so that drawing does not repeat the work.
    let measured = RefCell::new(HashMap::new());
    let height = |at: usize| measured.borrow_mut().entry(at).or_insert_with(|| renderer.lines(at)).len();
    let margin = MARGIN.min(available / 4);
    let (start, end) = (cursor.saturating_sub(margin), (cursor + margin).min(count - 1));
    let keep =
        if (start..=end).map(height).sum::<usize>() <= available { start..=end } else { cursor..=cursor };
    let region = if diff_view.task().is_some() { ScrollRegion::TaskDiff } else { ScrollRegion::CommitDiff };
    let before = canvas.layout.scroll_offset(region);
    // After a jump the cursor goes near the top, since the reader wants what follows it.
    if cursor >= before + 2 * available
        || matches!(diff_view.row(), Some((_, Row::File))) && cursor >= before + available
    {
        canvas.layout.scroll_offsets.insert(region, start);
    }
    let top = canvas.scroll(region, keep, count, available, height);
    let (mut y, mut at) = (0, top);
    while y < available && at < count {
        let lines: Vec<Line> = measured
            .borrow_mut()
            .remove(&at)
            .unwrap_or_else(|| renderer.lines(at))
            .into_iter()
            .map(|words| text::prefixed(cursor_mark(at == cursor), words))
            .collect();
        let place = Rect { height: to_u16(lines.len()), ..row(area, y) }.intersection(area);
        canvas.put_all(place, &lines);
        canvas.add_target(place, ClickTarget::Row(at));
        (y, at) = (y + lines.len(), at + 1);
    }
    canvas.scrollbar(frame, top..at, count);
    (canvas.layout.diff_rows, canvas.layout.page_size) = (Some(top..at), (at - top).saturating_sub(1));
}

struct RowRenderer<'a> {
    app: &'a App,
    diff_view: &'a DiffView,
    draft: &'a ReviewDraft,
    width: usize,
    available: usize,
}

impl RowRenderer<'_> {
    fn lines(&self, at: usize) -> Vec<Line<'static>> {
        let (language, (file, row)) = (self.app.language, self.diff_view.content.rows[at]);
        let file = &self.diff_view.files[file];
        match row {
            Row::Section => {
                let words = match file.section {
                    Section::Drift => {
                        language.pick("Context that changed after the claim", "领取之后发生变化的上下文")
                    }
                    _ => language
                        .pick("Uncommitted, and no part of an approval", "未提交的改动，不在通过范围内"),
                };
                vec![Line::default(), line(format!("── {words} ──"), theme::NEEDS_YOU.patch(theme::STRONG))]
            }
            Row::File => self.heading(file),
            Row::Omission => text::hanging(
                "  ".into(),
                &line(omission(file.diff(), language), theme::NEEDS_YOU),
                self.width,
            ),
            Row::Hunk(hunk) => {
                vec![line(&file.diff().hunks()[hunk].header, theme::FOCUS.patch(theme::MUTED))]
            }
            Row::Finding(nth) => {
                let finding = &self.diff_view.content.findings[nth];
                let place = finding
                    .place()
                    .filter(|_| finding.file.as_ref() != Some(&file.diff().path))
                    .map(|place| line(place, theme::MUTED));
                self.annotation(
                    place.into_iter().chain(verification::finding(finding, language)),
                    theme::CODE,
                )
            }
            Row::Warning(nth) => {
                let warning = self.diff_view.loaded.as_ref().and_then(|it| it.evidence.warnings.get(nth));
                let words = warning.map(|it| it.message.get(language)).unwrap_or_default();
                text::hanging(span("  ! ", theme::BAD), &line(words, theme::BAD), self.width)
            }
            Row::Comment(nth) => self.comment(&self.diff_view.content.comments[nth]),
            Row::Line { hunk, line, partner } if self.app.is_split && file.has_two_sides() => {
                self.split(file, hunk, line, partner)
            }
            Row::Line { hunk, line, partner } => {
                self.code(file, hunk, line, partner, number_of(file.line(hunk, line)), self.width)
            }
        }
    }

    fn heading(&self, file: &File) -> Vec<Line<'static>> {
        let (diff, language) = (file.diff(), self.app.language);
        let kinds = [
            (diff.old_mode.is_none() && file.section != Section::Drift)
                .then(|| language.pick("new", "新增").to_owned()),
            (diff.new_mode.is_none() && file.section != Section::Drift)
                .then(|| language.pick("deleted", "已删除").to_owned()),
            diff.renamed_from.as_ref().map(|old| say!(language, "was {old}", "原为 {old}")),
            diff.old_mode
                .zip(diff.new_mode)
                .filter(|(old, new)| old != new)
                .map(|(old, new)| format!("{old:o} → {new:o}")),
            file.review.is_generated.then(|| language.pick("generated", "生成的文件").to_owned()),
        ];
        let mut words = text::highlighted(diff.path.as_str(), theme::STRONG, &self.diff_view.query);
        words.push_span("  ");
        words.extend(counts(diff.added, diff.removed));
        words.extend(kinds.into_iter().flatten().map(|kind| span(format!(" · {kind}"), theme::MUTED)));
        words.extend(
            is_viewed(file, self.draft).then(|| span(language.pick(" ✓ viewed", " ✓ 已看"), theme::GOOD)),
        );
        let fold = span(if self.diff_view.is_folded(file, self.draft) { "▸ " } else { "▾ " }, theme::FOCUS);
        let mut lines = text::hanging(fold, &words, self.width);
        if let Some(last) = lines.last_mut() {
            let rule = "─".repeat(self.width.saturating_sub(text::width(last) + 2));
            last.extend((!rule.is_empty()).then(|| span(format!(" {rule}"), theme::RULE)));
        }
        lines
    }

    fn comment(
        &self,
        PlacedComment { comment, is_earlier, is_outdated }: &PlacedComment,
    ) -> Vec<Line<'static>> {
        let (language, style) = (self.app.language, if *is_earlier { theme::CODE } else { theme::NEEDS_YOU });
        let (file, number) = (&comment.file, comment.line);
        let outdated = say!(
            language,
            "outdated, was on {file}:{number}: {}",
            "已过时，原在 {file}:{number}：{}",
            comment.code.trim()
        );
        let label = if *is_earlier { language.pick("last round: ", "上一轮：") } else { "" };
        let words = format!("{label}{}", comment.text);
        let lines = words
            .lines()
            .map(|words| line(words, style))
            .chain(is_outdated.then(|| line(outdated, theme::MUTED)));
        self.annotation(lines, style)
    }

    fn annotation(&self, lines: impl Iterator<Item = Line<'static>>, style: Style) -> Vec<Line<'static>> {
        let lines = lines.flat_map(|words| text::wrap(&words, self.width.saturating_sub(7)));
        lines.map(|words| text::prefixed(span("     ┃ ", style), words)).collect()
    }

    fn split(&self, file: &File, hunk: usize, at: usize, partner: Option<usize>) -> Vec<Line<'static>> {
        let half = self.width.saturating_sub(1) / 2;
        let diff_line = file.line(hunk, at);
        let (old, new) = (
            partner.or((diff_line.kind != LineKind::Added).then_some(at)),
            (diff_line.kind != LineKind::Removed).then_some(at),
        );
        let left = old.map(|old| {
            self.code(
                file,
                hunk,
                old,
                partner.and(new),
                file.line(hunk, old).old_number.unwrap_or_default(),
                half,
            )
        });
        let right = new.map(|new| self.code(file, hunk, new, partner, number_of(diff_line), half));
        let (left, right) = (left.unwrap_or_default(), right.unwrap_or_default());
        let joined = |nth: usize| {
            let mut whole = text::padded(left.get(nth).unwrap_or(&Line::default()), half);
            whole.push_span(span("│", theme::RULE));
            whole.extend(right.get(nth).cloned().unwrap_or_default());
            whole
        };
        (0..left.len().max(right.len())).map(joined).collect()
    }

    fn code(
        &self,
        file: &File,
        hunk: usize,
        at: usize,
        partner: Option<usize>,
        number: u32,
        width: usize,
    ) -> Vec<Line<'static>> {
        let diff_line = file.line(hunk, at);
        let base = match diff_line.kind {
            LineKind::Added => theme::GOOD,
            LineKind::Removed => theme::BAD,
            LineKind::Context => theme::MUTED,
        };
        let last = file.diff().hunks().last().and_then(|hunk| hunk.lines.last()).map_or(0, number_of);
        let digits = last.max(number).to_string().len().max(3);
        let width = width.saturating_sub(digits + 3);
        // One line never takes more than the window.
        let shown = &diff_line.text
            [..diff_line.text.floor_char_boundary(width * self.available.saturating_sub(2).max(1))];

        let (chunk, nth) = Chunk::around(file, hunk, at);
        let tokens =
            self.diff_view.colours.get(&chunk).and_then(|colours| colours.get(nth)).into_iter().flatten();
        let mut layers: Vec<(Range<usize>, Style)> =
            tokens.map(|(range, token)| (range.clone(), theme::of_token(*token))).collect();
        let partner = partner.map(|partner| file.line(hunk, partner));
        layers.extend(
            partner
                .into_iter()
                .flat_map(|partner| changed_words(diff_line, partner))
                .map(|range| (range, base.patch(theme::MARKED))),
        );
        layers.extend(text::matches(shown, &self.diff_view.query));
        let mut words = text::layered(shown, base, &layers);

        let (language, left_out) = (self.app.language, diff_line.text.len() - shown.len());
        let has_return = |line: &DiffLine| line.text.ends_with('\r');
        let remarks = [
            (left_out > 0).then(|| say!(language, " … {left_out} more bytes", " … 还有 {left_out} 字节")),
            (has_return(diff_line) && partner.is_some_and(|partner| !has_return(partner)))
                .then(|| " ␍".to_owned()),
            diff_line.lacks_newline.then(|| say!(language, " (no newline at end)", "（末尾无换行）")),
        ];
        words.extend(remarks.into_iter().flatten().map(|remark| span(remark, theme::MUTED)));
        let sign = diff_line.kind.sign();
        let gutters = [format!("{number:>digits$} {sign} ")]
            .into_iter()
            .chain(std::iter::repeat(format!("{:>digits$} {sign} ", "↪")));
        gutters
            .zip(text::wrap_code(&words, width))
            .map(|(gutter, words)| text::prefixed(span(gutter, base), words))
            .collect()
    }
}

/// Returns the ranges of `diff_line` that its partner lacks, or none if the two have little in common.
fn changed_words(diff_line: &DiffLine, partner: &DiffLine) -> Vec<Range<usize>> {
    if diff_line.text.len().max(partner.text.len()) > MAX_COMPARED_BYTES {
        return Vec::new();
    }
    let (old, new, own) = match diff_line.kind {
        LineKind::Removed => (diff_line, partner, ChangeTag::Delete),
        _ => (partner, diff_line, ChangeTag::Insert),
    };
    let diff = TextDiff::from_unicode_words(old.text.trim_start(), new.text.trim_start());
    let (mut changed, mut at, mut common) =
        (Vec::new(), diff_line.text.len() - diff_line.text.trim_start().len(), 0);
    for change in diff.iter_all_changes().filter(|change| [own, ChangeTag::Equal].contains(&change.tag())) {
        let range = at..at + change.value().len();
        at = range.end;
        if change.tag() == own { changed.push(range) } else { common += range.len() }
    }
    if 2 * common < old.text.trim_start().len().midpoint(new.text.trim_start().len()) {
        Vec::new()
    } else {
        changed
    }
}

fn omission(diff: &FileDiff, language: Language) -> String {
    let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / f64::from(1 << 20));
    match diff.body {
        Body::Binary { old_size, new_size } => say!(
            language,
            "Binary file: {old_size} → {new_size} bytes",
            "二进制文件：{old_size} → {new_size} 字节"
        ),
        Body::TooLarge { size, limit } => {
            say!(
                language,
                "Left out: the file has {}, and the limit is {}",
                "未显示：文件有 {}，上限是 {}",
                megabytes(size),
                megabytes(limit)
            )
        }
        Body::Text { lines_left_out: 0, .. } => say!(language, "No line changed", "没有改动任何行"),
        Body::Text { lines_left_out, .. } => {
            say!(language, "Left out: {lines_left_out} more lines", "未显示：还有 {lines_left_out} 行")
        }
    }
}
