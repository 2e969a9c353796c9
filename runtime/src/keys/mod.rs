//! The key register.

mod short_form;

pub use short_form::short_form;
