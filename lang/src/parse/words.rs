//! The words that start a line in each part of a script, and an example of each form for error messages.

pub const DECLARATIONS: [&str; 17] = [
    "table", "relation", "enum", "const", "template", "var", "fn", "rule", "stage", "event", "extend",
    "override", "disable", "test", "golden", "clause", "extern",
];

pub const CLAUSES: [&str; 17] = [
    "when",
    "let",
    "chance",
    "mean_time",
    "once",
    "cooldown",
    "weight",
    "do",
    "title",
    "text",
    "option",
    "asks",
    "timeout",
    "otherwise",
    "shown",
    "factor",
    "after",
];

pub const STATEMENTS: [&str; 19] = [
    "let", "if", "for", "return", "spawn", "remove", "fire", "one_of", "log", "when", "advance", "expect",
    "show", "control", "choose", "why", "preview", "tell", "hidden",
];

/// Whether a word starts a line of some kind already, so that no declared clause can have it as its name.
pub fn is_taken(word: &str) -> bool {
    DECLARATIONS.iter().chain(&CLAUSES).chain(&STATEMENTS).any(|&taken| taken == word)
}

/// The words that may follow the name of a declaration that starts with `word`.
pub fn in_head_of(word: &str) -> &'static [&'static str] {
    match word {
        "table" => &["keyed", "dynamic", "archived", "grouped", "rows", "by", "was"],
        "relation" => &["fixed", "from", "to", "between", "as", "was"],
        "rule" => &["for", "every", "on", "priority", "reads", "writes", "day", "month", "year"],
        "event" => &["for", "every", "on", "priority", "was", "day", "month", "year"],
        "stage" => &["priority"],
        "test" | "golden" => &["seed", "only"],
        _ => &[],
    }
}

/// A well formed line that starts with `word`.
pub fn example(word: &str) -> Option<&'static str> {
    Some(match word {
        "table" => "table Town keyed dynamic { food: num }",
        "relation" => "relation Vassalage from Country as vassals to Country as lieges",
        "enum" => "enum Culture { french, norse }",
        "const" => "const TRUCE = 5 years",
        "template" => "template militia for Army { size: 1000 }",
        "var" => "var Country.crusading: flag",
        "fn" => "fn percent(part: num, whole: num) = 100 * part / whole",
        "extern" => {
            "extern fn sunshine(lat: num) -> num = 0.5` or `extern effect Town.ring_bells(news: text)"
        }
        "rule" => "rule growth for Pop every month { … }",
        "stage" => "stage economy priority 20 { … }",
        "event" => "event famine for Town every month { … }",
        "extend" => "extend table Country { piety: int }",
        "override" => "override const TAX = 20",
        "disable" => "disable event plague",
        "test" => "test \"relief costs gold\" { … }",
        "golden" => "golden \"the first year\" { … }",
        "when" => "when gold >= 50",
        "shown" => "shown when is_empire",
        "factor" => "factor 0.5 when unrest > 0.6",
        "after" => "after { striking = false }",
        "clause" => "clause picture: text",
        "tell" => "tell \"They will remember this\" { … }",
        "hidden" => "hidden { … }",
        "chance" => "chance 5%",
        "mean_time" => "mean_time 2 years",
        "cooldown" => "cooldown 1 year",
        "weight" => "weight 3",
        "do" => "do { gold += 10 }",
        "title" => "title \"Famine in {name}\"",
        "text" => "text \"The granaries are empty.\"",
        "option" => "option relief \"Open the granaries\" { … }",
        "asks" => "asks owner",
        "timeout" => "timeout 30 days",
        "otherwise" => "otherwise { … }",
        "let" => "let tax = wealth * 5%",
        "if" => "if gold > 0 { … } else { … }",
        "for" => "for p in pops where p.people > 0 { … }",
        "spawn" => "spawn Army { size: 1000 }",
        "fire" => "fire revolt(against: lord) on self after 30 days",
        "one_of" => "one_of { 3 => { … }, 1 => { … } }",
        "log" => "log \"{name} has {gold}\"",
        "advance" => "advance 1 year` or `advance until gold > 0 within 1 year",
        "expect" => "expect gold == 50, \"relief costs 50\"",
        "show" => "show c in Country: c.name, c.gold",
        "choose" => "choose famine.relief",
        "why" => "why famine on Town.cairo",
        "preview" => "preview famine on Town.cairo",
        _ => return None,
    })
}
