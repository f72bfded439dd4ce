//! What a review tells the PM beyond the diff. None of it is a broken rule, so `check` ignores it.

mod unread;
mod warning;

pub use self::unread::{Unread, unread_by_owner};
pub use self::warning::{Warning, WarningKind};
use crate::board::{State, Task};
use crate::error::Result;
use crate::git::ObjectId;
use crate::history::{self, Repeat, Work};
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// The last commit of the work that the evidence is about.
    pub commit: Option<ObjectId>,
    pub warnings: Vec<Warning>,
}

impl Evidence {
    pub fn messages(&self) -> impl Iterator<Item = &Phrase> {
        self.warnings.iter().map(|warning| &warning.message)
    }
}

pub fn evidence_of(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<Evidence> {
    let mut warnings = Vec::new();
    if awaits_decision(task) {
        warnings.extend(
            history::repeated_work(project, snapshot, task, work)?.map(|repeat| repetition(task, repeat)),
        );
        warnings.extend(unread_by_owner(project, snapshot, task)?.warnings());
    }
    Ok(Evidence { commit: work.ids().pop(), warnings })
}

/// Approved work counts, since the PM has yet to merge it.
fn awaits_decision(task: &Task) -> bool {
    task.state.is_handed_in() || task.state == State::Approved
}

fn repetition(task: &Task, repeat: Repeat) -> Warning {
    let id = &task.id;
    match repeat {
        Repeat::Rejected => Warning::new(
            WarningKind::Unchanged,
            phrase!(
                "{id}: this is the work that was rejected, unchanged",
                "{id}：这正是被打回的那份改动，没有任何变化"
            ),
        ),
        Repeat::RolledBack => Warning::new(
            WarningKind::RolledBack,
            phrase!(
                "{id}: this is the work that was rolled back, unchanged",
                "{id}：这正是被回滚的那份改动，没有任何变化"
            ),
        ),
    }
}
