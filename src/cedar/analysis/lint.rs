//! Finds policies that do nothing, or not what they seem to. `docs/lint.md` lists the codes.

mod actions;
mod as_written;
mod dead;
mod failing;
mod linter;

use foldhash::HashSet;
use precedent_base::input::{Code, comments};
use precedent_base::model::{Lint, Name, Suite, waivers};
use precedent_cedar::engine::project::Project;

use self::linter::Linter;
use super::declarations::Declaration;
use super::search::finder::Finder;

pub(crate) fn lint(suite: &Suite<Project>) -> Lint {
    let project = &*suite.policies;
    let finder = Finder::new(project, suite.samples());
    let linter = Linter::new(&finder, &suite.source);
    let mut lint = Lint { findings: linter.as_written(), ..Lint::default() };

    // Only these two findings spare a policy the searches. Any other can be waived, and must then
    // not hide what a search would find.
    let is_dead = |code: &Code| matches!(code, Code::CedarNeverMatches | Code::CedarDuplicate);
    let flagged = lint.findings.iter().filter(|it| is_dead(&it.code));
    let flagged: HashSet<&Name> = flagged.filter_map(|it| it.policy.as_ref()).collect();
    let open = linter.subjects(&flagged);
    let in_use = deciding_despite_assumptions(suite);
    let mut maybe_dead = open.clone();
    maybe_dead.retain(|policy| !in_use.contains(&policy.statement));
    let of_policies = || [linter.dead(&maybe_dead), linter.failing_forbids(&open)].concat();
    let of_the_rest = || {
        let actions = linter.unreachable_actions();
        let advice = [linter.needless_actions(), linter.forbids_that_need_entities()].concat();
        (actions, advice)
    };
    let (policies, (actions, advice)) = rayon::join(of_policies, of_the_rest);
    lint.findings.extend(policies.into_iter().chain(actions));
    lint.advice = advice;

    match finder.can_prove().map_err(|why| why.in_file(&suite.source.path)) {
        Ok(()) => lint.assumptions = linter.assumptions(),
        Err(why) if why.code == Code::SolverFailed => {
            lint.findings.push(linter::finding(
                Code::CedarNotProved,
                None,
                suite.source.place(0),
                why.summary(),
            ));
        }
        Err(mut why) => {
            why.message =
                format!("requests were only searched for, and nothing was proved: {}", why.message);
            lint.warnings.push(why);
        }
    }
    apply_waivers(project, &mut lint);
    for list in [&mut lint.findings, &mut lint.advice] {
        list.sort_by(|a, b| {
            (&a.place, a.code.as_str(), &a.message).cmp(&(&b.place, b.code.as_str(), &b.message))
        });
    }
    lint
}

/// The statements that decide a test which the assumptions rule out, and so no search comes across.
fn deciding_despite_assumptions(suite: &Suite<Project>) -> HashSet<usize> {
    let project = &*suite.policies;
    let mut deciding: HashSet<Name> = HashSet::default();
    for sample in suite.samples().iter().filter(|it| !project.assume.allow(it.request)) {
        deciding.extend(project.policies.as_they_are().decide(sample.request).reasons);
    }
    let policies = project.policies.all.iter().filter(|policy| deciding.contains(&policy.id));
    policies.map(|policy| policy.statement).collect()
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
    // One declaration may name several actions.
    let mut seen = HashSet::default();
    for action in &schema.actions {
        let declaration = Declaration::of_action(schema, action.uid());
        let Some(span) = declaration.statement() else { continue };
        if seen.insert(declaration.source.place(span.start)) {
            waivers::apply(
                lint,
                declaration.source,
                span,
                &comments::around(declaration.source, span, "//"),
            );
        }
    }
}
