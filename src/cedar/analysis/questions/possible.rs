//! The decision that follows when some policies' results are unknown.

use precedent_base::model::{Effect, Outcome, Possible};
use precedent_cedar::engine::{Host, Results};
use precedent_cedar::official::EntityUID;

/// The host's decision, unless it depends on an unknown result.
pub(super) fn outcome(
    host: Host,
    action: &EntityUID,
    results: impl Iterator<Item = (Effect, Possible)>,
) -> Option<Outcome> {
    // The results that favour an allow the most, and the least.
    let (mut best, mut worst) = (Results::default(), Results::default());
    for (effect, result) in results {
        if effect == Effect::Permit {
            best.is_permitted |= result.can_be_true;
            worst.is_permitted |= result == Possible::TRUE;
        } else {
            best.is_forbidden |= result == Possible::TRUE;
            worst.is_forbidden |= result.can_be_true;
        }
        best.has_error |= result == Possible::ERROR;
        worst.has_error |= result.can_fail;
    }
    let [best, worst] = [best, worst].map(|results| host.allows(action, results));
    if best == worst { Some(Outcome::allow_if(best)) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EITHER: Possible = Possible::BOTH;
    const ANYTHING: Possible = Possible { can_fail: true, ..EITHER };

    #[test]
    fn a_true_operand_does_not_make_up_for_an_earlier_error() {
        assert_eq!(EITHER.or(|| Possible::TRUE), Possible::TRUE);
        assert_eq!(Possible::TRUE.or(|| ANYTHING), Possible::TRUE);
        assert!(ANYTHING.or(|| Possible::TRUE).can_fail);
        assert!(!ANYTHING.and(|| Possible::FALSE).can_be_true);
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
