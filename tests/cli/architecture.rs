//! Holds `src` to the import order in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};

use crate::project::{files_below, repository};

/// From the top down. Modules of one row do not import each other.
const LAYERS: [&[&str]; 9] = [
    &["cli"],
    &["report"],
    &["workspace"],
    &["analysis"],
    &["conformance"],
    &["cedar", "rulegate"],
    &["model"],
    &["input"],
    &["system"],
];
const INSIDE_A_LANGUAGE: [&str; 8] =
    ["language", "init", "analysis", "formats", "load", "engine", "syntax", "official"];

/// Each file's code without comments and unit tests, by its module's path.
fn sources() -> BTreeMap<String, String> {
    let mut sources = BTreeMap::new();
    for (name, bytes) in files_below(&repository("src")) {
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
        (_, Some(path)) => format!("{}::{path}", module.rsplit_once("::").unwrap().0),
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
    let exports = used(module, code, "pub(crate) use");
    match exports.iter().find(|export| export.rsplit([':', ' ']).next() == Some(name)) {
        Some(export) => defining_file(export, sources),
        None => Some(module.to_owned()),
    }
}

fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let sources = sources();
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
    let layer = |top: &str| LAYERS.iter().position(|layer| layer.contains(&top));
    let inner = |part: Option<&&str>| INSIDE_A_LANGUAGE.iter().position(|it| Some(it) == part);
    let imports = imports();
    assert!(imports["cli::test"].contains("workspace::test"));
    for (module, files) in &imports {
        for file in files {
            let [from, to] = [module, file].map(|path| path.split("::").collect::<Vec<_>>());
            let is_allowed = match from[0] {
                "lib" | "main" | "fuzzing" => true,
                "analysis" if ["conformance", "cedar", "rulegate"].contains(&to[0]) => false,
                "cedar" | "rulegate" if from[0] == to[0] => {
                    inner(to.get(1)).is_some() && inner(from.get(1)) <= inner(to.get(1))
                }
                top => top == to[0] || layer(top).unwrap() < layer(to[0]).unwrap(),
            };
            assert!(is_allowed, "`{module}` imports `{file}`");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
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
    assert!(left.is_empty(), "{left:#?}");
}

#[test]
fn some_names_belong_to_one_file() {
    let owners = [
        ("cedar_policy_core", Some("cedar::official")),
        ("granit_parser", Some("input::yaml")),
        (".reveal()", Some("report::privacy")),
        ("any::Any", None),
        ("downcast", None),
    ];
    let sources = sources();
    for (name, owner) in owners {
        let users = sources.iter().filter(|(_, code)| code.contains(name));
        let users: Vec<&str> = users.map(|(module, _)| module.as_str()).collect();
        assert_eq!(users, owner.as_slice(), "`{name}`");
    }
}
