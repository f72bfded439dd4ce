//! What the agents are doing: their logs, their runs, and the supervisor.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::board::{RepoPath, RoleName, TaskId};
use crate::runtime::run::transcript::TranscriptLine;
use crate::store::journal::{Run, RunId, Supervision};

pub type Lines = Arc<Vec<TranscriptLine>>;

/// The end of a role's log or card.
#[derive(Clone, PartialEq)]
pub struct Log {
    pub role: RoleName,
    pub file: RepoPath,
    pub lines: Lines,
    pub written: Option<Timestamp>,
}

#[derive(Clone, Default)]
pub struct Crew {
    pub logs: Vec<Log>,
    /// `None` where no supervisor is running.
    pub supervision: Option<Supervision>,
    pub ended: Arc<Vec<Run>>,
    pub live: Vec<Run>,
    /// For the runs that a pane shows.
    pub transcripts: HashMap<RunId, Lines>,
}

impl Crew {
    /// Oldest first.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.ended.iter().chain(&self.live)
    }

    pub fn runs_on<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.runs().filter(move |run| run.task.as_ref() == Some(task))
    }

    pub fn live_runs_of<'a>(&'a self, role: &'a RoleName) -> impl Iterator<Item = &'a Run> {
        self.live.iter().filter(move |run| run.role.is(role))
    }

    /// A role's nth run under way, or else its latest.
    pub fn run_of<'a>(&'a self, role: &'a RoleName, nth: usize) -> Option<&'a Run> {
        self.live_runs_of(role).nth(nth).or_else(|| self.ended.iter().rfind(|run| run.role.is(role)))
    }

    pub fn log_of(&self, role: &RoleName) -> Option<&Log> {
        self.logs.iter().find(|log| log.role == *role)
    }
}
