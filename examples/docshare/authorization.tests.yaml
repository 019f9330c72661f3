# yaml-language-server: $schema=../../schemas/cedar-fixture.schema.json
schemaVersion: 1
policies: policies
schema: docshare.cedarschema
links: links.json
entities: entities.json

# Each key goes to the actions that declare it.
context:
  ip: 10.0.0.7
  now: 2026-07-31T09:00:00Z
  mfa: true
  recipient: User::"bob"

tests:
  # Every cell that `allow` does not list must be denied.
  - id: documents
    matrix:
      principals: [User, Service]
      resources: [Document]
    allow:
      Document::"plan":
        User::"alice": [view, download, comment, edit, delete, share]
        User::"bob": [view, download, comment, edit]
        User::"carol": [view, comment]
        User::"dana": [view]
        User::"erin": [delete, share]
        User::"frank": [view]
        Service::"indexer": [view, download]
      Document::"handbook":
        User::"alice": [view, download]
        User::"bob": [view, download]
        User::"carol": [view]
        User::"dana": [view, download, comment, edit, delete, share]
        User::"erin": [view, download, delete, share]
        User::"frank": [view, download]
        Service::"indexer": [view, download]
      Document::"merger":
        User::"alice": [view, download, comment, edit, share]
        User::"erin": [share]
        User::"frank": [view]

  - id: folders
    matrix:
      principals: [User]
      actions: [list, upload]
      resources: [Folder]
    allow:
      Folder::"product":
        User::"alice": [list, upload]
        User::"bob": [list, upload]
        User::"dana": [list]
        User::"erin": [list]
      Folder::"drafts":
        User::"alice": [list, upload]
        User::"bob": [list, upload]
        User::"carol": [list]
        User::"dana": [list]
        User::"erin": [list]
      Folder::"company":
        User::"dana": [list, upload]
        User::"erin": [list]

  - id: suspended-users-lose-everything
    patch:
      - { uid: User::"alice", attrs: { suspended: true } }
    matrix:
      principals: [User::"alice"]
      resources: [Document::"plan", Folder::"drafts"]
    allow: {}

  - id: owner-may-delete
    request: { principal: User::"alice", action: delete, resource: Document::"plan" }
    expect: { outcome: allow, reasons: [owner-full-access] }

  - id: editor-may-not-delete
    description: Nothing forbids it, but nothing permits it either.
    request: { principal: User::"bob", action: delete, resource: Document::"plan" }
    expect: { outcome: deny, reasons: [] }

  - id: shared-folder-reaches-subfolders
    request: { principal: User::"dana", action: view, resource: Document::"plan" }
    expect: { outcome: allow, reasons: [sales-view-product] }

  - id: admin-of-another-tenant
    request: { principal: User::"zoe", action: delete, resource: Document::"plan" }
    expect: { outcome: deny, reasons: [tenant-isolation] }

  - id: editor-without-clearance
    request: { principal: User::"bob", action: edit, resource: Document::"merger" }
    expect: { outcome: deny, reasons: [needs-clearance] }

  - id: locked-plan-stays
    patch:
      - { uid: Document::"plan", attrs: { locked: true } }
    request: { principal: User::"alice", action: edit, resource: Document::"plan" }
    expect: { outcome: deny, reasons: [locked-documents] }

  - id: deleting-needs-a-second-factor
    request:
      principal: User::"alice"
      action: delete
      resource: Document::"plan"
      context: { mfa: false }
    expect: { outcome: deny, reasons: [step-up] }

  - id: retained-to-the-last-second
    request:
      principal: User::"alice"
      action: delete
      resource: Document::"merger"
      context: { now: 2026-12-31T23:59:59Z }
    expect: { outcome: deny, reasons: [retention] }

  - id: retention-ends
    request:
      principal: User::"alice"
      action: delete
      resource: Document::"merger"
      context: { now: 2027-01-01T00:00:00Z }
    expect: { outcome: allow, reasons: [owner-full-access] }

  - id: no-secret-downloads-from-home
    request:
      principal: User::"alice"
      action: download
      resource: Document::"merger"
      context: { ip: 203.0.113.5 }
    expect: { outcome: deny, reasons: [secrets-stay-in-the-office] }

  - id: no-sharing-with-another-tenant
    request:
      principal: User::"alice"
      action: share
      resource: Document::"plan"
      context: { recipient: User::"zoe" }
    expect: { outcome: deny, reasons: [share-within-tenant] }

  - id: contractor-may-not-download
    request: { principal: User::"carol", action: download, resource: Document::"handbook" }
    expect: { outcome: deny, reasons: [contractors-cannot-download] }

  - id: service-needs-the-scope
    entities:
      - uid: Service::"billing"
        attrs: { tenant: Tenant::"acme", scopes: ["invoices:read"] }
    request: { principal: Service::"billing", action: view, resource: Document::"handbook" }
    expect: { outcome: deny, reasons: [] }

  - id: services-cannot-ask-to-edit
    request: { principal: Service::"indexer", action: edit, resource: Document::"plan" }
    expect: { outcome: invalid, at: principal }

  - id: deleting-must-state-the-second-factor
    request:
      principal: User::"alice"
      action: delete
      resource: Document::"plan"
      context: { mfa: null }
    expect: { outcome: invalid, at: context.mfa }
