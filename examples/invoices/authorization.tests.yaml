# yaml-language-server: $schema=../../schemas/rulegate-fixture.schema.json
schemaVersion: 1
manifest: rulegate.yaml

tests:
  - id: accountant-reads-any-invoice
    request:
      subject: &accountant { id: amir, roles: [accountant] }
      resource: &submitted
        type: invoice
        attributes:
          - { name: submittedBy, valueType: string, value: e-17 }
          - { name: amount, valueType: number, value: 5000 }
          - { name: status, valueType: string, value: submitted }
      action: read
      context: &wednesday
        evaluationTime: '2026-03-04T10:00:00+01:00'
        attributes:
          - name: multiFactorAuthenticationTime
            valueType: dateTimeOffset
            value: '2026-03-04T09:45:00+01:00'
    expect: { outcome: allow }

  - id: submitter-reads-own-invoice
    request:
      subject: &submitter
        id: sanne
        permissions: [invoices.approve]
        attributes: [{ name: employeeId, valueType: string, value: e-17 }]
      resource: *submitted
      action: read
      context: *wednesday
    expect: { outcome: allow }

  - id: colleague-cannot-read
    request:
      subject: &manager
        id: mateo
        permissions: [invoices.approve]
        attributes: [{ name: employeeId, valueType: string, value: e-42 }]
      resource: *submitted
      action: read
      context: *wednesday
    expect:
      outcome: deny
      failureCodes: [RULEGATE_ATTRIBUTE_COMPARISON_NOT_SATISFIED, RULEGATE_MISSING_ROLE]

  - id: manager-approves-up-to-the-limit
    request: { subject: *manager, resource: *submitted, action: approve, context: *wednesday }
    expect: { outcome: allow }

  - id: nobody-approves-their-own-invoice
    request: { subject: *submitter, resource: *submitted, action: approve, context: *wednesday }
    expect: { outcome: deny, failureCodes: [RULEGATE_ATTRIBUTE_COMPARISON_NOT_SATISFIED] }

  - id: manager-stops-above-the-limit
    request:
      subject: *manager
      resource: &large
        type: invoice
        attributes:
          - { name: submittedBy, valueType: string, value: e-17 }
          - { name: amount, valueType: number, value: 5000.01 }
      action: approve
      context: *wednesday
    expect:
      outcome: deny
      failureCodes: [RULEGATE_ATTRIBUTE_COMPARISON_NOT_SATISFIED, RULEGATE_MISSING_ROLE]

  - id: controller-approves-above-the-limit
    request:
      subject:
        id: chen
        roles: [controller]
        permissions: [invoices.approve]
        attributes: [{ name: employeeId, valueType: string, value: e-03 }]
      resource: *large
      action: approve
      context: *wednesday
    expect: { outcome: allow }

  - id: accountant-pays-an-approved-invoice
    request:
      subject: *accountant
      resource: &approved
        type: invoice
        attributes: [{ name: status, valueType: string, value: approved }]
      action: pay
      context: *wednesday
    expect: { outcome: allow }

  - id: no-payment-before-approval
    request: { subject: *accountant, resource: *submitted, action: pay, context: *wednesday }
    expect: { outcome: deny, failureCodes: [RULEGATE_ATTRIBUTE_COMPARISON_NOT_SATISFIED] }

  - id: only-accountants-pay
    request: { subject: *manager, resource: *approved, action: pay, context: *wednesday }
    expect: { outcome: deny, failureCodes: [RULEGATE_MISSING_ROLE] }

  - id: no-payment-after-hours-with-a-stale-login
    request:
      subject: *accountant
      resource: *approved
      action: pay
      context:
        evaluationTime: '2026-03-04T17:00:00+01:00'
        attributes:
          - name: multiFactorAuthenticationTime
            valueType: dateTimeOffset
            value: '2026-03-04T16:44:59+01:00'
    expect:
      outcome: deny
      failureCodes: [RULEGATE_CONTEXT_AGE_NOT_SATISFIED, RULEGATE_TIME_WINDOW_NOT_SATISFIED]
