//! Everything that differs between two versions of a project.

use std::collections::BTreeSet;

use precedent_base::model::Both;
use precedent_cedar::engine::{Policy, Project, Statement};
use precedent_cedar::official::EntityUID;

use super::data_reads::edited_in_files;
use super::elements::{self, Element, Elements};
use super::matching::{self, Matching, meaning};

/// Two versions, with the parts of one matched to those of the other.
#[derive(Debug)]
pub struct Edits<'a> {
    pub old: &'a Project,
    pub new: &'a Project,
    /// Every edit. An index into this list is called a cause.
    pub causes: Vec<Edit>,
    pub statements: Vec<StatementPair>,
    pub rules: Vec<Rule>,
    /// The cause, if the hosts of the versions have different rules.
    pub host: Option<usize>,
    pub elements: Elements,
    /// The entities that were edited in an entity file, where a policy can read the edit.
    pub in_files: BTreeSet<EntityUID>,
}

/// One thing that differs.
#[derive(Clone, Debug)]
pub enum Edit {
    /// An index into the statement pairs.
    Statement(usize),
    /// An index into the rules.
    Link(usize),
    Element(Element),
    Host,
}

/// A policy or a template in both versions, as indexes into their statements.
#[derive(Debug)]
pub struct StatementPair {
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// `None` if it means the same in both.
    pub cause: Option<usize>,
}

/// A policy or a link in both versions, as indexes into their policies.
#[derive(Debug)]
pub struct Rule {
    /// An index into the statement pairs.
    pub statement: usize,
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// The cause, if it is a link and was itself edited.
    pub link: Option<usize>,
}

impl<'a> Edits<'a> {
    /// `guess` is given the static policies that only the old and only the new version has, and says
    /// which are edits of each other. That changes how edits are listed, and never a verdict.
    pub fn new(
        old: &'a Project,
        new: &'a Project,
        guess: impl FnOnce(&[usize], &[usize]) -> Vec<(usize, usize)>,
    ) -> Self {
        let (causes, statements, rules, elements) = Default::default();
        let in_files = edited_in_files(old, new);
        let mut edits =
            Self { old, new, causes, statements, rules, host: None, elements, in_files };
        let (before, after) = (&old.policies.statements, &new.policies.statements);
        for (old, new) in matching::statements(before, after, guess) {
            let both = Both { old: old.map(|it| &before[it]), new: new.map(|it| &after[it]) };
            let statement = edits.statements.len();
            let is_edited = both.old.map(meaning) != both.new.map(meaning);
            let cause = is_edited.then(|| edits.add(Edit::Statement(statement)));
            edits.statements.push(StatementPair { old, new, cause });
            edits.add_rules(statement, both);
        }
        if old.host() != new.host() && (old.host().has_own_rule() || new.host().has_own_rule()) {
            edits.host = Some(edits.add(Edit::Host));
        }
        for element in elements::edited(old, new, &edits.in_files) {
            let cause = edits.add(Edit::Element(element.clone()));
            edits.elements.insert(element, cause);
        }
        edits
    }

    fn add_rules(&mut self, statement: usize, both: Both<Option<&Statement>>) {
        let (before, after) = (&self.old.policies.all, &self.new.policies.all);
        let ranges = both.map(|it| it.map_or(0..0, |it| it.policies.clone()));
        let mut links = Matching::of(ranges.old, ranges.new);
        links.by(before, after, |policy| Some(policy.slot_values()));
        links.by(before, after, |policy| Some(&policy.id));
        for (old, new) in links.finish() {
            let values = |policy: Option<&'a Policy>| policy.map_or([None; 2], Policy::slot_values);
            let is_edited = values(old.map(|it| &before[it])) != values(new.map(|it| &after[it]));
            let link = is_edited.then(|| self.add(Edit::Link(self.rules.len())));
            self.rules.push(Rule { statement, old, new, link });
        }
    }

    /// Returns the edit's index.
    fn add(&mut self, edit: Edit) -> usize {
        self.causes.push(edit);
        self.causes.len() - 1
    }

    pub fn projects(&self) -> Both<&'a Project> {
        Both { old: self.old, new: self.new }
    }

    /// The edits to a rule: to its policy or template, and to the link.
    pub fn causes_of(&self, rule: &Rule) -> impl Iterator<Item = usize> + use<> {
        self.statements[rule.statement].cause.into_iter().chain(rule.link)
    }
}
