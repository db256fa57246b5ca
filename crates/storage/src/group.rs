//! Row groups: immutable rows, one pack per column, and the delete marks of one version.

use std::sync::Arc;

use dunlin_vector::{Cached, Pool, Result};

use crate::key::KeyIndex;
use crate::marks::Marks;
use crate::row_ids::{RowId, RowIds};
use crate::{PackStatistics, Queue, Slot};

#[derive(Clone)]
pub struct Group {
    pub(crate) data: Arc<RowGroup>,
    pub(crate) marks: Option<Arc<Marks>>,
}

pub(crate) struct RowGroup {
    pub ids: RowIds,
    pub packs: Vec<Arc<Slot>>,
    /// About the size of the rows as flat vectors.
    pub flat_bytes: usize,
    /// One for each of the table's keys, built on first use.
    pub indexes: Vec<Cached<KeyIndex>>,
    /// Keeps workers that search the group at once from each building its index.
    pub indexing: Queue,
}

impl Group {
    pub(crate) fn new(ids: RowIds, packs: Vec<Arc<Slot>>, flat_bytes: usize, keys: usize) -> Self {
        let indexes = (0..keys).map(|_| Cached::empty()).collect();
        Self {
            data: Arc::new(RowGroup { ids, packs, flat_bytes, indexes, indexing: Queue::default() }),
            marks: None,
        }
    }

    /// The same rows under higher ids.
    pub(crate) fn shifted(&self, distance: u64, pool: &Pool) -> Result<Self> {
        let RowGroup { ids, packs, flat_bytes, indexes, .. } = &*self.data;
        let group = Self::new(ids.shifted(distance, pool)?, packs.clone(), *flat_bytes, indexes.len());
        Ok(Self { marks: self.marks.clone(), ..group })
    }

    pub fn packs(&self) -> &[Arc<Slot>] {
        &self.data.packs
    }

    /// Deleted rows included.
    pub fn rows(&self) -> usize {
        self.data.ids.len()
    }

    pub fn dead_rows(&self) -> usize {
        self.marks.as_ref().map_or(0, |marks| marks.dead())
    }

    pub fn live_rows(&self) -> usize {
        self.rows() - self.dead_rows()
    }

    pub(crate) fn live_bytes(&self) -> usize {
        (self.data.flat_bytes as u64 * self.live_rows() as u64 / self.rows() as u64) as usize
    }

    pub(crate) fn end_id(&self) -> RowId {
        self.data.ids.span.end
    }

    #[inline]
    pub(crate) fn is_live(&self, row: usize) -> bool {
        self.marks.as_ref().is_none_or(|marks| marks.is_live(row))
    }

    /// The live rows, or `None` if all are.
    pub(crate) fn visible(&self) -> Option<Vec<u32>> {
        self.marks.as_ref()?.visible(0..self.rows())
    }

    /// Statistics of the live rows and perhaps of some deleted ones.
    pub fn statistics(&self, column: usize) -> &PackStatistics {
        match self.marks.as_ref().and_then(|marks| marks.statistics()) {
            Some(refreshed) => &refreshed[column],
            None => &self.data.packs[column].statistics,
        }
    }

    /// Statistics of just the live rows, unless some were deleted since they were measured.
    pub fn exact_statistics(&self, column: usize) -> Option<&PackStatistics> {
        Some(self.statistics(column)).filter(|statistics| statistics.rows == self.live_rows())
    }
}
