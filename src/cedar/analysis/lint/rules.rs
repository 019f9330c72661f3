//! The registry of Cedar's lint rules.
//!
//! To add a rule, give it a `Code`, write a module with a `RULE` and a `check`, and list it in
//! `REGISTRY`. `BLESS=1 cargo test docs` then adds it to `docs/lint.md`.

mod action_never_allowed;
mod action_never_applies;
mod agentcore_findings;
mod agentcore_refused;
mod always_overridden;
mod dead_exception;
mod duplicate;
mod error_denies;
mod forbid_can_error;
mod forbid_needs_entity;
mod forbid_optional_input;
mod likely_typo;
mod loose_pattern;
mod missing_check;
mod never_matches;
mod no_lower_bound;
mod not_proved;
mod redundant;
mod resource_never_allowed;
mod token_prefix_missing;
mod too_deep;
mod type_error;
mod unguarded_read;
mod unlinked_template;
mod validator_warning;

use precedent_base::input::Code;
use precedent_base::model::Rule;

use super::finding::Finding;
use super::linter::Linter;

type Check = fn(&Linter<'_>) -> Vec<Finding>;

/// In order of harm: what lets a request through, then what blocks one, then clutter.
pub(super) static REGISTRY: &[(Rule, Check)] = &[
    (type_error::RULE, type_error::check),
    (forbid_can_error::RULE, forbid_can_error::check),
    (too_deep::RULE, too_deep::check),
    (missing_check::RULE, missing_check::check),
    (forbid_optional_input::RULE, forbid_optional_input::check),
    (loose_pattern::RULE, loose_pattern::check),
    (no_lower_bound::RULE, no_lower_bound::check),
    (likely_typo::RULE, likely_typo::check),
    (token_prefix_missing::RULE, token_prefix_missing::check),
    (agentcore_refused::RULE, agentcore_refused::check),
    (agentcore_findings::PERMISSIVE, agentcore_findings::check_permissive),
    (agentcore_findings::RESTRICTIVE, agentcore_findings::check_restrictive),
    (never_matches::RULE, never_matches::check),
    (forbid_needs_entity::RULE, forbid_needs_entity::check),
    (unguarded_read::RULE, unguarded_read::check),
    (error_denies::RULE, error_denies::check),
    (always_overridden::RULE, always_overridden::check),
    (dead_exception::RULE, dead_exception::check),
    (action_never_allowed::RULE, action_never_allowed::check),
    (resource_never_allowed::RULE, resource_never_allowed::check),
    (action_never_applies::RULE, action_never_applies::check),
    (validator_warning::RULE, validator_warning::check),
    (redundant::RULE, redundant::check),
    (duplicate::RULE, duplicate::check),
    (unlinked_template::RULE, unlinked_template::check),
    (not_proved::RULE, not_proved::check),
];

/// The rules that call [`Finding::wrong_where`].
pub(super) const SHOW_WRONG_DECISIONS: &[Code] = &[
    Code::CedarMissingCheck,
    Code::CedarForbidOptionalInput,
    Code::CedarLoosePattern,
    Code::CedarNoLowerBound,
    Code::CedarLikelyTypo,
    Code::CedarAlwaysOverridden,
    Code::CedarDeadException,
    Code::CedarActionNeverAllowed,
    Code::CedarResourceNeverAllowed,
];
