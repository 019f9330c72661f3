# yaml-language-server: $schema=../../schemas/cedar-fixture.schema.json
# Claims about every request that the schema permits. They need the cvc5 solver, so this file
# has a name that folder searches pass over: run it with `precedent test proofs.yaml`.
schemaVersion: 1
policies: policies
schema: docshare.cedarschema
links: links.json
entities: entities.json

tests:
  - id: tenants-are-isolated
    forAll:
      when: principal.tenant != resource.tenant
    expect: { outcome: deny }

  - id: locked-documents-never-change
    forAll:
      actions: [write]
      when: resource.locked
    expect: { outcome: deny }

  - id: services-never-see-secrets
    forAll:
      principals: [Service]
      when: resource.sensitivity >= 3
    expect: { outcome: deny }

  - id: owners-can-view-their-documents
    forAll:
      principals: [User]
      actions: [view]
      when: >-
        resource.owner == principal && principal.tenant == resource.tenant &&
        !principal.suspended && principal.clearance >= resource.sensitivity
    expect: { outcome: allow }
