//! The time of a logged request.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// An instant, which is written in UTC however the log wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Moment(Timestamp);

impl Moment {
    /// RFC 3339, or the time since 1970 in seconds, milliseconds, microseconds or nanoseconds.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Ok(timestamp) = text.parse() {
            return Some(Self(timestamp));
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        // Between 2001 and 2286, the number of digits identifies the unit.
        let missing_digits = match whole.len() {
            length @ (10 | 13 | 16 | 19) => 19 - length,
            _ => return None,
        };
        let nanoseconds = format!("{whole}{fraction:0<missing_digits$.missing_digits$}");
        Timestamp::from_nanosecond(nanoseconds.parse().ok()?).ok().map(Self)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.to_string()
    }
}

impl TryFrom<String> for Moment {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("a time is damaged")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in [
            "2026-03-04T10:00:00.5Z",
            "2026-03-04 11:00:00.500+01:00",
            "1772618400.5",
            "1772618400500",
            "1772618400500000000",
        ] {
            assert_eq!(Moment::parse(text).unwrap().to_string(), "2026-03-04T10:00:00.5Z");
        }
    }

    #[test]
    fn a_time_without_a_zone_is_not_guessed() {
        for text in ["2026-03-04T10:00:00", "03/04/2026", "20260304100000", "20260304", ""] {
            assert_eq!(Moment::parse(text), None, "{text}");
        }
    }
}
