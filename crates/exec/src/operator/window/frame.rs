//! Works out each row's frame as positions in the run.

use dunlin_expr::pace::{flat, in_stretches};
use dunlin_expr::window::{Bound, Exclusion, Frame, Unit};
use dunlin_vector::{
    Array, Batch, Block, Buffer, Data, Integer, Integers, Pool, Result, Span, Vector, Width, bail,
    float_order,
};

use super::Operand;
use super::layout::{Layout, Places};
use crate::operator::sort_keys::SortColumn;

pub struct Framer {
    unit: Unit,
    /// The start and the end.
    edges: [Edge; 2],
    exclusion: Exclusion,
}

enum Edge {
    Unbounded,
    CurrentRow,
    Offset { distances: Vector, follows: bool },
    Value(Search),
}

impl Framer {
    /// `order` is the first key of ORDER BY.
    pub async fn new(
        frame: &Frame<Operand>,
        run: &Batch,
        order: Option<&SortColumn>,
        pool: &Pool,
    ) -> Result<Self> {
        let mut edges = [Edge::Unbounded, Edge::Unbounded];
        for (edge, bound) in edges.iter_mut().zip([&frame.start, &frame.end]) {
            *edge = match *bound {
                Bound::Unbounded => Edge::Unbounded,
                Bound::CurrentRow => Edge::CurrentRow,
                Bound::Offset { ref distance, follows } => {
                    Edge::Offset { distances: distance.of(run), follows }
                }
                Bound::Value { ref key, ref limit, follows } => {
                    let order = *order.expect("the binder asks for a key");
                    let (keys, limits) = (flat(&key.of(run), pool).await?, flat(&limit.of(run), pool).await?);
                    Edge::Value(Search::new(&keys, &limits, follows, order, pool).await?)
                }
            };
        }
        Ok(Self { unit: frame.unit, edges, exclusion: frame.exclusion })
    }

    pub fn frames(&self, places: &Places, layout: &Layout) -> Result<Vec<Vec<Span>>> {
        let (starts, ends) = (self.edge(false, places, layout)?, self.edge(true, places, layout)?);
        let piece = |starts: &[u32], ends: &[u32]| -> Vec<Span> {
            starts
                .iter()
                .zip(ends)
                .map(|(&start, &end)| Span { start, len: end.saturating_sub(start) })
                .collect()
        };
        if self.exclusion == Exclusion::NoOthers {
            return Ok(vec![piece(&starts, &ends)]);
        }
        let current = |is_end, unit| current_row(unit, is_end, places, layout);
        let from =
            |rows: Vec<u32>| Vec::from_iter(rows.iter().zip(&starts).map(|(&row, &start)| row.max(start)));
        let to = |rows: Vec<u32>| Vec::from_iter(rows.iter().zip(&ends).map(|(&row, &end)| row.min(end)));
        let excluded = if self.exclusion == Exclusion::CurrentRow { Unit::Rows } else { Unit::Groups };
        let mut pieces =
            vec![piece(&starts, &to(current(false, excluded))), piece(&from(current(true, excluded)), &ends)];
        if self.exclusion == Exclusion::Ties {
            pieces.insert(1, piece(&from(current(false, Unit::Rows)), &to(current(true, Unit::Rows))));
        }
        Ok(pieces)
    }

    /// The first row of each frame, or the row after its last.
    fn edge(&self, is_end: bool, places: &Places, layout: &Layout) -> Result<Vec<u32>> {
        let (distances, follows) = match &self.edges[usize::from(is_end)] {
            Edge::Unbounded if is_end => return Ok(places.partition_ends.clone()),
            Edge::Unbounded => return Ok(places.partition_starts.clone()),
            Edge::CurrentRow => return Ok(current_row(self.unit, is_end, places, layout)),
            Edge::Value(search) => {
                return Ok(search.positions(is_end, places, current_row(self.unit, is_end, places, layout)));
            }
            Edge::Offset { distances, follows } => (distances.slice(places.range()).into_flat(), *follows),
        };
        let is_null = distances.null_count() > 0;
        let distances = distances.integers().values::<i64>();
        if is_null || distances.iter().any(|&distance| distance < 0) {
            bail!(Conversion, "the offset of a window's frame cannot be NULL or negative");
        }
        let is_in_rows = self.unit == Unit::Rows;
        let mut positions =
            if is_in_rows { places.rows.clone().collect() } else { places.peer_groups.clone() };
        // Runs have fewer than 2^31 rows, so these sums fit.
        for (position, &distance) in positions.iter_mut().zip(distances.iter()) {
            let (own, distance) = (*position + u32::from(is_end), distance.min(i32::MAX.into()) as u32);
            *position = if follows { own + distance } else { own.saturating_sub(distance) };
        }
        if !is_in_rows {
            let starts = &layout.peers.starts;
            positions.iter_mut().for_each(|group| *group = starts[(*group as usize).min(starts.len() - 1)]);
        }
        let bounds = positions.iter_mut().zip(&places.partition_starts).zip(&places.partition_ends);
        bounds.for_each(|((position, &start), &end)| *position = end.min(start.max(*position)));
        Ok(positions)
    }
}

fn current_row(unit: Unit, is_end: bool, places: &Places, layout: &Layout) -> Vec<u32> {
    match unit {
        Unit::Rows => places.rows.clone().map(|row| row + u32::from(is_end)).collect(),
        _ if is_end => layout.peers.ends_of(&places.peer_groups),
        _ => layout.peers.starts_of(&places.peer_groups),
    }
}

/// Finds where the sort key reaches each row's limit. Both are integers here that ascend in the order of the rows.
struct Search {
    keys: Integers,
    limits: Integers,
    validity: Option<Buffer<bool>>,
    nulls_first: bool,
}

impl Search {
    async fn new(
        keys: &Array,
        limits: &Array,
        follows: bool,
        order: SortColumn,
        pool: &Pool,
    ) -> Result<Self> {
        let is_wide = |array: &Array| match &array.data {
            Data::Integer(values) => values.range().is_none(),
            other => matches!(other, Data::Interval(_)),
        };
        let [own, reached] = match is_wide(keys) || is_wide(limits) {
            true => ascending::<i128>(keys, limits, follows, order.descending, pool).await?,
            false => ascending::<i64>(keys, limits, follows, order.descending, pool).await?,
        };
        Ok(Self {
            keys: own,
            limits: reached,
            validity: keys.validity.clone(),
            nulls_first: order.nulls_first,
        })
    }

    /// `positions` starts as the edge of each row's peers, and stays so where the key is NULL.
    fn positions(&self, is_end: bool, places: &Places, mut positions: Vec<u32>) -> Vec<u32> {
        let search =
            if self.keys.width() == Width::I128 { Self::search::<i128> } else { Self::search::<i64> };
        search(self, is_end, places, &mut positions);
        positions
    }

    fn search<T: Integer>(&self, is_end: bool, places: &Places, positions: &mut [u32]) {
        let (keys, limits) = (self.keys.values::<T>(), self.limits.values::<T>());
        let is_null = |row: u32| self.validity.as_ref().is_some_and(|validity| !validity[row as usize]);
        let mut found = 0;
        for ((row, start, end), position) in
            places.iter().zip(positions).filter(|((row, ..), _)| !is_null(*row))
        {
            let limit = limits[row as usize];
            let is_before = |other: u32| {
                let key = keys[other as usize];
                if is_null(other) { self.nulls_first } else { (key < limit) | is_end & (key == limit) }
            };
            // The answer is usually at or just after the last one, so steps grow from there.
            let mut low = if found > start && is_before(found - 1) { found } else { start };
            let mut step = 1;
            while low + step <= end && is_before(low + step - 1) {
                low += step;
                step *= 2;
            }
            let mut high = end.min(low + step - 1);
            while low < high {
                let middle = low.midpoint(high);
                if is_before(middle) { low = middle + 1 } else { high = middle }
            }
            (found, *position) = (low, low);
        }
    }
}

/// Converts keys and limits, and checks that each limit lies on the proper side of its key.
async fn ascending<T: Integer + std::ops::Not<Output = T>>(
    keys: &Array,
    limits: &Array,
    follows: bool,
    descending: bool,
    pool: &Pool,
) -> Result<[Integers; 2]> {
    let append = |words: &mut Block<T>, array: Array| -> Result<()> {
        let start = words.len();
        match &array.data {
            Data::Float(values) => words.extend(values.iter().map(|&value| float_order(value).to()))?,
            Data::Interval(values) => words.extend(values.iter().map(|value| value.total_micros().to()))?,
            _ => T::append(array.integers(), words.reserve(array.len())?),
        }
        if descending {
            words[start..].iter_mut().for_each(|word| *word = !*word);
        }
        Ok(())
    };
    let (mut own, mut reached) =
        (Block::with_capacity(pool, keys.len())?, Block::with_capacity(pool, keys.len())?);
    in_stretches(keys.len(), &mut |mut rows| {
        append(&mut own, keys.slice(rows.clone()))?;
        append(&mut reached, limits.slice(rows.clone()))?;
        let is_wrong = |row: usize| {
            let (key, limit) = (own[row], reached[row]);
            keys.is_valid(row) && (!limits.is_valid(row) || if follows { limit < key } else { limit > key })
        };
        if rows.any(is_wrong) {
            bail!(Conversion, "the offset of a window's frame cannot be NULL or negative");
        }
        Ok(())
    })
    .await?;
    let range = (T::WIDTH < Width::I128).then_some(dunlin_vector::Range::new(i64::MIN, i64::MAX));
    Ok([own, reached].map(|words| Integers::with_range(words.freeze(), range)))
}
