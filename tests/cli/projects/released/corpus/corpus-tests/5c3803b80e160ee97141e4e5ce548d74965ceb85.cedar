permit (principal is User, action, resource)
when { (duration("-9007199254740993ms").toDays() == -104249991) || ([Color::"a", Color::"alice"].containsAll([Color::"a", Color::"alice"])) && (ip("0.1.0.128").isIpv4()) };

permit (principal is User, action in [Action::"edit", Action::"view", Action::"view"], resource is Group)
when { action in Action::"edit" };

permit (principal in Group::"alice", action in Action::"delete", resource == Group::"alice")
when { datetime("9999-12-31").toTime().toDays() == 0 };

forbid (principal in Group::"alice", action, resource is Group)
when { if (duration("1s").toHours() == 0) then (9223372036854775807 * 3 > 0) else (ip("ff00::2").isIpv6()) };
