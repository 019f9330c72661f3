//! Finds the one operation that an engine gets wrong, by asking it about subexpressions. A wrong
//! value can show as a wrong allow, a wrong deny, an error or a refused file, and this is what they share.

mod parts;
mod probe;

use std::collections::BTreeSet;

use precedent_base::model::Name;
use precedent_cedar::engine::{extension, render};
use precedent_cedar::formats::reference::{self, Parsed};
use precedent_cedar::formats::written::{Request, Step, Test};
use precedent_cedar::official::{
    EvaluationError, ExprKind, Literal, PatternElem, Value, ValueKind,
};
use precedent_cedar::syntax::notation::Notation;
use precedent_cedar::syntax::tokens::tokens;
use serde_json::json;

use crate::behaviours::classes::{self, kind};
use crate::failure::{self, Failure};
use crate::file::File;
use crate::operators::CONSTRUCTORS;
use crate::symptom::{gist, suspects};
use crate::{Engine, operators};
pub(crate) use probe::Difference;
use probe::{Probe, Prober};

/// Operators that an implementation usually writes as one piece of code, under the first's name.
const FAMILIES: [&[&str]; 10] = [
    &["+", "-", "*", "unary -"],
    &["<", "<=", ">", ">="],
    &["==", "!="],
    &["contains", "containsAll", "containsAny"],
    &["is", "is in"],
    &[".", "getTag"],
    &["lessThan", "lessThanOrEqual", "greaterThan", "greaterThanOrEqual"],
    &["isLoopback", "isMulticast"],
    &["toDate", "toTime"],
    &["toSeconds", "toMinutes", "toHours", "toDays"],
];

/// Features of a failure that may tell its bug from similar ones, such as "a star" in a pattern.
pub(crate) type Traits = BTreeSet<String>;

/// An expression that the engine gets wrong, though it is right about the operands.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) expression: String,
    pub(crate) operator: &'static str,
    /// Cedar's value. Nothing if the expression must fail.
    pub(crate) value: Option<String>,
    pub(crate) mistake: Mistake,
    /// What is unusual about the operands. In a shrunk test, the failure needs each of these.
    pub(crate) traits: Traits,
}

/// What all the expressions that one bug gets wrong have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mistake {
    family: &'static str,
    pub(crate) difference: Difference,
    /// The gist of Cedar's error, or the type of the values where each type has its own code.
    detail: String,
}

/// Operations are equal if they seem to go wrong for the same reason.
impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        self.mistake == other.mistake && self.traits == other.traits
    }
}

impl Eq for Operation {}

impl Operation {
    /// The operation behind a wrong response. Nothing if the engine is right about every condition.
    pub(crate) fn find(
        test: &Test,
        parsed: &Parsed,
        request: usize,
        suspects: &[Name],
        engine: &Engine,
    ) -> Option<Self> {
        let prober = Prober::new(test, parsed, request, engine)?;
        let conditions = parts::conditions(&parsed.policies, suspects);
        let wholes: Vec<String> = conditions.iter().filter_map(|it| it.last().cloned()).collect();
        let (position, ..) = prober.first_wrong(&wholes)?;
        let (_, mut probe, mut difference) = prober.first_wrong(&conditions[position])?;
        // Each round goes down into the operands, or from data to a literal, so this ends.
        while let Some((_, simpler, found)) = prober.first_wrong(&parts::simpler(&prober, &probe)) {
            (probe, difference) = (simpler, found);
        }
        Some(Self::new(&prober, probe, difference))
    }

    pub(crate) fn behind(failure: &Failure, engine: &Engine) -> Option<Self> {
        let (Step::Request(request), Ok(parsed)) = (failure.step, &failure.verdict) else {
            return None;
        };
        if !failure.harm().is_of_evaluation() {
            return None;
        }
        let suspects = suspects(&failure.case, &failure.answer);
        Self::find(&failure.test, parsed, request, &suspects, engine)
    }

    /// For a shrunk failure to read or to validate a file: finds a string in it that the engine
    /// misreads. For a constructor's argument, the test must also pass with an ordinary one instead.
    pub(crate) fn literal_behind(failure: &Failure, engine: &Engine) -> Option<Self> {
        let uid = json!({ "type": "Action", "id": "a" });
        let (principal, action, resource) = (uid.clone(), uid.clone(), uid);
        let request =
            Request { principal, action, resource, context: "{}".to_owned(), ..Request::default() };
        let plain = Test { requests: vec![request], ..Test::plain() };
        let parsed = Parsed::new(&plain).ok()?;
        let prober = Prober::new(&plain, &parsed, 0, engine)?;
        if failure.test.policies.notation == Notation::Cedar
            && let Some((_, probe, difference)) =
                prober.first_wrong(&parts::escaped_strings(&failure.test.policies.text))
        {
            return Some(Self::new(&prober, probe, difference));
        }
        for file in [File::Policies, File::Entities, File::Context] {
            let Some((text, _)) = file.text(&failure.test) else { continue };
            let strings = tokens(text, 0).map(|(_, token)| token).filter(|it| it.starts_with('"'));
            for string in BTreeSet::from_iter(strings) {
                for constructor in CONSTRUCTORS {
                    let ordinary = format!("\"{}\"", extension::example(constructor));
                    let mut fixed = failure.test.clone();
                    file.set_text(&mut fixed, text.replace(string, &ordinary));
                    if passes(fixed, failure.step, engine)
                        && let Some((_, probe, difference)) =
                            prober.first_wrong(&[format!("{constructor}({string})")])
                    {
                        return Some(Self::new(&prober, probe, difference));
                    }
                }
            }
        }
        None
    }

    fn new(prober: &Prober<'_>, probe: Probe, difference: Difference) -> Self {
        let (operator, operands) = operands(prober, &probe);
        let family = match (operator, difference) {
            // `&&` and `||` share their type checks, but each short-circuits in its own way.
            ("||", Difference::DoesNotFail) => "&&",
            _ => FAMILIES.iter().find(|it| it.contains(&operator)).map_or(operator, |it| it[0]),
        };
        let detail = match (&probe.result, family, difference) {
            (Err(error), ..) if matches!(**error, EvaluationError::TypeError(_)) => "type".into(),
            (Err(error), ..) => gist(&error.to_string()),
            (Ok(_), "==", Difference::WrongValue) => operands.first().map_or("", kind).into(),
            (Ok(value), "." | operators::LEAF, _) => kind(value).into(),
            _ => String::new(),
        };
        Self {
            traits: traits(prober, &probe, operator, &operands),
            value: probe.result.as_ref().ok().map(render::cedar),
            mistake: Mistake { family, difference, detail },
            expression: probe.text,
            operator,
        }
    }
}

/// Whether Cedar accepts all of a test, and the engine agrees.
fn passes(test: Test, step: Step, engine: &Engine) -> bool {
    let Some((test, verdict @ Ok(_))) = reference::answer(test) else { return false };
    failure::ask(&test, &verdict, step, engine).is_some_and(|(case, answer)| {
        case.expect.mismatch(&answer).is_none()
            && failure::refusal(&verdict, step, &case, &answer).is_none()
    })
}

/// The outermost operator, and the values of those of its operands that have one.
fn operands(prober: &Prober<'_>, probe: &Probe) -> (&'static str, Vec<Value>) {
    let (operator, operands) = operators::written(&probe.expr);
    (operator, operands.into_iter().filter_map(|it| prober.evaluate(it).ok()).collect())
}

/// What is unusual about the operands, to tell apart different bugs in one operator.
fn traits(prober: &Prober<'_>, probe: &Probe, operator: &str, operands: &[Value]) -> Traits {
    let mut letters = String::from_iter(operands.iter().filter_map(classes::text));
    let mut traits = BTreeSet::new();
    match (probe.expr.expr_kind(), operands.first().map(|first| &first.value)) {
        (ExprKind::Like { pattern, .. }, _) => {
            letters.retain(|letter| !letter.is_ascii_punctuation());
            for element in pattern.iter() {
                if let PatternElem::Char(letter) = element {
                    letters.push(*letter);
                }
            }
            traits.extend(letters.chars().filter_map(unusual));
        }
        _ if CONSTRUCTORS.contains(&operator) => {
            traits.extend(letters.chars().filter(|it| !"+-:./".contains(*it)).filter_map(unusual));
        }
        (_, Some(ValueKind::Lit(Literal::EntityUID(uid)))) if operator == "in" => {
            traits.extend(classes::stored(uid, prober.entities).map(|_| "a stored entity"));
        }
        (_, Some(ValueKind::Set(_))) if matches!(operator, "==" | "!=") => {
            for (operand, value) in operators::written(&probe.expr).1.into_iter().zip(operands) {
                if let (ExprKind::Set(written), ValueKind::Set(set)) =
                    (operand.expr_kind(), &value.value)
                    && written.len() > set.len()
                {
                    traits.insert("a repeated member");
                }
            }
        }
        _ => {}
    }
    traits.into_iter().map(str::to_owned).collect()
}

fn unusual(letter: char) -> Option<&'static str> {
    match letter {
        _ if letter.is_ascii_alphanumeric() => None,
        _ if !letter.is_ascii() => Some("a non-ASCII character"),
        '*' => Some("a star"),
        _ if letter.is_ascii_punctuation() => Some("punctuation"),
        _ => Some("a space or a control character"),
    }
}
