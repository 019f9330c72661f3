schemaVersion: 1
policies: [stack.yaml, answers.json, picked.yaml, { file: picked.yaml, select: "$.more[?@.on == true].text" }]
schema: [app.cedarschema, more.cedarschema, { file: stack.yaml, select: $.Resources.Store }]
exclude: ["drafts/**"]
variables: { team: staff }
entities: [entities.json, entity-list.json]
assume: { fixed: [Team], facts: [principal != resource], links: listed }
