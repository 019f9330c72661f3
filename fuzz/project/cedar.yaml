schemaVersion: 1
policies: policies.cedar
schema: app.cedarschema
links: links.json
entities: [entities.json, { uid: User::"eve", parents: [Team::"staff"] }]
context: &defaults { mfa: true }
tests:
  - id: a
    patch: [{ uid: Doc::"plan", attrs: { locked: true } }]
    absent: [User::"gone"]
    request: { principal: User::"alice", action: edit, resource: Doc::"plan", context: { <<: *defaults } }
    expect: { outcome: allow, reasons: [owner], errors: [] }
  - id: b
    matrix: { principals: [User], resources: [Doc::"plan"] }
    allow:
      Doc::"plan":
        User::"alice": [view, edit]
        User::"bob": [view]
