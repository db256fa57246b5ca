//! Structs, and maps, which are lists of key and value structs.

use std::sync::Arc;

use dunlin_vector::{Array, Data, DataType, Field, Lists, Result, Value, bail, error};

use super::Type::{Any, Boolean, List, Map, Struct};
use super::call::Row;
use super::entry::Parameters;
use super::lists::length;
use super::{Call, Overload, Scalar, Type, call};
use crate::kernel::nested::{Keyed, compacted};
use crate::kernel::spread;
use crate::program::constant_value;
use crate::{Expr, Operator};

const MAP: Parameters = &[("map", Map)];
const MAP_AND_KEY: Parameters = &[("map", Map), ("key", Any)];

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "row",
        aliases: &[],
        summary: "Makes a struct whose fields have no names. `{'a': 1}` and `struct_pack(a := 1)` give them names.",
        example: ("row(1, 'a')", "(1, a)"),
        overloads: &[Overload::new(&[("value", Any)], Struct, |call| {
            Array::valid(Data::Struct(call.arguments.iter().map(|member| spread(member, call.len)).collect()))
        })
        .refined(|row| {
            let fields =
                row.arguments.iter().map(|member| Field::new("", member.data_type.clone())).collect();
            Ok(Expr { data_type: DataType::Struct(fields), ..row })
        })
        .variadic()
        .seeing_nulls()
        .cheap()],
    },
    Scalar {
        name: "struct_extract",
        aliases: &[],
        summary: "One field, by a constant name or position, as `struct.field` gives.",
        example: ("struct_extract({'a': 1, 'b': 2}, 'b')", "2"),
        overloads: &[Overload::new(&[("struct", Struct), ("field", Any)], Any, |call| {
            call.arguments[0].members()[call.integers(1).get(0) as usize - 1].clone()
        })
        .refined(by_position)
        .cheap()],
    },
    Scalar {
        name: "map",
        aliases: &[],
        summary: "Makes a map, as `MAP {key: value}` does. Keys must be distinct and not NULL.",
        example: ("map(['a', 'b'], [1, 2])", "{a=1, b=2}"),
        overloads: &[
            Overload::fallible(&[("keys", List(&Any)), ("values", List(&Any))], Map, make_map).refined(
                |map| {
                    let [key, value] =
                        [0, 1].map(|index| map.arguments[index].data_type.element().expect("a list"));
                    Ok(Expr { data_type: DataType::Map(Arc::new((key, value))), ..map })
                },
            ),
            Overload::rewrite(&[], Map, |_| call("map", vec![call("list_value", Vec::new())?; 2])),
        ],
    },
    Scalar {
        name: "map_keys",
        aliases: &[],
        summary: "The keys, as a list.",
        example: ("map_keys(map(['a', 'b'], [1, 2]))", "[a, b]"),
        overloads: &[Overload::new(MAP, List(&Any), |call| member_lists(call, 0))
            .refined(|call| list_of(call, |entry| entry.0.clone()))],
    },
    Scalar {
        name: "map_values",
        aliases: &[],
        summary: "The values, as a list.",
        example: ("map_values(map(['a', 'b'], [1, 2]))", "[1, 2]"),
        overloads: &[Overload::new(MAP, List(&Any), |call| member_lists(call, 1))
            .refined(|call| list_of(call, |entry| entry.1.clone()))],
    },
    Scalar {
        name: "map_entries",
        aliases: &[],
        summary: "The entries, as a list of structs.",
        example: ("map_entries(map(['a'], [1]))", "[{'key': a, 'value': 1}]"),
        overloads: &[Overload::new(MAP, List(&Struct), |call| call.arguments[0].clone())
            .refined(|call| list_of(call, |entry| DataType::Map(entry.clone()).element().expect("a map")))],
    },
    Scalar {
        name: "cardinality",
        aliases: &[],
        summary: "Counts the entries.",
        example: ("cardinality(map(['a', 'b'], [1, 2]))", "2"),
        overloads: &[Overload::new(MAP, Type::UBigInt, length)],
    },
    Scalar {
        name: "map_contains",
        aliases: &[],
        summary: "Whether the map has the key.",
        example: ("map_contains(map(['a'], [1]), 'b')", "false"),
        overloads: &[Overload::rewrite(MAP_AND_KEY, Boolean, |arguments| {
            search_keys("list_contains", &arguments)
        })],
    },
    Scalar {
        name: "map_extract_value",
        aliases: &[],
        summary: "The value for a key, or NULL, as `map[key]` gives.",
        example: ("map(['a', 'b'], [1, 2])['b']", "2"),
        overloads: &[Overload::rewrite(MAP_AND_KEY, Any, |arguments| {
            call(
                "array_extract",
                vec![call("map_values", arguments[..1].to_vec())?, search_keys("list_position", &arguments)?],
            )
        })],
    },
    Scalar {
        name: "map_extract",
        aliases: &["element_at"],
        summary: "A list of the value for a key, or an empty list.",
        example: ("map_extract(map(['a'], [1]), 'a')", "[1]"),
        overloads: &[Overload::rewrite(MAP_AND_KEY, List(&Any), |arguments| {
            let candidates =
                vec![search_keys("list_position", &arguments)?, Expr::literal(0, DataType::Integer)];
            let position = Expr::new(Operator::Coalesce, candidates, DataType::Integer);
            call(
                "array_slice",
                vec![call("map_values", arguments[..1].to_vec())?, position.clone(), position],
            )
        })],
    },
];

/// A struct with named fields.
pub fn struct_pack(fields: Vec<(String, Expr)>) -> Result<Expr> {
    let mut seen = hashbrown::HashSet::new();
    if let Some((name, _)) = fields.iter().find(|(name, _)| !seen.insert(name.to_ascii_lowercase())) {
        bail!(Binding, "the struct has two fields named \"{name}\"");
    }
    let data_type = DataType::Struct(
        fields.iter().map(|(name, value)| Field::new(name, value.data_type.clone())).collect(),
    );
    Ok(Expr { data_type, ..call("row", fields.into_iter().map(|(_, value)| value).collect())? })
}

/// Replaces the field's name by its position, and gives the call the field's type.
fn by_position(mut extract: Expr) -> Result<Expr> {
    let DataType::Struct(fields) = extract.data_type else {
        return Ok(Expr::literal(Value::Null, DataType::Null));
    };
    let key = &extract.arguments[1];
    let index = match constant_value(key) {
        Some(Value::Integer(position)) if key.data_type.is_integer() => {
            (0..fields.len()).find(|&index| index as i128 + 1 == position)
        }
        Some(Value::String(name)) => {
            fields.iter().position(|field| field.name.as_bytes().eq_ignore_ascii_case(&name))
        }
        _ => bail!(Binding, "a struct's field must be given by a constant name or position"),
    };
    let index = index
        .ok_or_else(|| error!(Binding, "there is no field {key} in {}", extract.arguments[0].data_type))?;
    extract.arguments[1] = Expr::literal(index as i64 + 1, DataType::Integer);
    Ok(Expr { data_type: fields[index].data_type.clone(), ..extract })
}

fn make_map(call: &Call) -> Result<Array> {
    let [keys, values] =
        [0, 1].map(|index| spread(call.arguments[index], call.len).masked(call.validity.as_ref()));
    let (keys, values, mut seen) = (Keyed::new(&keys), compacted(&values), hashbrown::HashSet::new());
    call.try_map(|Row(row)| {
        let count = keys.lists.spans[row].len;
        if count != values.spans[row].len {
            bail!(Conversion, "a map needs as many values as keys");
        }
        seen.clear();
        seen.extend(keys.present(row).map(|key| keys.key(key)));
        if seen.len() < count as usize {
            bail!(Conversion, "the keys of a map must be distinct and not NULL");
        }
        Ok(true)
    })?;
    let entries = Data::Struct([&keys.lists, &values].map(|lists| Array::clone(&lists.elements)).into());
    Ok(Array::valid(Lists { spans: values.spans, elements: Arc::new(Array::valid(entries)) }))
}

fn member_lists(call: &Call, member: usize) -> Array {
    let Lists { spans, elements } = call.arguments[0].lists();
    Array::valid(Lists { spans: spans.clone(), elements: Arc::new(elements.members()[member].clone()) })
}

/// Types a call on a map as a list of `element(key and value types)`.
fn list_of(call: Expr, element: fn(&Arc<(DataType, DataType)>) -> DataType) -> Result<Expr> {
    Ok(match &call.arguments[0].data_type {
        DataType::Map(entry) => Expr { data_type: DataType::list(element(entry)), ..call },
        _ => Expr::literal(Value::Null, DataType::list(DataType::Null)),
    })
}

fn search_keys(function: &str, arguments: &[Expr]) -> Result<Expr> {
    call(function, vec![call("map_keys", arguments[..1].to_vec())?, arguments[1].clone()])
}
