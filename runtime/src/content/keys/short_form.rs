//! From a name to a key.

/// A name in small ASCII letters and digits, with one `_` between its words. Apostrophes part no words.
/// Keys and the files of goldens are named by it. It is empty if the name has no letter or digit.
///
/// ```
/// assert_eq!(fief::short_form("São Paulo"), "sao_paulo");
/// assert_eq!(fief::short_form("Land O' Lakes, Ta’if"), "land_o_lakes_taif");
/// ```
pub fn short_form(name: &str) -> String {
    let plain = deunicode::deunicode_with_tofu(name, " ").to_ascii_lowercase().replace(['\'', '`'], "");
    let words = plain.split(|character: char| !character.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
