//! Searches for requests that kill survivors: to suggest them, or to prove that there are none.

use rayon::prelude::*;

use super::{Mutation, Options, Status, Trial};
use crate::analysis::suggest;
use crate::input::{Category, Diagnostic};
use crate::model::{Search, Suite};
use crate::system::progress::Progress;

impl Mutation {
    /// A survivor is equivalent only if it is so in every suite that has its policy.
    pub(super) fn examine_survivors(
        &mut self,
        suites: &[&dyn Suite],
        options: &Options,
        progress: Progress,
    ) {
        let mut survivors: Vec<(&mut Trial, Search<usize>)> = self
            .trials
            .iter_mut()
            .filter(|trial| trial.status == Status::Survived)
            .map(|trial| (trial, Search::Impossible))
            .collect();
        let mut home = None;
        for (index, suite) in suites.iter().enumerate() {
            let open =
                survivors.par_iter_mut().filter(|(_, fate)| !matches!(fate, Search::Found(_)));
            let (edits, fates): (Vec<_>, Vec<_>) = open
                .filter_map(|(trial, fate)| {
                    let user = trial.users.iter().find(|(user, _)| *user == index)?;
                    Some(((&trial.mutant, trial.edited(suites, *user)?), fate))
                })
                .unzip();
            let (examples, searches) = suggest::examples(&edits, progress);
            for (fate, search) in
                fates.into_iter().zip(searches).filter(|(_, it)| !matches!(it, Search::Impossible))
            {
                *fate = search.map(|()| index);
            }
            if let Some(path) = options.suggest.as_ref().filter(|_| home.is_none()) {
                self.suggestions = Some(suggest::choose(*suite, path, &edits, &examples));
                home = (!examples.is_empty()).then_some(index);
            }
        }
        let (mut undecided, mut elsewhere) = (Vec::new(), 0);
        for (trial, fate) in survivors {
            match fate {
                Search::Impossible if options.prove => trial.status = Status::Equivalent,
                Search::Found(suite) if home.is_some_and(|home| home != suite) => elsewhere += 1,
                Search::Unknown(why) => undecided.push(why),
                Search::Impossible | Search::Found(_) => {}
            }
        }
        let warning = |code, message| Diagnostic::new(Category::Analysis, code, message);
        self.warnings.extend(undecided.first().map(|why| {
            let count = undecided.len();
            warning(
                "NOT_PROVED",
                format!(
                    "for {count} survivors, no request that kills them was found and none was \
                     ruled out: {why}"
                ),
            )
        }));
        self.warnings.extend((elsewhere > 0).then(|| {
            let message = format!(
                "{elsewhere} survivors need tests in other projects, and one fixture tests one \
                 project"
            );
            warning("SUGGESTIONS_PARTIAL", message)
                .help("run `--suggest` again, with the new fixture among the tests")
        }));
    }
}
