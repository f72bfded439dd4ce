//! Merges one file as a sequence of plain lines and whole cards.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::Versions;
use super::align::{Item, Step, align, are_alike};
use super::card::{self, CardText};
use super::files::Grain;
use super::version::{TaskKey, Version};
use super::wanted::Wanted;
use crate::board::RepoPath;
use crate::board::card::CardKind;
use crate::board::layout::markdown_stem;
use crate::board::markdown::line_end::{line_end, whole_lines};

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Unit<'a> {
    /// The line is without its end.
    Line(&'a str),
    /// The number tells apart the cards of one task in one file.
    Card(&'a TaskKey, usize),
    /// A table with a column per state is one unit, since its tasks share their lines.
    Grid(usize),
}

impl Item for Unit<'_> {
    fn is_anchor(&self) -> bool {
        matches!(self, Self::Line(line) if line.chars().any(char::is_alphanumeric))
    }

    fn became(&self, new: &Self) -> bool {
        matches!((self, new), (Self::Line(old), Self::Line(new)) if are_alike(old, new))
    }
}

/// One version of the file.
#[derive(Default)]
struct Units<'a> {
    order: Vec<Unit<'a>>,
    /// Holds the lines of each unit in `order`, with their ends.
    lines: Vec<Vec<&'a str>>,
    cards: HashMap<Unit<'a>, CardText<'a>>,
}

impl<'a> Units<'a> {
    fn of(version: &'a Version, file: Option<&'a (RepoPath, Arc<str>)>) -> Self {
        let Some((path, text)) = file else { return Self::default() };
        let lines: Vec<&str> = whole_lines(text.trim_start_matches(BOM)).collect();
        let (mut starts, mut counts) = (BTreeMap::new(), HashMap::new());
        for (key, (_, card)) in version.cards().filter(|(_, (page, _))| page.file == *path) {
            let count = counts.entry(key).or_insert(0);
            *count += 1;
            let (start, end) = match card.kind {
                CardKind::Cell(header) => (header, card.lines.end),
                CardKind::File => (0, lines.len()),
                _ => (card.lines.start, card.own_end),
            };
            let known = starts.entry(start).or_insert((end, Unit::Card(key, *count), card));
            known.0 = known.0.max(end);
        }
        let (mut units, mut at, mut grids) = (Self::default(), 0, 0);
        while at < lines.len() {
            let (end, unit) = match starts.get(&at) {
                Some(&(end, mut unit, card)) => {
                    let next = starts.range(at + 1..).next().map_or(lines.len(), |(next, _)| *next);
                    let end = end.min(next).min(lines.len()).max(at + 1);
                    if matches!(card.kind, CardKind::Cell(_)) {
                        (unit, grids) = (Unit::Grid(grids), grids + 1);
                    }
                    units.cards.insert(unit, CardText { page: text, card, lines: lines[at..end].to_vec() });
                    (end, unit)
                }
                None => (at + 1, Unit::Line(card::bare(lines[at]))),
            };
            units.order.push(unit);
            units.lines.push(lines[at..end].to_vec());
            at = end;
        }
        units
    }

    fn part(&self, range: std::ops::Range<usize>) -> Vec<Placed<'a>> {
        range.map(|at| Placed { unit: self.order[at], line: self.lines[at][0] }).collect()
    }
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    unit: Unit<'a>,
    /// This is the unit's first line, with its end.
    line: &'a str,
}

/// `files` has a file on both sides.
pub fn merge(
    versions: &Versions<Version>,
    files: Versions<Option<&(RepoPath, Arc<str>)>>,
    wanted: &Wanted,
    grain: Grain,
) -> String {
    let units = Versions {
        base: Units::of(&versions.base, files.base),
        ours: Units::of(&versions.ours, files.ours),
        theirs: Units::of(&versions.theirs, files.theirs),
    };
    let texts = files.map(|file| file.map_or("", |(_, text)| &**text));
    let has_tasks = !units.ours.cards.is_empty() || !units.theirs.cards.is_empty();
    if grain == Grain::File && has_tasks {
        let known: HashSet<&Unit> = units.base.order.iter().chain(&units.theirs.order).collect();
        let new = units.ours.order.iter().filter(|unit| unit.is_anchor() && !known.contains(unit));
        return with_quote(
            texts.theirs,
            new.filter_map(|unit| if let Unit::Line(line) = unit { Some(*line) } else { None }),
        );
    }
    // A tool's configuration must not have one key twice.
    let keeps_both = files.theirs.is_some_and(|(path, _)| markdown_stem(path.file_name()).is_some());
    let mut lines = Vec::new();
    for placed in arrange(&units, wanted, keeps_both) {
        let cards = units.each(|units| units.cards.get(&placed.unit));
        match placed.unit {
            Unit::Line(_) => lines.push(placed.line.to_owned()),
            Unit::Card(..) => lines.extend(card::merge(cards, grain == Grain::Line)),
            Unit::Grid(_) => lines.extend(card::merge(cards, false)),
        }
    }
    joined(&lines, texts)
}

/// Returns the units in their merged order, with each card that is wanted once.
fn arrange<'a>(units: &Versions<Units<'a>>, wanted: &Wanted, keeps_both: bool) -> Vec<Placed<'a>> {
    let steps = align(units.each(|units| &units.order[..]));
    let (mut moved_by_us, mut moved_by_them) = (HashSet::new(), HashSet::new());
    for step in &steps {
        if let Step::Added { ours, theirs } = step {
            moved_by_us.extend(units.ours.order[ours.clone()].iter().copied());
            moved_by_them.extend(units.theirs.order[theirs.clone()].iter().copied());
        }
    }
    let task = |unit: &Unit| if let Unit::Card(key, _) = unit { wanted.0.get(*key) } else { None };
    let is_wanted = |unit: &Unit| !matches!(unit, Unit::Card(..)) || task(unit).is_some();
    let goes_our_way = |unit: &Unit| {
        let is_ours = !moved_by_them.contains(unit) || task(unit).is_some_and(|task| task.has_our_state);
        moved_by_us.contains(unit) && is_ours
    };
    let kept = |run: Vec<Placed<'a>>, is_ours: bool| {
        let stays =
            |unit: &Unit| matches!(unit, Unit::Line(_)) || is_wanted(unit) && goes_our_way(unit) == is_ours;
        let left: Vec<Placed> = run.iter().filter(|placed| stays(&placed.unit)).copied().collect();
        // The gap that came with a card goes with it.
        let is_gap = left.len() < run.len() && left.iter().all(|placed| placed.line.trim().is_empty());
        if is_gap { Vec::new() } else { left }
    };
    let mut order = Vec::new();
    for step in steps {
        match step {
            Step::Added { ours, theirs } => {
                let ours = kept(units.ours.part(ours), true);
                let theirs = kept(units.theirs.part(theirs), false);
                let shared = shared_opening(units, &ours, &theirs, order.is_empty());
                order.extend(theirs.into_iter().chain(ours.into_iter().skip(shared)));
            }
            Step::Old { base, ours, theirs } => {
                let old = units.base.part(base..base + 1)[0];
                let ours = ours.map(|at| units.ours.part(at..at + 1)[0]);
                let theirs = theirs.map(|at| units.theirs.part(at..at + 1)[0]);
                let unit = &old.unit;
                if matches!(unit, Unit::Line(_)) {
                    order.extend(merged_line(old, ours, theirs, keeps_both));
                    continue;
                }
                let is_changed = units.each(|units| units.cards.get(unit).map(CardText::bare)).is_conflict();
                let is_kept = ours.and(theirs).is_some()
                    || is_changed
                    || task(unit).is_some_and(|task| task.is_revived);
                let is_moved = moved_by_us.contains(unit) || moved_by_them.contains(unit);
                order.extend((is_kept && !is_moved && is_wanted(unit)).then_some(old));
            }
        }
    }
    order
}

/// Counts the lines at the start of our addition that theirs has already, and that are needed only
/// once: a new file's title, a table's header, the gap before a list.
fn shared_opening(units: &Versions<Units>, ours: &[Placed], theirs: &[Placed], is_at_top: bool) -> usize {
    let shared = ours.iter().zip(theirs).take_while(|(one, other)| one.unit == other.unit).count();
    let is_listed = |placed: Option<&Placed>, units: &Units| {
        let card = placed.and_then(|placed| units.cards.get(&placed.unit));
        card.is_some_and(|text| matches!(text.card.kind, CardKind::Row(_)))
    };
    let goes_on = is_listed(ours.get(shared), &units.ours) && is_listed(theirs.last(), &units.theirs);
    if is_at_top
        || goes_on
        || shared == ours.len().min(theirs.len())
            && ours[..shared].iter().any(|placed| placed.unit.is_anchor())
    {
        shared
    } else {
        0
    }
}

/// A line that both sides rewrote is kept in both forms, unless one holds all of the other.
fn merged_line<'a>(
    old: Placed<'a>,
    ours: Option<Placed<'a>>,
    theirs: Option<Placed<'a>>,
    keeps_both: bool,
) -> Vec<Placed<'a>> {
    let changed = [theirs, ours].map(|side| side.filter(|side| side.unit != old.unit));
    match changed {
        [None, None] => ours
            .and(theirs)
            .map(|_| if ours.is_some_and(|ours| ours.line != old.line) { ours } else { theirs })
            .into_iter()
            .flatten()
            .collect(),
        [Some(theirs), Some(ours)] if !keeps_both || theirs.line.contains(ours.line.trim()) => vec![theirs],
        [Some(theirs), Some(ours)] if ours.line.contains(theirs.line.trim()) => vec![ours],
        _ => changed.into_iter().flatten().collect(),
    }
}

/// Joins the lines, and merges what belongs to the whole file: its BOM, its line ends and its last one.
fn joined(lines: &[String], texts: Versions<&str>) -> String {
    let ends = texts.map(line_end);
    let is_converted = ends.ours != ends.theirs;
    let mut text = texts.map(|text| if text.starts_with(BOM) { BOM } else { "" }).pick().to_owned();
    for line in lines {
        let bare = card::bare(line);
        text += bare;
        text += if is_converted || bare.len() == line.len() { ends.pick() } else { &line[bare.len()..] };
    }
    if texts.map(|text| !text.is_empty() && !text.ends_with(['\n', '\r'])).pick() {
        text.truncate(card::bare(&text).len());
    }
    text
}

/// Adds lines to the end of a text as a block quote, in which they are no task, field or flag.
pub fn with_quote<'l>(text: &str, lines: impl Iterator<Item = &'l str>) -> String {
    let end = line_end(text);
    let quote: String = lines.flat_map(|line| ["> ", line, end]).collect();
    let gap = if text.ends_with(['\n', '\r']) { 1 } else { 2 };
    if quote.is_empty() { text.to_owned() } else { format!("{text}{}{quote}", end.repeat(gap)) }
}
