//! Decides a logged request with both versions of a project.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use precedent_base::input::{Category, Diagnostic, ErrorList, Problems};
use precedent_base::model::{Effect, Name, Outcome, Possible};
use precedent_cedar::engine::{
    ACTION, EntityData, Host, Lineages, PatchedStore, Policy, Project, Request, Results,
};
use precedent_cedar::load::requests::Parts;
use precedent_cedar::official::{EntityUID, Expr};

use super::decider::Decider;
use super::differences::DataDifferences;
use super::evaluation::{Evaluation, evaluate};
use super::question::{Question, UnknownKeys, Unlisted};
use super::{narrow, possible};

/// The versions that a log is replayed through.
#[derive(Debug)]
pub(crate) struct Replayer<'p> {
    new: Version<'p>,
    old: Option<(Version<'p>, DataDifferences<'p>)>,
    /// The texts that the old version has.
    old_texts: HashSet<usize>,
}

/// One version of the project, ready to decide records.
#[derive(Debug)]
struct Version<'p> {
    project: &'p Project,
    /// An old version with the same data needs only the policies that the new one lacks.
    decider: Decider<'p>,
    /// For each of the decider's policies, a number that identifies its text. Policy ids are not
    /// used, since positional ones shift.
    texts: Vec<usize>,
}

/// A policy that is not surely false of a request.
#[derive(Clone, Copy, Debug)]
struct Evaluated<'p> {
    policy: &'p Policy,
    position: usize,
    text: usize,
    result: Possible,
}

/// What both versions make of one record. An outcome that is `None` is unknown.
#[derive(Debug)]
pub(crate) struct Replayed {
    pub(crate) question: Question,
    /// Without an old version, the logged decision.
    pub(crate) before: Option<Outcome>,
    pub(crate) after: Option<Outcome>,
    /// Whether a policy that may apply is changed, or may read changed data.
    pub(crate) is_touched: bool,
    /// The policies by which access may have been gained, and lost.
    pub(crate) opening: Vec<Name>,
    pub(crate) closing: Vec<Name>,
    /// By position among the new version's policies.
    pub(crate) uses: Vec<(usize, Use)>,
    /// Positions among the new version's facts.
    pub(crate) broken_facts: Vec<usize>,
}

/// The part that a policy played in a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Determined,
    MaybeDetermined,
    Failed,
}

/// The old version with the new one's entities, without whatever the old schema lacks.
pub(crate) fn on_entities_of(old: &Project, new: &Project) -> Result<Project, Diagnostic> {
    let store = narrow::store(&new.store, &old.store, old.data_schema())?;
    Ok(Project { store: Arc::new(store), ..old.clone() })
}

impl<'p> Replayer<'p> {
    pub(crate) fn new(old: Option<&'p Project>, new: &'p Project) -> Self {
        let mut numbers: HashMap<(bool, &Expr), usize> = HashMap::default();
        let mut number = |policy: &'p Policy| {
            let next = numbers.len();
            *numbers.entry((policy.effect == Effect::Permit, &policy.condition)).or_insert(next)
        };
        let new_texts: Vec<usize> = new.policies.all.iter().map(&mut number).collect();
        let in_new: HashSet<usize> = new_texts.iter().copied().collect();
        let mut old_texts = HashSet::default();
        let old = old.map(|old| {
            let differences = DataDifferences::new(old, new);
            let (mut policies, mut texts) = (Vec::new(), Vec::new());
            for policy in &old.policies.all {
                let text = number(policy);
                old_texts.insert(text);
                if !differences.are_none() || !in_new.contains(&text) {
                    policies.push(policy);
                    texts.push(text);
                }
            }
            (Version::new(old, policies, texts), differences)
        });
        let new = Version::new(new, new.policies.all.iter().collect(), new_texts);
        Self { new, old, old_texts }
    }

    pub(crate) fn have_other_entities(&self) -> bool {
        self.old.as_ref().is_some_and(|(_, differences)| differences.in_entities)
    }

    /// Fails if the new version cannot read the record, or its schema rejects it.
    pub(crate) fn replay(&self, parts: &Parts<'_>) -> Result<Replayed, ErrorList> {
        let mut problems = Problems::new(Category::Fixture);
        let Some(question) = self.new.read(parts, &mut problems) else {
            return Err(problems.into_errors());
        };
        let lineages = question.request.lineages();
        let new = self.new.results(&question, &lineages);
        let action = &question.request.scope[ACTION];
        let (before, old) = match &self.old {
            Some((version, differences)) => {
                let mut old = Vec::new();
                if differences.are_none() {
                    old = version.results(&question, &lineages);
                    old.extend(new.iter().filter(|it| self.old_texts.contains(&it.text)));
                } else if let Some(question) = version.read_as_old(parts, &question) {
                    old = version.results(&question, &question.request.lineages());
                }
                (outcomes(version.project.host(), action, &old), old)
            }
            None => ([parts.decision; 2], Vec::new()),
        };
        let after = outcomes(self.new.project.host(), action, &new);
        let uses = uses(&new, after[0]);
        let (before, after) = match &self.old {
            // The decision counts as changed if it changes for either answer that RBAC may give.
            Some(_) if before[0] == after[0] && (before[1] != after[1] || after[1].is_none()) => {
                (before[1], after[1])
            }
            None if after[0] != after[1] => (before[0], None),
            _ => (before[0], after[0]),
        };
        let mut replayed = Replayed {
            before,
            after,
            is_touched: false,
            opening: Vec::new(),
            closing: Vec::new(),
            uses,
            broken_facts: self.broken_facts(&question),
            question,
        };
        if before != after || after.is_none() {
            self.find_causes(&old, &new, &mut replayed);
        }
        Ok(replayed)
    }

    fn find_causes(&self, old: &[Evaluated<'_>], new: &[Evaluated<'_>], replayed: &mut Replayed) {
        let reads_changed_data = |policy| {
            self.old.as_ref().is_some_and(|(_, differences)| {
                !differences.are_none() && differences.may_reach(policy, &replayed.question)
            })
        };
        let (host, action) = (self.new.project.host(), &replayed.question.request.scope[ACTION]);
        let errors_deny = host.errors_deny(action, true) || host.errors_deny(action, false);
        replayed.is_touched = self.old.as_ref().is_some_and(|(old, _)| {
            old.project.host() != host && (old.project.host().has_own_rule() || host.has_own_rule())
        });
        for (own, others, opening_effect) in
            [(new, old, Effect::Permit), (old, new, Effect::Forbid)]
        {
            for it in
                own.iter().filter(|it| it.result.can_be_true || errors_deny && it.result.can_fail)
            {
                let is_in_both =
                    others.iter().any(|other| (other.text, other.result) == (it.text, it.result));
                if is_in_both && (it.result.is_certain() || !reads_changed_data(it.policy)) {
                    continue;
                }
                replayed.is_touched = true;
                let applies = |other: &Evaluated<'_>| other.result == Possible::TRUE;
                let is_same_policy = |other: &&Evaluated<'_>| {
                    other.policy.id == it.policy.id && other.policy.effect == it.policy.effect
                };
                // A policy that fails then acts as a forbid, whatever its effect.
                if errors_deny && it.result.can_fail {
                    let is_old = opening_effect == Effect::Forbid;
                    let list = if is_old { &mut replayed.opening } else { &mut replayed.closing };
                    list.push(it.policy.id.clone());
                    if !it.result.can_be_true || it.policy.effect == Effect::Forbid {
                        continue;
                    }
                }
                // If an edited policy certainly applies in one version, its other version cannot
                // apply to more.
                if others.iter().find(is_same_policy).is_some_and(applies) {
                    continue;
                }
                if it.policy.effect == opening_effect {
                    replayed.opening.push(it.policy.id.clone());
                } else {
                    replayed.closing.push(it.policy.id.clone());
                }
            }
        }
    }

    /// A fact that reads an unknown value does not count as violated.
    fn broken_facts(&self, question: &Question) -> Vec<usize> {
        let (project, mut broken) = (self.new.project, Vec::new());
        if project.assume.facts.is_empty() {
            return broken;
        }
        let env = question.request.request_env();
        for (position, fact) in project.assume.facts.iter().enumerate() {
            let can_be_true = |evaluation: &Evaluation<'_>| {
                let result = evaluation.clauses(&fact.test);
                result.can_be_true || result.can_fail && !fact.is_typed
            };
            if fact.is_about(&env)
                && !evaluate(question, project.data_schema(), &[&fact.test], can_be_true)
            {
                broken.push(position);
            }
        }
        broken
    }
}

impl<'p> Version<'p> {
    fn new(project: &'p Project, policies: Vec<&'p Policy>, texts: Vec<usize>) -> Self {
        Self { project, decider: Decider::new(policies, project.data_schema()), texts }
    }

    fn read(&self, parts: &Parts<'_>, problems: &mut Problems) -> Option<Question> {
        if parts.scope.is_none() {
            return Question::of_call(parts, self.project, problems);
        }
        let schema = self.project.data_schema();
        let store = parts.store(&self.project.store, schema, problems)?;
        Question::read(parts, store, schema, problems)
    }

    /// The record without what this version's schema lacks. Nothing if the schema rejects even
    /// that, so that the request is denied.
    fn read_as_old(&self, parts: &Parts<'_>, as_new: &Question) -> Option<Question> {
        let problems = &mut Problems::new(Category::Fixture);
        let schema = self.project.data_schema();
        let mut own_store = None;
        if parts.scope.is_some() {
            parts.check_scope(schema, problems)?;
            own_store = parts.store(&self.project.store, schema, problems);
        } else if let Some(question) = self.read(parts, problems) {
            return Some(question);
        }
        let mut unlisted = as_new.unlisted;
        let store = own_store.unwrap_or_else(|| {
            let mut store = PatchedStore::new(&self.project.store);
            for (uid, entity) in as_new.request.store.changes.iter() {
                let data = match schema {
                    Some(schema) => narrow::entity(entity, schema),
                    None => Some(EntityData::of(entity)),
                };
                match data {
                    Some(data) => store.set(uid, data),
                    None => unlisted = Unlisted::Unknown,
                }
            }
            store
        });
        if let Some(question) = Question::read(parts, store.clone(), schema, problems) {
            return Some(Question { unlisted, ..question });
        }
        let Request { scope, context, .. } = &as_new.request;
        let schema = schema?;
        let (context, unknown) = narrow::context(context, schema.context(&scope[ACTION])?, schema)?;
        let request = Request { scope: scope.clone(), context: Arc::new(context), store };
        Some(Question { request, unknown_keys: UnknownKeys::Only(unknown), unlisted })
    }

    fn results(&self, question: &Question, lineages: &Lineages<'_>) -> Vec<Evaluated<'p>> {
        let describe = |(position, result): (usize, Possible)| Evaluated {
            policy: self.decider.policies[position],
            position,
            text: self.texts[position],
            result,
        };
        self.decider.results(question, lineages).into_iter().map(describe).collect()
    }
}

/// The decision if RBAC denies, and if it allows. They differ only where the host leaves it to RBAC.
fn outcomes(host: Host, action: &EntityUID, results: &[Evaluated<'_>]) -> [Option<Outcome>; 2] {
    let results = results.iter().map(|it| (it.policy.effect, it.result));
    let alone = possible::outcome(host, action, results.clone());
    if !host.abstains(action, Results::default()) {
        return [alone; 2];
    }
    [alone, possible::outcome(host, action, results.chain([(Effect::Permit, Possible::TRUE)]))]
}

fn uses(results: &[Evaluated<'_>], outcome: Option<Outcome>) -> Vec<(usize, Use)> {
    let mut uses = Vec::new();
    for it in results {
        let own = Outcome::allow_if(it.policy.effect == Effect::Permit);
        if it.result == Possible::ERROR {
            uses.push((it.position, Use::Failed));
        } else if it.result == Possible::TRUE && outcome == Some(own) {
            uses.push((it.position, Use::Determined));
        } else if it.result.can_be_true && outcome.is_none_or(|outcome| outcome == own) {
            uses.push((it.position, Use::MaybeDetermined));
        }
    }
    uses
}

/// Equal for the same policies, schema, entities and facts, on any machine.
pub(crate) fn fingerprint(project: &Project) -> String {
    let mut hash = sha1_smol::Sha1::new();
    let mut add = |text: &str| {
        for line in text.lines() {
            hash.update(line.as_bytes());
            hash.update(b"\n");
        }
        hash.update(b"\0");
    };
    if project.host().has_own_rule() {
        add(project.host().name());
    }
    for policy in &project.policies.all {
        add(&format!("{} {} {}", policy.id, policy.effect.name(), policy.condition));
    }
    add(project.data_schema().map_or("", |schema| &schema.source.text));
    for fact in &project.assume.facts {
        add(&fact.text);
    }
    let mut last = None;
    for excerpt in &project.store.excerpts {
        // The entities of a `cedarJson` string all have the whole string as their excerpt.
        let place = (Arc::as_ptr(&excerpt.source), excerpt.span);
        if last.replace(place) != Some(place) {
            add(excerpt.source.slice(excerpt.span));
        }
    }
    hash.digest().to_string()
}
