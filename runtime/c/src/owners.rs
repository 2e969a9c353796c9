//! All that C has been given and has not freed.
//!
//! A handle is an odd number that is never given twice, so a stale one is known and none is an array's address.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use crate::status::{FiefStatus, Outcome, bad, c_string, guard, place};

type Owned = Arc<dyn Any + Send + Sync>;

static OWNED: RwLock<BTreeMap<usize, Owned>> = RwLock::new(BTreeMap::new());

fn keep(key: usize, owned: Owned) {
    OWNED.write().unwrap_or_else(PoisonError::into_inner).insert(key, owned);
}

pub fn handle<T: Any + Send + Sync>(value: T) -> *mut T {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    let key = NEXT.fetch_add(2, Ordering::Relaxed);
    keep(key, Arc::new(value));
    std::ptr::without_provenance_mut(key)
}

pub fn open<T: Any + Send + Sync>(handle: *const T, name: &str) -> Outcome<Arc<T>> {
    let found = OWNED.read().unwrap_or_else(PoisonError::into_inner).get(&handle.addr()).cloned();
    let why = if handle.is_null() { "is null" } else { "has been freed, or is of another kind" };
    found.and_then(|found| found.downcast().ok()).ok_or_else(|| bad(format!("`{name}` {why}")))
}

/// Frees a handle, an array or a text that a call gave. Null does nothing. A handle that is freed twice is always
/// noticed, and an array unless its address has been given out again.
#[unsafe(no_mangle)]
pub extern "C" fn fief_free(given: *const c_void) -> FiefStatus {
    guard(|| {
        let owned = OWNED.write().unwrap_or_else(PoisonError::into_inner).remove(&given.addr());
        if owned.is_some() || given.is_null() {
            Ok(())
        } else {
            Err(bad("this was not given out, or has been freed"))
        }
    })
}

/// The memory of one result.
#[derive(Default)]
pub struct Arena(Vec<Box<dyn Any>>);

// SAFETY: it holds only plain data, and pointers into itself that it never follows.
unsafe impl Send for Arena {}
// SAFETY: as above.
unsafe impl Sync for Arena {}

impl Arena {
    /// Even an empty one has an address of its own, and an even one.
    pub fn array<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let mut words = Vec::<u64>::with_capacity(size_of_val(&items[..]) / 8 + 1);
        const { assert!(align_of::<T>() <= 8 && !std::mem::needs_drop::<T>()) };
        let first = words.as_mut_ptr().cast::<T>();
        // SAFETY: there is room for them, and it is aligned.
        unsafe { first.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        self.0.push(Box::new(words));
        first
    }

    pub fn each<S, T: 'static>(
        &mut self,
        items: &[S],
        mut make: impl FnMut(&S, &mut Arena) -> T,
    ) -> *const T {
        let made = items.iter().map(|item| make(item, self)).collect();
        self.array(made)
    }

    pub fn text(&mut self, text: &str) -> *const c_char {
        self.array(c_string(text).into_bytes_with_nul()).cast()
    }

    pub fn optional_text(&mut self, text: Option<&str>) -> *const c_char {
        text.map_or(std::ptr::null(), |text| self.text(text))
    }

    /// From now on it lasts until this pointer is freed.
    pub fn give<T>(self, root: *const T) -> *const T {
        keep(root.addr(), Arc::new(self));
        root
    }
}

/// Gives an array, whose items are worked out only if there is a place for it.
pub unsafe fn give_array<S, T: 'static>(
    out: *mut *const T,
    count: *mut usize,
    items: impl FnOnce() -> Outcome<Vec<S>>,
    make: impl FnMut(&S, &mut Arena) -> T,
) -> Outcome {
    let (out, count, items, mut arena) = (place(out)?, place(count)?, items()?, Arena::default());
    let first = arena.each(&items, make);
    count(items.len()).and(out(arena.give(first)))
}

pub unsafe fn give_one<S, T: 'static>(
    out: *mut *const T,
    item: impl FnOnce() -> Outcome<S>,
    make: impl FnMut(&S, &mut Arena) -> T,
) -> Outcome {
    give_array(out, &mut 0, || Ok(vec![item()?]), make)
}

pub unsafe fn give_bytes(
    out: *mut *const u8,
    length: *mut usize,
    bytes: impl FnOnce() -> Outcome<Vec<u8>>,
) -> Outcome {
    give_array(out, length, bytes, |&byte, _| byte)
}

pub fn given_text(text: &str) -> *const c_char {
    let mut arena = Arena::default();
    let text = arena.text(text);
    arena.give(text)
}
