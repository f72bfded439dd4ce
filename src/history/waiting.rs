//! Finds since when something has waited for the PM.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use jiff::Timestamp;

use super::PastBoards;
use crate::board::{Board, Entry, EntryKind, RepoPath, Task};
use crate::error::Result;
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::attention::{self, Need};
use crate::rules::moment;

const MOST_TASKS_BLAMED: usize = 200;

/// The times that the ledger and the board's entries give.
pub(super) struct RecordedTimes<'a> {
    snapshot: &'a Snapshot,
}

fn time_of(entry: &Entry) -> Option<Timestamp> {
    moment::local(entry.at.as_deref()?)
}

impl<'a> RecordedTimes<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot }
    }

    pub fn start_of(&self, need: &Need) -> Option<Timestamp> {
        let times = &self.snapshot.ledger.times;
        let (id, kind) = match need {
            Need::Notice(notice) => return times.notices.get(notice.key.as_str()).copied(),
            Need::LateChange(change) => return change.since(),
            Need::Question { entry, .. } => return time_of(entry),
            Need::Waiting { since, .. } => return Some(*since),
            Need::RoleQuestion(question) => return moment::local(question.at.as_deref()?),
            Need::Alert(_) | Need::Alerts { .. } | Need::Quiet { .. } => return None,
            Need::Opposed { task, .. } => return times.joins.get(task).copied(),
            Need::Escalation { task, .. } => (task, EntryKind::Blocked),
            Need::Decision { task, .. } => (task, EntryKind::Submission),
            Need::PullRequest { task, .. } if let Some(status) = self.snapshot.pull_statuses.get(task) => {
                return Some(status.since);
            }
            Need::Merge { task, .. } | Need::PullRequest { task, .. } => (task, EntryKind::Review),
        };
        let task = self.snapshot.board.task(id.as_str())?;
        let recorded = times.moves.get(id).filter(|(state, _)| *state == task.state).map(|(_, at)| *at);
        recorded.or_else(|| time_of(task.history.last().filter(|entry| entry.kind == kind)?))
    }
}

/// Returns, by each need's identity, when the text behind it was last edited. This is for the needs that came
/// by hand, of which nothing else has the time.
pub(super) fn edit_times(project: &Project, snapshot: &Snapshot) -> Result<HashMap<String, Timestamp>> {
    let (recorded, repository) = (RecordedTimes::of(snapshot), &project.repository);
    let mut untimed = attention::needs(snapshot, None, &[]);
    untimed.retain(|need| recorded.start_of(need).is_none());
    let head = (!untimed.is_empty()).then(|| project.board_head()).flatten();
    let committed = match &head {
        Some(head) => PastBoards::new(project, snapshot)?.at(head),
        None => None,
    };
    let mut times = HashMap::new();
    let mut to_blame: BTreeMap<&RepoPath, Vec<(String, Range<usize>)>> = BTreeMap::new();
    for need in untimed.iter().take(MOST_TASKS_BLAMED) {
        let task = need.task().and_then(|id| snapshot.board.task(id.as_str()));
        let own_file = match need {
            Need::Alert(alert) => Some(&alert.place.file),
            Need::RoleQuestion(question) => Some(&question.file),
            _ => None,
        };
        if let Some((file, lines)) = task.and_then(|task| same_lines(committed.as_ref()?, snapshot, task)) {
            to_blame.entry(file).or_default().push((need.identity(), lines));
        } else if let Some(file) = own_file.or(task.map(|task| &task.place.file)) {
            // A file that is gone has no time.
            let written = repository.path(file).metadata().and_then(|found| found.modified()).ok();
            times.extend(written.and_then(|at| at.try_into().ok()).map(|at| (need.identity(), at)));
        }
    }
    for ((file, wanted), head) in to_blame.into_iter().zip(head.iter().cycle()) {
        let file = project.checkout().real_name(file);
        let blamed = repository.line_times(head, &file, wanted.iter().map(|(_, lines)| lines.clone()));
        let blamed = blamed.or_log("find when tasks were edited").unwrap_or_default();
        let latest = |(identity, lines)| Some((identity, blamed.range(lines).map(|(_, at)| *at).max()?));
        times.extend(wanted.into_iter().filter_map(latest));
    }
    Ok(times)
}

/// Returns the task's lines on the committed board, unless the task has changed since.
fn same_lines<'a>(committed: &'a Board, now: &Snapshot, task: &Task) -> Option<(&'a RepoPath, Range<usize>)> {
    let old = committed.task(task.id.as_str())?;
    let text = committed.markdown(old).trim_end();
    (old.state == task.state && text == now.board.markdown(task).trim_end())
        .then(|| (&old.place.file, old.place.line..old.place.line + text.lines().count().max(1)))
}
