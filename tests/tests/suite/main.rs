//! What crosses crates. It is one program, since each would take its own time to link.

mod bytecode;
mod call;
mod cases;
mod chains;
mod checksum;
mod commands;
mod data_files;
mod dice;
mod embedding;
mod format;
mod formulas;
mod helps;
mod hostile;
mod keys;
mod lsp;
mod manual;
mod mods;
mod oracle;
mod packs;
mod pitfalls;
mod repl;
mod saves;
mod tiers;
mod translations;
mod workloads;
