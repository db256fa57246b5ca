//! Checks the buffers of one Arrow array and copies them, as the SQL type that DuckDB gives it.
//!
//! Arrow's own arrays would do the checks, but bring every kernel for every type into the module with them.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType as Arrow, IntervalUnit, TimeUnit};
use bytemuck::Pod;
use dunlin_vector::{
    Array, Buffer, Data, Integers, Interval, Lists, Result, Span, StringsBuilder, bail, error,
};

use super::messages::damaged;
use super::types::import_type;

/// The longest text that a view holds in itself.
const INLINE_BYTES: usize = 12;

/// What becomes of nanoseconds, where the SQL type holds microseconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Nanos {
    /// Nothing that a program hands over is rounded.
    Refused,
    /// As in a Parquet file, which would otherwise be unreadable.
    Cut,
}

pub struct Stored<'a> {
    pub len: usize,
    pub validity: Option<Buffer<bool>>,
    /// As many as the type has, after that of the NULLs.
    pub buffers: &'a [Buffer<u8>],
    pub nanos: Nanos,
}

pub fn unpack_bits(bits: &[u8], len: usize) -> Result<Buffer<bool>> {
    let bits = bits.get(..len.div_ceil(8)).ok_or_else(too_short)?;
    Ok((0..len).map(|row| bits[row / 8] >> (row % 8) & 1 == 1).collect())
}

fn too_short() -> dunlin_vector::Error {
    damaged("an array is too short")
}

impl Stored<'_> {
    /// For a dictionary, this is given the type of the keys.
    pub fn import(self, arrow: &Arrow, children: Vec<Array>) -> Result<Array> {
        let data: Data = match arrow {
            Arrow::Null => return Ok(Array::nulls(&import_type(arrow)?, self.len)),
            Arrow::Boolean => Integers::from_booleans(&unpack_bits(&self.buffers[0], self.len)?).into(),
            Arrow::Float16 => Data::Float(self.slots(|bits| half::f16::from_bits(bits).to_f64())?.into()),
            Arrow::Float32 => Data::Float(self.slots::<f32, _>(f64::from)?.into()),
            Arrow::Float64 => Data::Float(self.slots::<f64, _>(f64::from)?.into()),
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Binary | Arrow::LargeBinary => {
                let (bytes, offsets) = (&*self.buffers[1], self.offsets(arrow, self.buffers[1].len())?);
                self.strings(arrow, |row| bytes.get(offsets[row] as usize..offsets[row + 1] as usize))?
            }
            Arrow::Utf8View | Arrow::BinaryView => self.strings(arrow, |row| self.viewed(row))?,
            &Arrow::FixedSizeBinary(size) => {
                self.strings(arrow, |row| self.buffers[0].get(fixed_range(row, size)?))?
            }
            Arrow::Interval(_) | Arrow::Duration(_) => Data::Interval(self.intervals(arrow)?),
            Arrow::Struct(_) if children.iter().any(|member| member.len() < self.len) => {
                return Err(too_short());
            }
            Arrow::Struct(_) => Data::Struct(children.iter().map(|it| it.slice(0..self.len)).collect()),
            _ => match children.into_iter().next() {
                Some(elements) => self.lists(arrow, elements)?,
                None => self.integers(arrow)?.into(),
            },
        };
        Ok(Array::new(data, self.validity))
    }

    /// The slots of an array of fixed-width values, with zero under each NULL.
    fn slots<T: Pod, U>(&self, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
        let bytes = self.buffers[0].get(..self.len.saturating_mul(size_of::<T>())).ok_or_else(too_short)?;
        let values = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned);
        Ok(match &self.validity {
            None => values.map(convert).collect(),
            Some(validity) => {
                let slot = |(value, &is_valid)| convert(if is_valid { value } else { T::zeroed() });
                values.zip(validity.iter()).map(slot).collect()
            }
        })
    }

    /// Where each value starts and the last one ends: in order, and at most `end`.
    fn offsets(&self, arrow: &Arrow, end: usize) -> Result<Vec<u32>> {
        if self.len == 0 {
            return Ok(Vec::new());
        }
        let bounds = Stored { len: self.len + 1, validity: None, ..*self };
        let offsets = match arrow {
            Arrow::LargeUtf8 | Arrow::LargeBinary | Arrow::LargeList(_) => {
                bounds.slots(|offset: u64| offset.try_into().unwrap_or(u32::MAX))?
            }
            _ => bounds.slots(|offset: u32| offset)?,
        };
        match offsets.is_sorted() && offsets[self.len] as usize <= end {
            true => Ok(offsets),
            false => Err(damaged("an offset is out of order or out of range")),
        }
    }

    /// A view is a length and then the bytes, or four of them, the number of a buffer and an offset there.
    fn viewed(&self, row: usize) -> Option<&[u8]> {
        let view = self.buffers[0].get(fixed_range(row, 16)?)?;
        let [len, _, buffer, start] = bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|it| it as usize);
        match len <= INLINE_BYTES {
            true => Some(&view[4..4 + len]),
            false => self.buffers[1..].get(buffer)?.get(start..)?.get(..len),
        }
    }

    fn strings<'a>(&self, arrow: &Arrow, value: impl Fn(usize) -> Option<&'a [u8]>) -> Result<Data> {
        let is_text = matches!(arrow, Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View);
        let mut builder = StringsBuilder::default();
        for row in 0..self.len {
            let bytes = match &self.validity {
                Some(validity) if !validity[row] => &[],
                _ => value(row).ok_or_else(too_short)?,
            };
            if is_text && !bytes.is_ascii() && simdutf8::basic::from_utf8(bytes).is_err() {
                return Err(damaged("a text is not UTF-8"));
            }
            builder.push(bytes);
        }
        Ok(builder.finish().into())
    }

    fn lists(&self, arrow: &Arrow, elements: Array) -> Result<Data> {
        let offsets = match *arrow {
            Arrow::FixedSizeList(_, size) => {
                fixed_range(self.len, size).filter(|it| it.start <= elements.len()).ok_or_else(too_short)?;
                (0..=self.len as u32).map(|row| row * size as u32).collect()
            }
            _ => self.offsets(arrow, elements.len())?,
        };
        if let (Arrow::Map(..), Data::Struct(members)) = (arrow, &elements.data)
            && elements.null_count() + members[0].null_count() > 0
        {
            return Err(damaged("a map has a NULL key"));
        }
        let spans = offsets.windows(2).map(|pair| Span { start: pair[0], len: pair[1] - pair[0] }).collect();
        Ok(Data::List(Lists { spans, elements: Arc::new(elements) }))
    }

    fn integers(&self, arrow: &Arrow) -> Result<Integers> {
        const MILLIS_PER_DAY: i128 = 86_400_000;
        match arrow {
            Arrow::Int32 | Arrow::Date32 => {
                return Ok(Integers::new(self.slots(|value: i32| value)?).narrowed());
            }
            Arrow::Int64
            | Arrow::Timestamp(TimeUnit::Microsecond, _)
            | Arrow::Timestamp(TimeUnit::Nanosecond, None) => {
                return Ok(Integers::new(self.slots(|value: i64| value)?).narrowed());
            }
            _ => {}
        }
        let mut values = match (arrow, arrow.primitive_width()) {
            (Arrow::UInt8, _) => self.slots::<u8, _>(i128::from),
            (Arrow::UInt16, _) => self.slots::<u16, _>(i128::from),
            (Arrow::UInt32, _) => self.slots::<u32, _>(i128::from),
            (Arrow::UInt64, _) => self.slots::<u64, _>(i128::from),
            (_, Some(1)) => self.slots::<i8, _>(i128::from),
            (_, Some(2)) => self.slots::<i16, _>(i128::from),
            (_, Some(4)) => self.slots::<i32, _>(i128::from),
            (_, Some(8)) => self.slots::<i64, _>(i128::from),
            _ => self.slots::<i128, _>(i128::from),
        }?;
        match arrow {
            Arrow::Date64 => values.iter_mut().for_each(|value| *value = value.div_euclid(MILLIS_PER_DAY)),
            Arrow::Timestamp(unit, _) | Arrow::Time32(unit) | Arrow::Time64(unit) => {
                for value in &mut values {
                    *value = micros(*value, *unit, self.nanos)?.into();
                }
            }
            _ => {}
        }
        let data_type = import_type(arrow)?;
        let (min, max) = data_type.integer_bounds().expect("every other type is imported above");
        if values.iter().any(|value| !(min..=max).contains(value)) {
            bail!(Conversion, "a value is out of range for {data_type}");
        }
        Ok(Integers::new(values).narrowed())
    }

    fn intervals(&self, arrow: &Arrow) -> Result<Buffer<Interval>> {
        let (parts, unit) = match arrow {
            Arrow::Duration(unit) => (self.slots(|time: i64| (0, 0, time))?, *unit),
            Arrow::Interval(IntervalUnit::YearMonth) => {
                (self.slots(|months: i32| (months, 0, 0))?, TimeUnit::Second)
            }
            Arrow::Interval(IntervalUnit::DayTime) => {
                (self.slots(|[days, time]: [i32; 2]| (0, days, time.into()))?, TimeUnit::Millisecond)
            }
            _ => {
                let parts = |[date, time]: [i64; 2]| (date as i32, (date >> 32) as i32, time);
                (self.slots(parts)?, TimeUnit::Nanosecond)
            }
        };
        let interval = |(months, days, time): (i32, i32, i64)| {
            Ok(Interval { months, days, micros: micros(time.into(), unit, self.nanos)? })
        };
        parts.into_iter().map(interval).collect()
    }
}

/// The place of one among values that all have the same size.
fn fixed_range(row: usize, size: i32) -> Option<Range<usize>> {
    let size = usize::try_from(size).ok()?;
    let start = row.checked_mul(size)?;
    Some(start..start.checked_add(size)?)
}

fn micros(value: i128, unit: TimeUnit, nanos: Nanos) -> Result<i64> {
    let micros = match unit {
        TimeUnit::Second => value * 1_000_000,
        TimeUnit::Millisecond => value * 1000,
        TimeUnit::Microsecond => value,
        TimeUnit::Nanosecond if value % 1000 == 0 || nanos == Nanos::Cut => value / 1000,
        TimeUnit::Nanosecond => {
            bail!(Conversion, "{value} nanoseconds are not a whole number of microseconds")
        }
    };
    micros.try_into().map_err(|_| error!(Conversion, "a time of {micros} microseconds is out of range"))
}
