//! Which of the ledger's facts other clones may learn.

use super::INCLUDE_FILE;
use super::ledger_state::Fact;
use super::paths::is_inside;
use super::pull_request::{PullFact, REVERT_BRANCHES};
use super::running::RunFact;
use crate::board::RepoPath;
use crate::commit_id;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The fact lets something run, or says what the PM accepted here. It is kept apart from the ledger.
    Permission,
    /// The fact is about this machine, or is one that each clone finds out by itself.
    Local,
    Shared,
}

impl Fact {
    pub fn reach(&self) -> Reach {
        match self {
            Self::Config(_) | Self::Frozen(_) | Self::Consent(_) | Self::Trusted(_) | Self::Distrusted(_) => {
                Reach::Permission
            }
            Self::Run(RunFact::Allowed) => Reach::Permission,
            Self::FrozenFile(file, _) if file.as_str() == INCLUDE_FILE => Reach::Permission,
            Self::Run(RunFact::Budget(..)) => Reach::Shared,
            Self::Run(_) | Self::Renumbered(..) | Self::Known(_) | Self::TaskFile(_, Some(_)) => Reach::Local,
            Self::Forgotten(_)
            | Self::TaskFile(_, None)
            | Self::State(..)
            | Self::Files(..)
            | Self::Approved(..)
            | Self::Rejected(..)
            | Self::Clash(..)
            | Self::Restored(..)
            | Self::MadeBy(..)
            | Self::Base(..)
            | Self::PartOf(..)
            | Self::Pull(..)
            | Self::Drafted(..)
            | Self::Basis(..)
            | Self::Proposed(..)
            | Self::Settled(_)
            | Self::Intent(..)
            | Self::Advised(..)
            | Self::Joined(..)
            | Self::Chosen(_)
            | Self::Stops(_)
            | Self::Stopped(_)
            | Self::Role(..)
            | Self::FrozenFile(..) => Reach::Shared,
        }
    }

    /// Checks another clone's fact. Its commits and refs become arguments of git, and a
    /// revert writes to its paths.
    pub fn is_well_formed(&self) -> bool {
        let is_id = |id: &String| commit_id::is_whole(id);
        let is_file = |file: &RepoPath| is_inside(file.as_str());
        match self {
            Self::Approved(_, commits) | Self::MadeBy(_, _, commits) => commits.iter().all(is_id),
            Self::Restored(_, commit) => is_id(commit),
            Self::Pull(_, PullFact::Asked(purpose)) => {
                purpose.revert().is_none_or(|it| is_id(&it.commit) && it.branch.starts_with(REVERT_BRANCHES))
            }
            Self::Rejected(_, round) => {
                round.commits.iter().all(is_id)
                    && round.fresh_start.iter().all(|start| start.saved.starts_with("refs/helmroom/"))
            }
            Self::Base(_, base) => {
                base.commit.iter().chain(base.tasks.iter().flat_map(|task| &task.tips)).all(is_id)
            }
            Self::Role(_, Some(role)) => role.card.iter().all(|(file, _)| is_file(file)),
            Self::FrozenFile(file, _) => is_file(file),
            _ => true,
        }
    }
}
