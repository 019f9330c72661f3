//! Expands `for_each`, `count` and `dynamic`, and converts values to their declared types.

use std::rc::Rc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use precedent_base::input::limits;

use super::configuration::{Declaration, excerpt};
use super::references::step;
use super::state::{Evaluator, Instance, ModuleInstance, Scope, name_of};
use super::value::{Cause, Entries, Failure, Outcome, Value, written};

impl<'c> Evaluator<'c> {
    /// One instance, or a list of them under `count`, or a map under `for_each`.
    pub fn instances(&mut self, module: usize, declaration: Declaration<'c>) -> Outcome {
        let scope = Scope::new(module, declaration.source);
        let (count, for_each) = (declaration.argument("count"), declaration.argument("for_each"));
        let Some(repetition) = count.or(for_each) else {
            return self.instance(declaration, None, scope);
        };
        let at = excerpt(declaration.source, repetition);
        let placed = |failure: Failure| Failure { at: failure.at.or(Some(at.clone())), ..failure };
        let (value, inputs) = self.tracking(|this| this.evaluate(repetition, &scope));
        let (value, inputs) = (value?, Rc::new(inputs));
        let (mut list, mut map) = (Vec::new(), Entries::new());
        if count.is_some() {
            for index in 0..value.to_index().map_err(placed)? {
                let index = Value::Number(index as f64);
                let count = Value::map([("index".to_owned(), index.clone())]);
                let scope = scope.with("count", count, &inputs);
                list.push(self.instance(declaration, Some(&index), scope).map_err(placed)?);
            }
        } else {
            let keyed = if let Value::List(items) = &value {
                Value::set(items.to_vec())
            } else {
                Ok(value)
            };
            for (key, value) in keyed.and_then(|it| it.pairs()).map_err(placed)? {
                let scope = scope.with("each", pair(&key, value), &inputs);
                let instance = self.instance(declaration, Some(&key), scope).map_err(placed)?;
                map.insert(key.known_text()?.to_string(), instance);
            }
        }
        if !inputs.is_empty() && list.is_empty() && map.is_empty() {
            let choice = self.choice(&scope, &name_of(declaration), at.clone(), (*inputs).clone());
            choice
                .passed_over("no instance".to_owned(), written(&declaration.excerpt()).to_owned());
        }
        Ok(if count.is_some() { Value::list(list) } else { Value::map(map) })
    }

    fn instance(
        &mut self,
        declaration: Declaration<'c>,
        key: Option<&Value>,
        scope: Scope,
    ) -> Outcome {
        let mut address = format!("{}{}", self.modules[scope.module].prefix, name_of(declaration));
        if let Some(key) = key {
            address += &step(key)?;
        }
        self.spend(address.len())?;
        if self.instances.len() == limits::TERRAFORM_INSTANCES {
            let limit = limits::TERRAFORM_INSTANCES;
            let message = format!("there are more resources and modules than the limit of {limit}");
            return Err(Cause::PastLimit(message).into());
        }
        let (index, mut called) = (self.instances.len(), None);
        if declaration.block.ident.as_str() == "module"
            && let Some(folder) = declaration.local_folder(self.files)
        {
            let module = &self.configuration.modules[&folder];
            self.spend(module.files.iter().map(|file| file.source.size).sum())?;
            called = Some(self.modules.len());
            self.modules.push(ModuleInstance::new(module, format!("{address}."), Some(index)));
        }
        let key = key.map(|key| key.known_text()).transpose()?.map(|key| key.to_string());
        self.instances.push(Instance { declaration, address, key, scope, called });
        Ok(Value::Instance(index))
    }

    /// A block's arguments, and under each kind of nested block the list of them.
    pub fn body(
        &mut self,
        body: &Body,
        is_wanted: &dyn Fn(&str) -> bool,
        scope: &Scope,
    ) -> Outcome {
        let mut entries = Entries::new();
        for argument in body.attributes().filter(|it| is_wanted(it.key.as_str())) {
            let value = self.evaluate(&argument.value, scope).unwrap_or_else(Value::Failed);
            entries.insert(argument.key.as_str().to_owned(), value);
        }
        for block in body.blocks() {
            let dynamic = block.labels.first().filter(|_| block.ident.as_str() == "dynamic");
            let name = dynamic.map_or(block.ident.as_str(), |label| label.as_str());
            let made = match dynamic {
                _ if !is_wanted(name) => continue,
                Some(_) => self.dynamic(block, name, scope),
                None => self.inner_block(block, scope).map(|made| vec![made]),
            };
            let all = entries.entry(name.to_owned()).or_insert_with(|| Value::list([]));
            match (all, made) {
                (Value::List(all), Ok(made)) => Rc::make_mut(all).extend(made),
                (all, Err(failure)) => *all = Value::Failed(failure),
                (_, Ok(_)) => {}
            }
        }
        Ok(Value::map(entries))
    }

    /// A description has no effect, and need not be one that we can evaluate.
    fn inner_block(&mut self, block: &Block, scope: &Scope) -> Outcome {
        self.nested(|this| this.body(&block.body, &|name| name != "description", scope))
    }

    fn dynamic(&mut self, block: &Block, label: &str, scope: &Scope) -> Outcome<Vec<Value>> {
        let argument = |name| block.body.get_attribute(name).map(|it| &it.value);
        let (Some(collection), Some(content)) =
            (argument("for_each"), block.body.get_blocks("content").next())
        else {
            return Ok(Vec::new());
        };
        let iterator = argument("iterator").and_then(Expression::as_variable);
        let iterator = iterator.map_or(label, |name| name.as_str());
        let (collection, inputs) = self.tracking(|this| this.evaluate(collection, scope));
        let (inputs, mut made) = (Rc::new(inputs), Vec::new());
        for (key, value) in collection?.pairs()? {
            let scope = scope.with(iterator, pair(&key, value), &inputs);
            made.push(self.inner_block(content, &scope)?);
        }
        Ok(made)
    }

    /// Converts a variable's value to its `type`, and fills in the defaults of `optional`.
    pub fn convert(&mut self, value: Value, declared: &Expression, scope: &Scope) -> Outcome {
        if let Value::Null | Value::Unknown(_) | Value::Failed(_) | Value::Instance(_) = value {
            return Ok(value);
        }
        let call = match declared {
            Expression::FuncCall(call) => call,
            Expression::Variable(name) => {
                return Ok(match name.as_str() {
                    "string" => Value::Text(value.to_text()?),
                    "number" => value.to_number().map_or(value, Value::Number),
                    "bool" => value.to_bool().map_or(value, Value::Bool),
                    _ => value,
                });
            }
            _ => return Ok(value),
        };
        let Some(inner) = call.args.get(0) else { return Ok(value) };
        match (call.name.name.as_str(), inner) {
            ("optional", _) => self.convert(value, inner, scope),
            (kind @ ("list" | "set"), _) => {
                let items = value.items()?.iter().map(|it| self.convert(it.clone(), inner, scope));
                let items = items.collect::<Outcome<Vec<_>>>()?;
                Ok(if kind == "set" {
                    Value::set(items).unwrap_or_else(Value::Failed)
                } else {
                    Value::list(items)
                })
            }
            ("map", _) => {
                let mut entries = value.entries()?.clone();
                for entry in entries.values_mut() {
                    *entry = self.convert(entry.clone(), inner, scope)?;
                }
                Ok(Value::map(entries))
            }
            ("object", Expression::Object(attributes)) => {
                let (given, mut entries) = (value.entries()?, Entries::new());
                for (name, declared) in attributes {
                    let quoted = name.as_expr().and_then(Expression::as_str);
                    let name = name.as_ident().map(|it| it.as_str()).or(quoted).unwrap_or_default();
                    let optional = declared
                        .expr()
                        .as_func_call()
                        .filter(|it| it.name.name.as_str() == "optional");
                    let value = match (given.get(name), optional.and_then(|it| it.args.get(1))) {
                        (None | Some(Value::Null), Some(default)) => {
                            self.evaluate(default, scope)?
                        }
                        (value, _) => value.cloned().unwrap_or(Value::Null),
                    };
                    entries.insert(name.to_owned(), self.convert(value, declared.expr(), scope)?);
                }
                Ok(Value::map(entries))
            }
            _ => Ok(value),
        }
    }
}

fn pair(key: &Value, value: Value) -> Value {
    Value::map([("key".to_owned(), key.clone()), ("value".to_owned(), value)])
}
