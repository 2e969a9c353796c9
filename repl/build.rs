//! Rebuilds the binary when a file of the built-in pack or the manual is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=earth");
    println!("cargo::rerun-if-changed=manual");
}
