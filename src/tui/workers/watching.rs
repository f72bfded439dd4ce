//! Follows the files, and asks git what only it can tell.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::roll::Roll;
use super::{Outlet, Worker};
use crate::error::{Error, Result};
use crate::git::Deadline;
use crate::language::Language;
use crate::project::{Project, Snapshot};
use crate::tui::message::Message;
use crate::watch::{AutoPatrol, SnapshotFeed, Update};
use crate::{history, write};

const COMMIT_TIMEOUT: Duration = Duration::from_secs(30);
/// After a survey the surveyor rests for this many times as long, so that a busy board costs little.
const REST: u32 = 3;
/// The screen shows a change before git competes with it for the cores.
const HEAD_START: Duration = Duration::from_millis(10);

const BETWEEN_LOG_READS: Duration = Duration::from_millis(40);
/// How often a supervisor that has gone silent is checked for being alive.
const ROLL_CALL: Duration = Duration::from_secs(5);

/// Returns the surveyor.
pub fn start(
    project: &Project,
    snapshot: Arc<Snapshot>,
    language: Language,
    outlet: &Outlet,
) -> Worker<Arc<Snapshot>> {
    let mut surveyor = Surveyor {
        project: project.clone(),
        patrol: AutoPatrol::new(project.clone(), language),
        outlet: outlet.clone(),
        reported: None,
    };
    let surveyor = Worker::for_newest(move |snapshot: Arc<Snapshot>| surveyor.look(&snapshot));
    let (project, outlet, to_survey) = (project.clone(), outlet.clone(), surveyor.jobs.clone());
    std::thread::spawn(move || {
        let (mut feed, mut roll) =
            (SnapshotFeed::new(project.clone(), snapshot), Roll::new(&project, language));
        let mut update = feed.next();
        loop {
            roll.call(&update.snapshot);
            let _ = update.is_news.then(|| to_survey.send(update.snapshot.clone()));
            if !outlet.send(Message::Watched(update.clone(), roll.crew.clone().into())) {
                return;
            }
            if !update.is_news && !roll.crew.live.is_empty() {
                std::thread::sleep(BETWEEN_LOG_READS);
            }
            let is_anyone_there = roll.crew.supervision.is_some() || !roll.crew.live.is_empty();
            update = loop {
                match feed.next_before(is_anyone_there.then(|| Instant::now() + ROLL_CALL)) {
                    Some(next) => break next,
                    None if roll.has_lost_someone() => {
                        break Update { is_news: false, git_changed: false, ..update };
                    }
                    None => {}
                }
            };
        }
    });
    surveyor
}

struct Surveyor {
    project: Project,
    patrol: AutoPatrol,
    outlet: Outlet,
    /// A failure that lasts is told once.
    reported: Option<Error>,
}

impl Surveyor {
    fn look(&mut self, snapshot: &Snapshot) {
        std::thread::sleep(HEAD_START);
        let started = Instant::now();
        let failure = self.survey(snapshot).err();
        if let Some(error) = failure.as_ref().filter(|_| failure != self.reported) {
            self.outlet.send(Message::Trouble(error.clone()));
        }
        self.reported = failure;
        std::thread::sleep((started.elapsed() * REST).min(Duration::from_secs(2)));
    }

    fn survey(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.patrol.remember(snapshot)?;
        if let Some(receipt) = self.patrol.revert(snapshot)? {
            let outcome = write::commit_by(&self.project, &receipt, &Deadline::after(COMMIT_TIMEOUT));
            self.outlet.send(Message::Committed(receipt, outcome));
            return Ok(());
        }
        let survey = Arc::new(history::summarize(&self.project, snapshot)?);
        self.outlet.send(Message::Surveyed(survey.clone()));
        self.patrol.notify(snapshot, &survey.needs(snapshot, Timestamp::now()))
    }
}
