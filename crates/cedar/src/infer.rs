//! Infers the types of a project that has no schema. It needs no solver.
//!
//! `applies_to` decides which entity types each action takes. `usage` then walks each policy in
//! each of those environments, and puts values that must have one type into one class. `draft`
//! prints the result as a closed schema, and `type_errors` reports the uses that contradict each
//! other.
//!
//! Proofs do not rest on those guesses. They use only [`AttributeTypes`], in an [`Encoding`].

mod actions;
mod applies_to;
mod attribute_types;
mod classes;
mod decode;
mod draft;
mod encoding;
mod entity_values;
mod environments;
mod gateway;
mod kind;
mod samples;
mod type_errors;
mod usage;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::input::Source as SourceText;

pub use self::actions::{unlisted_groups, unnamed_action};
pub use self::attribute_types::{AttributeTypes, ValueType};
pub use self::classes::Key;
pub use self::decode::{Names, example};
pub use self::encoding::{Encoding, Source};
use self::environments::{Environment, Environments};
pub use self::kind::{Kind, signature};
pub use self::type_errors::TypeError;
use self::usage::Usage;
use crate::engine::expression;
use crate::engine::project::Project;
use crate::engine::request::Request;
use crate::engine::schema::Schema;
use crate::engine::statement::Statement;
use crate::official::{Expr, ExprKind, Extensions, ValidatorSchema, Var};
use crate::syntax::notation::Notation;

/// What a project's policies, links, entities and tests show of its types.
#[derive(Debug)]
pub struct Inferred<'a> {
    project: &'a Project,
    environments: Environments,
    usage: Usage,
}

impl<'a> Inferred<'a> {
    pub fn new(project: &'a Project, tests: &[&Request]) -> Self {
        let statements = &project.policies.statements;
        let conditions: Vec<Expr> = statements.iter().map(|it| it.template.condition()).collect();
        let (scopes, tool_calls) = (gateway::scopes(project), gateway::tool_calls(project));
        let all: Vec<&Request> = tests.iter().copied().chain(&scopes).collect();
        let entities = samples::entities(project, &all);
        let environments = Environments::new(project, &conditions, &entities, &all);
        let tests = &Vec::from_iter(tests.iter().copied().chain(&tool_calls));
        let mut inferred = Self { project, environments, usage: Usage::default() };
        inferred.walk_policies();
        samples::add(&mut inferred.usage, project, &entities, tests);
        // An `in` on an attribute can put one type in another, which lets more scopes match.
        while inferred.environments.resolve_entities(&mut inferred.usage) {
            inferred.walk_policies();
        }
        inferred
    }

    /// A closed schema as Cedar text, with a comment at each guess.
    pub fn draft(&self) -> String {
        draft::text(&self.environments, &self.usage)
    }

    /// The draft, loaded. Cedar refuses it if a name is used both with and without a namespace.
    pub fn schema(&self) -> Result<Schema, String> {
        let text = self.draft();
        let (declared, _) =
            ValidatorSchema::from_cedarschema_str(&text, Extensions::all_available())
                .map_err(|error| error.to_string())?;
        let source = SourceText::new(Path::new("(inferred schema)"), text);
        Ok(Schema::new(Arc::new(source), Notation::Cedar, declared))
    }

    pub fn type_errors(&self) -> Vec<TypeError> {
        type_errors::list(self.project, &self.usage)
    }

    /// Like Cedar's validator, it checks each policy's clauses wherever its scope can match.
    fn walk_policies(&mut self) {
        for (index, Statement { template, .. }) in
            self.project.policies.statements.iter().enumerate()
        {
            let Some(clauses) = template.non_scope_constraints() else { continue };
            let scope = expression::all(&[
                template.action_constraint().as_expr(),
                template.principal_constraint().as_expr(),
                template.resource_constraint().as_expr(),
            ]);
            let uses =
                |var| clauses.subexpressions().any(|it| *it.expr_kind() == ExprKind::Var(var));
            let uses_action = uses(Var::Action) || uses(Var::Context);
            let (uses_principal, uses_resource) = (uses(Var::Principal), uses(Var::Resource));
            // Environments that differ only in what the clauses never mention are walked once.
            let mut seen = HashSet::default();
            for environment in self.environments.matching(&scope) {
                let Environment { action, principal, resource, .. } = environment;
                let key = (
                    action.filter(|_| uses_action),
                    principal.filter(|_| uses_principal),
                    resource.filter(|_| uses_resource),
                );
                if seen.insert(key) {
                    self.usage.add(index, clauses, Some(environment));
                }
            }
            if seen.is_empty() {
                self.usage.check_alone(index, clauses);
            }
        }
    }
}
