//! Evaluates HCL's expressions.

use std::rc::Rc;

use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Conditional, Expression, ForExpr, FuncCall, Object, ObjectKey,
    UnaryOperator,
};

use super::configuration::excerpt;
use super::functions;
use super::state::{Evaluator, Inputs, Scope};
use super::value::{
    Cause, Entries, Failure, Outcome, Text, Value, derived_name, invalid, unsupported, written,
};

impl Evaluator<'_> {
    pub fn evaluate(&mut self, expression: &Expression, scope: &Scope) -> Outcome {
        let result = self.nested(|this| this.evaluate_form(expression, scope));
        result.map_err(|failure| Failure {
            at: failure.at.or_else(|| Some(excerpt(&scope.source, expression))),
            ..failure
        })
    }

    /// An element of a list or map, whose failure matters only if it is read.
    pub fn element(&mut self, expression: &Expression, scope: &Scope) -> Outcome {
        match self.evaluate(expression, scope) {
            Err(failure) if !matches!(failure.cause, Cause::Invalid(_) | Cause::PastLimit(_)) => {
                Ok(Value::Failed(failure))
            }
            result => result,
        }
    }

    fn evaluate_form(&mut self, expression: &Expression, scope: &Scope) -> Outcome {
        let origin = || excerpt(&scope.source, expression);
        let made = match expression {
            Expression::Null(_) => Value::Null,
            Expression::Bool(truth) => Value::Bool(*truth.value()),
            Expression::Number(number) => {
                Value::number(number.value().as_f64().unwrap_or(f64::NAN))?
            }
            Expression::String(text) => {
                Value::Text(Text { text: text.as_str().into(), origin: Some(origin()) })
            }
            Expression::Array(items) => {
                let items = items.iter().map(|item| self.element(item, scope));
                Value::list(items.collect::<Outcome<Vec<_>>>()?)
            }
            Expression::Object(object) => self.object(object, scope)?,
            Expression::StringTemplate(template) => self.template(template, origin(), scope)?,
            Expression::HeredocTemplate(it) => self.template(&it.template, origin(), scope)?,
            Expression::ForExpr(repetition) => self.repeat(repetition, scope)?,
            Expression::FuncCall(call) => self.call(call, scope)?,
            Expression::BinaryOp(operation) => self.binary(operation, scope)?,
            Expression::UnaryOp(operation) => {
                let operand = self.evaluate(&operation.expr, scope)?;
                match operation.operator.value() {
                    UnaryOperator::Not => Value::Bool(!operand.to_bool()?),
                    UnaryOperator::Neg => Value::Number(0.0 - operand.to_number()?),
                }
            }
            Expression::Parenthesis(inner) => return self.evaluate(inner.inner(), scope),
            Expression::Conditional(conditional) => return self.conditional(conditional, scope),
            Expression::Variable(_) => return self.traverse(expression, &[], scope),
            Expression::Traversal(it) => return self.traverse(&it.expr, &it.operators, scope),
        };
        self.spend(made.size())?;
        Ok(made)
    }

    fn object(&mut self, object: &Object, scope: &Scope) -> Outcome {
        let mut entries = Entries::new();
        for (key, value) in object {
            let key = match key {
                ObjectKey::Ident(name) => name.as_str().to_owned(),
                ObjectKey::Expression(key) => self.evaluate(key, scope)?.known_text()?.to_string(),
            };
            entries.insert(key, self.element(value.expr(), scope)?);
        }
        Ok(Value::map(entries))
    }

    /// The truth of a condition, and the inputs that it depends on.
    pub fn condition(&mut self, test: &Expression, scope: &Scope) -> Outcome<(bool, Inputs)> {
        let (value, inputs) = self.tracking(|this| this.evaluate(test, scope));
        let at = || Some(excerpt(&scope.source, test));
        Ok((value?.to_bool().map_err(|it| Failure { at: it.at.or_else(at), ..it })?, inputs))
    }

    /// Records that input variables chose one branch, and what the other one would have given.
    pub(crate) fn note_branch(
        &mut self,
        test: &Expression,
        (truth, inputs): (bool, Inputs),
        scope: &Scope,
        other: impl FnOnce(&mut Self) -> Outcome,
    ) {
        if inputs.is_empty() {
            return;
        }
        let other = other(self).unwrap_or_else(Value::Failed).describe();
        let at = excerpt(&scope.source, test);
        let choice = self.choice(scope, written(&at), at.clone(), inputs);
        choice.used(truth.to_string());
        choice.passed_over((!truth).to_string(), other);
    }

    fn conditional(&mut self, conditional: &Conditional, scope: &Scope) -> Outcome {
        let Conditional { cond_expr, true_expr, false_expr, .. } = conditional;
        let condition = self.condition(cond_expr, scope)?;
        let (taken, other) =
            if condition.0 { (true_expr, false_expr) } else { (false_expr, true_expr) };
        self.note_branch(cond_expr, condition, scope, |this| this.evaluate(other, scope));
        self.evaluate(taken, scope)
    }

    /// A scope for each round of a `for`.
    pub fn rounds(
        &mut self,
        (key_name, value_name): (Option<&str>, &str),
        collection: &Expression,
        scope: &Scope,
    ) -> Outcome<Vec<Scope>> {
        let (collection, inputs) = self.tracking(|this| this.evaluate(collection, scope));
        let (inputs, mut rounds) = (Rc::new(inputs), Vec::new());
        for (key, value) in collection?.pairs()? {
            let round = scope.with(value_name, value, &inputs);
            rounds.push(match key_name {
                Some(name) => round.with(name, key, &inputs),
                None => round,
            });
        }
        Ok(rounds)
    }

    fn repeat(&mut self, repetition: &ForExpr, scope: &Scope) -> Outcome {
        let intro = &repetition.intro;
        let names = (intro.key_var.as_ref().map(|it| it.as_str()), intro.value_var.as_str());
        let (mut items, mut entries) = (Vec::new(), Entries::new());
        for round in self.rounds(names, &intro.collection_expr, scope)? {
            if let Some(filter) = &repetition.cond {
                let (is_kept, inputs) = self.condition(&filter.expr, &round)?;
                if !inputs.is_empty() {
                    self.note_filter(repetition, &filter.expr, (is_kept, inputs), &round);
                }
                if !is_kept {
                    continue;
                }
            }
            let value = self.element(&repetition.value_expr, &round)?;
            let Some(key) = &repetition.key_expr else {
                items.push(value);
                continue;
            };
            let key = self.evaluate(key, &round)?.known_text()?.to_string();
            if repetition.grouping {
                if let Value::List(group) = entries.entry(key).or_insert_with(|| Value::list([])) {
                    Rc::make_mut(group).push(value);
                }
            } else if entries.insert(key, value).is_some() {
                return invalid("two items of this `for` have the same key");
            }
        }
        Ok(if repetition.key_expr.is_some() { Value::map(entries) } else { Value::list(items) })
    }

    /// Records an item that a `for` leaves out because of an input variable.
    fn note_filter(
        &mut self,
        repetition: &ForExpr,
        test: &Expression,
        (is_kept, inputs): (bool, Inputs),
        round: &Scope,
    ) {
        let mut left_out = None;
        if !is_kept {
            let item = self.evaluate(&repetition.value_expr, round);
            left_out = Some(item.unwrap_or_else(Value::Failed).describe());
        }
        let at = excerpt(&round.source, test);
        let choice = self.choice(round, &format!("if {}", written(&at)), at.clone(), inputs);
        if let Some(item) = left_out {
            choice.passed_over("left out".to_owned(), item);
        }
    }

    fn binary(&mut self, operation: &BinaryOp, scope: &Scope) -> Outcome {
        use BinaryOperator as Op;
        let operator = *operation.operator.value();
        let left = self.evaluate(&operation.lhs_expr, scope);
        let right = self.evaluate(&operation.rhs_expr, scope);
        if let Op::And | Op::Or = operator {
            // One operand that decides the result is enough.
            let deciding = operator == Op::Or;
            let [left, right] = [left, right].map(|operand| operand?.to_bool());
            let decides =
                |operand: &Outcome<bool>| operand.as_ref().is_ok_and(|it| *it == deciding);
            if decides(&left) || decides(&right) {
                return Ok(Value::Bool(deciding));
            }
            return left.and(right).map(Value::Bool);
        }
        let (left, right) = (left?, right?);
        if let Op::Eq | Op::NotEq = operator {
            return Ok(Value::Bool(left.equals(&right)? == (operator == Op::Eq)));
        }
        let (left, right) = (left.to_number()?, right.to_number()?);
        match operator {
            Op::Less => Ok(Value::Bool(left < right)),
            Op::LessEq => Ok(Value::Bool(left <= right)),
            Op::Greater => Ok(Value::Bool(left > right)),
            Op::GreaterEq => Ok(Value::Bool(left >= right)),
            Op::Plus => Value::number(left + right),
            Op::Minus => Value::number(left - right),
            Op::Mul => Value::number(left * right),
            Op::Div => Value::number(left / right),
            _ => Value::number(left % right),
        }
    }

    fn call(&mut self, call: &FuncCall, scope: &Scope) -> Outcome {
        let name = call.name.name.as_str();
        if call.name.is_namespaced() {
            return unsupported(format!("the provider's function `{name}` is not supported"));
        }
        if name == "try" || name == "can" {
            return self.attempt(name, call, scope);
        }
        let (mut arguments, mut last_inputs) = (Vec::new(), Vec::new());
        for argument in call.args.iter() {
            let (value, inputs) = self.tracking(|this| this.evaluate(argument, scope));
            arguments.push(value?);
            last_inputs.push(inputs);
        }
        if let ("lookup" | "element", [rows, key, ..], Some(written_key)) =
            (name, &arguments[..], call.args.get(1))
        {
            self.note_rows(rows, key, (written_key, last_inputs.swap_remove(1)), scope);
        }
        if call.args.expand_final()
            && let Some(last) = arguments.pop()
        {
            arguments.extend(last.items()?.iter().cloned());
        }
        let result = match self.call_on_files(name, &arguments, scope) {
            Some(result) => result,
            None => functions::call(name, &arguments),
        };
        match result {
            Ok(Value::Text(Text { text, origin: None })) => {
                Ok(Value::Text(Text { text, origin: Some(excerpt(&scope.source, call)) }))
            }
            // What a pure function makes of an unknown value is one more unknown value.
            Err(Failure { cause: Cause::Unknown(unknown), at: None, .. })
                if !name.contains("file") =>
            {
                let applied = format!("{name}{}", Value::list(arguments).describe());
                Ok(Value::Unknown(derived_name(&unknown, &applied).into()))
            }
            result => result?.checked(),
        }
    }

    /// `try` and `can` catch only what Terraform itself would fail on.
    fn attempt(&mut self, name: &str, call: &FuncCall, scope: &Scope) -> Outcome {
        for argument in call.args.iter() {
            match self.evaluate(argument, scope) {
                Err(Failure { cause: Cause::Invalid(_), .. }) => {}
                Ok(Value::Unknown(unknown)) if name == "can" => {
                    return Err(Cause::Unknown(unknown).into());
                }
                Ok(_) if name == "can" => return Ok(Value::Bool(true)),
                result => return result,
            }
        }
        if name == "can" {
            Ok(Value::Bool(false))
        } else {
            invalid("every argument of `try` fails")
        }
    }
}
