//! Makes sure that the policies of a nested stack are not overlooked.

use std::path::Path;

use precedent_base::input::{Category, Code, Diagnostic, Files, Problems, paths};

use super::contents::NestedStack;
use crate::load::inputs::Input;

const POLICY_TYPES: [&str; 2] =
    ["AWS::VerifiedPermissions::Policy", "AWS::BedrockAgentCore::Policy"];
const STACK_TYPES: [&str; 2] = ["AWS::CloudFormation::Stack", "AWS::Serverless::Application"];

/// `listed` is all that the project names under `policies`.
pub fn check(stack: &NestedStack, files: &Files, listed: &[Input], problems: &mut Problems) {
    let written = stack.template.as_deref().unwrap_or_default();
    let path = files.beside(&stack.excerpt.source.path, written);
    let source = if files.is_file(&path) { files.read(&path).ok() } else { None };
    let is_listed = |input: &Input| match source {
        Some(_) => input.path == path,
        None => {
            *input.path != *stack.excerpt.source.path
                && input.path.file_name() == Path::new(written).file_name()
        }
    };
    if listed.iter().any(is_listed) {
        return;
    }
    let names_any = |types: [&str; 2]| {
        source.as_ref().is_some_and(|source| types.iter().any(|it| names_type(&source.text, it)))
    };
    let (name, at) = (&stack.name, stack.excerpt.place());
    if names_any(POLICY_TYPES) {
        let message = format!("the nested stack `{name}` has policies, which are not read");
        let help = format!("list `{}` under `policies` too", paths::short(&path));
        if stack.is_given_store {
            let error = Diagnostic::new(Category::Policies, Code::HostUnresolved, message);
            problems.errors.push(error.help(help).at(at));
        } else {
            let warning = Diagnostic::warning(Category::Policies, Code::HostUnresolved, message);
            let help = format!("if they are for this policy store, {help}");
            problems.warnings.push(warning.help(help).at(at));
        }
    } else if stack.is_given_store && (source.is_none() || names_any(STACK_TYPES)) {
        let message =
            format!("the nested stack `{name}` is given the policy store, and is not read");
        let warning = Diagnostic::warning(Category::Policies, Code::HostUnresolved, message);
        let help = "if it has policies, list its template under `policies` too";
        problems.warnings.push(warning.help(help).at(at));
    }
}

/// Whether the text has this type, or the type of its templates.
fn names_type(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let rest = &text[start + name.len()..];
        rest.starts_with("Template") || !rest.starts_with(char::is_alphanumeric)
    })
}
