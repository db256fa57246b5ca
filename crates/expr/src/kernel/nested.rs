//! Building lists out of the elements of others.

use std::sync::Arc;

use dunlin_vector::{Array, Lists, Span};

/// What works on list elements takes about this many at a time, so that its own memory does not grow with the lists.
pub const ELEMENTS_AT_ONCE: usize = crate::pace::STRETCH_ROWS / 2;

/// Lists whose elements are rows of `elements`: `choose(row, chosen)` appends those of each list.
pub fn gather_lists(elements: &Array, len: usize, mut choose: impl FnMut(usize, &mut Vec<u32>)) -> Lists {
    let mut chosen = Vec::new();
    let mut span = |row| {
        let start = chosen.len() as u32;
        choose(row, &mut chosen);
        Span { start, len: chosen.len() as u32 - start }
    };
    let spans = (0..len).map(&mut span).collect();
    Lists { spans, elements: Arc::new(elements.gather(&chosen)) }
}

pub fn element_rows(span: Span) -> std::ops::Range<u32> {
    span.start..span.start + span.len
}

/// The same lists over only the elements that a row which is not NULL uses, in order.
pub fn compacted(array: &Array) -> Lists {
    let lists = array.lists();
    gather_lists(&lists.elements, array.len(), |row, chosen| {
        if array.is_valid(row) {
            chosen.extend(element_rows(lists.spans[row]));
        }
    })
}
