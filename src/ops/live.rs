//! What a front end that stays open needs: the board and the agents as they change, and patrol.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::background::{BackgroundCommand, BackgroundCommands};
use super::syncing::AutoSync;
use crate::error::Result;
use crate::history::{self, HistorySummary};
use crate::language::Language;
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::runtime::interactive;
use crate::runtime::monitor::{RunMonitor, TeamActivity};
pub use crate::watch::Update;
use crate::watch::{AutoPatrol, SnapshotFeed};
use crate::write::{self, CommitOutcome, Receipt};

/// A supervisor or run that has gone silent is checked this often for being alive.
const BETWEEN_LIFE_CHECKS: Duration = Duration::from_secs(5);

/// Passes each change to `show`, and returns once that returns `false`.
pub fn follow(
    project: &Project,
    snapshot: Arc<Snapshot>,
    language: Language,
    mut show: impl FnMut(&Update, &TeamActivity) -> bool,
) {
    let (mut feed, mut monitor) = (
        SnapshotFeed::new(project.clone(), snapshot).watching_stops().paced(),
        RunMonitor::new(project, language),
    );
    let (mut update, auto_sync) = (feed.next(), AutoSync::new(project, language));
    loop {
        monitor.refresh(&update);
        let activity = &monitor.activity;
        if !show(&update, activity) {
            return;
        }
        let is_anyone_there = activity.supervision.is_some()
            || !activity.live.is_empty()
            || !activity.launched.is_empty()
            || !update.snapshot.terminals.is_empty();
        update = loop {
            let life_check = is_anyone_there.then(|| Instant::now() + BETWEEN_LIFE_CHECKS);
            match feed.next_before(life_check.into_iter().chain(auto_sync.tick(&update.snapshot)).min()) {
                Some(next) => break next,
                None if monitor.has_lost_a_process() => {
                    break Update { is_news: false, git_changed: false, role_logs_changed: false, ..update };
                }
                None => {
                    // A watcher that was killed leaves no event either.
                    for terminal in update.snapshot.terminals.iter() {
                        interactive::ensure_watcher(&project.repository, &terminal.link.role)
                            .or_log("watch a terminal");
                    }
                }
            }
        };
    }
}

pub enum Inspection {
    Reverted(Box<Receipt>, CommitOutcome),
    Summarized(Arc<HistorySummary>),
}

/// Patrols each new snapshot, asks git what only it can tell, and notifies the PM.
pub struct Inspector {
    project: Project,
    patrol: AutoPatrol,
    language: Language,
}

impl Inspector {
    pub fn new(project: &Project, language: Language) -> Self {
        Self { project: project.clone(), patrol: AutoPatrol::new(project.clone(), language), language }
    }

    pub fn inspect(&mut self, snapshot: &Snapshot, show: impl FnOnce(Inspection)) -> Result<()> {
        self.patrol.remember(snapshot)?;
        if let Some(receipt) = self.patrol.revert(snapshot)? {
            let (project, board) = (self.project.clone(), snapshot.board.location.path.clone());
            let attempt = BackgroundCommands { project, board, language: self.language }
                .run(&BackgroundCommand::Commit);
            let outcome = write::commit_outcome(&self.project, &receipt, attempt.map(drop));
            show(Inspection::Reverted(receipt.into(), outcome));
            return Ok(());
        }
        let summary = Arc::new(history::summarize(&self.project, snapshot)?);
        show(Inspection::Summarized(summary.clone()));
        self.patrol.notify(snapshot, &summary.needs(snapshot, Timestamp::now()))
    }
}
