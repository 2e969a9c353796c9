//! Seeded, well-typed programs.
