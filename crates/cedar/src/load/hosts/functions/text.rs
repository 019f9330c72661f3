//! The functions that make text.

use foldhash::HashMap;
use precedent_base::input::{Code, Kind, Node, Part, Span};
use serde_json::Value as Json;

use super::{Call, Resolver};
use crate::load::hosts::select;
use crate::load::variables::placeholders;

impl<'d> Resolver<'_, 'd> {
    /// A name that only a deployment knows stays as `${Name}`.
    pub fn text(&mut self, node: Node<'d>) -> Option<Part> {
        let node = self.follow(node)?;
        self.call_or_literal(Call::of(node), node)
    }

    fn call_or_literal(&mut self, call: Option<Call<'d>>, node: Node<'d>) -> Option<Part> {
        let Some(call) = call else { return self.literal(node) };
        match call.name {
            "Sub" => self.sub(call),
            "Join" => self.join(call),
            "Ref" => {
                let name = call.argument.text().or_else(|| self.unsupported(call))?;
                let value = self.value_of(name, node)?;
                self.invented(&value, node)
            }
            "GetAtt" => {
                let mut path: Vec<&str> = call.argument.items().map(Node::raw_text).collect();
                path.extend(call.argument.text());
                let value = self.value_of(&path.join("."), node)?;
                self.invented(&value, node)
            }
            "ImportValue" => {
                let before = self.stand_ins.len();
                let name = self.argument_text(call)?;
                self.stand_ins.truncate(before);
                let value = self.deployed(&name.text().replace("${", "").replace('}', ""), node);
                self.invented(&value, node)
            }
            "Select" => {
                let [index, list] = self.arguments(call)?;
                let index: Option<usize> = self.known_text(index)?.parse().ok();
                let items = self.list(list)?;
                index.and_then(|index| items.into_iter().nth(index)).or_else(|| self.misused(call))
            }
            "ToJsonString" => {
                let inner = if node.tag().is_some() { None } else { Call::of(call.argument) };
                let json = self.json(inner, call.argument)?;
                self.invented(&json.to_string(), node)
            }
            _ => self.unsupported(call),
        }
    }

    /// A short form's argument is the tagged node itself, which must not be called again.
    fn argument_text(&mut self, call: Call<'d>) -> Option<Part> {
        if call.node.tag().is_some() {
            return self.call_or_literal(Call::long_form(call.argument), call.argument);
        }
        self.text(call.argument)
    }

    fn literal(&mut self, node: Node<'d>) -> Option<Part> {
        if node.kind() != Kind::Scalar {
            return self.problems.wrong_type(node, "this value", "text");
        }
        if let Some(word) = boolean(node) {
            return self.invented(word, node);
        }
        self.spend(node.raw_text().len(), node)?;
        let (written, mut text, mut done) = (Part::of(node), Part::default(), 0);
        // A dynamic reference, such as `{{resolve:ssm:name}}`.
        while let Some(start) = written.text()[done..].find("{{resolve:").map(|at| done + at)
            && let Some(length) = written.text()[start..].find("}}")
        {
            let value = self.deployed(&written.text()[start + 2..start + length], node);
            self.spend(value.len(), node)?;
            text.push_slice(&written, Span::new(done, start));
            text.push_text(&value, written.written_at(start));
            done = start + length + 2;
        }
        text.push_slice(&written, Span::new(done, written.text().len()));
        Some(text)
    }

    fn value_of(&mut self, name: &str, at: Node<'d>) -> Option<String> {
        if name == "AWS::NoValue" {
            return Some(String::new());
        }
        if let Some(parameter) = self.parameters.get(name)
            && self.variables.get(name).is_none()
            && let Some(default) = parameter.get_merged("Default")
&& default.kind() != Kind::Null
            // The default of such a parameter only says where its value is stored.
            && !parameter.get_merged("Type").is_some_and(|it| it.raw_text().starts_with("AWS::SSM::"))
        {
            let (Some(text), None) = (default.text(), default.tag()) else {
                return self.problems.wrong_type(default, "a `Default`", "plain text");
            };
            return Some(boolean(default).unwrap_or(text).to_owned());
        }
        Some(self.deployed(name, at))
    }

    /// The variable for something that the template does not say, or else a stand-in.
    fn deployed(&mut self, name: &str, at: Node<'d>) -> String {
        if let Some(value) = self.variables.get(name) {
            return value.to_owned();
        }
        self.stand_ins.push((at, name.to_owned()));
        format!("${{{name}}}")
    }

    fn sub(&mut self, call: Call<'d>) -> Option<Part> {
        let mut own = HashMap::default();
        let template = if call.argument.kind() == Kind::List {
            let [template, values] = self.arguments(call)?;
            for (key, value) in self.problems.pairs(values, "the values of a `Sub`")? {
                own.insert(key.raw_text(), self.text(value)?);
            }
            self.text(template)?
        } else {
            self.argument_text(call)?
        };
        let (mut text, mut done) = (Part::default(), 0);
        for (span, name) in placeholders(template.text()) {
            let value = match (name.strip_prefix('!'), own.get(name.trim())) {
                (Some(literal), _) => format!("${{{literal}}}"),
                (None, Some(value)) if value.comment_that_hides_text("//").is_some() => {
                    let message = "YAML joins the lines of a value, so its comment swallows text";
                    return self.problems.fail(call.node, Code::HostInvalid, message);
                }
                (None, Some(value)) => value.text().to_owned(),
                (None, None) => self.value_of(name.trim(), call.node)?,
            };
            self.spend(value.len(), call.node)?;
            text.push_slice(&template, Span::new(done, span.start));
            text.push_text(&value, template.written_at(span.start));
            done = span.end;
        }
        text.push_slice(&template, Span::new(done, template.text().len()));
        Some(text)
    }

    fn join(&mut self, call: Call<'d>) -> Option<Part> {
        let [separator, list] = self.arguments(call)?;
        let separator = self.known_text(separator)?;
        let mut text = Part::default();
        for (index, item) in self.list(list)?.iter().enumerate() {
            self.spend(separator.len() + item.text().len(), call.node)?;
            if index > 0 {
                text.push_text(&separator, text.written_at(text.text().len()));
            }
            text.push(item);
        }
        Some(text)
    }

    fn list(&mut self, node: Node<'d>) -> Option<Vec<Part>> {
        let node = self.follow(node)?;
        let mut items = Vec::new();
        match Call::of(node) {
            None => {
                for item in self.problems.list(node, "this value")? {
                    if let Some(item) = self.optional(Some(item))? {
                        items.push(self.text(item)?);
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
            return Some(self.call_or_literal(Some(call), node)?.text().into());
        }
        self.spend(node.raw_text().len(), node)?;
        match node.kind() {
            Kind::Null => Some(Json::Null),
            Kind::Scalar => Some(select::scalar(node)),
            Kind::List => node.items().map(|item| self.json(Call::of(item), item)).collect(),
            Kind::Map => {
                let mut object = serde_json::Map::new();
                for (key, value) in self.problems.pairs(node, "a mapping")? {
                    object.insert(key.raw_text().into(), self.json(Call::of(value), value)?);
                }
                Some(Json::Object(object))
            }
        }
    }
}

/// CloudFormation reads YAML 1.1, which has several ways to write a boolean.
fn boolean(node: Node<'_>) -> Option<&'static str> {
    if !node.is_plain() {
        return None;
    }
    match node.raw_text() {
        "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some("true"),
        "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some("false"),
        _ => None,
    }
}
