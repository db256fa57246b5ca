//! JSON Lines, or one array, with an object for each row.

use std::sync::Arc;

use dunlin_expr::{json, text};
use dunlin_vector::{Batch, DataType, Result};

use super::text::{Lines, TextWriter};
use super::{NOT_IMPLEMENTED, Request, Writer};

struct Json {
    /// The text that comes before each column's value, and its type.
    columns: Vec<(Vec<u8>, DataType)>,
    is_array: bool,
}

pub fn writer(Request { fields, mut compression, options, pool, .. }: Request) -> Result<Box<dyn Writer>> {
    let mut is_array = false;
    for option in options {
        match option.name {
            "array" => is_array = option.flag()?,
            "compression" => compression = option.compression()?.unwrap_or(compression),
            _ => return option.unknown(&format!("{NOT_IMPLEMENTED} dateformat timestampformat")),
        }
    }
    let ends: (_, &[u8]) = if is_array { (b"[".to_vec(), b"\n]\n") } else { (Vec::new(), b"") };
    let mut columns = Vec::new();
    for field in fields.iter() {
        let mut key = vec![if columns.is_empty() { b'{' } else { b',' }];
        json::write_string(&mut key, field.name.as_bytes());
        key.push(b':');
        columns.push((key, field.data_type.clone()));
    }
    let json = Json { columns, is_array };
    Ok(TextWriter::boxed(Arc::new(json), ends, compression, pool))
}

impl Lines for Json {
    fn write(&self, batch: &Batch, is_first: bool, out: &mut Vec<u8>) -> Result<()> {
        let arrays: Vec<_> = batch.columns.iter().map(|column| column.flat()).collect();
        for row in 0..batch.len {
            if self.is_array {
                text::append(out, if is_first && row == 0 { b"\n\t" } else { b",\n\t" });
            }
            for ((key, data_type), array) in self.columns.iter().zip(&arrays) {
                text::append(out, key);
                json::write(out, array, row, data_type);
            }
            out.push(b'}');
            if !self.is_array {
                out.push(b'\n');
            }
        }
        Ok(())
    }
}
