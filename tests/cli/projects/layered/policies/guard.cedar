@id("guard") forbid (principal, action, resource) when { principal.level > 9 };
