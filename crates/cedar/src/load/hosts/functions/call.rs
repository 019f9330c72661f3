//! How functions are written in a template, and what they refer to.

use std::collections::BTreeSet;

use precedent_base::input::{Kind, Node};

use crate::load::variables::placeholders;

/// The use of a function, as `!Name argument` or as `Fn::Name: argument`.
#[derive(Clone, Copy, Debug)]
pub struct Call<'d> {
    pub name: &'d str,
    pub argument: Node<'d>,
    pub node: Node<'d>,
}

/// Something that a function names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    /// A parameter, a resource, or an attribute such as `Pool.Arn`.
    Value(String),
    Condition(String),
    /// Nothing if the name is itself computed.
    Mapping(Option<String>),
}

impl<'d> Call<'d> {
    pub fn of(node: Node<'d>) -> Option<Self> {
        match node.tag() {
            Some(name) => Some(Self { name, argument: node, node }),
            None => Self::long_form(node),
        }
    }

    /// A macro that stands among other keys.
    pub(crate) fn transform(argument: Node<'d>) -> Self {
        Self { name: "Transform", argument, node: argument }
    }

    fn long_form(node: Node<'d>) -> Option<Self> {
        let mut pairs = node.pairs();
        let (Some((key, argument)), None) = (pairs.next(), pairs.next()) else { return None };
        let name = match key.raw_text() {
            name @ ("Ref" | "Condition") => name,
            other => other.strip_prefix("Fn::")?,
        };
        Some(Self { name, argument, node })
    }

    /// The function that the argument calls. In the short form the argument is the tagged node
    /// itself, whose tag must not be called again.
    pub fn inner(self) -> Option<Self> {
        match self.node.tag() {
            Some(_) => Self::long_form(self.argument),
            None => Self::of(self.argument),
        }
    }

    /// The resource or parameter that a `Ref` or a `GetAtt` is about.
    pub fn target(self) -> Option<&'d str> {
        let path = match (self.name, self.argument.kind()) {
            ("GetAtt", Kind::List) => self.argument.items().next()?.text()?,
            _ => self.written_path()?,
        };
        path.split('.').next()
    }

    /// The target and its attribute, as in `Pool.Arn`.
    pub fn path(self) -> Option<String> {
        if self.name == "GetAtt" && self.argument.kind() == Kind::List {
            let steps = self.argument.items().map(plain_text).collect::<Option<Vec<_>>>()?;
            return Some(steps.join("."));
        }
        self.written_path().map(str::to_owned)
    }

    fn written_path(self) -> Option<&'d str> {
        match self.name {
            "Ref" | "GetAtt" => self.argument.text(),
            "Sub" => {
                let name = self.argument.text()?.strip_prefix("${")?.strip_suffix('}')?;
                if name.contains('}') { None } else { Some(name) }
            }
            _ => None,
        }
    }

    fn references(self) -> Vec<Reference> {
        let first = self.argument.items().next().unwrap_or(self.argument);
        match self.name {
            "Sub" => {
                let names = placeholders(first.raw_text()).into_iter();
                names.map(|(_, name)| Reference::Value(name.trim().into())).collect()
            }
            "If" | "Condition" => vec![Reference::Condition(first.raw_text().into())],
            "FindInMap" => vec![Reference::Mapping(plain_text(first).map(str::to_owned))],
            _ => {
                let path = self.path().or(self.target().map(str::to_owned));
                path.map(Reference::Value).into_iter().collect()
            }
        }
    }
}

fn plain_text(node: Node<'_>) -> Option<&str> {
    node.text().filter(|_| node.tag().is_none())
}

/// All that a value names, through any function.
pub fn references(node: Node<'_>) -> BTreeSet<Reference> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![node]);
    while let Some(node) = pending.pop() {
        if let Some(call) = Call::of(node) {
            found.extend(call.references());
            if node.tag().is_some() {
                found.extend(call.inner().into_iter().flat_map(Call::references));
            }
        }
        pending.extend(node.items().chain(node.pairs().map(|(_, value)| value)));
    }
    found
}

/// A text that is the same for two values that differ only in layout, in the order of keys, or in
/// the form of their functions.
pub fn canonical(node: Node<'_>) -> String {
    canonical_call(Call::of(node), node)
}

fn canonical_call(call: Option<Call<'_>>, node: Node<'_>) -> String {
    if let Some(call) = call {
        return match call.path() {
            Some(path) => format!("Ref({path:?})"),
            None => format!("{}({})", call.name, canonical_call(call.inner(), call.argument)),
        };
    }
    match node.kind() {
        Kind::Null => "null".to_owned(),
        Kind::Scalar => format!("{:?}", scalar(node)),
        Kind::List => format!("[{}]", node.items().map(canonical).collect::<Vec<_>>().join(",")),
        Kind::Map => {
            let mut pairs = Vec::new();
            for (key, value) in node.pairs() {
                pairs.push(format!("{:?}:{}", key.raw_text(), canonical(value)));
            }
            pairs.sort();
            format!("{{{}}}", pairs.join(","))
        }
    }
}

/// A scalar's text. CloudFormation reads YAML 1.1, which has several ways to write a boolean.
pub fn scalar(node: Node<'_>) -> &str {
    match node.raw_text() {
        text if !node.is_plain() => text,
        "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => "true",
        "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => "false",
        text => text,
    }
}
