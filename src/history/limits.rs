//! What the programs have said of their providers' limits, and which of them wait.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{LoginWait, LoginWaits};
use crate::board::RoleName;
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::rules::moment;
use crate::store::journal::{LimitUse, Run};

/// A reading that names no reset is shown for this many hours.
const HOURS_WITHOUT_RESET: i64 = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct LimitReading {
    pub program: String,
    pub limit: LimitUse,
    pub read_at: Timestamp,
}

impl LimitReading {
    fn is_current(&self, now: Timestamp) -> bool {
        let is_recent = now.duration_since(self.read_at).as_hours() < HOURS_WITHOUT_RESET;
        self.limit.resets_at.map_or(is_recent, |reset| reset > now)
    }

    /// Returns words such as `claude 61% until 14:00`.
    pub fn describe(&self, now: Timestamp) -> Phrase {
        let used = format!("{} {:.0}%", short_name(&self.program), self.limit.used_percent);
        match self.limit.resets_at.map(|reset| moment::label(reset, now)) {
            Some(reset) => phrase!("{used} until {reset}", "{used} 至 {reset}"),
            None => Phrase::verbatim(used),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    readings: Vec<LimitReading>,
    pub waits: LoginWaits,
}

impl Limits {
    pub fn of<'a>(snapshot: &Snapshot, runs: impl Iterator<Item = &'a Run> + Clone, now: Timestamp) -> Self {
        let mut latest: BTreeMap<_, (&Run, &LimitUse)> = BTreeMap::new();
        for run in runs.clone() {
            for limit in &run.limits {
                let known = latest.entry((&run.program, &run.login, &limit.window)).or_insert((run, limit));
                // Within one period use only grows, and a long run may hold an old reading.
                if (limit.resets_at, limit.used_percent) >= (known.1.resets_at, known.1.used_percent)
                    || run.started >= known.0.last_heard
                {
                    *known = (run, limit);
                }
            }
        }
        let reading = |(run, limit): (&Run, &LimitUse)| LimitReading {
            program: run.program.clone(),
            limit: limit.clone(),
            read_at: run.last_heard,
        };
        Self {
            readings: latest.into_values().map(reading).collect(),
            waits: LoginWaits::of(snapshot, runs, now),
        }
    }

    /// Returns the latest reading of each limit that has not reset since.
    pub fn readings(&self, now: Timestamp) -> impl Iterator<Item = &LimitReading> {
        self.readings.iter().filter(move |reading| reading.is_current(now))
    }

    /// Returns the few words that matter most: the limit that is fullest, unless another holds work up.
    pub fn headline(&self, now: Timestamp) -> Option<Phrase> {
        let fullest = self
            .readings(now)
            .max_by(|one, other| one.limit.used_percent.total_cmp(&other.limit.used_percent));
        let is_spent = fullest.is_some_and(|reading| reading.limit.used_percent >= 100.0);
        let wait = self.waits.lasting(now).filter(|_| !is_spent).find_map(|wait| {
            let (name, until) = (short_name(&wait.streak.program), moment::label(wait.until?, now));
            Some(phrase!("{name} paused until {until}", "{name} 暂停至 {until}"))
        });
        wait.or_else(|| Some(fullest?.describe(now)))
    }

    /// Returns what the role waits for, if none of its programs may work.
    pub fn wait_of(&self, snapshot: &Snapshot, role: &RoleName, now: Timestamp) -> Option<&LoginWait> {
        self.waits.lasting(now).next()?;
        self.waits.choose(&snapshot.config, snapshot.config.role(role)?, now, |_| false).err()
    }

    /// Returns when a wait next ends or a limit next resets.
    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let resets = self.readings(now).filter_map(|reading| reading.limit.resets_at);
        resets.chain(self.waits.lasting(now).filter_map(|wait| wait.until)).min()
    }
}

fn short_name(program: &str) -> String {
    program.split(' ').next().unwrap_or_default().to_lowercase()
}
