//! Parses a fixture, manifest or file of tests, and labels it with its `FileKind`.

use std::path::Path;
use std::sync::Arc;

use precedent_base::input::{
    Category, Code, Diagnostic, Document, Files, ReadError, Source, SyntaxError, paths,
};
use precedent_base::model::Language;
use precedent_cedar::load::file_kind::{FileKind, Guess, may_be_corpus_test};
use precedent_rulegate as rulegate;

/// What a file holds.
pub(super) enum Format {
    CedarFixture(Document),
    IntegrationTest(Document),
    /// A list of tests for `cedar run-tests`.
    RunTests(Document),
    RuleGateFixture(Document),
    Manifest(Document),
    /// JSON or YAML that is none of ours.
    Other(Document),
    Damaged(Damage),
}

/// Why a file could not be read as far as its structure.
pub(super) enum Damage {
    Unreadable(ReadError),
    /// In a file that can only be Cedar's.
    Cedar(Diagnostic),
    Yaml(SyntaxError),
}

impl Damage {
    /// The error for a file that was meant to be a fixture, and the language to report it in.
    pub(super) fn in_fixture(self, path: &Path) -> (Language, Diagnostic) {
        match self {
            Self::Cedar(error) => (Language::Cedar, error),
            Self::Yaml(error) => (Language::RuleGate, rulegate::fixture_is_not_yaml(error)),
            Self::Unreadable(error) => {
                (Language::RuleGate, rulegate::fixture_is_unreadable(path, error))
            }
        }
    }
}

pub(super) fn file(files: &Files, path: &Path) -> Format {
    read(files, path, text)
}

/// For a file that has to be JSON, whatever its name.
pub(super) fn json_file(files: &Files, path: &Path) -> Format {
    read(files, path, |source| parse(source, true))
}

fn read(files: &Files, path: &Path, classify: fn(&Arc<Source>) -> Format) -> Format {
    match files.read(path) {
        Ok(source) => classify(&source),
        Err(error) => match &error {
            ReadError::Encoding(_, source) if may_be_cedar_fixture(source) => {
                Format::Damaged(Damage::Cedar(error.about(Category::Fixture, path)))
            }
            _ => Format::Damaged(Damage::Unreadable(error)),
        },
    }
}

pub(super) fn text(source: &Arc<Source>) -> Format {
    // RuleGate reads JSON as the YAML that it is.
    let has_our_keys =
        || ["schemaVersion", "\"manifest\""].iter().any(|key| source.text.contains(key));
    parse(source, paths::is_json(&source.path) && !has_our_keys())
}

fn parse(source: &Arc<Source>, is_json: bool) -> Format {
    if is_json || source.text.trim_start().starts_with(['{', '[']) {
        match Document::json(source, Category::Fixture) {
            Ok(document) => match FileKind::of(&document) {
                kind if kind.is_corpus_test() => return Format::IntegrationTest(document),
                FileKind::RunTests => return Format::RunTests(document),
                _ if is_json => return Format::Other(document),
                _ => {}
            },
            Err(error) if is_json => return Format::Damaged(Damage::Cedar(error)),
            Err(_) => {}
        }
    }
    let document = match Document::yaml(source) {
        Ok(document) => document,
        Err(error) if may_be_cedar_fixture(source) => {
            let error = error.about(Category::Fixture, Code::YamlInvalid);
            return Format::Damaged(Damage::Cedar(error));
        }
        Err(error) => return Format::Damaged(Damage::Yaml(error)),
    };
    match FileKind::of(&document) {
        FileKind::RuleGateFixture => Format::RuleGateFixture(document),
        FileKind::RuleGateManifest => Format::Manifest(document),
        _ if has_manifest_name(&source.path) && document.root().written("tests").is_none() => {
            Format::Manifest(document)
        }
        FileKind::CedarFixture => Format::CedarFixture(document),
        _ => Format::Other(document),
    }
}

/// For a file that cannot be parsed.
fn may_be_cedar_fixture(source: &Source) -> bool {
    Guess::CedarFixture.fits(&source.text) && !has_manifest_name(&source.path)
}

/// RuleGate takes a file of this name for a manifest, however wrong its content is.
pub(super) fn has_manifest_name(path: &Path) -> bool {
    paths::ends_with(path, &["rulegate.yaml", "rulegate.yml"])
}

/// Classifies a file that a search found. `None` if it is clearly not one of our formats.
pub(super) fn found(files: &Files, path: &Path) -> Option<Format> {
    if paths::is_fixture(path) {
        return Some(file(files, path));
    }
    let may_be_test = |source: &Source| paths::is_json(path) && may_be_corpus_test(files, source);
    let source = match files.read(path) {
        Ok(source) => source,
        Err(ReadError::Encoding(_, source)) if !may_be_test(&source) => return None,
        Err(ReadError::TooLarge)
            if files.start(path).is_ok_and(|start| Guess::Entities.fits(&start)) =>
        {
            return None;
        }
        Err(error) => return Some(Format::Damaged(Damage::Unreadable(error))),
    };
    let is_suspect = may_be_test(&source);
    let has_key =
        ["schemaVersion", "forAll", "\"decision\""].iter().any(|key| source.text.contains(key));
    // A fixture may take its `schemaVersion` from its base.
    let extends = source.text.lines().any(|line| line.starts_with("extends:"));
    if !is_suspect && !has_key && !extends {
        return None;
    }
    match text(&source) {
        Format::Other(_) => None,
        Format::Damaged(_) if !is_suspect => None,
        format => Some(format),
    }
}

pub(super) fn is_manifest(files: &Files, path: &Path) -> bool {
    if has_manifest_name(path) {
        return true;
    }
    paths::is_yaml(path)
        && !paths::is_fixture(path)
        && matches!(found(files, path), Some(Format::Manifest(_)))
}
