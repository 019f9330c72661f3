//! Permits that lack a check which most others for the same resources or action make.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use precedent_base::input::Code;
use precedent_base::model::{Effect, Level, Rule, Search};
use precedent_cedar::engine::expression::operands;
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::{ACTION, PRINCIPAL, Policy, RESOURCE, RequestEnv, Types};
use precedent_cedar::official::{BinaryOp, EntityType, EntityUID, Expr, ExprKind, Var};
use precedent_proof::{Proof, Query};
use rayon::prelude::*;

use crate::cedar::analysis::condition::{Check, Condition, has_word, read_name, reads, root, text};
use crate::cedar::analysis::lint::finding::{Finding, listed};
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarMissingCheck,
    level: Level::Advice,
    summary: "Most permits for these resources or this action imply a condition, such as the same tenant, and this one does not",
    fix: "Add the condition, or enforce it for all permits with a forbid",
};

const TENANT_WORDS: [&str; 8] = [
    "account",
    "company",
    "customer",
    "org",
    "organisation",
    "organization",
    "tenant",
    "workspace",
];
const IDENTITY_WORDS: [&str; 8] =
    ["email", "name", "owner", "sub", "uid", "user", "username", "uuid"];
/// Words in the name of a role that is meant to reach across tenants.
const SUPERUSER_WORDS: [&str; 7] =
    ["global", "platform", "root", "super", "superadmin", "superuser", "system"];

/// How likely it is that a shared check is a rule for all permits, and not one way to get access.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// The principal and the resource have the same tenant, or the like.
    Boundary,
    /// Such as an active account, or a second factor.
    State,
}

/// The permits that are compared with each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    /// Without a schema, many permits do not say which type they are for.
    Resource(Option<&'a EntityType>),
    Action(&'a EntityUID),
    /// All permits that could make the check.
    Everything,
}

struct Permit<'a> {
    policy: &'a Policy,
    condition: Condition,
    required: Vec<Check>,
    /// Those of the schema that its scope admits.
    envs: Vec<&'a RequestEnv>,
}

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    let envs = linter.schema.map(|schema| schema.envs()).unwrap_or_default();
    let mut permits = Vec::new();
    for &policy in linter.subjects.iter().filter(|policy| policy.effect == Effect::Permit) {
        let condition = Condition::of_clauses(policy);
        let required = condition.required().into_iter().cloned().collect();
        permits.push(Permit { policy, condition, required, envs: Vec::new() });
    }
    for env in envs {
        let may_apply = linter.project.may_apply(env);
        for permit in permits.iter_mut().filter(|permit| may_apply(permit.policy)) {
            permit.envs.push(env);
        }
    }
    let (mut shared, mut counts) = (Vec::new(), HashMap::<&Check, usize>::default());
    for check in permits.iter().flat_map(|permit| &permit.required) {
        let count = counts.entry(check).or_default();
        *count += 1;
        if *count == 2 {
            shared.extend(kind_of(check).map(|kind| (check, kind)));
        }
    }
    shared.par_iter().flat_map_iter(|(it, kind)| lacking(linter, &permits, it, *kind)).collect()
}

/// Nothing for a check that gives access by itself, such as a role or ownership.
fn kind_of(check: &Check) -> Option<Kind> {
    let sides = operands(&check.expr);
    let names: Vec<&str> = sides.iter().filter_map(|side| read_name(side)).collect();
    let is_named = |words: &[&str]| names.iter().any(|name| has_word(name, words));
    let roots: HashSet<Option<Var>> = sides.iter().map(|side| root(side)).collect();
    let is_relation = roots.len() == 2 && !roots.contains(&None);
    match check.expr.expr_kind() {
        _ if check.is_guard() || check.mentions(Var::Action) => None,
        ExprKind::Is { .. } => None,
        ExprKind::GetAttr { attr, .. } if has_word(attr, &["admin", "operator", "staff"]) => None,
        ExprKind::GetAttr { .. } => Some(Kind::State),
        _ if is_relation && check.holds && is_named(&TENANT_WORDS) => Some(Kind::Boundary),
        _ if is_relation
            && (names.len() < 2 || is_named(&IDENTITY_WORDS) || names.contains(&"id")) =>
        {
            None
        }
        ExprKind::BinaryApp { op: BinaryOp::Eq, .. }
            if is_relation && check.holds && names[0] == names[1] =>
        {
            Some(Kind::Boundary)
        }
        _ if is_relation || is_named(&["status", "state"]) && check.mentions(Var::Principal) => {
            Some(Kind::State)
        }
        ExprKind::ExtensionFunctionApp { .. } if check.mentions(Var::Context) => Some(Kind::State),
        _ => None,
    }
}

fn lacking(linter: &Linter<'_>, permits: &[Permit<'_>], check: &Check, kind: Kind) -> Vec<Finding> {
    let requires_it = |permit: &Permit<'_>| permit.required.contains(check);
    let mut groups: BTreeMap<Group<'_>, Vec<usize>> = BTreeMap::new();
    for (index, permit) in permits.iter().enumerate() {
        for group in groups_of(linter, permits, permit, check) {
            groups.entry(group).or_default().push(index);
        }
    }
    let broken = check.negated();
    let mut searches: HashMap<usize, Search<(), Proof>> = HashMap::default();
    let mut findings: BTreeMap<usize, Option<Finding>> = BTreeMap::new();
    for (group, members) in groups {
        let (mut having, others): (Vec<usize>, Vec<usize>) =
            members.iter().partition(|index| requires_it(&permits[**index]));
        if having.len() < 2 || having.len() * 2 < members.len() {
            continue;
        }
        let mut without = Vec::new();
        for index in others {
            let hole = || linter.narrowed(permits[index].policy, [&broken]);
            match searches.entry(index).or_insert_with(|| linter.search(Query::of(&hole()))) {
                Search::Impossible(_) => having.push(index),
                Search::Found(()) => without.push(index),
                Search::Unknown(_) => {}
            }
        }
        let peers: Vec<&Permit<'_>> = having.iter().map(|index| &permits[*index]).collect();
        let is_the_rule = match kind {
            Kind::Boundary => having.len() >= 2 * without.len(),
            Kind::State => having.len() >= 3 * without.len() && have_other_grounds(&peers, check),
        };
        if is_the_rule {
            for index in without {
                let finding = || report(linter, &permits[index], check, &group, &peers);
                findings.entry(index).or_insert_with(finding);
            }
        }
    }
    findings.into_values().flatten().collect()
}

/// The groups in which a permit could make the check.
fn groups_of<'a>(
    linter: &Linter<'_>,
    permits: &[Permit<'a>],
    permit: &Permit<'a>,
    check: &Check,
) -> BTreeSet<Group<'a>> {
    let mut groups = BTreeSet::new();
    if let Some(schema) = linter.schema {
        let read = reads(&check.expr);
        for &env in &permit.envs {
            if read.iter().all(|value| Types { schema, env }.declared(value).is_some()) {
                let resource = Group::Resource(Some(&env.resource));
                groups.extend([resource, Group::Action(&env.action), Group::Everything]);
            }
        }
        return groups;
    }
    // Only another permit can show that this type of entity has the attributes.
    let has_attributes = |part: usize, variable: Var| {
        let is_alike =
            |other: &Permit<'_>| type_in(other.policy, part) == type_in(permit.policy, part);
        !check.mentions(variable)
            || type_in(permit.policy, part).is_none()
            || permits.iter().any(|other| is_alike(other) && other.required.contains(check))
    };
    if has_attributes(PRINCIPAL, Var::Principal) && has_attributes(RESOURCE, Var::Resource) {
        groups.extend(permit.policy.reach[ACTION].targets.iter().flatten().map(Group::Action));
        let resource = type_in(permit.policy, RESOURCE);
        // An action such as logging in has no resource to speak of.
        let looks_at_resource =
            permit.condition.checks().iter().any(|it| it.mentions(Var::Resource));
        if resource.is_some() || looks_at_resource || !permit.policy.reach[PRINCIPAL].is_open() {
            groups.insert(Group::Resource(resource));
            if !check.mentions(Var::Resource) {
                groups.insert(Group::Everything);
            }
        }
    }
    groups
}

/// The type that a policy's scope gives its principal or resource.
fn type_in(policy: &Policy, part: usize) -> Option<&EntityType> {
    let constraint = &policy.reach[part];
    let named = constraint.targets.iter().flatten().next().filter(|_| constraint.exact);
    constraint.entity_type.as_ref().or(named.map(EntityUID::entity_type))
}

/// Whether the permits admit different people apart from the check, so that it is not their reason.
fn have_other_grounds(peers: &[&Permit<'_>], check: &Check) -> bool {
    let is_ground = |it: &&Check| *it != check && it.mentions(Var::Principal) && !it.is_guard();
    let grounds = |permit: &&Permit<'_>| {
        let own = permit.condition.checks().into_iter().filter(is_ground).map(Check::text);
        (permit.policy.reach[PRINCIPAL].targets.clone(), BTreeSet::from_iter(own))
    };
    peers.iter().map(grounds).collect::<BTreeSet<_>>().len() >= 2
}

fn report(
    linter: &Linter<'_>,
    permit: &Permit<'_>,
    check: &Check,
    group: &Group<'_>,
    peers: &[&Permit<'_>],
) -> Option<Finding> {
    if permit.required.contains(&check.negated()) || is_for_superusers(permit) {
        return None;
    }
    // Owners, and permits with their own test of the resource, often skip a test of its state.
    let is_about_resource = |it: &Check| it.mentions(Var::Resource) && !it.mentions(Var::Principal);
    let is_ownership = |it: &Check| {
        operands(&it.expr).iter().any(|side| part_of(side) == Some(PRINCIPAL))
            && it.mentions(Var::Resource)
    };
    if is_about_resource(check)
        && permit.condition.checks().into_iter().any(|it| is_about_resource(it) || is_ownership(it))
    {
        return None;
    }
    let policy = permit.policy;
    let example =
        linter.allowed_example(&linter.narrowed(policy, [&check.negated()]), &check.expr)?;
    let group = match group {
        Group::Resource(Some(name)) => format!(" for `{name}`"),
        Group::Resource(None) | Group::Everything => String::new(),
        Group::Action(action) => format!(" for `{action}`"),
    };
    let (count, ids) = (peers.len(), listed(peers.iter().take(3).map(|peer| &peer.policy.id)));
    let which = if count > 3 { "such as " } else { "" };
    let message = format!(
        "`{}` does not check `{}`, as {count} other permits{group} do ({which}{ids})",
        policy.id,
        check.text()
    );
    // The guards that the other permits need for the check.
    let read = reads(&check.expr);
    let is_guard =
        |it: &&Check| it.holds && it.guarded_read().is_some_and(|value| read.contains(&&value));
    let parts: Vec<String> =
        peers[0].required.iter().filter(is_guard).chain([check]).map(Check::text).collect();
    let wrong =
        policy.with_condition(Expr::and(policy.condition.clone(), Expr::not(check.guarded())));
    let finding =
        linter.finding(policy, message).help(format!("add `when {{ {} }}`", parts.join(" && ")));
    // Permits that differ only in their actions and resources repeat one mistake.
    let own: Vec<String> = permit.condition.checks().into_iter().map(Check::text).collect();
    let principal = policy.policy.principal_constraint();
    let mistake = format!("{} in {principal} {own:?}", check.text());
    Some(finding.example(example).mistake(mistake).wrong_where(wrong))
}

fn is_for_superusers(permit: &Permit<'_>) -> bool {
    let scope = permit.policy.reach[PRINCIPAL].targets.iter().flatten().map(ToString::to_string);
    let checks = permit.required.iter().filter(|it| it.holds && it.mentions(Var::Principal));
    scope.chain(checks.map(|it| text(&it.expr))).any(|it| has_word(&it, &SUPERUSER_WORDS))
}
