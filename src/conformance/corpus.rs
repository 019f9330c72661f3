//! A corpus on disk, in the layout of Cedar's own. `docs/engines.md` describes it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::{Compression, write::GzEncoder};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::cedar::engine::project::Project;
use crate::cedar::formats::integration;
use crate::cedar::syntax::notation::Notation;
use crate::input::{Category, Code, Diagnostic, Document, ErrorList, Files, Source, paths};
use crate::model::{Case, FileInfo, Language, Suite};
use crate::system::write;

const FOLDER: &str = "corpus-tests";
/// Neither JSON nor named in hexadecimal, so that upstream's runners pass it over.
const PROVENANCE: &str = "provenance.yaml";
const FORMAT_VERSION: u32 = 1;

/// An integration test together with the text of the files that it names.
#[derive(Clone)]
pub(crate) struct Test {
    pub(crate) policies: Text,
    pub(super) schema: Text,
    pub(super) entities: Arc<str>,
    pub(super) should_validate: bool,
    pub(super) requests: Vec<Request>,
}

#[derive(Clone)]
pub(crate) struct Text {
    pub(crate) text: Arc<str>,
    pub(super) notation: Notation,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Request {
    pub(super) description: String,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub(super) principal: Json,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub(super) action: Json,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub(super) resource: Json,
    pub(super) context: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) validate_request: Option<bool>,
    pub(super) decision: String,
    pub(super) reason: Vec<String>,
    pub(super) errors: Vec<String>,
}

/// A test that was read, with the path that its ids start with.
pub(crate) struct Stored {
    pub(super) name: String,
    pub(super) test: Test,
}

/// Whether stored expectations must be those of the built-in Cedar.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Answers {
    MustHold,
    Unchecked,
}

/// What a command that writes a corpus has done.
pub(crate) struct Saved {
    pub(crate) path: PathBuf,
    pub(crate) tests: usize,
    pub(crate) requests: usize,
    pub(crate) behaviours: usize,
    /// How many tests were generated or read, to choose these from.
    pub(crate) considered: usize,
    pub(crate) was_cancelled: bool,
}

impl Text {
    pub(super) fn cedar(text: impl Into<Arc<str>>) -> Self {
        Self { text: text.into(), notation: Notation::Cedar }
    }
}

impl Test {
    /// The test's own file first. They are named by a hash of what they hold.
    pub(super) fn files(&self) -> [(String, Vec<u8>); 4] {
        let requests = json!(self.requests);
        let parts =
            [&*self.policies.text, &self.schema.text, &self.entities, &requests.to_string()];
        let stem = format!("{FOLDER}/{}", sha1_smol::Sha1::from(parts.join("\0")).digest());
        let name = |text: &Text, cedar: &str, json: &str| {
            format!("{stem}.{}", if text.notation == Notation::Json { json } else { cedar })
        };
        let policies = name(&self.policies, "cedar", "policies.json");
        let schema = name(&self.schema, "cedarschema", "schema.json");
        let entities = format!("{stem}.entities.json");
        let mut test = json!({ "policies": policies, "entities": entities, "schema": schema });
        for (key, text) in [("policyFormat", &self.policies), ("schemaFormat", &self.schema)] {
            if text.notation == Notation::Json {
                test[key] = "json".into();
            }
        }
        test["shouldValidate"] = self.should_validate.into();
        test["requests"] = requests;
        [
            (format!("{stem}.json"), format!("{test:#}\n").into()),
            (policies, self.policies.text.as_bytes().into()),
            (schema, self.schema.text.as_bytes().into()),
            (entities, self.entities.as_bytes().into()),
        ]
    }

    pub(super) fn size(&self) -> usize {
        self.policies.text.len() + self.schema.text.len() + self.entities.len()
    }

    /// The test as `precedent test` would load it from a corpus.
    pub(super) fn suite(&self) -> Option<Suite<Project>> {
        let top = paths::absolute(Path::new("corpus"));
        let members = self.files().map(|(name, bytes)| (top.join(name), bytes));
        let path = members[0].0.clone();
        let files = Files::in_memory(&top, members.into());
        let document = Document::json(&files.read(&path).ok()?, Category::Fixture).ok()?;
        integration::load(&files, &document, None, &mut FileInfo::new(&path, Language::Cedar)).ok()
    }
}

/// All tests of a folder or an archive, in the order of their paths. There is at least one.
pub(super) fn read(path: &Path, answers: Answers) -> Result<Vec<Stored>, ErrorList> {
    let files = if path.is_dir() { Files::disk() } else { Files::archive(path)? };
    let mut listed = files.below(path, paths::is_searched)?;
    listed.retain(|file| paths::is_json(file) && !paths::is_litter(file));
    let read: Vec<_> = listed.par_iter().map(|file| read_test(&files, file, answers)).collect();
    let (mut tests, mut errors) = (Vec::new(), Vec::new());
    for result in read {
        match result {
            Ok(test) => tests.extend(test),
            Err(more) => errors.extend(more),
        }
    }
    ErrorList::check(errors)?;
    if tests.is_empty() {
        let message = format!("`{}` holds no Cedar integration test", paths::short(path));
        return Err(Diagnostic::new(Category::Selection, Code::NoTests, message)
            .in_file(path)
            .into());
    }
    Ok(tests)
}

fn read_test(files: &Files, path: &Path, answers: Answers) -> Result<Option<Stored>, ErrorList> {
    let text =
        |path: &Path| files.look_into(path).map_err(|error| error.about(Category::Fixture, path));
    let source: Arc<Source> = text(path)?;
    if !integration::may_be_test(files, &source) {
        return Ok(None);
    }
    let document = Document::json(&source, Category::Fixture)?;
    if !integration::is_test(&document) {
        return Ok(None);
    }
    files.note_input(path);
    let suite =
        integration::load(files, &document, None, &mut FileInfo::new(path, Language::Cedar))?;
    let fails = |(index, case): &(usize, &Case)| {
        case.expect.mismatch(&integration::answer(&suite, *index)).is_some()
    };
    if answers == Answers::MustHold
        && let Some((_, case)) = suite.cases.iter().enumerate().find(fails)
    {
        let error = Diagnostic::new(
            Category::Fixture,
            Code::TestsFail,
            format!("`{}` fails on the built-in Cedar", case.id),
        );
        return Err(error.help("`precedent test` shows why").at(source.place(case.offset)).into());
    }
    let layout = integration::layout(files, &document, None)?;
    let named = |(path, notation): &(PathBuf, Notation)| {
        text(path).map(|it| Text { text: it.text.as_str().into(), notation: *notation })
    };
    let unreadable = |_| {
        Diagnostic::new(Category::Fixture, Code::ValueInvalid, "Cedar cannot read these requests")
            .in_file(path)
    };
    let requests = document.root().get("requests").map_or("", |list| list.source_text());
    let test = Test {
        policies: named(&layout.policies)?,
        schema: named(&layout.schema)?,
        entities: text(&layout.entities)?.text.as_str().into(),
        should_validate: document
            .root()
            .get("shouldValidate")
            .is_some_and(|it| it.raw_text() == "true"),
        requests: serde_json::from_str(requests).map_err(unreadable)?,
    };
    Ok(Some(Stored { name: paths::relative(path, &layout.root), test }))
}

/// Refuses a path that holds anything but a corpus, since writing replaces all of it.
pub(super) fn check_replaceable(path: &Path) -> Result<(), Diagnostic> {
    let refuse = |what: String| {
        let message = format!("`{}` is not replaced, because {what}", paths::short(path));
        let error = Diagnostic::new(Category::Output, Code::NotACorpus, message).in_file(path);
        error.help("give `--out` a new folder, or a new `.tar.gz`")
    };
    let files = match (path.exists(), paths::is_archive(path)) {
        (false, _) => return Ok(()),
        (true, true) if path.is_file() => {
            Files::archive(path).map_err(|error| refuse(error.message.clone()))?
        }
        (true, false) if path.is_dir() => Files::disk(),
        _ => return Err(refuse("it is neither a corpus folder nor a corpus archive".into())),
    };
    let is_ours = |file: &PathBuf| {
        let name = paths::relative(file, &path.join(FOLDER));
        let is_test_file = |(stem, ending): (&str, &str)| {
            let endings =
                ["json", "cedar", "cedarschema", "entities.json", "policies.json", "schema.json"];
            stem.bytes().all(|byte| byte.is_ascii_hexdigit()) && endings.contains(&ending)
        };
        name == PROVENANCE || name.split_once('.').is_some_and(is_test_file)
    };
    match files.below(path, |_| true)?.iter().find(|file| !is_ours(file)) {
        Some(other) => Err(refuse(format!(
            "it holds `{}`, which is no part of a corpus",
            paths::relative(other, path)
        ))),
        None => Ok(()),
    }
}

/// Writes all of the corpus or nothing. `settings` are YAML values that say how it was made.
pub(super) fn write(
    path: &Path,
    tests: &[Test],
    settings: &[(&str, String)],
) -> Result<(), Diagnostic> {
    check_replaceable(path)?;
    let versions = [
        ("formatVersion", FORMAT_VERSION.to_string()),
        ("precedent", env!("CARGO_PKG_VERSION").to_owned()),
        ("cedar", cedar_policy::get_sdk_version().to_string()),
    ];
    let provenance: String =
        versions.iter().chain(settings).map(|(key, value)| format!("{key}: {value}\n")).collect();
    let mut files: Vec<_> = tests.par_iter().flat_map_iter(Test::files).collect();
    files.push((format!("{FOLDER}/{PROVENANCE}"), provenance.into()));
    files.sort();
    files.dedup();
    let written = match paths::is_archive(path) {
        true => pack(&files).and_then(|archive| write::replace(path, &archive)),
        false => write::replace_folder(path, &files),
    };
    written.map_err(|error| Diagnostic::write_failed(path, &error))
}

/// Without times or owners, so that the same tests give the same bytes.
fn pack(files: &[(String, Vec<u8>)]) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (name, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, name, &bytes[..])?;
    }
    archive.into_inner()?.finish()
}

impl Saved {
    pub(super) fn new(path: &Path, tests: &[Test], behaviours: usize, considered: usize) -> Self {
        let requests = tests.iter().map(|test| test.requests.len()).sum();
        Self {
            path: path.to_owned(),
            tests: tests.len(),
            requests,
            behaviours,
            considered,
            was_cancelled: false,
        }
    }
}
