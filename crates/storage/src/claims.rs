//! The rows that open transactions have deleted or updated. The second writer of a row fails at once.

use std::sync::{Arc, Mutex, PoisonError};

use dunlin_vector::{Block, Pool, Reservation, Result};
use hashbrown::HashMap;

use crate::row_ids::IdWord;
use crate::table::Shape;

/// What a word takes in the table of claims, with the slack of a hash table.
const BYTES_PER_CLAIMED_WORD: usize = 32;

/// For the first id of each word, the bits that are claimed.
#[derive(Default)]
pub struct Claims(Mutex<HashMap<u64, u64>>);

/// One statement's rows, released on drop.
pub struct Claim {
    shape: Arc<Shape>,
    words: Block<IdWord>,
    memory: Reservation,
}

impl Claim {
    pub fn new(shape: &Arc<Shape>, pool: &Pool) -> Self {
        Self { shape: shape.clone(), words: Block::new(pool), memory: Reservation::new(pool) }
    }

    pub fn words(&self) -> &[IdWord] {
        &self.words
    }

    /// Returns false if someone else holds one of the rows.
    pub fn extend(&mut self, words: &[IdWord]) -> Result<bool> {
        self.memory.resize((self.words.len() + words.len()) * BYTES_PER_CLAIMED_WORD)?;
        let own = self.words.reserve(words.len())?;
        let mut claims = self.shape.claims.0.lock().unwrap();
        for word in words {
            let claimed = claims.entry(word.first).or_default();
            if *claimed & word.bits != 0 {
                return Ok(false);
            }
            *claimed |= word.bits;
            own.push(*word);
        }
        Ok(true)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = self.shape.claims.0.lock().unwrap_or_else(PoisonError::into_inner);
        for word in self.words.iter() {
            claims
                .entry(word.first)
                .and_replace_entry_with(|_, bits| Some(bits & !word.bits).filter(|&rest| rest != 0));
        }
        if claims.is_empty() && self.words.len() > 1 {
            claims.shrink_to_fit();
        }
    }
}
