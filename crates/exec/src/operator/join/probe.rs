//! The probe side of a join. It gives about a batch of pairs at a time, however many rows match.

use std::sync::Arc;

use dunlin_expr::program::Predicate;
use dunlin_vector::{Array, Batch, Error, Integers, Result, Vector, error, gather, positions};

use super::build::{BuildRows, JoinBuild, JoinTable};
use super::index::Matches;
use super::spilled::Rounds;
use crate::Context;
use crate::detour::Detour;
use crate::operator::pick;
use crate::pipeline::{Describe, Stage, Transform};
use crate::report::{Fact, Node};

/// What the probe gives. Build rows that are wanted on their own come later, from `BuildRows`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Pairs,
    /// Pairs, and each unmatched probe row with NULLs.
    Padded,
    /// The same, but a second match for a probe row is an error.
    Single,
    Matched,
    Unmatched,
    /// Every probe row, with a last column that says whether it matched.
    Marked,
    Nothing,
}

#[derive(Clone)]
pub struct Probe {
    pub build: Arc<JoinBuild>,
    pub output: Output,
    pub keys: Vec<usize>,
    /// The other operand of each of the build side's bounds.
    pub bounds: Vec<usize>,
    pub probe_columns: Vec<usize>,
    pub build_columns: Vec<usize>,
    /// What pairs must pass if the index is exact.
    pub residual: Option<Residual>,
    /// What they must pass if it is not: the same, and the comparisons of the keys and bounds.
    pub verified_residual: Option<Residual>,
    /// What follows the probe's output, if the build side tracks its matches.
    pub build_rows: Option<BuildRows>,
}

#[derive(Clone)]
pub struct Residual {
    /// Over the probe columns, then the build columns.
    pub predicate: Predicate,
    pub probe_columns: Vec<usize>,
    pub build_columns: Vec<usize>,
}

impl Describe for Probe {
    fn describe(&self) -> Node {
        let kind = match (self.output, self.build.tracks_matches) {
            (Output::Pairs, false) => "inner",
            (Output::Pairs, true) => "right",
            (Output::Padded, false) => "left",
            (Output::Padded, true) => "full",
            (Output::Single, _) => "single",
            (Output::Matched, _) => "semi",
            (Output::Unmatched, _) => "anti",
            (Output::Marked, _) => "mark",
            (Output::Nothing, _) => "right_semi_or_anti",
        };
        let index = self.build.table.get().filter(|_| !self.keys.is_empty()).map(|table| table.index.kind());
        let method = match (self.keys.is_empty(), self.bounds.is_empty()) {
            (true, true) => "Nested loop join",
            (true, false) => "Range join",
            (false, true) => "Hash join",
            (false, false) => "Hash and range join",
        };
        Node::new(method)
            .with("kind", kind)
            .with_some("index", index)
            .with_some("program", self.residual.as_ref().map(|residual| Fact::steps(&[&residual.predicate])))
            .reading(&*self.build)
            .in_parallel("broadcast")
    }
}

impl Transform for Probe {
    fn stage(&self, context: &Context) -> Box<dyn Stage> {
        let (mut plan, table) = (self.clone(), self.build.table().clone());
        // Only in a join without keys are bounds left out of the residual.
        let skips_bounds = plan.keys.is_empty() && !plan.bounds.is_empty() && table.sorted.is_none();
        let is_exact = table.index.is_exact() && !skips_bounds;
        let residual = if is_exact { plan.residual.take() } else { plan.verified_residual.take() };
        Box::new(Prober { plan, table, residual, batch_rows: context.batch_rows, cursor: None })
    }

    fn detour(&self) -> Option<Box<dyn Detour>> {
        Some(Box::new(Rounds::new(self.build.spilled.get()?.clone(), self)))
    }

    fn expansion(&self) -> f64 {
        self.build.table().index.rows_per_key
    }

    fn worst_expansion(&self) -> f64 {
        let JoinTable { len, index, .. } = &**self.build.table();
        if index.runs.is_empty() { 1.0 } else { *len as f64 * (1.0 - index.rows_per_key.recip()) + 1.0 }
    }
}

pub(super) fn several_rows_error() -> Error {
    error!(Conversion, "more than one row was returned by a subquery used as an expression")
}

struct Prober {
    plan: Probe,
    table: Arc<JoinTable>,
    residual: Option<Residual>,
    batch_rows: usize,
    cursor: Option<Cursor>,
}

/// Where the probe stands in a batch whose rows have several matches.
struct Cursor {
    input: Batch,
    probe_rows: Vec<u32>,
    firsts: Vec<u32>,
    counts: Vec<u32>,
    next: usize,
    /// How many of the next row's matches have been given.
    taken: u32,
    matched: Vec<bool>,
}

struct Pairs {
    /// `None` for each probe row once, in order.
    probe: Option<Vec<u32>>,
    build: Vec<u32>,
}

impl Stage for Prober {
    fn push(&mut self, input: Batch) -> Result<Batch> {
        let keys: Vec<Vector> = pick(&input, &self.plan.keys, None).collect();
        let mut matches = self.table.index.find(&keys, input.len);
        if let Some(sorted) = &self.table.sorted {
            let values: Vec<Vector> = pick(&input, &self.plan.bounds, None).collect();
            matches = sorted.narrow(matches, &values, &self.table.index.runs);
        }
        let Matches { probe_rows, firsts, counts } = matches;
        if self.residual.is_none() && self.asks_only_whether() {
            return Ok(self.by_match(&input, probe_rows));
        }
        if let Some(counts) = counts {
            let probe_rows = probe_rows.unwrap_or_else(|| (0..input.len as u32).collect());
            let matched = vec![false; input.len];
            let mut cursor = Cursor { matched, input, probe_rows, firsts, counts, next: 0, taken: 0 };
            if self.asks_only_whether() {
                self.try_first_candidates(&mut cursor)?;
            }
            self.cursor = Some(cursor);
            return Ok(self.resume()?.unwrap_or_default());
        }
        let pairs = self.accept(&input, Pairs { probe: probe_rows, build: firsts })?;
        Ok(match (self.plan.output, &pairs.probe) {
            (Output::Padded | Output::Single, Some(probe)) => {
                let mut build = vec![self.table.len as u32; input.len];
                probe.iter().zip(&pairs.build).for_each(|(&probe, &row)| build[probe as usize] = row);
                self.joined(&input, &Pairs { probe: None, build })
            }
            (Output::Pairs | Output::Padded | Output::Single, _) => self.joined(&input, &pairs),
            _ => self.by_match(&input, pairs.probe),
        })
    }

    fn resume(&mut self) -> Result<Option<Batch>> {
        let Some(mut cursor) = self.cursor.take() else { return Ok(None) };
        if cursor.next == cursor.counts.len() {
            return Ok(Some(self.by_match(&cursor.input, Some(positions(&cursor.matched)))));
        }
        let pairs = self.next_pairs(&mut cursor);
        let pairs = self.accept(&cursor.input, pairs)?;
        if !matches!(self.plan.output, Output::Pairs | Output::Nothing) {
            let mut is_repeated = false;
            for &row in pairs.probe.iter().flatten() {
                is_repeated |= std::mem::replace(&mut cursor.matched[row as usize], true);
            }
            if is_repeated && self.plan.output == Output::Single {
                return Err(several_rows_error());
            }
        }
        let gives_pairs = matches!(self.plan.output, Output::Pairs | Output::Padded | Output::Single);
        let output = if gives_pairs { self.joined(&cursor.input, &pairs) } else { Batch::default() };
        self.cursor = Some(cursor);
        Ok(Some(output))
    }

    fn split(&mut self) -> Option<Batch> {
        /// Fewer batches of pairs are done sooner than handed over.
        const MIN_SHARED_BATCHES: u64 = 4;
        let cursor = self.cursor.as_mut()?;
        let remaining: u64 = cursor.counts[cursor.next..].iter().map(|&count| u64::from(count)).sum();
        // The cut falls between two probe rows, after the one in hand.
        let (mut cut, mut kept) = (cursor.next, 0);
        while cut < cursor.counts.len()
            && (kept < remaining.div_ceil(2) || cursor.probe_rows[cut] == cursor.probe_rows[cut - 1])
        {
            kept += u64::from(cursor.counts[cut]);
            cut += 1;
        }
        if remaining - kept < MIN_SHARED_BATCHES * self.batch_rows as u64 {
            return None;
        }
        let first_row = cursor.probe_rows[cut] as usize;
        let given = cursor.input.slice(first_row..cursor.input.len);
        cursor.input = cursor.input.slice(0..first_row);
        cursor.matched.truncate(first_row);
        cursor.counts.truncate(cut);
        Some(given)
    }
}

impl Prober {
    fn asks_only_whether(&self) -> bool {
        matches!(self.plan.output, Output::Matched | Output::Unmatched | Output::Marked)
    }

    /// Most rows that have a match at all have it in their first candidate, and need no more pairs.
    fn try_first_candidates(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (table, Cursor { input, probe_rows, firsts, counts, matched, .. }) = (self.table.clone(), cursor);
        let runs = &table.index.runs;
        let take_first = |(first, count): (&mut u32, &mut u32)| {
            let row = if *count == 1 { *first } else { runs[*first as usize] };
            *count -= 1;
            *first = if *count == 1 { runs[*first as usize + 1] } else { *first + 1 };
            row
        };
        let build = firsts.iter_mut().zip(counts.iter_mut()).map(take_first).collect();
        let pairs = self.accept(input, Pairs { probe: Some(probe_rows.clone()), build })?;
        pairs.probe.iter().flatten().for_each(|&row| matched[row as usize] = true);
        let is_open =
            probe_rows.iter().zip(&*counts).map(|(&row, &count)| !matched[row as usize] & (count > 0));
        let open = positions(&Vec::from_iter(is_open));
        (*probe_rows, *firsts, *counts) =
            (gather(probe_rows, &open), gather(firsts, &open), gather(counts, &open));
        Ok(())
    }

    fn next_pairs(&self, cursor: &mut Cursor) -> Pairs {
        /// Up to this many rows are copied as one block and then cut short, which needs no loop and no call.
        const SHORT_RUN: usize = 16;
        let (runs, room) = (&self.table.index.runs[..], self.batch_rows + SHORT_RUN);
        let (mut probe, mut build) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let stops_at_first_match = self.asks_only_whether();
        // Bounds leave only a part of each run.
        let skips_marked_runs = self.plan.output == Output::Nothing && self.table.sorted.is_none();
        while cursor.next < cursor.counts.len() && build.len() < self.batch_rows {
            let (row, first, count) =
                (cursor.probe_rows[cursor.next], &cursor.firsts[cursor.next], cursor.counts[cursor.next]);
            let run = if count == 1 {
                std::slice::from_ref(first)
            } else {
                &runs[*first as usize..][..count as usize]
            };
            let is_settled = (stops_at_first_match && cursor.matched[row as usize])
                || (skips_marked_runs && cursor.taken == 0 && self.table.matched.covers(run));
            let rest = if is_settled { &[] } else { &run[cursor.taken as usize..] };
            let given = &rest[..rest.len().min(self.batch_rows - build.len())];
            let len = build.len() + given.len();
            if let [only] = *given {
                probe.push(row);
                build.push(only);
            } else if (2..=SHORT_RUN).contains(&given.len())
                && let Some(block) = runs[(first + cursor.taken) as usize..].first_chunk::<SHORT_RUN>()
            {
                probe.extend([row; SHORT_RUN]);
                build.extend(*block);
                probe.truncate(len);
                build.truncate(len);
            } else {
                build.extend_from_slice(given);
                probe.resize(len, row);
            }
            cursor.taken += given.len() as u32;
            if given.len() == rest.len() {
                (cursor.next, cursor.taken) = (cursor.next + 1, 0);
            }
        }
        Pairs { probe: Some(probe), build }
    }

    /// Keeps the pairs that pass the residual, and notes their build rows as matched.
    fn accept(&mut self, input: &Batch, mut pairs: Pairs) -> Result<Pairs> {
        if let Some(Residual { predicate, probe_columns, build_columns }) =
            self.residual.as_mut().filter(|_| !pairs.build.is_empty())
            && let Some(kept) =
                predicate.select(&pairs.batch(input, probe_columns, &self.table, build_columns))?
        {
            let build = gather(&pairs.build, &kept);
            pairs =
                Pairs { probe: Some(pairs.probe.map(|probe| gather(&probe, &kept)).unwrap_or(kept)), build };
        }
        if self.plan.build.tracks_matches {
            self.table.matched.mark(&pairs.build);
        }
        Ok(pairs)
    }

    fn joined(&self, input: &Batch, pairs: &Pairs) -> Batch {
        if pairs.build.is_empty() {
            return Batch::default();
        }
        pairs.batch(input, &self.plan.probe_columns, &self.table, &self.plan.build_columns)
    }

    /// The output that depends only on which probe rows had a match: `matched`, or all of them.
    fn by_match(&self, input: &Batch, matched: Option<Vec<u32>>) -> Batch {
        let flags = |when_matched: bool| {
            let mut flags = vec![matched.is_none() == when_matched; input.len];
            matched.iter().flatten().for_each(|&row| flags[row as usize] = when_matched);
            flags
        };
        let probe_rows = |rows: Option<&[u32]>| {
            let rows = rows.filter(|rows| rows.len() < input.len);
            Batch::new(
                pick(input, &self.plan.probe_columns, rows).collect(),
                rows.map_or(input.len, <[u32]>::len),
            )
        };
        match self.plan.output {
            Output::Pairs | Output::Nothing => Batch::default(),
            Output::Matched => probe_rows(matched.as_deref()),
            Output::Unmatched => probe_rows(Some(&positions(&flags(false)))),
            Output::Marked => {
                let mut batch = probe_rows(None);
                batch.columns.push(Array::valid(Integers::from_booleans(&flags(true).into())).into());
                batch
            }
            Output::Padded | Output::Single => {
                let unmatched = positions(&flags(false));
                self.joined(
                    input,
                    &Pairs { build: vec![self.table.len as u32; unmatched.len()], probe: Some(unmatched) },
                )
            }
        }
    }
}

impl Pairs {
    fn batch(
        &self,
        input: &Batch,
        probe_columns: &[usize],
        table: &JoinTable,
        build_columns: &[usize],
    ) -> Batch {
        let build = build_columns.iter().map(|&column| table.gather(column, &self.build));
        Batch::new(pick(input, probe_columns, self.probe.as_deref()).chain(build).collect(), self.build.len())
    }
}
