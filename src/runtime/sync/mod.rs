//! Exchanges the board, the decisions, the target and the task branches with the remote.

mod branch;
mod runner;
mod schedule;
mod task_branches;

use std::time::Duration;

use jiff::Timestamp;

use self::branch::Step;
pub use self::runner::{Claim, claim_team, release_team, runs_elsewhere};
pub use self::schedule::{SyncSchedule, allowed_settings};
pub use self::task_branches::{check_may_rewrite, push_task_branch};
use super::merge::Landing;
use super::pull_requests;
use crate::board::TaskId;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{ObjectId, Remote, RemoteError};
use crate::history;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::CONFIG_FILE;
use crate::rules::running::{Notice, RunFact};
use crate::store::Lock;
use crate::store::sync::SyncRecord;
use crate::write;

const NOTICE_KEY: &str = "sync";
/// An exchange starts over at most this often when another clone pushes in the middle of it.
const RACES: usize = 6;
const LOCK_TIMEOUT: Duration = Duration::from_mins(5);
/// A supervisor that starts or ends waits only this long for each answer of the remote.
const BRIEF_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default)]
pub struct SyncReport {
    pub remote: String,
    /// These count the commits of the board and of the target.
    pub received: usize,
    pub sent: usize,
    pub pushed_branches: Vec<String>,
    pub updated_branches: Vec<String>,
    /// Each of these tasks had the ID of another clone's new task, and has the second ID now.
    pub renumbered: Vec<(TaskId, TaskId)>,
    /// Says what has come to the inbox with this sync.
    pub news: Vec<Phrase>,
    /// Says what was left out on purpose.
    pub remarks: Vec<Phrase>,
    /// Says what could not be exchanged until the PM acts.
    pub problems: Vec<Phrase>,
    /// Says why the remote could not be reached.
    pub offline: Option<Phrase>,
    pub has_fetched: bool,
    /// Says what is new of the pull requests.
    pub landings: Vec<Landing>,
}

impl SyncReport {
    pub fn summary(&self) -> Phrase {
        let Self { remote, received, sent, .. } = self;
        let branches = self.pushed_branches.len() + self.updated_branches.len();
        if let Some(Phrase { english, chinese }) = &self.offline {
            return phrase!(
                "Offline; all is kept for the next sync ({english})",
                "离线；所有改动都留待下次同步（{chinese}）"
            );
        }
        match (received + sent + branches, self.problems.is_empty()) {
            (0, true) => phrase!("Up to date with {remote}", "已与 {remote} 一致"),
            (0, false) => phrase!("Nothing was exchanged with {remote}", "未与 {remote} 交换任何内容"),
            _ => phrase!(
                "Synced with {remote}. Commits received: {received}, sent: {sent}. Task branches: {branches}",
                "已与 {remote} 同步：收到 {received} 个提交，发出 {sent} 个；任务分支 {branches} 个"
            ),
        }
    }

    /// Returns all that the PM should read besides the summary.
    pub fn notes(&self) -> impl Iterator<Item = Phrase> {
        let renumbered = self.renumbered.iter().map(|(old, new)| {
            phrase!(
                "Another clone added a task {old} too, so the one from here is now {new}",
                "另一个克隆也新建了 {old}，因此这里的任务改为 {new}"
            )
        });
        renumbered
            .chain(self.landings.iter().map(Landing::describe))
            .chain(self.news.iter().chain(&self.remarks).chain(&self.problems).cloned())
    }

    fn note_failure(&mut self, error: RemoteError) {
        match error {
            RemoteError::Offline(error) => self.offline = Some(error.cause.clone()),
            RemoteError::Refused(error) => self.problems.push(Phrase::from_fn(|language| {
                error.describe(language).lines().collect::<Vec<_>>().join(". ")
            })),
        }
    }
}

/// One sync under way.
struct Exchange<'a> {
    project: &'a Project,
    snapshot: &'a AcceptedSnapshot,
    remote: Remote<'a>,
    report: SyncReport,
    record: SyncRecord,
}

pub fn remote_of<'a>(project: &'a Project, snapshot: &Snapshot) -> Result<Remote<'a>> {
    let name = snapshot.config.remote().ok_or_else(|| {
        Error::failed(phrase!(
            "{CONFIG_FILE} names no remote, so nothing is sent anywhere",
            "{CONFIG_FILE} 未指定远程仓库，因此不会发送任何内容"
        ))
        .hint(phrase!("Add `remote: origin` to it.", "请在其中加上 `remote: origin`。"))
    })?;
    Remote::named(&project.repository, name)
}

/// Exchanges everything, and then looks at the pull requests.
pub fn sync(project: &Project, snapshot: &AcceptedSnapshot) -> Result<SyncReport> {
    let mut report = exchange(project, snapshot)?;
    if report.received > 0 {
        let now = write::read_consistent(project)?;
        let clashes =
            now.board.tasks.iter().filter_map(|task| Some(now.opposed_decisions(task)?.describe(&task.id)));
        report.news.extend(clashes);
    }
    Ok(SyncReport { landings: pull_requests::follow(project, snapshot, &report)?, ..report })
}

pub fn exchange(project: &Project, snapshot: &AcceptedSnapshot) -> Result<SyncReport> {
    Exchange::hold(project, snapshot, None, Exchange::everything)
}

/// Fetches, and joins nothing. Returns the last commit of the remote's board, if it has one.
pub fn fetch_board(project: &Project, snapshot: &AcceptedSnapshot) -> Result<Option<ObjectId>> {
    let report = Exchange::hold(project, snapshot, Some(BRIEF_TIMEOUT), |exchange| {
        exchange.fetch();
        Ok(())
    })?;
    if let Some(failure) = report.offline.into_iter().chain(report.problems).next() {
        return Err(Error::failed(failure));
    }
    let branch = project
        .board_branch()
        .map_or_else(|| history::target_branch(project, snapshot).map(|(name, _)| name), Ok)?;
    Ok(remote_of(project, snapshot)?.branch(&branch))
}

impl<'a> Exchange<'a> {
    /// Takes `steps` under the lock, and records what they found.
    fn hold(
        project: &'a Project,
        snapshot: &'a AcceptedSnapshot,
        timeout: Option<Duration>,
        steps: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<SyncReport> {
        let remote = timeout.into_iter().fold(remote_of(project, snapshot)?, Remote::within);
        let _lock = project.store.lock(Lock::Sync, timeout.unwrap_or(LOCK_TIMEOUT))?.ok_or_else(|| {
            Error::failed(phrase!("an earlier sync is still running", "上一次同步尚未结束"))
        })?;
        let report = SyncReport { remote: remote.name.clone(), ..SyncReport::default() };
        let mut exchange = Self { project, snapshot, remote, report, record: project.store.sync_record() };
        let outcome = steps(&mut exchange);
        if let Some(error) = outcome.as_ref().err().filter(|error| error.kind == ErrorKind::Failed) {
            exchange.report.note_failure(RemoteError::Refused(error.clone()));
        }
        exchange.save()?;
        outcome.map(|()| exchange.report)
    }

    fn everything(&mut self) -> Result<()> {
        for _ in 0..RACES {
            self.report.problems.clear();
            self.report.remarks.clear();
            if !self.fetch() || self.all_branches()? != Step::Outdated {
                return Ok(());
            }
        }
        let remote = &self.remote.name;
        Err(Error::failed(phrase!("{remote} keeps changing", "{remote} 不断有新的提交")))
    }

    fn fetch(&mut self) -> bool {
        let began = Timestamp::now();
        let fetched = self.remote.fetch().map_err(|error| self.report.note_failure(error)).is_ok();
        self.report.has_fetched = fetched;
        if fetched {
            self.record.reached = Some(began);
        }
        fetched
    }

    /// The target comes first, so that a board never says "done" of work that has yet to arrive.
    fn all_branches(&mut self) -> Result<Step> {
        let target = history::target_branch(self.project, self.snapshot)?.0;
        let board = self.project.board_branch();
        if board.is_some() && self.exchange_branch(&target, false)? == Step::Outdated {
            return Ok(Step::Outdated);
        }
        let step = self.exchange_branch(board.as_ref().unwrap_or(&target), true)?;
        if step == Step::Outdated || self.report.offline.is_some() {
            return Ok(step);
        }
        // Until the board is on the remote, a new task may still get another ID, and its branch another name.
        if step == Step::Done && self.exchange_task_branches()? == Step::Outdated {
            return Ok(Step::Outdated);
        }
        self.follow_runner()
    }

    /// A problem gets its notice once, so that one which the PM has dismissed does not return at each sync.
    fn save(&mut self) -> Result<()> {
        let (project, problems) = (self.project, &self.report.problems);
        self.record.is_offline = self.report.offline.is_some();
        if !self.record.is_offline && *problems != self.record.problems {
            let now = write::read_consistent(project)?;
            let text = Phrase::joined(problems, "\n", "\n");
            if problems.is_empty() {
                write::withdraw_notice(project, &now, NOTICE_KEY)?;
            } else {
                let notice = Notice::new(NOTICE_KEY, text);
                write::observe(project, &now, RunFact::Notice(notice))?;
            }
            self.record.problems.clone_from(problems);
        }
        project.store.save_sync_record(&self.record)
    }
}
