//! Says a claim in English, for a reader who knows the application and no Cedar.

use std::collections::BTreeSet;

use precedent_base::input::Place;
use precedent_base::model::Name;
use precedent_cedar::engine::{RequestEnv, Schema, Selection, Types, expression};
use precedent_cedar::load::names::id_of;
use precedent_cedar::official::{
    BinaryOp, EntityType, Expr, ExprKind, Literal, Type, UnaryOp, Var,
};

use super::candidates::{Candidate, Form};
use crate::cedar::analysis::condition::{
    Check, Condition, is_constructor, read_name, reads, text, words,
};
use crate::cedar::analysis::lint::{joined, listed};

/// What the parts of a request are called.
struct Nouns<'a> {
    principal: String,
    resource: String,
    types: Types<'a>,
}

pub(super) fn of(candidate: &Candidate, schema: &Schema, except: &[(Name, Place)]) -> String {
    let envs = &candidate.envs;
    let (principals, resources) =
        (type_names(envs, |it| &it.principal), type_names(envs, |it| &it.resource));
    let nouns = Nouns {
        principal: match &principals[..] {
            [only] if !resources.contains(only) => format!("the {only}"),
            _ => "the requester".to_owned(),
        },
        resource: match &resources[..] {
            [only] if principals.contains(only) => format!("the target {only}"),
            [only] => format!("the {only}"),
            _ => "the resource".to_owned(),
        },
        types: Types { schema, env: &envs[0] },
    };
    let is_anyone = candidate.selection.principals.is_empty();
    let no_principal = format!("No {}", principals.join(" or "));
    let nobody = if is_anyone { "Nobody" } else { &no_principal };
    let deed = verb_phrase(candidate, &resources);
    let condition = nouns.condition(&candidate.condition);
    let mut sentence = match candidate.form {
        _ if condition.is_empty() => format!("{nobody} may ever {deed}"),
        Form::NeverWhen => format!("{nobody} may {deed} when {condition}"),
        Form::OnlyIf if principals.len() > 1 => format!("{nobody} may {deed} unless {condition}"),
        Form::OnlyIf => format!("{no_principal} may {deed} unless {condition}"),
    };
    if !except.is_empty() {
        let ids = listed(except.iter().map(|(id, _)| id));
        sentence += &format!(". This leaves out what {ids} may grant");
    }
    sentence + "."
}

fn type_names(envs: &[RequestEnv], part: fn(&RequestEnv) -> &EntityType) -> Vec<String> {
    BTreeSet::from_iter(envs.iter().map(|env| type_name(part(env)))).into_iter().collect()
}

fn type_name(name: &EntityType) -> String {
    name.name().basename().to_string()
}

fn with_article(noun: &str) -> String {
    let is_vowel = noun.to_lowercase().starts_with(['a', 'e', 'i', 'o']);
    format!("{} {noun}", if is_vowel { "an" } else { "a" })
}

/// As in "`edit` or `delete` a Document".
fn verb_phrase(candidate: &Candidate, resources: &[String]) -> String {
    let object = with_article(&resources.join(" or "));
    let Selection { actions: named_actions, resources: named_resources, .. } = &candidate.selection;
    let is_anything = named_resources.is_empty() && resources.len() > 1;
    if named_actions.is_empty() {
        return if is_anything { "do anything".into() } else { format!("do anything to {object}") };
    }
    let actions = BTreeSet::from_iter(candidate.envs.iter().map(|env| id_of(&env.action)));
    let verbs = joined(actions.iter().map(|id| format!("`{id}`")).collect(), "or");
    // An action such as `signChart` names its object.
    let names_object = |id: &&str| words(id).len() > 1;
    if is_anything || named_resources.is_empty() && actions.iter().all(names_object) {
        verbs
    } else if actions.iter().any(names_object) {
        format!("{verbs} on {object}")
    } else {
        format!("{verbs} {object}")
    }
}

impl Nouns<'_> {
    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::Check(check) => self.check(check),
            Condition::All(parts) => {
                // Leave out a `has` if another check reads the value, unless that one says "is not".
                let implies_presence = |it: &&Check| {
                    it.holds
                        || it.ordered().is_some()
                        || matches!(it.expr.expr_kind(), ExprKind::GetAttr { .. })
                };
                let checks = condition.checks().into_iter().filter(implies_presence);
                let read: Vec<&Expr> = checks.flat_map(|it| reads(&it.expr)).collect();
                let is_implied = |part: &&Condition| match part {
                    Condition::Check(check) => {
                        check.holds && check.guarded_read().is_some_and(|it| read.contains(&&it))
                    }
                    _ => false,
                };
                self.join(parts.iter().filter(|part| !is_implied(part)), " and ")
            }
            Condition::Any(parts) => self.join(parts.iter(), ", or "),
        }
    }

    fn join<'c>(&self, parts: impl Iterator<Item = &'c Condition>, conjunction: &str) -> String {
        let part = |part: &Condition| match part {
            Condition::Any(_) => format!("({})", self.condition(part)),
            _ => self.condition(part),
        };
        parts.map(part).collect::<Vec<_>>().join(conjunction)
    }

    fn check(&self, check: &Check) -> String {
        let say = |yes: &'static str, no: &'static str| if check.holds { yes } else { no };
        match check.expr.expr_kind() {
            ExprKind::GetAttr { .. } => format!("{} is {}", self.value(&check.expr), check.holds),
            ExprKind::HasAttr { expr, attr } => {
                format!("{} {} `{attr}`", self.value(expr), say("has a value for", "has no"))
            }
            ExprKind::Is { expr, entity_type } => {
                let noun = with_article(&type_name(entity_type));
                format!("{} {} {noun}", self.value(expr), say("is", "is not"))
            }
            ExprKind::Like { expr, pattern } => {
                format!("{} {} \"{pattern}\"", self.value(expr), say("matches", "does not match"))
            }
            ExprKind::UnaryApp { op: UnaryOp::IsEmpty, arg } => {
                format!("{} {}", self.value(arg), say("is empty", "is not empty"))
            }
            _ => self.relation(check).unwrap_or_else(|| format!("`{}`", check.text())),
        }
    }

    /// A check on two operands. `None` if there are no words for its operator.
    fn relation(&self, check: &Check) -> Option<String> {
        let operator = match check.expr.expr_kind() {
            ExprKind::BinaryApp { op, .. } => op.to_string(),
            ExprKind::ExtensionFunctionApp { fn_name, .. } => fn_name.to_string(),
            _ => return None,
        };
        let [left, right] = expression::operands(&check.expr)[..] else { return None };
        let is_time = self.is_time(left) || self.is_time(right);
        let (yes, no) = match &*operator {
            "==" => ("is", "is not"),
            "in" => ("is in", "is not in"),
            "contains" => ("is among", "is not among"),
            "containsAll" => ("include all of", "do not include all of"),
            "containsAny" => ("include any of", "include none of"),
            "hasTag" => ("has the tag", "lacks the tag"),
            "isInRange" => ("is within", "is outside"),
            "<" if is_time => ("is before", "is not before"),
            "<=" if is_time => ("is not after", "is after"),
            "<" | "lessThan" => ("is less than", "is at least"),
            "<=" | "lessThanOrEqual" => ("is at most", "is more than"),
            "greaterThan" => ("is more than", "is at most"),
            "greaterThanOrEqual" => ("is at least", "is less than"),
            _ => return None,
        };
        let (subject, object) = if operator == "contains" { (right, left) } else { (left, right) };
        let verb = if check.holds { yes } else { no };
        Some(format!("{} {verb} {}", self.value(subject), self.value(object)))
    }

    fn is_time(&self, value: &Expr) -> bool {
        matches!(self.types.declared(value), Some(Type::ExtensionType { name }) if name.to_string() == "datetime")
    }

    fn value(&self, value: &Expr) -> String {
        match value.expr_kind() {
            ExprKind::Var(Var::Principal) => self.principal.clone(),
            ExprKind::Var(Var::Resource) => self.resource.clone(),
            ExprKind::Var(Var::Action) => "the action".to_owned(),
            ExprKind::Var(Var::Context) => "the request".to_owned(),
            ExprKind::Lit(Literal::EntityUID(uid)) if uid.is_action() => {
                format!("`{}`", id_of(uid))
            }
            ExprKind::Lit(Literal::EntityUID(uid)) => {
                format!("the {} `{}`", type_name(uid.entity_type()), id_of(uid))
            }
            ExprKind::Lit(literal) => literal.to_string(),
            ExprKind::GetAttr { expr, attr } => format!("{}'s `{attr}`", self.value(expr)),
            ExprKind::BinaryApp { op, arg1, arg2 } => match (op, read_name(value)) {
                (BinaryOp::GetTag, Some(key)) => format!("{}'s tag `{key}`", self.value(arg1)),
                (BinaryOp::Add, _) => format!("{} plus {}", self.value(arg1), self.value(arg2)),
                _ => format!("`{}`", text(value)),
            },
            ExprKind::Set(members) => {
                let members: Vec<String> = members.iter().map(|it| self.value(it)).collect();
                format!("[{}]", members.join(", "))
            }
            ExprKind::ExtensionFunctionApp { fn_name, args } => {
                match (&*fn_name.to_string(), &args[..]) {
                    (name, [constant]) if is_constructor(name) => {
                        text(constant).trim_matches('"').to_owned()
                    }
                    ("durationSince", [end, start]) => {
                        format!("the time from {} to {}", self.value(start), self.value(end))
                    }
                    ("offset", [time, duration]) => {
                        format!("{} plus {}", self.value(time), self.value(duration))
                    }
                    ("toTime", [time]) => format!("the time of day of {}", self.value(time)),
                    _ => format!("`{}`", text(value)),
                }
            }
            _ => format!("`{}`", text(value)),
        }
    }
}
