@id("members-borrow")
permit (principal in Group::"members", action == Action::"borrow", resource);

@id("reference-books-stay")
forbid (principal, action == Action::"borrow", resource)
when { resource.reference };
