//! The functions that make text.

use foldhash::HashMap;
use precedent_base::input::{Code, Kind, Node, Part, Span};
use serde_json::Value as Json;

use super::call::scalar;
use super::{Call, Filled, Resolver, canonical};
use crate::engine::host::deployment::Hole;
use crate::load::json;
use crate::load::variables::placeholders;

impl<'d> Resolver<'_, 'd> {
    /// A name that only a deployment knows stays as `${Name}`.
    pub fn text(&mut self, node: Node<'d>) -> Option<Filled> {
        // CloudFormation resolves dynamic references last, so functions can build them.
        let built = self.build(node)?;
        let (mut text, mut done) = (Filled::default(), 0);
        for span in dynamic_references(built.text()) {
            let mut name = Filled::default();
            name.push_slice(&built, Span::new(span.start + 2, span.end - 2));
            let value = self.external(&name, node)?;
            text.push_slice(&built, Span::new(done, span.start));
            text.push_value(&value, built.part.written_at(span.start));
            done = span.end;
        }
        text.push_slice(&built, Span::new(done, built.text().len()));
        // A hole that holds a dynamic reference was cut in two above.
        let is_cut =
            |hole: &Hole| built.text()[hole.span.start..hole.span.end].contains("{{resolve:");
        if built.holes.iter().any(is_cut) {
            return Some(text.into_hole(&built.identity()));
        }
        Some(text)
    }

    /// If a choice went into the text, all of it is one hole.
    fn build(&mut self, node: Node<'d>) -> Option<Filled> {
        let before = self.choices.len();
        self.text_depth += 1;
        let text = self.follow(node).and_then(|it| self.call_or_literal(Call::of(it), it));
        self.text_depth -= 1;
        if self.choices.len() == before {
            return text;
        }
        self.choices.truncate(before);
        if Call::of(node).is_none_or(|call| call.name != "FindInMap") {
            self.depend_on(node);
        }
        Some(text?.into_hole(&self.qualified(&canonical(node))))
    }

    fn call_or_literal(&mut self, call: Option<Call<'d>>, node: Node<'d>) -> Option<Filled> {
        let Some(call) = call else { return self.literal(node) };
        match call.name {
            "Sub" => self.sub(call),
            "Join" => self.join(call),
            "Ref" | "GetAtt" => {
                let path = call.path().or_else(|| self.unsupported(call))?;
                self.value_of(&path, node)
            }
            "ImportValue" => {
                let before = self.unknown_names.len();
                let name = self.argument_text(call)?;
                self.unknown_names.truncate(before);
                self.external(&name, node)
            }
            "GetStackOutput" => self.stack_output(call),
            "Select" => {
                let [index, list] = self.arguments(call)?;
                let index: Option<usize> = self.known_text(index)?.parse().ok();
                let items = self.list(list)?;
                index.and_then(|index| items.into_iter().nth(index)).or_else(|| self.misused(call))
            }
            "ToJsonString" => {
                let json = self.json(call.inner(), call.argument)?;
                self.invented(&json.to_string(), node)
            }
            _ => self.unsupported(call),
        }
    }

    fn argument_text(&mut self, call: Call<'d>) -> Option<Filled> {
        match call.node.tag() {
            Some(_) => self.call_or_literal(call.inner(), call.argument),
            None => self.build(call.argument),
        }
    }

    fn literal(&mut self, node: Node<'d>) -> Option<Filled> {
        if node.kind() != Kind::Scalar {
            return self.problems.wrong_type(node, "this value", "text");
        }
        if scalar(node) != node.raw_text() {
            return self.invented(scalar(node), node);
        }
        self.spend(node.raw_text().len(), node)?;
        Some(Filled { part: Part::of(node), holes: Vec::new() })
    }

    fn invented(&mut self, text: &str, at: Node<'d>) -> Option<Filled> {
        self.spend(text.len(), at)?;
        Some(Filled::invented(text, at.span().start))
    }

    /// The value of a parameter, of a resource or of one of its attributes.
    fn value_of(&mut self, name: &str, at: Node<'d>) -> Option<Filled> {
        if name == "AWS::NoValue" {
            return Some(Filled::default());
        }
        let Some((parent, given)) = self.stack().given(name) else {
            return self.own_value(name, at);
        };
        let before = self.choices.len();
        let value = match self.within(parent, |resolver| resolver.optional(Some(given)))? {
            None => self.own_value(name, at)?,
            Some(given) if self.is_stored(name) => {
                let key = self.within(parent, |resolver| resolver.build(given))?;
                self.deployed(&self.unique(name), at)?.into_hole(&key.identity())
            }
            Some(given) => self.within(parent, |resolver| resolver.build(given))?,
        };
        self.spend(value.text().len(), at)?;
        let mut text = Filled::default();
        text.push_value(&value, at.span().start);
        if self.choices.len() == before {
            return Some(text);
        }
        self.choices.truncate(before);
        self.depend_on_value(name);
        Some(text.into_hole(&self.qualified(name)))
    }

    /// A value that no parent stack passes in.
    fn own_value(&mut self, path: &str, at: Node<'d>) -> Option<Filled> {
        let (name, is_nested) = (self.unique(path), self.stack().parent.is_some());
        let parameter = self.stack().parameters.get(path).copied();
        let default = parameter.and_then(|it| it.get_merged("Default"));
        let default = default.filter(|it| it.kind() != Kind::Null && !self.is_stored(path));
        // Only the parent can give a nested stack another value than the default.
        let Some(default) = default.filter(|_| is_nested || self.variables.get(&name).is_none())
        else {
            self.depend_on_value(path);
            return Some(self.deployed(&name, at)?.into_hole(&name));
        };
        if default.text().is_none() || default.tag().is_some() {
            return self.problems.wrong_type(default, "a `Default`", "plain text");
        }
        let value = self.invented(scalar(default), at)?;
        if is_nested {
            return Some(value);
        }
        self.note_parameter(path);
        self.settings.insert(name.clone(), scalar(default).to_owned());
        Some(value.into_hole(&name))
    }

    /// Whether a parameter's value only says where Parameter Store keeps the real one.
    fn is_stored(&self, name: &str) -> bool {
        let kind = self.stack().parameters.get(name).and_then(|it| it.get_merged("Type"));
        kind.is_some_and(|it| it.raw_text().starts_with("AWS::SSM::Parameter::Value"))
    }

    /// A value from outside the template, whose own name may be built by functions.
    fn external(&mut self, name: &Filled, at: Node<'d>) -> Option<Filled> {
        let variable = name.text().replace("${", "").replace('}', "");
        Some(self.deployed(&variable, at)?.into_hole(&name.identity()))
    }

    fn stack_output(&mut self, call: Call<'d>) -> Option<Filled> {
        let [Some(stack), Some(output)] =
            ["StackName", "OutputName"].map(|it| call.argument.get(it))
        else {
            return self.misused(call);
        };
        let before = self.unknown_names.len();
        let mut name = self.build(stack)?;
        name.push(&self.invented(".", stack)?);
        name.push(&self.build(output)?);
        self.unknown_names.truncate(before);
        // The region and the role also say whose output it is.
        self.choices.push(canonical(call.node));
        self.external(&name, call.node)
    }

    /// The variable for something that the template does not say, or else a placeholder.
    fn deployed(&mut self, name: &str, at: Node<'d>) -> Option<Filled> {
        if let Some(value) = self.variables.get(name) {
            self.settings.insert(name.to_owned(), value.to_owned());
            return self.invented(value, at);
        }
        self.unknown_names.push((at, name.to_owned()));
        self.invented(&format!("${{{name}}}"), at)
    }

    fn sub(&mut self, call: Call<'d>) -> Option<Filled> {
        let mut own = HashMap::default();
        let template = if call.argument.kind() == Kind::List {
            let [template, values] = self.arguments(call)?;
            for (key, value) in self.problems.pairs(values, "the values of a `Sub`")? {
                own.insert(key.raw_text(), self.build(value)?);
            }
            self.build(template)?
        } else {
            self.argument_text(call)?
        };
        if !template.holes.is_empty() {
            self.choices.push(template.identity());
        }
        let (mut text, mut done) = (Filled::default(), 0);
        for (span, name) in placeholders(template.text()) {
            let value = match (name.strip_prefix('!'), own.get(name.trim())) {
                (Some(literal), _) => Filled::invented(&format!("${{{literal}}}"), 0),
                (None, Some(value)) if value.part.comment_that_hides_text("//").is_some() => {
                    let message = "YAML joins the lines of this value, so a comment in it hides the lines after it";
                    return self.problems.fail(call.node, Code::HostInvalid, message);
                }
                (None, Some(value)) => value.clone(),
                (None, None) => self.value_of(name.trim(), call.node)?,
            };
            self.spend(value.size(), call.node)?;
            text.push_slice(&template, Span::new(done, span.start));
            text.push_value(&value, template.part.written_at(span.start));
            done = span.end;
        }
        text.push_slice(&template, Span::new(done, template.text().len()));
        Some(text)
    }

    fn join(&mut self, call: Call<'d>) -> Option<Filled> {
        let [separator, list] = self.arguments(call)?;
        let separator = Filled::invented(&self.known_text(separator)?, 0);
        let mut text = Filled::default();
        for (index, item) in self.list(list)?.iter().enumerate() {
            self.spend(separator.size() + item.size(), call.node)?;
            if index > 0 {
                text.push_value(&separator, text.part.written_at(text.text().len()));
            }
            text.push(item);
        }
        Some(text)
    }

    fn list(&mut self, node: Node<'d>) -> Option<Vec<Filled>> {
        let node = self.follow(node)?;
        let mut items = Vec::new();
        match Call::of(node) {
            None => {
                for item in self.problems.list(node, "this value")? {
                    let before = self.choices.len();
                    if self.optional(Some(item))?.is_some() {
                        // The choice is made again, and then makes a hole of this item alone.
                        self.choices.truncate(before);
                        items.push(self.build(item)?);
                    }
                }
            }
            Some(call) if call.name == "Split" => {
                let [separator, text] = self.arguments(call)?;
                let separator = self.known_text(separator)?;
                for item in self.known_text(text)?.split(&separator) {
                    items.push(self.invented(item, node)?);
                }
            }
            Some(call) if call.name == "Ref" => {
                for item in self.known_text(node)?.split(',') {
                    items.push(self.invented(item.trim(), node)?);
                }
            }
            Some(call) => return self.unsupported(call),
        }
        Some(items)
    }

    fn json(&mut self, call: Option<Call<'d>>, node: Node<'d>) -> Option<Json> {
        if let Some(call) = call {
            let followed = self.follow(node)?;
            if followed.span() != node.span() {
                return self.json(Call::of(followed), followed);
            }
            let text = self.call_or_literal(Some(call), node)?;
            if !text.holes.is_empty() {
                self.choices.push(text.identity());
            }
            return Some(text.text().into());
        }
        self.spend(node.raw_text().len(), node)?;
        match node.kind() {
            Kind::Null => Some(Json::Null),
            Kind::Scalar => Some(json::scalar(node)),
            Kind::List => {
                let mut items = Vec::new();
                for item in node.items() {
                    if let Some(item) = self.optional(Some(item))? {
                        items.push(self.json(Call::of(item), item)?);
                    }
                }
                Some(Json::Array(items))
            }
            Kind::Map => {
                let mut object = serde_json::Map::new();
                for (key, value) in self.problems.pairs(node, "a mapping")? {
                    if let Some(value) = self.optional(Some(value))? {
                        object.insert(key.raw_text().into(), self.json(Call::of(value), value)?);
                    }
                }
                Some(Json::Object(object))
            }
        }
    }
}

/// Each `{{resolve:…}}` in a text. It may hold placeholders, which have braces of their own.
fn dynamic_references(text: &str) -> Vec<Span> {
    let (mut found, mut done) = (Vec::new(), 0);
    while let Some(start) = text[done..].find("{{resolve:").map(|at| done + at) {
        let mut depth = 0;
        let closes = |letter: char| {
            depth += i64::from(letter == '{') - i64::from(letter == '}');
            depth == 0
        };
        let Some(length) = text[start..].find(closes) else { break };
        done = start + length + 1;
        if text[..done].ends_with("}}") {
            found.push(Span::new(start, done));
        }
    }
    found
}
