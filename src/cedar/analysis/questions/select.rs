//! Turns the names on a command line into a project's entities and actions.

use std::collections::BTreeSet;

use foldhash::HashSet;
use precedent_base::input::{Category, Code, Diagnostic, nearest};
use precedent_cedar::engine::expression::literal;
use precedent_cedar::engine::{Project, Request};
use precedent_cedar::load::names::{self, Names, id_of, split_uid};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, ExprKind};

/// The names that a project knows.
#[derive(Debug)]
pub(crate) struct Selector<'p> {
    project: &'p Project,
    names: Names,
    /// The entities that exist, or that a policy, a link or another entity names.
    known: HashSet<EntityUID>,
}

impl<'p> Selector<'p> {
    pub(crate) fn new(project: &'p Project) -> Self {
        let schema = project.schema.as_deref();
        let known = names::known_entities(&project.store, &project.policies, schema);
        let mut names = Names::default();
        for uid in &known {
            names.learn(uid);
        }
        for name in schema.iter().flat_map(|schema| schema.declared().entity_type_names()) {
            names.learn_type(name);
        }
        Self { project, names, known }
    }

    /// `Type::"id"`, whether or not there is such an entity.
    pub(crate) fn uid(&self, written: &str) -> Result<EntityUID, Diagnostic> {
        let Some((type_name, id)) = split_uid(written.trim()) else {
            let error = error(Code::UidInvalid, format!("`{written}` is not an entity"));
            return Err(error.help(QUOTING));
        };
        self.names.uid(type_name, &id).map_err(|why| error(Code::UidInvalid, why))
    }

    /// An action by its id or in full, whether or not the project has it.
    pub(crate) fn action(&self, written: &str) -> Result<EntityUID, Diagnostic> {
        if written.contains("::\"") {
            return self.uid(written);
        }
        self.names.uid("Action", written).map_err(|why| error(Code::UidInvalid, why))
    }

    pub(super) fn label(&self, action: &EntityUID) -> String {
        self.names.short_action(action).map_or_else(|| action.to_string(), str::to_owned)
    }

    /// Warns of each part of a request that is probably misspelt, or that the entities lack.
    pub(crate) fn absent_entities(&self, request: &Request) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for uid in request.scope.iter().filter(|uid| request.store.get(uid).is_none()) {
            let schema = self.project.schema.as_deref();
            let declared = schema.and_then(|schema| schema.entity_type(uid.entity_type()));
            let has_attributes = declared.is_some_and(|it| it.attributes().iter().next().is_some());
            if has_attributes || !self.known.contains(uid) {
                let message = format!(
                    "`{uid}` is not among the entities, so it has no attributes or parents"
                );
                let warning = Diagnostic::warning(Category::Entities, Code::UnknownEntity, message);
                warnings.push(self.with_nearest(warning, uid));
            }
        }
        warnings
    }

    /// The store's entities and those of enumerated types, without actions.
    pub(super) fn listed(&self) -> impl Iterator<Item = &'p EntityUID> + use<'p> {
        let store = &self.project.store;
        let enumerated = self.project.schema.iter().flat_map(|it| it.enums().values().flatten());
        let stored = store.all.iter().map(|entity| entity.uid()).filter(|uid| !uid.is_action());
        stored.chain(enumerated.filter(|uid| store.get(uid).is_none()))
    }

    /// An entity, all of a type, or with `in` the members of a group. Never empty.
    pub(super) fn entities(&self, written: &str) -> Result<Vec<EntityUID>, Diagnostic> {
        let written = written.trim();
        let found: Vec<&EntityUID> = if let Some(group) = written.strip_prefix("in ") {
            let group = self.known_entity(group)?;
            let members = self.project.store.all.iter().filter(|it| it.is_descendant_of(&group));
            members.map(|entity| entity.uid()).collect()
        } else if written.contains('"') {
            return Ok(vec![self.known_entity(written)?]);
        } else {
            let wanted = self.entity_type(written)?;
            self.listed().filter(|uid| *uid.entity_type() == wanted).collect()
        };
        if found.is_empty() {
            let message = format!("no entity is selected by `{written}`");
            return Err(error(Code::EmptySelection, message));
        }
        Ok(found.into_iter().cloned().collect())
    }

    fn entity_type(&self, written: &str) -> Result<EntityType, Diagnostic> {
        if self.names.type_names().any(|name| name == written) {
            return self.names.entity_type(written).map_err(|why| error(Code::UidInvalid, why));
        }
        let error = error(Code::UnknownEntity, format!("there is no entity type `{written}`"));
        Err(match nearest(written, self.names.type_names()) {
            Some(meant) if !written.contains("::") => {
                error.help(format!("did you mean `{meant}`?"))
            }
            _ => error.help(QUOTING),
        })
    }

    fn known_entity(&self, written: &str) -> Result<EntityUID, Diagnostic> {
        let uid = self.uid(written)?;
        if self.known.contains(&uid) {
            return Ok(uid);
        }
        let error = error(Code::UnknownEntity, format!("there is no entity `{uid}`"));
        Err(self.with_nearest(error, &uid))
    }

    /// Adds the entity that was probably meant.
    fn with_nearest(&self, diagnostic: Diagnostic, uid: &EntityUID) -> Diagnostic {
        let same_type = self.known.iter().filter(|it| it.entity_type() == uid.entity_type());
        let near_id = nearest(id_of(uid), same_type.filter(|it| *it != uid).map(id_of));
        let meant = match near_id {
            Some(id) => self.names.uid(&uid.entity_type().to_string(), id).ok(),
            None => {
                let same_id = self.known.iter().filter(|it| it.eid() == uid.eid() && *it != uid);
                same_id.min().cloned()
            }
        };
        match meant {
            Some(meant) => diagnostic.help(format!("did you mean `{meant}`?")),
            None => diagnostic,
        }
    }

    /// The actions that requests can have, which excludes groups. If no schema checks requests,
    /// this includes actions that only the entities or policies name, and groups that a policy
    /// compares with `==`.
    pub(super) fn all_actions(&self) -> Vec<EntityUID> {
        let stored = self.project.store.all.iter().filter(|entity| entity.uid().is_action());
        let mut groups: BTreeSet<&EntityUID> = stored.flat_map(|action| action.parents()).collect();
        for statement in &self.project.policies.statements {
            for part in statement.template.condition().subexpressions() {
                if let ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } = part.expr_kind()
                    && let Some(uid) = literal(arg1).or(literal(arg2))
                {
                    groups.remove(uid);
                }
            }
        }
        let is_requested = |uid: &&EntityUID| {
            let schema = self.project.schema.as_deref();
            match schema.and_then(|schema| schema.declared().get_action_id(uid)) {
                Some(declared) => declared.principals().next().is_some(),
                None => self.project.data_schema().is_none() && !groups.contains(uid),
            }
        };
        self.names.actions().into_iter().filter(is_requested).cloned().collect()
    }

    /// An action, or the members of a group. Never empty.
    pub(super) fn actions(&self, written: &str) -> Result<Vec<EntityUID>, Diagnostic> {
        let wanted = self.action(written)?;
        let is_member = |action: &EntityUID| {
            let declared = self.project.schema.as_ref().and_then(|schema| schema.action(action));
            let entity = self.project.store.get(action).or(declared);
            entity.is_some_and(|entity| entity.is_descendant_of(&wanted))
        };
        let mut found = self.all_actions();
        found.retain(|action| *action == wanted || is_member(action));
        if !found.is_empty() {
            return Ok(found);
        }
        if self.known.contains(&wanted) {
            return Err(error(Code::EmptySelection, format!("`{wanted}` applies to no request")));
        }
        let error = error(Code::UnknownEntity, format!("there is no action `{wanted}`"));
        Err(self.with_nearest(error, &wanted))
    }
}

const QUOTING: &str = "write an entity as `'User::\"alice\"'`, so that the shell keeps the quotes";

fn error(code: Code, message: String) -> Diagnostic {
    Diagnostic::new(Category::Selection, code, message)
}
