//! Packs and arrays in the file. Integer ranges are measured again on reading, never taken on trust.

use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_vector::{
    Array, Block, Buffer, Data, DataType, Integers, Lists, Physical, Range, Result, Span, Strings, View,
    Width, with_integers, with_width,
};

use super::Extent;
use super::codec::{Decoder, Encoder, require};
use crate::pack::{Form, Symbols, Text};
use crate::{Encoding, Pack, bits};

const WIDTHS: [Width; 5] = [Width::I8, Width::I16, Width::I32, Width::I64, Width::I128];
/// From this size on, a write of its own costs less than a copy.
const MIN_UNCOPIED_BYTES: usize = 64 << 10;

/// Gives the bytes that must follow the output, where they are too many to be worth copying.
pub fn encode(pack: &Pack, output: &mut Encoder) -> Option<Buffer<u8>> {
    output.optional(pack.validity.as_deref(), Encoder::raw);
    match &pack.form {
        Form::Plain(array) => output.array(array),
        Form::Constant(value) => output.array(value),
        Form::FrameOfReference { base, offsets } => {
            output.raw(&[*base]);
            output.integers(offsets);
        }
        Form::Runs { values, ends } => {
            output.count(ends.len());
            output.raw(ends);
            output.integers(values);
        }
        Form::Dictionary { codes, entries } => {
            output.integers(codes);
            if let Some(entries) = entries {
                output.count(entries.len());
                output.array(entries);
            }
        }
        Form::Text(text) => {
            if let Some(Symbols { bytes, lengths }) = text.symbols() {
                output.raw(bytes.as_flattened());
                output.raw(lengths);
            }
            output.lengths(text.offsets().windows(2).map(|pair| pair[1] - pair[0]));
            if text.heap().len() >= MIN_UNCOPIED_BYTES {
                return Some(text.heap().clone());
            }
            output.raw(text.heap());
        }
    }
    None
}

/// A pack on its way from the file.
pub struct PackRead {
    extent: Arc<Extent>,
    bytes: BoxFuture<'static, Result<Buffer<u8>>>,
}

impl PackRead {
    pub fn start(extent: &Arc<Extent>) -> Self {
        Self { extent: extent.clone(), bytes: extent.read() }
    }

    pub async fn finish(self, encoding: Encoding, data_type: &DataType, rows: usize) -> Result<Pack> {
        let bytes = self.bytes.await?;
        decode(Decoder::new(&bytes, self.extent.pool()), encoding, data_type, rows)
            .map_err(|error| self.extent.disk.blame(error))
    }
}

fn decode(mut input: Decoder, encoding: Encoding, data_type: &DataType, rows: usize) -> Result<Pack> {
    let validity = input.optional(|input| input.raw(rows.div_ceil(8)))?;
    let physical = match encoding {
        Encoding::Plain | Encoding::Constant => data_type.physical(),
        Encoding::FrameOfReference | Encoding::Runs => Physical::Integer,
        _ => Physical::String,
    };
    require(physical == data_type.physical(), "a pack's encoding")?;
    let form = match encoding {
        Encoding::Plain => Form::Plain(input.array(data_type, rows)?),
        Encoding::Constant => Form::Constant(Arc::new(input.array(data_type, 1)?)),
        Encoding::FrameOfReference => {
            let (base, offsets): (i64, _) = (input.fixed()?, input.integers(rows)?);
            let fits = |range: Range| base.checked_add(range.min).and(base.checked_add(range.max)).is_some();
            require(offsets.range().is_some_and(fits), "a frame of reference")?;
            Form::FrameOfReference { base, offsets }
        }
        Encoding::Runs => {
            let runs = input.count()?;
            let ends: Buffer<u32> = input.raw(runs)?;
            require(ends.is_sorted() && ends.last() == Some(&(rows as u32)), "a run")?;
            Form::Runs { values: input.integers(runs)?, ends }
        }
        Encoding::SharedDictionary => Form::Dictionary { codes: input.integers(rows)?, entries: None },
        Encoding::Dictionary => {
            let (codes, len) = (input.integers(rows)?, input.count()?);
            require(
                codes.range().is_some_and(|codes| Range::new(0, len as i64 - 1).contains(codes)),
                "a code",
            )?;
            Form::Dictionary { codes, entries: Some(Arc::new(input.array(data_type, len)?)) }
        }
        Encoding::Text | Encoding::CompressedText => {
            let symbols = match encoding {
                Encoding::Text => None,
                _ => Some(Symbols { bytes: input.fixed()?, lengths: input.fixed()? }),
            };
            let offsets = input.offsets(rows)?;
            let heap = input.raw(offsets[rows] as usize)?;
            Form::Text(Text::new(offsets, heap, symbols, input.pool))
        }
    };
    input.finish()?;
    Ok(Pack { rows, form, validity })
}

impl Encoder {
    fn integers(&mut self, values: &Integers) {
        self.byte(values.width() as u8);
        with_integers!(values, |values| self.raw(values));
    }

    fn lengths(&mut self, lengths: impl Iterator<Item = u32>) {
        self.integers(&Integers::new(lengths.map(|len| len as i32).collect::<Vec<_>>()).narrowed());
    }

    /// The reader must know the array's type and length.
    pub fn array(&mut self, array: &Array) {
        self.optional(array.validity.as_ref(), |output, validity| output.raw(&bits::pack(validity)));
        match &array.data {
            Data::Integer(values) => self.integers(values),
            Data::Float(values) => self.raw(values),
            Data::Interval(values) => self.raw(values),
            Data::String(values) => {
                self.lengths(values.views.iter().map(|view| view.len));
                values.iter().for_each(|value| self.raw(value));
            }
            Data::List(Lists { spans, elements }) => {
                self.lengths(spans.iter().map(|span| span.len));
                let used: Vec<u32> =
                    spans.iter().flat_map(|span| span.start..span.start + span.len).collect();
                self.array(&elements.gather(&used));
            }
            Data::Struct(members) => members.iter().for_each(|member| self.array(member)),
        }
    }
}

impl Decoder<'_> {
    fn integers(&mut self, len: usize) -> Result<Integers> {
        let width = self.byte()? as usize;
        require(width < WIDTHS.len(), "a width")?;
        Ok(with_width!(WIDTHS[width], |T| Integers::new(self.raw::<T>(len)?)))
    }

    /// Reads `len` lengths, and gives their running sums from zero.
    fn offsets(&mut self, len: usize) -> Result<Buffer<u32>> {
        let lengths = self.integers(len)?;
        require(
            lengths.range().is_some_and(|range| Range::new(0, i32::MAX.into()).contains(range)),
            "a length",
        )?;
        let mut offsets = Block::filled(self.pool, len + 1, 0)?;
        let mut total = 0;
        for (offset, &length) in offsets[1..].iter_mut().zip(lengths.indices().iter()) {
            total += u64::from(length);
            *offset = total as u32;
        }
        require(total <= i32::MAX as u64, "a length").map(|()| offsets.freeze())
    }

    pub fn array(&mut self, data_type: &DataType, len: usize) -> Result<Array> {
        let validity =
            self.optional(|input| input.pool.copy(&bits::unpack(input.take(len.div_ceil(8))?, 0..len)))?;
        let data = match (data_type, data_type.physical()) {
            (DataType::Struct(fields), _) => Data::Struct(
                fields.iter().map(|field| self.array(&field.data_type, len)).collect::<Result<_>>()?,
            ),
            (_, Physical::Integer) => Data::Integer(self.integers(len)?),
            (_, Physical::Float) => Data::Float(self.raw(len)?),
            (_, Physical::Interval) => Data::Interval(self.raw(len)?),
            (_, Physical::String) => {
                let offsets = self.offsets(len)?;
                let heap: Buffer<u8> = self.raw(offsets[len] as usize)?;
                let view =
                    |pair: &[u32]| View::within(&heap, 0, pair[0] as usize, (pair[1] - pair[0]) as usize);
                let views = Block::adopt(self.pool, offsets.windows(2).map(view).collect())?;
                let is_used = !views.iter().all(View::is_inline);
                Data::String(Strings::new(views.freeze(), Vec::from_iter(is_used.then_some(heap))))
            }
            (_, Physical::List | Physical::Struct) => {
                let offsets = self.offsets(len)?;
                let spans = offsets.windows(2).map(|pair| Span { start: pair[0], len: pair[1] - pair[0] });
                let spans = Block::adopt(self.pool, spans.collect())?.freeze();
                let elements =
                    self.array(&data_type.element().expect("a list or map"), offsets[len] as usize)?;
                Data::List(Lists { spans, elements: Arc::new(elements) })
            }
        };
        Ok(Array::new(data, validity))
    }
}
