//! What the PM has decided and accepted so far: the ledger's facts, each overriding earlier ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::base::Base;
use super::clones::{CloneId, CloneIdentity};
use super::fresh_start::{FreshStage, FreshStart};
use super::joining::OpposedDecisions;
use super::pull_request::{PullFact, PullRecord};
use super::running::{RunFact, Running};
use super::{Advice, Pending, Rights};
use crate::board::{
    Board, EntryKind, JoinedState, Renumbering, RepoPath, Role, RoleName, State, Task, TaskId,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The task exists.
    Known(TaskId),
    Forgotten(TaskId),
    /// The task's details are in this file, apart from the board that lists it.
    TaskFile(TaskId, Option<RepoPath>),
    State(TaskId, Mark),
    Files(TaskId, Vec<String>),
    /// The PM saw these commits when approving the task.
    Approved(TaskId, Vec<String>),
    Rejected(TaskId, Round),
    /// The merge queue sent the task back with this conflict or failed check.
    Clash(TaskId, String),
    /// This commit put the task's work back on its branch after a rollback.
    Restored(TaskId, String),
    /// These commits were made while this role, not the present owner, had the task.
    MadeBy(TaskId, RoleName, Vec<String>),
    /// The task's work goes on top of this from now on.
    Base(TaskId, Base),
    /// The first task is a part of the second, which was split.
    PartOf(TaskId, TaskId),
    /// This happened to the task's pull request.
    Pull(TaskId, PullFact),
    /// The role proposed the task in a plan.
    Drafted(TaskId, RoleName),
    /// The task's work started from this context.
    Basis(TaskId, BTreeMap<String, Option<String>>),
    /// The role made this proposal to the PM about the task.
    Proposed(TaskId, RoleName, Pending),
    /// The PM accepted or declined the task's proposal.
    Settled(TaskId),
    /// The PM accepted what this owner intends.
    Intent(TaskId, RoleName),
    Advised(TaskId, Advice),
    /// A sync merged two clones' moves of the task.
    Joined(TaskId, JoinedState),
    /// The PM chose between the task's opposed decisions.
    Chosen(TaskId),
    /// This merge commit gave tasks other IDs. All of this clone's earlier records are read with those.
    Renumbered(String, Renumbering),
    /// These roles are stopped, with `None` for everyone.
    Stops(BTreeSet<Option<RoleName>>),
    /// Someone asked for this stop, whether or not it stood already. Only a resume that knows of it lifts it.
    Stopped(Option<RoleName>),
    Role(RoleName, Option<AcceptedRole>),
    /// The PM accepted this text of `helmroom.yaml`.
    Config(Option<String>),
    Frozen(BTreeMap<RepoPath, String>),
    /// The PM accepted this text of one frozen file. A change to `Frozen` reaches other clones in this form.
    FrozenFile(RepoPath, Option<String>),
    /// The PM takes this clone's decisions as their own.
    Trusted(CloneIdentity),
    Distrusted(CloneId),
    /// The PM said yes to something that the configuration asks helmroom to run or do.
    Consent(String),
    Run(RunFact),
}

impl From<RunFact> for Fact {
    fn from(fact: RunFact) -> Self {
        Self::Run(fact)
    }
}

/// A task's status as the ledger records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub state: State,
    pub spelling: String,
    /// The reason that came with a rejection or a block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Mark {
    pub fn of(task: &Task) -> Self {
        let reason = Self::reason_kind(task.state).and_then(|kind| task.latest(kind));
        Self { state: task.state, spelling: task.status_text.clone(), reason: reason.map(|e| e.text.clone()) }
    }

    pub fn reason_kind(state: State) -> Option<EntryKind> {
        match state {
            State::Rejected => Some(EntryKind::Review),
            State::Blocked => Some(EntryKind::Blocked),
            _ => None,
        }
    }

    /// Whether the task's history still holds the reason. Words added to it by hand do no harm.
    pub fn reason_is_on(&self, task: &Task) -> bool {
        // A reason with control characters is put back in its stored form.
        let is_on = |reason: &str| task.history.iter().any(|entry| entry.text.contains(reason));
        self.reason.as_ref().is_none_or(|reason| is_on(reason) || is_on(&crate::printable::stored(reason)))
    }
}

/// The commits and line comments of one rejection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// The oldest commit comes first.
    pub commits: Vec<String>,
    pub comments: Vec<LineComment>,
    /// The round is recorded again at each stage of its fresh start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fresh_start: Option<FreshStart>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineComment {
    pub file: RepoPath,
    pub line: u32,
    /// The line was removed, so `line` counts in the old version.
    pub on_removed: bool,
    /// The line's text is kept to find the line again after the file has changed.
    pub code: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AcceptedRole {
    pub rights: Rights,
    /// The card's file and its text.
    pub card: Option<(RepoPath, String)>,
}

impl AcceptedRole {
    pub fn as_role(&self, name: &RoleName) -> Role {
        self.rights.clone().given_to(Role { name: name.clone(), ..Role::default() })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LedgerTask {
    pub mark: Option<Mark>,
    pub files: Vec<String>,
    pub approved_commits: Option<Vec<String>>,
    /// The task has gone back to work since those commits were approved.
    pub is_approval_withdrawn: bool,
    pub last_rejection: Option<Round>,
    /// This outlasts later rejections that ask for no fresh start.
    pub fresh_start: Option<FreshStart>,
    pub clash: Option<String>,
    pub restored: Option<String>,
    /// Maps a commit to the role that owned the task when the commit was made.
    pub former_owners: HashMap<String, RoleName>,
    pub base: Option<Base>,
    /// These are the commits of all the bases that the task has had, oldest first. Its branch may hold any.
    pub base_commits: Vec<String>,
    pub part_of: Option<TaskId>,
    pub pull: PullRecord,
    pub drafted_by: Option<RoleName>,
    pub pending: Option<(RoleName, Pending)>,
    pub accepted_intent: Option<RoleName>,
    pub advice: Vec<Advice>,
    pub opposed: Option<OpposedDecisions>,
    pub basis: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LedgerState {
    /// A later state shares the tasks that have not changed.
    pub tasks: HashMap<TaskId, Arc<LedgerTask>, foldhash::fast::RandomState>,
    pub task_files: BTreeMap<TaskId, RepoPath>,
    pub stops: BTreeSet<Option<RoleName>>,
    pub roles: BTreeMap<RoleName, AcceptedRole>,
    pub config: Option<String>,
    pub frozen: BTreeMap<RepoPath, String>,
    pub consents: BTreeSet<String>,
    pub running: Running,
    /// The board is the first file of a board of several, whose other files' tasks are among `tasks` too.
    pub is_first_file_alone: bool,
}

impl LedgerState {
    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Known(id) => _ = self.entry(id),
            Fact::Forgotten(id) => {
                self.tasks.remove(&id);
                self.task_files.remove(&id);
            }
            Fact::TaskFile(id, Some(file)) => _ = self.task_files.insert(id, file),
            Fact::TaskFile(id, None) => _ = self.task_files.remove(&id),
            Fact::State(id, mark) => {
                let task = self.entry(id.clone());
                task.clash.take_if(|_| is_past_rework(mark.state));
                task.is_approval_withdrawn |= !matches!(mark.state, State::Approved | State::Done);
                // An agent that somebody else started makes its fresh start by itself.
                if let Some(start) = task.fresh_start.as_mut().filter(|_| is_past_rework(mark.state)) {
                    start.stage = FreshStage::Done;
                }
                task.mark = Some(mark);
                self.share_if_alike(id);
            }
            Fact::Restored(id, commit) => {
                let task = self.entry(id);
                (task.restored, task.last_rejection, task.base) = (Some(commit), None, None);
            }
            Fact::MadeBy(id, role, commits) => {
                let owners = &mut self.entry(id).former_owners;
                for commit in commits {
                    owners.entry(commit).or_insert_with(|| role.clone());
                }
            }
            Fact::Base(id, base) => {
                let task = self.entry(id);
                task.base_commits.extend(base.commit.clone());
                task.base = Some(base);
            }
            Fact::PartOf(id, whole) => self.entry(id).part_of = Some(whole),
            Fact::Pull(id, fact) => self.entry(id).pull.learn(fact),
            Fact::Drafted(id, role) => self.entry(id).drafted_by = Some(role),
            Fact::Clash(id, details) => {
                let task = self.entry(id);
                (task.clash, task.pull.is_for_owner) = (Some(details), false);
            }
            Fact::Files(id, files) => self.entry(id).files = files,
            Fact::Approved(id, commits) => {
                let task = self.entry(id);
                (task.approved_commits, task.is_approval_withdrawn) = (Some(commits), false);
                task.pull.is_asked_since_approval = false;
            }
            Fact::Rejected(id, round) => {
                let task = self.entry(id);
                if let Some(start) = &round.fresh_start {
                    (task.fresh_start, task.clash) = (Some(start.clone()), None);
                }
                task.last_rejection = Some(round);
            }
            Fact::Basis(id, basis) => self.entry(id).basis = Some(basis),
            Fact::Proposed(id, by, pending) => self.entry(id).pending = Some((by, pending)),
            Fact::Settled(id) => self.entry(id).pending = None,
            Fact::Intent(id, owner) => self.entry(id).accepted_intent = Some(owner),
            Fact::Advised(id, advice) => self.entry(id).advice.push(advice),
            Fact::Chosen(id) => self.entry(id).opposed = None,
            // These take more than one record to make sense of, and the ledger does that.
            Fact::Joined(..) | Fact::Renumbered(..) => {}
            Fact::Stops(stops) => self.stops = stops,
            Fact::Stopped(role) => _ = self.stops.insert(role),
            Fact::Role(name, Some(role)) => _ = self.roles.insert(name, role),
            Fact::Role(name, None) => _ = self.roles.remove(&name),
            Fact::Config(text) => self.config = text,
            Fact::Frozen(files) => self.frozen = files,
            Fact::FrozenFile(file, Some(text)) => _ = self.frozen.insert(file, text),
            Fact::FrozenFile(file, None) => _ = self.frozen.remove(&file),
            // Trust decides which records there are to learn from.
            Fact::Trusted(_) | Fact::Distrusted(_) => {}
            Fact::Run(fact) => self.running.learn(fact),
            Fact::Consent(what) => _ = self.consents.insert(what),
        }
    }

    pub fn entry(&mut self, id: TaskId) -> &mut LedgerTask {
        Arc::make_mut(self.tasks.entry(id).or_default())
    }

    /// Of most tasks only the state is known, so a few entries can stand for a whole board.
    fn share_if_alike(&mut self, id: TaskId) {
        const COMPARED: usize = 16;
        let own = self.tasks.get(&id);
        if let Some(alike) = self.tasks.values().take(COMPARED).find(|other| Some(*other) == own) {
            self.tasks.insert(id, alike.clone());
        }
    }

    pub fn mark(&self, id: &TaskId) -> Option<&Mark> {
        self.tasks.get(id)?.mark.as_ref()
    }

    pub fn last_rejection(&self, id: &TaskId) -> Option<&Round> {
        self.tasks.get(id)?.last_rejection.as_ref()
    }
}

pub(super) fn is_past_rework(state: State) -> bool {
    state.is_handed_in_or_approved() || state.is_closed()
}

/// Returns the facts that record a task's present state and files as the PM's decision.
pub fn vouch_for(task: &Task) -> impl Iterator<Item = Fact> {
    let files = (!task.files.is_empty()).then(|| Fact::Files(task.id.clone(), task.files.clone()));
    [Fact::State(task.id.clone(), Mark::of(task))].into_iter().chain(files)
}

/// Returns a fact for each task file whose path the ledger does not yet have.
pub fn new_task_files(board: &Board, ledger_state: &LedgerState) -> Vec<Fact> {
    let fact = |task: &Task| {
        let file =
            board.task_file(task).filter(|file| ledger_state.task_files.get(&task.id) != Some(file))?;
        Some(Fact::TaskFile(task.id.clone(), Some(file.clone())))
    };
    let tasks = board.tasks.iter().take_while(|_| board.has_task_files());
    tasks.filter(|task| !task.id_is_generated).filter_map(fact).collect()
}
