//! Rewrites conditions so that they type-check against the open schema, and keep their results.
//!
//! An expression becomes a list of [`Case`]s, one for each type that it can have. Where no case
//! holds, the rewritten condition fails, as the original does.

use std::collections::BTreeMap;

use precedent_cedar::engine::expression::{any, has_by_steps, is_get, map_operands, operands};
use precedent_cedar::engine::{expression, extension};
use precedent_cedar::infer::Kind::{Bool, Datetime, Duration, Entity, Long, Record};
use precedent_cedar::infer::{AttributeTypes, Encoding, Key, Kind, Source, ValueType, signature};
use precedent_cedar::official::BinaryOp::{
    self, Add, Eq, GetTag, HasTag, In, Less, LessEq, Mul, Sub,
};
use precedent_cedar::official::ExprKind::{
    self, And, GetAttr, HasAttr, If, Is, Like, Or, UnaryApp,
};
use precedent_cedar::official::UnaryOp::{IsEmpty, Neg, Not};
use precedent_cedar::official::{Expr, Literal, Var};
use smol_str::SmolStr;

use self::Term::{Scalar, Set};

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
    Set(Parts),
}

/// A set, as one set for each type of member.
type Parts = BTreeMap<Kind, Expr>;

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
                let is_own = name == uid.entity_type();
                excluded.push(if is_own { Expr::not(has_type) } else { has_type });
            }
        }
        for (index, record) in self.names.records.iter().enumerate() {
            let ExprKind::Record(written) = record.expr_kind() else { continue };
            for (field, (key, _)) in self.names.fields.iter().enumerate() {
                if matches!(key, Key::Attribute(name) if !written.contains_key(name)) {
                    excluded.push(self.is_present(&in_context(Encoding::record(index)), field));
                }
            }
        }
        excluded
    }

    fn condition(&mut self, expr: &Expr) -> Result<Expr> {
        Ok(match expr.expr_kind() {
            And { left, right } => Expr::and(self.condition(left)?, self.condition(right)?),
            Or { left, right } => Expr::or(self.condition(left)?, self.condition(right)?),
            UnaryApp { op: Not, arg } => Expr::not(self.condition(arg)?),
            ExprKind::ExtHasAttr { .. } => self.condition(&has_by_steps(expr))?,
            If { test_expr, then_expr, else_expr } => {
                let test = self.condition(test_expr)?;
                Expr::ite(test, self.condition(then_expr)?, self.condition(else_expr)?)
            }
            _ => {
                let mut result = expression::failure();
                for case in self.cases(expr)? {
                    let Case { guard, value: Scalar(Bool, value), .. } = case else { continue };
                    result = if is_true(&guard) { value } else { Expr::ite(guard, value, result) };
                }
                result
            }
        })
    }

    fn cases(&mut self, expr: &Expr) -> Result<Vec<Case>> {
        let only = match expr.expr_kind() {
            ExprKind::Lit(Literal::EntityUID(uid)) => {
                let index = position(&mut self.names.entities, uid);
                scalar(Entity, Expr::val(Encoding::uid(index)))
            }
            ExprKind::Lit(literal) => scalar(Kind::of_literal(literal), expr.clone()),
            ExprKind::Var(var) => {
                // The action and the context are entities too, which the open schema's own context holds.
                let case = match var {
                    Var::Principal | Var::Resource => scalar(Entity, expr.clone()),
                    Var::Action => scalar(Entity, in_context("action".into())),
                    Var::Context => scalar(Record, in_context("context".into())),
                };
                self.names.reads.entry(Source::Var(*var)).or_default();
                Case { source: Source::Var(*var), ..case }
            }
            ExprKind::Slot(_) | ExprKind::Unknown(_) => return Err("a slot is not filled".into()),
            And { .. } | Or { .. } | UnaryApp { op: Not, .. } | ExprKind::ExtHasAttr { .. } => {
                fallible(Bool, self.condition(expr)?)
            }
            If { test_expr, then_expr, else_expr } => {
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
            cases.extend(guarded(&guard, self.operation(expr, &chosen, &guard)?));
        }
        Ok(cases)
    }

    /// Gives no case if the operation fails on operands of these types.
    fn operation(&mut self, expr: &Expr, operands: &[&Case], guard: &Expr) -> Result<Vec<Case>> {
        let terms: Vec<&Term> = operands.iter().map(|case| &case.value).collect();
        let only = match (expr.expr_kind(), &terms[..]) {
            (GetAttr { attr, .. } | HasAttr { attr, .. }, [Scalar(Entity | Record, owner)]) => {
                let field = self.field(&operands[0].source, Key::Attribute(attr.clone()))?;
                if is_get(expr) {
                    return Ok(self.read(owner, field));
                }
                boolean(self.is_present(owner, field))
            }
            (Is { entity_type, .. }, [Scalar(Entity, entity)]) => {
                let name = position(&mut self.names.tested_types, entity_type);
                boolean(is_of_type(entity.clone(), name))
            }
            (Like { .. }, [Scalar(Kind::String, _)]) => boolean(applied(expr, &terms)),
            (UnaryApp { op: Neg, .. }, [Scalar(Long, _)]) => fallible(Long, applied(expr, &terms)),
            (UnaryApp { op: IsEmpty, .. }, [Set(parts)]) => boolean(is_empty(parts.values())),
            (ExprKind::ExtensionFunctionApp { fn_name, .. }, _) => {
                return self.call(&fn_name.to_string(), expr, &terms);
            }
            (ExprKind::Set(_), _) => set(&terms)?,
            (ExprKind::Record(fields), _) => self.record(expr, fields.keys().zip(terms), guard)?,
            (ExprKind::BinaryApp { op, .. }, _) => return self.binary(*op, expr, operands),
            _ => return Ok(Vec::new()),
        };
        Ok(vec![only])
    }

    fn binary(&mut self, op: BinaryOp, expr: &Expr, operands: &[&Case]) -> Result<Vec<Case>> {
        let (left, right) = (operands[0], operands[1]);
        let unchanged = || applied(expr, &[&left.value, &right.value]);
        let only = match (op, &left.value, &right.value) {
            (Eq, first, second) => {
                self.names.compared.extend([left.source.clone(), right.source.clone()]);
                boolean(equal(first, second))
            }
            (Less | LessEq, Scalar(Long, _), Scalar(Long, _))
            | (Less | LessEq, Scalar(Datetime, _), Scalar(Datetime, _))
            | (Less | LessEq, Scalar(Duration, _), Scalar(Duration, _))
            | (In, Scalar(Entity, _), Scalar(Entity, _)) => boolean(unchanged()),
            (Add | Sub | Mul, Scalar(Long, _), Scalar(Long, _)) => fallible(Long, unchanged()),
            (In, Scalar(Entity, member), Set(parts)) => {
                let mut others = parts.clone();
                let is_in = others.remove(&Entity).map(|it| Expr::is_in(member.clone(), it));
                let guard = is_empty(others.values());
                Case { guard, ..boolean(is_in.unwrap_or(Expr::val(false))) }
            }
            (BinaryOp::Contains, Set(_), Set(_)) => return Err(NESTED_SETS.into()),
            (BinaryOp::Contains, Set(parts), Scalar(kind, member)) => {
                self.names.compared.insert(right.source.clone());
                let contains = parts.get(kind).map(|it| Expr::contains(it.clone(), member.clone()));
                boolean(contains.unwrap_or(Expr::val(false)))
            }
            (BinaryOp::ContainsAll, Set(whole), Set(parts)) => {
                let has_each = in_both(whole, parts, Expr::contains_all);
                boolean(all(has_each.chain([has_no_others(parts, whole)])))
            }
            (BinaryOp::ContainsAny, Set(first), Set(second)) => {
                boolean(any(&Vec::from_iter(in_both(first, second, Expr::contains_any))))
            }
            (HasTag | GetTag, Scalar(Entity, owner), Scalar(Kind::String, key)) => {
                let field = self.field(&left.source, Key::Tag)?;
                let (has_tag, tag) = tag(owner, key);
                if op == GetTag {
                    return Ok(guarded(&has_tag, self.read(&tag, field)));
                }
                boolean(Expr::and(has_tag, self.is_present(&tag, field)))
            }
            _ => return Ok(Vec::new()),
        };
        Ok(vec![only])
    }

    fn call(&mut self, function: &str, expr: &Expr, arguments: &[&Term]) -> Result<Vec<Case>> {
        let (parameters, result) = signature(function)
            .filter(|(parameters, _)| parameters.len() == arguments.len())
            .ok_or_else(|| format!("a call of `{function}` cannot be analysed"))?;
        let fits = |(term, kind): (&&Term, &Kind)| matches!(term, Scalar(own, _) if own == kind);
        if !arguments.iter().zip(parameters).all(fits) {
            return Ok(Vec::new());
        }
        let [Scalar(Kind::String, text)] = arguments else {
            return Ok(vec![fallible(result, applied(expr, arguments))]);
        };
        if let ExprKind::Lit(Literal::String(text)) = text.expr_kind() {
            let parsed = extension::construct(function, text);
            return Ok(Vec::from_iter(parsed.map(|_| scalar(result, applied(expr, arguments)))));
        }
        // The solver cannot parse, so the constructor becomes any partial function of the text.
        position(&mut self.names.parsers, &function.to_owned());
        let (guard, parsed) = tag(&in_context(function.into()), text);
        Ok(vec![Case { guard, ..scalar(result, Expr::get_attr(parsed, function.into())) }])
    }

    /// A record that is written out is a variable, of which other values are excluded.
    fn record<'t>(
        &mut self,
        expr: &Expr,
        fields: impl Iterator<Item = (&'t SmolStr, &'t Term)>,
        guard: &Expr,
    ) -> Result<Case> {
        let record = in_context(Encoding::record(position(&mut self.names.records, expr)));
        let mut equalities = Vec::new();
        for (name, written) in fields {
            let field = self.field(&Source::Other, Key::Attribute(name.clone()))?;
            let can_hold = |case: &Case| match (&case.value, written) {
                (Scalar(own, _), Scalar(kind, _)) => own == kind,
                (Set(own), Set(parts)) => parts.keys().all(|it| own.contains_key(it)),
                _ => false,
            };
            let case = self.read(&record, field).into_iter().find(can_hold);
            let case = case.ok_or_else(|| format!("the type of `{name}` is not known"))?;
            equalities.push(Expr::and(case.guard, equal(&case.value, written)));
        }
        let is_another = Expr::and(guard.clone(), Expr::not(all(equalities.into_iter())));
        position(&mut self.excluded, &is_another);
        Ok(scalar(Record, record))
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
            let flag = |kind: &Kind| get(Encoding::flag(field, *kind));
            let part = |member: &Kind| (*member, get(Encoding::part(field, *member)));
            let guard = all(kinds[..index].iter().map(flag).map(Expr::not).chain([flag(kind)]));
            let value = match kind {
                Kind::Set => Set(members.iter().map(part).collect()),
                _ => Scalar(*kind, get(Encoding::value(field, *kind))),
            };
            Case { guard, value, source: Source::Field(key.clone()) }
        };
        kinds.iter().enumerate().map(case).collect()
    }

    fn is_present(&self, owner: &Expr, field: usize) -> Expr {
        let flag = |kind: &Kind| Expr::get_attr(owner.clone(), Encoding::flag(field, *kind));
        any(&self.names.fields[field].1.kinds.iter().map(flag).collect::<Vec<_>>())
    }
}

fn in_context(name: SmolStr) -> Expr {
    Expr::get_attr(Expr::var(Var::Context), name)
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
        let Scalar(kind, value) = member else { return Err(NESTED_SETS.into()) };
        parts.entry(*kind).or_default().push(value.clone());
    }
    let parts = parts.into_iter().map(|(kind, members)| (kind, Expr::set(members)));
    Ok(Case { guard: Expr::val(true), value: Set(parts.collect()), source: Source::Other })
}

fn equal(left: &Term, right: &Term) -> Expr {
    match (left, right) {
        (Scalar(kind, a), Scalar(other, b)) if kind == other => Expr::is_eq(a.clone(), b.clone()),
        (Set(a), Set(b)) => {
            all(in_both(a, b, Expr::is_eq).chain([has_no_others(a, b), has_no_others(b, a)]))
        }
        _ => Expr::val(false),
    }
}

/// A test of the two parts, for each type of member that both sets can have.
fn in_both(a: &Parts, b: &Parts, test: fn(Expr, Expr) -> Expr) -> impl Iterator<Item = Expr> {
    a.iter().filter_map(move |(kind, part)| Some(test(part.clone(), b.get(kind)?.clone())))
}

/// That a set has no member of a type that the other set cannot have.
fn has_no_others(own: &Parts, other: &Parts) -> Expr {
    is_empty(own.iter().filter(|(kind, _)| !other.contains_key(kind)).map(|(_, part)| part))
}

fn is_empty<'e>(parts: impl Iterator<Item = &'e Expr>) -> Expr {
    all(parts.cloned().map(Expr::is_empty))
}

fn boolean(value: Expr) -> Case {
    scalar(Bool, value)
}

/// The same operation on rewritten operands, none of which is a set.
fn applied(operation: &Expr, operands: &[&Term]) -> Expr {
    let mut operands = operands.iter();
    map_operands(operation, |original| match operands.next() {
        Some(Scalar(_, value)) => value.clone(),
        _ => original.clone(),
    })
}

fn scalar(kind: Kind, value: Expr) -> Case {
    Case { guard: Expr::val(true), value: Scalar(kind, value), source: Source::Other }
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
