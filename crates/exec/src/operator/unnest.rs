//! Gives a row for each position in a row's lists, a batch at a time however long the lists are.

use dunlin_expr::program::Program;
use dunlin_vector::{Array, Batch, Buffer, DataType, ErrorKind, Integers, Result, Span, Vector, gather};

use super::pick;
use crate::Context;
use crate::pipeline::{Describe, Stage, Transform};
use crate::report::{Fact, Node};

/// A guess, for choosing how many workers to use.
const TYPICAL_LENGTH: f64 = 10.0;

/// The output has the `kept` columns of the input, an element of each list, and the position from 1.
#[derive(Clone)]
pub struct Unnest {
    pub lists: Program,
    pub element_types: Vec<DataType>,
    pub kept: Vec<usize>,
    /// Whether a row with no elements gives one row of NULLs.
    pub keeps_empty: bool,
}

impl Describe for Unnest {
    fn describe(&self) -> Node {
        Node::new("Unnest").with("program", Fact::steps(&[&self.lists]))
    }
}

impl Transform for Unnest {
    fn stage(&self, context: &Context) -> Box<dyn Stage> {
        Box::new(UnnestStage {
            plan: self.clone(),
            batch_rows: context.batch_rows,
            waiting: Vec::new(),
            current: None,
        })
    }

    fn expansion(&self) -> f64 {
        TYPICAL_LENGTH
    }
}

struct UnnestStage {
    plan: Unnest,
    batch_rows: usize,
    /// Parts of the input, last first.
    waiting: Vec<Batch>,
    current: Option<Cursor>,
}

struct Cursor {
    input: Batch,
    lists: Vec<Array>,
    /// The longest list of each row.
    lengths: Vec<u32>,
    row: usize,
    offset: u32,
}

/// A NULL list counts as empty.
fn spans_of(list: &Array) -> Buffer<Span> {
    let spans = &list.lists().spans;
    let Some(validity) = &list.validity else { return spans.clone() };
    spans
        .iter()
        .zip(&**validity)
        .map(|(&span, &is_valid)| if is_valid { span } else { Span::default() })
        .collect()
}

impl Stage for UnnestStage {
    fn push(&mut self, input: Batch) -> Result<Batch> {
        self.waiting.push(input);
        Ok(self.resume()?.unwrap_or_default())
    }

    fn resume(&mut self) -> Result<Option<Batch>> {
        if let Some(cursor) = self.current.as_mut().filter(|cursor| cursor.row < cursor.input.len) {
            return Ok(Some(cursor.next_batch(&self.plan, self.batch_rows)));
        }
        self.current = None;
        let Some(input) = self.waiting.pop() else { return Ok(None) };
        match self.plan.lists.run(&input) {
            // The lists of a whole batch may be more than one call can make.
            Err(error) if error.kind() == ErrorKind::Limit && input.len > 1 => {
                self.waiting.extend([input.slice(input.len / 2..input.len), input.slice(0..input.len / 2)]);
            }
            lists => {
                let lists: Vec<Array> = lists?.into_iter().map(Vector::into_flat).collect();
                let mut lengths = vec![0; input.len];
                for list in &lists {
                    let spans = spans_of(list);
                    lengths
                        .iter_mut()
                        .zip(&*spans)
                        .for_each(|(longest, span)| *longest = span.len.max(*longest));
                }
                self.current = Some(Cursor { lengths, input, lists, row: 0, offset: 0 });
            }
        }
        Ok(Some(Batch::default()))
    }
}

impl Cursor {
    fn next_batch(&mut self, plan: &Unnest, batch_rows: usize) -> Batch {
        let (rows, offsets) = self.next_places(batch_rows, plan.keeps_empty);
        let mut columns: Vec<Vector> = pick(&self.input, &plan.kept, Some(&rows)).collect();
        for (list, data_type) in self.lists.iter().zip(&plan.element_types) {
            columns.push(elements(list, data_type, &rows, &offsets).into());
        }
        let positions: Vec<i32> = offsets.iter().map(|&offset| offset as i32 + 1).collect();
        let validity =
            plan.keeps_empty.then(|| rows.iter().map(|&row| self.lengths[row as usize] > 0).collect());
        columns.push(Array::new(Integers::new::<i32>(positions), validity).into());
        Batch::new(columns, rows.len())
    }

    /// The next rows of the input, and offsets in their lists.
    fn next_places(&mut self, limit: usize, keeps_empty: bool) -> (Vec<u32>, Vec<u32>) {
        // Most lists are short, and take one step. What it writes past a list's end, the next overwrites.
        const STEP: usize = 4;
        let (mut rows, mut offsets) = (vec![0; limit + STEP], vec![0; limit + STEP]);
        let (mut row, mut offset, mut count) = (self.row, self.offset, 0);
        while row < self.lengths.len() && count < limit {
            let length = self.lengths[row].max(keeps_empty.into());
            rows[count..count + STEP].copy_from_slice(&[row as u32; STEP]);
            offsets[count..count + STEP].copy_from_slice(&[offset, offset + 1, offset + 2, offset + 3]);
            let taken = (length - offset).min(STEP.min(limit - count) as u32);
            count += taken as usize;
            (row, offset) = if offset + taken == length { (row + 1, 0) } else { (row, offset + taken) };
        }
        (self.row, self.offset) = (row, offset);
        rows.truncate(count);
        offsets.truncate(count);
        (rows, offsets)
    }
}

/// The elements at `offsets` in the lists of `rows`, and NULL past the end of a list.
fn elements(list: &Array, data_type: &DataType, rows: &[u32], offsets: &[u32]) -> Array {
    let elements = &list.lists().elements;
    if elements.is_empty() {
        return Array::nulls(data_type, rows.len());
    }
    let spans = gather(&spans_of(list), rows);
    let places = || spans.iter().zip(offsets);
    let mut is_whole = true;
    let row = |(span, &offset): (&Span, &u32)| {
        is_whole &= offset < span.len;
        if offset < span.len { span.start + offset } else { 0 }
    };
    let found = elements.gather(&places().map(row).collect::<Vec<_>>());
    found.masked((!is_whole).then(|| places().map(|(span, &offset)| offset < span.len).collect()).as_ref())
}
