//! Keeps every row, in order: for a shared CTE, and as the first half of a join build or a sort.
//!
//! Rows are held while the allowance lasts. Those that come later go to temporary storage.

use std::sync::{Arc, Mutex, OnceLock};

use dunlin_expr::io::BoxFuture;
use dunlin_expr::pace::{STRETCH_ROWS, pause};
use dunlin_vector::{Batch, Concatenation, DataType, Result, Value, Vector, bail};

use crate::Context;
use crate::pipeline::{Describe, Origin, Sink, Started, Writer};
use crate::report::Node;
use crate::scan::rows_scan;
use crate::spill::{Allowance, Backlog, Piece, Run};

/// Collected rows are addressed by 32-bit signed dictionary codes.
const MAX_ROWS: usize = i32::MAX as usize - 1;

/// What a small column costs beyond its values: its vector, buffer and their allocations.
const BYTES_PER_VECTOR: usize = 160;
/// Making the rows into one batch may take as much memory again.
const GROWTH: u64 = 1;

#[derive(Default)]
pub struct Collect {
    pieces: Mutex<Vec<(u64, Piece)>>,
    allowance: OnceLock<Arc<Allowance>>,
}

impl Collect {
    /// Rows that an operator has found room for.
    pub fn of(run: Run) -> Arc<Self> {
        let pieces = Mutex::new(run.0.into_iter().map(|piece| (0, piece)).collect());
        Arc::new(Self { pieces, allowance: OnceLock::new() })
    }

    /// Adds a batch that is already charged to the pool.
    pub fn add(&self, morsel: u64, batch: Batch) {
        self.pieces.lock().unwrap().push((morsel, Piece::Held(batch)));
    }

    /// A writer for an operator that will need `row_bytes` more for each row, once it has them all.
    pub fn writer_with(self: Arc<Self>, row_bytes: usize, context: &Context) -> Box<dyn Writer> {
        let allowance = self.allowance.get_or_init(|| Arc::new(Allowance::new(GROWTH, context))).clone();
        let (pieces, morsels, backlog) = (Vec::new(), Vec::new(), Backlog::new(context));
        Box::new(Collector { sink: self, allowance, row_bytes, pieces, morsels, backlog })
    }

    /// Whether the rows are too many to be worked on at once.
    pub fn has_spilled(&self) -> bool {
        self.allowance.get().is_some_and(|allowance| allowance.is_exceeded())
    }

    fn run(&self) -> Run {
        let mut pieces = self.pieces.lock().unwrap();
        pieces.sort_by_key(|(morsel, _)| *morsel);
        Run(pieces.iter().map(|(_, piece)| piece.clone()).collect())
    }

    pub fn take_run(&self) -> Run {
        let run = self.run();
        self.pieces.lock().unwrap().clear();
        self.allowance.get().inspect(|allowance| allowance.redeem());
        run
    }

    /// Takes the rows out as one batch, followed by a row of NULLs if asked.
    pub async fn take_whole(
        &self,
        types: &[DataType],
        adds_null_row: bool,
        context: &Context,
    ) -> Result<Batch> {
        let mut batches = self.take_run().load(context).await?;
        if adds_null_row || batches.is_empty() {
            let len = usize::from(adds_null_row);
            batches.push(Batch::new(
                types.iter().map(|data_type| Vector::constant(data_type, &Value::Null, len)).collect(),
                len,
            ));
        }
        let len = batches.iter().fold(0_usize, |len, batch| len.saturating_add(batch.len));
        if len > MAX_ROWS {
            bail!(Limit, "a join's build side or a sort can hold at most {MAX_ROWS} rows");
        }
        concat_in_turns(batches, context).await
    }
}

/// [`Batch::concat`] for any number of rows. Each piece is freed once it is copied, so they are never all held twice.
pub(super) async fn concat_in_turns(batches: Vec<Batch>, context: &Context) -> Result<Batch> {
    let (count, len) = (batches[0].columns.len(), batches.iter().map(|batch| batch.len).sum::<usize>());
    let mut pieces: Vec<Mutex<Vec<Vector>>> = (0..count).map(|_| Mutex::default()).collect();
    for batch in batches {
        pieces
            .iter_mut()
            .zip(batch.columns)
            .for_each(|(pieces, piece)| pieces.get_mut().unwrap().push(piece));
    }
    let pool = context.pool.clone();
    let concat = move |column: usize| -> BoxFuture<'static, Result<Vector>> {
        let (pieces, pool) = (std::mem::take(&mut *pieces[column].lock().unwrap()), pool.clone());
        Box::pin(async move {
            let (mut whole, mut rows) = (Concatenation::new(&Vec::from_iter(&pieces), &pool)?, 0);
            for piece in pieces {
                if rows >= STRETCH_ROWS {
                    rows = 0;
                    pause().await;
                }
                whole.push(&piece)?;
                rows += piece.len();
            }
            Ok(whole.finish())
        })
    };
    Ok(Batch::new(context.map_in_turns(count, len.saturating_mul(count) / 4, Arc::new(concat)).await?, len))
}

impl Describe for Collect {
    fn describe(&self) -> Node {
        Node::new("Rows in memory").reading(self).in_parallel("gather")
    }
}

impl Sink for Collect {
    fn writer(self: Arc<Self>, context: &Context) -> Box<dyn Writer> {
        self.writer_with(0, context)
    }
}

impl Origin for Collect {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        Box::pin(async move {
            let run = self.run();
            if self.has_spilled() {
                return Ok(run.scan(false, context));
            }
            let morsel_rows = context.share_rows(run.rows() as usize);
            Ok(rows_scan(&run.load(context).await?, morsel_rows))
        })
    }
}

struct Collector {
    sink: Arc<Collect>,
    allowance: Arc<Allowance>,
    row_bytes: usize,
    pieces: Vec<(u64, Piece)>,
    backlog: Backlog,
    /// The morsel of each batch in the backlog.
    morsels: Vec<u64>,
}

impl Collector {
    /// Small batches of one morsel are joined, so that a piece is worth its bookkeeping.
    fn store(&mut self) -> Result<()> {
        let (batches, context) = (self.backlog.take(), &self.backlog.context);
        let (mut joined, mut morsels, mut start, mut rows) = (Vec::new(), Vec::new(), 0, 0);
        for (index, batch) in batches.iter().enumerate() {
            rows += batch.len;
            if rows >= context.batch_rows || self.morsels.get(index + 1) != Some(&self.morsels[index]) {
                joined.push(match &batches[start..=index] {
                    [only] => only.clone(),
                    several => Batch::concat(several, &context.pool)?,
                });
                morsels.push(self.morsels[index]);
                (start, rows) = (index + 1, 0);
            }
        }
        self.morsels.clear();
        self.pieces.extend(morsels.into_iter().zip(context.spill.store(&joined)?));
        Ok(())
    }
}

impl Writer for Collector {
    fn write(&mut self, batch: Batch, morsel: u64) -> Result<()> {
        if !self.allowance.is_exceeded() {
            self.pieces.push((morsel, Piece::Held(batch.retained(&self.allowance.pool)?)));
            self.allowance.note_dictionaries(&batch);
            self.allowance.review(batch.len * self.row_bytes + batch.columns.len() * BYTES_PER_VECTOR);
            return Ok(());
        }
        self.morsels.push(morsel);
        if self.backlog.add(&batch)? { self.store() } else { Ok(()) }
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.store()?;
        self.sink.pieces.lock().unwrap().extend(self.pieces);
        Ok(())
    }
}
