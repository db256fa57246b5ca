//! A snapshot of a table as a source of rows. Each group is a morsel.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dunlin_expr::source::{Estimate, Morsel, Opening, Scan, Source, Statistics, Summary, Window};
use dunlin_vector::{Array, BATCH_ROWS, Batch, Field, Integers, Result, Vector};

use crate::compact::SCANS_BEFORE_COMPACTION;
use crate::dictionary::OpenPack;
use crate::key::Probe;
use crate::{Encoding, Group, PackStatistics, Store, Table};

/// Probing an index and fetching the row cost about as much as testing this many rows in a scan.
const ROWS_SCANNED_PER_PROBE: usize = 32;

/// What a group is cut into where workers would otherwise wait for one another.
const GROUP_PARTS: usize = 4;

#[derive(Clone)]
pub struct TableSource {
    store: Store,
    name: String,
    table: Arc<Table>,
    has_row_id: bool,
    lookup: Option<Arc<Lookup>>,
}

struct Lookup {
    probe: Probe,
    keys: usize,
    /// The groups whose bounds admit a key.
    groups: Vec<usize>,
}

impl TableSource {
    pub fn new(store: &Store, name: &str, table: &Arc<Table>) -> Self {
        Self {
            store: store.clone(),
            name: name.to_owned(),
            table: table.clone(),
            has_row_id: false,
            lookup: None,
        }
    }

    /// With one more column at the end: the BIGINT by which a [`Writer`](crate::Writer) knows the row.
    pub fn with_row_id(self) -> Self {
        Self { has_row_id: true, ..self }
    }

    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// Just the rows whose key number `key` is among `values`, which has a vector for each of its columns.
    /// `None` where scanning the groups that may hold them costs less than looking them up.
    pub fn looking_up(&self, key: usize, values: Vec<Vector>) -> Option<Self> {
        let Table { shape, groups, .. } = &*self.table;
        let keys = values[0].len();
        let probe = Probe::new(key, values);
        let candidates: Vec<usize> =
            (0..groups.len()).filter(|&at| probe.may_match(shape, &groups[at])).collect();
        let scanned: u64 = candidates.iter().map(|&at| groups[at].rows() as u64).sum();
        if keys > 1 && keys as u64 * (candidates.len() + ROWS_SCANNED_PER_PROBE) as u64 > scanned {
            return None;
        }
        let lookup = Some(Arc::new(Lookup { probe, keys, groups: candidates }));
        Some(Self { name: format!("{} by key", self.name), lookup, ..self.clone() })
    }

    fn is_row_id(&self, column: usize) -> bool {
        column == self.table.shape.column_count()
    }
}

impl Source for TableSource {
    fn name(&self) -> &str {
        &self.name
    }

    fn fields(&self) -> &[Field] {
        let shape = &self.table.shape;
        &shape.fields[..shape.column_count() + usize::from(self.has_row_id)]
    }

    fn estimated_rows(&self) -> f64 {
        self.lookup.as_ref().map_or_else(|| self.table.rows() as f64, |lookup| lookup.keys as f64)
    }

    fn estimate(&self, column: usize) -> Estimate {
        let rows = self.table.rows() as f64;
        if self.is_row_id(column) || rows == 0.0 {
            return Estimate { distinct: Some(rows), ..Estimate::default() };
        }
        self.table.estimate(column, rows)
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Arc<dyn Scan>> {
        let columns = columns.iter().map(|&column| (column, OnceLock::new())).collect();
        Ok(Arc::new(TableScan { source: self, columns }))
    }
}

struct TableScan {
    source: Arc<TableSource>,
    /// Each with its shared dictionary, fixed on first use so that all morsels give the same one.
    columns: Vec<(usize, OnceLock<Arc<Array>>)>,
}

impl TableScan {
    /// Starts reading the group's packs.
    fn open_group(
        self: &Arc<Self>,
        group: &Group,
        rows: Range<usize>,
    ) -> impl Future<Output = Result<GroupMorsel>> + use<> {
        let load = |(column, _): &(usize, _)| group.packs().get(*column).map(|slot| slot.load());
        let loads: Vec<_> = self.columns.iter().map(load).collect();
        let (scan, group) = (self.clone(), group.clone());
        async move {
            let mut packs = Vec::with_capacity(loads.len());
            for ((column, entries), load) in scan.columns.iter().zip(loads) {
                let Some(load) = load else {
                    packs.push(None);
                    continue;
                };
                let pack = load.await?;
                let is_shared = pack.encoding() == Encoding::SharedDictionary;
                if is_shared && entries.get().is_none() {
                    let TableSource { table, store, .. } = &*scan.source;
                    let loaded = table.shape.shared_entries(*column, store.pool()).await?;
                    entries.get_or_init(|| loaded);
                }
                packs.push(Some(OpenPack::new(pack, entries.get().filter(|_| is_shared).cloned())?));
            }
            Ok(GroupMorsel { group, packs, window: rows.start..rows.start, end: rows.end })
        }
    }

    fn open_cut(self: Arc<Self>, morsel: usize, parts: usize) -> Vec<Opening> {
        if Some(morsel) >= self.morsel_count() {
            return vec![Box::pin(std::future::ready(Ok(None)))];
        }
        if let Some(lookup) = self.source.lookup.clone() {
            return vec![Box::pin(self.look_up(lookup))];
        }
        let group = &self.source.table.groups[morsel];
        if group.marks.as_ref().is_some_and(|marks| marks.count_scan() == SCANS_BEFORE_COMPACTION) {
            self.source.store.request_maintenance();
        }
        let part_rows = (group.rows() / parts + 1).next_multiple_of(BATCH_ROWS);
        let open = |start: usize| -> Opening {
            let opening = self.open_group(group, start..group.rows().min(start + part_rows));
            Box::pin(async move { Ok(Some(Box::new(opening.await?) as _)) })
        };
        (0..group.rows().max(1)).step_by(part_rows).map(open).collect()
    }

    /// A lookup is one morsel, as it is too little work to share out.
    async fn look_up(self: Arc<Self>, lookup: Arc<Lookup>) -> Result<Option<Box<dyn Morsel>>> {
        let TableSource { table, store, .. } = &*self.source;
        let mut found = Vec::new();
        for &position in &lookup.groups {
            let group = &table.groups[position];
            let matches = lookup.probe.matches(&table.shape, group, store.pool()).await?;
            let mut rows: Vec<u32> = matches.iter().map(|pair| pair.1).collect();
            rows.sort_unstable();
            rows.dedup();
            if !rows.is_empty() {
                let mut morsel = self.open_group(group, 0..group.rows()).await?;
                morsel.window = 0..group.rows();
                let read = |column| morsel.read(column, Some(&rows));
                found.push(Batch::new((0..self.columns.len()).map(read).collect::<Result<_>>()?, rows.len()));
            }
        }
        let rows = match found.len() {
            0 | 1 => found.pop().unwrap_or_default(),
            _ => Batch::concat(&found, store.pool())?,
        };
        Ok(Some(Box::new(FoundRows { rows, window: 0..0 })))
    }
}

impl Scan for TableScan {
    fn morsel_count(&self) -> Option<usize> {
        Some(if self.source.lookup.is_some() { 1 } else { self.source.table.groups.len() })
    }

    fn statistics(&self, morsel: usize, column: usize) -> Statistics {
        let column = self.columns[column].0;
        if self.source.lookup.is_some() || self.source.is_row_id(column) {
            return Statistics::UNKNOWN;
        }
        self.source.table.groups[morsel].statistics(column).certain()
    }

    fn summary(&self, morsel: usize, column: Option<usize>) -> Option<Summary> {
        let group = self.source.table.groups.get(morsel).filter(|_| self.source.lookup.is_none())?;
        let Some(column) = column else {
            return Some(Summary { count: group.live_rows(), ..Summary::default() });
        };
        let column = Some(self.columns[column].0).filter(|&column| !self.source.is_row_id(column))?;
        let PackStatistics { rows, nulls, bounds, bounds_are_values, sum, .. } =
            group.exact_statistics(column)?;
        Some(Summary {
            count: rows - nulls,
            extremes: bounds.clone().filter(|_| *bounds_are_values),
            sum: sum.clone(),
        })
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        self.open_cut(morsel, 1).remove(0)
    }

    fn open_in_parts(self: Arc<Self>, morsel: usize) -> Vec<Opening> {
        self.open_cut(morsel, GROUP_PARTS)
    }
}

/// Moves `window` on through `rows` rows, and returns false at the end.
fn slide(window: &mut Range<usize>, rows: usize, max_rows: usize) -> bool {
    *window = window.end..rows.min(window.end.saturating_add(max_rows));
    window.start < window.end
}

struct GroupMorsel {
    group: Group,
    /// `None` for the row id.
    packs: Vec<Option<OpenPack>>,
    window: Range<usize>,
    end: usize,
}

impl Morsel for GroupMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        while slide(&mut self.window, self.end, max_rows) {
            let visible = self.group.marks.as_ref().and_then(|marks| marks.visible(self.window.clone()));
            if visible.as_ref().is_none_or(|rows| !rows.is_empty()) {
                return Ok(Some(Window { rows: self.window.len(), visible }));
            }
        }
        Ok(None)
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        Ok(match &self.packs[column] {
            Some(pack) => pack.read(self.window.clone(), selection),
            None => {
                let ids = self.group.data.ids.read(self.window.clone(), selection);
                Array::valid(Integers::new(bytemuck::cast_vec::<u64, i64>(ids))).into()
            }
        })
    }
}

struct FoundRows {
    rows: Batch,
    window: Range<usize>,
}

impl Morsel for FoundRows {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        Ok(slide(&mut self.window, self.rows.len, max_rows).then(|| Window::full(self.window.len())))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        Ok(self.rows.columns[column].slice(self.window.clone()).select(selection))
    }
}
