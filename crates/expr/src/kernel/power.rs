//! `x` to the power `y`, by the table-driven method of Tang (1989, 1990). The toolchain's takes twice as long.
//!
//! The logarithm is kept as the sum of two doubles, good to about 68 bits, so the result is nearly always the nearest
//! double, and is exact where that is possible. Wasm has no fused multiply-add: products are made exact by splitting.

const STEP_BITS: u32 = 7;
const STEPS: usize = 1 << STEP_BITS;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const STEP_SHIFT: u32 = FRACTION_BITS - STEP_BITS;
/// The bits of about 0.705, where the logarithm's table starts. This puts 1 in the middle of a step.
const FIRST: u64 = 0x3fe6_9000_0000_0000;
/// Within this, a power of e is a normal double.
const MAX_EXPONENT: f64 = 700.0;
/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f64 = (3_u64 << (FRACTION_BITS - 1)) as f64;

const POINT: u32 = 100;

/// The logarithm of `numerator / 256`, in units of 2^-`POINT`, from the series of the inverse hyperbolic tangent.
const fn fixed_logarithm(numerator: i128) -> i128 {
    let (above, below) = (numerator - 256, numerator + 256);
    let (mut term, mut divisor, mut sum) = ((above << POINT) / below, 1, 0);
    while term != 0 {
        sum += 2 * term / divisor;
        term = term * above * above / (below * below);
        divisor += 2;
    }
    sum
}

/// The first part has 35 bits after the point, so that its multiples and their sums are exact.
const fn in_two_parts(fixed: i128) -> (f64, f64) {
    let (high, unit) = (fixed >> (POINT - 35) << (POINT - 35), (1_i128 << POINT) as f64);
    (high as f64 / unit, (fixed - high) as f64 / unit)
}

const LN_2: (f64, f64) = in_two_parts(fixed_logarithm(512));

/// For each step, nearly the reciprocal of its middle, and the logarithm of what that is the reciprocal of.
/// It has so few bits that its product with any value in the step, less 1, is a double.
static LOGARITHMS: [(f64, (f64, f64)); STEPS] = {
    let (mut table, mut step) = ([(0.0, (0.0, 0.0)); STEPS], 0);
    while step < STEPS {
        let middle = f64::from_bits(FIRST + ((2 * step as u64 + 1) << (STEP_SHIFT - 1)));
        let numerator =
            if middle < 1.0 { 2 * (128.0 / middle + 0.5) as i128 } else { (256.0 / middle + 0.5) as i128 };
        table[step] = (numerator as f64 / 256.0, in_two_parts(-fixed_logarithm(numerator)));
        step += 1;
    }
    table
};

/// 2 to the power `step / STEPS` as a double, and the share of itself by which that falls short.
static POWERS_OF_TWO: [(f64, f64); STEPS] = {
    let (mut table, mut step) = ([(0.0, 0.0); STEPS], 0);
    while step < STEPS {
        // In units of 2^-64.
        let exponent = (fixed_logarithm(512) as u128 * step as u128) >> (POINT - 64 + STEP_BITS);
        let (mut term, mut divisor, mut sum) = (1_u128 << 64, 1, 0);
        while term != 0 {
            sum += term as i128;
            term = ((term * exponent) >> 64) / divisor;
            divisor += 1;
        }
        let rounded = sum as f64;
        table[step] = (rounded / (1_u128 << 64) as f64, (sum - rounded as i128) as f64 / rounded);
        step += 1;
    }
    table
};

/// The first part has 26 bits, so that the product of two such is exact.
#[inline(always)]
fn halves(value: f64) -> (f64, f64) {
    let high = f64::from_bits(value.to_bits() >> 27 << 27);
    (high, value - high)
}

/// A sum and its rounding error. `large` is 0, or has an exponent no less than that of `small`.
#[inline(always)]
fn add_exactly(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, large - sum + small)
}

#[inline(always)]
fn logarithm(x: f64) -> (f64, f64) {
    let offset = x.to_bits().wrapping_sub(FIRST);
    let twos = offset as i64 >> FRACTION_BITS;
    let (reciprocal, (step_high, step_low)) = LOGARITHMS[(offset >> STEP_SHIFT) as usize % STEPS];
    let (high, low) = halves(f64::from_bits(x.to_bits().wrapping_sub((twos << FRACTION_BITS) as u64)));
    // What is left is the logarithm of `1 + r`.
    let r = (high * reciprocal - 1.0) + low * reciprocal;
    let ((r_high, r_low), square) = (halves(r), r * r);
    let (sum, first_error) = add_exactly(twos as f64 * LN_2.0 + step_high, r);
    let (sum, second_error) = add_exactly(sum, -0.5 * r_high * r_high);
    let far_terms = 1.0 / 7.0 - r * 0.125 + square * (1.0 / 9.0);
    let terms = 1.0 / 3.0 - r * 0.25 + square * (0.2 - r * (1.0 / 6.0) + square * far_terms);
    let errors = twos as f64 * LN_2.1 + step_low + first_error + second_error - 0.5 * r_low * (r + r_high);
    add_exactly(sum, errors + r * square * terms)
}

#[inline(always)]
fn exponential(high: f64, low: f64) -> f64 {
    let rounded = high * (STEPS as f64 / std::f64::consts::LN_2) + ROUNDER;
    let (steps, twos) = (rounded.to_bits(), (rounded - ROUNDER) / STEPS as f64);
    let r = high - twos * LN_2.0 - twos * LN_2.1 + low;
    let (power, shortfall) = POWERS_OF_TWO[steps as usize % STEPS];
    let scale = f64::from_bits(power.to_bits().wrapping_add(steps >> STEP_BITS << FRACTION_BITS));
    let square = r * r;
    let terms = 0.5 + r * (1.0 / 6.0) + square * (1.0 / 24.0 + r * (1.0 / 120.0));
    scale + scale * (shortfall + square * terms + r)
}

#[inline]
pub fn power(x: f64, y: f64) -> f64 {
    if y == 2.0 {
        return x * x;
    }
    if y == 0.5 && x > 0.0 {
        return x.sqrt();
    }
    let (log, log_error) = logarithm(x);
    let ((y_high, y_low), (log_high, log_low)) = (halves(y), halves(log));
    let exponent = y_high * log_high;
    match (f64::MIN_POSITIVE..=f64::MAX).contains(&x) && exponent.abs() < MAX_EXPONENT {
        true => exponential(exponent, y_low * log_high + y * (log_low + log_error)),
        false => x.powf(y),
    }
}

/// A close guess, short enough to square exactly, and one step of Halley's method. The toolchain's emulates fused
/// multiply-adds.
pub fn cube_root(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() {
        return x;
    }
    let guess = halves(power(x.abs(), 1.0 / 3.0).copysign(x)).0;
    let other = x / (guess * guess);
    guess + guess * ((other - guess) / (guess + guess + other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_always_agrees_with_the_c_library_and_is_never_two_doubles_away() {
        const CASES: u64 = 200_000;
        let mut random = fastrand::Rng::with_seed(1);
        let mut differences = 0;
        for _ in 0..CASES {
            let x = ((random.f64() - 0.5) * 0.5_f64.powi(random.i32(-10..30))).exp();
            let y = (random.f64() - 0.5) * 0.5_f64.powi(random.i32(-11..10)) / x.ln();
            let distance = power(x, y).to_bits().abs_diff(x.powf(y).to_bits());
            assert!(distance <= 1, "{x} ** {y}");
            differences += distance;
            assert!(cube_root(-x).to_bits().abs_diff((-x).cbrt().to_bits()) <= 1, "{x}");
        }
        assert!(differences < CASES / 100, "{differences}");
    }

    #[test]
    fn is_exact_where_it_can_be() {
        for base in 1..2000_u64 {
            let powers = (0..60).map_while(|y| Some((y, base.checked_pow(y).filter(|&it| it < 1 << 53)?)));
            powers.for_each(|(y, exact)| assert_eq!(power(base as f64, y.into()), exact as f64));
            assert_eq!(power((base * base) as f64, 1.5), base.pow(3) as f64);
            assert_eq!(cube_root(base.pow(3) as f64), base as f64);
        }
        let odd =
            [0.0, -0.0, 1.0, -1.0, -3.0, 0.5, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        for (x, y) in odd.iter().flat_map(|&x| odd.map(|y| (x, y))) {
            assert_eq!(power(x, y).to_string(), x.powf(y).to_string(), "{x} ** {y}");
        }
    }
}
