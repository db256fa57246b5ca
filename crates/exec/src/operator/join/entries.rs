//! The build side's key words and row numbers, split into partitions that can be indexed side by side.

use std::ops::Range;

use dunlin_vector::{Batch, Block, Result, gather};

use super::codec::{Codec, Words};
use crate::Context;
use crate::operator::partition::Partitioned;

pub const MAX_PARTITIONS: usize = 256;
/// Encoding and partitioning a row cost about as much as passing it through this many simple operators.
const SPLIT_COST: usize = 3;

type Route = dyn Fn(&[u64]) -> Vec<u8> + Send + Sync;

pub struct Entries {
    chunks: Vec<Chunk>,
    /// For each partition, the entries in those before it, and last of all the number of entries.
    pub starts: Vec<usize>,
}

/// Consecutive build rows, ordered by partition.
struct Chunk {
    words: Block<u64>,
    rows: Block<u32>,
    partitions: Vec<Range<usize>>,
    /// Whether every row has a word, greater than that of the row before.
    is_ascending: bool,
}

impl Entries {
    /// `route` gives the partition of each word, which is below `count`.
    pub async fn split(
        keys: Batch,
        codec: Codec,
        count: usize,
        route: Box<Route>,
        context: &Context,
    ) -> Result<Self> {
        let (len, chunk_rows, pool) = (keys.len, context.share_rows(keys.len), context.pool.clone());
        let split = move |chunk: usize| {
            let start = chunk * chunk_rows;
            let keys = keys.slice(start..len.min(start + chunk_rows));
            let Words { mut words, rows } = codec.encode(&keys.columns, keys.len);
            let is_ascending = rows.is_none() && words.is_sorted_by(|left, right| left < right);
            let mut rows = rows.unwrap_or_else(|| (0..keys.len as u32).collect());
            rows.iter_mut().for_each(|row| *row += start as u32);

            let targets = if count > 1 { route(&words) } else { vec![0; words.len()] };
            let partitions = if targets.is_sorted() {
                let start = |partition| targets.partition_point(|&target| usize::from(target) < partition);
                (0..count).map(|partition| start(partition)..start(partition + 1)).collect()
            } else {
                let partitioned = Partitioned::new(&targets, count);
                (words, rows) = (gather(&words, &partitioned.rows), gather(&rows, &partitioned.rows));
                (0..count).map(|partition| partitioned.range(partition)).collect()
            };
            let is_ascending = is_ascending && targets.is_sorted();
            Ok(Chunk {
                words: Block::adopt(&pool, words)?,
                rows: Block::adopt(&pool, rows)?,
                partitions,
                is_ascending,
            })
        };
        let chunks = context.map(len.div_ceil(chunk_rows), len.saturating_mul(SPLIT_COST), split).await?;
        let start = |partition: usize| chunks.iter().map(|chunk| chunk.partitions[partition].start).sum();
        let total = chunks.iter().map(|chunk| chunk.rows.len()).sum();
        Ok(Self { starts: (0..count).map(start).chain([total]).collect(), chunks })
    }

    pub fn len(&self) -> usize {
        self.starts[self.partition_count()]
    }

    pub fn partition_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether each row's number is the rank of its word.
    pub fn is_ascending(&self) -> bool {
        self.chunks.iter().all(|chunk| chunk.is_ascending)
            && self.chunks.is_sorted_by(|left, right| left.words.last() < right.words.first())
    }

    /// A partition's words and their rows, in the order of the rows.
    pub fn pieces(&self, partition: usize) -> impl DoubleEndedIterator<Item = (&[u64], &[u32])> {
        self.chunks.iter().map(move |Chunk { words, rows, partitions, .. }| {
            (&words[partitions[partition].clone()], &rows[partitions[partition].clone()])
        })
    }
}
