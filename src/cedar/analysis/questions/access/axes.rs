//! The principals, actions and resources that `access` goes through, and the context it is given.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, ErrorList, Kind, Node, Problems};
use precedent_cedar::engine::{PRINCIPAL, Project, RESOURCE, Record, SCOPE_NAMES};
use precedent_cedar::load::names::Names;
use precedent_cedar::load::values::Reader;
use precedent_cedar::official::{EntityType, EntityUID};

use crate::cedar::analysis::questions::question::UnknownKeys;
use crate::cedar::analysis::questions::select::Selector;

/// What the user asked about. An empty list stands for all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub(crate) principals: Vec<String>,
    pub(crate) actions: Vec<String>,
    pub(crate) resources: Vec<String>,
}

/// Each list is sorted by the entities' text.
#[derive(Debug)]
pub(super) struct Axes {
    pub(super) principals: Vec<Arc<EntityUID>>,
    pub(super) actions: Vec<Action>,
    pub(super) resources: Vec<Arc<EntityUID>>,
}

/// An action, and the requests that can be made with it.
#[derive(Debug)]
pub(super) struct Action {
    pub(super) uid: Arc<EntityUID>,
    pub(super) context: Arc<Record>,
    pub(super) unknown_keys: UnknownKeys,
    /// Positions in the axes.
    pub(super) principals: Vec<usize>,
    pub(super) resources: Vec<usize>,
}

impl Axes {
    pub(super) fn new(
        project: &Project,
        selector: &Selector<'_>,
        selection: &Selection,
        context: Option<Node<'_>>,
    ) -> Result<Self, ErrorList> {
        let mut actions = Vec::new();
        for written in &selection.actions {
            actions.extend(selector.actions(written)?);
        }
        if selection.actions.is_empty() {
            actions = selector.all_actions();
        }
        if actions.is_empty() {
            let error = empty("the project names no action".into());
            return Err(error.help("give a schema, or list the actions as entities").into());
        }
        let actions = sorted(actions);
        let principals = axis(project, selector, &actions, PRINCIPAL, &selection.principals)?;
        let resources = axis(project, selector, &actions, RESOURCE, &selection.resources)?;

        let mut requested = Vec::new();
        for uid in actions {
            let positions = |axis: &[Arc<EntityUID>], part| -> Vec<usize> {
                let types = types(project, [&uid], part);
                (0..axis.len()).filter(|it| takes(types.as_ref(), &axis[*it])).collect()
            };
            let (principals, resources) =
                (positions(&principals, PRINCIPAL), positions(&resources, RESOURCE));
            if !principals.is_empty() && !resources.is_empty() {
                let (context, unknown_keys) = read_context(project, &uid, context)?;
                requested.push(Action { uid, context, unknown_keys, principals, resources });
            }
        }
        if requested.is_empty() {
            return Err(empty("no action applies to these principals and resources".into()).into());
        }
        if let Some(context) = context {
            check_keys(project, &requested, context)?;
        }
        Ok(Self { principals, actions: requested, resources })
    }

    /// The types that the actions take as principal or as resource. `None` stands for any type.
    pub(super) fn types<'p>(
        &self,
        project: &'p Project,
        part: usize,
    ) -> Option<BTreeSet<&'p EntityType>> {
        types(project, self.actions.iter().map(|action| &action.uid), part)
    }

    pub(super) fn combinations(&self) -> usize {
        self.actions.iter().map(|action| action.principals.len() * action.resources.len()).sum()
    }
}

/// The selected entities that can play this part in one of the actions.
fn axis(
    project: &Project,
    selector: &Selector<'_>,
    actions: &[Arc<EntityUID>],
    part: usize,
    selection: &[String],
) -> Result<Vec<Arc<EntityUID>>, Diagnostic> {
    let (types, name) = (types(project, actions, part), SCOPE_NAMES[part]);
    let mut all = Vec::new();
    for written in selection {
        let mut found = selector.entities(written)?;
        found.retain(|uid| takes(types.as_ref(), uid));
        if found.is_empty() {
            let types: Vec<String> = types.iter().flatten().map(|it| format!("`{it}`")).collect();
            let error = empty(format!("`{written}` selects no {name} of these actions"));
            let help = format!("they take {}; `in GROUP` selects members", types.join(" or "));
            return Err(error.help(help));
        }
        all.extend(found);
    }
    if selection.is_empty() {
        all.extend(selector.listed().filter(|uid| takes(types.as_ref(), uid)).cloned());
        // Some entities, such as a gateway, are in no file.
        if all.is_empty() {
            let scopes = project.policies.all.iter().map(|policy| &policy.scope[part]);
            let named = scopes.filter(|it| it.exact).flat_map(|it| it.targets.iter().flatten());
            all.extend(named.filter(|uid| takes(types.as_ref(), uid)).cloned());
        }
    }
    if all.is_empty() {
        let error = empty(format!("no entity can be the {name} of these actions"));
        return Err(error.help("name the entities with `--entities FILE`"));
    }
    Ok(sorted(all))
}

/// The types that these actions take as principal or as resource. `None` stands for any type,
/// which is the result if an action is not declared.
fn types<'p, 'a>(
    project: &'p Project,
    actions: impl IntoIterator<Item = &'a Arc<EntityUID>>,
    part: usize,
) -> Option<BTreeSet<&'p EntityType>> {
    let schema = project.schema.as_ref()?;
    let mut types = BTreeSet::new();
    for uid in actions {
        let action = schema.declared().get_action_id(uid)?;
        match part {
            PRINCIPAL => types.extend(action.principals()),
            _ => types.extend(action.resources()),
        }
    }
    Some(types)
}

pub(super) fn takes(types: Option<&BTreeSet<&EntityType>>, uid: &EntityUID) -> bool {
    types.is_none_or(|types| types.contains(uid.entity_type()))
}

fn sorted(mut uids: Vec<EntityUID>) -> Vec<Arc<EntityUID>> {
    uids.sort_by_cached_key(ToString::to_string);
    uids.dedup();
    uids.into_iter().map(Arc::new).collect()
}

/// The given keys that the action has. A null says that a key is absent.
fn read_context(
    project: &Project,
    action: &EntityUID,
    given: Option<Node<'_>>,
) -> Result<(Arc<Record>, UnknownKeys), ErrorList> {
    let (schema, names) = (project.data_schema(), Names::default());
    let declared = schema.and_then(|schema| schema.context(action));
    let mut reader = Reader::new(&names, schema, Category::Selection);
    let pairs = given.and_then(|node| reader.problems.pairs(node, "`--context`"));
    let (mut record, mut known) = (Record::new(), Vec::new());
    for (key, value) in pairs.unwrap_or_default() {
        let name = key.raw_text();
        let attribute = declared.and_then(|declared| declared.get_attr(name));
        if declared.is_some() && attribute.is_none() {
            continue;
        }
        known.push(name.into());
        let is_absent = value.kind() == Kind::Null && attribute.is_none_or(|it| !it.is_required);
        if !is_absent && let Some(value) = reader.field(key, value, declared, "context") {
            record.insert(name.into(), value);
        }
    }
    reader.problems.finish(Some((Arc::new(record), UnknownKeys::all_but(known, action, schema))))
}

/// A key that none of the actions declares is probably misspelt.
fn check_keys(project: &Project, actions: &[Action], given: Node<'_>) -> Result<(), ErrorList> {
    let Some(schema) = &project.schema else { return Ok(()) };
    let contexts = actions.iter().filter_map(|action| schema.context(&action.uid));
    let declared: BTreeSet<&str> = contexts.flat_map(|it| it.keys()).map(|key| &**key).collect();
    let mut problems = Problems::new(Category::Selection);
    for (key, _) in given.pairs() {
        let name = key.raw_text();
        if !declared.contains(name) {
            let message = format!("none of these actions has `context.{name}`");
            problems.error(key, Code::UnknownKey, message);
            problems.suggest(name, &declared);
        }
    }
    problems.finish(Some(()))
}

fn empty(message: String) -> Diagnostic {
    Diagnostic::new(Category::Selection, Code::EmptySelection, message)
}
