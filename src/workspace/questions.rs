//! `explain --request`, `access` and `replay`: questions without tests.
