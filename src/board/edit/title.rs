//! Gives a task another title, and leaves its ID, its marks and the name of its file.

use super::add::with_escaped_pipes;
use super::{EditTarget, PartialPlan, reads_alike};
use crate::board::card::CardKind;
use crate::board::markdown::body::is_aligned;
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::inline::{escaped, escaped_with_entity, plain};
use crate::board::markdown::outline::{Kind, cells};
use crate::board::markdown::{Span, front_matter};
use crate::board::vocabulary::Key;
use crate::board::{Board, Edit, EditError, Patch, Task, TaskId};

/// Returns the ways to write a title, the plainest first.
pub fn spellings(title: &str) -> [String; 3] {
    [title.to_owned(), escaped(title), escaped_with_entity(title)]
}

/// How much of a title's line is replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Only the title's words go, so that a link, emphasis or a description around them stays.
    Words,
    Everything,
    /// The old title's full stop was what set it apart from the fields after it, and a pipe takes its place.
    Separator,
}

impl PartialPlan<'_> {
    pub(super) fn set_title(&mut self, title: &str) -> Result<(), EditError> {
        let old = self.task()?.clone();
        if old.title == title {
            return Ok(());
        }
        let at = self.board.position(old.id.as_str()).unwrap_or_default();
        // Only tasks that come later are numbered after this one.
        let shares_title =
            |other: &&Task| other.id_is_generated && [title, &old.title].contains(&&*other.title);
        if let Some(other) =
            self.board.tasks.iter().skip(at + 1).find(shares_title).filter(|_| old.id_is_generated)
        {
            return Err(EditError::SharedTitle { title: other.title.clone(), place: other.place.clone() });
        }
        let is_dependant = |task: &&Task| task.depends_on.contains(&old.id);
        let dependants: Vec<Task> = self.board.tasks.iter().filter(is_dependant).cloned().collect();
        let is_right = |board: &Board, after: &Board| {
            let is_kept = |(nth, (was, now)): (usize, (&Task, &Task))| {
                let mut wanted = was.clone();
                if nth == at {
                    title.clone_into(&mut wanted.title);
                } else if is_dependant(&was) {
                    wanted.depends_on.clone_from(&now.depends_on);
                }
                let has_its_id =
                    if nth == at && was.id_is_generated { now.id_is_generated } else { was.id == now.id };
                has_its_id && reads_alike(&wanted, now) && was.milestone == now.milestone
            };
            board.tasks.iter().zip(&after.tasks).enumerate().all(is_kept)
                && board.stops.len() == after.stops.len()
                && after.generated.is_none()
                && after.problems.len() <= board.problems.len()
        };
        self.apply_first(|targets| ways(targets, &old.title, title), is_right)?;

        // A task that named this one by its title is given the new name.
        let id = self.board.tasks[at].id.clone();
        for dependant in dependants {
            let renamed = |other: &TaskId| if *other == old.id { id.clone() } else { other.clone() };
            let ids: Vec<TaskId> = dependant.depends_on.iter().map(renamed).collect();
            self.id = renamed(&dependant.id);
            self.set_dependencies(&ids)?;
        }
        self.id = id;
        Ok(())
    }
}

/// A card that words the task's title differently is changed only if the task cannot be renamed otherwise.
fn ways(targets: &[EditTarget], old: &str, title: &str) -> Vec<Patch> {
    let alike: Vec<&EditTarget> = targets.iter().filter(|target| target.card.task.title == old).collect();
    let all = (alike.len() < targets.len()).then(|| targets.iter().collect());
    let mut ways = Vec::new();
    for targets in [alike].into_iter().chain(all) {
        for reach in [Reach::Words, Reach::Everything, Reach::Separator] {
            for spelling in spellings(title) {
                let patch =
                    |target: &&EditTarget| target.editor.patch(target.retitle(title, &spelling, reach));
                ways.push(targets.iter().map(patch).collect());
            }
        }
    }
    ways
}

impl EditTarget<'_> {
    fn retitle(&self, title: &str, spelling: &str, reach: Reach) -> Vec<Edit> {
        let (editor, card, text) = (self.editor, self.card, self.editor.outline.text);
        let line = &text[card.head.clone()];
        let in_head = editor.source().head_beside(line, &card.fields).title(line);
        let stated =
            card.fields_for(Key::Title).find(|field| field.form == Form::Yaml && !field.value.is_empty());
        if let Some(field) = stated {
            let written = front_matter::written(title, &text[field.value.clone()]);
            let heading = (in_head == card.task.title).then(|| self.in_head(spelling, reach));
            return [Edit::replace(text, field.value.clone(), written)].into_iter().chain(heading).collect();
        }
        match card.field(Key::Title).filter(|field| in_head.is_empty() && !field.value.is_empty()) {
            Some(field) if matches!(field.form, Form::Cell { .. }) => {
                vec![editor.replace_in_field(field, field.value.clone(), &with_escaped_pipes(spelling))]
            }
            Some(field) => vec![editor.replace_in_field(field, field.value.clone(), spelling)],
            None if card.kind == CardKind::File && card.head.is_empty() => {
                vec![self.first_title(title, spelling)]
            }
            None => [self.in_head(spelling, reach)].into_iter().chain(self.unwrapped(&in_head)).collect(),
        }
    }

    /// Titles a file that so far had its title from its name.
    fn first_title(&self, title: &str, spelling: &str) -> Edit {
        let editor = self.editor;
        let written = front_matter::written(title, "");
        match (self.card.field(Key::Title), editor.outline.front_matter.checked_sub(1)) {
            (Some(empty), Some(_)) => editor.replace_in_field(empty, empty.value.clone(), &written),
            (None, Some(fence)) => editor.insert_lines(fence, &[format!("title: {written}")]),
            (_, None) => editor.insert_lines(0, &[format!("# {spelling}"), String::new()]),
        }
    }

    fn in_head(&self, spelling: &str, reach: Reach) -> Edit {
        let (editor, card, outline) = (self.editor, self.card, &self.editor.outline);
        let span = self.title_span(reach);
        // An owner that stood within the old title follows the new one.
        let owner = card.field(Key::Owner).filter(|owner| span.contains(&owner.whole.start));
        let owner = owner.map_or("", |owner| &outline.text[owner.whole.clone()]);
        // A strike through the title may be all that closes the task.
        let line = &outline.text[card.head.clone()];
        let strike = editor.source().head_beside(line, &card.fields).strike_marks(line).unwrap_or_default();
        let [open, close] =
            strike.map(|mark| if span.contains(&outline.span(mark).start) { mark } else { "" });
        let end = if reach == Reach::Separator { " |" } else { "" };
        let spelling = &format!("{open}{spelling}{close}{owner}{end}");
        let (CardKind::Row(header) | CardKind::Cell(header)) = card.kind else {
            let gap = if span.is_empty() && !outline.text[..span.start].ends_with(' ') { " " } else { "" };
            return Edit::replace(outline.text, span, format!("{gap}{spelling}"));
        };
        let rest = &outline.text[card.head.end..outline.span(outline.lines[card.lines.start].content).end];
        let more =
            cells(rest).first().filter(|_| !rest.starts_with('|')).map_or(0, |cell| cell.trim_end().len());
        let cell = &outline.text[card.head.start..card.head.end + more];
        let form = Form::Cell { is_aligned: is_aligned(outline, header, card.lines.start) };
        let gap = if span.is_empty() && !card.head.is_empty() { " " } else { "" };
        let field = Field::new(outline.text, Key::Title, form, cell, cell);
        editor.replace_in_field(&field, span, &format!("{gap}{}", with_escaped_pipes(spelling)))
    }

    fn title_span(&self, reach: Reach) -> Span {
        let (card, outline) = (self.card, &self.editor.outline);
        let line = &outline.text[card.head.clone()];
        let head = self.editor.source().head_beside(line, &card.fields);
        let mut written = outline.span(head.title);
        // What looks like an ID may be the start of the title, as in `S3 upload retries`.
        if let Some(((before, _), id)) = head.frame.zip(head.id)
            && card.task.title.starts_with(id)
            && head.title(line) != card.task.title
        {
            written.start = outline.span(before).start;
        }
        let (mut whole, old) = (&outline.text[written.clone()], &card.task.title);
        if let Some(at) = whole.find(old.as_str()).filter(|_| reach == Reach::Words && !old.is_empty()) {
            return written.start + at..written.start + at + old.len();
        }
        // Emphasis that opened before the ID closes after the title.
        for mark in ["**", "~~"] {
            if whole.matches(mark).count() % 2 == 1 {
                whole = whole.strip_suffix(mark).unwrap_or(whole);
            }
        }
        outline.span(whole)
    }

    /// Removes the end of a title that is wrapped onto the lines below its first, which holds `first_part`.
    fn unwrapped(&self, first_part: &str) -> Option<Edit> {
        let (card, outline) = (self.card, &self.editor.outline);
        let mut rest = card.task.title.strip_prefix(first_part).filter(|_| card.kind == CardKind::Item)?;
        let below = card.lines.start + 1;
        for at in (below..card.own_end).take_while(|at| outline.lines[*at].kind == Kind::Text) {
            let content = outline.lines[at].content;
            let part = content.split_inclusive(". ").next()?;
            rest = rest.trim_start().strip_prefix(&plain(part))?;
            if rest.is_empty() && part.len() == content.len() {
                return Some(self.editor.remove_lines(below..at + 1));
            } else if rest.is_empty() {
                let start = outline.span(outline.lines[below].content).start;
                return Some(Edit::replace(outline.text, start..outline.span(part).end, ""));
            }
        }
        None
    }
}
