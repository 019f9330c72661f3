//! Cedar's two grammars, to tell which of their productions a text uses. Only the official parsers
//! say whether it is accepted.
//!
//! A rule's alternatives are tried in order. Like Cedar's own, the grammar of policies has
//! productions that are there only to be refused with a good message.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use precedent_base::input::Span;
use precedent_cedar::syntax::tokens::tokens;

pub(super) static POLICY: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(include_str!("grammar/policy.txt")));
pub(super) static SCHEMA: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(include_str!("grammar/schema.txt")));

pub(super) const RESERVED: [&str; 10] =
    ["true", "false", "if", "then", "else", "in", "is", "like", "has", "__cedar"];

/// Rules, the first of which is for a whole file.
#[derive(Debug)]
pub(super) struct Grammar {
    rules: Vec<Vec<Alternative>>,
    pub(super) productions: Vec<Production>,
}

/// An alternative of a rule, or one number of times that an optional part of it occurs.
#[derive(Debug)]
pub(super) struct Production {
    pub(super) rule: &'static str,
    pub(super) name: String,
}

/// One way to write a rule.
#[derive(Debug)]
struct Alternative {
    items: Vec<Item>,
    production: usize,
}

/// A symbol, and how often it may occur.
#[derive(Debug)]
struct Item {
    symbol: Symbol,
    least: usize,
    most: usize,
    /// The production for `least` times. Those for more follow it.
    production: Option<usize>,
}

/// A token, a class of tokens or a rule.
#[derive(Clone, Copy, Debug)]
enum Symbol {
    Token(&'static str),
    Identifier,
    String,
    Number,
    Rule(usize),
}

/// Matches tokens against a grammar, and lists the productions that they use.
struct Parser<'a> {
    grammar: &'a Grammar,
    tokens: &'a [&'a str],
    used: Vec<usize>,
    /// The alternatives that failed partway, each with its start. Without this cache the work
    /// doubles at each level of `if (if (…))`, since `if` can also be a name.
    dead_ends: BTreeSet<(usize, usize)>,
}

impl Grammar {
    fn new(text: &'static str) -> Self {
        let lines: Vec<_> = text.lines().filter_map(|line| line.split_once(" = ")).collect();
        let names: Vec<&str> = lines.iter().map(|(name, _)| *name).collect();
        let mut grammar = Self { rules: Vec::new(), productions: Vec::new() };
        for (rule, body) in lines {
            let alternatives = body.split(" | ").map(|it| grammar.alternative(rule, it, &names));
            let alternatives = alternatives.collect();
            grammar.rules.push(alternatives);
        }
        grammar
    }

    fn alternative(
        &mut self,
        rule: &'static str,
        text: &'static str,
        names: &[&str],
    ) -> Alternative {
        let mut alternative = Alternative { items: Vec::new(), production: self.productions.len() };
        self.productions.push(Production { rule, name: format!("{rule} = {text}") });
        for word in text.split(' ') {
            let bare = word.trim_end_matches(['?', '*', '+']);
            let (least, most, counts): (_, _, &[&str]) = match &word[bare.len()..] {
                "?" => (0, 1, &["no", "one"]),
                "*" => (0, usize::MAX, &["no", "one", "several"]),
                "+" => (1, usize::MAX, &["one", "several"]),
                _ => (1, 1, &[]),
            };
            let production = if counts.is_empty() { None } else { Some(self.productions.len()) };
            for count in counts {
                let name = format!("{rule} = {text}, with {count} {bare}");
                self.productions.push(Production { rule, name });
            }
            let symbol = match (bare, names.iter().position(|name| *name == bare)) {
                (_, Some(rule)) => Symbol::Rule(rule),
                ("IDENT", _) => Symbol::Identifier,
                ("STR", _) => Symbol::String,
                ("NUM", _) => Symbol::Number,
                _ => Symbol::Token(bare.trim_matches('\'')),
            };
            alternative.items.push(Item { symbol, least, most, production });
        }
        alternative
    }

    /// Indexes into `productions`. Empty if the tokens do not match the grammar.
    pub(super) fn used_by(&self, tokens: &[&str]) -> BTreeSet<usize> {
        let mut parser =
            Parser { grammar: self, tokens, used: Vec::new(), dead_ends: BTreeSet::new() };
        if parser.symbol(Symbol::Rule(0), 0) != Some(tokens.len()) {
            return BTreeSet::new();
        }
        let mut is_used = vec![false; self.productions.len()];
        for production in parser.used {
            is_used[production] = true;
        }
        (0..is_used.len()).filter(|production| is_used[*production]).collect()
    }
}

impl Parser<'_> {
    /// Where the symbol ends, if it starts at this token.
    fn symbol(&mut self, symbol: Symbol, at: usize) -> Option<usize> {
        let token = self.tokens.get(at).copied().unwrap_or_default();
        let fits = match symbol {
            Symbol::Rule(rule) => {
                let grammar = self.grammar;
                return grammar.rules[rule].iter().find_map(|it| self.alternative(it, at));
            }
            Symbol::Token(text) => token == text,
            Symbol::Identifier => is_word(token),
            Symbol::String => token.starts_with('"'),
            Symbol::Number => token.as_bytes().first().is_some_and(u8::is_ascii_digit),
        };
        if fits { Some(at + 1) } else { None }
    }

    fn alternative(&mut self, alternative: &Alternative, start: usize) -> Option<usize> {
        if self.dead_ends.contains(&(alternative.production, start)) {
            return None;
        }
        let (before, mut at) = (self.used.len(), start);
        for item in &alternative.items {
            let mut count = 0;
            while count < item.most
                && let Some(next) = self.symbol(item.symbol, at)
            {
                at = next;
                count += 1;
            }
            if count < item.least {
                self.used.truncate(before);
                if at > start {
                    self.dead_ends.insert((alternative.production, start));
                }
                return None;
            }
            if let Some(first) = item.production {
                self.used.push(first + count.min(2) - item.least);
            }
        }
        self.used.push(alternative.production);
        Some(at)
    }
}

pub(super) fn words(text: &str) -> Vec<&str> {
    tokens(text, 0).map(|(_, word)| word).collect()
}

/// The white space and comments before each token, and after the last. A gap may be empty.
pub(super) fn gaps(text: &str) -> Vec<Span> {
    let (mut gaps, mut end) = (Vec::new(), 0);
    for (span, _) in tokens(text, 0) {
        gaps.push(Span::new(end, span.start));
        end = span.end;
    }
    gaps.push(Span::new(end, text.len()));
    gaps
}

pub(super) fn is_word(token: &str) -> bool {
    token.as_bytes().first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn used(grammar: &Grammar, text: &str) -> Vec<String> {
        let used = grammar.used_by(&text.split(' ').collect::<Vec<_>>());
        used.into_iter().map(|it| grammar.productions[it].name.clone()).collect()
    }

    #[test]
    fn an_optional_part_counts_as_it_is_written() {
        let trailing = "Scope = Variable NextVariable* ','?, with one ','".to_owned();
        assert!(used(&POLICY, "permit ( principal , action , resource , ) ;").contains(&trailing));
        let plain = used(&POLICY, "permit ( principal , action , resource ) ;");
        assert!(!plain.is_empty() && !plain.contains(&trailing));
    }

    #[test]
    fn an_alternative_that_fails_leaves_nothing_behind() {
        assert!(used(&SCHEMA, "entity A ;").iter().all(|name| !name.starts_with("EnumEntity")));
        assert!(used(&SCHEMA, "entity A in [ B , , ] ;").is_empty());
    }

    #[test]
    fn nested_calls_of_if_do_not_double_the_work() {
        let calls = format!("{}true{}", "if ( ".repeat(40), " )".repeat(40));
        assert!(!used(&POLICY, &format!("permit ( ) when {{ {calls} }} ;")).is_empty());
    }
}
