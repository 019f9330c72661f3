//! Reads a RuleGate fixture, reporting every problem in RuleGate's order.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use precedent_base::input::{
    Category, Code, Diagnostic, Document, ErrorList, Files, Kind, ReadError, SyntaxError,
};
use precedent_base::model::{Case, Expectation, Outcome, Reasons, RequestNames};
use rayon::prelude::*;
use smol_str::SmolStr;

use super::check::{At, Check};
use super::{line_breaks, manifest, shape};
use crate::engine::requirement::{Attribute, Holder, Request};
use crate::engine::time::Instant;
use crate::engine::value::{MOST_ELEMENTS, Scalar, VALUE_TYPES, Value, ValueType};

pub const MOST_TESTS: usize = 10_000;

const OUTCOMES: &[(&str, Outcome)] = &[
    ("allow", Outcome::Allow),
    ("deny", Outcome::Deny),
    ("indeterminate", Outcome::Indeterminate),
];

/// Fixture errors all have the same code, so they need no prefix.
const NO_STEM: &str = "";

/// The tests of a fixture, and the path of its manifest.
#[derive(Debug)]
pub struct Fixture {
    pub manifest: PathBuf,
    pub tests: Vec<(Case, Request)>,
    pub warnings: Vec<Diagnostic>,
}

pub fn fixture_is_not_yaml(cause: SyntaxError) -> Diagnostic {
    Diagnostic::new(Category::Fixture, Code::RgTestInvalidYaml, cause.message).at(cause.place)
}

pub fn fixture_is_unreadable(path: &Path, cause: ReadError) -> Diagnostic {
    let code = match cause {
        ReadError::NotFound => Code::RgTestFileNotFound,
        ReadError::Encoding(..) => Code::RgTestInvalidYaml,
        ReadError::Unreadable(_) | ReadError::TooLarge => Code::RgTestFileReadFailed,
    };
    let mut diagnostic = cause.about(Category::Fixture, path);
    diagnostic.code = code;
    diagnostic
}

/// The manifest that a fixture names, even if its tests are invalid.
pub fn manifest_path(files: &Files, document: &Document) -> Option<PathBuf> {
    let written = At::root(document.root()).key("manifest").filled()?;
    if written.contains('\0') {
        return None;
    }
    Some(files.beside(&document.source.path, written))
}

pub fn read(files: &Files, document: &Document) -> Result<Fixture, ErrorList> {
    let (shape, fixture) = rayon::join(|| check_yaml(document), || read_tests(files, document));
    shape?;
    fixture
}

/// One request outside a fixture, bare or under `request`.
pub fn read_request(document: &Document) -> Result<Request, ErrorList> {
    let root = document.root();
    let node = root.get("request").unwrap_or(root);
    shape::check(node, &shape::REQUEST).map_err(fixture_is_not_yaml)?;
    let mut check = Check::fixture();
    let request = request(&mut check, &At::root(node));
    ErrorList::check(check.errors)?;
    let error = Diagnostic::new(Category::Fixture, Code::RequestInvalid, "this is no request");
    Ok(request.ok_or(error.at(node.place()))?)
}

fn check_yaml(document: &Document) -> Result<(), Diagnostic> {
    let source = &document.source;
    let error = |code, message| {
        Err(Diagnostic::new(Category::Fixture, code, message).in_file(&source.path))
    };
    if source.text.trim().is_empty() {
        return error(Code::RgTestEmptyContent, "the fixture is empty");
    }
    line_breaks::check(source, Some(document)).map_err(fixture_is_not_yaml)?;
    if let Some(offset) = document.first_tag_but_str {
        let message =
            "a fixture cannot use YAML tags; put quotes around a value that starts with `!`";
        let error = Diagnostic::new(Category::Fixture, Code::RgTestInvalidYaml, message);
        return Err(error.at(source.place(offset)));
    }
    if document.root().kind() == Kind::Null {
        return error(Code::RgTestInvalidFixture, "the fixture holds no settings and no tests");
    }
    shape::check(document.root(), &shape::FIXTURE).map_err(fixture_is_not_yaml)
}

fn read_tests(files: &Files, document: &Document) -> Result<Fixture, ErrorList> {
    let root = At::root(document.root());
    let mut check = Check::fixture();
    manifest::check_version(&mut check, &root);
    let manifest = manifest_path(files, document).or_else(|| {
        check.fail(&root.key("manifest"), NO_STEM, "`manifest` must be the path of a manifest")
    });
    let list = root.key("tests");
    let mut items: Vec<_> = list.items().collect();
    if !(1..=MOST_TESTS).contains(&items.len()) {
        check.error(&list, NO_STEM, format!("`tests` must list from 1 to {MOST_TESTS} tests"));
        items.clear();
    }
    let read = items.par_iter().zip(repeated_ids(&items)).map(|(at, is_repeat)| {
        let mut own = Check::fixture();
        let test = test(&mut own, at, is_repeat);
        (test, own)
    });
    let mut tests = Vec::with_capacity(items.len());
    for (test, own) in read.collect::<Vec<_>>() {
        check.errors.extend(own.errors);
        check.warnings.extend(own.warnings);
        tests.extend(test);
    }
    ErrorList::check(check.errors)?;
    Ok(Fixture { manifest: manifest.unwrap_or_default(), tests, warnings: check.warnings })
}

/// For each test, whether an earlier one has its id.
fn repeated_ids(tests: &[At<'_, '_>]) -> Vec<bool> {
    let mut ids = HashSet::default();
    let mut repeats = Vec::new();
    for test in tests {
        repeats.push(test.key("id").filled().is_some_and(|id| !ids.insert(id)));
    }
    repeats
}

fn test(check: &mut Check, at: &At<'_, '_>, is_repeat: bool) -> Option<(Case, Request)> {
    check.present(at, NO_STEM)?;
    let id = check.filled(&at.key("id"), NO_STEM);
    if is_repeat && let Some(id) = id {
        check.error(&at.key("id"), NO_STEM, format!("an earlier test has the id `{id}`"));
    }
    let request = request(check, &at.key("request"));
    let expect = expectation(check, &at.key("expect"));
    let case = Case {
        id: id?.to_owned(),
        description: at.key("description").filled().map(str::to_owned),
        offset: at.node().span().start,
        request: request.as_ref().map(request_names),
        cell: None,
        expect: expect?,
    };
    Some((case, request?))
}

fn request_names(request: &Request) -> RequestNames {
    let (resource_type, action) = &request.route;
    let resource = match &request.resource {
        Some(id) => format!("{resource_type} {id}"),
        None => resource_type.to_string(),
    };
    RequestNames { principal: request.subject.to_string(), action: action.to_string(), resource }
}

fn request(check: &mut Check, at: &At<'_, '_>) -> Option<Request> {
    check.present(at, NO_STEM)?;
    let mut attributes = Vec::new();
    let subject = at.key("subject");
    let subject = check.present(&subject, NO_STEM).and_then(|()| {
        let id = check.filled(&subject.key("id"), NO_STEM);
        let roles = names(check, &subject.key("roles"));
        let permissions = names(check, &subject.key("permissions"));
        read_attributes(check, &subject, Holder::Subject, &mut attributes);
        Some((id?, roles, permissions))
    });
    let resource = at.key("resource");
    let resource = check.present(&resource, NO_STEM).and_then(|()| {
        let kind = check.filled(&resource.key("type"), NO_STEM);
        let id = resource.key("id");
        let id = if id.is_absent() { None } else { check.filled(&id, NO_STEM) };
        read_attributes(check, &resource, Holder::Resource, &mut attributes);
        Some((kind?, id))
    });
    let action = check.filled(&at.key("action"), NO_STEM);
    let context = at.key("context");
    check.present(&context, NO_STEM)?;
    let now =
        check.parsed(&context.key("evaluationTime"), NO_STEM, Instant::parse, Instant::SYNTAX);
    read_attributes(check, &context, Holder::Context, &mut attributes);
    let ((subject, roles, permissions), (kind, resource)) = (subject?, resource?);
    Some(Request {
        subject: subject.into(),
        roles,
        permissions,
        route: (kind.into(), action?.into()),
        resource: resource.map(Into::into),
        attributes,
        now: now?,
    })
}

fn expectation(check: &mut Check, at: &At<'_, '_>) -> Option<Expectation> {
    check.present(at, NO_STEM)?;
    let outcome = check.token(&at.key("outcome"), NO_STEM, OUTCOMES);
    let (listed, errors_before) = (at.key("failureCodes"), check.errors.len());
    let codes = names(check, &listed);
    if outcome == Some(Outcome::Allow) && !codes.is_empty() && check.errors.len() == errors_before {
        check.error(&listed, NO_STEM, "an allowed request has no failure codes");
    }
    let reasons =
        if listed.is_absent() { Reasons::Unchecked } else { Reasons::Exactly(Reasons::set(codes)) };
    Some(Expectation { reasons, ..Expectation::of(outcome?) })
}

fn names(check: &mut Check, list: &At<'_, '_>) -> Vec<SmolStr> {
    let mut seen = HashSet::default();
    list.items().filter_map(|at| new_name(check, &at, &mut seen)).collect()
}

fn new_name<'d>(
    check: &mut Check,
    at: &At<'_, 'd>,
    seen: &mut HashSet<&'d str>,
) -> Option<SmolStr> {
    let name = check.filled(at, NO_STEM)?;
    if !seen.insert(name) {
        check.error(at, NO_STEM, "this repeats an earlier entry of the list");
    }
    Some(name.into())
}

fn read_attributes(
    check: &mut Check,
    owner: &At<'_, '_>,
    holder: Holder,
    all: &mut Vec<(Attribute, Value)>,
) {
    let mut seen = HashSet::default();
    for at in owner.key("attributes").items() {
        if check.present(&at, NO_STEM).is_some() {
            let name = new_name(check, &at.key("name"), &mut seen);
            let value = value(check, &at);
            if let (Some(name), Some(value)) = (name, value) {
                all.push((Attribute { holder, name }, value));
            }
        }
    }
}

fn value(check: &mut Check, at: &At<'_, '_>) -> Option<Value> {
    let value_type = check.token(&at.key("valueType"), NO_STEM, VALUE_TYPES)?;
    let (one, many) = (at.key("value"), at.key("values"));
    let (has_value, has_values) = (!one.is_absent(), !many.is_absent());
    let problem = match value_type {
        ValueType::One(Scalar::Null) if !has_value && !has_values => return Some(Value::Null),
        ValueType::One(Scalar::Null) => "a `nullValue` has neither `value` nor `values`",
        ValueType::One(kind) if has_value && !has_values => match check.scalar(&one, kind) {
            Ok(value) => return Some(value),
            Err(why) => why,
        },
        ValueType::One(_) => "this `valueType` needs `value`, and no `values`",
        ValueType::Many(kind) if has_values && !has_value => return collection(check, &many, kind),
        ValueType::Many(_) => "this `valueType` needs `values`, and no `value`",
    };
    check.fail(at, NO_STEM, problem)
}

fn collection(check: &mut Check, list: &At<'_, '_>, kind: Scalar) -> Option<Value> {
    if list.items().count() > MOST_ELEMENTS {
        let message = format!("a collection may have {MOST_ELEMENTS} elements");
        return check.fail(list, NO_STEM, message);
    }
    let mut elements = Vec::new();
    for item in list.items() {
        match check.scalar(&item, kind) {
            Ok(element) => elements.push(element),
            Err(why) => return check.fail(&item, NO_STEM, why),
        }
    }
    Some(Value::Collection(elements))
}
