//! How alike two strings are. As in DuckDB, these compare bytes.

use dunlin_vector::bail;

use super::Type::{BigInt, Double, Varchar};
use super::entry::Parameters;
use super::{Overload, Scalar};

const PAIR: Parameters = &[("a", Varchar), ("b", Varchar)];
const PAIR_AND_CUTOFF: Parameters = &[("a", Varchar), ("b", Varchar), ("cutoff", Double)];
/// The table of distances has a cell for each pair of bytes.
const MAX_CELLS: u64 = 1 << 24;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar {
        name: "hamming",
        aliases: &["mismatches"],
        summary: "At how many positions two strings of one length differ.",
        example: ("hamming('duck', 'luck')", "1"),
        overloads: &[Overload::fallible(PAIR, BigInt, |call| {
            call.try_map(|(a, b): (&[u8], &[u8])| match a.len() == b.len() {
                true => Ok(a.iter().zip(b).filter(|(a, b)| a != b).count() as i64),
                false => {
                    bail!(Conversion, "hamming takes strings of one length, not {} and {}", a.len(), b.len())
                }
            })
        })],
    },
    Scalar {
        name: "damerau_levenshtein",
        aliases: &[],
        summary: "Like `levenshtein`, where swapping two neighbours is one edit too.",
        example: ("damerau_levenshtein('duck', 'udck')", "1"),
        overloads: &[Overload::fallible(PAIR, BigInt, |call| {
            let mut table = Vec::new();
            call.try_map(|(a, b): (&[u8], &[u8])| match (a.len() as u64 + 1) * (b.len() as u64 + 1) {
                ..=MAX_CELLS => Ok(i64::from(damerau_levenshtein(a, b, &mut table))),
                _ => bail!(
                    Limit,
                    "damerau_levenshtein takes strings whose lengths multiply to at most {MAX_CELLS}"
                ),
            })
        })],
    },
    Scalar {
        name: "jaccard",
        aliases: &[],
        summary: "The share of the bytes in either string that are in both.",
        example: ("jaccard('duck', 'luck')", "0.6"),
        overloads: &[Overload::fallible(PAIR, Double, |call| {
            let constants = [0, 1]
                .map(|index| call.arguments[index].strings())
                .map(|it| (it.len() == 1).then(|| byte_set(it.get(0))));
            call.try_map(|(a, b): (&[u8], &[u8])| {
                if a.is_empty() || b.is_empty() {
                    bail!(Conversion, "jaccard takes strings that are not empty");
                }
                let [a, b] = [(a, constants[0]), (b, constants[1])]
                    .map(|(text, known)| known.unwrap_or_else(|| byte_set(text)));
                let count = |join: fn(u64, u64) -> u64| {
                    (0..4).map(|word| join(a[word], b[word]).count_ones()).sum::<u32>()
                };
                Ok(f64::from(count(|a, b| a & b)) / f64::from(count(|a, b| a | b)))
            })
        })],
    },
    Scalar {
        name: "jaro_similarity",
        aliases: &[],
        summary: "The Jaro similarity, from 0 to 1. Below `cutoff` it is 0.",
        example: ("round(jaro_similarity('duck', 'duckdb'), 3)", "0.889"),
        overloads: &[Overload::new(PAIR_AND_CUTOFF, Double, |call| similarity(call, 0.0)).optional(1)],
    },
    Scalar {
        name: "jaro_winkler_similarity",
        aliases: &[],
        summary: "The Jaro similarity, raised for a common prefix.",
        example: ("round(jaro_winkler_similarity('duck', 'duckdb'), 3)", "0.933"),
        overloads: &[Overload::new(PAIR_AND_CUTOFF, Double, |call| similarity(call, 0.1)).optional(1)],
    },
];

fn byte_set(text: &[u8]) -> [u64; 4] {
    let mut set = [0; 4];
    text.iter().for_each(|&byte| set[usize::from(byte / 64)] |= 1 << (byte % 64));
    set
}

/// Lowrance and Wagner, "An extension of the string-to-string correction problem" (1975).
pub fn damerau_levenshtein(a: &[u8], b: &[u8], table: &mut Vec<u32>) -> u32 {
    let width = b.len() + 1;
    table.clear();
    table.extend(0..width as u32);
    let mut last_row = [0_u32; 256];
    for (i, &byte) in (1..).zip(a) {
        table.push(i as u32);
        let mut last_match = 0;
        for (j, &other) in (1..).zip(b) {
            let (above, row) = ((i - 1) * width + j, last_row[usize::from(other)] as usize);
            let mut best = (table[above - 1] + u32::from(byte != other))
                .min(table[above].min(table[table.len() - 1]) + 1);
            if row > 0 && last_match > 0 {
                best = best
                    .min(table[(row - 1) * width + last_match - 1] + (i - row + j - last_match - 1) as u32);
            }
            last_match = if byte == other { j } else { last_match };
            table.push(best);
        }
        last_row[usize::from(byte)] = i as u32;
    }
    table[table.len() - 1]
}

/// Pairs each byte of `b` with the first like it in `a` that is near and not yet taken.
struct Pairing {
    /// For each byte, a bit for each place that it has in a short `a`. All are clear between rows.
    places: [u64; 256],
    taken: Vec<bool>,
    /// The bytes of `b` that found a partner.
    matched: Vec<u8>,
}

impl Pairing {
    /// Fills `matched`, and counts the places at which it differs from the partners in their own order.
    fn pair(&mut self, a: &[u8], b: &[u8]) -> usize {
        let reach = (a.len().max(b.len()) / 2).saturating_sub(1);
        self.matched.clear();
        if a.len() <= u64::BITS as usize { self.pair_short(a, b, reach) } else { self.pair_long(a, b, reach) }
    }

    fn pair_short(&mut self, a: &[u8], b: &[u8], reach: usize) -> usize {
        a.iter().enumerate().for_each(|(at, &byte)| self.places[usize::from(byte)] |= 1 << at);
        let (mut near, mut taken) = (u64::MAX >> 63_usize.saturating_sub(reach), 0_u64);
        for (index, &byte) in b.iter().enumerate() {
            let free = self.places[usize::from(byte)] & near & !taken;
            taken |= free & free.wrapping_neg();
            // With no branch, which would be taken at random.
            self.matched.push(byte);
            self.matched.truncate(self.matched.len() - usize::from(free == 0));
            near = near << 1 | u64::from(index < reach);
        }
        a.iter().for_each(|&byte| self.places[usize::from(byte)] = 0);
        let mut next_partner = || {
            let partner = a[taken.trailing_zeros() as usize];
            taken &= taken - 1;
            partner
        };
        self.matched.iter().filter(|&&byte| byte != next_partner()).count()
    }

    fn pair_long(&mut self, a: &[u8], b: &[u8], reach: usize) -> usize {
        self.taken.clear();
        self.taken.resize(a.len(), false);
        for (index, byte) in b.iter().enumerate() {
            let mut near = index.saturating_sub(reach)..a.len().min(index + reach + 1);
            if let Some(partner) = near.find(|&at| a[at] == *byte && !self.taken[at]) {
                self.taken[partner] = true;
                self.matched.push(*byte);
            }
        }
        let partners = a.iter().zip(&self.taken).filter(|(_, is_taken)| **is_taken);
        partners.zip(&self.matched).filter(|((a, _), b)| a != b).count()
    }
}

fn similarity(call: &super::Call, prefix_weight: f64) -> dunlin_vector::Array {
    let mut pairing = Pairing { places: [0; 256], taken: Vec::new(), matched: Vec::new() };
    call.map(|(a, b, cutoff): (&[u8], &[u8], Option<f64>)| {
        let (swaps, matched) = (pairing.pair(a, b) / 2, &pairing.matched);
        let count = matched.len() as f64;
        let mut score = match matched.len() {
            0 => 0.0,
            _ => (count / a.len() as f64 + count / b.len() as f64 + (count - swaps as f64) / count) / 3.0,
        };
        if score > 0.7 {
            score += a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count() as f64
                * prefix_weight
                * (1.0 - score);
        }
        if score >= cutoff.unwrap_or(0.0) { score } else { 0.0 }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_pair_as_long_ones_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut pairing = Pairing { places: [0; 256], taken: Vec::new(), matched: Vec::new() };
        for _ in 0..5000 {
            let [a, b] =
                [65, 200].map(|limit| Vec::from_iter((0..random.usize(..limit)).map(|_| random.u8(..30))));
            let short = (pairing.pair(&a, &b), std::mem::take(&mut pairing.matched));
            let swaps = pairing.pair_long(&a, &b, (a.len().max(b.len()) / 2).saturating_sub(1));
            assert_eq!(short, (swaps, pairing.matched.clone()));
        }
    }
}
