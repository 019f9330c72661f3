//! Questions without tests: `explain --request`, `access` and `replay`.
