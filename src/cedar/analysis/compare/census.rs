//! Counts who gains and loses among the project's own entities. A proof says only whether anybody
//! does, and the search for examples stops after a few.

use std::sync::Arc;

use foldhash::HashSet;
use precedent_base::model::Affected;
use precedent_cedar::engine::{PRINCIPAL, Policy, RESOURCE, Record, Request, RequestEnv};
use precedent_cedar::official::EntityUID;

use super::example::Examples;
use crate::cedar::analysis::search::finder::Finder;
use crate::cedar::analysis::search::location::readable_uids;

/// Contexts that are taken from the examples of one request environment.
const MOST_CONTEXTS: usize = 8;

/// Tries at most `most` requests in the contexts of the tests, and each pair of entities among them
/// in the contexts of the examples. So the result is a lower bound.
pub(super) fn affected(
    finder: &Finder<'_>,
    examples: &Examples<'_>,
    focus: &[&Policy],
    env: &RequestEnv,
    most: usize,
) -> Affected {
    let is_listed = |uid: &EntityUID| finder.project.store.get(uid).is_some();
    // Without an entity that the context names, a policy would fail and not decide as in the example.
    let names_only_listed =
        |it: &&Arc<Record>| readable_uids(it.values()).into_iter().all(is_listed);
    let contexts: Vec<_> =
        examples.contexts.iter().filter(names_only_listed).take(MOST_CONTEXTS).collect();
    let mut affected = Affected { requests: Vec::new(), is_sampled: finder.pair_count(env) > most };
    let (mut tried, mut changed) = (HashSet::default(), HashSet::default());
    for found in finder.pairs(focus, env, most) {
        let scope = &found.request.scope;
        if changed.contains(scope) || !is_listed(&scope[PRINCIPAL]) || !is_listed(&scope[RESOURCE])
        {
            continue;
        }
        let mut requests = vec![found.request.clone()];
        if tried.insert(scope.clone()) {
            let in_context =
                |it: &&Arc<Record>| Request { context: Arc::clone(it), ..found.request.clone() };
            requests.extend(contexts.iter().map(in_context));
        }
        requests.retain(|request| finder.project.assume.allow(request));
        if let Some(request) = requests.iter().find_map(|request| examples.affected(request)) {
            affected.requests.push(request);
            changed.insert(scope.clone());
        }
    }
    affected
}
