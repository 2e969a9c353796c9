//! The names in scope within a body.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use smol_str::SmolStr;

use crate::program::{LocalId, Type};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binder {
    Let,
    Parameter,
    Selection,
}

#[derive(Clone)]
pub struct Binding {
    pub name: SmolStr,
    pub span: Span,
    pub binder: Binder,
    pub local: LocalId,
    /// `None` where the declaration has a mistake.
    pub ty: Option<Type>,
    pub used: bool,
}

/// The innermost binding is last.
#[derive(Default)]
pub struct Scope {
    bindings: Vec<Binding>,
    places_by_name: HashMap<SmolStr, Vec<usize>>,
}

impl Scope {
    /// The place of the innermost binding of this name.
    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.places_by_name.get(name)?.last().copied()
    }

    pub fn push(&mut self, binding: Binding) {
        self.places_by_name.entry(binding.name.clone()).or_default().push(self.bindings.len());
        self.bindings.push(binding);
    }

    pub fn pop(&mut self) -> Option<Binding> {
        let binding = self.bindings.pop()?;
        self.places_by_name.get_mut(&binding.name)?.pop();
        Some(binding)
    }

    pub fn truncate(&mut self, len: usize) {
        while self.bindings.len() > len {
            self.pop();
        }
    }
}

impl Deref for Scope {
    type Target = [Binding];

    fn deref(&self) -> &[Binding] {
        &self.bindings
    }
}

/// For all but a binding's name.
impl DerefMut for Scope {
    fn deref_mut(&mut self) -> &mut [Binding] {
        &mut self.bindings
    }
}
