//! Verified Permissions' forms of entities, values and requests.
