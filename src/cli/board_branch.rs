//! The `board-branch` command.

use super::call::Call;
use crate::error::Result;
use crate::ops;

/// Move the board's commits to a branch of their own, so that the target holds only code
///
/// The board's files stay in the checkout. A branch of that name that exists is used as it is.
#[derive(clap::Args)]
pub struct BoardBranch {
    /// The branch, such as `board`
    #[arg(required_unless_present = "off")]
    name: Option<String>,
    /// Move the board back to the branch that is checked out
    #[arg(long, conflicts_with = "name")]
    off: bool,
}

impl BoardBranch {
    pub fn run(self, call: &Call) -> Result<()> {
        let name = self.name.as_deref().filter(|_| !self.off);
        let (receipt, outcome) = ops::move_board(&call.project()?, call.caller()?.as_ref(), name)?;
        call.confirm(&receipt, &outcome)
    }
}
