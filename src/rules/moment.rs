//! A time as people type it: `8h`, `2d`, `09:00`, `2026-03-02` or `2026-03-02 14:10`.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::error::{Error, Result};
use crate::phrase::phrase;

/// The side of the present on which a length of time, or a time of day, is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Past,
    Future,
}

/// Returns the time of a board's entry, or of a date that was typed, which are in the local zone.
pub fn local(text: &str) -> Option<Timestamp> {
    Some(text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok()?.timestamp())
}

pub fn parse(text: &str, side: Side, now: Timestamp) -> Result<Timestamp> {
    let (text, now) = (text.trim(), now.to_zoned_datetime(TimeZone::system()));
    let toward_side = |span: Span| if side == Side::Past { -span.abs() } else { span.abs() };
    let offset = || {
        let span = if text == "0" { Span::new() } else { text.parse().ok()? };
        Some(now.checked_add(toward_side(span)).ok()?.timestamp())
    };
    let time_of_day = || {
        let time: Time = format!("{text:0>5}").parse().ok().filter(|_| text.contains(':'))?;
        let today = now.with().time(time).build().ok()?;
        let days = i64::from((today < now) != (side == Side::Past));
        Some(today.checked_add(toward_side(Span::new().days(days))).ok()?.timestamp())
    };
    text.parse().ok().or_else(|| local(text)).or_else(time_of_day).or_else(offset).ok_or_else(|| {
        Error::usage(phrase!(
            "`{text}` is not a time such as 8h, 2d, 09:00 or 2026-03-02",
            "`{text}` 不是有效的时间，例如 8h、2d、09:00 或 2026-03-02"
        ))
    })
}

/// Returns the time of day, with the date unless it is within a day of `now` and so cannot be mistaken.
pub fn label(at: Timestamp, now: Timestamp) -> String {
    let is_near = now.duration_since(at).abs().as_hours() < 20;
    at.to_zoned_datetime(TimeZone::system())
        .strftime(if is_near { "%H:%M" } else { "%m-%d %H:%M" })
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_and_times_of_day_are_counted_on_the_side_asked_for() {
        let now = local("2026-01-20 12:00").unwrap();
        for (text, side, expected) in [
            ("8h", Side::Past, "2026-01-20 04:00"),
            ("2d", Side::Future, "2026-01-22 12:00"),
            ("1h 30m", Side::Future, "2026-01-20 13:30"),
            ("9:00", Side::Future, "2026-01-21 09:00"),
            ("09:00", Side::Past, "2026-01-20 09:00"),
            ("23:10", Side::Past, "2026-01-19 23:10"),
            ("2026-01-05", Side::Past, "2026-01-05 00:00"),
            ("0", Side::Future, "2026-01-20 12:00"),
        ] {
            assert_eq!(parse(text, side, now).ok(), local(expected), "{text}");
        }
        for text in ["", "soon", "8", "25:00", "99999y"] {
            assert!(parse(text, Side::Future, now).is_err(), "{text}");
        }
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("moment.rs"), |text| {
            for at in [Side::Past, Side::Future]
                .into_iter()
                .filter_map(|side| parse(text, side, Timestamp::UNIX_EPOCH).ok())
            {
                label(at, Timestamp::UNIX_EPOCH);
            }
        });
    }
}
