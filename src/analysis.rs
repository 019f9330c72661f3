//! Running, coverage, mutation and comparison, written once for any policy language.

pub(crate) mod approvals;
pub(crate) mod coverage;
pub(crate) mod diff;
mod exemptions;
pub(crate) mod explain;
pub(crate) mod mutation;
pub(crate) mod replay;
pub(crate) mod run;
mod suggest;

use std::fmt;
use std::str::FromStr;

use precedent_base::input::{Category, Code, Diagnostic};

/// A share of something, which is only ever rounded down, so that 100 means all.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Percent(pub(crate) f64);

impl Percent {
    pub(crate) fn of(part: usize, whole: usize) -> Self {
        Self(100.0 * part as f64 / whole.max(1) as f64)
    }
}

impl FromStr for Percent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
        number
            .filter(|number| (0.0..=100.0).contains(number))
            .map(Self)
            .ok_or("expected a number from 0 to 100")
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 10.0 + 1e-9).floor() / 10.0)
    }
}

/// One of several parts of a run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    /// From 1.
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    pub(crate) fn holds(self, position: usize) -> bool {
        position % self.count == self.index - 1
    }

    pub(crate) fn empty_error(self, things: &str, total: usize) -> Diagnostic {
        let message = format!("shard {self} is empty, as there are only {total} {things}");
        Diagnostic::new(Category::Selection, Code::ShardEmpty, message).help("use fewer shards")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (index, count) = text.split_once('/').unwrap_or_default();
        match (index.parse(), count.parse()) {
            (Ok(index), Ok(count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("expected I/N with I from 1 to N, as in 2/4"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_is_never_rounded_up_to_all() {
        assert_eq!(Percent::of(9_999, 10_000).to_string(), "99.9%");
        assert_eq!(Percent::of(7, 7).to_string(), "100%");
    }

    #[test]
    fn each_position_is_in_one_shard() {
        let shards: Vec<Shard> =
            ["1/3", "2/3", "3/3"].iter().map(|it| it.parse().unwrap()).collect();
        for position in 0..10 {
            assert_eq!(shards.iter().filter(|shard| shard.holds(position)).count(), 1);
        }
        assert!("0/3".parse::<Shard>().is_err() && "4/3".parse::<Shard>().is_err());
    }
}
