// Access that comes from a folder.

@id("team-folders")
permit (principal, action in [Action::"list", Action::"upload"], resource is Folder)
when { principal in resource.team };

@id("admins-list")
permit (principal in Role::"admin", action == Action::"list", resource);

// Sharing a folder links one of these two templates: see links.json.
@id("folder-viewer")
permit (
  principal in ?principal,
  action in [Action::"list", Action::"view"],
  resource in ?resource
);

@id("folder-reviewer")
permit (
  principal in ?principal,
  action in [Action::"list", Action::"view", Action::"comment"],
  resource in ?resource
);
