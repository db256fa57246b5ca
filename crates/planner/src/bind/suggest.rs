//! "Did you mean" hints.

use dunlin_expr::function::damerau_levenshtein;
use dunlin_vector::Error;

/// Longer names are not compared, which bounds the quadratic distance.
const MAX_NAME_BYTES: usize = 128;

/// Adds the candidate nearest to `name` as a hint, if one is near enough to be a slip.
pub fn with_suggestion(error: Error, name: &str, candidates: &[impl AsRef<str>]) -> Error {
    let name = name.to_ascii_lowercase();
    let scored =
        candidates.iter().filter_map(|candidate| Some((score(&name, candidate.as_ref())?, candidate)));
    match scored.min_by_key(|(score, _)| *score) {
        Some((_, nearest)) => error.with_hint(format!("Did you mean \"{}\"?", nearest.as_ref())),
        None => error,
    }
}

fn score(name: &str, candidate: &str) -> Option<usize> {
    if name.len().max(candidate.len()) > MAX_NAME_BYTES {
        return None;
    }
    let candidate = candidate.to_ascii_lowercase();
    let distance = damerau_levenshtein(name.as_bytes(), candidate.as_bytes(), &mut Vec::new()) as usize;
    // Leaving out a prefix or an extension, as in `orderkey` for `o_orderkey`, is a slip too.
    (distance <= name.len().div_ceil(3).min(name.len().saturating_sub(1))
        || name.len() > 2 && candidate.contains(name))
    .then_some(distance)
}
