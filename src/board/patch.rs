//! An edit as a value, which can be applied, inverted, and rebased onto a text that has changed
//! since.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use super::RepoPath;
use super::markdown::line_end::whole_lines;

/// Replaces `old`, which starts at byte `at`, with `new`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub at: usize,
    pub old: String,
    pub new: String,
}

impl Edit {
    pub fn replace(text: &str, span: Range<usize>, new: impl Into<String>) -> Self {
        Self { at: span.start, old: text[span].to_owned(), new: new.into() }
    }

    pub fn insert(at: usize, new: impl Into<String>) -> Self {
        Self { at, old: String::new(), new: new.into() }
    }

    fn span(&self) -> Range<usize> {
        self.at..self.at + self.old.len()
    }
}

/// The change to one file. The file is created if `from` is `None`, deleted if `to` is, and moved
/// if they differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePatch {
    pub from: Option<RepoPath>,
    pub to: Option<RepoPath>,
    /// The text that the edits were made against.
    pub base: Arc<str>,
    /// The edits are in order of position, and never overlap.
    edits: Vec<Edit>,
}

/// All the files that one change touches.
pub type Patch = Vec<FilePatch>;

impl FilePatch {
    /// Edits at one position are applied in the order given.
    pub fn edit(file: &RepoPath, base: Arc<str>, mut edits: Vec<Edit>) -> Self {
        edits.retain(|edit| edit.old != edit.new);
        edits.sort_by_key(|edit| (edit.at, !edit.old.is_empty()));
        Self { from: Some(file.clone()), to: Some(file.clone()), base, edits }
    }

    pub fn create(file: &RepoPath, text: impl Into<String>) -> Self {
        Self { from: None, ..Self::edit(file, Arc::from(""), vec![Edit::insert(0, text)]) }
    }

    pub fn delete(file: &RepoPath, base: Arc<str>) -> Self {
        let whole = Edit::replace(&base, 0..base.len(), "");
        Self { to: None, ..Self::edit(file, base, vec![whole]) }
    }

    /// Returns the patch that turns `old` into `new`, line by line, or `None` if they are the same.
    pub fn between(file: &RepoPath, old: Option<Arc<str>>, new: Option<&str>) -> Option<Self> {
        let (old, new) = match (old, new) {
            (old, new) if old.as_deref() == new => return None,
            (None, new) => return Some(Self::create(file, new?)),
            (Some(old), None) => return Some(Self::delete(file, old)),
            (Some(old), Some(new)) => (old, new),
        };
        let mut edits = Vec::new();
        for (_, old_span, new_span) in
            compare(&old, new, lines).into_iter().filter(|op| op.0 != DiffTag::Equal)
        {
            let (mut at, removed, added) = (old_span.start, lines(&old[old_span]), lines(&new[new_span]));
            for index in 0..removed.len().max(added.len()) {
                let [old, new] =
                    [&removed, &added].map(|lines| lines.get(index).copied().unwrap_or_default());
                edits.push(Edit { at, old: old.to_owned(), new: new.to_owned() });
                at += old.len();
            }
        }
        Some(Self::edit(file, old, edits))
    }

    /// Drops each edit without which the patch still `suffices`.
    pub fn minimised(mut self, suffices: impl Fn(&Self) -> bool) -> Self {
        for index in (0..self.edits.len()).rev() {
            let edit = self.edits.remove(index);
            if !suffices(&self) {
                self.edits.insert(index, edit);
            }
        }
        self
    }

    /// Adds one more edit against the same base.
    pub fn and(mut self, edit: Edit) -> Self {
        self.edits.push(edit);
        self.edits.sort_by_key(|edit| (edit.at, !edit.old.is_empty()));
        self
    }

    /// Joins the patches that were made against the same file, and drops those that do nothing.
    pub fn by_file(patch: Patch) -> Patch {
        let mut joined = Patch::new();
        for file in patch.into_iter().filter(|file| !file.changes_nothing()) {
            match joined.iter_mut().find(|other| other.from.is_some() && other.from == file.from) {
                Some(other) => *other = file.edits.into_iter().fold(other.clone(), Self::and),
                None => joined.push(file),
            }
        }
        joined
    }

    /// Returns one patch that does what `first` and then `second` do.
    pub fn in_sequence(mut first: Patch, second: Patch) -> Patch {
        for later in second {
            let Some(earlier) =
                first.iter_mut().find(|earlier| earlier.to.is_some() && earlier.to == later.from)
            else {
                first.push(later);
                continue;
            };
            let edits = match earlier.from {
                None => vec![Edit::insert(0, later.result())],
                Some(_) => {
                    Self::between(&RepoPath::root(), Some(earlier.base.clone()), Some(&later.result()))
                        .map_or(Vec::new(), |whole| whole.edits)
                }
            };
            (earlier.to, earlier.edits) = (later.to, edits);
        }
        first
    }

    pub fn moved_to(self, file: &RepoPath) -> Self {
        Self { to: Some(file.clone()), ..self }
    }

    /// Whether the patch leaves the file in its place, and changes only bytes of `span`.
    pub fn is_within(&self, span: &Range<usize>) -> bool {
        self.from == self.to
            && self.edits.iter().all(|edit| span.start <= edit.at && edit.span().end <= span.end)
    }

    pub fn changes_nothing(&self) -> bool {
        self.edits.is_empty() && self.from == self.to
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.from.iter().chain(self.to.iter().filter(|to| self.from.as_ref() != Some(to)))
    }

    pub fn result(&self) -> String {
        let mut result = String::with_capacity(self.base.len());
        let mut copied = 0;
        for edit in &self.edits {
            result.push_str(self.base.get(copied..edit.at).unwrap_or_default());
            result.push_str(&edit.new);
            copied = edit.span().end;
        }
        result.push_str(self.base.get(copied..).unwrap_or_default());
        result
    }

    pub fn inverted(&self) -> Self {
        let (mut added, mut removed) = (0, 0);
        let edits = self.edits.iter().map(|edit| {
            let at = edit.at + added - removed;
            added += edit.new.len();
            removed += edit.old.len();
            Edit { at, old: edit.new.clone(), new: edit.old.clone() }
        });
        Self {
            from: self.to.clone(),
            to: self.from.clone(),
            base: self.result().into(),
            edits: edits.collect(),
        }
    }

    /// Whether `current` has these edits, whatever else has changed in it.
    pub fn is_in(&self, current: &Arc<str>) -> bool {
        // Applying proves nothing by itself: an insertion can always be made again, and a deletion
        // always be undone.
        let only_inserts = self.edits.iter().all(|edit| edit.old.is_empty());
        let undoing = Self { to: self.to.clone(), ..self.inverted() };
        *current == undoing.base
            || (*current != self.base
                && undoing.rebased(current.clone()).is_some()
                && (only_inserts || self.rebased(current.clone()).is_none()))
    }

    /// Returns the same edits against `current`, or `None` if the bytes that they replace have
    /// changed.
    pub fn rebased(&self, current: Arc<str>) -> Option<Self> {
        if current == self.base {
            return Some(self.clone());
        }
        self.to.as_ref()?;
        let kept = kept_runs(&self.base, &current);
        let edits =
            self.edits.iter().map(|edit| Some(Edit { at: rebased_position(edit, &kept)?, ..edit.clone() }));
        let edits: Vec<Edit> = edits.collect::<Option<_>>()?;
        let is_ordered = edits.windows(2).all(|pair| pair[0].span().end <= pair[1].at);
        is_ordered.then(|| Self { base: current, edits, ..self.clone() })
    }
}

/// Bytes of the old text that are unchanged in the new one, where they start at `new_start`.
struct KeptRun {
    old: Range<usize>,
    new_start: usize,
}

fn rebased_position(edit: &Edit, kept: &[KeptRun]) -> Option<usize> {
    let span = edit.span();
    let run = kept.iter().find(|run| run.old.start <= span.start && span.end <= run.old.end)?;
    Some(run.new_start + span.start - run.old.start)
}

/// Compares by line and then by word, so that another cell of an edited table row may have changed.
fn kept_runs(old: &str, new: &str) -> Vec<KeptRun> {
    let mut runs = vec![KeptRun { old: 0..0, new_start: 0 }];
    let mut keep = |old: Range<usize>, new_start: usize| match runs.last_mut() {
        Some(last) if last.old.end == old.start && last.new_start + last.old.len() == new_start => {
            last.old.end = old.end;
        }
        _ => runs.push(KeptRun { old, new_start }),
    };
    for (tag, old_lines, new_lines) in compare(old, new, lines) {
        match tag {
            DiffTag::Equal => keep(old_lines, new_lines.start),
            DiffTag::Replace => {
                let words = compare(&old[old_lines.clone()], &new[new_lines.clone()], |text| {
                    unicode_segmentation::UnicodeSegmentation::split_word_bounds(text).collect()
                });
                for (_, old_words, new_words) in words.into_iter().filter(|op| op.0 == DiffTag::Equal) {
                    let start = old_lines.start + old_words.start;
                    keep(start..start + old_words.len(), new_lines.start + new_words.start);
                }
            }
            DiffTag::Delete | DiffTag::Insert => {}
        }
    }
    runs
}

fn lines(text: &str) -> Vec<&str> {
    whole_lines(text).collect()
}

fn compare(old: &str, new: &str, split: fn(&str) -> Vec<&str>) -> Vec<(DiffTag, Range<usize>, Range<usize>)> {
    let offsets = |pieces: &[&str]| -> Vec<usize> {
        let ends = pieces.iter().scan(0, |end, piece| {
            *end += piece.len();
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect()
    };
    let (old, new) = (split(old), split(new));
    let (old_at, new_at) = (offsets(&old), offsets(&new));
    // The patience algorithm anchors on lines that occur once, such as headings, so equal fields of
    // two tasks stay apart.
    let diff = TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_slices(&old, &new);
    let in_bytes = |(tag, old, new): (DiffTag, Range<usize>, Range<usize>)| {
        (tag, old_at[old.start]..old_at[old.end], new_at[new.start]..new_at[new.end])
    };
    diff.ops().iter().map(|op| in_bytes(op.as_tag_tuple())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn approve(text: &str) -> FilePatch {
        let at = text.find("submitted").unwrap();
        let edits = vec![Edit::replace(text, at..at + 9, "approved"), Edit::insert(text.len(), "ok\n")];
        FilePatch::edit(&"b.md".into(), text.into(), edits)
    }

    #[test]
    fn the_inverse_gives_back_the_same_bytes() {
        let text = "| T1 | submitted | a |\n";
        assert_eq!(approve(text).inverted().result(), text);
    }

    #[test]
    fn an_inverse_survives_edits_on_other_lines_and_in_other_cells() {
        let undo = approve("| T1 | submitted | a |\n| T2 | ready | b |\n").inverted();
        let current = "# 板\n| T1 | approved | note |\n| T2 | done | b |\nok\n";
        let undone = undo.rebased(current.into()).unwrap().result();
        assert_eq!(undone, "# 板\n| T1 | submitted | note |\n| T2 | done | b |\n");
    }

    #[test]
    fn an_inverse_is_refused_where_its_own_bytes_changed() {
        let undo = approve("| T1 | submitted |\n").inverted();
        assert_eq!(undo.rebased("| T1 | done |\nok\n".into()), None);
    }
}
