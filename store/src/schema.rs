//! What a world holds: its tables, columns, variables and enums.

use smol_str::SmolStr;

use crate::{Calendar, Word};

/// Declares an index type into a `Vec` field, with `Index` and `IndexMut` on the owner.
#[macro_export]
macro_rules! id {
    ($(#[$doc:meta])* $id:ident $(, $owner:ident . $field:ident : $item:ty)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        $(
            impl ::std::ops::Index<$id> for $owner {
                type Output = $item;
                #[inline]
                fn index(&self, id: $id) -> &$item {
                    &self.$field[id.index()]
                }
            }

            impl ::std::ops::IndexMut<$id> for $owner {
                fn index_mut(&mut self, id: $id) -> &mut $item {
                    &mut self.$field[id.index()]
                }
            }
        )?
    };
}

id!(TableId, Schema.tables: Table);
id!(ColumnId, Schema.columns: Column);
id!(VariableId, Schema.variables: Variable);
id!(EnumId, Schema.enums: Enum);
id!(TopicId, Schema.topics: Topic);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    pub tables: Vec<Table>,
    /// The columns of all tables, in the order declared.
    pub columns: Vec<Column>,
    pub variables: Vec<Variable>,
    pub enums: Vec<Enum>,
    pub topics: Vec<Topic>,
    pub calendar: Calendar,
}

/// What a [`Word`] means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// An `i64`.
    Int,
    /// The bits of an `f64`.
    Num,
    /// 0 or 1.
    Flag,
    /// Days since 0001-01-01, as an `i64`.
    Date,
    /// A count and its unit. No column or variable holds one, but a waiting choice may.
    Duration,
    /// The id of an interned text; 0 is the empty text.
    Text,
    /// The member's position.
    Enum(EnumId),
    /// An [`Entity`](crate::Entity).
    Entity(TableId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    pub name: SmolStr,
    pub members: Vec<SmolStr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: SmolStr,
    pub kind: TableKind,
    pub columns: Vec<ColumnId>,
    pub keyed: bool,
    /// Whether it gains and loses rows in play. An archive is not dynamic, though it grows.
    pub dynamic: bool,
    pub grouped_by: Option<ColumnId>,
    /// The table that keeps a copy of each removed row.
    pub archive: Option<TableId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TableKind {
    Plain,
    Relation(Relation),
    /// Copies of removed rows, in order of removal, each named by the entity that it was.
    /// Its columns are those of the original, in the same order, and then the date of removal.
    Archive {
        of: TableId,
    },
}

/// A table with at most one row for a pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relation {
    pub from: ColumnId,
    pub to: ColumnId,
    /// Then `from` is the lower seat.
    pub symmetric: bool,
}

/// The end of a relation that a search starts from. A symmetric relation gives the same from both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    From,
    To,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: SmolStr,
    pub table: TableId,
    pub ty: ValueType,
    pub bounds: Bounds,
    /// Set exactly where `ty` is an entity.
    pub link: Option<Link>,
    /// The former name, for old saves and data.
    pub was: Option<SmolStr>,
}

/// The range that every write is clamped to. An open end is the type's own, or infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bounds {
    None,
    /// For an `int`, or a date.
    Int(i64, i64),
    Num(f64, f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub optional: bool,
    /// Set exactly where the target is dynamic. An archive's links all keep.
    pub on_removal: Option<OnRemoval>,
    /// The name after `as`. On a relation's end it names the entities at the other end.
    pub collection: Option<SmolStr>,
    /// Whether the store must find the rows that link to an entity without a scan.
    pub indexed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRemoval {
    Cascade,
    Clear,
    Keep,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The engine's own marks have a space in their names, so that no script can name them.
    pub name: SmolStr,
    /// `None` for the world's own.
    pub owner: Option<TableId>,
    pub shape: Shape,
    pub bounds: Bounds,
    pub was: Option<SmolStr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Single(ValueType),
    List(TableId),
    Map { key: ValueType, value: ValueType },
}

/// A kind of entry in the agenda, such as one event's scheduled runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub name: SmolStr,
    pub owner: Option<TableId>,
    pub fields: Vec<(SmolStr, ValueType)>,
}

impl Bounds {
    #[inline]
    pub fn clamp(self, value: Word) -> Word {
        match self {
            Bounds::None => value,
            Bounds::Int(low, high) => (value as i64).max(low).min(high) as Word,
            Bounds::Num(low, high) => {
                let number = f64::from_bits(value);
                let raised = if number < low { low } else { number };
                if raised > high { high } else { raised }.to_bits()
            }
        }
    }
}

impl Shape {
    /// The type of a list's members or a map's keys. A single value's key is the int 0.
    pub fn key(self) -> ValueType {
        match self {
            Shape::Single(_) => ValueType::Int,
            Shape::List(table) => ValueType::Entity(table),
            Shape::Map { key, .. } => key,
        }
    }

    /// A list's values are the int 0.
    pub fn value(self) -> ValueType {
        match self {
            Shape::Single(value) | Shape::Map { value, .. } => value,
            Shape::List(_) => ValueType::Int,
        }
    }
}

impl Table {
    pub fn is_archive(&self) -> bool {
        matches!(self.kind, TableKind::Archive { .. })
    }

    pub fn relation(&self) -> Option<Relation> {
        match self.kind {
            TableKind::Relation(relation) => Some(relation),
            _ => None,
        }
    }
}

impl Column {
    /// The table that a link leads to.
    pub fn target(&self) -> Option<TableId> {
        match self.ty {
            ValueType::Entity(table) => Some(table),
            _ => None,
        }
    }

    pub fn on_removal(&self) -> Option<OnRemoval> {
        self.link.as_ref().and_then(|link| link.on_removal)
    }
}

impl Schema {
    pub fn table_ids(&self) -> impl Iterator<Item = TableId> + use<> {
        (0..self.tables.len()).map(TableId::new)
    }

    pub fn table_named(&self, name: &str) -> Option<TableId> {
        self.table_ids().find(|&table| self[table].name == name)
    }

    pub fn column_named(&self, table: TableId, name: &str) -> Option<ColumnId> {
        self[table].columns.iter().copied().find(|&column| self[column].name == name)
    }

    /// As a script writes it, without a `?`.
    pub fn type_name(&self, ty: ValueType) -> String {
        match ty {
            ValueType::Enum(id) => self[id].name.to_string(),
            ValueType::Entity(table) => self[table].name.to_string(),
            plain => format!("{plain:?}").to_lowercase(),
        }
    }

    /// `Table.column`.
    pub fn column_path(&self, column: ColumnId) -> String {
        format!("{}.{}", self[self[column].table].name, self[column].name)
    }

    /// `Table.variable`, or the bare name of one of the world's.
    pub fn variable_path(&self, variable: VariableId) -> String {
        match self[variable].owner {
            Some(owner) => format!("{}.{}", self[owner].name, self[variable].name),
            None => self[variable].name.to_string(),
        }
    }
}
