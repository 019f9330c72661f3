//! The state of evaluating one configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use hcl_edit::expr::Expression;
use precedent_base::input::{Excerpt, Files, Source, limits};

use super::configuration::{Configuration, Declaration, Module};
use super::value::{Cause, Outcome, Value};
use crate::load::variables::Variables;

/// Evaluates only what is asked for, so the rest of a configuration can use anything.
pub struct Evaluator<'c> {
    pub files: &'c Files,
    pub configuration: &'c Configuration,
    pub variables: &'c Variables,
    /// The root module comes first.
    pub(crate) modules: Vec<ModuleInstance<'c>>,
    pub instances: Vec<Instance<'c>>,
    /// By full address. `None` while it is being evaluated.
    pub named: HashMap<String, Option<(Outcome, Inputs)>>,
    /// What the expression under evaluation has read so far.
    pub inputs: Inputs,
    /// The alternatives that input variables choose between, by module and expression.
    pub choices: BTreeMap<String, Choice>,
    /// The blocks that give values only a deployment knows, by address.
    pub sources: BTreeMap<String, Excerpt>,
    /// The files that functions have read.
    pub(crate) read_files: BTreeSet<PathBuf>,
    depth: usize,
    spent: usize,
}

/// The root module's variables that a value depends on, with the definitions on the way to them.
/// Another deployment may give those variables other values.
pub type Inputs = BTreeSet<Rc<str>>;

/// A place where the value of an input variable decides what is used.
#[derive(Debug)]
pub struct Choice {
    pub at: Excerpt,
    pub inputs: Inputs,
    /// The content of each alternative, or `None` once it has been used.
    pub unused: BTreeMap<String, Option<BTreeSet<String>>>,
}

/// A module, as one call of it.
pub struct ModuleInstance<'c> {
    pub module: &'c Module,
    /// Such as `module.auth.`, and empty for the root.
    pub prefix: String,
    /// The instance that calls it.
    pub call: Option<usize>,
    pub locals: HashMap<&'c str, (&'c Arc<Source>, &'c Expression)>,
    /// By names such as `var.env`, `output.arn`, `module.auth`, `data.a.b` and `aws_iam_role.ops`.
    pub blocks: HashMap<String, Declaration<'c>>,
}

/// One of the things that a `resource`, `data` or `module` block makes.
#[derive(Clone)]
pub struct Instance<'c> {
    pub declaration: Declaration<'c>,
    pub address: String,
    /// Its key under `for_each` or `count`.
    pub key: Option<String>,
    /// The scope of its arguments.
    pub scope: Scope,
    /// The module that it calls, if that is local.
    pub called: Option<usize>,
}

/// Where an expression is evaluated.
#[derive(Clone)]
pub struct Scope {
    pub module: usize,
    pub source: Arc<Source>,
    /// The names that `for`, `for_each` and the like introduce. A later one hides an earlier one.
    pub bound: Vec<(Rc<str>, Value, Rc<Inputs>)>,
}

impl Scope {
    pub fn new(module: usize, source: &Arc<Source>) -> Self {
        Self { module, source: Arc::clone(source), bound: Vec::new() }
    }

    pub fn with(&self, name: &str, value: Value, inputs: &Rc<Inputs>) -> Self {
        let mut scope = self.clone();
        scope.bound.push((name.into(), value, Rc::clone(inputs)));
        scope
    }
}

impl<'c> Evaluator<'c> {
    pub fn new(
        files: &'c Files,
        configuration: &'c Configuration,
        variables: &'c Variables,
    ) -> Self {
        let root = &configuration.modules[&configuration.root];
        Self {
            files,
            configuration,
            variables,
            modules: vec![ModuleInstance::new(root, String::new(), None)],
            instances: Vec::new(),
            named: HashMap::default(),
            inputs: Inputs::new(),
            choices: BTreeMap::new(),
            sources: BTreeMap::new(),
            read_files: BTreeSet::new(),
            depth: 0,
            spent: 0,
        }
    }

    /// Runs a step, and also returns the inputs that it read.
    pub(crate) fn tracking<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (T, Inputs) {
        let outer = std::mem::take(&mut self.inputs);
        let result = step(self);
        let read = std::mem::replace(&mut self.inputs, outer);
        self.inputs.extend(read.iter().cloned());
        (result, read)
    }

    /// Runs a step one level deeper.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        const COST_OF_A_STEP: usize = 32;
        self.spend(COST_OF_A_STEP + self.inputs.len())?;
        if self.depth == limits::TERRAFORM_DEPTH {
            let limit = limits::TERRAFORM_DEPTH;
            let message = format!("expressions lead deeper than the limit of {limit} levels");
            return Err(Cause::PastLimit(message).into());
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    pub fn spend(&mut self, bytes: usize) -> Outcome<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent <= limits::TERRAFORM_BYTES {
            return Ok(());
        }
        let limit = limits::TERRAFORM_BYTES >> 20;
        Err(Cause::PastLimit(format!("expressions make more than the limit of {limit} MiB")).into())
    }

    /// The record of a choice. `what` tells it from the others in its module.
    pub fn choice(
        &mut self,
        scope: &Scope,
        what: &str,
        at: Excerpt,
        inputs: Inputs,
    ) -> &mut Choice {
        let what: Vec<&str> = what.split_whitespace().collect();
        let key = format!("{}{}", self.modules[scope.module].prefix, what.join(" "));
        let blank = Choice { at, inputs: Inputs::new(), unused: BTreeMap::new() };
        let choice = self.choices.entry(key).or_insert(blank);
        choice.inputs.extend(inputs);
        choice
    }
}

impl Choice {
    pub fn used(&mut self, alternative: String) {
        self.unused.insert(alternative, None);
    }

    pub(crate) fn passed_over(&mut self, alternative: String, content: String) {
        if let Some(earlier) = self.unused.entry(alternative).or_insert(Some(BTreeSet::new())) {
            earlier.insert(content);
        }
    }
}

impl<'c> ModuleInstance<'c> {
    pub fn new(module: &'c Module, prefix: String, call: Option<usize>) -> Self {
        let (mut locals, mut blocks) = (HashMap::default(), HashMap::default());
        for file in &module.files {
            for block in file.body.blocks() {
                let declaration = Declaration { source: &file.source, block };
                if block.ident.as_str() != "locals" {
                    blocks.insert(name_of(declaration), declaration);
                    continue;
                }
                for local in block.body.attributes() {
                    locals.insert(local.key.as_str(), (&file.source, &local.value));
                }
            }
        }
        Self { module, prefix, call, locals, blocks }
    }
}

/// How expressions of the same module refer to a block.
pub fn name_of(declaration: Declaration<'_>) -> String {
    let [first, second] = [0, 1].map(|index| declaration.label(index));
    match declaration.block.ident.as_str() {
        "resource" => format!("{first}.{second}"),
        "variable" => format!("var.{first}"),
        kind @ ("data" | "ephemeral") => format!("{kind}.{first}.{second}"),
        kind => format!("{kind}.{first}"),
    }
}
