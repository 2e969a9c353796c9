//! What one file's messages use, and whether each can be put into words within the limits.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use fief_lang::diagnostic::Diagnostic;
use fief_lang::source::Span;
use fluent_syntax::ast::{
    CallArguments, Entry, Expression, InlineExpression, Pattern, PatternElement, Resource, VariantKey,
};

use super::numbers::{self, SELECTING_NUMBER};
use super::syntax::Source;
use super::{BAD_REFERENCE, TOO_LARGE, TWICE};

/// The library stops at as many.
const MOST_PLACEABLES: usize = 100;
const MOST_BYTES: usize = 1 << 16;
/// Added to the name of a variable that selects, since a member selects by its own name but prints translated.
pub const SELECTING: &str = "--key";
/// Starts the comment on a message whose text is gone.
pub const UNUSED: &str = "Unused:";

#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub name: &'a str,
    pub span: Span,
    pub selects: bool,
}

pub struct Message<'a> {
    pub id: &'a str,
    pub span: Span,
    pub has_value: bool,
    pub attributes: Vec<&'a str>,
    /// Those of the messages that it refers to as well.
    pub variables: Vec<Use<'a>>,
    /// Whether another message refers to it.
    pub is_part: bool,
    pub is_marked_unused: bool,
}

pub struct File<'a> {
    pub messages: Vec<Message<'a>>,
    /// What the library is to read.
    pub rewritten: String,
}

/// Whether it is a term, its id, and an attribute.
type Key<'a> = (bool, &'a str, Option<&'a str>);

/// The most that putting a pattern into words takes.
#[derive(Clone, Default)]
struct Cost<'a> {
    placeables: usize,
    bytes: usize,
    variables: Vec<Use<'a>>,
}

struct Walk<'a, 'r> {
    source: Source<'a>,
    patterns: HashMap<Key<'a>, &'r Pattern<&'a str>, foldhash::fast::RandomState>,
    /// `None` while it is being walked.
    costs: HashMap<Key<'a>, Option<Rc<Cost<'a>>>, foldhash::fast::RandomState>,
    parts: HashSet<&'a str>,
    /// Places in the text, with what to insert there.
    insertions: Vec<(u32, &'static str)>,
    depth: usize,
    is_in_term: bool,
    found: &'r mut Vec<Diagnostic>,
}

impl<'a> File<'a> {
    pub fn read(source: Source<'a>, found: &mut Vec<Diagnostic>) -> File<'a> {
        let before = found.len();
        let resource = source.parse(found);
        let mut in_entries = vec![];
        let file = File::of(source, &resource, &mut in_entries);
        // A reference to an entry that could not be read is no second mistake.
        found.extend(if found.len() == before { in_entries } else { vec![] });
        file
    }

    fn of(source: Source<'a>, resource: &Resource<&'a str>, found: &mut Vec<Diagnostic>) -> File<'a> {
        let (patterns, costs, parts, insertions) = Default::default();
        let mut walk =
            Walk { source, patterns, costs, parts, insertions, depth: 0, is_in_term: false, found };
        let (mut keys, mut first_of) = (vec![], HashMap::new());
        for entry in &resource.body {
            let (is_term, id, value, attributes, comment) = match entry {
                Entry::Message(it) => (false, it.id.name, it.value.as_ref(), &it.attributes, &it.comment),
                Entry::Term(it) => (true, it.id.name, Some(&it.value), &it.attributes, &it.comment),
                _ => continue,
            };
            if let Some(first) = first_of.insert((is_term, id), source.span_of(id)) {
                let error = Diagnostic::error(TWICE, format!("`{id}` is translated twice"))
                    .label(source.span_of(id), "here");
                walk.found.push(error.label(first, "and here").help("take one out"));
                continue;
            }
            let own = value
                .map(|value| (None, value))
                .into_iter()
                .chain(attributes.iter().map(|it| (Some(it.id.name), &it.value)));
            walk.patterns.extend(own.clone().map(|(attribute, pattern)| ((is_term, id, attribute), pattern)));
            let is_marked = comment.iter().flat_map(|it| &it.content).any(|line| line.starts_with(UNUSED));
            keys.push((is_term, id, Vec::from_iter(own.map(|(attribute, _)| attribute)), is_marked));
        }
        let mut messages = vec![];
        for (is_term, id, attributes, is_marked_unused) in keys {
            let mut whole = Cost::default();
            attributes
                .iter()
                .for_each(|&attribute| whole.add_variables(&walk.cost((is_term, id, attribute), id)));
            messages.extend((!is_term).then(|| Message {
                id,
                span: source.span_of(id),
                has_value: attributes.contains(&None),
                attributes: attributes.into_iter().flatten().collect(),
                variables: whole.variables,
                is_part: false,
                is_marked_unused,
            }));
        }
        messages.iter_mut().for_each(|message| message.is_part = walk.parts.contains(message.id));
        walk.insertions.sort_unstable();
        let (mut rewritten, mut copied) = (String::with_capacity(source.text.len()), 0);
        for (at, insertion) in walk.insertions {
            rewritten
                .extend([&source.text[std::mem::replace(&mut copied, at as usize)..at as usize], insertion]);
        }
        File { messages, rewritten: rewritten + &source.text[copied..] }
    }
}

impl<'a> Cost<'a> {
    fn add_variables(&mut self, other: &Cost<'a>) {
        for variable in &other.variables {
            let is_new = self
                .variables
                .iter()
                .all(|known| (known.name, known.selects) != (variable.name, variable.selects));
            self.variables.extend((is_new && self.variables.len() <= MOST_PLACEABLES).then_some(variable));
        }
    }

    fn add(&mut self, other: &Cost<'a>) {
        (self.placeables, self.bytes) = (self.placeables + other.placeables, self.bytes + other.bytes);
        self.add_variables(other);
    }
}

impl<'a> Walk<'a, '_> {
    /// After a mistake it costs nothing, so that what refers to it is not blamed too. `name` is where it is named.
    fn cost(&mut self, key @ (is_term, id, attribute): Key<'a>, name: &'a str) -> Rc<Cost<'a>> {
        let shown = || {
            format!(
                "{}{id}{}",
                if is_term { "-" } else { "" },
                attribute.map_or(String::new(), |it| format!(".{it}"))
            )
        };
        let (code, message, help) = match (self.costs.get(&key), self.patterns.get(&key)) {
            (Some(Some(cost)), _) => return cost.clone(),
            (Some(None), _) => (
                BAD_REFERENCE,
                format!("`{}` refers to itself", shown()),
                "write the words out in one of its parts",
            ),
            (_, None) => (
                BAD_REFERENCE,
                format!("this file has no `{}`", shown()),
                "a value needs a `$` before its name, as in `{ $name }`",
            ),
            (_, Some(_)) if self.depth > MOST_PLACEABLES => (
                TOO_LARGE,
                format!("over {MOST_PLACEABLES} references lead to `{}`", shown()),
                "write the words out",
            ),
            (_, Some(&pattern)) => {
                self.costs.insert(key, None);
                let outer = std::mem::replace(&mut self.is_in_term, is_term);
                let cost = self.pattern(pattern);
                self.is_in_term = outer;
                let fits =
                    cost.placeables.max(cost.variables.len()) <= MOST_PLACEABLES && cost.bytes <= MOST_BYTES;
                let cost = Rc::new(if fits { cost } else { Cost::default() });
                self.costs.insert(key, Some(cost.clone()));
                if fits {
                    return cost;
                }
                let message =
                    format!("`{}` comes to over {MOST_PLACEABLES} placeables or {MOST_BYTES} bytes", shown());
                (TOO_LARGE, message, "all that it refers to counts, as often as it is named; shorten it")
            }
        };
        self.found.push(Diagnostic::error(code, message).label(self.source.span_of(name), "here").help(help));
        Rc::default()
    }

    fn pattern(&mut self, pattern: &Pattern<&'a str>) -> Cost<'a> {
        let mut cost = Cost::default();
        for element in &pattern.elements {
            match element {
                PatternElement::TextElement { value } => cost.bytes += value.len(),
                PatternElement::Placeable { expression } => cost.add(&self.expression(expression, false)),
            }
        }
        cost
    }

    fn expression(&mut self, expression: &Expression<&'a str>, selects: bool) -> Cost<'a> {
        self.depth += 1;
        let mut cost = match expression {
            Expression::Inline(inline) => self.inline(inline, selects),
            Expression::Select { selector, variants } => {
                let mut longest = Cost::default();
                for variant in variants {
                    if let VariantKey::NumberLiteral { value } = variant.key {
                        self.found.extend(numbers::bad_literal(self.source, value));
                    }
                    let cost = self.pattern(&variant.value);
                    (longest.placeables, longest.bytes) =
                        (longest.placeables.max(cost.placeables), longest.bytes.max(cost.bytes));
                    longest.add_variables(&cost);
                }
                longest.add(&self.inline(selector, true));
                longest
            }
        };
        self.depth -= 1;
        cost.placeables += 1;
        cost
    }

    fn inline(&mut self, inline: &InlineExpression<&'a str>, selects: bool) -> Cost<'a> {
        let mut cost = Cost::default();
        match inline {
            InlineExpression::StringLiteral { value } => cost.bytes = value.len(),
            InlineExpression::NumberLiteral { value } => {
                self.found.extend(numbers::bad_literal(self.source, value))
            }
            // A term's are its own parameters.
            InlineExpression::VariableReference { .. } if self.is_in_term => {}
            InlineExpression::VariableReference { id } => {
                let span = self.source.span_of(id.name);
                self.insertions.extend(selects.then_some((span.end, SELECTING)));
                cost.variables.push(Use { name: id.name, span, selects });
            }
            InlineExpression::FunctionReference { id, arguments } => {
                self.found.extend(numbers::bad_call(self.source, id.name, arguments));
                self.insertions
                    .extend(selects.then_some((self.source.span_of(id.name).end, SELECTING_NUMBER)));
                cost = self.arguments(arguments);
            }
            InlineExpression::MessageReference { id, attribute } => {
                self.parts.insert(id.name);
                cost.add(&self.cost((false, id.name, attribute.as_ref().map(|it| it.name)), id.name));
            }
            InlineExpression::TermReference { id, attribute, arguments } => {
                cost.add(&self.cost((true, id.name, attribute.as_ref().map(|it| it.name)), id.name));
                arguments.iter().for_each(|arguments| cost.add(&self.arguments(arguments)));
            }
            InlineExpression::Placeable { expression } => cost = self.expression(expression, selects),
        }
        cost
    }

    fn arguments(&mut self, arguments: &CallArguments<&'a str>) -> Cost<'a> {
        let mut cost = Cost::default();
        self.depth += 1;
        for argument in arguments.positional.iter().chain(arguments.named.iter().map(|it| &it.value)) {
            cost.add(&self.inline(argument, true));
        }
        self.depth -= 1;
        cost
    }
}
