//! `access` and `replay` against Cedar's own authorizer, which is told everything.

mod access;
mod examples;
mod replay;
