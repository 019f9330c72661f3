//! Loads a fixture together with the manifest that it names.

use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic, Document, ErrorList, Files, nearest};
use precedent_base::model::{Check, FileInfo, Outcome, Purpose, Reasons, Suite};

use super::fixture;
use super::manifest::Manifest;
use crate::engine::requirement::Route;

pub fn load(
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
        (Err(_), Some(manifest)) if purpose == Purpose::Policies => {
            fixture::Fixture { manifest, tests: Vec::new(), warnings: Vec::new() }
        }
        (fixture, _) => fixture?,
    };
    let manifest = manifest.unwrap_or_else(|| Manifest::load(files, &fixture.manifest));
    info.policies = Some(fixture.manifest);
    info.test_count = fixture.tests.len();
    let manifest = manifest.map_err(|errors| errors.map(about_manifest))?;
    info.warnings = fixture.warnings;
    info.warnings.extend(manifest.warnings.iter().cloned().map(about_manifest));
    let tests = fixture.tests.into_iter().map(|(case, request)| (case, Check::Request(request)));
    let suite = Suite::new(&document.source, Arc::new(manifest), tests.collect());
    info.warnings.extend(unrouted_denials(&suite));
    Ok(suite)
}

fn about_manifest(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.category = Category::Manifest;
    diagnostic
}

/// Warns of tests that expect a denial and get it only because no policy matches the request.
fn unrouted_denials(suite: &Suite<Manifest>) -> Vec<Diagnostic> {
    const MOST_SUGGESTIONS: usize = 20;
    let spell = |(kind, action): &Route| format!("`{action}` on `{kind}`");
    let mut warnings = Vec::new();
    for (case, sample) in suite.cases.iter().zip(suite.samples()) {
        let route = &sample.request.route;
        let is_unrouted = case.expect.outcome == Outcome::Deny
            && matches!(case.expect.reasons, Reasons::Unchecked)
            && suite.policies.position(route).is_none();
        if !is_unrouted {
            continue;
        }
        let wanted = spell(route);
        let mut help =
            "if that is the point, expect `failureCodes: [RULEGATE_NO_MATCHING_POLICY]`".to_owned();
        let routes = suite.policies.policies.iter().map(|policy| spell(&policy.route));
        if warnings.len() < MOST_SUGGESTIONS
            && let Some(meant) = nearest(&wanted, routes)
        {
            help = format!("did you mean {meant}? {help}");
        }
        let message = format!("`{}` passes only because no policy is for {wanted}", case.id);
        let warning = Diagnostic::new(Category::Fixture, Code::NoPolicyReached, message);
        warnings.push(warning.help(help).at(suite.source.place(case.offset)));
    }
    warnings
}
