//! A Cedar schema: what it declares, and what it accepts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use cedar_policy_core::ast::RequestSchema;
use cedar_policy_core::entities::conformance::EntitySchemaConformanceChecker;
use cedar_policy_core::entities::conformance::err::EntitySchemaConformanceError;
use cedar_policy_core::entities::{EntityTypeDescription, Schema as _};
use cedar_policy_core::validator::json_schema::Fragment;
use cedar_policy_core::validator::types::Attributes;
use cedar_policy_core::validator::{
    CoreSchema, RawName, Validator, ValidatorEntityType, ValidatorSchema,
};
use cedar_policy_symcc::CompiledSchema;

use super::official::{Entity, EntityType, EntityUID, Extensions, Type};
use super::query::Query;
use super::{Notation, diagnostic, schema_limits, tokens};
use crate::input::{Category, Diagnostic, Document, Files, Source, limits};

pub(super) struct Schema {
    pub(super) source: Arc<Source>,
    pub(super) notation: Notation,
    pub(super) validator: Validator,
    /// Sorted.
    pub(super) actions: Vec<Arc<Entity>>,
    /// For the solver.
    pub(super) compiled: OnceLock<Result<CompiledSchema, String>>,
    enums: OnceLock<BTreeMap<EntityType, Vec<EntityUID>>>,
}

/// A combination that the schema permits.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RequestType {
    pub(super) action: EntityUID,
    pub(super) principal: EntityType,
    pub(super) resource: EntityType,
}

impl Schema {
    pub(super) fn load(files: &Files, path: &Path, notation: Notation) -> Result<Self, Diagnostic> {
        let source = files.read(path).map_err(|error| error.about(Category::Schema, path))?;
        let invalid = |error: &dyn miette::Diagnostic| {
            diagnostic(Category::Schema, "SCHEMA_INVALID", error, &source, 0, None)
        };
        let fragment: Fragment<RawName> = match notation {
            Notation::Cedar => {
                tokens::check_schema(&source)?;
                Fragment::from_cedarschema_str(&source.text, Extensions::all_available())
                    .map_err(|it| invalid(&it))?
                    .0
            }
            Notation::Json => {
                Document::json(&source, Category::Schema)?;
                serde_json::from_str(&source.text).map_err(|error| {
                    json_error(Category::Schema, "SCHEMA_INVALID", &error, &source)
                })?
            }
        };
        schema_limits::check(&fragment).map_err(|error| error.in_file(path))?;
        let schema = ValidatorSchema::try_from(fragment).map_err(|error| invalid(&error))?;
        schema.check_complete().map_err(|error| invalid(&error))?;
        let request_types = schema
            .action_ids()
            .map(|it| it.principals().count().saturating_mul(it.resources().count()));
        if request_types.fold(0, usize::saturating_add) > limits::REQUEST_TYPES {
            let what =
                "the schema has more combinations of principal type, action and resource type";
            return Err(
                tokens::past_limit(Category::Schema, what, limits::REQUEST_TYPES).in_file(path)
            );
        }
        let mut actions: Vec<_> = CoreSchema::new(&schema).action_entities().collect();
        actions.sort_by(|a, b| a.uid().cmp(b.uid()));
        Ok(Self {
            source,
            notation,
            validator: Validator::new(schema),
            actions,
            compiled: OnceLock::new(),
            enums: OnceLock::new(),
        })
    }

    pub(super) fn declared(&self) -> &ValidatorSchema {
        self.validator.schema()
    }

    pub(super) fn entity_type(&self, name: &EntityType) -> Option<&ValidatorEntityType> {
        self.declared().get_entity_type(name)
    }

    pub(super) fn action(&self, uid: &EntityUID) -> Option<&Arc<Entity>> {
        self.actions
            .binary_search_by(|action| action.uid().cmp(uid))
            .ok()
            .map(|index| &self.actions[index])
    }

    pub(super) fn context(&self, action: &EntityUID) -> Option<&Attributes> {
        match self.declared().context_type(action)? {
            Type::Record { attrs, .. } => Some(attrs),
            _ => None,
        }
    }

    /// The entities of each enumerated type.
    pub(super) fn enums(&self) -> &BTreeMap<EntityType, Vec<EntityUID>> {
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
    pub(super) fn may_be_in(&self, member: &EntityType, group: &EntityType) -> bool {
        self.entity_type(group).is_some_and(|group| group.has_descendant_entity_type(member))
    }

    /// Sorted.
    pub(super) fn request_types(&self) -> Vec<RequestType> {
        let mut all = Vec::new();
        for action in self.declared().action_ids() {
            for principal in action.principals() {
                let with = |resource: &EntityType| RequestType {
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

    pub(super) fn applies(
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

    pub(super) fn accepts_request(&self, query: &Query) -> bool {
        self.declared().validate_request(&query.request(), Extensions::all_available()).is_ok()
    }

    pub(super) fn check_entity(
        &self,
        entity: &Entity,
    ) -> Result<(), Box<EntitySchemaConformanceError>> {
        let schema = CoreSchema::new(self.declared());
        EntitySchemaConformanceChecker::new(&schema, Extensions::all_available())
            .validate_entity(entity)
            .map_err(Box::new)
    }
}

/// What `serde` says of JSON policies or a JSON schema, at its line.
pub(super) fn json_error(
    category: Category,
    code: &'static str,
    error: &serde_json::Error,
    source: &Source,
) -> Diagnostic {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let place = crate::input::Place {
        file: Arc::clone(&source.path),
        line: error.line().max(1),
        column: error.column().max(1),
    };
    Diagnostic::new(category, code, cause).at(place)
}
