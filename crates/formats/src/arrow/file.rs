//! An Arrow IPC file or stream, or a Feather file, as a source. A scan fetches only the buffers of its columns.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field as ArrowField, Fields};
use dunlin_expr::io::File;
use dunlin_expr::source::{Morsel, Opening, Scan, Source, Window};
use dunlin_vector::{Array, Batch, Buffer, Field, Pool, Reservation, Result, Vector, bail};
use futures_util::FutureExt;

use super::body::{Assembler, Place, children};
use super::import::Nanos;
use super::messages::{self, BatchLayout, Contents, Message, damaged};
use super::types::{import_fields, import_type};
use crate::names::UniqueNames;
use crate::parquet::Reads;

/// Small batches are joined into morsels of this many rows.
const MORSEL_ROWS: usize = 1 << 16;

struct Dictionary {
    /// The values, then a NULL.
    entries: Arc<Array>,
    _charge: Reservation,
}

type Dictionaries = Arc<BTreeMap<i64, Arc<Dictionary>>>;

struct ArrowFile {
    file: File,
    pool: Pool,
    nanos: Nanos,
    stored: Fields,
    fields: Vec<Field>,
    batches: Vec<(BatchLayout, Dictionaries)>,
    /// The batches of each.
    morsels: Vec<Range<usize>>,
    _charge: Reservation,
}

pub async fn open(file: File, pool: &Pool) -> Result<Arc<dyn Source>> {
    let mut source = read_headers(file, pool, Nanos::Cut).await?;
    if source.fields.is_empty() {
        bail!(Unsupported, "{}: the file has no columns", source.name());
    }
    let mut names = UniqueNames::default();
    source.fields.iter_mut().for_each(|field| field.name = names.next(&field.name));
    Ok(Arc::new(source))
}

/// Reads a whole stream. The batches are as long as the writer made them, and are charged to no pool.
pub fn decode(stream: impl Into<Buffer<u8>>) -> Result<(Vec<Field>, Vec<Batch>)> {
    let stream = stream.into();
    let (file, pool) = (File::in_memory("the Arrow data", stream.clone()), Pool::unlimited());
    let source = read_headers(file, &pool, Nanos::Refused).now_or_never().expect("nothing is to wait for")?;
    let mut batches = Vec::new();
    for (index, (batch, _)) in source.batches.iter().enumerate() {
        let (mut next, mut columns) = (Place::default(), Vec::new());
        for (column, field) in source.stored.iter().enumerate() {
            let (place, ranges) = (next, next.pass(field.data_type(), batch)?);
            let buffers =
                ranges.iter().map(|it| (it.start, stream.slice(it.start as usize..it.end as usize)));
            let (values, _) = (source.decode(index, column, Fetched { place, buffers: buffers.collect() }))
                .map_err(|error| error.within(format_args!("column \"{}\"", field.name())))?;
            columns.push(values.into_flat().into());
        }
        batches.push(Batch::new(columns, batch.rows));
    }
    Ok((source.fields, batches))
}

/// Reads the schema, the header of each batch, and the dictionaries.
async fn read_headers(file: File, pool: &Pool, nanos: Nanos) -> Result<ArrowFile> {
    let Contents { schema, messages, charge: _charge } = messages::read(&file, pool).await?;
    let fields = import_fields(&schema.fields).map_err(|error| error.within(file.name()))?;
    let (stored, pool) = (schema.fields, pool.clone());
    let mut source =
        ArrowFile { file, pool, nanos, stored, fields, batches: Vec::new(), morsels: Vec::new(), _charge };
    let (mut dictionaries, mut room) = (Dictionaries::default(), 0_usize);
    for message in messages {
        match message {
            Message::Batch(batch) if batch.rows == 0 => {}
            Message::Batch(batch) => {
                let index = source.batches.len();
                match source.morsels.last_mut().filter(|_| batch.rows <= room) {
                    Some(last) => last.end += 1,
                    None => {
                        source.morsels.push(index..index + 1);
                        room = MORSEL_ROWS;
                    }
                }
                room = room.saturating_sub(batch.rows);
                source.batches.push((batch, dictionaries.clone()));
            }
            Message::Dictionary { id, is_delta, values } => {
                let buffers = Reads::start(&source.file, values.buffers.clone()).finish().await?;
                let dictionary = source.dictionary(id, is_delta, &values, buffers, &dictionaries);
                let dictionary = dictionary.map_err(|error| error.within(source.file.name()))?;
                Arc::make_mut(&mut dictionaries).insert(id, Arc::new(dictionary));
            }
        }
    }
    Ok(source)
}

#[expect(deprecated, reason = "a file names its dictionaries by nothing else")]
fn dictionary_id(field: &ArrowField) -> Option<i64> {
    field.dict_id()
}

impl ArrowFile {
    fn assemble(
        &self,
        (field, data_type): (&ArrowField, &Arrow),
        (batch, place): (&BatchLayout, Place),
        buffers: Vec<(u64, Buffer<u8>)>,
        dictionaries: &Dictionaries,
    ) -> Result<(Vector, Reservation)> {
        // A writer may leave out the dictionary of a column that is all NULLs.
        let dictionary = &|field: &ArrowField| match dictionary_id(field).and_then(|id| dictionaries.get(&id))
        {
            Some(dictionary) => Ok(dictionary.entries.clone()),
            None => Ok(Arc::new(Array::nulls(&import_type(field.data_type())?, 1))),
        };
        let (buffers, charge) =
            (&mut buffers.into_iter().map(|(_, bytes)| bytes), Reservation::new(&self.pool));
        let (nanos, pool) = (self.nanos, &self.pool);
        let mut assembler = Assembler { batch, place, buffers, dictionary, nanos, charge, pool };
        let array = assembler.vector(field, data_type)?;
        if array.len() != batch.rows {
            return Err(damaged("a column is not as long as its batch"));
        }
        Ok((array, assembler.charge))
    }

    fn dictionary(
        &self,
        id: i64,
        is_delta: bool,
        batch: &BatchLayout,
        buffers: Vec<(u64, Buffer<u8>)>,
        known: &Dictionaries,
    ) -> Result<Dictionary> {
        let mut fields: Vec<&ArrowField> = self.stored.iter().map(|field| &**field).collect();
        let (field, stored_type) = loop {
            let field = fields.pop().ok_or_else(|| damaged("a dictionary belongs to no column"))?;
            match field.data_type() {
                Arrow::Dictionary(_, values) if dictionary_id(field) == Some(id) => break (field, &**values),
                Arrow::Dictionary(_, values) => fields.extend(children(values)),
                other => fields.extend(children(other)),
            }
        };
        let (values, charge) =
            self.assemble((field, stored_type), (batch, Place::default()), buffers, known)?;
        let data_type = import_type(stored_type)?;
        let added = values.into_flat();
        let earlier = known.get(&id).filter(|_| is_delta).map(|it| it.entries.slice(0..it.entries.len() - 1));
        let null = Array::nulls(&data_type, 1);
        let entries = Array::concat(&Vec::from_iter(earlier.iter().chain([&added, &null])), &self.pool)?;
        Ok(Dictionary { entries: Arc::new(entries), _charge: charge })
    }

    fn decode(
        &self,
        batch: usize,
        column: usize,
        Fetched { place, buffers }: Fetched,
    ) -> Result<(Vector, Reservation)> {
        let ((batch, dictionaries), field) = (&self.batches[batch], &*self.stored[column]);
        self.assemble((field, field.data_type()), (batch, place), buffers, dictionaries)
    }
}

impl Source for ArrowFile {
    fn name(&self) -> &str {
        self.file.name()
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn estimated_rows(&self) -> f64 {
        self.batches.iter().map(|(batch, _)| batch.rows as f64).sum()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Arc<dyn Scan>> {
        Ok(Arc::new(ArrowScan { file: self.file.with_own_count(), source: self, columns: columns.to_vec() }))
    }
}

struct ArrowScan {
    source: Arc<ArrowFile>,
    file: File,
    columns: Vec<usize>,
}

struct Fetched {
    place: Place,
    buffers: Vec<(u64, Buffer<u8>)>,
}

/// Where the buffers of one column of one batch lie in the file.
type Buffers<'a> = &'a [Range<u64>];

impl ArrowScan {
    /// For each batch and then each column, its place and its buffers.
    fn wanted(&self, batches: Range<usize>) -> Result<Vec<(Place, Buffers<'_>)>> {
        let mut wanted = Vec::new();
        for (batch, _) in &self.source.batches[batches] {
            let mut place = Place::default();
            let all =
                self.source.stored.iter().map(|field| Ok((place, place.pass(field.data_type(), batch)?)));
            let all: Vec<_> = all.collect::<Result<_>>()?;
            wanted.extend(self.columns.iter().map(|&column| all[column]));
        }
        Ok(wanted)
    }
}

impl Scan for ArrowScan {
    fn morsel_count(&self) -> Option<usize> {
        Some(self.source.morsels.len())
    }

    fn bytes_read(&self) -> Option<u64> {
        Some(self.file.bytes_read())
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        let Some(batches) = self.source.morsels.get(morsel).cloned() else {
            return Box::pin(async { Ok(None) });
        };
        let started = self.wanted(batches.clone()).map(|wanted| {
            let reads =
                Reads::start(&self.file, wanted.iter().flat_map(|(_, buffers)| buffers.to_vec()).collect());
            (reads, Vec::from_iter(wanted.iter().map(|(place, buffers)| (*place, buffers.len()))))
        });
        Box::pin(async move {
            let (reads, wanted) = started.map_err(|error| error.within(self.file.name()))?;
            let mut buffers = reads.finish().await?.into_iter();
            let column = |(place, count)| {
                Column::Fetched(Fetched { place, buffers: buffers.by_ref().take(count).collect() })
            };
            let columns = wanted.into_iter().map(column).collect();
            Ok(Some(Box::new(ArrowMorsel { scan: self, batches, columns, window: 0..0 }) as _))
        })
    }
}

enum Column {
    Fetched(Fetched),
    Decoded { values: Vector, _charge: Reservation },
}

struct ArrowMorsel {
    scan: Arc<ArrowScan>,
    /// Those that are left, of which the first holds the window.
    batches: Range<usize>,
    /// Batch after batch. Each is decoded when it is first read.
    columns: VecDeque<Column>,
    window: Range<usize>,
}

impl Morsel for ArrowMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        while !self.batches.is_empty() {
            let rows = self.scan.source.batches[self.batches.start].0.rows;
            self.window = self.window.end..rows.min(self.window.end + max_rows);
            if !self.window.is_empty() {
                return Ok(Some(Window::full(self.window.len())));
            }
            self.columns.drain(..self.scan.columns.len());
            (self.batches.start, self.window) = (self.batches.start + 1, 0..0);
        }
        Ok(None)
    }

    fn read(&mut self, position: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let (source, batch, column) = (&self.scan.source, self.batches.start, self.scan.columns[position]);
        loop {
            let fetched = match &mut self.columns[position] {
                Column::Decoded { values, .. } => {
                    return Ok(values.slice(self.window.clone()).select(selection));
                }
                Column::Fetched(Fetched { place, buffers }) => {
                    Fetched { place: *place, buffers: std::mem::take(buffers) }
                }
            };
            let (values, _charge) = source.decode(batch, column, fetched).map_err(|error| {
                error.within(format_args!(
                    "{}: batch {batch}, column \"{}\"",
                    source.name(),
                    source.fields[column].name
                ))
            })?;
            self.columns[position] = Column::Decoded { values, _charge };
        }
    }
}
