//! The request that Verified Permissions makes of a token, through an identity source.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::{Code, Kind, Node};

use super::call::{self, Built, Call};
use crate::engine::{EntityData, IdentitySource, Record, Token};
use crate::load::json;
use crate::load::values::Reader;
use crate::official::{Attributes, Eid, EntityType, EntityUID, Type, Value};

pub fn build<'d>(call: &Call<'_, 'd>, reader: &mut Reader<'_, 'd>) -> Option<Built<'d>> {
    let why = "needs a gateway; set `host: agentcore` or `host: toolhive`";
    call.refuse(&["tool", "arguments", "triggered"], why, reader)?;
    let claims = call.required("claims", reader)?;
    let Some(source) = &call.policies.service.identity_source else {
        let message = "`claims` needs an identity source, and the project has none";
        let help = "add `identitySource: { principal: TYPE, group: TYPE, prefix: TEXT, groupClaim: NAME }`";
        return reader.problems.fail_with_help(claims, Code::RequestInvalid, message, help);
    };
    let (node, subject) = call.subject(&source.id_claim, reader)?;
    let uid = |entity_type: &EntityType, name: &str| {
        Some(EntityUID::from_components(entity_type.clone(), Eid::new(source.id(name)?), None))
    };
    let Some(principal) = uid(&source.principal, subject) else {
        let message = "the identity source sets no entity id prefix, and it is not known which ids the service gives then";
        let help = "give `identitySource` in the fixture, with the `prefix` that the service's answers show";
        return reader.problems.fail_with_help(node, Code::RequestInvalid, message, help);
    };
    let (action_node, resource_node) =
        (call.required("action", reader)?, call.required("resource", reader)?);
    let (action, resource) =
        (call::action(action_node, reader)?, call::uid(resource_node, "resource", reader)?);
    reader.mentions.push((resource_node, resource.clone()));
    let mut pairs = call.pairs("claims", reader)?;
    let mut data = EntityData::default();
    if let Some(index) = pairs.iter().position(|(key, _)| key.raw_text() == source.group_claim) {
        let (_, groups) = pairs.remove(index);
        let names = groups
            .items()
            .map(Node::raw_text)
            .chain(groups.text().unwrap_or_default().split_whitespace());
        let parents = names.filter_map(|name| uid(source.group.as_ref()?, name));
        data.parents = BTreeSet::from_iter(parents).into_iter().collect();
    }
    let (mut context, schema) = (Record::new(), reader.schema);
    if kind(claims, source, reader)? == Token::Id {
        let declared = schema
            .and_then(|schema| schema.entity_type(&source.principal))
            .map(|it| it.attributes());
        data.attrs = attributes(call, &pairs, declared, reader)?;
    } else {
        let declared = schema
            .and_then(|schema| schema.context(&action))
            .map(|context| context.get_attr("token"));
        let token = match declared.map(|token| token.map(|it| &*it.attr_type)) {
            None => Some(attributes(call, &pairs, None, reader)?),
            Some(Some(Type::Record { attrs, .. })) => {
                Some(attributes(call, &pairs, Some(attrs), reader)?)
            }
            Some(_) => None,
        };
        context.extend(token.map(|token| ("token".into(), Value::record(token, None))));
    }
    let scope = [(node, principal.clone()), (action_node, action), (resource_node, resource)];
    Some(Built { scope, context, fallbacks: Vec::new(), entities: vec![(principal, data)] })
}

fn kind(claims: Node<'_>, source: &IdentitySource, reader: &mut Reader<'_, '_>) -> Option<Token> {
    let Some(node) = claims.get_merged("token_use") else {
        return Some(source.token.unwrap_or(Token::Id));
    };
    let kinds = [("id", Token::Id), ("access", Token::Access)];
    let kind = reader.problems.either(node, "`token_use`", kinds)?;
    if source.token.is_some_and(|taken| taken != kind) {
        return reader.problems.fail(
            node,
            Code::RequestInvalid,
            "the identity source does not take this kind of token",
        );
    }
    Some(kind)
}

/// The claims as a record. With a schema, it has only those that are declared.
fn attributes<'d>(
    call: &Call<'_, 'd>,
    claims: &[(Node<'d>, Node<'d>)],
    declared: Option<&Attributes>,
    reader: &mut Reader<'_, 'd>,
) -> Option<Record> {
    let (mut record, mut nested) = (Record::new(), BTreeMap::<&str, Record>::new());
    for &(key, node) in claims.iter().filter(|(_, node)| node.kind() != Kind::Null) {
        let name = key.raw_text();
        let Some(declared) = declared else {
            if call.is_read(name) {
                record.insert(name.into(), untyped(name, node, reader)?);
            }
            continue;
        };
        if let Some(attribute) = declared.get_attr(name) {
            record.insert(name.into(), typed(name, node, &attribute.attr_type, reader)?);
        }
        // An older form has Cognito's `custom:tier` as `custom.tier`.
        if let Some((outer @ ("cognito" | "custom"), inner)) = name.split_once(':')
            && let Some(Type::Record { attrs, .. }) =
                declared.get_attr(outer).map(|it| &*it.attr_type)
            && let Some(attribute) = attrs.get_attr(inner)
        {
            nested
                .entry(outer)
                .or_default()
                .insert(inner.into(), typed(name, node, &attribute.attr_type, reader)?);
        }
    }
    record.extend(
        nested.into_iter().map(|(name, fields)| (name.into(), Value::record(fields, None))),
    );
    reader.require(call.get("claims")?, declared, "claims", |name| record.contains_key(name));
    Some(record)
}

fn typed<'d>(
    name: &str,
    node: Node<'d>,
    declared: &Type,
    reader: &mut Reader<'_, 'd>,
) -> Option<Value> {
    if name == "scope" && node.kind() == Kind::Scalar && matches!(declared, Type::Set { .. }) {
        return untyped(name, node, reader);
    }
    reader.value(node, Some(declared), &format!("claims.{name}"))
}

fn untyped<'d>(name: &str, node: Node<'d>, reader: &mut Reader<'_, 'd>) -> Option<Value> {
    if name == "scope" && node.kind() == Kind::Scalar {
        return Some(Value::set(node.raw_text().split_whitespace().map(Value::from), None));
    }
    if node.kind() == Kind::Map || json::scalar(node).is_f64() {
        let message =
            format!("without a schema, it is not known what the service makes of `claims.{name}`");
        return reader.problems.fail(node, Code::ValueAmbiguous, message);
    }
    if name.starts_with("custom:") && node.kind() == Kind::Scalar {
        return Some(node.raw_text().into());
    }
    reader.value(node, None, &format!("claims.{name}"))
}
