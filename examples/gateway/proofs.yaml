schemaVersion: 1
extends: authorization.tests.yaml

tests:
  - id: nobody-refunds-more-than-50
    forAll:
      actions: [orders___refund]
      when: context.input.amount.greaterThan(decimal("50.0"))
    expect: { outcome: deny }
