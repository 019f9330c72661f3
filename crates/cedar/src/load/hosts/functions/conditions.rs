//! A template's `Conditions`.

use precedent_base::input::{Code, Node, limits};

use super::{Call, ConditionValue, Resolver};

impl<'d> Resolver<'_, 'd> {
    /// Whether the condition that a node names is true. One that cannot be worked out is an error.
    pub fn holds(&mut self, name: Node<'d>) -> Option<bool> {
        match self.named(name)? {
            ConditionValue::Known(holds) => Some(holds),
            ConditionValue::Unknown(unknown) => {
                let condition = name.raw_text();
                let message = format!(
                    "the condition `{condition}` hangs on `{unknown}`, which only a deployment knows"
                );
                self.problems.error(name, Code::HostUnresolved, message);
                self.problems.help(format!(
                    "under the fixture's `variables`, set `{unknown}`, or `{condition}` to `true` or `false`"
                ));
                None
            }
        }
    }

    fn named(&mut self, node: Node<'d>) -> Option<ConditionValue> {
        let name = self.problems.text(node, "the name of a condition")?;
        if let Some(truth) = self.decided.get(name) {
            return truth.clone();
        }
        // A parameter may have the same name, and then the variable is for that.
        if !self.parameters.contains_key(name)
            && let Some(value) = self.variables.get(name)
        {
            let message =
                format!("the variable `{name}` is a condition, so it must be `true` or `false`");
            let holds = value.parse().ok();
            return holds
                .map(ConditionValue::Known)
                .or_else(|| self.problems.fail(node, Code::ValueInvalid, message));
        }
        let Some(&definition) = self.conditions.get(name) else {
            self.problems.error(node, Code::HostInvalid, format!("there is no condition `{name}`"));
            self.problems.suggest(name, self.conditions.keys());
            return None;
        };
        if self.depth >= limits::CONDITION_DEPTH {
            let limit = limits::CONDITION_DEPTH;
            let message = format!(
                "conditions name each other in a circle, or deeper than the limit of {limit}"
            );
            self.decided.insert(name, None);
            return self.problems.fail(node, Code::LimitExceeded, message);
        }
        self.depth += 1;
        let truth = self.truth(definition);
        self.depth -= 1;
        self.decided.insert(name, truth.clone());
        truth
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
