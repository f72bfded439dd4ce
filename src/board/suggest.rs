//! Suggests rules for a line or a problem. Each is tried on the board first, so that it does what it is offered for.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::card::Origin;
use super::declared::{WITHIN, names_files};
use super::markdown::inline::before_brackets;
use super::markdown::outline::{Declared, Kind};
use super::page::PageKind;
use super::shape::label;
use super::{Board, Doubt, Place, Problem, ProblemKind, ReadingRules, RepoPath, Rule, patterns};

/// A reading that needs more rules than this to confirm it is taught part by part.
const MOST_CONFIRMING_RULES: usize = 8;
const MOST_KINDS_OF_LINE: usize = 6;

/// Rules to add, and how many tasks the board has with them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub rules: Vec<Rule>,
    pub tasks: usize,
}

/// How one file reads with some more rules.
struct Trial {
    suggestion: Suggestion,
    /// These are the first lines of the file's tasks, counted from 1.
    starts: BTreeSet<usize>,
    unsettled: Vec<[usize; 2]>,
}

impl Trial {
    /// Returns the first of these lines that is still unread or doubtful.
    fn first_unsettled(&self, [first, last]: [usize; 2]) -> Option<usize> {
        self.unsettled
            .iter()
            .find(|[from, to]| *from <= last && first <= *to)
            .map(|[from, _]| first.max(*from))
    }
}

fn on_line(place: &Place, line: usize) -> Place {
    Place { file: place.file.clone(), line }
}

impl Board {
    pub fn rules(&self) -> &ReadingRules {
        &self.sources.rules
    }

    /// Returns the `unread` or `doubtful` problem that covers this line.
    pub fn reading_problem_at(&self, place: &Place) -> Option<&Problem> {
        self.problems.iter().find(|problem| {
            problem.place.file == place.file
                && problem.lines().is_some_and(|[first, last]| (first..=last).contains(&place.line))
        })
    }

    /// Tells whether patterns apply to the file, which they do not where it is one task.
    pub fn takes_patterns(&self, place: &Place) -> bool {
        self.page(&place.file).is_some_and(|page| page.kind == PageKind::ManyTasks)
    }

    /// Returns the lines that a pattern names, whatever the other rules say.
    fn named_by(&self, rule: &Rule) -> impl Iterator<Item = Place> {
        let alone: ReadingRules = [rule.clone()].into_iter().collect();
        self.pages.iter().filter(|page| page.kind == PageKind::ManyTasks).flat_map(move |page| {
            let declared = (1..).zip(alone.outline(&page.text).declared);
            declared
                .filter(|(_, it)| *it != Declared::Nothing)
                .map(|(line, _)| Place { file: page.file.clone(), line })
        })
    }

    /// A word of `statuses` may wait for a task to reach its state, and an ignored file is not read. Neither counts.
    pub fn is_unmatched(&self, rule: &Rule) -> bool {
        match rule {
            Rule::Status(..) => false,
            Rule::Ignore(pattern) if names_files(pattern) => false,
            _ => self.named_by(rule).next().is_none(),
        }
    }

    /// Returns the rule that leaves out one file of a board of several.
    pub fn suggest_ignoring_file(&self, file: &RepoPath) -> Option<Suggestion> {
        let tasks = self.tasks.iter().filter(|task| task.place.file != *file).count();
        (*file != self.location.path && names_files(file.as_str()) && !self.rules().ignores_file(file))
            .then(|| Suggestion { rules: vec![Rule::Ignore(file.to_string())], tasks })
    }

    /// Returns the board's own patterns that name this line.
    pub fn rules_at(&self, place: &Place) -> Vec<Rule> {
        let mut rules = self.rules().list();
        rules.retain(|rule| !matches!(rule, Rule::Status(..)) && self.named_by(rule).any(|it| it == *place));
        rules
    }

    /// Returns a rule of `read.ignore` that hides every line which this rule would make a task.
    pub fn rule_hiding(&self, rule: &Rule) -> Option<Rule> {
        let key = |place: Place| (place.file, place.line);
        let wanted: BTreeSet<_> = self.named_by(rule).map(key).collect();
        let hides = |other: &Rule| {
            matches!(other, Rule::Ignore(_)) && wanted.is_subset(&self.named_by(other).map(key).collect())
        };
        self.rules().list().into_iter().filter(|_| matches!(rule, Rule::Tasks(_))).find(hides)
    }

    fn trial(&self, place: &Place, rules: Vec<Rule>) -> Trial {
        let mut all = self.rules().list();
        all.retain(|old| !rules.iter().any(|new| new.overlaps(old)));
        let board = self.with_patterns(all.into_iter().chain(rules.clone()).collect());
        let cards = board.page(&place.file).into_iter().flat_map(|page| &page.cards);
        let problems = board.problems.iter().filter(|problem| problem.place.file == place.file);
        Trial {
            starts: cards.map(|card| card.lines.start + 1).collect(),
            unsettled: problems.filter_map(Problem::lines).collect(),
            suggestion: Suggestion { rules, tasks: board.tasks.len() },
        }
    }

    /// Returns the rules that could make the line a task. In a column the widest come first, since its tasks move.
    fn task_rules(&self, place: &Place) -> Vec<Rule> {
        let Some(page) = self.page(&place.file).filter(|_| self.takes_patterns(place)) else {
            return Vec::new();
        };
        let outline = self.outline(page);
        let mut patterns = patterns::like(&outline, place.line - 1);
        if page.columns.iter().any(|column| column.lines.contains(&(place.line - 1))) {
            patterns.sort_by_key(|pattern| pattern.contains(WITHIN));
        }
        patterns.extend(outline.lines.get(place.line - 1).and_then(patterns::exactly));
        patterns.into_iter().map(Rule::Tasks).collect()
    }

    fn ignore_rules(&self, place: &Place) -> Vec<Rule> {
        let page = self.page(&place.file).filter(|_| self.takes_patterns(place));
        let patterns = page.map(|page| patterns::leaving_out(&self.outline(page), place.line - 1));
        patterns.into_iter().flatten().map(Rule::Ignore).collect()
    }

    fn trials(&self, place: &Place, rules: Vec<Rule>) -> Vec<Trial> {
        let is_new =
            |(at, rule): &(usize, &Rule)| !rules[..*at].contains(rule) && !self.rules().list().contains(rule);
        rules
            .iter()
            .enumerate()
            .filter(is_new)
            .map(|(_, rule)| self.trial(place, vec![rule.clone()]))
            .collect()
    }

    /// Returns the ways to say "things like this are tasks", the likeliest first.
    pub fn suggest_tasks(&self, place: &Place) -> Vec<Suggestion> {
        let Some(outline) = self.page(&place.file).map(|page| self.outline(page)) else { return Vec::new() };
        let kind = outline.lines.get(place.line - 1).map(|line| line.kind);
        // A table's first task is two lines below its header.
        let reach = if matches!(kind, Some(Kind::Header | Kind::Divider)) { 2 } else { 0 };
        let mut trials = self.trials(place, self.task_rules(place));
        trials.retain(|trial| trial.starts.range(place.line..=place.line + reach).next().is_some());
        if let Some([first, last]) = self.reading_problem_at(place).and_then(Problem::lines) {
            trials.sort_by_key(|trial| Reverse(trial.starts.range(first..=last).count()));
        }
        trials.into_iter().map(|trial| trial.suggestion).collect()
    }

    /// Returns the ways to say "this holds no tasks" that differ in their outcome, the line's own section first.
    pub fn suggest_ignoring(&self, place: &Place) -> Vec<Suggestion> {
        let mut kept: Vec<Trial> = Vec::new();
        for trial in self.trials(place, self.ignore_rules(place)) {
            let is_repeat =
                kept.iter().any(|it| it.starts == trial.starts && it.unsettled == trial.unsettled);
            let names_line = |rule: &Rule| self.named_by(rule).any(|it| it == *place);
            let empties_board = trial.suggestion.tasks == 0 && !kept.is_empty();
            if !is_repeat && !empties_board && trial.suggestion.rules.iter().all(names_line) {
                kept.push(trial);
            }
        }
        kept.into_iter().map(|trial| trial.suggestion).collect()
    }

    /// Returns the rules that keep the tasks as they are, and settle the problem.
    pub fn suggest_confirming(&self, problem: &Problem) -> Option<Suggestion> {
        let (place, lines) = (&problem.place, problem.lines()?);
        if !self.takes_patterns(place) {
            return self.suggest_ignoring_file(&place.file).filter(|it| it.tasks == self.tasks.len());
        }
        let mut best = self.trial(place, Vec::new());
        let wanted = best.starts.clone();
        for _ in 0..MOST_CONFIRMING_RULES {
            // To declare some lines can cost others the guess that made them tasks.
            let lost = wanted.difference(&best.starts).next().copied();
            let Some(from) = lost.or(best.first_unsettled(lines)) else { break };
            let task = lost.or(wanted.range(from..=lines[1]).next().copied());
            let rules = match task {
                Some(line) => self.task_rules(&on_line(place, line)),
                None => {
                    // A rule for the whole part still holds when the part grows.
                    let mut rules = self.ignore_rules(&on_line(place, from));
                    let last = on_line(place, lines[1]);
                    rules.sort_by_cached_key(|rule| !self.named_by(rule).any(|it| it == last));
                    rules
                }
            };
            let with = |rule: Rule| self.trial(place, [best.suggestion.rules.clone(), vec![rule]].concat());
            let trials = rules.into_iter().filter(|rule| !best.suggestion.rules.contains(rule)).map(with);
            best = trials.filter(|trial| trial.starts.is_subset(&wanted)).min_by_key(|trial| {
                (Reverse(trial.starts.len()), Reverse(trial.first_unsettled(lines).unwrap_or(usize::MAX)))
            })?;
        }
        (best.starts == wanted && best.first_unsettled(lines).is_none()).then_some(best.suggestion)
    }

    /// Returns the rule that settles the problem by the other reading.
    pub fn suggest_correcting(&self, problem: &Problem) -> Option<Suggestion> {
        let first = |suggestions: Vec<Suggestion>| suggestions.into_iter().next();
        match problem.kind {
            ProblemKind::Doubtful { doubt: Doubt::MayBeNoTasks, .. } => {
                first(self.suggest_ignoring(&problem.place))
            }
            ProblemKind::Doubtful { doubt: Doubt::HeadingsMayBeTasks, .. } => {
                first(self.suggest_tasks(&problem.place))
            }
            _ => self.likely_tasks(problem).into_iter().find_map(|place| first(self.suggest_tasks(&place))),
        }
    }

    /// Returns the first line of each kind in a problem's lines, in the order in which they may be tasks.
    fn likely_tasks(&self, problem: &Problem) -> Vec<Place> {
        let (Some(page), Some([first, last])) = (self.page(&problem.place.file), problem.lines()) else {
            return Vec::new();
        };
        let outline = self.outline(page);
        let mut kinds: HashMap<_, (usize, usize)> = HashMap::new();
        let mut latest = None;
        for (number, line) in (1..).zip(&outline.lines).take(last).skip(first - 1) {
            let lead = patterns::numbered_lead(line).filter(|_| line.kind != Kind::Header);
            let is_other = match line.kind {
                Kind::Heading(_) if matches!(problem.kind, ProblemKind::Doubtful { .. }) => true,
                Kind::Heading(_) => number == first && last > first && lead.is_none(),
                Kind::Text | Kind::Code => lead.is_none(),
                _ => false,
            };
            if !matches!(line.kind, Kind::Row | Kind::Divider) {
                latest = patterns::marker(line).filter(|_| !is_other).map(|marker| (marker, lead));
            }
            if let Some(kind) = &latest {
                kinds.entry(kind.clone()).or_insert((number, 0)).1 += 1;
            }
        }
        let mut kinds: Vec<(usize, usize)> = kinds.into_values().collect();
        // An unread part starts with what looks like a task, and a file with no task starts with anything.
        let is_whole_file = matches!(problem.kind, ProblemKind::NoTasks { .. });
        kinds.sort_by_key(|(line, count)| (Reverse(if is_whole_file { *count } else { 0 }), *line));
        kinds.into_iter().take(MOST_KINDS_OF_LINE).map(|(line, _)| on_line(&problem.place, line)).collect()
    }

    /// Returns the word on this line that a state could be given to. It is empty for a task with no status.
    pub fn status_word_at(&self, place: &Place) -> Option<String> {
        let (page, at) = (self.page(&place.file)?, place.line.checked_sub(1)?);
        if let Some(card) = page.cards.iter().rfind(|card| card.lines.contains(&at)) {
            let word = Some(before_brackets(&card.word).trim()).filter(|word| !word.is_empty());
            return Some(
                if card.origin == Origin::Nothing { "" } else { word.unwrap_or(&card.word) }.to_owned(),
            );
        }
        let outline = self.outline(page);
        patterns::name(outline.lines.get(at).filter(|line| line.level().is_some() || label(line).is_some())?)
    }
}
