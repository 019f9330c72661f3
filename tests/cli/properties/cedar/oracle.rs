//! The answers of Cedar's own authorizer.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Decision, Entities, EntityUid, Policy, PolicyId,
    PolicySet, Request, Response, RestrictedExpression, Schema, SlotId, Template,
};

use super::situation::{Entity, Link, Record, Situation};
use super::version::{Groups, REQUIRED_NICK, Version};

/// Decides requests as production would with one version.
#[derive(Debug)]
pub struct Oracle {
    pub version: Version,
    pub policies: PolicySet,
    /// The store of the previous situation. Many in a row share one, and it is slow to build.
    store: RefCell<Option<(BTreeMap<String, Entity>, Entities)>>,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub is_allowed: bool,
    pub reasons: BTreeSet<String>,
    pub errors: BTreeSet<String>,
}

/// An expression to evaluate on requests.
#[derive(Debug)]
pub struct Condition(PolicySet);

impl Oracle {
    pub fn new(version: &Version) -> Self {
        let mut policies = PolicySet::new();
        for (id, text) in &version.policies {
            let id = Some(PolicyId::new(id));
            if text.contains('?') {
                policies.add_template(Template::parse(id, text).unwrap()).unwrap();
            } else {
                policies.add(Policy::parse(id, text).unwrap()).unwrap();
            }
        }
        for (id, link) in &version.links {
            add_link(&mut policies, id, link);
        }
        Self { version: version.clone(), policies, store: RefCell::default() }
    }

    pub fn answer(&self, situation: &Situation) -> Answer {
        if !self.version.admits(situation) {
            return Answer::default();
        }
        let mut policies = Cow::Borrowed(&self.policies);
        for (position, link) in situation.links.iter().enumerate() {
            add_link(policies.to_mut(), &format!("unlisted{position}"), link);
        }
        let response = self.authorize(situation, &policies);
        let errors = response.diagnostics().errors();
        Answer {
            is_allowed: response.decision() == Decision::Allow,
            reasons: response.diagnostics().reason().map(ToString::to_string).collect(),
            errors: errors
                .map(|AuthorizationError::PolicyEvaluationError(it)| it.policy_id().to_string())
                .collect(),
        }
    }

    pub fn outcome(&self, situation: &Situation) -> &'static str {
        if self.answer(situation).is_allowed { "allow" } else { "deny" }
    }

    /// Whether Cedar takes the entities, which it does not if their groups form a cycle.
    pub fn can_load(&self, situation: &Situation) -> bool {
        self.entities(situation, None).is_ok()
    }

    /// `None` if it fails to evaluate.
    pub fn evaluate(&self, condition: &Condition, situation: &Situation) -> Option<bool> {
        let response = self.authorize(situation, &condition.0);
        match response.diagnostics().errors().next() {
            Some(_) => None,
            None => Some(response.decision() == Decision::Allow),
        }
    }

    /// Whether what this version sees of a situation fits its schema, if it has to.
    pub fn validate(&self, situation: &Situation) -> Result<(), String> {
        if self.version.groups != Groups::InSchema || !self.version.admits(situation) {
            return Ok(());
        }
        // An example may lack an attribute that only one of the two versions requires.
        let mut version = self.version.clone();
        version.pieces.remove(REQUIRED_NICK);
        let schema: Schema = version.schema().parse().unwrap();
        self.request(situation, Some(&schema))?;
        self.entities(situation, Some(&schema)).map(drop)
    }

    fn authorize(&self, situation: &Situation, policies: &PolicySet) -> Response {
        let mut store = self.store.borrow_mut();
        store.take_if(|(written, _)| *written != situation.entities);
        let (_, entities) = store.get_or_insert_with(|| {
            (situation.entities.clone(), self.entities(situation, None).unwrap())
        });
        Authorizer::new().is_authorized(&self.request(situation, None).unwrap(), policies, entities)
    }

    /// The entities without what this version's schema lacks, and with its action groups.
    fn entities(&self, situation: &Situation, schema: Option<&Schema>) -> Result<Entities, String> {
        let mut visible = self.version.actions();
        for (name, entity) in &situation.entities {
            visible.insert(name.clone(), self.version.visible_entity(name, entity));
        }
        let entities = visible.iter().map(|(name, entity)| {
            let parents = entity.parents.iter().map(|parent| uid(parent));
            let (attrs, tags) = (values(&entity.attrs), values(&entity.tags));
            cedar_policy::Entity::new_with_tags(uid(name), attrs, parents, tags).unwrap()
        });
        Entities::from_entities(entities, schema).map_err(|error| format!("{error:?}"))
    }

    fn request(&self, situation: &Situation, schema: Option<&Schema>) -> Result<Request, String> {
        let context = self.version.visible_context(&situation.action, &situation.context);
        let request = Request::new(
            uid(&situation.principal),
            uid(&situation.action),
            uid(&situation.resource),
            Context::from_pairs(values(&context)).unwrap(),
            schema,
        );
        request.map_err(|error| error.to_string())
    }
}

impl Condition {
    pub fn new(text: &str) -> Self {
        Self(format!("permit (principal, action, resource) when {{ {text} }};").parse().unwrap())
    }
}

/// A link to a template that this version lacks does nothing.
fn add_link(policies: &mut PolicySet, id: &str, link: &Link) {
    let template_id = PolicyId::new(&link.template);
    let Some(template) = policies.template(&template_id) else { return };
    let mut slots = HashMap::new();
    for slot in template.slots() {
        let value = if *slot == SlotId::principal() { &link.principal } else { &link.resource };
        slots.insert(slot.clone(), uid(value.as_ref().expect("a link fills each slot")));
    }
    policies.link(template_id, PolicyId::new(id), slots).unwrap();
}

// Parsing would take most of a brute-force search's time.
thread_local! {
    static UIDS: RefCell<HashMap<String, EntityUid>> = RefCell::default();
    static VALUES: RefCell<HashMap<String, RestrictedExpression>> = RefCell::default();
}

fn uid(text: &str) -> EntityUid {
    UIDS.with_borrow_mut(|known| parse_once(known, text))
}

fn values(record: &Record) -> Vec<(String, RestrictedExpression)> {
    VALUES.with_borrow_mut(|known| {
        record.iter().map(|(key, text)| (key.clone(), parse_once(known, text))).collect()
    })
}

fn parse_once<T: Clone + std::str::FromStr>(known: &mut HashMap<String, T>, text: &str) -> T {
    if !known.contains_key(text) {
        let value = text.parse().unwrap_or_else(|_| panic!("`{text}` is not Cedar"));
        known.insert(text.to_owned(), value);
    }
    known[text].clone()
}
