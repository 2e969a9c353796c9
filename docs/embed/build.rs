//! Rebuilds the crate when a page is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=.");
}
