//! A policy as its author wrote it, with a span for every part. Cedar's own syntax tree for
//! evaluation rewrites operators and has no places for the scope.

use precedent_base::input::Span;

use super::tokens::tokens;
use crate::official::{
    CstNode, Expr, ExprData, MemAccess, NegOp, Primary, Relation, cst, text_to_cst,
};

/// The parts of one policy, each with its span.
#[derive(Debug)]
pub struct Outline {
    pub effect: Span,
    pub scope: Vec<ScopePart>,
    pub clauses: Vec<Clause>,
    /// The scope's constraints, then the clauses' operands, in the order written.
    pub conditions: Vec<Span>,
    /// The conditions after those of the scope, each by itself.
    pub operands: Vec<Expr>,
}

/// `principal`, `action` or `resource`, with its constraint.
#[derive(Debug)]
pub struct ScopePart {
    pub span: Span,
    pub variable: Span,
    /// The type after `is`.
    pub entity_type: Option<Span>,
    /// `==` or `in`, and what follows it.
    pub relation: Option<(Span, Syntax)>,
}

/// A `when` or an `unless`, with its body.
#[derive(Debug)]
pub struct Clause {
    pub span: Span,
    pub keyword: Span,
    pub unless: bool,
    pub body: Syntax,
}

/// An expression as it is written.
#[derive(Debug)]
pub struct Syntax {
    pub span: Span,
    pub form: Form,
    pub parts: Vec<Syntax>,
}

/// What kind of expression a [`Syntax`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    If,
    Or,
    And,
    Not,
    Brackets,
    /// The span is the operator's.
    Compare(Span),
    Has,
    /// The span is the pattern's.
    Like(Span),
    Is,
    Sum,
    Product,
    Negative,
    /// The span is the name's. A method's first part is its receiver.
    Method(Span),
    Function(Span),
    /// The span is the attribute's name, with quotes if it is written as an index.
    Attribute(Span),
    Set,
    Record,
    Number,
    Boolean,
    Text,
    Entity,
    Slot,
    Variable,
}

/// The outline of the one policy that lies at `span` in `text`.
pub fn outline(text: &str, span: Span) -> Option<Outline> {
    let tree = text_to_cst::parse_policy(text.get(span.start..span.end)?).ok()?;
    let cst::Policy::Policy(policy) = tree.as_inner()?;
    let reader = Reader { text, base: span.start };
    let scope: Vec<ScopePart> =
        policy.variables.iter().map(|part| reader.scope_part(part)).collect::<Option<_>>()?;
    let clauses: Vec<Clause> =
        policy.conds.iter().map(|clause| reader.clause(clause)).collect::<Option<_>>()?;
    let leaves: Vec<Span> =
        clauses.iter().flat_map(|clause| clause.body.conditions()).map(|leaf| leaf.span).collect();
    let operands =
        leaves.iter().map(|leaf| text[leaf.start..leaf.end].parse().ok()).collect::<Option<_>>()?;
    let constraints = scope.iter().filter(|part| part.is_constrained()).map(|part| part.span);
    Some(Outline {
        effect: reader.span(&policy.effect)?,
        conditions: constraints.chain(leaves).collect(),
        operands,
        scope,
        clauses,
    })
}

/// Where each policy in a text lies.
pub fn policy_spans(text: &str) -> Vec<Span> {
    let (mut spans, mut first) = (Vec::new(), None);
    for (token, word) in tokens(text, 0) {
        let start = *first.get_or_insert(token);
        if word == ";" {
            spans.push(start.to(token));
            first = None;
        }
    }
    spans
}

impl Outline {
    /// The index of the first condition that starts at or after an offset.
    pub fn condition_from(&self, offset: usize) -> usize {
        self.conditions.partition_point(|span| span.start < offset)
    }
}

impl ScopePart {
    pub fn is_constrained(&self) -> bool {
        self.entity_type.is_some() || self.relation.is_some()
    }
}

impl Syntax {
    /// Whether this only combines conditions, and is not one itself.
    pub(crate) fn is_logic(&self) -> bool {
        matches!(self.form, Form::If | Form::Or | Form::And | Form::Not | Form::Brackets)
    }

    pub fn conditions(&self) -> Vec<&Self> {
        if self.is_logic() {
            self.parts.iter().flat_map(Self::conditions).collect()
        } else {
            vec![self]
        }
    }

    /// This and all inside it, outermost first.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&syntax) = all.get(next) {
            all.extend(&syntax.parts);
            next += 1;
        }
        all
    }

    pub fn part_spans(&self) -> Vec<Span> {
        self.parts.iter().map(|part| part.span).collect()
    }

    /// Whether the value is the same for every request.
    pub fn is_constant(&self) -> bool {
        !matches!(self.form, Form::Variable | Form::Attribute(_) | Form::Slot)
            && self.parts.iter().all(Self::is_constant)
    }
}

/// The first token at or after an offset.
pub fn token_from(text: &str, offset: usize) -> Span {
    tokens(text, offset).next().map_or(Span::new(offset, offset), |(span, _)| span)
}

type Cst<T> = CstNode<Option<T>>;

/// Turns Cedar's concrete syntax tree into an outline.
struct Reader<'t> {
    text: &'t str,
    /// Where the parsed policy starts in the text.
    base: usize,
}

impl Reader<'_> {
    fn span<T>(&self, node: &Cst<T>) -> Option<Span> {
        node.loc().map(|loc| Span::new(self.base + loc.start(), self.base + loc.end()))
    }

    fn node<T>(
        &self,
        node: &Cst<T>,
        form: Form,
        parts: impl IntoIterator<Item = Option<Syntax>>,
    ) -> Option<Syntax> {
        Some(Syntax {
            span: self.span(node)?,
            form,
            parts: parts.into_iter().collect::<Option<_>>()?,
        })
    }

    /// Operands joined by one kind of operator, or the only operand by itself.
    fn chain<'c, T, U: 'c>(
        &self,
        node: &Cst<T>,
        form: Form,
        first: &'c Cst<U>,
        rest: impl IntoIterator<Item = &'c Cst<U>>,
        read: impl Fn(&Self, &Cst<U>) -> Option<Syntax>,
    ) -> Option<Syntax> {
        let operands = [first].into_iter().chain(rest).map(|operand| read(self, operand));
        let mut chain = self.node(node, form, operands)?;
        if chain.parts.len() == 1 { chain.parts.pop() } else { Some(chain) }
    }

    fn scope_part(&self, node: &Cst<cst::VariableDef>) -> Option<ScopePart> {
        let part = node.as_inner()?;
        let variable = self.span(&part.variable)?;
        let entity_type = part.entity_type.as_ref().and_then(|name| self.span(name));
        let operator = token_from(self.text, entity_type.unwrap_or(variable).end);
        let relation = match &part.ineq {
            Some((_, target)) => Some((operator, self.expr(target)?)),
            None => None,
        };
        let last =
            relation.as_ref().map(|(_, target)| target.span).or(entity_type).unwrap_or(variable);
        Some(ScopePart { span: variable.to(last), variable, entity_type, relation })
    }

    fn clause(&self, node: &Cst<cst::Cond>) -> Option<Clause> {
        let clause = node.as_inner()?;
        let unless = clause.cond.as_inner() == Some(&cst::Ident::Unless);
        Some(Clause {
            span: self.span(node)?,
            keyword: self.span(&clause.cond)?,
            unless,
            body: self.expr(clause.expr.as_ref()?)?,
        })
    }

    fn expr(&self, node: &Cst<cst::Expr>) -> Option<Syntax> {
        let cst::Expr::Expr(expr) = node.as_inner()?;
        match &*expr.expr {
            ExprData::If(test, then, otherwise) => {
                self.node(node, Form::If, [test, then, otherwise].map(|it| self.expr(it)))
            }
            ExprData::Or(node) => {
                let or = node.as_inner()?;
                self.chain(node, Form::Or, &or.initial, &or.extended, Self::and)
            }
        }
    }

    fn and(&self, node: &Cst<cst::And>) -> Option<Syntax> {
        let and = node.as_inner()?;
        self.chain(node, Form::And, &and.initial, &and.extended, Self::relation)
    }

    fn relation(&self, node: &Cst<Relation>) -> Option<Syntax> {
        match node.as_inner()? {
            Relation::Common { initial, extended } => {
                let form = Form::Compare(token_from(self.text, self.span(initial)?.end));
                self.chain(node, form, initial, extended.iter().map(|it| &it.1), Self::sum)
            }
            Relation::Has { target, .. } => self.node(node, Form::Has, [self.sum(target)]),
            Relation::Like { target, pattern } => {
                self.node(node, Form::Like(self.span(pattern)?), [self.sum(target)])
            }
            Relation::IsIn { target, in_entity, .. } => self.node(
                node,
                Form::Is,
                [target].into_iter().chain(in_entity).map(|it| self.sum(it)),
            ),
        }
    }

    fn sum(&self, node: &Cst<cst::Add>) -> Option<Syntax> {
        let sum = node.as_inner()?;
        self.chain(
            node,
            Form::Sum,
            &sum.initial,
            sum.extended.iter().map(|it| &it.1),
            Self::product,
        )
    }

    fn product(&self, node: &Cst<cst::Mult>) -> Option<Syntax> {
        let product = node.as_inner()?;
        let rest = product.extended.iter().map(|it| &it.1);
        self.chain(node, Form::Product, &product.initial, rest, Self::unary)
    }

    fn unary(&self, node: &Cst<cst::Unary>) -> Option<Syntax> {
        let unary = node.as_inner()?;
        let operand = self.member(&unary.item)?;
        let (form, count) = match unary.op {
            Some(NegOp::Bang(count)) => (Form::Not, count),
            Some(NegOp::Dash(count)) => (Form::Negative, count),
            _ => return Some(operand),
        };
        let signs: Vec<Span> = tokens(self.text, self.span(node)?.start)
            .take(count.into())
            .map(|(sign, _)| sign)
            .collect();
        Some(signs.into_iter().rev().fold(operand, |inner, sign| Syntax {
            span: sign.to(inner.span),
            form,
            parts: vec![inner],
        }))
    }

    fn member(&self, node: &Cst<cst::Member>) -> Option<Syntax> {
        let member = node.as_inner()?;
        member.access.iter().try_fold(self.primary(&member.item)?, |target, access| {
            let span = target.span.to(self.span(access)?);
            let (form, parts) = match (access.as_inner()?, target.form) {
                (MemAccess::Field(name), _) => (Form::Attribute(self.span(name)?), vec![target]),
                (MemAccess::Index(name), _) => (Form::Attribute(self.span(name)?), vec![target]),
                (MemAccess::Call(arguments), callee) => {
                    let form = if let Form::Attribute(name) = callee {
                        Form::Method(name)
                    } else {
                        Form::Function(target.span)
                    };
                    let arguments = arguments.iter().map(|argument| self.expr(argument));
                    let receiver = target.parts.into_iter().map(Some);
                    (form, receiver.chain(arguments).collect::<Option<_>>()?)
                }
            };
            Some(Syntax { span, form, parts })
        })
    }

    fn primary(&self, node: &Cst<Primary>) -> Option<Syntax> {
        let (form, parts) = match node.as_inner()? {
            Primary::Literal(literal) => match literal.as_inner()? {
                cst::Literal::True | cst::Literal::False => (Form::Boolean, Vec::new()),
                cst::Literal::Num(_) => (Form::Number, Vec::new()),
                cst::Literal::Str(_) => (Form::Text, Vec::new()),
            },
            Primary::Ref(_) => (Form::Entity, Vec::new()),
            Primary::Name(_) => (Form::Variable, Vec::new()),
            Primary::Slot(_) => (Form::Slot, Vec::new()),
            Primary::Expr(inner) => (Form::Brackets, vec![inner]),
            Primary::EList(members) => (Form::Set, members.iter().collect()),
            Primary::RInits(fields) => {
                (Form::Record, fields.iter().filter_map(|it| Some(&it.as_inner()?.1)).collect())
            }
        };
        self.node(node, form, parts.into_iter().map(|part| self.expr(part)))
    }
}
