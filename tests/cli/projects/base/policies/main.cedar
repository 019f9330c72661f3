@id("readers") permit (principal, action in Action::"read", resource) when { principal.level > 2 };
