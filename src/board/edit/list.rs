//! Changes a list that has a line for each entry, and leaves the lines of the entries that stay.

use similar::{Algorithm, capture_diff_slices};

use super::{EditTarget, lines};
use crate::board::Edit;
use crate::board::markdown::Span;
use crate::board::markdown::outline::Kind;

/// A new text that is this much like the one it replaces is a rewording, and keeps the lines under it.
const REWORDED: f64 = 0.5;

#[derive(Clone)]
pub struct ListEntry {
    /// This is what the entry is read as.
    pub text: String,
    pub span: Span,
}

impl EditTarget<'_> {
    /// Returns the edit after which the list holds `wanted`. There must be an entry, and no two on one
    /// line. `written` spells a new one.
    pub(super) fn edit_list(
        &self,
        entries: &[ListEntry],
        wanted: &[String],
        mut written: impl FnMut(&str) -> String,
    ) -> Edit {
        let outline = &self.editor.outline;
        let extents: Vec<Span> = (0..entries.len()).map(|at| self.extent(entries, at)).collect();
        let old: Vec<String> = entries.iter().map(|entry| entry.text.clone()).collect();
        let mut new_lines: Vec<String> = Vec::new();
        for operation in capture_diff_slices(Algorithm::Myers, &old, wanted) {
            let (mut removed, mut added) = (operation.old_range(), operation.new_range());
            let neighbour = removed.end.saturating_sub(1);
            loop {
                let (replaced, text) = (removed.next(), added.next().map(|at| &wanted[at]));
                if let Some(at @ 1..) = replaced {
                    let gap = lines::copied(outline, extents[at - 1].end..extents[at].start);
                    let is_blank = gap.iter().all(|line| line.trim().is_empty());
                    if !is_blank || text.is_some() && !new_lines.is_empty() {
                        new_lines.extend(gap);
                    }
                }
                let Some(text) = text else {
                    if replaced.is_none() {
                        break;
                    }
                    continue;
                };
                let kept = replaced.filter(|at| old[*at] == *text).or(old.iter().position(|old| old == text));
                if let Some(kept) = kept {
                    new_lines.extend(lines::copied(outline, extents[kept].clone()));
                    continue;
                }
                let model = replaced.unwrap_or(neighbour);
                new_lines.push(self.start_like(&entries[model], replaced.is_none()) + &written(text));
                if replaced.is_some() && strsim::normalized_levenshtein(&old[model], text) >= REWORDED {
                    new_lines.extend(lines::copied(outline, extents[model].start + 1..extents[model].end));
                }
            }
        }
        lines::replace_lines(outline, extents[0].start..extents[entries.len() - 1].end, &new_lines)
    }

    /// Returns the entry's line and those that belong to it.
    fn extent(&self, entries: &[ListEntry], at: usize) -> Span {
        let (editor, lines) = (self.editor, &self.editor.outline.lines);
        let start = editor.line_of(entries[at].span.start);
        let limit = entries.get(at + 1).map_or(self.card.own_end, |next| editor.line_of(next.span.start));
        let end = match lines[start].kind {
            Kind::Item => editor.outline.item_end(start, limit),
            // The rest of a paragraph would be read as an entry once its first line is gone.
            _ if lines[start].content.len() == entries[at].span.len() => {
                (start + 1..limit).find(|next| lines[*next].kind != Kind::Text).unwrap_or(limit)
            }
            _ => start + 1,
        };
        start..end.max(start + 1)
    }

    /// Returns the bullet or the label that `model` has. An entry that is added gets the next number, or a
    /// bullet if the model is a paragraph.
    fn start_like(&self, model: &ListEntry, is_added: bool) -> String {
        let outline = &self.editor.outline;
        let line = &outline.lines[self.editor.line_of(model.span.start)];
        let start = &outline.text[outline.span(line.raw).start..model.span.start];
        let digits = start.trim().trim_end_matches(['.', ')']);
        match digits.parse::<u32>() {
            Ok(number) if is_added => start.replacen(digits, &(u64::from(number) + 1).to_string(), 1),
            _ if is_added && start.trim().is_empty() => format!("{start}- "),
            _ => start.to_owned(),
        }
    }
}
