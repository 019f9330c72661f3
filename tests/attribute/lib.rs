//! The `#[test]` of `tests/cli`, whose `harness.rs` says why it has its own.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Hands the function to `register_test!`.
#[proc_macro_attribute]
pub fn test(_arguments: TokenStream, function: TokenStream) -> TokenStream {
    let mut call: TokenStream = "crate::harness::register_test!".parse().expect("it is valid Rust");
    call.extend([TokenTree::Group(Group::new(Delimiter::Brace, function))]);
    call
}
