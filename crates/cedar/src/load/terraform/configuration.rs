//! Parses the folders of a Terraform configuration: the root module, and the local ones it calls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use precedent_base::input::{
    Category, Code, Diagnostic, Excerpt, Files, Source, Span, limits, paths,
};

use crate::syntax::limits::past_limit;

/// The modules by their folders.
#[derive(Debug)]
pub struct Configuration {
    pub root: PathBuf,
    pub(crate) modules: BTreeMap<PathBuf, Module>,
    /// The files of values that Terraform loads by itself. A later one wins.
    pub values: Vec<File>,
    /// The files of values that only `-var-file` loads.
    pub(crate) other_values: Vec<File>,
}

/// The `.tf` files of one folder.
#[derive(Debug)]
pub struct Module {
    pub folder: PathBuf,
    pub files: Vec<File>,
}

/// A parsed file.
#[derive(Debug)]
pub struct File {
    pub source: Arc<Source>,
    pub body: Body,
}

/// A block with the file that it is written in.
#[derive(Clone, Copy, Debug)]
pub struct Declaration<'c> {
    pub source: &'c Arc<Source>,
    pub block: &'c Block,
}

pub fn is_terraform(path: &Path) -> bool {
    paths::ends_with(path, &[".tf"]) && !paths::is_hidden(path)
}

impl Configuration {
    pub fn load(files: &Files, root: &Path) -> Result<Self, Diagnostic> {
        let mut modules = BTreeMap::new();
        let mut pending = vec![root.to_owned()];
        while let Some(folder) = pending.pop() {
            if modules.contains_key(&folder) {
                continue;
            }
            if modules.len() == limits::TERRAFORM_MODULES {
                let what = "there are more local modules";
                let error = past_limit(Category::Policies, what, limits::TERRAFORM_MODULES);
                return Err(error.in_file(root));
            }
            let module = Module::load(files, &folder)?;
            for call in module.blocks("module") {
                match call.local_folder(files) {
                    Some(called) if !files.is_folder(&called) => {
                        return Err(missing(call, &called));
                    }
                    called => pending.extend(called),
                }
            }
            modules.insert(folder, module);
        }
        let (mut values, mut other_values) = (Vec::new(), Vec::new());
        for path in files.below(root, paths::is_searched)? {
            if !paths::ends_with(&path, &[".tfvars", ".tfvars.json"]) || paths::is_hidden(&path) {
                continue;
            }
            let name = paths::relative(&path, root);
            let is_automatic =
                name.starts_with("terraform.tfvars") || name.contains(".auto.tfvars");
            if is_automatic && !name.contains('/') {
                values.push(File::load(files, &path)?);
            } else if let Ok(file) = File::load(files, &path) {
                other_values.push(file);
            }
        }
        values.sort_by_key(|file| paths::relative(&file.source.path, root).contains(".auto."));
        Ok(Self { root: root.to_owned(), modules, values, other_values })
    }
}

fn missing(call: Declaration<'_>, folder: &Path) -> Diagnostic {
    let message = format!("the module's folder `{}` does not exist", paths::short(folder));
    Diagnostic::new(Category::Policies, Code::FileNotFound, message).at(call.excerpt().place())
}

impl Module {
    fn load(files: &Files, folder: &Path) -> Result<Self, Diagnostic> {
        let mut parsed = Vec::new();
        for path in files.below(folder, |_| false)? {
            let name = paths::relative(&path, folder);
            let is_override = name == "override.tf" || name.ends_with("_override.tf");
            if is_override || paths::ends_with(&path, &[".tf.json", ".tofu", ".tofu.json"]) {
                refuse_unless_settings(files, &path)?;
            } else if is_terraform(&path) {
                parsed.push(File::load(files, &path)?);
            }
        }
        Ok(Self { folder: folder.to_owned(), files: parsed })
    }

    /// The top-level blocks of one kind, such as `resource`.
    pub fn blocks<'c>(&'c self, kind: &'c str) -> impl Iterator<Item = Declaration<'c>> {
        self.files.iter().flat_map(move |file| {
            file.body.get_blocks(kind).map(|block| Declaration { source: &file.source, block })
        })
    }
}

/// Files that we do not merge into the module may only configure backends and providers.
fn refuse_unless_settings(files: &Files, path: &Path) -> Result<(), Diagnostic> {
    let source = files.load(path, Category::Policies)?;
    let mut words = source.text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    if !words.any(|word| ["resource", "locals", "variable", "module", "output"].contains(&word)) {
        return Ok(());
    }
    let message = "this file may change the policies, and only plain `.tf` files are read";
    let error = Diagnostic::new(Category::Policies, Code::HostUnresolved, message);
    Err(error.in_file(path).help("move what it declares into a `.tf` file that overrides nothing"))
}

impl File {
    fn load(files: &Files, path: &Path) -> Result<Self, Diagnostic> {
        let source = files.load(path, Category::Policies)?;
        let refuse = |code, message: String, offset| {
            Diagnostic::new(Category::Policies, code, message).at(source.place(offset))
        };
        if source.text.len() > limits::HCL_BYTES {
            let limit = limits::HCL_BYTES >> 20;
            let message = format!("the file is larger than the limit of {limit} MiB");
            return Err(refuse(Code::LimitExceeded, message, 0));
        }
        // HCL's objects can be written as JSON is.
        let parsed = if paths::is_json(path) {
            hcl_edit::parser::parse_expr(source.text.trim_end()).map(attributes)
        } else {
            hcl_edit::parser::parse_body(&source.text)
        };
        match parsed {
            Ok(body) => Ok(Self { source, body }),
            Err(error) => {
                let message = format!("invalid HCL: {}", error.message());
                Err(refuse(Code::HostInvalid, message, error.location().offset()))
            }
        }
    }
}

fn attributes(object: Expression) -> Body {
    let mut body = Body::new();
    for (key, value) in object.as_object().into_iter().flatten() {
        let name = key.as_expr().and_then(Expression::as_str).map(hcl_edit::Ident::try_new);
        if let Some(Ok(name)) = name {
            body.push(hcl_edit::structure::Attribute::new(name, value.expr().clone()));
        }
    }
    body
}

impl<'c> Declaration<'c> {
    /// Empty if the block has no such label.
    pub fn label(self, index: usize) -> &'c str {
        self.block.labels.get(index).map_or("", |label| label.as_str())
    }

    pub fn argument(self, name: &str) -> Option<&'c Expression> {
        self.block.body.get_attribute(name).map(|attribute| &attribute.value)
    }

    pub fn excerpt(self) -> Excerpt {
        excerpt(self.source, self.block)
    }

    /// The folder of the module that a `module` block calls, unless it has to be downloaded.
    pub(crate) fn local_folder(self, files: &Files) -> Option<PathBuf> {
        let source = self.argument("source")?.as_str()?;
        let is_local = source.starts_with("./") || source.starts_with("../");
        is_local.then(|| files.beside(&self.source.path, source))
    }
}

pub fn excerpt(source: &Arc<Source>, syntax: &impl hcl_edit::Span) -> Excerpt {
    let range = syntax.span().unwrap_or_default();
    Excerpt { source: Arc::clone(source), span: Span::new(range.start, range.end) }
}
