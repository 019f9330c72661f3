//! Turns the mistakes that inference found into messages.

use foldhash::HashSet;
use precedent_base::input::Place;

use super::classes::{Conflict, Use};
use super::kind::{Kind, Kinds, ORDERED};
use super::usage::{Mistake, Problem, Usage};
use crate::engine::expression::{is_get, operands};
use crate::engine::{ACTION, Constraint, PolicySet, Project, RESOURCE};
use crate::official::{BinaryOp, Expr, ExprKind, Literal, Var};
use crate::syntax::hints::{self, IN_IS_FOR_ENTITIES, OFFSET_HAS_NO_COLON};

/// The longest piece of a policy that a message quotes.
const LONGEST_QUOTE: usize = 100;

/// A value that is used as two types, or an operation that fails or is constant on any data.
#[derive(Debug)]
pub struct TypeError {
    /// An index into the project's statements.
    pub statement: usize,
    pub place: Place,
    pub message: String,
    pub help: Option<&'static str>,
    /// The operation as it is written.
    pub operation: String,
}

pub(super) fn list(project: &Project, usage: &Usage) -> Vec<TypeError> {
    let describer = Describer { policies: &project.policies };
    let (mut seen_places, mut seen_classes) = (HashSet::default(), HashSet::default());
    let mut errors = Vec::new();
    for mistake in &usage.mistakes {
        let Mistake { statement, operation, problem } = mistake;
        let mut is_new = true;
        if let Problem::TwoTypes(conflict) = problem {
            // Comparing with two types in one policy, as in `x == true || x == "true"`, is intended.
            let is_tolerant = conflict.earlier.statement == *statement
                && operator(operation) == Some(BinaryOp::Eq)
                && operator(&conflict.earlier.operation) == Some(BinaryOp::Eq);
            is_new = !is_tolerant
                && describer.is_about_one_value(conflict)
                && seen_classes.insert(usage.classes.root(conflict.class));
        }
        if is_new && seen_places.insert((*statement, operation)) {
            errors.push(describer.mistake(mistake));
        }
    }
    for id in &usage.in_entities {
        let class = &usage.classes[*id];
        // With a schema, Cedar reads an extension value from a string or a record.
        let is_contradicted = |it: &&Use| {
            !it.kinds.iter().any(|kind| class.sample_kinds.contains(kind) || kind.is_extension())
        };
        if let Some(contradicted) = class.uses.iter().find(is_contradicted)
            && seen_classes.insert(usage.classes.root(*id))
            && seen_places.insert((contradicted.statement, &contradicted.operation))
        {
            let message = format!(
                "{}, but the entities give it as {}",
                describer.usage(contradicted),
                class.sample_kinds[0].noun()
            );
            errors.push(describer.error(contradicted.statement, &contradicted.operation, message));
        }
    }
    errors
}

struct Describer<'a> {
    policies: &'a PolicySet,
}

impl Describer<'_> {
    fn mistake(&self, mistake: &Mistake) -> TypeError {
        let Mistake { statement, operation, problem } = mistake;
        let (id, text) =
            (&self.policies.statements[*statement].id, self.quote(*statement, operation));
        let fails = format!("in `{id}`, `{text}` always fails, and Cedar then skips the policy");
        let is_ordering = matches!(operator(operation), Some(BinaryOp::Less | BinaryOp::LessEq));
        let message = match problem {
            Problem::WrongOperand { found, wanted } => {
                format!("{fails}: it has {} where it needs {}", found.noun(), nouns(wanted))
            }
            Problem::WrongArguments => format!("{fails}: the argument is not valid"),
            Problem::NeverEqual(left, right) if is_ordering => {
                format!("{fails}: it compares {} with {}", left.noun(), right.noun())
            }
            Problem::NeverEqual(left, right) => format!(
                "in `{id}`, `{text}` has the same result for every request: {} never equals {}",
                left.noun(),
                right.noun()
            ),
            Problem::TwoTypes(conflict) => {
                let Conflict { earlier, later, .. } = &**conflict;
                let here = Use { statement: *statement, operation: operation.clone(), ..*later };
                format!(
                    "{}, but `{}` ({}) uses it as {}",
                    self.usage(&here),
                    self.quote(earlier.statement, &earlier.operation),
                    self.place(earlier.statement, &earlier.operation),
                    nouns(earlier.kinds)
                )
            }
        };
        TypeError { help: help(operation, problem), ..self.error(*statement, operation, message) }
    }

    /// As in "`p` uses `context.n` as a number".
    fn usage(&self, usage: &Use) -> String {
        let id = &self.policies.statements[usage.statement].id;
        let (value, is_members) = subject(&usage.operation, usage.kinds);
        let members = if is_members { "the members of " } else { "" };
        format!(
            "`{id}` uses {members}`{}` as {}",
            shortened(&value.to_string()),
            nouns(usage.kinds)
        )
    }

    /// Policies about different actions or resources may mean different things by one name.
    fn is_about_one_value(&self, conflict: &Conflict) -> bool {
        let scope = |usage: &Use| {
            let statement = &self.policies.statements[usage.statement];
            self.policies.of(statement).first().map(|it| &*it.reach)
        };
        let (Some(earlier), Some(later)) = (scope(&conflict.earlier), scope(&conflict.later))
        else {
            return true;
        };
        let (value, _) = subject(&conflict.later.operation, conflict.later.kinds);
        let reads = |var| value.subexpressions().any(|it| *it.expr_kind() == ExprKind::Var(var));
        let resource_type = |scope: &[Constraint; 3]| scope[RESOURCE].entity_type.clone();
        let has_same_type =
            resource_type(earlier).is_some() && resource_type(earlier) == resource_type(later);
        if reads(Var::Principal) || reads(Var::Resource) && has_same_type {
            return true;
        }
        [ACTION, RESOURCE].iter().all(|part| {
            match (&earlier[*part].targets, &later[*part].targets) {
                (Some(first), Some(second)) => first.iter().any(|uid| second.contains(uid)),
                _ => true,
            }
        })
    }

    fn error(&self, statement: usize, operation: &Expr, message: String) -> TypeError {
        let (place, operation) =
            (self.place(statement, operation), self.quote(statement, operation));
        TypeError { statement, place, message, help: None, operation }
    }

    fn offset(&self, statement: usize, expr: &Expr) -> usize {
        let statement = &self.policies.statements[statement];
        expr.source_loc().map_or(statement.span.start, |it| statement.origin + it.start())
    }

    fn place(&self, statement: usize, expr: &Expr) -> Place {
        self.policies.statements[statement].source.place(self.offset(statement, expr))
    }

    /// An expression as it is written, on one line.
    fn quote(&self, statement: usize, expr: &Expr) -> String {
        let start = self.offset(statement, expr);
        let text = &self.policies.statements[statement].source.text;
        let written =
            expr.source_loc().and_then(|it| text.get(start..start + it.end() - it.start()));
        shortened(&written.map_or_else(|| expr.to_string(), str::to_owned))
    }
}

/// The value from the data that an operation uses as one of `kinds`, and whether it is its members
/// that are used so.
fn subject(operation: &Expr, kinds: Kinds) -> (&Expr, bool) {
    if is_get(operation) && kinds == [Kind::Bool] {
        return (operation, false);
    }
    let mut operands = operands(operation);
    let op = operator(operation);
    if op == Some(BinaryOp::In) && kinds.contains(&Kind::Set) {
        operands.reverse();
    }
    let Some(position) = operands.iter().position(|it| is_get(it)) else {
        return (operation, false);
    };
    let is_set = match op {
        Some(BinaryOp::Contains) => position == 0,
        Some(BinaryOp::ContainsAll | BinaryOp::ContainsAny) => true,
        Some(BinaryOp::In) => position == 1,
        _ => false,
    };
    (operands[position], is_set && !kinds.contains(&Kind::Set))
}

fn help(operation: &Expr, problem: &Problem) -> Option<&'static str> {
    match (operation.expr_kind(), problem) {
        (ExprKind::BinaryApp { op: BinaryOp::In, .. }, _) => Some(IN_IS_FOR_ENTITIES),
        (
            _,
            Problem::NeverEqual(Kind::Entity, Kind::String)
            | Problem::NeverEqual(Kind::String, Kind::Entity),
        ) => Some("write an entity with its type, as in `User::\"kim\"`"),
        (_, Problem::WrongOperand { found: Kind::String, wanted: ORDERED }) => Some(
            "Cedar does not order strings; use numbers, `datetime(…)`, or a set of the strings that you mean",
        ),
        (_, Problem::WrongOperand { found: Kind::Decimal, wanted: ORDERED }) => {
            Some("compare decimals with a method such as `.lessThan(…)`")
        }
        (ExprKind::Like { .. }, Problem::WrongOperand { found: Kind::Entity, .. }) => {
            Some("`like` cannot read an entity's id; put the text in an attribute")
        }
        (ExprKind::ExtensionFunctionApp { args, .. }, _) => match args.first()?.expr_kind() {
            ExprKind::Lit(Literal::String(text)) if hints::has_offset_colon(text) => {
                Some(OFFSET_HAS_NO_COLON)
            }
            _ => None,
        },
        _ => None,
    }
}

fn operator(operation: &Expr) -> Option<BinaryOp> {
    match operation.expr_kind() {
        ExprKind::BinaryApp { op, .. } => Some(*op),
        _ => None,
    }
}

fn nouns(kinds: Kinds) -> String {
    let nouns: Vec<&str> = kinds.iter().map(|kind| kind.noun()).collect();
    match nouns.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => nouns.concat(),
    }
}

fn shortened(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
