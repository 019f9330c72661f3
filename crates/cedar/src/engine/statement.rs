//! The text of one policy or template: its outline, its comments, and its validation.

use std::mem::discriminant;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use precedent_base::input::comments::{self, Comment};
use precedent_base::input::{Category, Code, Diagnostic, Place, Source, Span};
use precedent_base::model::{Name, PolicyOutline};

use super::policy::Policy;
use super::schema::Schema;
use super::scope::{ACTION, envs_in_scope};
use crate::official::validator::confusable_string_checks;
use crate::official::validator::typecheck::PolicyCheck;
use crate::official::{
    CedarPolicySet, Expr, ExprKind, Template, ValidationMode, ValidationWarning, Validator, Var,
};
use crate::syntax::errors::diagnostic;
use crate::syntax::notation::Notation;
use crate::syntax::outline::{self, Outline, token_from};

/// The validator takes a copy of each link, so it gets only this many at a time.
const LINKS_AT_ONCE: usize = 1000;

/// A policy or a template as it stands in a file.
#[derive(Debug)]
pub struct Statement {
    pub id: Name,
    /// Whether the id would change if an earlier policy were deleted.
    pub goes_by_position: bool,
    /// For JSON policies, their rendering as Cedar text.
    pub source: Arc<Source>,
    pub span: Span,
    /// The offset from which the places in the template count.
    pub origin: usize,
    pub notation: Notation,
    pub template: Arc<Template>,
    /// The policy itself, or the links of a template.
    pub policies: Range<usize>,
    pub outline: OnceLock<Option<Outline>>,
}

/// What the validator objects to, and what it warns of.
#[derive(Debug)]
pub struct Validation<T> {
    pub errors: Vec<T>,
    pub warnings: Vec<T>,
}

impl Statement {
    /// Nothing for a JSON policy that cannot be written exactly as Cedar text.
    pub fn outline(&self) -> Option<&Outline> {
        self.outline.get_or_init(|| outline::outline(&self.source.text, self.span)).as_ref()
    }

    /// The policy as coverage and mutation see it.
    pub(super) fn describe(&self) -> Result<PolicyOutline, Diagnostic> {
        let Some(outline) = self.outline() else {
            let message = format!(
                "`{}` cannot be written exactly as Cedar text, so it cannot be measured or mutated",
                self.id
            );
            let error = Diagnostic::new(Category::Policies, Code::NotAnalysed, message);
            return Err(error.help("write it in Cedar's own syntax").at(self.place()));
        };

        let mut comments = self.comments();
        for comment in comments.iter_mut().filter(|it| it.offset > self.span.start) {
            let next = token_from(&self.source.text, comment.offset);
            if let Some(clause) =
                outline.clauses.iter().find(|clause| clause.span.start == next.start)
            {
                comment.subject = clause.span;
            }
        }
        Ok(PolicyOutline {
            id: self.id.clone(),
            source: Arc::clone(&self.source),
            span: self.span,
            conditions: outline.conditions.clone(),
            comments,
            links: Vec::new(),
        })
    }

    pub fn comments(&self) -> Vec<Comment> {
        comments::around(&self.source, self.span, "//")
    }

    pub fn place(&self) -> Place {
        self.source.place(self.span.start)
    }

    /// Validates this statement with its links.
    pub fn validate(&self, policies: &[Policy], schema: &Schema) -> Validation<Diagnostic> {
        let template = &*self.template;
        let is_confusable = || confusable_string_checks([template].into_iter()).next().is_some();
        if check_in_scope(policies, schema) == Some(Checked::CanApply) && !is_confusable() {
            debug_assert!(self.ask_validator(template, policies, schema).warnings.is_empty());
            debug_assert!(self.ask_validator(template, policies, schema).errors.is_empty());
            return Validation { errors: Vec::new(), warnings: Vec::new() };
        }
        self.ask_validator(template, policies, schema)
    }

    /// Whether an edited form of this statement validates, with its links.
    pub fn validates_as(&self, edited: &Template, policies: &[Policy], schema: &Schema) -> bool {
        let ask = || self.ask_validator(edited, policies, schema).errors.is_empty();
        let is_valid =
            check_in_scope(policies, schema).map_or_else(ask, |it| it != Checked::Invalid);
        debug_assert_eq!(is_valid, ask());
        is_valid
    }

    fn ask_validator(
        &self,
        template: &Template,
        policies: &[Policy],
        schema: &Schema,
    ) -> Validation<Diagnostic> {
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        let mut check = |set: &CedarPolicySet| {
            let (more_errors, more_warnings) =
                schema.validator.validate(set, ValidationMode::Strict).into_errors_and_warnings();
            errors.extend(more_errors);
            warnings.extend(more_warnings);
        };
        // Ids are distinct, so adding cannot fail.
        if policies.is_empty() {
            let mut set = CedarPolicySet::new();
            let _ = set.add_template(template.clone());
            check(&set);
        }
        for batch in policies.chunks(LINKS_AT_ONCE) {
            let mut set = CedarPolicySet::new();
            for policy in batch {
                let _ = set.add(policy.policy.clone());
            }
            check(&set);
        }
        let describe = |code, problem: &dyn miette::Diagnostic| {
            diagnostic(
                Category::Policies,
                code,
                problem,
                &self.source,
                self.origin,
                Some(self.span.start),
            )
        };
        let describe_warning = |warning: ValidationWarning| {
            let is_impossible = matches!(warning, ValidationWarning::ImpossiblePolicy(_));
            describe(
                if is_impossible { Code::CedarNeverMatches } else { Code::CedarValidatorWarning },
                &warning,
            )
        };
        let mut errors: Vec<_> =
            errors.iter().map(|it| (describe(Code::PolicyInvalid, it), discriminant(it))).collect();
        errors.sort_by(|(a, _), (b, _)| {
            (&a.place, &a.message, &a.help).cmp(&(&b.place, &b.message, &b.help))
        });
        // The validator repeats a mistake for each action and type that it affects.
        let mut seen = HashSet::default();

        errors.retain(|(error, kind)| {
            // Without a span, the place is only that of the policy.
            let message = if error.end.is_none() { error.message.clone() } else { String::new() };
            seen.insert((error.place.clone(), error.end.clone(), *kind, message))
        });
        Validation {
            errors: errors.into_iter().map(|(error, _)| error).collect(),
            warnings: in_order(warnings.into_iter().map(describe_warning).collect()),
        }
    }
}

/// What the type checker says of a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Checked {
    Invalid,
    NeverApplies,
    CanApply,
}

/// The validator checks a policy in every request environment, which is slow on a large schema.
/// This skips those that its scope rules out, where the type checker never gets past the scope, and
/// those that differ only in a variable which its clauses do not use. `None` where that is not enough.
fn check_in_scope(policies: &[Policy], schema: &Schema) -> Option<Checked> {
    let policy = policies.first().filter(|it| it.policy.is_static())?;
    let template = policy.policy.template();
    if Validator::validate_entity_types_and_literals(schema.declared(), template).next().is_some() {
        return Some(Checked::Invalid);
    }
    let mut actions = policy.scope[ACTION].targets.iter().flatten().map(|it| it.entity_type());
    if actions.next().is_some_and(|first| actions.any(|other| other != first)) {
        return None;
    }
    let parts = || template.non_scope_constraints().into_iter().flat_map(Expr::subexpressions);
    let [principal, action, resource, context] =
        [Var::Principal, Var::Action, Var::Resource, Var::Context]
            .map(|var| parts().any(|it| *it.expr_kind() == ExprKind::Var(var)));
    let (mut checked, mut seen) = (Checked::NeverApplies, HashSet::default());
    for env in envs_in_scope(&policy.scope, schema) {
        let types = (principal.then_some(&env.principal), resource.then_some(&env.resource));
        if !seen.insert((types, (action || context).then_some(&env.action))) {
            continue;
        }
        match schema.type_check(template, env)? {
            PolicyCheck::Success(_) => checked = Checked::CanApply,
            PolicyCheck::Irrelevant(errors, _) if errors.is_empty() => {}
            PolicyCheck::Fail(errors) if errors.is_empty() => return None,
            PolicyCheck::Irrelevant(..) | PolicyCheck::Fail(_) => return Some(Checked::Invalid),
        }
    }
    Some(checked)
}

/// The validator's own order changes from run to run.
fn in_order(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    found.sort_by(|a, b| (&a.place, &a.message, &a.help).cmp(&(&b.place, &b.message, &b.help)));
    found.dedup();
    found
}
