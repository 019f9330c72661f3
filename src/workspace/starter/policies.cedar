@id("owner-full-access")
permit (principal, action, resource)
when { resource.owner == principal };

@id("staff-read")
permit (principal in Team::"staff", action == Action::"view", resource);

@id("delete-needs-mfa")
forbid (principal, action == Action::"delete", resource)
unless { context.mfa };
