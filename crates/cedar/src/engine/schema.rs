//! A Cedar schema: what it declares, and what it accepts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, LazyLock, OnceLock};

use cedar_policy_symcc::CompiledSchema;
use foldhash::HashMap;
use precedent_base::input::{Excerpt, Source};

use crate::official::validator::typecheck::{PolicyCheck, Typechecker};
use crate::official::{
    ActionConstraint, Annotations, Attributes, CedarEffect, CoreSchema, Entity, EntitySchema,
    EntitySchemaConformanceChecker, EntitySchemaConformanceError, EntityType,
    EntityTypeDescription, EntityUID, Expr, Extensions, PolicyID, PrincipalConstraint,
    ResourceConstraint, Template, Type, ValidationMode, Validator, ValidatorEntityType,
    ValidatorSchema, validator,
};
use crate::syntax::notation::Notation;

/// The entity types and actions of a project.
#[derive(Debug)]
pub struct Schema {
    pub source: Arc<Source>,
    /// The files that it was read from.
    pub files: Vec<PathBuf>,
    /// If it was made from tools: where each is defined, by the id of its action.
    pub tools: BTreeMap<String, Excerpt>,
    pub notation: Notation,
    pub validator: Validator,
    /// Sorted.
    pub actions: Vec<Arc<Entity>>,
    /// For the solver.
    pub compiled: OnceLock<Result<CompiledSchema, String>>,
    /// The index of each of `actions`.
    positions: HashMap<EntityUID, usize>,
    envs: OnceLock<Vec<RequestEnv>>,
    enums: OnceLock<BTreeMap<EntityType, Vec<EntityUID>>>,
}

/// A combination that the schema permits.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestEnv {
    pub action: EntityUID,
    pub principal: EntityType,
    pub resource: EntityType,
}

/// Without a schema, an environment of the kernel's has these in place of any entity type, and of
/// the actions that have no environment of their own.
static ANY_TYPE: LazyLock<EntityType> = LazyLock::new(|| known_name("__precedent::Any"));
static OTHER_ACTION: LazyLock<EntityUID> = LazyLock::new(|| known_name(r#"Action::"(any other)""#));

pub fn is_any_type(name: &EntityType) -> bool {
    *name == *ANY_TYPE
}

pub fn is_other_action(action: &EntityUID) -> bool {
    *action == *OTHER_ACTION
}

/// A type or a uid that our own source spells out.
pub fn known_name<T: FromStr<Err: fmt::Debug>>(text: &str) -> T {
    #[expect(clippy::expect_used, reason = "no input reaches the text")]
    text.parse().expect("a valid name")
}

impl RequestEnv {
    /// The environment of one action, or of all the others, in a project without a schema.
    pub fn with_any_types(action: Option<&EntityUID>) -> Self {
        let action = action.unwrap_or(&OTHER_ACTION).clone();
        Self { action, principal: ANY_TYPE.clone(), resource: ANY_TYPE.clone() }
    }

    pub fn with_action(&self, action: &EntityUID) -> Self {
        Self { action: action.clone(), ..self.clone() }
    }

    pub fn has_any_types(&self) -> bool {
        is_any_type(&self.principal)
    }
}

impl fmt::Display for RequestEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_any_types() {
            return write!(f, "for `{}`", self.action);
        }
        write!(f, "`{}` `{}` `{}`", self.principal, self.action, self.resource)
    }
}

impl Schema {
    pub fn new(source: Arc<Source>, notation: Notation, declared: ValidatorSchema) -> Self {
        let mut actions: Vec<_> = CoreSchema::new(&declared).action_entities().collect();
        actions.sort_by(|a, b| a.uid().cmp(b.uid()));
        Self {
            source,
            files: Vec::new(),
            tools: BTreeMap::new(),
            notation,
            validator: Validator::new(declared),
            positions: actions.iter().map(|it| it.uid().clone()).zip(0..).collect(),
            envs: OnceLock::new(),
            actions,
            compiled: OnceLock::new(),
            enums: OnceLock::new(),
        }
    }

    /// Why a condition does not type-check for requests of one type, if it does not.
    pub fn type_error(&self, condition: &Expr, env: &RequestEnv) -> Option<String> {
        let template = Template::new(
            PolicyID::from_string("it"),
            None,
            Annotations::new(),
            CedarEffect::Permit,
            PrincipalConstraint::any(),
            ActionConstraint::any(),
            ResourceConstraint::any(),
            Some(condition.clone()),
        );
        let mut errors: Vec<_> =
            Validator::validate_entity_types_and_literals(self.declared(), &template).collect();
        if let PolicyCheck::Irrelevant(more, _) | PolicyCheck::Fail(more) =
            self.type_check(&template, env)?
        {
            errors.extend(more);
        }
        let first = errors.iter().map(ToString::to_string).min()?;
        Some(first.strip_prefix("for policy `it`, ").unwrap_or(&first).to_owned())
    }

    /// What Cedar's type checker says of a static policy in one request environment.
    pub(super) fn type_check(&self, policy: &Template, env: &RequestEnv) -> Option<PolicyCheck> {
        let request = validator::types::RequestEnv::DeclaredAction {
            principal: &env.principal,
            action: &env.action,
            resource: &env.resource,
            context: self.declared().context_type(&env.action)?,
            principal_slot: None,
            resource_slot: None,
        };
        let checker = Typechecker::new(self.declared(), ValidationMode::Strict);
        Some(checker.typecheck_by_single_request_env(policy, &request))
    }

    /// A derived schema that keeps this one's source files, for diagnostics.
    pub fn with_declarations(&self, declared: ValidatorSchema) -> Self {
        Self::new(Arc::clone(&self.source), self.notation, declared)
    }

    pub fn declared(&self) -> &ValidatorSchema {
        self.validator.schema()
    }

    pub fn entity_type(&self, name: &EntityType) -> Option<&ValidatorEntityType> {
        self.declared().get_entity_type(name)
    }

    pub fn action(&self, uid: &EntityUID) -> Option<&Arc<Entity>> {
        self.actions.get(*self.positions.get(uid)?)
    }

    /// An action, and then the groups that this schema puts it in, at any depth.
    pub fn lineage<'a>(&'a self, action: &'a EntityUID) -> Vec<&'a EntityUID> {
        [action]
            .into_iter()
            .chain(self.action(action).into_iter().flat_map(|it| it.ancestors()))
            .collect()
    }

    pub fn context(&self, action: &EntityUID) -> Option<&Attributes> {
        match self.declared().context_type(action)? {
            Type::Record { attrs, .. } => Some(attrs),
            _ => None,
        }
    }

    /// The entities of each enumerated type.
    pub fn enums(&self) -> &BTreeMap<EntityType, Vec<EntityUID>> {
        self.enums.get_or_init(|| {
            let values = |name: &EntityType| {
                let description = CoreSchema::new(self.declared()).entity_type(name)?;
                let ids = description.enum_entity_eids()?.iter();
                Some((
                    name.clone(),
                    ids.map(|id| EntityUID::from_components(name.clone(), id.clone(), None))
                        .collect(),
                ))
            };
            self.declared().entity_type_names().filter_map(values).collect()
        })
    }

    /// Whether an entity of type `member` may be `in` another one of type `group`.
    pub fn may_be_in(&self, member: &EntityType, group: &EntityType) -> bool {
        self.entity_type(group).is_some_and(|group| group.has_descendant_entity_type(member))
    }

    /// The request environments, sorted.
    pub fn envs(&self) -> &[RequestEnv] {
        self.envs.get_or_init(|| self.list_envs())
    }

    /// The request environments of these actions, and of those that are in them.
    pub(super) fn envs_below(&self, groups: &[EntityUID]) -> Vec<&RequestEnv> {
        let declared = groups.iter().filter_map(|group| self.declared().get_action_id(group));
        let actions: BTreeSet<_> = declared.flat_map(|it| it.descendants()).chain(groups).collect();
        let mut found = Vec::new();
        for action in actions {
            let rest = &self.envs()[self.envs().partition_point(|it| it.action < *action)..];
            found.extend(rest.iter().take_while(|it| it.action == *action));
        }
        found
    }

    pub fn declares(&self, env: &RequestEnv) -> bool {
        self.applies(&env.principal, &env.action, &env.resource)
    }

    fn list_envs(&self) -> Vec<RequestEnv> {
        let mut all = Vec::new();
        for action in self.declared().action_ids() {
            for principal in action.principals() {
                let with = |resource: &EntityType| RequestEnv {
                    action: action.name().clone(),
                    principal: principal.clone(),
                    resource: resource.clone(),
                };
                all.extend(action.resources().map(with));
            }
        }
        all.sort();
        all
    }

    pub fn applies(
        &self,
        principal: &EntityType,
        action: &EntityUID,
        resource: &EntityType,
    ) -> bool {
        let action = self.declared().get_action_id(action);
        action.is_some_and(|it| {
            it.is_applicable_principal_type(principal) && it.is_applicable_resource_type(resource)
        })
    }

    pub fn check_entity(&self, entity: &Entity) -> Result<(), Box<EntitySchemaConformanceError>> {
        let schema = CoreSchema::new(self.declared());
        EntitySchemaConformanceChecker::new(&schema, Extensions::all_available())
            .validate_entity(entity)
            .map_err(Box::new)
    }
}
