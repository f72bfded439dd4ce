//! Turns cards into tasks: joins a listed task with its details, generates IDs, and resolves
//! dependencies.

use std::collections::HashMap;
use std::mem::discriminant;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::card::{Card, CardKind, Origin};
use super::dependencies::{OtherFiles, Resolver};
use super::layout::{Location, Sources};
use super::page::Page;
use super::{Problem, ProblemKind, State, Task, id};

/// The indices of a page and of a card on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CardIndex {
    pub page: usize,
    pub card: usize,
}

pub struct Joined {
    pub tasks: Vec<Arc<Task>>,
    pub card_indices: Vec<Vec<CardIndex>>,
    /// Maps an ID in lower case to its task's index.
    pub by_id: HashMap<String, usize, RandomState>,
    pub problems: Vec<Problem>,
}

/// Builds the board's tasks. On a board of several files, each file's IDs and titles are its own.
pub fn tasks(pages: &[Arc<Page>], location: &Location, sources: &Sources) -> Joined {
    let prefixes: Vec<String> = pages.iter().map(|page| location.id_prefix(&page.file)).collect();
    let card = |index: &CardIndex| &pages[index.page].cards[index.card];
    let count = pages.iter().map(|page| page.cards.len()).sum();
    let (tasks, card_indices, by_id) = (
        Vec::with_capacity(count),
        Vec::with_capacity(count),
        HashMap::with_capacity_and_hasher(count, RandomState::default()),
    );
    let mut joined = Joined { tasks, card_indices, by_id, problems: Vec::new() };
    for (page, cards) in pages.iter().map(|page| &page.cards).enumerate() {
        for (at, new) in cards.iter().enumerate() {
            let (index, key) = (CardIndex { page, card: at }, key_of(&prefixes[page], new.task.id.as_str()));
            let first = new.has_id().then(|| *joined.by_id.entry(key).or_insert(joined.card_indices.len()));
            match first.and_then(|first| joined.card_indices.get_mut(first)) {
                Some(card_indices) if card_indices.iter().all(|index| are_same_task(card(index), new)) => {
                    card_indices.push(index)
                }
                _ => joined.card_indices.push(vec![index]),
            }
        }
    }
    let mut title_counts: HashMap<(&str, &str), usize> = HashMap::new();
    for at in 0..joined.card_indices.len() {
        let card_indices = &mut joined.card_indices[at];
        let title = card_indices.iter().map(|index| &card(index).task.title).find(|title| !title.is_empty());
        card_indices.sort_by_key(|index| std::cmp::Reverse((card(index).origin, holds_details(card(index)))));
        let cards: Vec<&Card> = card_indices.iter().map(card).collect();
        let mut task = merged(&cards);
        if let Some(title) = title.filter(|title| **title != task.title) {
            Arc::make_mut(&mut task).title.clone_from(title);
        }
        let prefix = prefixes[card_indices[0].page].as_str();
        if task.id.as_str().is_empty() {
            let task = Arc::make_mut(&mut task);
            let nth = title_counts.entry((prefix, &cards[0].task.title)).or_default();
            while task.id.as_str().is_empty() || joined.by_id.contains_key(&key_of(prefix, task.id.as_str()))
            {
                (task.id, task.id_is_generated) = (id::generated(&task.title, *nth), true);
                *nth += 1;
            }
            joined.by_id.insert(key_of(prefix, task.id.as_str()), at);
        }
        if !prefix.is_empty() {
            Arc::make_mut(&mut task).id = format!("{prefix}{}", task.id).into();
        }
        joined.tasks.push(task);
        joined.check_task(at, &cards);
    }
    let others = OtherFiles::of(&joined.tasks, location, sources);
    let mut found = Vec::new();
    for file in joined.card_indices.chunk_by(|one, next| prefixes[one[0].page] == prefixes[next[0].page]) {
        let own = found.len()..found.len() + file.len();
        let mut resolver = Resolver::of(own, &prefixes[file[0][0].page], &others, &sources.archived);
        for card_indices in file {
            let mentions = card_indices.iter().flat_map(|index| &card(index).mentions);
            found.push(resolver.dependencies(&joined, found.len(), mentions));
        }
    }
    for (at, depends_on) in found.into_iter().enumerate().filter(|(_, ids)| !ids.is_empty()) {
        let missing =
            depends_on.iter().filter(|id| !joined.by_id.contains_key(&id.as_str().to_ascii_lowercase()));
        let missing: Vec<ProblemKind> =
            missing.map(|id| ProblemKind::MissingDependency { missing: id.clone() }).collect();
        for kind in missing {
            joined.report(at, kind);
        }
        Arc::make_mut(&mut joined.tasks[at]).depends_on = depends_on;
    }
    joined.merge_missing_statuses();
    joined.find_cycles();
    joined
}

pub fn key_of(prefix: &str, id: &str) -> String {
    let mut key = [prefix, id].concat();
    key.make_ascii_lowercase();
    key
}

fn holds_details(card: &Card) -> bool {
    matches!(card.kind, CardKind::Section | CardKind::File)
}

/// Whether two cards with one ID are a line of an overview and the section or file with that task's
/// details.
fn are_same_task(one: &Card, other: &Card) -> bool {
    let is_related = |a: &str, b: &str| a.contains(b) || b.contains(a);
    discriminant(&one.kind) != discriminant(&other.kind)
        && (holds_details(one) || holds_details(other) || is_related(&one.task.title, &other.task.title))
}

fn merged(cards: &[&Card]) -> Arc<Task> {
    if let [only] = cards {
        return only.task.clone();
    }
    let mut task = Task::clone(&cards[0].task);
    for other in &cards[1..] {
        let theirs = Task::clone(&other.task);
        if holds_details(other) && !holds_details(cards[0]) {
            (task.place, task.span) = (theirs.place, theirs.span);
        }
        task.owner = task.owner.or(theirs.owner);
        task.branch = task.branch.or(theirs.branch);
        task.priority = task.priority.or(theirs.priority);
        task.milestone = if holds_details(other) {
            task.milestone.or(theirs.milestone)
        } else {
            theirs.milestone.or(task.milestone)
        };
        task.exclusive |= theirs.exclusive;
        task.criteria.extend(theirs.criteria);
        task.context.extend(theirs.context);
        task.files.extend(theirs.files);
        task.history.extend(theirs.history);
    }
    task.history.sort_by(|one, other| one.at.cmp(&other.at));
    task.into()
}

impl Joined {
    fn report(&mut self, at: usize, kind: ProblemKind) {
        let task = &self.tasks[at];
        self.problems.push(Problem { kind, place: task.place.clone(), task: Some(task.id.clone()) });
    }

    fn check_task(&mut self, at: usize, cards: &[&Card]) {
        let task = &self.tasks[at];
        let first = self.by_id.get(&task.id.as_str().to_ascii_lowercase()).filter(|first| **first != at);
        let duplicate =
            first.map(|first| ProblemKind::DuplicateId { first: self.tasks[*first].place.clone() });
        let unknown = (task.state == State::Unknown)
            .then(|| ProblemKind::UnknownStatus { text: task.status_text.clone() });
        let disagrees = |card: &&&Card| card.origin >= Origin::Head && card.task.state != task.state;
        let second = cards.iter().find_map(|card| card.contradiction.clone());
        let second = second.or(cards.iter().find(disagrees).map(|card| card.task.status_text.clone()));
        let two = second.map(|second| ProblemKind::TwoStatuses { first: task.status_text.clone(), second });
        for kind in [duplicate, unknown, two].into_iter().flatten() {
            self.report(at, kind);
        }
    }

    /// One rule settles all the tasks with no status, so they are one problem.
    fn merge_missing_statuses(&mut self) {
        let is_missing =
            |problem: &Problem| problem.kind == ProblemKind::UnknownStatus { text: String::new() };
        let count = self.problems.iter().filter(|problem| is_missing(problem)).count();
        if let Some(first) = self.problems.iter_mut().find(|problem| count > 1 && is_missing(problem)) {
            (first.kind, first.task) = (ProblemKind::NoStatuses { count }, None);
            self.problems.retain(|problem| !is_missing(problem));
        }
    }

    /// Searches depth first without recursion, since a chain may be as long as the board.
    fn find_cycles(&mut self) {
        const MOST_CYCLES: usize = 20;
        let mut is_finished = vec![false; self.tasks.len()];
        let mut depth_of: Vec<Option<usize>> = vec![None; self.tasks.len()];
        let mut cycles = Vec::new();
        for start in 0..self.tasks.len() {
            let mut path: Vec<(usize, usize)> =
                if is_finished[start] { Vec::new() } else { vec![(start, 0)] };
            while let Some(&(node, nth)) = path.last() {
                let depth = path.len() - 1;
                (depth_of[node], path[depth].1) = (Some(depth), nth + 1);
                let Some(dependency) = self.tasks[node].depends_on.get(nth) else {
                    (is_finished[node], depth_of[node]) = (true, None);
                    path.pop();
                    continue;
                };
                let next = self
                    .by_id
                    .get(&dependency.as_str().to_ascii_lowercase())
                    .filter(|next| !is_finished[**next]);
                match next.map(|next| (*next, depth_of[*next])) {
                    Some((next, None)) => path.push((next, 0)),
                    Some((next, Some(from))) if cycles.len() < MOST_CYCLES => {
                        cycles.push((
                            next,
                            path[from..].iter().map(|(node, _)| self.tasks[*node].id.clone()).collect(),
                        ));
                    }
                    _ => {}
                }
            }
        }
        for (at, through) in cycles {
            self.report(at, ProblemKind::Cycle { through });
        }
    }
}
