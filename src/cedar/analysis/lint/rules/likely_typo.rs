//! Misspelt names, where no schema would catch them.

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::{Code, edit_distance};
use precedent_base::model::{Effect, Level, Rule};
use precedent_cedar::engine::expression::{entity, map_operands};
use precedent_cedar::engine::{EntityData, Policy};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{
    BinaryOp, Eid, Entity, EntityType, EntityUID, Expr, ExprKind, Literal,
};
use precedent_proof::Query;
use rayon::prelude::*;

use crate::cedar::analysis::condition::{read_name, words};
use crate::cedar::analysis::lint::finding::Finding;
use crate::cedar::analysis::lint::linter::Linter;

pub(super) const RULE: Rule = Rule {
    code: Code::CedarLikelyTypo,
    level: Level::Advice,
    summary: "Without a schema, a name that is used once is a letter or two from a name that is used elsewhere",
    fix: "Correct the name",
};

/// A name is only compared with others of its kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Attribute,
    Type,
    /// The id of an entity of this type.
    Id(EntityType),
    /// A string that is compared with the attribute of this name.
    ValueOf(String),
}

/// Where a name is used.
#[derive(Debug, Default)]
struct Uses {
    /// Indexes into the linter's subjects.
    policies: BTreeSet<usize>,
    is_in_entities: bool,
    /// This excuses no name, since tests are often written, or made up, from the policies.
    is_in_tests: bool,
}

type Names = BTreeMap<Kind, BTreeMap<String, Uses>>;

/// Comparing every pair of more names than this takes too long, and such names are generated.
const MOST_NAMES: usize = 1_000;

pub(super) fn check(linter: &Linter<'_>) -> Vec<Finding> {
    if linter.schema.is_some() {
        return Vec::new();
    }
    let names = all_names(linter);
    let mut typos = Vec::new();
    for (kind, names) in names.iter().filter(|(_, names)| names.len() <= MOST_NAMES) {
        let is_rare = |uses: &Uses| uses.policies.len() == 1 && !uses.is_in_entities;
        for (name, uses) in names.iter().filter(|(_, uses)| is_rare(uses)) {
            // Of two names that are each used once, the later one is reported.
            let is_established = |other: &Uses| {
                other.is_in_entities
                    || other.is_in_tests && !uses.is_in_tests
                    || other.policies.len() > 1
                    || *kind == Kind::Attribute && other.policies.first() < uses.policies.first()
            };
            let mut established = names.iter().filter(|(_, other)| is_established(other));
            let meant = established.find(|(other, _)| is_misspelling(name, other));
            if let (Some((meant, _)), Some(&index)) = (meant, uses.policies.first()) {
                typos.push((linter.subjects[index], kind, name, meant));
            }
        }
    }
    let report = |(policy, kind, name, meant): (&Policy, &Kind, &String, &String)| {
        let corrected = policy.with_condition(corrected(&policy.condition, kind, name, meant));
        let query = match policy.effect {
            Effect::Permit => Query::of(&corrected).without(&linter.policies.all),
            Effect::Forbid => linter.allowed(&corrected),
        };
        let example = linter.example(&query)?;
        let message = format!("only `{}` has `{name}`, which is close to `{meant}`", policy.id);
        let finding = linter.finding(policy, message).help(format!("write `{meant}`"));
        Some(finding.example(example).wrong_where(corrected))
    };
    typos.into_par_iter().filter_map(report).collect()
}

fn all_names(linter: &Linter<'_>) -> Names {
    let mut names = Names::new();
    for (index, policy) in linter.subjects.iter().enumerate() {
        for (kind, name) in policy.condition.subexpressions().flat_map(names_in) {
            names.entry(kind).or_default().entry(name).or_default().policies.insert(index);
        }
    }
    for (kind, name) in linter.project.store.all.iter().flat_map(|it| names_in_entity(it)) {
        names.entry(kind).or_default().entry(name).or_default().is_in_entities = true;
    }
    for request in linter.finder.samples.iter().map(|test| test.request) {
        let mut found: Vec<_> = request.scope.iter().flat_map(|uid| names_of(uid)).collect();
        found.extend(request.context.keys().map(|key| (Kind::Attribute, key.to_string())));
        found.extend(request.store.changes.values().flat_map(|it| names_in_entity(it)));
        for (kind, name) in found {
            names.entry(kind).or_default().entry(name).or_default().is_in_tests = true;
        }
    }
    names
}

fn names_in_entity(entity: &Entity) -> Vec<(Kind, String)> {
    let data = EntityData::of(entity);
    let attributes = data.attrs.keys().map(|key| (Kind::Attribute, key.to_string()));
    data.parents.iter().chain([entity.uid()]).flat_map(names_of).chain(attributes).collect()
}

/// The names at the top of an expression.
fn names_in(expr: &Expr) -> Vec<(Kind, String)> {
    match expr.expr_kind() {
        ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. } => {
            vec![(Kind::Attribute, attr.to_string())]
        }
        ExprKind::Is { entity_type, .. } => vec![(Kind::Type, entity_type.to_string())],
        ExprKind::Lit(Literal::EntityUID(uid)) => names_of(uid).into(),
        ExprKind::BinaryApp { op: BinaryOp::Eq | BinaryOp::Contains, arg1, arg2 } => {
            match (read_name(arg1), arg2.expr_kind()) {
                (Some(attribute), ExprKind::Lit(Literal::String(value))) => {
                    vec![(Kind::ValueOf(attribute.to_owned()), value.to_string())]
                }
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}

fn names_of(uid: &EntityUID) -> [(Kind, String); 2] {
    let entity_type = uid.entity_type();
    [(Kind::Type, entity_type.to_string()), (Kind::Id(entity_type.clone()), id_of(uid).to_owned())]
}

/// Whether two names differ by a typo, and not as `v1` and `v2`, `user` and `users`,
/// or `lock` and `unlock` do.
fn is_misspelling(name: &str, other: &str) -> bool {
    let (own, others) = (words(name), words(other));
    if name == other || own.concat() == others.concat() {
        return name != other;
    }
    if own.len() != others.len() {
        return false;
    }
    let mut differing = own.iter().zip(&others).filter(|(a, b)| a != b);
    let (Some((a, b)), None) = (differing.next(), differing.next()) else { return false };
    let (shorter, longer) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let ending = longer.strip_prefix(shorter);
    let is_other_word = matches!(ending, Some("s" | "r" | "d" | "er" | "ed" | "es" | "or"))
        || a.chars().next() != b.chars().next()
        || a.chars().rev().skip(1).eq(b.chars().rev().skip(1))
        || [a, b].iter().any(|word| word.contains(|letter: char| letter.is_ascii_digit()));
    let most_edits = match longer.len() {
        0..=4 => 0,
        5..=9 => 1,
        _ => 2,
    };
    !is_other_word && edit_distance(a, b) <= most_edits
}

fn corrected(expr: &Expr, kind: &Kind, name: &str, meant: &str) -> Expr {
    let expr = map_operands(expr, |operand| corrected(operand, kind, name, meant));
    if !names_in(&expr).contains(&(kind.clone(), name.to_owned())) {
        return expr;
    }
    let uid =
        |entity_type, id| entity(&EntityUID::from_components(entity_type, Eid::new(id), None));
    match (expr.expr_kind(), kind, EntityType::from_normalized_str(meant)) {
        (ExprKind::GetAttr { expr, .. }, ..) => Expr::get_attr(Expr::clone(expr), meant.into()),
        (ExprKind::HasAttr { expr, .. }, ..) => Expr::has_attr(Expr::clone(expr), meant.into()),
        (ExprKind::Is { expr, .. }, _, Ok(meant)) => Expr::is_entity_type(Expr::clone(expr), meant),
        (ExprKind::Lit(_), Kind::Id(entity_type), _) => uid(entity_type.clone(), meant),
        (ExprKind::Lit(Literal::EntityUID(old)), _, Ok(meant)) => uid(meant, id_of(old)),
        (ExprKind::BinaryApp { op, arg1, .. }, ..) => {
            Expr::binary_app(*op, Expr::clone(arg1), Expr::val(meant))
        }
        _ => expr.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_are_told_from_related_names() {
        for (a, b) in [
            ("traigers", "triagers"),
            ("tenantId", "tenant_id"),
            ("Admin", "admin"),
            ("ownr", "owner"),
        ] {
            assert!(is_misspelling(a, b), "{a}");
        }
        for (a, b) in [
            ("lock", "unlock"),
            ("getUser", "setUser"),
            ("listUser", "listUsers"),
            ("level1", "level2"),
            ("viewer", "viewed"),
        ] {
            assert!(!is_misspelling(a, b), "{a}");
        }
    }
}
