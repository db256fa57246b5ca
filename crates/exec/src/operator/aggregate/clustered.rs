//! Rows that arrive roughly in the order of the first key, as by time or by a parent's id.
//!
//! A morsel's groups then hardly recur in any other. Its table is sealed when the next morsel begins, so tables
//! stay in the cache. In the end only the groups where key ranges overlap are merged.

use dunlin_vector::{Array, Batch, Data, Integers, Range, Result, Vector, Width, positions};

use crate::Context;
use crate::key::select_where;

/// What one worker knows of the first key in its table.
#[derive(Clone, Copy, Default)]
pub enum Extent {
    #[default]
    Empty,
    /// All rows are of this morsel, and the range is tight.
    OneMorsel(u64, Range),
    Several(Range),
    /// The key is not an integer, or has NULLs.
    Unknown,
}

fn first_keys(batch: &Batch) -> Option<&Integers> {
    match batch.columns.first()? {
        Vector::Flat(Array { data: Data::Integer(keys), validity: None }) => Some(keys),
        _ => None,
    }
}

impl Extent {
    /// Whether `batch` begins another morsel, and the keys have moved on.
    pub fn is_left_by(self, batch: &Batch, morsel: u64) -> bool {
        let Self::OneMorsel(only, range) = self else { return false };
        let middle = range.min.midpoint(range.max);
        only != morsel
            && first_keys(batch)
                .and_then(|keys| keys.tightened().range())
                .is_some_and(|next| next.min > middle && next.max > range.max)
    }

    pub fn with(self, batch: &Batch, morsel: u64) -> Self {
        let range = |is_tight: bool| {
            first_keys(batch).and_then(|keys| if is_tight { keys.tightened().range() } else { keys.range() })
        };
        let extent = match self {
            Self::Empty => range(true).map(|new| Self::OneMorsel(morsel, new)),
            Self::OneMorsel(only, old) if only == morsel => {
                range(true).map(|new| Self::OneMorsel(morsel, old.union(new)))
            }
            Self::OneMorsel(_, old) | Self::Several(old) => {
                range(false).map(|new| Self::Several(old.union(new)))
            }
            Self::Unknown => None,
        };
        extent.unwrap_or(Self::Unknown)
    }

    /// `None` for no rows.
    pub fn range(self) -> Option<Range> {
        match self {
            Self::Empty => None,
            Self::OneMorsel(_, range) | Self::Several(range) => Some(range),
            Self::Unknown => Some(Range::new(i64::MIN, i64::MAX)),
        }
    }
}

/// The range of a table's first key, and its keys and states if it was sealed.
pub type Stretch = (Range, Option<Batch>);

/// Parts the sealed groups into those that no other table can have, and the rest.
pub async fn settle(mut stretches: Vec<Stretch>, context: &Context) -> Result<(Vec<Batch>, Vec<Batch>)> {
    stretches.sort_by_key(|(range, _)| range.min);
    let (mut sealed, mut reach) = (Vec::new(), i128::MIN);
    for (index, (range, states)) in stretches.iter().enumerate() {
        let next = stretches.get(index + 1).map_or(i128::MAX, |(next, _)| next.min.into());
        let own = Range::from_wide((reach + 1).max(range.min.into()), (next - 1).min(range.max.into()));
        sealed.extend(states.clone().map(|states| (states, own)));
        reach = reach.max(range.max.into());
    }
    let (count, rows, pool) =
        (sealed.len(), sealed.iter().map(|(states, _)| states.len).sum(), context.pool.clone());
    let part = move |index: usize| {
        let (states, own) = &sealed[index];
        let keys = first_keys(states).expect("only such tables are sealed");
        let shared = match own.filter(|own| own.min <= own.max) {
            Some(own) => outside(keys, own),
            None => return Ok((None, Some(states.clone()))),
        };
        // In sorted rows, the shared groups are the first and the last.
        let leading = shared.iter().zip(0..).take_while(|(row, place)| *row == place).count();
        let end = states.len - (shared.len() - leading);
        let own = if shared.get(leading).is_none_or(|&row| row as usize == end) {
            states.slice(leading..end)
        } else {
            let mut is_own = vec![true; states.len];
            shared.iter().for_each(|&row| is_own[row as usize] = false);
            states.gather(&positions(&is_own)).retained(&pool)?
        };
        let shared = (!shared.is_empty()).then(|| states.gather(&shared).retained(&pool)).transpose()?;
        Ok(((own.len > 0).then_some(own), shared))
    };
    let (own, shared): (Vec<_>, Vec<_>) = context.map(count, rows, part).await?.into_iter().unzip();
    Ok((own.into_iter().flatten().collect(), shared.into_iter().flatten().collect()))
}

/// The rows whose key is not in `range`, which lies within that of the keys.
fn outside(keys: &Integers, range: Range) -> Vec<u32> {
    if keys.width() <= Width::I32 {
        let (min, span) = (range.min as u32, range.span() as u32);
        return select_where(&keys.indices(), |key| key.wrapping_sub(min) > span);
    }
    select_where(&keys.values::<i64>(), |key| key < range.min || key > range.max)
}
