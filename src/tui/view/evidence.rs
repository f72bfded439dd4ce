//! A task's evidence as a short list: its criteria, what the check says, and its warnings.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{self, line, span};
use super::{markdown, theme};
use crate::evidence::{CriterionEvidence, Evidence, Mark, Point};
use crate::language::Language;

/// A command that failed shows this many of its last lines.
const OUTPUT_LINES: usize = 3;

/// Returns all of the evidence, with the criteria in short. The warnings come first, so that none is cut off.
pub fn lines(evidence: &Evidence, language: Language, width: usize) -> Vec<Line<'static>> {
    let criteria = evidence.criteria.iter().flat_map(|it| criterion(it, language, width, false));
    warnings(evidence, language, width)
        .into_iter()
        .chain(criteria)
        .chain(points(&evidence.short_points(), language, width))
        .collect()
}

/// Returns the criteria, each with its state, the verifier's remark and the end of its command's output.
pub fn criteria(evidence: &Evidence, language: Language, width: usize) -> Vec<Line<'static>> {
    evidence.criteria.iter().flat_map(|it| criterion(it, language, width, true)).collect()
}

/// Puts the points on one line where they fit, and else each on its own.
pub fn points(points: &[Point], language: Language, width: usize) -> Vec<Line<'static>> {
    let joined =
        text::join_with_dots(points.iter().map(|point| span(point.line(language), style(point.mark))));
    if !points.is_empty() && text::width(&joined) <= width {
        return vec![joined];
    }
    let alone = |Point { mark, text }: &Point| {
        text::hanging(sign(*mark), &line(text.get(language), style(*mark)), width)
    };
    points.iter().flat_map(alone).collect()
}

pub fn warnings(evidence: &Evidence, language: Language, width: usize) -> Vec<Line<'static>> {
    let lines = evidence.messages().map(|message| line(message.get(language), theme::BAD));
    lines.flat_map(|words| text::hanging(span("! ", theme::BAD), &words, width)).collect()
}

fn criterion(
    criterion: &CriterionEvidence,
    language: Language,
    width: usize,
    is_full: bool,
) -> Vec<Line<'static>> {
    let mark = match criterion.mark() {
        Mark::Unknown => criterion.ticked.map_or_else(|| span("• ", theme::FOCUS), markdown::checkbox),
        known => sign(known),
    };
    let explains = is_full || criterion.mark() != Mark::Good;
    let remarks = criterion.remarks(language).filter(|_| explains).map(|it| span(it, theme::MUTED));
    let words = text::join_with_dots([span(&criterion.text, theme::PLAIN)].into_iter().chain(remarks));
    let mut lines = text::hanging(mark, &words, width);
    if let Some(result) = criterion.result().filter(|_| is_full) {
        let output: Vec<&str> = result.output.lines().collect();
        let end = &output[output.len().saturating_sub(if result.passed { 1 } else { OUTPUT_LINES })..];
        lines.extend(end.iter().map(|words| text::clip(&line(format!("  │ {words}"), theme::MUTED), width)));
    }
    lines
}

fn sign(mark: Mark) -> Span<'static> {
    span(format!("{} ", mark.sign()), style(mark))
}

fn style(mark: Mark) -> Style {
    match mark {
        Mark::Good => theme::GOOD,
        Mark::Bad => theme::BAD,
        Mark::Doubtful => theme::NEEDS_YOU,
        Mark::Unknown | Mark::Neutral => theme::MUTED,
    }
}
