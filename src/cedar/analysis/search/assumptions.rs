//! What a proof about a project rests on, and where the user's own data is not like that.

use std::collections::BTreeSet;
use std::sync::Arc;

use precedent_base::input::{Category, Code, Diagnostic};
use precedent_base::model::{Attempt, Effect, Sample, Truth};
use precedent_cedar::engine::assume::{AssumedFact, Links};
use precedent_cedar::engine::expression::literal;
use precedent_cedar::engine::policy::Policy;
use precedent_cedar::engine::project::Project;
use precedent_cedar::engine::request::Request;
use precedent_cedar::engine::schema::{RequestEnv, Schema};
use precedent_cedar::engine::statement::Statement;
use precedent_cedar::engine::store::{self, PatchedStore};
use precedent_cedar::engine::types::is_context;
use precedent_cedar::official::{BinaryOp, Entity, EntityUID, Expr, ExprKind, Value};

use super::cvc5;
use super::finder::{Finder, Flaws};
use super::query::{Query, Start};

/// Pairs of the user's entities that are tried for each request type, where a proof may not cover them.
pub(crate) const MOST_PAIRS: usize = 20_000;

/// Fails, saying what is missing, if no proof about the project can be made.
pub(crate) fn can_prove(project: &Project) -> Result<(), Diagnostic> {
    if project.schema.is_none() || !project.objections.is_empty() {
        let message = "a proof needs a schema under which the policies validate";
        return Err(Diagnostic::new(Category::Analysis, Code::SchemaNeeded, message)
            .help("add `schema:` to the fixture"));
    }
    cvc5::check_installed()
}

impl Finder<'_> {
    /// Like [`can_prove`], and also fails on facts from which anything could be proved.
    pub(crate) fn can_prove(&self) -> Result<(), Diagnostic> {
        self.readiness
            .get_or_init(|| can_prove(self.project).and_then(|()| self.check_facts()))
            .clone()
    }

    fn check_facts(&self) -> Result<(), Diagnostic> {
        let facts = &self.project.assume.facts;
        let anything = Policy::invented(Effect::Permit, Expr::val(true));
        let envs: BTreeSet<&RequestEnv> =
            facts.iter().flat_map(|fact| &fact.request_envs).collect();
        for env in envs {
            let message = match self.solve(&Query::of(&anything), env) {
                Attempt::Found(_) => continue,
                // A test is weaker evidence, since it may lack an entity that a proof takes to be there.
                Attempt::GaveUp(_) if self.tests(env).next().is_some() => continue,
                Attempt::Nothing => format!(
                    "no request {env} can meet the assumed facts, so anything could be proved of it"
                ),
                Attempt::GaveUp(why) => format!(
                    "it is not known whether any request {env} can meet the assumed facts: {why}"
                ),
            };
            let mut error = Diagnostic::new(Category::Fixture, Code::AssumptionInvalid, message)
                .help("correct them; a fact about some requests only reads `!(…) || …`");
            if let Some(fact) = facts.iter().rfind(|fact| fact.request_envs.contains(env)) {
                error = error.at(fact.place.clone());
            }
            return Err(error);
        }
        Ok(())
    }

    /// What a proof about these policies by the solver rests on, each as a clause.
    pub(crate) fn assumptions<'p>(
        &self,
        policies: impl IntoIterator<Item = &'p Policy>,
    ) -> Vec<String> {
        let flaws = self.flaws();
        let is_cut_short =
            self.request_envs(&[]).iter().any(|env| self.pair_count(env) > MOST_PAIRS);
        let with_flaw = |clause: &str, flaw: &Option<String>| match flaw {
            Some(flaw) if is_cut_short => {
                format!(
                    "{clause} (but {flaw}, and only {MOST_PAIRS} pairs of your entities were tried for each kind of request)"
                )
            }
            Some(flaw) => format!(
                "{clause} (but {flaw}, so your entities were also tried, in pairs of the types that each action takes)"
            ),
            None => clause.to_owned(),
        };
        let mut clauses = vec![with_flaw("requests and entities fit the schema", &flaws.misfit)];
        if policies.into_iter().any(reads_entities) {
            clauses.push(with_flaw("every entity that a policy reads is loaded", &flaws.missing));
        }
        let assume = &self.project.assume;
        let types = assume.fixed_types.iter().map(|name| format!("each listed `{name}`"));
        let fixed: Vec<String> =
            types.chain(assume.fixed_entities.iter().map(|uid| format!("`{uid}`"))).collect();
        if !fixed.is_empty() {
            clauses.push(format!("production has {} exactly as listed", fixed.join(", ")));
        }
        for (index, fact) in assume.facts.iter().enumerate() {
            let text = fact.text.split_whitespace().collect::<Vec<_>>().join(" ");
            clauses.push(match flaws.broken_facts.get(index) {
                Some(Some(pair)) => format!("`{text}` holds (but it does not for your {pair})"),
                _ => format!("`{text}` holds"),
            });
        }
        clauses
    }

    pub(crate) fn flaws(&self) -> &Flaws {
        self.flaws
            .get_or_init(|| self.schema.map(|schema| self.find_flaws(schema)).unwrap_or_default())
    }

    /// Tries each of the user's entities once as the principal and once as the resource.
    fn pair_that_breaks(&self, fact: &AssumedFact) -> Option<String> {
        let reads_context = fact.test.condition.subexpressions().any(is_context);
        let mut seen = BTreeSet::new();
        for env in &fact.request_envs {
            let (start, context) = self.contexts(env).swap_remove(0);
            let (Some(principals), Some(resources)) =
                (self.entities.get(&env.principal), self.entities.get(&env.resource))
            else {
                continue;
            };
            let is_made_up = reads_context && start == Start::Entities;
            if is_made_up || !seen.insert((&env.principal, &env.resource)) {
                continue;
            }
            let store = PatchedStore::new(&self.project.store);
            let count = principals.len().max(resources.len()).min(MOST_PAIRS);
            for (principal, resource) in
                principals.iter().cycle().zip(resources.iter().cycle()).take(count)
            {
                let scope = [principal, &env.action, resource].map(|uid| Arc::new(uid.clone()));
                let request =
                    Request { scope, context: Arc::clone(&context), store: store.clone() };
                if request.result(&fact.test) != Truth::True {
                    return Some(format!("`{principal}` on `{resource}`"));
                }
            }
        }
        None
    }

    fn find_flaws(&self, schema: &Schema) -> Flaws {
        let (store, mut flaws) = (&self.project.store, Flaws::default());
        let is_missing =
            |uid: &&EntityUID| store.get(uid).is_none() && !self.needs_no_data(uid.entity_type());
        let first_missing = |values: &mut dyn Iterator<Item = &Value>| {
            let mut uids = Vec::new();
            values.for_each(|value| store::readable_uids(value, &mut uids));
            uids.into_iter().find(is_missing).cloned()
        };
        let is_checked = self.project.data_schema().is_some();
        let facts = &self.project.assume.facts;
        flaws.broken_facts = facts.iter().map(|fact| self.pair_that_breaks(fact)).collect();
        // An action's groups are followed wherever they are written, but no schema gives it data.
        let has_data = |action: &Entity| store::values(action).next().is_some();
        for entity in store.all.iter().filter(|it| !it.uid().is_action() || has_data(it)) {
            let uid = entity.uid();
            if let Some(missing) = first_missing(&mut store::values(entity)) {
                flaws.missing.get_or_insert_with(|| {
                    format!("`{uid}` refers to `{missing}`, which your entities lack")
                });
                flaws.entities.insert(uid.clone());
            }
            if !is_checked && schema.check_entity(entity).is_err() {
                flaws.misfit.get_or_insert_with(|| format!("your `{uid}` does not"));
                for parent in entity.parents() {
                    flaws
                        .memberships
                        .insert((uid.entity_type().clone(), parent.entity_type().clone()));
                }
                flaws.entities.insert(uid.clone());
            }
        }
        for Sample { id, request } in
            self.contexts.values().flatten().map(|test| &self.samples[*test])
        {
            if let Some(missing) = first_missing(&mut request.context.values()) {
                flaws.missing.get_or_insert_with(|| {
                    format!("the test `{id}` refers to `{missing}`, which your entities lack")
                });
            }
            if !is_checked && !request.fits(schema) {
                flaws.misfit.get_or_insert_with(|| format!("the test `{id}` does not"));
            }
        }
        let clauses = self
            .project
            .policies
            .statements
            .iter()
            .filter_map(|it| it.template.non_scope_constraints());
        let read =
            clauses.flat_map(Expr::subexpressions).filter_map(|part| literal(owner_of(part)?));
        if !store.excerpts.is_empty()
            && let Some(missing) = read.into_iter().find(is_missing)
        {
            flaws.missing.get_or_insert_with(|| {
                format!("a policy reads `{missing}`, which your entities lack")
            });
        }
        flaws
    }
}

/// The clause for `links: listed`, if the project says that and has templates.
pub(crate) fn assumed_links(project: &Project) -> Option<String> {
    match project.assume.links {
        Links::Listed => only_listed_links(&project.policies.statements),
        Links::Any | Links::Unstated => None,
    }
}

/// The clause for a proof that leaves out the links that a template does not have.
pub(crate) fn only_listed_links<'s>(
    templates: impl IntoIterator<Item = &'s Statement>,
) -> Option<String> {
    let ids: Vec<String> = templates
        .into_iter()
        .filter(|it| !it.template.is_static())
        .map(|it| format!("`{}`", it.id))
        .collect();
    if ids.is_empty() {
        None
    } else {
        Some(format!("production has only the listed links of {}", ids.join(", ")))
    }
}

/// What an expression takes an attribute or a tag from, or tests for one.
pub(crate) fn owner_of(expr: &Expr) -> Option<&Expr> {
    match expr.expr_kind() {
        ExprKind::GetAttr { expr, .. }
        | ExprKind::HasAttr { expr, .. }
        | ExprKind::ExtHasAttr { expr, .. } => Some(expr),
        ExprKind::BinaryApp { op: BinaryOp::GetTag | BinaryOp::HasTag, arg1, .. } => Some(arg1),
        _ => None,
    }
}

fn reads_entities(policy: &Policy) -> bool {
    let mut owners = policy.condition.subexpressions().filter_map(owner_of);
    owners.any(|owner| !is_context(owner))
}

/// Fails if the assumed facts leave some type of request with no request.
pub(crate) fn check_facts(
    project: &Project,
    samples: Vec<Sample<'_, Request>>,
) -> Result<(), Diagnostic> {
    if project.assume.facts.is_empty() {
        return Ok(());
    }
    match Finder::new(project, samples).can_prove() {
        Err(error) if error.code == Code::AssumptionInvalid => Err(error),
        // Without a solver nothing is proved from them either.
        Ok(()) | Err(_) => Ok(()),
    }
}
