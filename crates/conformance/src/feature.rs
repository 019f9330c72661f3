//! The parts of Cedar that an engine may lack, and whether a message needs them.

use serde_json::Value as Json;

use crate::grammar::words;

/// A value of `--unsupported`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Templates,
    JsonPolicies,
    JsonSchemas,
    Tags,
    Enums,
    Decimal,
    Ip,
    Datetime,
}

/// The extensions' types, constructors and methods.
const DECIMAL: &str = "decimal lessThan lessThanOrEqual greaterThan greaterThanOrEqual";
const IP: &str = "ip ipaddr isIpv4 isIpv6 isLoopback isMulticast isInRange";
const DATETIME: &str = "datetime duration offset durationSince toDate toTime toMilliseconds \
    toSeconds toMinutes toHours toDays";

impl Feature {
    pub const ALL: [Self; 8] = [
        Self::Templates,
        Self::JsonPolicies,
        Self::JsonSchemas,
        Self::Tags,
        Self::Enums,
        Self::Decimal,
        Self::Ip,
        Self::Datetime,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Templates => "templates",
            Self::JsonPolicies => "json-policies",
            Self::JsonSchemas => "json-schemas",
            Self::Tags => "tags",
            Self::Enums => "enums",
            Self::Decimal => "decimal",
            Self::Ip => "ip",
            Self::Datetime => "datetime",
        }
    }

    /// The summary's words before the number of tests that are not sent.
    pub(super) fn unchecked(self) -> &'static str {
        match self {
            Self::Templates => "the engine does not support templates, which leaves out",
            Self::JsonPolicies => "the engine does not support JSON policies, which leaves out",
            Self::JsonSchemas => "the engine does not support JSON schemas, which leaves out",
            Self::Tags => "the engine does not support tags, which leaves out",
            Self::Enums => "the engine does not support enumerated entity types, which leaves out",
            Self::Decimal => "the engine does not support `decimal`, which leaves out",
            Self::Ip => "the engine does not support `ip`, which leaves out",
            Self::Datetime => "the engine does not support `datetime`, which leaves out",
        }
    }
}

/// The first of the features that a message of either protocol needs.
pub(super) fn first_needed(features: &[Feature], message: &str) -> Option<Feature> {
    if features.is_empty() {
        return None;
    }
    let content = Content::of(&serde_json::from_str(message).unwrap_or_default());
    features.iter().copied().find(|feature| content.needs(*feature))
}

/// Policies or a schema. Damaged JSON is null: an engine needs no feature to refuse it.
enum File {
    Cedar(String),
    Json(Json),
}

/// What a message holds, without the differences between the protocols.
struct Content {
    policies: Vec<File>,
    has_links: bool,
    schema: Option<File>,
    entities: Json,
    contexts: Json,
}

impl Content {
    fn of(message: &Json) -> Self {
        let is_written = message["protocol"] == 2;
        let data = |json: &Json| match json.as_str() {
            Some(text) => serde_json::from_str(text).unwrap_or_default(),
            None => json.clone(),
        };
        let file = |json: &Json| match (json.as_str(), json["text"].as_str()) {
            (Some(text), _) => File::Cedar(text.to_owned()),
            (_, Some(text)) if json["format"] == "cedar" => File::Cedar(text.to_owned()),
            _ if is_written => File::Json(data(&json["text"])),
            _ => File::Json(json.clone()),
        };
        let (policies, schema) = (&message["policies"], &message["schema"]);
        Self {
            policies: if is_written {
                vec![file(policies)]
            } else {
                items(policies).map(file).collect()
            },
            has_links: has_items(&message["links"]),
            schema: if schema.is_null() { None } else { Some(file(schema)) },
            entities: data(&message["entities"]),
            contexts: items(&message["requests"]).map(|it| data(&it["context"])).collect(),
        }
    }

    fn needs(&self, feature: Feature) -> bool {
        let is_json = |file: &File| matches!(file, File::Json(_));
        match feature {
            Feature::Templates => self.has_links || self.policies.iter().any(has_template),
            Feature::JsonPolicies => self.policies.iter().any(is_json),
            Feature::JsonSchemas => self.schema.iter().any(is_json),
            Feature::Tags => {
                self.calls("hasTag getTag")
                    || self.declares("tags")
                    || items(&self.entities).any(|entity| has_items(&entity["tags"]))
            }
            Feature::Enums => self.declares("enum"),
            Feature::Decimal => self.uses_extension(DECIMAL),
            Feature::Ip => self.uses_extension(IP),
            Feature::Datetime => self.uses_extension(DATETIME),
        }
    }

    /// Whether a policy calls one of these functions.
    fn calls(&self, names: &str) -> bool {
        self.policies.iter().any(|file| match file {
            File::Cedar(text) => has_pair(text, |word, next| is_among(word, names) && next == "("),
            File::Json(json) => has_field(json, &|key, value| {
                let has_operands = value.is_array() || !value["left"].is_null();
                is_among(key, names) && has_operands || names_function(key, value, names)
            }),
        })
    }

    /// Whether an entity type of the schema has this keyword.
    fn declares(&self, keyword: &str) -> bool {
        self.schema.iter().any(|file| match file {
            File::Cedar(text) => has_pair(text, |word, next| {
                word == keyword && !is_among(next, ": :: ? , ; = in ] } >")
            }),
            File::Json(json) => items(json)
                .flat_map(|namespace| items(&namespace["entityTypes"]))
                .any(|declaration| !declaration[keyword].is_null()),
        })
    }

    fn uses_extension(&self, names: &str) -> bool {
        let is_in_schema = self.schema.iter().any(|file| match file {
            File::Cedar(text) => {
                has_pair(text, |word, next| is_among(word, names) && is_among(next, ", ; } >"))
            }
            File::Json(json) => has_field(json, &|key, value| {
                let name = value.as_str().unwrap_or_default().trim_start_matches("__cedar::");
                is_among(key, "name type") && is_among(name, names)
            }),
        });
        let is_in = |data| has_field(data, &|key, value| names_function(key, value, names));
        is_in_schema || self.calls(names) || is_in(&self.entities) || is_in(&self.contexts)
    }
}

fn has_template(policies: &File) -> bool {
    match policies {
        File::Cedar(text) => has_pair(text, |word, _| word == "?"),
        File::Json(json) => has_items(&json["templates"]) || has_items(&json["templateLinks"]),
    }
}

fn names_function(key: &str, value: &Json, names: &str) -> bool {
    key == "fn" && value.as_str().is_some_and(|name| is_among(name, names))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

/// Whether some token, and the one after it, pass the test.
fn has_pair(text: &str, test: impl Fn(&str, &str) -> bool) -> bool {
    words(text).windows(2).any(|pair| test(pair[0], pair[1]))
}

/// Whether some key at any depth, and its value, pass the test.
fn has_field(json: &Json, test: &dyn Fn(&str, &Json) -> bool) -> bool {
    json.as_object().into_iter().flatten().any(|(key, value)| test(key, value))
        || items(json).any(|item| has_field(item, test))
}

/// The members of a list, or the values of an object.
fn items(json: &Json) -> impl Iterator<Item = &Json> {
    let values = json.as_object().into_iter().flat_map(|fields| fields.values());
    json.as_array().into_iter().flatten().chain(values)
}

fn has_items(json: &Json) -> bool {
    items(json).next().is_some()
}
