// A help desk that several companies share. It has two mistakes on purpose: run `precedent lint` here.

@id("customers-read-their-tickets")
permit (principal, action == Action::"read", resource)
when { resource.tenant == principal.tenant && resource.author == principal };

@id("agents-work-on-tickets")
permit (principal in Role::"agent", action in [Action::"read", Action::"reply"], resource)
when { principal.tenant == resource.tenant };

@id("managers-refund")
permit (principal in Role::"manager", action == Action::"refund", resource)
when { principal.tenant == resource.tenant && context.amount <= 500 };

@id("auditors-read")
permit (principal in Role::"auditor", action == Action::"read", resource)
when { resource.closed };

@id("closed-tickets-stay")
forbid (principal, action == Action::"reply", resource)
when { resource.closed };
