//! Expressions that run a program of their own: over the elements of lists, or to catch its errors.
//!
//! The body sees the elements of many of a batch's lists as one batch, so it is as vectorised as any expression.
//! Its columns are numbered from 0: first its parameters, then the outer columns that it uses, which are the
//! last arguments of the expression that holds it. No plan rewrite therefore needs to look inside a body.

use std::sync::Arc;

use dunlin_vector::{
    Appender, Array, Batch, DataType, ErrorKind, Integers, Lists, Pool, Result, Span, Vector, bail,
};

use super::Program;
use crate::function::{State, make_room_for_elements};
use crate::kernel::boolean::rows_holding;
use crate::kernel::nested::ELEMENTS_AT_ONCE;
use crate::kernel::spread;
use crate::{ColumnId, Expr, Operator};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LambdaKind {
    /// Takes a list. The parameters are an element and its position.
    Transform,
    Filter,
    /// Takes a list. The parameters are the result so far, an element and its position.
    Reduce,
    /// Takes a list and the value to start from.
    Fold,
    /// Has no parameters, and gives NULL where the body fails.
    Try,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Lambda {
    pub kind: LambdaKind,
    pub body: Expr,
    column_count: u32,
}

impl Lambda {
    /// `parameters` are the columns that stand for them in `body`.
    pub fn call(kind: LambdaKind, mut arguments: Vec<Expr>, parameters: &[ColumnId], mut body: Expr) -> Expr {
        let data_type = match kind {
            LambdaKind::Transform => DataType::list(body.data_type.clone()),
            LambdaKind::Filter => arguments[0].data_type.clone(),
            _ => body.data_type.clone(),
        };
        let mut columns = parameters.to_vec();
        body.rewrite(&mut |node| {
            let Some(id) = node.as_column() else { return };
            let index = columns.iter().position(|&known| known == id).unwrap_or_else(|| {
                columns.push(id);
                arguments.push(node.clone());
                columns.len() - 1
            });
            node.operator = Operator::Column(ColumnId(index as u32));
        });
        let lambda = Self { kind, body, column_count: columns.len() as u32 };
        Expr::new(Operator::Lambda(Arc::new(lambda)), arguments, data_type)
    }

    pub(super) fn apply(
        &self,
        operands: &[&Array],
        types: &[DataType],
        len: usize,
        state: &mut State,
    ) -> Result<Array> {
        let inputs = || (0..self.column_count).map(ColumnId).collect::<Vec<_>>();
        let program =
            state.get_or_insert_with(|| Program::compile(std::slice::from_ref(&self.body), &inputs()));
        let mut body = Body { program: program.as_mut().map_err(|error| error.clone())?, lambda: self };
        if self.kind == LambdaKind::Try {
            return body.attempt(operands, &(0..len as u32).collect::<Vec<_>>());
        }
        let list = spread(operands[0], len);
        let spans = list.lists().spans.iter().enumerate();
        let count = spans.map(|(row, span)| u64::from(list.is_valid(row)) * u64::from(span.len)).sum();
        make_room_for_elements(count)?;
        let own = |(row, &span): (usize, &Span)| if list.is_valid(row) { span } else { Span::default() };
        let spans = list.lists().spans.iter().enumerate().map(own).collect();
        let lists = Lists { spans, elements: list.lists().elements.clone() };
        let results = match self.kind {
            LambdaKind::Reduce => {
                if (0..len).any(|row| list.is_valid(row) && lists.spans[row].len == 0) {
                    bail!(Conversion, "list_reduce needs a value to start from when a list is empty");
                }
                let element = types[0].element().expect("a list");
                if count == 0 {
                    return Ok(Array::nulls(&self.body.data_type, len));
                }
                // A NULL list borrows another's first element, so that only values in use are cast.
                let filled = lists.spans.iter().find(|span| span.len > 0).expect("there are elements");
                let firsts =
                    lists.spans.iter().map(|span| if span.len > 0 { span.start } else { filled.start });
                let firsts: Vec<u32> = firsts.collect();
                let firsts = crate::cast::cast(
                    &lists.elements.gather(&firsts),
                    &element,
                    &self.body.data_type,
                    false,
                )?;
                body.fold(&lists, firsts, 1, &operands[1..])?
            }
            LambdaKind::Fold => body.fold(&lists, spread(operands[1], len), 0, &operands[2..])?,
            _ => body.each_element(&lists, count as usize, &operands[1..])?,
        };
        Ok(results.masked(list.validity.as_ref()))
    }
}

struct Body<'a> {
    program: &'a mut Program,
    lambda: &'a Lambda,
}

impl Body<'_> {
    /// Runs once for each of `rows`, which say where the outer columns are read.
    fn run(&mut self, mut columns: Vec<Vector>, outer: &[&Array], rows: &[u32]) -> Result<Array> {
        columns.extend(outer.iter().map(|&column| match column.len() {
            1 => Vector::Constant { value: Arc::new(column.clone()), len: rows.len() },
            _ => column.gather(rows).into(),
        }));
        Ok(self.program.run(&Batch::new(columns, rows.len()))?.remove(0).into_flat())
    }

    fn each_element(&mut self, lists: &Lists, count: usize, outer: &[&Array]) -> Result<Array> {
        let Lists { spans, elements } = lists;
        let (pool, is_filter) = (Pool::unlimited(), self.lambda.kind == LambdaKind::Filter);
        let mut lens = Vec::from_iter(spans.iter().map(|span| span.len));
        let (mut row, mut taken, mut joined) = (0, 0, None);
        let results = loop {
            let room = count.min(ELEMENTS_AT_ONCE);
            let (mut rows, mut positions, mut picked) =
                (Vec::with_capacity(room), Vec::with_capacity(room), Vec::with_capacity(room));
            while let Some(span) = spans.get(row) {
                let end = span.len.min(taken + (room - rows.len()) as u32);
                rows.extend(std::iter::repeat_n(row as u32, (end - taken) as usize));
                positions.extend(taken as i32 + 1..end as i32 + 1);
                picked.extend(span.start + taken..span.start + end);
                taken = end;
                if taken < span.len {
                    break;
                }
                (row, taken) = (row + 1, 0);
            }
            let (values, positions) =
                (elements.gather(&picked), Array::valid(Integers::new::<i32>(positions)));
            let mut results = self.run(vec![values.clone().into(), positions.into()], outer, &rows)?;
            if is_filter {
                let passes = rows_holding(&results, true);
                rows.iter()
                    .zip(passes.iter())
                    .for_each(|(&row, &passes)| lens[row as usize] -= u32::from(!passes));
                results = values.gather(&dunlin_vector::positions(&passes));
            }
            if count == room {
                break results;
            }
            let all = match &mut joined {
                Some(all) => all,
                None => joined.insert(Appender::new(&[&results], if is_filter { 0 } else { count }, &pool)?),
            };
            all.push(&results)?;
            if let Some(all) = joined.take_if(|_| row == spans.len()) {
                break all.finish();
            }
        };
        let mut end = 0;
        let spans = lens.into_iter().map(|len| {
            end += len;
            Span { start: end - len, len }
        });
        Ok(Array::valid(Lists { spans: spans.collect(), elements: Arc::new(results) }))
    }

    /// Takes one step through all lists at a time. With the longest first, those that go on are a prefix.
    fn fold(&mut self, lists: &Lists, initial: Array, first: u32, outer: &[&Array]) -> Result<Array> {
        let span = |row: u32| -> Span { lists.spans[row as usize] };
        let mut rows: Vec<u32> = (0..lists.spans.len() as u32).collect();
        rows.sort_unstable_by_key(|&row| std::cmp::Reverse(span(row).len));
        let (mut so_far, mut finished) = (initial.gather(&rows), Vec::new());
        for step in first.. {
            let going = &rows[..rows.partition_point(|&row| span(row).len > step)];
            finished.extend((going.len() < so_far.len()).then(|| so_far.slice(going.len()..so_far.len())));
            if going.is_empty() {
                break;
            }
            let elements =
                lists.elements.gather(&going.iter().map(|&row| span(row).start + step).collect::<Vec<_>>());
            let position = Vector::constant(&DataType::BigInt, &i64::from(step + 1).into(), going.len());
            so_far =
                self.run(vec![so_far.slice(0..going.len()).into(), elements.into(), position], outer, going)?;
        }
        let mut places = vec![0; rows.len()];
        rows.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        Ok(Array::concat(&finished.iter().rev().collect::<Vec<_>>(), &Pool::unlimited())?.gather(&places))
    }

    /// Halves the rows until each one that fails is alone.
    fn attempt(&mut self, outer: &[&Array], rows: &[u32]) -> Result<Array> {
        match self.run(Vec::new(), outer, rows) {
            Err(error) if error.kind() == ErrorKind::Conversion && rows.len() > 1 => {
                let (first, second) = rows.split_at(rows.len() / 2);
                Array::concat(
                    &[&self.attempt(outer, first)?, &self.attempt(outer, second)?],
                    &Pool::unlimited(),
                )
            }
            Err(error) if error.kind() == ErrorKind::Conversion => {
                Ok(Array::nulls(&self.lambda.body.data_type, 1))
            }
            outcome => outcome,
        }
    }
}
