//! Finds out what an engine makes of an expression. A response holds no values, so each expression
//! goes into a policy that is satisfied only if the engine is wrong about it.

use precedent_base::model::{Errors, Name};
use precedent_cedar::engine::{extension, render};
use precedent_cedar::formats::reference::{self, Parsed};
use precedent_cedar::formats::written::{Request, Step, Test, Text};
use precedent_cedar::official::{
    Context, Entities, EvaluationError, Evaluator, Expr, SlotEnv, Value, ValueKind,
};
use serde_json::Value as Json;

use crate::behaviours::classes::{self, kind};
use crate::{Engine, failure};

/// Asks an engine about expressions on one request.
pub(super) struct Prober<'a> {
    engine: &'a Engine,
    evaluator: Evaluator<'a>,
    pub(super) entities: &'a Entities,
    /// The request and the entities with explicit escapes, so that no schema has a part in the answer.
    scene: Test,
}

/// An expression, and Cedar's result.
pub(super) struct Probe {
    pub(super) text: String,
    pub(super) expr: Expr,
    pub(super) result: Result<Value, Box<EvaluationError>>,
}

/// How the engine's result differs from Cedar's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Difference {
    WrongValue,
    /// Cedar has a value, and the engine an error.
    Fails,
    /// Cedar has an error, and the engine a value.
    DoesNotFail,
}

impl<'a> Prober<'a> {
    /// Nothing if Cedar refuses the request.
    pub(super) fn new(
        test: &Test,
        parsed: &'a Parsed,
        index: usize,
        engine: &'a Engine,
    ) -> Option<Self> {
        let request = parsed.scene.requests.get(index)?.as_ref().ok()?;
        let Context::Value(context) = request.context()?.as_ref() else { return None };
        let context = render::record_json(context).to_string();
        let entities: &Entities = parsed.scene.entities.as_ref();
        let mut listed = Vec::from_iter(entities.iter());
        listed.sort_by_key(|entity| entity.uid());
        let scene = Test {
            entities: Json::from_iter(listed.into_iter().map(render::entity_json))
                .to_string()
                .into(),
            requests: vec![Request { context, ..test.requests[index].clone() }],
            ..Test::plain()
        };
        Some(Self { engine, evaluator: parsed.scene.evaluator(request), entities, scene })
    }

    pub(super) fn evaluate(&self, expr: &Expr) -> Result<Value, Box<EvaluationError>> {
        self.evaluator.interpret(expr, &SlotEnv::new()).map_err(Box::new)
    }

    /// The first of the expressions that the engine is wrong about, and its position.
    pub(super) fn first_wrong(&self, texts: &[String]) -> Option<(usize, Probe, Difference)> {
        let probe = |(position, text): (usize, &String)| Some((position, self.probe(text)?));
        let (positions, probes): (Vec<_>, Vec<_>) =
            texts.iter().enumerate().filter_map(probe).unzip();
        let together = if probes.is_empty() { None } else { self.differences(&probes) };
        for (index, probe) in probes.into_iter().enumerate() {
            let difference = match &together {
                Some(differences) => differences[index],
                None => self.difference(&probe),
            };
            if let Some(difference) = difference
                && (difference != Difference::WrongValue || self.can_observe(&probe))
            {
                return Some((positions[index], probe, difference));
            }
        }
        None
    }

    fn probe(&self, text: &str) -> Option<Probe> {
        let expr: Expr = text.parse().ok()?;
        Some(Probe { text: text.to_owned(), result: self.evaluate(&expr), expr })
    }

    /// An extension value is observed through its methods, so those must work on an ordinary value.
    fn can_observe(&self, probe: &Probe) -> bool {
        let Ok(value @ Value { value: ValueKind::ExtensionValue(_), .. }) = &probe.result else {
            return true;
        };
        let constructor = extension::constructor_of(kind(value));
        let ordinary =
            self.probe(&format!("{constructor}(\"{}\")", extension::example(constructor)));
        ordinary.is_some_and(|it| self.difference(&it).is_none())
    }

    fn difference(&self, probe: &Probe) -> Option<Difference> {
        self.differences(std::slice::from_ref(probe))?[0]
    }

    /// Nothing if the reply does not tell the probes apart.
    fn differences(&self, probes: &[Probe]) -> Option<Vec<Option<Difference>>> {
        let policy =
            |probe: &Probe| format!("permit (principal, action, resource) {};\n", probe.clause());
        let policies = Text::cedar(String::from_iter(probes.iter().map(policy)));
        let (test, verdict) = reference::answer(Test { policies, ..self.scene.clone() })?;
        let (case, answer) = failure::ask(&test, &verdict, Step::Request(0), self.engine)?;
        let decision = answer.ok()?;
        let failing = match &decision.errors {
            Errors::Named(ids) => ids.clone(),
            Errors::Counted(0) => Vec::new(),
            Errors::Counted(_) if probes.len() == 1 => vec!["policy0".into()],
            Errors::Counted(count) if *count == case.expect.errors.count() => {
                case.expect.errors.names()?.to_vec()
            }
            Errors::Counted(_) => return None,
        };
        let difference = |(index, probe): (usize, &Probe)| {
            let id = Name::from(format!("policy{index}"));
            match (&probe.result, decision.reasons.contains(&id)) {
                (Ok(_), true) => Some(Difference::WrongValue),
                (Err(_), true) => Some(Difference::DoesNotFail),
                (Ok(_), false) if failing.contains(&id) => Some(Difference::Fails),
                _ => None,
            }
        };
        Some(probes.iter().enumerate().map(difference).collect())
    }
}

impl Probe {
    /// A clause that holds only if the engine has another value than Cedar.
    fn clause(&self) -> String {
        let text = &self.text;
        let has_value = format!("[{text}] != []");
        let Ok(value) = &self.result else { return format!("when {{ {has_value} }}") };
        let number = classes::magnitude(value).unwrap_or_default();
        let is_right = match (kind(value), classes::truth(value), classes::text(value)) {
            (_, Some(true), _) => text.clone(),
            (_, Some(false), _) => return format!("when {{ {text} }}"),
            (_, _, Some(string)) => format!("({text}) == \"{}\"", least_escaped(string)),
            // A bug in comparing collections would make every one of them look wrong.
            ("set" | "record", ..) => has_value,
            // Comparing with a literal would hide a bug in the constructor, which reads both sides.
            ("duration", ..) => format!("({text}).toMilliseconds() == {number}"),
            ("datetime", ..) => {
                format!(
                    "({text}).durationSince(datetime(\"1970-01-01\")).toMilliseconds() == {number}"
                )
            }
            ("decimal", ..) => format!(
                "({text}) == decimal(\"{}\") && ({text}).lessThan(decimal(\"0.0\")) == {}",
                extension::decimal_text(number),
                number < 0
            ),
            _ => format!("({text}) == {}", render::cedar(value)),
        };
        format!("unless {{ {is_right} }}")
    }
}

/// The inside of a string literal that a bug in reading escapes is least likely to change.
fn least_escaped(text: &str) -> String {
    let spell = |letter: char| match letter {
        '"' | '\\' | '\n' | '\r' | '\0' => letter.escape_debug().to_string(),
        _ => letter.to_string(),
    };
    text.chars().map(spell).collect()
}
