//! Turns a model over the open schema back into a request.
//!
//! Nothing here has to be right for a proof to be: the caller evaluates the request again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use precedent_base::model::{Effect, Truth};

use super::actions::unnamed_action;
use super::classes::Key;
use super::encoding::{Encoding, Source};
use super::kind::Kind;
use crate::engine::expression::{any, entity, literal, literal_targets, read_depth};
use crate::engine::schema::{is_other_action, known_name};
use crate::engine::scope::part_of;
use crate::engine::store::uid_of;
use crate::engine::{
    ACTION, EntityData, PatchedStore, Policy, Project, Record, Request, RequestEnv, extension,
};
use crate::official::{
    BinaryOp, Eid, EntityType, EntityUID, Expr, ExprKind, Literal, Value, ValueKind, Var,
};

/// The most records in one request. In a model, a record can contain itself.
const MOST_RECORDS: usize = 10_000;

/// Where a request gets the names that its environment leaves open.
#[derive(Clone, Copy, Debug)]
pub struct Names<'a> {
    pub env: &'a RequestEnv,
    /// The environments of the user's tests.
    pub tested: &'a BTreeSet<RequestEnv>,
    /// The actions that have an environment of their own.
    pub actions: &'a BTreeSet<EntityUID>,
}

/// The request for a model of some conditions. If it is unrealistic, `without` is asked for a
/// model of which a further condition is not true.
pub fn example<'e>(
    project: &Project,
    model: (Request, Encoding),
    conditions: impl Iterator<Item = &'e Expr>,
    names: Names<'_>,
    without: impl FnOnce(Expr) -> Option<(Request, Encoding)>,
) -> Option<Request> {
    let conditions: Vec<&Expr> = conditions.collect();
    let odd = Policy::invented(Effect::Permit, is_unrealistic(conditions.iter().copied()));
    let depth = conditions.iter().map(|it| read_depth(it)).max().unwrap_or(0) + 1;
    let decoded = |(model, encoding): (Request, Encoding)| {
        decode(project, &encoding, &model, &names.filled(&encoding), depth)
    };
    let request = decoded(model)?;
    if request.result(&odd) != Truth::True {
        return Some(request);
    }
    Some(without(odd.condition).and_then(decoded).unwrap_or(request))
}

impl Names<'_> {
    fn filled(self, encoding: &Encoding) -> RequestEnv {
        let mut env = self.env.clone();
        if env.has_any_types() {
            let usual =
                self.tested.iter().find(|it| it.action == env.action).or(self.tested.first());
            env.principal = usual.map_or(known_name("User"), |it| it.principal.clone());
            env.resource = usual.map_or(known_name("Resource"), |it| it.resource.clone());
        }
        if is_other_action(&env.action) {
            env.action =
                unnamed_action(&self.actions.iter().chain(&encoding.entities).cloned().collect());
        }
        env
    }
}

/// `names` has the action, and the types for a principal and a resource that may have any.
/// `depth` is the most attributes that a condition reads in a row.
fn decode(
    project: &Project,
    encoding: &Encoding,
    model: &Request,
    names: &RequestEnv,
    depth: usize,
) -> Option<Request> {
    let literals = encoding.entities.iter().enumerate();
    let mut decoder = Decoder {
        project,
        encoding,
        model,
        names: literals.map(|(index, uid)| (Encoding::uid(index), uid.clone())).collect(),
        reached: Vec::new(),
        depth,
        records: 0,
    };
    let variable = |name: &str| uid_of(model.context.get(name)?);
    let mut action = names.action.clone();
    if encoding.reads.contains_key(&Source::Var(Var::Action)) {
        let own = variable("action")?;
        decoder.names.entry(own.clone()).or_insert(action);
        action = decoder.entity(own, Source::Var(Var::Action), &names.principal)?;
    }
    let principal =
        decoder.entity(&model.scope[0], Source::Var(Var::Principal), &names.principal)?;
    let resource = decoder.entity(&model.scope[2], Source::Var(Var::Resource), &names.resource)?;
    let context = decoder.record(variable("context")?, &Source::Var(Var::Context), depth)?;
    for index in 0..encoding.entities.len() {
        decoder.entity(&Encoding::uid(index), Source::Other, &names.principal)?;
    }
    Some(Request {
        scope: [principal, action, resource].map(Arc::new),
        context: Arc::new(context),
        store: decoder.store()?,
    })
}

/// A condition that is true of unrealistic requests. The solver likes to make one entity the principal, its
/// group and the resource at once.
fn is_unrealistic<'e>(conditions: impl Iterator<Item = &'e Expr>) -> Expr {
    let (mut groups, mut compared) = (BTreeSet::new(), BTreeSet::new());
    let (mut has_action, mut tested) = (false, Vec::new());
    for part in conditions.flat_map(Expr::subexpressions) {
        has_action |= part_of(part) == Some(ACTION);
        groups.extend(literal(part));
        if let ExprKind::Is { expr, entity_type } = part.expr_kind() {
            tested.push((&**expr, entity_type));
        }
        if let ExprKind::BinaryApp { op: BinaryOp::Eq | BinaryOp::Contains, arg1, arg2 } =
            part.expr_kind()
        {
            let sides = [arg1, arg2].into_iter().filter_map(|side| literal_targets(side));
            compared.extend(sides.flatten().filter(|uid| !uid.is_action()));
        }
    }
    let mut others: Vec<Expr> = groups.difference(&compared).map(|uid| entity(uid)).collect();
    if has_action {
        others.push(Expr::var(Var::Action));
    }
    let [principal, resource] = [Var::Principal, Var::Resource].map(Expr::var);
    let is_other = |var: &Expr| Expr::contains(Expr::set(others.clone()), var.clone());
    let mut odd = vec![is_other(&principal), is_other(&resource)];
    for var in [&principal, &resource] {
        let only_of_others = tested.iter().filter(|(_, name)| !tested.contains(&(var, *name)));
        let names: BTreeSet<&EntityType> = only_of_others.map(|(_, name)| *name).collect();
        odd.extend(names.into_iter().map(|name| Expr::is_entity_type(var.clone(), name.clone())));
    }
    odd.push(Expr::is_eq(principal, resource));
    any(&odd)
}

struct Decoder<'a> {
    project: &'a Project,
    encoding: &'a Encoding,
    model: &'a Request,
    /// The real name of each of the model's entities so far.
    names: BTreeMap<EntityUID, EntityUID>,
    /// The model's entities that a condition can get to, and how.
    reached: Vec<(EntityUID, Source)>,
    depth: usize,
    records: usize,
}

impl Decoder<'_> {
    /// The project's entities, with the attributes, tags and parents that the conditions look at.
    fn store(&mut self) -> Option<PatchedStore> {
        let base = &self.project.store;
        let listed = |uid: &EntityUID| base.data(uid).unwrap_or_default();
        let mut entities: BTreeMap<EntityUID, EntityData> = BTreeMap::new();
        let mut next = 0;
        while let Some((uid, source)) = self.reached.get(next).cloned() {
            next += 1;
            let (name, own) = (self.names[&uid].clone(), self.data(&uid));
            let data = entities.entry(name.clone()).or_insert_with(|| listed(&name));
            if !name.is_action() {
                data.parents.clear();
            }
            for parent in &own.parents {
                let parent = self.entity(parent, Source::Other, &known_name("Group"))?;
                data.parents.push(parent);
            }
            data.parents.sort();
            data.parents.dedup();
            for key in self.encoding.reads.get(&source).into_iter().flatten() {
                let Key::Attribute(attribute) = key else {
                    data.tags.clear();
                    for (tag, holder) in &own.tags {
                        let value = self.field(uid_of(holder)?, key, self.depth)?;
                        data.tags.extend(value.map(|value| (tag.clone(), value)));
                    }
                    continue;
                };
                match self.field(&uid, key, self.depth)? {
                    Some(value) => data.attrs.insert(attribute.clone(), value),
                    None => data.attrs.remove(attribute),
                };
            }
        }
        let mut store = PatchedStore::new(base);
        for (uid, data) in entities {
            if data != listed(&uid) && !self.project.is_fixed(&uid) {
                store.set(&uid, data);
            }
        }
        if store.cycle().is_some() { None } else { Some(store) }
    }

    fn data(&self, uid: &EntityUID) -> EntityData {
        self.model.store.data(uid).unwrap_or_default()
    }

    /// Names one of the model's entities. It gets the `usual` type if the conditions allow that.
    fn entity(&mut self, uid: &EntityUID, source: Source, usual: &EntityType) -> Option<EntityUID> {
        if !self.reached.contains(&(uid.clone(), source.clone())) {
            self.reached.push((uid.clone(), source));
        }
        if let Some(name) = self.names.get(uid) {
            return Some(name.clone());
        }
        let (tested, own) = (&self.encoding.tested_types, self.data(uid).attrs.remove("type"));
        let is_own = |index: &usize| own == Some(index.to_string().as_str().into());
        let mut name = usual.clone();
        while tested.contains(&name) {
            name = format!("Other{}", name.name().basename_as_ref()).parse().ok()?;
        }
        let name = (0..tested.len()).find(is_own).map_or(name, |index| tested[index].clone());
        let short = name.name().basename_as_ref().as_ref().to_lowercase();
        let numbered =
            |n| EntityUID::from_components(name.clone(), Eid::new(format!("{short}-{n}")), None);
        let fresh = (1..usize::MAX).map(numbered).find(|fresh| {
            self.project.store.get(fresh).is_none() && self.names.values().all(|it| it != fresh)
        })?;
        self.names.insert(uid.clone(), fresh.clone());
        Some(fresh)
    }

    fn record(&mut self, uid: &EntityUID, source: &Source, depth: usize) -> Option<Record> {
        self.records += 1;
        if self.records > MOST_RECORDS {
            return None;
        }
        let encoding = self.encoding;
        let variable = |index| self.model.context.get(&Encoding::record(index)).and_then(uid_of);
        let is_written_out = (0..encoding.records.len()).any(|index| variable(index) == Some(uid));
        let mut keys = encoding.reads.get(source).cloned().unwrap_or_default();
        let mut record = Record::new();
        if is_written_out {
            keys = encoding.fields.iter().map(|(key, _)| key.clone()).collect::<BTreeSet<_>>();
        } else if encoding.compared.contains(source) || *source == Source::Other {
            // Records that differ in the model must differ in the request.
            let id: &str = uid.eid().as_ref();
            record.insert("other".into(), format!("example{id}").as_str().into());
        }
        let Some(depth) = depth.checked_sub(1) else { return Some(record) };
        for key in &keys {
            if let Key::Attribute(name) = key {
                record.extend(self.field(uid, key, depth)?.map(|value| (name.clone(), value)));
            }
        }
        Some(record)
    }

    /// The inner `None` says that the field is missing.
    fn field(&mut self, owner: &EntityUID, key: &Key, depth: usize) -> Option<Option<Value>> {
        let (fields, attributes) = (&self.encoding.fields, self.data(owner).attrs);
        let index = fields.iter().position(|(own, _)| own == key)?;
        let value_type = &fields[index].1;
        let is_flagged =
            |kind: &&Kind| attributes.get(&Encoding::flag(index, **kind)) == Some(&true.into());
        let Some(&kind) = value_type.kinds.iter().find(is_flagged) else { return Some(None) };
        if kind != Kind::Set {
            let value = attributes.get(&Encoding::value(index, kind))?;
            return Some(Some(self.value(kind, value, Source::Field(key.clone()), depth)?));
        }
        let mut members = Vec::new();
        for &kind in &value_type.members {
            let ValueKind::Set(part) = &attributes.get(&Encoding::part(index, kind))?.value else {
                return None;
            };
            for member in part.iter() {
                members.push(self.value(kind, member, Source::Other, depth)?);
            }
        }
        Some(Some(Value::set(members, None)))
    }

    fn value(&mut self, kind: Kind, value: &Value, source: Source, depth: usize) -> Option<Value> {
        Some(match (kind, &value.value) {
            (Kind::Entity, _) => self.entity(uid_of(value)?, source, &known_name("Entity"))?.into(),
            (Kind::Record, _) => Value::record(self.record(uid_of(value)?, &source, depth)?, None),
            (_, ValueKind::Lit(Literal::String(text))) => {
                self.spelling(text).map_or_else(|| value.clone(), |text| text.as_str().into())
            }
            _ => value.clone(),
        })
    }

    /// If the model has a constructor parse a text, a text that really gives that result.
    fn spelling(&self, text: &str) -> Option<String> {
        self.encoding.parsers.iter().find_map(|function| {
            let parser = self.data(uid_of(self.model.context.get(function.as_str())?)?);
            let parsed =
                self.data(uid_of(parser.tags.get(text)?)?).attrs.remove(function.as_str())?;
            Some(extension::spelling(&parsed)?.1)
        })
    }
}
