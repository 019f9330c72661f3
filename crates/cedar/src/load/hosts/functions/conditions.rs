//! A template's `Conditions`.

use precedent_base::input::{Code, Node, limits};

use super::{Call, Resolver};

/// What a named condition came to.
#[derive(Clone, Debug)]
pub(super) struct Decided {
    value: ConditionValue,
    /// Whether it could come to something else in another deployment.
    may_differ: bool,
}

/// The value of a condition.
#[derive(Clone, Debug, PartialEq, Eq)]
enum ConditionValue {
    Known(bool),
    /// It depends on this name, which only a deployment knows.
    Unknown(String),
}

impl<'d> Resolver<'_, 'd> {
    /// Whether the condition that a node names is true. One that cannot be worked out is an error.
    pub fn holds(&mut self, name: Node<'d>) -> Option<bool> {
        match self.named(name)? {
            ConditionValue::Known(holds) => Some(holds),
            ConditionValue::Unknown(unknown) => {
                let condition = name.raw_text();
                let message = format!(
                    "the condition `{condition}` depends on `{unknown}`, which only a deployment knows"
                );
                let help = format!(
                    "under the fixture's `variables`, set `{unknown}`, or `{condition}` to `true` or `false`"
                );
                self.problems.fail_with_help(name, Code::HostUnresolved, message, help)
            }
        }
    }

    fn named(&mut self, node: Node<'d>) -> Option<ConditionValue> {
        let name = self.problems.text(node, "the name of a condition")?;
        if !self.stack().decided.contains_key(name) {
            let decided = self.decide(name, node);
            self.stacks[self.current].decided.insert(name, decided);
        }
        let Decided { value, may_differ } = self.stack().decided.get(name)?.clone()?;
        if may_differ {
            self.choices.push(format!("{} {value:?}", self.qualified(name)));
            self.depend_on_condition(name);
        }
        Some(value)
    }

    fn decide(&mut self, name: &'d str, node: Node<'d>) -> Option<Decided> {
        // A parameter may have the same name, and then the variable is for that.
        if !self.is_parameter(name)
            && let Some(value) = self.variables.get(name)
        {
            let Ok(holds) = value.parse() else {
                let message = format!(
                    "the variable `{name}` is a condition, so it must be `true` or `false`"
                );
                return self.problems.fail(node, Code::ValueInvalid, message);
            };
            self.settings.insert(name.to_owned(), value.to_owned());
            return Some(Decided { value: ConditionValue::Known(holds), may_differ: true });
        }
        let Some(&definition) = self.stack().conditions.get(name) else {
            self.problems.error(node, Code::HostInvalid, format!("there is no condition `{name}`"));
            self.problems.suggest(name, self.stacks[self.current].conditions.keys());
            return None;
        };
        if self.condition_depth >= limits::CONDITION_DEPTH {
            let limit = limits::CONDITION_DEPTH;
            let message = format!(
                "conditions refer to each other in a cycle, or are nested deeper than the limit of {limit}"
            );
            return self.problems.fail(node, Code::LimitExceeded, message);
        }
        let before = self.choices.len();
        self.condition_depth += 1;
        let value = self.truth(definition);
        self.condition_depth -= 1;
        let may_differ = self.choices.len() > before;
        self.choices.truncate(before);
        Some(Decided { value: value?, may_differ })
    }

    fn truth(&mut self, node: Node<'d>) -> Option<ConditionValue> {
        let Some(call) = Call::of(node) else {
            let holds = node.raw_text().parse().ok().map(ConditionValue::Known);
            return holds.or_else(|| self.problems.wrong_type(node, "a condition", "a function"));
        };
        match call.name {
            "Condition" => self.named(call.argument),
            "Not" => {
                let [operand] = self.arguments(call)?;
                Some(match self.truth(operand)? {
                    ConditionValue::Known(holds) => ConditionValue::Known(!holds),
                    unknown => unknown,
                })
            }
            "Equals" => {
                let [left, right] = self.arguments(call)?;
                Some(match (self.text_or_unknown(left)?, self.text_or_unknown(right)?) {
                    (Ok(left), Ok(right)) => ConditionValue::Known(left == right),
                    (Err(name), _) | (_, Err(name)) => ConditionValue::Unknown(name),
                })
            }
            "And" | "Or" if call.argument.items().next().is_none() => self.misused(call),
            "And" | "Or" => {
                let decisive = ConditionValue::Known(call.name == "Or");
                let mut result = ConditionValue::Known(call.name == "And");
                for operand in call.argument.items() {
                    match self.truth(operand)? {
                        truth if truth == decisive => return Some(truth),
                        unknown @ ConditionValue::Unknown(_) => result = unknown,
                        ConditionValue::Known(_) => {}
                    }
                }
                Some(result)
            }
            _ => self.unsupported(call),
        }
    }
}
