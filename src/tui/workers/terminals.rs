//! Does what the keys ask of tmux, in the order in which they were pressed.

use std::sync::Arc;

use super::{Messenger, Worker};
use crate::board::RoleName;
use crate::error::Result;
use crate::ops::{self, background::BackgroundCommands};
use crate::project::Snapshot;
use crate::tui::message::{Message, TerminalJob, TerminalNews};

pub fn start(background: BackgroundCommands, messenger: Messenger) -> Worker<(TerminalJob, Arc<Snapshot>)> {
    Worker::spawn(move |jobs: Vec<(TerminalJob, Arc<Snapshot>)>| {
        for (job, snapshot) in jobs {
            messenger.send(Message::Terminal(perform(&background, &snapshot, job)));
        }
    })
}

fn perform(background: &BackgroundCommands, snapshot: &Snapshot, job: TerminalJob) -> Result<TerminalNews> {
    let (project, pm) = (&background.project, Some(&RoleName::pm()));
    Ok(match job {
        TerminalJob::Open(request) => {
            let opened = background.open_programs(snapshot, &request)?;
            TerminalNews::Opened(request, opened)
        }
        TerminalJob::ListPanes(role) => TerminalNews::Panes(role, ops::panes(snapshot)?),
        TerminalJob::Attach(role, pane) => {
            TerminalNews::Done(Some(ops::attach(project, pm, &role, &pane)?.summary))
        }
        TerminalJob::Detach(role) => TerminalNews::Done(Some(ops::detach(project, pm, &role)?)),
        TerminalJob::Jump(role) => ops::jump_to_pane(project, &role).map(|()| TerminalNews::Done(None))?,
    })
}
