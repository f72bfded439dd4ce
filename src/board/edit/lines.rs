//! Edits of whole lines, which keep a file's line ends and its lack of a final one.

use crate::board::Edit;
use crate::board::markdown::Span;
use crate::board::markdown::line_end::line_end;
use crate::board::markdown::outline::Outline;

fn is_open_ended(outline: &Outline, end: usize) -> bool {
    end >= outline.lines.len()
        && outline.lines.last().is_some_and(|last| outline.span(last.raw).end == last.next)
}

/// Puts `lines` before the line at `at`.
pub fn insert_lines(outline: &Outline, at: usize, lines: &[String]) -> Edit {
    let end = line_end(outline.text);
    let joined = lines.join(end);
    let new = if is_open_ended(outline, at) { format!("{end}{joined}") } else { format!("{joined}{end}") };
    Edit::insert(outline.bytes(at..at).start, new)
}

pub fn remove_lines(outline: &Outline, lines: Span) -> Edit {
    let mut bytes = outline.bytes(lines.clone());
    if is_open_ended(outline, lines.end) && lines.start > 0 {
        bytes.start = outline.span(outline.lines[lines.start - 1].raw).end;
    }
    Edit::replace(outline.text, bytes, "")
}

/// Puts `new` in the place of `lines`, of which there is at least one.
pub fn replace_lines(outline: &Outline, lines: Span, new: &[String]) -> Edit {
    if new.is_empty() {
        return remove_lines(outline, lines);
    }
    Edit::replace(outline.text, without_last_end(outline, lines), new.join(line_end(outline.text)))
}

/// Returns the bytes of `lines`, up to the last one's line end.
pub fn without_last_end(outline: &Outline, lines: Span) -> Span {
    outline.span(outline.lines[lines.start].raw).start..outline.span(outline.lines[lines.end - 1].raw).end
}

pub fn copied(outline: &Outline, lines: Span) -> Vec<String> {
    outline.lines[lines].iter().map(|line| line.raw.to_owned()).collect()
}
