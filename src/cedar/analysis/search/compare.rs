//! Lists requests whose decision differs between two versions of a project.

use foldhash::HashSet;
use rayon::prelude::*;
use std::collections::BTreeSet;

use super::{Finder, Found, Question, can_prove, ordinary};
use crate::cedar::engine::policies::Version;
use crate::cedar::engine::policy::Policy;
use crate::cedar::engine::project::Project;
use crate::cedar::engine::request::Request;
use crate::cedar::engine::schema::RequestType;
use crate::cedar::engine::scope::ACTION;
use crate::cedar::engine::store::EntityData;
use crate::cedar::official::{Expr, Value};
use crate::model::{
    Attempt, Cause, Change, Comparer, Decision, Differences, Direction, Effect, Ending, Outcome,
    Sample,
};

/// For each request type: pairs of entities tried, changes listed from them, and policies
/// that get a witness of their own.
const MOST_COMBINATIONS: usize = 20_000;
const MOST_LISTED: usize = 100;
const MOST_POLICIES: usize = 12;

const OLD: usize = 0;
const NEW: usize = 1;

struct Comparing<'a> {
    finder: &'a Finder<'a>,
    projects: [&'a Project; 2],
    versions: [Version<'a>; 2],
    /// The policies of each version that the other lacks.
    own: [Vec<&'a Policy>; 2],
    same_schema: bool,
    old_constants: Vec<Value>,
    /// The request types that a changed policy may apply to.
    kinds: Vec<RequestType>,
}

#[derive(Default)]
struct Comparison {
    changes: Vec<Change>,
    undecided: Vec<(Direction, String)>,
    is_unchanged: bool,
}

pub(crate) struct Versions<'a> {
    old: &'a Project,
    finder: Finder<'a>,
}

impl<'a> Versions<'a> {
    pub(crate) fn new(
        old: &'a Project,
        new: &'a Project,
        samples: Vec<Sample<'a, Request>>,
    ) -> Self {
        Self { old, finder: Finder::new(new, samples) }
    }
}

impl Comparer for Versions<'_> {
    fn causes(&self) -> Vec<Cause> {
        Vec::new()
    }
    fn differences(&self, _: &BTreeSet<usize>) -> Differences {
        let found = compare(self.old, &self.finder);
        let assumed = if found.is_unchanged { Vec::new() } else { vec!["entities".to_owned()] };
        let ending = |direction| {
            Ending::of(
                found
                    .undecided
                    .iter()
                    .filter(|(it, _)| *it == direction)
                    .map(|(_, why)| Attempt::GaveUp(why.clone())),
                assumed.clone(),
            )
        };
        Differences {
            gains: ending(Direction::Gain),
            losses: ending(Direction::Loss),
            sideways: ending(Direction::Sideways),
            changes: found.changes,
        }
    }
}

fn compare(old: &Project, new: &Finder<'_>) -> Comparison {
    let projects = [old, new.project];
    let [old_schema, new_schema] =
        projects.map(|project| project.schema.as_deref().map(|schema| schema.declared()));
    let same_schema =
        old_schema == new_schema && (old_schema.is_none() || old.checks == new.project.checks);
    let meanings = projects.map(|it| {
        it.policies
            .all
            .iter()
            .map(|it| (it.effect.name(), &it.condition))
            .collect::<HashSet<(_, &Expr)>>()
    });
    let own = [OLD, NEW].map(|side| {
        let all = projects[side].policies.all.iter();
        all.filter(|it| {
            !same_schema || !meanings[1 - side].contains(&(it.effect.name(), &it.condition))
        })
        .collect()
    });
    let mut comparer = Comparing {
        kinds: Vec::new(),
        finder: new,
        versions: projects.map(|project| project.policies.as_they_are()),
        old_constants: ordinary::constants(old.policies.all.iter()),
        projects,
        own,
        same_schema,
    };
    let any_change = Question::new(&comparer.versions[NEW], &comparer.versions[OLD])
        .about(comparer.own.concat());
    comparer.kinds = comparer.finder.request_types(&any_change);
    comparer.run()
}

impl Comparing<'_> {
    fn run(&self) -> Comparison {
        let mut comparison = Comparison::default();
        if self.same_schema && self.own.iter().all(Vec::is_empty) {
            // The same policies need no solver to be equivalent.
            return Comparison { is_unchanged: true, ..comparison };
        }
        for (direction, allowing) in [(Direction::Gain, NEW), (Direction::Loss, OLD)] {
            let mut doubt = |why: String| comparison.undecided.push((direction, why));
            if !self.same_schema {
                doubt("the schemas differ, so only requests that both accept were compared".into());
            }
            if self.suspects(allowing).next().is_some() {
                can_prove(self.projects[NEW])
                    .err()
                    .into_iter()
                    .for_each(|why| doubt(why.summary()));
            }
        }
        let tasks: Vec<_> = self.kinds.iter().flat_map(|kind| [(kind, NEW), (kind, OLD)]).collect();
        for part in tasks
            .into_par_iter()
            .map(|(kind, allowing)| self.one_way(kind, allowing))
            .collect::<Vec<_>>()
        {
            comparison.changes.extend(part.changes);
            comparison.undecided.extend(part.undecided);
        }
        comparison
    }

    /// The request as one version sees it, with its own action groups, if its schema accepts it.
    fn seen_by(&self, side: usize, query: &Request) -> Option<Request> {
        let mut query = query.clone();
        if side == OLD && !self.same_schema {
            let action = std::sync::Arc::clone(&query.scope[ACTION]);
            match self.projects[OLD].data_schema() {
                Some(schema) => {
                    query.fits(schema).then_some(())?;
                    schema
                        .actions
                        .iter()
                        .for_each(|action| query.store.set(action.uid(), EntityData::of(action)));
                }
                // The groups came from the new schema, so the old version had none.
                None if self.projects[NEW].data_schema().is_some() => {
                    query.store.set(&action, EntityData::default())
                }
                None => {}
            }
        }
        Some(query)
    }

    fn decisions(&self, query: &Request) -> Option<[Decision; 2]> {
        Some([
            self.versions[OLD].decide(&self.seen_by(OLD, query)?),
            self.versions[NEW].decide(query),
        ])
    }

    /// Only a permit on the allowing side, or a forbid on the other, can cause a change.
    fn suspects(&self, allowing: usize) -> impl Iterator<Item = &Policy> {
        let with_effect = |side: usize, effect| {
            self.own[side].iter().copied().filter(move |it| it.effect == effect)
        };
        with_effect(allowing, Effect::Permit).chain(with_effect(1 - allowing, Effect::Forbid))
    }

    /// Changes among requests of one type that the version `allowing` allows and the other denies.
    fn one_way(&self, kind: &RequestType, allowing: usize) -> Comparison {
        let denying = 1 - allowing;
        let mut comparison = Comparison::default();
        let suspects: Vec<&Policy> =
            self.suspects(allowing).filter(|it| self.finder.may_apply(it, kind)).collect();
        if suspects.is_empty() && self.same_schema {
            return comparison;
        }
        let differs = |query: &Request| {
            self.decisions(query).is_some_and(|it| {
                it[allowing].outcome == Outcome::Allow && it[denying].outcome == Outcome::Deny
            })
        };
        let general = Question {
            replay: Some(&differs),
            ..Question::new(&self.versions[allowing], &self.versions[denying])
                .about(suspects.clone())
        };
        let mut listed = HashSet::default();
        let tested: Vec<Found> =
            self.finder.tests(kind).filter(|found| differs(&found.query)).collect();
        listed.extend(
            tested
                .iter()
                .filter(|found| found.query.store.changes.is_empty())
                .map(|found| found.query.names()),
        );
        let stored = self
            .finder
            .combinations(&general, kind, MOST_COMBINATIONS)
            .filter(|it| differs(&it.query) && listed.insert(it.query.names()));
        comparison.changes.extend(
            tested
                .into_iter()
                .chain(stored.take(MOST_LISTED))
                .filter_map(|found| self.change(&found)),
        );
        if comparison.changes.is_empty() {
            match self.search(&general, kind) {
                Attempt::Found(found) => comparison.changes.extend(self.change(&found)),
                Attempt::Nothing => return comparison,
                Attempt::GaveUp(why)
                    if self.same_schema && can_prove(self.projects[NEW]).is_ok() =>
                {
                    let direction = if allowing == NEW { Direction::Gain } else { Direction::Loss };
                    comparison.undecided.push((direction, format!("for `{}`, {why}", kind.action)));
                }
                Attempt::GaveUp(_) => {}
            }
        }
        for suspect in suspects.into_iter().filter(|_| self.same_schema).take(MOST_POLICIES) {
            if !comparison.changes.is_empty()
                && !comparison.changes.iter().any(|change| change.policies.contains(&suspect.id))
            {
                comparison.changes.extend(self.caused_by(suspect, kind, allowing));
            }
        }
        comparison
    }

    fn caused_by(&self, suspect: &Policy, kind: &RequestType, allowing: usize) -> Option<Change> {
        let (mut allows, mut denies) =
            (self.versions[allowing].clone(), self.versions[1 - allowing].clone());
        if suspect.effect == Effect::Permit {
            allows = Version::only(
                allows
                    .policies()
                    .filter(|it| it.effect == Effect::Forbid)
                    .chain([suspect])
                    .cloned()
                    .collect(),
            );
        } else {
            denies = Version::only(vec![
                Policy::invented(Effect::Permit, Expr::val(true)),
                suspect.clone(),
            ]);
        }
        let Attempt::Found(found) =
            self.search(&Question::new(&allows, &denies).about(vec![suspect]), kind)
        else {
            return None;
        };
        self.change(&found).filter(|change| change.policies.contains(&suspect.id))
    }

    fn search(&self, question: &Question<'_>, kind: &RequestType) -> Attempt<Found> {
        match (self.finder.perturb(question, kind, self.kinds.len()), can_prove(self.projects[NEW]))
        {
            (Some(found), _) => Attempt::Found(found),
            (None, Ok(())) => self.finder.solve(question, kind, true),
            (None, Err(why)) => Attempt::GaveUp(why.summary()),
        }
    }

    fn change(&self, found: &Found) -> Option<Change> {
        let decisions = self.decisions(&found.query)?;
        let (before, after) = (decisions[OLD].outcome, decisions[NEW].outcome);
        let allowing = if after == Outcome::Allow { NEW } else { OLD };
        // A forbid on the denying side is the cause; failing that, the permits on the other.
        let [forbids, permits] = [1 - allowing, allowing].map(|side| &decisions[side].reasons);
        let policies = if forbids.is_empty() { permits } else { forbids }.clone();
        (before != after).then(|| Change {
            witness: self.finder.witness_with(found, &self.old_constants),
            before,
            after,
            policies,
            causes: Vec::new(),
        })
    }
}
