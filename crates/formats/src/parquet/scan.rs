//! A scan of some columns. A morsel is a row group, or a part of a large one.
//!
//! The parts of a group share its fetched bytes. A part that ends leaves its column readers for a later one to
//! move on from, so each worker decodes a dictionary, or a page that spans parts, at most about once.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use dunlin_expr::Expr;
use dunlin_expr::io::{BoxFuture, File};
use dunlin_expr::source::{Morsel, Opening, Scan, Statistics, Window};
use dunlin_vector::{Error, Result, Vector};
use futures_util::future::{FutureExt, Shared};

use super::flat::FlatColumn;
use super::nested::{self, NestedLeaf};
use super::page::{Chunk, Segment};
use super::reads::Reads;
use super::skip::{Selection, Skipper};
use super::{ParquetFile, statistics};

/// Smaller parts spread work more evenly, and larger ones cut fewer pages, which two workers then decompress.
/// The last part of a group takes the remainder, so it is up to twice as long.
const PART_ROWS: usize = 1 << 17;

pub struct ParquetScan {
    source: Arc<ParquetFile>,
    file: File,
    columns: Vec<usize>,
    /// For each row group, the number of its first morsel, and then the number of morsels.
    first_morsels: Vec<usize>,
    /// The group that has parts yet to be opened.
    current: Mutex<Option<Arc<Group>>>,
    skipper: Skipper,
}

struct Fetched {
    /// The rows that may pass the scan's conditions, ascending.
    rows: Vec<Range<usize>>,
    /// For every leaf of every column, in that order. There are none if there are no rows.
    chunks: Vec<Vec<Segment>>,
}

struct Group {
    index: usize,
    chunks: Shared<BoxFuture<'static, Result<Arc<Fetched>>>>,
    /// Readers that no part is using, each with the row that it may be asked for next.
    idle: Mutex<Vec<(usize, Vec<Column>)>>,
}

enum Column {
    Flat(Box<FlatColumn>),
    Nested(Vec<NestedLeaf>),
}

impl Scan for ParquetScan {
    fn morsel_count(&self) -> Option<usize> {
        self.first_morsels.last().copied()
    }

    fn statistics(&self, morsel: usize, column: usize) -> Statistics {
        let leaf = self.source.schema.flat_leaf(self.columns[column]);
        leaf.map_or(Statistics::UNKNOWN, |leaf| {
            statistics::certain(&self.source.footer, self.group_of(morsel), leaf)
        })
    }

    fn restrict(&self, column: usize, condition: &Expr) {
        if let Some(leaf) = self.source.schema.flat_leaf(self.columns[column]) {
            self.skipper.add(leaf, condition);
        }
    }

    fn bytes_read(&self) -> Option<u64> {
        Some(self.file.bytes_read())
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        let index = self.group_of(morsel);
        let Some(metadata) = self.source.footer.groups().get(index) else {
            return Box::pin(async { Ok(None) });
        };
        let start = (morsel - self.first_morsels[index]) * PART_ROWS;
        let is_last = morsel + 1 == self.first_morsels[index + 1];
        let end = if is_last { metadata.num_rows() as usize } else { start + PART_ROWS };

        let current = self.current.lock().unwrap().take().filter(|group| group.index == index);
        let group = current.unwrap_or_else(|| Arc::new(self.fetch(index)));
        *self.current.lock().unwrap() = (!is_last).then(|| group.clone());
        Box::pin(async move {
            let fetched = group.chunks.clone().await?;
            let own = fetched.rows.iter().rev().map(|rows| rows.start.max(start)..rows.end.min(end));
            let pending: Vec<_> = own.filter(|rows| !rows.is_empty()).collect();
            let readers = || group.take_idle(start).unwrap_or_else(|| self.readers(index, &fetched));
            let columns = if pending.is_empty() { Vec::new() } else { readers() };
            Ok(Some(Box::new(Part { scan: self, group, pending, window: start..start, columns })
                as Box<dyn Morsel>))
        })
    }
}

impl ParquetScan {
    pub fn new(source: Arc<ParquetFile>, columns: &[usize]) -> Self {
        let mut first_morsels = vec![0];
        let mut count = 0_usize;
        for rows in source.footer.groups().iter().map(|group| group.num_rows() as usize) {
            count = count.saturating_add((rows / PART_ROWS).max(rows.min(1)));
            first_morsels.push(count);
        }
        Self {
            file: source.file.with_own_count(),
            source,
            columns: columns.to_vec(),
            first_morsels,
            current: Mutex::default(),
            skipper: Skipper::default(),
        }
    }

    fn group_of(&self, morsel: usize) -> usize {
        self.first_morsels.partition_point(|&first| first <= morsel) - 1
    }

    fn fetch(&self, group: usize) -> Group {
        let ranges = self.columns.iter().enumerate().flat_map(|(index, &column)| {
            self.source.schema.columns[column].leaves.clone().map(move |leaf| {
                let bytes = self.source.footer.chunk_range(group, leaf);
                Ok((leaf, bytes.map_err(|error| self.locate(error, group, index))?))
            })
        });
        let fetching = match ranges.collect::<Result<Vec<_>>>() {
            Err(error) => async { Err(error) }.boxed(),
            Ok(chunks) => match self.skipper.probe(&self.source, &self.file, group, &chunks) {
                None => start(
                    &self.file,
                    Selection::all(self.source.footer.groups()[group].num_rows() as usize, &chunks),
                ),
                Some(probe) => {
                    let (source, file) = (self.source.clone(), self.file.clone());
                    async move { start(&file, probe.finish(&source, &chunks).await?).await }.boxed()
                }
            },
        };
        Group { index: group, chunks: fetching.shared(), idle: Mutex::default() }
    }

    fn readers(&self, group: usize, fetched: &Fetched) -> Vec<Column> {
        let ParquetFile { schema, footer, pool, .. } = &*self.source;
        let mut chunks = fetched.chunks.iter().cloned();
        let mut chunk = |leaf: usize| {
            let segments = chunks.next().expect("one was read for each leaf");
            Chunk::new(&schema.leaves[leaf], footer.groups()[group].column(leaf), segments, pool)
        };
        let reader = |&column: &usize| match schema.flat_leaf(column) {
            Some(leaf) => Column::Flat(Box::new(FlatColumn::new(chunk(leaf.index)))),
            None => Column::Nested(
                schema.columns[column].leaves.clone().map(&mut chunk).map(NestedLeaf::new).collect(),
            ),
        };
        self.columns.iter().map(reader).collect()
    }

    fn locate(&self, error: Error, group: usize, column: usize) -> Error {
        let (file, name) = (self.source.file.name(), &self.source.schema.fields[self.columns[column]].name);
        error.within(format_args!("{file}: row group {group}, column \"{name}\""))
    }
}

fn start(file: &File, Selection { rows, stretches }: Selection) -> BoxFuture<'static, Result<Arc<Fetched>>> {
    let reads = Reads::start(file, stretches.iter().flatten().map(|(bytes, _)| bytes.clone()).collect());
    Box::pin(async move {
        let mut replies = reads.finish().await?.into_iter();
        let segments = |stretches: Vec<(Range<u64>, usize)>| {
            let replies = stretches.into_iter().zip(replies.by_ref());
            replies.map(|((_, first_row), (offset, bytes))| Segment { offset, first_row, bytes }).collect()
        };
        Ok(Arc::new(Fetched { rows, chunks: stretches.into_iter().map(segments).collect() }))
    })
}

impl Group {
    /// The idle readers that are nearest before `row`.
    fn take_idle(&self, row: usize) -> Option<Vec<Column>> {
        let mut idle = self.idle.lock().unwrap();
        let usable = (0..idle.len()).filter(|&index| idle[index].0 <= row);
        let nearest = usable.max_by_key(|&index| idle[index].0)?;
        Some(idle.swap_remove(nearest).1)
    }
}

struct Part {
    scan: Arc<ParquetScan>,
    group: Arc<Group>,
    /// The rows still to come, the next last. Like `window`, they count from the start of the group.
    pending: Vec<Range<usize>>,
    window: Range<usize>,
    columns: Vec<Column>,
}

impl Morsel for Part {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        self.pending.pop_if(|rows| rows.start == rows.end);
        let Some(rows) = self.pending.last_mut() else {
            if !self.columns.is_empty() {
                self.group.idle.lock().unwrap().push((self.window.end, std::mem::take(&mut self.columns)));
            }
            return Ok(None);
        };
        self.window = rows.start..rows.end.min(rows.start.saturating_add(max_rows));
        rows.start = self.window.end;
        Ok(Some(Window::full(self.window.len())))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let in_page =
            |error: Error, chunk: &Chunk| error.within(format_args!("page at byte {}", chunk.page_offset));
        let window = &self.window;
        match &mut self.columns[column] {
            Column::Flat(flat) => {
                flat.read(window.clone(), selection).map_err(|error| in_page(error, &flat.chunk))
            }
            Column::Nested(leaves) => {
                let node = &self.scan.source.schema.columns[self.scan.columns[column]];
                let read = |leaf: &mut NestedLeaf| {
                    leaf.read(window.clone()).map_err(|error| in_page(error, &leaf.chunk))
                };
                let slots: Result<_> = leaves.iter_mut().map(read).collect();
                let array = slots.and_then(|slots| nested::assemble(node, leaves, slots, window.len()));
                array.map(|array| Vector::Flat(array).select(selection))
            }
        }
        .map_err(|error| self.scan.locate(error, self.group.index, column))
    }
}
