//! Walks and edits JSON, valid or not.

use serde_json::Value as Json;

/// The items of a list or the values of an object.
pub fn members(json: Option<&mut Json>) -> Vec<&mut Json> {
    match json {
        Some(Json::Array(items)) => items.iter_mut().collect(),
        Some(Json::Object(fields)) => fields.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// Calls `edit` on every expression in the policy's conditions, operands first.
pub fn edit_expressions(policy: &mut Json, edit: &mut impl FnMut(&mut Json)) {
    for clause in members(policy.get_mut("conditions")) {
        if let Some(body) = clause.get_mut("body") {
            visit(body, edit);
        }
    }
}

fn visit(expression: &mut Json, edit: &mut impl FnMut(&mut Json)) {
    let Some(operators) = expression.as_object_mut() else { return };
    for (operator, operands) in operators {
        // A literal record may have keys that look like operators.
        if operator != "Value" {
            for operand in members(Some(operands)) {
                visit(operand, edit);
            }
        }
    }
    edit(expression);
}

/// Keeps `text` unless `edit` changes something, because reprinting would hide a repeated key.
pub fn rewrite_json(text: &str, edit: impl FnOnce(&mut Json)) -> String {
    let Ok(original) = serde_json::from_str::<Json>(text) else { return text.to_owned() };
    let mut edited = original.clone();
    edit(&mut edited);
    if edited == original { text.to_owned() } else { edited.to_string() }
}
