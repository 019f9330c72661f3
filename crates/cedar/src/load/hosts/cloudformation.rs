//! Reads the policies, templates and schemas of a CloudFormation template and its nested stacks.

mod attached;
mod declared;
mod elsewhere;
mod policies;
mod resources;

use std::collections::{BTreeMap, BTreeSet};

use precedent_base::input::{Category, Code, Diagnostic, Node, limits, paths};

use self::resources::{Resource, ResourceKind, Template, mentions};
use super::contents::{PolicyGroup, Reading, Role, Wanted};
use super::functions::{Presence, canonical};
use super::hosted::StoreName;
use super::nested::NestedTemplates;
use super::picked;
use super::select::{self, Pick, Step};
use crate::engine::{GatewayMode, Host};
use crate::load::variables::{Variables, placeholders};

pub(super) fn is_template(root: Node<'_>) -> bool {
    root.get("Resources").is_some_and(|resources| {
        root.get("AWSTemplateFormatVersion").is_some() || mentions(resources, &["AWS::"])
    })
}

pub(super) fn groups(
    root: Node<'_>,
    nested: &NestedTemplates,
    variables: &Variables,
) -> Vec<PolicyGroup> {
    let mut template = Template::new(root, nested, variables, Category::Policies);
    let (resources, _) = without_separate_stores(template.resources());
    let mut groups = BTreeMap::new();
    for resource in resources {
        let store = &resource.store.name;
        let group = groups
            .entry(store.clone())
            .or_insert_with(|| PolicyGroup::new(store, template.select_for(&resource)));
        group.has_policies |= resource.holds(Wanted::Policies);
        group.has_schema |= resource.holds(Wanted::Schema);
    }
    groups.into_values().filter(|group| group.has_policies || group.has_schema).collect()
}

/// Splits off the resources of the stores that only nested stacks use, unless there are no others.
fn without_separate_stores(all: Vec<Resource<'_>>) -> (Vec<Resource<'_>>, Vec<Resource<'_>>) {
    let own = all.iter().filter(|resource| resource.stack == 0);
    let own: BTreeSet<String> = own.map(|resource| resource.store.name.clone()).collect();
    all.into_iter().partition(|resource| own.is_empty() || own.contains(&resource.store.name))
}

/// Selecting a store, or the parameter that names one, selects everything in that store.
pub(super) fn read<'d>(
    root: Node<'d>,
    nested: &'d NestedTemplates,
    picks: Option<&[Pick<'d>]>,
    reading: &mut Reading<'_>,
) {
    let mut template = Template::new(root, nested, reading.variables, reading.wanted.category());
    let all = template.resources();
    let (chosen, others) = match picks {
        Some(picks) => template.choose(picks, all, reading),
        None => without_separate_stores(all),
    };
    let mut stores = BTreeSet::new();
    for resource in &chosen {
        if resource.holds(reading.wanted) && template.read(resource, reading).is_some() {
            let is_new = stores.insert(resource.store.name.clone());
            if is_new && stores.len() == 2 {
                let message = "this belongs to a second policy store, and a project is only one";
                reading.problems.error(resource.key, Code::HostInvalid, message);
            }
            if is_new {
                template.note_store(resource, reading);
            }
        }
    }
    if reading.wanted == Wanted::Policies {
        stores.extend(chosen.iter().map(|resource| resource.store.name.clone()));
        reading.contents.hosted.host = chosen.first().map(Resource::host);
        template.note_nested_files(&others, picks.is_some(), reading);
        template.read_attached(&chosen, &stores, reading);
        if reading.contents.hosted.host != Some(Host::VerifiedPermissions) {
            template.declare_gateway(&chosen, reading);
        }
        template.look_elsewhere(&stores, reading);
    }
    template.finish(reading);
}

impl Resource<'_> {
    fn host(&self) -> Host {
        match self.kind {
            ResourceKind::AgentCoreEngine | ResourceKind::AgentCorePolicy => {
                Host::AgentCore(GatewayMode::Enforce)
            }
            _ => Host::VerifiedPermissions,
        }
    }
}

impl<'d> Template<'_, 'd> {
    /// A `select` for the store that a resource belongs to.
    fn select_for(&self, resource: &Resource<'d>) -> String {
        let (root, store) = (self.resolver.stacks[0].root, &resource.store.name);
        for section in ["Resources", "Parameters"] {
            if root.get(section).and_then(|it| it.get(store)).is_some() {
                return format!("$.{section}{}", select::step(store));
            }
        }
        let step = select::step(self.top_level_name(resource));
        if resource.stack > 0 {
            return format!("$.Resources{step}");
        }
        let id = format!(".Properties.{}", resource.kind.store_key());
        format!("$.Resources[?@{id} == $.Resources{step}{id}]")
    }

    /// The logical id of a resource, or of the nested stack that leads to it.
    fn top_level_name<'t>(&'t self, resource: &Resource<'d>) -> &'t str {
        let prefix = &self.resolver.stacks[resource.stack].prefix;
        prefix.split_once('.').map_or(resource.key.raw_text(), |(first, _)| first)
    }

    /// The resources that are picked, and the others. Text that lies in no resource of ours is added
    /// as it is.
    fn choose(
        &mut self,
        picks: &[Pick<'d>],
        all: Vec<Resource<'d>>,
        reading: &mut Reading<'_>,
    ) -> (Vec<Resource<'d>>, Vec<Resource<'d>>) {
        let own = all.iter().filter(|resource| resource.stack == 0);
        let own: BTreeSet<&str> = own.map(|resource| resource.key.raw_text()).collect();
        let mut names = BTreeSet::new();
        for pick in picks {
            match pick.way[..] {
                [(_, Step::Key("Resources" | "Parameters")), (_, Step::Key(name))] => {
                    names.insert(name);
                }
                [(_, Step::Key("Resources")), (_, Step::Key(name)), ..] if own.contains(name) => {
                    names.insert(name);
                }
                _ => {
                    self.resolver.owner = "the selected text".to_owned();
                    self.add_text(pick.node, pick.node, picked::names(pick), Role::Any, reading);
                    self.resolver.choices.clear();
                }
            }
        }
        let (chosen, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|resource| {
            let declaring = &self.resolver.stacks[resource.store.stack].prefix;
            names.contains(self.top_level_name(resource))
                || names.contains(resource.store.name.as_str())
                || declaring.split_once('.').is_some_and(|(first, _)| names.contains(first))
        });
        if chosen.is_empty() && reading.contents.is_empty() && !picks.is_empty() {
            let message = "`select` picks this, which is neither a policy store nor a policy";
            reading.problems.error(picks[0].node, Code::SelectEmpty, message);
        }
        (chosen, others)
    }

    /// Notes which store the policies go to.
    fn note_store(&mut self, resource: &Resource<'d>, reading: &mut Reading<'_>) {
        let store = &resource.store;
        let (name, place) = (store.name.clone(), store.node.place());
        if store.is_declared {
            reading.contents.hosted.stores.push((StoreName::Declared(place.clone()), place));
            let name = "the policy store".to_owned();
            return self.resolver.note(name, Presence::Irrelevant, &[("Resource", store.node)]);
        }
        if canonical(store.node) == format!("{name:?}") {
            reading.contents.hosted.stores.push((StoreName::Id(name), place));
        }
        self.resolver.within(store.stack, |resolver| {
            let values = [(resource.kind.store_key(), store.node)];
            resolver.note_all("the policy store".to_owned(), Presence::Irrelevant, &values);
        });
    }

    /// Says which nested templates were read, and notes the policies that were left to another
    /// store, if they might still go to this one.
    fn note_nested_files(
        &mut self,
        others: &[Resource<'d>],
        is_selected: bool,
        reading: &mut Reading<'_>,
    ) {
        let mut passed_over = BTreeSet::new();
        for resource in others.iter().filter(|resource| resource.holds(Wanted::Policies)) {
            if !resource.store.choices.is_empty() || !is_selected && !resource.store.is_declared {
                self.note_left_out(resource);
            }
            if !is_selected {
                passed_over.insert(resource.stack);
            }
        }
        for (index, stack) in self.resolver.stacks.iter().enumerate().skip(1) {
            let path = &stack.root.document.source.path;
            match &stack.parent {
                Some(parent) if passed_over.contains(&index) => {
                    let message = format!(
                        "the nested stack `{}` has policies for another store, which are not read",
                        parent.name
                    );
                    let help = format!(
                        "if it is the same store, list `{}` under `policies` too",
                        paths::short(path)
                    );
                    let warning =
                        Diagnostic::warning(Category::Policies, Code::HostUnresolved, message);
                    let warning = warning.help(help).at(parent.resource.place());
                    reading.contents.hosted.unless_listed.push((path.to_path_buf(), warning));
                }
                _ => reading.contents.hosted.nested_files.push(path.to_path_buf()),
            }
        }
    }

    fn finish(self, reading: &mut Reading<'_>) {
        let (mut resolver, hosted) = (self.resolver, &mut reading.contents.hosted);
        let mut unknown = BTreeSet::new();
        for (node, name) in &resolver.unknown_names {
            if unknown.insert(name) && unknown.len() <= limits::UNKNOWN_NAMES {
                let message = format!(
                    "only a deployment knows `{name}`, so it stays as `${{{name}}}`; set it under \
                     the fixture's `variables`"
                );
                resolver.problems.warn(*node, Code::HostUnresolved, message);
            }
        }
        // Text that is spelt like a placeholder would be taken for it.
        for (source, holes) in &self.texts {
            for (span, name) in placeholders(&source.text) {
                if unknown.contains(&name.to_owned()) && !holes.iter().any(|it| it.contains(span)) {
                    let message = format!(
                        "`${{{name}}}` is plain text here, while elsewhere it stands for a value"
                    );
                    let warning =
                        Diagnostic::warning(Category::Policies, Code::HostUnresolved, message);
                    let help =
                        format!("add `Sub`, or set `{name}` under the fixture's `variables`");
                    let warning = warning.help(help).over(source, span);
                    hosted.deployment.obstacle.get_or_insert_with(|| warning.clone());
                    resolver.problems.warnings.push(warning);
                }
            }
        }
        let dependencies = resolver.dependencies;
        hosted.inputs.extend(dependencies.inputs);
        hosted.deployment.definitions.extend(dependencies.definitions);
        hosted.deployment.has_other_policies |= dependencies.has_other_policies;
        hosted.deployment.settings.extend(resolver.settings);
        reading.problems.absorb(resolver.problems);
    }
}
