//! A fixture for a project that has no tests: a small matrix of today's decisions.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::cedar::analysis::search::ordinary::{self, Existing};
use crate::cedar::engine::policies::PolicySet;
use crate::cedar::engine::project::SchemaChecks;
use crate::cedar::engine::render::uid_yaml;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::{RequestType, Schema};
use crate::cedar::engine::scope::{ACTION, PRINCIPAL, RESOURCE};
use crate::cedar::engine::store::{EntityData, PatchedStore, Record, Store};
use crate::cedar::formats::fixture::allow_block;
use crate::cedar::formats::write::{Writer, expectation};
use crate::cedar::load::names;
use crate::cedar::official::{EntityType, EntityUID};
use crate::input::{Category, Code, Diagnostic, Excerpt, Source, Span, yaml_text};
use crate::model::{Decision, Outcome};

/// The most principals and resources, and the most actions.
const MOST_ENTITIES: usize = 4;
const MOST_ACTIONS: usize = 6;

pub(super) fn fixture(
    policies: &PolicySet,
    schema: Option<&Schema>,
    checks: SchemaChecks,
    store: &Arc<Store>,
    target: &Path,
) -> Result<String, Diagnostic> {
    let store = &with_samples(store, schema, checks, target)?;
    let writer = Writer::new(policies, schema, checks, store);
    let mut existing = by_type(store, schema);
    for uid in policies
        .named_entities()
        .into_iter()
        .filter(|uid| store.get(uid).is_none() && schema.is_none())
        .collect::<BTreeSet<_>>()
    {
        existing.entry(uid.entity_type().clone()).or_default().push(uid);
    }
    let stored: BTreeSet<EntityType> = existing.keys().cloned().collect();
    let known = BTreeSet::from_iter(names::known_entities(store, policies, schema));
    for uid in known.into_iter().filter(|uid| !stored.contains(uid.entity_type())) {
        existing.entry(uid.entity_type().clone()).or_default().push(uid);
    }
    let kinds =
        schema.map_or_else(|| guessed_request_types(policies, &existing), Schema::request_types);
    let pairs: BTreeSet<_> = kinds.iter().map(|kind| (&kind.principal, &kind.resource)).collect();
    let grids = pairs.into_iter().take(200).map(|pair| {
        let actions = kinds
            .iter()
            .filter(|kind| (&kind.principal, &kind.resource) == pair)
            .map(|kind| &kind.action);
        Grid::new(&writer, &existing, pair, actions.collect())
    });
    let grids: Vec<Grid> = grids.collect();
    let telling = grids
        .iter()
        .rev()
        .filter(|grid| !grid.cells.is_empty())
        .max_by_key(|grid| (grid.allowed().count().min(8), grid.cells.len()));
    let test = telling.map(|grid| grid.matrix(&writer)).or_else(|| {
        let (request, decision) = grids.iter().find_map(|grid| grid.erroring.as_ref())?;
        Some(writer.test("todays-decision", None, request, &expectation(decision)))
    });
    let nothing = || {
        Diagnostic::new(
            Category::Schema,
            Code::NoTests,
            "the schema permits no request, so there is nothing to test",
        )
        .in_file(target)
    };
    Ok(writer.fixture(target, [test.ok_or_else(nothing)?].into_iter()))
}

fn by_type(store: &Store, schema: Option<&Schema>) -> Existing {
    let mut existing = Existing::new();
    store.all.iter().for_each(|it| {
        existing.entry(it.uid().entity_type().clone()).or_default().push(it.uid().clone())
    });
    existing.extend(schema.into_iter().flat_map(|schema| schema.enums().clone()));
    existing
}

/// Where there are no entities, makes up one of each type that the schema declares.
fn with_samples(
    store: &Arc<Store>,
    schema: Option<&Schema>,
    checks: SchemaChecks,
    target: &Path,
) -> Result<Arc<Store>, Diagnostic> {
    let Some(schema) = schema.filter(|_| store.files.is_empty()) else {
        return Ok(Arc::clone(store));
    };
    let mut declared: Vec<_> = schema
        .declared()
        .entity_types()
        .filter(|it| !schema.enums().contains_key(it.name()))
        .collect();
    declared.sort_by_key(|it| it.name());
    let samples = declared.iter().map(|declared| {
        let parts = EntityData {
            attrs: ordinary::record(declared.attributes(), schema.enums()),
            ..EntityData::default()
        };
        parts.into_entity(&ordinary::entity(declared.name(), schema.enums()))
    });
    let samples: Vec<_> = samples.collect();
    let inline = samples.iter().map(|entity| entity.uid().clone()).collect();
    let nowhere =
        |_| Excerpt { source: Arc::new(Source::new(target, String::new())), span: Span::default() };
    let mut store =
        Store::new(samples, Some(schema).filter(|_| checks == SchemaChecks::All), nowhere)?;
    store.inline = inline;
    Ok(Arc::new(store))
}

/// Without a schema: types that scopes point to, or else any.
fn guessed_request_types(policies: &PolicySet, existing: &Existing) -> Vec<RequestType> {
    let named = |name: &str| name.parse::<EntityUID>().ok();
    let in_scopes =
        policies.all.iter().filter_map(|policy| policy.scope[ACTION].targets.clone()).flatten();
    let mut actions: BTreeSet<EntityUID> = in_scopes
        .chain(existing.values().flatten().filter(|uid| uid.is_action()).cloned())
        .collect();
    actions.extend(named("Action::\"view\"").filter(|_| actions.is_empty()));
    let types = |part: usize, fallback: &str| {
        let required =
            policies.all.iter().filter_map(|policy| policy.scope[part].entity_type.clone());
        let mut types: BTreeSet<EntityType> =
            existing.keys().filter(|name| !name.is_action()).cloned().chain(required).collect();
        types.extend(
            named(fallback).filter(|_| types.len() < 2).map(|uid| uid.entity_type().clone()),
        );
        types
    };
    let (principals, resources) =
        (types(PRINCIPAL, "User::\"\""), types(RESOURCE, "Resource::\"\""));
    let pairs = principals
        .iter()
        .flat_map(|principal| resources.iter().map(move |resource| (principal, resource)))
        .filter(|(a, b)| a != b);
    let with_actions = pairs.take(200).flat_map(|(principal, resource)| {
        actions.iter().map(|action| RequestType {
            action: action.clone(),
            principal: principal.clone(),
            resource: resource.clone(),
        })
    });
    with_actions.collect()
}

/// Decisions for a few principals and resources of two types.
#[derive(Default)]
struct Grid {
    axes: [Vec<EntityUID>; 3],
    context: Record,
    cells: Vec<(Request, Decision)>,
    /// A request on which a policy fails, which a matrix cannot hold.
    erroring: Option<(Request, Decision)>,
}

impl Grid {
    fn new(
        writer: &Writer<'_>,
        existing: &Existing,
        types: (&EntityType, &EntityType),
        actions: Vec<&EntityUID>,
    ) -> Self {
        let some = |name: &EntityType| match existing.get(name) {
            Some(uids) => uids.iter().take(MOST_ENTITIES).cloned().collect(),
            None => vec![ordinary::entity(name, existing)],
        };
        let mut grid = Self { axes: [some(types.0), Vec::new(), some(types.1)], ..Self::default() };
        for action in actions {
            let declared = writer.schema.and_then(|schema| schema.context(action));
            let context = declared
                .map(|attributes| ordinary::record(attributes, existing))
                .unwrap_or_default();
            let is_first = grid.axes[ACTION].is_empty();
            if grid.axes[ACTION].len() == MOST_ACTIONS || !is_first && context != grid.context {
                continue;
            }
            let decide = |principal: &EntityUID, resource: &EntityUID| {
                let scope = [principal, action, resource].map(|uid| Arc::new(uid.clone()));
                let request = Request {
                    scope,
                    context: Arc::new(context.clone()),
                    store: PatchedStore::new(&writer.store),
                };
                let decision = writer.policies.as_they_are().decide(&request);
                (request, decision)
            };
            let cells = grid.axes[RESOURCE].iter().flat_map(|resource| {
                grid.axes[PRINCIPAL].iter().map(|principal| decide(principal, resource))
            });
            let (clean, erroring): (Vec<_>, Vec<_>) =
                cells.partition(|(_, decision)| decision.errors.count() == 0);
            let is_group = writer.schema.is_none()
                && writer.store.all.iter().any(|entity| entity.is_child_of(action));
            if erroring.is_empty() && !is_group {
                grid.axes[ACTION].push(action.clone());
                grid.cells.extend(clean);
                grid.context = context;
            }
            grid.erroring = grid.erroring.or(erroring.into_iter().next());
        }
        grid
    }

    fn allowed(&self) -> impl Iterator<Item = &Request> {
        self.cells
            .iter()
            .filter(|(_, decision)| decision.outcome == Outcome::Allow)
            .map(|(request, _)| request)
    }

    fn matrix(&self, writer: &Writer<'_>) -> String {
        let mut allowed: Vec<_> = self
            .allowed()
            .map(|it| {
                (&*it.scope[RESOURCE], &*it.scope[PRINCIPAL], writer.action(&it.scope[ACTION]))
            })
            .collect();
        allowed.sort_by_key(|(resource, principal, _)| (*resource, *principal));
        let (context, absent) = writer.context(&self.context, self.axes.iter().flatten());
        let mut lines = vec!["- id: todays-decisions".to_owned()];
        lines.extend(absent);
        lines.push("matrix:".into());
        lines.push(format!(
            "  principals: {}",
            yaml_text::list(self.axes[PRINCIPAL].iter().map(uid_yaml))
        ));
        lines.push(format!(
            "  actions: {}",
            yaml_text::list(self.axes[ACTION].iter().map(|action| writer.action(action)))
        ));
        lines.push(format!(
            "  resources: {}",
            yaml_text::list(self.axes[RESOURCE].iter().map(uid_yaml))
        ));
        lines.extend(context.map(|context| format!("  context: {context}")));
        lines.push(format!("allow:{}", allow_block(&allowed, 2)));
        lines.join("\n  ")
    }
}
