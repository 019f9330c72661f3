schemaVersion: 1
policies:
  - policies
  - { file: server.yaml, select: "$.rules[*].text" }
exclude: [policies/drafts/**]
schema: schema
variables: { least: 2 }
entities:
  - { uid: User::"ann", attrs: { level: 3 } }
  - { uid: Doc::"plan" }
