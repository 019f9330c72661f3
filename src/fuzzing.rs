//! Entry points for `fuzz/`.
