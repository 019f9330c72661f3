//! The one door to `cedar-policy-core`, which has no stable API. A type that shares its name with
//! one of ours gets a prefix.

pub use cedar_policy_core::ast::{
    ActionConstraint, Annotations, BinaryOp, BorrowedRestrictedExpr, Context,
    Effect as CedarEffect, Eid, Entity, EntityReference, EntityType, EntityUID, EntityUIDEntry,
    Expr, ExprKind, Literal, Name as FunctionName, PartialValue, PatternElem,
    Policy as CedarPolicy, PolicyID, PolicySet as CedarPolicySet, PrincipalConstraint,
    PrincipalOrResourceConstraint, Request as CedarRequest, RequestSchema, ResourceConstraint,
    RestrictedExpr, SlotEnv, SlotId, StaticallyTyped, Template, UnaryOp, Value, ValueKind, Var,
};
pub use cedar_policy_core::entities::conformance::EntitySchemaConformanceChecker;
pub use cedar_policy_core::entities::conformance::err::EntitySchemaConformanceError;
pub use cedar_policy_core::entities::{
    ContextJsonParser, Dereference, Entities, EntityJsonParser, EntityTypeDescription,
    NoEntitiesSchema, Schema as EntitySchema, TCComputation,
};
pub use cedar_policy_core::evaluator::{EvaluationError, Evaluator, RestrictedEvaluator};
pub use cedar_policy_core::extensions::Extensions;
pub use cedar_policy_core::parser::cst::{self, ExprData, MemAccess, NegOp, Primary, Relation};
pub use cedar_policy_core::parser::err::ParseErrors;
pub use cedar_policy_core::parser::unescape::to_unescaped_string;
pub use cedar_policy_core::parser::{Node as CstNode, text_to_cst};
pub use cedar_policy_core::validator::json_schema::{
    EntityTypeKind, Fragment, Type as JsonType, TypeVariant,
};
pub use cedar_policy_core::validator::types::{Attributes, EntityKind, Type};
pub use cedar_policy_core::validator::{
    CoreSchema, RawName, ValidationMode, ValidationWarning, Validator, ValidatorEntityType,
    ValidatorSchema, context_schema_for_action,
};
pub use cedar_policy_core::{FromNormalizedStr, est};

/// Whole modules, for code that takes apart Cedar's grammars and errors.
pub use cedar_policy_core::{ast, parser, validator};
