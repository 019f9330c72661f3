//! Holds the source to the import order in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};

use crate::project::{files_below, repository};

/// Each crate's folder of source, and its modules from the top down. The compiler keeps the crates in order.
const CRATES: [(&str, &[&str]); 6] = [
    ("src", &["cli", "report", "workspace", "analysis", "cedar", "rulegate", "language"]),
    ("crates/base/src", &["model", "input", "system"]),
    (
        "crates/cedar/src",
        &[
            "language", "explain", "possible", "infer", "formats", "load", "engine", "syntax",
            "official",
        ],
    ),
    ("crates/conformance/src", &[]),
    ("crates/proof/src", &[]),
    ("crates/rulegate/src", &["language", "analysis", "load", "engine"]),
];

/// Each file's code without comments and unit tests, by its module's path.
fn sources(folder: &str) -> BTreeMap<String, String> {
    let mut sources = BTreeMap::new();
    for (name, bytes) in files_below(&repository(folder)) {
        let Some(module) = name.strip_suffix(".rs") else { continue };
        let text = String::from_utf8(bytes).unwrap();
        let code = text.split("#[cfg(test)]").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        sources.insert(module.replace('/', "::"), code.join("\n"));
    }
    sources
}

/// The paths that `a::{b, c::{self, d}}` stands for.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, rest)) = tree.trim().split_once('{') else {
        return vec![tree.trim().to_owned()];
    };
    let mut depth = 0;
    let items = rest.strip_suffix('}').unwrap().split(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    });
    let items = items.flat_map(expand).filter(|item| !item.is_empty());
    items.map(|item| format!("{prefix}{item}").replace("::self", "")).collect()
}

/// The paths, from the crate's top, in the statements that start with these words.
fn used(module: &str, code: &str, start: &str) -> Vec<String> {
    let start = format!("\n{start} ");
    let statements = code.split(&start).skip(1).map(|rest| rest.split(';').next().unwrap());
    let absolute = |path: String| match (path.strip_prefix("crate::"), path.strip_prefix("super::"))
    {
        (Some(path), _) => path.to_owned(),
        (_, Some(path)) => match module.rsplit_once("::") {
            Some((parent, _)) => format!("{parent}::{path}"),
            None => path.to_owned(),
        },
        _ => format!("{module}::{path}"),
    };
    statements.flat_map(expand).map(absolute).collect()
}

/// The file that defines what a path names, through any re-export.
fn defining_file(path: &str, sources: &BTreeMap<String, String>) -> Option<String> {
    let path = path.split(" as ").next().unwrap();
    if sources.contains_key(path) {
        return Some(path.to_owned());
    }
    let (module, name) = path.rsplit_once("::")?;
    let Some(code) = sources.get(module) else { return defining_file(module, sources) };
    let exports = [used(module, code, "pub(crate) use"), used(module, code, "pub use")].concat();
    match exports.iter().find(|export| export.rsplit([':', ' ']).next() == Some(name)) {
        Some(export) => defining_file(export, sources),
        None => Some(module.to_owned()),
    }
}

fn imports(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let sources = sources(folder);
    let mut imports = BTreeMap::new();
    for (module, code) in &sources {
        let paths = used(module, code, "use");
        let files = paths.iter().filter_map(|path| defining_file(path, &sources));
        imports.insert(module.clone(), files.filter(|file| file != module).collect());
    }
    imports
}

#[test]
fn imports_point_down() {
    assert!(imports("src")["cli::test"].contains("workspace::test"));
    for (folder, layers) in CRATES {
        let layer = |path: &str| layers.iter().position(|it| path.split("::").next() == Some(it));
        for (module, files) in imports(folder) {
            for file in files {
                assert!(layer(&module) <= layer(&file), "in {folder}, `{module}` imports `{file}`");
            }
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for (folder, _) in CRATES {
        let mut left = imports(folder);
        loop {
            let imported: BTreeSet<String> = left.values().flatten().cloned().collect();
            let names: BTreeSet<String> = left.keys().cloned().collect();
            left.retain(|module, files| {
                files.retain(|file| names.contains(file));
                imported.contains(module) && !files.is_empty()
            });
            if left.len() == names.len() {
                break;
            }
        }
        assert!(left.is_empty(), "in {folder}: {left:#?}");
    }
}

#[test]
fn some_names_belong_to_certain_files() {
    let owners: [(&str, &[&str]); _] = [
        ("cedar_policy_core", &["crates/cedar/src/official"]),
        ("granit_parser", &["crates/base/src/input::yaml"]),
        (".reveal()", &["src/report::privacy"]),
        ("Proof for", &["crates/proof/src/proof", "crates/rulegate/src/analysis::search"]),
        ("any::Any", &[]),
        ("downcast", &[]),
    ];
    let mut all = Vec::new();
    for (folder, _) in CRATES {
        for (module, code) in sources(folder) {
            all.push((format!("{folder}/{module}"), code));
        }
    }
    for (name, owners) in owners {
        let users = all.iter().filter(|(_, code)| code.contains(name));
        let users: Vec<&str> = users.map(|(module, _)| module.as_str()).collect();
        assert_eq!(users, owners, "`{name}`");
    }
}
