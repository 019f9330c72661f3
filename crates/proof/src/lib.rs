//! The proof kernel: the only code that can say that no Cedar request of some description exists.
//!
//! It takes whole sets of policies, enumerates the request environments itself, and answers with a
//! witness that the official evaluator has confirmed, a [`Proof`], or a reason why it does not know.
//! `docs/soundness.md` lists its rules and translations. Nothing here is a heuristic.

pub mod claim;
pub mod compare;
mod conditions;
pub mod contrast;
mod declared;
mod easier;
mod environment;
pub mod equivalence;
mod fixed;
pub mod links;
mod open;
mod proof;
mod prover;
mod query;
mod script;
mod solve;
mod symcc;
#[cfg(test)]
mod tests;
mod unknowns;

pub use precedent_base::system::cvc5::Solver;
pub use proof::{Assumption, Proof};
pub use prover::{Prover, Question};
pub use query::{Query, Subquery};
