//! "This version allows a request and that one does not", as queries.

use precedent_base::model::Effect::{self, Forbid, Permit};
use precedent_base::model::{Both, Direction};
use precedent_cedar::engine::Policy;

use crate::query::Query;

/// Some policies of each version.
pub type Policies<'a> = Both<Vec<&'a Policy>>;

/// A link as each version has it.
type Link<'a> = Both<Option<&'a Policy>>;

/// Two sets of policies, split into what each has to itself and what they share.
#[derive(Clone, Debug)]
pub struct Contrast<'a> {
    pub(crate) own: Policies<'a>,
    pub(crate) shared: Vec<&'a Policy>,
    /// The permits that each version may have besides: the widest link of each template, and the host's.
    pub(crate) possible: Policies<'a>,
}

impl<'a> Contrast<'a> {
    /// Every way in which the versions can differ: a permit that only the allowing one has applies,
    /// or a forbid that only the other has.
    pub fn queries(&self, direction: Direction) -> Vec<Query<'a>> {
        self.queries_through(direction, &self.own)
    }

    /// The ways to differ in which one of these policies decides, those that need no further link first.
    pub fn queries_through(&self, direction: Direction, through: &Policies<'a>) -> Vec<Query<'a>> {
        let (allowing, denying) = (self.own.allowing(direction), self.own.denying(direction));
        let only_in = |own, other, effect| {
            let query = Query::any_of(with_effect(own, effect).collect());
            query.without(with_effect(other, effect)).mark_initial_constraints()
        };
        let mut queries = Vec::new();
        let permit = only_in(through.allowing(direction), through.denying(direction), Permit);
        if !permit.is_empty() {
            let others = with_effect(denying, Permit).chain(with_effect(allowing, Forbid));
            queries.push(permit.without(others).without(self.shared.iter().copied()));
        }
        let forbid = only_in(through.denying(direction), through.allowing(direction), Forbid);
        if !forbid.is_empty() {
            let all = [&allowing[..], &self.shared].concat();
            let query = forbid.without(with_effect(&all, Forbid));
            let permits = with_effect(&all, Permit).collect();
            queries.push(Query { also: Some(permits), ..query.clone() });
            let possible = Query { also: Some(self.possible.allowing(direction).clone()), ..query };
            queries.extend(Some(possible).filter(|it| !it.is_empty()));
        }
        queries
    }

    /// The ways to differ through one more link.
    pub fn with_link(&self, direction: Direction, link: Link<'a>) -> Vec<Query<'a>> {
        let mut linked = self.clone();
        linked.own.old.extend(link.old);
        linked.own.new.extend(link.new);
        linked.queries_through(direction, &link.map(Vec::from_iter))
    }
}

fn with_effect<'a>(policies: &[&'a Policy], effect: Effect) -> impl Iterator<Item = &'a Policy> {
    policies.iter().copied().filter(move |policy| policy.effect == effect)
}
