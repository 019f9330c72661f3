@id("owner")
permit (principal, action, resource)
when { resource.owner == principal };

@id("staff-view")
permit (principal in Team::"staff", action == Action::"view", resource);

@id("locked")
forbid (principal, action == Action::"edit", resource)
when { resource.locked };
