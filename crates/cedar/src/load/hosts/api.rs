//! The policies, templates and schemas that Verified Permissions' API and CLI take and answer.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use precedent_base::input::{Code, Fields, Kind, Node, Part};
use precedent_base::model::Name;

use super::contents::{Link, PolicyGroup, Reading, Role, Wanted};
use super::hosted::StoreName;
use super::picked;
use super::select::{self, Pick};
use crate::engine::Host;
use crate::load::file_kind::looks_like_json_schema;
use crate::official::{EntityUID, SlotId};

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
    let definition = definition_of(record);
    let is_in = |outer, inner| definition.get(outer).is_some_and(|it| it.get(inner).is_some());
    has("policyId") && (has("policyType") || definition.get("static").is_some())
        || is_in("static", "statement")
        || is_in("templateLinked", "policyTemplateId")
        || has("policyTemplateId") && (has("statement") || has("policyStoreId"))
        || has("policyStoreId") && has("statement")
}

/// A file for the CLI's `--definition` holds nothing else.
fn definition_of(record: Node<'_>) -> Node<'_> {
    record.get("definition").unwrap_or(record)
}

fn schema_of(record: Node<'_>) -> Option<Node<'_>> {
    let answered = record.get("schema").filter(|it| it.raw_text().trim_start().starts_with('{'));
    // Entities and contexts have this key too.
    let given = definition_of(record).get("cedarJson");
    answered.or(given.filter(|it| looks_like_json_schema(it.raw_text())))
}

fn is_schema(record: Node<'_>) -> bool {
    schema_of(record).is_some()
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
        let select = format!("$..[?@.policyStoreId == {}]", select::quoted(store));
        let group = groups.entry(store).or_insert(PolicyGroup::new(store, select));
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
        // In a list of answers, each page but the last has a token.
        if let Some(last) = answers(root).pop() {
            reading.refuse_page(last);
        }
    }
    let mut chosen = if picks.is_none() { records(root) } else { Vec::new() };
    for pick in picks.unwrap_or_default() {
        if pick.node.kind() == Kind::Map {
            chosen.push(pick.node);
        } else {
            picked::add(pick, Role::Any, reading);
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
        // A file that is given to the CLI may have a placeholder for its store.
        if let Some(id) = record.get("policyStoreId").filter(|_| record.get("policyId").is_some()) {
            let store = StoreName::Id(id.raw_text().to_owned());
            reading.contents.hosted.stores.push((store, id.place()));
        }
    }
    reading.contents.hosted.host = Some(Host::VerifiedPermissions);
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
    fields(record, "a schema", reading)?;
    reading.add_string(record, schema_of(record)?, Vec::new(), Role::Any)
}

fn policy(node: Node<'_>, reading: &mut Reading<'_>) -> Option<()> {
    let record = fields(node, "a policy", reading)?;
    let name = record.get("name").and_then(Node::text);
    let is_template = record.get("policyId").is_none()
        && record.get("policyTemplateId").or(record.get("statement")).is_some();
    let id = match record.get(if is_template { "policyTemplateId" } else { "policyId" }) {
        Some(id) => Some(reading.problems.text(id, "an id")?),
        None => None,
    };
    let names: Vec<Name> = id.into_iter().chain(name).map(Name::from).collect();
    if is_template {
        let Some(statement) = record.get("statement") else {
            return no_statement(node, "list-policy-templates", "`get-policy-template`", reading);
        };
        return reading.add_string(node, statement, names, Role::Template);
    }
    let definition = match record.get("static").or(record.get("templateLinked")) {
        Some(_) => node,
        None => reading.problems.required(&record, "definition")?,
    };
    let definition =
        reading.problems.fields(definition, "`definition`", &["static", "templateLinked"])?;
    match (definition.get("static"), definition.get("templateLinked")) {
        (Some(body), None) => match fields(body, "`static`", reading)?.get("statement") {
            Some(statement) => reading.add_string(node, statement, names, Role::StaticPolicy),
            None => {
                no_statement(node, "list-policies", "`get-policy` or `batch-get-policy`", reading)
            }
        },
        (None, Some(body)) => link(node, names.first().cloned(), body, reading),
        _ => {
            let message = "`definition` must have either `static` or `templateLinked`";
            reading.problems.fail(definition.node, Code::HostInvalid, message)
        }
    }
}

fn no_statement(at: Node<'_>, list: &str, get: &str, reading: &mut Reading<'_>) -> Option<()> {
    let message = format!("there is no `statement` here, as in what `{list}` answers");
    let help = format!("save the answer of {get} instead");
    reading.problems.fail_with_help(at, Code::HostInvalid, message, help)
}

/// A link that has no id yet is named after its file.
fn link(
    record: Node<'_>,
    id: Option<Name>,
    body: Node<'_>,
    reading: &mut Reading<'_>,
) -> Option<()> {
    let body = fields(body, "`templateLinked`", reading)?;
    let template = filled(&body, "policyTemplateId", reading)?;
    let mut values = HashMap::new();
    for (key, slot) in [("principal", SlotId::principal()), ("resource", SlotId::resource())] {
        if let Some(node) = body.get(key).filter(|node| node.kind() != Kind::Null) {
            values.insert(slot, uid(node, reading)?);
        }
    }
    let file = record.document.source.path.file_stem().unwrap_or_default();
    let id = id.unwrap_or_else(|| file.to_string_lossy().into());
    let link = Link { id, template: template.into(), values, excerpt: record.excerpt() };
    reading.contents.links.push(link);
    Some(())
}

fn uid(node: Node<'_>, reading: &mut Reading<'_>) -> Option<EntityUID> {
    let fields = fields(node, "an entity", reading)?;
    let [entity_type, id] = ["entityType", "entityId"].map(|key| filled(&fields, key, reading));
    reading.uid(node, &entity_type?, &id?)
}

/// The text under a key, with the variables filled in.
fn filled(fields: &Fields<'_>, key: &str, reading: &mut Reading<'_>) -> Option<String> {
    let node = reading.problems.required(fields, key)?;
    reading.problems.text(node, key)?;
    let source = Part::of(node).into_source(&node.document.source, 0);
    Some(reading.variables.fill(&source, reading.problems)?.text.clone())
}
