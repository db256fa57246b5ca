//! The columns of several files. They match by name, and each takes a type that holds its values in all the files.

use std::any::Any;

use dunlin_expr::coercion::common_type;
use dunlin_expr::source::Source;
use dunlin_vector::{DataType, Field, Result, bail, error};
use hashbrown::HashMap;

use super::{Member, PathColumns};
use crate::csv::CsvSource;
use crate::format::Format;
use crate::guess::guessed;
use crate::json::filled;

pub struct Schema {
    pub fields: Vec<Field>,
    /// For each field that comes from the paths, which of their columns it is.
    pub path_columns: Vec<Option<usize>>,
}

pub fn seen_type(file: &dyn Source, column: usize) -> DataType {
    guessed(file).map_or_else(|| file.fields()[column].data_type.clone(), |file| file.seen_type(column))
}

/// An empty text file, whose one column is made up.
fn is_blank(file: &dyn Source) -> bool {
    file.estimated_rows() == 0.0
        && matches!(file.fields(), [only] if matches!(&*only.name, "column0" | "json"))
}

/// A CSV column past the last name in the header. Files of one layout have it only where it holds something.
fn is_unnamed(file: &dyn Source, column: usize) -> bool {
    (file as &dyn Any).downcast_ref::<CsvSource>().is_some_and(|csv| column >= csv.input.named_width)
}

impl Schema {
    /// Without `is_union`, the columns are the first file's, and every file must have them.
    pub fn of(members: &[&Member], format: Format, is_union: bool, paths: &PathColumns) -> Result<Self> {
        let mut files: Vec<&dyn Source> = members.iter().map(|member| &*member.file).collect();
        if !files.iter().all(|&file| is_blank(file)) {
            files.retain(|&file| !is_blank(file));
        }
        let (mut fields, mut positions) = (Vec::<Field>::new(), HashMap::new());
        let is_in_path =
            |name: &str| paths.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name));
        let mismatch = |lacking: &dyn Source, having: &dyn Source, name: &str| {
            error!(Binding, "{} has no column \"{name}\", which {} has", lacking.name(), having.name())
                .with_hint("Pass union_by_name = true to fill missing columns with NULLs.")
        };
        let mut is_optional = Vec::new();
        for (number, &file) in files.iter().enumerate() {
            let mut is_found = is_optional.clone();
            for (column, Field { name, .. }) in file.fields().iter().enumerate() {
                let seen = seen_type(file, column);
                match positions.get(&name.to_ascii_lowercase()) {
                    Some(&position) => {
                        is_found[position] = true;
                        let Field { data_type, .. }: &mut Field = &mut fields[position];
                        *data_type = merge(data_type, &seen, format, is_union).ok_or_else(|| {
                            error!(
                                Binding,
                                "column \"{name}\" is {seen} in {}, but {data_type} in the files before it",
                                file.name()
                            )
                            .with_hint("Pass union_by_name = true to read it as VARCHAR.")
                        })?;
                    }
                    None if number == 0 || is_union || is_unnamed(file, column) => {
                        is_optional.push(is_unnamed(file, column));
                        positions.insert(name.to_ascii_lowercase(), fields.len());
                        fields.push(Field::new(name, seen));
                    }
                    // As in DuckDB, a later file of a format with a schema may have more.
                    None if format == Format::Csv => return Err(mismatch(files[0], file, name)),
                    None => {}
                }
            }
            let mut missing = fields
                .iter()
                .zip(is_found)
                .filter(|(field, found)| !found && is_in_path(&field.name).is_none());
            if let Some((field, _)) = missing.next().filter(|_| !is_union) {
                return Err(mismatch(file, files[0], &field.name));
            }
        }
        for Field { data_type, .. } in &mut fields {
            *data_type = match format {
                Format::Json => filled(data_type),
                Format::Csv if *data_type == DataType::Null => DataType::Varchar,
                _ => data_type.clone(),
            }
        }
        let mut path_columns = vec![None; fields.len()];
        for (index, field) in paths.fields.iter().enumerate() {
            match fields.iter().position(|other| other.name.eq_ignore_ascii_case(&field.name)) {
                Some(position)
                    if index < paths.fields.len() - paths.partition_count
                        || path_columns[position].is_some() =>
                {
                    bail!(
                        Binding,
                        "there is a column \"{}\" already: pass another name, as in filename = 'source'",
                        field.name
                    )
                }
                Some(position) => (fields[position], path_columns[position]) = (field.clone(), Some(index)),
                None => {
                    fields.push(field.clone());
                    path_columns.push(Some(index));
                }
            }
        }
        Ok(Self { fields, path_columns })
    }
}

fn merge(left: &DataType, right: &DataType, format: Format, is_union: bool) -> Option<DataType> {
    use DataType::*;
    let merge = |left, right| merge(left, right, format, is_union);
    let is_point = |it: &DataType| matches!(it, Date | Timestamp | TimestampNs);
    let is_text = |it: &DataType| is_point(it) || matches!(it, Varchar | Time | Uuid | TimestampTz);
    let common = match (left, right) {
        _ if left == right => return Some(left.clone()),
        (Null, other) | (other, Null) => return Some(other.clone()),
        (Struct(none), map @ Map(_)) | (map @ Map(_), Struct(none)) if none.is_empty() => {
            return Some(map.clone());
        }
        (List(left), List(right)) => return merge(left, right).map(DataType::list),
        (Map(left), Map(right)) => {
            return Some(Map((merge(&left.0, &right.0)?, merge(&left.1, &right.1)?).into()));
        }
        (Struct(left), Struct(right)) => {
            let mut fields = left.to_vec();
            for field in right.iter() {
                match fields.iter_mut().find(|known| known.name.eq_ignore_ascii_case(&field.name)) {
                    Some(known) => {
                        known.data_type = self::merge(&known.data_type, &field.data_type, format, is_union)?
                    }
                    None => fields.push(field.clone()),
                }
            }
            return Some(Struct(fields.into()));
        }
        _ if left.is_numeric() && right.is_numeric() || is_point(left) && is_point(right) => {
            common_type(left, right)
        }
        _ if matches!(format, Format::Parquet | Format::Arrow) => common_type(left, right),
        _ => None,
    };
    common.or(match format {
        Format::Json if !is_text(left) || !is_text(right) => Some(Json),
        Format::Json | Format::Csv => Some(Varchar),
        _ => is_union.then_some(Varchar),
    })
}

/// The columns of a text file whose values would be respelt on their way to `schema`, as `1.50` is to `1.5`.
pub fn columns_to_keep_as_text(file: &dyn Source, format: Format, schema: &Schema) -> Vec<String> {
    fn respells(seen: &DataType, target: &DataType) -> bool {
        use DataType::*;
        match (seen, target) {
            (Date | Timestamp | TimestampTz | Time | Uuid, Varchar | Json) => true,
            (List(seen), List(target)) => respells(seen, target),
            (Map(seen), Map(target)) => respells(&seen.1, &target.1),
            (List(seen), Json) => respells(seen, target),
            (Map(seen), Json) => respells(&seen.1, target),
            (Struct(seen), Json) => seen.iter().any(|seen| respells(&seen.data_type, target)),
            (Struct(seen), Struct(targets)) => seen.iter().any(|seen| {
                targets.iter().any(|it| {
                    it.name.eq_ignore_ascii_case(&seen.name) && respells(&seen.data_type, &it.data_type)
                })
            }),
            _ => false,
        }
    }
    let is_respelt = |(column, field): &(usize, &Field)| {
        let target = schema.fields.iter().find(|target| target.name.eq_ignore_ascii_case(&field.name));
        target.filter(|target| target.data_type != field.data_type).is_some_and(|target| match format {
            Format::Csv => target.data_type == DataType::Varchar,
            Format::Json => respells(&seen_type(file, *column), &target.data_type),
            _ => false,
        })
    };
    file.fields().iter().enumerate().filter(is_respelt).map(|(_, field)| field.name.clone()).collect()
}
