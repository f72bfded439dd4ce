//! The PM's inbox: what waits, putting it off, and what happened meanwhile.

use jiff::{SignedDuration, Timestamp};

use super::TaskDiff;
use super::permission::as_pm;
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::history::{self, Digest, Drift, InboxItem, Trespass};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::attention::Need;
use crate::rules::{Action, moment};
use crate::store::{Snooze, SnoozedTask, Snoozes};
use crate::write::plan::LocalWrite;
use crate::write::{Plan, Receipt};

/// A digest covers this much where the PM has never been in the control room.
pub const WITHOUT_A_VISIT: SignedDuration = SignedDuration::from_hours(24);

/// Returns the items most urgent first, the snoozed ones among them.
pub fn inbox(project: &Project, snapshot: &Snapshot) -> Result<Vec<InboxItem>> {
    let now = Timestamp::now();
    Ok(history::summarize(project, snapshot)?.inbox(snapshot, now, now))
}

#[derive(Clone, Debug, PartialEq)]
pub enum SnoozeSubject {
    Tasks(Vec<TaskId>),
    /// This is for a need that is about no task on the board.
    Need(Box<Need>),
}

/// Hides the subject's items until then. A time that has passed shows them again.
pub fn snooze(
    project: &Project,
    caller: Option<&RoleName>,
    subject: &SnoozeSubject,
    until: Timestamp,
) -> Result<Receipt> {
    as_pm(project, caller, "snooze", |snapshot| {
        let (mut snoozes, mut last) = (Snoozes::new(), None);
        let what = match subject {
            SnoozeSubject::Need(need) => {
                snoozes.insert(need.snooze_key(), Snooze { until, task: None, tip: None });
                String::new()
            }
            SnoozeSubject::Tasks(ids) => {
                for id in ids {
                    let task = snapshot.task(id)?;
                    let tip =
                        history::work_of(project, snapshot, task)?.ids().pop().map(|tip| tip.to_string());
                    let snooze = Snooze { until, task: Some(SnoozedTask::of(&snapshot.board, task)), tip };
                    snoozes.insert(task.id.to_string(), snooze);
                    last = Some(task.clone());
                }
                format!(" {}", listed(snoozes.keys()))
            }
        };
        let now = Timestamp::now();
        let summary = if until > now {
            phrase!("Snoozed{what} until {}", "已推迟{what} 到 {}", moment::label(until, now))
        } else {
            phrase!("No longer snoozed{what}", "不再推迟{what}")
        };
        let task = last.filter(|_| snoozes.len() == 1);
        Ok(Plan { task, ..Plan::idle(Action::Snooze, summary) }.with_local(LocalWrite::Snoozes(snoozes)))
    })
}

/// Without `since`, the digest starts at the PM's last visit to the control room.
pub fn digest(project: &Project, snapshot: &Snapshot, since: Option<Timestamp>) -> Result<Digest> {
    let now = Timestamp::now();
    // A clock that was set back leaves the visit in the future.
    let visit = || project.store.last_visit().filter(|visit| *visit <= now);
    history::digest(project, snapshot, since.or_else(visit).unwrap_or(now - WITHOUT_A_VISIT))
}

pub fn record_visit(project: &Project, at: Timestamp) -> Result<()> {
    project.store.save_visit(at)
}

/// What the PM is shown of a task's work before opening its diff.
#[derive(Clone, Debug, Default)]
pub struct WorkFacts {
    pub evidence: Evidence,
    /// These are the review's warnings that are no part of the evidence.
    pub other_warnings: Vec<Phrase>,
    /// An approval asks the PM to confirm this many things.
    pub doubts: usize,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

pub fn work_facts(project: &Project, snapshot: &Snapshot, id: &TaskId) -> Result<WorkFacts> {
    let diff = super::diff(project, snapshot, id)?;
    let doubts = diff.doubts(snapshot).len();
    let TaskDiff { review, drifts, evidence, .. } = diff;
    let trespasses = review.trespasses.iter().map(Trespass::describe);
    Ok(WorkFacts {
        evidence,
        doubts,
        other_warnings: trespasses.chain(drifts.iter().map(Drift::describe)).collect(),
        files: review.files.len(),
        added: review.files.iter().map(|file| file.diff.added).sum(),
        removed: review.files.iter().map(|file| file.diff.removed).sum(),
    })
}
