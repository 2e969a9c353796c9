//! Why a table cannot have a row.

use std::fmt;

use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreError {
    /// The rows are more than [`MAX_ROWS`](crate::MAX_ROWS), or than memory holds.
    TooLarge { table: SmolStr, rows: u64 },
    /// Only a dynamic table gains rows in play.
    NotDynamic { table: SmolStr },
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StoreError::TooLarge { table, rows } => write!(f, "there is no room for {rows} rows of {table}"),
            StoreError::NotDynamic { table } => write!(f, "{table} is not dynamic, so it cannot gain rows"),
        }
    }
}

impl std::error::Error for StoreError {}
