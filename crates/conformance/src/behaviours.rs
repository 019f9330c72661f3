//! What behaviour a test shows. Behaviours guide the generator, `minimize` keeps them, and `triage`
//! looks among them for the cause of a failure.

pub(super) mod classes;
mod evaluation;
mod forms;
mod observed;
mod relations;
mod spelling;
mod text;
mod validation;
mod whole;

pub(super) use observed::{Behaviour, Focus, Observed, Topic};
pub(super) use text::{around, productions};
pub(super) use whole::{of, of_answers, of_files, of_step};
