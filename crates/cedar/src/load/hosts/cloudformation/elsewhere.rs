//! What may add policies to a store without the template holding them.

use std::collections::BTreeSet;

use precedent_base::input::{Code, Node};

use crate::load::hosts::contents::{NestedStack, Reading};
use crate::load::hosts::functions::references;

/// Reports macros and custom resources, and notes the nested stacks.
pub(super) fn look<'d>(
    root: Node<'d>,
    others: &[(Node<'d>, Node<'d>)],
    stores: &BTreeSet<String>,
    reading: &mut Reading<'_>,
) {
    for node in root.get("Transform").into_iter().flat_map(|it| [it].into_iter().chain(it.items()))
    {
        let name = node.get("Name").unwrap_or(node).raw_text();
        if !name.is_empty() && !name.starts_with("AWS::") {
            let message = format!(
                "the macro `{name}` may add or change policies; if it does, name the processed \
                 template"
            );
            reading.problems.warn(node, Code::HostUnresolved, message);
        }
    }
    for &(key, resource) in others {
        let properties = resource.get_merged("Properties");
        let named = properties.map(references).unwrap_or_default();
        let is_given_store = named.iter().any(|name| stores.contains(*name));
        match resource.get_merged("Type").map_or("", Node::raw_text) {
            "AWS::CloudFormation::Stack" | "AWS::Serverless::Application" => {
                let excerpt = key.excerpt();
                let (name, template) = (key.raw_text().into(), template_of(resource));
                reading.contents.nested.push(NestedStack {
                    name,
                    template,
                    is_given_store,
                    excerpt,
                });
            }
            kind if is_given_store && runs_own_code(kind) => {
                let message = format!(
                    "`{}` is given the policy store; if it adds policies, list those under \
                     `policies` too",
                    key.raw_text()
                );
                reading.problems.warn(key, Code::HostUnresolved, message);
            }
            _ => {}
        }
    }
}

fn runs_own_code(kind: &str) -> bool {
    kind.starts_with("Custom::")
        || kind.ends_with("::MODULE")
        || kind == "AWS::CloudFormation::CustomResource"
}

/// The path or address of a nested stack's template, or as much of its end as is written out.
fn template_of(resource: Node<'_>) -> Option<String> {
    let by_cdk = resource.get("Metadata").and_then(|it| it.get("aws:asset:path"));
    let properties = resource.get_merged("Properties")?;
    let node = by_cdk.or(properties.get("TemplateURL")).or(properties.get("Location"))?;
    Some(node.get("Fn::Sub").unwrap_or(node).text()?.to_owned())
}
