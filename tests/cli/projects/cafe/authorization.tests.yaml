schemaVersion: 1
policies: stack.yaml
schema: stack.yaml
entities: [{ uid: User::"mo", parents: [Team::"pool-1|cooks"] }, { uid: Team::"pool-1|cooks" }, { uid: User::"jo" }, { uid: Pot::"7" }]
tests:
  - { id: cook, request: { principal: User::"mo", action: brew, resource: Pot::"7" }, expect: { outcome: allow, reasons: [CooksBrew] } }
  - { id: guest, request: { principal: User::"jo", action: brew, resource: Pot::"7" }, expect: { outcome: allow, reasons: [JoBrews] } }
