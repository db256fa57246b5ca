//! The build side of a join.

use std::sync::{Arc, OnceLock};

use dunlin_expr::io::BoxFuture;
use dunlin_expr::pace::in_stretches;
use dunlin_vector::{Array, Batch, Data, DataType, Integers, Range, Result, Value, Vector, with_integers};

use super::index::Index;
use super::marks::Marks;
use super::sorted::{BuildBound, SortedRuns};
use super::spilled::{ROW_BYTES, SpilledJoin};
use crate::Context;
use crate::operator::collect::Collect;
use crate::pipeline::{Describe, Origin, Sink, Started, Writer};
use crate::report::Node;
use crate::scan::{JoinKeys, Rows, lazy_scan, rows_scan};

#[derive(Clone)]
pub struct JoinBuild {
    pub rows: Arc<Collect>,
    pub types: Vec<DataType>,
    pub keys: Vec<BuildKey>,
    pub bounds: Vec<BuildBound>,
    /// Whether a row of NULLs follows the others, for probe rows that have no match.
    pub has_null_row: bool,
    /// False where it is enough to know that a probe row's key is present.
    pub needs_rows: bool,
    /// Whether the probe notes which build rows found a match.
    pub tracks_matches: bool,
    /// One of these two is set once the build side has run.
    pub table: OnceLock<Arc<JoinTable>>,
    pub spilled: OnceLock<Arc<SpilledJoin>>,
}

#[derive(Clone)]
pub struct BuildKey {
    pub column: usize,
    pub nulls_match: bool,
    /// For the scans that feed the probe side.
    pub filter: Option<Arc<JoinKeys>>,
}

pub struct JoinTable {
    columns: Vec<BuildColumn>,
    /// Without the row of NULLs, so also that row's number.
    pub(super) len: usize,
    pub(super) index: Index,
    pub(super) sorted: Option<SortedRuns>,
    pub(super) matched: Marks,
}

enum BuildColumn {
    /// Handed on as a dictionary, so that only row numbers move, and a function runs once per build row.
    Strings(Arc<Array>),
    Other(Vector),
}

impl JoinTable {
    pub(super) fn gather(&self, column: usize, rows: &[u32]) -> Vector {
        match &self.columns[column] {
            BuildColumn::Strings(entries) => {
                let codes: Vec<i32> = bytemuck::cast_slice(rows).to_vec();
                let codes =
                    Integers::with_range(codes, Range::new(0, entries.len().saturating_sub(1) as i64));
                Vector::Dictionary { codes, entries: entries.clone() }
            }
            BuildColumn::Other(vector) => vector.gather(rows),
        }
    }
}

impl JoinBuild {
    pub(super) fn table(&self) -> &Arc<JoinTable> {
        self.table.get().expect("build sides run first")
    }

    /// Unless it `lends_strings`, what leaves the join does not keep the table in memory once it is retained.
    pub(super) async fn build(&self, lends_strings: bool, context: &Context) -> Result<()> {
        let batch = self.rows.take_whole(&self.types, self.has_null_row, context).await?;
        let len = batch.len - usize::from(self.has_null_row);
        let mut keys = Vec::new();
        for key in &self.keys {
            keys.push(tightened(batch.columns[key.column].slice(0..len)).await?);
        }
        let keys = Batch::new(keys, len);
        let nulls_match = self.keys.iter().map(|key| key.nulls_match).collect();
        let mut index = Index::build(keys.clone(), nulls_match, self.needs_rows, context).await?;
        for (key, values) in self.keys.iter().zip(&keys.columns) {
            key.filter.iter().for_each(|filter| filter.set(values.clone(), index.bitmap()));
        }
        let sorted = SortedRuns::build(&mut index, &keys, &batch, &self.bounds, context).await?;

        let matched = Marks::new(if self.tracks_matches { len } else { 0 }, &context.pool)?;
        let column = |vector: Vector| match vector {
            Vector::Flat(array @ Array { data: Data::String(_), .. }) if lends_strings => {
                BuildColumn::Strings(Arc::new(array))
            }
            other => BuildColumn::Other(other),
        };
        let columns = batch.columns.into_iter().map(column).collect();
        self.table.get_or_init(|| Arc::new(JoinTable { columns, len, index, sorted, matched }));
        Ok(())
    }
}

/// Filters leave ranges loose, and the range decides the kind of index.
pub(super) async fn tightened(keys: Vector) -> Result<Vector> {
    let Vector::Flat(array) = keys else { return Ok(keys) };
    let (mut has_nulls, mut ranges) = (false, Vec::new());
    in_stretches(array.len(), &mut |rows| {
        let part = array.slice(rows);
        has_nulls |= part.null_count() > 0;
        if let Data::Integer(values) = &part.data {
            ranges.push(values.tightened().range());
        }
        Ok(())
    })
    .await?;
    let range = ranges.into_iter().reduce(|all, part| Some(all?.union(part?))).unwrap_or(Some(Range::ZERO));
    let data = match array.data {
        Data::Integer(values) => {
            with_integers!(values, |values| Integers::with_range(values.clone(), range)).into()
        }
        other => other,
    };
    Ok(Array::new(data, array.validity.filter(|_| has_nulls)).into())
}

impl Describe for JoinBuild {
    fn describe(&self) -> Node {
        Node::new("Join build").with("keys", self.keys.len()).in_parallel("gather")
    }
}

impl Sink for JoinBuild {
    fn writer(self: Arc<Self>, context: &Context) -> Box<dyn Writer> {
        self.rows.clone().writer_with(ROW_BYTES, context)
    }

    fn finish<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<()>> {
        if self.rows.has_spilled() {
            Box::pin(self.partition(context))
        } else {
            Box::pin(self.build(true, context))
        }
    }
}

/// After the probe: the build rows that found a match, or those that did not.
#[derive(Clone)]
pub struct BuildRows {
    pub build: Arc<JoinBuild>,
    pub matched: bool,
    /// Columns of NULLs that stand in for the probe side, ahead of `output`.
    pub null_types: Vec<DataType>,
    pub output: Vec<usize>,
}

impl Describe for BuildRows {
    fn describe(&self) -> Node {
        Node::new(if self.matched { "Matched build rows" } else { "Unmatched build rows" })
            .reading(&*self.build)
    }
}

impl Origin for BuildRows {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        if self.build.spilled.get().is_some() {
            // Each partition's rows came right after its probe.
            return Box::pin(std::future::ready(Ok(rows_scan(&[], 1))));
        }
        let table = self.build.table().clone();
        let morsel_rows = context.share_rows(table.len);
        let (len, matched, null_types, output) =
            (table.len, self.matched, self.null_types.clone(), self.output.clone());
        let open = move |morsel: usize| -> BoxFuture<'static, Result<Vec<Rows>>> {
            let start = morsel * morsel_rows;
            let rows = table.matched.select(start..len.min(start + morsel_rows), matched);
            let nulls =
                null_types.iter().map(|data_type| Vector::constant(data_type, &Value::Null, rows.len()));
            let columns = nulls.chain(output.iter().map(|&column| table.gather(column, &rows))).collect();
            Box::pin(std::future::ready(Ok(vec![Batch::new(columns, rows.len()).into()])))
        };
        Box::pin(std::future::ready(Ok(lazy_scan(len.div_ceil(morsel_rows), len, Box::new(open)))))
    }
}
