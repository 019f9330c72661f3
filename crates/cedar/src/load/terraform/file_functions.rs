//! Terraform's functions that read files.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use globset::GlobBuilder;
use precedent_base::input::{Category, Excerpt, ReadError, Source, Span, limits, paths};

use super::state::{Evaluator, Scope};
use super::value::{Cause, Failure, Outcome, Text, Value, invalid, unsupported};

impl Evaluator<'_> {
    /// `None` if the function is not one of these.
    pub(crate) fn call_on_files(
        &mut self,
        name: &str,
        arguments: &[Value],
        scope: &Scope,
    ) -> Option<Outcome> {
        Some(match (name, arguments) {
            ("file", [path]) => self.file(path),
            ("fileexists", [path]) => {
                self.path(path).map(|it| Value::Bool(self.files.is_file(&it)))
            }
            ("fileset", [folder, pattern]) => self.fileset(folder, pattern),
            ("templatefile", [path, values]) => self.templatefile(path, values, scope),
            // Paths stay relative, so that no result depends on where the project is checked out.
            ("abspath", [path]) => Ok(path.clone()),
            _ => return None,
        })
    }

    /// Terraform runs in the root module's folder.
    fn path(&self, written: &Value) -> Outcome<PathBuf> {
        Ok(self.files.beside(&self.configuration.root.join("main.tf"), &written.known_text()?))
    }

    fn read(&mut self, path: &Value) -> Outcome<Arc<Source>> {
        let path = self.path(path)?;
        // An input that is among these is not read by itself, and a folder may be this very module.
        if self.files.is_file(&path) {
            self.read_files.insert(path.clone());
        }
        match self.files.read(&path) {
            Ok(source) => self.spend(source.text.len()).map(|()| source),
            Err(ReadError::NotFound) => {
                invalid(format!("`{}` does not exist", paths::short(&path)))
            }
            Err(error) => unsupported(error.about(Category::Policies, &path).message.clone()),
        }
    }

    pub fn file(&mut self, path: &Value) -> Outcome {
        let source = self.read(path)?;
        Ok(Value::Text(Text { text: (*source.text).into(), origin: Some(whole(&source)) }))
    }

    fn fileset(&mut self, folder: &Value, pattern: &Value) -> Outcome {
        let pattern = pattern.known_text()?;
        let pattern = pattern.trim_start_matches("./");
        let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build();
        let Some(glob) = glob.ok().filter(|_| pattern.len() <= limits::GLOB_BYTES) else {
            return unsupported("the pattern of this `fileset` cannot be read");
        };
        // Only the folder that the pattern starts with is searched. It may lie above `folder`.
        let plain = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
        let start = &plain[..plain.rfind('/').map_or(0, |slash| slash + 1)];
        let searched = self.path(&Value::text(format!("{}/{start}", folder.known_text()?)))?;
        if !self.files.is_folder(&searched) {
            return Value::set([]);
        }
        let is_deep = pattern[start.len()..].contains('/') || pattern.contains("**");
        let found = self.files.below(&searched, |_| is_deep);
        let found = found.or_else(|error| unsupported(error.message.clone()))?;
        let names = found.iter().map(|file| format!("{start}{}", paths::relative(file, &searched)));
        let matcher = glob.compile_matcher();
        Value::set(names.filter(|name| matcher.is_match(name)).map(Value::text))
    }

    fn templatefile(&mut self, path: &Value, values: &Value, outer: &Scope) -> Outcome {
        let source = self.read(path)?;
        if source.text.len() > limits::HCL_BYTES {
            let limit = limits::HCL_BYTES >> 20;
            let message = format!("the template is larger than the limit of {limit} MiB");
            return Err(Cause::PastLimit(message).into());
        }
        let template = hcl_edit::parser::parse_template(&source.text).map_err(|error| {
            let offset = error.location().offset();
            Failure {
                cause: Cause::Unsupported(format!("invalid template: {}", error.message())),
                at: Some(Excerpt { source: Arc::clone(&source), span: Span::new(offset, offset) }),
                within: None,
            }
        })?;
        let inputs = Rc::new(self.inputs.clone());
        let mut scope = Scope::new(outer.module, &source);
        for (name, value) in values.entries()? {
            scope.bound.push(((**name).into(), value.clone(), Rc::clone(&inputs)));
        }
        self.template(&template, whole(&source), &scope)
    }
}

fn whole(source: &Arc<Source>) -> Excerpt {
    Excerpt { source: Arc::clone(source), span: Span::new(0, source.text.len()) }
}
