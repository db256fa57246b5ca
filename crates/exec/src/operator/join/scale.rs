//! Turns values of any type into integers that compare with those of a join's build side as the values do.
//!
//! No build value gets the least or the greatest integer, so a probe value may saturate.

use dunlin_expr::pace::{self, in_stretches, joined};
use dunlin_vector::{Array, Block, Data, Pool, Range, Result, Vector, float_order};

use super::build::tightened;

pub enum Scale {
    /// Floats, and integers that fit.
    Direct,
    /// The build side's values as sorted text. Its values are numbered 1, 3, 5 and so on, and the gaps evenly.
    Ranks(Array),
}

impl Scale {
    pub async fn new(build: &Vector, pool: &Pool) -> Result<Self> {
        let build = tightened(pace::flat(build, pool).await?.into()).await?.into_flat();
        let fits = |range: Range| range.min > i64::MIN + 1 && range.max < i64::MAX - 1;
        let text = match &build.data {
            Data::Float(_) => return Ok(Self::Direct),
            Data::Integer(values) if values.range().is_some_and(fits) => return Ok(Self::Direct),
            Data::String(_) => build,
            _ => joined(build.len(), pool, &|rows| build.slice(rows).ordered_bytes().retained(pool)).await?,
        };
        let mut order = Block::with_capacity(pool, text.len())?;
        in_stretches(text.len(), &mut |rows| {
            rows.filter(|&row| text.is_valid(row)).try_for_each(|row| order.push(row as u32))
        })
        .await?;
        let strings = text.strings();
        pace::sort_by_key(&mut order, |&row: &u32| strings.get(row as usize)).await?;
        Ok(Self::Ranks(joined(order.len(), pool, &|rows| Ok(text.gather(&order[rows]))).await?))
    }

    /// What NULLs get means nothing.
    pub fn numbers(&self, values: &Vector) -> Vec<i64> {
        let values = values.flat();
        match (self, &values.data) {
            (Self::Direct, Data::Float(values)) => values.iter().map(|&value| float_order(value)).collect(),
            (Self::Direct, _) if values.integers().range().is_some() => {
                values.integers().values().into_owned()
            }
            (Self::Direct, _) => {
                let saturated = |&value: &i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
                values.integers().values().iter().map(saturated).collect()
            }
            (Self::Ranks(sorted), _) => {
                let text = comparable(&values);
                let (sorted, text) = (sorted.strings(), text.strings());
                let number = |row: usize| {
                    let (value, mut below, mut above) = (text.get(row), 0, sorted.len());
                    while below < above {
                        let middle = below.midpoint(above);
                        if sorted.get(middle) < value { below = middle + 1 } else { above = middle }
                    }
                    2 * below as i64 + i64::from(below < sorted.len() && sorted.get(below) == value)
                };
                (0..text.len()).map(number).collect()
            }
        }
    }
}

fn comparable(values: &Array) -> Array {
    if matches!(values.data, Data::String(_)) { values.clone() } else { values.ordered_bytes() }
}
