//! Expressions of a given type. Each can be used as an operand without parentheses.

use super::author::Author;
use super::schema::{Field, Type};
use super::variants::is_identifier;

pub(super) const DATETIME: Type = Type::Extension("datetime");
pub(super) const DURATION: Type = Type::Extension("duration");

/// A way to reach a value from a variable or an entity.
#[derive(Clone, Debug)]
pub(super) struct Path {
    pub(super) text: String,
    pub(super) of: Type,
    guards: Vec<String>,
    from_request: bool,
}

impl Author<'_, '_> {
    pub(super) fn any_type(&mut self) -> Type {
        if self.rng.chance(55)
            && let Some(path) = self.path(|_| true)
        {
            return path.of;
        }
        self.schema.any_type(&mut self.rng, 2)
    }

    pub(super) fn expression(&mut self, of: &Type, depth: usize) -> String {
        if self.make_mistake(12) {
            let other = self.schema.any_type(&mut self.rng, 1);
            return self.expression(&other, 0);
        }
        // Under strict validation, a record literal never has a type with optional attributes.
        let must_be_read = has_optional(of);
        if (must_be_read || self.rng.chance(60))
            && let Some(path) = self.path(|it| it == of)
        {
            return self.follow(path);
        }
        if depth == 0 || self.rng.chance(35) {
            return self.constant(of);
        }
        match self.rng.below(12) {
            0 => {
                let test = self.guarded_condition(depth - 1);
                let [then, otherwise] = [(); 2].map(|()| self.expression(of, depth - 1));
                format!("(if {test} then {then} else {otherwise})")
            }
            1 => {
                let name = self.rng.pick(&["a", "two words"]);
                let other = self.expression(&Type::Long, depth - 1);
                let key = self.rng.key(name);
                let value = self.expression(of, depth - 1);
                self.access(&format!("{{other: {other}, {key}: {value}}}"), name)
            }
            _ => self.computed(of, depth - 1),
        }
    }

    /// The result of an operator, where the type has one.
    pub(super) fn computed(&mut self, of: &Type, depth: usize) -> String {
        match (of, self.rng.below(10)) {
            (Type::Bool, _) => format!("({})", self.condition(depth)),
            (Type::Long, 0) => format!("(-({}))", self.expression(of, depth)),
            (Type::Long, 1..=3) => {
                let unit = self.rng.word("toMilliseconds toSeconds toMinutes toHours toDays");
                self.method(&DURATION, unit, &[], depth)
            }
            (Type::Long, _) => {
                // Without brackets, three operands show precedence and associativity.
                let mut chain = self.expression(of, depth);
                for _ in 0..self.rng.pick(&[1, 1, 1, 2]) {
                    chain += &format!(" {} {}", self.rng.word("+ - *"), self.expression(of, 0));
                }
                format!("({chain})")
            }
            (&DATETIME, 0..=4) => self.method(of, "offset", &[DURATION], depth),
            (&DATETIME, _) => self.method(of, "toDate", &[], depth),
            (&DURATION, 0..=4) => self.method(&DATETIME, "durationSince", &[DATETIME], depth),
            (&DURATION, _) => self.method(&DATETIME, "toTime", &[], depth),
            (Type::Set(member), _) if !has_optional(member) => {
                let members = (0..self.rng.between(1, 3)).map(|_| self.expression(member, depth));
                format!("[{}]", members.collect::<Vec<_>>().join(", "))
            }
            (Type::Record(fields), _) => {
                let fields = self.rng.shuffled(fields).into_iter();
                let fields = fields.map(|it| {
                    format!("{}: {}", self.rng.key(it.name), self.expression(&it.of, depth))
                });
                format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
            _ => self.constant(of),
        }
    }

    /// A call of an extension method.
    pub(super) fn method(
        &mut self,
        receiver: &Type,
        name: &str,
        parameters: &[Type],
        depth: usize,
    ) -> String {
        let receiver = self.receiver(receiver, depth);
        let mut arguments: Vec<String> =
            parameters.iter().map(|it| self.expression(it, depth)).collect();
        // One argument too many, or too few.
        if self.make_mistake(10) {
            if arguments.is_empty() {
                arguments.push(receiver.clone());
            } else {
                arguments.pop();
            }
        }
        format!("{receiver}.{name}({})", arguments.join(", "))
    }

    /// An expression that a `.` can follow.
    pub(super) fn receiver(&mut self, of: &Type, depth: usize) -> String {
        let text = self.expression(of, depth);
        if text.starts_with('-') { format!("({text})") } else { text }
    }

    pub(super) fn constant(&mut self, of: &Type) -> String {
        if let Type::Extension(constructor) = of {
            if self.make_mistake(35) {
                let text = self.rng.bad_argument(constructor);
                return format!("{constructor}({})", self.rng.string(&text));
            }
            if self.make_mistake(8) {
                let good = self.rng.argument(constructor);
                let arguments = [
                    String::new(),
                    format!("\"{good}\", \"{good}\""),
                    format!("{{a: \"{good}\"}}.a"),
                    self.expression(&Type::Long, 0),
                ];
                return format!("{constructor}({})", self.rng.pick_from(&arguments));
            }
        }
        if matches!(of, Type::Set(_)) && self.make_mistake(25) {
            return "[]".into();
        }
        let value = self.schema.value(&mut self.rng, of, 1);
        self.rng.spelt(&value)
    }

    pub(super) fn access(&mut self, owner: &str, name: &str) -> String {
        if is_identifier(name) && self.rng.chance(85) {
            format!("{owner}.{name}")
        } else {
            format!("{owner}[{}]", self.rng.string(name))
        }
    }

    pub(super) fn fields(&self, of: &Type) -> Vec<Field> {
        match of {
            Type::Entity(entity_type) => self.schema.entity_types[*entity_type].fields.clone(),
            Type::Record(fields) => fields.clone(),
            _ => Vec::new(),
        }
    }

    /// A random walk through attributes and tags that ends at a wanted type.
    pub(super) fn path(&mut self, is_wanted: impl Fn(&Type) -> bool) -> Option<Path> {
        for _ in 0..8 {
            let mut path = self.start()?;
            for _ in 0..4 {
                if is_wanted(&path.of) && self.rng.chance(70) {
                    return Some(path);
                }
                let Some(longer) = self.step(path) else { break };
                path = longer;
            }
        }
        None
    }

    fn start(&mut self) -> Option<Path> {
        let from_request = self.rng.chance(88);
        let (text, of) = if from_request {
            self.rng.any(&self.variables)?.clone()
        } else {
            let entity_type = self.rng.any(0..self.schema.entity_types.len())?;
            (self.schema.entity(&mut self.rng, entity_type).to_string(), Type::Entity(entity_type))
        };
        Some(Path { text, of, guards: Vec::new(), from_request })
    }

    fn step(&mut self, mut path: Path) -> Option<Path> {
        if let Type::Entity(entity_type) = path.of
            && let Some(tags) = self.schema.entity_types[entity_type].tags.clone()
            && self.rng.chance(35)
        {
            let name = self.rng.pick(&self.schema.tag_names(entity_type));
            path.guards.push(format!("{}.hasTag(\"{name}\")", path.text));
            return Some(Path {
                text: format!("{}.getTag(\"{name}\")", path.text),
                of: tags,
                ..path
            });
        }
        let field = self.rng.any(self.fields(&path.of))?;
        if !field.is_required {
            path.guards.push(format!("{} has {}", path.text, self.rng.key(field.name)));
        }
        Some(Path { text: self.access(&path.text, field.name), of: field.of, ..path })
    }

    pub(super) fn follow(&mut self, path: Path) -> String {
        self.reads_request |= path.from_request;
        if !path.guards.is_empty() && !self.make_mistake(50) {
            self.guards.extend(path.guards);
        }
        if self.make_mistake(4) { format!("{}.undeclared", path.text) } else { path.text }
    }
}

pub(super) fn has_optional(of: &Type) -> bool {
    match of {
        Type::Set(member) => has_optional(member),
        Type::Record(fields) => fields.iter().any(|it| !it.is_required || has_optional(&it.of)),
        _ => false,
    }
}
