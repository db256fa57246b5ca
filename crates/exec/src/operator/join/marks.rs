//! Which build rows have found a match. All workers mark them at once.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use dunlin_vector::{Block, Pool, Result, positions};

const UNMARKED: u8 = 0;
const MARKED: u8 = 1;
/// On the first row of a key's run: all the run's rows are marked.
const RUN_MARKED: u8 = 2;

pub struct Marks(Block<AtomicU8>);

impl Marks {
    pub fn new(rows: usize, pool: &Pool) -> Result<Self> {
        let mut marks = Block::new(pool);
        marks.extend((0..rows).map(|_| AtomicU8::new(UNMARKED)))?;
        Ok(Self(marks))
    }

    fn contains(&self, row: u32) -> bool {
        self.0[row as usize].load(Relaxed) != UNMARKED
    }

    pub fn mark(&self, rows: &[u32]) {
        // Testing first keeps cache lines shared between workers.
        rows.iter()
            .filter(|&&row| !self.contains(row))
            .for_each(|&row| self.0[row as usize].store(MARKED, Relaxed));
    }

    /// Whether every row of a key is marked. Once that holds, asking again takes one look.
    pub fn covers(&self, run: &[u32]) -> bool {
        let first = &self.0[run[0] as usize];
        match first.load(Relaxed) {
            UNMARKED => false,
            MARKED if run.len() > 1 => {
                let is_covered = run.iter().all(|&row| self.contains(row));
                if is_covered {
                    first.store(RUN_MARKED, Relaxed);
                }
                is_covered
            }
            _ => true,
        }
    }

    /// Those of `rows` that are marked, or those that are not.
    pub fn select(&self, rows: Range<usize>, is_marked: bool) -> Vec<u32> {
        let flags = self.0[rows.clone()].iter().map(|mark| (mark.load(Relaxed) != UNMARKED) == is_marked);
        let mut selected = positions(&Vec::from_iter(flags));
        selected.iter_mut().for_each(|row| *row += rows.start as u32);
        selected
    }
}
