//! Runs `setup`, a check or `teardown` on the machine of this process, and keeps the worktree's records of it.

use super::{CommandOrder, Purpose, RunningCommand, Started};
use crate::board::RepoPath;
use crate::error::Result;
use crate::logging::LogFailure;
use crate::project::Project;
use crate::runtime::launch::{Launch, Launcher};
use crate::runtime::process::{self, Exit};
use crate::runtime::streams::{ProcessStreams, RunHandle, StreamEvent};
use crate::runtime::worktree::{OwnWriting, Worktree};

pub struct CommandProcess {
    streams: ProcessStreams,
    worktree: Worktree,
    purpose: Purpose,
    /// These files were uncommitted before a check.
    changed_before: Vec<RepoPath>,
    writing: Option<OwnWriting>,
}

impl CommandProcess {
    pub fn start(
        project: &Project,
        launcher: Launcher,
        worktree: &Worktree,
        CommandOrder { launch, purpose }: CommandOrder,
        handle: &RunHandle,
    ) -> Result<Started<dyn RunningCommand>> {
        let changed_before = if purpose == Purpose::Check { worktree.changed_files()? } else { Vec::new() };
        let writing = worktree.own_writing();
        let mut tree =
            process::launch_for(project, launcher, Launch { folder: worktree.path.clone(), ..launch })?;
        let view = tree.view.take();
        let mut streams = ProcessStreams::start(tree, handle);
        streams.close_input();
        let process = Self { streams, worktree: worktree.clone(), purpose, changed_before, writing };
        Ok(Started { process: Box::new(process), notes: Vec::new(), view })
    }

    fn finish(&mut self, exit: &Exit) -> Result<()> {
        self.writing = None;
        match self.purpose {
            Purpose::Setup if exit.code == Some(0) => {
                self.worktree.record_size().or_log("record the size of a worktree");
                self.worktree.finish_setup()?;
            }
            Purpose::Check => {
                let discarded = self.worktree.discard_changes_except(&self.changed_before);
                discarded.or_log("take back what a check changed");
            }
            Purpose::Setup | Purpose::Teardown => {}
        }
        Ok(())
    }
}

impl RunningCommand for CommandProcess {
    fn next(&mut self) -> Result<StreamEvent> {
        let event = self.streams.next();
        if let StreamEvent::Exited(exit) = &event {
            self.finish(exit)?;
        }
        Ok(event)
    }

    fn kill(&mut self) {
        self.streams.kill();
    }
}
