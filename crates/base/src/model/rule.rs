//! What a lint rule is called, how serious it is, and what it finds.

use crate::input::Code;

/// The description of a rule, for `lint --help`, SARIF and the docs.
#[derive(Debug)]
pub struct Rule {
    pub code: Code,
    pub level: Level,
    /// One sentence, without its full stop.
    pub summary: &'static str,
    pub fix: &'static str,
}

/// Errors and warnings fail `lint`. Advice fails it only with `--strict`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Advice,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Advice => "advice",
        }
    }
}
