//! Consecutive decoded runs under one catalog, which are scheduled together and published as one commit.

use std::sync::Arc;

use dunlin_vector::hash::{combine, hash_vector, hash_word};
use dunlin_vector::{Array, Error, Vector};
use hashbrown::HashMap;

use super::cascade;
use crate::decode::{Change, Decoded, Images, Operation};
use crate::schema::{Catalog, Table};
use crate::{Position, Transaction};

pub struct Window {
    runs: Vec<Decoded>,
    /// The run of each transaction, and the first transaction of each run.
    run_of: Vec<u32>,
    starts: Vec<usize>,
    /// For each run and each of its images, which of `tables` they are of.
    table_of: Vec<Vec<usize>>,
    tables: Vec<Usage>,
}

/// How the window changes a table.
pub(crate) struct Usage {
    table: Arc<Table>,
    /// Whether its changes must be replayed a row at a time.
    pub needs_rows: bool,
    /// Whether some change does not tell the keys of the rows that it concerns.
    hides_keys: bool,
    /// Whether a cascade starts from it or may reach it.
    is_cascading: bool,
}

impl Window {
    /// There is at least one run. Only the first may have actions, and only the last an error.
    pub fn new(runs: Vec<Decoded>) -> Self {
        let (mut run_of, mut starts, mut table_of, mut tables) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut numbers, catalog) = (HashMap::new(), &*runs[0].run.catalog);
        let mut number = |table: &Arc<Table>, tables: &mut Vec<Usage>| {
            *numbers.entry(Arc::as_ptr(table)).or_insert_with(|| {
                tables.push(Usage {
                    table: table.clone(),
                    needs_rows: false,
                    hides_keys: false,
                    is_cascading: false,
                });
                tables.len() - 1
            })
        };
        let mut cascading = Vec::new();
        for (decoded, run) in runs.iter().zip(0..) {
            starts.push(run_of.len());
            run_of.resize(run_of.len() + decoded.transactions(), run);
            let own: Vec<usize> =
                decoded.images.iter().map(|images| number(&images.table, &mut tables)).collect();
            for (index, images) in decoded.images.iter().enumerate() {
                tables[own[index]].note(images);
            }
            let links: Vec<_> =
                decoded.images.iter().map(|images| catalog.links(&images.table.name)).collect();
            if links.iter().any(|links| !links.is_empty()) {
                for change in (0..decoded.transactions()).flat_map(|transaction| decoded.changes(transaction))
                {
                    let index = change.images as usize;
                    if cascading.last() != Some(&own[index])
                        && cascade::may_start(links[index], &decoded.images[index], change)
                    {
                        cascading.push(own[index]);
                    }
                }
            }
            table_of.push(own);
        }
        while let Some(parent) = cascading.pop() {
            if !std::mem::replace(&mut tables[parent].is_cascading, true) {
                tables[parent].needs_rows = true;
                let links = catalog.links(&tables[parent].table.name);
                cascading.extend(links.iter().map(|link| number(&link.child, &mut tables)));
            }
        }
        Self { runs, run_of, starts, table_of, tables }
    }

    pub fn runs(&self) -> &[Decoded] {
        &self.runs
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.runs[0].run.catalog
    }

    pub fn transactions(&self) -> usize {
        self.run_of.len()
    }

    pub fn change_count(&self) -> usize {
        self.runs.iter().map(Decoded::change_count).sum()
    }

    pub fn lane_changes(&self, lane: &[u32]) -> usize {
        lane.iter().map(|&transaction| self.changes(transaction as usize).1.len()).sum()
    }

    pub(crate) fn tables(&self) -> &[Usage] {
        &self.tables
    }

    pub(crate) fn has_cascades(&self) -> bool {
        self.tables.iter().any(|usage| usage.is_cascading)
    }

    /// The run that a transaction is in and its number there. Past the last, the end of the last run.
    #[inline]
    fn locate(&self, transaction: usize) -> (usize, usize) {
        let run = self.run_of.get(transaction).map_or(self.runs.len() - 1, |&run| run as usize);
        (run, transaction - self.starts[run])
    }

    pub(crate) fn transaction(&self, transaction: usize) -> &Transaction {
        let (run, index) = self.locate(transaction);
        &self.runs[run].run.transactions[index]
    }

    /// Its run, its changes, and the table of each of the run's images.
    #[inline]
    pub(crate) fn changes(&self, transaction: usize) -> (&Decoded, &[Change], &[usize]) {
        let (run, index) = self.locate(transaction);
        (&self.runs[run], self.runs[run].changes(index), &self.table_of[run])
    }

    /// Names the place of the transaction in an error about it.
    pub fn blame(&self, transaction: usize, error: Error) -> Error {
        let run = &self.runs[self.locate(transaction).0].run;
        error.within(run.start.place(self.transaction(transaction).offsets.start))
    }

    /// The position after the first `count` transactions, where there were `zero_dates` before them.
    pub fn position(&self, count: usize, zero_dates: u64) -> Position {
        let (last, index) = self.locate(count);
        let (decoded, run) = (&self.runs[last], &self.runs[last].run);
        let mut position = if index == run.transactions.len() { &run.end } else { &run.start }.clone();
        if index < run.transactions.len() {
            run.transactions[..index].iter().for_each(|transaction| position.advance(transaction));
        }
        let earlier: u64 = self.runs[..last].iter().map(|it| it.zero_dates_before(it.transactions())).sum();
        Position { zero_dates: zero_dates + earlier + decoded.zero_dates_before(index), ..position }
    }

    /// Calls `touch` with a hash of each schema, or else each row, that one of `count` transactions changes.
    ///
    /// Other unique keys and collations hide no dependency, because the replica enforces no key but the one
    /// that it finds rows by, compares that by its bytes, and publishes only whole prefixes of the log.
    pub(crate) fn footprints(&self, count: usize, by_row: bool, touch: &mut dyn FnMut(u32, u64)) {
        const ALL_CASCADES: u64 = 0;
        let schema = |usage: &Usage| {
            usage.table.name.schema.bytes().fold(1, |hash, it| combine(hash, it.to_ascii_lowercase().into()))
        };
        let schemas: Vec<u64> = self.tables.iter().map(schema).collect();
        for ((decoded, tables), &start) in self.runs.iter().zip(&self.table_of).zip(&self.starts) {
            let hashes = |(images, &table): (&Images, &usize)| {
                let key = images.table.key().filter(|_| by_row).unwrap_or_default();
                [&images.before, &images.after]
                    .map(|side| key_hashes(side, &key, hash_word(table as u64 + 1)))
            };
            let hashes: Vec<[Vec<u64>; 2]> = decoded.images.iter().zip(tables).map(hashes).collect();
            for index in 0..decoded.transactions().min(count.saturating_sub(start)) {
                let mut touch = |thing| touch((start + index) as u32, thing);
                for change in decoded.changes(index) {
                    let (table, [before, after]) =
                        (tables[change.images as usize], &hashes[change.images as usize]);
                    match &self.tables[table] {
                        usage if usage.is_cascading => [ALL_CASCADES]
                            .into_iter()
                            .chain((!by_row).then_some(schemas[table]))
                            .for_each(&mut touch),
                        _ if !by_row => touch(schemas[table]),
                        usage if usage.hides_keys => touch(hash_word(table as u64 + 1)),
                        _ => {
                            // Rows that are only added to a table with no key depend on nothing.
                            before
                                .get(change.before as usize)
                                .filter(|_| change.operation != Operation::Insert)
                                .copied()
                                .map(&mut touch);
                            after
                                .get(change.after as usize)
                                .filter(|_| change.operation != Operation::Delete)
                                .copied()
                                .map(&mut touch);
                        }
                    }
                }
            }
        }
    }
}

/// Empty if the side lacks a column of the key. A key with a NULL hashes to whatever, and `note` allows for that.
fn key_hashes(side: &[Option<Array>], key: &[usize], seed: u64) -> Vec<u64> {
    let columns: Vec<&Array> =
        key.iter().map(|&column| side[column].as_ref()).collect::<Option<_>>().unwrap_or_default();
    let mut hashes = vec![seed; columns.first().map_or(0, |column| column.len())];
    columns.into_iter().for_each(|column| hash_vector(&Vector::Flat(column.clone()), &mut hashes));
    if let Some(validity) = key.first().and_then(|&column| side[column].as_ref()?.validity.as_ref()) {
        // An update that leaves the key out of its new image has NULL there, and must not join all others that do.
        hashes
            .iter_mut()
            .zip(validity.iter())
            .zip(0..)
            .filter(|((_, valid), _)| !**valid)
            .for_each(|((hash, _), row)| *hash = combine(seed ^ 1, row));
    }
    hashes
}

impl Usage {
    fn note(&mut self, images: &Images) {
        let key = self.table.key().unwrap_or_default();
        // A zero date in a key is NULL here, and so cannot be looked up.
        let may_be_null = |&column: &usize| {
            let has_rows = |is_before: bool| {
                images.shapes.iter().any(|it| {
                    if is_before {
                        !it.before.is_empty()
                    } else {
                        !it.after.is_empty() || !it.defaults.is_empty()
                    }
                })
            };
            self.table.columns[column].kind.has_zero_date()
                && [(&images.before, true), (&images.after, false)].into_iter().any(|(side, is_before)| {
                    has_rows(is_before) && side[column].as_ref().is_none_or(|array| array.validity.is_some())
                })
        };
        self.hides_keys |= key.iter().any(may_be_null);
        for shape in &images.shapes {
            let in_after =
                key.iter().filter(|&&column| shape.after.iter().any(|cell| cell.column == column)).count();
            let has_before = !shape.before.is_empty();
            self.hides_keys |= has_before && (!shape.is_keyed || in_after != 0 && in_after != key.len());
            self.needs_rows |= !shape.is_whole;
        }
        self.needs_rows =
            (self.needs_rows || self.hides_keys) && (self.table.is_replicated || self.is_cascading);
    }
}
