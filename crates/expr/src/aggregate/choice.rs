//! The value from one row of each group: the first or last row in some order.

use bytemuck::{Pod, Zeroable};
use dunlin_vector::{Array, Block, Data, DataType, Pool, Reservation, Result, Vector, float_order};

use super::fold::Fold;
use super::kept::Kept;
use super::order::{Direction, has_number_words, key_bytes, key_words};
use super::slide::Sliding;
use super::{
    Accumulator, Aggregate, AggregateCall, Groups, Input, Method, Nulls, PLAIN, Signature, Slider, flat,
};

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        name: "first",
        aliases: &["arbitrary"],
        summary: "The first value, even if it is NULL.",
        example: ("first(s ORDER BY y DESC)", "d"),
        method: &Choice::First,
        nulls: Nulls::Kept,
        ..ORDERED
    },
    Aggregate {
        name: "last",
        summary: "The last value, even if it is NULL.",
        example: ("last(s ORDER BY y DESC)", "a"),
        method: &Choice::Last,
        nulls: Nulls::Kept,
        ..ORDERED
    },
    Aggregate {
        name: "any_value",
        summary: "The first value that is not NULL.",
        example: ("any_value(x ORDER BY y DESC)", "2"),
        method: &Choice::First,
        ..ORDERED
    },
    Aggregate {
        name: "arg_min",
        aliases: &["argmin", "min_by"],
        summary: "The value in the row with the least key.",
        example: ("arg_min(s, y)", "a"),
        method: &Choice::Least,
        ..BY_KEY
    },
    Aggregate {
        name: "arg_max",
        aliases: &["argmax", "max_by"],
        summary: "The value in the row with the greatest key.",
        example: ("arg_max(x, y)", "2"),
        method: &Choice::Greatest,
        ..BY_KEY
    },
    Aggregate {
        name: "arg_min_null",
        summary: "Like `arg_min`, but the value may be NULL.",
        example: ("arg_min_null(x, -y) IS NULL", "true"),
        method: &Choice::Least,
        nulls: Nulls::FirstKept,
        ..BY_KEY
    },
    Aggregate {
        name: "arg_max_null",
        summary: "Like `arg_max`, but the value may be NULL.",
        example: ("arg_max_null(x, y) IS NULL", "true"),
        method: &Choice::Greatest,
        nulls: Nulls::FirstKept,
        ..BY_KEY
    },
];

const ORDERED: Aggregate = Aggregate { is_ordered: true, ..PLAIN };
const BY_KEY: Aggregate = Aggregate { parameters: "value, key", signature: value_and_key, ..ORDERED };

fn value_and_key(arguments: &[DataType]) -> Signature {
    let [value, _] = arguments else { return None };
    Some((arguments.to_vec(), value.clone()))
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    First,
    Last,
    Least,
    Greatest,
}

impl Choice {
    /// For each argument after the first, the order in which the chosen row comes first.
    fn directions(self, call: &AggregateCall) -> Vec<Direction> {
        let own = Direction { descending: self == Self::Greatest, nulls_first: false };
        let own = matches!(self, Self::Least | Self::Greatest).then_some(own);
        let is_reversed = self == Self::Last;
        let written = call.order.iter().map(|key| Direction {
            descending: key.descending != is_reversed,
            nulls_first: key.nulls_first != is_reversed,
        });
        own.into_iter().chain(written).collect()
    }
}

impl Method for Choice {
    fn accumulator(&self, call: &AggregateCall, pool: &Pool) -> Box<dyn Accumulator> {
        let fits_word = |data_type: &DataType| {
            data_type.is_float() || data_type.integer_bounds().is_some_and(|(_, max)| max <= i64::MAX.into())
        };
        let keys = match &call.arguments[1..] {
            [] => Keys::None,
            [key] if fits_word(&key.data_type) => Keys::Number(Block::new(pool)),
            _ => Keys::Bytes(Block::new(pool), Reservation::new(pool)),
        };
        Box::new(Chooser {
            kept: call.arguments.iter().map(|argument| Kept::new(&argument.data_type, pool)).collect(),
            keys,
            directions: self.directions(call),
            takes_ties: *self == Self::Last,
        })
    }

    fn slider(&self, input: Input) -> Result<Slider> {
        pick_in_frames(&input, &input.arguments[1..], self.directions(&input.call), *self == Self::Last)
    }
}

/// `min` and `max` over frames.
pub(super) fn extreme_frames(input: Input, descending: bool) -> Result<Slider> {
    pick_in_frames(&input, &input.arguments, vec![Direction { descending, nulls_first: false }], false)
}

/// The row with the least key, and of those the least row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Least {
    pub key: i64,
    pub row: i64,
}

impl Fold for Least {
    const EMPTY: Self = Self { key: i64::MAX, row: i64::MAX };

    #[inline]
    fn absorb(&mut self, later: Self) {
        let is_less = (later.key < self.key) | (later.key == self.key) & (later.row < self.row);
        self.key = self.key.min(later.key);
        self.row = std::hint::select_unpredictable(is_less, later.row, self.row);
    }
}

impl Least {
    /// The values at the rows of `states`, which may be negated. An empty state gets any.
    pub fn pick(states: &[Self], values: &Array) -> Array {
        let last = values.len() as i64 - 1;
        values.gather(&states.iter().map(|state| state.row.abs().min(last) as u32).collect::<Vec<_>>())
    }
}

fn pick_in_frames(
    input: &Input,
    keys: &[Array],
    directions: Vec<Direction>,
    takes_ties: bool,
) -> Result<Slider> {
    // A number is its own word. Other keys are ranked among all the rows.
    let is_ranked = keys.len() > 1 || keys.first().is_some_and(|key| !has_number_words(key));
    let ranks = is_ranked.then(|| key_words(keys, &directions, &input.pool)).transpose()?;
    let (key, pool, sign) = (keys.first().cloned(), input.pool.clone(), if takes_ties { -1 } else { 1 });
    let singles = move |rows: std::ops::Range<usize>| {
        let of = |words: &[i64]| {
            Vec::from_iter(
                words.iter().zip(rows.clone()).map(|(&key, row)| Least { key, row: sign * row as i64 }),
            )
        };
        Ok(match (&ranks, &key) {
            (Some(ranks), _) => of(&ranks[rows.clone()]),
            (None, Some(key)) => of(&key_words(&[key.slice(rows.clone())], &directions, &pool)?),
            (None, None) => of(&vec![0; rows.len()]),
        })
    };
    let (mut sliding, values) =
        (Sliding::new(input.len, Box::new(singles), &input.pool)?, input.arguments[0].clone());
    Ok(Box::new(move |frames| Ok(sliding.states(frames)?.map(|states| Least::pick(&states, &values)))))
}

/// The state of a group is its chosen row, so states merge as rows do.
struct Chooser {
    /// One for each argument.
    kept: Vec<Kept>,
    keys: Keys,
    directions: Vec<Direction>,
    takes_ties: bool,
}

/// The key of each group's chosen row, in a form that is quick to compare.
enum Keys {
    None,
    /// Wider than the values, to leave room for NULL at either end.
    Number(Block<i128>),
    Bytes(Block<Option<Vec<u8>>>, Reservation),
}

impl Accumulator for Chooser {
    fn resize(&mut self, count: usize) -> Result<()> {
        self.kept.iter_mut().try_for_each(|kept| kept.resize(count))?;
        match &mut self.keys {
            Keys::None => Ok(()),
            Keys::Number(best) => best.resize(count, i128::MAX),
            Keys::Bytes(best, _) => best.resize(count, None),
        }
    }

    fn update(&mut self, groups: &Groups, arguments: &[Vector]) -> Result<()> {
        let (keys, takes_ties) = (flat(&arguments[1..]), self.takes_ties);
        let mut better = Vec::new();
        match &mut self.keys {
            Keys::None => return self.kept[0].offer(groups, &arguments[0], |is_new| is_new | takes_ties),
            Keys::Number(best) => {
                let words = number_keys(&keys[0], self.directions[0]);
                groups.scatter(best, words.into_iter().zip(0..), |best, (word, row)| {
                    if word < *best || takes_ties && word == *best {
                        *best = word;
                        better.push(row);
                    }
                });
            }
            Keys::Bytes(best, heap) => {
                let (keys, mut heap_bytes) = (key_bytes(&keys, &self.directions), heap.bytes());
                groups.scatter(best, keys.iter().zip(0..), |best, (key, row)| {
                    if best.as_deref().is_none_or(|best| key < best || takes_ties && key == best) {
                        let best = best.get_or_insert_default();
                        heap_bytes -= best.capacity();
                        key.clone_into(best);
                        heap_bytes += best.capacity();
                        better.push(row);
                    }
                });
                heap.resize(heap_bytes)?;
            }
        }
        let ids = dunlin_vector::gather(groups.ids, &better);
        let groups = Groups::new(&ids, groups.count);
        let mut columns = self.kept.iter_mut().zip(arguments);
        columns.try_for_each(|(kept, argument)| kept.offer(&groups, &argument.gather(&better), |_| true))
    }

    fn states(self: Box<Self>) -> Result<Vec<Array>> {
        self.kept.iter().map(Kept::values).collect()
    }

    fn finish(self: Box<Self>) -> Result<Array> {
        self.kept[0].values()
    }
}

fn number_keys(key: &Array, Direction { descending, nulls_first }: Direction) -> Vec<i128> {
    let flip = -i64::from(descending);
    let mut words: Vec<i128> = match &key.data {
        Data::Float(values) => values.iter().map(|&value| (float_order(value) ^ flip).into()).collect(),
        _ => key.integers().values::<i64>().iter().map(|value| (value ^ flip).into()).collect(),
    };
    let null = if nulls_first { i128::MIN } else { i128::MAX - 1 };
    if let Some(validity) = &key.validity {
        words
            .iter_mut()
            .zip(validity.iter())
            .filter(|(_, valid)| !**valid)
            .for_each(|(word, _)| *word = null);
    }
    words
}
