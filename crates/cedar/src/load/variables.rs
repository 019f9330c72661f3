//! A fixture's `variables`, which fill in `${name}` in policies, schemas and links.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use precedent_base::input::{Category, Code, Diagnostic, Part, Problems, Source, Span, limits};

pub use crate::engine::host::placeholders::placeholders;

/// The value of each name, and which of them have been asked for.
#[derive(Debug, Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    used: Mutex<BTreeSet<String>>,
}

impl Variables {
    pub fn new(values: BTreeMap<String, String>) -> Self {
        Self { values, used: Mutex::default() }
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let value = self.values.get(name)?;
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        Some(value)
    }

    pub(super) fn unused(&self) -> Vec<&str> {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        self.values.keys().filter(|name| !used.contains(*name)).map(String::as_str).collect()
    }

    /// The source with each name replaced. As in Terraform, `$${name}` is the text `${name}`.
    pub(super) fn fill(
        &self,
        source: &Arc<Source>,
        problems: &mut Problems,
    ) -> Option<Arc<Source>> {
        if self.values.is_empty() || !source.text.contains("${") {
            return Some(Arc::clone(source));
        }
        let (whole, mut filled, mut done) = (Part::whole(source), Part::default(), 0);
        let mut unknown = BTreeSet::new();
        for (span, name) in placeholders(&source.text) {
            if source.text[done..span.start].ends_with('$') {
                filled.push_slice(&whole, Span::new(done, span.start - 1));
                done = span.start;
            } else if let Some(value) = self.get(name.trim()) {
                filled.push_slice(&whole, Span::new(done, span.start));
                filled.push_text(value, span.start);
                done = span.end;
            } else if unknown.len() < limits::UNKNOWN_NAMES && unknown.insert(name) {
                problems.warnings.push(self.unknown(name).over(source, span));
            }
            if filled.text().len() > source.text.len() + limits::BUILT_TEXT_BYTES {
                problems.errors.push(too_much_text().over(source, span));
                return None;
            }
        }
        filled.push_slice(&whole, Span::new(done, source.text.len()));
        Some(filled.into_source(source, 0))
    }

    fn unknown(&self, name: &str) -> Diagnostic {
        let message = format!("`${{{name}}}` is not among the `variables`, so it stays as written");
        let mut warning = Diagnostic::warning(Category::Policies, Code::VariableUnknown, message);
        warning.suggest(name, self.values.keys());
        warning
    }
}

pub(super) fn too_much_text() -> Diagnostic {
    let limit = limits::BUILT_TEXT_BYTES >> 20;
    let message = format!("filling in names makes more text than the limit of {limit} MiB");
    Diagnostic::new(Category::Policies, Code::LimitExceeded, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_not_searched_for_names_and_places_stay() {
        let values = [("a".into(), "${b}\n\n".into()), ("b".into(), "B".into())];
        let variables = Variables::new(values.into());
        let source = Arc::new(Source::new("f", "${a} $${b} ${c}\nend ${".into()));
        let mut problems = Problems::new(Category::Policies);
        let filled = variables.fill(&source, &mut problems).unwrap();
        assert_eq!(filled.text, "${b}\n\n ${b} ${c}\nend ${");
        assert_eq!(filled.place(filled.text.find("end").unwrap()).line, 2);
        assert_eq!(variables.unused(), ["b"]);
        assert_eq!(problems.warnings.len(), 1);
    }
}
