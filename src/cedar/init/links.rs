//! Writes a file of links for a project that has none, so that its templates can be tested.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{Files, paths};
use precedent_cedar::engine::{PRINCIPAL, Policy, RESOURCE, Schema, Statement};
use precedent_cedar::official::{Eid, EntityType, EntityUID, PolicyID, Template};
use serde::Serialize;

use super::embedded::Grant;
use super::ids;
use super::nearness::stem;
use super::notes::Notes;
use super::plan::Plan;

/// Pairs of types tried for the slots of one template.
const MOST_TRIED: usize = 200;

/// A link as the Cedar CLI writes it.
#[derive(Debug, Serialize)]
struct Link<'a> {
    template_id: &'a str,
    link_id: String,
    args: Slots,
}

/// The uid that fills each slot.
#[derive(Debug, Default, Serialize)]
struct Slots {
    #[serde(rename = "?principal", skip_serializing_if = "Option::is_none")]
    principal: Option<String>,
    #[serde(rename = "?resource", skip_serializing_if = "Option::is_none")]
    resource: Option<String>,
}

/// A file of links that is not yet saved.
#[derive(Debug)]
pub(crate) struct NewLinks {
    pub(crate) text: String,
    pub(crate) notes: Vec<String>,
}

/// Links for the templates that have none: the application's, or else made-up ones.
pub(crate) fn new_links(files: &Files, plan: &Plan, target: &Path) -> Option<NewLinks> {
    if plan.links.is_some() || !plan.has_templates() {
        return None;
    }
    let project = plan.header(target).load(files).ok()?;
    let schema = plan.schema.as_ref().map(|file| &*file.schema);
    let statements = project.policies.statements.iter();
    let templates: Vec<&Statement> = statements.filter(|it| it.policies.is_empty()).collect();
    let (mut links, mut taken) = (Vec::new(), ids::Ids::default());
    for id in project.policies.statements.iter().map(|it| &it.id) {
        taken.unique(id);
    }
    let (mut copied, mut made_up) = (Vec::new(), Vec::new());
    for template in &templates {
        let (name, count) = (ids::label(template, &template.id), links.len());
        for file in &plan.grants {
            let is_its = |grant: &&Grant| match &grant.template {
                _ if !fills(grant, template) => false,
                _ if templates.len() == 1 => true,
                Some(id) => {
                    *id == template.id || stem(Path::new(id)) == stem(&template.source.path)
                }
                None => false,
            };
            for grant in file.grants.iter().filter(is_its) {
                let link_id = taken.unique(&grant.id.clone().unwrap_or(format!("{name}-link")));
                let [principal, resource] = [&grant.principal, &grant.resource]
                    .map(|it| it.as_ref().map(ToString::to_string));
                let args = Slots { principal, resource };
                links.push(Link { template_id: &template.id, link_id, args });
                copied.push(paths::relative(&file.path, paths::folder_of(target)));
            }
        }
        if links.len() == count
            && let Some(policy) = link(template, &name, schema)
        {
            let mut args = Slots::default();
            for (slot, uid) in policy.policy.env() {
                let arg =
                    if slot.is_principal() { &mut args.principal } else { &mut args.resource };
                *arg = Some(uid.to_string());
            }
            let link_id = taken.unique(&format!("{name}-sample"));
            made_up.push(link_id.clone());
            links.push(Link { template_id: &template.id, link_id, args });
        }
    }
    if links.is_empty() {
        return None;
    }
    copied.sort();
    copied.dedup();
    let mut notes = Notes::default();
    notes.list("links that were copied, and are not updated by a change to", &copied);
    notes.list("links that were made up, so that their templates can be tested", &made_up);
    Some(NewLinks { text: serde_json::to_string_pretty(&links).ok()? + "\n", notes: notes.0 })
}

/// Whether a grant has an entity for each of the template's slots, and no other.
fn fills(grant: &Grant, template: &Statement) -> bool {
    let slots = || template.template.slots().map(|slot| slot.id);
    slots().any(|slot| slot.is_principal()) == grant.principal.is_some()
        && slots().any(|slot| slot.is_resource()) == grant.resource.is_some()
}

/// A link to entities of types that the template can apply to.
fn link(template: &Statement, name: &str, schema: Option<&Schema>) -> Option<Policy> {
    let guessed = linked(template, name, &["User".parse().ok()?, "Resource".parse().ok()?], None)?;
    if let Some(schema) = schema {
        let mut pairs: Vec<[EntityType; 2]> =
            schema.envs().iter().cloned().map(|it| [it.principal, it.resource]).collect();
        pairs.sort();
        pairs.dedup();
        let tried = pairs.iter().take(MOST_TRIED);
        let mut candidates = tried.filter_map(|types| linked(template, name, types, Some(schema)));
        let can_apply = |policy: &Policy| {
            let found = template.validate(std::slice::from_ref(policy), schema);
            found.errors.is_empty() && found.warnings.is_empty()
        };
        if let Some(policy) = candidates.find(can_apply) {
            return Some(policy);
        }
        // A guessed link would be the only thing that does not validate.
        if template.validate(&[], schema).errors.is_empty() {
            return None;
        }
    }
    let required = |part: usize| {
        let scope = &guessed.scope[part];
        let guess = scope.targets.iter().flatten().next().map(EntityUID::entity_type);
        scope.entity_type.as_ref().or(guess).cloned()
    };
    let (principal, resource) = (required(PRINCIPAL), required(RESOURCE));
    let either = principal.clone().or(resource.clone())?;
    linked(template, name, &[principal.unwrap_or(either.clone()), resource.unwrap_or(either)], None)
}

fn linked(
    template: &Statement,
    name: &str,
    [principal, resource]: &[EntityType; 2],
    schema: Option<&Schema>,
) -> Option<Policy> {
    let mut values = HashMap::new();
    for slot in template.template.slots() {
        let (entity_type, id) = if slot.id.is_principal() {
            (principal, format!("{name}-holder"))
        } else {
            (resource, format!("{name}-target"))
        };
        let listed = schema.and_then(|schema| schema.enums().get(entity_type)?.first().cloned());
        let made_up = || EntityUID::from_components(entity_type.clone(), Eid::new(id), None);
        values.insert(slot.id, listed.unwrap_or_else(made_up));
    }
    let id = PolicyID::from_string(format!("{name}-sample"));
    Some(Policy::new(0, Template::link(Arc::clone(&template.template), id, values).ok()?))
}
