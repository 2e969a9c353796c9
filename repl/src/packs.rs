//! From the packs that a call names to their content.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fief::{Content, Diagnostics, Host, Pack, PackError};
use fief_earth::EarthFiles;

use crate::console::Console;
use crate::failure::Outcome;

/// There is only one, so that it loads once however many packs name it.
static EARTH: LazyLock<Pack> = LazyLock::new(|| {
    let file = |path: &str| Some((path.to_owned(), EarthFiles::get(path)?.data.into_owned()));
    Pack::from_files("earth", EarthFiles::iter().filter_map(|path| file(&path)))
});

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fief"))
}

/// Whether a path means the built-in pack.
pub fn is_built_in(path: &Path) -> bool {
    path.as_os_str() == "earth" && !path.exists()
}

pub fn open_one(path: &Path) -> Result<Pack, PackError> {
    if is_built_in(path) {
        Ok(EARTH.clone())
    } else {
        Pack::open_with(path, &Host::new().built_in_pack("earth", || EARTH.clone()))
    }
}

/// No path at all means the built-in pack.
pub fn open(paths: &[PathBuf]) -> Result<Vec<Pack>, PackError> {
    if paths.is_empty() { Ok(vec![EARTH.clone()]) } else { paths.iter().map(|path| open_one(path)).collect() }
}

/// The command has none of a game's routines.
pub fn compile(packs: &[Pack]) -> Result<Content, Diagnostics> {
    Content::load_with(packs, &Host::new().stand_ins())
}

/// Compiles packs, and shows their warnings.
pub fn load(paths: &[PathBuf], console: &Console) -> Outcome<Content> {
    let content = compile(&open(paths)?)?;
    console.diagnostics(content.warnings());
    Ok(content)
}
