//! Grouping the failures of an engine by cause, and lists of known failures.
