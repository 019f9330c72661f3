// What people may do with documents. The rules in guardrails.cedar override all of these.

@id("owner-full-access")
permit (principal is User, action, resource is Document)
when { resource.owner == principal };

// Editors cannot delete or share.
@id("editors-collaborate")
permit (
  principal is User,
  action in [Action::"read", Action::"comment", Action::"edit"],
  resource is Document
)
when { resource.editors.contains(principal) };

@id("published-documents")
permit (principal is User, action in Action::"read", resource is Document)
when { resource.published };

// Admins tidy up and hand over documents, but cannot read them.
@id("admins-manage")
permit (
  principal in Role::"admin",
  action in [Action::"delete", Action::"share"],
  resource is Document
);

@id("auditors-view")
permit (principal in Role::"auditor", action == Action::"view", resource);

@id("services-read")
permit (principal is Service, action in Action::"read", resource)
when { principal.scopes.contains("documents:read") && resource.sensitivity < 2 };
