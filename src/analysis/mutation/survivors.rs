//! Searches for requests that kill survivors: to suggest them, or to prove that there are none.

use rayon::prelude::*;

use super::{Mutation, Options, Status, Trial};
use crate::analysis::suggest;
use crate::input::{Category, Diagnostic};
use crate::model::{Search, Suite};
use crate::system::progress::Progress;

impl Mutation {
    pub(super) fn examine_survivors(
        &mut self,
        suites: &[&dyn Suite],
        options: &Options,
        progress: Progress,
    ) {
        let mut survivors: Vec<&mut Trial> =
            self.trials.iter_mut().filter(|trial| trial.status == Status::Survived).collect();
        let home = survivors.iter().map(|trial| trial.users[0].0).min().unwrap_or_default();
        let (at_home, elsewhere): (Vec<_>, Vec<_>) =
            survivors.iter().partition(|trial| trial.users[0].0 == home);
        let edits: Vec<_> = at_home
            .par_iter()
            .filter_map(|trial| Some((&trial.mutant, trial.edited(suites, trial.users[0])?)))
            .collect();
        let (examples, searches) = suggest::examples(&edits, progress);
        let mut undecided = searches
            .iter()
            .filter_map(|search| if let Search::Unknown(why) = search { Some(why) } else { None });
        if let Some(why) = undecided.next() {
            let message = format!(
                "for {} survivors, no request that kills them was found and none was ruled out: {why}",
                undecided.count() + 1
            );
            self.warnings.push(Diagnostic::new(Category::Analysis, "NOT_PROVED", message));
        }
        if let Some(path) = &options.suggest {
            self.suggestions = Some(suggest::choose(suites[home], path, &edits, &examples));
            if !elsewhere.is_empty() {
                let message = format!(
                    "{} survivors are in other projects, and one fixture tests one project",
                    elsewhere.len()
                );
                self.warnings.push(
                    Diagnostic::new(Category::Analysis, "SUGGESTIONS_PARTIAL", message)
                        .help("run `--suggest` on each by itself"),
                );
            }
        }
        drop(edits);
        let mut at_home = searches.iter().map(|search| matches!(search, Search::Impossible));
        let proved: Vec<Option<bool>> = survivors
            .iter()
            .map(|trial| (trial.users[0].0 == home).then(|| at_home.next() == Some(true)))
            .collect();
        survivors
            .par_iter_mut()
            .zip(proved)
            .filter(|(_, proved)| options.prove && *proved != Some(false))
            .for_each(|(trial, proved)| {
                let mut others = trial.users.iter().skip(usize::from(proved.is_some()));
                if others.all(|user| {
                    trial
                        .edited(suites, *user)
                        .is_some_and(|edited| matches!(edited.witness(), Search::Impossible))
                }) {
                    trial.status = Status::Equivalent;
                }
            });
    }
}
