//! Faults in linking templates.

use std::collections::HashMap;

use cedar_policy::{EntityUid, SlotId, Template};
use serde_json::Value as Json;

use super::catalogue::ReadingFault;
use super::walk::members;

/// The values that the faulty linker takes from a link.
pub fn values(
    faults: &[ReadingFault],
    template: Option<&Template>,
    given: &HashMap<SlotId, EntityUid>,
) -> HashMap<SlotId, EntityUid> {
    let mut values = given.clone();
    if faults.contains(&ReadingFault::LinkIgnoresExtraSlot)
        && let Some(template) = template
    {
        values.retain(|slot, _| template.slots().any(|wanted| wanted == slot));
    }
    values
}

/// Does the same to the links inside a JSON policy set.
pub fn rewrite(faults: &[ReadingFault], set: &mut Json) {
    if !faults.contains(&ReadingFault::LinkIgnoresExtraSlot) {
        return;
    }
    let templates = set["templates"].clone();
    for link in members(set.get_mut("templateLinks")) {
        let template = &templates[link.get("templateId").and_then(Json::as_str).unwrap_or("")];
        let Some(Json::Object(values)) = link.get_mut("values") else { continue };
        for variable in ["principal", "resource"] {
            let scope = &template[variable];
            if scope["slot"].is_null() && scope["in"]["slot"].is_null() {
                values.shift_remove(&format!("?{variable}"));
            }
        }
    }
}
