extends: project.yaml
assume:
  fixed: [Doc, User::"ann"]
  facts: [principal.level >= 0]
  links: any
