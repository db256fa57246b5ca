//! Finding the live rows that have given keys.

use std::sync::Arc;

use dunlin_vector::{Array, Data, Pool, Result, Value, Vector};

use super::{KeyIndex, hash_keys, may_overlap, same_value};
use crate::table::Shape;
use crate::{Group, PackStatistics};

/// Up to this many keys are each tested against a group's bounds, as that may save building its index.
const MAX_KEYS_TESTED_SINGLY: usize = 16;

/// Values of one of a table's keys, ready to be looked for.
pub struct Probe {
    key: usize,
    columns: Vec<Array>,
    hashes: Vec<u64>,
    /// The rows without a NULL, which are the only ones that can match.
    rows: Vec<u32>,
    /// The first column, if it is of integers. `rows` are then in its order, so that a group is searched only
    /// for the keys within its bounds.
    leading: Option<Vec<i64>>,
    /// Every key is inside one of these boxes, which have bounds for each column.
    boxes: Vec<Vec<Option<(Value, Value)>>>,
}

impl Probe {
    /// `columns` are those of key number `key`, in its order and of its types.
    pub fn new(key: usize, columns: Vec<Vector>) -> Self {
        let (hashes, mut rows) = hash_keys(&columns);
        let columns: Vec<Array> = columns.into_iter().map(Vector::into_flat).collect();
        let leading = match &columns[0].data {
            Data::Integer(values) if values.range().is_some() && rows.len() > MAX_KEYS_TESTED_SINGLY => {
                let values = values.values::<i64>().into_owned();
                rows.sort_unstable_by_key(|&row| values[row as usize]);
                Some(values)
            }
            _ => None,
        };
        let point = |&row: &u32| {
            columns
                .iter()
                .map(|column| Some((column.value(row as usize), column.value(row as usize))))
                .collect()
        };
        let boxes = match rows.len() {
            ..=MAX_KEYS_TESTED_SINGLY => rows.iter().map(point).collect(),
            _ => vec![columns.iter().map(|column| PackStatistics::of_unique(column).bounds).collect()],
        };
        Self { key, columns, hashes, rows, leading, boxes }
    }

    fn rows_within(&self, shape: &Shape, group: &Group) -> &[u32] {
        let bounds = &group.statistics(shape.definition.keys[self.key].columns[0]).bounds;
        let (Some(values), Some((Value::Integer(min), Value::Integer(max)))) = (&self.leading, bounds) else {
            return &self.rows;
        };
        let below = |limit: i128| self.rows.partition_point(|&row| i128::from(values[row as usize]) < limit);
        self.rows.get(below(*min)..below(max.saturating_add(1))).unwrap_or_default()
    }

    pub fn may_match(&self, shape: &Shape, group: &Group) -> bool {
        let key = &shape.definition.keys[self.key].columns;
        self.boxes.iter().any(|bounds| {
            let mut columns = key.iter().zip(bounds);
            columns.all(|(&column, own)| may_overlap(own.as_ref(), group.statistics(column).bounds.as_ref()))
        })
    }

    /// Pairs of a row of the probe and the live row of `group` that has the same key.
    pub async fn matches(&self, shape: &Shape, group: &Group, pool: &Pool) -> Result<Vec<(u32, u32)>> {
        let candidates = self.rows_within(shape, group);
        if candidates.is_empty() || !self.may_match(shape, group) {
            return Ok(Vec::new());
        }
        let index = self.index_of(shape, group, pool).await?;
        let mut pairs = Vec::new();
        for &own in candidates {
            index.probe(self.hashes[own as usize], |row| pairs.push((own, row)));
        }
        pairs.retain(|&(_, row)| group.is_live(row as usize));
        if pairs.is_empty() {
            return Ok(pairs);
        }
        let packs = shape.open(group, &shape.definition.keys[self.key].columns, pool).await?;
        for (pack, wanted) in packs.iter().zip(&self.columns) {
            let found = pack.select(Some(&pairs.iter().map(|pair| pair.1).collect::<Vec<_>>())).into_flat();
            let mut positions = 0..;
            pairs.retain(|&(own, _)| {
                positions.next().is_some_and(|at| same_value(wanted, own as usize, &found, at))
            });
        }
        Ok(pairs)
    }

    async fn index_of(&self, shape: &Shape, group: &Group, pool: &Pool) -> Result<Arc<KeyIndex>> {
        let cached = &group.data.indexes[self.key];
        let _turn = if cached.pin().is_none() { Some(group.data.indexing.enter().await) } else { None };
        if let Some(index) = cached.pin() {
            return Ok(index);
        }
        let packs = shape.open(group, &shape.definition.keys[self.key].columns, pool).await?;
        let (hashes, rows) = hash_keys(&packs.iter().map(|pack| pack.select(None)).collect::<Vec<_>>());
        let mut index = KeyIndex::new(group.rows(), pool)?;
        rows.iter().for_each(|&row| index.insert(hashes[row as usize], row, |_| {}));
        let index = cached.store(pool, index);
        if group.rows() > 1 << 12 {
            futures_lite::future::yield_now().await;
        }
        Ok(index)
    }

    /// For each row of the probe, the first that has the same key, which may be itself.
    pub fn firsts(&self, pool: &Pool) -> Result<Vec<u32>> {
        let mut firsts = Vec::from_iter(0..self.hashes.len() as u32);
        let mut index = KeyIndex::new(self.hashes.len(), pool)?;
        let mut rows = self.rows.clone();
        rows.sort_unstable();
        for row in rows {
            let (hash, first) = (self.hashes[row as usize], &mut firsts[row as usize]);
            index.probe(hash, |earlier| {
                if self
                    .columns
                    .iter()
                    .all(|column| same_value(column, earlier as usize, column, row as usize))
                {
                    *first = earlier;
                }
            });
            if *first == row {
                index.insert(hash, row, |_| {});
            }
        }
        Ok(firsts)
    }
}
