//! Edits a page in the style that its authors use.

use unicode_width::UnicodeWidthStr;

use super::{Value, Wording, lines, spelling};
use crate::board::card::{Card, CardKind, PageSource};
use crate::board::markdown::Span;
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::head::is_name;
use crate::board::markdown::outline::{Kind, Outline};
use crate::board::page::Page;
use crate::board::vocabulary::{Group, Key};
use crate::board::{Board, Edit, FilePatch};

pub struct PageEditor<'a> {
    pub board: &'a Board,
    pub page: &'a Page,
    pub outline: Outline<'a>,
    pub wording: Wording,
}

/// The card that is to be edited, with the editor of its page.
pub struct EditTarget<'a> {
    pub editor: &'a PageEditor<'a>,
    pub card: &'a Card,
}

impl<'a> PageEditor<'a> {
    pub fn new(board: &'a Board, page: &'a Page) -> Self {
        Self { board, page, outline: board.outline(page), wording: Wording::of(board) }
    }

    pub fn source(&self) -> PageSource<'_, 'a> {
        PageSource { file: &self.page.file, outline: &self.outline, lexicon: &self.page.lexicon }
    }

    pub fn patch(&self, edits: Vec<Edit>) -> FilePatch {
        FilePatch::edit(&self.page.file, self.page.text.clone(), edits)
    }

    pub fn insert_lines(&self, at: usize, new: &[String]) -> Edit {
        lines::insert_lines(&self.outline, at, new)
    }

    pub fn remove_lines(&self, span: Span) -> Edit {
        lines::remove_lines(&self.outline, span)
    }

    /// Returns the text of `bytes` after `edits`, if they all lie within it.
    pub fn edited(&self, bytes: Span, mut edits: Vec<Edit>) -> Option<String> {
        let mut text = self.outline.text[bytes.clone()].to_owned();
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.at));
        for edit in edits {
            let at = edit.at.checked_sub(bytes.start)?;
            text.get(at..at + edit.old.len())?;
            text.replace_range(at..at + edit.old.len(), &edit.new);
        }
        Some(text)
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.outline.lines.partition_point(|line| line.start <= byte).saturating_sub(1)
    }

    /// Returns the cards on pages of this kind, last first.
    pub(super) fn peers(&self) -> impl Iterator<Item = (&'a Page, &'a Card)> + use<'a> {
        let kind = self.page.kind;
        self.board.cards().rev().filter(move |(page, _)| page.kind == kind)
    }

    /// Returns this field as another task on the board writes it.
    pub fn usual_field(&self, key: Key) -> Option<(&'a Page, &'a Field)> {
        self.peers().find_map(|(page, card)| Some((page, card.field(key)?)))
    }

    /// Whether the owners of tasks like `card` are written with an `@`.
    pub fn owners_have_at_sign(&self, card: &Card) -> bool {
        let alike = self.peers().filter(|(_, other)| other.kind == card.kind && other.task.owner.is_some());
        let mut owners = alike.filter_map(|(page, other)| Some((page, other.field(Key::Owner)?)));
        owners.find(|(_, field)| !field.is_in_head()).is_some_and(|(page, field)| {
            field.values(&page.text).first().is_some_and(|owner| owner.starts_with('@'))
        })
    }

    /// Returns the board's own word for a field, or else the vocabulary's in the board's letter
    /// case.
    pub fn label(&self, key: Key) -> String {
        let written = |(page, field): (&'a Page, &Field)| &page.text[field.label.clone()];
        let usual = self
            .usual_field(key)
            .filter(|(_, field)| !matches!(field.form, Form::Yaml | Form::Inline))
            .map(written);
        usual.filter(|label| Group::Field(key).has(label)).map(str::to_owned).unwrap_or_else(|| {
            let other = self
                .usual_field(Key::Status)
                .or(self.usual_field(Key::Owner))
                .filter(|(_, field)| !field.is_in_head())
                .map(written)
                .filter(|label| !label.is_empty());
            let word = other.map_or(self.wording, |other| self.wording.like(other)).word(Group::Field(key));
            if other.is_some_and(|label| label.starts_with(char::is_lowercase)) {
                word
            } else {
                spelling::capitalised(&word)
            }
        })
    }

    /// Whether sub-headings are followed by a blank line. A page without headings counts as yes.
    pub fn has_gap_under_headings(&self) -> bool {
        let pairs = self.outline.lines.windows(2).filter(|pair| pair[0].level().is_some());
        let deepest = pairs.max_by_key(|pair| pair[0].level());
        deepest.is_none_or(|pair| pair[1].kind == Kind::Blank)
    }

    /// Replaces part of a field's value. In a table whose pipes line up, the padding is adjusted to
    /// keep them so.
    pub fn replace_in_field(&self, field: &Field, part: Span, new: &str) -> Edit {
        let text = self.outline.text;
        let Form::Cell { is_aligned } = field.form else {
            let needs_gap = part.is_empty() && !text[..part.start].ends_with([' ', '：']) && !new.is_empty();
            return Edit::replace(text, part, if needs_gap { format!(" {new}") } else { new.to_owned() });
        };
        let padding = text[field.value.end..].len() - text[field.value.end..].trim_start_matches(' ').len();
        let (kept, old) = (&text[part.end..field.value.end], &text[part.clone()]);
        let is_last = !text[field.value.end + padding..].starts_with('|');
        let least = usize::from(
            !is_last && (padding > 0 || text[..field.value.start].ends_with(' ') || new.ends_with('\\')),
        );
        let new_padding =
            if is_aligned { (old.width() + padding).saturating_sub(new.width()) } else { padding };
        match new_padding.max(least) {
            same if same == padding => Edit::replace(text, part, new),
            other => Edit::replace(
                text,
                part.start..field.value.end + padding,
                format!("{new}{kept}{}", " ".repeat(other)),
            ),
        }
    }
}

impl EditTarget<'_> {
    /// Writes a field on lines of its own, in the style of the card's other fields or of other
    /// cards'.
    pub fn field_lines(&self, value: &Value, bullet: Option<&str>) -> Vec<String> {
        let (editor, wording) = (self.editor, self.editor.wording);
        let is_line = |field: &&Field| field.form == Form::Line && !field.label.is_empty();
        let own = self
            .card
            .fields
            .iter()
            .rfind(|field| is_line(field) && !field.value.is_empty())
            .map(|field| (editor.page, field));
        let alike = editor.peers().filter(|(_, card)| card.kind == self.card.kind);
        let others = || {
            alike
                .flat_map(|(page, card)| card.fields.iter().filter(is_line).map(move |field| (page, field)))
                .find(|(_, field)| !field.value.is_empty())
        };
        let (before, between) =
            own.or_else(others).map_or(("- ", wording.language.pick(": ", "：")), |(page, field)| {
                let line_start = page.text[..field.label.start]
                    .rfind(['\n', '\r', '\u{feff}'])
                    .map_or(0, |at| page.text.ceil_char_boundary(at + 1));
                (&page.text[line_start..field.label.start], &page.text[field.label.end..field.value.start])
            });
        let emphasis = &before[before.trim_end_matches(['*', '_']).len()..];
        // An emoji before a label belongs to that label.
        let margin: String =
            before[..before.len() - emphasis.len()].chars().take_while(char::is_ascii).collect();
        // A list under a field that is not indented would end the item.
        let would_leave = self.card.kind == CardKind::Item && margin.is_empty() && value.key == Key::Criteria;
        let margin = bullet.filter(|_| own.is_none() || would_leave).unwrap_or(&margin);
        let between = if between.contains([':', '：'])
            && between.matches('*').count() == emphasis.matches('*').count()
        {
            between.to_owned()
        } else {
            format!("{emphasis}: ")
        };
        let start = format!("{margin}{emphasis}{}{between}", editor.label(value.key));
        if value.key != Key::Criteria || value.items.len() == 1 {
            return vec![start + &value.in_line(wording)];
        }
        let indent = if margin.starts_with('>') { String::new() } else { " ".repeat(margin.len()) };
        let items = value.items.iter().map(|item| format!("{indent}- [ ] {item}"));
        [start.trim_end().to_owned()].into_iter().chain(items).collect()
    }

    /// Returns the line among the card's fields at which other cards have this field, or `None` if
    /// the card has no field lines.
    pub fn line_for_field(&self, key: Key) -> Option<usize> {
        let (editor, first_part) = (self.editor, self.first_part_end());
        let is_in_block = |field: &&Field| {
            matches!(field.form, Form::Line | Form::Shared)
                && field.label.start > self.card.head.end
                && field.label.start < first_part
        };
        let own: Vec<&Field> = self.card.fields.iter().filter(is_in_block).collect();
        let model = editor
            .peers()
            .map(|(_, card)| card)
            .find(|card| card.kind == self.card.kind && card.field(key).is_some());
        let later: Vec<Key> = model
            .iter()
            .flat_map(|card| card.fields.iter().map(|field| field.key).skip_while(|other| *other != key))
            .collect();
        match own.iter().find(|field| field.form == Form::Line && later.contains(&field.key)) {
            Some(next) => Some(editor.line_of(next.label.start)),
            None => own.last().map(|last| editor.line_of(last.whole.end - 1) + 1),
        }
    }

    fn first_part_end(&self) -> usize {
        let outline = &self.editor.outline;
        let heading = self.editor.line_of(self.card.head.start);
        let end =
            if self.card.kind == CardKind::Item { self.card.own_end } else { outline.next_heading(heading) };
        outline.bytes(end..end).start
    }

    /// Returns the ways to write a status or an owner after the title: `(status: rejected)`,
    /// `@claude`.
    pub fn head_marks(&self, value: &Value) -> Vec<Edit> {
        let (editor, text) = (self.editor, self.editor.outline.text);
        let language = editor.board.language;
        let word = value.items.first().map_or("", String::as_str);
        let own_label =
            editor.usual_field(value.key).map(|(page, field)| page.text[field.label.clone()].to_lowercase());
        let group = Group::Field(value.key);
        let label = own_label.filter(|label| group.has(label)).unwrap_or_else(|| editor.wording.word(group));
        let labelled = language.pick(format!(" ({label}: {word})"), format!("（{label}：{word}）"));
        let usual = editor.usual_field(Key::Owner).map(|(page, field)| &page.text[field.whole.clone()]);
        let by_name = if usual.is_some_and(|usual| usual.starts_with(" @")) {
            format!(" @{word}")
        } else {
            format!(" (@{word})")
        };
        let is_named = value.key == Key::Owner
            && is_name(word)
            && usual.is_none_or(|usual| !usual.contains([':', '：']));
        let head = &text[self.card.head.clone()];
        let before_comment = head
            .strip_suffix("-->")
            .and_then(|open| open.rfind("<!--"))
            .map_or(head, |at| head[..at].trim_end());
        let at = self.card.head.start + before_comment.len();
        is_named.then_some(by_name).into_iter().chain([labelled]).map(|mark| Edit::insert(at, mark)).collect()
    }
}
