schemaVersion: 1
policies: policies
schema: app.cedarschema
entities: entities.json
context: { n: 1 }
tests:
  - { id: ann-views, request: { principal: User::"ann", action: view, resource: Doc::"plan" }, expect: { outcome: allow } }
