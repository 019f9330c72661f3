# yaml-language-server: $schema=../../schemas/rulegate-manifest.schema.json
schemaVersion: 1
application: { id: invoices, name: Supplier invoices }

policies:
  # Accountants see every invoice; others see those that they submitted.
  - id: invoice-read
    resourceType: invoice
    action: read
    requirement:
      any:
        - role: accountant
        - id: own-invoice
          attributeComparison:
            left: { source: subject, name: employeeId }
            operator: equal
            right: { source: resource, name: submittedBy }

  - id: invoice-approve
    resourceType: invoice
    action: approve
    requirement:
      all:
        - permission: invoices.approve
        - id: four-eyes
          attributeComparison:
            left: { source: subject, name: employeeId }
            operator: notEqual
            right: { source: resource, name: submittedBy }
        - id: within-limit
          any:
            - role: controller
            - attribute:
                source: resource
                name: amount
                operator: lessThanOrEqual
                valueType: number
                value: 5000

  - id: invoice-pay
    resourceType: invoice
    action: pay
    requirement:
      all:
        - role: accountant
        - id: approved
          attribute:
            source: resource
            name: status
            operator: equal
            valueType: string
            value: approved
        - id: recent-mfa
          contextAge: { timestamp: mfa, maximumAge: '00:15:00' }
        - id: banking-hours
          timeWindow:
            days: [monday, tuesday, wednesday, thursday, friday]
            start: '08:00'
            end: '17:00'
            timeZone: Europe/Amsterdam
