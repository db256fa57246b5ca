//! Functions of any type, and random values.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use dunlin_vector::hash::{combine, hash_vector};
use dunlin_vector::{Array, Data, DataType, error};

use super::Type::{Any, Double, Same, UBigInt, Uuid, Varchar};
use super::call::Row;
use super::{Call, Overload, Scalar};
use crate::kernel::choose::choose;
use crate::kernel::compare::compare;
use crate::kernel::{boolean, spread};
use crate::table::TableName;
use crate::{Comparison, Expr};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "greatest",
        aliases: &[],
        summary: "The greatest argument that is not NULL.",
        example: ("greatest(1, NULL, 2.5)", "2.5"),
        overloads: &[Overload::new(&[("value", Same)], Same, |call| extreme(call, Comparison::Greater))
            .variadic()
            .seeing_nulls()],
    },
    Scalar {
        name: "least",
        aliases: &[],
        summary: "The least argument that is not NULL.",
        example: ("least('pear', 'apple')", "apple"),
        overloads: &[Overload::new(&[("value", Same)], Same, |call| extreme(call, Comparison::Less))
            .variadic()
            .seeing_nulls()],
    },
    Scalar {
        name: "typeof",
        aliases: &[],
        summary: "The name of the argument's type, even if it is NULL.",
        example: ("typeof(1.5 * 2)", "DECIMAL(12,1)"),
        overloads: &[Overload::rewrite(&[("value", Any)], Varchar, |arguments| {
            Ok(Expr::literal(arguments[0].data_type.to_string().as_str(), DataType::Varchar))
        })],
    },
    Scalar {
        name: "hash",
        aliases: &[],
        summary: "A hash that is equal for equal values, NULL included. It is not DuckDB's, and may change between versions.",
        example: ("hash('a') = hash('a')", "true"),
        overloads: &[Overload::new(&[("value", Any)], UBigInt, |call| {
            let mut hashes = vec![1; call.len];
            call.arguments
                .iter()
                .for_each(|argument| hash_vector(&spread(argument, call.len).into(), &mut hashes));
            call.map(|Row(row)| i128::from(hashes[row]))
        })
        .variadic()
        .seeing_nulls()],
    },
    Scalar {
        name: "random",
        aliases: &[],
        summary: "A random number from 0 up to 1. Not for secrets.",
        example: ("random() < 1", "true"),
        overloads: &[Overload::new(&[], Double, |call| {
            let mut random = generator();
            let unit = 0.5_f64.powi(f64::MANTISSA_DIGITS as i32);
            let fraction = |_| (random() >> (u64::BITS - f64::MANTISSA_DIGITS)) as i64 as f64 * unit;
            Array::valid(Data::Float((0..call.len).map(fraction).collect()))
        })
        .volatile()],
    },
    Scalar {
        name: "uuid",
        aliases: &["uuidv4", "gen_random_uuid"],
        summary: "A random UUID of version 4. Not for secrets.",
        example: ("length(uuid()::VARCHAR)", "36"),
        overloads: &[Overload::new(&[], Uuid, |call| {
            const VERSION_AND_VARIANT_MASK: i128 = 0xf << 76 | 0b11 << 62;
            const VERSION_AND_VARIANT: i128 = 4 << 76 | 0b10 << 62;
            let mut random = generator();
            let mut bits = || i128::from(random()) << 64 | i128::from(random());
            call.map(|Row(_)| bits() & !VERSION_AND_VARIANT_MASK | VERSION_AND_VARIANT)
        })
        .volatile()],
    },
    Scalar {
        name: "version",
        aliases: &[],
        summary: "Dunlin's version.",
        example: ("left(version(), 1)", "v"),
        overloads: &[Overload::rewrite(&[], Varchar, |_| {
            Ok(Expr::literal(concat!("v", env!("CARGO_PKG_VERSION")), DataType::Varchar))
        })],
    },
    Scalar {
        name: "current_database",
        aliases: &["current_catalog"],
        summary: "The database's name.",
        example: ("current_database()", "memory"),
        overloads: &[Overload::rewrite(&[], Varchar, |_| {
            Ok(Expr::literal(TableName::DATABASE, DataType::Varchar))
        })],
    },
    Scalar {
        name: "current_schema",
        aliases: &[],
        summary: "The schema of names that have none.",
        example: ("current_schema()", "main"),
        overloads: &[Overload::rewrite(&[], Varchar, |_| {
            Ok(Expr::literal(TableName::DEFAULT_SCHEMA, DataType::Varchar))
        })],
    },
    Scalar {
        name: "error",
        aliases: &[],
        summary: "Fails with a message.",
        example: ("CASE WHEN 1 < 2 THEN 'fine' ELSE error('broken') END", "fine"),
        overloads: &[Overload::fallible(&[("message", Varchar)], Any, |call| {
            call.try_map(|message: &str| Err::<bool, _>(error!(Conversion, "{message}")))?;
            Ok(Array::nulls(&DataType::Null, call.len))
        })
        .refined(|call| Ok(Expr { data_type: DataType::Null, ..call }))
        .volatile()],
    },
];

static SEED: AtomicU64 = AtomicU64::new(0);

/// Seeds `random` and `uuid`. A wasm host must call this, since there the engine has no entropy of its own.
pub fn seed_random(seed: u64) {
    SEED.store(seed, Relaxed);
}

/// SplitMix64 (Steele, Lea and Flood, 2014). Most other generators need a wide product, a library call in wasm.
fn generator() -> impl FnMut() -> u64 {
    let mut state = combine(RandomState::new().hash_one(()), SEED.fetch_add(1, Relaxed));
    move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }
}

fn extreme(call: &Call, beats: Comparison) -> Array {
    let best = spread(call.arguments[0], call.len);
    call.arguments[1..].iter().fold(best, |best, next| {
        let wins = compare(beats, next, &best, call.len);
        let is_missing = boolean::is_null(&best);
        choose(&[(wins.base(), next), (is_missing.base(), next)], &best, call.len)
    })
}
