//! Structs and maps that are made from others.

use std::sync::Arc;

use dunlin_vector::{Array, DataType, Lists, Result, Value, bail};

use super::Type::{Any, Boolean, List, Map, Struct, Varchar};
use super::{Call, Overload, Scalar, call, struct_pack};
use crate::kernel::nested::Keyed;
use crate::kernel::nested::{element_rows, gather_lists};
use crate::program::{Lambda, LambdaKind};
use crate::{ColumnId, Expr, Operator, coercion};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "struct_concat",
        aliases: &[],
        summary: "A struct with the fields of all. `struct_insert(struct, name := value)` adds fields, and `struct_update` also replaces them.",
        example: ("struct_concat({'a': 1}, {'b': 2})", "{'a': 1, 'b': 2}"),
        overloads: &[Overload::rewrite(&[("struct", Struct)], Struct, |structs| {
            let fields = structs.iter().map(struct_members).collect::<Result<Vec<_>>>()?.concat();
            match fields.iter().all(|(name, _)| name.is_empty()) {
                true => call("row", fields.into_iter().map(|(_, value)| value).collect()),
                false => struct_pack(fields),
            }
        })
        .variadic()],
    },
    Scalar {
        name: "struct_keys",
        aliases: &[],
        summary: "The names of the fields.",
        example: ("struct_keys({'a': 1, 'b': 2})", "[a, b]"),
        overloads: &[Overload::rewrite(&[("struct", Struct)], List(&Varchar), |mut arguments| {
            let names = struct_members(&arguments[0])?.iter().map(|(name, _)| name.as_str().into()).collect();
            let [null, names] = [Value::Null, Value::List(names)]
                .map(|it| Expr::literal(it, DataType::list(DataType::Varchar)));
            Ok(Expr::new(
                Operator::Case,
                vec![arguments.remove(0).is_null(), null, names],
                DataType::list(DataType::Varchar),
            ))
        })],
    },
    Scalar {
        name: "map_from_entries",
        aliases: &[],
        summary: "A map from a list of structs of a key and a value.",
        example: ("map_from_entries([('a', 1), ('b', 2)])", "{a=1, b=2}"),
        overloads: &[Overload::rewrite(&[("entries", List(&Struct))], Map, |entries| {
            let entry = Expr::column(ColumnId(0), entries[0].data_type.element().unwrap_or(DataType::Null));
            let list = |(_, member)| {
                Lambda::call(LambdaKind::Transform, entries.clone(), &[ColumnId(0), ColumnId(1)], member)
            };
            match struct_members(&entry)? {
                members if members.len() == 2 => call("map", members.into_iter().map(list).collect()),
                _ => bail!(Binding, "map_from_entries takes structs of two fields"),
            }
        })],
    },
    Scalar {
        name: "map_concat",
        aliases: &[],
        summary: "The entries of all maps that are not NULL. For a repeated key, the last value counts.",
        example: ("map_concat(MAP {'a': 1, 'b': 2}, MAP {'a': 3})", "{a=3, b=2}"),
        overloads: &[Overload::fallible(&[("map", Map)], Map, concat)
            .refined(|call| {
                let arguments = coercion::unify(call.arguments)?;
                match arguments[0].data_type.clone() {
                    DataType::Null => super::arithmetic::first(arguments),
                    data_type => Ok(Expr { data_type, arguments, ..call }),
                }
            })
            .variadic()
            .seeing_nulls()],
    },
    Scalar {
        name: "map_contains_value",
        aliases: &[],
        summary: "Whether some key has the value.",
        example: ("map_contains_value(MAP {'a': 1}, 1)", "true"),
        overloads: &[Overload::rewrite(&[("map", Map), ("value", Any)], Boolean, |mut arguments| {
            call("list_contains", vec![call("map_values", vec![arguments.remove(0)])?, arguments.remove(0)])
        })],
    },
    Scalar {
        name: "map_contains_entry",
        aliases: &[],
        summary: "Whether the key has the value.",
        example: ("map_contains_entry(MAP {'a': 1}, 'a', 2)", "false"),
        overloads: &[Overload::rewrite(
            &[("map", Map), ("key", Any), ("value", Any)],
            Boolean,
            |mut arguments| {
                let entries = call("map_entries", vec![arguments.remove(0)])?;
                let names = ["key", "value"].map(String::from);
                call("list_contains", vec![entries, struct_pack(names.into_iter().zip(arguments).collect())?])
            },
        )],
    },
];

/// Each field of a struct, with its name.
pub fn struct_members(value: &Expr) -> Result<Vec<(String, Expr)>> {
    let DataType::Struct(fields) = &value.data_type else {
        bail!(Binding, "expected a struct, not {}", value.data_type)
    };
    let member = |position: i64| {
        call("struct_extract", vec![value.clone(), Expr::literal(position, DataType::BigInt)])
    };
    fields.iter().zip(1..).map(|(field, position)| Ok((field.name.clone(), member(position)?))).collect()
}

fn concat(call: &Call) -> Result<Array> {
    let all = super::lists::concat(call)?;
    let Lists { spans, elements } = all.lists();
    let keys = Keyed::new(&Array::valid(Lists {
        spans: spans.clone(),
        elements: Arc::new(elements.members()[0].clone()),
    }));
    let mut places = hashbrown::HashMap::new();
    let merged = gather_lists(elements, call.len, |row, chosen| {
        places.clear();
        for entry in element_rows(spans[row]) {
            match *places.entry(keys.key(entry)).or_insert(chosen.len()) {
                place if place < chosen.len() => chosen[place] = entry,
                _ => chosen.push(entry),
            }
        }
    });
    let has_map =
        |row| call.arguments.iter().any(|map| map.is_valid(crate::kernel::operand_row(map.len(), row)));
    Ok(Array::new(merged, Some((0..call.len).map(has_map).collect())))
}
