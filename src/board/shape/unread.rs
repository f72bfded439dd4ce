//! Finds what looks like tasks and was not read, so that no misreading is silent.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::Found;
use super::sections::Sections;
use super::table::{self, Table};
use crate::board::card::{Card, CardKind, Origin, PageSource};
use crate::board::markdown::Span;
use crate::board::markdown::field::labelled;
use crate::board::markdown::inline::checkbox;
use crate::board::markdown::outline::{Declared, Kind, Line, after_bullet, cells};
use crate::board::vocabulary::{Group, Key, LONGEST_WORD, is_letter, normalise};
use crate::board::{PassReason, ProblemKind, State, id};

/// Fewer lines like tasks in a code block are an example of the format.
const FEWEST_IN_CODE: usize = 3;
const MOST_REPORTED: usize = 20;

/// Returns a line's text without whatever marker it has, also where a renderer would see none.
pub fn unmarked(content: &str) -> &str {
    let first = if content.starts_with('|') {
        cells(content).first().map_or("", |cell| cell.trim())
    } else {
        content
    };
    after_bullet(first).unwrap_or(first).trim_start_matches(['#', ' ', '*'])
}

pub fn looks_like_task(content: &str) -> bool {
    let text = unmarked(content);
    text.len() < content.len() && (checkbox(text).is_some() || id::leading(text).is_some())
}

pub fn account(source: PageSource, sections: &Sections, is_legend: &[bool], found: &mut Found) {
    let (outline, lines) = (source.outline, &source.outline.lines);
    let mut is_explained: Vec<bool> =
        (0..lines.len()).map(|at| is_legend[at] || outline.declared(at) == Declared::Ignored).collect();
    for card in &found.cards {
        for at in card.lines.start..card.own_end {
            // A heading with no status may have been taken for the task where the tasks are in its code blocks.
            is_explained[at] |= card.origin != Origin::Nothing || lines[at].kind != Kind::Code;
        }
    }
    let reasons: HashMap<usize, PassReason> = found.passed_over.iter().copied().collect();
    let ids = LazyCell::new(|| {
        let ids: HashSet<String> =
            found.cards.iter().map(|card| card.task.id.as_str().to_lowercase()).collect();
        let families: HashSet<String> =
            ids.iter().map(|id| id::family(id)).filter(|family| !family.is_empty()).collect();
        (ids, families)
    });
    let is_missing_id = |text: &str| {
        let id = id::leading(text).map(|(id, _)| id.to_lowercase()).filter(|id| id::range(id).is_none());
        id.is_some_and(|id| ids.1.contains(&id::family(&id)) && !ids.0.contains(&id))
    };
    let is_status = |text: &str| {
        labelled(text).is_some_and(|it| {
            it.meanings.key() == Some(Key::Status) && source.lexicon.read(it.value).state != State::Unknown
        })
    };
    let level_above = |at: usize| sections.heading_at_or_above(Some(at)).and_then(|at| lines[at].level());
    let area_level = LazyCell::new(|| {
        let is_bare_box = |card: &&Card| {
            !card.has_id() && card.column.is_none() && checkbox(lines[card.lines.start].content).is_some()
        };
        let boxes: Vec<usize> = found.cards.iter().filter(is_bare_box).map(|card| card.lines.start).collect();
        let (first, last) = (*boxes.first()?, *boxes.last()?);
        let are_areas = boxes.len() * 2 > found.cards.len() && sections.above(first) != sections.above(last);
        level_above(first).filter(|_| are_areas)
    });
    let mut unread = std::mem::take(&mut found.unread);
    let mut at = 0;
    while let Some(line) = lines.get(at).filter(|_| !found.tally.is_over()) {
        let end = match line.kind {
            Kind::Code => {
                (at..lines.len()).find(|next| lines[*next].kind != Kind::Code).unwrap_or(lines.len())
            }
            Kind::Header => table::end_of(outline, at),
            _ => at + 1,
        };
        let is_about = |groups: &[Group]| groups.iter().any(|group| sections.is_under(Some(at), *group));
        let text = unmarked(line.content);
        let is_unread = match (line.kind, reasons.get(&at)) {
            _ if is_explained[at] => false,
            (Kind::Code, _) => {
                let texts = lines[at..end].iter().map(|line| unmarked(line.content));
                let count =
                    texts.filter(|it| checkbox(it).is_some() || is_missing_id(it) || is_status(it)).count();
                count >= if found.cards.is_empty() { 1 } else { FEWEST_IN_CODE.max(found.cards.len() / 4) }
                    && !is_about(&[Group::Example, Group::Aside, Group::Legend])
            }
            (Kind::Header, Some(PassReason::NoStatus | PassReason::Aside)) => {
                let rows = || lines[at + 1..end].iter().filter(|row| row.kind == Kind::Row);
                let has_statuses = || {
                    let table = Table::at(source, at);
                    let is_ranked = table.column(Key::Priority).is_some() && !table.is_about_other_things;
                    table.column(Key::Status).is_some()
                        && (rows().count() > found.cards.len() || is_ranked && !is_about(&[Group::Report]))
                };
                let is_tracked = |row: &&Line| {
                    let is_new = id::leading(unmarked(row.content))
                        .is_some_and(|(id, _)| !id::is_numeric(id) && !ids.0.contains(&id.to_lowercase()));
                    is_new
                        && cells(row.content).iter().any(|cell| {
                            source.lexicon.read(cell).state != State::Unknown && cell.contains(is_letter)
                        })
                };
                let has_new_ids = || {
                    rows().any(|row| is_missing_id(unmarked(row.content)))
                        || rows().filter(is_tracked).count() > 1
                            && Table::at(source, at).column(Key::Milestone) != Some(0)
                };
                // A summary cannot have more rows than there are tasks.
                (has_statuses() || has_new_ids() && !is_about(&[Group::Report])) && !is_about(&[Group::Aside])
            }
            // Among checklists by area, "Rules" or "Templates" may be one more area of the product.
            (Kind::Item, Some(PassReason::Example | PassReason::Checks)) => {
                let is_one_word =
                    |at: usize| lines[at].level().is_some() && !normalise(lines[at].content).contains(' ');
                checkbox(text).is_some_and(|(mark, title)| mark == " " && !id::is_pattern(title))
                    && sections.above(at).is_some_and(is_one_word)
                    && area_level.is_some_and(|level| level_above(at) == Some(level))
                    && !is_about(&[Group::Criteria])
            }
            (Kind::Text, _) => {
                checkbox(text)
                    .is_some_and(|(mark, rest)| [" ", "x", "X"].contains(&mark) && rest.contains(is_letter))
                    && !is_about(&[Group::Example, Group::Criteria])
            }
            (Kind::Heading(_), None) => {
                is_missing_id(text)
                    && !found.has_cards(at..outline.section_end(at, line.level().unwrap_or(1)))
                    && !is_about(&[Group::Example, Group::Aside])
            }
            _ => false,
        };
        unread.extend(is_unread.then_some(at..end));
        at = end;
    }
    unread.extend(beside_columns(source, sections, found).into_iter().map(|(lines, _)| lines));
    unread.extend(lists_left_out(source, sections, found, &is_explained));
    unread.sort_by_key(|lines| lines.start);
    let mut merged: Vec<Span> = Vec::new();
    for lines in unread {
        match merged.last_mut() {
            Some(last) if !found.has_cards(last.end..lines.start) => last.end = last.end.max(lines.end),
            _ => merged.push(lines),
        }
    }
    let problem =
        |lines: Span| (ProblemKind::Unread { last_line: outline.trimmed_end(lines.clone()) }, lines.start);
    let is_empty =
        merged.is_empty() && found.cards.is_empty() && found.columns.is_empty() && found.tables.is_empty();
    found.faults.extend(merged.into_iter().take(MOST_REPORTED).map(problem));
    let is_text = |at: &usize| {
        let is_title = lines[*at].level().is_some_and(|level| level <= 2);
        let is_flag = crate::board::flag::is_named_in(lines[*at].content);
        // Rules that ignore every task leave a board that only seems empty.
        let is_hidden = outline.declared(*at) == Declared::Ignored
            && matches!(lines[*at].kind, Kind::Item | Kind::Row | Kind::Heading(2..))
            && (outline.declared(0) == Declared::Ignored || looks_like_task(lines[*at].raw.trim()));
        is_hidden
            || !is_explained[*at]
                && !is_title
                && !is_flag
                && !matches!(lines[*at].kind, Kind::Comment | Kind::FrontMatter)
                && lines[*at].content.contains(is_letter)
    };
    if is_empty && let Some(first) = (0..lines.len()).find(is_text) {
        found.faults.push((ProblemKind::NoTasks { last_line: outline.trimmed_end(0..lines.len()) }, first));
    }
}

/// Returns the lists in sections that have no tasks, and are columns or are named like sections that have some.
fn lists_left_out(
    source: PageSource,
    sections: &Sections,
    found: &Found,
    is_explained: &[bool],
) -> Vec<Span> {
    let outline = source.outline;
    let name = |section: &Span| {
        let line = &outline.lines[section.start];
        let words = normalise(&line.content[..line.content.floor_char_boundary(LONGEST_WORD)]);
        let first =
            words.split([' ', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9']).next().unwrap_or_default();
        (line.level(), first.to_owned())
    };
    let is_card = |section: &Span| found.has_cards(section.start..section.start + 1);
    let list = |section: &Span| {
        let own = section.start + 1..outline.next_heading(section.start);
        let first = own
            .clone()
            .find(|at| outline.lines[*at].kind != Kind::Blank)
            .filter(|at| outline.lines[*at].kind == Kind::Item)?;
        let items =
            own.clone().filter(|at| outline.lines[*at].kind == Kind::Item && outline.lines[*at].indent == 0);
        let is_passed = found.passed_over.iter().any(|(at, _)| *at == first);
        (items.count() > 1 && !is_explained[first] && !is_passed).then_some(first..own.end)
    };
    let without_tasks = sections
        .headings()
        .filter(|section| !found.has_cards(section.clone()) && !is_explained[section.start]);
    let with_tasks = LazyCell::new(|| {
        sections
            .headings()
            .filter(|it| found.has_cards(it.clone()) && !is_card(it))
            .map(|it| name(&it))
            .collect::<HashSet<_>>()
    });
    let is_for_tasks = |section: &Span| {
        let is_column = found.column_at(section.start).is_some_and(|column| column.state != State::Done);
        let name = name(section);
        (is_column || !name.1.is_empty() && with_tasks.contains(&name))
            && ![Group::Aside, Group::Example, Group::Report, Group::Criteria]
                .iter()
                .any(|it| sections.is_under(Some(section.start), *it))
    };
    without_tasks.take(MOST_REPORTED * 10).filter(is_for_tasks).filter_map(|section| list(&section)).collect()
}

/// Returns the sections beside the columns that have no tasks, and hold what the columns' tasks are written as. The
/// flag is set where those have the same fields too.
pub fn beside_columns(source: PageSource, sections: &Sections, found: &Found) -> Vec<(Span, bool)> {
    let lines = &source.outline.lines;
    let in_columns = || found.cards.iter().filter(|card| card.column.is_some());
    let Some(model) = in_columns().next().filter(|_| in_columns().count() * 2 > found.cards.len()) else {
        return Vec::new();
    };
    let levels: HashSet<_> =
        found.columns.iter().filter_map(|column| lines[column.lines.start].level()).collect();
    let first_label = |at: usize| {
        let mut below = lines[at + 1..source.outline.next_heading(at)].iter();
        below.find(|line| line.is_prose()).and_then(|line| labelled(line.content)).map(|it| it.label)
    };
    let likeness = |at: usize| match model.kind {
        CardKind::Section if lines[at].kind == lines[model.lines.start].kind => {
            (first_label(at) == first_label(model.lines.start)).then_some(first_label(at).is_some())
        }
        CardKind::Row(header) if lines[at].kind == Kind::Header => {
            let first = |at: usize| cells(lines[at].content).first().map(|cell| cell.trim());
            (first(at) == first(header)).then(|| Table::at(source, at).column(Key::Title).is_some())
        }
        _ => None,
    };
    let is_apart = |section: &Span| {
        lines[section.start].level().is_some_and(|level| levels.contains(&level))
            && source.outline.declared(section.start) != Declared::Ignored
            && !found.has_cards(section.clone())
            && found.column_at(section.start).is_none()
            && ![Group::Aside, Group::Example, Group::Report, Group::Legend]
                .iter()
                .any(|it| sections.is_under(Some(section.start), *it))
    };
    let alike =
        |section: Span| Some((section.clone(), (section.start + 1..section.end).filter_map(likeness).max()?));
    sections.headings().filter(is_apart).filter_map(alike).collect()
}
