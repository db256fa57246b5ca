//! INSERT, UPDATE and DELETE: feeding a query's rows to a writer.
//!
//! The query reads the statement's snapshot and the writer changes a copy, so a statement never sees its
//! own changes.

use dunlin_exec::{Execution, checkpoint};
use dunlin_expr::Expr;
use dunlin_expr::program::{Predicate, Program};
use dunlin_expr::table::TableName;
use dunlin_planner::statement::Query;
use dunlin_planner::table_statement::{Change, RowRules, Write};
use dunlin_storage::{Transaction, Writer};
use dunlin_vector::{Batch, ErrorKind, Pool, Result, bail, positions};

use super::upsert::Upserter;
use super::{Runner, Written};

pub async fn run(transaction: &mut Transaction, write: Write, runner: &Runner<'_>) -> Result<Written> {
    let Write { table, change, rules } = write;
    let threads = match &change {
        Change::Insert { rows, .. } | Change::Update { rows, .. } => runner.threads(rows),
        Change::Delete { .. } | Change::DeleteAll => 1,
    };
    let mut writer = transaction.writer(&table, threads)?;
    let mut output = Output::new(&table, rules, writer.pool())?;
    let (query, mut effect) = match change {
        Change::Insert { rows, upsert: None } => (rows, Effect::Insert),
        Change::Insert { rows, upsert: Some(upsert) } => {
            (rows, Effect::Upsert(Box::new(Upserter::new(upsert, &writer)?)))
        }
        Change::Update { rows, assigned } => {
            writer.changes_only(&assigned);
            (rows, Effect::Update)
        }
        Change::Delete { rows } => (rows, Effect::Delete),
        Change::DeleteAll => {
            let rows = writer.delete_all().await?;
            return transaction.finish(writer).await.map(|()| Written { rows, ..Written::default() });
        }
    };
    effect.apply(query, &mut writer, &mut output, runner).await?;
    transaction.finish(writer).await.map(|()| output.finish())
}

impl Runner<'_> {
    pub(super) fn threads(&self, query: &Query) -> usize {
        self.threads.min(query.max_threads.unwrap_or(usize::MAX))
    }
}

/// What is done with each of a query's rows.
pub enum Effect {
    Insert,
    Upsert(Box<Upserter>),
    Update,
    Delete,
}

impl Effect {
    pub async fn apply(
        &mut self,
        query: Query,
        writer: &mut Writer,
        output: &mut Output,
        runner: &Runner<'_>,
    ) -> Result<()> {
        let mut execution = (runner.start)(query)?;
        let outcome = self.consume(&mut execution, writer, output).await;
        // Values read under a wrong guess at their type may break a constraint that the right ones keep.
        if outcome
            .as_ref()
            .is_err_and(|error| matches!(error.kind(), ErrorKind::Constraint | ErrorKind::Conversion))
        {
            execution.confirm().await?;
        }
        outcome
    }

    async fn consume(
        &mut self,
        execution: &mut Execution,
        writer: &mut Writer,
        output: &mut Output,
    ) -> Result<()> {
        while let Some(mut batch) = execution.next().await? {
            if matches!(self, Self::Update | Self::Delete) {
                batch = delete(writer, batch)?;
            }
            match self {
                Self::Delete => output.report(&batch)?,
                Self::Upsert(upserter) => upserter.push(batch, writer, output).await?,
                Self::Insert | Self::Update => output.append(batch, writer).await?,
            }
            checkpoint().await;
        }
        if let Self::Upsert(upserter) = self { upserter.flush(writer, output).await } else { Ok(()) }
    }
}

/// Deletes the rows whose ids are in the last column, and gives the other columns of each, once.
fn delete(writer: &mut Writer, mut batch: Batch) -> Result<Batch> {
    let ids = batch.columns.pop().expect("the row id comes last").into_flat();
    let ids: Vec<u64> = ids.integers().values::<i64>().iter().map(|&id| id as u64).collect();
    let were_live = writer.delete(&ids)?;
    Ok(if were_live.contains(&false) { batch.gather(&positions(&were_live)) } else { batch })
}

/// Checks, counts and returns the rows that a statement writes.
pub struct Output {
    table: String,
    violations: Vec<(String, Predicate)>,
    returning: Option<Program>,
    written: Written,
    pool: Pool,
}

impl Output {
    pub fn new(table: &TableName, rules: RowRules, pool: &Pool) -> Result<Self> {
        let RowRules { inputs, violations, returning } = rules;
        let compile = |(text, violation)| Ok((text, Predicate::compile(&violation, &inputs)?));
        let (fields, values): (_, Vec<Expr>) = returning.into_iter().unzip();
        Ok(Self {
            table: table.name.clone(),
            violations: violations.into_iter().map(compile).collect::<Result<_>>()?,
            returning: (!values.is_empty()).then(|| Program::compile(&values, &inputs)).transpose()?,
            written: Written { fields, ..Written::default() },
            pool: pool.clone(),
        })
    }

    pub async fn append(&mut self, batch: Batch, writer: &mut Writer) -> Result<()> {
        if batch.len == 0 {
            return Ok(());
        }
        for (text, violation) in &mut self.violations {
            if violation.select(&batch)?.is_none_or(|rows| !rows.is_empty()) {
                bail!(Constraint, "CHECK constraint failed on \"{}\": {text}", self.table);
            }
        }
        self.report(&batch)?;
        writer.append(batch).await
    }

    fn report(&mut self, batch: &Batch) -> Result<()> {
        self.written.rows += batch.len as u64;
        if let Some(program) = self.returning.as_mut().filter(|_| batch.len > 0) {
            self.written.batches.push(Batch::new(program.run(batch)?, batch.len).retained(&self.pool)?);
        }
        Ok(())
    }

    pub fn finish(self) -> Written {
        self.written
    }
}
