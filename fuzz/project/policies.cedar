@id("owner")
permit (principal, action, resource) when { resource.owner == principal };

@id("shared")
permit (principal in ?principal, action == Action::"view", resource == ?resource);

forbid (principal is User, action in [Action::"edit"], resource)
unless { context has mfa && context.mfa || !resource.locked };
