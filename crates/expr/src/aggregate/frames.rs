//! Aggregates over the frames of a window.
//!
//! The adapter removes NULL and filtered rows and renumbers the frames, so a [`Slider`] sees only rows that count.

use std::ops::Range;
use std::task::{Context, Poll, Waker};

use dunlin_vector::{Array, BATCH_ROWS, Block, Data, Pool, Result, Span, Vector, positions};

use super::adapter::counted_rows;
use super::order::Scale;
use super::{AggregateCall, Aggregator, Groups, Nulls};
use crate::pace::{STRETCH_ROWS, flat, in_stretches, joined, pause};

/// The frames of some consecutive rows, as one to three pieces in row order. Each piece has a span for each row.
/// EXCLUDE is what cuts a frame into several.
pub type Frames = [Vec<Span>];

/// Gives the result over each frame. Calls come in row order. What it gives for an empty frame is made NULL.
/// It may stop after a stretch of a long pass and give `None`, and is then called again with the same frames.
pub(super) type Slider = Box<dyn FnMut(&Frames) -> Result<Option<Array>> + Send>;

/// The rows that frames refer to. There is at least one.
#[derive(Clone)]
pub(super) struct Input {
    pub call: AggregateCall,
    pub arguments: Vec<Array>,
    pub len: usize,
    pub pool: Pool,
}

impl Input {
    /// Numbers the rows so that equal arguments get equal words.
    pub fn scale(&self) -> Result<Scale> {
        match &self.arguments[..] {
            [only] => Scale::new(only, &self.pool),
            several => Scale::new(&Array::valid(Data::Struct(several.into())), &self.pool),
        }
    }
}

/// Some of a run's rows, and the way from positions among all to positions among them.
pub struct Subset {
    pub rows: Block<u32>,
    /// For each row and for the end, how many of the subset come before it.
    pub before: Block<u32>,
}

impl Subset {
    /// The rows that pass `filter` and have no NULL in `arguments`, or `None` if all do.
    pub async fn of(arguments: &[Vector], filter: Option<&Vector>, pool: &Pool) -> Result<Option<Self>> {
        let len = arguments.first().or(filter).map_or(0, Vector::len);
        let mask = |rows: Range<usize>| {
            let arguments = Vec::from_iter(arguments.iter().map(|argument| argument.slice(rows.clone())));
            counted_rows(&arguments, filter.map(|filter| filter.slice(rows)).as_ref())
        };
        let mut kept = 0;
        in_stretches(len, &mut |rows| {
            kept +=
                mask(rows.clone()).map_or(rows.len(), |mask| mask.iter().map(|&it| usize::from(it)).sum());
            Ok(())
        })
        .await?;
        if kept == len {
            return Ok(None);
        }
        let mut subset =
            Self { rows: Block::with_capacity(pool, kept)?, before: Block::with_capacity(pool, len + 1)? };
        subset.before.push(0)?;
        in_stretches(len, &mut |rows| {
            let mask = mask(rows.clone()).unwrap_or_else(|| vec![true; rows.len()].into());
            let mut count = subset.rows.len() as u32;
            subset.before.extend(mask.iter().map(|&is_in| {
                count += u32::from(is_in);
                count
            }))?;
            subset.rows.extend(positions(&mask).iter().map(|row| row + rows.start as u32))
        })
        .await?;
        Ok(Some(subset))
    }

    pub fn narrow(&self, frames: &Frames) -> Vec<Vec<Span>> {
        let narrow = |span: &Span| {
            let (start, end) = (self.before[span.rows().start], self.before[span.rows().end]);
            Span { start, len: end - start }
        };
        frames.iter().map(|piece| piece.iter().map(narrow).collect()).collect()
    }
}

/// One aggregate call over one run of sorted rows.
pub struct FrameAggregator {
    slider: Slider,
    subset: Option<Subset>,
    is_null_if_empty: bool,
}

impl FrameAggregator {
    /// `are_disjoint` promises that any two frames are the same or share no row.
    pub async fn new(
        call: &AggregateCall,
        arguments: &[Vector],
        filter: Option<&Vector>,
        len: usize,
        are_disjoint: bool,
        pool: &Pool,
    ) -> Result<Self> {
        let subset = Subset::of(&arguments[call.null_rejecting()], filter, pool).await?;
        let rows = subset.as_ref().map(|subset| &subset.rows[..]);
        let mut counted = Vec::new();
        for argument in arguments {
            counted.push(match rows {
                Some(rows) => {
                    joined(rows.len(), pool, &|part| Ok(argument.gather(&rows[part]).into_flat())).await?
                }
                None => flat(argument, pool).await?,
            });
        }
        let len = rows.map_or(len, <[u32]>::len);
        let input = Input { call: call.clone(), arguments: counted, len, pool: pool.clone() };
        let function = call.function();
        let slider: Slider = if len == 0 {
            let empty = Array::from_values(&call.data_type, &[call.empty_value()]);
            Box::new(move |frames| Ok(Some(empty.gather(&vec![0; frames[0].len()]))))
        } else if are_disjoint {
            regroup(input)?
        } else {
            function.method.slider(input)?
        };
        let is_null_if_empty = function.nulls != Nulls::SkippedFromZero;
        Ok(Self { slider, subset, is_null_if_empty })
    }

    /// `None` after a stretch of work, if there is more. It must then be called again with the same frames.
    pub fn evaluate(&mut self, frames: &Frames) -> Result<Option<Array>> {
        let narrowed = self.subset.as_ref().map(|subset| subset.narrow(frames));
        let frames = narrowed.as_deref().unwrap_or(frames);
        let Some(results) = (self.slider)(frames)? else { return Ok(None) };
        let sizes = sizes(frames);
        let has_empty = self.is_null_if_empty && sizes.contains(&0);
        Ok(Some(results.masked(has_empty.then(|| sizes.iter().map(|&size| size > 0).collect()).as_ref())))
    }
}

/// The rows in each frame.
pub(super) fn sizes(frames: &Frames) -> Vec<u32> {
    let mut sizes: Vec<u32> = frames[0].iter().map(|span| span.len).collect();
    for piece in &frames[1..] {
        sizes.iter_mut().zip(piece).for_each(|(size, span)| *size += span.len);
    }
    sizes
}

/// Aggregates each frame that differs from the one before it as a group of its own. That takes as long as
/// the frames are in all: right for whole partitions, and for functions whose results are that large.
pub(super) fn regroup(input: Input) -> Result<Slider> {
    let mut repeats = None;
    if input.call.distinct {
        let (codes, distinct) = input.scale()?.dense()?;
        repeats = Some(Repeats { codes, seen_in: Block::filled(&input.pool, distinct.len(), 0)?, frame: 0 });
    }
    // While it works on some frames, the future has the state.
    let (mut idle, mut working) = (Some(Regroup { input, repeats, last: None }), None);
    Ok(Box::new(move |frames| {
        let work = working.get_or_insert_with(|| {
            let (mut regroup, frames) = (idle.take().expect("it is idle or working"), frames.to_vec());
            Box::pin(async move { (regroup.evaluate(&frames).await, regroup) })
        });
        let Poll::Ready((results, regroup)) = work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        else {
            return Ok(None);
        };
        (idle, working) = (Some(regroup), None);
        results.map(Some)
    }))
}

struct Regroup {
    input: Input,
    repeats: Option<Repeats>,
    /// The latest frame and its result, which the next rows may share.
    last: Option<(Vec<Span>, Array)>,
}

/// For DISTINCT: each row's value as a code, and the last frame in which each code was met.
struct Repeats {
    codes: Block<u32>,
    seen_in: Block<u32>,
    frame: u32,
}

impl Regroup {
    async fn evaluate(&mut self, frames: &Frames) -> Result<Array> {
        let len = frames[0].len();
        let frame = |row: usize| frames.iter().map(move |piece| piece[row]);
        let carried = self.last.take().filter(|(spans, _)| frame(0).eq(spans.iter().copied())).map(|it| it.1);
        let mut is_new = vec![false; len];
        for piece in frames {
            let changes = is_new[1..].iter_mut().zip(piece.windows(2));
            changes.for_each(|(is_new, pair)| *is_new |= pair[0] != pair[1]);
        }
        is_new[0] = carried.is_none();
        let firsts = positions(&is_new);
        let computed = if firsts.is_empty() { None } else { Some(self.aggregate(frames, &firsts).await?) };
        let mut next = u32::from(carried.is_some());
        let results = match (carried, computed) {
            (Some(carried), Some(computed)) => Array::concat(&[&carried, &computed], &self.input.pool)?,
            (carried, computed) => carried.or(computed).expect("the first row has one or the other"),
        };
        let groups = is_new.iter().map(|&is_new| {
            next += u32::from(is_new);
            next - 1
        });
        let groups: Vec<u32> = groups.collect();
        self.last = Some((frame(len - 1).collect(), results.gather(&groups[len - 1..])));
        Ok(results.gather(&groups))
    }

    /// The results over the frames of the rows in `firsts`.
    async fn aggregate(&mut self, frames: &Frames, firsts: &[u32]) -> Result<Array> {
        let Input { call, arguments, pool, .. } = &self.input;
        let mut aggregator = Aggregator::new(call, pool);
        let (mut rows, mut ids) = (Vec::new(), Vec::<u32>::new());
        let mut flush = |rows: &mut Vec<u32>, ids: &mut Vec<u32>| {
            let Some(&last) = ids.last() else { return Ok(()) };
            let arguments: Vec<Vector> =
                arguments.iter().map(|argument| argument.gather(rows).into()).collect();
            let outcome = aggregator.update(&Groups::new(ids, last as usize + 1), &arguments, None);
            rows.clear();
            ids.clear();
            outcome
        };
        // An empty frame gets no group here, as the aggregator takes every group so far to have had a row.
        let (mut groups, mut count) = (Vec::with_capacity(firsts.len()), 0);
        let mut unpaused = 0;
        for &first in firsts {
            if frames.iter().all(|piece| piece[first as usize].len == 0) {
                groups.push(u32::MAX);
                continue;
            }
            self.repeats.iter_mut().for_each(|repeats| repeats.frame += 1);
            for Span { start, len } in frames.iter().map(|piece| piece[first as usize]) {
                for from in (start..start + len).step_by(BATCH_ROWS) {
                    let part = from..(start + len).min(from + BATCH_ROWS as u32);
                    unpaused += part.len();
                    match &mut self.repeats {
                        None => rows.extend(part),
                        Some(Repeats { codes, seen_in, frame }) => rows.extend(part.filter(|&row| {
                            std::mem::replace(&mut seen_in[codes[row as usize] as usize], *frame) != *frame
                        })),
                    }
                    ids.resize(rows.len(), count);
                    if rows.len() >= BATCH_ROWS {
                        flush(&mut rows, &mut ids)?;
                    }
                    if unpaused > STRETCH_ROWS {
                        unpaused = 0;
                        pause().await;
                    }
                }
            }
            groups.push(count);
            count += 1;
        }
        flush(&mut rows, &mut ids)?;
        if count as usize == firsts.len() {
            return aggregator.finish(firsts.len());
        }
        groups.iter_mut().for_each(|group| *group = count.min(*group));
        Ok(aggregator.finish(count as usize + 1)?.gather(&groups))
    }
}
