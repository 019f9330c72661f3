//! `access`: lists who may do what, and gathers what that list rests on.

use std::collections::BTreeSet;

use precedent_base::input::{Category, Code, Diagnostic, Document, ErrorList, Private, paths};
use precedent_base::model::FileInfo;
use precedent_cedar::engine::Project;
use precedent_cedar::official::EntityUID;

use super::project::{self, cedar_project, context_flag, without_place};
use crate::cedar::analysis::questions::access::axes::Selection;
use crate::cedar::analysis::questions::access::{Grants, grants};
use crate::workspace::load::Loaded;
use crate::workspace::project::ProjectSource;
use crate::workspace::provenance::Provenance;

/// The result of `access`.
#[derive(Debug)]
pub(crate) struct Access {
    pub(crate) info: FileInfo,
    pub(crate) selection: Selection,
    /// Only a page has it, since it takes running git.
    pub(crate) provenance: Option<Provenance>,
    pub(crate) result: Result<Listing, ErrorList>,
}

/// The grants, and what they were worked out from.
#[derive(Debug)]
pub(crate) struct Listing {
    pub(crate) grants: Grants,
    /// Each key of `--context`, with its value as it was written.
    pub(crate) context: Vec<(String, Private<String>)>,
    pub(crate) entity_count: usize,
    /// The entity files, and the fixture if it lists entities itself.
    pub(crate) entity_files: Vec<String>,
    /// `None` if there is no template.
    pub(crate) link_count: Option<usize>,
    pub(crate) has_schema: bool,
}

pub(crate) fn access(
    source: &ProjectSource,
    selection: Selection,
    context: Option<&str>,
    wants_provenance: bool,
) -> Access {
    let Loaded { mut info, suite } = project::load(source);
    let project = suite.and_then(|suite| cedar_project(suite, "access"));
    let described = project.as_ref().ok().filter(|_| wants_provenance);
    let provenance = described.map(|project| Provenance::of(project, &info));
    let result = project.and_then(|project| {
        let listing = list(&project, &selection, context, &mut info);
        // Freeing a large store takes longer than answering, and the process is about to end.
        std::mem::forget(project);
        listing
    });
    Access { info, selection, provenance, result }
}

fn list(
    project: &Project,
    selection: &Selection,
    context: Option<&str>,
    info: &mut FileInfo,
) -> Result<Listing, ErrorList> {
    let document = context.map(context_flag).transpose()?;
    let context = document.as_ref().map(Document::root);
    let grants = grants(project, selection, context).map_err(|errors| errors.map(without_place))?;
    info.warnings.extend(grants.warnings.iter().cloned());

    info.warnings.extend(missing_groups(project));

    let mut given = Vec::new();
    for (key, value) in context.into_iter().flat_map(|context| context.pairs()) {
        given.push((key.raw_text().to_owned(), Private::new(value.source_text().to_owned())));
    }
    let (store, policies) = (&project.store, &project.policies);
    let mut entity_files: Vec<String> = store.files.iter().map(|it| paths::short(it)).collect();
    if !store.inline.is_empty() {
        entity_files.push(paths::short(&info.path));
    }
    let has_templates = policies.statements.iter().any(|it| it.template.slots().next().is_some());
    let link_count = policies.all.iter().filter(|it| !it.policy.is_static()).count();
    Ok(Listing {
        grants,
        context: given,
        entity_count: store.all.iter().filter(|entity| !entity.uid().is_action()).count(),
        entity_files,
        link_count: has_templates.then_some(link_count),
        has_schema: project.schema.is_some(),
    })
}

/// Warns of parents that the entities name but do not list. Their own groups are then unknown.
fn missing_groups(project: &Project) -> Option<Diagnostic> {
    const MOST_NAMED: usize = 5;
    let store = &project.store;
    let parents = store.all.iter().flat_map(|entity| entity.parents());
    let mut missing: BTreeSet<&EntityUID> =
        parents.filter(|uid| !uid.is_action() && store.get(uid).is_none()).collect();
    if let Some(schema) = project.data_schema() {
        let groups: Vec<_> = schema.declared().entity_type_names().collect();
        missing.retain(|uid| groups.iter().any(|it| schema.may_be_in(uid.entity_type(), it)));
    } else {
        // Without a schema, a group that a policy names is often not listed on purpose.
        for uid in project.policies.named_entities() {
            missing.remove(&uid);
        }
    }
    let mut names: Vec<String> =
        missing.iter().take(MOST_NAMED).map(|it| format!("`{it}`")).collect();
    if missing.len() > MOST_NAMED {
        names.push(format!("and {} more", missing.len() - MOST_NAMED));
    }
    if names.is_empty() {
        return None;
    }
    let message = format!("the entities name parents that they do not list: {}", names.join(", "));
    let help = "add them with their own parents; until then, grants through those are missing";
    Some(Diagnostic::warning(Category::Entities, Code::UnknownParent, message).help(help))
}
