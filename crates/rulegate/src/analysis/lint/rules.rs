//! The registry of the rules for manifests. The numbered ones, and their levels, are RuleGate's own.

use precedent_base::input::Code;
use precedent_base::model::{Level, Rule};

/// In order of harm.
pub static RULES: &[Rule] = &[
    super::missing_check::RULE,
    Rule {
        code: Code::NotAllowsMissing,
        level: Level::Advice,
        summary: "A `not` allows the request when the attribute under it is missing or misspelt",
        fix: "Use the opposite operator, or also require `exists`",
    },
    Rule {
        code: Code::RgLint008,
        level: Level::Warning,
        summary: "`notEqual`, `notIn`, `notExists`, `isNotNull` or `isNotEmpty` stands under an `any`, where it may let nearly everyone in",
        fix: "Move it into an `all`",
    },
    Rule {
        code: Code::RgLint002,
        level: Level::Error,
        summary: "An `all` has a requirement and its `not`, or wants one attribute equal to two values",
        fix: "Remove one of the two",
    },
    Rule {
        code: Code::RgLint006,
        level: Level::Error,
        summary: "Two requirements have the same id",
        fix: "Rename one",
    },
    Rule {
        code: Code::RgLint003,
        level: Level::Warning,
        summary: "An `all` inside an `any`, or the reverse, adds nothing, because one of its children also stands beside it",
        fix: "Remove the inner group",
    },
    Rule {
        code: Code::RgLint001,
        level: Level::Warning,
        summary: "An `all` or an `any` has the same child twice",
        fix: "Remove one",
    },
    Rule {
        code: Code::RgLint007,
        level: Level::Warning,
        summary: "A requirement has the id of a policy",
        fix: "Rename one",
    },
    Rule {
        code: Code::RgLint005,
        level: Level::Warning,
        summary: "A group has one child or stands in a group of its kind, or a group or a `not` stands directly under `not`",
        fix: "Flatten it",
    },
    Rule {
        code: Code::RgLint004,
        level: Level::Warning,
        summary: "A requirement is nested more than 8 deep",
        fix: "Flatten it",
    },
    Rule {
        code: Code::RgLint009,
        level: Level::Warning,
        summary: "A policy has more than 32 requirements, groups included",
        fix: "Simplify it",
    },
];
