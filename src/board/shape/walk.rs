//! Goes down a file of many tasks, keeping track of the headings, and hands each part to its shape.

use super::{Column, Found, list, section, table};
use crate::board::card::{Lane, Setting, Source};
use crate::board::markdown::inline::{before_brackets, checkbox, plain};
use crate::board::markdown::outline::{Kind, after_bullet};
use crate::board::vocabulary::{Group, LONGEST_WORD, Meanings, is_letter};
use crate::board::{PassReason, id};

/// What the headings above say that the text is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topic {
    #[default]
    Work,
    Aside,
    Example,
}

#[derive(Clone, Default)]
pub struct Scope {
    level: usize,
    pub topic: Topic,
    pub setting: Setting,
}

pub fn walk(source: Source, is_legend: &[bool]) -> Found {
    let lines = &source.outline.lines;
    let title = Some(lines.iter().position(|line| line.level().is_some())).flatten();
    let top_level = title.and_then(|at| lines[at].level());
    let is_lone_title =
        top_level == Some(1) && lines.iter().filter(|line| line.level() == Some(1)).count() == 1;
    let mut found = Found::default();
    let mut scopes = vec![Scope::default()];
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        if let Some(level) = line.level() {
            scopes.retain(|scope| scope.level < level);
        }
        let Some(scope) = scopes.last() else { break };
        at = match line.kind {
            Kind::Item | Kind::Row if is_legend[at] => {
                found.passed_over.push((at, PassReason::Legend));
                at + 1
            }
            _ if is_legend[at] => at + 1,
            Kind::Heading(level) => {
                let is_title = is_lone_title && title == Some(at);
                let end = (!is_title).then(|| section::read(source, at, scope, &mut found)).flatten();
                if end.is_none() {
                    let inner = enter(source, at, Scope { level, ..scope.clone() }, is_title, &mut found);
                    scopes.push(inner);
                }
                end.unwrap_or(at + 1)
            }
            Kind::Item => list::read(source, at, scope, &mut found),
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

fn enter(source: Source, at: usize, mut scope: Scope, is_title: bool, found: &mut Found) -> Scope {
    let heading = source.outline.lines[at].content;
    let meanings = topic_of(heading);
    if let Some(status) = source.lexicon.of_column(heading) {
        let column = (!is_title).then_some(found.columns.len());
        let lines = at..source.outline.section_end(at, scope.level);
        found.columns.extend(column.map(|_| Column { state: status.state, lines }));
        let lane = Lane { state: status.state, source: status.source, text: plain(heading), column };
        (scope.topic, scope.setting.lane) = (Topic::Work, Some(lane));
    } else if is_title {
        // A file's title says nothing of what is under it.
    } else if meanings.include(Group::Example) {
        scope.topic = Topic::Example;
    } else if meanings.include(Group::Aside) {
        (scope.topic, scope.setting.lane) = (Topic::Aside, None);
    } else if is_milestone(heading) || scope.setting.milestone.is_none() && scope.setting.lane.is_none() {
        scope.setting.milestone = Some(plain(heading));
    }
    scope
}

/// The meanings of a heading without its number, its remark, or what follows a colon.
pub fn topic_of(heading: &str) -> Meanings {
    let unnumbered = heading.split_once(['、', '.']).filter(|(number, _)| number.chars().count() <= 2);
    let name = before_brackets(unnumbered.map_or(heading, |(_, name)| name));
    Meanings::of(name.split([':', '：']).next().unwrap_or(name))
}

pub fn is_milestone(heading: &str) -> bool {
    let start = heading.trim_start_matches(|letter| !is_letter(letter));
    let start = start[..start.floor_char_boundary(LONGEST_WORD)].to_lowercase();
    let first =
        start.split(|letter: char| !is_letter(letter) || letter.is_ascii_digit()).next().unwrap_or_default();
    Group::Milestone.words().iter().any(|word| first == *word || !word.is_ascii() && first.contains(word))
}

fn looks_like_task(line: &str) -> bool {
    let item = after_bullet(line).or(line.strip_prefix('#').map(|rest| rest.trim_start_matches(['#', ' '])));
    let text = item.or(line.strip_prefix('|').map(str::trim_start));
    text.is_some_and(|text| checkbox(text).is_some() || id::leading(text).is_some())
}
