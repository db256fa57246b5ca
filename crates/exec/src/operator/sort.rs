//! A parallel, stable sample sort.
//!
//! The collected rows are split by sampled key words into segments that fit the cache. Rows equal to a
//! splitter get a segment of their own, which is split by its next word, so skew cannot leave one large
//! segment. Each segment is a morsel of the output, sorted by the worker that reads it: nothing is merged.

use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_expr::pace::in_stretches;
use dunlin_vector::{Block, Buffer, DataType, Result, gather};

use super::collect::Collect;
use super::partition::Partitioned;
use super::sort_keys::{Depth, SortColumn, SortKeys};
use crate::Context;
use crate::pipeline::{Describe, Origin, Sink, Started, Writer};
use crate::report::Node;
use crate::scan::{Rows, lazy_scan};
use crate::scheduler::checkpoint;

/// Each splitter makes two buckets, and a bucket's number must fit one byte.
const MAX_SPLITTERS: usize = 127;
/// More samples make buckets more even.
const SAMPLES_PER_SPLITTER: usize = 16;
/// Sorting a row costs about as much as passing it through this many simple operators.
pub(super) const SORT_COST: usize = 8;

#[derive(Clone)]
pub struct Sort {
    pub rows: Arc<Collect>,
    pub types: Vec<DataType>,
    pub keys: Vec<SortColumn>,
    /// Rows that agree on this many leading keys are given in one morsel, however many they are.
    pub whole: Option<usize>,
}

/// Rows, in their original order, that are tied above `depth`.
#[derive(Clone)]
struct Segment {
    pieces: Vec<Buffer<u32>>,
    depth: Option<Depth>,
}

impl Segment {
    fn len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    /// Runs of `max_rows` rows, and a shorter last one.
    fn chunks(&self, max_rows: usize) -> Vec<Self> {
        let mut chunks: Vec<Self> = Vec::new();
        let mut room = 0;
        for piece in &self.pieces {
            let mut start = 0;
            while start < piece.len() {
                if room == 0 {
                    chunks.push(Self { pieces: Vec::new(), depth: self.depth });
                    room = max_rows;
                }
                let len = room.min(piece.len() - start);
                chunks.last_mut().expect("one was just added").pieces.push(piece.slice(start..start + len));
                (start, room) = (start + len, room - len);
            }
        }
        chunks
    }

    fn sorted(&self, keys: &SortKeys) -> Vec<u32> {
        let mut rows = self.rows();
        keys.sort(&mut rows, self.depth);
        rows
    }

    fn rows(&self) -> Vec<u32> {
        self.pieces.iter().map(|piece| &piece[..]).collect::<Vec<_>>().concat()
    }
}

impl Sort {
    pub(super) async fn segments(&self, context: &Context) -> Result<Started> {
        let batch = self.rows.take_whole(&self.types, false, context).await?;
        let leading_count = self.whole.unwrap_or(self.keys.len());
        let (leading, keys) =
            SortKeys::with_leading(&batch, &self.keys, leading_count, &context.pool).await?;
        let (leading, keys) = (Arc::new(leading), Arc::new(keys));
        let mut all_rows = Block::with_capacity(&context.pool, batch.len)?;
        in_stretches(batch.len, &mut |rows| all_rows.extend(rows.start as u32..rows.end as u32)).await?;

        let all_rows = Segment { pieces: vec![all_rows.freeze()], depth: leading.top() };
        let mut segments = refine(all_rows, &leading, self.whole.is_none(), context).await?;
        if self.whole.is_some() {
            segments.iter_mut().for_each(|segment| segment.depth = keys.resume(&leading, segment.depth));
        }
        let mut morsels: Vec<Vec<Segment>> = Vec::new();
        let mut room = 0_usize;
        for segment in segments {
            if room == 0 {
                morsels.push(Vec::new());
                room = context.morsel_rows() / 2;
            }
            room = room.saturating_sub(segment.len());
            morsels.last_mut().expect("one was just added").push(segment);
        }

        let (count, rows, context) = (morsels.len(), batch.len, context.clone());
        let open = move |morsel: usize| -> BoxFuture<'static, Result<Vec<Rows>>> {
            let (segments, keys, batch, context) =
                (morsels[morsel].clone(), keys.clone(), batch.clone(), context.clone());
            Box::pin(async move {
                Ok(vec![Rows { batch, order: Some(sorted(segments, &keys, &context).await?) }])
            })
        };
        let exchange = (count > 1).then_some("repartition by range");
        Ok(Started { cost_per_row: SORT_COST as f64, exchange, ..lazy_scan(count, rows, Box::new(open)) })
    }
}

/// Splits a segment, in order, until its parts fit a morsel. Rows that tie on all keys stay together unless `cuts_ties`.
async fn refine(
    segment: Segment,
    keys: &Arc<SortKeys>,
    cuts_ties: bool,
    context: &Context,
) -> Result<Vec<Segment>> {
    let (mut pending, mut refined, max_rows) = (vec![segment], Vec::new(), context.morsel_rows());
    while let Some(segment) = pending.pop() {
        match segment.depth {
            Some(depth) if segment.len() > max_rows => {
                pending.extend(split(&segment, depth, keys, context).await?.rev())
            }
            None if cuts_ties && segment.len() > max_rows => refined.extend(segment.chunks(max_rows)),
            _ => refined.push(segment),
        }
    }
    Ok(refined)
}

/// The rows of some segments in order. One that was kept whole may be large, and is then sorted by all workers.
async fn sorted(segments: Vec<Segment>, keys: &Arc<SortKeys>, context: &Context) -> Result<Buffer<u32>> {
    let mut order = Block::with_capacity(&context.pool, segments.iter().map(Segment::len).sum())?;
    for segment in segments {
        if segment.len() <= context.morsel_rows() {
            order.extend_from_slice(&segment.sorted(keys))?;
            continue;
        }
        if segment.depth.is_none() {
            for chunk in segment.chunks(context.morsel_rows()) {
                order.extend_from_slice(&chunk.rows())?;
                checkpoint().await;
            }
            continue;
        }
        let (cost, keys) = (segment.len() * SORT_COST, keys.clone());
        let (parts, pool) = (refine(segment, &keys, true, context).await?, context.pool.clone());
        for rows in
            context.map(parts.len(), cost, move |part| Block::adopt(&pool, parts[part].sorted(&keys))).await?
        {
            order.extend_from_slice(&rows)?;
            checkpoint().await;
        }
    }
    Ok(order.freeze())
}

async fn split(
    segment: &Segment,
    depth: Depth,
    keys: &Arc<SortKeys>,
    context: &Context,
) -> Result<impl DoubleEndedIterator<Item = Segment> + use<>> {
    let chunks = segment.chunks(context.morsel_rows());
    let splitter_count = (2 * chunks.len()).min(MAX_SPLITTERS);
    let stride = (segment.len() / (splitter_count * SAMPLES_PER_SPLITTER)) | 1;
    let sample: Vec<u32> =
        segment.pieces.iter().flat_map(|piece| piece.iter().copied().step_by(stride)).collect();
    let mut sample = keys.words(depth, &sample);
    sample.sort_unstable();
    let mut splitters: Vec<u64> =
        (1..=splitter_count).map(|index| sample[index * sample.len() / (splitter_count + 1)]).collect();
    splitters.dedup();

    // Odd buckets hold the rows equal to a splitter, even ones the rows between two.
    let depths = (0..=2 * splitters.len())
        .map(|bucket| if bucket % 2 == 1 { keys.below(depth, splitters[bucket / 2]) } else { Some(depth) });
    let mut buckets: Vec<Segment> = depths.map(|depth| Segment { pieces: Vec::new(), depth }).collect();
    let (keys, pool, count, bucket_count) = (keys.clone(), context.pool.clone(), chunks.len(), buckets.len());
    let distribute = move |chunk: usize| {
        let rows = chunks[chunk].rows();
        let bucket = |word: &u64| {
            let below = splitters.partition_point(|splitter| splitter < word);
            (2 * below) as u8 + u8::from(splitters.get(below) == Some(word))
        };
        let partitioned =
            Partitioned::new(&Vec::from_iter(keys.words(depth, &rows).iter().map(bucket)), bucket_count);
        let rows = Block::adopt(&pool, gather(&rows, &partitioned.rows))?.freeze();
        Ok(Vec::from_iter((0..bucket_count).map(|bucket| rows.slice(partitioned.range(bucket)))))
    };
    for pieces in context.map(count, segment.len() * SORT_COST, distribute).await? {
        buckets
            .iter_mut()
            .zip(pieces)
            .filter(|(_, piece)| !piece.is_empty())
            .for_each(|(bucket, piece)| bucket.pieces.push(piece));
    }
    Ok(buckets.into_iter().filter(|bucket| !bucket.pieces.is_empty()))
}

impl Describe for Sort {
    fn describe(&self) -> Node {
        Node::new("Sort").with("keys", self.keys.len()).reading(self).in_parallel("gather")
    }
}

impl Sink for Sort {
    fn writer(self: Arc<Self>, context: &Context) -> Box<dyn Writer> {
        self.rows.clone().writer_with(self.row_bytes(), context)
    }
}

impl Origin for Sort {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        if self.rows.has_spilled() {
            Box::pin(self.ranges(context))
        } else {
            Box::pin(self.segments(context))
        }
    }
}
