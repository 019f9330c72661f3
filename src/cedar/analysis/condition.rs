//! A policy's clauses in negation normal form, so that two spellings of one check compare equal.
//!
//! The form ignores the order of evaluation, and so errors. It only suggests what to search for.

use foldhash::HashSet;
use precedent_cedar::engine::Policy;
use precedent_cedar::engine::expression::{self, is_get, owner_of};
use precedent_cedar::official::{BinaryOp, Expr, ExprKind, Literal, UnaryOp, Var, ast};

/// A condition with more branches than this is not taken apart further.
const MOST_BRANCHES: usize = 256;

/// Checks, joined by "and" and "or".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    Check(Check),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// An expression without `&&`, `||` or `!` at its top, and the result that it must have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Check {
    pub(crate) expr: Expr,
    pub(crate) holds: bool,
}

impl Condition {
    pub(crate) const TRUE: Self = Self::All(Vec::new());
    pub(crate) const FALSE: Self = Self::Any(Vec::new());

    /// The `when` and `unless` clauses, without the scope.
    pub(crate) fn of_clauses(policy: &Policy) -> Self {
        policy.policy.non_scope_constraints().map_or(Self::TRUE, Self::of)
    }

    pub(crate) fn of(expr: &Expr) -> Self {
        match expr.expr_kind() {
            ExprKind::Lit(Literal::Bool(true)) => Self::TRUE,
            ExprKind::Lit(Literal::Bool(false)) => Self::FALSE,
            ExprKind::And { left, right } => Self::all([Self::of(left), Self::of(right)]),
            ExprKind::Or { left, right } => Self::any([Self::of(left), Self::of(right)]),
            ExprKind::UnaryApp { op: UnaryOp::Not, arg } => Self::of(arg).negated(),
            ExprKind::ExtHasAttr { .. } => Self::of(&expression::has_by_steps(expr)),
            ExprKind::If { test_expr, then_expr, else_expr } => {
                let test = Self::of(test_expr);
                let otherwise = Self::all([test.negated(), Self::of(else_expr)]);
                Self::any([Self::all([test, Self::of(then_expr)]), otherwise])
            }
            ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } => {
                let mut sides = [&**arg1, &**arg2];
                sides.sort_by_cached_key(|side| side_order(side));
                match sides[1].expr_kind() {
                    ExprKind::Lit(Literal::Bool(true)) => Self::of(sides[0]),
                    ExprKind::Lit(Literal::Bool(false)) => Self::of(sides[0]).negated(),
                    _ => Self::Check(Check::of(&Expr::is_eq(sides[0].clone(), sides[1].clone()))),
                }
            }
            _ => Self::Check(Check::of(expr)),
        }
    }

    pub(crate) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::All(inner) => flat.extend(inner),
                Self::Any(inner) if inner.is_empty() => return Self::FALSE,
                other => flat.push(other),
            }
        }
        let mut seen = HashSet::default();
        flat.retain(|part| seen.insert(part.clone()));
        if flat.len() == 1 { flat.remove(0) } else { Self::All(flat) }
    }

    pub(crate) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Any(inner) => flat.extend(inner),
                Self::All(inner) if inner.is_empty() => return Self::TRUE,
                other => flat.push(other),
            }
        }
        if flat.len() == 1 { flat.remove(0) } else { Self::Any(flat) }
    }

    pub(crate) fn negated(&self) -> Self {
        match self {
            Self::Check(check) => Self::Check(check.negated()),
            Self::All(parts) => Self::Any(parts.iter().map(Self::negated).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::negated).collect()),
        }
    }

    /// The same condition with each check replaced.
    pub(crate) fn map(&self, replace: &dyn Fn(&Check) -> Self) -> Self {
        match self {
            Self::Check(check) => replace(check),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map(replace))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.map(replace))),
        }
    }

    /// What is left once some checks are known to pass or to fail.
    pub(crate) fn given(&self, passes: &dyn Fn(&Check) -> Option<bool>) -> Self {
        self.map(&|check| match passes(check) {
            Some(true) => Self::TRUE,
            Some(false) => Self::FALSE,
            None => Self::Check(check.clone()),
        })
    }

    /// In the order written.
    pub(crate) fn checks(&self) -> Vec<&Check> {
        match self {
            Self::Check(check) => vec![check],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::checks).collect(),
        }
    }

    /// The checks that every way of meeting the condition includes.
    pub(crate) fn required(&self) -> Vec<&Check> {
        match self {
            Self::Check(check) => vec![check],
            Self::All(parts) => parts.iter().flat_map(Self::required).collect(),
            Self::Any(parts) => {
                let mut common = parts.first().map(Self::required).unwrap_or_default();
                for part in parts.iter().skip(1) {
                    let required = part.required();
                    common.retain(|check| required.contains(check));
                }
                common
            }
        }
    }

    /// The ways to meet it, as in disjunctive normal form. Some are left out if there are very many.
    pub(crate) fn branches(&self) -> Vec<Vec<&Check>> {
        match self {
            Self::Check(check) => vec![vec![check]],
            Self::Any(parts) => parts.iter().flat_map(Self::branches).take(MOST_BRANCHES).collect(),
            Self::All(parts) => {
                let mut branches = vec![Vec::new()];
                for part in parts {
                    let endings = part.branches();
                    let longer = branches.iter().flat_map(|start: &Vec<&Check>| {
                        endings.iter().map(move |end| [&start[..], end].concat())
                    });
                    branches = longer.take(MOST_BRANCHES).collect();
                }
                branches
            }
        }
    }
}

/// Of the two sides of an `==`, the principal's comes first and a constant last.
fn side_order(side: &Expr) -> (usize, String) {
    let rank = match (root(side), side.expr_kind()) {
        (Some(Var::Principal), _) => 0,
        (Some(Var::Resource), _) => 1,
        (Some(_), _) => 2,
        (None, ExprKind::Lit(Literal::Bool(_))) => 4,
        (None, _) => 3,
    };
    (rank, text(side))
}

impl Check {
    pub(crate) fn of(expr: &Expr) -> Self {
        Self { expr: expr.clone(), holds: true }
    }

    pub(crate) fn negated(&self) -> Self {
        Self { expr: self.expr.clone(), holds: !self.holds }
    }

    pub(crate) fn to_expr(&self) -> Expr {
        if self.holds { self.expr.clone() } else { Expr::not(self.expr.clone()) }
    }

    /// The check after a `has` for each value that it reads, so that it type-checks for any request.
    pub(crate) fn guarded(&self) -> Expr {
        let mut parts = guards(&self.expr);
        parts.push(self.to_expr());
        expression::all(&parts)
    }

    pub(crate) fn mentions(&self, variable: Var) -> bool {
        self.expr.subexpressions().any(|part| *part.expr_kind() == ExprKind::Var(variable))
    }

    /// Whether it is a `has` or a `hasTag`, or the negation of one.
    pub(crate) fn is_guard(&self) -> bool {
        self.guarded_read().is_some()
    }

    /// The read whose presence this tests, if it is a `has` or a `hasTag`.
    pub(crate) fn guarded_read(&self) -> Option<Expr> {
        match self.expr.expr_kind() {
            ExprKind::HasAttr { expr, attr } => {
                Some(Expr::get_attr(Expr::clone(expr), attr.clone()))
            }
            ExprKind::BinaryApp { op: BinaryOp::HasTag, arg1, arg2 } => {
                Some(Expr::get_tag(Expr::clone(arg1), Expr::clone(arg2)))
            }
            _ => None,
        }
    }

    /// The smaller and the larger side, if it puts two numbers, decimals or times in order.
    pub(crate) fn ordered(&self) -> Option<(&Expr, &Expr)> {
        let (smaller, larger) = match self.expr.expr_kind() {
            ExprKind::BinaryApp { op: BinaryOp::Less | BinaryOp::LessEq, arg1, arg2 } => {
                (&**arg1, &**arg2)
            }
            ExprKind::ExtensionFunctionApp { fn_name, args } => match &args[..] {
                [left, right] if fn_name.to_string().starts_with("lessThan") => (left, right),
                [left, right] if fn_name.to_string().starts_with("greaterThan") => (right, left),
                _ => return None,
            },
            _ => return None,
        };
        Some(if self.holds { (smaller, larger) } else { (larger, smaller) })
    }

    /// As Cedar text, the way people write it.
    pub(crate) fn text(&self) -> String {
        if self.holds {
            return text(&self.expr);
        }
        let (left, opposite, right) = match self.expr.expr_kind() {
            ExprKind::BinaryApp { op: BinaryOp::Eq, arg1, arg2 } => (arg1, "!=", arg2),
            ExprKind::BinaryApp { op: BinaryOp::Less, arg1, arg2 } => (arg1, ">=", arg2),
            ExprKind::BinaryApp { op: BinaryOp::LessEq, arg1, arg2 } => (arg1, ">", arg2),
            _ => return format!("!{}", operand_text(&self.expr)),
        };
        format!("{} {opposite} {}", operand_text(left), operand_text(right))
    }
}

/// Every attribute and tag that an expression reads, each after those that lead to it.
pub(crate) fn reads(expr: &Expr) -> Vec<&Expr> {
    let mut found: Vec<&Expr> = Vec::new();
    let inner = expression::operands(expr).into_iter().flat_map(reads);
    for read in inner.chain(is_get(expr).then_some(expr)) {
        if !found.contains(&read) {
            found.push(read);
        }
    }
    found
}

/// The [`guard`] of each value that an expression reads, in the order of [`reads`].
pub(crate) fn guards(expr: &Expr) -> Vec<Expr> {
    reads(expr).into_iter().filter_map(guard).collect()
}

/// The `has` or `hasTag` that makes a read safe.
pub(crate) fn guard(read: &Expr) -> Option<Expr> {
    match read.expr_kind() {
        ExprKind::GetAttr { expr, attr } => Some(Expr::has_attr(Expr::clone(expr), attr.clone())),
        ExprKind::BinaryApp { op: BinaryOp::GetTag, arg1, arg2 } => {
            Some(Expr::has_tag(Expr::clone(arg1), Expr::clone(arg2)))
        }
        _ => None,
    }
}

/// The variable at the start of a path such as `resource.owner.team`.
pub(crate) fn root(path: &Expr) -> Option<Var> {
    match path.expr_kind() {
        ExprKind::Var(variable) => Some(*variable),
        _ if is_get(path) => root(owner_of(path)?),
        _ => None,
    }
}

/// The name of the attribute, or the key of the tag, that an expression reads.
pub(crate) fn read_name(read: &Expr) -> Option<&str> {
    match read.expr_kind() {
        ExprKind::GetAttr { attr, .. } => Some(attr),
        ExprKind::BinaryApp { op: BinaryOp::GetTag, arg2, .. } => match arg2.expr_kind() {
            ExprKind::Lit(Literal::String(key)) => Some(key),
            _ => None,
        },
        _ => None,
    }
}

/// The words of a name in any style, such as `tenantId` or `tenant_id`, in lower case.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether a name has one of these words, or its plural.
pub(crate) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| {
        wanted.contains(&word.as_str())
            || word.strip_suffix('s').is_some_and(|it| wanted.contains(&it))
    })
}

/// Cedar text without the brackets that Cedar's own printer puts around every operand.
pub(crate) fn text(expr: &Expr) -> String {
    let list = |items: &[Expr]| items.iter().map(text).collect::<Vec<_>>().join(", ");
    let is_name = |attr: &str| attr.parse::<ast::Id>().is_ok_and(|id| id.as_ref() == attr);
    match expr.expr_kind() {
        ExprKind::GetAttr { expr, attr } if is_name(attr) => {
            format!("{}.{attr}", operand_text(expr))
        }
        ExprKind::HasAttr { expr, attr } if is_name(attr) => {
            format!("{} has {attr}", operand_text(expr))
        }
        ExprKind::BinaryApp { op, arg1, arg2 } if is_method(*op) => {
            format!("{}.{op}({})", operand_text(arg1), text(arg2))
        }
        ExprKind::BinaryApp { op, arg1, arg2 } => {
            format!("{} {op} {}", operand_text(arg1), operand_text(arg2))
        }
        ExprKind::Like { expr, pattern } => format!("{} like \"{pattern}\"", operand_text(expr)),
        ExprKind::ExtensionFunctionApp { fn_name, args } => match &args[..] {
            [receiver, rest @ ..] if !is_constructor(&fn_name.to_string()) => {
                format!("{}.{fn_name}({})", operand_text(receiver), list(rest))
            }
            _ => expr.to_string(),
        },
        ExprKind::Set(members) => format!("[{}]", list(members)),
        _ => expr.to_string(),
    }
}

fn is_method(operator: BinaryOp) -> bool {
    use BinaryOp::{Contains, ContainsAll, ContainsAny, GetTag, HasTag};
    matches!(operator, Contains | ContainsAll | ContainsAny | GetTag | HasTag)
}

pub(crate) fn is_constructor(function: &str) -> bool {
    ["ip", "decimal", "datetime", "duration"].contains(&function)
}

fn operand_text(expr: &Expr) -> String {
    match expr.expr_kind() {
        ExprKind::Lit(_)
        | ExprKind::Var(_)
        | ExprKind::Set(_)
        | ExprKind::GetAttr { .. }
        | ExprKind::ExtensionFunctionApp { .. }
        | ExprKind::UnaryApp { op: UnaryOp::IsEmpty, .. } => text(expr),
        ExprKind::BinaryApp { op, .. } if is_method(*op) => text(expr),
        _ => format!("({})", text(expr)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn condition(text: &str) -> Condition {
        Condition::of(&text.parse().unwrap())
    }

    #[test]
    fn spellings_of_one_check_are_equal() {
        let plain = condition("principal.org == resource.org");
        assert_eq!(plain, condition("resource.org == principal.org"));
        assert_eq!(plain, condition("!(principal.org != resource.org)"));
        assert_eq!(condition("!context.mfa"), condition("false == context.mfa"));
    }

    #[test]
    fn a_check_is_required_only_if_every_branch_makes_it() {
        let condition = condition("context.a && context.b || context.c && context.a");
        let required: Vec<String> = condition.required().into_iter().map(Check::text).collect();
        assert_eq!(required, ["context.a"]);
        assert_eq!(condition.branches().len(), 2);
    }

    #[test]
    fn the_text_of_a_check_parses_to_the_same_check() {
        for text in [
            r#"context.a.b["c d"].e > (1 + context.n) * 2"#,
            r#"!principal.getTag("k").contains(resource["if"])"#,
            r#"!(context.path like "a\*b*\"")"#,
            r#"context.ip.isInRange(ip("10.0.0.0/8"))"#,
            r#"principal in [Role::"a", resource.team]"#,
            "!(resource.owner has boss)",
        ] {
            let original = condition(text);
            assert_eq!(condition(&original.checks()[0].text()), original, "{text}");
        }
    }
}
