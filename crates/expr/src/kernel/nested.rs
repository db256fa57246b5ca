//! Building lists out of the elements of others, and comparing their elements.

use std::sync::Arc;

use dunlin_vector::{Array, Buffer, Data, Lists, Span, Strings, float_order};

use super::at;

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
    let first = lists.spans.iter().find(|span| span.len > 0).map_or(0, |span| span.start);
    let (mut count, mut is_one_run) = (0_u32, true);
    let place = |(row, span): (usize, &Span)| {
        let start = count;
        is_one_run &= (span.len == 0) | (span.start == first.wrapping_add(start)) & array.is_valid(row);
        count = start.wrapping_add(span.len);
        Span { start, len: span.len }
    };
    let spans = lists.spans.iter().enumerate().map(place).collect();
    if is_one_run {
        return Lists {
            spans,
            elements: Arc::new(lists.elements.slice(Span { start: first, len: count }.rows())),
        };
    }
    gather_lists(&lists.elements, array.len(), |row, chosen| {
        if array.is_valid(row) {
            chosen.extend(element_rows(lists.spans[row]));
        }
    })
}

/// Compares as a value does with others of its type, and is greatest for NULL.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key<'a> {
    Number(i128),
    Bytes(&'a [u8]),
    Null,
}

/// The key of each value of an array.
pub struct Keys {
    values: KeyValues,
    validity: Option<Buffer<bool>>,
}

enum KeyValues {
    Words(Vec<i64>),
    Wide(Vec<i128>),
    Bytes(Strings),
}

impl Keys {
    pub fn new(array: &Array) -> Self {
        let values = match &array.data {
            Data::Integer(values) if values.range().is_some() => {
                KeyValues::Words(values.values().into_owned())
            }
            Data::Integer(values) => KeyValues::Wide(values.values().into_owned()),
            Data::Float(values) => KeyValues::Words(values.iter().map(|&it| float_order(it)).collect()),
            Data::String(values) => KeyValues::Bytes(values.clone()),
            _ => KeyValues::Bytes(array.ordered_bytes().strings().clone()),
        };
        Self { values, validity: array.validity.clone().filter(|validity| validity.contains(&false)) }
    }

    /// All the keys, if they are numbers of 64 bits.
    pub fn words(&self) -> Option<&[i64]> {
        if let (KeyValues::Words(words), None) = (&self.values, &self.validity) { Some(words) } else { None }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Key<'_> {
        match &self.values {
            _ if self.validity.as_ref().is_some_and(|validity| !validity[row]) => Key::Null,
            KeyValues::Words(words) => Key::Number(words[row].into()),
            KeyValues::Wide(numbers) => Key::Number(numbers[row]),
            KeyValues::Bytes(strings) => Key::Bytes(strings.get(row)),
        }
    }
}

/// Lists, with a key for each element.
pub struct Keyed {
    pub lists: Lists,
    pub keys: Keys,
}

impl Keyed {
    pub fn new(array: &Array) -> Self {
        let lists = compacted(array);
        Self { keys: Keys::new(&lists.elements), lists }
    }

    #[inline(always)]
    pub fn key(&self, element: u32) -> Key<'_> {
        self.keys.get(element as usize)
    }

    /// Those of a row's list.
    #[inline]
    pub fn keys_at(&self, row: usize) -> impl Iterator<Item = Key<'_>> {
        element_rows(at(&self.lists.spans, row)).map(|element| self.key(element))
    }

    /// The elements of a row's list that are not NULL.
    #[inline]
    pub fn present(&self, row: usize) -> impl Iterator<Item = u32> {
        element_rows(at(&self.lists.spans, row))
            .filter(|&element| self.lists.elements.is_valid(element as usize))
    }
}
