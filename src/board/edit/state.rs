//! Changes the state that a card shows: its status, its box, its column or its folder.

use super::spelling::{emoji_for, language_of};
use super::{EditTarget, Value};
use crate::board::card::{CardKind, Origin};
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::front_matter;
use crate::board::shape::file::STATE_LABEL;
use crate::board::shape::{self, columns, grid};
use crate::board::vocabulary::{Key, is_letter};
use crate::board::{Edit, FilePatch, RepoPath, State};

impl EditTarget<'_> {
    /// Returns the ways to make the card show `state`, the most natural first. `spelling` is an
    /// earlier status to put back. Without `is_leading`, the card only has to stop showing another
    /// state.
    pub fn set_state(&self, state: State, spelling: Option<&str>, is_leading: bool) -> Vec<FilePatch> {
        let (editor, card) = (self.editor, self.card);
        let (outline, text) = (&editor.outline, editor.outline.text);
        let head = editor.source().head_beside(&text[card.head.clone()], &card.fields);
        let mark = editor.box_mark(state);
        let set_box = |mark: &str| head.checkbox.map(|old| Edit::replace(text, outline.span(old), mark));
        let strike = head.strike_marks(&text[card.head.clone()]).filter(|_| !state.is_closed());
        let unstruck = strike.into_iter().flatten().map(|mark| Edit::replace(text, outline.span(mark), ""));
        let boxed: Vec<Edit> = set_box(mark.as_deref().unwrap_or(" ")).into_iter().chain(unstruck).collect();
        let is_own_mark = |field: &&Field| {
            field.form == Form::Inline
                && (head.checkbox.is_some()
                    || card.column.is_some()
                    || matches!(card.kind, CardKind::Cell(_)))
        };
        let (own_marks, fields): (Vec<&Field>, Vec<&Field>) =
            self.status_fields().into_iter().partition(is_own_mark);
        let unmarked = own_marks.iter().map(|field| Edit::replace(text, field.whole.clone(), ""));
        let cleared: Vec<Edit> = boxed.iter().cloned().chain(unmarked).collect();
        let column = editor.column_for(state).filter(|_| card.column.is_some());
        let is_in_its_column = card.column.is_some_and(|own| editor.page.columns[own].state == state);
        let mut ways: Vec<Vec<Edit>> = Vec::new();

        // A task with a status of its own gets a new status, and stays where it is.
        let is_column_led = card.origin == Origin::Column && column.is_some();
        if !fields.is_empty() && !is_column_led || head.status.is_some() {
            for (spelling, keeps_remark) in
                spelling.map(|word| (Some(word), false)).into_iter().chain([(None, true), (None, false)])
            {
                let word =
                    |origin| spelling.map_or_else(|| editor.spell(state, Some(card), origin), str::to_owned);
                let in_fields =
                    fields.iter().map(|field| self.respell(field, &word(Origin::Field), keeps_remark));
                let in_head = head.status.map(|old| {
                    let repeats_field = card.origin == Origin::Field && !old.word.contains(is_letter);
                    Edit::replace(
                        text,
                        outline.span(if keeps_remark { old.word } else { old.value }),
                        if repeats_field { emoji_for(state).to_owned() } else { word(Origin::Head) },
                    )
                });
                ways.push(
                    cleared
                        .iter()
                        .cloned()
                        .chain(in_fields)
                        .chain(in_head)
                        .chain(self.relabel(state))
                        .collect(),
                );
            }
        }
        let status_removal = head.status.map(|old| Edit::replace(text, outline.span(old.value), ""));
        let cleared: Vec<Edit> = cleared.into_iter().chain(status_removal).collect();
        let mut in_folder = None;
        if fields.is_empty() || is_column_led {
            ways.extend(
                column
                    .filter(|_| !is_in_its_column)
                    .and_then(|column| columns::move_card(self, column, cleared.clone())),
            );
            ways.extend(grid::move_card(self, state, cleared.clone()));
            if is_in_its_column || mark.is_some() && head.checkbox.is_some() || !is_leading {
                ways.push(cleared.clone());
            }
            let value = Value::one(Key::Status, editor.spell(state, Some(card), Origin::Field));
            let added = shape::syntax_of(card).add_field(self, &value).into_iter();
            ways.extend(added.map(|edit| cleared.iter().cloned().chain([edit]).collect()));
        }
        if card.kind == CardKind::File {
            in_folder = self.folder_for(state).map(|folder| folder.join(editor.page.file.file_name()));
        }
        let is_folder_led = card.origin == Origin::Column;
        let moved = in_folder.iter().flat_map(|file| {
            let edits = if is_folder_led { Some(Vec::new()) } else { ways.first().cloned() };
            edits.map(|edits| editor.patch(edits).moved_to(file))
        });
        moved
            .collect::<Vec<_>>()
            .into_iter()
            .chain(ways.into_iter().map(|edits| editor.patch(edits)))
            .collect()
    }

    /// Returns the status fields to rewrite. If one has a known status, those with unknown words
    /// are left alone.
    fn status_fields(&self) -> Vec<&Field> {
        let is_known = |field: &&Field| {
            self.editor.page.lexicon.read(&self.editor.outline.text[field.value.clone()]).state
                != State::Unknown
        };
        let all = || self.card.fields_for(Key::Status);
        let (known, first) =
            (all().filter(is_known), all().find(|field| !field.value.is_empty()).or(all().next()));
        let unknown = first.filter(|first| !is_known(first));
        let unknown =
            unknown.filter(|_| self.card.task.state == State::Unknown || known.clone().next().is_none());
        unknown.into_iter().chain(known).collect()
    }

    fn respell(&self, field: &Field, word: &str, keeps_remark: bool) -> Edit {
        let (editor, text) = (self.editor, self.editor.outline.text);
        let written = &text[field.value.clone()];
        let old = editor.page.lexicon.read(written);
        let with_prose = (keeps_remark && old.is_prose() && !editor.page.lexicon.has_tool()).then(|| {
            let language = language_of(word);
            format!("{word}{}{}{}", language.pick(" (", "（"), old.value, language.pick(")", "）"))
        });
        let word = with_prose.as_deref().unwrap_or(word);
        if field.form == Form::Yaml {
            let remark = if keeps_remark && !editor.page.lexicon.has_tool() {
                &old.value[old.word.len()..]
            } else {
                ""
            };
            return editor.replace_in_field(
                field,
                field.value.clone(),
                &front_matter::written(&format!("{word}{remark}"), written),
            );
        }
        let part = if written.is_empty() {
            field.value.clone()
        } else {
            editor.outline.span(if keeps_remark { old.word } else { old.value })
        };
        editor.replace_in_field(field, part, word)
    }

    /// If the board's own tool has no status for a state, a label records it.
    fn relabel(&self, state: State) -> Vec<Edit> {
        let Some((base, _)) = self.editor.page.lexicon.tool_status(state) else { return Vec::new() };
        let old = self
            .card
            .field(Key::Labels)
            .map(|labels| labels.values(self.editor.outline.text))
            .unwrap_or_default();
        let kept = old.iter().filter(|label| !label.starts_with(STATE_LABEL)).cloned();
        let items: Vec<String> =
            kept.chain((base != state).then(|| format!("{STATE_LABEL}{}", state.key()))).collect();
        if items == old { Vec::new() } else { self.set_field(&Value { key: Key::Labels, items }).remove(0) }
    }

    /// Returns the folder to move to, on a board with a folder per state. A task with a status of
    /// its own moves only to a folder that exists.
    fn folder_for(&self, state: State) -> Option<RepoPath> {
        let (sources, file) = (&self.editor.board.sources, &self.editor.page.file);
        let top = sources.card_folder.as_ref().filter(|top| **top != file.parent())?;
        let own = self.editor.page.lexicon.of_column(file.parent().file_name()).map(|status| status.state)?;
        let folder =
            sources.folder_for(state, self.card.origin == Origin::Column).filter(|_| own != state)?;
        Some(top.join(&folder))
    }
}
