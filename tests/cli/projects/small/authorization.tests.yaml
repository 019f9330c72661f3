schemaVersion: 1
policies: policies.cedar
schema: app.cedarschema
entities: entities.json
tests:
  - id: owner-edits
    request: { principal: User::"alice", action: edit, resource: Doc::"plan" }
    expect: { outcome: allow, reasons: [owner] }
  - id: staff-cannot-edit
    request: { principal: User::"bob", action: edit, resource: Doc::"plan" }
    expect: { outcome: deny, reasons: [] }
  - id: locked-stays
    patch: [{ uid: Doc::"plan", attrs: { locked: true } }]
    request: { principal: User::"alice", action: edit, resource: Doc::"plan" }
    expect: { outcome: deny, reasons: [locked] }
