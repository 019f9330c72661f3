# The tests leave gaps on purpose, so that `mutate --suggest` has work to do.
schemaVersion: 1
policies: policies.cedar
schema: schema.cedarschema
entities: entities.json
context: { mfa: true, ip: 10.20.4.7, now: 2026-03-04T09:00:00Z, emergency: false }

tests:
  - id: reception-cancels
    request: { principal: Staff::"remy", action: cancelAppointment, resource: Appointment::"checkup" }
    expect: { outcome: allow, reasons: [reception-manages-appointments] }

  - id: clinician-sees-appointment
    request: { principal: Staff::"okafor", action: viewAppointment, resource: Appointment::"checkup" }
    expect: { outcome: allow, reasons: [clinician-views-appointment] }

  - id: patient-sees-appointment
    request: { principal: Patient::"paula", action: viewAppointment, resource: Appointment::"checkup" }
    expect: { outcome: allow, reasons: [patient-views-own] }

  - id: patient-cancels-early
    request: { principal: Patient::"paula", action: cancelAppointment, resource: Appointment::"checkup" }
    expect: { outcome: allow, reasons: [patient-cancels-in-time] }

  - id: patient-cancels-too-late
    request: { principal: Patient::"paula", action: cancelAppointment, resource: Appointment::"checkup", context: { now: 2026-03-09T08:00:00Z } }
    expect: { outcome: deny, reasons: [] }

  - id: past-appointment-stays
    request: { principal: Staff::"remy", action: cancelAppointment, resource: Appointment::"checkup", context: { now: 2026-03-10T08:00:00Z } }
    expect: { outcome: deny, reasons: [past-appointments-stay] }

  - id: leaver-is-locked-out
    patch:
      - { uid: Staff::"remy", attrs: { active: false } }
    request: { principal: Staff::"remy", action: viewAppointment, resource: Appointment::"checkup" }
    expect: { outcome: deny, reasons: [inactive-staff] }

  - id: care-team-reads-chart
    request: { principal: Staff::"okafor", action: readChart, resource: Chart::"intake" }
    expect: { outcome: allow, reasons: [care-team-reads] }

  - id: nurse-outside-care-team
    request: { principal: Staff::"nadia", action: readChart, resource: Chart::"vaccines" }
    expect: { outcome: deny, reasons: [] }

  - id: doctor-of-other-clinic
    request: { principal: Staff::"lindqvist", action: readChart, resource: Chart::"intake" }
    expect: { outcome: deny, reasons: [other-clinic] }

  - id: emergency-opens-chart
    request: { principal: Staff::"lindqvist", action: readChart, resource: Chart::"intake", context: { emergency: true } }
    expect: { outcome: allow, reasons: [break-glass] }

  - id: patient-reads-own-chart
    request: { principal: Patient::"paula", action: readChart, resource: Chart::"therapy" }
    expect: { outcome: allow, reasons: [patient-reads-signed] }

  - id: patient-waits-for-signature
    request: { principal: Patient::"paula", action: readChart, resource: Chart::"intake" }
    expect: { outcome: deny, reasons: [] }

  - id: guardian-reads-chart
    request: { principal: Patient::"paula", action: readChart, resource: Chart::"vaccines" }
    expect: { outcome: allow, reasons: [guardian-views] }

  - id: guardian-of-teenager
    patch:
      - { uid: Patient::"timo", attrs: { age: 17 } }
    request: { principal: Patient::"paula", action: readChart, resource: Chart::"vaccines" }
    expect: { outcome: deny, reasons: [] }

  - id: sensitive-chart-is-closed
    request: { principal: Staff::"nadia", action: readChart, resource: Chart::"therapy" }
    expect: { outcome: deny, reasons: [sensitive-charts] }

  - id: author-amends-draft
    request: { principal: Staff::"nadia", action: amendChart, resource: Chart::"intake" }
    expect: { outcome: allow, reasons: [author-writes] }

  - id: signed-chart-is-final
    request: { principal: Staff::"okafor", action: amendChart, resource: Chart::"vaccines" }
    expect: { outcome: deny, reasons: [signed-charts-are-final] }

  - id: doctor-signs-chart
    request: { principal: Staff::"okafor", action: signChart, resource: Chart::"intake" }
    expect: { outcome: allow, reasons: [doctor-signs] }

  - id: export-from-office
    request: { principal: Staff::"rosa", action: exportChart, resource: Chart::"vaccines" }
    expect: { outcome: allow, reasons: [records-office-exports] }

  - id: export-from-home
    request: { principal: Staff::"rosa", action: exportChart, resource: Chart::"vaccines", context: { ip: 203.0.113.9 } }
    expect: { outcome: deny, reasons: [] }

  - id: doctor-prescribes
    request: { principal: Staff::"okafor", action: prescribe, resource: Patient::"paula" }
    expect: { outcome: allow, reasons: [doctor-prescribes] }

  - id: prescribing-needs-mfa
    request: { principal: Staff::"okafor", action: prescribe, resource: Patient::"paula", context: { mfa: false } }
    expect: { outcome: deny, reasons: [step-up] }

  - id: expired-license
    request: { principal: Staff::"okafor", action: prescribe, resource: Patient::"paula", context: { now: 2027-06-01T09:00:00Z } }
    expect: { outcome: deny, reasons: [license-required] }

  - id: pharmacist-dispenses
    request: { principal: Staff::"farid", action: dispense, resource: Prescription::"inhaler" }
    expect: { outcome: allow, reasons: [pharmacist-dispenses] }

  - id: patient-requests-refill
    request: { principal: Patient::"paula", action: requestRefill, resource: Prescription::"inhaler" }
    expect: { outcome: allow, reasons: [patient-requests-refill] }

  - id: controlled-drug-is-not-refilled
    patch:
      - { uid: Prescription::"inhaler", attrs: { controlled: true } }
    request: { principal: Patient::"paula", action: requestRefill, resource: Prescription::"inhaler" }
    expect: { outcome: deny, reasons: [no-controlled-refills] }

  - id: billing-sees-bill
    request: { principal: Staff::"bea", action: viewBill, resource: Bill::"february" }
    expect: { outcome: allow, reasons: [billing-views] }

  - id: refund-within-limit
    request: { principal: Staff::"bea", action: refundBill, resource: Bill::"february" }
    expect: { outcome: allow, reasons: [billing-refunds] }

  - id: issuer-cannot-refund
    request: { principal: Staff::"boris", action: refundBill, resource: Bill::"february" }
    expect: { outcome: deny, reasons: [issuer-never-refunds] }
