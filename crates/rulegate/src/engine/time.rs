//! Instants, ages, clock times and time zones, with the ranges and syntax that .NET gives them.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};

/// Lengths of time, in ticks of 100 ns.
pub(crate) const SECOND: i64 = 10_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub(crate) const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Ticks since the start of the year 1, in UTC. That day was a Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instant(i64);

/// A date and a time of day, with `0` for any digit.
const CIVIL_LAYOUT: &str = "0000-00-00T00:00:00";
const FIRST_DAY: DateTime = DateTime::constant(1, 1, 1, 0, 0, 0, 0);
const UNIX_EPOCH: i64 = 719_162 * DAY;
const YEAR_10000: i64 = 3_652_059 * DAY;
/// After this long, dates and weekdays repeat.
const FOUR_CENTURIES: i64 = 146_097 * DAY;

impl Instant {
    pub(crate) const SYNTAX: &str =
        "a date-time is written as in `2026-03-04T10:00:00Z` or `2026-03-04T13:00:00+03:00`";

    /// A Wednesday morning, for requests that have no other time to start from.
    pub(crate) const ORDINARY: Self = Self(739_678 * DAY + 10 * HOUR);

    pub fn parse(text: &str) -> Option<Self> {
        let (civil, rest) = text.split_at_checked(CIVIL_LAYOUT.len())?;
        let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let fraction =
            if fraction.is_empty() { 0 } else { ticks_of_fraction(fraction.strip_prefix('.')?)? };
        let seconds = civil_time(civil)?.duration_since(FIRST_DAY).as_secs();
        Self(0).plus(seconds * SECOND + fraction - utc_offset(zone)?)
    }

    pub fn plus(self, ticks: i64) -> Option<Self> {
        self.0.checked_add(ticks).filter(|sum| (0..YEAR_10000).contains(sum)).map(Self)
    }

    pub fn since(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }

    /// The weekday (Monday is 0) and the ticks since midnight on a zone's clocks.
    pub(crate) fn local_time(self, zone: &TimeZone) -> (usize, i64) {
        // `Timestamp` ends a day before .NET's range does.
        let ticks = if self.0 > YEAR_10000 - 7 * DAY { self.0 - FOUR_CENTURIES } else { self.0 };
        let timestamp = Timestamp::from_second((ticks - UNIX_EPOCH).div_euclid(SECOND));
        let offset = timestamp.map_or(Offset::UTC, |timestamp| zone.to_offset(timestamp));
        let local = ticks + i64::from(offset.seconds()) * SECOND;
        (local.div_euclid(DAY).rem_euclid(7) as usize, local.rem_euclid(DAY))
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let elapsed = SignedDuration::new(self.0 / SECOND, (self.0 % SECOND * 100) as i32);
        write!(f, "{}Z", FIRST_DAY.saturating_add(elapsed))
    }
}

fn civil_time(text: &str) -> Option<DateTime> {
    let mut pairs = text.bytes().zip(CIVIL_LAYOUT.bytes());
    if !pairs.all(|(byte, wanted)| wanted == b'0' || byte == wanted) {
        return None;
    }
    let field = |start: usize| i8::try_from(digits(text.get(start..start + 2)?)?).ok();
    let year = i16::try_from(digits(text.get(..4)?)?).ok().filter(|year| *year > 0)?;
    DateTime::new(year, field(5)?, field(8)?, field(11)?, field(14)?, field(17)?, 0).ok()
}

/// Unlike `parse`, this takes no sign.
fn digits(text: &str) -> Option<i64> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) { text.parse().ok() } else { None }
}

fn ticks_of_fraction(fraction: &str) -> Option<i64> {
    if fraction.len() <= 7 { digits(&format!("{fraction:0<7}")) } else { None }
}

fn utc_offset(text: &str) -> Option<i64> {
    if text == "Z" {
        return Some(0);
    }
    let size = text.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match size.split_once(':') {
        Some((hours, minutes)) if hours.len() <= 2 && minutes.len() == 2 => (hours, minutes),
        None if size.len() == 4 => size.split_at_checked(2)?,
        _ => return None,
    };
    let ticks = digits(hours)? * HOUR + below(60, minutes)? * MINUTE;
    if ticks > 14 * HOUR {
        return None;
    }
    Some(if text.starts_with('-') { -ticks } else { ticks })
}

/// `HH:MM`, as ticks since midnight.
pub(crate) fn clock_time(text: &str) -> Option<i64> {
    let (hours, minutes) = text.split_once(':').filter(|(h, m)| h.len() == 2 && m.len() == 2)?;
    Some(below(24, hours)? * HOUR + below(60, minutes)? * MINUTE)
}

pub(crate) fn clock_text(ticks: i64) -> String {
    format!("{:02}:{:02}", ticks % DAY / HOUR, ticks % HOUR / MINUTE)
}

fn below(limit: i64, text: &str) -> Option<i64> {
    digits(text).filter(|number| *number < limit)
}

/// `[days.]h:m[:s[.f]]`, or a count of days, as ticks.
pub fn age(text: &str) -> Option<i64> {
    let parts: Vec<&str> = text.trim_matches([' ', '\t']).split(':').collect();
    let (first, minutes, seconds) = match parts[..] {
        [days] => return digits(days)?.checked_mul(DAY).filter(|ticks| *ticks > 0),
        [first, minutes] => (first, minutes, "0"),
        [first, minutes, seconds] => (first, minutes, seconds),
        _ => return None,
    };
    let (days, hours) = first.split_once('.').unwrap_or(("0", first));
    let (seconds, fraction) = seconds.split_once('.').unwrap_or((seconds, "0"));
    let within_day = below(24, hours)? * HOUR
        + below(60, minutes)? * MINUTE
        + below(60, seconds)? * SECOND
        + ticks_of_fraction(fraction)?;
    digits(days)?.checked_mul(DAY)?.checked_add(within_day).filter(|ticks| *ticks > 0)
}

pub(crate) fn age_text(ticks: i64) -> String {
    let days = if ticks >= DAY { format!("{}.", ticks / DAY) } else { String::new() };
    let fraction =
        if ticks % SECOND > 0 { format!(".{:07}", ticks % SECOND) } else { String::new() };
    format!("{days}{}:{:02}{fraction}", clock_text(ticks), ticks % MINUTE / SECOND)
}

/// A zone by its IANA name or Windows id, from the bundled database.
pub fn zone(name: &str) -> Option<TimeZone> {
    if name.eq_ignore_ascii_case("UTC") {
        return Some(TimeZone::UTC);
    }
    let mut windows_ids =
        include_str!("windows_zones.tsv").lines().filter_map(|line| line.split_once('\t'));
    let name = windows_ids.find(|(id, _)| *id == name).map_or(name, |(_, iana)| iana);
    // The database ignores letter case, and RuleGate does not.
    TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instant_needs_seconds_and_a_zone() {
        for text in
            ["2026-03-04T10:00:00Z", "2026-03-04T13:00:00+03:00", "2026-03-04T08:30:00.0-0130"]
        {
            assert_eq!(Instant::parse(text), Some(Instant::ORDINARY), "{text}");
        }
        for text in [
            "2026-03-04T10:00Z",
            "2026-03-04T10:00:00",
            "2026-03-04T10:00:00+14:01",
            "2026-02-30T10:00:00Z",
        ] {
            assert_eq!(Instant::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_short_age_counts_days_or_hours() {
        assert_eq!(age("15"), Some(15 * DAY));
        assert_eq!(age("15:00"), Some(15 * HOUR));
        assert_eq!(age("00:00:00"), None);
        assert_eq!(age("1.02:03:04.5").map(age_text).unwrap(), "1.02:03:04.5000000");
    }

    #[test]
    fn local_time_may_be_on_another_day() {
        let honolulu = zone("Hawaiian Standard Time").unwrap();
        let earlier = Instant::ORDINARY.plus(-HOUR).unwrap();
        assert_eq!(earlier.local_time(&honolulu), (1, 23 * HOUR));
    }
}
