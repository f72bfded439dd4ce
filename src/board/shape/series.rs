//! Decides for all headings that look alike, and not for each alone, whether they are the tasks or only group them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::board::markdown::Span;
use crate::board::markdown::inline::plain;
use crate::board::vocabulary::{Group, LONGEST_WORD, is_letter};
use crate::board::{Doubt, id};

/// Two readings are a close call if the weights of an average heading differ by no more than this.
const CLOSE: f32 = 0.6;
/// The board's own count of its tasks adds this much to the reading that agrees with it.
const COUNT_AGREES: f32 = 1.0;

/// A few headings with nothing but a mark are no tasks beside this many times more of another form.
const FAR_MORE: usize = 5;

/// How a heading starts. Headings of one level that start alike are a series.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lead {
    /// An ID such as `T7` or `SEC-15`. Siblings may have IDs of unlike families.
    Id,
    /// One letter and a number, which also names parts and milestones, as `M1` does.
    Letter(char),
    /// A word for a task and a number, as in `Task 3`.
    TaskWord,
    /// Another word and a number, as in `Phase 3`.
    Word(String),
    /// This holds how many parts the number has.
    Number(usize),
    /// Plain headings are a series only under one heading, or in the columns.
    Plain(Option<usize>),
}

impl Lead {
    /// `group` names the headings that a plain one goes with.
    pub fn of(heading: &str, id: Option<&str>, group: Option<usize>) -> Self {
        if let Some(id) = id.filter(|id| id.len() > 1 && !id::is_numeric(id)) {
            return match id.to_ascii_lowercase().as_bytes() {
                [letter, b'0'..=b'9', rest @ ..] if *letter != b't' && rest.len() < 2 => {
                    Self::Letter(char::from(*letter))
                }
                _ => Self::Id,
            };
        }
        let start = plain(&heading[..heading.floor_char_boundary(LONGEST_WORD)]).to_lowercase();
        let start = start.trim_start_matches(|mark| !is_letter(mark));
        let rest = start.trim_start_matches(char::is_alphabetic);
        let word = &start[..start.len() - rest.len()];
        match id {
            Some(id) if word.is_empty() => Self::Number(id.split('.').count()),
            _ if !word.is_empty()
                && rest.trim_start_matches([' ', '#']).starts_with(|it: char| it.is_ascii_digit()) =>
            {
                if Group::IdWord.has(word) || Group::TaskWord.has(word) {
                    Self::TaskWord
                } else {
                    Self::Word(word.to_owned())
                }
            }
            _ => Self::Plain(group),
        }
    }
}

/// What a section's own text starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Nothing,
    Prose,
    PlainBullets,
    /// The items are bold, or have statuses of their own.
    MarkedBullets,
}

/// One heading, and what speaks for its being a task.
#[derive(Clone, Debug)]
pub struct Heading {
    pub lines: Span,
    pub level: usize,
    pub lead: Lead,
    /// Taken alone, the heading would be read as a task.
    pub seems_task: bool,
    pub is_declared: bool,
    pub has_status_field: bool,
    pub has_status_mark: bool,
    pub has_fields: bool,
    /// Holds the first word of the heading, and the first label under it, which its like tend to share.
    pub words: [Option<String>; 2],
    /// A heading above gives it a state.
    pub is_under_state: bool,
    pub is_milestone: bool,
    /// The title is long enough to say what is to be done.
    pub is_sentence: bool,
    pub content: Content,
    pub has_boxes: bool,
    /// The boxes are under a label such as "Acceptance criteria".
    pub has_criteria: bool,
    /// A label such as "Tasks:" stands over a list in the section.
    pub labels_tasks: bool,
    pub holds_tasks: bool,
}

impl Heading {
    fn weight(&self) -> f32 {
        let for_lead = match &self.lead {
            Lead::Id | Lead::TaskWord => 4.0,
            Lead::Letter('m') | Lead::Word(_) => -1.0,
            Lead::Letter(_) => 2.0,
            Lead::Number(_) => 1.0,
            Lead::Plain(_) => 0.0,
        };
        let signs = [
            (self.has_status_field, 3.0),
            (self.has_status_mark, 2.0),
            (self.has_fields, 2.0),
            (self.has_criteria, 1.0),
            (self.has_boxes && !self.has_criteria, -2.5),
            (self.labels_tasks, -1.5),
            (self.is_milestone, -4.0),
            (self.holds_tasks, -6.0),
        ];
        for_lead + signs.iter().filter(|(applies, _)| *applies).map(|(_, weight)| weight).sum::<f32>()
    }

    fn has_status(&self) -> bool {
        self.has_status_field || self.has_status_mark
    }
}

/// What else the page holds.
pub struct Evidence<'a> {
    /// Holds the first line of each task of the reading so far.
    pub tasks: &'a [usize],
    /// The board says somewhere that it has this many tasks.
    pub stated_counts: &'a dyn Fn() -> BTreeSet<usize>,
}

#[derive(Default, PartialEq)]
pub struct Verdicts {
    /// Says for the headings on these lines whether they are tasks, against what each seems alone.
    pub overruled: HashMap<usize, bool>,
    pub doubts: Vec<(Span, Doubt)>,
}

/// Weighs the deepest series first, since a heading over a task is a group.
pub fn weigh(headings: &[Heading], evidence: &Evidence) -> Verdicts {
    let mut all: BTreeMap<_, Vec<&Heading>> = BTreeMap::new();
    for heading in headings {
        all.entry((Reverse(heading.level), &heading.lead)).or_default().push(heading);
    }
    let (mut verdicts, mut chosen) = (Verdicts::default(), BTreeSet::new());
    for members in all.values() {
        let is_group = |it: &Heading| chosen.range(it.lines.start + 1..it.lines.end).next().is_some();
        let groups: Vec<bool> = members.iter().map(|it| it.holds_tasks || is_group(it)).collect();
        let series = Series { members, groups, evidence, chosen_before: chosen.len() };
        let (are_tasks, doubt) = series.choose();
        let is_declared = members.iter().any(|it| it.is_declared);
        if let (Some(doubt), [first, .., last], false) = (doubt, &members[..], is_declared) {
            verdicts.doubts.push((first.lines.start..last.lines.end, doubt));
        }
        // A lone section of its form, with no owner or the like, may be a note beside the tasks.
        let is_lone = are_tasks.iter().filter(|is_task| **is_task).count() <= 2
            && evidence.tasks.len() > 2 * FAR_MORE
            && members[0].lead != Lead::Id;
        for (heading, is_task) in members.iter().zip(are_tasks) {
            if is_task && is_lone && !heading.is_declared && !heading.has_fields && !heading.has_status_field
            {
                verdicts.doubts.push((heading.lines.clone(), Doubt::MayBeNoTasks));
            }
            if is_task || heading.is_declared {
                chosen.insert(heading.lines.start);
            }
            if is_task != heading.seems_task && !heading.is_declared {
                verdicts.overruled.insert(heading.lines.start, is_task);
            }
        }
    }
    verdicts
}

struct Series<'a> {
    members: &'a [&'a Heading],
    /// Says for each member whether it has tasks under it.
    groups: Vec<bool>,
    evidence: &'a Evidence<'a>,
    /// This many deeper headings are tasks.
    chosen_before: usize,
}

impl Series<'_> {
    fn share(&self, test: impl Fn(&Heading) -> bool) -> f32 {
        self.members.iter().filter(|it| test(it)).count() as f32 / self.members.len() as f32
    }

    fn each(&self, is_task: impl Fn(&Heading, bool) -> bool) -> Vec<bool> {
        self.members.iter().zip(&self.groups).map(|(it, is_group)| is_task(it, *is_group)).collect()
    }

    /// Counts the tasks of the reading so far that are under the members, and those that are elsewhere.
    fn tasks_inside_and_outside(&self) -> (usize, usize) {
        let tasks = self.evidence.tasks;
        let before = |line: usize| tasks.partition_point(|at| *at < line);
        let within = |from: usize| {
            self.members.iter().map(|it| before(it.lines.end) - before(it.lines.start + from)).sum()
        };
        (within(1), tasks.len().saturating_sub(within(0)))
    }

    fn choose(&self) -> (Vec<bool>, Option<Doubt>) {
        match self.members[0].lead {
            Lead::Plain(None) if self.members[0].is_under_state => self.choose_in_columns(),
            Lead::Plain(_) => (self.choose_plain(), None),
            _ if self.members.len() == 1 => (self.each(|it, _| it.seems_task), None),
            _ => self.choose_led(),
        }
    }

    fn choose_led(&self) -> (Vec<bool>, Option<Doubt>) {
        let count = self.members.len();
        let (inside, outside) = self.tasks_inside_and_outside();
        let weigh_one = |(it, is_group): (&&Heading, &bool)| {
            it.weight() - if *is_group && !it.holds_tasks { 6.0 } else { 0.0 }
        };
        let mut weight = self.members.iter().zip(&self.groups).map(weigh_one).sum::<f32>() / count as f32;
        let has_boxes = self.share(|it| it.has_boxes) >= 0.5;
        if has_boxes && weight.abs() <= CLOSE {
            let counts = (self.evidence.stated_counts)();
            // A board's count lags behind as tasks are added, so a near one agrees too.
            let agrees = |read: usize| counts.range(read * 3 / 4..=read * 4 / 3).next().is_some();
            weight += COUNT_AGREES * f32::from(i8::from(agrees(count)) - i8::from(agrees(inside)));
        }
        let votes = self.share(|it| it.seems_task);
        // A number alone makes tasks only where the page has no others, and the headings are more than a list's.
        let is_only_numbered = matches!(self.members[0].lead, Lead::Number(_) | Lead::Word(_))
            && weight < 2.0
            && self.share(Heading::has_status) < 0.5
            && votes < 0.5;
        // Milestones with statuses are the tasks only of a page that has few others.
        let are_parts = self.share(|it| it.is_milestone) > 0.5 && inside + outside > count * 2;
        let (are_tasks, is_close) = if is_only_numbered && !has_boxes && weight > 0.0 && self.fill_one_form()
        {
            (true, false)
        } else if is_only_numbered {
            let is_possible = weight > 0.0
                && self.chosen_before == 0
                && inside * FAR_MORE < count
                && (count > 2 || self.evidence.tasks.len() <= count);
            let has_own_text =
                self.members[0].level > 2 || self.share(|it| it.content == Content::Prose) >= 0.5;
            let are_tasks = is_possible && has_own_text && outside * 3 < count;
            (
                are_tasks,
                !are_tasks
                    && is_possible
                    && outside > 0
                    && outside <= count
                    && self.share(|it| it.seems_task) == 0.0
                    && self.members[0].level > 2,
            )
        } else {
            (
                weight > 0.0 || !has_boxes && votes > 0.5 && !are_parts,
                has_boxes && weight.abs() <= CLOSE && inside + count > 0,
            )
        };
        let keeps_its_own = |it: &Heading| {
            it.seems_task && (!it.is_milestone || votes >= 0.5 && !are_parts) && it.weight() > -2.0
        };
        let verdicts = self.each(|it, is_group| {
            if are_tasks {
                !is_group || it.seems_task && it.holds_tasks
            } else {
                keeps_its_own(it)
                    && (it.has_status_field
                        || !has_boxes && (it.has_status_mark || it.has_fields || it.is_under_state))
            }
        });
        let doubt = if are_tasks { Doubt::HeadingsMayBeGroups } else { Doubt::HeadingsMayBeTasks };
        let is_followed = verdicts.iter().filter(|is_task| **is_task == are_tasks).count() * 2 > count;
        (verdicts, (is_close && is_followed).then_some(doubt))
    }

    /// Whether most members have a list with the same first label, such as `- Size:`, as a group's tasks would not.
    fn fill_one_form(&self) -> bool {
        // An owner or a status may have been written before that label.
        let is_filled = |it: &Heading| it.has_fields || it.has_status_field;
        let others: Vec<_> = self.members.iter().filter(|it| !is_filled(it)).collect();
        let label = others.get(others.len() / 2).and_then(|it| it.words[1].as_ref());
        let is_alike = |it: &Heading| it.content == Content::PlainBullets && it.words[1].as_ref() == label;
        self.members.len() > 2
            && label.is_some()
            && others.iter().filter(|it| is_alike(it)).count() > 1
            && self.share(|it| is_filled(it) || is_alike(it)) > 0.66
    }

    /// Returns the words that most of the members that seem tasks share.
    fn usual_words(&self) -> [Option<&String>; 2] {
        let tasks = || self.members.iter().filter(|it| it.seems_task);
        [0, 1].map(|nth| {
            let middle = tasks().nth(tasks().count() / 2)?.words[nth].as_ref()?;
            let sharing = tasks().filter(|it| it.words[nth].as_ref() == Some(middle)).count();
            (sharing > 1 && sharing * 3 >= tasks().count() * 2).then_some(middle)
        })
    }

    /// A plain heading is a task if it looks like its siblings that are. A mark alone on a few is decoration.
    fn choose_plain(&self) -> Vec<bool> {
        let (usual, votes) = (self.usual_words(), self.share(|it| it.seems_task));
        let (_, outside) = self.tasks_inside_and_outside();
        let voters = self.members.iter().filter(|it| it.seems_task).count();
        let is_regular = voters > 1 && (votes >= 0.5 && outside < voters * FAR_MORE || outside < voters);
        self.each(|it, is_group| {
            let is_alike = (0..2).any(|nth| usual[nth].is_some() && it.words[nth].as_ref() == usual[nth]);
            if it.seems_task {
                it.has_status_field
                    || it.has_fields
                    || is_regular
                    || self.evidence.tasks.len() == 1 && votes >= 0.5
            } else {
                is_regular && is_alike && !is_group && !it.is_milestone
            }
        })
    }

    /// In a column, a heading is a card or a group of cards, and the board keeps to one way.
    fn choose_in_columns(&self) -> (Vec<bool>, Option<Doubt>) {
        let votes = self.share(|it| it.seems_task && it.content != Content::Nothing);
        let (_, outside) = self.tasks_inside_and_outside();
        let is_detailed = |it: &Heading| it.content == Content::PlainBullets && !it.has_boxes;
        let says_what_to_do = self.share(|it| it.is_sentence && !it.is_milestone);
        let are_lists = self.share(|it| it.seems_task || is_detailed(it)) >= 0.8 && outside == 0;
        let only_headings = self.share(|it| it.seems_task) > 0.5 && outside < self.members.len() * FAR_MORE;
        let are_tasks = votes >= 0.5 || only_headings || are_lists && says_what_to_do >= 0.5;
        let verdicts = self.each(|it, is_group| {
            if it.content == Content::MarkedBullets {
                it.seems_task && (it.has_status() || it.has_fields && are_tasks)
            } else if are_tasks {
                it.seems_task || !is_group && !it.is_milestone
            } else {
                it.seems_task
                    && (it.has_status() || it.has_fields || it.content == Content::Prose && !it.has_boxes)
            }
        });
        let is_close = are_lists && votes < 0.5 && !only_headings && (0.3..0.7).contains(&says_what_to_do);
        (
            verdicts,
            is_close.then_some(if are_tasks {
                Doubt::HeadingsMayBeGroups
            } else {
                Doubt::HeadingsMayBeTasks
            }),
        )
    }
}
