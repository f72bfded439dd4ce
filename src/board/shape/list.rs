//! Boards with a list item per task: checklists, status words before the text, and the lists under
//! columns.

use std::collections::HashMap;

use unicode_width::UnicodeWidthStr;

use super::lanes::is_status_field;
use super::walk::{Scope, Topic};
use super::{Found, Syntax};
use crate::board::card::{CardKind, CardParts, Origin, PageSource};
use crate::board::edit::{EditTarget, Value};
use crate::board::markdown::body::Body;
use crate::board::markdown::field::{Form, labelled};
use crate::board::markdown::inline::{checkbox, leading_group, plain, unwrapped};
use crate::board::markdown::outline::{Declared, Kind, Line};
use crate::board::markdown::{Span, history};
use crate::board::vocabulary::{Group, Key, says_nothing};
use crate::board::{Edit, Entry, PassReason, flag, id};

/// Tasks nested deeper than this are their parent's text.
const DEEPEST: usize = 8;
/// A shorter line was ended on purpose, not wrapped.
const NARROWEST_WRAP: usize = 50;
const MOST_WRAPS: usize = 4;

/// Reads the item at `at`, and returns the line to go on from.
pub fn read(source: PageSource, at: usize, scope: &Scope, found: &mut Found) -> usize {
    read_item(source, at, source.outline.lines.len(), scope, found, 0)
}

fn read_item(
    source: PageSource,
    at: usize,
    limit: usize,
    scope: &Scope,
    found: &mut Found,
    depth: usize,
) -> usize {
    let outline = source.outline;
    let line = &outline.lines[at];
    let head = source.head(line.content);
    let unindented =
        outline.lines[at + 1..limit].iter().take_while(|next| next.kind == Kind::Text && next.indent == 0);
    // Markdown joins such lines to the item. Only an ID and a status show that its author meant that.
    let last = if head.id.is_some() && unindented.clone().any(is_status_field) {
        at + unindented.count()
    } else {
        at
    };
    let end = outline.item_end(last, limit);
    let subtasks = if depth < DEEPEST { subtasks(source, at + 1..end, head.id) } else { Vec::new() };
    let (has_box, title) = (head.checkbox.is_some(), head.title);
    let first_subtask = subtasks.first().copied();
    let own_end = outline.trimmed_end(at..first_subtask.unwrap_or(end));
    let body = Body::read(outline, at + 1..own_end);
    let has_boxes = !body.steps.is_empty() || first_subtask.is_some();
    let parts =
        CardParts { kind: CardKind::Item, lines: at..end, own_end, head_text: line.content, head, body };
    let mut card = source.card(parts, &scope.placement);
    if card.task.title == plain(title) {
        take_wrapped(&mut card.task_mut().title, &outline.lines[at + 1..own_end]);
    }
    let is_bare = !card.has_id() && card.fields.is_empty();
    let is_field = || labelled(line.content).is_some_and(|label| label.meanings.key().is_some());
    let is_filler = (says_nothing(&card.task.title) || is_placeholder(title)) && !card.has_id()
        || flag::is_named_in(line.content) && !has_box;
    let is_declared = outline.declared(at) == Declared::Task;
    let is_task = match card.origin {
        _ if is_declared => true,
        _ if (at + 1..end).any(|at| outline.declared(at) == Declared::Task) => false,
        Origin::Nothing if found.reads_plain_items => !is_field(),
        // A line that starts with a range of IDs talks about those tasks.
        Origin::Nothing => {
            let id = card.task.id.as_str();
            card.has_id() && !id::is_numeric(id) && id::range(id).is_none() && !has_boxes
        }
        Origin::Column => has_box || !(is_bare && (has_boxes || is_field() || scope.is_prose)),
        Origin::Field => {
            has_box || !is_field() || card.field(Key::Status).is_some_and(|field| field.form == Form::Inline)
        }
        Origin::Head => has_box || !(is_bare && (has_boxes || is_count(title))),
        _ => true,
    };
    let reason = match scope.topic {
        _ if !is_task => None,
        _ if is_filler => has_box.then_some(PassReason::NoTitle),
        _ if id::is_pattern(title) => Some(PassReason::Example),
        Topic::Example if !is_declared => Some(PassReason::Example),
        Topic::Aside if !has_box && !is_declared => Some(PassReason::Aside),
        _ => {
            found.listed.insert(card.task.id.to_string());
            found.add(card);
            let mut next = at;
            for subtask in subtasks {
                if subtask >= next && !found.tally.is_over() {
                    next = read_item(source, subtask, end, scope, found, depth + 1);
                }
            }
            return end;
        }
    };
    found.passed_over.extend(reason.map(|reason| (at, reason)));
    // An item that is no task may have tasks under it.
    if is_task || line.indent > 4 * DEEPEST { end } else { at + 1 }
}

/// Adds the rest of a sentence that is wrapped onto the lines `below`.
fn take_wrapped(title: &mut String, below: &[Line]) {
    for line in below.iter().take(MOST_WRAPS).take_while(|line| line.kind == Kind::Text) {
        let runs_on = title.ends_with([',', '，', '、'])
            || line.content.starts_with(|first: char| first.is_ascii_lowercase() || first == '`');
        let is_field = labelled(line.content)
            .is_some_and(|label| label.meanings.key().is_some() || !label.label.contains(' '));
        if title.width() < NARROWEST_WRAP || title.ends_with(['.', '。', ':', '：']) || !runs_on || is_field
        {
            return;
        }
        title.extend(title.ends_with(|last: char| last.is_ascii()).then_some(' '));
        title.push_str(&plain(line.content.split_inclusive(". ").next().unwrap_or_default()));
    }
}

/// Returns the boxes among `lines` whose IDs are like their parent's or each other's. Other boxes
/// are steps.
fn subtasks(source: PageSource, lines: Span, parent: Option<&str>) -> Vec<usize> {
    let is_box = |line: &Line| line.kind == Kind::Item && checkbox(line.content).is_some();
    let boxes = lines.filter(|at| is_box(&source.outline.lines[*at]));
    let named: Vec<(usize, String)> =
        boxes.filter_map(|at| Some((at, id::family(task_id(source, at)?)))).collect();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for family in named.iter().map(|(_, family)| family.clone()).chain(parent.map(id::family)) {
        *counts.entry(family).or_default() += 1;
    }
    named.into_iter().filter(|(_, family)| counts[family] > 1).map(|(at, _)| at).collect()
}

/// Returns an item's task ID. `AC1` numbers a criterion and `1.` a step, so neither counts.
pub fn task_id<'t>(source: PageSource<'_, 't>, at: usize) -> Option<&'t str> {
    // Most items are fields, which are not worth reading as titles. A comment may hold any word as an ID.
    let line =
        Some(source.outline.lines[at].content).filter(|line| id::may_be_in(line) || line.contains("<!--"))?;
    source.head(line).id.filter(|id| {
        !id::family(id).starts_with("ac") && (!id::is_numeric(id) || id.contains('.') || id.starts_with('0'))
    })
}

/// Recognises a placeholder such as `_(move tasks here)_` or `None active.`
fn is_placeholder(item: &str) -> bool {
    let item = unwrapped(item);
    let words: Vec<&str> = item.split(' ').take(5).collect();
    let says_none = words.len() < 5 && (1..words.len()).any(|end| Group::Empty.has(&words[..end].join(" ")));
    says_none || item.starts_with(['(', '（']) && leading_group(item).is_some_and(|(_, rest)| rest.is_empty())
}

/// Recognises the count in `Done: 12` or `完成：3 个`.
fn is_count(title: &str) -> bool {
    title.starts_with(|first: char| first.is_ascii_digit())
        && title.chars().filter(|letter| letter.is_alphabetic()).count() <= 5
}

pub struct Items;

impl Syntax for Items {
    fn add_field(&self, target: &EditTarget, value: &Value) -> Vec<Edit> {
        let lines = target.field_lines(value, Some(&sub_bullet(target)));
        let after_fields = target.line_for_field(value.key).unwrap_or_else(|| paragraph_end(target));
        let mut ways = vec![target.editor.insert_lines(after_fields, &lines)];
        let is_usually_a_line =
            target.editor.usual_field(value.key).is_some_and(|(_, field)| field.form == Form::Line);
        // A mark would stand in the middle of a wrapped title.
        let head = &target.editor.outline.text[target.card.head.clone()];
        let is_wrapped = target.card.task.title.len() > target.editor.source().head(head).title(head).len()
            && paragraph_end(target) > target.card.lines.start + 1;
        if matches!(value.key, Key::Status | Key::Owner) && !is_usually_a_line && !is_wrapped {
            ways.splice(..0, target.head_marks(value));
        }
        ways
    }

    fn add_entry(&self, target: &EditTarget, entry: &Entry) -> Edit {
        target.editor.insert_lines(target.card.own_end, &entry_lines(target, entry, &sub_bullet(target)))
    }
}

pub fn entry_lines(target: &EditTarget, entry: &Entry, bullet: &str) -> Vec<String> {
    let (first, rest) = history::written_item(entry, target.editor.wording);
    let margin = bullet.replace(['-', '*', '+'], " ");
    [format!("{bullet}{first}")]
        .into_iter()
        .chain(rest.iter().map(|line| format!("{margin}{line}")))
        .collect()
}

/// Returns the indentation and bullet of the item's own sub-items, or of other items', or else the
/// least that nests.
fn sub_bullet(target: &EditTarget) -> String {
    let (outline, card) = (&target.editor.outline, target.card);
    let own = &outline.lines[card.lines.start];
    let alike = target.editor.page.cards.iter().filter(|other| {
        other.kind == CardKind::Item
            && other.head.start - outline.lines[other.lines.start].start == card.head.start - own.start
    });
    let mut below =
        [card].into_iter().chain(alike).flat_map(|card| &outline.lines[card.lines.start + 1..card.lines.end]);
    let model = below
        .find(|line| line.kind == Kind::Item)
        .map(|line| line.raw.split_at(line.raw.len() - line.raw.trim_start().len()));
    match model {
        Some((margin, rest)) => {
            format!("{margin}{} ", rest.chars().next().filter(|mark| "*+".contains(*mark)).unwrap_or('-'))
        }
        None => {
            let lead = &outline.text[outline.span(own.raw).start..card.head.start];
            format!("{}- ", lead.replace(|mark| mark != '\t', " "))
        }
    }
}

/// Returns the line after those that the item's first sentence wraps onto.
fn paragraph_end(target: &EditTarget) -> usize {
    let lines = &target.editor.outline.lines;
    (target.card.lines.start + 1..target.card.own_end)
        .find(|at| lines[*at].kind != Kind::Text)
        .unwrap_or(target.card.own_end)
}
