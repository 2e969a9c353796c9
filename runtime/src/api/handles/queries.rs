//! Expressions that are compiled once, and asked many times.

use std::sync::Arc;

use fief_lang::bytecode::{Kernel, Opcode, Symbol, Symbols, Uniform};
use fief_lang::diagnostic::Diagnostic;
use fief_lang::plan;
use fief_lang::program::{Printed, Type};
use fief_lang::source::Sources;
use fief_store::{ValueType, Word};

use crate::api::World;
use crate::api::eval::{EvalState, TYPED, take_expression};
use crate::content::Loaded;
use crate::exec::{Texts, answer_query};
use crate::types::{Diagnostics, Error, ErrorKind, Value};

/// An expression with parameters, from [`World::prepare`]. It serves every world of the same [`Content`](crate::Content).
#[derive(Clone)]
pub struct Query(Arc<Compiled>);

struct Compiled {
    content: Arc<Loaded>,
    sources: Sources,
    params: Vec<(String, Type)>,
    /// The texts and keys that the content lacks. The kernel takes them after the arguments.
    symbols: Symbols,
    kernel: Kernel,
    ty: ValueType,
}

impl World {
    /// Compiles one expression, which may call the packs' functions. Each parameter is a name and a type, as in
    /// `prepare(&[("c", "Country"), ("n", "int")], "c.can_afford(n)")`. It sees nothing that [`World::eval`] has left.
    ///
    /// # Errors
    ///
    /// A type is unknown, or the code has a mistake or is not one expression with one value.
    pub fn prepare(&self, params: &[(&str, &str)], code: &str) -> Result<Query, Error> {
        let params = params.iter().map(|&(name, ty)| Ok((name.to_string(), self.type_named(ty)?)));
        let (params, content) = (params.collect::<Result<Vec<_>, Error>>()?, self.content.clone());
        let (mut scope, mut sources, mut symbols) =
            (EvalState::default(), content.sources.clone(), Symbols::new());
        params.iter().for_each(|(name, ty)| scope.bind(name, *ty, 0));
        if scope.lets().count() < params.len() {
            return Err(Error::wrong_type("two parameters have one name".into()));
        }
        let file = sources.add(TYPED, code);
        let (mut line, found) = scope.mistakes(&content, &sources, file, code);
        if found.iter().any(Diagnostic::is_error) {
            return Err(Diagnostics::new(found, &sources).into());
        }
        let Some(Printed::Value(value)) = take_expression(&mut line.script) else {
            return Err(Error::new(
                ErrorKind::Script,
                format!("`{code}` must be one expression, with one value"),
            ));
        };
        let (program, compiled) = (content.program(), &content.compiled);
        let mut kernel =
            plan::compile_query(program, compiled, &mut symbols, &line.script, &value, content.optimisations)
                .map_err(|found| Diagnostics::new(found, &sources))?;
        for instruction in &mut kernel.code {
            if let Opcode::Uniform(Uniform::Symbol(symbol)) = instruction.opcode
                && let Some(own) = symbol.index().checked_sub(compiled.symbols.len())
            {
                instruction.opcode = Opcode::Uniform(Uniform::Input((params.len() + own) as u32));
            }
        }
        Ok(Query(Arc::new(Compiled { content, sources, params, symbols, kernel, ty: value.ty.value })))
    }

    /// The value of a query for these arguments. It runs on the calling thread, and any number may ask at once.
    ///
    /// # Errors
    ///
    /// The query is of other content, an argument is wrong, or it meets a fault.
    pub fn ask(&self, query: &Query, args: &[Value]) -> Result<Value, Error> {
        let (Compiled { content, sources, params, symbols, kernel, ty }, view) =
            (&*query.0, self.game.state.view());
        if !Arc::ptr_eq(content, &self.content) {
            return Err(Error::new(
                ErrorKind::OtherWorld,
                "this query is of other content; prepare it again".into(),
            ));
        }
        if args.len() != params.len() {
            return Err(Error::wrong_type(format!(
                "this query takes {} arguments, not {}",
                params.len(),
                args.len()
            )));
        }
        // Equal texts must have equal words.
        let word_of = |text: &str, texts: &mut Texts, earlier: &[Word]| {
            let given =
                || earlier.iter().zip(params).filter(|(_, it)| it.1.value == ValueType::Text).map(|it| *it.0);
            let known =
                view.store.find_text(text).or_else(|| given().find(|&it| texts.get(view.store, it) == text));
            known.unwrap_or_else(|| texts.add(text, usize::MAX).0)
        };
        let outcome = answer_query(view, kernel, *ty, |texts, values| {
            for (arg, (name, ty)) in args.iter().zip(params) {
                values.push(match (arg, ty.value) {
                    (Value::Text(text), ValueType::Text) => word_of(text, texts, values),
                    _ => self.word_unless_text(arg, *ty, name)?,
                });
            }
            for symbol in symbols {
                values.push(match symbol {
                    Symbol::Text(text) => word_of(text, texts, values),
                    Symbol::Key(table, key) => view.store.first_keyed(*table, key).unwrap_or_default().0,
                });
            }
            Ok(())
        })?;
        outcome.map_err(|(span, fault)| {
            Error::new(ErrorKind::Script, format!("{}: fault: {fault}", sources.place(span)))
        })
    }
}

impl std::fmt::Debug for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Query").field(&self.0.sources.file(self.0.sources.last()).text).finish()
    }
}
