//! The facts in which two requests differ.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_cedar::engine::{EntityData, Record, Request, SCOPE_NAMES};
use precedent_cedar::official::{EntityUID, ValueKind};

/// Each fact by its name, such as `action` or `resource.owner`. An entity that only one of the
/// requests has is part of the fact that brings it in.
pub(super) fn differences(a: &Request, b: &Request) -> Vec<String> {
    let mut facts = Vec::new();
    for (part, name) in SCOPE_NAMES.iter().enumerate() {
        if a.scope[part] != b.scope[part] {
            facts.push((*name).to_owned());
        }
    }
    // Another action may take other keys.
    let takes_other_keys = facts == ["action"] && a.context.keys().ne(b.context.keys());
    if !takes_other_keys {
        in_records("context", &a.context, &b.context, &mut facts);
    }
    let mut uids: BTreeSet<&EntityUID> =
        a.store.changes.keys().chain(b.store.changes.keys()).collect();
    if !Arc::ptr_eq(&a.store.base, &b.store.base) {
        uids.extend(a.store.all().chain(b.store.all()).map(|entity| entity.uid()));
    }
    for uid in uids {
        let is_at = |request: &Request, part: usize| *request.scope[part] == *uid;
        let shared_part = (0..SCOPE_NAMES.len()).find(|part| is_at(a, *part) && is_at(b, *part));
        let is_swapped = (0..SCOPE_NAMES.len()).any(|part| is_at(a, part) != is_at(b, part));
        let (here, there) = (a.store.get(uid), b.store.get(uid));
        if shared_part.is_none() && (is_swapped || here.is_none() || there.is_none()) {
            continue;
        }
        let name = shared_part.map_or_else(|| uid.to_string(), |part| SCOPE_NAMES[part].to_owned());
        let [here, there] =
            [here, there].map(|it| it.map(|entity| EntityData::of(entity)).unwrap_or_default());
        in_records(&name, &here.attrs, &there.attrs, &mut facts);
        in_records(&format!("{name}.tags"), &here.tags, &there.tags, &mut facts);
        if here.parents != there.parents {
            facts.push(format!("{name}.parents"));
        }
    }
    facts
}

fn in_records(name: &str, a: &Record, b: &Record, facts: &mut Vec<String>) {
    for key in a.keys().chain(b.keys()).collect::<BTreeSet<_>>() {
        match (a.get(key).map(|it| &it.value), b.get(key).map(|it| &it.value)) {
            (Some(ValueKind::Record(here)), Some(ValueKind::Record(there))) => {
                in_records(&format!("{name}.{key}"), here, there, facts);
            }
            (here, there) if here != there => facts.push(format!("{name}.{key}")),
            _ => {}
        }
    }
}
