//! Reads the team's board, and pauses while the PM has the checkout on another branch.

use std::time::{Duration, Instant};

use super::Supervisor;
use crate::error::Result;
use crate::project::Snapshot;
use crate::write;

/// A lock that lasts longer is more likely left over than part of a switch.
const LONGEST_SWITCH: Duration = Duration::from_secs(2);

impl Supervisor<'_> {
    pub(super) fn read_team_board(&mut self) -> Result<Snapshot> {
        let (project, started) = (&self.project, Instant::now());
        // git changes the files first, under its lock, and the branch's name last.
        while project.repository.check_unlocked().is_err()
            && !project.repository.is_locked_by_helmroom()
            && started.elapsed() < LONGEST_SWITCH
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        let snapshot = project.check_team_board_is_here().and_then(|()| write::read_consistent(project));
        let here = project.check_team_board_is_here();
        let away = here.as_ref().err().map(|away| away.cause.clone());
        if away != self.away {
            self.status.cautions.retain(|caution| Some(caution) != self.away.as_ref());
            self.status.cautions.splice(..0, away.clone());
            project.journal().publish(Some(&self.status))?;
            if snapshot.as_ref().is_ok_and(|snapshot| away.is_none() && snapshot.uncommitted > 0) {
                write::commit_in_background(project);
            }
            self.away = away;
        }
        here.and(snapshot)
    }
}
