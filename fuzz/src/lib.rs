//! Small projects, in which a fuzzer's input takes the place of one file.

const FILES: [(&str, &[u8]); 21] = [
    ("policies.cedar", include_bytes!("../project/policies.cedar")),
    ("app.cedarschema", include_bytes!("../../tests/cli/projects/small/app.cedarschema")),
    ("entities.json", include_bytes!("../../tests/cli/projects/small/entities.json")),
    ("links.json", include_bytes!("../project/links.json")),
    ("cedar.yaml", include_bytes!("../project/cedar.yaml")),
    ("integration.json", include_bytes!("../project/integration.json")),
    ("run-tests.json", include_bytes!("../project/run-tests.json")),
    ("stack.yaml", include_bytes!("../project/hosts/stack.yaml")),
    ("answers.json", include_bytes!("../project/hosts/answers.json")),
    ("picked.yaml", include_bytes!("../project/hosts/picked.yaml")),
    ("project.yaml", include_bytes!("../project/hosts/project.yaml")),
    ("more.cedarschema", include_bytes!("../project/hosts/more.cedarschema")),
    ("entity-list.json", include_bytes!("../project/hosts/entity-list.json")),
    ("hosts.yaml", b"extends: project.yaml\ntests: [{ id: all, matrix: { principals: [User], resources: [Doc] } }]"),
    ("main.tf", include_bytes!("../project/hosts/main.tf")),
    ("terraform.yaml", b"schemaVersion: 1\npolicies: main.tf\ntests: [{ id: a, request: { claims: { sub: a }, tool: orders___find, arguments: { cents: 1 } }, expect: { outcome: allow } }]"),
    ("gateway/policies.cedar", include_bytes!("../../examples/gateway/policies.cedar")),
    ("gateway/tools.json", include_bytes!("../../examples/gateway/tools.json")),
    ("gateway/tests.yaml", include_bytes!("../../examples/gateway/authorization.tests.yaml")),
    ("rulegate.yaml", include_bytes!("../../tests/cli/projects/shop/rulegate.yaml")),
    ("shop.yaml", include_bytes!("../../tests/cli/projects/shop/authorization.tests.yaml")),
];

/// Each place is the file to replace, and the file of tests that reads it. The input's length picks one.
pub fn replace(places: &[(&str, &str)], bytes: &[u8], mutates: bool) {
    let (name, tests) = places[bytes.len() % places.len()];
    precedent::fuzzing::test(&[&FILES[..], &[(name, bytes)]].concat(), tests, mutates);
}
