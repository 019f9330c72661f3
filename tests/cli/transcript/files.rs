//! What the steps of a transcript do to files. Each fails if what it names is not there.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::project::files_below;

pub fn read(path: &Path) -> Vec<u8> {
    expect(fs::read(path), path)
}

pub fn write(path: &Path, bytes: &[u8]) {
    make_parent(path);
    expect(fs::write(path, bytes), path);
}

pub fn append(path: &Path, bytes: &[u8]) {
    write(path, &[&read(path), bytes].concat());
}

pub fn edit(path: &Path, lines: &str) {
    let mut old = Vec::new();
    let mut new = Vec::new();
    for line in lines.lines() {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("-", text) => old.push(text),
            ("+", text) => new.push(text),
            _ => panic!("a line of `edit` starts with `- ` or `+ `: {line}"),
        }
    }
    let (old, new) = (old.join("\n"), new.join("\n"));
    let text = String::from_utf8(read(path)).unwrap();
    assert!(!old.is_empty() && text.contains(&old), "{} has no `{old}`", path.display());
    write(path, text.replacen(&old, &new, 1).as_bytes());
}

pub fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        for (name, bytes) in files_below(from) {
            write(&to.join(name), &bytes);
        }
    } else {
        write(to, &read(from));
    }
}

pub fn rename(from: &Path, to: &Path) {
    make_parent(to);
    expect(fs::rename(from, to), from);
}

pub fn remove(path: &Path) {
    if expect(path.symlink_metadata(), path).is_dir() {
        expect(fs::remove_dir_all(path), path);
    } else {
        expect(fs::remove_file(path), path);
    }
}

pub fn symlink(target: &str, link: &Path) {
    make_parent(link);
    #[cfg(unix)]
    expect(std::os::unix::fs::symlink(target, link), link);
    #[cfg(windows)]
    if link.with_file_name(target).is_dir() {
        expect(std::os::windows::fs::symlink_dir(target, link), link);
    } else {
        expect(std::os::windows::fs::symlink_file(target, link), link);
    }
}

pub fn gzip(path: &Path) {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&read(path)).unwrap();
    write(&path.with_added_extension("gz"), &encoder.finish().unwrap());
    remove(path);
}

pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let length = match escape.chars().next() {
            Some('\n') => 1,
            Some('\\') => {
                bytes.push(b'\\');
                1
            }
            Some('x') => {
                bytes.push(u8::from_str_radix(&escape[1..3], 16).unwrap());
                3
            }
            _ => panic!("unknown escape in `{text}`"),
        };
        rest = &escape[length..];
    }
    bytes.extend(rest.as_bytes());
    bytes
}

fn make_parent(path: &Path) {
    expect(fs::create_dir_all(path.parent().unwrap()), path);
}

#[track_caller]
fn expect<T>(result: io::Result<T>, path: &Path) -> T {
    match result {
        Ok(value) => value,
        Err(why) => panic!("{}: {why}", path.display()),
    }
}

#[test]
fn escapes_give_any_byte() {
    assert_eq!(unescape("a\\x00\\xff\\\\x\\\nb\n"), b"a\0\xff\\xb\n");
}
