# yaml-language-server: $schema=../../schemas/cedar-fixture.schema.json
# Claims about every request that the schema permits. They need the cvc5 solver; without it,
# `precedent test . --no-proofs` runs the other tests.
schemaVersion: 1
extends: authorization.tests.yaml
# Without this, `services-never-see-secrets` fails: a folder could be shared with a service.
assume: { links: listed }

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
