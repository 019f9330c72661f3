//! Reads a `.tar.gz` into memory.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use super::gzip::Unzipped;
use super::{Category, Code, Diagnostic, ReadError, limits};

/// The content of each file, by its path.
type Members = BTreeMap<PathBuf, Vec<u8>>;

/// The archive's files, each under `path` as if the archive were a folder.
pub(super) fn read(path: &Path) -> Result<Members, Diagnostic> {
    let file = std::fs::File::open(path)
        .map_err(|error| ReadError::from(error).about(Category::Load, path))?;
    let mut unpacked = Unzipped::new(file).take(limits::ARCHIVE_BYTES + 1);
    // The checksum comes after the last member, so read on to the end.
    let members = members(path, &mut unpacked)
        .and_then(|members| io::copy(&mut unpacked, &mut io::sink()).map(|_| members));
    let error = |code, message| Err(Diagnostic::new(Category::Load, code, message).in_file(path));
    if unpacked.limit() == 0 {
        let limit = limits::ARCHIVE_BYTES >> 20;
        return error(
            Code::LimitExceeded,
            format!("the archive unpacks to more than the limit of {limit} MiB"),
        );
    }
    members.or_else(|cause| match cause.kind() {
        io::ErrorKind::QuotaExceeded => error(Code::LimitExceeded, cause.to_string()),
        io::ErrorKind::Unsupported => error(Code::ArchiveInvalid, cause.to_string()),
        io::ErrorKind::UnexpectedEof => {
            error(Code::ArchiveInvalid, "the archive is truncated".into())
        }
        // The tar library's messages may quote the content, so they are not shown.
        _ => error(
            Code::ArchiveInvalid,
            "the archive is truncated, damaged or not a gzipped tar file".into(),
        ),
    })
}

fn members(archive: &Path, unpacked: impl Read) -> io::Result<Members> {
    let refuse = |message: String| io::Error::new(io::ErrorKind::Unsupported, message);
    let past_limit = |message: String| io::Error::new(io::ErrorKind::QuotaExceeded, message);
    let mut members = Members::new();
    for (count, entry) in tar::Archive::new(unpacked).entries()?.enumerate() {
        if count >= limits::ARCHIVE_MEMBERS {
            let limit = limits::ARCHIVE_MEMBERS;
            return Err(past_limit(format!(
                "the archive has more members than the limit of {limit}"
            )));
        }
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let name = entry.path()?.into_owned();
        let shown = name.display();
        let path = inside(archive, &name)
            .ok_or_else(|| refuse(format!("the member `{shown}` lies outside the archive")))?;
        if !kind.is_file() && !kind.is_contiguous() {
            return Err(refuse(format!(
                "the member `{shown}` is a link or a special file, not a plain file"
            )));
        }
        if entry.size() > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            return Err(past_limit(format!(
                "the member `{shown}` is larger than the limit of {limit} MiB"
            )));
        }
        let mut bytes = vec![0; entry.size() as usize];
        entry.read_exact(&mut bytes)?;
        if members.insert(path, bytes).is_some() {
            return Err(refuse(format!("the archive holds `{shown}` twice")));
        }
    }
    Ok(members)
}

fn inside(archive: &Path, name: &Path) -> Option<PathBuf> {
    name.components().try_fold(archive.to_owned(), |path, part| match part {
        Component::Normal(part) => Some(path.join(part)),
        Component::CurDir => Some(path),
        _ => None,
    })
}
