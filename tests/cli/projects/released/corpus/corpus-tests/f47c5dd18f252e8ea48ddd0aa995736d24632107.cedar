permit (principal, action, resource == Doc::"b")
unless { duration("01h90s").toMilliseconds() == 3690000 };

permit (principal is User, action, resource in Doc::"b")
when { duration("-1d").toMilliseconds() == -86400000 };

permit (principal is User, action in [Action::"write", Action::"write", Action::"all"], resource is Doc)
when { (-413345973884728 * 2889814789009850) == 0 };

permit (principal, action, resource in Group::"A")
when { !!!(9223372036854775807 * 3 > 0) };

permit (principal is Other::Robot, action in Action::"write", resource is Color)
when { context has "é" };

permit (principal == User::"alice", action, resource == Doc::"a");

@id("policy0")
permit (principal, action in [Action::"view", Action::"all"], resource in Color::"A")
when { datetime("0000-01-31T13:01:00.500-0000").durationSince(datetime("1969-12-31")).toMinutes() == -1036074898 }
when { context != context }
when { datetime("1900-01-01T23:01:30.500-0330").offset(duration("23m")).offset(duration("23d86400m")).durationSince(datetime("1970-01-01")).toMilliseconds() == -2201720729500 };
