//! Makes a new world: its starting rows, their defaults, and the world's variables.

use fief_lang::diagnostic::{Code, Diagnostic};
use fief_lang::optimisations::Pass;
use fief_lang::source::Span;
use fief_stdlib::FaultKind;
use fief_store::{ColumnId, Seating, Store, ValueType, Word};

use super::{Game, Play, State};
use crate::content::Loaded;
use crate::content::data::ColumnData;
use crate::exec::{CodeCache, Context, Job, Languages, Mail};
use crate::types::{Diagnostics, Settings};

const TOO_LARGE: Code = Code("D100");
const MISSING_ROW: Code = Code("D101");

impl Game {
    /// The world before anything `on start` has run.
    pub fn load(content: &Loaded, settings: &Settings) -> Result<Game, Diagnostics> {
        content.language(settings.language.as_deref())?;
        let fail = |errors| Diagnostics::new(errors, &content.sources);
        let mut game =
            Game::over(content, store_with_data(content).map_err(|error| fail(vec![error]))?, settings);
        let table_of = |column: ColumnId| &content.data.tables[content.compiled.schema[column].table.index()];
        game.play(content)
            .finish_loading(|column| table_of(column).columns.iter().find(|data| data.column == column));
        let errors = game.state.missing_rows().map(|(span, needer)| {
            Diagnostic::error(
                MISSING_ROW,
                format!("this default names a row that is not there, for {needer}"),
            )
            .label(span, "no starting row has this seat")
            .help("keep the seat within the table, with `mod` or `clamp`; seats count from 0")
        });
        let errors: Vec<Diagnostic> = errors.collect();
        if errors.is_empty() { Ok(game) } else { Err(fail(errors)) }
    }

    /// A world on its start date, over a store that has the content's schema.
    pub fn over(content: &Loaded, store: Store, settings: &Settings) -> Game {
        let has_code = content.optimisations.has(Pass::MachineCode) && !settings.interpret;
        let context = Context {
            code: CodeCache::new(if has_code { content.compiled.kernel_count } else { 0 }),
            limits: settings.limits,
            vectors: content.vectors,
            optimisations: content.optimisations,
            host_routines: content.host.routines(),
            formulas: content.formulas.clone(),
            // The caller has reported any mistake in it.
            languages: Languages(vec![content.language(settings.language.as_deref()).unwrap_or_default()]),
            ..Context::new(
                content.start,
                settings.seed.unwrap_or(content.seed),
                content.compiled.events.len(),
            )
        };
        let mut state = State { profiles: settings.profile, ..State::new(content, store, context) };
        state.bind(&content.compiled.symbols);
        Game::new(content, state)
    }
}

impl Play<'_> {
    /// Gives defaults to the cells that have no value, and the world's variables their starting values.
    pub fn finish_loading<'a>(&mut self, data_of: impl Fn(ColumnId) -> Option<&'a ColumnData>) {
        let compiled = &self.content.compiled;
        for (column, sweep) in &compiled.loading {
            let not_given: Option<Vec<u64>> =
                data_of(*column).map(|data| data.given.iter().map(|bits| !bits).collect());
            let mut jobs = [Job::new(sweep, Mail::default())];
            self.state.engine().sweep(&mut jobs, not_given.as_deref());
            self.state.raise_mailed(&jobs[0].mail, Some(sweep.table));
        }
        self.state.store.finish_loading();
        self.call(&compiled.starting_values, &mut [], None);
    }
}

impl State {
    /// The defaults that have named a row that is not there, each with the first entity that needed it.
    pub fn missing_rows(&self) -> impl Iterator<Item = (Span, &str)> {
        let missing = self.faults.records.iter().filter(|((_, kind), _)| *kind == FaultKind::MissingRow);
        missing.map(|(&(span, _), fault)| (span, fault.entity.as_deref().unwrap_or("the world")))
    }
}

fn store_with_data(content: &Loaded) -> Result<Store, Diagnostic> {
    let tables = &content.data.tables;
    let seating: Vec<Seating> =
        tables.iter().map(|table| Seating { rows: table.rows, keys: table.keys.clone() }).collect();
    let mut store = Store::new(content.compiled.schema.clone(), &seating).map_err(|error| {
        let error = Diagnostic::error(TOO_LARGE, format!("the starting rows do not fit in memory: {error}"));
        let largest = content.program().outline.tables.iter().zip(tables).max_by_key(|(_, data)| data.rows);
        let error =
            largest.into_iter().fold(error, |error, (table, _)| error.label(table.span, "the largest table"));
        error.help("give it fewer rows, or its ints ranges so that they take fewer bytes")
    })?;
    let texts: Vec<Word> = content.data.texts.iter().map(|text| store.intern(text)).collect();
    for data in tables.iter().flat_map(|table| &table.columns) {
        let is_text = store.schema()[data.column].ty == ValueType::Text;
        let mut cells = store.cells_mut(data.column);
        for seat in 0..data.cells.len() {
            if let Some(value) = data.get(seat) {
                cells.set(seat, if is_text { texts[value as usize] } else { value });
            }
        }
    }
    Ok(store)
}
