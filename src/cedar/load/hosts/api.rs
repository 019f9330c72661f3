//! What Verified Permissions' API and CLI answer about policies, templates and schemas.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::contents::{Link, PolicyGroup, Reading, Role, Wanted};
use super::picked;
use super::select::{self, Pick};
use crate::cedar::official::{EntityUID, SlotId};
use crate::input::{Code, Fields, Kind, Node, Part};
use crate::model::Name;

/// The keys under which an answer lists records.
const LISTS: [&str; 3] = ["results", "policies", "policyTemplates"];

/// Also holds for a JSON list of answers.
pub(super) fn is_answer(root: Node<'_>) -> bool {
    let failed = |errors: Node<'_>| errors.items().any(|it| it.get("policyId").is_some());
    records(root).into_iter().any(|record| is_policy(record) || is_schema(record))
        || root.get("results").is_some() && root.get("errors").is_some_and(failed)
}

fn answers(root: Node<'_>) -> Vec<Node<'_>> {
    if root.kind() == Kind::List { root.items().collect() } else { vec![root] }
}

fn records(root: Node<'_>) -> Vec<Node<'_>> {
    let mut records = Vec::new();
    for answer in answers(root) {
        let lists: Vec<Node<'_>> = LISTS.iter().filter_map(|key| answer.get(key)).collect();
        if lists.is_empty() {
            records.push(answer);
        }
        records.extend(lists.into_iter().flat_map(Node::items));
    }
    records
}

fn is_policy(record: Node<'_>) -> bool {
    let has = |key| record.get(key).is_some();
    let is_defined = |it: Node<'_>| it.get("static").or(it.get("templateLinked")).is_some();
    has("policyId") && (has("policyType") || record.get("definition").is_some_and(is_defined))
        || has("policyTemplateId") && (has("statement") || has("policyStoreId"))
}

fn is_schema(record: Node<'_>) -> bool {
    record.get("schema").and_then(Node::text).is_some_and(|it| it.trim_start().starts_with('{'))
}

fn store_of(record: Node<'_>) -> Option<&str> {
    record.get("policyStoreId")?.text()
}

pub(super) fn groups(root: Node<'_>) -> Vec<PolicyGroup> {
    let mut groups = BTreeMap::new();
    let records = records(root);
    let any_store = records.iter().find_map(|record| store_of(*record)).unwrap_or_default();
    for record in records {
        let store = store_of(record).unwrap_or(any_store);
        let group = groups.entry(store).or_insert_with(|| PolicyGroup {
            name: store.to_owned(),
            select: Some(format!("$..[?@.policyStoreId == {}]", select::quoted(store))),
            has_policies: false,
            has_schema: false,
        });
        group.has_policies |= is_policy(record);
        group.has_schema |= is_schema(record);
    }
    groups.into_values().collect()
}

pub(super) fn read(root: Node<'_>, picks: Option<&[Pick<'_>]>, reading: &mut Reading<'_>) {
    if reading.wanted == Wanted::Policies {
        for answer in answers(root) {
            refuse_incomplete(answer, reading);
        }
    }
    let mut chosen = if picks.is_none() { records(root) } else { Vec::new() };
    for pick in picks.unwrap_or_default() {
        if pick.node.kind() == Kind::Map {
            chosen.push(pick.node);
        } else {
            picked::add(pick, reading);
        }
    }
    let mut stores = BTreeSet::new();
    for record in chosen {
        match (reading.wanted, is_schema(record)) {
            (Wanted::Schema, true) => schema(record, reading),
            (Wanted::Policies, false) => policy(record, reading),
            _ => continue,
        };
        if store_of(record).is_some_and(|store| stores.insert(store)) && stores.len() == 2 {
            let message = "this belongs to a second policy store, and a project is only one";
            reading.problems.error(record, Code::HostInvalid, message);
        }
    }
}

fn refuse_incomplete(answer: Node<'_>, reading: &mut Reading<'_>) {
    for error in answer.get("errors").into_iter().flat_map(Node::items) {
        let id = error.get("policyId").map_or("", Node::raw_text);
        let message = format!("the policy `{id}` could not be fetched, so the set is incomplete");
        reading.problems.error(error, Code::HostInvalid, message);
        reading.problems.help("call `batch-get-policy` again, until its `errors` are empty");
    }
}

fn fields<'d>(node: Node<'d>, what: &str, reading: &mut Reading<'_>) -> Option<Fields<'d>> {
    reading.problems.fields_but(node, what, &[], |_| true)
}

fn schema(record: Node<'_>, reading: &mut Reading<'_>) -> Option<()> {
    let text = fields(record, "a schema", reading)?.get("schema")?;
    reading.add_string(text, Vec::new(), Role::Any)
}

fn policy(node: Node<'_>, reading: &mut Reading<'_>) -> Option<()> {
    let record = fields(node, "a policy", reading)?;
    let name = record.get("name").and_then(Node::text);
    let names = |id: &str| [id].into_iter().chain(name).map(Name::from).collect();
    if record.get("policyId").is_none() && record.get("policyTemplateId").is_some() {
        let id = reading.problems.required_text(&record, "policyTemplateId")?;
        let Some(statement) = record.get("statement") else {
            return no_statement(node, "list-policy-templates", "`get-policy-template`", reading);
        };
        return reading.add_string(statement, names(id), Role::Template);
    }
    let id = reading.problems.required_text(&record, "policyId")?;
    let definition = reading.problems.required(&record, "definition")?;
    let definition =
        reading.problems.fields(definition, "`definition`", &["static", "templateLinked"])?;
    match (definition.get("static"), definition.get("templateLinked")) {
        (Some(body), None) => match fields(body, "`static`", reading)?.get("statement") {
            Some(statement) => reading.add_string(statement, names(id), Role::StaticPolicy),
            None => {
                no_statement(node, "list-policies", "`get-policy` or `batch-get-policy`", reading)
            }
        },
        (None, Some(body)) => link(node, id, body, reading),
        _ => {
            let message = "`definition` must have either `static` or `templateLinked`";
            reading.problems.fail(definition.node, Code::HostInvalid, message)
        }
    }
}

fn no_statement(at: Node<'_>, list: &str, get: &str, reading: &mut Reading<'_>) -> Option<()> {
    let message = format!("there is no `statement` here, as in what `{list}` answers");
    reading.problems.error(at, Code::HostInvalid, message);
    reading.problems.help(format!("save the answer of {get} instead"));
    None
}

fn link(record: Node<'_>, id: &str, body: Node<'_>, reading: &mut Reading<'_>) -> Option<()> {
    let body = fields(body, "`templateLinked`", reading)?;
    let template = reading.problems.required_text(&body, "policyTemplateId")?;
    let mut values = HashMap::new();
    for (key, slot) in [("principal", SlotId::principal()), ("resource", SlotId::resource())] {
        if let Some(node) = body.get(key).filter(|node| node.kind() != Kind::Null) {
            values.insert(slot, uid(node, reading)?);
        }
    }
    let link = Link { id: id.into(), template: template.into(), values, excerpt: record.excerpt() };
    reading.contents.links.push(link);
    Some(())
}

fn uid(node: Node<'_>, reading: &mut Reading<'_>) -> Option<EntityUID> {
    let fields = fields(node, "an entity", reading)?;
    let mut text = |key| {
        let node = reading.problems.required(&fields, key)?;
        reading.problems.text(node, key)?;
        let source = Part::of(node).into_source(&node.document.source, 0);
        reading.variables.fill(&source, reading.problems)
    };
    let (entity_type, id) = (text("entityType")?, text("entityId")?);
    reading.uid(node, &entity_type.text, &id.text)
}
