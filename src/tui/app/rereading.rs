//! Has git asked again about what is on the screen after a change, at a pace that a busy team cannot force.

use std::time::{Duration, Instant};

use super::{App, Tab};
use crate::pace::Pace;

const BETWEEN_READINGS: Duration = Duration::from_secs(1);
const ALLOWANCE: Duration = Duration::from_secs(6);

pub struct Rereading {
    is_wanted: bool,
    git_changed: bool,
    pace: Pace,
}

impl Default for Rereading {
    fn default() -> Self {
        Self { is_wanted: false, git_changed: false, pace: Pace::with_allowance(ALLOWANCE) }
    }
}

impl Rereading {
    pub fn ask(&mut self, git_changed: bool) {
        (self.is_wanted, self.git_changed) = (true, self.git_changed || git_changed);
    }

    /// Returns how long it is until a reading that was put off, if there is one.
    pub fn due_in(&self) -> Option<Duration> {
        self.is_wanted.then(|| self.pace.delay(Instant::now()).unwrap_or_default())
    }
}

impl App {
    pub(super) fn reread_if_due(&mut self) {
        if self.rereading.due_in() != Some(Duration::ZERO) {
            return;
        }
        self.rereading.pace.take(BETWEEN_READINGS, Instant::now());
        self.rereading.is_wanted = false;
        let git_changed = std::mem::take(&mut self.rereading.git_changed);
        self.work_facts.expire(self.task_id().as_ref());
        self.request_work_facts();
        self.reload_gallery();
        match self.tab {
            Tab::Review => self.reload_review(),
            Tab::Timeline if git_changed => self.read_timeline(),
            _ => {}
        }
    }
}
