//! Values of any type as 64-bit words that sort alike, so that what ranks, picks or sorts them is written once.

use dunlin_vector::{
    Array, Block, Buffer, Data, Integer, Integers, Pool, Result, Strings, StringsBuilder, float_from_order,
    float_order,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

/// A word for each row of an array, and the way back from words to values.
pub struct Scale {
    pub words: Block<i64>,
    pub legend: Legend,
}

pub enum Legend {
    Integer,
    Float,
    /// Words are ranks, and this has the value of each.
    Ranked(Array),
}

impl Scale {
    /// NULL sorts last.
    pub fn new(values: &Array, pool: &Pool) -> Result<Self> {
        if let Some(words) = number_words(values, pool)? {
            let legend = if matches!(values.data, Data::Float(_)) { Legend::Float } else { Legend::Integer };
            return Ok(Self { words, legend });
        }
        let (words, examples) = ranks(std::slice::from_ref(values), &[Direction::default()], pool)?;
        Ok(Self { words, legend: Legend::Ranked(Array::concat(&[&values.gather(&examples)], pool)?) })
    }

    pub fn dense(&self) -> Result<(Block<u32>, Block<i64>)> {
        dense(&self.words, self.words.pool())
    }
}

impl Legend {
    pub fn values(&self, words: Vec<i64>) -> Array {
        match self {
            Self::Integer => Array::valid(Integers::new(words)),
            Self::Float => Array::valid(words.into_iter().map(float_from_order).collect::<Buffer<f64>>()),
            Self::Ranked(values) => values.gather(&words.iter().map(|&word| word as u32).collect::<Vec<_>>()),
        }
    }

    /// For a type that is stored as an integer.
    pub fn integer(&self, word: i64) -> i128 {
        if let Self::Ranked(values) = self { values.integers().get(word as usize) } else { word.into() }
    }

    /// For a number: its stored value.
    pub fn float(&self, word: i64) -> f64 {
        match self {
            Self::Integer => word as f64,
            Self::Float => float_from_order(word),
            Self::Ranked(_) => self.integer(word) as f64,
        }
    }
}

/// Whether the values are numbers that fit a word and are never NULL.
pub fn has_number_words(values: &Array) -> bool {
    let fits = match &values.data {
        Data::Integer(integers) => integers.range().is_some(),
        other => matches!(other, Data::Float(_)),
    };
    fits && values.null_count() == 0
}

fn number_words(values: &Array, pool: &Pool) -> Result<Option<Block<i64>>> {
    let mut words = Block::new(pool);
    match &values.data {
        _ if !has_number_words(values) => return Ok(None),
        Data::Float(floats) => words.extend(floats.iter().map(|&value| float_order(value)))?,
        _ => i64::append(values.integers(), words.reserve(values.len())?),
    }
    Ok(Some(words))
}

/// Words that ascend in the order of one or more keys.
pub fn key_words(keys: &[Array], directions: &[Direction], pool: &Pool) -> Result<Block<i64>> {
    if let [key] = keys
        && let Some(mut words) = number_words(key, pool)?
    {
        if directions[0].descending {
            words.iter_mut().for_each(|word| *word = !*word);
        }
        return Ok(words);
    }
    Ok(ranks(keys, directions, pool)?.0)
}

/// Strings that ascend in the order of one or more keys.
pub fn key_bytes(keys: &[Array], directions: &[Direction]) -> Strings {
    let parts: Vec<Array> = keys.iter().map(Array::ordered_bytes).collect();
    let mut joined = StringsBuilder::with_capacity(keys[0].len());
    for row in 0..keys[0].len() {
        joined.push_with(|bytes| {
            for (part, direction) in parts.iter().zip(directions) {
                bytes.push(u8::from(part.is_valid(row) == direction.nulls_first));
                // No encoding is the start of another, so inverting the bytes reverses the order.
                let flip = if direction.descending { u8::MAX } else { 0 };
                bytes.extend(part.strings().get(row).iter().map(|byte| byte ^ flip));
            }
        });
    }
    joined.finish()
}

/// A string's first eight bytes. Of two strings, the one that sorts later never has the lesser word.
pub fn prefix_word(bytes: &[u8]) -> i64 {
    let short =
        || (0..).zip(bytes).fold(0, |word, (index, &byte)| word | i64::from(byte) << (56 - 8 * index));
    bytes.first_chunk().map_or_else(short, |&first| i64::from_be_bytes(first)) ^ i64::MIN
}

/// Each row's rank among the distinct keys, and a row for each rank.
fn ranks(keys: &[Array], directions: &[Direction], pool: &Pool) -> Result<(Block<i64>, Block<u32>)> {
    /// A generous figure for what [`key_bytes`] takes, per byte of the keys and per row.
    const ENCODING_OVERHEAD: (usize, usize) = (2, 32);
    let len = keys[0].len();
    let size = |key: &Array| {
        ENCODING_OVERHEAD.0.saturating_mul(key.byte_size()).saturating_add(len * ENCODING_OVERHEAD.1)
    };
    let _scratch = pool.reserve(keys.iter().map(size).fold(0, usize::saturating_add))?;
    let strings = match keys {
        [key @ Array { data: Data::String(strings), .. }]
            if !directions[0].descending && key.null_count() == 0 =>
        {
            strings.clone()
        }
        _ => key_bytes(keys, directions),
    };
    let mut words = Block::new(pool);
    words.extend(strings.iter().map(prefix_word))?;
    let mut rows = sorted_rows(&words, pool)?;
    let bytes = |row: &u32| strings.get(*row as usize);
    for tied in rows.chunk_by_mut(|&left, &right| words[left as usize] == words[right as usize]) {
        tied.sort_unstable_by_key(bytes);
    }
    let mut examples = Block::new(pool);
    for equal in rows.chunk_by(|left, right| bytes(left) == bytes(right)) {
        equal.iter().for_each(|&row| words[row as usize] = examples.len() as i64);
        examples.push(equal[0])?;
    }
    Ok((words, examples))
}

/// A small code for each word, and the word of each code, ascending. Some codes may be unused.
pub fn dense(words: &[i64], pool: &Pool) -> Result<(Block<u32>, Block<i64>)> {
    let (mut codes, mut distinct) = (Block::new(pool), Block::new(pool));
    let range = dunlin_vector::Range::of(words).expect("words have 64 bits");
    if range.span() < words.len() as u64 {
        codes.extend(words.iter().map(|word| (word - range.min) as u32))?;
        distinct.extend((0..range.span() as u32 + 1).map(|code| range.min + i64::from(code)))?;
        return Ok((codes, distinct));
    }
    codes.resize(words.len(), 0)?;
    for &row in sorted_rows(words, pool)?.iter() {
        if distinct.last() != Some(&words[row as usize]) {
            distinct.push(words[row as usize])?;
        }
        codes[row as usize] = distinct.len() as u32 - 1;
    }
    Ok((codes, distinct))
}

fn sorted_rows(words: &[i64], pool: &Pool) -> Result<Block<u32>> {
    let mut rows = Block::new(pool);
    rows.extend(0..words.len() as u32)?;
    sort_rows(&mut rows, words, &mut Block::new(pool))?;
    Ok(rows)
}

/// Sorts by word, and then by row. Both go into one integer, and what that cannot tell apart is sorted again.
pub fn sort_rows(rows: &mut [u32], words: &[i64], scratch: &mut Block<u64>) -> Result<()> {
    if rows.len() < 2 {
        return Ok(());
    }
    let all = rows.iter().map(|&row| words[row as usize]);
    let (min, max) = all.fold((i64::MAX, i64::MIN), |(min, max), word| (min.min(word), max.max(word)));
    let row_bits = u64::BITS - (words.len() as u64).leading_zeros();
    let dropped = row_bits.saturating_sub(max.abs_diff(min).leading_zeros());
    let top = |row: u32| words[row as usize].abs_diff(min) >> dropped;
    scratch.truncate(0);
    scratch.extend(rows.iter().map(|&row| top(row) << row_bits | u64::from(row)))?;
    scratch.sort_unstable();
    rows.iter_mut()
        .zip(scratch.iter())
        .for_each(|(row, entry)| *row = (entry & ((1 << row_bits) - 1)) as u32);
    if dropped > 0 {
        for tied in rows.chunk_by_mut(|&left, &right| top(left) == top(right)).filter(|tied| tied.len() > 1) {
            sort_rows(tied, words, scratch)?;
        }
    }
    Ok(())
}
