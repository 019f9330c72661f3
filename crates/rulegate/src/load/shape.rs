//! The keys and nesting that each file may have. RuleGate calls any departure a YAML error.

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Kind, Node, SyntaxError, nearest};

/// The structure that is allowed at one place in a file.
#[derive(Debug)]
pub enum Shape {
    Text,
    Integer,
    Any,
    List(&'static Shape),
    Map(&'static [(&'static str, &'static Shape)]),
}

static TEXT: Shape = Shape::Text;
static TEXTS: Shape = Shape::List(&TEXT);

pub(crate) static MANIFEST: Shape = Shape::Map(&[
    ("schemaVersion", &Shape::Integer),
    ("application", &Shape::Map(&[("id", &TEXT), ("name", &TEXT)])),
    ("policies", &Shape::List(&POLICY)),
]);

static POLICY: Shape = Shape::Map(&[
    ("id", &TEXT),
    ("resourceType", &TEXT),
    ("action", &TEXT),
    ("requirement", &REQUIREMENT),
]);

static REQUIREMENT: Shape = Shape::Map(&[
    ("id", &TEXT),
    ("permission", &TEXT),
    ("role", &TEXT),
    ("attribute", &ATTRIBUTE),
    ("attributeComparison", &COMPARISON),
    (
        "timeWindow",
        &Shape::Map(&[("days", &TEXTS), ("start", &TEXT), ("end", &TEXT), ("timeZone", &TEXT)]),
    ),
    ("dateTimeWindow", &Shape::Map(&[("startsAt", &TEXT), ("endsAt", &TEXT)])),
    ("contextAge", &Shape::Map(&[("timestamp", &TEXT), ("maximumAge", &TEXT)])),
    ("context", &CONTEXT),
    ("all", &REQUIREMENTS),
    ("any", &REQUIREMENTS),
    ("not", &REQUIREMENT),
]);

static REQUIREMENTS: Shape = Shape::List(&REQUIREMENT);

static ATTRIBUTE: Shape = Shape::Map(&[
    ("source", &TEXT),
    ("name", &TEXT),
    ("operator", &TEXT),
    ("valueType", &TEXT),
    ("value", &Shape::Any),
    ("stringComparison", &TEXT),
]);

static COMPARISON: Shape = Shape::Map(&[
    ("left", &OPERAND),
    ("operator", &TEXT),
    ("right", &OPERAND),
    ("stringComparison", &TEXT),
]);

static OPERAND: Shape =
    Shape::Map(&[("source", &TEXT), ("name", &TEXT), ("valueType", &TEXT), ("value", &Shape::Any)]);

static CONTEXT: Shape = Shape::Map(&[
    ("property", &TEXT),
    ("operator", &TEXT),
    ("valueType", &TEXT),
    ("value", &Shape::Any),
    ("stringComparison", &TEXT),
]);

pub static FIXTURE: Shape = Shape::Map(&[
    ("schemaVersion", &Shape::Integer),
    ("manifest", &TEXT),
    ("tests", &Shape::List(&TEST)),
]);

static TEST: Shape = Shape::Map(&[
    ("id", &TEXT),
    ("description", &TEXT),
    ("request", &REQUEST),
    ("expect", &Shape::Map(&[("outcome", &TEXT), ("failureCodes", &TEXTS)])),
]);

pub static REQUEST: Shape = Shape::Map(&[
    (
        "subject",
        &Shape::Map(&[
            ("id", &TEXT),
            ("roles", &TEXTS),
            ("permissions", &TEXTS),
            ("attributes", &VALUES),
        ]),
    ),
    ("resource", &Shape::Map(&[("type", &TEXT), ("id", &TEXT), ("attributes", &VALUES)])),
    ("action", &TEXT),
    ("context", &Shape::Map(&[("evaluationTime", &TEXT), ("attributes", &VALUES)])),
]);

static VALUES: Shape = Shape::List(&Shape::Map(&[
    ("name", &TEXT),
    ("valueType", &TEXT),
    ("value", &TEXT),
    ("values", &TEXTS),
]));

/// The first place where a document departs from a shape.
pub fn check(root: Node<'_>, shape: &'static Shape) -> Result<(), SyntaxError> {
    ShapeChecker::default().check(root, shape, "the file")
}

/// A 32-bit integer in any of the forms that RuleGate's YAML reader takes.
pub fn integer(text: &str) -> Option<i32> {
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, radix) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if unsigned.starts_with('0') => (unsigned, 8),
        _ => (unsigned, 10),
    };
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let size = i64::from_str_radix(digits, radix).ok()?;
    i32::try_from(if text.starts_with('-') { -size } else { size }).ok()
}

/// Checks a document against a shape, and each alias against the shape of its anchor.
#[derive(Debug, Default)]
struct ShapeChecker {
    /// What each anchored list or mapping was first read as.
    anchors: HashMap<u32, &'static Shape>,
}

impl ShapeChecker {
    fn check(
        &mut self,
        node: Node<'_>,
        shape: &'static Shape,
        name: &str,
    ) -> Result<(), SyntaxError> {
        let kind = node.kind();
        if let (Some(anchor), Kind::List | Kind::Map) = (node.anchor(), kind) {
            let first = *self.anchors.entry(anchor).or_insert(shape);
            if node.is_alias() {
                if std::ptr::eq(first, shape) {
                    return Ok(());
                }
                let message = format!(
                    "the alias under `{name}` names another kind of thing than belongs there"
                );
                return Err(error(node, message));
            }
        }
        let wanted = match (shape, kind) {
            (_, Kind::Null) | (Shape::Text | Shape::Any, Kind::Scalar) => return Ok(()),
            (Shape::Integer, Kind::Scalar) if integer(node.raw_text()).is_some() => return Ok(()),
            (Shape::Integer, _) => {
                return Err(error(node, format!("`{name}` must be a whole number")));
            }
            (Shape::List(item), Kind::List) => {
                return node.items().try_for_each(|it| self.check(it, item, name));
            }
            (Shape::Any, Kind::List) => {
                return node.items().try_for_each(|it| self.check(it, shape, name));
            }
            (Shape::Any, Kind::Map) => return self.check_any_keys(node, shape, name),
            (Shape::Map(keys), Kind::Map) => return self.check_keys(node, keys),
            (Shape::Text, _) => "a single value",
            (Shape::List(_), _) => "a list",
            (Shape::Map(_), _) => "a mapping",
        };
        let place =
            if name.contains(' ') { format!("in {name}") } else { format!("under `{name}`") };
        Err(error(node, format!("expected {wanted} {place}, but found {}", node.describe())))
    }

    fn check_keys(
        &mut self,
        node: Node<'_>,
        keys: &[(&'static str, &'static Shape)],
    ) -> Result<(), SyntaxError> {
        // One bit for each of `keys`.
        let mut seen = 0u32;
        for (key, value) in node.pairs() {
            let position =
                keys.iter().position(|(name, _)| *name == key.raw_text() && !key.is_alias());
            let Some(position) = position else { return Err(unknown_key(key, keys)) };
            let (name, shape) = keys[position];
            if seen & (1 << position) != 0 {
                return Err(error(key, format!("the key `{name}` is given twice")));
            }
            seen |= 1 << position;
            self.check(value, shape, name)?;
        }
        Ok(())
    }

    fn check_any_keys(
        &mut self,
        node: Node<'_>,
        any: &'static Shape,
        name: &str,
    ) -> Result<(), SyntaxError> {
        let mut seen = HashSet::default();
        for (key, value) in node.pairs() {
            if !seen.insert(key.raw_text()) {
                return Err(error(key, "this key is given twice".to_owned()));
            }
            self.check(value, any, name)?;
        }
        Ok(())
    }
}

fn unknown_key(key: Node<'_>, keys: &[(&'static str, &Shape)]) -> SyntaxError {
    let names = || keys.iter().map(|(name, _)| *name);
    let written = key.raw_text();
    let all = || format!("the keys here are `{}`", names().collect::<Vec<_>>().join("`, `"));
    let is_fixture_root = names().any(|name| name == "manifest");
    let message = if key.is_alias() || key.kind() != Kind::Scalar {
        "a key must be written out as text".to_owned()
    } else if key.is_stray_key() {
        "this entry has no `:`; put quotes around a value that holds a comma".to_owned()
    } else if is_fixture_root && ["policies", "schema", "entities"].contains(&written) {
        format!(
            "unknown key `{written}` in a RuleGate fixture; a Cedar fixture has both `policies` \
             and `tests`, and no `manifest`"
        )
    } else if written == "manifest" && names().any(|name| name == "application") {
        "this is a RuleGate fixture, not a manifest; `precedent test` checks it".to_owned()
    } else if let Some(meant) = nearest(written, names()) {
        format!("unknown key `{written}`; did you mean `{meant}`?")
    } else if names().any(|name| name == "values") {
        // After an unquoted comma, this "key" may be the rest of a private value, so it is not
        // shown.
        format!("unknown key; {}", all())
    } else {
        format!("unknown key `{written}`; {}", all())
    };
    error(key, message)
}

fn error(node: Node<'_>, message: String) -> SyntaxError {
    SyntaxError { place: node.place(), message, past_limit: false }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_may_have_any_base() {
        assert_eq!(["010", "0x10", "-0b1_0", "+1"].map(integer), [8, 16, -2, 1].map(Some));
        assert_eq!(["08", "0x-1", "2147483648", ""].map(integer), [None; 4]);
    }
}
