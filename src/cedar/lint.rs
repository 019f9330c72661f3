//! Finds policies that do nothing, or not what they seem to. `docs/lint.md` lists the codes.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::expression::operands;
use super::names::id_of;
use super::official::{BinaryOp, EntityUID, Expr, ExprKind, UnaryOp};
use super::policies::{Instance, Policies, Version};
use super::query::ACTION;
use super::search::{self, Finder, Question};
use super::suite::CedarSuite;
use super::tokens::tokens;
use crate::input::Place;
use crate::model::{Effect, Finding, Lint, Name, Search, Severity};

/// Cedar's evaluator gives up near 470 levels on a 2 MB stack that nothing else has used.
const DEEPEST: usize = 400;
const MOST_SUSPECTS: usize = 30;

const NEVER_MATCHES: &str = "CEDAR_NEVER_MATCHES";
const NOT_PROVED: &str = "CEDAR_NOT_PROVED";

impl CedarSuite {
    pub(crate) fn lint(&self) -> Lint {
        let provable = search::can_prove(&self.project);
        let linter = Linter {
            suite: self,
            policies: &self.project.policies,
            finder: Finder::new(self),
            can_prove: provable.is_ok(),
        };
        let mut lint = Lint { findings: linter.as_written(), warnings: Vec::new() };
        let flagged: HashSet<Name> = lint
            .findings
            .iter()
            .filter(|it| it.code != "CEDAR_VALIDATOR_WARNING")
            .filter_map(|it| it.policy.clone())
            .collect();
        let is_open = |policy: &&Instance| {
            !flagged.contains(&policy.id)
                && !flagged.contains(&linter.policies.written[policy.written].id)
        };
        let open: Vec<&Instance> = linter.policies.instances.iter().filter(is_open).collect();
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
        match provable.map_err(|why| why.in_file(&self.source.path)) {
            Err(why) if why.code == "SOLVER_FAILED" => {
                lint.findings.push(finding(NOT_PROVED, None, self.source.place(0), why.summary()))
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
        lint.findings
            .sort_by(|a, b| (&a.place, a.code, &a.message).cmp(&(&b.place, b.code, &b.message)));
        lint
    }
}

fn finding(code: &'static str, policy: Option<&Name>, place: Place, message: String) -> Finding {
    let is_error = matches!(code, "CEDAR_FORBID_CAN_ERROR" | "CEDAR_TOO_DEEP");
    let severity = if is_error { Severity::Error } else { Severity::Warning };
    Finding { code, severity, path: place.to_string(), message, policy: policy.cloned(), place }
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
    suite: &'s CedarSuite,
    policies: &'s Policies,
    finder: Finder<'s>,
    can_prove: bool,
}

impl<'s> Linter<'s> {
    fn place(&self, written: usize) -> Place {
        let written = &self.policies.written[written];
        written.source.place(written.span.start)
    }

    fn about(&self, policy: &Instance, code: &'static str, message: String) -> Finding {
        finding(code, Some(&policy.id), self.place(policy.written), message)
    }

    /// Reports a claim that holds when no request answers the question.
    fn claim(
        &self,
        search: Search<()>,
        code: &'static str,
        claim: String,
        at: (Option<&Name>, Place),
    ) -> Option<Finding> {
        match search {
            Search::Found(()) => None,
            Search::Impossible => Some(finding(code, at.0, at.1, claim)),
            Search::Unknown(why) => {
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

    fn find(&self, allows: &Version<'_>, denies: &Version<'_>, focus: &Instance) -> Search<()> {
        self.finder.exists(&Question::new(allows, denies).about(vec![focus]))
    }

    /// What can be seen without trying any request.
    fn as_written(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (index, warning) in self
            .suite
            .project
            .schema
            .iter()
            .flat_map(|schema| self.policies.validate(schema)[1].clone())
        {
            let code = if warning.message.contains("policy is impossible") {
                NEVER_MATCHES
            } else {
                "CEDAR_VALIDATOR_WARNING"
            };
            let place = warning.place.clone().unwrap_or_else(|| self.place(index));
            findings.push(finding(
                code,
                Some(&self.policies.written[index].id),
                place,
                warning.summary(),
            ));
        }
        for (index, written) in self.policies.written.iter().enumerate() {
            let mut report = |code, message| {
                findings.push(finding(code, Some(&written.id), self.place(index), message))
            };
            if written.instances.is_empty() {
                report(
                    "CEDAR_UNLINKED_TEMPLATE",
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
                    "CEDAR_TOO_DEEP",
                    format!("`{}` is {depth} levels deep; {risk}", written.id),
                );
            }
        }
        let mut first: HashMap<(&str, &Expr), &Instance> = HashMap::default();
        for policy in &self.policies.instances {
            let original =
                *first.entry((policy.effect.name(), &policy.condition)).or_insert(policy);
            if !std::ptr::eq(original, policy) {
                let message = format!(
                    "`{}` repeats `{}` ({})",
                    policy.id,
                    original.id,
                    self.place(original.written)
                );
                findings.push(self.about(policy, "CEDAR_DUPLICATE", message));
            }
        }
        findings
    }

    /// Whether a policy never applies, or is a permit that is always overridden.
    fn uselessness(&self, policy: &Instance) -> Option<Finding> {
        let (nothing, at) =
            (Version::only(Vec::new()), (Some(&policy.id), self.place(policy.written)));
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
            let forbids =
                self.policies.instances.iter().filter(|other| other.effect == Effect::Forbid);
            let allows = self.find(
                &Version::only(forbids.chain([policy]).cloned().collect()),
                &nothing,
                policy,
            );
            self.claim(
                allows,
                "CEDAR_ALWAYS_OVERRIDDEN",
                format!("a forbid overrides `{}` wherever it applies", policy.id),
                at,
            )
        })
    }

    /// Policies that add nothing to others of their effect. Of two that cover each other, the later.
    fn redundant(&self, useful: Vec<&'s Instance>) -> Vec<Finding> {
        let adds_to = |policy: &Instance, others: &[&Instance]| {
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
        let suspects: Vec<&Instance> = useful
            .par_iter()
            .copied()
            .filter(|it| !matches!(adds_to(it, &useful), Search::Found(())))
            .collect();
        let (mut kept, mut findings) = (useful.clone(), Vec::new());
        for policy in suspects.into_iter().rev() {
            let search = adds_to(policy, &kept);
            let mut cover = format!("the other {}s", policy.effect.name());
            if matches!(search, Search::Impossible) {
                kept.retain(|other| other.id != policy.id);
                let mut single =
                    kept.iter().filter(|other| other.effect == policy.effect).take(MOST_SUSPECTS);
                if let Some(other) =
                    single.find(|other| matches!(adds_to(policy, &[other]), Search::Impossible))
                {
                    cover = format!("`{}` ({})", other.id, self.place(other.written));
                }
            }
            let at = (Some(&policy.id), self.place(policy.written));
            findings.extend(self.claim(
                search,
                "CEDAR_REDUNDANT",
                format!("`{}` adds nothing to {cover}", policy.id),
                at,
            ));
        }
        findings
    }

    fn erroring_forbid(&self, policy: &Instance) -> Option<Finding> {
        (policy.effect == Effect::Forbid).then_some(())?;
        let permit = |condition| Instance::invented(Effect::Permit, condition);
        let has_result = Version::only(vec![
            permit(policy.condition.clone()),
            permit(Expr::not(policy.condition.clone())),
        ]);
        let anything = Version::only(vec![permit(Expr::val(true))]);
        let question = Question::new(&anything, &has_result).about(vec![policy]);
        // Once a policy validates, only a missing entity or a computation can make it fail.
        let is_about_values = self.suite.project.schema.is_none()
            || policy.condition.subexpressions().any(is_computation);
        match self.finder.find(&[if is_about_values {
            question
        } else {
            question.on_data_as_it_is()
        }]) {
            Search::Found(found) => {
                let request = found.query.names();
                let cause = super::explain::first_error(self.policies, policy, &found.query)
                    .unwrap_or_default();
                let message = format!(
                    "`{}` can fail to evaluate, and Cedar then skips it, as for `{}` `{}` `{}`: \
                     {cause}",
                    policy.id, request.principal, request.action, request.resource
                );
                Some(self.about(policy, "CEDAR_FORBID_CAN_ERROR", message))
            }
            Search::Unknown(why) if self.can_prove => Some(self.about(
                policy,
                NOT_PROVED,
                format!("`{}` may fail to evaluate ({why})", policy.id),
            )),
            _ => None,
        }
    }

    /// The schema's actions, or without one those that forbids and tests name.
    fn actions(&self) -> Vec<EntityUID> {
        let mut actions: Vec<EntityUID> = match &self.suite.project.schema {
            Some(schema) => schema.request_types().into_iter().map(|kind| kind.action).collect(),
            None => {
                let named = self
                    .policies
                    .instances
                    .iter()
                    .filter_map(|policy| policy.scope[ACTION].targets.clone())
                    .flatten();
                let is_group = |action: &EntityUID| {
                    self.suite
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

    fn unreachable_action(&self, action: &EntityUID) -> Option<Finding> {
        let declared = self.suite.project.schema.as_ref().and_then(|schema| schema.action(action));
        let groups = declared
            .into_iter()
            .chain(self.suite.store.get(action))
            .flat_map(|entity| entity.ancestors());
        let lineage: Vec<&EntityUID> = [action].into_iter().chain(groups).collect();
        let permits: Vec<&Instance> = self
            .policies
            .instances
            .iter()
            .filter(|it| it.effect == Effect::Permit && it.scope[ACTION].admits(&lineage))
            .collect();
        let (all, nothing) = (self.policies.as_they_are(), Version::only(Vec::new()));
        let (search, reason) = match permits[..] {
            [] => (Search::Impossible, ": no permit's scope includes it"),
            _ => (
                self.finder
                    .exists(&Question::new(&all, &nothing).about(permits).for_action(action)),
                "",
            ),
        };
        let source =
            self.suite.project.schema.as_ref().map_or(&self.suite.source, |schema| &schema.source);
        let mention =
            tokens(&source.text, 0).find(|(_, token)| token.trim_matches('"') == id_of(action));
        let place = source.place(mention.map_or(0, |(span, _)| span.start));
        self.claim(
            search,
            "CEDAR_ACTION_NEVER_ALLOWED",
            format!("nobody can ever be allowed `{action}`{reason}"),
            (None, place),
        )
    }
}
