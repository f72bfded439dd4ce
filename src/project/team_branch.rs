//! Keeps a running team off the board of a branch that the PM has switched to.

use super::Project;
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::rules::CONFIG_FILE;

impl Project {
    /// Refuses while a supervisor runs and the checkout is on another branch than the team's, unless the
    /// board has a branch of its own.
    pub fn check_team_board_is_here(&self) -> Result<()> {
        let left = self
            .store
            .team_branch()
            .filter(|branch| self.repository.current_branch().as_ref() != Some(&branch.name));
        match left {
            Some(branch) if !self.is_board_apart() && self.journal().supervision().is_some() => {
                Err(self.away_from(&branch.name))
            }
            _ => Ok(()),
        }
    }

    pub fn away_from(&self, team_branch: &str) -> Error {
        let Some(here) = self.repository.current_branch() else {
            let cause = phrase!(
                "the team waits: it works on {team_branch}, and the checkout is on no branch",
                "团队暂停：团队在 {team_branch} 上工作，而当前检出不在任何分支上"
            );
            return Error::refused(cause).hint(phrase!(
                "It goes on once the checkout is on {team_branch} again.",
                "检出回到 {team_branch} 后即可继续。"
            ));
        };
        Error::refused(phrase!(
            "the team waits: it works on {team_branch}, and the checkout is on {here}",
            "团队暂停：团队在 {team_branch} 上工作，而当前检出的是 {here}"
        ))
        .hint(phrase!(
            "Switch back to {team_branch}. To move the team, shut it down and write `target: {here}` in {CONFIG_FILE}.",
            "请切换回 {team_branch}。若要让团队改用此分支，请先让团队收工，并在 {CONFIG_FILE} 中写 `target: {here}`。"
        ))
    }
}
