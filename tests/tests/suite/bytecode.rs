//! The bytecode of the workloads, so that a lost optimisation shows in a diff.

use crate::call::Folder;

#[test]
fn of_the_workloads() {
    let folder = Folder::with(&[
        ("world.fief", include_str!("../../bench/world.fief")),
        ("update.fief", include_str!("../../bench/update.fief")),
        ("tax.fief", include_str!("../../bench/tax.fief")),
        ("census.fief", include_str!("../../bench/census.fief")),
        ("triggers.fief", include_str!("../../bench/triggers.fief")),
        ("branch.fief", include_str!("../../bench/branch.fief")),
        ("diffuse.fief", include_str!("../../bench/diffuse.fief")),
    ]);
    let explain = |args: &[&str]| folder.fief(&[&["explain"], args].concat()).succeeds();
    insta::assert_snapshot!("day", explain(&["world.fief", "update.fief", "tax.fief", "census.fief"]));
    insta::assert_snapshot!("trigger", explain(&["triggers.fief", "e7"]));
    insta::assert_snapshot!("branch", explain(&["branch.fief", "work"]));
    insta::assert_snapshot!("diffuse", explain(&["diffuse.fief", "spread"]));
}
