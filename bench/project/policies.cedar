// Every action

@id("inactive-staff")
forbid (principal is Staff, action, resource)
unless { principal.active };

@id("other-clinic")
forbid (principal is Staff, action, resource)
when { resource has patient && resource.patient.clinic != principal.clinic }
unless { context.emergency && action == Action::"readChart" };

@id("step-up")
forbid (principal, action in [Action::"exportChart", Action::"prescribe", Action::"refundBill"], resource)
unless { context.mfa };

@id("license-required")
forbid (principal is Staff, action in [Action::"signChart", Action::"prescribe", Action::"dispense"], resource)
unless { principal has licenseExpires && context.now < principal.licenseExpires };

// Appointments

@id("reception-manages-appointments")
permit (principal in Role::"reception", action in [Action::"viewAppointment", Action::"cancelAppointment"], resource);

@id("clinician-views-appointment")
permit (principal is Staff, action == Action::"viewAppointment", resource)
when { resource.clinician == principal };

@id("patient-views-own")
permit (principal is Patient, action in [Action::"viewAppointment", Action::"viewBill"], resource)
when { resource.patient == principal };

@id("patient-cancels-in-time")
permit (principal is Patient, action == Action::"cancelAppointment", resource)
when { resource.patient == principal && resource.starts.durationSince(context.now) >= duration("24h") };

@id("past-appointments-stay")
forbid (principal, action == Action::"cancelAppointment", resource)
when { resource.starts <= context.now };

// Charts

@id("care-team-reads")
permit (principal is Staff in Role::"clinical", action == Action::"readChart", resource)
when { resource.patient.careTeam.contains(principal) };

@id("break-glass")
permit (principal in Role::"doctor", action == Action::"readChart", resource)
when { context.emergency && context.mfa };

@id("patient-reads-signed")
permit (principal is Patient, action == Action::"readChart", resource)
when { resource.patient == principal && resource.signed };

@id("guardian-views")
permit (principal is Patient, action in [Action::"viewAppointment", Action::"readChart", Action::"viewBill"], resource)
when { resource.patient has guardian && resource.patient.guardian == principal && resource.patient.age < 16 };

@id("sensitive-charts")
forbid (principal, action in [Action::"readChart", Action::"exportChart"], resource)
when { resource.labels.containsAny(["psychiatry", "genetics"]) }
unless { principal == resource.author || principal == resource.patient };

@id("author-writes")
permit (principal in Role::"clinical", action in [Action::"readChart", Action::"amendChart"], resource)
when { resource.author == principal };

@id("signed-charts-are-final")
forbid (principal, action in [Action::"amendChart", Action::"signChart"], resource)
when { resource.signed };

@id("doctor-signs")
permit (principal in Role::"doctor", action == Action::"signChart", resource)
when { resource.patient.careTeam.contains(principal) };

@id("records-office-exports")
permit (principal in Role::"records", action == Action::"exportChart", resource)
when { resource.signed && context.ip.isInRange(ip("10.20.0.0/16")) };

// Prescriptions

@id("doctor-prescribes")
permit (principal in Role::"doctor", action == Action::"prescribe", resource)
when { resource.clinic == principal.clinic && resource.careTeam.contains(principal) };

@id("pharmacist-dispenses")
permit (principal in Role::"pharmacist", action == Action::"dispense", resource)
when { !resource.controlled || context.mfa };

@id("prescriber-never-dispenses")
forbid (principal, action == Action::"dispense", resource)
when { resource.prescriber == principal };

@id("patient-requests-refill")
permit (principal, action == Action::"requestRefill", resource)
when { resource.patient == principal && resource.refills > 0 };

@id("no-controlled-refills")
forbid (principal, action == Action::"requestRefill", resource)
when { resource.controlled };

// Bills

@id("billing-views")
permit (principal in Role::"billing", action == Action::"viewBill", resource);

@id("billing-refunds")
permit (principal in Role::"billing", action == Action::"refundBill", resource)
when { resource.amount.lessThanOrEqual(principal.refundLimit) };

@id("only-paid-bills-are-refunded")
forbid (principal, action == Action::"refundBill", resource)
unless { resource.status == "paid" };

@id("issuer-never-refunds")
forbid (principal, action == Action::"refundBill", resource)
when { resource.issuer == principal };
