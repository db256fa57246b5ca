//! Other ways to combine all values into one: products, further means, and bitwise operations.

use bytemuck::{Pod, Zeroable};
use dunlin_vector::{Array, DataType, Interval};

use super::fold::{Fold, Folded};
use super::moments::OF_NUMBER;
use super::{Aggregate, PLAIN, Signature, doubles};

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        name: "avg[time]",
        aliases: &["avg", "mean"],
        parameters: "time",
        summary: "The mean of dates, times or timestamps.",
        example: ("avg(DATE '2024-01-01' + y)", "2024-02-02 12:00:00"),
        signature: |arguments| match arguments {
            [DataType::Date | DataType::TimestampNs] => {
                Some((vec![DataType::Timestamp], DataType::Timestamp))
            }
            [time @ (DataType::Time | DataType::Timestamp | DataType::TimestampTz)] => {
                Some((arguments.to_vec(), time.clone()))
            }
            _ => None,
        },
        method: &Folded(instants, |&Durations { micros, count, .. }| {
            Some(micros.checked_div(count)? + i128::from(micros % count > count / 2))
        }),
        ..PLAIN
    },
    Aggregate {
        name: "avg[interval]",
        aliases: &["avg", "mean"],
        parameters: "interval",
        summary: "The mean of intervals.",
        example: ("avg(to_days(x))", "1 day 16:00:00"),
        signature: |arguments| {
            (arguments == [DataType::Interval]).then(|| (arguments.to_vec(), DataType::Interval))
        },
        method: &Folded(durations, Durations::mean),
        ..PLAIN
    },
    Aggregate {
        name: "fsum",
        aliases: &["kahan_sum", "sumkahan"],
        summary: "Adds doubles, and makes up for the rounding of each step.",
        example: ("fsum(x / 10)", "0.5"),
        method: &Folded(unweighted, |it| Some(it.total())),
        ..OF_NUMBER
    },
    Aggregate {
        name: "favg",
        summary: "The mean, from such a sum.",
        example: ("favg(y)", "32.5"),
        method: &Folded(unweighted, |it| Some(it.mean())),
        ..OF_NUMBER
    },
    Aggregate {
        name: "weighted_avg",
        aliases: &["wavg"],
        parameters: "value, weight",
        summary: "The weighted mean.",
        example: ("weighted_avg(y, x)", "22.0"),
        signature: doubles::<2>,
        method: &Folded(weighted, |it| Some(it.mean())),
        ..PLAIN
    },
    Aggregate {
        name: "geomean",
        aliases: &["geometric_mean"],
        summary: "The geometric mean.",
        example: ("round(geomean(x), 3)", "1.587"),
        method: &Folded(logarithms, |it| Some(it.mean().exp())),
        ..OF_NUMBER
    },
    Aggregate {
        name: "product",
        summary: "Multiplies the values, as doubles.",
        example: ("product(x)", "4.0"),
        method: &Folded(
            |arguments| bytemuck::cast_slice(arguments[0].floats()).to_vec(),
            |it: &Product| Some(it.0),
        ),
        ..OF_NUMBER
    },
    Aggregate {
        name: "bit_and",
        summary: "The bits that are set in every value.",
        example: ("bit_and(x + 2)", "0"),
        signature: integer,
        method: &Folded(bits, |it| Some(it.and)),
        ..PLAIN
    },
    Aggregate {
        name: "bit_or",
        summary: "The bits that are set in any value.",
        example: ("bit_or(x)", "3"),
        signature: integer,
        method: &Folded(bits, |it| Some(it.or)),
        ..PLAIN
    },
    Aggregate {
        name: "bit_xor",
        summary: "The bits that are set in an odd number of values.",
        example: ("bit_xor(x)", "1"),
        signature: integer,
        method: &Folded(bits, |it| Some(it.xor)),
        ..PLAIN
    },
];

fn integer(arguments: &[DataType]) -> Signature {
    match arguments {
        [DataType::Null] => Some((vec![DataType::BigInt], DataType::BigInt)),
        [value] if value.is_integer() => Some((arguments.to_vec(), value.clone())),
        _ => None,
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Durations {
    months: i128,
    days: i128,
    micros: i128,
    count: i128,
}

impl Durations {
    /// What is left of the months goes into the days, and what is left of those into the time.
    fn mean(&self) -> Option<Interval> {
        let months = self.months.checked_div(self.count)?;
        let spilled = self.months % self.count * i128::from(Interval::DAYS_PER_MONTH);
        let days = self.days / self.count + spilled / self.count;
        let rest = (self.days % self.count + spilled % self.count) * i128::from(Interval::MICROS_PER_DAY);
        let micros = (self.micros + rest) / self.count;
        Some(Interval { months: months as i32, days: days.try_into().ok()?, micros: micros.try_into().ok()? })
    }
}

impl Fold for Durations {
    const EMPTY: Self = Self { months: 0, days: 0, micros: 0, count: 0 };

    fn absorb(&mut self, later: Self) {
        self.months += later.months;
        self.days += later.days;
        self.micros += later.micros;
        self.count += later.count;
    }
}

fn instants(arguments: &[Array]) -> Vec<Durations> {
    let values = arguments[0].integers().values::<i128>();
    values.iter().map(|&micros| Durations { micros, count: 1, ..Durations::EMPTY }).collect()
}

fn durations(arguments: &[Array]) -> Vec<Durations> {
    let lift = |it: &Interval| Durations {
        months: it.months.into(),
        days: it.days.into(),
        micros: it.micros.into(),
        count: 1,
    };
    arguments[0].intervals().iter().map(lift).collect()
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Weighted {
    sum: f64,
    /// What rounding has taken from the sum.
    lost: f64,
    weight: f64,
}

impl Weighted {
    fn of(sum: f64, weight: f64) -> Self {
        Self { sum, lost: 0.0, weight }
    }

    fn total(&self) -> f64 {
        if self.sum.is_finite() { self.sum + self.lost } else { self.sum }
    }

    fn mean(&self) -> f64 {
        self.total() / self.weight
    }
}

impl Fold for Weighted {
    const EMPTY: Self = Self { sum: 0.0, lost: 0.0, weight: 0.0 };

    /// Knuth's two-sum, which gives the rounding error exactly.
    #[inline]
    fn absorb(&mut self, later: Self) {
        let sum = self.sum + later.sum;
        let added = sum - self.sum;
        self.lost += later.lost + ((self.sum - (sum - added)) + (later.sum - added));
        (self.sum, self.weight) = (sum, self.weight + later.weight);
    }
}

fn unweighted(arguments: &[Array]) -> Vec<Weighted> {
    arguments[0].floats().iter().map(|&value| Weighted::of(value, 1.0)).collect()
}

fn weighted(arguments: &[Array]) -> Vec<Weighted> {
    let pairs = arguments[0].floats().iter().zip(arguments[1].floats().iter());
    pairs.map(|(value, &weight)| Weighted::of(value * weight, weight)).collect()
}

fn logarithms(arguments: &[Array]) -> Vec<Weighted> {
    arguments[0].floats().iter().map(|value| Weighted::of(value.ln(), 1.0)).collect()
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Product(f64);

impl Fold for Product {
    const EMPTY: Self = Self(1.0);

    #[inline]
    fn absorb(&mut self, later: Self) {
        self.0 *= later.0;
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bits {
    and: i128,
    or: i128,
    xor: i128,
}

impl Fold for Bits {
    const EMPTY: Self = Self { and: -1, or: 0, xor: 0 };

    #[inline]
    fn absorb(&mut self, later: Self) {
        *self = Self { and: self.and & later.and, or: self.or | later.or, xor: self.xor ^ later.xor };
    }
}

fn bits(arguments: &[Array]) -> Vec<Bits> {
    arguments[0].integers().values::<i128>().iter().map(|&it| Bits { and: it, or: it, xor: it }).collect()
}
