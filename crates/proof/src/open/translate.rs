//! Rewrites conditions so that they type-check against the open schema, and keep their results.
//!
//! An expression becomes a list of [`Case`]s, one for each type that it can have. Where no case
//! holds, the rewritten condition fails, as the original does.

use std::collections::BTreeMap;

use precedent_cedar::engine::expression::{self, has_by_steps, map_operands, operands};
use precedent_cedar::engine::extension;
use precedent_cedar::infer::{AttributeTypes, Encoding, Key, Kind, Source, ValueType, signature};
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Literal, UnaryOp, Var};
use smol_str::SmolStr;

/// The most cases of one expression, and the most nodes of one rewritten condition.
const MOST_CASES: usize = 256;
const MOST_NODES: usize = 500_000;
const TOO_LARGE: &str = "a policy is too complex to analyse without a schema";
const NESTED_SETS: &str = "a set of sets cannot be analysed without a schema";

type Result<T> = std::result::Result<T, String>;

/// One type that an expression can have. At most one case of an expression holds.
#[derive(Clone, Debug)]
struct Case {
    /// Whether it holds. It fails only where the original expression does.
    guard: Expr,
    /// Cannot fail where the guard is true.
    value: Term,
    source: Source,
}

#[derive(Clone, Debug)]
enum Term {
    Scalar(Kind, Expr),
    /// A set, as one set for each type of member.
    Set(BTreeMap<Kind, Expr>),
}

/// Rewrites conditions, and collects what they name.
#[derive(Debug)]
pub(super) struct Translator<'a> {
    types: &'a AttributeTypes,
    pub(super) names: Encoding,
    /// Conditions that are true of no real request.
    excluded: Vec<Expr>,
}

impl<'a> Translator<'a> {
    pub(super) fn new(types: &'a AttributeTypes) -> Self {
        Self { types, names: Encoding::default(), excluded: Vec::new() }
    }

    /// The rewritten condition is true, is false or fails exactly where the original does.
    pub(super) fn translate(&mut self, condition: &Expr) -> Result<Expr> {
        let rewritten = self.condition(condition)?;
        // Shared parts make it cheap to build an expression that is far too large to compile.
        let all = [&rewritten].into_iter().chain(&self.excluded);
        if all.flat_map(Expr::subexpressions).nth(MOST_NODES).is_some() {
            return Err(TOO_LARGE.into());
        }
        Ok(rewritten)
    }

    /// Conditions that are true of no real request, given all that was translated.
    pub(super) fn excluded(&self) -> Vec<Expr> {
        let mut excluded = self.excluded.clone();
        for (index, uid) in self.names.entities.iter().enumerate() {
            for (position, name) in self.names.tested_types.iter().enumerate() {
                let has_type = is_of_type(Expr::val(Encoding::uid(index)), position);
                excluded.push(if name == uid.entity_type() {
                    Expr::not(has_type)
                } else {
                    has_type
                });
            }
        }
        for (index, record) in self.names.records.iter().enumerate() {
            let ExprKind::Record(written) = record.expr_kind() else { continue };
            for (field, (key, _)) in self.names.fields.iter().enumerate() {
                if matches!(key, Key::Attribute(name) if !written.contains_key(name)) {
                    excluded.push(self.is_present(&record_variable(index), field));
                }
            }
        }
        excluded
    }

    fn condition(&mut self, expr: &Expr) -> Result<Expr> {
        Ok(match expr.expr_kind() {
            ExprKind::And { left, right } => {
                Expr::and(self.condition(left)?, self.condition(right)?)
            }
            ExprKind::Or { left, right } => Expr::or(self.condition(left)?, self.condition(right)?),
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } => Expr::not(self.condition(arg)?),
            ExprKind::ExtHasAttr { .. } => self.condition(&has_by_steps(expr))?,
            ExprKind::If { test_expr, then_expr, else_expr } => Expr::ite(
                self.condition(test_expr)?,
                self.condition(then_expr)?,
                self.condition(else_expr)?,
            ),
            _ => {
                let mut result = failure();
                for case in self.cases(expr)? {
                    let Term::Scalar(Kind::Bool, value) = case.value else { continue };
                    result = if is_true(&case.guard) {
                        value
                    } else {
                        Expr::ite(case.guard, value, result)
                    };
                }
                result
            }
        })
    }

    fn cases(&mut self, expr: &Expr) -> Result<Vec<Case>> {
        let only = match expr.expr_kind() {
            ExprKind::Lit(Literal::EntityUID(uid)) => {
                let index = position(&mut self.names.entities, uid);
                scalar(Kind::Entity, Expr::val(Encoding::uid(index)))
            }
            ExprKind::Lit(literal) => scalar(Kind::of_literal(literal), expr.clone()),
            ExprKind::Var(var) => {
                let kind = if *var == Var::Context { Kind::Record } else { Kind::Entity };
                self.names.reads.entry(Source::Var(*var)).or_default();
                Case { source: Source::Var(*var), ..scalar(kind, variable(*var)) }
            }
            ExprKind::Slot(_) | ExprKind::Unknown(_) => return Err("a slot is not filled".into()),
            ExprKind::And { .. }
            | ExprKind::Or { .. }
            | ExprKind::UnaryApp { op: UnaryOp::Not, .. }
            | ExprKind::ExtHasAttr { .. } => fallible(Kind::Bool, self.condition(expr)?),
            ExprKind::If { test_expr, then_expr, else_expr } => {
                let test = self.condition(test_expr)?;
                let mut cases = guarded(&test, self.cases(then_expr)?);
                cases.extend(guarded(&Expr::not(test), self.cases(else_expr)?));
                return Ok(cases);
            }
            _ => return self.strict_operation(expr),
        };
        Ok(vec![only])
    }

    /// An operation that evaluates all its operands, on each combination of their cases.
    fn strict_operation(&mut self, expr: &Expr) -> Result<Vec<Case>> {
        let operands = operands(expr).into_iter().map(|operand| self.cases(operand));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let count = operands.iter().map(Vec::len).fold(1, usize::saturating_mul);
        if count > MOST_CASES {
            return Err(TOO_LARGE.into());
        }
        let mut cases = Vec::new();
        for mut number in 0..count {
            let mut chosen = Vec::new();
            for operand in &operands {
                chosen.push(&operand[number % operand.len()]);
                number /= operand.len();
            }
            let guard = all(chosen.iter().map(|case| case.guard.clone()));
            let results = self.operation(expr, &chosen, &guard)?;
            cases.extend(guarded(&guard, results));
        }
        Ok(cases)
    }

    /// Gives no case if the operation fails on operands of these types.
    fn operation(&mut self, expr: &Expr, operands: &[&Case], guard: &Expr) -> Result<Vec<Case>> {
        use Kind::{Bool, Datetime, Duration, Entity, Long, Record};
        use Term::{Scalar, Set};
        let terms: Vec<&Term> = operands.iter().map(|case| &case.value).collect();
        let only = match (expr.expr_kind(), &terms[..]) {
            (ExprKind::GetAttr { attr, .. }, [Scalar(Entity | Record, owner)]) => {
                let field = self.field(&operands[0].source, Key::Attribute(attr.clone()))?;
                return Ok(self.read(owner, field));
            }
            (ExprKind::HasAttr { attr, .. }, [Scalar(Entity | Record, owner)]) => {
                let field = self.field(&operands[0].source, Key::Attribute(attr.clone()))?;
                scalar(Bool, self.is_present(owner, field))
            }
            (ExprKind::Is { entity_type, .. }, [Scalar(Entity, entity)]) => scalar(
                Bool,
                is_of_type(entity.clone(), position(&mut self.names.tested_types, entity_type)),
            ),
            (ExprKind::Like { .. }, [Scalar(Kind::String, _)]) => {
                scalar(Bool, applied(expr, &terms))
            }
            (ExprKind::UnaryApp { op: UnaryOp::Neg, .. }, [Scalar(Long, _)]) => {
                fallible(Long, applied(expr, &terms))
            }
            (ExprKind::UnaryApp { op: UnaryOp::IsEmpty, .. }, [Set(parts)]) => {
                scalar(Bool, all(parts.values().cloned().map(Expr::is_empty)))
            }
            (ExprKind::ExtensionFunctionApp { fn_name, .. }, _) => {
                return self.call(&fn_name.to_string(), expr, &terms);
            }
            (ExprKind::Set(_), _) => set(&terms)?,
            (ExprKind::Record(fields), _) => self.record(expr, fields.keys().zip(terms), guard)?,
            (ExprKind::BinaryApp { op, .. }, [left, right]) => match (op, left, right) {
                (BinaryOp::Eq, _, _) => {
                    self.names.compared.extend(operands.iter().map(|case| case.source.clone()));
                    scalar(Bool, equal(left, right))
                }
                (
                    BinaryOp::Less | BinaryOp::LessEq,
                    Scalar(kind @ (Long | Datetime | Duration), _),
                    Scalar(other, _),
                ) if kind == other => scalar(Bool, applied(expr, &terms)),
                (
                    BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul,
                    Scalar(Long, _),
                    Scalar(Long, _),
                ) => fallible(Long, applied(expr, &terms)),
                (BinaryOp::In, Scalar(Entity, _), Scalar(Entity, _)) => {
                    scalar(Bool, applied(expr, &terms))
                }
                (BinaryOp::In, Scalar(Entity, member), Set(parts)) => {
                    let others = parts.iter().filter(|(kind, _)| **kind != Entity);
                    let guard = all(others.map(|(_, part)| Expr::is_empty(part.clone())));
                    let is_in =
                        parts.get(&Entity).map(|it| Expr::is_in(member.clone(), it.clone()));
                    Case { guard, ..scalar(Bool, is_in.unwrap_or(Expr::val(false))) }
                }
                (BinaryOp::Contains, Set(_), Set(_)) => return Err(NESTED_SETS.into()),
                (BinaryOp::Contains, Set(parts), Scalar(kind, member)) => {
                    self.names.compared.insert(operands[1].source.clone());
                    let contains =
                        parts.get(kind).map(|it| Expr::contains(it.clone(), member.clone()));
                    scalar(Bool, contains.unwrap_or(Expr::val(false)))
                }
                (BinaryOp::ContainsAll, Set(whole), Set(parts)) => {
                    let includes = |(kind, part): (&Kind, &Expr)| match whole.get(kind) {
                        Some(own) => Expr::contains_all(own.clone(), part.clone()),
                        None => Expr::is_empty(part.clone()),
                    };
                    scalar(Bool, all(parts.iter().map(includes)))
                }
                (BinaryOp::ContainsAny, Set(first), Set(second)) => {
                    let overlaps = first.iter().filter_map(|(kind, part)| {
                        Some(Expr::contains_any(part.clone(), second.get(kind)?.clone()))
                    });
                    scalar(Bool, expression::any(&overlaps.collect::<Vec<_>>()))
                }
                (
                    BinaryOp::HasTag | BinaryOp::GetTag,
                    Scalar(Entity, owner),
                    Scalar(Kind::String, key),
                ) => {
                    let field = self.field(&operands[0].source, Key::Tag)?;
                    let (has_tag, tag) = tag(owner, key);
                    if *op == BinaryOp::GetTag {
                        return Ok(guarded(&has_tag, self.read(&tag, field)));
                    }
                    scalar(Bool, Expr::and(has_tag, self.is_present(&tag, field)))
                }
                _ => return Ok(Vec::new()),
            },
            _ => return Ok(Vec::new()),
        };
        Ok(vec![only])
    }

    fn call(&mut self, function: &str, expr: &Expr, arguments: &[&Term]) -> Result<Vec<Case>> {
        let (parameters, result) = signature(function)
            .filter(|(parameters, _)| parameters.len() == arguments.len())
            .ok_or_else(|| format!("a call of `{function}` cannot be analysed"))?;
        let fits =
            |(term, kind): (&&Term, &Kind)| matches!(term, Term::Scalar(own, _) if own == kind);
        if !arguments.iter().zip(parameters).all(fits) {
            return Ok(Vec::new());
        }
        let [Term::Scalar(Kind::String, text)] = arguments else {
            return Ok(vec![fallible(result, applied(expr, arguments))]);
        };
        if let ExprKind::Lit(Literal::String(text)) = text.expr_kind() {
            let parsed = extension::construct(function, text);
            return Ok(Vec::from_iter(parsed.map(|_| scalar(result, applied(expr, arguments)))));
        }
        // The solver cannot parse, so the constructor becomes any partial function of the text.
        position(&mut self.names.parsers, &function.to_owned());
        let (is_valid, parsed) =
            tag(&Expr::get_attr(Expr::var(Var::Context), function.into()), text);
        Ok(vec![Case {
            guard: is_valid,
            ..scalar(result, Expr::get_attr(parsed, function.into()))
        }])
    }

    /// A record that is written out is a variable, of which other values are excluded.
    fn record<'t>(
        &mut self,
        expr: &Expr,
        fields: impl Iterator<Item = (&'t SmolStr, &'t Term)>,
        guard: &Expr,
    ) -> Result<Case> {
        let record = record_variable(position(&mut self.names.records, expr));
        let mut equalities = Vec::new();
        for (name, written) in fields {
            let field = self.field(&Source::Other, Key::Attribute(name.clone()))?;
            let can_hold = |case: &Case| match (&case.value, written) {
                (Term::Scalar(own, _), Term::Scalar(kind, _)) => own == kind,
                (Term::Set(own), Term::Set(parts)) => parts.keys().all(|it| own.contains_key(it)),
                _ => false,
            };
            let case = self.read(&record, field).into_iter().find(can_hold);
            let case = case.ok_or_else(|| format!("the type of `{name}` is not known"))?;
            equalities.push(Expr::and(case.guard, equal(&case.value, written)));
        }
        let is_another = Expr::and(guard.clone(), Expr::not(all(equalities.into_iter())));
        position(&mut self.excluded, &is_another);
        Ok(scalar(Kind::Record, record))
    }

    fn field(&mut self, owner: &Source, key: Key) -> Result<usize> {
        let value_type = self.types.of(&key);
        if value_type.kinds.contains(&Kind::Set) && value_type.members.contains(&Kind::Set) {
            return Err(NESTED_SETS.into());
        }
        self.names.reads.entry(owner.clone()).or_default().insert(key.clone());
        Ok(position(&mut self.names.fields, &(key, value_type)))
    }

    /// A field has the first of its types whose flag is set.
    fn read(&self, owner: &Expr, field: usize) -> Vec<Case> {
        let (key, ValueType { kinds, members }) = &self.names.fields[field];
        let get = |name| Expr::get_attr(owner.clone(), name);
        let case = |(index, kind): (usize, &Kind)| {
            let earlier =
                kinds[..index].iter().map(|it| Expr::not(get(Encoding::flag(field, *it))));
            let part = |member: &Kind| (*member, get(Encoding::part(field, *member)));
            Case {
                guard: all(earlier.chain([get(Encoding::flag(field, *kind))])),
                value: match kind {
                    Kind::Set => Term::Set(members.iter().map(part).collect()),
                    _ => Term::Scalar(*kind, get(Encoding::value(field, *kind))),
                },
                source: Source::Field(key.clone()),
            }
        };
        kinds.iter().enumerate().map(case).collect()
    }

    fn is_present(&self, owner: &Expr, field: usize) -> Expr {
        let flag = |kind: &Kind| Expr::get_attr(owner.clone(), Encoding::flag(field, *kind));
        expression::any(&self.names.fields[field].1.kinds.iter().map(flag).collect::<Vec<_>>())
    }
}

fn record_variable(index: usize) -> Expr {
    Expr::get_attr(Expr::var(Var::Context), Encoding::record(index))
}

/// The action and the context are entities too, which the open schema's own context holds.
fn variable(var: Var) -> Expr {
    match var {
        Var::Principal | Var::Resource => Expr::var(var),
        Var::Action | Var::Context => {
            Expr::get_attr(Expr::var(Var::Context), var.to_string().into())
        }
    }
}

fn is_of_type(entity: Expr, position: usize) -> Expr {
    Expr::is_eq(Expr::get_attr(entity, "type".into()), Expr::val(position.to_string()))
}

/// Whether an entity has a tag, and the entity that holds the tag's value if so.
fn tag(owner: &Expr, key: &Expr) -> (Expr, Expr) {
    let has_tag = Expr::has_tag(owner.clone(), key.clone());
    let tag = Expr::ite(has_tag.clone(), Expr::get_tag(owner.clone(), key.clone()), owner.clone());
    (has_tag, tag)
}

fn set(members: &[&Term]) -> Result<Case> {
    let mut parts: BTreeMap<Kind, Vec<Expr>> = BTreeMap::new();
    for member in members {
        let Term::Scalar(kind, value) = member else { return Err(NESTED_SETS.into()) };
        parts.entry(*kind).or_default().push(value.clone());
    }
    let parts = parts.into_iter().map(|(kind, members)| (kind, Expr::set(members)));
    Ok(Case { guard: Expr::val(true), value: Term::Set(parts.collect()), source: Source::Other })
}

fn equal(left: &Term, right: &Term) -> Expr {
    match (left, right) {
        (Term::Scalar(kind, left), Term::Scalar(other, right)) if kind == other => {
            Expr::is_eq(left.clone(), right.clone())
        }
        (Term::Set(left), Term::Set(right)) => {
            let only_right = right.iter().filter(|(kind, _)| !left.contains_key(kind));
            let same = left.iter().map(|(kind, part)| match right.get(kind) {
                Some(other) => Expr::is_eq(part.clone(), other.clone()),
                None => Expr::is_empty(part.clone()),
            });
            all(same.chain(only_right.map(|(_, part)| Expr::is_empty(part.clone()))))
        }
        _ => Expr::val(false),
    }
}

/// The same operation on rewritten operands, none of which is a set.
fn applied(operation: &Expr, operands: &[&Term]) -> Expr {
    let mut operands = operands.iter();
    map_operands(operation, |original| match operands.next() {
        Some(Term::Scalar(_, value)) => value.clone(),
        _ => original.clone(),
    })
}

fn scalar(kind: Kind, value: Expr) -> Case {
    Case { guard: Expr::val(true), value: Term::Scalar(kind, value), source: Source::Other }
}

/// The guard evaluates the value, so that a failure shows even if the value is then not needed.
fn fallible(kind: Kind, value: Expr) -> Case {
    Case { guard: Expr::is_eq(value.clone(), value.clone()), ..scalar(kind, value) }
}

fn guarded(guard: &Expr, mut cases: Vec<Case>) -> Vec<Case> {
    for case in &mut cases {
        case.guard = all([guard.clone(), case.guard.clone()].into_iter());
    }
    cases
}

/// A condition that type-checks and always fails, by an overflow.
fn failure() -> Expr {
    Expr::is_eq(Expr::add(Expr::val(i64::MAX), Expr::val(1)), Expr::val(0))
}

fn all(conditions: impl Iterator<Item = Expr>) -> Expr {
    expression::all(&conditions.filter(|it| !is_true(it)).collect::<Vec<_>>())
}

fn is_true(condition: &Expr) -> bool {
    matches!(condition.expr_kind(), ExprKind::Lit(Literal::Bool(true)))
}

/// Where an item is in a list, to which it is added if it is new.
fn position<T: Clone + PartialEq>(list: &mut Vec<T>, item: &T) -> usize {
    list.iter().position(|known| known == item).unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    })
}
