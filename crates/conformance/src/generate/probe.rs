//! Policies, entities and requests that show how a schema was read. That an engine accepts a
//! schema says little about what it takes each name to mean.

use precedent_cedar::engine::{extension, render};
use precedent_cedar::formats::reference::read_schema;
use precedent_cedar::formats::written::{Request, Test, Text};
use precedent_cedar::official::validator::ValidatorEntityTypeKind;
use precedent_cedar::official::{
    Attributes, Eid, EntityKind, EntityType, EntityUID, Type, ValidatorSchema, Value,
};
use serde_json::{Map, Value as Json, json};

/// So that a schema with many actions and types stays a small test.
const MOST_REQUESTS: usize = 8;

/// A test that has the same schema, and probes in place of all else. `None` if the schema is
/// refused.
pub(super) fn probe(test: &Test) -> Option<Test> {
    let schema = read_schema(test.schema.as_ref()?).ok()?;
    let schema: &ValidatorSchema = schema.as_ref();
    let mut types: Vec<&EntityType> = schema.entity_type_names().collect();
    types.sort();
    let prober = Prober { schema, types };
    Some(Test {
        policies: Text::cedar(prober.policies()),
        entities: prober.entities().to_string().into(),
        requests: prober.requests(),
        ..test.clone()
    })
}

/// Writes the policies, entities and requests for one schema.
struct Prober<'s> {
    schema: &'s ValidatorSchema,
    /// Sorted.
    types: Vec<&'s EntityType>,
}

impl Prober<'_> {
    fn actions(&self) -> Vec<&EntityUID> {
        let mut actions: Vec<&EntityUID> = self.schema.action_ids().map(|it| it.name()).collect();
        actions.sort();
        actions
    }

    /// Each attribute's policy is valid only if it is required, and has the type that Cedar gives it.
    fn policies(&self) -> String {
        let mut conditions = Vec::new();
        for name in &self.types {
            let Some(declared) = self.schema.get_entity_type(name) else { continue };
            let uid = self.uid(name);
            for (key, attribute) in declared.attributes().iter() {
                let value = render::cedar(&self.value(&attribute.attr_type));
                conditions.push(format!("[{uid}[\"{}\"], {value}].isEmpty()", key.escape_debug()));
            }
            if let Some(tags) = declared.tag_type() {
                let value = render::cedar(&self.value(tags));
                conditions.push(format!(
                    "{uid}.hasTag(\"a\") && [{uid}.getTag(\"a\"), {value}].isEmpty()"
                ));
            }
            conditions.push(format!("principal in {uid}"));
        }
        conditions.extend(self.actions().iter().map(|action| format!("action in {action}")));
        let policy = |it| format!("permit (principal, action, resource) when {{ {it} }};\n");
        conditions.into_iter().chain(["true".to_owned()]).map(policy).collect()
    }

    /// One entity of each type, whose parents are all the later entities that its type allows.
    fn entities(&self) -> Json {
        let mut entities = Vec::new();
        for name in &self.types {
            let Some(declared) = self.schema.get_entity_type(name) else { continue };
            if declared.is_external() {
                continue;
            }
            let mut parents = Vec::new();
            for other in self.types.iter().filter_map(|it| self.schema.get_entity_type(it)) {
                let would_close_cycle =
                    other.name() <= name && declared.has_descendant_entity_type(other.name());
                if other.has_descendant_entity_type(name) && !would_close_cycle {
                    parents.push(render::uid_json(&self.uid(other.name())));
                }
            }
            let mut entity = json!({
                "uid": render::uid_json(&self.uid(name)),
                "attrs": self.required(declared.attributes()),
                "parents": parents,
            });
            if let Some(tags) = declared.tag_type() {
                entity["tags"] = json!({ "a": render::json(&self.value(tags)) });
            }
            entities.push(entity);
        }
        entities.into()
    }

    /// For each action, what it applies to, and then one request that it may not apply to.
    fn requests(&self) -> Vec<Request> {
        let mut requests = Vec::new();
        for action in self.actions() {
            let Some(declared) = self.schema.get_action_id(action) else { continue };
            let context = match self.schema.context_type(action) {
                Some(Type::Record { attrs, .. }) => self.required(attrs),
                _ => json!({}),
            };
            let mut principals =
                self.types.iter().filter(|it| declared.is_applicable_principal_type(it));
            let mut resources =
                self.types.iter().filter(|it| declared.is_applicable_resource_type(it));
            let first = principals.clone().next().zip(resources.clone().next());
            let last = principals.next_back().zip(resources.next_back());
            let mut pairs = Vec::from_iter(
                [first, last, self.types.first().zip(self.types.first())].into_iter().flatten(),
            );
            pairs.dedup();
            requests.extend(pairs.into_iter().map(|(principal, resource)| Request {
                principal: render::uid_json(&self.uid(principal)),
                action: render::uid_json(action),
                resource: render::uid_json(&self.uid(resource)),
                context: context.to_string(),
                ..Request::default()
            }));
        }
        requests.truncate(MOST_REQUESTS);
        requests
    }

    fn required(&self, attributes: &Attributes) -> Json {
        let required = attributes.iter().filter(|(_, attribute)| attribute.is_required);
        let fields =
            required.map(|(key, it)| (key.to_string(), render::json(&self.value(&it.attr_type))));
        fields.collect::<Map<_, _>>().into()
    }

    fn uid(&self, name: &EntityType) -> EntityUID {
        let id = match self.schema.get_entity_type(name).map(|declared| &declared.kind) {
            Some(ValidatorEntityTypeKind::Enum(ids)) => ids.last().clone(),
            _ => Eid::new("a"),
        };
        EntityUID::from_components(name.clone(), id, None)
    }

    fn value(&self, of: &Type) -> Value {
        match of {
            Type::Long => 1i64.into(),
            Type::String => "a".into(),
            Type::Entity(EntityKind::Entity(names)) => {
                names.get_single_entity().map_or(true.into(), |name| self.uid(name).into())
            }
            Type::Set { element_type } => {
                Value::set(element_type.iter().map(|it| self.value(it)), None)
            }
            Type::Record { attrs, .. } => {
                let fields = attrs.iter().map(|(key, it)| (key.clone(), self.value(&it.attr_type)));
                Value::record(fields, None)
            }
            Type::ExtensionType { name } => {
                let name = name.to_string();
                let constructor = extension::constructor_of(&name);
                extension::construct(constructor, extension::example(constructor))
                    .unwrap_or(true.into())
            }
            Type::Bool(_) | Type::Never | Type::Entity(EntityKind::AnyEntity) => true.into(),
        }
    }
}
