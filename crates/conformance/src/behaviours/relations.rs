//! How an operator's operands relate: equal, nearly equal, or one inside the other.

use std::collections::BTreeSet;

use precedent_cedar::engine::extension;
use precedent_cedar::engine::store::uid_of;
use precedent_cedar::official::{
    Entities, EntityUID, Expr, ExprKind, Literal, PatternElem, Value, ValueKind,
};

use super::classes::{self, alphabet, magnitude, stored};

pub(super) fn of(
    expr: &Expr,
    operator: &str,
    values: &[&Value],
    entities: &Entities,
) -> Vec<String> {
    match (expr.expr_kind(), values) {
        (ExprKind::Like { pattern, .. }, [subject]) => like(
            &pattern.iter().copied().collect::<Vec<_>>(),
            classes::text(subject).unwrap_or_default(),
        ),
        (ExprKind::Is { entity_type, .. }, [subject]) => {
            let own = uid_of(subject).map(EntityUID::entity_type);
            let names = own.map(|own| [own, entity_type].map(|it| it.name().basename_as_ref()));
            vec![format!("{:?}", (names.map(|[a, b]| a == b), entity_type.name().is_unqualified()))]
        }
        (ExprKind::GetAttr { attr, .. } | ExprKind::HasAttr { attr, .. }, [owner]) => {
            key(owner, attr, entities)
        }
        (ExprKind::ExtHasAttr { attrs, .. }, _) => vec![format!("path of {}", attrs.len().min(3))],
        (_, [owner, name]) if operator.ends_with("Tag") => {
            key(owner, classes::text(name).unwrap_or_default(), entities)
        }
        (_, [member, groups]) if matches!(operator, "in" | "is in") => {
            membership(member, groups, entities)
        }
        (_, [set, member]) if operator == "contains" => {
            members(set).into_iter().map(|it| pair(it, member)).collect()
        }
        (_, [left, right]) => vec![pair(left, right)],
        (_, [only]) if matches!(operator, "isLoopback" | "isMulticast") => {
            let text = extension::spelling(only).unwrap_or_default().1;
            super::spelling::of_argument(&text)
                .into_iter()
                .filter(|it| it.starts_with('#'))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// A set's members, or the value itself.
fn members(value: &Value) -> BTreeSet<&Value> {
    if let ValueKind::Set(members) = &value.value {
        members.iter().collect()
    } else {
        [value].into()
    }
}

fn pair(left: &Value, right: &Value) -> String {
    if let (Some(a), Some(b)) = (magnitude(left), magnitude(right)) {
        let is_beyond_floats = a.unsigned_abs() > 1 << 53;
        let respelt = a == b && extension::spelling(left) != extension::spelling(right);
        let difference = (i128::from(a) - i128::from(b)).clamp(-2, 2);
        return format!("{:?}", (difference, is_beyond_floats, respelt));
    }
    match (&left.value, &right.value) {
        (ValueKind::Lit(Literal::String(a)), ValueKind::Lit(Literal::String(b))) => texts(a, b),
        (ValueKind::Lit(Literal::EntityUID(a)), ValueKind::Lit(Literal::EntityUID(b))) => {
            let [x, y] = [a, b].map(|uid| uid.entity_type());
            let same_names = x.name().basename_as_ref() == y.name().basename_as_ref();
            format!("{:?}", (x == y, same_names, texts(a.eid().as_ref(), b.eid().as_ref())))
        }
        (ValueKind::Set(_), ValueKind::Set(_)) => {
            let (a, b) = (members(left), members(right));
            let overlap = (a.is_subset(&b), b.is_subset(&a), a.is_disjoint(&b), a.len() == b.len());
            format!("{overlap:?}")
        }
        (ValueKind::Record(a), ValueKind::Record(b)) => {
            let within = [(a, b), (b, a)]
                .map(|(a, b)| a.iter().all(|(key, value)| b.get(key) == Some(value)));
            format!("{:?}", (within, a.keys().eq(b.keys())))
        }
        (ValueKind::ExtensionValue(_), ValueKind::ExtensionValue(_)) => {
            let within = [(left, right), (right, left)].map(|(a, b)| {
                extension::call("isInRange", &[a.clone(), b.clone()])
                    .and_then(|it| classes::truth(&it))
            });
            let [a, b] = [left, right].map(|it| extension::spelling(it).unwrap_or_default().1);
            let same_address = a.split('/').next() == b.split('/').next();
            format!("{:?}", (within, left == right, a == b, same_address))
        }
        _ => String::new(),
    }
}

fn texts(a: &str, b: &str) -> String {
    let nearness = [
        a == b,
        a.to_lowercase() == b.to_lowercase(),
        a.trim() == b.trim(),
        a.starts_with(b) || b.starts_with(a),
    ];
    format!("{:?}", (nearness.iter().position(|holds| *holds), a.is_ascii()))
}

/// Classifies a key: whether the entity has an attribute or a tag of that name, and its characters.
fn key(owner: &Value, name: &str, entities: &Entities) -> Vec<String> {
    let entity = uid_of(owner).and_then(|uid| stored(uid, entities));
    let found = entity.map(|it| (it.get(name).is_some(), it.get_tag(name).is_some()));
    vec![format!("{found:?}"), alphabet(name).into()]
}

fn membership(member: &Value, groups: &Value, entities: &Entities) -> Vec<String> {
    let Some(member) = uid_of(member) else { return Vec::new() };
    let groups: Vec<&EntityUID> = members(groups).into_iter().filter_map(uid_of).collect();
    let relation = |(index, group): (usize, &&EntityUID)| {
        let steps =
            (distance(member, group, entities), distance(group, member, entities).is_some());
        let exist = [member, group].map(|uid| stored(uid, entities).is_some());
        let has_same_id = member.eid() == group.eid();
        format!("{:?}", (steps, exist, has_same_id, member.is_action(), index.min(1)))
    };
    groups.iter().enumerate().map(relation).collect()
}

/// Steps up the hierarchy, of which more than three count as three.
fn distance(member: &EntityUID, group: &EntityUID, entities: &Entities) -> Option<usize> {
    let mut level = BTreeSet::from([member]);
    for steps in 0..3 {
        if level.contains(group) {
            return Some(steps);
        }
        level = level
            .iter()
            .filter_map(|uid| stored(uid, entities))
            .flat_map(|it| it.parents())
            .collect();
    }
    stored(member, entities)?.is_descendant_of(group).then_some(3)
}

fn like(pattern: &[PatternElem], subject: &str) -> Vec<String> {
    let letter = |element: &PatternElem| {
        if let PatternElem::Char(letter) = element { Some(*letter) } else { None }
    };
    let runs: Vec<String> = pattern
        .split(|it| letter(it).is_none())
        .map(|run| run.iter().filter_map(letter).collect())
        .collect();
    let shape: Vec<bool> = runs.iter().take(4).map(String::is_empty).collect();
    let spelt = runs.concat();
    let occurrences =
        runs.iter().take(3).map(|run| subject.match_indices(run.as_str()).take(2).count());
    let lengths = subject.chars().count().cmp(&spelt.chars().count());
    let mut details = vec![
        format!("{:?}", (&shape, occurrences.collect::<Vec<_>>(), lengths)),
        format!("{:?}", (runs.len().min(2), alphabet(subject), alphabet(&spelt))),
        format!("{:?}", (runs.len().min(2), texts(subject, &spelt))),
    ];
    let special = spelt.chars().filter(char::is_ascii_punctuation);
    details
        .extend(special.map(|letter| format!("{:?}", (letter, subject.contains(letter), lengths))));
    details
}
