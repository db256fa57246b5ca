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
            call.try_map(|(a, b): (&[u8], &[u8])| {
                if a.is_empty() || b.is_empty() {
                    bail!(Conversion, "jaccard takes strings that are not empty");
                }
                let [a, b] = [a, b].map(|text| {
                    let mut set = [0_u64; 4];
                    text.iter().for_each(|&byte| set[usize::from(byte / 64)] |= 1 << (byte % 64));
                    set
                });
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

fn similarity(call: &super::Call, prefix_weight: f64) -> dunlin_vector::Array {
    let (mut taken, mut matched) = (Vec::new(), Vec::new());
    call.map(|(a, b, cutoff): (&[u8], &[u8], Option<f64>)| {
        let reach = (a.len().max(b.len()) / 2).saturating_sub(1);
        taken.clear();
        taken.resize(a.len(), false);
        matched.clear();
        for (index, byte) in b.iter().enumerate() {
            let mut near = index.saturating_sub(reach)..a.len().min(index + reach + 1);
            if let Some(partner) = near.find(|&at| a[at] == *byte && !taken[at]) {
                taken[partner] = true;
                matched.push(*byte);
            }
        }
        let partners = a.iter().zip(&taken).filter(|(_, is_taken)| **is_taken);
        let swaps = partners.zip(&matched).filter(|((a, _), b)| a != b).count() / 2;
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
