//! Any aggregate over the elements of each list, with the list as its group.

use dunlin_vector::{Array, Batch, DataType, Pool, Result, bail};

use super::Type::{Any, List, Varchar};
use super::{Call, Overload, Scalar, call};
use crate::aggregate::{self, AggregateCall, Aggregator, Groups};
use crate::kernel::nested::{ELEMENTS_AT_ONCE, compacted};
use crate::program::{Program, constant_value};
use crate::{ColumnId, Expr};

pub const FUNCTIONS: &[Scalar] = &[Scalar {
    name: "list_aggregate",
    aliases: &["list_aggr", "array_aggregate", "array_aggr", "aggregate"],
    summary: "Runs the named aggregate over the elements, with any further constant arguments. `list_median(list)` and the like are short for it.",
    example: ("list_aggregate([1, NULL, 3], 'avg')", "2.0"),
    overloads: &[Overload::fallible(&[("list", List(&Any)), ("name", Varchar), ("argument", Any)], Any, run)
        .refined(|mut call| {
            for argument in &mut call.arguments[1..] {
                let Some(value) = constant_value(argument) else {
                    bail!(Binding, "the arguments of list_aggregate after the list must be constants");
                };
                *argument = Expr::literal(value, argument.data_type.clone());
            }
            Ok(Expr { data_type: bind(&call.data_type, call.arguments[1..].to_vec())?.data_type, ..call })
        })
        .optional(1)
        .variadic()],
}];

/// Binds `list_median` and the like.
pub fn shorthand(name: &str, mut arguments: Vec<Expr>) -> Result<Option<Expr>> {
    let name = name.strip_prefix("list_").filter(|name| aggregate::exists(name) && arguments.len() == 1);
    name.map(|name| {
        arguments.push(Expr::literal(name, DataType::Varchar));
        call("list_aggregate", arguments)
    })
    .transpose()
}

/// `constants` are the aggregate's name and its further arguments.
fn bind(list: &DataType, mut constants: Vec<Expr>) -> Result<AggregateCall> {
    let name =
        std::mem::replace(&mut constants[0], Expr::column(ColumnId(0), list.element().expect("a list")));
    aggregate::bind(
        &name.as_literal().and_then(|name| name.as_text()).unwrap_or("").to_ascii_lowercase(),
        constants,
    )
}

fn run(call: &Call) -> Result<Array> {
    let mut memo = call.memo();
    let (aggregate, inputs) = memo.get("", "", || {
        let constant =
            |(array, data_type): (&&Array, &DataType)| Expr::literal(array.value(0), data_type.clone());
        let aggregate =
            bind(&call.types[0], call.arguments.iter().zip(call.types).skip(1).map(constant).collect())?;
        let inputs: Vec<Expr> = aggregate.arguments.iter().chain(&aggregate.filter).cloned().collect();
        Ok((aggregate, Program::compile(&inputs, &[ColumnId(0)])?))
    })?;
    let (list, pool) = (call.arguments[0], Pool::unlimited());
    let (mut parts, mut start, mut elements) = (Vec::new(), 0, 0);
    for (row, span) in list.lists().spans.iter().enumerate() {
        elements += span.len as usize;
        if elements >= ELEMENTS_AT_ONCE && row + 1 < list.len() {
            parts.push(of_each(&list.slice(start..row + 1), aggregate, inputs, &pool)?.retained(&pool)?);
            (start, elements) = (row + 1, 0);
        }
    }
    let last = of_each(&list.slice(start..list.len()), aggregate, inputs, &pool)?;
    if parts.is_empty() {
        Ok(last)
    } else {
        Array::concat(&Vec::from_iter(parts.iter().chain([&last])), &pool)
    }
}

fn of_each(list: &Array, aggregate: &AggregateCall, inputs: &mut Program, pool: &Pool) -> Result<Array> {
    // An aggregator expects rows in every group but the last, so the empty lists share that one.
    let lists = compacted(list);
    let count = lists.spans.iter().filter(|span| span.len > 0).count() as u32;
    let (mut ids, mut groups, mut next) = (Vec::with_capacity(lists.elements.len()), Vec::new(), 0);
    for span in lists.spans.iter() {
        groups.push(if span.len > 0 { next } else { count });
        ids.extend(std::iter::repeat_n(next, span.len as usize));
        next += span.len.min(1);
    }
    let mut aggregator = Aggregator::new(aggregate, pool);
    let elements = Batch::new(vec![Array::clone(&lists.elements).into()], ids.len());
    for (batch, ids) in elements.chunks(dunlin_vector::BATCH_ROWS).zip(ids.chunks(dunlin_vector::BATCH_ROWS))
    {
        let mut arguments = inputs.run(&batch)?;
        let filter = arguments.split_off(aggregate.arguments.len()).pop();
        aggregator.update(&Groups::new(ids, ids[ids.len() - 1] as usize + 1), &arguments, filter.as_ref())?;
    }
    Ok(aggregator.finish(count as usize + 1)?.gather(&groups))
}
