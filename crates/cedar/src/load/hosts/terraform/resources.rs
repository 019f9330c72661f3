//! Finds the resources of a Terraform configuration that have to do with Cedar.

use std::path::Path;

use precedent_base::input::{Category, Code, Diagnostic, Excerpt};

use crate::load::terraform::configuration::{Configuration, Declaration};
use crate::load::terraform::state::{Evaluator, Inputs, Instance, name_of};
use crate::load::terraform::value::{
    Cause, Failure, Outcome, Value, settable_name, starts_policy, with_placeholders, written,
};

/// What a resource's type makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The `awscc` provider's store may hold the schema.
    Store,
    Schema,
    Policy,
    Template,
    IdentitySource,
    AgentCoreEngine,
    AgentCorePolicy,
    Gateway,
    Target,
}

/// One instance of a resource.
pub struct Resource<'c> {
    pub kind: Kind,
    pub(crate) instance: Instance<'c>,
    /// The input variables that decide whether it exists.
    pub inputs: Inputs,
}

/// What a configuration declares.
#[derive(Default)]
pub struct Found<'c> {
    pub resources: Vec<Resource<'c>>,
    /// The blocks whose instances cannot be worked out. A module has no kind.
    pub failed: Vec<(Option<Kind>, Declaration<'c>, Failure)>,
    /// The blocks that `count` or `for_each` gives no instance.
    pub left_out: Vec<Declaration<'c>>,
    /// Downloaded modules and scripts that may create policies, by address.
    pub unread: Vec<(String, Declaration<'c>)>,
}

impl Kind {
    pub fn of(type_name: &str) -> Option<Self> {
        let name = type_name.strip_prefix("aws_").or(type_name.strip_prefix("awscc_"))?;
        Some(match name {
            "verifiedpermissions_policy_store" => Self::Store,
            "verifiedpermissions_schema" => Self::Schema,
            "verifiedpermissions_policy" => Self::Policy,
            "verifiedpermissions_policy_template" => Self::Template,
            "verifiedpermissions_identity_source" => Self::IdentitySource,
            "bedrockagentcore_policy_engine" => Self::AgentCoreEngine,
            "bedrockagentcore_policy" => Self::AgentCorePolicy,
            "bedrockagentcore_gateway" => Self::Gateway,
            "bedrockagentcore_gateway_target" => Self::Target,
            _ => return None,
        })
    }

    pub fn is_policy(self) -> bool {
        matches!(self, Self::Policy | Self::Template | Self::AgentCorePolicy)
    }
}

/// Whether a module, or one that it calls, has a resource that passes a test.
pub fn declares(evaluator: &Evaluator<'_>, folder: &Path, test: fn(Kind) -> bool) -> bool {
    let Configuration { modules, .. } = evaluator.configuration;
    let (mut pending, mut seen) = (vec![folder.to_owned()], foldhash::HashSet::default());
    while let Some(folder) = pending.pop() {
        let module = &modules[&folder];
        if module.blocks("resource").any(|it| Kind::of(it.label(0)).is_some_and(test)) {
            return true;
        }
        let called = module.blocks("module").filter_map(|call| call.local_folder(evaluator.files));
        pending.extend(called.filter(|folder| seen.insert(folder.clone())));
    }
    false
}

impl<'c> Found<'c> {
    pub fn new(evaluator: &mut Evaluator<'c>) -> Self {
        let mut found = Self::default();
        found.add_module(evaluator, 0, &Inputs::new());
        found
    }

    /// `outer` are the inputs that decide whether the module is called.
    fn add_module(&mut self, evaluator: &mut Evaluator<'c>, index: usize, outer: &Inputs) {
        let module = evaluator.modules[index].module;
        for declaration in module.blocks("resource").chain(module.blocks("module")) {
            let is_call = declaration.block.ident.as_str() == "module";
            let kind = Kind::of(declaration.label(0)).filter(|_| !is_call);
            let called = declaration.local_folder(evaluator.files).filter(|_| is_call);
            let name = name_of(declaration);
            if kind.is_none()
                && !called.as_ref().is_some_and(|it| declares(evaluator, it, |_| true))
            {
                if called.is_none() && may_create_policies(declaration) {
                    self.unread
                        .push((format!("{}{name}", evaluator.modules[index].prefix), declaration));
                }
                continue;
            }
            let has_policies = kind.is_some_and(Kind::is_policy)
                || called.is_some_and(|it| declares(evaluator, &it, Kind::is_policy));
            let (made, mut inputs) = evaluator.tracking(|evaluator| evaluator.named(index, &name));
            inputs.extend(outer.iter().cloned());
            let instances = match made.and_then(|made| instances(&made)) {
                Ok(instances) => instances,
                Err(failure) => {
                    let kind = if is_call && !has_policies { Some(Kind::Target) } else { kind };
                    self.failed.push((kind, declaration, failure));
                    continue;
                }
            };
            if instances.is_empty() && has_policies {
                self.left_out.push(declaration);
            }
            for instance in instances {
                let instance = evaluator.instances[instance].clone();
                if let Some(kind) = kind {
                    self.resources.push(Resource { kind, instance, inputs: inputs.clone() });
                } else if let Some(called) = instance.called {
                    let added = evaluator.nested(|evaluator| {
                        self.add_module(evaluator, called, &inputs);
                        Ok(())
                    });
                    self.failed.extend(added.err().map(|failure| (None, declaration, failure)));
                }
            }
        }
    }
}

fn instances(made: &Value) -> Outcome<Vec<usize>> {
    let index =
        |value: &Value| if let Value::Instance(index) = value { Some(*index) } else { None };
    match index(made) {
        Some(only) => Ok(vec![only]),
        None => Ok(made.pairs()?.iter().filter_map(|(_, value)| index(value)).collect()),
    }
}

fn may_create_policies(declaration: Declaration<'_>) -> bool {
    let runs_anything = [
        "null_resource",
        "terraform_data",
        "aws_cloudformation_stack",
        "aws_cloudcontrolapi_resource",
        "aws_lambda_invocation",
    ];
    let text = written(&declaration.excerpt()).to_lowercase().replace('-', "_");
    if declaration.block.ident.as_str() == "module" {
        let source = declaration.argument("source").and_then(|it| it.as_str()).unwrap_or_default();
        return ["verified", "agentcore"].iter().any(|word| source.contains(word))
            || ["policy_store_id", "policy_engine_id"]
                .iter()
                .any(|it| declaration.argument(it).is_some())
            || starts_policy(&text);
    }
    let words = ["cedar", "policy_store", "policy_engine", "policystore", "policyengine"];
    runs_anything.contains(&declaration.label(0)) && words.iter().any(|word| text.contains(word))
}

impl<'c> Resource<'c> {
    /// Some of its arguments and blocks.
    pub fn arguments(&self, names: &[&str], evaluator: &mut Evaluator<'c>) -> Value {
        let (body, scope) = (&self.instance.declaration.block.body, &self.instance.scope);
        evaluator.body(body, &|name| names.contains(&name), scope).unwrap_or_else(Value::Failed)
    }

    /// Its address without the types, such as `auth.team.red`.
    pub fn id(&self, evaluator: &Evaluator<'c>) -> String {
        let Instance { declaration, key, scope, .. } = &self.instance;
        let modules = evaluator.modules[scope.module].prefix.replace("module.", "");
        let key = key.as_ref().map(|key| format!(".{key}")).unwrap_or_default();
        format!("{modules}{}{key}", declaration.label(1))
    }

    /// Whether a text, such as `${aws_x.y.id}`, names one of its attributes.
    pub(crate) fn is_named_by(&self, text: &str) -> bool {
        text.contains(&format!("${{{}.", self.instance.address))
    }

    pub fn excerpt(&self) -> Excerpt {
        self.instance.declaration.excerpt()
    }
}

/// The value at a path of arguments and blocks. `None` if there is none, or it is null.
pub fn at(value: &Value, path: &[&str]) -> Outcome<Option<Value>> {
    let mut value = value.checked()?;
    for key in path {
        if let Value::List(blocks) = &value {
            value = blocks.first().map_or(Ok(Value::Null), Value::checked)?;
        }
        if !matches!(value, Value::Null) {
            value = value.entries()?.get(*key).map_or(Ok(Value::Null), Value::checked)?;
        }
    }
    let is_absent = matches!(value, Value::Null) || value.items().is_ok_and(<[Value]>::is_empty);
    Ok(if is_absent { None } else { Some(value) })
}

/// The text at a path, with `${name}` for what is unknown.
pub fn text_at(value: &Value, path: &[&str]) -> Outcome<Option<String>> {
    at(value, path)?.map(|value| Ok(with_placeholders(&value.to_text()?.text))).transpose()
}

/// `what` could not be worked out. `at` is its place, if the failure has none.
pub fn describe(failure: &Failure, what: &str, at: &Excerpt, category: Category) -> Diagnostic {
    let set = |name: &str| format!("set `{}` under the fixture's `variables`", settable_name(name));
    let elsewise = || match &failure.within {
        Some(name) => set(name),
        None => "move the expression into a local, and set that under the fixture's `variables`"
            .to_owned(),
    };
    let (code, reason, help) = match &failure.cause {
        Cause::Unknown(name) => {
            let reason = format!("only a deployment knows `{}`", settable_name(name));
            (Code::HostUnresolved, reason, Some(set(name)))
        }
        Cause::Unsupported(reason) => (Code::HostUnresolved, reason.clone(), Some(elsewise())),
        Cause::Invalid(reason) => (
            Code::HostInvalid,
            reason.clone(),
            failure.within.as_deref().map(|name| format!("correct it, or {}", set(name))),
        ),
        Cause::PastLimit(reason) => (Code::LimitExceeded, reason.clone(), None),
    };
    let place = failure.at.as_ref().filter(|it| it.source.path.is_absolute()).unwrap_or(at).place();
    let mut error =
        Diagnostic::new(category, code, format!("{what} cannot be worked out: {reason}"));
    error.help = help;
    error.at(place)
}
