//! Running, coverage, mutation and comparison, written once for both languages.

pub(crate) mod coverage;
pub(crate) mod diff;
mod exemptions;
pub(crate) mod explain;
pub(crate) mod mutation;
pub(crate) mod run;
mod suggest;

use std::str::FromStr;

/// A share of something, which is only ever rounded down, so that 100 means all.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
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

impl std::fmt::Display for Percent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}%", (self.0 * 10.0 + 1e-9).floor() / 10.0)
    }
}

/// One of several parts of a run.
#[derive(Clone, Copy)]
pub(crate) struct Shard {
    /// From 1.
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    fn holds(self, position: usize) -> bool {
        position % self.count == self.index - 1
    }

    fn is_empty_error(self, things: &str, total: usize) -> crate::input::Diagnostic {
        let message = format!(
            "shard {}/{} is empty, as there are only {total} {things}",
            self.index, self.count
        );
        crate::input::Diagnostic::new(crate::input::Category::Selection, "SHARD_EMPTY", message)
            .help("use fewer shards")
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected I/N with I from 1 to N, as in 2/4")
    }
}
