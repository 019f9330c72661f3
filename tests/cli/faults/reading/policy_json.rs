//! Faults in reading a policy set from JSON.

use serde_json::{Value as Json, json};

use super::catalogue::ReadingFault;
use super::links;
use super::walk::{edit_expressions, members, rewrite_json};

/// The JSON from which the official parser reads what the faulty one reads from `text`.
pub fn rewrite(faults: &[ReadingFault], text: &str) -> String {
    rewrite_json(text, |set| {
        for key in ["staticPolicies", "templates"] {
            for policy in members(set.get_mut(key)) {
                edit_expressions(policy, &mut |expression| misread(faults, expression));
            }
        }
        links::rewrite(faults, set);
    })
}

fn misread(faults: &[ReadingFault], expression: &mut Json) {
    if faults.contains(&ReadingFault::JsonIsDropsIn)
        && let Some(Json::Object(operands)) = expression.get_mut("is")
    {
        operands.shift_remove("in");
    }
    if faults.contains(&ReadingFault::JsonLiteralStarIsWildcard)
        && let Some(Json::Array(pattern)) = expression.pointer_mut("/like/pattern")
    {
        *pattern = pattern.iter().flat_map(split_at_stars).collect();
    }
}

fn split_at_stars(element: &Json) -> Vec<Json> {
    let Some(literal) = element["Literal"].as_str().filter(|text| text.contains('*')) else {
        return vec![element.clone()];
    };
    let mut elements = Vec::new();
    for piece in literal.split('*') {
        elements.extend([json!({ "Literal": piece }), json!("Wildcard")]);
    }
    elements.pop();
    elements
}
