//! Results as text, JSON and the other formats. Nothing else formats output.

mod access;
mod annotation;
mod check;
mod corpus;
mod coverage;
mod diagnostics;
mod diff;
mod edits;
mod explanation;
mod failure;
mod formats;
mod github;
mod html;
mod init;
mod json;
mod junit;
mod line_diff;
mod markdown;
mod mutation;
mod printed_test;
mod privacy;
mod replay;
mod run;
mod screen;
mod stats;
mod triage;
mod update;
mod witness;
mod words;

pub(crate) use formats::Report;
pub(crate) use github::{annotated, without_commands};
pub(crate) use json::JsonOutput;
pub(crate) use mutation::settled_trials;
pub(crate) use privacy::Privacy;
pub(crate) use screen::{Lines, Screen, Verbosity, visible};
pub(crate) use update::updated_file;
