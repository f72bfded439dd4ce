//! Spaces out work that is asked for again and again, and holds up none that is asked for now and then.

use std::time::{Duration, Instant};

/// Each piece of work takes up a stretch of time, and the next may start once no more than the allowance is
/// taken up ahead of the clock.
pub struct Pace {
    allowance: Duration,
    taken_until: Instant,
}

impl Pace {
    pub fn with_allowance(allowance: Duration) -> Self {
        Self { allowance, taken_until: Instant::now() }
    }

    pub fn take(&mut self, stretch: Duration, now: Instant) {
        self.taken_until = self.taken_until.max(now) + stretch;
    }

    /// Returns how long the next piece has to wait, if at all.
    pub fn delay(&self, now: Instant) -> Option<Duration> {
        let ahead = self.taken_until.saturating_duration_since(now);
        ahead.checked_sub(self.allowance).filter(|delay| !delay.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_short_burst_is_not_held_up_and_a_quiet_hour_allows_no_longer_one() {
        let mut pace = Pace::with_allowance(2 * SECOND);
        for now in [Instant::now(), Instant::now() + 3600 * SECOND] {
            let delays = [(); 4].map(|()| {
                pace.take(SECOND, now);
                pace.delay(now)
            });
            assert_eq!(delays, [None, None, Some(SECOND), Some(2 * SECOND)]);
            assert_eq!(pace.delay(now + 2 * SECOND), None);
        }
    }
}
