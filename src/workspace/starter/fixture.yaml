schemaVersion: 1
policies: policies.cedar
schema: schema.cedarschema
entities:
  - { uid: User::"alice" }
  - { uid: User::"bob", parents: [Team::"staff"] }
  - { uid: User::"guest" }
  - { uid: Document::"plan", attrs: { owner: User::"alice" } }
context: { mfa: true }

tests:
  - id: who-may-touch-the-plan
    matrix:
      principals: [User]
      resources: [Document::"plan"]
    allow: # Every cell that is not listed must be denied.
      Document::"plan":
        User::"alice": [view, edit, delete]
        User::"bob": [view]

  - id: deleting-needs-mfa
    request:
      principal: User::"alice"
      action: delete
      resource: Document::"plan"
      context: { mfa: false }
    expect: { outcome: deny, reasons: [delete-needs-mfa] }
