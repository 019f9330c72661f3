schemaVersion: 1
manifest: rulegate.yaml
tests:
  - id: small-refund
    request:
      subject: { id: sam, roles: [support] }
      resource: &order { type: order, attributes: [{ name: total, valueType: number, value: 20 }] }
      action: refund
      context: &now { evaluationTime: '2026-03-04T10:00:00Z' }
    expect: { outcome: allow }
  - id: customer-refund
    request: { subject: { id: kim }, resource: *order, action: refund, context: *now }
    expect: { outcome: deny, failureCodes: [RULEGATE_MISSING_ROLE] }
