@id("banned") forbid (principal, action, resource) when { principal.banned };
