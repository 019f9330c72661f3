//! Holds each fault to its example, and the readers to the official ones.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;

use cedar_policy::{
    Context, Entities, PolicyId, PolicySet, Request, Schema, SlotId, ValidationMode, Validator,
};
use cedar_policy_core::ast;
use serde_json::{Value as Json, json};

use super::examples::{Example, SCHEMA, example};
use super::{Link, ReadingFault, RequestParts, RequestValidation, Source};

/// What a reader made of an example, leaving out the wording of messages.
type Outcome = Result<BTreeSet<String>, Box<dyn Error>>;

#[derive(Clone, Copy, Debug)]
enum Reader<'a> {
    Official,
    With(&'a [ReadingFault]),
}

#[test]
fn each_reading_fault_and_no_other_changes_its_example() {
    for &fault in ReadingFault::ALL {
        let name = fault.name();
        let example = example(fault);
        let with = |faults| read(Reader::With(faults), &example).ok();
        let official = read(Reader::Official, &example).ok();
        let alone = [fault];
        let others: Vec<_> = ReadingFault::ALL.iter().copied().filter(|it| *it != fault).collect();
        assert_eq!(with(&[]), official, "{name}: with no fault");
        assert_ne!(with(&alone), official, "{name}: alone");
        assert_eq!(with(&others), official, "{name}: with every other fault");
        assert_eq!(with(ReadingFault::ALL), with(&alone), "{name}: with every fault");
    }
}

#[test]
fn policies_that_come_close_to_a_fault_are_read_and_judged_rightly() {
    let text = r#"
        // A "quote, 010 and @a in a comment.
        @a("/* \\x80 */") @b("\x7f \u{ffff}")
        permit(principal is User, action, resource)
        when { principal is User || principal is Bot }
        when { principal has age && principal.age > -9223372036854775807 }
        unless { principal has age || 0 < 100 };
        @a("again") permit(principal is User, action, resource) when { principal.age > 1 };
        permit(principal, action, resource) when { Robot::"a" is Robot };
    "#;
    let example = Example::Policies(text.to_owned());
    let official = read(Reader::Official, &example).unwrap();
    let invalid = ["policy0", "policy1", "policy2"].map(|id| official.contains(id));
    assert_eq!(invalid, [false, true, true]);
    assert_eq!(read(Reader::With(ReadingFault::ALL), &example).unwrap(), official);
}

#[test]
fn a_request_is_checked_only_when_validation_is_on() {
    let schema = SCHEMA.parse().unwrap();
    let parts = parts(r#"User::"b""#);
    assert!(super::request(&[], &parts, Some(&schema), RequestValidation::Off).is_ok());
    assert!(super::request(&[], &parts, Some(&schema), RequestValidation::On).is_err());
}

fn read(reader: Reader<'_>, example: &Example) -> Outcome {
    match example {
        Example::Policies(text) => policies(reader, Source::Cedar(text), &[]),
        Example::JsonPolicies(text) => policies(reader, Source::Json(text), &[]),
        Example::Link(template, principal, resource) => {
            let mut values = HashMap::from([(SlotId::principal(), principal.parse().unwrap())]);
            values.extend(resource.map(|uid| (SlotId::resource(), uid.parse().unwrap())));
            let (template_id, new_id) = (PolicyId::new("policy0"), PolicyId::new("link"));
            policies(reader, Source::Cedar(template), &[Link { template_id, new_id, values }])
        }
        Example::Entity(text, attributes, tags) => {
            entity(reader, Source::Cedar(text), attributes, tags)
        }
        Example::JsonSchema(text) => entity(reader, Source::Json(text), &json!({}), &json!({})),
        Example::Request(resource) => request(reader, parts(resource)),
    }
}

fn policies(reader: Reader<'_>, source: Source<'_>, links: &[Link]) -> Outcome {
    let schema: Schema = SCHEMA.parse().unwrap();
    let mut seen = BTreeSet::new();
    let mut set;
    if let Reader::With(faults) = reader {
        set = super::policies(faults, source, links)?;
        seen.extend(super::invalid_policies(faults, &set, &schema).unwrap().into_keys());
    } else {
        set = match source {
            Source::Cedar(text) => text.parse()?,
            Source::Json(text) => PolicySet::from_json_str(text)?,
        };
        for link in links.iter().cloned() {
            set.link(link.template_id, link.new_id, link.values)?;
        }
        let result = Validator::new(schema).validate(&set, ValidationMode::Strict);
        seen.extend(result.validation_errors().map(|error| error.policy_id().to_string()));
    }
    let tree: &ast::PolicySet = set.as_ref();
    seen.extend(tree.policies().map(ToString::to_string));
    Ok(seen)
}

fn entity(reader: Reader<'_>, source: Source<'_>, attributes: &Json, tags: &Json) -> Outcome {
    let uid = json!({ "type": "User", "id": "a" });
    let text = json!([{ "uid": uid, "attrs": attributes, "tags": tags, "parents": [] }]);
    let text = text.to_string();
    let entities = if let Reader::With(faults) = reader {
        super::entities(faults, &text, Some(&super::schema(faults, source)?))?
    } else {
        let schema = match source {
            Source::Cedar(text) => text.parse()?,
            Source::Json(text) => Schema::from_json_str(text)?,
        };
        Entities::from_json_str(&text, Some(&schema))?
    };
    Ok(entities.iter().map(|entity| entity.to_json_string().unwrap()).collect())
}

fn parts(resource: &str) -> RequestParts<'static> {
    RequestParts {
        principal: r#"User::"a""#.parse().unwrap(),
        action: r#"Action::"view""#.parse().unwrap(),
        resource: resource.parse().unwrap(),
        context: "{}",
    }
}

fn request(reader: Reader<'_>, parts: RequestParts<'_>) -> Outcome {
    let schema = SCHEMA.parse().unwrap();
    let request = if let Reader::With(faults) = reader {
        super::request(faults, &parts, Some(&schema), RequestValidation::On)?
    } else {
        let context = Context::from_json_str(parts.context, Some((&schema, &parts.action)))?;
        Request::new(parts.principal, parts.action, parts.resource, context, Some(&schema))?
    };
    Ok(BTreeSet::from([request.to_string()]))
}
