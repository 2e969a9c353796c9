//! Part of Fief.
