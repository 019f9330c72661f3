//! For each fault, a small input that shows it.

use serde_json::{Value as Json, json};

use super::catalogue::ReadingFault;

/// The schema of every example that has none of its own.
pub const SCHEMA: &str = r#"
    entity User { age?: Long } tags User;
    entity Bot { model: String };
    entity Color enum ["red"];
    action view appliesTo { principal: [User, Bot], resource: Color };
"#;

#[derive(Debug)]
pub enum Example {
    /// Text to read and validate.
    Policies(String),
    JsonPolicies(String),
    /// A template, and the `?principal` and `?resource` of a link to it.
    Link(&'static str, &'static str, Option<&'static str>),
    /// A schema, and the attributes and tags of `User::"a"`.
    Entity(&'static str, Json, Json),
    /// A JSON schema, to be used on a `User::"a"` with no attributes.
    JsonSchema(String),
    /// The resource of a request.
    Request(&'static str),
}

const ALLOW: &str = "permit(principal, action, resource);";
const TEMPLATE: &str = "permit(principal == ?principal, action, resource);";

pub fn example(fault: ReadingFault) -> Example {
    use ReadingFault::*;
    match fault {
        CommentRunsPastCarriageReturn => Example::Policies(format!("// all\r{ALLOW}")),
        BlockCommentsAccepted => Example::Policies(format!("/* all */ {ALLOW}")),
        LeadingZeroIsOctal => when("010 == 10"),
        LeastIntegerRefused => when("-9223372036854775808 < 0"),
        HighHexEscapeAccepted => when(r#""\xe9" == "é""#),
        UnicodeEscapeCutTo16Bits => when(r#""\u{1F600}" == "\\xe9 /* // */ 010""#),
        AnnotationNeedsValue => Example::Policies(format!("@a {ALLOW}")),
        RepeatedAnnotationAccepted => Example::Policies(format!(r#"@a("1") @a("2") {ALLOW}"#)),
        JsonLiteralStarIsWildcard => json_when(
            &json!({ "like": { "left": { "Value": "ab" }, "pattern": [{ "Literal": "a*" }] } }),
        ),
        JsonIsDropsIn => json_when(&json!({ "is": {
            "left": { "Var": "principal" }, "entity_type": "User", "in": { "Var": "resource" },
        } })),
        SlotAfterIsRefused => Example::Link(
            "permit(principal is User in ?principal, action, resource);",
            r#"User::"a""#,
            None,
        ),
        LinkIgnoresExtraSlot => Example::Link(TEMPLATE, r#"User::"a""#, Some(r#"Color::"red""#)),

        SchemaKeywordRefusedAsAttribute => schema("entity User { type?: Long };"),
        SchemaListTrailingCommaRefused => schema("entity User in [User,];"),
        SharedDeclarationAppliesToFirstName => schema("entity Bot, User, App { age: Long };"),
        JsonAttributesOptionalByDefault => {
            let shape = json!({ "type": "Record", "attributes": { "age": { "type": "Long" } } });
            let namespace = json!({ "entityTypes": { "User": { "shape": shape } }, "actions": {} });
            Example::JsonSchema(json!({ "": namespace }).to_string())
        }
        EntityTypeHidesCommonType => Example::Entity(
            "type Age = Long; entity Age; entity User { age: Age };",
            json!({ "age": 1 }),
            json!({}),
        ),
        ParentTypeNotSoughtAtTopLevel => schema("entity User; namespace N { entity A in User; }"),
        ActionMayBeItsOwnParent => schema("entity User; action view in view;"),
        UndeclaredAttributeDropped => Example::Entity(SCHEMA, json!({ "height": 1 }), json!({})),
        TagsReadWithoutSchema => {
            Example::Entity(SCHEMA, json!({}), json!({ "boss": { "type": "User", "id": "b" } }))
        }
        RequestEnumIdUnchecked => Example::Request(r#"Color::"blue""#),

        ValidatorAllowsEmptySet => when("[].isEmpty()"),
        ValidatorSkipsExtensionLiterals => when(r#"ip("x").isIpv4()"#),
        ValidatorSkipsLinks => Example::Link(TEMPLATE, r#"Robot::"a""#, None),
        ValidatorSkipsTypeAfterIs => when("principal is Robot"),
        ValidatorTrustsGuardInOr => user("when { principal has age || principal.age > 1 }"),
        ValidatorForgetsGuardBetweenClauses => {
            user("when { principal has age } when { principal.age > 1 }")
        }
        ValidatorIsDoesNotNarrow => when(r#"principal is Bot && principal.model == "a""#),
        ValidatorRefusesInapplicableScope => {
            Example::Policies("permit(principal is Color, action, resource);".to_owned())
        }
    }
}

fn when(condition: &str) -> Example {
    Example::Policies(format!("permit(principal, action, resource) when {{ {condition} }};"))
}

fn user(clauses: &str) -> Example {
    Example::Policies(format!("permit(principal is User, action, resource) {clauses};"))
}

fn json_when(body: &Json) -> Example {
    let all = json!({ "op": "All" });
    let policy = json!({
        "effect": "permit", "principal": all, "action": all, "resource": all,
        "conditions": [{ "kind": "when", "body": body }],
    });
    let set = json!({ "staticPolicies": { "a": policy }, "templates": {}, "templateLinks": [] });
    Example::JsonPolicies(set.to_string())
}

fn schema(text: &'static str) -> Example {
    Example::Entity(text, json!({}), json!({}))
}
