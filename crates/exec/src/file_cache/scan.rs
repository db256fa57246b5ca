//! Decides, morsel by morsel, which columns come from packs and which from the file.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use dunlin_expr::Expr;
use dunlin_expr::source::{Opening, Scan, Statistics, Summary};
use dunlin_vector::Result;
use hashbrown::HashMap;

use super::ColumnIndex;
use super::morsel::{IndexMorsel, Supply};
use super::part::{Part, PartBuilder};

pub struct IndexScan {
    pub index: Arc<ColumnIndex>,
    columns: Vec<usize>,
    /// For each column, whether its missing parts are to be kept.
    wanted: Vec<bool>,
    is_building: bool,
    /// The file's own scan of all the columns.
    whole: Arc<dyn Scan>,
    /// `whole` may leave rows out, so its morsels cannot be read beside packs, or kept.
    is_restricted: AtomicBool,
    /// Its scans of those sets of columns that some morsel has lacked.
    partial: Mutex<HashMap<Vec<usize>, Arc<dyn Scan>>>,
}

impl IndexScan {
    pub fn new(
        index: &Arc<ColumnIndex>,
        whole: Arc<dyn Scan>,
        morsels: usize,
        columns: &[usize],
        wanted: Vec<bool>,
        is_building: bool,
    ) -> Self {
        index.rows.get_or_init(|| vec![OnceLock::new(); morsels]);
        for (&column, _) in columns.iter().zip(&wanted).filter(|(_, wanted)| **wanted) {
            index.columns[column].parts.get_or_init(|| (0..morsels).map(|_| Part::new()).collect());
        }
        Self {
            index: index.clone(),
            columns: columns.to_vec(),
            wanted,
            is_building,
            whole,
            is_restricted: false.into(),
            partial: Mutex::default(),
        }
    }

    pub fn part(&self, morsel: usize, column: usize) -> Option<&Part> {
        self.index.columns[self.columns[column]].parts().get(morsel)
    }

    pub fn rows(&self, morsel: usize) -> Option<&OnceLock<usize>> {
        self.index.rows.get()?.get(morsel)
    }

    fn file_scan(&self, columns: Vec<usize>) -> Result<Arc<dyn Scan>> {
        if columns == self.columns {
            return Ok(self.whole.clone());
        }
        let mut partial = self.partial.lock().unwrap();
        if let Some(scan) = partial.get(&columns) {
            return Ok(scan.clone());
        }
        let scan = self.index.file().scan(&columns)?;
        partial.insert(columns, scan.clone());
        Ok(scan)
    }
}

impl Scan for IndexScan {
    fn morsel_count(&self) -> Option<usize> {
        self.whole.morsel_count()
    }

    /// A tentative scan has no morsel pruned, which is what building needs.
    fn is_tentative(&self) -> bool {
        self.is_building
    }

    fn bytes_read(&self) -> Option<u64> {
        let partial = self.partial.lock().unwrap();
        partial.values().chain([&self.whole]).map(|scan| scan.bytes_read()).sum()
    }

    fn statistics(&self, morsel: usize, column: usize) -> Statistics {
        let kept = self.part(morsel, column).and_then(Part::statistics);
        kept.unwrap_or_else(|| self.whole.statistics(morsel, column))
    }

    fn summary(&self, morsel: usize, column: Option<usize>) -> Option<Summary> {
        let kept = match column {
            Some(column) => self.part(morsel, column).and_then(Part::summary),
            None => self.rows(morsel)?.get().map(|&count| Summary { count, ..Summary::default() }),
        };
        kept.or_else(|| self.whole.summary(morsel, column))
    }

    fn restrict(&self, column: usize, condition: &Expr) {
        if self.columns.iter().all(|&column| self.index.columns[column].parts().is_empty()) {
            self.is_restricted.store(true, Relaxed);
            self.whole.restrict(column, condition);
        }
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        if self.is_restricted.load(Relaxed) {
            return self.whole.clone().open(morsel);
        }
        let may_keep = self.is_building || self.index.has_room();
        let mut missing = Vec::new();
        let supply = |column| match self.part(morsel, column).and_then(Part::packs) {
            Some(packs) => Supply::Packs(packs),
            None => {
                missing.push(self.columns[column]);
                let builder = (may_keep && self.wanted[column]).then(PartBuilder::default);
                Supply::File { position: missing.len() - 1, builder, window: None }
            }
        };
        let supplies = (0..self.columns.len()).map(supply).collect();
        let needs_file = !missing.is_empty() || self.rows(morsel).and_then(OnceLock::get).is_none();
        let opening = needs_file.then(|| self.file_scan(missing).map(|scan| scan.open(morsel)));
        Box::pin(async move {
            let mut file = None;
            if let Some(opening) = opening {
                let Some(opened) = opening?.await? else { return Ok(None) };
                file = Some(opened);
            }
            Ok(Some(Box::new(IndexMorsel::new(self, morsel, supplies, file)) as _))
        })
    }
}
