//! Cedar: its files and test formats, on top of the official engine.

mod closure;
mod edited;
mod entities;
mod explain;
mod export;
mod expression;
pub(crate) mod extension;
pub(crate) mod fixture;
mod index;
pub(crate) mod init;
pub(crate) mod integration;
mod lint;
mod mutants;
mod names;
mod policies;
mod policy_files;
mod query;
pub(crate) mod render;
mod requests;
pub(crate) mod run_tests;
mod schema;
mod schema_limits;
mod search;
mod store;
mod suite;
pub(crate) mod syntax;
mod tokens;
mod trace;
mod values;
mod write;

/// The official crates' types. Everything else reaches them through here.
pub(crate) mod official {
    pub(crate) use cedar_policy_core::ast::{
        ActionConstraint, BinaryOp, Context, Effect, Eid, Entity, EntityReference, EntityType,
        EntityUID, EntityUIDEntry, Expr, ExprKind, Literal, PartialValue, PatternElem, Policy,
        PolicyID, PolicySet, PrincipalOrResourceConstraint, Request, SlotEnv, Template, UnaryOp,
        Value, ValueKind, Var,
    };
    pub(crate) use cedar_policy_core::entities::{Dereference, Entities};
    pub(crate) use cedar_policy_core::evaluator::{EvaluationError, Evaluator};
    pub(crate) use cedar_policy_core::extensions::Extensions;
    pub(crate) use cedar_policy_core::validator::types::Type;
}

use std::sync::Arc;

pub(crate) use expression::operands;
pub(crate) use suite::CedarSuite;

use crate::input::{Category, Diagnostic, Source};

/// Whether a file of policies or a schema is in Cedar's own syntax or in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    Cedar,
    Json,
}

impl Notation {
    fn of(path: &std::path::Path) -> Self {
        if crate::input::paths::is_json(path) { Self::Json } else { Self::Cedar }
    }
}

/// An error of Cedar's own about a policy or a schema. Its messages about data quote values, and
/// must not come through here. `origin` is where the text that Cedar saw lies in the source.
fn diagnostic(
    category: Category,
    code: &'static str,
    error: &dyn miette::Diagnostic,
    source: &Arc<Source>,
    origin: usize,
    fallback: Option<usize>,
) -> Diagnostic {
    let label = error.labels().and_then(|mut labels| labels.next());
    let mut message = error.to_string();
    if let Some(cause) =
        error.source().map(ToString::to_string).filter(|cause| !message.contains(cause))
    {
        message = format!("{message}: {cause}");
    }
    if let Some(text) = label.as_ref().and_then(miette::LabeledSpan::label) {
        message = format!("{message}: {text}");
    }
    let mut diagnostic = Diagnostic::new(category, code, message).in_file(&source.path);
    diagnostic.help = error.help().map(|help| help.to_string());
    match label.map(|label| origin + label.offset()).or(fallback) {
        Some(offset) => diagnostic.quoting(source, offset),
        None => diagnostic,
    }
}
