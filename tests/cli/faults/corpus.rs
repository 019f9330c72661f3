//! Finds and loads integration tests, with the official parsers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use cedar_policy::{Context, Entities, EntityUid, Schema};
use cedar_policy_core::ast;
use cedar_policy_core::parser::{cst, text_to_cst};
use cedar_policy_core::validator::{ValidationError, ValidationMode, Validator};
use serde_json::Value as Json;
use walkdir::WalkDir;

use super::authorizer::{Answer, Clause, Policy};
use super::interpreter::Request;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One test file, with everything that is the same under every fault already worked out.
pub struct Test {
    pub policies: Vec<Policy>,
    pub entities: Entities,
    pub validation_errors: Vec<ValidationError>,
    pub should_validate: bool,
    pub cases: Vec<(Request, Answer)>,
}

impl Test {
    /// Gives `None` for a file that is not a test, and the cause for one that is broken.
    pub fn load(root: &Path, path: &Path) -> Option<std::result::Result<Self, String>> {
        let json: Json = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        json.get("requests")?;
        Some(Self::parse(root, &json).map_err(|error| error.to_string()))
    }

    fn parse(root: &Path, json: &Json) -> Result<Self> {
        let read =
            |key| -> Result<String> { Ok(fs::read_to_string(root.join(text(&json[key])?))?) };
        let (schema, _warnings) = Schema::from_cedarschema_str(&read("schema")?)?;
        let (set, policies) = policies(&read("policies")?)?;
        let validation =
            Validator::new(schema.as_ref().clone()).validate(&set, ValidationMode::Strict);
        Ok(Self {
            policies,
            entities: Entities::from_json_str(&read("entities")?, Some(&schema))?,
            validation_errors: validation.validation_errors().cloned().collect(),
            should_validate: json["shouldValidate"]
                .as_bool()
                .ok_or("`shouldValidate` is not a boolean")?,
            cases: list(&json["requests"])?
                .iter()
                .map(|case| Ok((request(case, &schema)?, answer(case)?)))
                .collect::<Result<_>>()?,
        })
    }
}

/// Every JSON file under `root`, sorted so that findings are the same on every run.
pub fn json_files(root: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = WalkDir::new(root)
        .into_iter()
        .map(|entry| entry.expect("the corpus folder is readable").into_path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        .collect();
    files.sort();
    files
}

/// Goes through the concrete syntax tree because the AST has lost the order of the policies and
/// merged their `when` and `unless` clauses.
fn policies(source: &str) -> Result<(ast::PolicySet, Vec<Policy>)> {
    let tree = text_to_cst::parse_policies(source)?;
    let set = tree.to_policyset()?;
    let mut policies = Vec::new();
    for (id, node) in tree.with_generated_policyids()? {
        // A template takes up an id, but is never evaluated.
        let Some(policy) = set.get(&id) else { continue };
        let cst::Policy::Policy(syntax) = node.try_as_inner()?;
        let mut clauses = Vec::new();
        for clause in &syntax.conds {
            let clause = clause.try_as_inner()?;
            let body = clause.expr.as_ref().ok_or("a clause is empty")?;
            clauses.push(Clause {
                unless: *clause.cond.try_as_inner()? == cst::Ident::Unless,
                body: body.to_expr::<ast::ExprBuilder<()>>()?,
            });
        }
        policies.push(Policy {
            id: id.as_ref().to_owned(),
            effect: policy.effect(),
            principal: policy.principal_constraint().as_expr(),
            action: policy.action_constraint().clone(),
            resource: policy.resource_constraint().as_expr(),
            clauses,
        });
    }
    Ok((set, policies))
}

fn request(json: &Json, schema: &Schema) -> Result<Request> {
    let uid = |key: &str| -> Result<EntityUid> {
        Ok(match &json[key] {
            // The format lets a request omit an entity, which must then equal no other.
            Json::Null => format!("Unspecified__::\"{key}\"").parse()?,
            uid => EntityUid::from_json(uid.clone())?,
        })
    };
    let action = uid("action")?;
    let declared = schema.actions().any(|known| *known == action);
    let context =
        Context::from_json_value(json["context"].clone(), declared.then_some((schema, &action)))?;
    Ok(Request {
        principal: uid("principal")?.as_ref().clone(),
        action: action.as_ref().clone(),
        resource: uid("resource")?.as_ref().clone(),
        context: context.as_ref().clone().into(),
    })
}

fn answer(json: &Json) -> Result<Answer> {
    let ids = |key: &str| -> Result<BTreeSet<String>> {
        list(&json[key])?.iter().map(|id| Ok(text(id)?.to_owned())).collect()
    };
    Ok(Answer {
        allowed: match text(&json["decision"])? {
            "allow" | "Allow" => true,
            "deny" | "Deny" => false,
            other => return Err(format!("unknown decision `{other}`").into()),
        },
        reasons: ids("reason")?,
        errors: ids("errors")?,
    })
}

fn text(json: &Json) -> Result<&str> {
    json.as_str().ok_or_else(|| format!("`{json}` is not a string").into())
}

fn list(json: &Json) -> Result<&Vec<Json>> {
    json.as_array().ok_or_else(|| format!("`{json}` is not a list").into())
}
