//! Policies and requests as RuleGate's engine sees them, and its decisions.

pub mod evaluate;
pub mod explain;
pub mod requirement;
pub mod time;
pub mod value;
