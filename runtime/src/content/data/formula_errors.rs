//! What Excel and LibreOffice save in place of a formula that fails, in the language of their menus.

use crate::content::cell_text::Fault;

/// Each follows a `#`. A language's line leaves out those that an earlier line has.
const ERROR_VALUES: [&str; 22] = [
    "N/A REF! VALUE! DIV/0! NAME? NUM! NULL! SPILL! CALC! FIELD! BLOCKED! CONNECT! BUSY! UNKNOWN! EXTERNAL!",
    "GETTING_DATA PYTHON! TIMEOUT! ERROR! FMT",
    // German
    "NV BEZUG! WERT! ZAHL! ÜBERLAUF! KALK! FELD!",
    // French
    "VALEUR! NOM? NOMBRE! NUL! EPARS! PROPAGATION! CHAMP!",
    // Spanish and Catalan
    "N/D ¡REF! ¡VALOR! ¡DIV/0! ¿NOMBRE? ¡NUM! ¡NULO! ¡DESBORDAMIENTO! NOMBRE?",
    // Portuguese
    "N/DISP VALOR! NOME? NÚM! NULO! DESPEJAR! TRANSPOSIÇÃO!",
    // Italian
    "RIF! VALORE! NULLO! ESPANSIONE!",
    // Dutch
    "N/B VERW! WAARDE! DEEL/0! DELING.DOOR.0! NAAM? GETAL! LEEG! OVERLOOP! OVERLOPEN!",
    // Swedish
    "SAKNAS! SAKNAS REFERENS! VÄRDEFEL! VÄRDE! DIVISION/0! NAMN? OGILTIGT! SKÄRNING!",
    // Danish
    "I/T REFERENCE! VÆRDI! NAVN? NUMMER! OVERLØB!",
    // Norwegian
    "VERDI! OVERFLYT!",
    // Finnish
    "PUUTTUU! PUUTTUU VIITTAUS! ARVO! JAKO/0! NIMI? LUKU! TYHJÄ! LEVITTYMINEN!",
    // Polish
    "N/D! ADR! ARG! DZIEL/0! NAZWA? LICZBA! ZERO! ROZLANIE!",
    // Czech
    "NENÍ_K_DISPOZICI ODKAZ! HODNOTA! DĚLENÍ_NULOU! NÁZEV? ČÍSLO! PŘESAH! PŘESAH_DAT! VÝPOČET!",
    // Slovak
    "NEDOSTUPNÝ DELENIENULOU! NÁZOV? NEPLATNÝ!",
    // Hungarian
    "HIÁNYZIK HIV! ÉRTÉK! ZÉRÓOSZTÓ! NÉV? SZÁM! NULLA! KITÖLTÉS!",
    // Croatian and Slovene
    "VRIJEDNOST! DIJ/0! NAZIV? BROJ! N/V SKLIC! VREDN! DEL/0! IME? ŠTEV! NIČ!",
    // Romanian
    "VALOARE! NUME?",
    // Russian and Ukrainian
    "Н/Д ССЫЛКА! ЗНАЧ! ЗНАЧЕН! ДЕЛ/0! ИМЯ? ЧИСЛО! ПУСТО! ПЕРЕНОС! ВЫЧИСЛ!",
    // Greek
    "Δ/Υ ΑΝΑΦ! ΤΙΜΗ! ΔΙΑΙΡ./0! ΟΝΟΜΑ? ΑΡΙΘ! ΚΕΝΟ!",
    // Turkish
    "YOK BAŞV! DEĞER! SAYI/0! BÖL/0! AD? SAYI! BOŞ! TAŞMA!",
    // Chinese
    "溢出! 溢位! 值! 名称?",
];

/// LibreOffice writes its other errors as one of these, a colon and a number, as in `Err:502`.
const ERROR_WORDS: &str = "Err Error Fehler Erreur Errore Erro Fout Fel Fejl Feil Virhe Błąd Chyba Hiba Hata \
    Eroare Napaka Greška Ошибка Помилка Грешка Σφάλμα エラー 错误 錯誤 오류";

/// What a spreadsheet shows for a value that does not fit its cell. Alone on a line, it may be a comment.
pub(super) fn is_overflow(text: &str) -> bool {
    text.len() >= 3 && text.bytes().all(|byte| byte == b'#')
}

pub(super) fn is_formula_error(text: &str) -> bool {
    if let Some(rest) = text.strip_prefix('#') {
        // In lower case, one without a mark is likelier a row that is switched off, as `#nv` is.
        let rest = if rest.contains(['/', '!', '?']) { &rest.to_uppercase() } else { rest };
        return is_overflow(text)
            || ERROR_VALUES.iter().flat_map(|line| line.split(' ')).any(|value| value == rest);
    }
    let [.., b'5', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes() else { return false };
    let word = text[..text.len() - 3].trim_end().strip_suffix([':', '：']);
    word.is_some_and(|word| ERROR_WORDS.split(' ').any(|known| known == word.trim_end()))
}

/// Whether it has the shape of one, such as an error that a later spreadsheet may have.
pub(super) fn is_like_formula_error(text: &str) -> bool {
    let word = text.strip_prefix('#').and_then(|rest| rest.strip_suffix(['!', '?']));
    word.is_some_and(|word| {
        word.contains(char::is_alphabetic) && !word.contains(|it: char| it.is_lowercase() || it == ' ')
    })
}

pub(super) fn fault(text: &str) -> Fault {
    if is_overflow(text) {
        return Fault::new(
            "is what a spreadsheet shows in a cell that is too narrow for its value",
            "widen the column, and save again; start a comment with `# `, and such a text with an apostrophe",
        );
    }
    Fault::new(
        "is a spreadsheet's error value",
        "mend the formula, and save again; if the text is meant, put an apostrophe in front of it",
    )
}
