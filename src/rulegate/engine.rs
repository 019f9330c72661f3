//! Policies and requests as RuleGate's engine sees them, and its decisions.

pub(crate) mod evaluate;
pub(crate) mod explain;
pub(crate) mod requirement;
pub(crate) mod time;
pub(crate) mod value;
