//! Boards with a file per task, with or without YAML front matter.

use std::borrow::Cow;

use super::{Found, Syntax, section};
use crate::board::card::{Card, CardKind, CardParts, Lane, Origin, PageSource, Placement};
use crate::board::edit::{EditTarget, Value};
use crate::board::layout::Tool;
use crate::board::markdown::body::Body;
use crate::board::markdown::field::Form;
use crate::board::markdown::front_matter;
use crate::board::markdown::inline::checkbox;
use crate::board::markdown::outline::Kind;
use crate::board::vocabulary::{Group, Key, Meanings};
use crate::board::{Edit, Entry, PassReason, ProblemKind, State, id};
use crate::language::Language;

/// This prefix starts a label that names a state for which the board's own tool has no status.
pub const STATE_LABEL: &str = "helmroom:";

pub fn read(source: PageSource, folder: Option<&str>) -> Found {
    let outline = source.outline;
    let mut found = Found::default();
    let (mut stated, fault) = front_matter::fields(outline);
    found.faults.extend(
        fault.map(|fault| (ProblemKind::BadFrontMatter { cause: fault.cause.to_owned() }, fault.line)),
    );
    let is_stated =
        |key: Key| stated.iter().any(|field| field.key == key && field.texts(outline.text).next().is_some());
    let first = outline
        .lines
        .iter()
        .position(|line| !matches!(line.kind, Kind::Blank | Kind::FrontMatter | Kind::Comment));
    let heading = first.filter(|at| {
        let line = &outline.lines[*at];
        line.level() == Some(1)
            || line.level().is_some() && !is_stated(Key::Title) && Meanings::of(line.content).key().is_none()
    });
    // Task Master gives the title in a field under `# Task ID: 2`, and ccpm in `name` above `# Task: Title`.
    let has_name = stated.iter().any(|field| &outline.text[field.label.clone()] == "name");
    let is_title = |text: &&str| !(text.starts_with("Task ID:") || has_name && text.starts_with("Task:"));
    let head_text =
        heading.map(|at| outline.lines[at].content).filter(is_title).unwrap_or(&outline.text[..0]);
    let mut head = source.head(head_text);
    let end = outline.lines.len();
    let mut body = Body::read(outline, heading.map_or(outline.front_matter, |at| at + 1)..end);
    for fields in [&mut body.fields, &mut head.fields] {
        fields.retain(|field| field.key == Key::Criteria || !is_stated(field.key));
    }
    stated.append(&mut body.fields);
    body.fields = stated;
    let status = folder.and_then(|name| source.lexicon.of_column(name));
    let lane = status.map(|status| Lane::of(&status, status.value));
    let placement = Placement { milestone: folder.filter(|_| lane.is_none()).map(str::to_owned), lane };
    let own_end = (0..end).rfind(|at| outline.lines[*at].kind != Kind::Blank).map_or(0, |last| last + 1);
    let mut card = source
        .card(CardParts { kind: CardKind::File, lines: 0..end, own_end, head_text, head, body }, &placement);
    let stem = source.file.file_name().rsplit_once('.').map_or("", |(stem, _)| stem);
    // In `T001-survey/task.md` the folder's name has the ID and title.
    if !card.has_id() || card.task.title.is_empty() {
        name_after(&mut card, folder.filter(|_| Group::IdWord.has(stem)).unwrap_or(stem));
    }
    refine_by_label(&mut card, source);
    if card.origin == Origin::Nothing && !card.has_id() && card.field(Key::Owner).is_none() {
        found.passed_over.push((heading.unwrap_or_default(), PassReason::NoStatus));
        // A file that is no task itself may be a list of tasks.
        let is_box = |at: &usize| {
            outline.lines[*at].kind == Kind::Item && checkbox(outline.lines[*at].content).is_some()
        };
        if let [first, .., last] = (0..end).filter(is_box).collect::<Vec<_>>()[..] {
            found.faults.push((ProblemKind::Unread { last_line: last + 1 }, first));
        }
    } else {
        found.cards.reserve_exact(1);
        found.add(card);
    }
    found
}

fn name_after(card: &mut Card, stem: &str) {
    let id = id::of_file(stem);
    if let Some(id) = id.filter(|_| !card.has_id()) {
        card.task_mut().id = id.into();
    }
    if card.task.title.is_empty() {
        let words = stem[id.map_or(0, str::len)..].replace(['-', '_'], " ");
        card.task_mut().title =
            if words.trim().is_empty() { stem.to_owned() } else { words.trim().to_owned() };
    }
}

/// Takes the state from a `helmroom:` label, but only while the status is still the one that the
/// label was written with.
fn refine_by_label(card: &mut Card, source: PageSource) {
    let labels = card.field(Key::Labels).into_iter().flat_map(|labels| labels.texts(source.outline.text));
    let named = |label: Cow<str>| {
        let key = label.strip_prefix(STATE_LABEL)?;
        State::KNOWN.into_iter().find(|state| state.key() == key)
    };
    let fits =
        |state: &State| source.lexicon.tool_status(*state).is_some_and(|(base, _)| base == card.task.state);
    let refined = labels.filter_map(named).find(fits);
    if let Some(state) = refined {
        card.word = format!("{} + {STATE_LABEL}{}", card.word, state.key());
        card.task_mut().state = state;
    }
}

pub struct Files;

impl Syntax for Files {
    fn add_field(&self, target: &EditTarget, value: &Value) -> Vec<Edit> {
        let editor = target.editor;
        let Some(fence) = editor.outline.front_matter.checked_sub(1) else {
            return vec![section::field_under_heading(target, value)];
        };
        if value.key == Key::Criteria {
            let heading = format!("## {}", editor.wording.pick("Acceptance Criteria", "验收标准"));
            let is_numbered = editor.page.lexicon.has_tool();
            let item = |(nth, text): (usize, &String)| {
                if is_numbered { format!("- [ ] #{} {text}", nth + 1) } else { format!("- [ ] {text}") }
            };
            let lines = [String::new(), heading, String::new()]
                .into_iter()
                .chain(value.items.iter().enumerate().map(item));
            return vec![editor.insert_lines(target.card.own_end, &lines.collect::<Vec<_>>())];
        }
        let usual = editor.usual_field(value.key).filter(|(_, field)| field.form == Form::Yaml);
        let label = usual.map_or_else(
            || yaml_key(value.key, editor.board.sources.tool.as_ref()),
            |(page, field)| &page.text[field.label.clone()],
        );
        let model = usual.map_or("", |(page, field)| &page.text[field.value.clone()]);
        let is_listed = usual.is_some_and(|(_, field)| !field.items.is_empty());
        vec![editor.insert_lines(
            fence,
            &[format!("{label}: {}", value.in_yaml(if is_listed { "[]" } else { model }))],
        )]
    }

    fn add_entry(&self, target: &EditTarget, entry: &Entry) -> Edit {
        section::entry_under(target, entry, 1)
    }
}

fn yaml_key(key: Key, tool: Option<&Tool>) -> &'static str {
    let is_kanban_md = tool.map(|tool| tool.counter.is_some());
    match key {
        Key::Labels if is_kanban_md == Some(true) => "tags",
        Key::Depends if is_kanban_md == Some(false) => "dependencies",
        Key::Owner => "assignee",
        Key::Depends => "depends_on",
        other => Group::Field(other).word(Language::English),
    }
}
