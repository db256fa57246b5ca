//! The kernels against their scalar definitions, on every width, shape and length of last block.

use dunlin_vector::{Array, Data, DataType, Integers, Strings, Value, Width};
use fastrand::Rng;

use super::arithmetic::{self, Checked, Operation};
use super::compare::compare;
use super::set::ValueSet;
use super::{at, boolean, operand_row, strings};
use crate::Comparison::{self, *};

pub const COMPARISONS: [Comparison; 8] =
    [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Distinct, NotDistinct];

pub fn compare_values(comparison: Comparison, left: &Value, right: &Value) -> Value {
    let order = left.compare(right);
    match comparison {
        Distinct => order.is_ne().into(),
        NotDistinct => order.is_eq().into(),
        _ if left.is_null() || right.is_null() => Value::Null,
        Equal => order.is_eq().into(),
        NotEqual => order.is_ne().into(),
        Less => order.is_lt().into(),
        LessOrEqual => order.is_le().into(),
        Greater => order.is_gt().into(),
        GreaterOrEqual => order.is_ge().into(),
    }
}

pub fn value_in(value: &Value, members: &[Value]) -> Value {
    let answers: Vec<Value> = members.iter().map(|member| compare_values(Equal, value, member)).collect();
    [true.into(), Value::Null].into_iter().find(|answer| answers.contains(answer)).unwrap_or(false.into())
}

/// Values of one random magnitude, its extremes included, sometimes stored wider than they need.
fn integers(random: &mut Rng, len: usize) -> Integers {
    let unused_bits = 128 - random.choice([3, 8, 9, 16, 17, 32, 33, 63, 64, 65, 128]).unwrap();
    let mut draw =
        || [i128::MIN, i128::MAX, 0, random.i128(..), random.i128(..)][random.usize(..5)] >> unused_bits;
    let values = Integers::new((0..len).map(|_| draw()).collect::<Vec<i128>>()).narrowed();
    values
        .to_width(values.width().max(random.choice([Width::I8, Width::I8, Width::I32, Width::I128]).unwrap()))
}

fn array(random: &mut Rng, data_type: &DataType, len: usize) -> Array {
    const DOUBLES: [f64; 8] = [0.0, -0.0, 1.5, -1.5, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let text = |random: &mut Rng| {
        "a".repeat(random.choice([0, 3, 11, 12]).unwrap()) + ["", "\0", "b", "é"][random.usize(..4)]
    };
    let data = match data_type {
        DataType::Double => Data::Float((0..len).map(|_| random.choice(DOUBLES).unwrap()).collect()),
        DataType::Varchar => Data::String((0..len).map(|_| text(random)).collect()),
        _ => Data::Integer(integers(random, len)),
    };
    Array::new(data, random.bool().then(|| (0..len).map(|_| random.u8(..4) > 0).collect()))
}

/// A batch's length, and those of two operands, of which one may be constant.
fn shape(random: &mut Rng) -> (usize, usize, usize) {
    let len = random.usize(1..70);
    random.choice([(len, len, len), (len, 1, len), (len, len, 1)]).unwrap()
}

fn rows(checked: &Checked) -> Vec<Option<i128>> {
    let row = |row| checked.fits.as_ref().is_none_or(|fits| fits[row]).then(|| checked.values.get(row));
    (0..checked.values.len()).map(row).collect()
}

#[test]
fn integer_arithmetic_is_exact_or_flagged() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        let (len, left_len, right_len) = shape(&mut random);
        let (left, right) = (integers(&mut random, left_len), integers(&mut random, right_len));
        let types = [DataType::TinyInt, DataType::UInteger, DataType::BigInt, DataType::HugeInt];
        let limits = random.choice(types).unwrap().integer_bounds().unwrap();
        let (lefts, rights) = (left.values::<i128>(), right.values::<i128>());
        let expected = |len, scalar: &dyn Fn(i128, i128) -> Option<i128>| -> Vec<_> {
            (0..len)
                .map(|row| {
                    scalar(at(&lefts, row), at(&rights, row)).filter(|it| (limits.0..=limits.1).contains(it))
                })
                .collect()
        };
        for operation in [Operation::Add, Operation::Subtract, Operation::Multiply] {
            assert_eq!(
                rows(&operation.on_integers(&left, &right, len, limits)),
                expected(len, &|a, b| operation.checked(a, b))
            );
        }
        assert_eq!(
            rows(&arithmetic::abs_integers(&left, limits)),
            expected(left_len, &|a, _| a.checked_abs())
        );
        if !rights.contains(&0) {
            assert_eq!(
                rows(&arithmetic::divide_integers(&left, &right, len, false, limits)),
                expected(len, &i128::checked_div)
            );
            assert_eq!(
                rows(&arithmetic::divide_integers(&left, &right, len, true, limits)),
                expected(len, &i128::checked_rem)
            );
        }
    }
}

#[test]
fn double_arithmetic_matches_scalars() {
    let mut random = Rng::with_seed(2);
    for _ in 0..200 {
        let (len, left_len, right_len) = shape(&mut random);
        let [left, right] =
            [left_len, right_len].map(|len| (0..len).map(|_| random.f64() - 0.5).collect::<Vec<_>>());
        let expected = |scalar: fn(f64, f64) -> f64| {
            (0..len).map(|row| scalar(at(&left, row), at(&right, row))).collect::<Vec<_>>()
        };
        assert_eq!(Operation::Add.on_doubles(&left, &right, len), expected(|a, b| a + b));
        assert_eq!(Operation::Subtract.on_doubles(&left, &right, len), expected(|a, b| a - b));
        assert_eq!(Operation::Multiply.on_doubles(&left, &right, len), expected(|a, b| a * b));
        assert_eq!(arithmetic::divide(&left, &right, len), expected(|a, b| a / b));
        assert_eq!(arithmetic::abs_doubles(&left), expected(|a, _| a.abs())[..left_len]);
    }
}

#[test]
fn comparisons_and_sets_follow_sql_order() {
    let mut random = Rng::with_seed(3);
    for _ in 0..2000 {
        let data_type = random
            .choice([DataType::HugeInt, DataType::HugeInt, DataType::Double, DataType::Varchar])
            .unwrap();
        let (len, left_len, right_len) = shape(&mut random);
        let (left, right) =
            (array(&mut random, &data_type, left_len), array(&mut random, &data_type, right_len));
        let comparison = random.choice(COMPARISONS).unwrap();
        let answers = compare(comparison, &left, &right, len);
        for row in 0..len {
            let (left, right) =
                (left.value(operand_row(left_len, row)), right.value(operand_row(right_len, row)));
            assert_eq!(
                answers.value(row),
                compare_values(comparison, &left, &right),
                "{left:?} {comparison} {right:?}"
            );
        }
        let members: Vec<Value> = (0..right_len).map(|row| right.value(row)).chain([left.value(0)]).collect();
        let found = ValueSet::new(&members, &data_type).contains(&left);
        (0..left_len).for_each(|row| assert_eq!(found.value(row), value_in(&left.value(row), &members)));
    }
}

#[test]
fn looking_up_equals_indexing() {
    let mut random = Rng::with_seed(4);
    for entries in 1..200 {
        let table: Vec<i8> = (0..entries).map(|_| random.i8(0..=1)).collect();
        let codes: Vec<i32> = (0..random.usize(..100)).map(|_| random.i32(0..entries)).collect();
        let expected: Vec<i8> = codes.iter().map(|&code| table[code as usize]).collect();
        assert_eq!(boolean::look_up(&table, &Integers::new(codes).narrowed()), expected);
    }
}

#[test]
fn ascii_paths_equal_the_plain_ones() {
    let mut random = Rng::with_seed(6);
    for _ in 0..500 {
        let mut text = || (0..random.usize(..40)).map(|_| char::from(random.u8(..128))).collect::<String>();
        let texts: Vec<String> = (0..9).map(|_| text()).collect();
        let assert_each = |results: Option<Strings>, plain: &dyn Fn(&str) -> String| {
            let (results, expected) =
                (results.unwrap(), Strings::from_iter(texts.iter().map(|text| plain(text))));
            assert_eq!(*results.views, *expected.views);
            assert!(results.iter().eq(expected.iter()));
        };
        let (all, start) = (Strings::from_iter(&texts), random.usize(..8));
        let end = random.usize(start + 1..=8);
        let change_case =
            |to_upper| Some(strings::change_ascii_case(&all, to_upper)).filter(|it| it.1).map(|it| it.0);
        assert_each(change_case(true), &str::to_uppercase);
        assert_each(change_case(false), &str::to_lowercase);
        assert_each(strings::slice_ascii_start(&all, start as u32, end as u32), &|text| {
            text.chars().take(end).skip(start).collect()
        });

        let at = random.usize(..=texts[0].len());
        let accented = Strings::from_iter([format!("{}é{}", &texts[0][..at], &texts[0][at..])]);
        assert!(!strings::is_ascii(accented.get(0)) && !strings::change_ascii_case(&accented, true).1);
        assert_eq!(strings::slice_ascii_start(&accented, start as u32, end as u32).is_none(), at < end);
    }
}
