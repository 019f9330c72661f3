//! Gives each file of links, entities or requests to the nearest projects that it fits.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::{ErrorList, Files};

use super::header::Header;
use super::nearness::{are_companions, best};
use super::notes::{LeftOut, describe};
use super::plan::Plan;
use super::project_file::EntityFile;
use super::survey::{Given, Survey};
use super::vocabulary::Vocabulary;

pub(super) fn attach(
    files: &Files,
    survey: &Survey,
    given: &Given,
    plans: &mut [Plan],
    left_out: &mut Vec<LeftOut>,
) -> Result<(), ErrorList> {
    for path in &survey.links {
        match attach_links(files, path, plans) {
            LinksFit::Attached => {}
            LinksFit::Nowhere(errors) if given.links.is_some() => return Err(errors),
            LinksFit::Nowhere(errors) => {
                let why = describe(errors.first(), path);
                left_out.push(LeftOut::new(path, format!("these links fit no policies ({why})")));
            }
            LinksFit::NoRoom => {
                left_out.push(LeftOut::new(path, "a fixture takes one file of links"));
            }
        }
    }
    for file in &survey.grants {
        let open = plans.iter_mut().filter(|plan| plan.links.is_none() && plan.has_templates());
        for plan in best(open, |plan| closeness(plan, &file.path)) {
            plan.grants.push(Arc::clone(file));
        }
    }
    let known: Vec<KnownNames> = plans.iter().map(KnownNames::new).collect();
    attach_entities(survey, given, &known, plans, left_out);
    for file in &survey.requests {
        let path = file.path();
        let owners = best(nearest(path, &file.vocabulary, &known, plans), |index| {
            known[*index].vocabulary.shared_with(&file.vocabulary)
        });
        if owners.is_empty() {
            left_out.push(LeftOut::new(path, "its requests fit no policies"));
        }
        for index in owners {
            plans[index].requests.push(Arc::clone(file));
        }
    }
    Ok(())
}

/// The names that a project knows.
#[derive(Debug)]
struct KnownNames {
    vocabulary: Vocabulary,
    /// Whether a schema says that there are no others.
    is_complete: bool,
}

impl KnownNames {
    fn new(plan: &Plan) -> Self {
        let mut vocabulary = plan.policy_vocabulary();
        if let Some(schema) = &plan.schema {
            vocabulary.extend(&schema.vocabulary);
        }
        Self { vocabulary, is_complete: plan.schema.is_some() }
    }

    fn admits(&self, names: &Vocabulary) -> bool {
        if self.is_complete {
            return self.vocabulary.shared_with(names) > 0;
        }
        !self.vocabulary.is_foreign_to(names)
    }
}

/// The indexes of the nearest projects that admit a file with these names.
fn nearest(path: &Path, names: &Vocabulary, known: &[KnownNames], plans: &[Plan]) -> Vec<usize> {
    let fitting = (0..plans.len()).filter(|index| known[*index].admits(names));
    best(fitting, |index| closeness(&plans[*index], path))
}

fn closeness(plan: &Plan, file: &Path) -> (usize, bool) {
    (plan.nearness(file), plan.policy_paths().any(|path| are_companions(path, file)))
}

/// What became of a file of links.
#[derive(Debug)]
enum LinksFit {
    Attached,
    /// Every project that it fits has a file of links already.
    NoRoom,
    /// With the errors of the first project that was tried.
    Nowhere(ErrorList),
}

fn attach_links(files: &Files, path: &Path, plans: &mut [Plan]) -> LinksFit {
    let (mut first_errors, mut is_attached, mut fits) = (None, false, false);
    for plan in best(plans, |plan| closeness(plan, path)) {
        let target = plan.policy_folder().join("trial.tests.yaml");
        let header = Header { links: Some(path.to_owned()), ..plan.header(&target) };
        match header.load(files) {
            Ok(_) if plan.links.is_some() => fits = true,
            Ok(_) => {
                plan.links = header.links;
                is_attached = true;
            }
            Err(errors) => first_errors = first_errors.or(Some(errors)),
        }
    }
    match first_errors {
        _ if is_attached => LinksFit::Attached,
        Some(errors) if !fits => LinksFit::Nowhere(errors),
        _ => LinksFit::NoRoom,
    }
}

fn attach_entities(
    survey: &Survey,
    given: &Given,
    known: &[KnownNames],
    plans: &mut [Plan],
    left_out: &mut Vec<LeftOut>,
) {
    let mut offered: Vec<Vec<&EntityFile>> = vec![Vec::new(); plans.len()];
    for file in &survey.entities {
        let has_room = |index: &usize| {
            let known = &known[*index];
            !known.is_complete || file.vocabulary.is_all_in(&known.vocabulary)
        };
        for index in best(nearest(&file.path, &file.vocabulary, known, plans), has_room) {
            offered[index].push(file);
        }
    }
    if let Some(path) = &given.entities {
        let fits_none = offered.iter().all(Vec::is_empty);
        for (plan, offered) in plans.iter_mut().zip(offered) {
            if fits_none || !offered.is_empty() {
                plan.entities = vec![path.clone()];
                plan.needs_entities = true;
            }
        }
        return;
    }
    for (plan, offered) in plans.iter_mut().zip(&offered) {
        let mut chosen = best(offered, |file| plan.nearness(&file.path));
        chosen.sort_by_key(|file| Reverse((closeness(plan, &file.path), file.count)));
        plan.entities = chosen.iter().map(|file| file.path.clone()).collect();
    }
    let used: Vec<&PathBuf> = plans.iter().flat_map(|plan| &plan.entities).collect();
    for file in survey.entities.iter().filter(|file| !used.contains(&&file.path)) {
        let reason = if offered.iter().flatten().any(|it| it.path == file.path) {
            "other entities lie nearer to the policies"
        } else {
            "these entities fit no policies"
        };
        left_out.push(LeftOut::new(&file.path, reason));
    }
}
