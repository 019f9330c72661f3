//! Refuses a small schema that would become huge once Cedar resolves it.

use foldhash::HashMap;
use precedent_base::input::{Category, Diagnostic, limits};

use crate::engine::{Cycles, closure};
use crate::official::{EntityTypeKind, Fragment, JsonType, RawName, TypeVariant};
use crate::syntax::limits::past_limit;

pub fn check(fragment: &Fragment<RawName>) -> Result<(), Diagnostic> {
    let mut sizes = Sizes::default();
    let mut hierarchy = Hierarchy::default();
    let mut used = Vec::new();
    for (namespace, declarations) in &fragment.0 {
        let prefix = namespace.as_ref().map_or(String::new(), |name| format!("{name}::"));
        for (name, common) in &declarations.common_types {
            sizes.common.insert(format!("{prefix}{name}"), (prefix.clone(), &common.ty));
            used.push((prefix.clone(), &common.ty));
        }
        for (name, entity) in &declarations.entity_types {
            if let EntityTypeKind::Standard(entity) = &entity.kind {
                used.extend(
                    [&entity.shape.0]
                        .into_iter()
                        .chain(&entity.tags)
                        .map(|it| (prefix.clone(), it)),
                );
                hierarchy.declare(
                    &prefix,
                    name.as_ref(),
                    entity.member_of_types.iter().map(ToString::to_string),
                );
            }
        }
        for (name, action) in &declarations.actions {
            used.extend(action.applies_to.iter().map(|it| (prefix.clone(), &it.context.0)));
            let groups = action.member_of.iter().flatten().map(|group| {
                format!(
                    "{}::{:?}",
                    group.ty.as_ref().map_or("Action".into(), ToString::to_string),
                    group.id
                )
            });
            hierarchy.declare(&prefix, &format!("Action::{name:?}"), groups);
        }
    }
    let mut total = 0usize;
    for (prefix, declared) in used {
        let Some(size) = sizes.of(&prefix, declared, 0) else {
            return Err(past_limit(
                Category::Schema,
                "types are nested deeper",
                limits::SCHEMA_DEPTH,
            ));
        };
        total = total.saturating_add(size.types);
    }
    if total > limits::SCHEMA_TYPES {
        return Err(past_limit(
            Category::Schema,
            "with its common types written out, the schema has more types",
            limits::SCHEMA_TYPES,
        ));
    }
    closure::ancestors(&hierarchy.parents(), Cycles::Allowed).map(drop).map_err(|_| {
        past_limit(
            Category::Schema,
            "entity types and actions have more ancestors in all",
            limits::ANCESTOR_PAIRS,
        )
    })
}

/// How large a type is with its common types written out.
#[derive(Clone, Copy, Default)]
struct Size {
    types: usize,
    levels: usize,
}

/// Measures types, and each common type only once.
#[derive(Default)]
struct Sizes<'f> {
    /// Each common type, with the prefix of its namespace.
    common: HashMap<String, (String, &'f JsonType<RawName>)>,
    known: HashMap<String, Size>,
}

impl Sizes<'_> {
    /// `None` if the type is nested too deeply.
    fn of(&mut self, prefix: &str, declared: &JsonType<RawName>, above: usize) -> Option<Size> {
        if above > limits::SCHEMA_DEPTH {
            return None;
        }
        let parts = match declared {
            JsonType::CommonTypeRef { type_name, .. }
            | JsonType::Type { ty: TypeVariant::EntityOrCommon { type_name }, .. } => {
                return self.named(prefix, &type_name.to_string(), above);
            }
            JsonType::Type { ty: TypeVariant::Set { element }, .. } => vec![&**element],
            JsonType::Type { ty: TypeVariant::Record(record), .. } => {
                record.attributes.values().map(|it| &it.ty).collect()
            }
            JsonType::Type { .. } => Vec::new(),
        };
        parts.into_iter().try_fold(Size { types: 1, levels: 1 }, |sum, part| {
            let part = self.of(prefix, part, above + 1)?;
            Some(Size {
                types: sum.types.saturating_add(part.types),
                levels: sum.levels.max(part.levels + 1),
            })
        })
    }

    fn named(&mut self, prefix: &str, name: &str, above: usize) -> Option<Size> {
        let found = [format!("{prefix}{name}"), name.to_owned()]
            .into_iter()
            .find_map(|it| Some((self.common.get(&it)?.clone(), it)));
        let Some(((prefix, declared), name)) = found else {
            return Some(Size { types: 1, levels: 1 });
        };
        if !self.known.contains_key(&name) {
            // A cycle ends here, and is left for Cedar to report.
            self.known.insert(name.clone(), Size::default());
            let size = self.of(&prefix, declared, above + 1)?;
            self.known.insert(name.clone(), size);
        }
        self.known
            .get(&name)
            .copied()
            .filter(|size| above + size.levels <= limits::SCHEMA_DEPTH + 1)
    }
}

/// The entity types and actions of a schema, and what each is a member of.
#[derive(Default)]
struct Hierarchy {
    /// Each declaration's prefix, and its parents as written.
    declared: Vec<(String, Vec<String>)>,
    numbers: HashMap<String, u32>,
}

impl Hierarchy {
    fn declare(&mut self, prefix: &str, name: &str, parents: impl Iterator<Item = String>) {
        self.numbers.insert(format!("{prefix}{name}"), self.declared.len() as u32);
        self.declared.push((prefix.to_owned(), parents.collect()));
    }

    fn parents(&self) -> Vec<Vec<u32>> {
        let number = |prefix: &str, name: &String| {
            self.numbers.get(&format!("{prefix}{name}")).or(self.numbers.get(name)).copied()
        };
        self.declared
            .iter()
            .map(|(prefix, names)| names.iter().filter_map(|name| number(prefix, name)).collect())
            .collect()
    }
}
