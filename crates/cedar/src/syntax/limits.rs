//! Refuses Cedar text that would overwhelm the parser or the engine.

use precedent_base::input::{Category, Code, Diagnostic, Source, limits};

use super::tokens::tokens;

// The tiers of operators, from the loosest, and then what they work on.
const OR: usize = 0;
const AND: usize = 1;
const TIGHTER: usize = 2;
const OPERAND: usize = 3;

/// What is known of the expression inside one pair of brackets. Depths are upper bounds.
#[derive(Default)]
struct Level {
    /// For each tier, its operators since the last looser one.
    operators: [usize; 3],
    /// For each tier, the deepest finished expression of that tier.
    deepest: [usize; 4],
    /// The dots after the current `has`.
    path: usize,
    in_has: bool,
    /// How deep `is` tests are nested in the current operand, and in any so far.
    is_tests: usize,
    nested_is: usize,
}

impl Level {
    /// Ends the parts that bind tighter than `tier`.
    fn fold(&mut self, tier: usize) {
        for inner in (tier..OPERAND).rev() {
            let depth = std::mem::take(&mut self.operators[inner])
                + std::mem::take(&mut self.deepest[inner + 1]);
            self.deepest[inner] = self.deepest[inner].max(depth);
        }
        (self.path, self.in_has, self.is_tests) = (0, false, 0);
    }

    fn depth_so_far(&self) -> usize {
        (OR..OPERAND).rev().fold(self.deepest[OPERAND], |inner, tier| {
            (inner + self.operators[tier]).max(self.deepest[tier])
        })
    }
}

/// Refuses policy text, or one expression, that is past a limit.
pub(crate) fn check_policies(source: &Source) -> Result<(), Diagnostic> {
    refuse_wide_encoding(source, Category::Policies)?;
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    for (count, (span, token)) in tokens(&source.text, 0).enumerate() {
        match token {
            "(" | "[" | "{" => {
                level.operators[TIGHTER] += 1;
                outer.push(std::mem::take(&mut level));
            }
            ")" | "]" | "}" => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.deepest[OPERAND] = level.deepest[OPERAND].max(inner.depth_so_far());
                level.is_tests = level.is_tests.max(inner.nested_is);
            }
            "," | ";" => level.fold(OR),
            "||" | "if" | "when" | "unless" => {
                level.fold(AND);
                level.operators[OR] += 1;
            }
            "then" | "else" => level.fold(AND),
            "&&" => {
                level.fold(TIGHTER);
                level.operators[AND] += 1;
            }
            "." => {
                level.path += usize::from(level.in_has);
                level.operators[TIGHTER] += 1;
            }
            "is" | "has" | "in" | "like" | "!" | "-" | "+" | "*" | "==" | "!=" | "<" | "<="
            | ">" | ">=" => {
                level.is_tests += usize::from(token == "is");
                level.in_has = token == "has";
                level.operators[TIGHTER] += 1;
            }
            _ => {}
        }
        level.nested_is = level.nested_is.max(level.is_tests);
        let measures = [
            (count + 1, limits::CEDAR_TOKENS, "the file has more tokens"),
            (outer.len(), limits::BRACKET_DEPTH, "brackets are nested deeper"),
            (
                level.depth_so_far(),
                limits::EXPRESSION_DEPTH,
                "an expression has more levels of operators",
            ),
            (level.path + 1, limits::ATTRIBUTE_PATH, "the path after `has` has more parts"),
            (level.nested_is, limits::NESTED_IS, "`is` tests are nested deeper"),
        ];
        if let Some((_, limit, what)) =
            measures.iter().find(|(measured, limit, _)| measured > limit)
        {
            return Err(past_limit(Category::Policies, what, *limit).at(source.place(span.start)));
        }
    }
    Ok(())
}

pub(crate) fn check_schema(source: &Source) -> Result<(), Diagnostic> {
    refuse_wide_encoding(source, Category::Schema)?;
    // `entity A, B { … }` is read as two declarations, so what it holds counts twice.
    let (mut depth, mut declared_at, mut names, mut count) = (0usize, None, 1, 0);
    for (span, token) in tokens(&source.text, 0) {
        count += if declared_at.is_some_and(|level| depth > level) { names } else { 1 };
        match token {
            "entity" | "action" | "type" => declared_at = declared_at.or(Some(depth)),
            "," if declared_at == Some(depth) => names += 1,
            ";" => (declared_at, names) = (None, 1),
            "(" | "[" | "{" | "<" => depth += 1,
            ")" | "]" | "}" | ">" | ">=" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let refuse = |what, limit| {
            Err(past_limit(Category::Schema, what, limit).at(source.place(span.start)))
        };
        if depth > limits::SCHEMA_DEPTH {
            return refuse("types are nested deeper", limits::SCHEMA_DEPTH);
        }
        if count > limits::CEDAR_TOKENS {
            return refuse(
                "with a declaration for each name, the schema has more tokens",
                limits::CEDAR_TOKENS,
            );
        }
    }
    Ok(())
}

/// Cedar allows NUL inside strings, but no file starts with one.
fn refuse_wide_encoding(source: &Source, category: Category) -> Result<(), Diagnostic> {
    if source.text.chars().take(2).any(|letter| letter == '\0') && !source.text.starts_with('"') {
        let error =
            Diagnostic::new(category, Code::EncodingInvalid, "the file's encoding is not UTF-8");
        return Err(error.help("save it as UTF-8").at(source.place(0)));
    }
    Ok(())
}

pub fn past_limit(category: Category, what: &str, limit: usize) -> Diagnostic {
    Diagnostic::new(category, Code::LimitExceeded, format!("{what} than the limit of {limit}"))
}
