//! What crosses crates. It is one program, since each would take its own time to link.

mod bytecode;
mod call;
mod cases;
mod commands;
mod data_files;
mod dice;
mod keys;
mod oracle;
mod packs;
mod pitfalls;
mod saves;
mod workloads;
