//! Who may do what among a project's entities, always or on a condition.

pub(crate) mod axes;
pub(crate) mod survey;

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Node, limits};
use precedent_base::model::Effect;
use precedent_cedar::engine::{PRINCIPAL, Project, RESOURCE, Results};
use precedent_cedar::official::EntityUID;
use rayon::prelude::*;

use self::axes::{Axes, Selection};
use self::survey::{Grant, Survey};
use super::select::Selector;

/// The combinations of principal, action and resource that may be allowed in some context.
#[derive(Debug)]
pub(crate) struct Grants {
    /// What was looked at. Each list is sorted.
    pub(crate) principals: Vec<String>,
    pub(crate) actions: Vec<String>,
    pub(crate) resources: Vec<String>,
    /// Each action by its id alone, where that is enough to name it.
    pub(crate) action_labels: Vec<String>,
    pub(crate) combinations: usize,
    /// By principal, then action, then resource.
    pub(crate) all: Vec<Grant>,
    pub(crate) warnings: Vec<Diagnostic>,
}

pub(crate) fn grants(
    project: &Project,
    selection: &Selection,
    context: Option<Node<'_>>,
) -> Result<Grants, ErrorList> {
    let selector = Selector::new(project);
    let axes = Axes::new(project, &selector, selection, context)?;
    let combinations = axes.combinations();
    if combinations > limits::ACCESS_COMBINATIONS {
        let what = format!("there are {combinations} combinations to decide");
        return Err(past_limit(&what, limits::ACCESS_COMBINATIONS).into());
    }
    let survey = Survey::new(project, &axes);
    let mut all = survey.run();
    if all.len() > limits::ACCESS_GRANTS {
        return Err(past_limit("there are too many grants to list", limits::ACCESS_GRANTS).into());
    }
    all.par_sort_unstable_by_key(|grant| (grant.principal, grant.action, grant.resource));
    let names = |uids: &[Arc<EntityUID>]| uids.iter().map(ToString::to_string).collect();
    let mut warnings = Vec::from_iter(left_out(project, selection, &axes));
    warnings.extend(other_types(project, &selector, &axes));
    warnings.extend(survey.skipped());
    if axes.actions.iter().any(|action| project.host().abstains(&action.uid, Results::default())) {
        let message = "RBAC decides what no policy does, and its grants are not listed";
        warnings.push(Diagnostic::warning(Category::Analysis, Code::HostUnresolved, message));
    }
    Ok(Grants {
        principals: names(&axes.principals),
        actions: axes.actions.iter().map(|action| action.uid.to_string()).collect(),
        resources: names(&axes.resources),
        action_labels: axes.actions.iter().map(|action| selector.label(&action.uid)).collect(),
        combinations,
        all,
        warnings,
    })
}

fn past_limit(what: &str, limit: usize) -> Diagnostic {
    let message = format!("{what}; the limit is {limit}");
    Diagnostic::new(Category::Selection, Code::LimitExceeded, message)
        .help("ask about fewer, with `--principal`, `--action` or `--resource`")
}

/// If the schema does not check requests, entities of types that no action applies to could be
/// allowed too.
fn other_types(project: &Project, selector: &Selector<'_>, axes: &Axes) -> Option<Diagnostic> {
    if project.data_schema().is_some() {
        return None;
    }
    let mut taken = axes.types(project, PRINCIPAL)?;
    taken.extend(axes.types(project, RESOURCE)?);
    let others = selector.listed().map(EntityUID::entity_type).filter(|it| !taken.contains(it));
    let names: BTreeSet<String> = others.map(|name| format!("`{name}`")).collect();
    if names.is_empty() {
        return None;
    }
    let message = format!(
        "requests need not fit the schema, but the list leaves out types that the schema does not declare for these actions: {}",
        Vec::from_iter(names).join(", ")
    );
    let warning = Diagnostic::warning(Category::Entities, Code::UnknownEntity, message);
    Some(warning.help("add a type under `appliesTo` if the application asks about it"))
}

/// Warns of possible principals and resources that a permit's scope names, and the store lacks.
fn left_out(project: &Project, selection: &Selection, axes: &Axes) -> Option<Diagnostic> {
    const MOST_NAMED: usize = 5;
    let is_enumerated = |uid: &EntityUID| {
        project.schema.as_ref().is_some_and(|it| it.enums().contains_key(uid.entity_type()))
    };
    let mut names = BTreeSet::new();
    for (part, written) in [(PRINCIPAL, &selection.principals), (RESOURCE, &selection.resources)] {
        if written.iter().all(|it| it.contains('"')) && !written.is_empty() {
            continue;
        }
        let types = axes.types(project, part);
        let permits = project.policies.all.iter().filter(|it| it.effect == Effect::Permit);
        for uid in permits.flat_map(|policy| policy.scope[part].targets.iter().flatten()) {
            let axis = if part == PRINCIPAL { &axes.principals } else { &axes.resources };
            let is_listed = project.store.get(uid).is_some()
                || is_enumerated(uid)
                || axis.iter().any(|it| **it == *uid);
            if !is_listed && axes::takes(types.as_ref(), uid) {
                names.insert(uid.to_string());
            }
        }
    }
    if names.is_empty() {
        return None;
    }
    let mut list: Vec<String> = names.iter().take(MOST_NAMED).map(|it| format!("`{it}`")).collect();
    if names.len() > MOST_NAMED {
        list.push(format!("and {} more", names.len() - MOST_NAMED));
    }
    let message = format!(
        "the list leaves out entities that a permit names but the project does not list: {}",
        list.join(", ")
    );
    let warning = Diagnostic::warning(Category::Entities, Code::UnknownEntity, message);
    Some(warning.help("add them to the entities, or name them with `--principal` or `--resource`"))
}
