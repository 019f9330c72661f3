//! Decides which principal and resource types each action applies to.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::classes::add_new;
use super::environments::{Environments, TypeInfo, Types, VARS};
use crate::engine::Project;
use crate::engine::expression::literal_targets;
use crate::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, SlotId, Var};

/// What one policy shows of the principal or the resource.
#[derive(Debug, Default)]
struct Evidence {
    /// From `is` and `==`.
    types: Types,
    /// From `in`.
    groups: Types,
    /// The attributes that it is compared with, as `owner` in `resource.owner == principal`.
    compared: BTreeSet<SmolStr>,
    /// The attributes that it reads and never tests for.
    reads: BTreeSet<SmolStr>,
}

impl Environments {
    /// Gives each action its principal or resource types, using the strongest evidence first.
    /// `scopes` holds the actions to which each statement may apply.
    pub(super) fn choose_types(
        &mut self,
        part: usize,
        project: &Project,
        conditions: &[Expr],
        scopes: &[Vec<EntityUID>],
    ) {
        let evidence = conditions.iter().enumerate();
        let evidence: Vec<Evidence> =
            evidence.map(|(index, it)| Evidence::of(project, index, it, VARS[part])).collect();
        let requested = self.actions.iter().filter(|(_, action)| !action.is_group);
        let mut by_action: BTreeMap<EntityUID, Evidence> =
            requested.map(|(uid, _)| (uid.clone(), Evidence::default())).collect();
        let action_count = by_action.len();
        let mut general = Vec::new();
        for (policy, scope) in evidence.iter().zip(scopes) {
            let is_general = scope.len() == action_count && action_count > 1;
            for action in scope {
                let own = by_action.entry(action.clone()).or_default();
                own.groups.extend(policy.groups.iter().cloned());
                if policy.types.is_empty() {
                    own.reads.extend(policy.reads.iter().cloned());
                    own.compared.extend(policy.compared.iter().cloned());
                } else if !is_general {
                    self.types_of(action, part).extend(policy.types.iter().cloned());
                }
            }
            if is_general {
                add_new(&mut general, &policy.types);
            }
        }
        for (action, evidence) in &by_action {
            let compared = evidence.compared.iter().filter_map(|name| self.referenced.get(name));
            let is_suited =
                |name: &&EntityType| self.types.contains_key(*name) && self.suits(name, evidence);
            let suited: Types = compared.flatten().filter(is_suited).cloned().collect();
            self.types_of(action, part).extend(suited);
        }
        // A type from a policy about all actions goes to those that it suits, or else to all.
        for name in general {
            let is_taken = self.actions.values().any(|action| action.types[part].contains(name));
            let is_wanted = |action: &EntityUID| {
                VARS[part] == Var::Principal
                    || !is_taken
                    || self.actions[action].types[part].is_empty()
            };
            let suited =
                by_action.iter().filter(|(uid, it)| is_wanted(uid) && self.suits(name, it));
            let mut actions: Vec<&EntityUID> = suited.map(|(uid, _)| uid).collect();
            if actions.is_empty() && !is_taken {
                actions.extend(by_action.keys());
            }
            for action in actions {
                self.types_of(action, part).insert(name.clone());
            }
        }
        let known: Types = self.actions.values().flat_map(|it| it.types[part].clone()).collect();
        for (action, evidence) in &by_action {
            if self.actions[action].types[part].is_empty() {
                let guessed = self.guess_types(action, part, evidence, &known);
                let info = self.actions.entry(action.clone()).or_default();
                (info.types[part], info.is_guessed[part]) = (guessed, true);
            }
        }
        // A policy that says `in Group::"a"` must be able to match.
        for (policy, scope) in evidence.iter().zip(scopes) {
            let members: Types = if policy.types.is_empty() && !policy.groups.is_empty() {
                scope.iter().flat_map(|action| self.actions[action].types[part].clone()).collect()
            } else {
                policy.types.clone()
            };
            for group in &policy.groups {
                if !members.iter().any(|member| self.may_be_in(member, group)) {
                    members.iter().for_each(|member| _ = self.add_parent(member, group, false));
                }
            }
        }
    }

    /// Whether the samples of a type, if it has any, have all that the policies read.
    fn suits(&self, name: &EntityType, evidence: &Evidence) -> bool {
        self.types[name].sampled.as_ref().is_none_or(|sampled| evidence.reads.is_subset(sampled))
    }

    /// Guesses an action's types when no test, `is` or `==` shows them. `known` are other actions'.
    fn guess_types(
        &mut self,
        action: &EntityUID,
        part: usize,
        evidence: &Evidence,
        known: &Types,
    ) -> Types {
        let is_principal = VARS[part] == Var::Principal;
        let suited = |keep: &dyn Fn(&EntityType, &TypeInfo) -> bool| -> Types {
            let kept = self.types.iter().filter(|(name, info)| keep(name, info));
            kept.map(|(name, _)| name.clone()).filter(|name| self.suits(name, evidence)).collect()
        };
        let is_member = |name: &EntityType, info: &TypeInfo| {
            !evidence.groups.contains(name) && !info.ancestors.is_disjoint(&evidence.groups)
        };
        let is_principal_type =
            |name: &EntityType| self.actions.values().any(|it| it.types[0].contains(name));
        let is_parent =
            |name: &EntityType| self.types.values().any(|it| it.parents.contains_key(name));
        let has_reads = !evidence.reads.is_empty();
        let candidates = [
            suited(&is_member),
            suited(&|name, _| is_principal && known.contains(name)),
            suited(&|_, info| has_reads && info.sampled.is_some()),
            suited(&|name, _| !has_reads && known.contains(name)),
            suited(&|name, info| {
                !is_principal
                    && info.sampled.is_some()
                    && !is_principal_type(name)
                    && !is_parent(name)
            }),
        ];
        if let Some(types) = candidates.into_iter().find(|types| !types.is_empty()) {
            return types;
        }
        let name = if is_principal { "User" } else { "Resource" };
        Types::from_iter(self.invent(name, action.entity_type()))
    }
}

impl Evidence {
    fn of(project: &Project, statement: usize, condition: &Expr, var: Var) -> Self {
        let is_var = |expr: &Expr| *expr.expr_kind() == ExprKind::Var(var);
        let types_in = |expr: &Expr| -> Vec<EntityType> {
            let uids = match expr.expr_kind() {
                ExprKind::Slot(slot) => linked_values(project, statement, *slot),
                _ => literal_targets(expr).unwrap_or_default(),
            };
            uids.iter().filter(|it| !it.is_action()).map(|it| it.entity_type().clone()).collect()
        };
        let (mut evidence, mut tested) = (Self::default(), Vec::new());
        for part in condition.subexpressions() {
            match part.expr_kind() {
                ExprKind::Is { expr, entity_type } if is_var(expr) && !entity_type.is_action() => {
                    evidence.types.insert(entity_type.clone());
                }
                ExprKind::BinaryApp { op: BinaryOp::Eq | BinaryOp::Contains, arg1, arg2 } => {
                    let other = if is_var(arg1) { arg2 } else { arg1 };
                    if is_var(arg1) || is_var(arg2) {
                        evidence.types.extend(types_in(other));
                        if let ExprKind::GetAttr { attr, .. } = other.expr_kind() {
                            evidence.compared.insert(attr.clone());
                        }
                    }
                }
                ExprKind::BinaryApp { op: BinaryOp::In, arg1, arg2 } if is_var(arg1) => {
                    evidence.groups.extend(types_in(arg2));
                }
                ExprKind::GetAttr { expr, attr } if is_var(expr) => {
                    evidence.reads.insert(attr.clone());
                }
                ExprKind::HasAttr { expr, attr } if is_var(expr) => tested.push(attr),
                ExprKind::ExtHasAttr { expr, attrs } if is_var(expr) => tested.push(attrs.first()),
                _ => {}
            }
        }
        evidence.reads.retain(|name| !tested.contains(&name));
        evidence
    }
}

fn linked_values(project: &Project, statement: usize, slot: SlotId) -> Vec<&EntityUID> {
    let links = project.policies.of(&project.policies.statements[statement]);
    links.iter().filter_map(|link| link.policy.env().get(&slot)).collect()
}
