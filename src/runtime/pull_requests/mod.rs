//! With `land: pull_request`, work reaches the target through the forge. Each look at a pull request works
//! out its next step afresh from the board, the ledger and the forge, so a kill loses nothing.

mod body;
mod branch;
mod claim;
mod ending;
mod feedback;
mod follower;
mod opening;
mod proposal;
mod rollback;

use std::cell::{Cell, OnceCell, RefCell};

use self::follower::PullFollower;
pub use self::rollback::roll_back;
use super::RunHandle;
use super::merge::{self, Landing, Progress};
use super::sync::{self, SyncReport};
use crate::board::TaskId;
use crate::error::{Error, Result};
use crate::forge::{self, Forge, ForgeError, ForgeResult};
use crate::git::Remote;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::graph::OpenGraph;
use crate::rules::ledger_state::Fact;
use crate::rules::pull_request::{PullFact, PullPurpose};
use crate::write;

/// One round of looks, under the merge lock.
struct Round<'a> {
    project: &'a Project,
    settings: &'a AcceptedSnapshot,
    handle: &'a RunHandle,
    remote: Remote<'a>,
    forge: OnceCell<Result<Box<dyn Forge>>>,
    /// This is what the latest exchange with the remote found.
    exchanged: RefCell<SyncReport>,
    /// Set once something has changed that the remote or this clone's branches lack.
    needs_exchange: Cell<bool>,
}

/// Looks once at every task's pull request, after an exchange with the remote. Returns what is new.
pub fn follow(
    project: &Project,
    settings: &AcceptedSnapshot,
    exchanged: &SyncReport,
) -> Result<Vec<Landing>> {
    if !settings.config.lands_by_pull_request() || followed(&write::read_consistent(project)?).is_empty() {
        return Ok(Vec::new());
    }
    let handle = RunHandle::default();
    let _lock = merge::take_merge_lock(project, &handle)?;
    let round = Round::new(project, settings, &handle, exchanged.clone())?;
    let news = round.follow_all_but(&[]);
    round.finish();
    news
}

/// Asks for these tasks' pull requests, or for those of all approved tasks, and looks at each.
pub fn land(
    project: &Project,
    settings: &AcceptedSnapshot,
    ids: &[TaskId],
    handle: &RunHandle,
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Landing>> {
    let _lock = merge::take_merge_lock(project, handle)?;
    let round = Round::new(project, settings, handle, sync::exchange(project, settings)?)?;
    let landings = round.land(ids, progress);
    round.finish();
    landings
}

/// Returns the tasks whose pull requests are followed, each after those that it depends on.
fn followed(snapshot: &Snapshot) -> Vec<TaskId> {
    let tasks = snapshot.board.tasks.iter().filter(|task| snapshot.followed_pull_request(task).is_some());
    let mut ids: Vec<TaskId> = tasks.map(|task| task.id.clone()).collect();
    if ids.len() > 1 {
        let order = OpenGraph::of(&snapshot.board).tasks;
        ids.sort_by_cached_key(|id| order.iter().position(|task| task.id == *id));
    }
    ids
}

impl<'a> Round<'a> {
    fn new(
        project: &'a Project,
        settings: &'a AcceptedSnapshot,
        handle: &'a RunHandle,
        exchanged: SyncReport,
    ) -> Result<Self> {
        let (remote, exchanged) = (sync::remote_of(project, settings)?, exchanged.into());
        Ok(Self {
            project,
            settings,
            handle,
            remote,
            forge: OnceCell::new(),
            exchanged,
            needs_exchange: false.into(),
        })
    }

    fn land(&self, ids: &[TaskId], progress: &mut dyn FnMut(Progress)) -> Result<Vec<Landing>> {
        let land_one = |id: &TaskId| {
            let now = self.read()?;
            let (task, _) = merge::admitted(self.project, &now, id, self.handle)?;
            let record = now.pull_record(id).filter(|record| record.purpose == Some(PullPurpose::Merge));
            if !record.is_some_and(|record| record.is_asked_since_approval) {
                self.note(&now, &task.id, PullFact::Asked(PullPurpose::Merge))?;
            }
            PullFollower::follow(self, id).map(|(landed, _)| landed)
        };
        let mut landings = Vec::new();
        for id in merge::in_order(self.project, ids)? {
            let landing = merge::landing_of(&id, land_one(&id))?;
            progress(Progress::Ended(&landing));
            landings.push(landing);
        }
        if ids.is_empty() {
            let queued: Vec<TaskId> = landings.iter().map(|landing| landing.task.clone()).collect();
            for landing in self.follow_all_but(&queued)? {
                progress(Progress::Ended(&landing));
                landings.push(landing);
            }
        }
        Ok(landings)
    }

    fn follow_all_but(&self, others: &[TaskId]) -> Result<Vec<Landing>> {
        let mut news = Vec::new();
        for task in followed(&*self.read()?).into_iter().filter(|id| !others.contains(id)) {
            if self.handle.is_cancelled() {
                break;
            }
            let (outcome, is_news) = PullFollower::follow(self, &task)?;
            if is_news {
                news.push(Landing { task, outcome });
            }
        }
        Ok(news)
    }

    /// What cannot be sent now goes with the next sync.
    fn finish(&self) {
        if self.needs_exchange.get() && self.exchanged.borrow().offline.is_none() {
            self.exchange().or_log("send what the pull requests changed");
        }
    }

    fn read(&self) -> Result<AcceptedSnapshot> {
        write::read_consistent(self.project)?.for_launching()
    }

    fn note(&self, now: &Snapshot, task: &TaskId, fact: PullFact) -> Result<()> {
        self.needs_exchange.set(true);
        write::observe(self.project, now, Fact::Pull(task.clone(), fact))
    }

    fn exchange(&self) -> Result<()> {
        self.needs_exchange.set(false);
        sync::exchange(self.project, self.settings).map(|report| *self.exchanged.borrow_mut() = report)
    }

    fn forge(&self) -> ForgeResult<&dyn Forge> {
        let connected = self.forge.get_or_init(|| forge::connect(self.project, &self.settings.config));
        Ok(connected.as_deref().map_err(Error::clone)?)
    }

    /// A stop or an undo may be among what this clone has yet to receive, so nothing is done without it.
    fn check_in_step(&self, target: &str) -> ForgeResult<()> {
        let (repository, report) = (&self.project.repository, self.exchanged.borrow());
        if let Some(why) = &report.offline {
            return Err(ForgeError::Unavailable(Error::failed(why.clone())));
        }
        let is_received = |branch: &str| {
            let theirs = self.remote.branch(branch);
            theirs.is_none_or(|theirs| repository.contains(&format!("refs/heads/{branch}").into(), &theirs))
        };
        if report.has_fetched
            && is_received(target)
            && self.project.board_branch().as_deref().is_none_or(is_received)
        {
            return Ok(());
        }
        // The sync has told the PM of its own problem.
        let why = report.problems.first().cloned();
        let why = why.unwrap_or_else(|| phrase!("it waits for the next sync", "等待下一次同步"));
        Err(ForgeError::Unavailable(Error::failed(why)))
    }
}
