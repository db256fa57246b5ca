//! Collapsing whole-row changes by key. However often a row changes, it is looked up once, deleted once and
//! appended once, and only keys are read to decide that.

use std::borrow::Cow;

use dunlin_vector::hash::hash_vector;
use dunlin_vector::{Array, Batch, Data, Pool, Result, Strings, Value, Vector};
use futures_lite::future::yield_now;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Found;

use super::{Delta, Entry, Failure, Share, Stored, duplicate_row, missing_row};
use crate::decode::Operation;
use crate::schema::Table;

/// What the lists, hashes and keys of a lane take.
pub const BYTES_PER_CHANGE: usize = 96;

/// The history of one key.
struct Slot {
    /// The row of the gathered keys that has it.
    key: u32,
    first_entry: u32,
    was_stored: bool,
    /// The entry whose new row has the key now.
    holder: Option<u32>,
}

/// A column of keys, ready to be compared.
enum Comparable<'a> {
    Integers(Cow<'a, [i64]>),
    Strings(&'a Strings),
    Other(&'a Array),
}

impl<'a> Comparable<'a> {
    fn new(array: &'a Array) -> Self {
        match &array.data {
            Data::Integer(values) if values.range().is_some() => Self::Integers(values.values()),
            Data::String(values) => Self::Strings(values),
            _ => Self::Other(array),
        }
    }

    #[inline]
    fn same(&self, left: usize, right: usize) -> bool {
        match self {
            Self::Integers(values) => values[left] == values[right],
            Self::Strings(values) => values.get(left) == values.get(right),
            Self::Other(array) => array.value(left).compare(&array.value(right)).is_eq(),
        }
    }
}

/// `entries` are of one table, and there is at least one.
pub async fn collapse(
    entries: &[Entry<'_>],
    share: Share,
    stored: &dyn Stored,
    pool: &Pool,
) -> Result<Delta, Failure> {
    let table = &entries[0].images.table;
    let Some(key) = table.key() else {
        let appended = new_rows(table, entries, |_| true);
        return Ok(Delta { table: table.clone(), deleted: Vec::new(), appended, has_new_keys: false });
    };
    let keys: Vec<Array> =
        key.iter().map(|&column| gather_keys(table, entries, column, pool)).collect::<Result<_>>()?;
    let values = |row: u32| keys.iter().map(|column| column.value(row as usize)).collect::<Vec<Value>>();
    let slots = follow_keys(entries, &keys, share).map_err(|(entry, row, exists)| {
        entries[entry].fail(if exists { duplicate_row } else { missing_row }(table, &key, &values(row)))
    })?;
    yield_now().await;

    let distinct: Vec<u32> = slots.iter().map(|slot| slot.key).collect();
    let ids = stored.find(table, keys.iter().map(|column| column.gather(&distinct).into()).collect()).await?;
    if let Some((slot, id)) = slots.iter().zip(&ids).find(|(slot, id)| slot.was_stored != id.is_some()) {
        let error = if id.is_some() { duplicate_row } else { missing_row }(table, &key, &values(slot.key));
        return Err(entries[slot.first_entry as usize].fail(error));
    }
    yield_now().await;

    let mut survives = vec![false; entries.len()];
    slots.iter().filter_map(|slot| slot.holder).for_each(|entry| survives[entry as usize] = true);
    Ok(Delta {
        table: table.clone(),
        deleted: ids.into_iter().flatten().collect(),
        appended: new_rows(table, entries, |entry| survives[entry]),
        has_new_keys: slots.iter().any(|slot| !slot.was_stored && slot.holder.is_some()),
    })
}

fn by_images<'a, 'b>(entries: &'a [Entry<'b>]) -> impl Iterator<Item = &'a [Entry<'b>]> {
    entries.chunk_by(|left, right| std::ptr::eq(left.images, right.images))
}

/// One column of the keys of all old rows, and then of all new rows.
fn gather_keys(table: &Table, entries: &[Entry], column: usize, pool: &Pool) -> Result<Array> {
    let mut parts = Vec::new();
    for lacking in [Operation::Insert, Operation::Delete] {
        for stretch in by_images(entries) {
            let (images, is_old) = (stretch[0].images, lacking == Operation::Insert);
            let changes =
                stretch.iter().map(|entry| entry.change).filter(|change| change.operation != lacking);
            let rows: Vec<u32> =
                changes.map(|change| if is_old { change.before } else { change.after }).collect();
            parts.push(match &(if is_old { &images.before } else { &images.after })[column] {
                Some(array) => array.gather(&rows),
                None => Array::nulls(&table.columns[column].kind.data_type(), rows.len()),
            });
        }
    }
    Array::concat(&Vec::from_iter(&parts), pool)
}

/// On failure: the entry, the row of `keys`, and whether that key exists though it should not.
fn follow_keys(entries: &[Entry], keys: &[Array], share: Share) -> Result<Vec<Slot>, (usize, u32, bool)> {
    let mut hashes = vec![0; keys[0].len()];
    keys.iter().for_each(|column| hash_vector(&Vector::Flat(column.clone()), &mut hashes));
    let columns: Vec<Comparable> = keys.iter().map(Comparable::new).collect();
    let same =
        |left: u32, right: u32| columns.iter().all(|column| column.same(left as usize, right as usize));
    // In wasm the table reads only the low half of a hash, and the high half is the better one.
    let hash = |row: u32| hashes[row as usize] >> 32 | hashes[row as usize] & !u64::from(u32::MAX);

    // The table takes its places and tags from other bits than these.
    let is_own = |row: u32| ((hashes[row as usize] >> 16) as u16 as usize * share.count) >> 16 == share.index;

    let expected = entries.len() / share.count;
    let (mut numbers, mut slots) =
        (HashTable::<u32>::with_capacity(expected), Vec::<Slot>::with_capacity(expected));
    let mut old_row = 0;
    let mut new_row =
        entries.iter().filter(|entry| entry.change.operation != Operation::Insert).count() as u32;
    for (entry, Entry { change, .. }) in entries.iter().enumerate() {
        // Moves a key from existing or not to `holder`.
        let mut step = |row: u32, should_exist: bool, holder: Option<u32>| {
            if !is_own(row) {
                return Ok(());
            }
            let is_it = |&number: &u32| same(slots[number as usize].key, row);
            match numbers.entry(hash(row), is_it, |&number| hash(slots[number as usize].key)) {
                Found::Occupied(found) => {
                    if std::mem::replace(&mut slots[*found.get() as usize].holder, holder).is_some()
                        != should_exist
                    {
                        return Err((entry, row, !should_exist));
                    }
                }
                Found::Vacant(vacant) => {
                    vacant.insert(slots.len() as u32);
                    slots.push(Slot {
                        key: row,
                        first_entry: entry as u32,
                        was_stored: should_exist,
                        holder,
                    });
                }
            }
            Ok(())
        };
        let holder = Some(entry as u32);
        match change.operation {
            Operation::Insert => step(new_row, false, holder)?,
            Operation::Delete => step(old_row, true, None)?,
            Operation::Update if same(old_row, new_row) => step(old_row, true, holder)?,
            Operation::Update => step(old_row, true, None).and_then(|()| step(new_row, false, holder))?,
        }
        old_row += u32::from(change.operation != Operation::Insert);
        new_row += u32::from(change.operation != Operation::Delete);
    }
    Ok(slots)
}

/// The new rows of the entries that survive, in log order.
fn new_rows(table: &Table, entries: &[Entry], survives: impl Fn(usize) -> bool) -> Vec<Batch> {
    let mut numbers = 0..;
    let batch = |stretch: &[Entry]| {
        let rows: Vec<u32> = stretch
            .iter()
            .filter(|_| numbers.next().is_some_and(&survives))
            .map(|it| it.change.after)
            .collect();
        let column = |(position, column): (usize, &crate::Column)| match &stretch[0].images.after[position] {
            Some(array) if array.len() == rows.len() => array.clone().into(),
            Some(array) => array.gather(&rows).into(),
            None => Vector::constant(&column.kind.data_type(), &Value::Null, rows.len()),
        };
        Batch::new(table.kept().map(column).collect(), rows.len())
    };
    by_images(entries).map(batch).filter(|batch| batch.len > 0).collect()
}
