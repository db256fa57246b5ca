//! Staging: reducing a lane of transactions to the stored rows that go and the new rows that come.
//!
//! Most changes say all of the new row and find the old one by key. Those are collapsed by key, a column at
//! a time (`net`). A table with any other kind of change in the lane is replayed a row at a time, on copies
//! of the stored rows that it concerns (`rows`). Either way, a row that should exist must, and no key repeats.

mod cascade;
mod net;
mod rows;
mod search;
mod window;

use std::pin::Pin;
use std::sync::Arc;

use dunlin_vector::{Batch, Error, Pool, Result, Value, Vector, error};

pub use window::Window;

use crate::decode::{Change, Images};
use crate::schema::Table;

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// The replica's tables before the lane. They have the kept columns, and each row has an id.
pub trait Stored: Sync {
    /// For each row of `keys`, the row that has those values in the table's key.
    fn find<'a>(&'a self, table: &'a Table, keys: Vec<Vector>) -> Pending<'a, Vec<Option<u64>>>;

    /// These rows, of which there is at least one, in the same order.
    fn fetch<'a>(&'a self, table: &'a Table, ids: &'a [u64]) -> Pending<'a, Batch>;

    /// The ids and some columns of one part of the rows, or `None` past the last part.
    fn scan<'a>(
        &'a self,
        table: &'a Table,
        part: usize,
        columns: &'a [usize],
    ) -> Pending<'a, Option<(Vec<u64>, Batch)>>;
}

pub struct Delta {
    pub table: Arc<Table>,
    /// Ascending.
    pub deleted: Vec<u64>,
    pub appended: Vec<Batch>,
    /// Whether a row is appended under a key that was not stored.
    pub has_new_keys: bool,
}

pub struct Failure {
    pub error: Error,
    /// The window's transaction that is at fault, if one is. An earlier one may be too.
    pub transaction: Option<usize>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, transaction: None }
    }
}

/// A change of a lane.
#[derive(Clone, Copy)]
struct Entry<'a> {
    transaction: u32,
    images: &'a Images,
    change: &'a Change,
}

impl Entry<'_> {
    fn fail(&self, error: Error) -> Failure {
        Failure { error, transaction: Some(self.transaction as usize) }
    }
}

/// One of `count` workers' shares of a lane. Changes that are collapsed by key are shared out by a hash of
/// the key, and the first worker takes all others.
#[derive(Clone, Copy)]
pub struct Share {
    pub index: usize,
    pub count: usize,
}

pub async fn stage(
    window: &Window,
    lane: &[u32],
    share: Share,
    stored: &dyn Stored,
    pool: &Pool,
) -> Result<Vec<Delta>, Failure> {
    let mut by_table = vec![Vec::new(); window.tables().len()];
    let mut by_rows = Vec::new();
    let _memory = pool.reserve(window.change_count() * net::BYTES_PER_CHANGE)?;
    for &transaction in lane {
        let (decoded, changes, tables) = window.changes(transaction as usize);
        for change in changes {
            let entry = Entry { transaction, images: &decoded.images[change.images as usize], change };
            let table = tables[change.images as usize];
            if window.tables()[table].needs_rows { &mut by_rows } else { &mut by_table[table] }.push(entry);
        }
    }
    if share.index > 0 {
        by_rows.clear();
    }
    let mut deltas = rows::replay(&by_rows, window.catalog(), stored, pool).await?;
    for entries in by_table.iter().filter(|entries| !entries.is_empty()) {
        let table = &entries[0].images.table;
        if table.is_replicated && (share.index == 0 || table.key().is_some()) {
            deltas.push(net::collapse(entries, share, stored, pool).await?);
        }
    }
    deltas.iter_mut().for_each(|delta| delta.deleted.sort_unstable());
    Ok(deltas)
}

fn describe(table: &Table, columns: &[usize], values: &[Value]) -> String {
    let part = |(&column, value): (&usize, &Value)| {
        let column = &table.columns[column];
        match value {
            Value::Integer(value) if column.field().data_type.is_integer() => {
                format!("{} = {value}", column.name)
            }
            Value::String(text) if text.len() <= 64 => {
                format!("{} = {:?}", column.name, String::from_utf8_lossy(text))
            }
            Value::Null => format!("{} = NULL", column.name),
            _ => format!("{} = …", column.name),
        }
    };
    columns.iter().zip(values).take(4).map(part).collect::<Vec<_>>().join(", ")
}

fn missing_row(table: &Table, columns: &[usize], values: &[Value]) -> Error {
    let row = describe(table, columns, values);
    error!(Constraint, "the log changes a row of {} that does not exist in the replica ({row})", table.name)
        .with_hint(
            "The replica must start from the beginning of the log, or from a dump taken at its position.",
        )
}

fn duplicate_row(table: &Table, columns: &[usize], values: &[Value]) -> Error {
    let row = describe(table, columns, values);
    error!(Constraint, "the log adds a row to {} whose key already exists in the replica ({row})", table.name)
}
