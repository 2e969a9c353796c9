//! Names of the form `pack::name`, and which pack's name a bare one means.
//!
//! Packs that do not depend on each other may declare one name. A compiled program then calls each by its
//! qualified name, and all else by its bare one.

use crate::program::PackId;

/// The qualifier, if there is one, and the bare name.
pub fn split(name: &str) -> (Option<&str>, &str) {
    name.split_once("::").map_or((None, name), |(qualifier, bare)| (Some(qualifier), bare))
}

/// A name without its qualifier, which stays the same whatever other packs are loaded.
pub fn bare(name: &str) -> &str {
    split(name).1
}

/// How near a declaration is to a pack that names it. A bare name means the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    /// Of a pack that merely loads earlier.
    Unrelated,
    /// The pack's own, or of one that it depends on.
    Related,
}

impl Nearness {
    /// `depends` is by `PackId`. `None` if the reader cannot see the declarer, which loads after it.
    pub fn of(declarer: PackId, reader: PackId, depends: &[Vec<PackId>]) -> Option<Nearness> {
        let is_related =
            declarer == reader || depends.get(reader.index()).is_some_and(|all| all.contains(&declarer));
        (declarer <= reader).then_some(if is_related { Nearness::Related } else { Nearness::Unrelated })
    }
}

/// Those of the candidates that are seen, and than which none is nearer.
pub(crate) fn nearest<T>(candidates: impl IntoIterator<Item = (T, Option<Nearness>)>) -> Vec<T> {
    let (mut best, mut found) = (Nearness::Unrelated, vec![]);
    for (candidate, nearness) in candidates {
        let Some(nearness) = nearness.filter(|&nearness| nearness >= best) else { continue };
        if std::mem::replace(&mut best, nearness) < nearness {
            found.clear();
        }
        found.push(candidate);
    }
    found
}
