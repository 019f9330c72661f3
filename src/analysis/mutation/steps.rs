//! The order of work in a campaign: the tests first, then a search for what survives them.

use super::{Campaign, Mutation, Trial, survivors};
use crate::language::Mutate;

impl<P: Mutate> Campaign<'_, P> {
    /// Adds the results to `mutation`. `settled` sees each trial, in order, once its status is final.
    pub(crate) fn run(mut self, mutation: &mut Mutation, settled: &dyn Fn(&[Trial])) {
        if !mutation.options.list {
            self.judge_all(mutation);
        }
        if !mutation.options.prove {
            settled(&self.trials);
        }
        if mutation.options.prove || mutation.options.suggest.is_some() {
            survivors::examine(&mut self, mutation, settled);
        }
        mutation.trials.append(&mut self.trials);
        mutation.exemptions.append(&mut self.exemptions);
    }
}
