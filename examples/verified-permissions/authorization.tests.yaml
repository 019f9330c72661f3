# yaml-language-server: $schema=../../schemas/cedar-fixture.schema.json
schemaVersion: 1
policies: stack.yaml
schema: stack.yaml
entities: entities.json
variables: { UserPool: pool }

tests:
  - id: three-loans-are-the-most
    request: { principal: User::"pool|ben", action: borrow, resource: Tool::"spade" }
    expect: { outcome: deny, reasons: [TooManyLoans] }

  - id: who-may-do-what
    matrix:
      principals: [in Group::"pool|members", in Group::"pool|gardeners"]
      resources: [Tool]
    allow:
      Tool::"spade":
        User::"pool|ada": [borrow, retire]
        User::"pool|cy": [retire]
      Tool::"drill":
        User::"pool|ada": [borrow]
