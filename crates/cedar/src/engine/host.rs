//! The program that runs Cedar in production, and its rule for turning the policies' results into
//! a decision. `docs/hosts.md` describes each rule.

pub mod deployment;
mod equivalent;
pub mod placeholders;

use std::sync::LazyLock;

use precedent_base::model::{Decision, Effect, Errors, HostRule, Name, Outcome, Reasons, Truth};

use super::policy::Policy;
use super::request::Request;
use super::scope::ACTION;
use crate::official::EntityUID;

/// What enforces the policies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Host {
    /// An application that takes Cedar's own decision.
    #[default]
    Cedar,
    VerifiedPermissions,
    AgentCore(GatewayMode),
    ToolHive,
    Kubernetes,
}

/// Whether an AgentCore gateway acts on its policies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GatewayMode {
    Enforce,
    LogOnly,
}

/// What the policies made of one request, taken together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Results {
    pub is_permitted: bool,
    pub is_forbidden: bool,
    pub has_error: bool,
}

impl Results {
    pub fn of(results: impl IntoIterator<Item = (Effect, Truth)>) -> Self {
        let mut all = Self::default();
        for (effect, result) in results {
            all.is_permitted |= (effect, result) == (Effect::Permit, Truth::True);
            all.is_forbidden |= (effect, result) == (Effect::Forbid, Truth::True);
            all.has_error |= result == Truth::Error;
        }
        all
    }
}

impl Host {
    /// The hosts that a fixture or `--host` can name.
    pub const NAMED: [Self; 5] = [
        Self::Cedar,
        Self::VerifiedPermissions,
        Self::AgentCore(GatewayMode::Enforce),
        Self::ToolHive,
        Self::Kubernetes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cedar => "cedar",
            Self::VerifiedPermissions => "verified-permissions",
            Self::AgentCore(_) => "agentcore",
            Self::ToolHive => "toolhive",
            Self::Kubernetes => "kubernetes",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMED.into_iter().find(|host| host.name() == name)
    }

    pub fn has_templates(self) -> bool {
        matches!(self, Self::Cedar | Self::VerifiedPermissions)
    }

    /// The host's rule. A permit never turns an allow into a deny, and a forbid or an error never
    /// does the reverse, which `access` and `replay` rely on.
    pub fn allows(self, action: &EntityUID, results: Results) -> bool {
        let Results { is_permitted, is_forbidden, has_error } = results;
        match self {
            Self::AgentCore(GatewayMode::LogOnly) => true,
            Self::ToolHive => is_permitted && !is_forbidden && !has_error,
            // The webhook tries a permit of its own last, but only if no policy has failed.
            Self::Kubernetes if admission_actions().contains(action) => {
                !is_forbidden && (is_permitted || !has_error)
            }
            _ => is_permitted && !is_forbidden,
        }
    }

    /// Whether the host leaves a request to others: in Kubernetes, to RBAC. `allows` is then false.
    pub fn abstains(self, action: &EntityUID, results: Results) -> bool {
        self == Self::Kubernetes
            && !admission_actions().contains(action)
            && !results.is_permitted
            && !results.is_forbidden
    }

    /// Whether a policy that fails can make the host deny what it would allow.
    pub fn errors_deny(self, action: &EntityUID, is_permitted: bool) -> bool {
        let results = Results { is_permitted, ..Results::default() };
        self.allows(action, results) && !self.allows(action, Results { has_error: true, ..results })
    }

    /// The effect of the policies that determine the decision, among those that apply.
    pub fn determining(self, action: &EntityUID, results: Results) -> Effect {
        if self.allows(action, results) { Effect::Permit } else { Effect::Forbid }
    }

    /// The part of its own rule that the host uses on these results, if any.
    pub(crate) fn rule_used(self, action: &EntityUID, results: Results) -> Option<HostRule> {
        let is_allowed = self.allows(action, results);
        if self == Self::AgentCore(GatewayMode::LogOnly) {
            Some(HostRule::NotEnforced)
        } else if self.abstains(action, results) {
            Some(HostRule::LeftToRbac)
        } else if is_allowed && !results.is_permitted {
            Some(HostRule::AdmittedByDefault)
        } else if results.has_error && !is_allowed && self.has_own_rule() && !results.is_forbidden {
            Some(HostRule::ErrorDenies)
        } else {
            None
        }
    }

    /// The host's response to a request, with these policies alone.
    pub fn decide(self, policies: &[&Policy], request: &Request) -> Decision {
        let each: Vec<(&Name, Effect, Truth)> = request.evaluate(policies, |evaluator| {
            policies.iter().map(|it| (&it.id, it.effect, it.evaluate(evaluator))).collect()
        });
        self.respond(&request.scope[ACTION], &each)
    }

    /// The host's response, given each policy's id, effect and result.
    pub fn respond(self, action: &EntityUID, each: &[(&Name, Effect, Truth)]) -> Decision {
        let results = Results::of(each.iter().map(|(_, effect, result)| (*effect, *result)));
        let determining = self.determining(action, results);
        let (mut reasons, mut errors) = (Vec::new(), Vec::new());
        for &(id, effect, result) in each {
            match result {
                Truth::True if effect == determining => reasons.push(id.clone()),
                Truth::Error => errors.push(id.clone()),
                Truth::True | Truth::False | Truth::Skipped => {}
            }
        }
        Decision {
            reasons: Reasons::set(reasons),
            errors: Errors::Named(Reasons::set(errors)),
            host_rule: self.rule_used(action, results),
            ..Decision::of(Outcome::allow_if(determining == Effect::Permit))
        }
    }
}

/// The actions that Kubernetes asks about at admission. It asks about all others at authorization.
fn admission_actions() -> &'static [EntityUID] {
    static ACTIONS: LazyLock<Vec<EntityUID>> = LazyLock::new(|| {
        let uid = |id| format!("k8s::admission::Action::\"{id}\"").parse().ok();
        ["create", "update", "delete", "connect"].into_iter().filter_map(uid).collect()
    });
    &ACTIONS
}
