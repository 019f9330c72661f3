//! Loads a fixture together with the manifest that it names.

use super::fixture;
use super::manifest::Manifest;
use crate::input::{Category, Code, Diagnostic, Document, ErrorList, Files, nearest};
use crate::model::{Check, FileInfo, Outcome, Purpose, Reasons, Suite};
use crate::rulegate::engine::requirement::Route;
use std::sync::Arc;

pub(crate) fn load(
    files: &Files,
    document: &Document,
    purpose: Purpose,
    info: &mut FileInfo,
) -> Result<Suite<Manifest>, ErrorList> {
    let manifest_path = fixture::manifest_path(files, document);
    let (fixture, manifest) = rayon::join(
        || fixture::read(files, document),
        || manifest_path.as_ref().map(|path| Manifest::load(files, path)),
    );
    let fixture = match (fixture, manifest_path) {
        (Err(_), Some(manifest)) if purpose == Purpose::Policies => fixture::Fixture {
            manifest,
            cases: Vec::new(),
            requests: Vec::new(),
            warnings: Vec::new(),
        },
        (fixture, _) => fixture?,
    };
    let manifest = manifest.unwrap_or_else(|| Manifest::load(files, &fixture.manifest));
    info.policies = Some(fixture.manifest);
    info.test_count = fixture.cases.len();
    let manifest = manifest.map_err(|errors| errors.map(about_manifest))?;
    info.warnings = fixture.warnings;
    info.warnings.extend(manifest.warnings.iter().cloned().map(about_manifest));
    let tests = fixture.cases.into_iter().zip(fixture.requests.into_iter().map(Check::Request));
    let suite = Suite::new(&document.source, Arc::new(manifest), tests.collect());
    info.warnings.extend(unrouted_denials(&suite));
    Ok(suite)
}

fn about_manifest(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.category = Category::Manifest;
    diagnostic
}

/// Tests that pass without reaching a policy, and do not say that they mean to.
fn unrouted_denials(suite: &Suite<Manifest>) -> impl Iterator<Item = Diagnostic> {
    const MOST_SUGGESTIONS: usize = 20;
    let unrouted = suite.cases.iter().zip(suite.samples().into_iter().map(|it| it.request)).filter(
        |(case, request)| {
            case.expect.outcome == Outcome::Deny
                && matches!(case.expect.reasons, Reasons::Unchecked)
                && suite.policies.position(&request.route).is_none()
        },
    );
    unrouted.enumerate().map(|(count, (case, request))| {
        let spell = |(kind, action): &Route| format!("`{action}` on `{kind}`");
        let wanted = spell(&request.route);
        let routes = suite.policies.policies.iter().filter(|_| count < MOST_SUGGESTIONS);
        let guess = nearest(&wanted, routes.map(|policy| spell(&policy.route)));
        let guess = guess.map_or(String::new(), |route| format!("did you mean {route}? "));
        let message = format!("`{}` passes only because no policy is for {wanted}", case.id);
        Diagnostic::new(Category::Fixture, Code::NoPolicyReached, message)
            .help(format!(
                "{guess}if that is the point, expect `failureCodes: \
                     [RULEGATE_NO_MATCHING_POLICY]`"
            ))
            .at(suite.source.place(case.offset))
    })
}
