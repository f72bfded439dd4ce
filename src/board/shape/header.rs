//! Works out what each column of a table holds, from its header and its first rows.

use crate::board::markdown::inline::{before_brackets, link};
use crate::board::status::Lexicon;
use crate::board::vocabulary::{Group, Key, Meanings, normalise};
use crate::board::{State, id};

/// When a title column is guessed, cells get no credit for more bytes than this.
const TITLE_BYTES: usize = 12;

pub struct Header {
    pub keys: Vec<Option<Key>>,
    pub is_about_tasks: bool,
    /// A header says that the rows are risks, people or the like.
    pub is_about_other_things: bool,
    /// The table sums up tasks by phase, by day or by agent.
    pub is_overview: bool,
    /// A header names the column of titles.
    pub is_described: bool,
}

impl Header {
    pub fn read(labels: &[&str], sample: &[Vec<&str>], lexicon: &Lexicon, is_declared: bool) -> Self {
        let meanings: Vec<Meanings> =
            labels.iter().map(|label| Meanings::of(before_brackets(label))).collect();
        let filled = |column: usize| {
            let cells = sample.iter().filter_map(move |row| Some(row.get(column)?.trim()));
            cells.filter(|cell| !cell.trim_matches(['-', '—']).is_empty())
        };
        let mostly = |column: usize, test: &dyn Fn(&str) -> bool| {
            filled(column).filter(|cell| test(cell)).count() * 3 > filled(column).count() * 2
        };
        let is_id = |cell: &str| id::whole(cell).is_some();
        let is_status = |cell: &str| lexicon.read(cell).state != State::Unknown;
        let mut header = Self::named(labels, &meanings);

        // In `| Task | Summary |` the first may hold IDs, and in `| Phase | Tasks |` the second counts.
        let holds_ids = header.column(Key::Title).is_some_and(|title| mostly(title, &is_id));
        if let Some(title) = header.column(Key::Title) {
            if holds_ids {
                for key in header.keys.iter_mut().filter(|key| **key == Some(Key::Id)) {
                    *key = None;
                }
                header.keys[title] = Some(Key::Id);
            } else if mostly(title, &|cell| !cell.contains(char::is_alphabetic)) {
                header.keys[title] = None;
            }
        }
        let is_titled = header.has(Key::Title);
        header.fill(Key::Status, |at| {
            meanings[at].state().is_none_or(|state| state == State::Done) && mostly(at, &is_status)
        });
        header.fill(Key::Status, |at| meanings[at].include(Group::StatusColumn) && filled(at).any(is_status));
        header.fill(Key::Id, |at| at == 0 && mostly(0, &|cell| is_id(cell) && !id::is_numeric(cell)));
        let has_id = header.has(Key::Id);
        // `| Name | Role | Status |` lists people.
        let is_roster = !is_titled && !has_id && meanings.iter().any(|label| label.role_key().is_some());
        let ends_in_owner = |label: &str| Group::Field(Key::Owner).ends(&normalise(before_brackets(label)));
        header.fill(Key::Owner, |at| meanings[at].include(Group::OwnerColumn) || ends_in_owner(labels[at]));
        header.is_described = header.has(Key::Title) || header.has(Key::Summary);
        let free = (0..labels.len()).rev().filter(|at| header.keys[*at].is_none());
        // The title is in the first unexplained column that holds more than a date or a short name.
        let length = |at: &usize| {
            filled(*at)
                .filter(|cell| cell.contains(char::is_alphabetic))
                .map(str::len)
                .sum::<usize>()
                .min(TITLE_BYTES * sample.len())
        };
        let is_named_task = |at: &usize| Group::Field(Key::Title).ends(&normalise(labels[*at]));
        let unnamed = free
            .max_by_key(|at| (is_named_task(at), length(at)))
            .or(header.column(Key::Scope))
            .or(header.column(Key::Notes));
        // `| Screen | Status |` lists tasks where they have IDs or owners, or are ranked and link to their details.
        let is_assigned = header.has(Key::Owner) && !is_roster
            || header.has(Key::Priority) && filled(0).any(|cell| link(cell).is_some())
            || mostly(0, &|cell| id::leading(cell.trim_start_matches('*')).is_some());
        let subject =
            (header.keys.first() == Some(&None) && header.has(Key::Status) && is_assigned).then_some(0);
        if let Some(title) = header
            .column(Key::Title)
            .or(header.column(Key::Summary))
            .or(unnamed.filter(|_| has_id))
            .or(subject)
            .or(unnamed.or(Some(0)).filter(|_| is_declared))
        {
            header.keys[title] = Some(Key::Title);
        }
        for at in 0..header.keys.len() {
            if header.keys[..at].contains(&header.keys[at]) {
                header.keys[at] = None;
            }
        }
        let is_other =
            meanings.iter().any(|label| label.include(Group::AsideColumn)) && !(is_titled && has_id);
        let is_plausible = is_titled
            || has_id && header.has(Key::Owner)
            || header.column(Key::Status).is_none_or(|status| filled(status).any(is_status));
        header.is_about_other_things = is_other || is_roster;
        header.is_about_tasks = header.has(Key::Title) && !header.is_about_other_things && is_plausible;
        let refers = holds_ids && !header.is_described && header.column(Key::Id) > Some(0);
        header.is_overview = refers || !is_titled && header.column(Key::Milestone) == Some(0);
        header
    }

    /// Assigns keys by the header's words alone.
    fn named(labels: &[&str], meanings: &[Meanings]) -> Self {
        let is_hash = |label: &str| label.trim() == "#";
        let key =
            |(label, meanings): (&&str, &Meanings)| meanings.key().or(is_hash(label).then_some(Key::Id));
        let keys = labels.iter().zip(meanings).map(key).collect();
        let mut header = Self {
            keys,
            is_about_tasks: false,
            is_about_other_things: false,
            is_overview: false,
            is_described: false,
        };
        for (at, label) in labels.iter().enumerate() {
            let part = Meanings::of_label(before_brackets(label)).key().filter(|key| !header.has(*key));
            header.keys[at] = header.keys[at].or(part);
        }
        // In `| # | ID |` the first only counts rows.
        if let Some(number) = labels.iter().position(|label| is_hash(label) || normalise(label) == "序号")
            && header.keys.iter().filter(|key| **key == Some(Key::Id)).count() > 1
        {
            header.keys[number] = None;
        }
        header
    }

    fn column(&self, key: Key) -> Option<usize> {
        self.keys.iter().position(|other| *other == Some(key))
    }

    pub fn has(&self, key: Key) -> bool {
        self.column(key).is_some()
    }

    /// If no column has `key`, gives it to the first free one that `fits`.
    fn fill(&mut self, key: Key, fits: impl Fn(usize) -> bool) {
        if !self.has(key)
            && let Some(at) = (0..self.keys.len()).find(|at| self.keys[*at].is_none() && fits(*at))
        {
            self.keys[at] = Some(key);
        }
    }
}
