//! Holds requests to the schema, and reads those that are written in JSON.

use std::sync::Arc;

use super::names::{Names, id_of};
use super::values::Reader;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::Schema;
use crate::cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE, SCOPE_NAMES};
use crate::cedar::engine::store::PatchedStore;
use crate::cedar::official::{
    Context, ContextJsonParser, EntityUID, Extensions, FromNormalizedStr, context_schema_for_action,
};
use crate::input::{Category, Code, ErrorList, Fields, Node, Problems, nearest};

/// The principal, the action and the resource, each with where it is written.
pub(crate) type Scope<'d> = [(Node<'d>, EntityUID); 3];

impl Reader<'_, '_> {
    /// Reports each part of the scope that the schema rejects.
    pub(crate) fn check_scope(&mut self, scope: &Scope<'_>) {
        let Some(schema) = self.schema else { return };
        let (action_node, action) = &scope[ACTION];
        let Some(declared) = schema.declared().get_action_id(action) else {
            self.mismatch(
                *action_node,
                "action",
                format!("the schema does not declare `{action}`"),
            );
            return self
                .problems
                .suggest(id_of(action), schema.actions.iter().map(|it| id_of(it.uid())));
        };
        if declared.principals().next().is_none() {
            return self.mismatch(
                *action_node,
                "action",
                format!("`{action}` is only a group: it applies to no request"),
            );
        }
        for (part, types) in [
            (PRINCIPAL, declared.principals().collect::<Vec<_>>()),
            (RESOURCE, declared.resources().collect()),
        ] {
            let ((node, uid), name) = (&scope[part], SCOPE_NAMES[part]);
            if !types.contains(&uid.entity_type()) {
                let mut types: Vec<String> = types.iter().map(|it| format!("`{it}`")).collect();
                types.sort();
                self.mismatch(
                    *node,
                    name,
                    format!(
                        "`{action}` does not apply to a {name} of type `{}`",
                        uid.entity_type()
                    ),
                );
                self.problems.help(format!("it takes {}", types.join(" or ")));
            }
            self.fits_enum(*node, uid, name);
        }
    }
}

/// `validate` says whether the request is held to the schema. Its context is typed by it either way.
pub(crate) fn from_json(
    scope: Scope<'_>,
    context: Node<'_>,
    store: PatchedStore,
    schema: Option<&Schema>,
    validate: bool,
) -> Result<Request, ErrorList> {
    let action = &scope[ACTION].1;
    let context_type =
        schema.and_then(|schema| context_schema_for_action(schema.declared(), action));
    let parsed = ContextJsonParser::new(context_type.as_ref(), Extensions::all_available())
        .from_json_str(context.source_text());
    if let Ok(Context::Value(record)) = parsed {
        let query =
            Request { scope: scope.clone().map(|(_, uid)| Arc::new(uid)), context: record, store };
        if schema.is_none_or(|schema| !validate || query.fits(schema)) {
            return Ok(query);
        }
    }
    let names = Names::default();
    let mut reader = Reader::new(&names, schema, Category::Fixture);
    if validate {
        reader.check_scope(&scope);
    }
    if let Some(pairs) = reader.problems.pairs(context, "`context`") {
        reader.record(context, &pairs, schema.and_then(|schema| schema.context(action)), "context");
    }
    if reader.problems.errors.is_empty() {
        reader.problems.error(context, Code::SchemaMismatch, "Cedar cannot read this request");
    }
    Err(reader.problems.into_errors())
}

/// A request as the Cedar CLI reads it, with entities as Cedar text.
pub(crate) fn from_cli_json(
    node: Node<'_>,
    store: PatchedStore,
    schema: Option<&Schema>,
    problems: &mut Problems,
) -> Option<Request> {
    let fields = fields_warning_of_others(
        node,
        "a request",
        &["principal", "action", "resource", "context"],
        problems,
    )?;
    let scope = SCOPE_NAMES.map(|key| {
        let uid = EntityUID::from_normalized_str(problems.required_text(&fields, key)?).ok();
        let node = fields.get(key)?;
        Some((
            node,
            uid.or_else(|| {
                problems.fail(
                    node,
                    Code::UidInvalid,
                    format!("`{key}` must be an entity, such as `User::\"alice\"`"),
                )
            })?,
        ))
    });
    let context = problems.required(&fields, "context")?;
    let [principal, action, resource] = scope;
    problems.keep(from_json([principal?, action?, resource?], context, store, schema, true))
}

/// The Cedar CLI ignores unknown keys, so here they are only warned of.
pub(crate) fn fields_warning_of_others<'d>(
    node: Node<'d>,
    what: &str,
    known: &[&'static str],
    problems: &mut Problems,
) -> Option<Fields<'d>> {
    let fields = problems.fields_but(node, what, known, |_| true)?;
    for (key, _) in fields.pairs.iter().filter(|(key, _)| !known.contains(&key.raw_text())) {
        let meant = nearest(key.raw_text(), known)
            .map_or(String::new(), |it| format!("; did you mean `{it}`?"));
        problems.warn(
            *key,
            Code::UnknownKey,
            format!("the key `{}` in {what} is ignored{meant}", key.raw_text()),
        );
    }
    Some(fields)
}
