//! Finds policies that do nothing, or not what they seem to. `docs/lint.md` lists the codes.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::explain;
use super::search::{self, Finder, Question};
use crate::cedar::engine::expression::operands;
use crate::cedar::engine::policies::{PolicySet, Version};
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::scope::ACTION;
use crate::cedar::load::names::id_of;
use crate::cedar::official::{BinaryOp, EntityUID, Expr, ExprKind, UnaryOp};
use crate::cedar::syntax::tokens::tokens;
use crate::input::{Category, Code, Diagnostic, Place, Severity};
use crate::model::{Attempt, Effect, Lint, Name, Suite};

/// Cedar's evaluator gives up near 470 levels on a 2 MB stack that nothing else has used.
const DEEPEST: usize = 400;
const MOST_SUSPECTS: usize = 30;

const NEVER_MATCHES: Code = Code::CedarNeverMatches;
const NOT_PROVED: Code = Code::CedarNotProved;

pub(crate) fn lint(suite: &Suite<Project>) -> Lint {
    {
        let project = &*suite.policies;
        let provable = search::can_prove(project);
        let linter = Linter {
            suite,
            project,
            policies: &project.policies,
            finder: &Finder::new(project, suite.samples()),
            can_prove: provable.is_ok(),
        };
        let mut lint = Lint { findings: linter.as_written(), ..Lint::default() };
        let flagged: HashSet<Name> = lint
            .findings
            .iter()
            .filter(|it| it.code != Code::CedarValidatorWarning)
            .filter_map(|it| it.policy.clone())
            .collect();
        let is_open = |policy: &&Policy| {
            !flagged.contains(&policy.id)
                && !flagged.contains(&linter.policies.statements[policy.statement].id)
        };
        let open: Vec<&Policy> = linter.policies.all.iter().filter(is_open).collect();
        let (useless, useful): (Vec<_>, Vec<_>) = open
            .par_iter()
            .map(|it| (*it, linter.uselessness(it)))
            .partition(|(_, finding)| finding.is_some());
        lint.findings.extend(useless.into_iter().filter_map(|(_, finding)| finding));
        lint.findings
            .extend(linter.redundant(useful.into_iter().map(|(policy, _)| policy).collect()));
        lint.findings
            .par_extend(open.par_iter().filter_map(|policy| linter.erroring_forbid(policy)));
        lint.findings.par_extend(
            linter.actions().par_iter().filter_map(|action| linter.unreachable_action(action)),
        );
        match provable.map_err(|why| why.in_file(&suite.source.path)) {
            Err(why) if why.code == Code::SolverFailed => {
                lint.findings.push(finding(NOT_PROVED, None, suite.source.place(0), why.summary()))
            }
            Err(mut why) => {
                why.message = format!(
                    "requests were only searched for, and nothing was proved: {}",
                    why.message
                );
                lint.warnings.push(why);
            }
            Ok(()) => {}
        }
        lint.findings.sort_by(|a, b| {
            (&a.place, a.code.as_str(), &a.message).cmp(&(&b.place, b.code.as_str(), &b.message))
        });
        lint
    }
}

fn finding(code: Code, policy: Option<&Name>, place: Place, message: String) -> Diagnostic {
    let is_error = matches!(code, Code::CedarForbidCanError | Code::CedarTooDeep);
    let severity = if is_error { Severity::Error } else { Severity::Warning };
    let mut found = Diagnostic::new(Category::Policies, code, message);
    (found.severity, found.path, found.policy) =
        (severity, Some(place.to_string()), policy.cloned());
    found.at(place)
}

fn is_computation(expr: &Expr) -> bool {
    match expr.expr_kind() {
        ExprKind::BinaryApp { op, .. } => {
            matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
        }
        ExprKind::UnaryApp { op, .. } => *op == UnaryOp::Neg,
        ExprKind::ExtensionFunctionApp { fn_name, .. } => {
            ["offset", "durationSince", "toDate"].contains(&fn_name.basename_as_ref().as_ref())
        }
        _ => false,
    }
}

fn height(expr: &Expr) -> usize {
    1 + operands(expr).into_iter().map(height).max().unwrap_or(0)
}

struct Linter<'s> {
    suite: &'s Suite<Project>,
    project: &'s Project,
    policies: &'s PolicySet,
    finder: &'s Finder<'s>,
    can_prove: bool,
}

impl<'s> Linter<'s> {
    fn place(&self, written: usize) -> Place {
        let written = &self.policies.statements[written];
        written.source.place(written.span.start)
    }

    fn about(&self, policy: &Policy, code: Code, message: String) -> Diagnostic {
        finding(code, Some(&policy.id), self.place(policy.statement), message)
    }

    /// Reports a claim that holds when no request answers the question.
    fn claim(
        &self,
        search: Attempt<()>,
        code: Code,
        claim: String,
        at: (Option<&Name>, Place),
    ) -> Option<Diagnostic> {
        match search {
            Attempt::Found(()) => None,
            Attempt::Nothing => Some(finding(code, at.0, at.1, claim)),
            Attempt::GaveUp(why) => {
                let cause = if self.can_prove { format!(": {why}") } else { String::new() };
                Some(finding(
                    NOT_PROVED,
                    at.0,
                    at.1,
                    format!("it seems that {claim}, but that is not proved{cause}"),
                ))
            }
        }
    }

    fn find(&self, allows: &Version<'_>, denies: &Version<'_>, focus: &Policy) -> Attempt<()> {
        self.finder.exists(&Question::new(allows, denies).about(vec![focus]))
    }

    /// What can be seen without trying any request.
    fn as_written(&self) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        for (index, warning) in
            self.project.schema.iter().flat_map(|schema| self.policies.validate(schema).warnings)
        {
            let code = warning.code.clone();
            let place = warning.place.clone().unwrap_or_else(|| self.place(index));
            findings.push(finding(
                code,
                Some(&self.policies.statements[index].id),
                place,
                warning.summary(),
            ));
        }
        for (index, written) in self.policies.statements.iter().enumerate() {
            let mut report = |code, message| {
                findings.push(finding(code, Some(&written.id), self.place(index), message))
            };
            if written.policies.is_empty() {
                report(
                    Code::CedarUnlinkedTemplate,
                    format!(
                        "the template `{}` has no link, so it is never applied or tested",
                        written.id
                    ),
                );
            }
            let depth = height(&written.template.condition());
            if depth > DEEPEST {
                let risk = "on a 2 MB stack the engine may hit its recursion limit and skip the \
                            policy; use a set, or split it";
                report(
                    Code::CedarTooDeep,
                    format!("`{}` is {depth} levels deep; {risk}", written.id),
                );
            }
        }
        let mut first: HashMap<(&str, &Expr), &Policy> = HashMap::default();
        for policy in &self.policies.all {
            let original =
                *first.entry((policy.effect.name(), &policy.condition)).or_insert(policy);
            if !std::ptr::eq(original, policy) {
                let message = format!(
                    "`{}` repeats `{}` ({})",
                    policy.id,
                    original.id,
                    self.place(original.statement)
                );
                findings.push(self.about(policy, Code::CedarDuplicate, message));
            }
        }
        findings
    }

    /// Whether a policy never applies, or is a permit that is always overridden.
    fn uselessness(&self, policy: &Policy) -> Option<Diagnostic> {
        let (nothing, at) =
            (Version::only(Vec::new()), (Some(&policy.id), self.place(policy.statement)));
        let matches =
            self.find(&Version::only(vec![policy.with_effect(Effect::Permit)]), &nothing, policy);
        self.claim(
            matches,
            NEVER_MATCHES,
            format!("`{}` can never match a request", policy.id),
            at.clone(),
        )
        .or_else(|| {
            (policy.effect == Effect::Permit).then_some(())?;
            let forbids = self.policies.all.iter().filter(|other| other.effect == Effect::Forbid);
            let allows = self.find(
                &Version::only(forbids.chain([policy]).cloned().collect()),
                &nothing,
                policy,
            );
            self.claim(
                allows,
                Code::CedarAlwaysOverridden,
                format!("a forbid overrides `{}` wherever it applies", policy.id),
                at,
            )
        })
    }

    /// Policies that add nothing to others of their effect. Of two that cover each other, the later.
    fn redundant(&self, useful: Vec<&'s Policy>) -> Vec<Diagnostic> {
        let adds_to = |policy: &Policy, others: &[&Policy]| {
            let forbids = useful
                .iter()
                .filter(|it| it.effect == Effect::Forbid && policy.effect == Effect::Permit)
                .map(|it| (*it).clone());
            let own = forbids.chain([policy.with_effect(Effect::Permit)]).collect();
            let others =
                others.iter().filter(|it| it.effect == policy.effect && it.id != policy.id);
            self.find(
                &Version::only(own),
                &Version::only(others.map(|it| it.with_effect(Effect::Permit)).collect()),
                policy,
            )
        };
        let suspects: Vec<&Policy> = useful
            .par_iter()
            .copied()
            .filter(|it| !matches!(adds_to(it, &useful), Attempt::Found(())))
            .collect();
        let (mut kept, mut findings) = (useful.clone(), Vec::new());
        for policy in suspects.into_iter().rev() {
            let search = adds_to(policy, &kept);
            let mut cover = format!("the other {}s", policy.effect.name());
            if matches!(search, Attempt::Nothing) {
                kept.retain(|other| other.id != policy.id);
                let mut single =
                    kept.iter().filter(|other| other.effect == policy.effect).take(MOST_SUSPECTS);
                if let Some(other) =
                    single.find(|other| matches!(adds_to(policy, &[other]), Attempt::Nothing))
                {
                    cover = format!("`{}` ({})", other.id, self.place(other.statement));
                }
            }
            let at = (Some(&policy.id), self.place(policy.statement));
            findings.extend(self.claim(
                search,
                Code::CedarRedundant,
                format!("`{}` adds nothing to {cover}", policy.id),
                at,
            ));
        }
        findings
    }

    fn erroring_forbid(&self, policy: &Policy) -> Option<Diagnostic> {
        (policy.effect == Effect::Forbid).then_some(())?;
        let permit = |condition| Policy::invented(Effect::Permit, condition);
        let has_result = Version::only(vec![
            permit(policy.condition.clone()),
            permit(Expr::not(policy.condition.clone())),
        ]);
        let anything = Version::only(vec![permit(Expr::val(true))]);
        let question = Question::new(&anything, &has_result).about(vec![policy]);
        // Once a policy validates, only a missing entity or a computation can make it fail.
        let is_about_values =
            self.project.schema.is_none() || policy.condition.subexpressions().any(is_computation);
        match self.finder.find(&[if is_about_values {
            question
        } else {
            question.on_data_as_it_is()
        }]) {
            Attempt::Found(found) => {
                let request = found.query.names();
                let cause =
                    explain::first_error(self.policies, policy, &found.query).unwrap_or_default();
                let message = format!(
                    "`{}` can fail to evaluate, and Cedar then skips it, as for `{}` `{}` `{}`: \
                     {cause}",
                    policy.id, request.principal, request.action, request.resource
                );
                Some(self.about(policy, Code::CedarForbidCanError, message))
            }
            Attempt::GaveUp(why) if self.can_prove => Some(self.about(
                policy,
                NOT_PROVED,
                format!("`{}` may fail to evaluate ({why})", policy.id),
            )),
            _ => None,
        }
    }

    /// The schema's actions, or without one those that forbids and tests name.
    fn actions(&self) -> Vec<EntityUID> {
        let mut actions: Vec<EntityUID> = match &self.project.schema {
            Some(schema) => schema.request_types().into_iter().map(|kind| kind.action).collect(),
            None => {
                let named = self
                    .policies
                    .all
                    .iter()
                    .filter_map(|policy| policy.scope[ACTION].targets.clone())
                    .flatten();
                let is_group = |action: &EntityUID| {
                    self.project
                        .store
                        .all
                        .iter()
                        .any(|it| it.uid().is_action() && it.is_descendant_of(action))
                };
                named.filter(|action| !is_group(action)).collect()
            }
        };
        actions.sort();
        actions.dedup();
        actions
    }

    fn unreachable_action(&self, action: &EntityUID) -> Option<Diagnostic> {
        let declared = self.project.schema.as_deref().and_then(|schema| schema.action(action));
        let groups = declared
            .into_iter()
            .chain(self.project.store.get(action))
            .flat_map(|entity| entity.ancestors());
        let lineage: Vec<&EntityUID> = [action].into_iter().chain(groups).collect();
        let permits: Vec<&Policy> = self
            .policies
            .all
            .iter()
            .filter(|it| it.effect == Effect::Permit && it.scope[ACTION].admits(&lineage))
            .collect();
        let (all, nothing) = (self.policies.as_they_are(), Version::only(Vec::new()));
        let (search, reason) = match permits[..] {
            [] => (Attempt::Nothing, ": no permit's scope includes it"),
            _ => (
                self.finder
                    .exists(&Question::new(&all, &nothing).about(permits).for_action(action)),
                "",
            ),
        };
        let source =
            self.project.schema.as_deref().map_or(&self.suite.source, |schema| &schema.source);
        let mention =
            tokens(&source.text, 0).find(|(_, token)| token.trim_matches('"') == id_of(action));
        let place = source.place(mention.map_or(0, |(span, _)| span.start));
        self.claim(
            search,
            Code::CedarActionNeverAllowed,
            format!("nobody can ever be allowed `{action}`{reason}"),
            (None, place),
        )
    }
}
