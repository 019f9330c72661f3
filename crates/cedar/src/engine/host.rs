//! The program that runs Cedar in production, and its rule for turning the policies' results into
//! a decision. `docs/hosts.md` describes each rule.

pub mod deployment;

use precedent_base::model::{Decision, Effect, Errors, Outcome, Reasons, Truth};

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
            Self::Kubernetes if is_admission(action) => {
                !is_forbidden && (is_permitted || !has_error)
            }
            _ => is_permitted && !is_forbidden,
        }
    }

    /// The effect of the policies that determine the decision, if those that apply do.
    pub fn determining(self, action: &EntityUID, results: Results) -> Effect {
        if self.allows(action, results) { Effect::Permit } else { Effect::Forbid }
    }

    /// The host's response to a request, with these policies alone.
    pub fn decide(self, policies: &[&Policy], request: &Request) -> Decision {
        let each: Vec<(&Policy, Truth)> = request.evaluate(policies, |evaluator| {
            policies.iter().map(|policy| (*policy, policy.evaluate(evaluator))).collect()
        });
        let results = Results::of(each.iter().map(|(policy, result)| (policy.effect, *result)));
        let determining = self.determining(&request.scope[ACTION], results);
        let (mut reasons, mut errors) = (Vec::new(), Vec::new());
        for (policy, result) in each {
            match result {
                Truth::True if policy.effect == determining => reasons.push(policy.id.clone()),
                Truth::Error => errors.push(policy.id.clone()),
                Truth::True | Truth::False | Truth::Skipped => {}
            }
        }
        Decision {
            reasons: Reasons::set(reasons),
            errors: Errors::Named(Reasons::set(errors)),
            ..Decision::of(Outcome::allow_if(determining == Effect::Permit))
        }
    }
}

/// Whether Kubernetes asks about this action at admission, and not at authorization.
fn is_admission(action: &EntityUID) -> bool {
    action.entity_type().to_string() == "k8s::admission::Action"
}
