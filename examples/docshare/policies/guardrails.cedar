// What nobody may do, whatever else permits it.

@id("tenant-isolation")
forbid (principal, action, resource)
unless { principal.tenant == resource.tenant };

@id("suspended-users")
forbid (principal is User, action, resource)
when { principal.suspended };

@id("needs-clearance")
forbid (
  principal is User,
  action in [Action::"read", Action::"comment", Action::"edit"],
  resource is Document
)
when { principal.clearance < resource.sensitivity };

@id("locked-documents")
forbid (principal, action in Action::"write", resource is Document)
when { resource.locked };

@id("retention")
forbid (principal, action == Action::"delete", resource)
when { resource has retainUntil && context.now < resource.retainUntil };

// Deleting and sharing cannot be undone, so they need a second factor.
@id("step-up")
forbid (principal, action in [Action::"delete", Action::"share"], resource)
unless { context.mfa };

@id("secrets-stay-in-the-office")
forbid (principal, action == Action::"download", resource)
when { resource.sensitivity >= 3 }
unless { context.ip.isInRange(resource.tenant.officeNetwork) };

@id("share-within-tenant")
forbid (principal, action == Action::"share", resource)
when { context.recipient.tenant != resource.tenant };

@id("contractors-cannot-download")
forbid (principal is User, action == Action::"download", resource)
when { principal.email like "*@contractors.example" };
