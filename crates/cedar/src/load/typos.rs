//! Warns of typos that a schema would reject. Without one, they silently fail to match.

use std::collections::BTreeSet;

use precedent_base::input::{Category, Code, Diagnostic};

use crate::engine::{PolicySet, Store, store};
use crate::official::{BinaryOp, EntityType, Expr, ExprKind, Literal, Value, ValueKind};
use crate::syntax::hints::{self, IN_IS_FOR_ENTITIES, OFFSET_HAS_NO_COLON};

const RECORD_FOR_ENTITY: &str =
    "if an entity is meant, write `{\"__entity\": {\"type\": …, \"id\": …}}`, or name a `schema`";

/// Expressions that fail on every request.
pub(super) fn in_policies(policies: &PolicySet) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for statement in &policies.statements {
        let Some(clauses) = statement.template.non_scope_constraints() else { continue };
        for part in clauses.subexpressions() {
            let Some(help) = fix_for(part) else { continue };
            let offset =
                part.source_loc().map_or(statement.span.start, |it| statement.origin + it.start());
            let message = format!(
                "`{}` fails to evaluate whenever evaluation reaches this expression",
                statement.id
            );
            let warning = Diagnostic::warning(Category::Policies, Code::PolicyInvalid, message);
            warnings.push(warning.help(help).quoting(&statement.source, offset));
            break;
        }
    }
    warnings
}

fn fix_for(expr: &Expr) -> Option<&'static str> {
    match expr.expr_kind() {
        ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => {
            let lists_others = match arg2.expr_kind() {
                ExprKind::Set(members) => members.iter().any(is_no_entity),
                _ => false,
            };
            if is_no_entity(arg1) || is_no_entity(arg2) || lists_others {
                return Some(IN_IS_FOR_ENTITIES);
            }
            None
        }
        ExprKind::ExtensionFunctionApp { fn_name, args } => match args.first()?.expr_kind() {
            ExprKind::Lit(Literal::String(text))
                if hints::has_offset_colon(text) && fn_name.to_string() == "datetime" =>
            {
                Some(OFFSET_HAS_NO_COLON)
            }
            _ => None,
        },
        _ => None,
    }
}

fn is_no_entity(expr: &Expr) -> bool {
    matches!(
        expr.expr_kind(),
        ExprKind::Lit(Literal::Bool(_) | Literal::Long(_) | Literal::String(_))
    )
}

/// The first record that is shaped like a reference, and each type that lacks its namespace.
pub(super) fn in_entities(store: &Store, policies: &PolicySet) -> Vec<Diagnostic> {
    let named = policies.named_entities();
    let scopes = policies.all.iter().flat_map(|policy| policy.scope.iter());
    let mut in_policies: BTreeSet<&EntityType> = named.iter().map(|it| it.entity_type()).collect();
    in_policies.extend(scopes.filter_map(|constraint| constraint.entity_type.as_ref()));
    let mut in_store = BTreeSet::new();
    let mut firsts = Vec::new();
    for (entity, excerpt) in store.all.iter().zip(&store.excerpts) {
        if in_store.insert(entity.uid().entity_type()) {
            firsts.push((entity.uid().entity_type(), excerpt));
        }
    }
    let mut warnings = Vec::new();
    let warning = |message| Diagnostic::warning(Category::Entities, Code::ValueAmbiguous, message);
    for (own, excerpt) in firsts {
        let is_meant = |other: &&&EntityType| {
            other.name().basename_as_ref() == own.name().basename_as_ref()
                && !in_store.contains(**other)
        };
        if own.name().is_unqualified()
            && !in_policies.contains(own)
            && let Some(meant) = in_policies.iter().find(is_meant)
        {
            let message =
                format!("the policies name the type `{meant}`, and `{own}` is another type");
            let help = "an entity file must give each type with its namespace";
            warnings.push(warning(message).help(help).at(excerpt.place()));
        }
    }
    let types: BTreeSet<String> = in_store.union(&in_policies).map(ToString::to_string).collect();
    for (entity, excerpt) in store.all.iter().zip(&store.excerpts) {
        if store::values(entity).any(|value| holds_false_reference(value, &types)) {
            let message = format!(
                "`{}` has a value of the form `{{type, id}}`, which without a schema is a record",
                entity.uid()
            );
            warnings.push(warning(message).help(RECORD_FOR_ENTITY).at(excerpt.place()));
            break;
        }
    }
    warnings
}

fn holds_false_reference(value: &Value, types: &BTreeSet<String>) -> bool {
    match &value.value {
        ValueKind::Record(fields) => match fields.get("type").map(|it| &it.value) {
            Some(ValueKind::Lit(Literal::String(name))) if fields.len() == 2 => {
                fields.contains_key("id") && types.contains(name.as_str())
            }
            _ => fields.values().any(|field| holds_false_reference(field, types)),
        },
        ValueKind::Set(members) => members.iter().any(|it| holds_false_reference(it, types)),
        _ => false,
    }
}
