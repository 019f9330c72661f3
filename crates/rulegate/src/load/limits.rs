//! RuleGate's limits on how many policies and requirements a manifest has.

use super::check::{At, Check};

const MOST_POLICIES: usize = 4096;
const MOST_NODES_IN_POLICY: usize = 4096;
const MOST_NODES: usize = 65_536;
const MOST_CHILDREN: usize = 1024;

/// Reports the first limit that is exceeded, and returns `None` if there is one.
pub(super) fn check(check: &mut Check, policies: &At<'_, '_>) -> Option<()> {
    if policies.items().count() > MOST_POLICIES {
        let message = format!("a manifest may have {MOST_POLICIES} policies");
        return check.fail(policies, "POLICY_COUNT_EXCEEDED", message);
    }
    let mut in_manifest = 0;
    for policy in policies.items() {
        let root = policy.key("requirement");
        let mut in_policy = 0;
        each_requirement(&root, &mut |requirement| {
            in_policy += 1;
            in_manifest += 1;
            if in_policy > MOST_NODES_IN_POLICY {
                let message = format!("a policy may have {MOST_NODES_IN_POLICY} requirements");
                return check.fail(&root, "REQUIREMENT_NODE_COUNT_EXCEEDED", message);
            }
            if in_manifest > MOST_NODES {
                let message = format!("a manifest may have {MOST_NODES} requirements");
                return check.fail(policies, "TOTAL_REQUIREMENT_NODE_COUNT_EXCEEDED", message);
            }
            for group in [requirement.key("all"), requirement.key("any")] {
                if group.items().count() > MOST_CHILDREN {
                    let message = format!("a group may have {MOST_CHILDREN} entries");
                    return check.fail(&group, "REQUIREMENT_CHILD_COUNT_EXCEEDED", message);
                }
            }
            Some(())
        })?;
    }
    Some(())
}

/// Visits a requirement and its descendants in pre-order, until `visit` returns `None`.
fn each_requirement(
    at: &At<'_, '_>,
    visit: &mut dyn FnMut(&At<'_, '_>) -> Option<()>,
) -> Option<()> {
    if at.is_absent() {
        return Some(());
    }
    visit(at)?;
    for group in [at.key("all"), at.key("any")] {
        for child in group.items() {
            each_requirement(&child, visit)?;
        }
    }
    each_requirement(&at.key("not"), visit)
}
