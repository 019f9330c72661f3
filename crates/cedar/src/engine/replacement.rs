//! An edit to one policy, template or link of a project.

use std::ops::Range;
use std::sync::Arc;

use super::policy::Policy;
use super::project::Project;
use crate::official::Template;

/// Policies that take the place of some of a project's policies, as in a mutant.
#[derive(Debug)]
pub struct Replacement {
    /// An index into the project's statements.
    pub statement: usize,
    /// Indexes into the project's policies.
    pub removed: Range<usize>,
    pub added: Vec<Policy>,
    /// The statement after the edit, unless the edit only deletes.
    pub edited: Option<Arc<Template>>,
}

impl Replacement {
    pub fn removed<'p>(&self, project: &'p Project) -> &'p [Policy] {
        &project.policies.all[self.removed.clone()]
    }

    pub fn kept<'p>(&self, project: &'p Project) -> impl Iterator<Item = &'p Policy> + use<'p> {
        let all = &project.policies.all;
        all[..self.removed.start].iter().chain(&all[self.removed.end..])
    }

    /// One of the project's statements, after the replacement.
    pub fn template<'p>(&'p self, project: &'p Project, statement: usize) -> &'p Arc<Template> {
        match &self.edited {
            Some(edited) if statement == self.statement => edited,
            _ => &project.policies.statements[statement].template,
        }
    }
}
