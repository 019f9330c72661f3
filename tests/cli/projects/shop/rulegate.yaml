schemaVersion: 1
application: { id: shop, name: Shop }
policies:
  - id: refund
    resourceType: order
    action: refund
    requirement:
      all:
        - role: support
        - attribute: { source: resource, name: total, operator: lessThan, valueType: number, value: 100 }
