//! The results that a condition may have, when not all that it reads is known.

use precedent_base::model::{Effect, Outcome, Truth};
use precedent_cedar::engine::host::{Host, Results};
use precedent_cedar::official::EntityUID;

/// A set of results. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Possible {
    pub(super) may_hold: bool,
    pub(super) may_be_false: bool,
    pub(super) may_fail: bool,
}

impl Possible {
    pub(super) const TRUE: Self = Self { may_hold: true, may_be_false: false, may_fail: false };
    pub(super) const FALSE: Self = Self { may_hold: false, may_be_false: true, may_fail: false };
    pub(super) const ERROR: Self = Self { may_hold: false, may_be_false: false, may_fail: true };

    pub(super) fn is_certain(self) -> bool {
        [Self::TRUE, Self::FALSE, Self::ERROR].contains(&self)
    }

    pub(super) fn negated(self) -> Self {
        Self { may_hold: self.may_be_false, may_be_false: self.may_hold, ..self }
    }

    /// `if self then … else …`. A branch that cannot be reached is not evaluated.
    pub(super) fn choose(
        self,
        then: impl FnOnce() -> Self,
        otherwise: impl FnOnce() -> Self,
    ) -> Self {
        let mut result = Self { may_hold: false, may_be_false: false, may_fail: self.may_fail };
        if self.may_hold {
            result = result.union(then());
        }
        if self.may_be_false {
            result = result.union(otherwise());
        }
        result
    }

    pub(super) fn and(self, right: impl FnOnce() -> Self) -> Self {
        self.choose(right, || Self::FALSE)
    }

    pub(super) fn or(self, right: impl FnOnce() -> Self) -> Self {
        self.choose(|| Self::TRUE, right)
    }

    fn union(self, other: Self) -> Self {
        Self {
            may_hold: self.may_hold || other.may_hold,
            may_be_false: self.may_be_false || other.may_be_false,
            may_fail: self.may_fail || other.may_fail,
        }
    }
}

impl From<Truth> for Possible {
    fn from(truth: Truth) -> Self {
        match truth {
            Truth::True => Self::TRUE,
            Truth::False | Truth::Skipped => Self::FALSE,
            Truth::Error => Self::ERROR,
        }
    }
}

/// The host's decision, unless it depends on an unknown result.
pub(super) fn outcome(
    host: Host,
    action: &EntityUID,
    results: impl Iterator<Item = (Effect, Possible)>,
) -> Option<Outcome> {
    let [best, worst] = extremes(results).map(|results| host.allows(action, results));
    if best == worst { Some(Outcome::allow_if(best)) } else { None }
}

/// The results that favour an allow the most, and the least.
fn extremes(results: impl Iterator<Item = (Effect, Possible)>) -> [Results; 2] {
    let (mut best, mut worst) = (Results::default(), Results::default());
    for (effect, result) in results {
        if effect == Effect::Permit {
            best.is_permitted |= result.may_hold;
            worst.is_permitted |= result == Possible::TRUE;
        } else {
            best.is_forbidden |= result == Possible::TRUE;
            worst.is_forbidden |= result.may_hold;
        }
        best.has_error |= result == Possible::ERROR;
        worst.has_error |= result.may_fail;
    }
    [best, worst]
}

#[cfg(test)]
mod tests {
    use super::*;

    const EITHER: Possible = Possible { may_hold: true, may_be_false: true, may_fail: false };
    const ANYTHING: Possible = Possible { may_fail: true, ..EITHER };

    #[test]
    fn a_true_operand_does_not_make_up_for_an_earlier_error() {
        assert_eq!(EITHER.or(|| Possible::TRUE), Possible::TRUE);
        assert_eq!(Possible::TRUE.or(|| ANYTHING), Possible::TRUE);
        assert!(ANYTHING.or(|| Possible::TRUE).may_fail);
        assert!(!ANYTHING.and(|| Possible::FALSE).may_hold);
        assert!(!ANYTHING.and(|| Possible::FALSE).negated().is_certain());
    }

    #[test]
    fn a_forbid_that_may_apply_leaves_only_an_allow_open() {
        let action = r#"Action::"view""#.parse().unwrap();
        let decide =
            |results: &[(Effect, Possible)]| outcome(Host::Cedar, &action, results.iter().copied());
        assert_eq!(decide(&[(Effect::Forbid, EITHER)]), Some(Outcome::Deny));
        assert_eq!(decide(&[(Effect::Forbid, EITHER), (Effect::Permit, Possible::TRUE)]), None);
        let skipped = [(Effect::Forbid, Possible::ERROR), (Effect::Permit, Possible::TRUE)];
        assert_eq!(decide(&skipped), Some(Outcome::Allow));
    }
}
