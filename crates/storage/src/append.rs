//! Turning a stream of batches into row groups. Full groups are encoded side by side and kept in order.

use std::collections::VecDeque;
use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_vector::{Batch, Data, Reservation, Result, Vector};
use futures_lite::future::yield_now;

use crate::row_ids::{RowId, RowIds};
use crate::table::Shape;
use crate::{Group, Pack, Slot, Store};

/// Smaller groups are about to be merged, and would only litter the shared dictionaries with segments.
const MIN_SHARING_ROWS: usize = 256;
/// Encoding fewer values than this is over too soon to be worth a turn of the scheduler.
const MIN_YIELDING_ROWS: usize = 4096;
/// A group that is at least this fraction of a full one is written out at once, so that it can be evicted.
const WRITE_AHEAD_FRACTION: usize = 4;

/// The ids of the rows that come.
pub enum Numbering {
    From(RowId),
    /// Rows that are only being moved bring theirs.
    Given(VecDeque<RowId>),
}

pub struct Appender {
    store: Store,
    shape: Arc<Shape>,
    pub numbering: Numbering,
    pending: Pending,
    groups: InOrder<Group>,
}

/// The rows of the next group.
struct Pending {
    batches: Vec<Batch>,
    rows: usize,
    memory: Reservation,
}

impl Pending {
    fn new(store: &Store) -> Self {
        Self { batches: Vec::new(), rows: 0, memory: Reservation::new(store.pool()) }
    }
}

impl Appender {
    pub fn new(store: &Store, shape: &Arc<Shape>, numbering: Numbering, threads: usize) -> Self {
        // Groups that wait to be encoded take a quarter of the memory at most.
        let affordable = store.pool().limit() / 4 / store.capacity().bytes as u64;
        Self {
            store: store.clone(),
            shape: shape.clone(),
            numbering,
            pending: Pending::new(store),
            groups: InOrder::new(if threads > 1 { affordable.min(threads as u64) as usize } else { 0 }),
        }
    }

    pub async fn push(&mut self, mut batch: Batch) -> Result<()> {
        let capacity = self.store.capacity();
        let row_bytes = batch.columns.iter().map(flat_bytes).sum::<usize>().div_ceil(batch.len.max(1)).max(1);
        while batch.len > 0 {
            let Pending { batches, rows, memory } = &mut self.pending;
            let room = capacity.bytes.saturating_sub(memory.bytes()).div_ceil(row_bytes);
            let taken = batch.len.min(room).min(capacity.rows.saturating_sub(*rows)).max(1);
            memory.resize(memory.bytes() + taken * row_bytes)?;
            *rows += taken;
            if taken == batch.len {
                batches.push(std::mem::take(&mut batch));
            } else {
                batches.push(batch.slice(0..taken));
                batch = batch.slice(taken..batch.len);
            }
            if capacity.weight(*rows, memory.bytes()) >= capacity.rows {
                let group = self.cut(0)?;
                self.groups.push(&self.store, group).await?;
            }
        }
        Ok(())
    }

    /// The groups of all the rows pushed since the last call.
    pub async fn flush(&mut self) -> Result<Vec<Group>> {
        // No group comes after the last to keep the other workers busy, so they share its columns.
        let last = match self.pending.rows {
            0 => None,
            _ => Some(self.cut(self.groups.parallelism)?.await?),
        };
        let mut groups = self.groups.finish().await?;
        groups.extend(last);
        Ok(groups)
    }

    fn cut(&mut self, parallelism: usize) -> Result<BoxFuture<'static, Result<Group>>> {
        let pending = std::mem::replace(&mut self.pending, Pending::new(&self.store));
        let ids = match &mut self.numbering {
            Numbering::From(next) => {
                RowIds::consecutive(std::mem::replace(next, *next + pending.rows as u64), pending.rows)
            }
            Numbering::Given(ids) => RowIds::from_ascending(ids.drain(..pending.rows), self.store.pool())?,
        };
        Ok(Box::pin(encode(self.store.clone(), self.shape.clone(), ids, pending, parallelism)))
    }
}

/// Encodes up to `parallelism` columns at a time in other tasks.
async fn encode(
    store: Store,
    shape: Arc<Shape>,
    ids: RowIds,
    pending: Pending,
    parallelism: usize,
) -> Result<Group> {
    let (capacity, rows, flat_bytes) = (store.capacity(), pending.rows, pending.memory.bytes());
    let is_large = capacity.weight(rows, flat_bytes) * WRITE_AHEAD_FRACTION >= capacity.rows;
    let mut packs = InOrder::new(if rows >= MIN_YIELDING_ROWS { parallelism } else { 0 });
    for column in 0..shape.column_count() {
        let parts = pending.batches.iter().map(|batch| batch.columns[column].clone()).collect();
        let writes = is_large && packs.parallelism > 0;
        packs
            .push(&store, Box::pin(encode_column(store.clone(), shape.clone(), column, parts, writes)))
            .await?;
    }
    let group = Group::new(ids, packs.finish().await?, flat_bytes, shape.definition.keys.len());
    drop(pending);
    if let Some(file) = store.0.file.get().filter(|_| is_large) {
        file.write_packs(&shape, std::slice::from_ref(&group)).await?;
    }
    Ok(group)
}

async fn encode_column(
    store: Store,
    shape: Arc<Shape>,
    column: usize,
    parts: Vec<Vector>,
    writes: bool,
) -> Result<Arc<Slot>> {
    let (pool, rows) = (store.pool(), parts.iter().map(Vector::len).sum::<usize>());
    let shared = match &shape.dictionaries[column] {
        Some(dictionary) if rows >= MIN_SHARING_ROWS.min(store.capacity().rows) => {
            Some(dictionary.open(pool).await?)
        }
        Some(dictionary) if !dictionary.is_empty() => {
            Some(dictionary.open(pool).await?.closed_to_additions())
        }
        _ => None,
    };
    let (pack, statistics) = Pack::encode(&Vec::from_iter(&parts), shared.as_ref(), pool)?;
    let slot = Slot::new(pack, statistics);
    if let Some(file) = store.0.file.get().filter(|_| writes) {
        file.write_slots(vec![(slot.clone(), shape.fields[column].data_type.clone())]).await?;
    } else if rows >= MIN_YIELDING_ROWS {
        yield_now().await;
    }
    Ok(slot)
}

/// Jobs whose results are wanted in order.
struct InOrder<T> {
    /// How many may run in other tasks at a time.
    parallelism: usize,
    running: VecDeque<BoxFuture<'static, Result<T>>>,
    done: Vec<T>,
}

impl<T: Send + 'static> InOrder<T> {
    fn new(parallelism: usize) -> Self {
        Self { parallelism, running: VecDeque::new(), done: Vec::new() }
    }

    async fn push(&mut self, store: &Store, job: BoxFuture<'static, Result<T>>) -> Result<()> {
        self.running.push_back(if self.parallelism > 0 { store.spawn(job) } else { job });
        self.collect(self.parallelism).await
    }

    async fn finish(&mut self) -> Result<Vec<T>> {
        self.collect(0).await.map(|()| std::mem::take(&mut self.done))
    }

    async fn collect(&mut self, leave: usize) -> Result<()> {
        while self.running.len() > leave
            && let Some(job) = self.running.pop_front()
        {
            self.done.push(job.await?);
        }
        Ok(())
    }
}

/// About the size of a flat copy.
fn flat_bytes(vector: &Vector) -> usize {
    match &vector.base().data {
        Data::Integer(values) => vector.len() * values.width().bytes(),
        Data::Float(_) => vector.len() * size_of::<f64>(),
        _ => nested_bytes(&vector.flat().data),
    }
}

fn nested_bytes(data: &Data) -> usize {
    match data {
        // A slice of lists still refers to the elements of all of them.
        Data::List(lists) => {
            let used: u64 = lists.spans.iter().map(|span| u64::from(span.len)).sum();
            let sample = lists.elements.slice(0..lists.elements.len().min(lists.spans.len()));
            let per_element = nested_bytes(&sample.data).div_ceil(sample.len().max(1));
            size_of_val(&*lists.spans) + (used * per_element as u64).min(i32::MAX as u64) as usize
        }
        Data::Struct(members) => members.iter().map(|member| nested_bytes(&member.data)).sum(),
        _ => dunlin_vector::Array::valid(data.clone()).byte_size(),
    }
}
