//! A page is one parsed file of a board.

use std::sync::Arc;

use super::card::{Card, Origin, PageSource};
use super::flag::{self, Flag};
use super::limits::{self, Tally};
use super::markdown::Span;
use super::markdown::outline::{Kind, Outline};
use super::shape::{self, Column, Found, KnownSections};
use super::status::{Lexicon, StatusSource};
use super::vocabulary::{Group, normalise};
use super::{PassReason, PassedOver, Place, Problem, ProblemKind, ReadingRules, RepoPath, legend};

/// A notice that a program writes the file must be within this many lines of its top.
const NOTICE_LINES: usize = 30;
const EXCERPT: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    ManyTasks,
    OneTask,
}

#[derive(Clone, Debug)]
pub struct Page {
    pub file: RepoPath,
    pub text: Arc<str>,
    pub kind: PageKind,
    /// The lexicon includes the page's own legend.
    pub lexicon: Arc<Lexicon>,
    pub cards: Vec<Card>,
    pub columns: Vec<Column>,
    /// The header lines of the page's tables of tasks, empty ones included.
    pub tables: Vec<usize>,
    pub flags: Vec<Flag>,
    /// The line that says that a program writes this file.
    pub notice: Option<(Place, String)>,
    pub conflicts: Vec<Span>,
    pub problems: Vec<Problem>,
    pub passed_over: Vec<PassedOver>,
    pub tally: Tally,
    pub known_sections: KnownSections,
}

impl Page {
    /// An `earlier` page only saves work, and never changes the result.
    pub fn of_many_tasks(
        file: &RepoPath,
        text: Arc<str>,
        lexicon: &Lexicon,
        rules: &ReadingRules,
        earlier: Option<&Page>,
    ) -> Self {
        let outline = rules.outline(&text);
        let mut lexicon = lexicon.clone();
        let is_legend = legend::read(&outline, &mut lexicon);
        let lexicon = Arc::new(lexicon);
        let source = PageSource { file, outline: &outline, lexicon: &lexicon };
        let earlier = earlier.filter(|page| page.file == *file && page.lexicon == lexicon);
        let found = shape::read_page(source, &is_legend, earlier);
        let first = found.cards.first().map_or(outline.lines.len(), |card| card.lines.start);
        let preamble_end = outline.bytes(first..first).start;
        let mut flags = flag::find(&outline, flag::TEAM_LABEL, 0..outline.lines.len(), preamble_end);
        flags.extend(flag::find(&outline, flag::ROLE_LABEL, 0..first, preamble_end));
        flags.retain(|flag| flag.subject.is_empty());
        let notice = notice(source, first);
        Self { flags, notice, ..Self::of(source, &text, PageKind::ManyTasks, &lexicon, found) }
    }

    /// `folder` is the name of the folder between the board's own and the file, if there is one.
    pub fn of_one_task(
        file: &RepoPath,
        text: Arc<str>,
        lexicon: &Arc<Lexicon>,
        folder: Option<&str>,
    ) -> Self {
        let outline = Outline::of(&text);
        let source = PageSource { file, outline: &outline, lexicon };
        Self::of(source, &text, PageKind::OneTask, lexicon, shape::file::read(source, folder))
    }

    /// Makes the page of a README or a template among task files.
    pub fn of_no_task(file: &RepoPath, text: Arc<str>, lexicon: &Arc<Lexicon>) -> Self {
        let outline = Outline::of(&text);
        let mut found = Found::default();
        found.passed_over.push((0, PassReason::NotATaskFile));
        Self::of(PageSource { file, outline: &outline, lexicon }, &text, PageKind::OneTask, lexicon, found)
    }

    fn of(
        source: PageSource,
        text: &Arc<str>,
        kind: PageKind,
        lexicon: &Arc<Lexicon>,
        mut found: Found,
    ) -> Self {
        let outline = source.outline;
        // This state is given last, so that it has no say in which lines are tasks.
        if let Some(state) = lexicon.without_status {
            for card in found.cards.iter_mut().filter(|card| card.origin == Origin::Nothing) {
                (card.task_mut().state, card.source) = (state, StatusSource::Config);
            }
        }
        let conflicts = outline.conflicts.iter().map(|lines| (ProblemKind::ConflictMarkers, lines.start));
        let unclosed = outline.unclosed.filter(|_| kind == PageKind::ManyTasks);
        let faults = conflicts.chain(unclosed.map(|at| (ProblemKind::UnclosedBlock, at))).chain(found.faults);
        let mut passed = found.passed_over;
        passed.sort_by_key(|(at, _)| *at);
        let passed_over = passed.into_iter().map(|(at, reason)| {
            let line = outline.lines.get(at).map_or("", |line| line.raw.trim());
            PassedOver { place: source.place(at), text: line.chars().take(EXCERPT).collect(), reason }
        });
        Self {
            file: source.file.clone(),
            text: text.clone(),
            kind,
            lexicon: lexicon.clone(),
            cards: found.cards,
            columns: found.columns,
            tables: found.tables,
            flags: Vec::new(),
            notice: None,
            conflicts: outline.conflicts.clone(),
            problems: faults
                .map(|(kind, at)| Problem { kind, place: source.place(at), task: None })
                .collect(),
            passed_over: passed_over.take(limits::PASSED_OVER).collect(),
            tally: found.tally,
            known_sections: KnownSections::of(outline, found.sections),
        }
    }
}

fn notice(source: PageSource, first_card: usize) -> Option<(Place, String)> {
    let lines = source.outline.lines.iter().enumerate().take(first_card.min(NOTICE_LINES));
    let lines = lines.filter(|(_, line)| line.kind != Kind::Code && line.raw.len() <= 1024);
    let lines: Vec<(usize, &str, String)> =
        lines.map(|(at, line)| (at, line.raw, normalise(line.raw))).collect();
    let says = |nth: usize, group: Group| lines.get(nth).is_some_and(|(.., words)| group.occurs_in(words));
    let is_notice = |nth: &usize| {
        let mut near = nth.saturating_sub(1)..=nth + 1;
        says(*nth, Group::GeneratedFile)
            || is_from_data(lines[*nth].1)
            || says(*nth, Group::Generated) && near.any(|near| says(near, Group::DoNotEdit))
    };
    let (at, raw, _) = lines[(0..lines.len()).find(is_notice)?];
    let notice =
        raw.trim().trim_start_matches("<!--").trim_end_matches("-->").trim_matches(['>', ' ', '*', '_']);
    Some((source.place(at), notice.to_owned()))
}

/// Recognises "Generated from state.json". A board generated from a spec does not count, since it
/// was written once and is kept by hand.
fn is_from_data(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let source = line.split_once("generated from ").and_then(|(_, rest)| rest.split(' ').next());
    let ending = source
        .and_then(|source| source.trim_end_matches(|mark: char| !mark.is_alphanumeric()).rsplit_once('.'));
    ending.is_some_and(|(_, ending)| ["json", "jsonl", "db", "sqlite", "toml"].contains(&ending))
}
