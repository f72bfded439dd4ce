//! The threads that run previews. Each lasts until its copy is removed.

use std::cell::RefCell;
use std::thread::JoinHandle;

use super::Messenger;
use crate::board::{RoleName, TaskId};
use crate::ops::{self, TryRequest};
use crate::project::Project;
use crate::runtime::RunHandle;
use crate::tui::message::Message;

#[derive(Default)]
pub struct Previews(RefCell<Vec<(RunHandle, JoinHandle<()>)>>);

impl Previews {
    pub(super) fn start(&self, project: &Project, task: TaskId, handle: RunHandle, messenger: &Messenger) {
        let (project, messenger, own) = (project.clone(), messenger.clone(), handle.clone());
        let thread = std::thread::spawn(move || {
            let request = TryRequest { task: &task, command: &[], lends_terminal: false };
            let ending = ops::try_task(&project, Some(&RoleName::pm()), &request, &own, &mut |news| {
                messenger.send(Message::Previewed(own.clone(), news));
            });
            messenger.send(Message::PreviewEnded(own, ending.inspect_err(|error| error.log("a preview"))));
        });
        let mut threads = self.0.borrow_mut();
        threads.retain(|(_, thread)| !thread.is_finished());
        threads.push((handle, thread));
    }

    pub fn finish(self) {
        for (handle, thread) in self.0.into_inner() {
            handle.cancel();
            // A panic of that thread is already in the log.
            let _ = thread.join();
        }
    }
}
