//! A proof, and the assumptions that it rests on.

use std::fmt;

use precedent_base::model;
use precedent_cedar::engine::expression::owner_of;
use precedent_cedar::engine::scope::part_of;
use precedent_cedar::engine::types::is_context;
use precedent_cedar::engine::{ACTION, Links, Policy, Project, Statement};
use precedent_cedar::official::{BinaryOp, ExprKind};

/// Shows that no request answers a question. Only this crate can make one.
///
/// ```compile_fail,E0624
/// let proof = precedent_proof::Proof::new(Vec::new());
/// ```
///
/// ```compile_fail,E0451
/// let proof = precedent_proof::Proof { assumptions: Vec::new(), clauses: Vec::new() };
/// ```
///
/// ```compile_fail,E0599
/// let proof = precedent_proof::Proof::default();
/// ```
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
    /// Without a schema, this replaces `FitsSchema` and `EntitiesLoaded`. It is about action groups too, if a
    /// policy asks for any.
    InferredTypes {
        has_groups: bool,
    },
    EntitiesLoaded,
    /// The fixed types and entities, in words.
    Fixed(String),
    /// A fact under `assume`: its index and its text.
    Fact(usize, String),
    /// The ids of the templates that have only their listed links, in words.
    ListedLinks(String),
    /// Something about how a host's files are deployed, in words.
    Deployed(String),
}

impl Proof {
    pub(crate) fn new(assumptions: Vec<Assumption>) -> Self {
        Self { clauses: assumptions.iter().map(ToString::to_string).collect(), assumptions }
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
        let mut all = vec![Self::FitsSchema];
        if project.schema.is_none() {
            all =
                vec![Self::InferredTypes { has_groups: policies.into_iter().any(asks_for_groups) }];
        } else if policies.into_iter().any(reads_entities) {
            all.push(Self::EntitiesLoaded);
        }
        all.extend(project.policies.deployment.clauses().into_iter().map(Self::Deployed));
        let assume = &project.assume;
        let types = assume.fixed_types.iter().map(|name| format!("each listed `{name}`"));
        let entities = assume.fixed_entities.iter().map(|uid| format!("`{uid}`"));
        let fixed: Vec<String> = types.chain(entities).collect();
        if !fixed.is_empty() {
            all.push(Self::Fixed(fixed.join(", ")));
        }
        for (index, fact) in assume.facts.iter().enumerate() {
            let words: Vec<&str> = fact.text.split_whitespace().collect();
            all.push(Self::Fact(index, words.join(" ")));
        }
        all
    }

    /// What `links: listed` says, if the project says that and has templates.
    pub fn of_links(project: &Project) -> Option<Self> {
        if project.assume.links != Links::Listed {
            return None;
        }
        Self::listed_links(&project.policies.statements)
    }

    /// That the templates among these statements have only their listed links.
    pub(crate) fn listed_links<'s>(
        statements: impl IntoIterator<Item = &'s Statement>,
    ) -> Option<Self> {
        let templates = statements.into_iter().filter(|it| !it.template.is_static());
        let ids: Vec<String> = templates.map(|it| format!("`{}`", it.id)).collect();
        if ids.is_empty() { None } else { Some(Self::ListedLinks(ids.join(", "))) }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FitsSchema => f.write_str("requests and entities fit the schema"),
            Self::InferredTypes { has_groups } => {
                f.write_str("each value that is present has its inferred type")?;
                let groups = ", and an action that a policy names is in no group that the entities do not list";
                f.write_str(if *has_groups { groups } else { "" })
            }
            Self::Deployed(clause) => f.write_str(clause),
            Self::EntitiesLoaded => f.write_str("every entity that a policy reads is loaded"),
            Self::Fixed(entities) => write!(f, "production has {entities} exactly as listed"),
            Self::Fact(_, text) => write!(f, "`{text}` holds"),
            Self::ListedLinks(ids) => write!(f, "production has only the listed links of {ids}"),
        }
    }
}

fn reads_entities(policy: &Policy) -> bool {
    policy.condition.subexpressions().filter_map(owner_of).any(|owner| !is_context(owner))
}

fn asks_for_groups(policy: &Policy) -> bool {
    policy.condition.subexpressions().any(|part| {
        matches!(part.expr_kind(), ExprKind::BinaryApp { op: BinaryOp::In, arg1, .. } if part_of(arg1) == Some(ACTION))
    })
}
