//! Casts to and from text, and between UUIDs and their bytes.

use dunlin_vector::{Array, Data, DataType, Strings, StringsBuilder};

use crate::calendar;
use crate::kernel::arithmetic::Checked;
use crate::{json, text};

pub(super) fn to_text(array: &Array, source: &DataType) -> Array {
    if *source == DataType::Json {
        return Array::valid(array.data.clone());
    }
    if *source == DataType::Boolean {
        let rows: Vec<u32> = array.integers().indices().iter().map(|&value| value.min(1)).collect();
        return Array::valid(Strings::from_iter(["false", "true"])).gather(&rows);
    }
    let mut texts = StringsBuilder::with_capacity(array.len());
    for row in 0..array.len() {
        texts.push_with(|out| text::write_row(out, array, row, source));
    }
    Array::valid(texts.finish())
}

pub(super) fn to_json(array: &Array, source: &DataType) -> Array {
    let mut texts = StringsBuilder::with_capacity(array.len());
    for row in 0..array.len() {
        texts.push_with(|out| json::write(out, array, row, source));
    }
    Array::valid(texts.finish())
}

pub(super) fn to_enum(array: &Array, labels: &[String]) -> Array {
    let codes: hashbrown::HashMap<&[u8], i32> = labels.iter().map(String::as_bytes).zip(0..).collect();
    Checked::collect(array.strings().iter().map(|text| codes.get(text).copied())).into()
}

pub(super) fn from_text(array: &Array, target: &DataType) -> Array {
    let texts = array.strings();
    match target {
        DataType::Double | DataType::Float => {
            let is_single = *target == DataType::Float;
            parse_each(texts, |text| {
                if is_single { text::parse_float(text).map(f64::from) } else { text::parse_double(text) }
            })
        }
        DataType::Interval => parse_each(texts, text::parse_interval),
        DataType::Json => {
            let is_json = |text| {
                let mut reader = json::Reader::new(text);
                reader.value().is_some() && reader.is_at_end()
            };
            Array::new(texts.clone(), Some(texts.iter().map(is_json).collect()))
        }
        DataType::Blob => {
            let mut blobs = StringsBuilder::with_capacity(texts.len());
            let fits = texts
                .iter()
                .map(|text| blobs.push_with(|out| text::parse_blob(text, out)).is_some())
                .collect();
            Array::new(blobs.finish(), Some(fits))
        }
        _ => {
            let (min, max) = target.integer_bounds().expect("the remaining types are stored as integers");
            let parse = |text| parse_stored_integer(text, target).filter(|value| (min..=max).contains(value));
            Checked::collect(texts.iter().map(parse)).into()
        }
    }
}

fn parse_each<T>(texts: &Strings, parse: impl Fn(&[u8]) -> Option<T>) -> Array
where
    T: Default + Copy + Send + Sync + 'static,
    Data: From<dunlin_vector::Buffer<T>>,
{
    let (values, fits): (Vec<T>, Vec<bool>) =
        texts.iter().map(parse).map(|value| (value.unwrap_or_default(), value.is_some())).unzip();
    Array::new(dunlin_vector::Buffer::from(values), Some(fits.into()))
}

#[inline]
fn parse_stored_integer(text: &[u8], target: &DataType) -> Option<i128> {
    let local = || text::parse_timestamp(text).map(|timestamp| timestamp.local_micros);
    Some(match target {
        DataType::Boolean => text::parse_boolean(text)?.into(),
        DataType::Decimal { scale, .. } => text::parse_decimal(text, *scale)?,
        DataType::Date => {
            text::parse_date(text).or_else(|| Some(calendar::split_timestamp(local()?).0))?.into()
        }
        DataType::Time => text::parse_time(text)
            .or_else(|| {
                local()
                    .filter(|&micros| calendar::is_finite_timestamp(micros))
                    .map(|micros| calendar::split_timestamp(micros).1)
            })?
            .into(),
        DataType::Timestamp => local()?.into(),
        DataType::TimestampTz => text::parse_timestamp(text)?.utc_micros().into(),
        DataType::TimestampNs => text::parse_timestamp_ns(text)?.into(),
        DataType::Uuid => text::parse_uuid(text)?,
        _ => text::parse_integer(text)?,
    })
}

pub(super) fn between_uuid_and_blob(array: &Array) -> Array {
    if let Data::String(blobs) = &array.data {
        let uuid = |bytes: &[u8]| Some(i128::from_be_bytes(bytes.try_into().ok()?) ^ i128::MIN);
        return Checked::collect(blobs.iter().map(uuid)).into();
    }
    let uuids = array.integers().values::<i128>();
    Array::valid(uuids.iter().map(|uuid| (uuid ^ i128::MIN).to_be_bytes()).collect::<Strings>())
}
