//! Rebuilds the binary when a file of the built-in pack is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=earth");
}
