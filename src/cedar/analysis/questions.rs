//! Decisions on requests of which a part is unknown.
