//! Decides whether the shipped rules are embedded. Only the debug build that `cargo test` makes reads them from the
//! checkout, so that no binary which someone would install depends on it.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(rules_from_checkout)");
    let is_for_tests = env::var_os("CARGO_FEATURE_RULES_FROM_CHECKOUT").is_some();
    if is_for_tests && env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
        println!("cargo::rustc-cfg=rules_from_checkout");
    }
}
