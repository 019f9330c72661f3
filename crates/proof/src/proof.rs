//! A proof, and the assumptions that it rests on.

use precedent_base::model;
use precedent_cedar::engine::expression::owner_of;
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::types::is_context;
use precedent_cedar::engine::{ACTION, Links, Policy, Project, Statement};
use precedent_cedar::official::{BinaryOp::In, Expr, ExprKind::BinaryApp};

/// Shows that no request answers a question. Only this crate can make one.
#[cfg_attr(doctest, doc = include_str!("tests/private_proof.md"))]
#[derive(Clone, Debug)]
pub struct Proof {
    assumptions: Vec<Assumption>,
    /// The same, in words.
    clauses: Vec<String>,
}

/// Something that must be true of production for a proof to hold there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    FitsSchema,
    EntitiesLoaded,
    /// A fact under `assume`: its index and its text.
    Fact(usize, String),
    /// One that the user's data cannot be checked against, in words.
    Other(String),
}

impl Proof {
    pub(crate) fn new(assumptions: Vec<Assumption>) -> Self {
        Self { clauses: assumptions.iter().map(Assumption::clause).collect(), assumptions }
    }

    /// The same proof, with a remark after some of its assumptions.
    pub fn with_remarks(mut self, remark: impl Fn(&Assumption) -> Option<String>) -> Self {
        for (assumption, clause) in self.assumptions.iter().zip(&mut self.clauses) {
            clause.extend(remark(assumption));
        }
        self
    }
}

impl model::Proof for Proof {
    fn assumptions(&self) -> &[String] {
        &self.clauses
    }
}

impl Assumption {
    /// What any proof about these policies of a project rests on, apart from its links.
    pub fn all<'p>(project: &Project, policies: impl IntoIterator<Item = &'p Policy>) -> Vec<Self> {
        let mut parts = policies.into_iter().flat_map(|it| it.condition.subexpressions());
        let mut all = vec![Self::FitsSchema];
        if project.schema.is_none() {
            let mut clause = "each value that is present has its inferred type".to_owned();
            if parts.any(asks_for_groups) {
                clause += ", and an action that a policy names is in no group that the entities do not list";
            }
            all = vec![Self::Other(clause)];
        } else if parts.filter_map(owner_of).any(|owner| !is_context(owner)) {
            all.push(Self::EntitiesLoaded);
        }
        all.extend(project.policies.deployment.clauses().into_iter().map(Self::Other));
        let assume = &project.assume;
        if assume.fixes_any() {
            let types = assume.fixed_types.iter().map(|name| format!("each listed `{name}`"));
            let entities = assume.fixed_entities.iter().map(|uid| format!("`{uid}`"));
            let fixed = Vec::from_iter(types.chain(entities)).join(", ");
            all.push(Self::Other(format!("production has {fixed} exactly as listed")));
        }
        for (index, fact) in assume.facts.iter().enumerate() {
            all.push(Self::Fact(index, Vec::from_iter(fact.text.split_whitespace()).join(" ")));
        }
        all
    }

    /// What `links: listed` says, if the project says that and has templates.
    pub fn of_links(project: &Project) -> Option<Self> {
        let is_listed = project.assume.links == Links::Listed;
        Self::listed_links(project.policies.statements.iter().filter(|_| is_listed))
    }

    /// That the templates among these statements have only their listed links.
    pub(crate) fn listed_links<'s>(all: impl IntoIterator<Item = &'s Statement>) -> Option<Self> {
        let templates = all.into_iter().filter(|it| !it.template.is_static());
        let ids = Vec::from_iter(templates.map(|it| format!("`{}`", it.id))).join(", ");
        let clause = format!("production has only the listed links of {ids}");
        if ids.is_empty() { None } else { Some(Self::Other(clause)) }
    }

    pub fn clause(&self) -> String {
        match self {
            Self::FitsSchema => "requests and entities fit the schema".into(),
            Self::EntitiesLoaded => "every entity that a policy reads is loaded".into(),
            Self::Fact(_, text) => format!("`{text}` holds"),
            Self::Other(clause) => clause.clone(),
        }
    }
}

fn asks_for_groups(part: &Expr) -> bool {
    matches!(part.expr_kind(), BinaryApp { op: In, arg1, .. } if part_of(arg1) == Some(ACTION))
}
