//! Works out how long a role waits after a rate limit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::config::RoleConfig;
use crate::project::Snapshot;
use crate::store::journal::{Run, RunId, RunOutcome};

const LONGEST: Duration = Duration::from_mins(30);

/// Holds when the wait after each rate-limited run ends. The wall clock is asked only once for each, and can
/// then at most make the wait start over.
#[derive(Default)]
pub struct Backoffs(RefCell<HashMap<(RunId, Duration), Instant>>);

impl Backoffs {
    /// Returns how much longer the role has to wait, if at all. Each rate limit in a row, among the roles that
    /// share a login, doubles the wait.
    pub fn left(&self, snapshot: &Snapshot, role: &RoleConfig, runs: &[Run]) -> Option<Duration> {
        let is_shared = |run: &&Run| {
            run.ending.is_some()
                && snapshot.config.role(&run.role).is_some_and(|its| its.shares_login_with(role))
        };
        let limited: Vec<&Run> = runs
            .iter()
            .rev()
            .filter(is_shared)
            .take_while(|run| matches!(run.ending, Some(RunOutcome::RateLimited(_))))
            .take(16)
            .collect();
        let last = limited.first()?;
        let wait = snapshot.config.recovery().backoff.0.saturating_mul(1 << (limited.len() - 1)).min(LONGEST);
        let end = *self.0.borrow_mut().entry((last.id.clone(), wait)).or_insert_with(|| {
            // A run that ended in the future has only just ended.
            let waited =
                Duration::try_from(Timestamp::now().duration_since(last.last_heard)).unwrap_or_default();
            Instant::now() + wait.saturating_sub(waited)
        });
        end.checked_duration_since(Instant::now()).filter(|left| !left.is_zero())
    }
}
