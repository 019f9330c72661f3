//! Writes a corpus whole, and only ever over another.

use std::io;
use std::path::{Path, PathBuf};

use flate2::{Compression, write::GzEncoder};
use precedent_base::input::{Category, Code, Diagnostic, Files, paths};
use precedent_base::system::write;
use precedent_cedar::formats::reading::FORMAT_VERSION;
use precedent_cedar::formats::written::{Format, Test};
use rayon::prelude::*;

use super::layout::{self, Member, READING_FOLDER, UPSTREAM_FOLDER};
use super::provenance::PROVENANCE;

/// What `triage` writes beside its tests.
pub const PAGE: &str = "triage.md";
pub const KNOWN: &str = "known.txt";
const ENDINGS: [&str; 6] =
    ["json", "cedar", "cedarschema", "entities.json", "policies.json", "schema.json"];

/// What a command that writes a corpus has done.
#[derive(Debug)]
pub struct Saved {
    pub path: PathBuf,
    /// Those in upstream's format, and their requests.
    pub tests: usize,
    pub requests: usize,
    pub reading_tests: usize,
    pub behaviours: usize,
    /// How many runs were made or tests were read, to choose these from.
    pub considered: usize,
    pub was_cancelled: bool,
}

impl Saved {
    pub fn new(path: &Path, tests: &[Test], behaviours: usize, considered: usize) -> Self {
        let upstream: Vec<&Test> =
            tests.iter().filter(|it| it.format == Format::Upstream).collect();
        Self {
            path: path.to_owned(),
            tests: upstream.len(),
            requests: upstream.iter().map(|test| test.requests.len()).sum(),
            reading_tests: tests.len() - upstream.len(),
            behaviours,
            considered,
            was_cancelled: false,
        }
    }
}

/// Refuses a path that holds anything but a corpus, since writing replaces all of it. `extras` are
/// other files that the command writes there.
pub(crate) fn check_replaceable(path: &Path, extras: &[&str]) -> Result<(), Diagnostic> {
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
    let found = files.below(path, |_| true)?;
    let names: Vec<String> = found.iter().map(|file| paths::relative(file, path)).collect();
    let has_provenance = names.iter().any(|name| name == PROVENANCE);
    for name in &names {
        let is_extra = has_provenance && extras.contains(&name.as_str());
        if !is_extra && name != PROVENANCE && !is_test_file(name) {
            return Err(refuse(format!("it holds `{name}`, which is no part of a corpus")));
        }
    }
    Ok(())
}

fn is_test_file(name: &str) -> bool {
    let Some((folder, file)) = name.split_once('/') else { return false };
    let Some((stem, ending)) = file.split_once('.') else { return false };
    [UPSTREAM_FOLDER, READING_FOLDER].contains(&folder)
        && stem.bytes().all(|byte| byte.is_ascii_hexdigit())
        && ENDINGS.contains(&ending)
}

/// Refuses to write a few tests over the corpus that they come from.
pub(crate) fn check_apart(corpus: &Path, out: &Path) -> Result<(), Diagnostic> {
    let (Ok(source), Ok(target)) = (corpus.canonicalize(), out.canonicalize()) else {
        return Ok(());
    };
    if source.starts_with(target) {
        let message = "the shrunk test would replace the whole corpus";
        let error = Diagnostic::new(Category::Selection, Code::NotACorpus, message);
        return Err(error.in_file(corpus).help("give `--out` another path"));
    }
    Ok(())
}

/// Writes all of the corpus or nothing. `settings` are YAML values that say how it was made.
pub fn write(path: &Path, tests: &[Test], settings: &[(&str, String)]) -> Result<(), Diagnostic> {
    write_with(path, tests, settings, &[])
}

/// `extras` are more files, by name.
pub(crate) fn write_with(
    path: &Path,
    tests: &[Test],
    settings: &[(&str, String)],
    extras: &[(&str, String)],
) -> Result<(), Diagnostic> {
    check_replaceable(path, &Vec::from_iter(extras.iter().map(|(name, _)| *name)))?;
    let versions = [
        ("formatVersion", FORMAT_VERSION.to_string()),
        ("precedent", env!("CARGO_PKG_VERSION").to_owned()),
        ("cedar", cedar_policy::get_sdk_version().to_string()),
    ];
    let provenance: String =
        versions.iter().chain(settings).map(|(key, value)| format!("{key}: {value}\n")).collect();
    let mut files: Vec<Member> = tests.par_iter().flat_map_iter(layout::files).collect();
    files.push((PROVENANCE.to_owned(), provenance.into()));
    files.extend(extras.iter().map(|(name, text)| ((*name).to_owned(), text.as_bytes().into())));
    files.sort();
    files.dedup();
    let written = if paths::is_archive(path) {
        pack(&files).and_then(|archive| write::replace(path, &archive))
    } else {
        write::replace_folder(path, &files)
    };
    written.map_err(|error| Diagnostic::write_failed(path, &error))
}

/// Without times or owners, so that the same tests give the same bytes.
fn pack(files: &[Member]) -> io::Result<Vec<u8>> {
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
