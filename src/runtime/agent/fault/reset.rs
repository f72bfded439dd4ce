//! Reads, from a provider's message, when it serves again.

use std::str::FromStr;
use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use super::pattern;

/// Messages round to the minute or the hour, so a time that has only just passed is not the next day's.
const JUST_PASSED: SignedDuration = SignedDuration::from_hours(1);
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const CUE: &str = "resets?|renews?|refresh(?:es|ed)?|try again|retry|come back|available again|regain access";
const AMOUNT: &str = r"([0-9]+(?:\.[0-9]+)?) ?(days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|ms|[dhms]|天|个?小时|分钟?|秒钟?)";
const BEIJING: i8 = 8;

pub fn named_in(message: &str, now: Timestamp) -> Option<Timestamp> {
    unix_time(message)
        .or_else(|| on_the_clock(message, now))
        .or_else(|| now.checked_add(delay(message)?).ok())
}

fn unix_time(message: &str) -> Option<Timestamp> {
    static SECONDS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:reached\||resets?_?at\W{1,4})([0-9]{10})(?:[0-9]{3})?\b"));
    Timestamp::from_second(SECONDS.captures(message)?[1].parse().ok()?).ok()
}

fn delay(message: &str) -> Option<SignedDuration> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r"(?:(?:{CUE}).(?:in|after)|retryDelay)\W{{1,4}}(?:about )?(?:{AMOUNT}(?:,? (?:and )?)?)+|(?:{AMOUNT} ?)+[之以]?后"
        ))
    });
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(AMOUNT));
    static BARE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:retry.?after|resets_in_seconds)\W{1,4}([0-9]{1,7})\b"));
    let Some(phrase) = PHRASE.find(message) else {
        return Some(SignedDuration::from_secs(BARE.captures(message)?[1].parse().ok()?));
    };
    let mut seconds = 0.0;
    for part in PART.captures_iter(phrase.as_str()) {
        let unit = match part[2].to_lowercase().as_str() {
            "ms" => 0.001,
            unit if unit.starts_with(['d', '天']) => 86400.0,
            unit if unit.starts_with(['h', '个', '小']) => 3600.0,
            unit if unit.starts_with(['m', '分']) => 60.0,
            _ => 1.0,
        };
        seconds += unit * part[1].parse::<f64>().ok()?;
    }
    SignedDuration::try_from_secs_f64(seconds).ok()
}

fn on_the_clock(message: &str, now: Timestamp) -> Option<Timestamp> {
    static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
        let (months, weekdays) = (MONTHS.join("|"), WEEKDAYS.join("|"));
        let parts = [
            &format!(
                r"(?:(?:{CUE})(?:[ _](?:at|on|after|time))?|[将请][在于]|(?:重置|恢复)时间[为是]?)\W{{0,4}}"
            ),
            r"(?<beijing>北京时间 ?)?",
            r"(?:(?:(?<year>[0-9]{4})[-/年])?(?<month>[0-9]{1,2})[-/月](?<day>[0-9]{1,2})日?",
            &format!(r"|(?<month_name>{months})[a-z]*\.? (?<day_of_month>[0-9]{{1,2}})(?:st|nd|rd|th)?"),
            r"(?:,? (?<year_after>[0-9]{4}))?",
            &format!(
                r"|(?<weekday>{weekdays})(?:[a-z]*day)?\b|(?<tomorrow>tomorrow|明[天日]|次日)|today|今[天日])?"
            ),
            r"(?:,? (?:at )?|T)?(?<part>凌晨|上午|下午|晚上)? ?",
            r"(?:(?<midnight>midnight)|(?<hour>[0-9]{1,2})",
            r"(?:[:：点](?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:\.[0-9]+)?)?|(?<oclock>点))?\s?(?<half>[ap]m\b)?)?",
            r"\s?[(（]?(?:(?<zone>[a-z]+/[a-z_/-]+|[PE][SD]?T\b|pacific|北京时间)",
            r"|(?<utc>UTC|GMT|Z\b)?(?:(?<hours>[+-][0-9]{1,2})(?::?(?<minutes>[0-9]{2}))?)?)",
        ];
        pattern(&parts.concat())
    });
    MOMENT.captures_iter(message).find_map(|found| moment(&found, &zone(&found, message)?, now))
}

/// Returns the first moment that fits all that the message says, unless it has long passed.
fn moment(found: &Captures, zone: &TimeZone, now: Timestamp) -> Option<Timestamp> {
    let month = number::<i8>(found, "month").or_else(|| place_among(&MONTHS, found, "month_name"));
    let day = number::<i8>(found, "day").or_else(|| number(found, "day_of_month"));
    let weekday = place_among(&WEEKDAYS, found, "weekday");
    let is_tomorrow = found.name("tomorrow").is_some();
    let names_a_day = day.is_some() || weekday.is_some() || is_tomorrow;
    let time = time_of_day(found).or(names_a_day.then(Time::midnight))?;
    let at = |date: Date| Some(date.to_datetime(time).to_zoned_datetime(zone.clone()).ok()?.timestamp());
    if let Some(year) = number(found, "year").or_else(|| number(found, "year_after")) {
        return at(Date::new(year, month?, day?).ok()?);
    }
    let today = now.to_zoned_datetime(zone.clone()).date();
    if is_tomorrow {
        return at(today.tomorrow().ok()?);
    }
    let fits = |date: &Date| {
        month.zip(day).is_none_or(|named| named == (date.month(), date.day()))
            && weekday.is_none_or(|named| named == date.weekday().to_monday_one_offset())
    };
    let days = std::iter::successors(today.yesterday().ok(), |date| date.tomorrow().ok()).take(367);
    days.filter(fits).filter_map(at).find(|at| now.duration_since(*at) < JUST_PASSED)
}

fn time_of_day(found: &Captures) -> Option<Time> {
    if found.name("midnight").is_some() {
        return Some(Time::midnight());
    }
    // A bare number is no time.
    ["minute", "oclock", "half"].into_iter().find_map(|name| found.name(name))?;
    let hour = number::<i8>(found, "hour")?;
    let half = found.name("half").or(found.name("part")).map(|half| half.as_str().to_lowercase());
    let hour = match half.as_deref() {
        Some("pm" | "下午" | "晚上") => hour % 12 + 12,
        Some(_) => hour % 12,
        None => hour,
    };
    Time::new(hour, number(found, "minute").unwrap_or(0), number(found, "second").unwrap_or(0), 0).ok()
}

/// A program words a time in this machine's zone unless it names one. Chinese providers, and GLM in English
/// too, give Beijing's time without saying so. Returns `None` for a zone that this machine does not know.
fn zone(found: &Captures, message: &str) -> Option<TimeZone> {
    static FROM_CHINA: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Han}|limit will reset at [0-9]{4}-"));
    let beijing = TimeZone::fixed(Offset::constant(BEIJING));
    if let Some(hours) = number::<i32>(found, "hours") {
        let minutes = number::<i32>(found, "minutes").unwrap_or(0) * hours.signum();
        return Offset::from_seconds(hours * 3600 + minutes * 60).ok().map(TimeZone::fixed);
    }
    match found.name("zone").or(found.name("beijing")).map(|name| name.as_str().trim()) {
        Some("北京时间") => Some(beijing),
        Some(name) if name.contains('/') => TimeZone::get(name).ok(),
        Some(name) if name.starts_with(['P', 'p']) => TimeZone::get("America/Los_Angeles").ok(),
        Some(_) => TimeZone::get("America/New_York").ok(),
        None if found.name("utc").is_some() => Some(TimeZone::UTC),
        None if FROM_CHINA.is_match(message) => Some(beijing),
        None => Some(TimeZone::system()),
    }
}

fn number<T: FromStr>(found: &Captures, group: &str) -> Option<T> {
    found.name(group)?.as_str().parse().ok()
}

/// Returns the place, from 1, of the group's text among the names.
fn place_among(names: &[&str], found: &Captures, group: &str) -> Option<i8> {
    let text = found.name(group)?.as_str();
    (1..).zip(names).find(|(_, name)| name.eq_ignore_ascii_case(text)).map(|(place, _)| place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(concat!(include_str!("reset.rs"), include_str!("tests.rs")), |text| {
            named_in(text, Timestamp::from_second(1_800_000_000).unwrap());
            super::super::wording::of(text);
            super::super::wording::status_in(text);
        });
    }
}
