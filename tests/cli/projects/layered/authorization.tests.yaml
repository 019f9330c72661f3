extends: project.yaml
tests:
  - id: ann-views
    request: { principal: User::"ann", action: view, resource: Doc::"plan" }
    expect: { outcome: allow, reasons: [readers] }
