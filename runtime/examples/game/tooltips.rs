//! Puts previews and conditions into a player's words.

use fief::{Change, Explanation, Preview, PreviewKind, Value, World};
use ratatui::style::Stylize;
use ratatui::text::Line;

pub fn checklist(conditions: &[Explanation]) -> impl Iterator<Item = Line<'static>> {
    conditions.iter().map(|condition| match (condition.holds(), &condition.reason) {
        (true, _) => Line::from(format!("✓ {}", condition.label)).green(),
        (false, reason) => Line::from(format!("✗ {}", reason.as_ref().unwrap_or(&condition.label))).red(),
    })
}

pub fn effects(world: &World, parts: &[Preview], depth: usize) -> Vec<Line<'static>> {
    let mut lines = vec![];
    for part in parts {
        let said = match &part.kind {
            PreviewKind::Changes(changes) => changes.iter().map(|it| change(world, it)).collect(),
            PreviewKind::Outcome(Some(odds)) => vec![format!("{:.0}% chance:", 100.0 * odds)],
            PreviewKind::Told(words) | PreviewKind::Refused(words) => vec![words.clone()],
            PreviewKind::Log(_) | PreviewKind::Story(_) => vec![],
            _ => vec![part.text.clone()],
        };
        lines.extend(said.into_iter().map(|text| Line::from("  ".repeat(depth) + &text)));
        lines.extend(effects(world, &part.parts, depth + 1));
    }
    lines
}

fn value(world: &World, value: &Value) -> String {
    match value {
        Value::Entity(entity) => entity.map_or("nobody".into(), |entity| world.translated_name(entity)),
        Value::Flag(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Int(int) => int.to_string(),
        Value::Num(num) => format!("{num:.2}"),
        Value::Date(date) => date.to_string(),
        Value::Text(text) => text.clone(),
        _ => "?".into(),
    }
}

fn change(world: &World, change: &Change) -> String {
    let whose = change.entity.map_or(String::new(), |entity| format!("{}: ", world.translated_name(entity)));
    let until = change.until.map_or(String::new(), |until| format!(" until {until}"));
    if let (Some(member), Some(Value::Flag(is_in))) = (&change.key, &change.after) {
        return format!("{whose}{} {}{until}", if *is_in { "gains" } else { "loses" }, value(world, member));
    }
    let what = match change.field.as_str() {
        "Country.gold" => "gold",
        "Location.unrest" => "unrest",
        other => other,
    };
    let key = change.key.as_ref().map_or(String::new(), |key| format!(" ({})", value(world, key)));
    let how = match (change.amount, &change.after) {
        (Some(amount), _) => format!("{amount:+.2}"),
        (None, Some(after)) => value(world, after),
        (None, None) => "changes".into(),
    };
    format!("{whose}{what}{key} {how}{until}")
}
