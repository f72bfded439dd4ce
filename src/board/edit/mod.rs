//! Turns a change into the edits that make it.
//!
//! Each part of a change can be written in a few ways. The first way is taken after which the board
//! reads as intended, with every other task as it was.

pub mod lines;
pub mod spelling;

mod add;
mod criteria;
mod details;
mod editor;
mod field;
mod list;
mod order;
mod priority;
mod role;
mod state;
mod title;
mod wording;

use std::borrow::Cow;

pub use editor::{EditTarget, PageEditor};
pub use field::Value;
pub use order::rotated;
pub use wording::Wording;

use super::card::{Card, CardKind, Origin};
use super::markdown::field::{Field, Form};
use super::markdown::inline::checkbox;
use super::markdown::outline::{Kind, Outline};
use super::page::Page;
use super::vocabulary::{Group, Key};
use super::{
    Board, Change, Edit, EditError, Entry, FilePatch, NewTask, Patch, Place, ProblemKind, RoleName, State,
    Task, TaskChange, TaskId, shape,
};

/// A partly planned change: the patch so far, and the board as it would read after it.
#[derive(Clone)]
struct PartialPlan<'a> {
    board: Cow<'a, Board>,
    patch: Patch,
    id: TaskId,
}

impl Board {
    pub fn plan(&self, change: &Change) -> Result<Patch, EditError> {
        self.plan_with_task(change).map(|(patch, _)| patch)
    }

    /// Works like `plan`, and also returns the task as it reads after the patch.
    pub fn plan_with_task(&self, change: &Change) -> Result<(Patch, Option<Task>), EditError> {
        if let Some((place, notice)) = self.page(&self.location.path).and_then(|page| page.notice.clone()) {
            return Err(EditError::Generated { place, notice });
        }
        if let Some(store) = &self.sources.store {
            return Err(EditError::Generated { place: store.place(), notice: "Task Master".to_owned() });
        }
        let plan = match &change.as_stored() {
            Change::Task(id, change) => self.empty_plan(id)?.change(change)?,
            Change::Edit(id, edit) => self.empty_plan(id)?.edit(edit)?,
            Change::Add(new) => {
                let title = self.sources.rules.numbered_title(&new.title, &self.tasks);
                let numbered = title.and_then(|title| self.start(&NewTask { title, ..new.clone() }).ok());
                numbered.map_or_else(|| self.start(new), Ok)?.fill(new)?
            }
        };
        if let Some(place) = plan.grown_fence(self) {
            return Err(EditError::InFencedBlock { place });
        }
        let place = Place { file: self.location.path.clone(), line: 1 };
        let notice = |file: &FilePatch| self.page(file.from.as_ref()?)?.notice.clone();
        if let Some((place, notice)) = plan.patch.iter().find_map(notice) {
            return Err(EditError::Generated { place, notice });
        }
        let task = plan.board.task(plan.id.as_str()).cloned();
        plan.board.is_within_limits().then_some((plan.patch, task)).ok_or(EditError::WouldMisread { place })
    }

    fn empty_plan(&self, id: &TaskId) -> Result<PartialPlan<'_>, EditError> {
        let task = self.unambiguous_task(id)?;
        Ok(PartialPlan { board: Cow::Borrowed(self), patch: Patch::new(), id: task.id.clone() })
    }

    fn unambiguous_task(&self, id: &TaskId) -> Result<&Task, EditError> {
        let task = self.task(id.as_str()).ok_or_else(|| EditError::NoSuchTask(id.clone()))?;
        self.check_unambiguous(task).map(|()| task)
    }

    fn check_unambiguous(&self, task: &Task) -> Result<(), EditError> {
        let cards = self.cards_of(&task.id);
        let is_in_conflict = |(page, card): &(&Page, &Card)| {
            page.conflicts
                .iter()
                .any(|conflict| conflict.start <= card.lines.end && card.lines.start < conflict.end)
        };
        let is_in = |place: &Place| cards.iter().any(|(page, _)| page.file == place.file);
        let cause = self.problems.iter().find(|problem| {
            let is_about_task = problem.task.as_ref().is_some_and(|id| id.is(task.id.as_str()));
            match problem.kind {
                ProblemKind::DuplicateId { .. } => is_about_task,
                ProblemKind::TwoStatuses { .. } => {
                    is_about_task && cards.iter().any(|(_, card)| card.contradiction.is_some())
                }
                ProblemKind::ConflictMarkers => is_in(&problem.place) && cards.iter().any(is_in_conflict),
                ProblemKind::BadFrontMatter { .. } => is_in(&problem.place),
                _ => false,
            }
        });
        cause.map_or(Ok(()), |problem| Err(EditError::Ambiguous(Box::new(problem.clone()))))
    }

    /// Returns a task's cards. The first gives its state.
    fn cards_of(&self, id: &TaskId) -> Vec<(&Page, &Card)> {
        self.position(id.as_str())
            .iter()
            .flat_map(|at| &self.card_indices[*at])
            .map(|field_holder| self.card_at(*field_holder))
            .collect()
    }

    fn start(&self, new: &NewTask) -> Result<PartialPlan<'_>, EditError> {
        let plan = |patch: Patch| {
            let board = self.patched(&patch);
            let added = board.tasks.iter().find(|task| self.task(task.id.as_str()).is_none())?;
            let is_right = added.title == new.title
                && new.id.as_ref().map_or(added.id_is_generated, |id| *id == added.id)
                && (added.owner.is_none() && added.depends_on.is_empty() && added.history.is_empty())
                && board.tasks.len() == self.tasks.len() + 1
                && self.keeps_others(&board, &added.id);
            is_right.then(|| added.id.clone()).map(|id| PartialPlan { board: Cow::Owned(board), patch, id })
        };
        let place = Place { file: self.location.path.clone(), line: 1 };
        add::initial_patches(self, new).into_iter().find_map(plan).ok_or(EditError::WouldMisread { place })
    }

    /// Whether `after` has the same stops, and every task but `id` as it is here.
    fn keeps_others(&self, after: &Board, id: &TaskId) -> bool {
        let is_kept = |(at, task): (usize, &Task)| {
            let is_shadowed = || self.position(task.id.as_str()) != Some(at);
            // A new task may be the one that another was missing.
            let is_same =
                |now: &Task| reads_alike(task, now) || now.depends_on.contains(id) && now.state == task.state;
            task.id == *id || after.task(task.id.as_str()).is_some_and(is_same) || is_shadowed()
        };
        self.stops.len() == after.stops.len()
            && after.generated.is_none()
            && self.tasks.iter().enumerate().all(is_kept)
    }
}

/// Whether two tasks are equal, apart from their places and the spelling of their statuses.
fn reads_alike(one: &Task, other: &Task) -> bool {
    (&one.title, one.state, &one.owner, &one.depends_on, &one.criteria)
        == (&other.title, other.state, &other.owner, &other.depends_on, &other.criteria)
        && (&one.context, &one.files, &one.branch, one.priority)
            == (&other.context, &other.files, &other.branch, other.priority)
        && (one.exclusive, &one.history) == (other.exclusive, &other.history)
}

impl PartialPlan<'_> {
    fn change(mut self, change: &TaskChange) -> Result<Self, EditError> {
        if let Some(owner) = &change.owner {
            self.set_owner(owner.as_ref())?;
        }
        if let Some(ids) = &change.depends_on {
            self.set_dependencies(ids)?;
        }
        if let Some(files) = &change.files {
            self.set_files(files)?;
        }
        if let Some(branch) = &change.branch {
            self.set(Key::Branch, [branch.clone()], |task| task.branch = Some(branch.clone()))?;
        }
        if let (Some(state), Some(entry), None) = (change.state, &change.entry, &change.spelling)
            && self.move_with_entry(state, entry).is_ok()
        {
            return Ok(self);
        }
        if let Some(state) = change.state {
            self.set_state(state, change.spelling.as_deref())?;
        }
        if let Some(entry) = &change.entry {
            self.add_entry(entry)?;
        }
        Ok(self)
    }

    fn fill(mut self, new: &NewTask) -> Result<Self, EditError> {
        self.set_state(new.state, None)?;
        self.set_owner(new.owner.as_ref())?;
        self.set_dependencies(&new.depends_on)?;
        self.set(Key::Context, new.context.iter().cloned(), |task| task.context.clone_from(&new.context))?;
        self.set_files(&new.files)?;
        self.set_priority(new.priority)?;
        let yes = Group::Yes.word(self.board.language).to_owned();
        self.set(Key::Exclusive, new.exclusive.then_some(yes), |task| task.exclusive = new.exclusive)?;
        self.set_criteria(&new.criteria)?;
        Ok(self)
    }

    fn task(&self) -> Result<&Task, EditError> {
        self.board.task(self.id.as_str()).ok_or_else(|| EditError::NoSuchTask(self.id.clone()))
    }

    /// Returns the place of a task in a fenced block, if such blocks have gained lines, which would be Markdown.
    fn grown_fence(&self, before: &Board) -> Option<Place> {
        let fenced = |page: &Page| -> Vec<usize> {
            let lines = Outline::of(&page.text).lines;
            (0..lines.len()).filter(|at| lines[*at].kind == Kind::Code).collect()
        };
        let (page, _) =
            *self.board.cards_of(&self.id).first().filter(|_| !before.sources.rules.tasks.is_empty())?;
        let old_page = before.page(&page.file)?;
        let old = fenced(old_page);
        let card = old_page.cards.iter().find(|card| old.binary_search(&card.lines.start).is_ok())?;
        (fenced(page).len() > old.len()).then(|| card.task.place.clone())
    }

    fn set_owner(&mut self, owner: Option<&RoleName>) -> Result<(), EditError> {
        self.set(Key::Owner, owner.map(ToString::to_string), |task| task.owner = owner.cloned())
    }

    fn set_files(&mut self, files: &[String]) -> Result<(), EditError> {
        self.set(Key::Files, files.iter().cloned(), |task| task.files = files.to_vec())
    }

    fn set_dependencies(&mut self, ids: &[TaskId]) -> Result<(), EditError> {
        let file = &self.task()?.place.file;
        let name = |id: &TaskId| {
            let missing = || self.board.id_in_file(id, file).to_owned();
            self.board.task(id.as_str()).map_or_else(missing, |task| self.board.name_in_file(task, file))
        };
        let names: Vec<String> = ids.iter().map(name).collect();
        self.set(Key::Depends, names, |task| task.depends_on = ids.to_vec())
    }

    fn set(
        &mut self,
        key: Key,
        items: impl IntoIterator<Item = String>,
        intend: impl Fn(&mut Task),
    ) -> Result<(), EditError> {
        let value = Value { key, items: items.into_iter().collect() };
        self.step(intend, false, |targets| {
            let holder = targets.iter().position(|target| target.card.field(key).is_some());
            on_one_card(targets, holder, &value, EditTarget::set_field)
        })
    }

    fn set_state(&mut self, state: State, spelling: Option<&str>) -> Result<(), EditError> {
        let lexicon = self.board.sources.lexicon();
        if lexicon.has_tool() && lexicon.tool_status(state).is_none() {
            return Err(EditError::NoSuchStatus {
                state,
                known: lexicon.tool_statuses().map(str::to_owned).collect(),
            });
        }
        let spelling = spelling.filter(|word| !lexicon.has_tool() && checkbox(word).is_none());
        self.step(
            |task| task.state = state,
            spelling.is_some(),
            |targets| {
                // An overview's line is updated too. If its box can show the state, nothing more is
                // written.
                let following = |target: &EditTarget| target.set_state(state, None, false).into_iter().next();
                let shows_state = |target: &&EditTarget| target.card.origin != Origin::Nothing;
                let only_following: Patch =
                    targets.iter().filter(shows_state).filter_map(following).collect();
                let leader = most_detailed(targets);
                let others: Patch = targets
                    .iter()
                    .enumerate()
                    .filter(|(at, target)| *at != leader && shows_state(target))
                    .filter_map(|(_, target)| following(target))
                    .collect();
                let led = targets[leader]
                    .set_state(state, spelling, true)
                    .into_iter()
                    .map(|own| [own].into_iter().chain(others.clone()).collect());
                (targets.len() > 1 && spelling.is_none())
                    .then_some(only_following)
                    .into_iter()
                    .chain(led)
                    .collect()
            },
        )
    }

    /// Makes both edits with one parse of the result, where the status is a word on a line of its own and neither
    /// edit can affect the other. After an error nothing has changed, and the edits are made one by one.
    fn move_with_entry(&mut self, state: State, entry: &Entry) -> Result<(), EditError> {
        let is_plain_move = self.task()?.state != state && !self.board.sources.lexicon().has_tool();
        let intend = |task: &mut Task| {
            task.state = state;
            task.history.push(entry.clone());
        };
        self.step(intend, false, |targets| {
            let [target] = targets else { return Vec::new() };
            let has_own_line =
                |field: &&Field| field.form == Form::Line && target.card.kind == CardKind::Section;
            let Some(status) = target.card.field(Key::Status).filter(has_own_line).filter(|_| is_plain_move)
            else {
                return Vec::new();
            };
            let added = shape::syntax_of(target.card).add_entry(target, entry);
            let moved = target.set_state(state, None, true).into_iter().next();
            let moved = moved.filter(|moved| moved.is_within(&status.value) && status.value.end < added.at);
            moved.map(|moved| vec![moved.and(added)]).into_iter().collect()
        })
    }

    fn add_entry(&mut self, entry: &Entry) -> Result<(), EditError> {
        self.step(
            |task| task.history.push(entry.clone()),
            false,
            |targets| {
                let target = &targets[most_detailed(targets)];
                vec![vec![target.editor.patch(vec![shape::syntax_of(target.card).add_entry(target, entry)])]]
            },
        )
    }

    /// Applies the first of the `ways` after which the task is as `intend` makes it.
    fn step(
        &mut self,
        intend: impl Fn(&mut Task),
        is_forced: bool,
        ways: impl Fn(&[EditTarget]) -> Vec<Patch>,
    ) -> Result<(), EditError> {
        let old = self.task()?;
        let mut wanted = old.clone();
        intend(&mut wanted);
        if wanted == *old && !is_forced {
            return Ok(());
        }
        self.apply_first(ways, |board, after| {
            after.task(wanted.id.as_str()).is_some_and(|task| reads_as(task, &wanted))
                && board.keeps_others(after, &wanted.id)
        })
    }

    /// Applies the first of the `ways` that `is_right`, which is given the board before and after.
    fn apply_first(
        &mut self,
        ways: impl Fn(&[EditTarget]) -> Vec<Patch>,
        is_right: impl Fn(&Board, &Board) -> bool,
    ) -> Result<(), EditError> {
        let (board, place) = (&*self.board, self.task()?.place.clone());
        let cards = board.cards_of(&self.id);
        let editors: Vec<PageEditor> = cards.iter().map(|(page, _)| PageEditor::new(board, page)).collect();
        let targets: Vec<EditTarget> =
            editors.iter().zip(&cards).map(|(editor, (_, card))| EditTarget { editor, card }).collect();
        let tried = |patch: Patch| {
            let patch = FilePatch::by_file(patch);
            let after = board.patched(&patch);
            (after.tasks.len() == board.tasks.len() && is_right(board, &after)).then_some((after, patch))
        };
        let (after, patch) =
            ways(&targets).into_iter().find_map(tried).ok_or(EditError::WouldMisread { place })?;
        self.patch = FilePatch::in_sequence(std::mem::take(&mut self.patch), patch);
        self.board = Cow::Owned(after);
        Ok(())
    }
}

/// Returns the ways to write `value` on the card at `holder`, or else on the most detailed one, and to
/// clear it on the task's other cards.
fn on_one_card<'a>(
    targets: &[EditTarget<'a>],
    holder: Option<usize>,
    value: &Value,
    ways: impl Fn(&EditTarget<'a>, &Value) -> Vec<Vec<Edit>>,
) -> Vec<Patch> {
    let holder = holder.unwrap_or_else(|| most_detailed(targets));
    let nothing = Value { key: value.key, items: Vec::new() };
    let patches = |at: usize| {
        let ways = ways(&targets[at], if at == holder { value } else { &nothing });
        ways.into_iter().map(move |edits| targets[at].editor.patch(edits))
    };
    let others: Patch =
        (0..targets.len()).filter(|at| *at != holder).filter_map(|at| patches(at).next()).collect();
    patches(holder).map(|own| [own].into_iter().chain(others.clone()).collect()).collect()
}

/// Entries on a task's several cards are ordered by time, so a new one need not come last.
fn reads_as(task: &Task, wanted: &Task) -> bool {
    let has_entries = task.history.len() == wanted.history.len()
        && wanted.history.last().is_none_or(|last| task.history.contains(last));
    has_entries && reads_alike(&Task { history: wanted.history.clone(), ..task.clone() }, wanted)
}

/// Returns the card with the most room, which is a section or a file rather than a line of an
/// overview.
fn most_detailed(targets: &[EditTarget]) -> usize {
    targets
        .iter()
        .position(|target| matches!(target.card.kind, CardKind::Section | CardKind::File))
        .unwrap_or(0)
}
