//! Casts to lists, maps and structs: element by element, or from their text.

use std::sync::Arc;

use dunlin_vector::{Array, Data, DataType, Field, Lists, Result, Span, StringsBuilder, Value};

use crate::kernel::nested::compacted;
use crate::text::{split_list, split_nested};

/// For each target field, the source field that fills it. Fields go by name, or by position when either struct has
/// no names. `None` if the structs have nothing in common.
pub fn member_sources(source: &[Field], target: &[Field]) -> Option<Vec<Option<usize>>> {
    if source[0].name.is_empty() || target[0].name.is_empty() {
        return (source.len() == target.len()).then(|| (0..source.len()).map(Some).collect());
    }
    let named =
        |target: &Field| source.iter().position(|source| source.name.eq_ignore_ascii_case(&target.name));
    Some(target.iter().map(named).collect::<Vec<_>>()).filter(|sources| sources.iter().any(Option::is_some))
}

/// Converts what a nested value holds.
type Convert<'a> = &'a dyn Fn(&Array, &DataType, &DataType) -> Result<Array>;

pub(super) fn cast(array: &Array, source: &DataType, target: &DataType, convert: Convert) -> Result<Array> {
    match (source, target) {
        (DataType::Varchar, DataType::List(_)) => convert(&lists_of_texts(array), &of_texts(target), target),
        (DataType::Varchar, _) => {
            let split =
                |row| array.is_valid(row).then(|| split_nested(array.strings().get(row), target)).flatten();
            let items: Vec<Value> = (0..array.len()).map(|row| split(row).unwrap_or(Value::Null)).collect();
            let shape = of_texts(target);
            convert(&Array::from_values(&shape, &items), &shape, target)
        }
        (DataType::Struct(source), DataType::Struct(target)) => {
            let sources = member_sources(source, target).expect("the cast exists");
            let member = |(index, target): (Option<usize>, &Field)| match index {
                None => Ok(Array::nulls(&target.data_type, array.len())),
                Some(index) => {
                    let member = array.members()[index].clone().masked(array.validity.as_ref());
                    convert(&member, &source[index].data_type, &target.data_type)
                }
            };
            Ok(Array::valid(Data::Struct(
                sources.into_iter().zip(target.iter()).map(member).collect::<Result<_>>()?,
            )))
        }
        _ => {
            let [source, target] = [source, target].map(|list| list.element().expect("the cast exists"));
            let Lists { spans, elements } = compacted(array);
            Ok(Array::valid(Lists { spans, elements: Arc::new(convert(&elements, &source, &target)?) }))
        }
    }
}

/// NULL where a text is not a list.
fn lists_of_texts(array: &Array) -> Array {
    let (mut texts, mut present) = (StringsBuilder::default(), Vec::new());
    let (mut spans, mut validity) = (Vec::new(), Vec::new());
    for (row, text) in array.strings().iter().enumerate() {
        let start = present.len() as u32;
        let push = |element: Option<&[u8]>| {
            texts.push(element.unwrap_or_default());
            present.push(element.is_some());
        };
        validity.push(array.is_valid(row) && split_list(text, push));
        spans.push(Span { start, len: present.len() as u32 - start });
    }
    let elements = Arc::new(Array::new(texts.finish(), Some(present.into())));
    Array::new(Lists { spans: spans.into(), elements }, Some(validity.into()))
}

/// A nested type with VARCHAR in place of everything inside it.
fn of_texts(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| Field::new(&field.name, DataType::Varchar)).collect())
        }
        DataType::Map(_) => DataType::Map(Arc::new((DataType::Varchar, DataType::Varchar))),
        _ => DataType::list(DataType::Varchar),
    }
}
