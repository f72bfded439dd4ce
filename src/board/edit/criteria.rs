//! Sets a task's criteria. Those that stay keep their bytes, and so their ticks.

use super::list::ListEntry;
use super::{EditTarget, PartialPlan, Value, lines, on_one_card, reads_alike};
use crate::board::card::CardKind;
use crate::board::markdown::Span;
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::inline::{before_brackets, cell_lines, checkbox, for_cell, from_cell};
use crate::board::markdown::outline::Kind;
use crate::board::markdown::{front_matter, value};
use crate::board::vocabulary::{Key, Meanings, says_nothing};
use crate::board::{Board, Edit, EditError, Task, shape};

/// What is written before a new criterion. The later ones also protect a text that starts like a box or a
/// number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lead {
    Nothing,
    Box,
    /// Backlog.md numbers its criteria as `[ ] #1`.
    NumberedBox,
}

const LEADS: [Lead; 3] = [Lead::Nothing, Lead::Box, Lead::NumberedBox];

impl Lead {
    fn of(written: &str) -> Self {
        match checkbox(written) {
            Some((_, rest)) if rest != value::criterion(written).text => Self::NumberedBox,
            Some(_) => Self::Box,
            None => Self::Nothing,
        }
    }

    /// Returns a function that writes criteria, numbering them from after `last_number`.
    fn writer(self, mut last_number: u64) -> impl FnMut(&str) -> String {
        move |text| {
            last_number += 1;
            match self {
                Self::Nothing => text.to_owned(),
                Self::Box => format!("[ ] {text}"),
                Self::NumberedBox => format!("[ ] #{last_number} {text}"),
            }
        }
    }
}

fn number_of(written: &str) -> Option<u32> {
    checkbox(written)?.1.strip_prefix('#')?.split(' ').next()?.parse().ok()
}

impl PartialPlan<'_> {
    pub(super) fn set_criteria(&mut self, texts: &[String]) -> Result<(), EditError> {
        let old = &self.task()?.criteria;
        let as_written = |text: &String| {
            if old.iter().any(|old| old.text == *text) {
                text.clone()
            } else {
                text.split_whitespace().collect::<Vec<_>>().join(" ")
            }
        };
        let texts: Vec<String> = texts.iter().map(as_written).collect();
        self.write_criteria(&texts).or_else(|_| {
            // Criteria that share a line with other fields are cleared there, and written anew.
            let mut plan = self.clone();
            plan.write_criteria(&[]).and_then(|()| plan.write_criteria(&texts)).map(|()| *self = plan)
        })
    }

    fn write_criteria(&mut self, texts: &[String]) -> Result<(), EditError> {
        let old = self.task()?.clone();
        let has_texts = |task: &Task| task.criteria.iter().map(|criterion| &criterion.text).eq(texts);
        if has_texts(&old) {
            return Ok(());
        }
        let value = Value { key: Key::Criteria, items: texts.to_vec() };
        let ways = |targets: &[EditTarget]| {
            let holder = targets.iter().position(|target| !target.card.task.criteria.is_empty());
            let holder =
                holder.or(targets.iter().position(|target| target.card.field(Key::Criteria).is_some()));
            on_one_card(targets, holder, &value, EditTarget::set_criteria)
        };
        self.apply_first(ways, |board: &Board, after: &Board| {
            let is_right = |task: &Task| {
                has_texts(task) && reads_alike(&Task { criteria: old.criteria.clone(), ..task.clone() }, &old)
            };
            after.task(old.id.as_str()).is_some_and(is_right)
                && board.keeps_others(after, &old.id)
                && after.problems.len() <= board.problems.len()
        })
    }
}

/// A criterion as it stands on a card.
struct Written<'a> {
    entry: ListEntry,
    /// This is its text with its box, and without the escapes of a cell or of YAML.
    unescaped: String,
    /// A step has no field.
    field: Option<&'a Field>,
}

impl EditTarget<'_> {
    fn set_criteria(&self, value: &Value) -> Vec<Vec<Edit>> {
        let old = self.written_criteria();
        let Some(last) = old.last() else {
            if value.items.is_empty() {
                return vec![Vec::new()];
            }
            return LEADS.into_iter().flat_map(|lead| self.first_criteria(&value.items, lead)).collect();
        };
        let last_number = old.iter().filter_map(|old| number_of(&old.unescaped)).max().unwrap_or(0);
        let leads = LEADS.into_iter().filter(|lead| *lead >= Lead::of(&last.unescaped));
        leads.map(|lead| self.change_criteria(&old, &value.items, lead.writer(last_number.into()))).collect()
    }

    fn written_criteria(&self) -> Vec<Written<'_>> {
        let outline = &self.editor.outline;
        let spans_of = |field: &Field| -> Vec<Span> {
            if matches!(field.form, Form::Cell { .. }) {
                cell_lines(&outline.text[field.value.clone()]).map(|line| outline.span(line.trim())).collect()
            } else {
                field.value_spans()
            }
        };
        let fields = self.card.fields_for(Key::Criteria);
        let in_fields =
            fields.flat_map(|field| spans_of(field).into_iter().map(move |span| (span, Some(field))));
        let steps = self.card.steps.iter().map(|span| (span.clone(), None));
        let mut all = Vec::new();
        for (span, field) in in_fields.chain(steps) {
            let raw = &outline.text[span.clone()];
            let unescaped = match field.map(|field| field.form) {
                Some(Form::Yaml) => front_matter::scalar(raw).into_owned(),
                Some(Form::Cell { .. } | Form::Shared) => from_cell(raw).into_owned(),
                _ => raw.to_owned(),
            };
            if field.is_none() || !says_nothing(&unescaped) {
                let entry = ListEntry { text: value::criterion(&unescaped).text, span };
                all.push(Written { entry, unescaped, field });
            }
        }
        all
    }

    fn change_criteria(
        &self,
        old: &[Written],
        texts: &[String],
        mut write: impl FnMut(&str) -> String,
    ) -> Vec<Edit> {
        let has_own_line =
            |old: &Written| old.field.is_none_or(|field| matches!(field.form, Form::Line | Form::Heading));
        let mut fields: Vec<&Field> = old.iter().filter_map(|old| old.field).collect();
        fields.dedup_by_key(|field| field.label.start);
        if old.iter().all(has_own_line) {
            if texts.is_empty() && !fields.is_empty() && fields.iter().all(|field| field.form == Form::Line) {
                return self.remove_field_lines(&fields);
            }
            let entries: Vec<ListEntry> = old.iter().map(|old| old.entry.clone()).collect();
            return vec![self.edit_list(&entries, texts, write)];
        }
        let mut kept_or_new = |text: &String| {
            let kept = old.iter().find(|old| old.entry.text == *text);
            kept.map_or_else(|| write(text), |kept| kept.unescaped.clone())
        };
        let value = Value { key: Key::Criteria, items: texts.iter().map(&mut kept_or_new).collect() };
        let is_in_cell = matches!(self.card.kind, CardKind::Row(_) | CardKind::Cell(_));
        let nothing = Value { key: Key::Criteria, items: Vec::new() };
        let rewritten = |(nth, field): (usize, &&Field)| {
            let value = if nth == 0 { &value } else { &nothing };
            match field.form {
                Form::Shared if is_in_cell => self.replace_cell_line(field, &value.items),
                Form::Shared if value.items.len() == 1 => {
                    self.editor.replace_in_field(field, field.value.clone(), &value.items[0])
                }
                _ => self.rewrite(field, value),
            }
        };
        fields.iter().enumerate().map(rewritten).collect()
    }

    /// Removes fields that have lines of their own. Neighbours go in one edit, since at the end of a file
    /// without a final line end their edits would overlap.
    fn remove_field_lines(&self, fields: &[&Field]) -> Vec<Edit> {
        let mut spans: Vec<Span> = Vec::new();
        for field in fields {
            let lines = self.lines_of(field);
            match spans.last_mut().filter(|last| last.end == lines.start) {
                Some(last) => last.end = lines.end,
                None => spans.push(lines),
            }
        }
        spans.into_iter().map(|lines| self.editor.remove_lines(lines)).collect()
    }

    fn lines_of(&self, field: &Field) -> Span {
        self.editor.line_of(field.whole.start)..self.editor.line_of(field.whole.end - 1) + 1
    }

    /// Replaces a labelled line of a cell, and the `<br>` before it, with one such line for each item.
    fn replace_cell_line(&self, field: &Field, items: &[String]) -> Edit {
        let text = self.editor.outline.text;
        let start = text[..field.label.start].rfind("<br").unwrap_or(field.label.start);
        let label = &text[start..field.value.start];
        let mut new: String = items.iter().map(|item| format!("{label}{}", for_cell(item))).collect();
        if new.ends_with('\\') && text[field.value.end..].starts_with('|') {
            new.push(' ');
        }
        Edit::replace(text, start..field.value.end, new)
    }

    /// Returns the ways to give criteria to a card that has none. An empty heading or field is filled first.
    fn first_criteria(&self, texts: &[String], lead: Lead) -> Vec<Vec<Edit>> {
        let (editor, outline) = (self.editor, &self.editor.outline);
        let written = |lead: Lead| texts.iter().map(String::as_str).map(lead.writer(0)).collect::<Vec<_>>();
        let value = Value { key: Key::Criteria, items: written(lead) };
        let usual = if editor.page.lexicon.has_tool() { Lead::NumberedBox } else { Lead::Box };
        let items: Vec<String> = written(lead.max(usual)).iter().map(|item| format!("- {item}")).collect();
        let field = self.card.field(Key::Criteria);
        let filled = match field {
            None => self.line_under_empty_heading().map(|at| editor.insert_lines(at, &items)),
            Some(field) if field.form == Form::Heading => {
                let line = editor.line_of(field.value.start);
                Some(lines::replace_lines(outline, line..line + 1, &items))
            }
            Some(field) if field.form == Form::Line && texts.len() > 1 => {
                let lines = self.lines_of(field);
                let margin =
                    &outline.text[outline.span(outline.lines[lines.start].raw).start..field.label.start];
                let new = self.field_lines(&value, Some(margin.trim_end_matches(['*', '_'])));
                Some(lines::replace_lines(outline, lines, &new))
            }
            Some(field) => Some(self.rewrite(field, &value)),
        };
        let added = shape::syntax_of(self.card).add_field(self, &value);
        let boxed: Vec<Edit> = filled.into_iter().chain(added).collect();
        // On a page of plain lists, the first box would change which headings are columns.
        let plain = boxed.iter().map(|edit| Edit { new: edit.new.replace("- [ ] ", "- "), ..edit.clone() });
        boxed.iter().cloned().chain(plain).map(|edit| vec![edit]).collect()
    }

    /// Returns the line at which a list starts under a heading for criteria. Backlog.md keeps its list
    /// between two comments.
    fn line_under_empty_heading(&self) -> Option<usize> {
        let lines = &self.editor.outline.lines;
        let is_heading = |at: &usize| {
            lines[*at].level().is_some()
                && Meanings::of(before_brackets(lines[*at].content)).key() == Some(Key::Criteria)
        };
        let heading = (self.card.lines.start + 1..self.card.own_end).find(is_heading)?;
        let below = (heading + 1..self.card.own_end).find(|at| lines[*at].kind != Kind::Blank);
        let is_marker = |at: &usize| lines[*at].kind == Kind::Comment && lines[*at].raw.ends_with("-->");
        Some(below.filter(is_marker).unwrap_or(heading) + 1)
    }
}
