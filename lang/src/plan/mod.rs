//! From the checked program to bytecode: write out calls, fold, hoist, and emit.

mod aggregate;
mod dependencies;
mod event;
mod fold;
mod hoist;
mod invariants;
mod lower;
mod marks;
mod passes;
mod preview;
mod ranges;
mod sweep;

use std::sync::Arc;

use fief_store::{ColumnId, Schema, TableId};

use crate::ir::{Kind, Node};
pub use event::{compile_offer, compile_option_why, compile_preview, compile_why};
use lower::{Lowering, Mode};
use passes::{Scan, Tables, Unit};

use crate::bytecode::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::Width;
use crate::optimisations::Optimisations;
use crate::program::{EventId, Formula, LocalId, Program, Script, Stage, TemplateId};
use crate::source::Span;

pub const TOO_LARGE: Code = Code("R100");
const UNSOUND: Code = Code("R199");

/// The default for the most expressions and statements in one body, once the functions that it calls are written out.
pub const MOST_NODES: usize = 200_000;

/// Compiles a program that has no errors. `rows` are the tables' starting sizes.
pub fn compile(
    program: &Program,
    rows: &[u32],
    optimisations: Optimisations,
    most_nodes: usize,
) -> Result<Compiled, Vec<Diagnostic>> {
    let mut schema = program.schema().clone();
    let marks = marks::declare(program, &mut schema);
    let mut symbols = Symbols::new();
    let mut planner = Planner {
        program,
        schema: Arc::new(schema),
        may_add_indexes: true,
        marks: &marks,
        known_symbols: &Symbols::new(),
        symbols: &mut symbols,
        rows,
        optimisations,
        most_nodes,
        errors: vec![],
        kernel_count: None,
    };
    let loading = planner.loading();
    let starting_values = planner.routine(Span::default(), |lowering| lowering.starting_values());
    planner.kernel_count = Some(0);
    let makers = program.schema().table_ids().map(|table| planner.maker(table, None)).collect();
    let templates = program.templates.iter().enumerate();
    let templates =
        templates.map(|(n, template)| planner.maker(template.table, Some(TemplateId::new(n)))).collect();
    let mut rules: Vec<_> = program.rules.iter().map(|_| RuleCode::Once(Kernel::default())).collect();
    for stage in &program.stages {
        planner.stage(stage, &mut rules);
    }
    let events = (0..program.events.len()).map(|event| planner.event(EventId::new(event))).collect();
    // Loading a pack's tests must not change how its rules run.
    planner.may_add_indexes = false;
    let kernel_count = planner.kernel_count.take().unwrap_or(0);
    let tests = program
        .tests
        .iter()
        .map(|test| planner.routine(test.span, |l| l.script(&test.script, &[])))
        .collect();
    let Planner { schema, errors, .. } = planner;
    if !errors.is_empty() {
        return Err(errors);
    }
    Ok(Compiled {
        schema,
        symbols,
        marks,
        loading,
        starting_values,
        makers,
        templates,
        rules,
        events,
        tests,
        kernel_count,
    })
}

/// Compiles a line of the REPL. Its routine takes the inherited `let`s as its values, and leaves the lasting
/// ones after them. `symbols` gains those that `compiled` lacks.
pub fn compile_line(
    program: &Program,
    compiled: &Compiled,
    symbols: &mut Symbols,
    script: &Script,
    lasting: &[LocalId],
    optimisations: Optimisations,
) -> Result<Kernel, Vec<Diagnostic>> {
    let mut planner = Planner::after(program, compiled, symbols, optimisations, MOST_NODES);
    let span = script.body.first().map_or(Span::default(), |statement| statement.span);
    let kernel = planner.routine(span, |lowering| lowering.script(script, lasting));
    if planner.errors.is_empty() { Ok(kernel) } else { Err(planner.errors) }
}

/// Compiles one expression of a line as a tile's kernel, which needs the world only to read. It takes the inherited
/// `let`s as its values, and yields the expression's.
pub fn compile_query(
    program: &Program,
    compiled: &Compiled,
    symbols: &mut Symbols,
    script: &Script,
    value: &crate::program::Expr,
    optimisations: Optimisations,
) -> Result<Kernel, Vec<Diagnostic>> {
    let mut planner = Planner::after(program, compiled, symbols, optimisations, MOST_NODES);
    let unit = planner.lower(Mode::Rows, value.span, |lowering| lowering.query(script, value));
    let kernel = planner.kernel(&planner.optimised(unit).tree.root, Width::Tile(&[]));
    if planner.errors.is_empty() { Ok(kernel) } else { Err(planner.errors) }
}

struct Planner<'a> {
    program: &'a Program,
    schema: Arc<Schema>,
    may_add_indexes: bool,
    marks: &'a Marks,
    /// Those of the program, if this is more code for one that is compiled already.
    known_symbols: &'a Symbols,
    /// Those that this code adds, which are numbered after them.
    symbols: &'a mut Symbols,
    rows: &'a [u32],
    optimisations: Optimisations,
    most_nodes: usize,
    errors: Vec<Diagnostic>,
    /// Set while the kernels that it makes are to have ids.
    kernel_count: Option<usize>,
}

impl<'a> Planner<'a> {
    /// For more code that runs in the worlds of a compiled program.
    fn after(
        program: &'a Program,
        compiled: &'a Compiled,
        symbols: &'a mut Symbols,
        optimisations: Optimisations,
        most_nodes: usize,
    ) -> Self {
        Planner {
            program,
            schema: compiled.schema.clone(),
            may_add_indexes: false,
            marks: &compiled.marks,
            known_symbols: &compiled.symbols,
            symbols,
            rows: &[],
            optimisations,
            most_nodes,
            errors: vec![],
            kernel_count: None,
        }
    }

    /// A body's IR, which is empty if it is too large.
    fn lower(&mut self, mode: Mode, span: Span, lower: impl FnOnce(&mut Lowering<'_, 'a>) -> Node) -> Unit {
        let mut lowering = Lowering::new(self, mode);
        let root = lower(&mut lowering);
        let (tree, too_large) = lowering.finish(root);
        if let Some(place) = too_large {
            let span = if span == Span::default() { place } else { span };
            let error =
                Diagnostic::error(TOO_LARGE, "this is too large once the functions it calls are written out");
            let error =
                error.label(span, format!("more than {} expressions, or nested too deep", self.most_nodes));
            self.errors
                .push(error.help("call a function once and keep its result in a `let`, or in a column"));
        }
        Unit { tree, scan: None, hoisted: vec![] }
    }

    fn optimise(&self, units: &mut [Unit]) {
        passes::optimise(units, &Tables { schema: &self.schema, rows: self.rows }, self.optimisations);
    }

    fn optimised(&self, mut unit: Unit) -> Unit {
        self.optimise(std::slice::from_mut(&mut unit));
        unit
    }

    /// A kernel of one lane, whose writes take effect at once.
    fn routine(&mut self, span: Span, lower: impl FnOnce(&mut Lowering<'_, 'a>) -> Node) -> Kernel {
        let unit = self.lower(Mode::Direct, span, lower);
        self.kernel(&self.optimised(unit).tree.root, Width::OneLane)
    }

    fn kernel(&mut self, root: &Node, width: Width) -> Kernel {
        let mut kernel = crate::emit::emit(root, width, &self.schema, self.optimisations);
        kernel.id =
            self.kernel_count.as_mut().map(|count| KernelId::new(std::mem::replace(count, *count + 1)));
        if let Err(flaw) = kernel.validate() {
            let error = Diagnostic::error(UNSOUND, format!("this compiles to unsound bytecode: {flaw}"));
            let span =
                kernel.code.iter().map(|instruction| instruction.span).find(|span| *span != Span::default());
            self.errors.push(
                error
                    .label(span.unwrap_or_default(), "in this body")
                    .help("the fault is Fief's own: please report it"),
            );
        } else if matches!(width, Width::OneLane) {
            kernel.compact();
        }
        kernel
    }

    fn loading(&mut self) -> Vec<(ColumnId, Sweep)> {
        let program = self.program;
        let mut sweeps = vec![];
        for &column in program.schema().tables.iter().flat_map(|table| &table.columns) {
            let default = program.defaults[column.index()].as_ref();
            if default.is_some() || self.schema[column].bounds.clamp(0) != 0 {
                let span = program.outline.columns[column.index()].span;
                let unit = self.lower(Mode::Rows, span, |lowering| lowering.default(column, default, None));
                let mut sweep = self.sweep(self.schema[column].table, &self.optimised(unit));
                // No index is built yet, and a default reads no other row.
                sweep.claims.iter_mut().for_each(|claim| claim.shadow = false);
                sweeps.push((column, sweep));
            }
        }
        sweeps
    }

    fn maker(&mut self, table: TableId, template: Option<TemplateId>) -> Maker {
        let program = self.program;
        let columns = program.schema()[table].columns.iter().filter(|_| program.schema()[table].dynamic);
        let fills = columns.filter_map(|&column| {
            let field =
                template.and_then(|template| program[template].fields.iter().find(|field| field.0 == column));
            let formula = field.map(|field| &field.1).or(program.defaults[column.index()].as_ref())?;
            Some((column, self.fill(column, formula, field.and(template))))
        });
        Maker { fills: fills.collect() }
    }

    fn fill(&mut self, column: ColumnId, formula: &'a Formula, template: Option<TemplateId>) -> Fill {
        let span = formula.value.span;
        let unit =
            self.lower(Mode::Direct, span, |lowering| lowering.default(column, Some(formula), template));
        let tree = self.optimised(unit).tree;
        let is_num = self.schema[column].ty == fief_store::ValueType::Num;
        let written = match &tree.root.args[..] {
            [write, _yield] => write.args.get(1).map(|value| &value.kind),
            _ => None,
        };
        match written {
            Some(&Kind::Constant(word)) if !is_num || f64::from_bits(word).is_finite() => Fill::Value(word),
            Some(&Kind::Act(Opcode::Uniform(Uniform::Symbol(symbol)))) => Fill::Symbol(symbol),
            _ => Fill::Routine(self.kernel(&tree.root, Width::OneLane)),
        }
    }

    fn stage(&mut self, stage: &Stage, code: &mut [RuleCode]) {
        let program = self.program;
        let rules = stage.rules.iter().map(|&rule| &program[rule]);
        let units = rules.map(|rule| {
            let mode = if rule.table.is_some() { Mode::Rows } else { Mode::Once };
            let scan = rule.table.map(|table| Scan { table, most_rows_run: true });
            Unit { scan, ..self.lower(mode, rule.span, |lowering| lowering.rule(rule)) }
        });
        let mut units: Vec<Unit> = units.collect();
        self.optimise(&mut units);
        for (&rule, unit) in stage.rules.iter().zip(units) {
            code[rule.index()] = match program[rule].table {
                Some(table) => RuleCode::Rows(self.sweep(table, &unit)),
                None => RuleCode::Once(self.kernel(&unit.tree.root, Width::OneLane)),
            };
        }
    }
}
