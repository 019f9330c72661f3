//! What `diff` must say of two versions, by brute force.

use std::borrow::Cow;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use serde_json::Value as Json;

use super::oracle::{Condition, Oracle};
use super::situation::{Entity, Link, Situation};
use super::version::{Links, Version};
use crate::project::items;

/// Two versions, and what both of them assume.
#[derive(Debug)]
pub struct Comparison {
    old: Oracle,
    new: Oracle,
    facts: Vec<Condition>,
    fixed: BTreeSet<String>,
    allows_unlisted_links: bool,
}

/// A situation that gains access, and one that loses it, if any was found.
#[derive(Debug, Default)]
pub struct Changes {
    pub gain: Option<Situation>,
    pub loss: Option<Situation>,
}

impl Comparison {
    pub fn new(old: &Version, new: &Version) -> Self {
        let mut fixed: BTreeSet<String> =
            old.entities.keys().chain(new.entities.keys()).cloned().collect();
        // An edited entity counts as fixed in each version, since its file may be deployed.
        let in_both_schemas = |version: &Version, uid: &str| {
            Some(new.visible_entity(uid, &old.visible_entity(uid, version.entities.get(uid)?)))
        };
        fixed.retain(|uid| match (old.assume.fixes(uid), new.assume.fixes(uid)) {
            (true, true) => true,
            (false, false) => in_both_schemas(old, uid) != in_both_schemas(new, uid),
            _ => old.listed(uid) != new.listed(uid),
        });
        let facts = old.assume.facts.intersection(&new.assume.facts);
        Self {
            old: Oracle::new(old),
            new: Oracle::new(new),
            facts: facts.map(|fact| Condition::new(fact)).collect(),
            fixed,
            allows_unlisted_links: [old, new]
                .iter()
                .any(|it| it.assume.links != Some(Links::Listed)),
        }
    }

    /// The comparison that is left when these causes are taken as made in the old version.
    pub fn accepting(&self, names: &[&str]) -> Self {
        let mut old = self.old.version.clone();
        for name in names {
            old.take(name, &self.new.version);
        }
        Self::new(&old, &self.new.version)
    }

    /// Tries the tests, and the situations that the assumptions allow.
    pub fn brute_force(&self, tests: &[Situation], situations: &[Situation]) -> Changes {
        let tests: Vec<Situation> = tests.iter().map(|test| self.with_stores(test)).collect();
        let mut changes = Changes::default();
        for situation in tests.iter().chain(situations) {
            let mut situation = Cow::Borrowed(situation);
            if !self.allows_unlisted_links && !situation.links.is_empty() {
                situation.to_mut().links.clear();
            }
            let found = match self.outcomes(&situation) {
                ("deny", "allow") => &mut changes.gain,
                ("allow", "deny") => &mut changes.loss,
                _ => continue,
            };
            if found.is_none() && self.meets_facts(&situation) {
                *found = Some(situation.into_owned());
            }
            if changes.gain.is_some() && changes.loss.is_some() {
                break;
            }
        }
        changes
    }

    /// Holds the document of `diff --fail-on widened` to what brute force found.
    pub fn check(&self, diff: &Json, tests: &[Situation], found: &Changes) -> TestCaseResult {
        prop_assert!(diff["isValid"] == true, "{diff}");
        let verdict = &diff["verdict"];
        let rules_out =
            |only: &str| verdict == "equivalent" || (verdict == only && diff["proved"] == true);
        if let Some(gain) = &found.gain {
            let is_caught = diff["isSuccess"] == false && !rules_out("narrowed");
            prop_assert!(is_caught, "false proof: a gain is ruled out: {gain:?}\n{diff}");
        }
        if let Some(loss) = &found.loss {
            prop_assert!(
                !rules_out("widened"),
                "false proof: a loss is ruled out: {loss:?}\n{diff}"
            );
        }
        let changes = items(&diff["changes"]);
        let lists = |after: &str| changes.iter().any(|change| change["after"] == after);
        let fits_changes = match (lists("allow"), lists("deny")) {
            (true, true) => verdict == "mixed",
            (true, false) => verdict == "widened",
            (false, true) => verdict == "narrowed",
            (false, false) => verdict == "equivalent" || verdict == "undecided",
        };
        prop_assert!(fits_changes, "the verdict is not that of the changes: {diff}");
        prop_assert!(!lists("allow") || diff["isSuccess"] == false, "a gain passes: {diff}");
        for change in changes {
            self.check_change(change, tests)?;
        }
        Ok(())
    }

    /// A listed change can happen in production, and has the decisions that it states.
    fn check_change(&self, change: &Json, tests: &[Situation]) -> TestCaseResult {
        let situation = self.described(change, tests);
        let oracles = [&self.old, &self.new];
        // Production may not load an edited entity file. Only what both versions fix is then as listed.
        let mut assumed = self.fixed.clone();
        assumed.retain(|uid| oracles.iter().all(|it| it.version.assume.fixes(uid)));
        let shows_change = |fixed: &&BTreeSet<String>| {
            let [before, after] = oracles.map(|oracle| {
                let seen = seen_by(oracle, &situation, fixed);
                oracle.can_load(&seen).then(|| oracle.outcome(&seen))
            });
            before != after
                && change["before"].as_str() == before
                && change["after"].as_str() == after
        };
        let fixed = [&self.fixed, &assumed].into_iter().find(shows_change);
        prop_assert!(fixed.is_some(), "Cedar does not decide as this says: {change}");
        for oracle in oracles {
            let fit = oracle.validate(&seen_by(oracle, &situation, fixed.unwrap()));
            prop_assert!(fit.is_ok(), "{change} breaks a schema: {fit:?}");
        }
        // A change that the user's own data shows counts even if it breaks a fact.
        let is_users = change["source"] == "test" || change["source"] == "entities";
        prop_assert!(is_users || self.meets_facts(&situation), "{change} breaks a fact");
        let has_links = !situation.links.is_empty();
        prop_assert!(self.allows_unlisted_links || !has_links, "{change} needs an unlisted link");
        let stored = self.with_stores(&Situation::default()).entities;
        let is_fixed_by_both = |uid: &&String| {
            self.old.version.assume.fixes(uid) && self.new.version.assume.fixes(uid)
        };
        for uid in self.fixed.iter().filter(is_fixed_by_both) {
            let is_as_listed = situation.entities.get(uid) == stored.get(uid);
            prop_assert!(is_as_listed || !stored.contains_key(uid), "{change} alters {uid}");
        }
        Ok(())
    }

    fn described(&self, change: &Json, tests: &[Situation]) -> Situation {
        let test = |key: &str| change[key].as_str().map(|id| &tests[id.parse::<usize>().unwrap()]);
        let mut situation = self.with_stores(test("test").unwrap_or(&Situation::default()));
        if let Some(test) = test("test").or(test("contextOf")) {
            situation.context = self.new.version.visible_context(&test.action, &test.context);
        }
        let text = |value: &Json| value.as_str().map(str::to_owned);
        situation.principal = text(&change["principal"]).unwrap();
        situation.action = text(&change["action"]).unwrap();
        situation.resource = text(&change["resource"]).unwrap();
        for fact in items(&change["with"]) {
            situation.lay_over(fact.as_str().unwrap());
        }
        for link in change["links"].as_array().into_iter().flatten() {
            situation.links.push(Link {
                template: text(&link["template"]).unwrap(),
                principal: text(&link["principal"]),
                resource: text(&link["resource"]),
            });
        }
        situation
    }

    /// A test on the new entity file, and on what only the old schema has of the old one.
    fn with_stores(&self, test: &Situation) -> Situation {
        let (old, new) = (&self.old.version, &self.new.version);
        let mut situation = new.with_store(test);
        for (uid, entity) in &mut situation.entities {
            *entity = new.visible_entity(uid, entity);
            let Some(earlier) = old.entities.get(uid) else { continue };
            let Entity { attrs, tags, parents } = old.visible_entity(uid, earlier);
            let shared = new.visible_entity(uid, earlier);
            entity.attrs.extend(attrs.into_iter().filter(|it| !shared.attrs.contains_key(&it.0)));
            entity.tags.extend(tags.into_iter().filter(|it| !shared.tags.contains_key(&it.0)));
            entity.parents.extend(parents.difference(&shared.parents).cloned());
        }
        situation
    }

    fn outcomes(&self, situation: &Situation) -> (&'static str, &'static str) {
        let outcome = |oracle: &Oracle| oracle.outcome(&seen_by(oracle, situation, &self.fixed));
        (outcome(&self.old), outcome(&self.new))
    }

    /// A fact applies where it type-checks, so never to an action that no schema declares.
    fn meets_facts(&self, situation: &Situation) -> bool {
        let declares = |it: &Oracle| it.version.declared_actions().contains(&&*situation.action);
        if !declares(&self.old) && !declares(&self.new) {
            return true;
        }
        self.facts.iter().all(|fact| self.new.evaluate(fact, situation) == Some(true))
    }
}

/// The situation with the fixed entities as one version lists them.
fn seen_by<'s>(
    oracle: &Oracle,
    situation: &'s Situation,
    fixed: &BTreeSet<String>,
) -> Cow<'s, Situation> {
    let mut seen = Cow::Borrowed(situation);
    for uid in fixed {
        match oracle.version.entities.get(uid) {
            Some(entity) => seen.to_mut().entities.insert(uid.clone(), entity.clone()),
            None => seen.to_mut().entities.remove(uid),
        };
    }
    seen
}
