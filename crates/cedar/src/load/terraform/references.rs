//! Resolves references to variables, locals, resources and modules, and what follows them.

use std::rc::Rc;
use std::sync::Arc;

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator};
use precedent_base::input::{Source, paths};

use super::configuration::{Declaration, excerpt};
use super::state::{Evaluator, Inputs, Scope};
use super::value::{
    Cause, Outcome, Value, derived_name, invalid, starts_policy, unsupported, without_layout,
    written,
};

type Steps = [Decorated<TraversalOperator>];

impl<'c> Evaluator<'c> {
    pub(crate) fn traverse(&mut self, start: &Expression, steps: &Steps, scope: &Scope) -> Outcome {
        let Expression::Variable(root) = start else {
            let value = self.evaluate(start, scope)?;
            return self.follow(value, steps, scope);
        };
        let root = root.as_str();
        if let Some((_, value, inputs)) = scope.bound.iter().rfind(|(name, ..)| &**name == root) {
            self.inputs.extend(inputs.iter().cloned());
            return self.follow(value.checked()?, steps, scope);
        }
        let length = if root == "data" || root == "ephemeral" { 2 } else { 1 };
        let mut name = root.to_owned();
        for index in 0..length {
            match steps.get(index).map(Decorated::value) {
                Some(TraversalOperator::GetAttr(next)) => name += &format!(".{}", next.as_str()),
                _ => return unsupported(format!("`{name}` is not defined")),
            }
        }
        let value = self.named(scope.module, &name)?;
        self.follow(value, &steps[length..], scope)
    }

    /// The value of a name such as `local.teams` or `aws_iam_role.ops`, evaluated once.
    pub fn named(&mut self, module: usize, name: &str) -> Outcome {
        let address = format!("{}{name}", self.modules[module].prefix);
        match self.named.get(&address) {
            Some(None) => return unsupported(format!("`{address}` refers to itself")),
            Some(Some((result, inputs))) => {
                self.inputs.extend(inputs.iter().cloned());
                return result.clone();
            }
            None => {}
        }
        self.named.insert(address.clone(), None);
        let (result, inputs) = self.tracking(|this| match this.given(&address) {
            Some(value) if !name.starts_with("var.") => Ok(value),
            _ => this.define(module, name),
        });
        let result = result.map_err(|mut failure| {
            if name.starts_with("local.") {
                failure.within.get_or_insert((*address).into());
            }
            failure
        });
        self.named.insert(address, Some((result.clone(), inputs)));
        result
    }

    fn define(&mut self, module: usize, name: &str) -> Outcome {
        let instance = &self.modules[module];
        if let Some(&(source, definition)) =
            name.strip_prefix("local.").and_then(|local| instance.locals.get(local))
        {
            return self.definition(name, definition, &Scope::new(module, source));
        }
        match (name, instance.blocks.get(name).copied()) {
            ("path.root" | "path.cwd", _) => Ok(Value::text(".")),
            ("path.module", _) => {
                Ok(Value::text(paths::relative(&instance.module.folder, &self.configuration.root)))
            }
            ("terraform.workspace", _) => Ok(Value::Unknown(name.into())),
            (_, Some(declaration)) if name.starts_with("var.") => {
                self.variable(module, declaration)
            }
            (_, Some(declaration)) if name.starts_with("output.") => {
                let Some(value) = declaration.argument("value") else { return Ok(Value::Null) };
                self.definition(name, value, &Scope::new(module, declaration.source))
            }
            (_, Some(declaration)) => self.instances(module, declaration),
            (_, None) => unsupported(format!("`{name}` is not declared in this module")),
        }
    }

    /// Evaluates the expression that a name stands for. If it reads input variables, then how it
    /// reads them is part of every choice that depends on the name.
    fn definition(&mut self, name: &str, expression: &Expression, scope: &Scope) -> Outcome {
        let (result, inputs) = self.tracking(|this| this.evaluate(expression, scope));
        let is_collection = matches!(result, Ok(Value::Map(_) | Value::List(_) | Value::Set(_)));
        let is_policy = matches!(&result, Ok(Value::Text(text)) if starts_policy(&text.text));
        if !inputs.is_empty() && !is_collection && !is_policy {
            let text = without_layout(&excerpt(&scope.source, expression));
            self.inputs.insert(format!("{name} = {text}").into());
        }
        result
    }

    /// What the fixture's `variables` give for an address. A list, map or bool is written in HCL.
    pub fn given(&mut self, address: &str) -> Option<Value> {
        let text = self.variables.get(address)?;
        let is_structured =
            text.starts_with(['[', '{']) || ["true", "false", "null"].contains(&text);
        match hcl_edit::parser::parse_expr(text) {
            Ok(parsed) if is_structured && !address.ends_with("json") => {
                let source = Arc::new(Source::new("", text.into()));
                let value = self.evaluate(&parsed, &Scope::new(0, &source));
                Some(
                    value
                        .and_then(|it| it.to_json())
                        .map_or(Value::text(text), |it| Value::from_json(&it, None)),
                )
            }
            _ => Some(Value::text(text)),
        }
    }

    fn variable(&mut self, module: usize, declaration: Declaration<'c>) -> Outcome {
        let (name, scope) = (declaration.label(0), Scope::new(module, declaration.source));
        let address = format!("{}var.{name}", self.modules[module].prefix);
        let declared_type = declaration.argument("type");
        let mut value = None;
        if let Some(call) = self.modules[module].call {
            let call = self.instances[call].clone();
            if let Some(argument) = call.declaration.argument(name) {
                value = Some(self.definition(&address, argument, &call.scope)?);
            }
        } else if let Some(key) =
            [&*address, name].into_iter().find(|it| self.variables.get(it).is_some())
        {
            let is_string = declared_type
                .and_then(Expression::as_variable)
                .is_some_and(|it| it.as_str() == "string");
            value =
                if is_string { self.variables.get(key).map(Value::text) } else { self.given(key) };
        } else {
            self.inputs.insert((*address).into());
            for file in &self.configuration.values {
                if let Some(given) = file.body.get_attribute(name) {
                    value = Some(self.evaluate(&given.value, &Scope::new(module, &file.source))?);
                }
            }
        }
        let is_nullable = declaration.argument("nullable").and_then(Expression::as_bool);
        let value = match (value, declaration.argument("default")) {
            (Some(Value::Null), Some(default)) if is_nullable == Some(false) => {
                self.evaluate(default, &scope)?
            }
            (Some(value), _) => value,
            (None, Some(default)) => self.evaluate(default, &scope)?,
            (None, None) => Value::Unknown(address.into()),
        };
        match declared_type {
            Some(declared) => self.convert(value, declared, &scope),
            None => Ok(value),
        }
    }

    fn follow(&mut self, mut value: Value, steps: &Steps, scope: &Scope) -> Outcome {
        for (index, step) in steps.iter().enumerate() {
            value = match step.value() {
                TraversalOperator::GetAttr(name) => {
                    self.member(&value, &Value::text(name.as_str()))?
                }
                TraversalOperator::LegacyIndex(position) => {
                    self.member(&value, &Value::Number(*position.value() as f64))?
                }
                TraversalOperator::Index(written_key) => {
                    let (key, inputs) = self.tracking(|this| this.evaluate(written_key, scope));
                    let key = key?;
                    self.note_rows(&value, &key, (written_key, inputs), scope);
                    self.member(&value, &key)?
                }
                TraversalOperator::FullSplat(_) => {
                    return self.splat(&value, &steps[index + 1..], scope);
                }
                // The older `.*` takes only the attributes after it.
                TraversalOperator::AttrSplat(_) => {
                    let rest = &steps[index + 1..];
                    let is_index = |step: &Decorated<TraversalOperator>| {
                        matches!(step.value(), TraversalOperator::Index(_))
                    };
                    let (inner, outer) =
                        rest.split_at(rest.iter().position(is_index).unwrap_or(rest.len()));
                    let list = self.splat(&value, inner, scope)?;
                    return self.nested(|this| this.follow(list, outer, scope));
                }
            };
        }
        Ok(value)
    }

    fn splat(&mut self, value: &Value, steps: &Steps, scope: &Scope) -> Outcome {
        let items = match value {
            Value::Null => &[],
            Value::List(_) | Value::Set(_) | Value::Unknown(_) => value.items()?,
            single => std::slice::from_ref(single),
        };
        let mut results = Vec::new();
        for item in items {
            results.push(self.nested(|this| this.follow(item.checked()?, steps, scope))?);
        }
        Ok(Value::list(results))
    }

    /// Records that input variables chose one row of a table, and what the other rows hold.
    pub(crate) fn note_rows(
        &mut self,
        table: &Value,
        key: &Value,
        (written_key, inputs): (&Expression, Inputs),
        scope: &Scope,
    ) {
        if inputs.is_empty() || self.spend(table.size()).is_err() {
            return;
        }
        let (Ok(rows), Ok(key)) = (table.pairs(), key.known_text()) else { return };
        let at = excerpt(&scope.source, written_key);
        let names: Vec<String> = rows.iter().map(|(name, _)| name.describe()).collect();
        let what = format!("[{}] of {}", written(&at), derived_name("a table", &names.concat()));
        let choice = self.choice(scope, &what, at, inputs);
        for (name, (row_key, row)) in names.into_iter().zip(rows) {
            if row_key.known_text().is_ok_and(|it| it == key) {
                choice.used(name);
            } else {
                choice.passed_over(name, row.describe());
            }
        }
    }

    fn member(&mut self, owner: &Value, key: &Value) -> Outcome {
        let found = match owner {
            Value::Map(entries) => entries.get(&*key.known_text()?),
            Value::List(items) => items.get(key.to_index()?),
            Value::Instance(instance) => return self.attribute(*instance, &key.known_text()?),
            Value::Unknown(name) => {
                let address = format!("{name}{}", step(key)?);
                return Ok(self.unknown(address));
            }
            _ => None,
        };
        match found {
            Some(value) => value.checked(),
            None => invalid(format!("this has no element {}", key.describe())),
        }
    }

    fn unknown(&mut self, address: String) -> Value {
        self.given(&address).unwrap_or_else(|| Value::Unknown(address.into()))
    }

    /// An argument that the configuration sets has its value. Any other attribute is unknown.
    fn attribute(&mut self, instance: usize, name: &str) -> Outcome {
        let instance = self.instances[instance].clone();
        let (declaration, address) = (instance.declaration, format!("{}.{name}", instance.address));
        if let Some(value) = self.given(&address) {
            return Ok(value);
        }
        let kind = declaration.block.ident.as_str();
        match (instance.called, declaration.argument(name)) {
            (Some(module), _) => return self.named(module, &format!("output.{name}")),
            (None, Some(argument)) if kind != "module" => {
                match self.evaluate(argument, &instance.scope) {
                    Err(failure) if matches!(failure.cause, Cause::PastLimit(_)) => {
                        return Err(failure);
                    }
                    Ok(Value::Null) | Err(_) => {}
                    Ok(value) => return Ok(value),
                }
            }
            (None, _) => {}
        }
        if let ("local_file", "content", Some(path)) =
            (declaration.label(0), name, declaration.argument("filename"))
        {
            let path = self.evaluate(path, &instance.scope)?;
            return self.file(&path);
        }
        if kind != "resource" {
            self.sources.insert(instance.address, declaration.excerpt());
        }
        Ok(Value::Unknown(Rc::from(address)))
    }
}

/// How a key is written in an address. It has no quotes, since it may end up in a Cedar string.
pub fn step(key: &Value) -> Outcome<String> {
    let text = key.known_text()?;
    if matches!(key, Value::Number(_)) {
        return Ok(format!("[{text}]"));
    }
    if text.chars().all(|letter| letter.is_alphanumeric() || "_-./:".contains(letter)) {
        return Ok(format!(".{text}"));
    }
    Ok(format!(".{}", derived_name("key", &text).replace('#', "-")))
}
