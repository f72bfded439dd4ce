//! What each column of a table holds, from its header and its first rows.

use crate::board::markdown::inline::before_brackets;
use crate::board::status::Lexicon;
use crate::board::vocabulary::{Group, Key, Meanings, is_chinese, is_letter, normalise};
use crate::board::{State, id};

pub struct Header {
    pub keys: Vec<Option<Key>>,
    pub is_about_tasks: bool,
    /// Its rows are the project's phases or milestones.
    pub lists_phases: bool,
}

impl Header {
    pub fn read(labels: &[&str], sample: &[Vec<&str>], lexicon: &Lexicon) -> Self {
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
        if let Some(title) = header.column(Key::Title) {
            if mostly(title, &is_id) {
                header.keys.iter_mut().filter(|key| **key == Some(Key::Id)).for_each(|key| *key = None);
                header.keys[title] = Some(Key::Id);
            } else if mostly(title, &|cell| !cell.contains(char::is_alphabetic)) {
                header.keys[title] = None;
            }
        }
        let is_titled = header.has(Key::Title);
        header.fill(Key::Status, |at| {
            meanings[at].state().is_none_or(|state| state == State::Done) && mostly(at, &is_status)
        });
        header.fill(Key::Id, |at| at == 0 && mostly(0, &|cell| is_id(cell) && !id::is_numeric(cell)));
        let has_id = header.has(Key::Id);
        // `| Name | Role | Status |` lists people.
        let is_roster = !is_titled && !has_id && meanings.iter().any(|label| label.role_key().is_some());
        let ends_in_owner = |label: &str| Group::Field(Key::Owner).ends(&normalise(before_brackets(label)));
        header.fill(Key::Owner, |at| meanings[at].include(Group::OwnerColumn) || ends_in_owner(labels[at]));
        let unnamed = header.keys.iter().position(Option::is_none).or(header.column(Key::Notes));
        if let Some(title) =
            header.column(Key::Title).or(header.column(Key::Summary)).or(unnamed.filter(|_| has_id))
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
        header.is_about_tasks = header.has(Key::Title) && !is_other && !is_roster && is_plausible;
        header.lists_phases = !is_titled && header.column(Key::Milestone) == Some(0);
        header
    }

    /// By the header's words alone.
    fn named(labels: &[&str], meanings: &[Meanings]) -> Self {
        let is_hash = |label: &str| label.trim() == "#";
        let key =
            |(label, meanings): (&&str, &Meanings)| meanings.key().or(is_hash(label).then_some(Key::Id));
        let keys = labels.iter().zip(meanings).map(key).collect();
        let mut header = Self { keys, is_about_tasks: false, lists_phases: false };
        for (at, label) in labels.iter().enumerate() {
            let part = key_of_a_part(label).filter(|key| !header.has(*key));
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

    fn has(&self, key: Key) -> bool {
        self.column(key).is_some()
    }

    /// Where no column has `key`, gives it to the first free one that `fits`.
    fn fill(&mut self, key: Key, fits: impl Fn(usize) -> bool) {
        if !self.has(key)
            && let Some(at) = (0..self.keys.len()).find(|at| self.keys[*at].is_none() && fits(*at))
        {
            self.keys[at] = Some(key);
        }
    }
}

/// `Task / Feature`, and `状态 Status`, which says one thing in two languages.
fn key_of_a_part(label: &str) -> Option<Key> {
    let label = before_brackets(label);
    let in_script = |is_wanted: fn(char) -> bool| {
        Meanings::of(
            &label.chars().filter(|letter| !is_letter(*letter) || is_wanted(*letter)).collect::<String>(),
        )
        .key()
    };
    let translated = in_script(is_chinese).filter(|_| in_script(|letter| letter.is_ascii()).is_some());
    translated.or_else(|| label.split(['/', '／', '&']).find_map(|part| Meanings::of(part).key()))
}
