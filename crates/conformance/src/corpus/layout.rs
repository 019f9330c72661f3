//! The files that a test is kept in. They are named by a hash of what they hold.

use std::path::Path;

use precedent_base::input::{Category, Document, Files, paths};
use precedent_base::model::{FileInfo, Language, Suite};
use precedent_cedar::engine::Project;
use precedent_cedar::formats::integration;
use precedent_cedar::formats::reading::ReadingFile;
use precedent_cedar::formats::written::{Format, Request, Test, Text};
use precedent_cedar::syntax::notation::Notation;
use serde_json::{Value as Json, json};

pub(super) const UPSTREAM_FOLDER: &str = "corpus-tests";
pub(super) const READING_FOLDER: &str = "reading-tests";

/// A path from the corpus's top, and the bytes there.
pub(super) type Member = (String, Vec<u8>);

/// The test's own file first.
pub(super) fn files(test: &Test) -> Vec<Member> {
    match test.format {
        Format::Upstream => upstream_files(test),
        Format::Reading => reading_files(test),
    }
}

/// The path of the test's own file, which its ids start with.
pub(crate) fn path_of(test: &Test) -> String {
    files(test).swap_remove(0).0
}

/// The test as `precedent test` would load it from a corpus.
pub(crate) fn suite_of(test: &Test) -> Option<Suite<Project>> {
    let top = paths::absolute(Path::new("corpus"));
    let members: Vec<_> = files(test).into_iter().map(|(name, it)| (top.join(name), it)).collect();
    let path = members[0].0.clone();
    let files = Files::in_memory(&top, members.into_iter().collect());
    let document = Document::json(&files.read(&path).ok()?, Category::Fixture).ok()?;
    integration::load(&files, &document, None, &mut FileInfo::new(&path, Language::Cedar)).ok()
}

fn hash(text: &str) -> String {
    sha1_smol::Sha1::from(text).digest().to_string()
}

fn upstream_files(test: &Test) -> Vec<Member> {
    let with_json_context = |request: &Request| {
        let context: Json = serde_json::from_str(&request.context).unwrap_or_default();
        json!(request.clone().with_context(context))
    };
    let requests: Json = test.requests.iter().map(with_json_context).collect();
    let schema = test.schema.clone().unwrap_or(Text::cedar(""));
    let parts = [&*test.policies.text, &schema.text, &test.entities, &requests.to_string()];
    let stem = format!("{UPSTREAM_FOLDER}/{}", hash(&parts.join("\0")));
    let file = |text: &Text, cedar: &str, json: &str| -> Member {
        let ending = if text.notation == Notation::Json { json } else { cedar };
        (format!("{stem}.{ending}"), text.text.as_bytes().into())
    };
    let policy_file = file(&test.policies, "cedar", "policies.json");
    let schema_file = file(&schema, "cedarschema", "schema.json");
    let entity_file: Member = (format!("{stem}.entities.json"), test.entities.as_bytes().into());
    let mut own =
        json!({ "policies": policy_file.0, "entities": entity_file.0, "schema": schema_file.0 });
    for (key, text) in [("policyFormat", &test.policies), ("schemaFormat", &schema)] {
        if text.notation == Notation::Json {
            own[key] = "json".into();
        }
    }
    own["shouldValidate"] = test.should_validate.into();
    own["requests"] = requests;
    let own_file = (format!("{stem}.json"), format!("{own:#}\n").into());
    vec![own_file, policy_file, schema_file, entity_file]
}

/// Most reading tests differ in one file, and share the others.
fn reading_files(test: &Test) -> Vec<Member> {
    let mut files = Vec::new();
    let own = ReadingFile::new(test, |text, ending| {
        let name = format!("{}.{ending}", hash(text));
        files.push((format!("{READING_FOLDER}/{name}"), text.as_bytes().into()));
        name
    });
    let own = serde_json::to_string_pretty(&own).unwrap_or_default() + "\n";
    files.insert(0, (format!("{READING_FOLDER}/{}.json", hash(&own)), own.into()));
    files
}
