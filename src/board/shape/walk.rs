//! Goes down a file of many tasks, keeping track of the headings, and hands each part to its shape.

use unicode_width::UnicodeWidthStr;

use super::choice::Reading;
use super::grid::Grid;
use super::lanes::{self, Lanes};
use super::unread::looks_like_task;
use super::{Column, Found, list, section, table};
use crate::board::card::{Lane, PageSource, Placement};
use crate::board::markdown::Span;
use crate::board::markdown::inline::{COLON, before, before_brackets, plain};
use crate::board::markdown::outline::{Declared, Kind, Line};
use crate::board::vocabulary::{Group, LONGEST_WORD, Meanings, is_letter, normalise};
use crate::board::{PassReason, limits};

/// A label is one level below the deepest heading.
const LABEL_LEVEL: usize = 7;
/// A wider line that ends in a colon is a sentence.
const LONGEST_LABEL: usize = 24;

/// What the headings above say that the text is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topic {
    #[default]
    Work,
    /// Phases or milestones as such, rather than the tasks of one.
    Phases,
    Aside,
    Example,
}

#[derive(Clone, Default)]
pub struct Scope {
    level: usize,
    /// This is the line of the nearest heading above.
    pub heading: Option<usize>,
    pub topic: Topic,
    /// The lists here continue a sentence.
    pub is_prose: bool,
    pub placement: Placement,
}

pub fn walk(source: PageSource, is_legend: &[bool], reading: &Reading) -> Found {
    let lines = &source.outline.lines;
    let title = lines.iter().position(|line| line.level().is_some());
    let top_level = title.and_then(|at| lines[at].level());
    let is_lone_title =
        top_level == Some(1) && lines.iter().filter(|line| line.level() == Some(1)).count() == 1;
    let mut lanes = lanes::find(source);
    lanes.extend(reading.more_columns.iter().map(|at| lanes::unmapped_at(source.outline, *at)));
    let mut found = Found { reads_plain_items: reading.takes_plain_items, ..Found::default() };
    let mut scopes = vec![Scope::default()];
    let mut at = 0;
    while let Some(line) = lines.get(at).filter(|_| !found.tally.is_over()) {
        let label = lanes::label(line);
        if let Some(level) = line.level().or(label.map(|_| LABEL_LEVEL)) {
            scopes.retain(|scope| scope.level < level);
        }
        let Some(scope) = scopes.last() else { break };
        at = match line.kind {
            _ if source.outline.declared(at) == Declared::Ignored => at + 1,
            Kind::Item | Kind::Row if is_legend[at] => {
                found.passed_over.push((at, PassReason::Legend));
                at + 1
            }
            _ if is_legend[at] => at + 1,
            Kind::Heading(level) => {
                let is_title = is_lone_title && title == Some(at);
                let end = (!is_title)
                    .then(|| section::read(source, at, scope, &lanes, reading, &mut found))
                    .flatten();
                if end.is_none() {
                    let inner = enter(
                        source,
                        at,
                        Scope { level, heading: Some(at), ..scope.clone() },
                        is_title,
                        &lanes,
                        &mut found,
                    );
                    scopes.push(inner);
                }
                end.unwrap_or(at + 1)
            }
            Kind::Text if let Some(label) = label => {
                let inner = Scope { level: LABEL_LEVEL, ..scope.clone() };
                scopes.push(enter_label(source, at, label, inner, &lanes, &mut found));
                at + 1
            }
            Kind::Item => list::read(source, at, scope, &mut found),
            Kind::Header if let Some(grid) = Grid::at(source, at) => grid.read(source, scope, &mut found),
            Kind::Header => table::read(source, at, scope, &mut found),
            Kind::Code | Kind::Comment if looks_like_task(line.content) => {
                found.passed_over.push((at, PassReason::Example));
                at + 1
            }
            _ => at + 1,
        };
    }
    found.cards.sort_by_key(|card| card.lines.start);
    found
}

impl Scope {
    /// Starts a lane. Without `lines`, the lane is a file's title, which no task is moved out of.
    fn open(&mut self, lane: &Lane, lines: Option<Span>, found: &mut Found) {
        let column = lines.is_some().then_some(found.columns.len());
        found.columns.extend(lines.map(|lines| Column { state: lane.state, name: lane.text.clone(), lines }));
        (self.topic, self.placement.lane) = (Topic::Work, Some(Lane { column, ..lane.clone() }));
    }
}

fn enter_label(
    source: PageSource,
    at: usize,
    label: &str,
    mut scope: Scope,
    lanes: &Lanes,
    found: &mut Found,
) -> Scope {
    let lines = &source.outline.lines;
    let meanings = topic_of(label);
    let is_sentence = !lines[at].content.starts_with(['*', '<']) && label.width() > LONGEST_LABEL;
    match lanes.get(&at) {
        _ if matches!(scope.topic, Topic::Aside | Topic::Example) => {}
        Some(lane) => {
            let closes = |line: &Line| line.level().is_some() || lanes::label(line).is_some();
            let end = (at + 1..lines.len()).find(|next| closes(&lines[*next])).unwrap_or(lines.len());
            scope.open(lane, Some(at..end), found);
        }
        None if meanings.include(Group::Example) => scope.topic = Topic::Example,
        None if meanings.include(Group::Aside) => scope.topic = Topic::Aside,
        None => scope.is_prose = is_sentence,
    }
    scope
}

fn enter(
    source: PageSource,
    at: usize,
    mut scope: Scope,
    is_title: bool,
    lanes: &Lanes,
    found: &mut Found,
) -> Scope {
    let heading = source.outline.lines[at].content;
    let meanings = topic_of(heading);
    if scope.topic == Topic::Phases {
        scope.topic = Topic::Work;
    }
    if let Some(lane) = lanes.get(&at) {
        scope.open(lane, (!is_title).then(|| at..source.outline.section_end(at, scope.level)), found);
    } else if is_title {
        // A file's title says nothing of what is under it.
    } else if meanings.include(Group::Example) {
        scope.topic = Topic::Example;
    } else if meanings.include(Group::Aside) || Group::Log.ends(&normalise(topic_name(heading))) {
        (scope.topic, scope.placement.lane) = (Topic::Aside, None);
    } else if meanings.include(Group::Phases) {
        scope.topic = Topic::Phases;
    } else if is_milestone(heading)
        || scope.placement.milestone.is_none()
            && scope.placement.lane.as_ref().is_none_or(|lane| lane.column.is_none())
    {
        scope.placement.milestone = Some(limits::short_heading(&plain(heading)));
    }
    scope
}

/// Returns a heading without its number, its remark, or what follows a colon.
pub fn topic_name(heading: &str) -> &str {
    let dot = heading.char_indices().take(3).find(|(_, letter)| matches!(letter, '、' | '.'));
    before(before_brackets(dot.map_or(heading, |(at, dot)| &heading[at + dot.len_utf8()..])), COLON)
}

pub fn topic_of(heading: &str) -> Meanings {
    Meanings::of(topic_name(heading))
}

pub fn is_milestone(heading: &str) -> bool {
    let start = heading.trim_start_matches(|letter| !is_letter(letter));
    let start = start[..start.floor_char_boundary(LONGEST_WORD)].to_lowercase();
    let first =
        start.split(|letter: char| !is_letter(letter) || letter.is_ascii_digit()).next().unwrap_or_default();
    Group::Milestone.has(first)
        || Group::Milestone.words().iter().any(|word| !word.is_ascii() && first.contains(word))
}
