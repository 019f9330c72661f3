//! A test for Cedar implementations, with the text of its files exactly as it is written.

use std::collections::BTreeMap;
use std::sync::Arc;

use precedent_base::model::{Case, Errors, Expectation, Outcome, Reasons};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::refusal::Part;
use crate::syntax::notation::Notation;

/// The type that stands in for Cedar 3's unspecified entity.
pub(crate) const UNSPECIFIED: &str = "__precedent::Unspecified";

/// The files and requests of a test, and what is expected of them.
#[derive(Clone, Debug)]
pub struct Test {
    pub format: Format,
    /// What a handwritten sample is about.
    pub about: Option<String>,
    pub policies: Text,
    pub links: Vec<Link>,
    pub schema: Option<Text>,
    pub entities: Arc<str>,
    pub refused: Option<Refused>,
    pub should_validate: bool,
    /// Upstream's format has no place for these.
    pub invalid_policies: Vec<String>,
    pub requests: Vec<Request>,
}

/// The format of a test's own file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Upstream,
    Reading,
}

/// Policies or a schema.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Text {
    pub text: Arc<str>,
    pub notation: Notation,
}

/// A policy made from a template, in the shape that a JSON policy set has for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Link {
    pub template_id: String,
    pub new_id: String,
    pub values: BTreeMap<String, Json>,
}

/// The file that must be refused, and Cedar's name for its fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refused {
    pub part: Part,
    pub kind: String,
}

/// A request and its expected response. `C` is the context: its text, or in upstream's files JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Request<C: Default = String> {
    pub description: String,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub principal: Json,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub action: Json,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub resource: Json,
    pub context: C,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validate_request: Option<bool>,
    /// `allow` or `deny`, and in a reading test also `refused`.
    pub decision: String,
    pub reason: Vec<String>,
    pub errors: Vec<String>,
}

/// One of the things that a test checks, each with an id of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Reading,
    Validation,
    Request(usize),
}

impl Text {
    pub fn cedar(text: impl Into<Arc<str>>) -> Self {
        Self { text: text.into(), notation: Notation::Cedar }
    }

    pub fn json(text: impl Into<Arc<str>>) -> Self {
        Self { text: text.into(), notation: Notation::Json }
    }
}

impl<C: Default> Request<C> {
    pub fn with_context<D: Default>(self, context: D) -> Request<D> {
        Request {
            description: self.description,
            principal: self.principal,
            action: self.action,
            resource: self.resource,
            context,
            validate_request: self.validate_request,
            decision: self.decision,
            reason: self.reason,
            errors: self.errors,
        }
    }

    pub fn scope(&self) -> [&Json; 3] {
        [&self.principal, &self.action, &self.resource]
    }

    /// `None` if `decision` is none of the words for one.
    pub fn outcome(&self) -> Option<Outcome> {
        match self.decision.as_str() {
            "allow" | "Allow" => Some(Outcome::Allow),
            "deny" | "Deny" => Some(Outcome::Deny),
            "refused" => Some(Outcome::Invalid),
            _ => None,
        }
    }
}

impl Test {
    /// One policy that allows everything, and nothing else.
    pub fn plain() -> Self {
        Self {
            format: Format::Reading,
            about: None,
            policies: Text::cedar("permit (principal, action, resource);\n"),
            links: Vec::new(),
            schema: None,
            entities: "[]\n".into(),
            refused: None,
            should_validate: true,
            invalid_policies: Vec::new(),
            requests: Vec::new(),
        }
    }

    pub fn schema_text(&self) -> &str {
        self.schema.as_ref().map_or("", |schema| &schema.text)
    }

    /// The bytes of the policies, the schema and the entities.
    pub fn size(&self) -> usize {
        self.policies.text.len() + self.schema_text().len() + self.entities.len()
    }

    /// In the order of the cases of the test's suite.
    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.format == Format::Reading {
            steps.push(Step::Reading);
        }
        if self.schema.is_some() && self.refused.is_none() {
            steps.push(Step::Validation);
        }
        steps.extend((0..self.requests.len()).map(Step::Request));
        steps
    }

    /// A case for each step. `name` is the path that their ids start with.
    pub fn cases(&self, name: &str) -> Vec<Case> {
        let case = |step: Step| {
            let (description, expect) = self.expectation(step);
            let id = format!("{name}#{}", step.label());
            Case { id, description, offset: 0, request: None, cell: None, expect }
        };
        self.steps().into_iter().map(case).collect()
    }

    fn expectation(&self, step: Step) -> (Option<String>, Expectation) {
        let refusal = |part: Part| Expectation {
            rejected_at: Some(part.name().to_owned()),
            ..Expectation::of(Outcome::Invalid)
        };
        match (step, &self.refused) {
            (Step::Reading, None) => (self.about.clone(), Expectation::of(Outcome::Valid)),
            (Step::Reading, Some(refused)) => (Some(refused.kind.clone()), refusal(refused.part)),
            (Step::Validation, _) => {
                let outcome = if self.should_validate { Outcome::Valid } else { Outcome::Invalid };
                let mut expect = Expectation::of(outcome);
                if self.format == Format::Reading {
                    expect.reasons = Reasons::Exactly(Reasons::set(&self.invalid_policies));
                }
                (self.about.clone(), expect)
            }
            (Step::Request(index), _) => {
                let request = &self.requests[index];
                let expect = match request.outcome() {
                    Some(outcome @ (Outcome::Allow | Outcome::Deny)) => Expectation {
                        reasons: Reasons::Exactly(Reasons::set(&request.reason)),
                        errors: Errors::Named(Reasons::set(&request.errors)),
                        ..Expectation::of(outcome)
                    },
                    _ => refusal(Part::Request),
                };
                (Some(request.description.clone()), expect)
            }
        }
    }
}

impl Step {
    /// What follows the `#` in its id.
    pub fn label(self) -> String {
        match self {
            Self::Reading => "reading".to_owned(),
            Self::Validation => "validation".to_owned(),
            Self::Request(index) => index.to_string(),
        }
    }
}
