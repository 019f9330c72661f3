//! Sorts policy files into projects, each with the schema that fits it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use precedent_base::input::paths;
use rayon::prelude::*;

use super::copies;
use super::nearness::{are_companions, best, common_folder, nearness, words};
use super::notes::LeftOut;
use super::plan::Plan;
use super::presets::is_preset;
use super::project_file::{Layout, PolicyFile, SchemaFile};
use super::survey::{Given, Survey};

/// Names of folders whose policies are not deployed with those around them.
const SIDE_FOLDERS: [&str; 12] = [
    "test", "tests", "testdata", "fixtures", "example", "examples", "samples", "demo", "docs",
    "archive", "drafts", "cdk.out",
];

/// Policy files that seem to belong to one project.
type Group = Vec<Arc<PolicyFile>>;

/// The projects, with their policies and schemas.
pub(super) fn group(survey: &Survey, given: &Given, left_out: &mut Vec<LeftOut>) -> Vec<Plan> {
    let mut plans = Vec::new();
    if given.policies.is_empty() {
        let (mut loose, mut stores) = (Group::new(), BTreeMap::<&str, Group>::new());
        for file in &survey.policies {
            if let Some(original) = copies::original_of(file, &survey.policies) {
                let reason = format!("it repeats the policies of {}", paths::short(original));
                left_out.push(LeftOut::new(file.path(), reason));
            } else if let Layout::PartOfStore(id) = &file.layout {
                stores.entry(id).or_default().push(Arc::clone(file));
            } else if file.stands_alone() || is_preset(file, &survey.policies) {
                plans.push(Plan { policies: vec![Arc::clone(file)], ..Plan::default() });
            } else {
                loose.push(Arc::clone(file));
            }
        }
        plans.extend(stores.into_values().map(|policies| Plan { policies, ..Plan::default() }));
        let groups = by_schema(survey, &loose).into_iter().flat_map(by_purpose);
        for files in groups.flat_map(|group| by_entities(survey, group)) {
            for set in copies::alternatives(files, left_out) {
                plans.push(Plan { policies: set.files, variant: set.variant, ..Plan::default() });
            }
        }
    } else {
        plans.push(Plan { policies: survey.policies.clone(), ..Plan::default() });
    }
    if given.schema.is_empty() {
        choose_schemas(survey, &mut plans, left_out);
    } else {
        impose_schema(survey, &mut plans, left_out);
    }
    plans.sort_by_cached_key(|plan| (plan.policy_folder(), plan.variant.clone()));
    plans
}

fn validates(file: &PolicyFile, schema: &SchemaFile) -> bool {
    file.policies.validation_errors(&schema.schema).is_empty()
}

/// Whether the policies name things, and the schema declares most of them.
fn uses(file: &PolicyFile, schema: &SchemaFile) -> bool {
    !file.vocabulary.is_empty() && file.vocabulary.is_mostly_in(&schema.vocabulary)
}

/// How near a schema is to the nearest policies that use its names.
fn nearest_user(survey: &Survey, schema: &SchemaFile) -> usize {
    let users = survey.policies.iter().filter(|file| uses(file, schema));
    users.map(|file| nearness(file.path(), schema.path())).max().unwrap_or_default()
}

/// Groups the files by the schema that most of them could have, and the rest by their folders.
fn by_schema(survey: &Survey, files: &[Arc<PolicyFile>]) -> Vec<Group> {
    let claims: Vec<usize> = survey.schemas.iter().map(|it| nearest_user(survey, it)).collect();
    let candidates = |file: &Arc<PolicyFile>| {
        let path = file.path();
        let fitting = (0..survey.schemas.len()).filter(|index| {
            let schema = &survey.schemas[*index];
            nearness(path, schema.path()) >= claims[*index]
                && file.vocabulary.is_mostly_in(&schema.vocabulary)
        });
        let nearest = best(fitting, |index| {
            let schema = survey.schemas[*index].path();
            (nearness(path, schema), are_companions(path, schema))
        });
        best(nearest, |index| {
            let schema = &survey.schemas[*index];
            (validates(file, schema), file.vocabulary.shared_with(&schema.vocabulary))
        })
    };
    let mut open: Vec<(Arc<PolicyFile>, Vec<usize>)> =
        files.par_iter().map(|file| (Arc::clone(file), candidates(file))).collect();
    let mut groups: Vec<Group> = Vec::new();
    loop {
        let mut votes: BTreeMap<usize, usize> = BTreeMap::new();
        for schema in open.iter().flat_map(|(_, candidates)| candidates) {
            *votes.entry(*schema).or_default() += 1;
        }
        let Some((&winner, _)) = votes.iter().min_by_key(|(_, votes)| Reverse(**votes)) else {
            break;
        };
        let voters = open.extract_if(.., |(_, candidates)| candidates.contains(&winner));
        groups.push(voters.map(|(file, _)| file).collect());
    }
    // A file with a typo in its only name still belongs with its neighbours.
    let mut rest = Vec::new();
    for (file, _) in open {
        let is_neighbour = |other: &Arc<PolicyFile>| {
            other.path().parent() == file.path().parent() && !other.vocabulary.is_empty()
        };
        match groups.iter_mut().find(|group| group.iter().any(is_neighbour)) {
            Some(group) => group.push(file),
            None => rest.push(file),
        }
    }
    groups.extend(by_folder(rest));
    groups
}

/// Groups files that have no schema.
fn by_folder(files: Group) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for file in files {
        let joined = groups.extract_if(.., |it| it.iter().any(|other| go_together(&file, other)));
        let mut group: Group = joined.flatten().collect();
        group.push(file);
        groups.push(group);
    }
    groups
}

fn go_together(a: &PolicyFile, b: &PolicyFile) -> bool {
    let (here, there) = (paths::folder_of(a.path()), paths::folder_of(b.path()));
    if a.vocabulary.is_foreign_to(&b.vocabulary) {
        return false;
    }
    if here.starts_with(there) || there.starts_with(here) {
        return true;
    }
    let around = common_folder([a.path(), b.path()]);
    paths::ends_with(&around, &["policies"])
        || here.parent() == there.parent() && a.vocabulary.shares_an_action_with(&b.vocabulary)
}

/// Sets apart the files that lie in a folder of examples, test data or the like.
fn by_purpose(files: Group) -> Vec<Group> {
    let around = common_folder(files.iter().map(|file| file.path()));
    let is_aside = |folder: &&Path| {
        folder.file_name().is_some_and(|name| SIDE_FOLDERS.iter().any(|side| name == *side))
    };
    let mut parts: BTreeMap<Option<PathBuf>, Group> = BTreeMap::new();
    for file in files {
        let folders = file.path().ancestors().skip(1).take_while(|folder| *folder != around);
        let aside = folders.filter(is_aside).last().map(Path::to_owned);
        parts.entry(aside).or_default().push(file);
    }
    parts.into_values().collect()
}

/// Splits a group whose parts each have entities of their own, by name or by folder.
fn by_entities(survey: &Survey, files: Group) -> Vec<Group> {
    let entity_files = || survey.entities.iter().map(|file| &file.path);
    let has_companion = |file: &Arc<PolicyFile>| {
        entity_files().any(|entities| are_companions(entities, file.path()))
    };
    let by_name = files.iter().all(has_companion);
    let around = common_folder(files.iter().map(|file| file.path()));
    let home = |file: &Path| {
        if by_name {
            return entity_files().find(|entities| are_companions(entities, file)).cloned();
        }
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != around);
        folders.find(|folder| entity_files().any(|it| it.starts_with(folder))).map(Path::to_owned)
    };
    let mut parts: BTreeMap<Option<PathBuf>, Group> = BTreeMap::new();
    for file in &files {
        parts.entry(home(file.path())).or_default().push(Arc::clone(file));
    }
    if parts.keys().flatten().count() < 2 {
        return vec![files];
    }
    parts.into_values().collect()
}

fn choose_schemas(survey: &Survey, plans: &mut [Plan], left_out: &mut Vec<LeftOut>) {
    plans.par_iter_mut().for_each(|plan| plan.schema = choose_schema(survey, plan));
    for schema in &survey.schemas {
        let is_used = |plan: &Plan| plan.schema.as_ref().is_some_and(|it| Arc::ptr_eq(it, schema));
        if plans.iter().any(is_used) || schema.is_in_host {
            continue;
        }
        // Policies with a typo in every name share no name with their own schema.
        let is_beside = |plan: &&mut Plan| {
            let folder = plan.policy_folder();
            plan.schema.is_none()
                && !plan.policies.iter().any(|file| file.stands_alone())
                && folder.ancestors().take(2).any(|it| Some(it) == schema.path().parent())
                && !plan.policy_vocabulary().is_foreign_to(&schema.vocabulary)
        };
        if let Some(plan) = plans.iter_mut().find(is_beside) {
            plan.schema = Some(Arc::clone(schema));
            continue;
        }
        let reason = if nearest_user(survey, schema) > 0 {
            "another schema fits the policies at least as well"
        } else {
            "no policies fit this schema"
        };
        left_out.extend(schema.paths().map(|path| LeftOut::new(path, reason)));
    }
}

fn choose_schema(survey: &Survey, plan: &Plan) -> Option<Arc<SchemaFile>> {
    let is_inside = |schema: &&Arc<SchemaFile>| {
        plan.policies.iter().any(|file| {
            file.entries == schema.entries || file.is_guessed() && file.path() == schema.path()
        })
    };
    if let Some(own) = survey.schemas.iter().find(is_inside) {
        return Some(Arc::clone(own));
    }
    let vocabulary = plan.policy_vocabulary();
    let valid =
        |schema: &SchemaFile| plan.policies.iter().filter(|it| validates(it, schema)).count();
    let fits = |schema: &&Arc<SchemaFile>| {
        let is_theirs = plan.nearness(schema.path()) >= nearest_user(survey, schema)
            && !schema.is_in_host
            && plan
                .policies
                .iter()
                .all(|file| !file.stands_alone() || file.path().parent() == schema.path().parent());
        if is_theirs {
            return vocabulary.is_empty() || plan.policies.iter().any(|file| uses(file, schema));
        }
        // Use another project's schema only if validating against it finds nothing.
        let suits = |file: &Arc<PolicyFile>| {
            let found = file.policies.validate(&schema.schema);
            found.errors.is_empty() && found.warnings.is_empty()
        };
        let is_other_stores = schema.is_in_host && plan.policies.iter().any(|it| it.stands_alone());
        vocabulary.shared_with(&schema.vocabulary) > 0
            && !is_other_stores
            && plan.policies.iter().all(suits)
    };
    let nearest = best(survey.schemas.iter().filter(fits), |schema| {
        let is_companion = plan.policy_paths().any(|path| are_companions(path, schema.path()));
        (plan.nearness(schema.path()), is_companion)
    });
    let named: BTreeSet<String> = plan.policy_paths().flat_map(words).collect();
    let chosen = nearest.into_iter().min_by_key(|schema| {
        let own = words(schema.path());
        (
            Reverse((valid(schema), vocabulary.shared_with(&schema.vocabulary))),
            Reverse(own.intersection(&named).count()),
            (schema.is_in_host, paths::is_json(schema.path()), Reverse(schema.entries.len())),
            (schema.path().iter().count(), own.len()),
        )
    });
    chosen.cloned()
}

/// Keeps the projects that the user's schema fits, or all of them if it fits none.
fn impose_schema(survey: &Survey, plans: &mut Vec<Plan>, left_out: &mut Vec<LeftOut>) {
    let Some(schema) = survey.schemas.first() else { return };
    let fits = |plan: &Plan| plan.policy_vocabulary().is_mostly_in(&schema.vocabulary);
    if plans.iter().any(fits) {
        for plan in plans.extract_if(.., |plan| !fits(plan)) {
            let reason = "it has little in common with the schema that was given";
            left_out.extend(plan.policy_paths().map(|path| LeftOut::new(path, reason)));
        }
    }
    for plan in plans {
        plan.schema = Some(Arc::clone(schema));
    }
}
