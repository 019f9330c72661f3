//! Finds policies that do nothing, or not what they seem to. Each rule is a module of `rules`.

mod example;
mod finding;
mod idle;
mod linter;
mod rules;
mod unguarded;

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Code, Diagnostic, comments};
use precedent_base::model::{Level, Lint, Rule, Suite, waivers};
use precedent_cedar::engine::{Policy, Project};

use self::finding::Finding;
pub(crate) use self::finding::{joined, listed};
use self::linter::Linter;
use self::rules::REGISTRY;
use super::declarations::Declaration;
use super::search::finder::Finder;

/// The most harmful first.
pub(crate) fn rules() -> impl Iterator<Item = &'static Rule> {
    REGISTRY.iter().map(|(rule, _)| rule)
}

pub(crate) fn lint(suite: &Suite<Project>) -> Lint {
    let finder = Finder::new(&suite.policies, suite.samples());
    let templates = linter::widest_links(&suite.policies.policies);
    let linter = Linter::new(&finder, suite, &templates);
    let (mut lint, findings) = run(&linter, |_| true);
    for list in [&mut lint.findings, &mut lint.advice] {
        *list = finding::merge_repeats(std::mem::take(list), &findings);
        // No proof ignores a policy that fails validation, and that policy is already reported.
        if !suite.policies.validation_errors.is_empty() && finder.can_prove().is_ok() {
            list.retain(|it| it.code != Code::CedarNotProved);
        }
    }
    let all = &linter.policies.all;
    match finder.can_prove().map_err(|why| why.in_file(&suite.source.path)) {
        Ok(()) => lint.assumptions = finder.assumptions(all.iter().chain(templates.values())),
        // The rule `not_proved` reports that.
        Err(why) if why.code == Code::SolverFailed => {}
        Err(mut why) => {
            why.message =
                format!("requests were only searched for, and nothing was proved: {}", why.message);
            lint.warnings.push(why);
        }
    }
    lint
}

/// Policies that apply to the requests which, by lint's advice, the project decides wrongly.
pub(crate) fn wrongly_decided(suite: &Suite<Project>) -> Vec<Policy> {
    let finder = Finder::new(&suite.policies, suite.samples());
    let templates = linter::widest_links(&suite.policies.policies);
    let linter = Linter::new(&finder, suite, &templates);
    let (lint, mut findings) =
        run(&linter, |rule| rules::SHOW_WRONG_DECISIONS.contains(&rule.code));
    let standing = lint.findings.iter().chain(&lint.advice);
    standing.filter_map(|it| findings.remove(it)).flat_map(|finding| finding.wrong).collect()
}

/// Runs some of the rules, and applies the waivers. Also gives the finding behind each diagnostic.
fn run(
    linter: &Linter<'_>,
    is_wanted: impl Fn(&Rule) -> bool,
) -> (Lint, HashMap<Diagnostic, Finding>) {
    let (mut lint, mut behind) = (Lint::default(), HashMap::default());
    // One rule at a time, since they share results. Each works on its policies in parallel.
    for (rule, check) in REGISTRY.iter().filter(|(rule, _)| is_wanted(rule)) {
        let mut findings = check(linter);
        findings.sort_by(|a, b| a.place.cmp(&b.place));
        for finding in findings {
            let diagnostic = finding.diagnostic(rule);
            let list =
                if rule.level == Level::Advice { &mut lint.advice } else { &mut lint.findings };
            list.push(diagnostic.clone());
            behind.insert(diagnostic, finding);
        }
    }
    apply_waivers(linter.project, &mut lint);
    (lint, behind)
}

fn apply_waivers(project: &Project, lint: &mut Lint) {
    for statement in &project.policies.statements {
        waivers::apply(lint, &statement.source, statement.span, &statement.comments());
    }
    let Some(schema) = project.schema.as_deref() else { return };
    // Finding each declaration is slow, and most schemas have no waiver.
    if !schema.source.text.contains("precedent") {
        return;
    }
    let actions = schema.actions.iter().map(|action| Declaration::of_action(schema, action.uid()));
    let types =
        schema.declared().entity_type_names().map(|name| Declaration::of_type(schema, name));
    let mut declarations: Vec<Declaration<'_>> = actions.chain(types).collect();
    declarations.sort_by_key(|it| it.place());
    // One declaration may name several actions or types.
    let mut seen = HashSet::default();
    for declaration in declarations {
        let (source, Some(span)) = (declaration.source, declaration.statement()) else { continue };
        if seen.insert(source.place(span.start)) {
            waivers::apply(lint, source, span, &comments::around(source, span, "//"));
        }
    }
}
