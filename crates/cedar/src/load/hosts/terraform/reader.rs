//! Reads the policies, templates, links and schemas among Terraform's resources.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use precedent_base::input::{Code, Diagnostic, Excerpt, Source, Span};
use precedent_base::model::Name;

use super::resources::{Found, Kind, Resource, at, describe, text_at};
use crate::engine::host::deployment::{Hole, Varying};
use crate::load::hosts::contents::{Link, Reading, Role, Text};
use crate::load::terraform::placing::Placer;
use crate::load::terraform::state::{Evaluator, Inputs};
use crate::load::terraform::value::{
    Cause, Failure, Outcome, Value, invalid, pieces, with_placeholders, written,
};
use crate::official::{Eid, EntityType, EntityUID, SlotId};
use crate::syntax::tokens::tokens;

/// Reads one configuration.
pub struct Reader<'r, 'c> {
    pub evaluator: Evaluator<'c>,
    pub found: &'r Found<'c>,
    pub reading: Reading<'r>,
    placer: Placer,
    /// The unknown names in the policies, each with where it is first used.
    pub unknown: BTreeMap<String, Excerpt>,
    /// All input variables that the policies depend on.
    pub inputs: Inputs,
}

/// The address of the store or engine that a resource belongs to, or else its id as it is written.
pub fn store_of<'c>(
    resource: &Resource<'c>,
    found: &Found<'c>,
    evaluator: &mut Evaluator<'c>,
) -> Option<String> {
    let key = match resource.kind {
        Kind::Store | Kind::AgentCoreEngine => return Some(resource.instance.address.clone()),
        Kind::Gateway | Kind::Target => return None,
        Kind::AgentCorePolicy => "policy_engine_id",
        Kind::Schema | Kind::Policy | Kind::Template | Kind::IdentitySource => "policy_store_id",
    };
    let id = match text_at(&resource.arguments(&[key], evaluator), &[key]) {
        Ok(id) => id.unwrap_or_default(),
        Err(failure) => failure.at.as_ref().map_or("", written).to_owned(),
    };
    let is_store = |it: &&Resource<'_>| matches!(it.kind, Kind::Store | Kind::AgentCoreEngine);
    let declared = found.resources.iter().filter(is_store).find(|store| {
        store.is_named_by(&id)
            || ["id", key].iter().any(|attribute| {
                evaluator.variables.get(&format!("{}.{attribute}", store.instance.address))
                    == Some(&id)
            })
    });
    Some(declared.map_or(id, |store| store.instance.address.clone()))
}

/// The schema that a resource holds, if it holds one.
pub(crate) fn schema_of<'c>(
    resource: &Resource<'c>,
    evaluator: &mut Evaluator<'c>,
) -> Outcome<Option<Value>> {
    let path = match resource.kind {
        Kind::Schema => ["definition", "value"],
        Kind::Store => ["schema", "cedar_json"],
        _ => return Ok(None),
    };
    at(&resource.arguments(&path[..1], evaluator), &path)
}

impl<'r, 'c> Reader<'r, 'c> {
    pub fn new(evaluator: Evaluator<'c>, found: &'r Found<'c>, reading: Reading<'r>) -> Self {
        Self {
            evaluator,
            found,
            reading,
            placer: Placer::default(),
            unknown: BTreeMap::new(),
            inputs: Inputs::new(),
        }
    }

    pub fn report(&mut self, failure: &Failure, what: &str, at: &Excerpt) {
        let error = describe(failure, what, at, self.reading.wanted.category());
        self.reading.problems.errors.push(error);
    }

    pub fn warn(&mut self, code: Code, message: String, at: &Excerpt) {
        let warning = Diagnostic::warning(self.reading.wanted.category(), code, message);
        self.reading.problems.warnings.push(warning.at(at.place()));
    }

    pub fn read_schema(&mut self, resource: &Resource<'c>) -> Outcome<()> {
        let Some(schema) = schema_of(resource, &mut self.evaluator)? else { return Ok(()) };
        let (text, origin) = (schema.known_text()?, schema.to_text()?.origin);
        let source = self.place(&text, origin, resource);
        self.reading.contents.texts.push(Text { source, names: Vec::new(), role: Role::Any });
        Ok(())
    }

    /// Returns the input variables that the policy depends on.
    pub(crate) fn read_policy(&mut self, resource: &Resource<'c>) -> Outcome<Inputs> {
        let wanted = ["definition", "statement", "enforcement_mode"];
        let (arguments, mut inputs) = self.evaluator.tracking(|it| resource.arguments(&wanted, it));
        inputs.extend(resource.inputs.iter().cloned());
        let id = resource.id(&self.evaluator);
        if at(&arguments, &["enforcement_mode"])?.map(|it| it.known_text()).transpose()?.as_deref()
            == Some("LOG_ONLY")
        {
            let message = format!("`{id}` is `LOG_ONLY`, so it decides nothing and is left out");
            self.warn(Code::PolicyPassedOver, message, &resource.excerpt());
            if !inputs.is_empty() {
                self.reading.contents.hosted.deployment.has_other_policies = true;
                let name = format!("{id}, which is left out here");
                self.note(name, arguments.describe(), &resource.excerpt());
            }
            return Ok(inputs);
        }
        if let Some(link) = at(&arguments, &["definition", "template_linked"])? {
            self.read_link(resource, &link)?;
            return Ok(inputs);
        }
        let mut statement = at(&arguments, &["statement"])?;
        for form in ["static", "cedar", "policy"] {
            statement = statement.or(at(&arguments, &["definition", form, "statement"])?);
        }
        let Some(statement) = statement else { return invalid("it has no `statement`") };
        let text = statement.to_text()?;
        let (filled, holes) = with_holes(&text.text);
        let source = self.place(&filled, text.origin, resource);
        let strings: Vec<Span> = tokens(&filled, 0)
            .filter(|(_, word)| word.starts_with('"'))
            .map(|(span, _)| span)
            .collect();
        let words: BTreeSet<usize> = tokens(&filled, 0).map(|(span, _)| span.start).collect();
        let mut varying = Varying { text: filled.clone(), holes: Vec::new(), condition: None };
        for (span, name) in holes {
            let used = Excerpt { source: Arc::clone(&source), span };
            if words.contains(&span.start) {
                return Err(Failure { at: Some(used), ..Cause::Unknown(name.into()).into() });
            }
            // Any other is in a comment.
            if strings.iter().any(|string| string.contains(span)) {
                self.unknown.entry(name.to_owned()).or_insert(used);
                varying.holes.push(Hole::new(span, name));
            }
        }
        if !varying.holes.is_empty() {
            self.reading.contents.hosted.deployment.statements.push((Arc::clone(&source), varying));
        }
        let mut names = vec![Name::from(id)];
        if let Ok(Some(name)) =
            text_at(&resource.arguments(&["name"], &mut self.evaluator), &["name"])
        {
            names.push(name.into());
        }
        let role =
            if resource.kind == Kind::Template { Role::Template } else { Role::StaticPolicy };
        self.reading.contents.texts.push(Text { source, names, role });
        Ok(inputs)
    }

    fn place(
        &mut self,
        text: &str,
        origin: Option<Excerpt>,
        resource: &Resource<'c>,
    ) -> Arc<Source> {
        let origin = origin.filter(|it| it.source.path.is_absolute()).unwrap_or_else(|| {
            let mut whole = resource.excerpt();
            let start = whole.span.start + written(&whole).find("statement").unwrap_or(0);
            whole.span = Span::new(start, start);
            whole
        });
        let owner =
            BuildHasherDefault::<DefaultHasher>::default().hash_one(&resource.instance.address);
        self.placer.place(text, &origin, owner as usize)
    }

    fn read_link(&mut self, resource: &Resource<'c>, link: &Value) -> Outcome<()> {
        let id = Name::from(resource.id(&self.evaluator));
        let named = text_at(link, &["policy_template_id"])?.unwrap_or_default();
        let mut templates = self.found.resources.iter().filter(|it| it.kind == Kind::Template);
        let template = match templates.find(|template| template.is_named_by(&named)) {
            Some(template) => template.id(&self.evaluator),
            None => {
                at(link, &["policy_template_id"])?.unwrap_or(Value::Null).known_text()?.to_string()
            }
        };
        let mut values = HashMap::new();
        for (key, slot) in [("principal", SlotId::principal()), ("resource", SlotId::resource())] {
            let (Some(entity_type), Some(entity_id)) =
                (at(link, &[key, "entity_type"])?, at(link, &[key, "entity_id"])?)
            else {
                continue;
            };
            let name = entity_type.known_text()?;
            let Ok(entity_type) = EntityType::from_normalized_str(&name) else {
                return invalid(format!("`{name}` is not the name of an entity type"));
            };
            let entity_id = entity_id.to_text()?.text;
            let (text, holes) = with_holes(&entity_id);
            values.insert(slot, EntityUID::from_components(entity_type, Eid::new(&*text), None));
            self.unknown
                .extend(holes.iter().map(|(_, name)| ((*name).to_owned(), resource.excerpt())));
            let holes: Vec<Hole> =
                holes.into_iter().map(|(span, name)| Hole::new(span, name)).collect();
            if !holes.is_empty() {
                let varying = Varying { text, holes, condition: None };
                self.reading.contents.hosted.deployment.links.push((id.clone(), slot, varying));
            }
        }
        self.reading.contents.links.push(Link {
            id,
            template: template.into(),
            values,
            excerpt: resource.excerpt(),
        });
        Ok(())
    }
}

/// The text with `${name}` for each unknown name, and where those are.
fn with_holes(text: &str) -> (String, Vec<(Span, &str)>) {
    let (mut holes, mut offset) = (Vec::new(), 0);
    for (index, piece) in pieces(text).enumerate() {
        let start = offset;
        offset += piece.len();
        if index % 2 == 1 {
            offset += "${}".len();
            holes.push((Span::new(start, offset), piece));
        }
    }
    (with_placeholders(text), holes)
}
