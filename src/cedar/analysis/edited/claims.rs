//! Finds a claim that an edit breaks. Each claim held before, so it can fail only on a request
//! whose decision the edit changes.

use std::collections::BTreeSet;

use precedent_base::model::{Direction, Outcome, Search};
use precedent_cedar::engine::{ForAll, Replacement, RequestEnv};
use precedent_proof::claim::Obligation;
use precedent_proof::equivalence::Equivalence;

use crate::cedar::analysis::search::finder::Finder;

/// Requests that the edit changes, and that are tried on the claims before the solver is asked.
const MOST_TRIED: usize = 8;

/// The number of a claim that fails. An error says why it is not known whether one does.
pub(super) fn refuted(
    finder: &Finder<'_>,
    edit: &Replacement,
    claims: &[(usize, &ForAll)],
) -> Result<Option<usize>, String> {
    let (project, mut result) = (finder.project, Ok(None));
    let equivalence = Equivalence::new(project, edit, project.assume.links);
    for (outcome, direction) in
        [(Outcome::Deny, Direction::Gain), (Outcome::Allow, Direction::Loss)]
    {
        let claims: Vec<_> = claims.iter().filter(|(_, it)| it.outcome == outcome).collect();
        if claims.is_empty() {
            continue;
        }
        let mut changes = equivalence.question(&finder.prover, &[direction]).subqueries().to_vec();
        changes.retain(|(_, env)| claims.iter().any(|(_, it)| it.selection.admits(project, env)));
        for change in changes.iter().take(MOST_TRIED) {
            let Some(request) = finder.plain_witness(change) else { continue };
            for (number, claim) in
                claims.iter().filter(|(_, it)| it.selection.admits(project, &change.1))
            {
                if Obligation::new(project, claim, Some(edit))
                    .queries()
                    .iter()
                    .any(|it| it.holds(&request))
                {
                    return Ok(Some(*number));
                }
            }
        }
        // The solver knows nothing of data that breaks the schema, and a host's own rule looks at
        // the policies that a claim leaves out too.
        if !finder.flaws().exist() && !project.host().has_own_rule() {
            changes.retain(|(query, env)| !finder.prover.is_plainly_unsat(query, env));
        }
        let envs: BTreeSet<RequestEnv> = changes.into_iter().map(|(_, env)| env).collect();
        let envs = Vec::from_iter(envs);
        for (number, claim) in claims.iter().filter(|_| !envs.is_empty()) {
            let obligation = Obligation::new(project, claim, Some(edit));
            let queries = obligation.queries();
            let subqueries: Vec<_> =
                queries.iter().flat_map(|it| it.split(project, &envs)).collect();
            match finder
                .in_tests(&subqueries)
                .map_or_else(|| finder.by_solver(&subqueries), Search::Found)
            {
                Search::Found(_) => return Ok(Some(*number)),
                Search::Impossible(()) => {}
                Search::Unknown(why) => result = Err(why),
            }
        }
    }
    result
}
