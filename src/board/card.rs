//! A card is one place where a task is written: the task's values, and the bytes that hold them.

use std::borrow::Cow;
use std::sync::Arc;

use super::markdown::Span;
use super::markdown::body::Body;
use super::markdown::field::{Field, Form};
use super::markdown::head::Head;
use super::markdown::inline::{cell_lines, from_cell, plain, unstruck, unwrapped};
use super::markdown::outline::Outline;
use super::markdown::paths::{self, NamedPath, Paths, Sense};
use super::markdown::value::{self, Mention};
use super::status::{Lexicon, Status, StatusSource};
use super::vocabulary::{Group, Key, says_nothing};
use super::{Place, RepoPath, State, Task, id, limits};

/// This is shown as the status of a task that has none but its struck-out title.
const STRUCK: &str = "~~…~~";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CardKind {
    /// A table row, with the line of its table's header.
    Row(usize),
    /// A cell in a table with a column per state, with the line of that table's header.
    Cell(usize),
    Item,
    Section,
    File,
}

/// What gives a card its state. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Nothing,
    EmptyBox,
    Column,
    MarkedBox,
    Head,
    Field,
    Tick,
}

#[derive(Clone, Debug)]
pub struct Card {
    /// The task's ID is empty if the card has none, and its dependencies are still in `mentions`.
    pub task: Arc<Task>,
    pub mentions: Vec<Mention>,
    pub kind: CardKind,
    pub lines: Span,
    /// The end of the card's lines before any task nested in it.
    pub own_end: usize,
    /// The bytes of the title, with the box, ID and marks around it.
    pub head: Span,
    pub fields: Vec<Field>,
    /// The boxes under no label, if they serve as the criteria.
    pub steps: Vec<Span>,
    /// The bytes of each entry that has lines of its own.
    pub entries: Vec<Span>,
    /// An index into the page's columns.
    pub column: Option<usize>,
    pub origin: Origin,
    /// The status without its remark.
    pub word: String,
    pub source: StatusSource,
    /// A second status on the card that disagrees with the first.
    pub contradiction: Option<String>,
}

/// The state that a heading or a folder gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Lane {
    pub state: State,
    pub source: StatusSource,
    pub text: String,
    /// There is no column for a file's title or a folder, since no card's lines are moved out of
    /// those.
    pub column: Option<usize>,
}

impl Lane {
    pub fn of(status: &Status, name: &str) -> Self {
        Self { state: status.state, source: status.source, text: limits::short_heading(name), column: None }
    }
}

/// What the headings above a card say about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub lane: Option<Lane>,
    pub milestone: Option<String>,
}

/// A card's parts, as the reader of its shape found them.
pub struct CardParts<'t> {
    pub kind: CardKind,
    pub lines: Span,
    pub own_end: usize,
    pub head_text: &'t str,
    pub head: Head<'t>,
    pub body: Body,
}

/// The file that is being read, with its lines and its status words.
#[derive(Clone, Copy)]
pub struct PageSource<'a, 't> {
    pub file: &'a RepoPath,
    pub outline: &'a Outline<'t>,
    pub lexicon: &'a Lexicon,
}

impl<'t> PageSource<'_, 't> {
    pub fn head(&self, line: &'t str) -> Head<'t> {
        self.head_beside(line, &[])
    }

    /// Reads a card's first line. If `fields` has a filled status cell, no word of the title is
    /// taken as a status.
    pub fn head_beside(&self, line: &'t str, fields: &[Field]) -> Head<'t> {
        let is_status_cell = |field: &Field| {
            field.key == Key::Status && matches!(field.form, Form::Cell { .. }) && !field.value.is_empty()
        };
        Head::read(self.outline.text, line, self.lexicon, fields.iter().any(is_status_cell))
    }

    pub fn place(&self, at: usize) -> Place {
        Place { file: self.file.clone(), line: at + 1 }
    }

    pub fn card(&self, parts: CardParts<'t>, placement: &Placement) -> Card {
        let CardParts { kind, lines, own_end, head_text, mut head, body } = parts;
        let text = self.outline.text;
        let mut fields = body.fields;
        fields.append(&mut head.fields);
        let mut card = Card {
            task: Arc::new(Task {
                id: head.id.unwrap_or_default().into(),
                title: head.title(head_text),
                history: body.history,
                milestone: placement.milestone.clone(),
                place: self.place(lines.start),
                span: self.outline.bytes(lines.clone()),
                ..Task::default()
            }),
            mentions: Vec::new(),
            kind,
            lines,
            own_end,
            head: self.outline.span(head_text),
            fields: Vec::new(),
            steps: Vec::new(),
            entries: body.entries,
            column: placement.lane.as_ref().and_then(|lane| lane.column),
            origin: Origin::Nothing,
            word: String::new(),
            source: StatusSource::Unmapped,
            contradiction: None,
        };
        for field in &fields {
            card.take_field(field, text);
        }
        if card.task.criteria.is_empty() {
            card.task_mut().criteria =
                body.steps.iter().map(|step| value::criterion(&text[step.clone()])).collect();
            card.steps = body.steps;
        }
        fields.shrink_to_fit();
        card.fields = fields;
        self.resolve_state(&mut card, &head, placement.lane.as_ref());
        card
    }

    fn resolve_state(&self, card: &mut Card, head: &Head<'t>, lane: Option<&Lane>) {
        let written = card.fields_for(Key::Status).map(|field| &self.outline.text[field.value.clone()]);
        let is_given = |status: &Status| status.state != State::Unknown || !says_nothing(status.value);
        // If the title is struck out too, the task is closed, and its struck-out status still
        // counts.
        let is_closed = || self.outline.text[card.head.clone()].trim_matches('*').starts_with("~~");
        let read = |value: &'t str| match self.lexicon.read(value) {
            struck if struck.state == State::Unknown && is_closed() => {
                Some(self.lexicon.read(unwrapped(value)))
                    .filter(|status| status.state.is_closed())
                    .unwrap_or(struck)
            }
            status => status,
        };
        let statuses: Vec<Status> = written.map(read).filter(is_given).collect();
        if let Some(lane) = lane {
            card.override_state(Origin::Column, (lane.state, lane.source), &lane.text);
        }
        let own = statuses
            .iter()
            .find(|status| !status.is_prose())
            .or(statuses.first())
            .map(|first| (Origin::Field, first));
        if let Some((origin, status)) = own.or(head.status.as_ref().map(|status| (Origin::Head, status))) {
            card.override_state(origin, (status.state, status.source), status.word);
            let task = card.task_mut();
            task.status_text = status.value.to_owned();
            task.remark = status.remark().map(str::to_owned);
            let other = statuses.iter().find(|other| ![status.state, State::Unknown].contains(&other.state));
            card.contradiction = other.map(|other| other.value.to_owned());
        }
        if let Some(mark) = head.checkbox {
            let meaning = self.lexicon.of_box(mark);
            let origin = match meaning.0 {
                // Work that was dropped is often ticked off too.
                State::Done
                    if card.task.state != State::Cancelled
                        && (card.origin < Origin::Head || card.task.state != State::Done) =>
                {
                    Origin::Tick
                }
                State::Done => Origin::EmptyBox,
                _ if mark.trim().is_empty() => Origin::EmptyBox,
                _ => Origin::MarkedBox,
            };
            card.override_state(origin, meaning, &format!("[{mark}]"));
        }
        let is_struck = || head.strike_marks(&self.outline.text[card.head.clone()]).is_some();
        if card.origin <= Origin::Column && !card.task.state.is_closed() && is_struck() {
            // Work that is struck out beside an empty box was dropped and not done.
            let task = card.task_mut();
            task.state = if head.checkbox.is_some() { State::Cancelled } else { State::Done };
            task.status_text = STRUCK.to_owned();
            (card.word, card.source) = (STRUCK.to_owned(), StatusSource::Vocabulary);
        }
    }
}

impl Card {
    pub fn task_mut(&mut self) -> &mut Task {
        Arc::make_mut(&mut self.task)
    }

    pub fn has_id(&self) -> bool {
        !self.task.id.as_str().is_empty()
    }

    pub fn fields_for(&self, key: Key) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(move |field| field.key == key)
    }

    pub fn field(&self, key: Key) -> Option<&Field> {
        self.fields_for(key).next()
    }

    /// Sets the state if `origin` overrides the one that gave the present state.
    fn override_state(&mut self, origin: Origin, (state, source): (State, StatusSource), word: &str) {
        if origin > self.origin {
            (self.origin, self.source, self.word) = (origin, source, word.to_owned());
            let task = self.task_mut();
            (task.state, task.status_text, task.remark) = (state, word.to_owned(), None);
        }
    }

    fn take_field(&mut self, field: &Field, text: &str) {
        if matches!(field.key, Key::Status | Key::Notes | Key::Labels) {
            return;
        }
        let mut values: Vec<Cow<str>> = field.texts(text).collect();
        if matches!(field.form, Form::Cell { .. }) {
            let lines = cell_lines(&text[field.value.clone()]).filter(|line| !line.trim().is_empty());
            values = lines.map(|line| from_cell(line.trim())).collect();
        }
        if matches!(
            field.key,
            Key::Owner | Key::Depends | Key::Branch | Key::Priority | Key::Exclusive | Key::Milestone
        ) {
            for value in values.iter_mut().filter(|value| value.contains("~~")) {
                *value = unstruck(value).into_owned().into();
            }
            values.retain(|value| !value.is_empty());
        }
        let (task, Some(first)) = (Arc::make_mut(&mut self.task), values.first()) else { return };
        let is_stated = matches!(field.form, Form::Yaml | Form::Cell { .. });
        let named = || {
            let named = values.iter().flat_map(|value| match field.form {
                Form::Yaml if !field.items.is_empty() => {
                    vec![NamedPath {
                        path: value.to_string(),
                        sense: Sense::Listed,
                        is_marked: true,
                        target: None,
                    }]
                }
                _ => Paths::of([&**value]).named,
            });
            named.filter(|named| {
                !named.path.contains("://") && !matches!(named.sense, Sense::Negated | Sense::Excepted)
            })
        };
        let files = || {
            named().filter(|named| named.is_marked || named.sense == Sense::Listed).map(|named| named.path)
        };
        let has_prose = || values.iter().any(|value| Paths::of([&**value]).has_prose);
        match field.key {
            Key::Id if task.id.as_str().is_empty() || is_stated => {
                let name = plain(unwrapped(first));
                let is_slug = text[field.label.clone()].eq_ignore_ascii_case("id") && !name.contains(' ');
                let is_name = (is_stated || is_slug) && !says_nothing(&name) && id::is_safe(&name);
                if let Some(id) = id::whole(&name).or(is_name.then(|| unwrapped(&name))) {
                    task.id = id.into();
                }
            }
            Key::Title if field.form == Form::Yaml => task.title = first.to_string(),
            Key::Title | Key::Summary if task.title.is_empty() => task.title = plain(first),
            Key::Owner if task.owner.is_none() => task.owner = value::owner(first),
            Key::Depends => {
                let room = (limits::DEPENDENCIES_OF_A_TASK + 1).saturating_sub(self.mentions.len());
                self.mentions.extend(values.iter().flat_map(|value| value::mentions(value)).take(room));
            }
            Key::Criteria => {
                let stated = values.iter().filter(|value| !says_nothing(value));
                task.criteria.extend(stated.map(|value| value::criterion(value)));
            }
            Key::Context => {
                let is_list = !has_prose();
                let is_meant =
                    |named: &NamedPath| is_list || named.is_marked || paths::is_surely_path(&named.path);
                let references = named().filter(is_meant).map(|named| reference(named, &task.place.file));
                task.context.extend(references.filter(|path| paths::looks_like_path(path)));
            }
            Key::Files => task.files.extend(files()),
            Key::Scope if !has_prose() => task.files.extend(files().filter(|path| path.contains('/'))),
            Key::Branch => task.branch = value::branch(first),
            Key::Priority => task.priority = value::priority(first),
            Key::Exclusive => task.exclusive = Group::Yes.has(first),
            Key::Milestone if !says_nothing(first) => task.milestone = Some(plain(first)),
            _ => {}
        }
    }
}

/// Returns a path, or its link's target. A target that starts with `../` is relative to the folder
/// of `file`.
fn reference(named: NamedPath, file: &RepoPath) -> String {
    let Some(target) = named.target else { return named.path };
    let target = percent_decoded(&target).unwrap_or(target);
    let (mut folder, mut rest) = (file.parent(), target.as_str());
    while let Some(above) = rest.strip_prefix("../").filter(|_| !folder.is_root()) {
        (folder, rest) = (folder.parent(), above);
    }
    if rest.len() < target.len() { folder.join(rest).to_string() } else { target }
}

fn percent_decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
