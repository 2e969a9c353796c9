//! The tables that the benchmark prints.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};

pub fn table<'a>(headings: impl IntoIterator<Item = &'a str>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(headings.into_iter().collect::<Vec<_>>());
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

/// A kind of figure, and its heading.
#[derive(Clone, Copy)]
pub enum Column {
    Time(&'static str),
    Kilobytes(&'static str),
    /// A ratio that is better when lower.
    Cost(&'static str),
    /// A ratio that is better when higher.
    Gain(&'static str),
    /// One whose rows compare unlike things, and so have no mean.
    Ratio(&'static str),
}

impl Column {
    fn heading(self) -> &'static str {
        let (Self::Time(heading)
        | Self::Kilobytes(heading)
        | Self::Cost(heading)
        | Self::Gain(heading)
        | Self::Ratio(heading)) = self;
        heading
    }

    fn show(self, figure: f64) -> String {
        match self {
            _ if figure.is_nan() => "-".into(),
            Self::Kilobytes(_) => format!("{figure:.0}"),
            _ => format!("{figure:.2}"),
        }
    }
}

/// A row for each workload, and then the geometric mean and the worst of each ratio. NaN is a missing figure.
pub struct Figures<const N: usize> {
    title: &'static str,
    columns: [Column; N],
    rows: Vec<(&'static str, [f64; N])>,
}

impl<const N: usize> Figures<N> {
    pub fn new(title: &'static str, columns: [Column; N]) -> Self {
        Figures { title, columns, rows: vec![] }
    }

    pub fn add(&mut self, name: &'static str, figures: [f64; N]) {
        self.rows.push((name, figures));
    }

    /// Blank unless the column has several ratios.
    fn mean_and_worst(&self, place: usize) -> Option<[String; 2]> {
        let ratios = self.rows.iter().map(|&(name, figures)| (figures[place], name));
        let mut ratios: Vec<_> = ratios.filter(|(ratio, _)| !ratio.is_nan()).collect();
        ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((Column::Cost(_), [_, .., (worst, name)]) | (Column::Gain(_), [(worst, name), _, ..])) =
            (self.columns[place], &ratios[..])
        else {
            return None;
        };
        let mean = (ratios.iter().map(|(ratio, _)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        Some([format!("{mean:.2}"), format!("{name} {worst:.2}")])
    }
}

/// Writes nothing if there are no rows.
impl<const N: usize> fmt::Display for Figures<N> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut table = table([""].into_iter().chain(self.columns.map(Column::heading)));
        for (name, figures) in &self.rows {
            let cells = self.columns.iter().zip(figures).map(|(column, &figure)| column.show(figure));
            table.add_row([name.to_string()].into_iter().chain(cells).collect::<Vec<_>>());
        }
        let summaries: Vec<_> = (0..N).map(|place| self.mean_and_worst(place)).collect();
        if summaries.iter().any(Option::is_some) {
            for (line, name) in ["geometric mean", "worst"].into_iter().enumerate() {
                let cells = summaries.iter().map(|summary| summary.as_ref().map_or("", |lines| &lines[line]));
                table.add_row([name].into_iter().chain(cells).collect::<Vec<_>>());
            }
        }
        writeln!(out, "\n{}\n{table}", self.title)
    }
}
