//! A test as the official crates read and answer it, with none of our code in between.

use std::collections::{BTreeMap, HashMap};

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Decision, Entities, EntityUid, Policy, PolicyId,
    PolicySet, Schema, SlotId, Template, ValidationMode, ValidationResult, Validator,
};
use serde_json::Value as Json;

use super::refusal::{Part, Refusal};
use super::written::{Format, Link, Refused, Request, Test, Text};
use crate::official::{Evaluator, Expr, Extensions, SlotEnv, Value};
use crate::syntax::notation::Notation;

/// All of a test but its policies.
#[derive(Debug)]
pub struct Scene {
    validator: Option<Validator>,
    pub entities: Entities,
    pub requests: Vec<Result<cedar_policy::Request, Refusal>>,
}

/// A test whose files Cedar accepts.
#[derive(Debug)]
pub struct Parsed {
    pub scene: Scene,
    pub policies: PolicySet,
    /// `None` without a schema.
    pub validation: Option<ValidationResult>,
}

/// The result of parsing a test's files with Cedar.
pub type Verdict = Result<Parsed, Refusal>;

impl Scene {
    pub fn new(test: &Test) -> Result<Self, Refusal> {
        let schema = test.schema.as_ref().map(read_schema).transpose()?;
        let entities = Entities::from_json_str(&test.entities, schema.as_ref())
            .map_err(|error| Refusal::new(Part::Entities, &error))?;
        let requests = test.requests.iter().map(|it| read_request(it, schema.as_ref())).collect();
        Ok(Self { entities, requests, validator: schema.map(Validator::new) })
    }

    pub fn schema(&self) -> Option<&Schema> {
        self.validator.as_ref().map(Validator::schema)
    }

    pub fn evaluator(&self, request: &cedar_policy::Request) -> Evaluator<'_> {
        Evaluator::new(
            request.as_ref().clone(),
            self.entities.as_ref(),
            Extensions::all_available(),
        )
    }

    /// The value of an expression on one of the requests.
    pub fn value(&self, expression: &str, request: usize) -> Option<Value> {
        let expression: Expr = expression.parse().ok()?;
        let request = self.requests.get(request)?.as_ref().ok()?;
        self.evaluator(request).interpret(&expression, &SlotEnv::new()).ok()
    }

    pub fn with_policies_of(self, test: &Test) -> Verdict {
        let policies = read_policies(test)?;
        let validate =
            |validator: &Validator| validator.validate(&policies, ValidationMode::Strict);
        Ok(Parsed { validation: self.validator.as_ref().map(validate), policies, scene: self })
    }
}

impl Parsed {
    pub fn new(test: &Test) -> Verdict {
        Scene::new(test)?.with_policies_of(test)
    }

    /// The errors of each invalid policy, template or link, in the order of the text.
    pub fn invalid_policies(&self) -> BTreeMap<String, Vec<Refusal>> {
        let mut invalid: BTreeMap<String, Vec<Refusal>> = BTreeMap::new();
        for error in self.validation.iter().flat_map(ValidationResult::validation_errors) {
            let errors = invalid.entry(name(error.policy_id())).or_default();
            errors.push(Refusal::new(Part::Validation, error));
            errors.sort();
        }
        invalid
    }

    /// The test with the official answers as its expectations. `None` if its format cannot say
    /// that a request is refused.
    pub fn answered(&self, mut test: Test) -> Option<Test> {
        let errors = self.validation.iter().flat_map(ValidationResult::validation_errors);
        test.invalid_policies = in_policy_order(errors.map(|error| error.policy_id()));
        test.should_validate = test.invalid_policies.is_empty();
        test.refused = None;
        for (written, request) in test.requests.iter_mut().zip(&self.scene.requests) {
            match request {
                Ok(request) => self.decide(request, written),
                Err(_) if test.format == Format::Upstream => return None,
                Err(refusal) => {
                    written.description = refusal.kind.to_owned();
                    written.decision = "refused".to_owned();
                    (written.reason, written.errors) = (Vec::new(), Vec::new());
                }
            }
        }
        Some(test)
    }

    fn decide(&self, request: &cedar_policy::Request, written: &mut Request) {
        let response =
            Authorizer::new().is_authorized(request, &self.policies, &self.scene.entities);
        let errors = response.diagnostics().errors();
        let errors = errors.map(|AuthorizationError::PolicyEvaluationError(it)| it.policy_id());
        let is_allowed = response.decision() == Decision::Allow;
        written.decision = if is_allowed { "allow" } else { "deny" }.to_owned();
        written.reason = in_policy_order(response.diagnostics().reason());
        written.errors = in_policy_order(errors);
    }
}

/// The test with the official answers, if its format can hold them. If a file is refused, the other
/// files are replaced by trivial ones, so that an engine gives the same refusal in whatever order
/// it reads them.
pub fn answer(test: Test) -> Option<(Test, Verdict)> {
    let refusal = match Parsed::new(&test) {
        Ok(parsed) => return Some((parsed.answered(test)?, Ok(parsed))),
        Err(_) if test.format == Format::Upstream => return None,
        Err(refusal) => refusal,
    };
    let refused = Some(Refused { part: refusal.part, kind: refusal.kind.to_owned() });
    let plain = Test { about: test.about, refused, ..Test::plain() };
    let kept = match refusal.part {
        Part::Policies => Test { policies: test.policies, links: test.links, ..plain },
        Part::Schema => Test { schema: test.schema, ..plain },
        _ => Test { schema: test.schema, entities: test.entities, ..plain },
    };
    Some((kept, Err(refusal)))
}

pub fn name(id: &PolicyId) -> String {
    AsRef::<str>::as_ref(id).to_owned()
}

pub(crate) fn in_policy_order<'p>(ids: impl Iterator<Item = &'p PolicyId>) -> Vec<String> {
    let mut ids: Vec<String> = ids.map(name).collect();
    ids.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    ids.dedup();
    ids
}

pub fn read_schema(schema: &Text) -> Result<Schema, Refusal> {
    match schema.notation {
        Notation::Cedar => match Schema::from_cedarschema_str(&schema.text) {
            Ok((schema, _warnings)) => Ok(schema),
            Err(error) => Err(Refusal::new(Part::Schema, &error)),
        },
        Notation::Json => {
            Schema::from_json_str(&schema.text).map_err(|error| Refusal::new(Part::Schema, &error))
        }
    }
}

pub fn read_request(
    request: &Request,
    schema: Option<&Schema>,
) -> Result<cedar_policy::Request, Refusal> {
    let [principal, action, resource] = request.scope().map(|uid| {
        EntityUid::from_json(uid.clone()).map_err(|error| Refusal::new(Part::Request, &error))
    });
    let (principal, action, resource) = (principal?, action?, resource?);
    let context = Context::from_json_str(&request.context, schema.map(|it| (it, &action)))
        .map_err(|error| Refusal::new(Part::Request, &error))?;
    let checked_by = if request.validate_request == Some(false) { None } else { schema };
    cedar_policy::Request::new(principal, action, resource, context, checked_by)
        .map_err(|error| Refusal::new(Part::Request, &error))
}

fn read_policies(test: &Test) -> Result<PolicySet, Refusal> {
    let refusal = |error| Refusal::new(Part::Policies, &error);
    let text = policy_set(test);
    let mut policies = match text.notation {
        Notation::Cedar => text.text.parse().map_err(|it| Refusal::new(Part::Policies, &it))?,
        Notation::Json => {
            check_links(&text.text)?;
            PolicySet::from_json_str(&text.text).map_err(refusal)?
        }
    };
    for link in &test.links {
        let [template, id] = [&link.template_id, &link.new_id].map(PolicyId::new);
        policies.link(template, id, slots(link)?).map_err(refusal)?;
    }
    Ok(policies)
}

/// Cedar 4.16 panics on a JSON policy set that links a static policy and gives it no values.
fn check_links(set: &str) -> Result<(), Refusal> {
    let set: Json = serde_json::from_str(set).unwrap_or_default();
    for link in set["templateLinks"].as_array().into_iter().flatten() {
        if let Some(id) = link["templateId"].as_str()
            && set["staticPolicies"].get(id).is_some()
            && link["values"].as_object().is_some_and(|values| values.is_empty())
        {
            let message = format!("expected a template, but `{id}` is a static policy");
            let (part, kind) = (Part::Policies, "ExpectedTemplate");
            return Err(Refusal { part, offset: None, kind, message });
        }
    }
    Ok(())
}

/// The test's policies as a set. Upstream's format also takes one JSON policy by itself.
pub fn policy_set(test: &Test) -> Text {
    if test.format == Format::Reading || test.policies.notation == Notation::Cedar {
        return test.policies.clone();
    }
    let text = &test.policies.text;
    let json: Json = serde_json::from_str(text).unwrap_or_default();
    let (policies, templates) = if Policy::from_json(None, json.clone()).is_ok() {
        (format!("\"JSON policy\": {text}"), String::new())
    } else if Template::from_json(None, json).is_ok() {
        (String::new(), format!("\"JSON template\": {text}"))
    } else {
        return test.policies.clone();
    };
    Text::json(format!(
        r#"{{"staticPolicies": {{{policies}}}, "templates": {{{templates}}}, "templateLinks": []}}"#
    ))
}

fn slots(link: &Link) -> Result<HashMap<SlotId, EntityUid>, Refusal> {
    let refusal = |kind, message| Refusal { part: Part::Policies, offset: None, kind, message };
    let mut slots = HashMap::new();
    for (slot, uid) in &link.values {
        let slot = match slot.as_str() {
            "?principal" => SlotId::principal(),
            "?resource" => SlotId::resource(),
            _ => return Err(refusal("InvalidSlot", format!("`{slot}` is not a slot"))),
        };
        let uid = EntityUid::from_json(uid.clone());
        slots.insert(
            slot,
            uid.map_err(|error| refusal("JsonDeserializationError", error.to_string()))?,
        );
    }
    Ok(slots)
}
