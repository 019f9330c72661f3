//! Terraform's expressions, and the limits on them and on tool definitions.

use serde_json::json;

use crate::project::{FIXTURE, Project};

/// Each expression with the value that Terraform's documentation gives it, as `jsonencode` writes it.
const EXPRESSIONS: &[(&str, &str)] = &[
    (
        r#"[1 + 2 * 3, 7 % 4, 7 / 2, -(1), !true, 1 < 2 && 2 >= 3, "1" == 1]"#,
        "[7,3,3.5,-1,false,false,false]",
    ),
    (r#"{ for k, v in { b = 1, a = 2 } : upper(k) => v if v > 1 }"#, r#"{"A":2}"#),
    (
        r#"{ for w in ["ab", "ac", "b"] : substr(w, 0, 1) => w... }"#,
        r#"{"a":["ab","ac"],"b":["b"]}"#,
    ),
    (r#"[[{ a = [1] }, { a = [2] }][*].a[0], [{ a = [1] }, { a = [2] }].*.a[0]]"#, "[[1,2],[1]]"),
    (
        r#""a %{if true~} b %{~else~} c %{endif}$${x}%{for n in range(3)}${n}%{endfor}""#,
        r#""a b${x}012""#,
    ),
    (
        r#"[try({}.a, [][0], "c"), can({ a = 1 }.a), can(tonumber("x")), null == null || {}.a]"#,
        r#"["c",true,false,true]"#,
    ),
    (
        r#"[toset(["b", "a", "b"]), toset([10, 9]), distinct([2, 1, 2]), sort(["b", "a"])]"#,
        r#"[["a","b"],[9,10],[2,1],["a","b"]]"#,
    ),
    (
        r#"[flatten([[1], [[2]], 3]), concat([1], [2]), slice([1, 2, 3], 1, 2), reverse([1, 2])]"#,
        "[[1,2,3],[1,2],[2],[2,1]]",
    ),
    (
        r#"[compact(["a", "", null]), coalesce("", null, "b"), coalescelist([], [1]), one([]), element([1, 2], 3)]"#,
        r#"[["a"],"b",[1],null,2]"#,
    ),
    (
        r#"[merge({ a = 1 }, null, { a = 2 }), lookup({ a = 1 }, "b", 5), zipmap(keys({ a = 0 }), values({ b = 1 }))]"#,
        r#"[{"a":2},5,{"a":1}]"#,
    ),
    (
        r#"[setproduct([1], [2, 3]), setsubtract([1, 2], [2]), setintersection([1, 2], [2]), setunion([2], [1])]"#,
        "[[[1,2],[1,3]],[1],[2],[1,2]]",
    ),
    (
        r#"[contains(["a"], "a"), index(["a", "b"], "b"), length("é"), alltrue([]), anytrue([false]), max([1, 3]...), min(1, 3)]"#,
        "[true,1,1,true,false,3,1]",
    ),
    (
        r#"[format("%s %d%% %q", "a", 5, "b"), formatlist("%s-%s", ["a", "b"], "c"), join("+", [1, true])]"#,
        r#"["a 5% \"b\"",["a-c","b-c"],"1+true"]"#,
    ),
    (
        r#"[replace("a-b", "-", "_"), replace("a12", "/([0-9])/", "$1."), split(",", "a,,b"), regex("(a)(b)", "ab"), regexall("[0-9]", "1a2")]"#,
        r#"["a_b","a1.2.",["a","","b"],["a","b"],["1","2"]]"#,
    ),
    (
        r#"[trimspace(" a\n"), trim("?a!", "!?"), trimprefix("ab", "a"), trimsuffix("ab", "b"), chomp("a\n"), title("a b"), indent(2, "a\nb")]"#,
        r#"["a","a","b","a","a","A B","a\n  b"]"#,
    ),
    (
        r#"[basename("a/b.c"), dirname("a/b.c"), substr("hello", -3, -1), startswith("ab", "a"), strcontains("ab", "c")]"#,
        r#"["b.c","a","llo",true,false]"#,
    ),
    (
        r#"[jsondecode("{\"a\": [1.5]}"), yamldecode("a: [b, 2]"), tostring(1), tobool("true"), "<"]"#,
        r#"[{"a":[1.5]},{"a":["b",2]},"1",true,"\u003c"]"#,
    ),
    (
        r#"[fileset(path.module, "**/*.txt"), fileexists("no.txt"), file("a/b.txt")]"#,
        r#"[["a/b.txt"],false,"text"]"#,
    ),
];

fn policy(name: &str, statement: &str) -> String {
    format!(
        "resource \"aws_verifiedpermissions_policy\" \"{name}\" {{\n  policy_store_id = \"s\"\n  definition {{\n    static {{\n      statement = {statement}\n    }}\n  }}\n}}\n"
    )
}

#[test]
fn expressions_have_terraforms_values() {
    let (mut configuration, mut tests) = (String::new(), Vec::new());
    for (index, (expression, value)) in EXPRESSIONS.iter().enumerate() {
        let text = format!(
            r#"format("permit (principal, action, resource) when {{ context.value == %q }};", jsonencode({expression}))"#
        );
        configuration += &policy(&format!("p{index}"), &text);
        let request = json!({ "principal": { "type": "U", "id": "u" }, "action": "a", "resource": { "type": "U", "id": "u" }, "context": { "value": value } });
        tests.push(json!({ "id": expression, "request": request, "expect": { "outcome": "allow", "reasons": [format!("p{index}")] } }));
    }
    let header = "schemaVersion: 1\npolicies: .\nabsent: [U::\"u\", Action::\"a\"]";
    Project::new()
        .write("main.tf", configuration)
        .write("a/b.txt", b"text")
        .write(FIXTURE, format!("{header}\ntests: {}", json!(tests)))
        .succeed("test");
}

#[test]
fn evaluation_has_limits() {
    let chain = |length: usize, step: &str| {
        let locals: String = (1..=length)
            .map(|n| format!("  l{n} = {}\n", step.replace('@', &format!("local.l{}", n - 1))))
            .collect();
        format!("locals {{\n  l0 = \"x\"\n{locals}}}\n{}", policy("p", &format!("local.l{length}")))
    };
    let cases = [
        (chain(600, "@"), "the limit of 500 levels"),
        (chain(60, "\"${@}${@}\""), "the limit of 128 MiB"),
        (chain(60, "[@, @]"), "the limit of 128 MiB"),
        (chain(1, "local.l1"), "refers to itself"),
        (
            policy("p", "\"\"").replace("  definition", "  count = 1000000000\n  definition"),
            "the limit of 20000",
        ),
        (
            format!("module \"again\" {{\n  source = \"./\"\n}}\n{}", policy("p", "\"\"")),
            "the limit of 500 levels",
        ),
        (policy("p", &"(".repeat(5_000)), "invalid HCL"),
    ];
    for (configuration, words) in cases {
        Project::new().write("main.tf", configuration).fail("validate -p main.tf", words);
    }
}

#[test]
fn tool_definitions_have_limits() {
    let with = |levels: usize, properties: &[&str]| {
        let mut definitions = json!({ "d0": { "type": "string" } });
        for level in 1..=levels {
            let below = properties
                .iter()
                .map(|name| (*name, json!({ "$ref": format!("#/$defs/d{}", level - 1) })));
            definitions[format!("d{level}")] =
                json!({ "type": "object", "properties": below.collect::<serde_json::Value>() });
        }
        let input = json!({ "$defs": definitions, "$ref": format!("#/$defs/d{levels}") });
        let project = Project::new();
        project.write("p.cedar", "permit (principal, action, resource);");
        project.write("tools.json", json!([{ "name": "t", "inputSchema": input }]).to_string());
        project
    };
    with(30, &["a"]).succeed("validate -p p.cedar -s tools.json");
    with(40, &["a"]).fail("validate -p p.cedar -s tools.json", "the limit of 32 levels");
    with(30, &["a", "b"]).fail("validate -p p.cedar -s tools.json", "the limit of 200000");
}
