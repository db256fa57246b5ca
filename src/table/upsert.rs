//! INSERT ... ON CONFLICT. As in DuckDB, where several new rows have one key, the first of them counts.

use dunlin_exec::checkpoint;
use dunlin_expr::program::{Predicate, Program};
use dunlin_planner::table_statement::{Upsert, UpsertUpdate};
use dunlin_storage::Writer;
use dunlin_vector::{BATCH_ROWS, Batch, Pool, Result, gather, positions};

use super::write::Output;

/// Rows are taken this many at a time, as each lot visits every row group whose bounds admit one of its keys.
/// More would delay an abort.
const LOT_ROWS: usize = 1 << 17;
/// Or when they take this part of the memory limit.
const LOT_PART_OF_MEMORY: u64 = 32;

pub struct Upserter {
    keys: Vec<usize>,
    update: Option<(Option<Predicate>, Program)>,
    /// Rows with this id or a later one were written by this statement.
    first_own_row: u64,
    waiting: Vec<Batch>,
    waiting_rows: usize,
    /// The account of the waiting rows.
    pool: Pool,
}

impl Upserter {
    pub fn new(upsert: Upsert, writer: &Writer) -> Result<Self> {
        let compile = |UpsertUpdate { inputs, condition, values }| -> Result<_> {
            let condition = condition.map(|condition| Predicate::compile(&condition, &inputs)).transpose()?;
            Ok((condition, Program::compile(&values, &inputs)?))
        };
        let update = upsert.update.map(compile).transpose()?;
        Ok(Self {
            keys: upsert.keys,
            update,
            first_own_row: writer.table().next_row_id(),
            waiting: Vec::new(),
            waiting_rows: 0,
            pool: writer.pool().account(),
        })
    }

    pub async fn push(&mut self, batch: Batch, writer: &mut Writer, output: &mut Output) -> Result<()> {
        self.waiting_rows += batch.len;
        self.waiting.push(batch.retained(&self.pool)?);
        let is_full =
            self.waiting_rows >= LOT_ROWS || self.pool.held() > self.pool.limit() / LOT_PART_OF_MEMORY;
        if is_full { self.flush(writer, output).await } else { Ok(()) }
    }

    /// Applies the rows that are waiting.
    pub async fn flush(&mut self, writer: &mut Writer, output: &mut Output) -> Result<()> {
        self.waiting_rows = 0;
        let mut batch = match &std::mem::take(&mut self.waiting)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => Batch::concat(several, writer.pool())?,
        };
        if let Some((condition, values)) = &mut self.update {
            batch = batch.gather(&writer.without_repeats(&self.keys, &batch)?);
            let found = writer.find(self.keys[0], &batch).await?;
            let old = found
                .iter()
                .zip(0..)
                .filter_map(|(&id, row)| Some((id.filter(|&id| id < self.first_own_row)?, row)));
            let (ids, rows): (Vec<u64>, Vec<u32>) = old.unzip();
            if !ids.is_empty() {
                let mut pairs = writer.fetch(&ids).await?;
                pairs.columns.extend(batch.gather(&rows).columns);
                for (mut pairs, ids) in pairs.chunks(BATCH_ROWS).zip(ids.chunks(BATCH_ROWS)) {
                    let mut ids = ids.to_vec();
                    if let Some(chosen) =
                        condition.as_mut().map(|it| it.select(&pairs)).transpose()?.flatten()
                    {
                        (pairs, ids) = (pairs.gather(&chosen), gather(&ids, &chosen));
                    }
                    if pairs.len > 0 {
                        writer.delete(&ids)?;
                        output.append(Batch::new(values.run(&pairs)?, pairs.len), writer).await?;
                    }
                    checkpoint().await;
                }
            }
            batch = not_found(&batch, &found);
        } else {
            writer.check_not_null(&batch)?;
            for &key in &self.keys {
                batch = not_found(&batch, &writer.find(key, &batch).await?);
            }
            batch = batch.gather(&writer.without_repeats(&self.keys, &batch)?);
        }
        for batch in batch.chunks(BATCH_ROWS) {
            output.append(batch, writer).await?;
            checkpoint().await;
        }
        // The next lot must find these rows.
        writer.flush().await
    }
}

fn not_found(batch: &Batch, found: &[Option<u64>]) -> Batch {
    batch.gather(&positions(&found.iter().map(Option::is_none).collect::<Vec<_>>()))
}
