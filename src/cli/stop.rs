//! `stop` and `resume`, and `commit`, which finishes what a stop would not wait for.

use super::call::{Call, role_name};
use super::page::Tone;
use crate::api;
use crate::board::RoleName;
use crate::error::Result;
use crate::ops;
use crate::phrase::{plural, say};

/// Stop the whole team, or one role, at once. Anyone may
///
/// Its processes are ended, and then the flags are written. If git is locked or a hook hangs, the commit follows when it can.
#[derive(clap::Args)]
pub struct Stop {
    /// The role to stop [default: everyone]
    #[arg(value_parser = role_name)]
    role: Option<RoleName>,
}

impl Stop {
    pub fn run(self, call: &Call) -> Result<()> {
        let project = call.project()?;
        // A wrong name is no reason not to stop.
        let caller = call.caller().unwrap_or_else(|_| call.inherited_role.clone());
        let receipt = ops::stop(&project, caller.as_ref(), self.role.as_ref())?;
        call.confirm(&receipt, &ops::commit(&project, &receipt))
    }
}

/// Lift the stop on the team, or on one role
///
/// Resuming the team leaves stopped any role that was stopped alone before.
#[derive(clap::Args)]
pub struct Resume {
    /// The role to resume [default: the team]
    #[arg(value_parser = role_name)]
    role: Option<RoleName>,
}

impl Resume {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::resume(project, caller, self.role.as_ref()))
    }
}

/// Commit the changes that are in the files and still wait for their commits
#[derive(clap::Args)]
pub struct Commit {
    /// First wait, for up to an hour, while git is locked or in the middle of a merge
    #[arg(long)]
    wait: bool,
}

impl Commit {
    pub fn run(self, call: &Call) -> Result<()> {
        let count = ops::commit_all(&call.project()?, self.wait)?;
        let text = match count {
            0 => say!(call.language, "Nothing waits for a commit", "没有等待提交的改动"),
            _ => {
                say!(call.language, "Committed {count} change{}", "已提交 {count} 项改动{:.0}", plural(count))
            }
        };
        call.answer(|| api::Committed { committed: count }, |page| page.line(Tone::Plain, text))
    }
}
