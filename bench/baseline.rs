//! What the benchmark compares with: the obvious way to do the same work, on one thread.
//!
//! `baseline cedar PATH` runs an integration test, or a folder of them, in a loop over
//! `cedar-policy`. `baseline yaml FILE` only reads the file's YAML events.
//! `baseline equivalent OLD NEW SCHEMA` asks the solver once for each request type.
//! `baseline entities FILE SCHEMA` only loads the entities.
//!
//! The other modes take a folder from `question_workload.py`. `replay DIR LOG` counts the records
//! that its two versions decide differently, `access DIR RESOURCE CONTEXT` counts the grants on a
//! resource, and `load DIR` only loads what `access` does.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use cedar_policy::{
    AuthorizationError, Authorizer, Context, Decision, Entities, EntityUid, PolicySet,
    PrincipalQueryRequest, Request, Schema, ValidationMode, Validator,
};
use cedar_policy_symcc::solver::LocalSolver;
use cedar_policy_symcc::{CedarSymCompiler, CompiledPolicySet, CompiledSchema};
use serde::Deserialize;
use serde_json::Value as Json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    policies: PathBuf,
    entities: PathBuf,
    schema: PathBuf,
    should_validate: bool,
    requests: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    principal: Json,
    action: Json,
    resource: Json,
    context: Json,
    validate_request: Option<bool>,
    decision: Decision,
    reason: BTreeSet<String>,
    errors: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Record {
    principal: String,
    action: String,
    resource: String,
    context: Json,
}

/// The new version of a project, validated.
struct Project {
    policies: PolicySet,
    schema: Schema,
    entities: Entities,
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let count = match &arguments[..] {
        [mode, path] if mode == "yaml" => read_events(&fs::read_to_string(path)?)?,
        [mode, path] if mode == "cedar" => run_all(Path::new(path))?,
        [mode, old, new, schema] if mode == "equivalent" => prove_equivalent(old, new, schema)?,
        [mode, path, schema] if mode == "entities" => load_entities(path, schema)?,
        [mode, folder] if mode == "load" => load(Path::new(folder))?.entities.len(),
        [mode, folder, log] if mode == "replay" => replay(Path::new(folder), Path::new(log))?,
        [mode, folder, resource, context] if mode == "access" => {
            access(Path::new(folder), resource, context)?
        }
        _ => return Err("see the top of bench/baseline.rs for the modes".into()),
    };
    println!("{count}");
    Ok(())
}

fn read_events(text: &str) -> Result<usize> {
    let options = granit_parser::options! { emit_comments: false };
    let mut events = granit_parser::Parser::new_from_str_with_options(text, options);
    Ok(events.try_fold(0, |count, event| event.map(|_| count + 1))?)
}

fn load_entities(path: &str, schema: &str) -> Result<usize> {
    let (schema, _) = Schema::from_cedarschema_str(&fs::read_to_string(schema)?)?;
    let file = std::io::BufReader::new(fs::File::open(path)?);
    let entities = Entities::from_json_file(file, Some(&schema))?;
    // Freeing them is no part of loading.
    Ok(std::mem::ManuallyDrop::new(entities).len())
}

fn prove_equivalent(old: &str, new: &str, schema: &str) -> Result<usize> {
    let old: PolicySet = fs::read_to_string(old)?.parse()?;
    let new: PolicySet = fs::read_to_string(new)?.parse()?;
    let (schema, _) = Schema::from_cedarschema_str(&fs::read_to_string(schema)?)?;
    let compiled = CompiledSchema::new(&schema)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut compiler = CedarSymCompiler::new(LocalSolver::cvc5()?)?;
        let mut proved = 0;
        for request_type in schema.request_envs() {
            let old = CompiledPolicySet::compile(&old, &request_type, &compiled)?;
            let new = CompiledPolicySet::compile(&new, &request_type, &compiled)?;
            proved += usize::from(compiler.check_equivalent_opt(&old, &new).await?);
        }
        Ok(proved)
    })
}

fn run_all(path: &Path) -> Result<usize> {
    let mut requests = 0;
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let file = entry?.into_path();
        let name = file.to_string_lossy();
        if name.ends_with(".json") && !name.ends_with("entities.json") {
            requests += run(&file).map_err(|error| format!("{name}: {error}"))?;
        }
    }
    Ok(requests)
}

fn run(file: &Path) -> Result<usize> {
    let test: Test = serde_json::from_str(&fs::read_to_string(file)?)?;
    let root = file.ancestors().find(|it| it.join(&test.policies).is_file()).ok_or("no root")?;
    let read = |path: &Path| fs::read_to_string(root.join(path));
    let policies: PolicySet = read(&test.policies)?.parse()?;
    let (schema, _) = Schema::from_cedarschema_str(&read(&test.schema)?)?;
    let entities = Entities::from_json_str(&read(&test.entities)?, Some(&schema))?;
    let validation = Validator::new(schema.clone()).validate(&policies, ValidationMode::Strict);
    if validation.validation_passed() != test.should_validate {
        return Err("validation differs".into());
    }
    let count = test.requests.len();
    for case in test.requests {
        let action = EntityUid::from_json(case.action)?;
        let context = Context::from_json_value(case.context, Some((&schema, &action)))?;
        let (principal, resource) =
            (EntityUid::from_json(case.principal)?, EntityUid::from_json(case.resource)?);
        let checked_by = case.validate_request.unwrap_or(true).then_some(&schema);
        let request = Request::new(principal, action, resource, context, checked_by)?;
        let response = Authorizer::new().is_authorized(&request, &policies, &entities);
        let reason = response.diagnostics().reason().map(ToString::to_string).collect();
        let failing = |AuthorizationError::PolicyEvaluationError(error): &AuthorizationError| {
            error.policy_id().to_string()
        };
        let errors = response.diagnostics().errors().map(failing).collect();
        if (response.decision(), reason, errors) != (case.decision, case.reason, case.errors) {
            return Err("a response differs".into());
        }
    }
    Ok(count)
}

fn load(folder: &Path) -> Result<Project> {
    let read = |name: &str| fs::read_to_string(folder.join(name));
    let policies: PolicySet = read("new.cedar")?.parse()?;
    let (schema, _) = Schema::from_cedarschema_str(&read("schema.cedarschema")?)?;
    let entities = Entities::from_json_str(&read("entities.json")?, Some(&schema))?;
    let validation = Validator::new(schema.clone()).validate(&policies, ValidationMode::Strict);
    if !validation.validation_passed() {
        return Err("the policies do not validate".into());
    }
    Ok(Project { policies, schema, entities })
}

fn replay(folder: &Path, log: &Path) -> Result<usize> {
    let Project { policies: new, schema, entities } = load(folder)?;
    let old: PolicySet = fs::read_to_string(folder.join("old.cedar"))?.parse()?;
    let (authorizer, mut changed) = (Authorizer::new(), 0);
    for line in BufReader::new(fs::File::open(log)?).lines() {
        let record: Record = serde_json::from_str(&line?)?;
        let action: EntityUid = record.action.parse()?;
        let context = Context::from_json_value(record.context, Some((&schema, &action)))?;
        let (principal, resource) = (record.principal.parse()?, record.resource.parse()?);
        let request = Request::new(principal, action, resource, context, Some(&schema))?;
        let decide = |policies| authorizer.is_authorized(&request, policies, &entities).decision();
        changed += usize::from(decide(&old) != decide(&new));
    }
    Ok(changed)
}

fn access(folder: &Path, resource: &str, context: &str) -> Result<usize> {
    let Project { policies, schema, entities } = load(folder)?;
    let mut grants = 0;
    for action in schema.actions() {
        let context = Context::from_json_str(context, Some((&schema, action)))?;
        let (user, resource) = ("User".parse()?, resource.parse()?);
        let query = PrincipalQueryRequest::new(user, action.clone(), resource, context, &schema)?;
        grants += policies.query_principal(&query, &entities, &schema)?.count();
    }
    Ok(grants)
}
