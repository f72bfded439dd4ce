//! What the test knows without asking helmroom: what git showed at each approval, which decisions were
//! acknowledged, and what has been on the target.

use std::collections::BTreeSet;

use git2::{Oid, Repository};

use super::code::{Change, Code, Tokens};
use super::world::World;
use crate::harness::TestProject;

pub struct Oracle {
    /// Three-way merges are made in this repository, so that the test keeps nothing alive in the project's.
    scratch: TestProject,
    pub tasks: Vec<Task>,
    pub stop: Stop,
    /// The tasks whose decision a person's git command took off the board.
    pub lost: BTreeSet<usize>,
    /// What `undo` must bring back, with the latest decision last.
    pub undoable: Vec<Earlier>,
    /// All that a person has ever taken off the target by `git revert`.
    pub reverted: Change,
    /// All that has ever happened to the target.
    history: Change,
    /// What was taken off the target again, and not merely edited later.
    taken_off: Change,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Running,
    Decided,
    /// A person's git command brought an old flag back, which counts as a stop written by hand.
    Returned,
}

pub struct Task {
    pub id: String,
    pub owner: &'static str,
    pub dependency: Option<usize>,
    pub decision: Decision,
    /// The work as it was at the latest approval.
    pub approval: Option<Work>,
    /// All that the task's agent has ever deleted.
    pub deleted: Tokens,
    /// All that landing this task has ever done to the target.
    pub landed: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    None,
    Approved,
    /// The reason is empty if a merge sent the task back.
    Rejected(String),
    Done(Change),
}

pub struct Earlier {
    pub task: usize,
    pub state: String,
    pub decision: Decision,
    pub approval: Option<Work>,
}

/// A task's branch, as git shows it against the target.
#[derive(Clone)]
pub struct Work {
    pub base: Code,
    pub tip: Code,
    /// Is false where the branch and the target have several merge bases.
    pub has_one_base: bool,
    /// The net change. After the target was rewritten, it can hold other people's work.
    pub shown: Change,
    /// The part of the net change that the task's agent made.
    pub own: Change,
}

impl Task {
    pub fn new(index: usize, owner: &'static str, dependency: Option<usize>) -> Self {
        Self {
            id: format!("T{}", index + 1),
            owner,
            dependency,
            decision: Decision::None,
            approval: None,
            deleted: Tokens::new(),
            landed: Change::default(),
        }
    }

    pub fn branch(&self) -> String {
        format!("task/{}", self.id)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.decision, Decision::Done(_))
    }

    /// Returns the approved work, while the approval is the PM's latest decision.
    pub fn approved(&self) -> Option<&Work> {
        self.approval.as_ref().filter(|_| self.decision == Decision::Approved)
    }
}

impl Work {
    /// Returns `None` if the task has no branch.
    pub fn of(world: &World, task: &Task) -> Option<Self> {
        let (tip, repository) = (world.tip(&task.branch())?, world.repository());
        let bases = repository.merge_bases(world.tip("main").unwrap(), tip).unwrap();
        let tip = Code::at(&repository, tip);
        let changes: Vec<Change> =
            bases.iter().map(|base| Change::between(&Code::at(&repository, *base), &tip)).collect();
        let shown = changes.iter().fold(Change::default(), |all, change| all.with(change));
        let mut own = changes.iter().fold(shown.clone(), |common, change| common.within(change));
        // A branch still offers its rolled-back work, even where git finds a merge base from before the rollback.
        let rolled_back = world.oracle.taken_off(&task.landed).without(&world.oracle.reverted);
        let offered = rolled_back.without(&rolled_back.missing_from(&tip));
        let mut shown = shown.with(&offered);
        // Against a rewritten target, a line that an old commit added and the agent deleted shows as no change.
        shown.removed.extend(task.deleted.difference(&tip.tokens()).cloned());
        own = own.with(&offered);
        own.added.retain(|token| token.starts_with(&format!("{}-", task.id)));
        own.removed.retain(|token| task.deleted.contains(token));
        Some(Self { base: Code::at(&repository, bases[0]), tip, has_one_base: bases.len() == 1, shown, own })
    }
}

impl Oracle {
    pub fn new(scratch: TestProject, tasks: Vec<Task>) -> Self {
        Repository::init_bare(&scratch.root).unwrap();
        Self {
            scratch,
            tasks,
            stop: Stop::Running,
            lost: BTreeSet::new(),
            undoable: Vec::new(),
            reverted: Change::default(),
            history: Change::default(),
            taken_off: Change::default(),
        }
    }

    /// Returns git's merge of the change from `base` to `tip` into `onto`, or `None` if it conflicts.
    pub fn apply(&self, base: &Code, tip: &Code, onto: &Code) -> Option<Code> {
        let repository = Repository::open(&self.scratch.root).unwrap();
        // An older git merges only commits, and finds their base itself.
        let commit = |code: &Code, parents: &[&git2::Commit]| {
            let tree = repository.find_tree(code.write_tree(&repository)).unwrap();
            let tester = git2::Signature::now("Tester", "tester@example.invalid").unwrap();
            repository.commit(None, &tester, &tester, "Code", &tree, parents).unwrap()
        };
        let base = repository.find_commit(commit(base, &[])).unwrap();
        let [tip, onto] = [tip, onto].map(|code| commit(code, &[&base]).to_string());
        let merged = self.scratch.try_git(&["merge-tree", "--write-tree", &onto, &tip]);
        if merged.code == Some(1) {
            return None;
        }
        Some(Code::at(&repository, Oid::from_str(merged.succeeds().stdout.trim()).unwrap()))
    }

    /// Returns the target with the work merged into it, or `None` unless that is plainly clean.
    pub fn merge(&self, work: &Work, target: &Code) -> Option<Code> {
        self.apply(&work.base, &work.tip, target).filter(|_| work.has_one_base)
    }

    /// Records a change of the target. `takes_off` says that it reverses earlier ones.
    pub fn record(&mut self, change: &Change, takes_off: bool) {
        self.history = self.history.with(change);
        self.taken_off = self.taken_off.without(change);
        if takes_off {
            self.taken_off = self.taken_off.with(&change.inverse());
        }
    }

    /// Whether all of the change got to the target, and it was not wholly taken off again.
    pub fn has_reached(&self, change: &Change, target: &Code) -> bool {
        let missing = change.missing_from(target);
        missing.is_empty()
            || (missing.without(&self.history).is_empty() && !change.without(&self.taken_off).is_empty())
    }

    /// Returns the part of the change that was taken off the target.
    pub fn taken_off(&self, change: &Change) -> Change {
        change.within(&self.taken_off)
    }

    /// Whether nothing stands in the team's way: no stop, and no decision that patrol must put back.
    pub fn is_undisturbed(&self) -> bool {
        self.stop == Stop::Running && self.lost.is_empty()
    }
}
