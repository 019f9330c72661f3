//! The actions and entity types of a project, and which conditions an environment decides.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use crate::engine::expression::{literal, literal_targets};
use crate::engine::store::uid_of;
use crate::engine::{ACTION, PRINCIPAL, Project, RESOURCE, Request};
use crate::official::{
    BinaryOp, Entity, EntityType, EntityUID, Expr, ExprKind, Literal, PartialValue, UnaryOp,
    ValueKind, Var,
};

pub(super) type Types = BTreeSet<EntityType>;

/// The principal and the resource, in the order of every pair of them here.
pub(super) const VARS: [Var; 2] = [Var::Principal, Var::Resource];

/// The part of a schema that is not about attributes.
#[derive(Debug, Default)]
pub(super) struct Environments {
    pub(super) types: BTreeMap<EntityType, TypeInfo>,
    pub(super) actions: BTreeMap<EntityUID, ActionInfo>,
    /// The types of the entities that the samples have in the attributes of each name.
    pub(super) referenced: BTreeMap<SmolStr, Types>,
    /// The attributes that the samples of any principal type, and of any resource type, have.
    sampled: [BTreeSet<SmolStr>; 2],
}

#[derive(Debug, Default)]
pub(super) struct TypeInfo {
    /// Each with whether a sample shows it.
    pub(super) parents: BTreeMap<EntityType, bool>,
    pub(super) ancestors: Types,
    /// The attributes of its samples, if it has samples.
    pub(super) sampled: Option<BTreeSet<SmolStr>>,
    pub(super) is_invented: bool,
}

#[derive(Debug, Default)]
pub(super) struct ActionInfo {
    pub(super) parents: BTreeSet<EntityUID>,
    ancestors: BTreeSet<EntityUID>,
    /// Whether it only holds other actions, so that no request has it.
    pub(super) is_group: bool,
    pub(super) types: [Types; 2],
    pub(super) is_guessed: [bool; 2],
}

/// A request environment, of which any part may be left open.
#[derive(Clone, Copy, Debug)]
pub(super) struct Environment<'a> {
    all: &'a Environments,
    pub(super) action: Option<&'a EntityUID>,
    pub(super) principal: Option<&'a EntityType>,
    pub(super) resource: Option<&'a EntityType>,
}

impl Environments {
    pub(super) fn new(
        project: &Project,
        conditions: &[Expr],
        entities: &[&Entity],
        tests: &[&Request],
    ) -> Self {
        let mut all = Self::default();
        all.add_names(project, conditions);
        all.add_samples(entities, tests);
        if all.actions.values().all(|action| action.is_group) {
            all.actions.extend(r#"Action::"any""#.parse().map(|uid| (uid, ActionInfo::default())));
        }
        let mut scopes = Vec::new();
        for condition in conditions {
            let actions = all.actions.iter().filter(|(uid, action)| {
                let environment = Environment { action: Some(uid), ..all.open() };
                !action.is_group && environment.result(condition) != Some(false)
            });
            scopes.push(actions.map(|(uid, _)| uid.clone()).collect());
        }
        for part in 0..VARS.len() {
            all.choose_types(part, project, conditions, &scopes);
            let types = all.actions.values().flat_map(|action| &action.types[part]);
            let sampled =
                types.collect::<BTreeSet<_>>().into_iter().map(|it| &all.types[it].sampled);
            all.sampled[part] = sampled.flatten().flatten().cloned().collect();
        }
        all
    }

    /// The environments in which a scope can match.
    pub(super) fn matching<'a>(&'a self, scope: &Expr) -> Vec<Environment<'a>> {
        let mut found = Vec::new();
        for (action, ActionInfo { types: [principals, resources], .. }) in &self.actions {
            let environment = Environment { action: Some(action), ..self.open() };
            if environment.result(scope) == Some(false) {
                continue;
            }
            for principal in principals.iter().map(Some) {
                for resource in resources.iter().map(Some) {
                    let whole = Environment { principal, resource, ..environment };
                    if whole.result(scope) != Some(false) {
                        found.push(whole);
                    }
                }
            }
        }
        found
    }

    fn open(&self) -> Environment<'_> {
        Environment { all: self, action: None, principal: None, resource: None }
    }

    fn add_names(&mut self, project: &Project, conditions: &[Expr]) {
        for uid in project.policies.named_entities() {
            if uid.is_action() {
                self.actions.entry(uid.clone()).or_default();
            } else {
                self.info(uid.entity_type());
            }
        }
        for part in conditions.iter().flat_map(Expr::subexpressions) {
            if let ExprKind::Is { entity_type, .. } = part.expr_kind()
                && !entity_type.is_action()
            {
                self.info(entity_type);
            }
        }
    }

    pub(super) fn info(&mut self, name: &EntityType) -> &mut TypeInfo {
        self.types.entry(name.clone()).or_default()
    }

    fn add_samples(&mut self, entities: &[&Entity], tests: &[&Request]) {
        for entity in entities {
            let uid = entity.uid();
            let parents = || entity.parents().filter(|it| it.is_action() == uid.is_action());
            if uid.is_action() {
                let action = self.actions.entry(uid.clone()).or_default();
                action.ancestors.extend(entity.ancestors().cloned());
                action.parents.extend(parents().cloned());
                for parent in parents() {
                    self.actions.entry(parent.clone()).or_default().is_group = true;
                }
                continue;
            }
            let sampled = self.info(uid.entity_type()).sampled.get_or_insert_default();
            sampled.extend(entity.attrs().map(|(name, _)| name.clone()));
            for (name, value) in entity.attrs() {
                if let Some(referenced) = referenced_type(value) {
                    self.referenced.entry(name.clone()).or_default().insert(referenced);
                }
            }
            for parent in parents() {
                self.add_parent(uid.entity_type(), parent.entity_type(), true);
            }
        }
        for test in tests.iter().filter(|test| test.scope[ACTION].is_action()) {
            let action = EntityUID::clone(&test.scope[ACTION]);
            self.actions.entry(action.clone()).or_default().is_group = false;
            for (part, uid) in [&test.scope[PRINCIPAL], &test.scope[RESOURCE]].iter().enumerate() {
                if !uid.is_action() {
                    self.info(uid.entity_type());
                    self.types_of(&action, part).insert(uid.entity_type().clone());
                }
            }
        }
    }

    pub(super) fn types_of(&mut self, action: &EntityUID, part: usize) -> &mut Types {
        &mut self.actions.entry(action.clone()).or_default().types[part]
    }

    /// The type with this base name, which is added in the namespace of `beside` if there is none.
    pub(super) fn invent(&mut self, base: &str, beside: &EntityType) -> Option<EntityType> {
        let has_base = |name: &&EntityType| name.name().basename_as_ref().as_ref() == base;
        if let Some(name) = self.types.keys().find(has_base) {
            return Some(name.clone());
        }
        let beside = beside.to_string();
        let namespace = beside.rfind("::").map_or("", |end| &beside[..end + "::".len()]);
        let name = EntityType::from_normalized_str(&format!("{namespace}{base}")).ok()?;
        self.info(&name).is_invented = true;
        Some(name)
    }

    pub(super) fn may_be_in(&self, member: &EntityType, group: &EntityType) -> bool {
        member == group || self.types.get(member).is_some_and(|it| it.ancestors.contains(group))
    }

    /// Returns whether the parent is new.
    pub(super) fn add_parent(
        &mut self,
        member: &EntityType,
        parent: &EntityType,
        is_sampled: bool,
    ) -> bool {
        let info = self.info(member);
        if info.parents.contains_key(parent) || !is_sampled && info.ancestors.contains(parent) {
            return false;
        }
        info.parents.insert(parent.clone(), is_sampled);
        let mut gained = self.info(parent).ancestors.clone();
        gained.insert(parent.clone());
        for (name, info) in &mut self.types {
            if name == member || info.ancestors.contains(member) {
                info.ancestors.extend(gained.iter().cloned());
            }
        }
        true
    }
}

/// The type of an entity, or of the first entity in a set.
fn referenced_type(value: &PartialValue) -> Option<EntityType> {
    let PartialValue::Value(value) = value else { return None };
    let value = match &value.value {
        ValueKind::Set(members) => members.iter().next()?,
        _ => value,
    };
    uid_of(value).map(|uid| uid.entity_type().clone())
}

impl<'a> Environment<'a> {
    pub(super) fn entity_type(self, var: Var) -> Option<&'a EntityType> {
        match var {
            Var::Principal => self.principal,
            Var::Action => self.action.map(EntityUID::entity_type),
            Var::Resource => self.resource,
            Var::Context => None,
        }
    }

    /// A condition's result, if it is the same for all requests in the environment.
    pub(super) fn result(self, condition: &Expr) -> Option<bool> {
        match condition.expr_kind() {
            ExprKind::And { left, right } => match self.result(left) {
                Some(false) => Some(false),
                Some(true) => self.result(right),
                None => self.result(right).filter(|result| !result),
            },
            ExprKind::Or { left, right } => match self.result(left) {
                Some(true) => Some(true),
                Some(false) => self.result(right),
                None => self.result(right).filter(|result| *result),
            },
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } => self.result(arg).map(|it| !it),
            _ => self.result_of_test(condition),
        }
    }

    /// The same for a condition without `&&`, `||` and `!` on the outside.
    pub(super) fn result_of_test(self, test: &Expr) -> Option<bool> {
        let var = |expr: &Expr| match expr.expr_kind() {
            ExprKind::Var(var) => Some(*var),
            _ => None,
        };
        let false_if = |is_false: bool| if is_false { Some(false) } else { None };
        match test.expr_kind() {
            ExprKind::Lit(Literal::Bool(result)) => Some(*result),
            ExprKind::Is { expr, entity_type } => {
                Some(self.entity_type(var(expr)?)? == entity_type)
            }
            ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } => {
                match var(arg1).zip(literal(arg2)).or_else(|| var(arg2).zip(literal(arg1)))? {
                    (Var::Action, uid) => Some(self.action? == uid),
                    (var, uid) => false_if(self.entity_type(var)? != uid.entity_type()),
                }
            }
            ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } => {
                let (var, groups) = (var(arg1)?, literal_targets(arg2)?);
                if var == Var::Action {
                    let (action, all) = (self.action?, &self.all.actions);
                    let is_in =
                        |it: &&EntityUID| *it == action || all[action].ancestors.contains(*it);
                    return Some(groups.iter().any(is_in));
                }
                let member = self.entity_type(var)?;
                false_if(!groups.iter().any(|it| self.all.may_be_in(member, it.entity_type())))
            }
            // If the samples of other types have the attribute, the test tells the types apart.
            ExprKind::HasAttr { expr, attr } => {
                let part = VARS.iter().position(|it| Some(*it) == var(expr))?;
                let own = self.all.types[self.entity_type(VARS[part])?].sampled.as_ref()?;
                false_if(!own.contains(attr) && self.all.sampled[part].contains(attr))
            }
            _ => None,
        }
    }
}
