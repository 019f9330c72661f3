//! Ties each cause's id to whatever else bears on the same actions. An approval then lapses when
//! its edit comes to mean more, as when a forbid that it was reviewed with is taken out.

use std::collections::BTreeSet;

use precedent_base::model::Cause;
use precedent_cedar::engine::{ACTION, Holder, Policy, Project, Statement};
use precedent_cedar::official::{CedarEffect, EntityUID};
use precedent_proof::compare::{ChangedData, Edit, Edits, Element, StatementPair};
use precedent_proof::links::LinkKind;

/// An action that either version names, or `None` for all the others.
type Action<'a> = Option<&'a EntityUID>;

/// Indexes into the list of actions.
type Actions = BTreeSet<usize>;

/// Digests of what bears on one action in the new version.
#[derive(Clone, Debug, Default)]
struct Context {
    /// The permits and their links that the change adds. They cannot make another edit give more
    /// access, and count only for a removal, since they may be what replaces it.
    added_permits: Vec<String>,
    others: Vec<String>,
}

/// `causes` has one for each edit, with the id of that edit alone.
pub(super) fn add_context(edits: &Edits<'_>, causes: &mut [Cause]) {
    if causes.is_empty() {
        return;
    }
    let actions = ActionList::new(edits);
    let of_statements: Vec<Actions> =
        edits.statements.iter().map(|pair| actions.of_pair(pair)).collect();
    let of_cause = |edit: &Edit| match edit {
        Edit::Statement(index) => of_statements[*index].clone(),
        Edit::Link(rule) => of_statements[edits.rules[*rule].statement].clone(),
        Edit::Element(element) => actions.of_element(element, &of_statements),
        Edit::Host => (0..actions.all.len()).collect(),
    };

    let mut contexts = vec![Context::default(); actions.all.len()];
    for (statement, own) in statement_contexts(edits).iter().enumerate() {
        let Some(new) = edits.statements[statement].new else { continue };
        for action in actions.of_statement(edits.new, &edits.new.policies.statements[new]) {
            contexts[action].added_permits.extend(own.added_permits.iter().cloned());
            contexts[action].others.extend(own.others.iter().cloned());
        }
    }
    for cause in edits.elements.values() {
        for action in of_cause(&edits.causes[*cause]) {
            contexts[action].others.push(causes[*cause].id.clone());
        }
    }
    for fact in &edits.new.assume.facts {
        for (action, context) in actions.all.iter().zip(&mut contexts) {
            if fact.request_envs.iter().any(|env| Some(&env.action) == *action) {
                context.others.push(fact.test.condition.to_string());
            }
        }
    }

    let digests: Vec<[String; 2]> = (actions.all.iter().zip(contexts))
        .map(|(action, mut context)| {
            context.others.extend(action.map(ToString::to_string));
            [context.others, context.added_permits].map(digest_of_set)
        })
        .collect();
    for (edit, cause) in edits.causes.iter().zip(causes) {
        let count = if is_removal(edits, edit) { 2 } else { 1 };
        let mut parts = vec![&cause.id];
        parts.extend(of_cause(edit).into_iter().flat_map(|action| &digests[action][..count]));
        cause.id = Cause::digest(&parts);
    }
}

/// For each pair of statements, what the new version has of it and of its links.
fn statement_contexts(edits: &Edits<'_>) -> Vec<Context> {
    let policies = &edits.new.policies;
    let mut links = vec![Context::default(); edits.statements.len()];
    for (index, rule) in edits.rules.iter().enumerate() {
        if let Some(link) = rule.new.map(|it| &policies.all[it]).filter(|it| !it.policy.is_static())
        {
            let values = link.slot_values().map(|uid| uid.map(ToString::to_string));
            links[rule.statement]
                .add(is_added_permit(edits, &Edit::Link(index)), format!("{values:?}"));
        }
    }
    let mut contexts = vec![Context::default(); edits.statements.len()];
    for (index, (links, context)) in links.into_iter().zip(&mut contexts).enumerate() {
        let Some(new) = edits.statements[index].new else { continue };
        let template = &policies.statements[new].template;
        let meaning = format!("{} {}", template.effect(), template.condition());
        let with = |links: Vec<String>| Cause::digest(&[&meaning, &digest_of_set(links)]);
        context.add(is_added_permit(edits, &Edit::Statement(index)), with(links.others));
        if !links.added_permits.is_empty() {
            context.add(true, with(links.added_permits));
        }
    }
    contexts
}

impl Context {
    fn add(&mut self, is_added_permit: bool, digest: String) {
        if is_added_permit { &mut self.added_permits } else { &mut self.others }.push(digest);
    }
}

fn is_added_permit(edits: &Edits<'_>, edit: &Edit) -> bool {
    let (statement, is_added) = match edit {
        Edit::Statement(index) => (*index, edits.statements[*index].old.is_none()),
        Edit::Link(index) => (edits.rules[*index].statement, edits.rules[*index].old.is_none()),
        Edit::Element(_) | Edit::Host => return false,
    };
    let new = edits.statements[statement].new.map(|it| &edits.new.policies.statements[it]);
    is_added && new.is_some_and(|it| it.template.effect() == CedarEffect::Permit)
}

fn is_removal(edits: &Edits<'_>, edit: &Edit) -> bool {
    match edit {
        Edit::Statement(index) => edits.statements[*index].new.is_none(),
        Edit::Link(index) => edits.rules[*index].new.is_none(),
        Edit::Element(_) | Edit::Host => false,
    }
}

fn digest_of_set(mut parts: Vec<String>) -> String {
    parts.sort();
    Cause::digest(&parts)
}

/// The actions of both versions.
struct ActionList<'a> {
    edits: &'a Edits<'a>,
    all: Vec<Action<'a>>,
    /// Each action, and then its groups in either version.
    lineages: Vec<Vec<&'a EntityUID>>,
}

impl<'a> ActionList<'a> {
    fn new(edits: &'a Edits<'a>) -> Self {
        let mut all = BTreeSet::from([None]);
        for project in [edits.old, edits.new] {
            let declared = project.schema.iter().flat_map(|it| &it.actions).map(|it| it.uid());
            let scopes = project.policies.all.iter().map(|policy| &policy.reach[ACTION]);
            let named = scopes.flat_map(|scope| scope.targets.iter().flatten());
            all.extend(declared.chain(project.store.actions()).chain(named).map(Some));
        }
        let lineage = |action: &Action<'a>| match action {
            Some(action) => [edits.old.lineage(action), edits.new.lineage(action)].concat(),
            None => Vec::new(),
        };
        Self { edits, lineages: all.iter().map(lineage).collect(), all: all.into_iter().collect() }
    }

    fn matching(&self, matches: impl Fn(&[&EntityUID]) -> bool) -> Actions {
        (0..self.all.len()).filter(|action| matches(&self.lineages[*action])).collect()
    }

    fn of_statement(&self, project: &Project, statement: &Statement) -> Actions {
        let any_link = LinkKind::WIDEST.policy(&statement.template);
        let policy: Option<&Policy> = project.policies.of(statement).first().or(any_link.as_ref());
        match policy.map(|it| &it.reach[ACTION]).filter(|scope| scope.targets.is_some()) {
            Some(scope) => self.matching(|lineage| !lineage.is_empty() && scope.admits(lineage)),
            None => self.matching(|_| true),
        }
    }

    fn of_pair(&self, pair: &StatementPair) -> Actions {
        let of = |(project, statement)| self.of_statement(project, statement);
        versions_of(self.edits, pair).flat_map(of).collect()
    }

    fn of_element(&self, element: &Element, of_statements: &[Actions]) -> Actions {
        let (Edits { old, new, .. }, mut changed) = (self.edits, ChangedData::default());
        let declares = |project: &Project, name| {
            project.schema.as_ref().is_some_and(|it| it.entity_type(name).is_some())
        };
        match element {
            Element::Action(action) => return self.matching(|it| it.contains(&action)),
            // Another edit has to use a type that is new, or stop using one that is gone.
            Element::Type(name) if declares(old, name) != declares(new, name) => {}
            Element::Binding | Element::Type(_) => return self.matching(|_| true),
            Element::Value(path) => match &path.holder {
                Holder::Context(action) => return self.matching(|it| it.first() == Some(&action)),
                Holder::Entity(_) => changed.attributes.extend(path.steps.first().cloned()),
                Holder::Tag(_) => changed.tags = true,
            },
            Element::Parents(_) => changed.parents = true,
            Element::Entity(uid) => changed.add_entity([old, new], uid),
        }
        let mut actions = Actions::new();
        for (pair, own) in self.edits.statements.iter().zip(of_statements) {
            if !own.is_subset(&actions)
                && versions_of(self.edits, pair)
                    .any(|(_, it)| changed.is_read_by(&it.template.condition()))
            {
                actions.extend(own);
            }
        }
        actions
    }
}

fn versions_of<'a>(
    edits: &Edits<'a>,
    pair: &StatementPair,
) -> impl Iterator<Item = (&'a Project, &'a Statement)> + use<'a> {
    let versions = [(edits.old, pair.old), (edits.new, pair.new)].into_iter();
    versions.filter_map(|(project, index)| Some((project, &project.policies.statements[index?])))
}
