//! Functions of how often each value occurs. The state is a count for each group and distinct value.

use std::sync::Arc;

use dunlin_vector::hash::hash_vector;
use dunlin_vector::{
    Array, Block, Buffer, Data, DataType, Integers, Pool, Reservation, Result, Vector, View, same_bytes,
};
use hashbrown::HashTable;

use super::choice::Least;
use super::collect::{Collection, Finish, unpack};
use super::frames::{regroup, sizes};
use super::lists::{TOP_VALUES, top};
use super::multiset::Counted;
use super::order::Direction;
use super::{Accumulator, Aggregate, AggregateCall, Groups, Input, Method, Nulls, PLAIN, Slider, same_type};

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        name: "mode",
        summary: "The most frequent value, or one of them. In a group that is ordered by the value, the first of them.",
        example: ("mode(x)", "2"),
        method: &Tallied(mode, mode_frames),
        ..PLAIN
    },
    Aggregate {
        name: "approx_top_k",
        summary: "The n most frequent values, as a list. The counts behind it are exact.",
        example: ("approx_top_k(x, 1)", "[2]"),
        method: &Tallied(|call, counts| top(call, counts, true), regroup),
        ..TOP_VALUES
    },
    Aggregate {
        name: "histogram",
        summary: "A map from each value to its count, in ascending order.",
        example: ("histogram(x)", "{1=1, 2=2}"),
        signature: |arguments| {
            let (types, value) = same_type(arguments)?;
            Some((types, DataType::Map(Arc::new((value, DataType::UBigInt)))))
        },
        method: &Tallied(histogram, regroup),
        ..PLAIN
    },
    Aggregate {
        name: "entropy",
        summary: "The entropy of the values' frequencies, in bits.",
        example: ("entropy(s)", "2.0"),
        signature: |arguments| Some((same_type(arguments)?.0, DataType::Double)),
        method: &Tallied(entropy, entropy_frames),
        nulls: Nulls::SkippedFromZero,
        ..PLAIN
    },
];

/// The first function gets a column of values and one of counts.
struct Tallied(Finish, fn(Input) -> Result<Slider>);

impl Method for Tallied {
    fn accumulator(&self, call: &AggregateCall, pool: &Pool) -> Box<dyn Accumulator> {
        let data_type = &call.arguments[0].data_type;
        let is_narrow = data_type.integer_bounds().is_some_and(|(_, max)| max <= i64::MAX.into());
        Box::new(Tally {
            table: HashTable::new(),
            table_memory: Reservation::new(pool),
            ids: Block::new(pool),
            counts: Block::new(pool),
            bytes: Block::new(pool),
            values: vec![Array::nulls(data_type, 0)],
            is_hash_exact: is_narrow || data_type.is_float(),
            group_count: 0,
            call: call.clone(),
            finish: self.0,
        })
    }

    fn slider(&self, input: Input) -> Result<Slider> {
        self.1(input)
    }
}

struct Entry {
    /// Of the group and the value.
    hash: u64,
    group: u32,
    /// Among the ids, counts and values.
    index: u32,
    /// Within `bytes`.
    key: std::ops::Range<u32>,
}

struct Tally {
    table: HashTable<Entry>,
    table_memory: Reservation,
    ids: Block<u32>,
    counts: Block<i64>,
    bytes: Block<u8>,
    values: Vec<Array>,
    /// Within a group, different numbers of up to 64 bits have different hashes, and so need no bytes.
    is_hash_exact: bool,
    group_count: usize,
    call: AggregateCall,
    finish: Finish,
}

impl Tally {
    fn add(&mut self, ids: &[u32], values: &Vector, weights: Option<&[i64]>) -> Result<()> {
        let mut hashes: Vec<u64> = ids.iter().map(|&id| dunlin_vector::hash::hash_word(id.into())).collect();
        hash_vector(values, &mut hashes);
        let keys = (!self.is_hash_exact).then(|| match values.flat().into_owned() {
            Array { data: Data::String(strings), .. } => strings,
            other => other.ordered_bytes().strings().clone(),
        });
        // The table picks slots by the low bits and tags by the high ones, of only 32 in wasm.
        let spread = |hash: u64| hash ^ hash >> 32;
        if self.table.capacity() - self.table.len() < ids.len() {
            // A table is under half full when it has just grown.
            self.table_memory
                .resize((self.table.len() + ids.len()).saturating_mul(3 * size_of::<Entry>()))?;
            self.table.reserve(ids.len(), |entry| spread(entry.hash));
        }
        let mut new_rows = Vec::new();
        for (row, (&group, &hash)) in ids.iter().zip(&hashes).enumerate() {
            let key = keys.as_ref().map_or(&[][..], |keys| keys.get(row));
            let is_same = |entry: &Entry| {
                (entry.hash, entry.group) == (hash, group)
                    && is_same_key(&self.bytes[entry.key.start as usize..entry.key.end as usize], key)
            };
            let weight = weights.map_or(1, |weights| weights[row]);
            if let Some(entry) = self.table.find(spread(hash), is_same) {
                self.counts[entry.index as usize] += weight;
                continue;
            }
            let (index, start) = (self.ids.len() as u32, self.bytes.len() as u32);
            self.ids.push(group)?;
            self.counts.push(weight)?;
            self.bytes.extend_from_slice(key)?;
            let entry = Entry { hash, group, index, key: start..self.bytes.len() as u32 };
            self.table.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
            new_rows.push(row as u32);
        }
        if !new_rows.is_empty() {
            self.values.push(values.gather(&new_rows).flat().retained(self.ids.pool())?);
        }
        Ok(())
    }

    fn into_collection(self) -> Result<Collection> {
        let values = Array::concat(&self.values.iter().collect::<Vec<_>>(), self.ids.pool())?;
        let counts = Array::valid(Integers::new(self.counts.freeze()));
        Collection::new(vec![values, counts], self.ids, self.group_count)
    }
}

impl Accumulator for Tally {
    fn resize(&mut self, count: usize) -> Result<()> {
        self.group_count = count;
        Ok(())
    }

    fn update(&mut self, groups: &Groups, arguments: &[Vector]) -> Result<()> {
        self.add(groups.ids, &arguments[0], None)
    }

    fn merge(&mut self, groups: &Groups, states: &[Vector]) -> Result<()> {
        let (ids, columns) = unpack(groups, &states[0]);
        self.add(&ids, &columns[0].clone().into(), Some(&columns[1].integers().values()))
    }

    fn states(self: Box<Self>) -> Result<Vec<Array>> {
        self.into_collection()?.into_states()
    }

    fn finish(self: Box<Self>) -> Result<Array> {
        let (call, finish) = (self.call.clone(), self.finish);
        self.into_collection()?.finish(&call, finish)
    }
}

/// With a constant, a tie goes to the greatest value if that is true, and else to the least.
fn mode(call: &AggregateCall, mut tally: Collection) -> Result<Array> {
    let order =
        call.constant.as_ref().map(|it| Direction { descending: *it == true.into(), nulls_first: false });
    let counts = tally.columns.remove(1);
    let (rows, counts) = (tally.sorted_rows(order.as_slice())?, counts.integers().values::<i64>());
    let mut commonest = Block::new(tally.pool());
    commonest.extend(tally.spans.iter().map(|span| {
        rows[span.rows()].iter().copied().min_by_key(|&row| -counts[row as usize]).unwrap_or(0)
    }))?;
    tally.columns[0].gather(&commonest).retained(tally.pool())
}

fn mode_frames(input: Input) -> Result<Slider> {
    let (mut counted, limit) = (Counted::new(&input)?, if input.call.distinct { 1 } else { u32::MAX });
    let leaf = move |row: u32, count: u32| Least { key: -i64::from(count.min(limit)), row: row.into() };
    Ok(Box::new(move |frames| {
        Ok(Some(Least::pick(&counted.states(frames, true, leaf), &input.arguments[0])))
    }))
}

fn histogram(_: &AggregateCall, mut tally: Collection) -> Result<Array> {
    let entries = Array::valid(Data::Struct(tally.columns.clone().into()));
    tally.columns.truncate(1);
    tally.lists(&entries, tally.sorted_rows(&[Direction::default()])?, u32::MAX)
}

fn entropy(_: &AggregateCall, tally: Collection) -> Result<Array> {
    let mut counts = Block::new(tally.pool());
    counts.extend_from_slice(&tally.columns[1].integers().values::<i64>())?;
    let counts = tally.arranged(counts)?;
    let mut bits = Block::new(tally.pool());
    bits.extend(tally.spans.iter().map(|span| {
        let total = counts[span.rows()].iter().sum::<i64>() as f64;
        let shares = counts[span.rows()].iter().map(|&count| count as f64 / total);
        shares.fold(0.0, |bits, share| bits - share * share.log2())
    }))?;
    Ok(Array::valid(bits.freeze()))
}

fn entropy_frames(input: Input) -> Result<Slider> {
    if input.call.distinct {
        let mut counts = super::sum_frames::count_distinct(input)?;
        return Ok(Box::new(move |frames| {
            let bits = |&count: &i32| f64::from(count.max(1)).log2();
            let all = |counts: Array| counts.integers().values().iter().map(bits).collect::<Buffer<f64>>();
            Ok(counts(frames)?.map(all).map(Array::valid))
        }));
    }
    let mut counted = Counted::new(&input)?;
    let weighted = |count: u32| f64::from(count) * f64::from(count.max(1)).log2();
    Ok(Box::new(move |frames| {
        let sums = counted.states(frames, true, |_, count| weighted(count));
        let bits = |(sum, size): (f64, u32)| (weighted(size) - sum) / f64::from(size.max(1));
        Ok(Some(Array::valid(sums.into_iter().zip(sizes(frames)).map(bits).collect::<Buffer<f64>>())))
    }))
}

#[inline]
fn is_same_key(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len()
        && if left.len() > View::MAX_INLINE {
            same_bytes(left, right)
        } else {
            left.iter().zip(right).all(|(left, right)| left == right)
        }
}
