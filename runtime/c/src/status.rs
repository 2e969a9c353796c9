//! The border: what comes in is checked, and no panic goes out.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use fief::{ErrorKind, SaveErrorKind};

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum FiefStatus {
    Ok,
    /// A null, bad UTF-8, a number that is no member of its enum, or a handle that is freed or of another kind.
    BadArgument,
    /// Another thread, or a call further out, is using the world.
    Busy,
    UnknownName,
    WrongType,
    /// The entity has been removed, or the choice has been answered.
    Stale,
    OtherWorld,
    /// The world's rules do not allow it.
    Refused,
    /// A routine has asked for what it has not declared.
    Undeclared,
    /// Packs or code have a mistake, or code has met a fault.
    Script,
    File,
    Damaged,
    /// A save, a command or a replay does not fit these packs.
    OtherContent,
    /// A replay has come to another world than was recorded.
    Diverged,
    /// A fault of Fief's own.
    Panic,
}

pub struct Failure(pub FiefStatus, pub String);

pub type Outcome<T = ()> = Result<T, Failure>;

thread_local! {
    pub static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failing call failed. It is borrowed until the next that does.
#[unsafe(no_mangle)]
pub extern "C" fn fief_message() -> *const c_char {
    MESSAGE.with_borrow(|message| message.as_ptr())
}

/// C would end the text at a zero within it.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

pub fn guard(call: impl FnOnce() -> Outcome) -> FiefStatus {
    let panicked = |_| Err(Failure(FiefStatus::Panic, "Fief has panicked; please report it".into()));
    let Err(Failure(status, message)) = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked) else {
        return FiefStatus::Ok;
    };
    MESSAGE.set(c_string(&message));
    status
}

pub fn bad(message: impl Into<String>) -> Failure {
    Failure(FiefStatus::BadArgument, message.into())
}

pub unsafe fn optional_text<'a>(text: *const c_char, name: &str) -> Outcome<Option<&'a str>> {
    let checked = (!text.is_null()).then(|| CStr::from_ptr(text).to_str()).transpose();
    checked.map_err(|_| bad(format!("`{name}` is not UTF-8")))
}

pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Outcome<&'a str> {
    optional_text(text, name)?.ok_or_else(|| bad(format!("`{name}` is null")))
}

/// Null will do for none.
pub unsafe fn items<'a, T>(first: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(bad(format!("`{name}` is null"))),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(bad(format!("`{name}` cannot have {count} items")))
        }
        _ => Ok(std::slice::from_raw_parts(first, count)),
    }
}

pub unsafe fn texts<'a>(first: *const *const c_char, count: usize, name: &str) -> Outcome<Vec<&'a str>> {
    items(first, count, name)?.iter().map(|&item| text(item, name)).collect()
}

/// Checks a place for a result before the work is done, and gives what writes to it.
pub unsafe fn place<T>(out: *mut T) -> Outcome<impl FnOnce(T) -> Outcome> {
    let out = NonNull::new(out).ok_or_else(|| bad("the place for a result is null"))?;
    Ok(move |value| {
        out.write(value);
        Ok(())
    })
}

impl From<fief::Error> for Failure {
    fn from(error: fief::Error) -> Failure {
        let status = match error.kind() {
            ErrorKind::UnknownName => FiefStatus::UnknownName,
            ErrorKind::WrongType => FiefStatus::WrongType,
            ErrorKind::Stale => FiefStatus::Stale,
            ErrorKind::OtherWorld => FiefStatus::OtherWorld,
            ErrorKind::Undeclared => FiefStatus::Undeclared,
            ErrorKind::Damaged => FiefStatus::Damaged,
            ErrorKind::OtherContent => FiefStatus::OtherContent,
            ErrorKind::Diverged => FiefStatus::Diverged,
            ErrorKind::Script => FiefStatus::Script,
            _ => FiefStatus::Refused,
        };
        Failure(status, error.to_string())
    }
}

impl From<fief::Diagnostics> for Failure {
    fn from(mistakes: fief::Diagnostics) -> Failure {
        fief::Error::from(mistakes).into()
    }
}

impl From<fief::SaveError> for Failure {
    fn from(error: fief::SaveError) -> Failure {
        let status = match error.kind() {
            SaveErrorKind::File => FiefStatus::File,
            SaveErrorKind::Damaged | SaveErrorKind::Newer => FiefStatus::Damaged,
            _ => FiefStatus::OtherContent,
        };
        Failure(status, error.to_string())
    }
}
