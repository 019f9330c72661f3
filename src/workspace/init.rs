//! `init`: writes a first fixture, or a first project, and never overwrites a file.

use std::path::{Path, PathBuf};

use super::DEFAULT_FIXTURE;
use super::classify::is_manifest;
use super::save::{refuse_existing, save_fixture};
use crate::cedar;
use crate::input::{Diagnostic, ErrorList, Files, paths};
use crate::rulegate::{self, Manifest};
use crate::system::write;

const STARTER: [(&str, &str); 3] = [
    ("policies.cedar", include_str!("starter/policies.cedar")),
    ("schema.cedarschema", include_str!("starter/schema.cedarschema")),
    (DEFAULT_FIXTURE, include_str!("starter/fixture.yaml")),
];

const HEADER: &str = "# Written by `precedent init`. Review what each test expects: some of it is \
                      only what the policies decide today.\n";

/// Files larger than this are taken for something else.
const LARGEST_SURVEYED: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct Initialised {
    pub(crate) written: Vec<PathBuf>,
    pub(crate) notes: Vec<String>,
    pub(crate) errors: Vec<Diagnostic>,
}

pub(crate) fn init(folder: &Path) -> Initialised {
    let mut result = Initialised::default();
    if let Err(errors) = result.write(&paths::absolute(folder)) {
        result.errors.extend(errors);
    }
    result
}

impl Initialised {
    fn write(&mut self, folder: &Path) -> Result<(), ErrorList> {
        let target = folder.join(DEFAULT_FIXTURE);
        refuse_existing(&target)?;
        let files = Files::disk();
        let mut listed =
            if folder.exists() { files.below(folder, paths::is_searched)? } else { Vec::new() };
        listed.retain(|path| path.metadata().is_ok_and(|it| it.len() <= LARGEST_SURVEYED));
        let mut manifests: Vec<&PathBuf> =
            listed.iter().filter(|path| is_manifest(&files, path)).collect();
        manifests.sort_by_key(|path| path.components().count());
        let text =
            if let Some(draft) = cedar::init::draft(&files, &listed, &target)? {
                self.notes = draft.notes;
                self.notes.extend(manifests.iter().map(|path| {
                    format!("not used: the RuleGate manifest {}", paths::relative(path, folder))
                }));
                draft.text
            } else if let Some((path, others)) = manifests.split_first() {
                self.notes.push(format!("manifest: {}", paths::relative(path, folder)));
                self.notes.extend(others.iter().map(|path| {
                    format!("not used: the manifest {}", paths::relative(path, folder))
                }));
                self.notes.push(
                    "tests: made up from the requirements, and they expect today's decisions; \
                     review them"
                        .into(),
                );
                rulegate::starter_fixture(&Manifest::load(&files, path)?, &target)
            } else {
                self.notes.push(
                    "no policies were found, so this is a small Cedar project to start from".into(),
                );
                STARTER.iter().try_for_each(|(name, _)| refuse_existing(&folder.join(name)))?;
                return Ok(STARTER
                    .iter()
                    .try_for_each(|(name, text)| self.create(&folder.join(name), text))?);
            };
        save_fixture(&target, &format!("{HEADER}{text}"))?;
        self.written.push(target);
        Ok(())
    }

    fn create(&mut self, path: &Path, text: &str) -> Result<(), Diagnostic> {
        write::create(path, text.as_bytes())
            .map_err(|error| Diagnostic::write_failed(path, &error))?;
        self.written.push(path.to_owned());
        Ok(())
    }
}
