//! A corpus test as the official engine reads and answers it, with none of our code in between.

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Decision, Entities, EntityUid, PolicyId, PolicySet,
    Schema, ValidationMode, ValidationResult, Validator,
};

use super::corpus::{Request, Test};
use crate::cedar::official::{Evaluator, Expr, Extensions, SlotEnv, Value};
use crate::cedar::syntax::notation::Notation;

/// All of a test but its policies.
pub(super) struct Scene {
    validator: Validator,
    pub(super) entities: Entities,
    /// Nothing for one that Cedar 4 cannot make.
    pub(super) requests: Vec<Option<cedar_policy::Request>>,
}

pub(super) struct Parsed {
    pub(super) scene: Scene,
    pub(super) policies: PolicySet,
    pub(super) validation: ValidationResult,
}

impl Scene {
    pub(super) fn new(test: &Test) -> Option<Self> {
        let schema = match test.schema.notation {
            Notation::Cedar => Schema::from_cedarschema_str(&test.schema.text).ok()?.0,
            Notation::Json => Schema::from_json_str(&test.schema.text).ok()?,
        };
        let request = |request: &Request| {
            let uid = |json: &serde_json::Value| EntityUid::from_json(json.clone()).ok();
            let action = uid(&request.action)?;
            let context =
                Context::from_json_value(request.context.clone(), Some((&schema, &action))).ok()?;
            let checked_by = request.validate_request.unwrap_or(true).then_some(&schema);
            cedar_policy::Request::new(
                uid(&request.principal)?,
                action,
                uid(&request.resource)?,
                context,
                checked_by,
            )
            .ok()
        };
        Some(Self {
            entities: Entities::from_json_str(&test.entities, Some(&schema)).ok()?,
            requests: test.requests.iter().map(request).collect(),
            validator: Validator::new(schema),
        })
    }

    pub(super) fn schema(&self) -> &Schema {
        self.validator.schema()
    }

    pub(super) fn evaluator(&self, request: &cedar_policy::Request) -> Evaluator<'_> {
        Evaluator::new(
            request.as_ref().clone(),
            self.entities.as_ref(),
            Extensions::all_available(),
        )
    }

    /// The value of an expression on one of the requests.
    pub(super) fn value(&self, expression: &str, request: usize) -> Option<Value> {
        let expression: Expr = expression.parse().ok()?;
        self.evaluator(self.requests.get(request)?.as_ref()?)
            .interpret(&expression, &SlotEnv::new())
            .ok()
    }

    pub(super) fn with_policies_of(self, test: &Test) -> Option<Parsed> {
        let policies: PolicySet = match test.policies.notation {
            Notation::Cedar => test.policies.text.parse().ok()?,
            Notation::Json => PolicySet::from_json_str(&test.policies.text).ok().or_else(|| {
                let json = serde_json::from_str(&test.policies.text).ok()?;
                let id = PolicyId::new("JSON policy");
                PolicySet::from_policies([cedar_policy::Policy::from_json(Some(id), json).ok()?])
                    .ok()
            })?,
        };
        Some(Parsed {
            validation: self.validator.validate(&policies, ValidationMode::Strict),
            policies,
            scene: self,
        })
    }
}

impl Parsed {
    pub(super) fn new(test: &Test) -> Option<Self> {
        Scene::new(test)?.with_policies_of(test)
    }

    /// The test with the official answers as its expectations. Nothing if a request cannot be made.
    pub(super) fn answered(&self, mut test: Test) -> Option<Test> {
        let in_policy_order = |ids: Vec<&PolicyId>| {
            let mut ids: Vec<String> =
                ids.into_iter().map(|id| AsRef::<str>::as_ref(id).to_owned()).collect();
            ids.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
            ids
        };
        test.should_validate = self.validation.validation_passed();
        for (written, request) in test.requests.iter_mut().zip(&self.scene.requests) {
            let response = Authorizer::new().is_authorized(
                request.as_ref()?,
                &self.policies,
                &self.scene.entities,
            );
            let errors = response
                .diagnostics()
                .errors()
                .map(|AuthorizationError::PolicyEvaluationError(error)| error.policy_id());
            written.decision =
                if response.decision() == Decision::Allow { "allow" } else { "deny" }.into();
            written.reason = in_policy_order(response.diagnostics().reason().collect());
            written.errors = in_policy_order(errors.collect());
        }
        Some(test)
    }
}
