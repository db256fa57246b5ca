//! Sort keys as a series of 64-bit words per row, and a stable sort that looks at a row's next word only
//! while it is tied.
//!
//! Numbers are packed by their ranges, several to a word. Text gives seven bytes per word, with a last byte
//! that tells how many there are, or that more follow.

use std::collections::BTreeMap;

use dunlin_expr::pace;
use dunlin_vector::{Array, Batch, Data, Integers, Pool, Range, Result, Strings, Vector};

use crate::key::{bits_for, null_flags, ordered_integers, pack};

type Run = std::ops::Range<usize>;

const TEXT_BYTES_PER_WORD: usize = 7;
/// A dictionary up to this size is sorted once, and its rows by their entry's rank.
const MAX_RANKED_ENTRIES: usize = 1 << 16;
/// Wider digits take fewer passes, but their counts must stay in the fastest cache.
const DIGIT_BITS: u32 = 11;
/// For fewer rows, clearing and adding up those counts costs more than comparing does.
const MIN_RADIX_ROWS: usize = 1024;

#[derive(Clone, Copy)]
pub struct SortColumn {
    pub column: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Default)]
pub struct SortKeys {
    parts: Vec<Part>,
}

#[derive(Clone)]
enum Part {
    Numbers { fields: Vec<Field>, bits: u32 },
    Text { array: Array, descending: bool },
}

#[derive(Clone)]
struct Field {
    values: Integers,
    range: Range,
    descending: bool,
}

/// Which word of the key decides next.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Depth {
    part: usize,
    offset: usize,
}

impl SortKeys {
    pub fn new(batch: &Batch, columns: &[SortColumn]) -> Self {
        let mut keys = Self::default();
        for key in columns {
            let column = &batch.columns[key.column];
            let column = ranked(column).unwrap_or_else(|| column.clone()).into_flat();
            for (conversion, descending) in Conversion::all(&column, key) {
                keys.add(conversion.apply(&column), descending);
            }
        }
        keys
    }

    /// The keys for the first `count` columns, and those for all, of any number of rows.
    pub async fn with_leading(
        batch: &Batch,
        columns: &[SortColumn],
        count: usize,
        pool: &Pool,
    ) -> Result<(Self, Self)> {
        let (mut leading, mut keys) = (Self::default(), Self::default());
        for (index, key) in columns.iter().enumerate() {
            let column = &batch.columns[key.column];
            let column = pace::flat(ranked(column).as_ref().unwrap_or(column), pool).await?;
            for (conversion, descending) in Conversion::all(&column, key) {
                let part = |rows| Ok(conversion.apply(&column.slice(rows)));
                let array = match conversion {
                    Conversion::None => column.clone(),
                    Conversion::Bytes => {
                        pace::joined(column.len(), pool, &|rows| part(rows)?.retained(pool)).await?
                    }
                    _ => pace::joined(column.len(), pool, &part).await?,
                };
                keys.add(array, descending);
            }
            if index + 1 == count {
                leading = keys.clone();
            }
        }
        Ok((leading, keys))
    }

    /// Where to go on with rows that the `leading` keys have sorted down to `depth`.
    pub fn resume(&self, leading: &Self, depth: Option<Depth>) -> Option<Depth> {
        // A last word of numbers may have had more packed into it since.
        let is_shared = matches!(leading.parts.last(), Some(Part::Numbers { .. }));
        let part = leading.parts.len() - usize::from(is_shared);
        depth.or((part < self.parts.len()).then_some(Depth { part, offset: 0 }))
    }

    /// Takes what a [`Conversion`] gave.
    fn add(&mut self, array: Array, descending: bool) {
        let Data::Integer(values) = array.data else {
            return self.parts.push(Part::Text { array, descending });
        };
        let range = values.range().expect("wider values come in halves");
        let (field, field_bits) = (Field { values, range, descending }, bits_for(range.span()));
        match self.parts.last_mut() {
            _ if field_bits == 0 => {}
            Some(Part::Numbers { fields, bits }) if *bits + field_bits <= u64::BITS => {
                fields.push(field);
                *bits += field_bits;
            }
            _ => self.parts.push(Part::Numbers { fields: vec![field], bits: field_bits }),
        }
    }

    /// Where sorting starts, or `None` if all rows are tied.
    pub fn top(&self) -> Option<Depth> {
        (!self.parts.is_empty()).then(Depth::default)
    }

    /// What decides between rows that share `word` at `depth`, or `None` if nothing does.
    pub fn below(&self, depth: Depth, word: u64) -> Option<Depth> {
        if let Part::Text { descending, .. } = self.parts[depth.part]
            && usize::from(if descending { !word } else { word } as u8) > TEXT_BYTES_PER_WORD
        {
            return Some(Depth { offset: depth.offset + TEXT_BYTES_PER_WORD, ..depth });
        }
        (depth.part + 1 < self.parts.len()).then_some(Depth { part: depth.part + 1, offset: 0 })
    }

    pub fn words(&self, depth: Depth, rows: &[u32]) -> Vec<u64> {
        let (mut words, inverted) = match &self.parts[depth.part] {
            Part::Numbers { fields, bits } => {
                let (mut words, mut shift, mut inverted) = (vec![0; rows.len()], *bits, 0);
                for Field { values, range, descending } in fields {
                    shift -= bits_for(range.span());
                    pack(&mut words, &values.gather(rows), range.min, shift);
                    inverted |=
                        if *descending { u64::MAX >> range.span().leading_zeros() << shift } else { 0 };
                }
                (words, inverted)
            }
            Part::Text { array, descending } => {
                let strings = array.strings();
                let word = |row: usize| {
                    if array.is_valid(row) { text_word(&strings.get(row)[depth.offset..]) } else { 0 }
                };
                (rows.iter().map(|&row| word(row as usize)).collect(), if *descending { u64::MAX } else { 0 })
            }
        };
        words.iter_mut().for_each(|word| *word ^= inverted);
        words
    }

    /// Sorts `rows`, which are tied above `depth`. Rows that are tied throughout keep their order.
    pub fn sort(&self, rows: &mut [u32], depth: Option<Depth>) {
        // All runs of ties at one depth are taken together, since most are only a few rows long.
        let mut pending: BTreeMap<Depth, Vec<Run>> = BTreeMap::new();
        pending.extend(
            depth
                .filter(|_| rows.len() > 1)
                .map(|depth| (depth, Vec::from([Run { start: 0, end: rows.len() }]))),
        );
        let mut entries = Vec::new();
        while let Some((depth, runs)) = pending.pop_first() {
            let tied_rows: Vec<u32> = runs.iter().flat_map(|run| &rows[run.clone()]).copied().collect();
            let words = self.words(depth, &tied_rows);
            let mut taken = 0;
            for run in runs {
                let (unsorted, words) = (&tied_rows[taken..][..run.len()], &words[taken..][..run.len()]);
                taken += run.len();
                let (position_bits, is_whole) = sort_words(words, &mut entries);
                let position = |entry: u64| (entry & ((1 << position_bits) - 1)) as usize;
                rows[run.clone()]
                    .iter_mut()
                    .zip(&entries)
                    .for_each(|(row, &entry)| *row = unsorted[position(entry)]);
                let mut start = run.start;
                for tied in entries.chunk_by(|left, right| (left ^ right) >> position_bits == 0) {
                    if tied.len() > 1
                        && let Some(next) =
                            if is_whole { self.below(depth, words[position(tied[0])]) } else { Some(depth) }
                    {
                        pending.entry(next).or_default().push(start..start + tied.len());
                    }
                    start += tied.len();
                }
            }
        }
    }
}

/// Makes a column, or any slice of it, into text or into integers of up to 64 bits that sort as it does.
#[derive(Clone, Copy)]
enum Conversion {
    None,
    NullFlags,
    Number,
    UpperHalf,
    LowerHalf,
    Bytes,
}

impl Conversion {
    /// Those that a key needs, in order, and whether each is sorted descending.
    fn all(column: &Array, key: &SortColumn) -> Vec<(Self, bool)> {
        let has_nulls = column.null_count() > 0;
        let values: &[Self] = match &column.data {
            Data::Integer(values) if values.range().is_none() => &[Self::UpperHalf, Self::LowerHalf],
            Data::Integer(_) if !has_nulls => &[Self::None],
            Data::Integer(_) | Data::Float(_) => &[Self::Number],
            Data::String(_) => &[Self::None],
            _ => &[Self::Bytes],
        };
        let flags = has_nulls.then_some((Self::NullFlags, key.nulls_first));
        flags.into_iter().chain(values.iter().map(|&conversion| (conversion, key.descending))).collect()
    }

    fn apply(self, column: &Array) -> Array {
        let half = |half: fn(&i128) -> i64| {
            Integers::new(Vec::from_iter(ordered_integers(column).values::<i128>().iter().map(half)))
        };
        Array::valid(match self {
            Self::None => return column.clone(),
            Self::Bytes => return column.ordered_bytes(),
            Self::NullFlags => null_flags(column).unwrap_or_else(|| Integers::new(vec![0_i8; column.len()])),
            Self::Number => ordered_integers(column),
            Self::UpperHalf => half(|value| (value >> 64) as i64),
            Self::LowerHalf => half(|value| *value as i64 ^ i64::MIN),
        })
    }
}

/// Fills `entries` with each word's top bits above its position, sorted. Gives the bits that positions take,
/// and whether the words were compared whole.
fn sort_words(words: &[u64], entries: &mut Vec<u64>) -> (u32, bool) {
    let varying_bits = bits_for(words.iter().fold(0, |differing, word| differing | (word ^ words[0])));
    let position_bits = bits_for(words.len() as u64 - 1);
    let dropped_bits = (varying_bits + position_bits).saturating_sub(u64::BITS);
    entries.clear();
    entries.extend((0..).zip(words).map(|(position, word)| word >> dropped_bits << position_bits | position));
    if entries.len() < MIN_RADIX_ROWS {
        entries.sort_unstable();
    } else if !entries.is_sorted() {
        radix_sort(entries, position_bits, varying_bits - dropped_bits);
    }
    (position_bits, dropped_bits == 0)
}

/// Sorts by counting on the top two digits of the `key_bits` above the positions, and then the few that still tie.
fn radix_sort(entries: &mut Vec<u64>, position_bits: u32, key_bits: u32) {
    let digits = key_bits.div_ceil(DIGIT_BITS).min(2);
    let lowest = position_bits + key_bits.saturating_sub(digits * DIGIT_BITS);
    let mut spare = vec![0; entries.len()];
    for shift in (0..digits).map(|digit| lowest + digit * DIGIT_BITS) {
        let digit = |entry: u64| (entry >> shift) as usize % (1 << DIGIT_BITS);
        let (mut next, mut start) = ([0_u32; 1 << DIGIT_BITS], 0);
        entries.iter().for_each(|&entry| next[digit(entry)] += 1);
        next.iter_mut().for_each(|next| start += std::mem::replace(next, start));
        for &entry in entries.iter() {
            spare[next[digit(entry)] as usize] = entry;
            next[digit(entry)] += 1;
        }
        std::mem::swap(entries, &mut spare);
    }
    if lowest > position_bits {
        let tied = entries.chunk_by_mut(|left, right| (left ^ right) >> lowest == 0);
        tied.filter(|tied| tied.len() > 1).for_each(<[u64]>::sort_unstable);
    }
}

fn text_word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk::<8>() {
        Some(first) => u64::from_be_bytes(*first) & !0xff | 8,
        None => (0..)
            .zip(bytes)
            .fold(bytes.len() as u64, |word, (index, &byte)| word | u64::from(byte) << (56 - 8 * index)),
    }
}

/// Each row's rank among the entries, if it is a small dictionary of strings.
fn ranked(vector: &Vector) -> Option<Vector> {
    let Vector::Dictionary { codes, entries } = vector else { return None };
    let strings: &Strings = if let Data::String(strings) = &entries.data { strings } else { return None };
    if entries.len() > MAX_RANKED_ENTRIES.min(codes.len() / 2) {
        return None;
    }
    let mut order: Vec<usize> = (0..strings.len()).collect();
    order.sort_unstable_by_key(|&entry| strings.get(entry));
    let mut ranks = vec![0; order.len()];
    for (rank, equal) in (0..).zip(order.chunk_by(|&left, &right| strings.get(left) == strings.get(right))) {
        equal.iter().for_each(|&entry| ranks[entry] = rank);
    }
    let ranks = Array::new(Integers::new::<i32>(ranks).narrowed(), entries.validity.clone());
    Some(Vector::Dictionary { codes: codes.clone(), entries: ranks.into() })
}
