forbid (principal, action, resource);
