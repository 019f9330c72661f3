//! What the files of a project say about its host, gathered from all of them.

use std::path::{Path, PathBuf};

use precedent_base::input::{Category, Code, Diagnostic, Node, Place, Problems, paths};
use precedent_base::model::OpaqueInput;

use super::functions::opaque;
use crate::engine::host::deployment::Deployment;
use crate::engine::{GatewayMode, Host, PolicySet};

/// What one file says, or several.
#[derive(Debug, Default)]
pub struct Hosted {
    /// The host that the file is written for.
    pub host: Option<Host>,
    /// What the policies depend on, where its effect is not worked out.
    pub inputs: Vec<OpaqueInput>,
    pub deployment: Deployment,
    /// The stores that the policies go to, as far as they can be told apart.
    pub stores: Vec<(StoreName, Place)>,
    pub(crate) gateways: Vec<Gateway>,
    /// The templates that were read through their parent.
    pub(crate) nested_files: Vec<PathBuf>,
    /// A warning for each file that was left out, unless the project lists it.
    pub(crate) unless_listed: Vec<(PathBuf, Diagnostic)>,
}

/// Identifies a policy store. Only names of the same variant can be compared.
#[derive(Debug, PartialEq, Eq)]
pub enum StoreName {
    /// Where a template declares it.
    Declared(Place),
    Id(String),
}

/// An AgentCore gateway that uses the policies.
#[derive(Debug)]
pub struct Gateway {
    pub name: String,
    pub mode: GatewayMode,
    /// How the mode is written.
    pub written: OpaqueInput,
}

impl Gateway {
    pub(super) fn new(name: &str, node: Node<'_>, mode: &str) -> Option<Self> {
        Some(Self {
            name: name.to_owned(),
            mode: if mode == "LOG_ONLY" { GatewayMode::LogOnly } else { GatewayMode::Enforce },
            written: opaque(format!("the mode of the gateway {name}"), &[("mode", node)])?,
        })
    }
}

impl Hosted {
    /// Adds what another file says.
    pub fn absorb(&mut self, other: Self, file: &Path, problems: &mut Problems) {
        if let (Some(first), Some(second)) = (self.host, other.host)
            && first.name() != second.name()
        {
            let message = format!(
                "this file is for `{}` and an earlier one for `{}`, whose rule is used",
                second.name(),
                first.name()
            );
            let warning = Diagnostic::warning(Category::Policies, Code::HostInvalid, message);
            problems.warnings.push(warning.help("give each host its own fixture").in_file(file));
        }
        self.host = self.host.or(other.host);
        self.inputs.extend(other.inputs);
        self.deployment.absorb(other.deployment);
        self.stores.extend(other.stores);
        self.gateways.extend(other.gateways);
        self.nested_files.extend(other.nested_files);
        self.unless_listed.extend(other.unless_listed);
    }

    /// Decides the host, and checks that it accepts the policies. `named` is the fixture's `host`.
    pub fn apply(mut self, named: Option<Host>, policies: &mut PolicySet, problems: &mut Problems) {
        self.refuse_second_store(problems);
        for (file, warning) in std::mem::take(&mut self.unless_listed) {
            if !policies.files.contains(&file) {
                problems.warnings.push(warning);
            }
        }
        if !self.gateways.is_empty() {
            self.host = Some(Host::AgentCore(self.gateway_mode(problems)));
        }
        policies.host = self.host.unwrap_or_default();
        name_host(named, policies, problems);
        for file in self.nested_files {
            if !policies.files.contains(&file) {
                policies.files.push(file);
            }
        }
        (policies.host_inputs, policies.deployment) = (self.inputs, self.deployment);
    }

    fn refuse_second_store(&self, problems: &mut Problems) {
        let is_declared = |name: &StoreName| matches!(name, StoreName::Declared(_));
        for kind in [true, false] {
            let mut stores = self.stores.iter().filter(|(name, _)| is_declared(name) == kind);
            let Some((first, first_place)) = stores.next() else { continue };
            if let Some((_, place)) = stores.find(|(name, _)| name != first) {
                let message = format!(
                    "this is a different policy store from that of `{}`, and a project is only one",
                    paths::short(&first_place.file)
                );
                let error = Diagnostic::new(Category::Policies, Code::HostInvalid, message);
                problems
                    .errors
                    .push(error.help("give each store its own fixture").at(place.clone()));
            }
        }
    }

    /// The policies count as enforced if any gateway enforces them.
    fn gateway_mode(&mut self, problems: &mut Problems) -> GatewayMode {
        let is_enforced = self.gateways.iter().any(|it| it.mode == GatewayMode::Enforce);
        for Gateway { name, mode, written } in &self.gateways {
            if self.gateways.len() > 1 {
                self.inputs.push(written.clone());
            }
            if *mode == GatewayMode::Enforce {
                continue;
            }
            let (effect, assumption) = if is_enforced {
                (
                    "it denies nothing; the results are those of the other gateways",
                    format!("no request comes through `{name}`, which is `LOG_ONLY`"),
                )
            } else {
                ("every request is allowed", format!("`{name}` stays `LOG_ONLY`"))
            };
            let message = format!("the gateway `{name}` is `LOG_ONLY`, so {effect}");
            let warning = Diagnostic::warning(Category::Policies, Code::PolicyPassedOver, message);
            problems.warnings.push(warning.at(written.place.clone()));
            self.deployment.assumptions.insert(assumption);
        }
        if is_enforced { GatewayMode::Enforce } else { GatewayMode::LogOnly }
    }
}

/// Gives the policies the host that the user `named`, unless their file implies one.
pub fn name_host(named: Option<Host>, policies: &mut PolicySet, problems: &mut Problems) {
    match (named, policies.host) {
        (Some(named), Host::Cedar) => policies.host = named,
        (Some(Host::Cedar), Host::VerifiedPermissions) => {}
        (Some(named), implied) if named.name() != implied.name() => {
            let message = format!(
                "the host is named as `{}`, but the policies are in a file for `{}`",
                named.name(),
                implied.name()
            );
            let error = Diagnostic::new(Category::Fixture, Code::HostInvalid, message);
            problems.errors.push(error.help("leave the host out; the file implies it"));
        }
        _ => {}
    }
    refuse_templates(policies, problems);
}

fn refuse_templates(policies: &PolicySet, problems: &mut Problems) {
    if policies.host.has_templates() {
        return;
    }
    for statement in policies.statements.iter().filter(|it| !it.template.is_static()) {
        let effect = match policies.host {
            Host::Kubernetes => "drop all the policies of this `Policy`",
            _ => "refuse this",
        };
        let message = format!("`{}` has no templates, and would {effect}", policies.host.name());
        let error = Diagnostic::new(Category::Policies, Code::HostInvalid, message);
        let error = error.help("write an entity in place of the slot");
        problems.errors.push(error.quoting(&statement.source, statement.span.start));
    }
}
