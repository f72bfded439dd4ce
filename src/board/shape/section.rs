//! Boards with a section per task.

use super::choice::Reading;
use super::grid::Grid;
use super::known_sections::{self, KnownSection, SectionFacts};
use super::lanes::Lanes;
use super::lanes::{is_priority, label};
use super::series::{Content, Heading, Lead};
use super::walk::{Scope, Topic, is_milestone, topic_of};
use super::{Found, Syntax, list, table};
use crate::board::State;
use crate::board::card::{Card, CardKind, CardParts, Origin, PageSource, Placement};
use crate::board::edit::{EditTarget, Value};
use crate::board::markdown::body::Body;
use crate::board::markdown::field::labelled;
use crate::board::markdown::field::{Field, Form};
use crate::board::markdown::history;
use crate::board::markdown::inline::checkbox;
use crate::board::markdown::outline::{Declared, Kind, Line, Outline};
use crate::board::markdown::{Span, span_of};
use crate::board::vocabulary::{Group, Key};
use crate::board::vocabulary::{is_chinese, is_letter};
use crate::board::{Edit, Entry, PassReason, id};

/// Reads the section at `at` if it is a task, and returns its end.
pub fn read(
    source: PageSource,
    at: usize,
    scope: &Scope,
    lanes: &Lanes,
    reading: &Reading,
    found: &mut Found,
) -> Option<usize> {
    let outline = source.outline;
    let line = &outline.lines[at];
    let topic = topic_of(line.content);
    let is_other =
        [Group::Example, Group::Aside, Group::Details].into_iter().any(|group| topic.include(group));
    let is_declared = outline.declared(at) == Declared::Task;
    if !is_declared && (is_other || lanes.contains_key(&at)) && source.head(line.content).id.is_none() {
        return None;
    }
    let section_end = outline.section_end(at, line.level()?);
    let (lines, placement) = (at..section_end, &scope.placement);
    let known = reading.earlier.and_then(|page| known_sections::find(page, source, lines.clone(), placement));
    let (card, facts) = known.unwrap_or_else(|| read_alone(source, lines.clone(), placement));
    let bytes = outline.bytes(lines.clone());
    found.sections.push(KnownSection { lines, bytes, placement: placement.clone(), facts });
    let SectionFacts { has_box, has_steps, has_status_mark, named_items, .. } = facts;
    let end = card.lines.end;
    let lead = Lead::of(
        line.content,
        facts.head_id.map(|(start, end)| &line.content[start..end]),
        scope.heading.filter(|_| scope.placement.lane.as_ref().is_none_or(|lane| lane.column.is_none())),
    );

    let is_numbered = line.content.trim_start_matches('*').starts_with(|first: char| first.is_ascii_digit());
    let is_named =
        card.has_id() && !is_numbered && (facts.head_id.is_some() || !names_itself_in_table(&card));
    let block = &outline.lines[at + 1..outline.next_heading(at).min(end).max(at + 1)];
    let lists_tasks = |at: usize| match outline.lines[at].kind {
        _ if outline.declared(at) == Declared::Task => true,
        Kind::Header => {
            table::lists_tasks(source, at, scope.placement.lane.is_some())
                || Grid::at(source, at).is_some()
                || !is_named && table::names_tasks(source, at)
        }
        _ => false,
    };
    let items = || outer_items(outline, at + 1..end);
    let holds_tasks = facts.has_subtask
        || (at + 1..end).any(lists_tasks)
        || named_items > 1 && named_items * 3 > items().count()
        || named_items > 0 && named_items == items().count();
    let groups_tasks = holds_tasks || named_items > 0;
    let has_boxes = has_steps
        || outline.lines[at..end]
            .iter()
            .any(|line| line.kind == Kind::Item && checkbox(line.content).is_some());
    let has_fields = card.fields.iter().any(|field| match field.key {
        Key::Priority => !field.is_in_head(),
        key => matches!(key, Key::Owner | Key::Depends | Key::Criteria | Key::Files | Key::Branch),
    });
    let is_described = !card.fields.iter().all(Field::is_in_head) || !starts_with_list(block);
    let is_listed = found.listed.contains(card.task.id.as_str());

    let is_dated = is_numbered && !card.has_id();
    let fits = match card.origin {
        _ if is_milestone(line.content) && !card.has_id() => {
            card.origin == Origin::Field && !groups_tasks && !has_boxes
        }
        Origin::Field => is_named || !groups_tasks,
        _ if groups_tasks => false,
        Origin::Nothing => {
            card.has_id() && (card.field(Key::Owner).is_some() || is_named && (is_listed || !has_boxes))
        }
        Origin::Column => {
            is_named || has_fields || card.column.is_some() && !has_boxes && is_described && !is_dated
        }
        _ => has_box || is_named || has_fields || !has_boxes,
    };
    let is_group_id = card.origin != Origin::Field
        && id::family(card.task.id.as_str()) == "m"
        && starts_with_list(block)
        && !has_fields;
    if card.task.title.is_empty() && !card.has_id()
        || !is_declared && (at + 1..end).any(|at| outline.declared(at) == Declared::Task)
    {
        return None;
    }
    let seems_task = fits && !is_group_id;
    if is_declared || !matches!(scope.topic, Topic::Aside | Topic::Example) && !id::is_pattern(line.content) {
        let first_label = block.iter().filter(|line| line.is_prose()).find_map(|line| labelled(line.content));
        let first_word = card.task.title.split([' ', ':', '：']).next();
        found.headings.push(Heading {
            lines: at..section_end,
            level: line.level()?,
            is_under_state: card.origin >= Origin::Column && scope.placement.lane.is_some(),
            lead,
            seems_task,
            is_declared,
            has_status_field: card.field(Key::Status).is_some() && card.task.state != State::Unknown,
            has_status_mark,
            has_fields,
            words: [first_word, first_label.map(|it| it.label)].map(|word| word.map(str::to_owned)),
            is_milestone: is_milestone(line.content) && !card.has_id()
                || is_dated
                || is_priority(line.content),
            is_sentence: card.task.title.split(' ').filter(|word| word.contains(is_letter)).count() >= 3
                || card.task.title.chars().filter(|it| is_chinese(*it)).count() >= 6,
            content: content(outline, at + 1..end),
            has_boxes,
            has_criteria: has_boxes && card.steps.is_empty() && !card.task.criteria.is_empty(),
            labels_tasks: block.iter().filter_map(label).any(|label| Group::TaskWord.has(label)),
            holds_tasks: holds_tasks
                || !seems_task
                    && lanes
                        .range(at + 1..end.max(at + 1))
                        .any(|(at, _)| outline.lines[*at].level().is_some()),
        });
    }
    if !is_declared && !reading.headings.overruled.get(&at).unwrap_or(&seems_task) {
        return None;
    }
    match scope.topic {
        _ if is_declared => found.add(card),
        _ if id::is_pattern(line.content) => found.passed_over.push((at, PassReason::Example)),
        Topic::Example => found.passed_over.push((at, PassReason::Example)),
        Topic::Aside if !(is_named && card.origin == Origin::Field && has_fields) => {
            found.passed_over.push((at, PassReason::Aside));
        }
        _ => found.add(card),
    }
    Some(end)
}

/// Reads the section at `lines` as a card, by no other line of the page.
fn read_alone(source: PageSource, lines: Span, placement: &Placement) -> (Card, SectionFacts) {
    let (outline, at) = (source.outline, lines.start);
    let (head_text, is_declared) = (outline.lines[at].content, outline.declared(at) == Declared::Task);
    let head = source.head(head_text);
    let subtask = (at + 1..lines.end).find(|at| {
        outline.declared(*at) == Declared::Task && outline.lines[*at].level().is_some()
            || !is_declared && is_task_heading(source, *at, head.id)
    });
    let end = outline.trimmed_end(at..subtask.unwrap_or(lines.end));
    let body = Body::read(outline, at + 1..end);
    let facts = SectionFacts {
        has_id: false,
        head_id: head.id.map(|id| span_of(head_text, id)).map(|span| (span.start, span.end)),
        has_subtask: subtask.is_some(),
        has_box: head.checkbox.is_some(),
        has_steps: !body.steps.is_empty(),
        has_status_mark: head.checkbox.is_some() || head.status.is_some(),
        named_items: outer_items(outline, at + 1..end)
            .filter(|at| list::task_id(source, *at).is_some())
            .count(),
    };
    let parts = CardParts { kind: CardKind::Section, lines: at..end, own_end: end, head_text, head, body };
    let card = source.card(parts, placement);
    let has_id = card.has_id();
    (card, SectionFacts { has_id, ..facts })
}

fn outer_items<'a>(outline: &'a Outline, lines: Span) -> impl Iterator<Item = usize> + 'a {
    lines.filter(|at| outline.lines[*at].kind == Kind::Item && outline.lines[*at].indent == 0)
}

fn content(outline: &Outline, lines: Span) -> Content {
    let Some(first) =
        outline.lines[lines.clone()].iter().find(|line| !matches!(line.kind, Kind::Blank | Kind::Divider))
    else {
        return Content::Nothing;
    };
    let items =
        || outline.lines[lines.clone()].iter().filter(|line| line.kind == Kind::Item && line.indent == 0);
    let is_marked = |line: &&Line| {
        line.content.trim_start_matches('~').starts_with("**")
            && labelled(line.content)
                .is_none_or(|label| label.label.split(' ').count() > 2 || label.value.is_empty())
    };
    match items().filter(is_marked).count() {
        marked if marked * 2 > items().count() => Content::MarkedBullets,
        _ if first.kind == Kind::Item => Content::PlainBullets,
        _ => Content::Prose,
    }
}

/// An ID beside a description in one row is that row's, not the heading's.
fn names_itself_in_table(card: &Card) -> bool {
    let cell = |key| card.field(key).filter(|field| matches!(field.form, Form::Cell { .. }));
    cell(Key::Id).zip(cell(Key::Summary)).is_some_and(|(id, summary)| {
        id.label.end.max(summary.label.end) < id.value.start.min(summary.value.start)
    })
}

fn starts_with_list(block: &[Line]) -> bool {
    block.iter().find(|line| line.kind != Kind::Blank).is_some_and(|line| line.kind == Kind::Item)
}

/// Whether a sub-heading starts a task or a column of its own, rather than a part of the task above.
fn is_task_heading(source: PageSource, at: usize, parent: Option<&str>) -> bool {
    let outline = source.outline;
    let line = &outline.lines[at];
    if line.level().is_none() {
        return false;
    }
    let (topic, end) = (topic_of(line.content), outline.next_heading(at));
    let head = source.head(line.content);
    if head.id.is_none()
        && (history::caption(line.content).is_some()
            || topic.key().is_some()
            || topic.include(Group::Details))
    {
        return false;
    }
    if head.id.is_some() && head.id == parent {
        return false;
    }
    let is_named = head.id.is_some_and(|id| !id::is_numeric(id) && !id::family(id).starts_with("ac"));
    is_named
        || head.id.is_some() && (head.status.is_some() || head.checkbox.is_some())
        || Body::read(outline, at + 1..end).has(Key::Status)
}

pub struct Sections;

impl Syntax for Sections {
    fn add_field(&self, target: &EditTarget, value: &Value) -> Vec<Edit> {
        let mut ways = vec![field_under_heading(target, value)];
        let is_usually_a_field =
            target.editor.usual_field(value.key).is_some_and(|(_, field)| !field.is_in_head());
        if value.key == Key::Status && target.card.origin != Origin::Nothing && !is_usually_a_field {
            ways.splice(..0, target.head_marks(value));
        }
        ways
    }

    fn add_entry(&self, target: &EditTarget, entry: &Entry) -> Edit {
        let level = target.editor.outline.lines[target.card.lines.start].level().unwrap_or(1);
        entry_under(target, entry, level)
    }
}

pub fn field_under_heading(target: &EditTarget, value: &Value) -> Edit {
    let (editor, card) = (target.editor, target.card);
    let mut lines = target.field_lines(value, None);
    let at = target.line_for_field(value.key).unwrap_or_else(|| {
        let heading = editor.line_of(card.head.start);
        let mut at = if card.head.is_empty() { card.lines.start } else { heading + 1 };
        at += usize::from(editor.outline.lines.get(at).is_some_and(|line| line.kind == Kind::Divider));
        if editor.has_gap_under_headings() && at > 0 {
            lines.insert(0, String::new());
        }
        if editor.outline.lines.get(at).is_some_and(|next| !matches!(next.kind, Kind::Blank | Kind::Item)) {
            lines.push(String::new());
        }
        at
    });
    editor.insert_lines(at, &lines)
}

/// Writes an entry as a sub-heading, below a heading of `level`.
pub fn entry_under(target: &EditTarget, entry: &Entry, level: usize) -> Edit {
    let editor = target.editor;
    let mut lines = vec![String::new()];
    if level < 6 {
        lines.push(format!("{} {}", "#".repeat(level + 1), history::written_caption(entry, editor.wording)));
        lines.extend(editor.has_gap_under_headings().then(String::new));
        lines.extend(history::written_block(&entry.text));
    } else {
        lines.extend(list::entry_lines(target, entry, "- "));
    }
    if editor.outline.lines.get(target.card.own_end).is_some_and(|next| next.kind == Kind::Rule) {
        lines.push(String::new());
    }
    editor.insert_lines(target.card.own_end, &lines)
}
