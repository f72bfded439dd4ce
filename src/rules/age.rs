//! How long ago something happened, in the largest unit that fits.

use jiff::{SignedDuration, Timestamp};

use crate::language::Language;

/// Each unit's length in seconds, with its English and its Chinese name.
const UNITS: [(i64, &str, &str); 3] = [(86_400, "d", "天"), (3600, "h", "小时"), (60, "m", "分钟")];

pub struct Age {
    count: i64,
    unit_names: (&'static str, &'static str),
    /// When the label next changes. It is `None` if that time is out of range.
    pub next_change: Option<Timestamp>,
}

impl Age {
    pub fn between(then: Timestamp, now: Timestamp) -> Self {
        let seconds = now.duration_since(then).as_secs().max(0);
        let (unit, english, chinese) =
            UNITS.into_iter().find(|(unit, ..)| seconds >= *unit).unwrap_or(UNITS[2]);
        let count = seconds / unit;
        let next_change = then.checked_add(SignedDuration::from_secs((count + 1) * unit)).ok();
        Self { count, unit_names: (english, chinese), next_change }
    }

    pub fn label(&self, language: Language) -> String {
        match self.count {
            0 => language.pick("now", "刚刚").to_owned(),
            count => format!("{count}{}", language.pick(self.unit_names.0, self.unit_names.1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_in_hours_next_changes_on_the_hour() {
        let at = |seconds| Timestamp::from_second(seconds).unwrap();
        let age = Age::between(at(0), at(7300));
        assert_eq!((age.label(Language::English).as_str(), age.next_change), ("2h", Some(at(10_800))));
    }
}
