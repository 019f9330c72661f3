//! `explain --request`: decides one request that is no test, or writes it as one.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, Kind, Problems, ReadError, Source,
    limits, paths,
};
use precedent_base::model::{Case, FileInfo, Focus, Policies, Purpose, RequestNames};
use precedent_cedar::engine::render::uid_json;
use precedent_cedar::engine::{Project, Request};
use precedent_cedar::formats::logs::STDIN;
use precedent_cedar::formats::write::unused_id;
use precedent_cedar::load::requests::{self, Recorded};
use precedent_rulegate as rulegate;

use super::project::{self, context_flag, without_place};
use crate::analysis::explain::{Explained, ExplainedTest};
use crate::cedar::analysis::questions::examples::{as_test, test_id};
use crate::cedar::analysis::questions::select::Selector;
use crate::workspace::load::{AnySuite, Loaded};
use crate::workspace::project::ProjectSource;

/// How the user gave the request.
#[derive(Clone, Debug)]
pub(crate) enum Asked {
    File(PathBuf),
    Flags { principal: String, action: String, resource: String, context: Option<String> },
}

/// The result of `explain --as-test`.
#[derive(Debug)]
pub(crate) struct PrintedTest {
    pub(crate) info: FileInfo,
    /// An entry of `tests`, not indented.
    pub(crate) result: Result<String, ErrorList>,
}

pub(crate) fn explain_request(source: &ProjectSource, asked: &Asked) -> Explained {
    let Loaded { mut info, suite } = project::load(source);
    let result = suite.and_then(|suite| match suite {
        AnySuite::Cedar(suite) => {
            info.short_names = suite.policies.short_names();
            let request = cedar_request(&suite.policies, asked, &mut info.warnings)?;
            Ok(explained(&*suite.policies, &request, Some(request.names())))
        }
        AnySuite::RuleGate(suite) => {
            let request = rulegate::read_request(&rulegate_document(source, asked)?)?;
            Ok(explained(&*suite.policies, &request, None))
        }
    });
    Explained { id: None, info: Some(info), result }
}

fn explained<P: Policies>(
    policies: &P,
    request: &P::Request,
    names: Option<RequestNames>,
) -> ExplainedTest {
    ExplainedTest {
        request: names,
        decision: policies.decide(request),
        explanation: Some(policies.explain(request, Focus::EveryPolicy)),
    }
}

/// The test must pass in the unchanged fixture, so it includes the entities that it needs from
/// `--entities`.
pub(crate) fn request_as_test(source: &ProjectSource, asked: &Asked) -> PrintedTest {
    let unchanged = ProjectSource { entities: None, ..source.clone() };
    let Loaded { mut info, suite } = unchanged.load(&Files::disk(), Purpose::Samples);
    let result = suite.and_then(|suite| match suite {
        AnySuite::Cedar(target) => {
            let mut project = Arc::clone(&target.policies);
            if source.entities.is_some() {
                project = project::cedar_project(project::load(source).suite?, "--entities")?;
            }
            let request = cedar_request(&project, asked, &mut info.warnings)?;
            let id = id_beside(&target.cases, &test_id(&request));
            Ok(as_test(&id, &request, &target.policies))
        }
        AnySuite::RuleGate(target) => {
            let request = rulegate::read_request(&rulegate_document(source, asked)?)?;
            let id = id_beside(&target.cases, &format!("{}-{}", request.route.1, request.route.0));
            Ok(rulegate::test_entry(&target.policies, &id, None, &request))
        }
    });
    PrintedTest { info, result }
}

fn id_beside(cases: &[Case], stem: &str) -> String {
    unused_id(stem, |id| cases.iter().any(|case| case.id == id))
}

fn cedar_request(
    project: &Project,
    asked: &Asked,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Request, ErrorList> {
    let selector = Selector::new(project);
    let Recorded { request, decision } = match asked {
        Asked::File(path) => read_cedar(project, &read_file(path)?, warnings)?,
        Asked::Flags { principal, action, resource, context } => {
            let context = context_flag(context.as_deref().unwrap_or("{}"))?;
            let text = format!(
                r#"{{"principal": {}, "action": {}, "resource": {}, "context": {}}}"#,
                uid_json(&selector.uid(principal)?),
                uid_json(&selector.action(action)?),
                uid_json(&selector.uid(resource)?),
                context.source.text,
            );
            read_cedar(project, &Arc::new(Source::new("", text)), warnings)
                .map_err(|errors| errors.map(without_place))?
        }
    };
    warnings.extend(selector.absent_entities(&request));
    let outcome = project.decide(&request).outcome;
    if let Some(logged) = decision.filter(|logged| *logged != outcome) {
        let (logged, outcome) = (logged.name(), outcome.name());
        let message = format!("the request was logged as {logged}, but here it is {outcome}");
        let warning = Diagnostic::warning(Category::Analysis, Code::ReplayMismatch, message);
        warnings.push(warning.help("the policies or the entities differ from production's"));
    }
    Ok(request)
}

fn read_cedar(
    project: &Project,
    source: &Arc<Source>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Recorded, ErrorList> {
    let document = Document::json(source, Category::Fixture)?;
    let root = document.root();
    if root.kind() == Kind::List || root.get("Records").is_some() {
        let message = "this is a list of requests, and `explain` takes one";
        let error = Diagnostic::new(Category::Fixture, Code::RequestInvalid, message);
        return Err(error.help("`precedent replay --log` reads a log").at(root.place()).into());
    }
    let mut problems = Problems::new(Category::Fixture);
    let recorded = requests::read(root, project, &mut problems);
    warnings.append(&mut problems.warnings);
    problems.finish(recorded)
}

fn rulegate_document(source: &ProjectSource, asked: &Asked) -> Result<Document, Diagnostic> {
    let (Asked::File(path), None) = (asked, &source.entities) else {
        let message =
            "`--principal` and `--entities` are for Cedar, and this is a RuleGate project";
        let error = Diagnostic::new(Category::Fixture, Code::CedarOnly, message);
        return Err(error.help("give the whole request with `--request FILE`"));
    };
    Document::yaml(&read_file(path)?).map_err(rulegate::fixture_is_not_yaml)
}

fn read_file(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    if path == Path::new(STDIN) {
        let name = Path::new("(stdin)");
        return read_stdin(name).map_err(|error| error.about(Category::Load, name));
    }
    Files::disk().load(&paths::absolute(path), Category::Load)
}

fn read_stdin(name: &Path) -> Result<Arc<Source>, ReadError> {
    let mut bytes = Vec::new();
    io::stdin().take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Files::decode(name, &bytes)
}
