//! Uses the schema's types to skip edits that cannot change a decision. Without a schema, or in
//! doubt, an edit is kept.

use foldhash::HashSet;
use precedent_cedar::engine::scope::envs_in_scope;
use precedent_cedar::engine::types::{entity_type, fields};
use precedent_cedar::engine::{
    ACTION, Constraint, PRINCIPAL, Policy, Project, RequestEnv, Schema, Statement,
};
use precedent_cedar::official::{EntityType, EntityUID, Type};
use precedent_cedar::syntax::outline::{Form, Syntax};

/// The types in one policy or template, by the schema.
#[derive(Debug)]
pub(super) struct PolicyTypes<'p> {
    schema: Option<&'p Schema>,
    statement: &'p Statement,
    /// The policy itself, or the template's links.
    instances: &'p [Policy],
    /// Whether a schema or an entity could put one action in another.
    has_action_groups: bool,
}

impl<'p> PolicyTypes<'p> {
    pub(super) fn new(project: &'p Project, statement: &'p Statement) -> Self {
        let instances = project.policies.of(statement);
        let schema = if instances.is_empty() { None } else { project.schema.as_deref() };
        Self {
            schema,
            statement,
            instances,
            has_action_groups: project.schema.is_some()
                || project.store.actions().any(|action| project.lineage(action).len() > 1),
        }
    }

    /// The request environments that the policy may apply to, after a change to its scope.
    fn applying(&self, change: impl Fn(&mut [Constraint; 3])) -> HashSet<&RequestEnv> {
        let mut envs = HashSet::default();
        for policy in self.instances {
            let mut scope = (*policy.scope).clone();
            change(&mut scope);
            envs.extend(self.schema.iter().flat_map(|schema| envs_in_scope(&scope, schema)));
        }
        envs
    }

    fn widens(&self, change: impl Fn(&mut [Constraint; 3])) -> bool {
        self.schema.is_none() || self.applying(change).len() > self.applying(|_| {}).len()
    }

    /// Whether this part of the scope rules out any request environment.
    pub(super) fn narrows(&self, part: usize) -> bool {
        self.widens(|scope| scope[part] = Constraint::default())
    }

    pub(super) fn type_test_narrows(&self, part: usize) -> bool {
        self.widens(|scope| scope[part].entity_type = None)
    }

    /// Whether the scope's target can have members, so that `==` and `in` differ.
    pub(super) fn scope_target_has_members(&self, part: usize) -> bool {
        let Some(schema) = self.schema else { return part != ACTION || self.has_action_groups };
        let mut targets = self.instances.iter().flat_map(|it| &it.scope[part].targets).flatten();
        let envs = self.applying(|scope| scope[part] = Constraint::default());
        targets.any(|target| {
            envs.iter().any(|env| match part {
                ACTION => schema.action(&env.action).is_some_and(|it| it.is_descendant_of(target)),
                PRINCIPAL => schema.may_be_in(&env.principal, target.entity_type()),
                _ => schema.may_be_in(&env.resource, target.entity_type()),
            })
        })
    }

    /// Whether `==` and `in` could differ on these operands.
    pub(super) fn may_be_member(&self, member: &Syntax, group: &Syntax) -> bool {
        let is_entity = |it: &Syntax| matches!(it.form, Form::Variable | Form::Entity);
        let could_be_entity = |it: &Syntax| {
            is_entity(it)
                || matches!(it.form, Form::Attribute(_) | Form::Method(_) | Form::Brackets)
        };
        if !could_be_entity(member) || !could_be_entity(group) {
            return false;
        }
        let Some(schema) = self.schema else {
            let is_action = self.statement.source.slice(member.span) == "action";
            return (is_entity(member) || is_entity(group))
                && (self.has_action_groups || !is_action);
        };
        self.applying(|_| {}).into_iter().any(|env| {
            match [member, group].map(|operand| self.type_of(operand, env)) {
                [Some(OperandType::Entity(member)), Some(OperandType::Entity(group))] => {
                    member.is_action() || schema.may_be_in(&member, &group)
                }
                _ => false,
            }
        })
    }

    fn type_of(&self, syntax: &Syntax, env: &RequestEnv) -> Option<OperandType<'p>> {
        let (schema, source) = (self.schema?, &self.statement.source);
        let entity = |name: &EntityType| Some(OperandType::Entity(name.clone()));
        let declared: &Type = match (syntax.form, source.slice(syntax.span)) {
            (Form::Variable, "principal") => return entity(&env.principal),
            (Form::Variable, "resource") => return entity(&env.resource),
            (Form::Variable, "action") => return entity(env.action.entity_type()),
            (Form::Variable, _) => schema.declared().context_type(&env.action)?,
            (Form::Entity, text) => return entity(text.parse::<EntityUID>().ok()?.entity_type()),
            (Form::Brackets, _) => return self.type_of(syntax.parts.first()?, env),
            (Form::Attribute(name) | Form::Method(name), _) => {
                let name = source.slice(name).trim_matches('"');
                match self.type_of(syntax.parts.first()?, env)? {
                    OperandType::Entity(owner) if syntax.parts.len() > 1 => match name {
                        "getTag" => schema.entity_type(&owner)?.tag_type()?,
                        _ => return None,
                    },
                    OperandType::Entity(owner) => {
                        &schema.entity_type(&owner)?.attr(name)?.attr_type
                    }
                    OperandType::Other(record) => &fields(record)?.get_attr(name)?.attr_type,
                }
            }
            _ => return None,
        };
        match declared {
            Type::Entity(kind) => entity(entity_type(kind)?),
            other => Some(OperandType::Other(other)),
        }
    }

    /// Whether one action or enumerated value could be written by mistake for another.
    pub(super) fn can_stand_for(&self, other: &EntityUID, written: &EntityUID) -> bool {
        let resources = |action: &EntityUID| -> Vec<&EntityType> {
            let declared = self.schema.and_then(|it| it.declared().get_action_id(action));
            declared.into_iter().flat_map(|it| it.resources()).collect()
        };
        let own = resources(written);
        own.is_empty() || resources(other).iter().any(|resource| own.contains(resource))
    }
}

/// The type of an operand.
#[derive(Debug)]
enum OperandType<'p> {
    Entity(EntityType),
    Other(&'p Type),
}
