//! Evaluates expressions against one request and one entity store.

use cedar_policy_core::ast::{
    self, BinaryOp, Entity, EntityType, EntityUID, Expr, ExprKind, PartialValue, RestrictedExpr,
    ValueKind, Var,
};
use cedar_policy_core::entities::{Dereference, Entities};

use super::catalogue::Fault;
use super::value::{self, Failure, Outcome, Value};
use super::{extensions, pattern};

pub struct Request {
    pub principal: EntityUID,
    pub action: EntityUID,
    pub resource: EntityUID,
    pub context: PartialValue,
}

pub struct Interpreter<'a> {
    pub request: &'a Request,
    pub entities: &'a Entities,
    pub faults: &'a [Fault],
}

impl Interpreter<'_> {
    pub fn eval(&self, expr: &Expr) -> Outcome {
        match expr.expr_kind() {
            ExprKind::Lit(literal) => Ok(literal.into()),
            ExprKind::Var(Var::Principal) => Ok(Value::Entity(self.request.principal.clone())),
            ExprKind::Var(Var::Action) => Ok(Value::Entity(self.request.action.clone())),
            ExprKind::Var(Var::Resource) => Ok(Value::Entity(self.request.resource.clone())),
            ExprKind::Var(Var::Context) => self.load(&self.request.context),
            ExprKind::Slot(_) | ExprKind::Unknown(_) => Err(Failure),
            ExprKind::If { test_expr, then_expr, else_expr } => {
                let (taken, skipped) = if self.eval(test_expr)?.boolean()? {
                    (then_expr, else_expr)
                } else {
                    (else_expr, then_expr)
                };
                self.skip(skipped, Fault::IfIsEager)?;
                self.eval(taken)
            }
            ExprKind::And { left, right } => self.connective(left, right, false, Fault::AndIsEager),
            ExprKind::Or { left, right } => self.connective(left, right, true, Fault::OrIsEager),
            ExprKind::UnaryApp { op, arg } => {
                let operand = self.eval(arg)?;
                self.with_faults(|fault| value::unary(*op, &operand, fault))
            }
            ExprKind::BinaryApp { op, arg1, arg2 } => {
                let (a, b) = (self.eval(arg1)?, self.eval(arg2)?);
                self.with_faults(|fault| self.binary(*op, &a, &b, fault))
            }
            ExprKind::ExtensionFunctionApp { fn_name, args } => {
                let (name, args) = (fn_name.to_string(), self.eval_all(args)?);
                self.with_faults(|fault| extensions::call(&name, &args, fault))
            }
            ExprKind::GetAttr { expr, attr } => self.attribute(&self.eval(expr)?, attr),
            ExprKind::HasAttr { expr, attr } => self.has(&self.eval(expr)?, attr).map(Value::Bool),
            ExprKind::ExtHasAttr { expr, attrs } => {
                let path = attrs.iter().map(|attr| attr.as_str());
                self.has_path(self.eval(expr)?, path).map(Value::Bool)
            }
            ExprKind::Like { expr, pattern } => {
                let text = self.eval(expr)?;
                self.with_faults(|fault| {
                    Ok(Value::Bool(pattern::like(text.string()?, pattern, fault)))
                })
            }
            ExprKind::Is { expr, entity_type } => {
                Ok(Value::Bool(self.is(self.eval(expr)?.entity()?, entity_type)))
            }
            ExprKind::Set(items) => self.eval_all(items).map(Value::Set),
            ExprKind::Record(fields) => fields
                .iter()
                .map(|(key, field)| Ok((key.to_string(), self.eval(field)?)))
                .collect::<Outcome<_>>()
                .map(Value::Record),
        }
    }

    pub fn on(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    /// Applies one operator. Of several faults, the first that changes the result has its way.
    fn with_faults(&self, apply: impl Fn(Option<Fault>) -> Outcome) -> Outcome {
        if self.faults.len() <= 1 {
            return apply(self.faults.first().copied());
        }
        let right = apply(None);
        let mut results = self.faults.iter().map(|fault| apply(Some(*fault)));
        results.find(|result| *result != right).unwrap_or(right)
    }

    /// Evaluates `in` between two entities.
    pub fn descends(&self, uid: &EntityUID, ancestor: &EntityUID) -> bool {
        match self.entity(uid) {
            None => uid == ancestor && !self.on(Fault::MissingEntityNotInItself),
            Some(_) if uid == ancestor => true,
            Some(entity) if self.on(Fault::InIsNotTransitive) => entity.is_child_of(ancestor),
            Some(entity) => entity.is_descendant_of(ancestor),
        }
    }

    fn eval_all(&self, exprs: &[Expr]) -> Outcome<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    /// Passes over an operand whose value is not needed, unless the engine is `eager`.
    fn skip(&self, expr: &Expr, eager: Fault) -> Outcome<()> {
        if self.on(eager) {
            self.eval(expr)?;
        }
        Ok(())
    }

    /// Evaluates `&&` or `||`, which a left operand equal to `decisive` settles.
    fn connective(&self, left: &Expr, right: &Expr, decisive: bool, eager: Fault) -> Outcome {
        if self.eval(left)?.boolean()? == decisive {
            self.skip(right, eager)?;
            return Ok(Value::Bool(decisive));
        }
        let right = self.eval(right)?;
        if !self.on(Fault::RightOperandUnchecked) {
            right.boolean()?;
        }
        Ok(right)
    }

    fn binary(&self, op: BinaryOp, a: &Value, b: &Value, fault: Option<Fault>) -> Outcome {
        Ok(Value::Bool(match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                return value::arithmetic(op, a.long()?, b.long()?, fault);
            }
            BinaryOp::Eq => value::equals(a, b, fault)?,
            BinaryOp::Less | BinaryOp::LessEq => value::less(op, a, b, fault)?,
            BinaryOp::In => self.is_in(a.entity()?, b)?,
            BinaryOp::Contains => value::contains(a.set()?, b, fault),
            BinaryOp::ContainsAll => {
                let set = a.set()?;
                b.set()?.iter().all(|item| value::contains(set, item, fault))
            }
            BinaryOp::ContainsAny => {
                let set = a.set()?;
                b.set()?.iter().any(|item| value::contains(set, item, fault))
            }
            BinaryOp::GetTag => {
                let entity = self.entity(a.entity()?).ok_or(Failure)?;
                return self.load(self.tag(entity, b.string()?).ok_or(Failure)?);
            }
            BinaryOp::HasTag => match (self.entity(a.entity()?), b.string()?) {
                (Some(entity), key) => self.tag(entity, key).is_some(),
                (None, _) if self.on(Fault::HasTagFailsOnMissingEntity) => return Err(Failure),
                (None, _) => false,
            },
        }))
    }

    fn is_in(&self, uid: &EntityUID, target: &Value) -> Outcome<bool> {
        let Value::Set(items) = target else {
            return Ok(self.descends(uid, target.entity()?));
        };
        // No early exit: an element of the wrong type fails even after a match.
        let mut found = false;
        for item in items {
            match item.entity() {
                Err(Failure) if self.on(Fault::InSkipsNonEntities) => {}
                ancestor => found |= self.descends(uid, ancestor?),
            }
        }
        Ok(found)
    }

    fn is(&self, uid: &EntityUID, wanted: &EntityType) -> bool {
        if self.on(Fault::IsIgnoresNamespace) {
            return uid.entity_type().name().basename() == wanted.name().basename();
        }
        uid.entity_type() == wanted
    }

    fn has(&self, value: &Value, key: &str) -> Outcome<bool> {
        match value {
            Value::Record(fields) => Ok(fields.contains_key(key)),
            Value::Entity(uid) => match self.entity(uid) {
                Some(entity) => Ok(entity.get(key).is_some()),
                None if self.on(Fault::HasFailsOnMissingEntity) => Err(Failure),
                None => Ok(false),
            },
            _ if self.on(Fault::HasAcceptsAnyType) => Ok(false),
            _ => Err(Failure),
        }
    }

    fn has_path<'k>(&self, mut value: Value, path: impl Iterator<Item = &'k str>) -> Outcome<bool> {
        for key in path {
            let found = self.has(&value, key)?;
            if !found || self.on(Fault::HasPathChecksFirstStep) {
                return Ok(found);
            }
            value = self.attribute(&value, key)?;
        }
        Ok(true)
    }

    fn attribute(&self, value: &Value, key: &str) -> Outcome {
        if let Value::Record(fields) = value {
            return fields.get(key).cloned().ok_or(Failure);
        }
        let entity = self.entity(value.entity()?).ok_or(Failure)?;
        self.load(entity.get(key).ok_or(Failure)?)
    }

    fn tag<'e>(&self, entity: &'e Entity, key: &str) -> Option<&'e PartialValue> {
        let attribute = || entity.get(key).filter(|_| self.on(Fault::TagsIncludeAttributes));
        entity.get_tag(key).or_else(attribute)
    }

    fn entity(&self, uid: &EntityUID) -> Option<&Entity> {
        match self.entities.entity(uid) {
            Dereference::Data(entity) => Some(entity),
            Dereference::NoSuchEntity | Dereference::Residual(_) => None,
        }
    }

    /// Reads entity or context data.
    fn load(&self, data: &PartialValue) -> Outcome {
        match data {
            PartialValue::Value(value) => self.convert(value),
            PartialValue::Residual(_) => Err(Failure),
        }
    }

    fn convert(&self, value: &ast::Value) -> Outcome {
        match &value.value {
            ValueKind::Lit(literal) => Ok(literal.into()),
            ValueKind::Set(items) => {
                let items = items.iter().map(|item| self.convert(item));
                items.collect::<Outcome<_>>().map(Value::Set)
            }
            ValueKind::Record(fields) => fields
                .iter()
                .map(|(key, field)| Ok((key.to_string(), self.convert(field)?)))
                .collect::<Outcome<_>>()
                .map(Value::Record),
            // Built again from its text: a port has one parser for policies and data alike.
            ValueKind::ExtensionValue(_) => self.eval(&RestrictedExpr::from(value.clone()).into()),
        }
    }
}
