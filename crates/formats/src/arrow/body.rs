//! Puts one column of a record batch together from its buffers.
//!
//! Arrow's own reader wants a batch's whole body, and allocates what a compressed buffer claims outside the pool.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow_ipc::CompressionType;
use arrow_schema::{DataType as Arrow, Field as ArrowField};
use dunlin_vector::{Array, Block, Buffer, Integers, Pool, Result, Vector, bail};

use super::import::{Nanos, Stored, unpack_bits};
use super::messages::{BatchLayout, damaged};

/// Charged for each value while it is converted, which for some types is by way of 128 bits.
const VALUE_BYTES: usize = 32;

/// A place among a batch's nodes, buffers and counts of buffers.
#[derive(Clone, Copy, Default)]
pub struct Place {
    node: usize,
    buffer: usize,
    count: usize,
}

pub fn children(data_type: &Arrow) -> Vec<&ArrowField> {
    match data_type {
        Arrow::List(child)
        | Arrow::LargeList(child)
        | Arrow::FixedSizeList(child, _)
        | Arrow::Map(child, _) => {
            vec![child]
        }
        Arrow::Struct(fields) => fields.iter().map(|field| &**field).collect(),
        _ => Vec::new(),
    }
}

impl Place {
    /// Moves past one array, but not its children, and gives the numbers of its buffers.
    fn step(&mut self, data_type: &Arrow, batch: &BatchLayout) -> Result<Range<usize>> {
        let start = self.buffer;
        let count = match data_type {
            Arrow::Null => Some(0),
            Arrow::Struct(_) | Arrow::FixedSizeList(..) => Some(1),
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Binary | Arrow::LargeBinary => Some(3),
            Arrow::Utf8View | Arrow::BinaryView => {
                self.count += 1;
                batch.variadic_counts.get(self.count - 1).map(|more| 2 + more)
            }
            _ => Some(2),
        };
        let end = count.map(|count| start + count);
        self.buffer = end
            .filter(|&end| end <= batch.buffers.len() && self.node < batch.nodes.len())
            .ok_or_else(|| damaged("a batch does not match the schema"))?;
        self.node += 1;
        Ok(start..self.buffer)
    }

    /// Moves past a column, and gives the places in the file of its buffers.
    pub fn pass<'a>(&mut self, data_type: &Arrow, batch: &'a BatchLayout) -> Result<&'a [Range<u64>]> {
        let start = self.step(data_type, batch)?.start;
        children(data_type)
            .into_iter()
            .try_for_each(|child| self.pass(child.data_type(), batch).map(drop))?;
        Ok(&batch.buffers[start..self.buffer])
    }
}

pub struct Assembler<'a> {
    pub batch: &'a BatchLayout,
    pub place: Place,
    /// Those that [`Place::pass`] named.
    pub buffers: &'a mut dyn Iterator<Item = Buffer<u8>>,
    /// The values of the dictionary that a field uses, and then a NULL.
    pub dictionary: &'a dyn Fn(&ArrowField) -> Result<Arc<Array>>,
    pub nanos: Nanos,
    pub charge: dunlin_vector::Reservation,
    pub pool: &'a Pool,
}

impl Assembler<'_> {
    /// `data_type` is the field's own, or that of its dictionary's values.
    pub fn vector(&mut self, field: &ArrowField, data_type: &Arrow) -> Result<Vector> {
        let Arrow::Dictionary(keys, _) = data_type else { return Ok(self.array(data_type)?.into()) };
        let (codes, entries) = (self.array(keys)?, (self.dictionary)(field)?);
        let (null, mut values) = (entries.len() as i64 - 1, codes.integers().values::<i64>().into_owned());
        for (row, code) in values.iter_mut().enumerate() {
            match codes.is_valid(row) {
                true if (0..null).contains(code) => {}
                true => return Err(damaged("a code is not in its dictionary")),
                false => *code = null,
            }
        }
        let codes = Integers::with_range(values, dunlin_vector::Range::new(0, null)).narrowed();
        Ok(Vector::Dictionary { codes, entries })
    }

    fn array(&mut self, data_type: &Arrow) -> Result<Array> {
        let node = self.place.node;
        let count = self.place.step(data_type, self.batch)?.len();
        let (len, has_nulls) = self.batch.nodes[node];
        let mut buffers = Vec::new();
        let mut bytes = len.saturating_mul(VALUE_BYTES);
        for stored in self.buffers.take(count) {
            let buffer = decompress(stored, self.batch.codec, self.pool)?;
            bytes = bytes.saturating_add(buffer.len());
            buffers.push(buffer);
        }
        self.charge.resize(self.charge.bytes().saturating_add(bytes))?;
        let validity = (!buffers.is_empty()).then(|| buffers.remove(0)).filter(|_| has_nulls);
        let validity = validity.map(|bits| unpack_bits(&bits, len)).transpose()?;
        let child = |child: &ArrowField| Ok(self.vector(child, child.data_type())?.into_flat());
        let children = children(data_type).into_iter().map(child).collect::<Result<_>>()?;
        Stored { len, validity, buffers: &buffers, nanos: self.nanos }.import(data_type, children)
    }
}

/// A compressed buffer starts with its full length, or with -1 if it was left as it is.
fn decompress(stored: Buffer<u8>, codec: Option<CompressionType>, pool: &Pool) -> Result<Buffer<u8>> {
    let Some(codec) = codec.filter(|_| !stored.is_empty()) else { return Ok(stored) };
    let failure = || damaged("a buffer cannot be decompressed");
    let (length, input) = stored.split_first_chunk().ok_or_else(failure)?;
    let length = match i64::from_le_bytes(*length) {
        -1 | 0 => return Ok(stored.slice(8..stored.len())),
        length => usize::try_from(length).map_err(|_| failure())?,
    };
    let mut output = Block::filled(pool, length, 0)?;
    let is_whole = match codec {
        CompressionType::ZSTD => {
            zstd::bulk::decompress_to_buffer(input, &mut output).is_ok_and(|size| size == length)
        }
        CompressionType::LZ4_FRAME => {
            lz4_flex::frame::FrameDecoder::new(input).read_exact(&mut output).is_ok()
        }
        CompressionType(other) => bail!(Unsupported, "the Arrow compression number {other} is not supported"),
    };
    if is_whole { Ok(output.freeze()) } else { Err(failure()) }
}
