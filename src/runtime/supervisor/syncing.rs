//! Syncs at each interval, and gives the team up when another clone has taken it over.

use std::sync::Arc;
use std::time::Instant;

use super::dispatch::PassResult;
use super::{Order, Supervisor, Wake, spawn_reporting};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::AcceptedSnapshot;
use crate::rules::running::{Notice, RunFact};
use crate::runtime::sync;
use crate::write;

pub const TAKEN_OVER_NOTICE: &str = "taken over";

impl Supervisor<'_> {
    pub(super) fn sync_when_due(&mut self, snapshot: &Arc<AcceptedSnapshot>, pass: &mut PassResult) {
        let now = Instant::now();
        // One pass goes without a sync, or a slow machine would never be idle between two.
        let has_just_synced = std::mem::take(&mut self.has_just_synced);
        match self.syncs.next(snapshot, now) {
            Some(at) if at > now || has_just_synced => pass.recheck_at(at),
            Some(_) => {
                self.syncs.begin();
                let (project, snapshot) = (self.project.clone(), snapshot.clone());
                let work = move || sync::sync(&project, &snapshot).map(Box::new);
                spawn_reporting(self.wakes.clone(), phrase!("the sync", "同步"), work, Wake::Synced);
            }
            None => {}
        }
    }

    /// Returns whether the supervisor is ending now.
    pub(super) fn yield_to_other_clone(&mut self, snapshot: &AcceptedSnapshot) -> bool {
        let Some(runner) = snapshot.config.remote().and_then(|_| self.project.store.sync_record().runner)
        else {
            return false;
        };
        let error = sync::runs_elsewhere(&runner);
        let Phrase { english, chinese } = &error.cause;
        let text = phrase!(
            "The team no longer runs here, and its work is kept: {english}",
            "团队已不在这里运行，工作都已保留：{chinese}"
        );
        let notice = Notice::new(TAKEN_OVER_NOTICE, text);
        write::observe(&self.project, snapshot, RunFact::Notice(notice)).or_log("say who took the team over");
        self.obey(&Order::Quit);
        self.fatal = Some(error);
        true
    }
}
