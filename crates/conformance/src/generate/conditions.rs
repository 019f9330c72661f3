//! Conditions whose result flips if an engine computes a wrong value inside them.

use precedent_cedar::official::{Literal, Value, ValueKind};

use super::author::Author;
use super::expressions::{DATETIME, DURATION, has_optional};
use super::schema::{Field, GROUP, Type};
use super::variants::is_identifier;
use crate::operators::{self, CONSTRUCTORS};

const ADDRESS: Type = Type::Extension("ip");
const DECIMAL: Type = Type::Extension("decimal");

impl Author<'_, '_> {
    /// A condition, preceded by the `has` guards that its optional attributes and tags need.
    pub(super) fn guarded_condition(&mut self, depth: usize) -> String {
        let outer = std::mem::take(&mut self.guards);
        let condition = self.condition(depth);
        let mut guards = std::mem::replace(&mut self.guards, outer);
        guards.dedup();
        let guards = guards.join(" && ");
        let joins_by_and = self.rng.chance(75);
        if guards.is_empty() {
            condition
        } else if joins_by_and {
            format!("{guards} && ({condition})")
        } else {
            format!("if {guards} then {condition} else {}", self.rng.chance(50))
        }
    }

    pub(super) fn condition(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        if self.make_mistake(12) || self.is_error_heavy && self.rng.chance(65) {
            return if self.rng.chance(60) { self.misuse() } else { self.bad_literal() };
        }
        match self.rng.below(if depth == 0 { 34 } else { 39 }) {
            0..=6 => self.value_check(inner),
            7..=11 => self.equality(inner),
            12..=15 => self.ordering(inner),
            16..=18 => self.pattern(),
            19..=22 => self.set_test(inner),
            23..=25 => self.address_test(),
            26..=29 if !self.schema.entity_types.is_empty() => self.membership(inner),
            30..=33 => self.presence(),
            26..=29 => self.value_check(inner),
            _ => self.logic(inner),
        }
    }

    fn bad_literal(&mut self) -> String {
        let constructor = self.rng.pick(&CONSTRUCTORS);
        let text = self.rng.bad_argument(constructor);
        let argument = self.rng.string(&text);
        format!("{constructor}({argument}) != {}", self.constant(&Type::Extension(constructor)))
    }

    /// Any operator, on operands of any type.
    fn misuse(&mut self) -> String {
        let operator =
            self.rng.any(operators::all().chain(["&&", "||", "&&", "||"])).unwrap_or("==");
        let [first, second] = [(); 2].map(|()| {
            let is_lazy = matches!(operator, "&&" | "||") && self.rng.chance(50);
            let of = if is_lazy { Type::Bool } else { self.any_type() };
            self.receiver(&of, 0)
        });
        let used = match operator {
            "if" => format!("if {first} then {second} else {second}"),
            "!" | "unary -" => format!("{}{first}", operator.trim_start_matches("unary ")),
            "is" => format!("{first} is {}", self.type_name()),
            "is in" => format!("{first} is {} in {second}", self.type_name()),
            "has" | "like" => format!("{first} {operator} \"a\""),
            "." => format!("{first}.a"),
            "[]" => format!("[{first}, {second}].isEmpty()"),
            "{}" | "unless" => return first,
            _ if CONSTRUCTORS.contains(&operator) => format!("{operator}({first})"),
            _ if operator.len() <= 2 => format!("{first} {operator} {second}"),
            _ if operator.starts_with("to")
                || operator.starts_with("is") && operator != "isInRange" =>
            {
                format!("{first}.{operator}()")
            }
            _ => format!("{first}.{operator}({second})"),
        };
        format!("({used}) != {}", self.rng.word("false 0"))
    }

    /// Compares a computed value with its expected result, written so that an engine's bug cannot
    /// affect both sides.
    fn value_check(&mut self, depth: usize) -> String {
        let of = self.rng.pick_from(&[Type::Long, Type::Long, DATETIME, DURATION]).clone();
        let computed = if of != Type::Long && self.rng.chance(45) {
            self.constant(&of)
        } else {
            self.computed(&of, depth)
        };
        let number = match of {
            DATETIME => {
                format!("{computed}.durationSince(datetime(\"1970-01-01\")).toMilliseconds()")
            }
            DURATION => format!("{computed}.toMilliseconds()"),
            _ => computed,
        };
        format!("{number} == {}", self.value_of(&number).unwrap_or(0i64.into()))
    }

    /// A second operand: mostly one that is equal to the first, or nearly.
    fn counterpart(&mut self, first: Option<Value>, of: &Type, depth: usize) -> String {
        let first = match first {
            Some(first) if !has_optional(of) && self.rng.chance(70) => first,
            _ => return self.expression(of, depth),
        };
        let value =
            if self.rng.chance(50) { self.rng.equal_value(&first) } else { self.rng.near(&first) };
        if self.would_validate(&value) || self.make_mistake(50) {
            self.rng.spelt(&value)
        } else {
            self.constant(of)
        }
    }

    /// Strict validation refuses `[]`, and an id that an enumeration does not list.
    fn would_validate(&self, value: &Value) -> bool {
        match &value.value {
            ValueKind::Set(members) => {
                !members.is_empty() && members.iter().all(|it| self.would_validate(it))
            }
            ValueKind::Record(fields) => fields.values().all(|it| self.would_validate(it)),
            ValueKind::Lit(Literal::EntityUID(uid)) => {
                let own = self.schema.entity_types.iter().find(|it| it.name == *uid.entity_type());
                own.is_none_or(|entity_type| !entity_type.is_enum || entity_type.uids.contains(uid))
            }
            _ => true,
        }
    }

    fn pair(&mut self, of: &Type, depth: usize) -> [String; 2] {
        let first = self.receiver(of, depth);
        let second = self.counterpart(self.value_of(&first), of, depth);
        [first, second]
    }

    fn equality(&mut self, depth: usize) -> String {
        let of = self.any_type();
        let [first, mut second] = self.pair(&of, depth);
        // The same id under another type.
        if matches!(of, Type::Entity(_))
            && second.ends_with('"')
            && self.rng.chance(30)
            && let Some((_, id)) = second.split_once("::\"")
            && let Some(entity_type) =
                self.rng.any(self.schema.entity_types.iter().filter(|it| !it.is_enum))
        {
            second = format!("{}::\"{id}", entity_type.name);
        }
        if matches!(of, Type::Record(_))
            && second.starts_with('{')
            && second.len() > 2
            && self.make_mistake(60)
        {
            second.insert_str(1, "extra: 0, ");
        }
        let sides = self.rng.shuffled([first, second]);
        sides.join(self.rng.pick(&[" == ", " == ", " != "]))
    }

    fn ordering(&mut self, depth: usize) -> String {
        let choices = [Type::Long, Type::Long, DATETIME, DURATION, DECIMAL, DECIMAL];
        let of = if self.make_mistake(20) {
            self.any_type()
        } else {
            self.rng.pick_from(&choices).clone()
        };
        let [first, second] = self.pair(&of, depth);
        if (of == DECIMAL) != self.make_mistake(10) {
            let method = self.rng.word("lessThan lessThanOrEqual greaterThan greaterThanOrEqual");
            return format!("{first}.{method}({second})");
        }
        format!("{first} {} {second}", self.rng.word("< <= > >="))
    }

    fn pattern(&mut self) -> String {
        let subject = self.expression(&Type::String, 0);
        let text = match self.value_of(&subject).map(|it| it.value) {
            Some(ValueKind::Lit(Literal::String(text))) if self.rng.chance(50) => text.to_string(),
            Some(ValueKind::Lit(Literal::String(text))) if self.rng.chance(75) => {
                self.rng.near_text(&text)
            }
            _ => self.rng.text(),
        };
        let wildness = self.rng.pick(&[0, 20, 20, 50]);
        let mut pattern = String::new();
        for letter in text.chars().map(Some).chain([None]) {
            let is_wild = self.rng.chance(wildness);
            if is_wild {
                pattern += self.rng.pick(&["*", "*", "*", "**"]);
            }
            match letter {
                None => {}
                // The wildcard stands for the letter.
                Some(_) if is_wild && !self.rng.chance(40) => {}
                Some('*') => pattern += "\\*",
                Some(letter) => pattern += &self.rng.escaped(&letter.to_string()),
            }
        }
        format!("{subject} like \"{pattern}\"")
    }

    fn set_test(&mut self, depth: usize) -> String {
        let stored =
            if self.rng.chance(40) { self.path(|of| matches!(of, Type::Set(_))) } else { None };
        let member = match stored.as_ref().map(|path| &path.of) {
            Some(Type::Set(member)) => Type::clone(member),
            _ => self.schema.any_type(&mut self.rng, 1),
        };
        let of = Type::Set(member.clone().into());
        let set = match stored {
            Some(path) => self.follow(path),
            None if has_optional(&member) => return self.equality(depth),
            None => self.receiver(&of, depth),
        };
        let value = self.value_of(&set);
        let methods = "contains contains containsAll containsAll containsAny containsAny isEmpty";
        match self.rng.word(methods) {
            "isEmpty" => format!("{set}.isEmpty()"),
            "contains" => {
                let one = match value.map(|it| it.value) {
                    Some(ValueKind::Set(members)) => self.rng.any(members.iter().cloned()),
                    _ => None,
                };
                format!("{set}.contains({})", self.counterpart(one, &member, depth))
            }
            method => {
                let other = self.counterpart(value, &of, depth);
                let is_swapped = other.starts_with('[') && self.rng.chance(50);
                let [receiver, argument] = if is_swapped { [other, set] } else { [set, other] };
                format!("{receiver}.{method}({argument})")
            }
        }
    }

    fn address_test(&mut self) -> String {
        if self.rng.chance(50) {
            let method =
                self.rng.word("isIpv4 isIpv6 isLoopback isLoopback isMulticast isMulticast");
            return self.method(&ADDRESS, method, &[], 0);
        }
        let [first, second] = self.pair(&ADDRESS, 0);
        format!("{first}.isInRange({second})")
    }

    fn membership(&mut self, depth: usize) -> String {
        let own = Type::Entity(self.rng.below(self.schema.entity_types.len()));
        let group = Type::Entity(self.rng.below(6).min(GROUP));
        let is_variable = self.rng.chance(50);
        self.reads_request |= is_variable;
        let member = if is_variable {
            self.rng.word("principal resource action").to_owned()
        } else {
            self.expression(&own, depth)
        };
        let groups = match (member.as_str(), self.rng.below(8)) {
            ("action", 0..=4) => self.action(),
            ("action", _) => format!("[{}, {}]", self.action(), self.action()),
            _ if self.make_mistake(30) => {
                let stray = self.schema.any_type(&mut self.rng, 0);
                let members = [self.constant(&group), self.constant(&stray), member.clone()];
                format!("[{}]", self.rng.shuffled(members)[1..].join(", "))
            }
            (_, 0) => member.clone(),
            (_, 1..=3) => self.expression(&Type::Set(group.into()), depth),
            _ => self.expression(&group, depth),
        };
        match self.rng.below(6) {
            0 => format!("{member} is {}", self.type_name()),
            1 => format!("{member} is {} in {groups}", self.type_name()),
            _ => format!("{member} in {groups}"),
        }
    }

    /// `has`, with a name or a path, and `hasTag`.
    fn presence(&mut self) -> String {
        let path = self.path(|of| matches!(of, Type::Entity(_) | Type::Record(_)));
        let (owner, of) = match path {
            Some(path) if !self.make_mistake(10) => (self.follow(path.clone()), path.of),
            _ => {
                let fields = ["a", "b"].map(|name| Field {
                    name,
                    of: self.schema.any_type(&mut self.rng, 1),
                    is_required: true,
                });
                let of = Type::Record(fields.into());
                (self.receiver(&of, 1), of)
            }
        };
        let asks_for_tag =
            if matches!(of, Type::Entity(_)) { self.rng.chance(35) } else { self.make_mistake(20) };
        if asks_for_tag { self.has_tag(&owner, &of) } else { self.has_attribute(&owner, of) }
    }

    fn has_tag(&mut self, owner: &str, of: &Type) -> String {
        let tags = if let Type::Entity(entity_type) = of {
            self.schema.tag_names(*entity_type)
        } else {
            ["a", "team"]
        };
        let tag = self.rng.pick(&tags);
        let key = if self.rng.chance(80) {
            self.rng.string(tag)
        } else {
            self.expression(&Type::String, 0)
        };
        if self.make_mistake(50) {
            format!("{owner}.getTag({key}) == {owner}.getTag({key})")
        } else {
            format!("{owner}.hasTag({key})")
        }
    }

    fn has_attribute(&mut self, owner: &str, mut of: Type) -> String {
        let mut names = Vec::new();
        while names.len() < 3 && (names.is_empty() || self.rng.chance(70)) {
            let declared = match self.rng.any(self.fields(&of)) {
                Some(field) if self.rng.chance(85) => Some(field),
                _ => None,
            };
            let undeclared = self.rng.pick(&["team", "constructor", "length"]);
            names.push(declared.as_ref().map_or(undeclared, |field| field.name));
            of = declared.map_or(Type::Bool, |field| field.of);
            if !matches!(of, Type::Entity(_) | Type::Record(_)) && !self.make_mistake(20) {
                break;
            }
        }
        let path = if names.iter().all(|name| is_identifier(name)) {
            names.join(".")
        } else {
            self.rng.key(names[0])
        };
        format!("{owner} has {path}")
    }

    fn logic(&mut self, depth: usize) -> String {
        let [first, second, third] = [(); 3].map(|()| self.logical_operand(depth));
        match self.rng.below(9) {
            0 => format!("{}{first}", self.rng.word("! ! !! !!!")),
            1 | 2 => format!("if {first} then {second} else {third}"),
            3 => format!(
                "{first} {} {second} {} {third}",
                self.rng.word("&& ||"),
                self.rng.word("&& ||")
            ),
            4 if self.make_mistake(100) => first,
            _ => format!("{first} {} {second}", self.rng.word("&& ||")),
        }
    }

    /// Sometimes an expression that fails, which reveals whether the engine evaluated it.
    fn logical_operand(&mut self, depth: usize) -> String {
        match self.rng.below(10) {
            _ if self.make_mistake(20) => {
                let of = self.rng.pick_from(&[Type::Long, Type::String, DECIMAL]).clone();
                format!("({})", self.constant(&of))
            }
            0 | 1 => format!("({} * {} > 0)", i64::MAX, self.rng.between(2, 9)),
            2 => self.rng.chance(50).to_string(),
            _ => format!("({})", self.guarded_condition(depth)),
        }
    }
}
