//! The order of work in a campaign: the tests first, then a search for what survives them.

use super::{Campaign, Mutation, Options, Trial, survivors};
use crate::language::Mutate;

impl<P: Mutate> Campaign<'_, P> {
    /// Adds the results to `mutation`. `settled` sees each trial, in order, once its status is final.
    pub(crate) fn run(
        mut self,
        options: &Options,
        mutation: &mut Mutation,
        settled: &dyn Fn(&[Trial]),
    ) {
        if !options.list {
            self.judge_all(mutation);
        }
        if !options.prove {
            settled(&self.trials);
        }
        if options.prove || options.suggest.is_some() {
            survivors::examine(&mut self, options, mutation, settled);
        }
        mutation.trials.append(&mut self.trials);
        mutation.exemptions.append(&mut self.exemptions);
    }
}
