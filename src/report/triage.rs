//! An engine's failures, grouped by cause.
