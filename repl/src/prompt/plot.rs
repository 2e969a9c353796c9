//! Charts for `:plot`.

use fief::Date;

const WIDTH: usize = 60;
const HEIGHT: usize = 6;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Splits code at a separator, outside brackets and texts.
pub fn parted<'a>(code: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth, mut is_text) = (vec![], 0, 0, false);
    for (at, letter) in code.char_indices() {
        match letter {
            '"' if !code[..at].ends_with('\\') => is_text = !is_text,
            _ if is_text => {}
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ if depth == 0 && at >= start && code[at..].starts_with(separator) => {
                parts.push(&code[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&code[start..]);
    parts
}

/// With two decimals, or three figures if it is small.
fn rounded(value: f64) -> String {
    let decimals =
        if value == 0.0 { 2.0 } else { (2.0 - value.abs().log10().floor()).clamp(2.0, 12.0) } as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Takes a value for each day, and at least one. Where days share a column, it shows their mean.
pub fn chart(title: &str, values: &[f64], first: Date, last: Date) -> String {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let (low, high) = (finite().reduce(f64::min).unwrap_or(0.0), finite().reduce(f64::max).unwrap_or(0.0));
    let heights = (0..WIDTH).map(|column| {
        let start = column * values.len() / WIDTH;
        let days = &values[start..((column + 1) * values.len() / WIDTH).max(start + 1)];
        let mean = days.iter().sum::<f64>() / days.len() as f64;
        1 + ((mean - low) / (high - low) * (HEIGHT * 8 - 1) as f64).round().min((HEIGHT * 8) as f64) as usize
            * usize::from(high > low)
    });
    let (heights, labels) = (heights.collect::<Vec<_>>(), [low, high].map(rounded));
    let margin = labels.iter().map(String::len).max().unwrap_or(0);
    let mut lines = vec![format!("{title}: {} -> {}", rounded(values[0]), rounded(values[values.len() - 1]))];
    for row in (0..if high > low { HEIGHT } else { 1 }).rev() {
        let label = if row == 0 {
            &labels[0]
        } else if row == HEIGHT - 1 {
            &labels[1]
        } else {
            ""
        };
        let bars: String =
            heights.iter().map(|height| EIGHTHS[height.saturating_sub(8 * row).min(8)]).collect();
        lines.push(format!("{label:>margin$} │{}", bars.trim_end()));
    }
    lines.push(format!("{:margin$}  {first}{:>2$}", "", last.to_string(), WIDTH - 10));
    lines.join("\n")
}
