//! A host's rule as plain Cedar policies, so that searches and proofs need to know of no host.

use precedent_base::model::Effect;

use super::{GatewayMode, Host, admission_actions};
use crate::engine::expression::{all, any, entity, succeeds};
use crate::engine::policy::Policy;
use crate::engine::schema::Schema;
use crate::official::{Expr, Var};

impl Host {
    /// Whether a policy stays among those under which Cedar decides as this host does. The others
    /// among them are the [`Self::own_permits`].
    pub fn keeps(self, policy: &Policy) -> bool {
        match self {
            Self::AgentCore(GatewayMode::LogOnly) => false,
            Self::ToolHive => policy.effect == Effect::Forbid,
            _ => true,
        }
    }

    /// The permits that say what the host adds to some policies. Cedar skips a permit that fails,
    /// so one that evaluates every policy applies only if none of them fails.
    pub fn own_permits<'p>(
        self,
        policies: impl IntoIterator<Item = &'p Policy>,
        schema: Option<&Schema>,
    ) -> Vec<Policy> {
        if !self.has_own_rule() {
            return Vec::new();
        }
        let policies = Vec::from_iter(policies);
        let none_fails = || {
            let fallible = policies.iter().filter(|it| it.policy.non_scope_constraints().is_some());
            all(&fallible.map(|it| succeeds(&it.condition)).collect::<Vec<_>>())
        };
        let mut conditions = Vec::new();
        match self {
            Self::AgentCore(GatewayMode::LogOnly) => conditions.push(Expr::val(true)),
            Self::ToolHive => {
                let permits = policies.iter().filter(|it| it.effect == Effect::Permit);
                let permits: Vec<Expr> = permits.map(|it| it.condition.clone()).collect();
                if !permits.is_empty() {
                    conditions.push(Expr::and(any(&permits), none_fails()));
                }
            }
            Self::Kubernetes => {
                let tests = admission_tests(schema).into_iter();
                conditions.extend(tests.map(|is_asked| Expr::and(is_asked, none_fails())));
            }
            _ => {}
        }
        conditions.into_iter().map(|condition| permit(self.name(), condition)).collect()
    }

    /// A permit that may or may not be there: in Kubernetes, RBAC may allow what no policy decides.
    pub fn possible_permit(self, schema: Option<&Schema>) -> Option<Policy> {
        if self != Self::Kubernetes {
            return None;
        }
        Some(permit("RBAC", Expr::not(any(&admission_tests(schema)))))
    }

    /// Whether its decisions can differ from Cedar's.
    pub fn has_own_rule(self) -> bool {
        matches!(self, Self::AgentCore(GatewayMode::LogOnly) | Self::ToolHive | Self::Kubernetes)
    }
}

/// `action == …` for each admission action that a request can have.
fn admission_tests(schema: Option<&Schema>) -> Vec<Expr> {
    let actions = admission_actions().iter();
    let declared = actions.filter(|action| schema.is_none_or(|it| it.action(action).is_some()));
    declared.map(|action| Expr::is_eq(Expr::var(Var::Action), entity(action))).collect()
}

fn permit(name: &str, condition: Expr) -> Policy {
    let mut policy = Policy::invented(Effect::Permit, condition);
    policy.id = format!("({name})").into();
    policy
}
