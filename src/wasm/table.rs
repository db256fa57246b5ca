//! Makes batches of the data that js/table.ts sends for `db.insert`.

use dunlin_expr::cast::cast;
use dunlin_formats::arrow;
use dunlin_planner::parse_type;
use dunlin_vector::{Array, Batch, Buffer, Data, DataType, Field, Integers, Result, Strings, Vector, bail};
use serde::Deserialize;

use super::input::{Bytes, Input, shared_type};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Table {
    /// With the SQL type of each column, if the stream is a query's result.
    Arrow(Bytes, Vec<String>),
    Columns(Vec<(String, Column)>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Column {
    /// The bytes of a typed array.
    Numbers {
        kind: String,
        bytes: Bytes,
        validity: Option<Bytes>,
    },
    /// `lengths` are `u32`s that count UTF-16 units.
    Texts {
        joined: String,
        lengths: Bytes,
        validity: Option<Bytes>,
    },
    Values(Vec<Input>),
}

impl Table {
    pub fn into_batches(self) -> Result<(Vec<Field>, Vec<Batch>)> {
        let columns = match self {
            Self::Arrow(bytes, types) => return from_arrow(bytes.values(), &types),
            Self::Columns(columns) => columns,
        };
        let (mut fields, mut vectors) = (Vec::<Field>::new(), Vec::<Vector>::new());
        for (name, column) in columns {
            let (data_type, array) =
                column.into_array().map_err(|error| error.within(format!("column \"{name}\"")))?;
            if let Some(first) = vectors.first().filter(|first| first.len() != array.len()) {
                let (other, expected) = (&fields[0].name, first.len());
                bail!(
                    Binding,
                    "column \"{name}\" has {} values, but \"{other}\" has {expected}",
                    array.len()
                );
            }
            fields.push(Field::new(name, data_type));
            vectors.push(array.into());
        }
        let len = vectors.first().map_or(0, Vector::len);
        Ok((fields, Batch::new(vectors, len).chunks(dunlin_vector::BATCH_ROWS).collect()))
    }
}

/// Arrow has UUID, JSON and ENUM as texts, and HUGEINT as a decimal.
fn from_arrow(stream: Vec<u8>, types: &[String]) -> Result<(Vec<Field>, Vec<Batch>)> {
    let (mut fields, mut batches) = arrow::decode(stream)?;
    for (column, (Field { data_type, .. }, own)) in fields.iter_mut().zip(types).enumerate() {
        if data_type.to_string() != *own {
            let carried = std::mem::replace(data_type, parse_type(own)?);
            for Batch { columns, .. } in &mut batches {
                columns[column] = cast(&columns[column].flat(), &carried, data_type, false)?.into();
            }
        }
    }
    Ok((fields, batches))
}

impl Column {
    fn into_array(self) -> Result<(DataType, Array)> {
        let ((data_type, data), validity) = match self {
            Self::Numbers { kind, bytes, validity } => (numbers(&kind, &bytes)?, validity),
            Self::Texts { joined, lengths, validity } => {
                ((DataType::Varchar, Data::String(split(&joined, &lengths.values()))), validity)
            }
            Self::Values(inputs) => {
                let data_type = shared_type(&inputs)?;
                let values =
                    inputs.iter().map(|input| input.to_value(&data_type)).collect::<Result<Vec<_>>>()?;
                let array = Array::from_values(&data_type, &values);
                return Ok((data_type, array));
            }
        };
        let validity = validity.map(|bytes| bytes.values::<u8>().into_iter().map(|byte| byte != 0).collect());
        Ok((data_type, Array::new(data, validity)))
    }
}

fn numbers(kind: &str, bytes: &Bytes) -> Result<(DataType, Data)> {
    fn widened<T: bytemuck::Pod, Wide: From<T> + Send + Sync + 'static>(bytes: &Bytes) -> Buffer<Wide> {
        bytes.values::<T>().into_iter().map(Wide::from).collect()
    }
    let integers = |data_type, integers: Integers| (data_type, Data::Integer(integers.narrowed()));
    Ok(match kind {
        "boolean" => integers(DataType::Boolean, Integers::new::<i8>(bytes.values::<i8>())),
        "timestamp" => {
            let micros: Buffer<i64> = bytes.values::<f64>().into_iter().map(|ms| ms as i64 * 1000).collect();
            integers(DataType::Timestamp, Integers::new::<i64>(micros))
        }
        "int8" => integers(DataType::TinyInt, Integers::new::<i8>(bytes.values::<i8>())),
        "int16" => integers(DataType::SmallInt, Integers::new::<i16>(bytes.values::<i16>())),
        "int32" => integers(DataType::Integer, Integers::new::<i32>(bytes.values::<i32>())),
        "int64" => integers(DataType::BigInt, Integers::new::<i64>(bytes.values::<i64>())),
        "uint8" => integers(DataType::UTinyInt, Integers::new::<i16>(widened::<u8, i16>(bytes))),
        "uint16" => integers(DataType::USmallInt, Integers::new::<i32>(widened::<u16, i32>(bytes))),
        "uint32" => integers(DataType::UInteger, Integers::new::<i64>(widened::<u32, i64>(bytes))),
        "uint64" => integers(DataType::UBigInt, Integers::new::<i128>(widened::<u64, i128>(bytes))),
        "float32" => (DataType::Float, Data::Float(widened::<f32, f64>(bytes))),
        "float64" => (DataType::Double, Data::Float(bytes.values::<f64>().into())),
        _ => bail!(Internal, "there is no typed array of {kind}"),
    })
}

fn split(joined: &str, utf16_lengths: &[u32]) -> Strings {
    let is_ascii = joined.is_ascii();
    let mut rest = joined;
    let next = |&length: &u32| {
        let mut bytes = length as usize;
        if !is_ascii {
            let mut units = 0;
            let characters = rest.chars().take_while(|character| {
                units += character.len_utf16();
                units <= length as usize
            });
            bytes = characters.map(char::len_utf8).sum();
        }
        let value;
        (value, rest) = rest.split_at(bytes);
        value.as_bytes()
    };
    utf16_lengths.iter().map(next).collect()
}
