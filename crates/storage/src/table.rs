//! One version of a table.
//!
//! Groups are in the order of their row ids, and each has a live row. The short groups at the end are the
//! table's active group: every write adds one, and they are merged as they grow until they fill a group.

use std::sync::Arc;

use dunlin_expr::table::TableDefinition;
use dunlin_vector::{Array, BATCH_ROWS, Batch, DataType, Field, Physical, Pool, Result, Value, Vector, bail};

use crate::claims::Claims;
use crate::dictionary::OpenPack;
use crate::estimate::Estimates;
use crate::key::Probe;
use crate::marks::Marks;
use crate::pack::Form;
use crate::row_ids::RowId;
use crate::{Dictionary, Encoding, Group, Pack, PackStatistics, Slot};

#[derive(Clone)]
pub struct Table {
    pub(crate) shape: Arc<Shape>,
    pub(crate) groups: Vec<Group>,
    pub(crate) next_row_id: RowId,
    /// Whether it follows a table on another server, and so refuses all writers but the replica.
    pub is_replicated: bool,
}

/// What all versions of a table share, until it is altered.
pub(crate) struct Shape {
    pub definition: Arc<TableDefinition>,
    /// The columns, and after them the row id.
    pub fields: Vec<Field>,
    /// For each column of strings.
    pub dictionaries: Vec<Option<Arc<Dictionary>>>,
    pub claims: Claims,
    pub estimates: Estimates,
}

impl Shape {
    pub fn new(definition: TableDefinition, dictionaries: Vec<Option<Arc<Dictionary>>>) -> Arc<Self> {
        let fields = definition.fields().cloned().chain([Field::new("rowid", DataType::BigInt)]).collect();
        Arc::new(Self {
            definition: Arc::new(definition),
            fields,
            dictionaries,
            claims: Claims::default(),
            estimates: Estimates::default(),
        })
    }

    pub fn column_count(&self) -> usize {
        self.definition.columns.len()
    }

    pub async fn shared_entries(&self, column: usize, pool: &Pool) -> Result<Arc<Array>> {
        match &self.dictionaries[column] {
            Some(dictionary) => Ok(dictionary.open(pool).await?.entries()),
            None => {
                bail!(Format, "the database file is damaged: a pack needs a dictionary that is not there")
            }
        }
    }

    /// Brings some columns of a group into memory.
    pub async fn open(&self, group: &Group, columns: &[usize], pool: &Pool) -> Result<Vec<OpenPack>> {
        let loads: Vec<_> = columns.iter().map(|&column| group.packs()[column].load()).collect();
        let mut packs = Vec::with_capacity(columns.len());
        for (&column, load) in columns.iter().zip(loads) {
            let pack = load.await?;
            let shared = match pack.encoding() {
                Encoding::SharedDictionary => Some(self.shared_entries(column, pool).await?),
                _ => None,
            };
            packs.push(OpenPack::new(pack, shared)?);
        }
        Ok(packs)
    }

    /// Every column of the given rows of a group, or of all its rows.
    pub async fn read(&self, group: &Group, rows: Option<&[u32]>, pool: &Pool) -> Result<Batch> {
        let packs = self.open(group, &Vec::from_iter(0..self.column_count()), pool).await?;
        let columns: Vec<Vector> = packs.iter().map(|pack| pack.select(rows)).collect();
        Ok(Batch::new(columns, rows.map_or(group.rows(), <[u32]>::len)))
    }
}

impl OpenPack {
    pub fn new(pack: Arc<Pack>, shared: Option<Arc<Array>>) -> Result<Self> {
        if let (Form::Dictionary { codes, .. }, Some(entries)) = (&pack.form, &shared)
            && codes.range().is_none_or(|range| range.min < 0 || range.max >= entries.len() as i64)
        {
            bail!(Format, "the database file is damaged: a pack refers past the end of its dictionary");
        }
        Ok(Self { pack, shared })
    }
}

fn new_dictionary(field: &Field) -> Option<Arc<Dictionary>> {
    (field.data_type.physical() == Physical::String).then(Arc::default)
}

impl Table {
    /// An empty table. It has at least one column.
    pub fn new(definition: TableDefinition) -> Self {
        let dictionaries = definition.fields().map(new_dictionary).collect();
        Self {
            shape: Shape::new(definition, dictionaries),
            groups: Vec::new(),
            next_row_id: 0,
            is_replicated: false,
        }
    }

    pub fn definition(&self) -> &Arc<TableDefinition> {
        &self.shape.definition
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Every row so far has a lower id.
    pub fn next_row_id(&self) -> u64 {
        self.next_row_id
    }

    pub fn rows(&self) -> u64 {
        self.groups.iter().map(|group| group.live_rows() as u64).sum()
    }

    /// The same rows under another definition, without reading them. Each column is the old one that
    /// its source names, of the same type, or else a constant. The rows must satisfy the new constraints,
    /// keys included.
    pub fn altered(
        &self,
        definition: TableDefinition,
        sources: &[Result<usize, Value>],
        pool: &Pool,
    ) -> Result<Self> {
        let mut origins = Vec::new();
        let mut dictionaries = Vec::new();
        for (source, field) in sources.iter().zip(definition.fields()) {
            dictionaries.push(match source {
                Ok(old) => self.shape.dictionaries[*old].clone(),
                Err(_) => new_dictionary(field),
            });
            origins.push(match source {
                Ok(old) => Ok(*old),
                Err(value) => {
                    Err(Array::from_values(&field.data_type, std::slice::from_ref(value)).retained(pool)?)
                }
            });
        }
        let mut groups = Vec::new();
        for old in &self.groups {
            let pack = |source: &Result<usize, Array>| match source {
                Ok(column) => old.packs()[*column].clone(),
                Err(value) => Slot::new(
                    Pack::constant(value.clone(), old.rows()),
                    PackStatistics::of_constant(value, old.rows()),
                ),
            };
            let packs = origins.iter().map(pack).collect();
            let mut group =
                Group::new(old.data.ids.clone(), packs, old.data.flat_bytes, definition.keys.len());
            // Not shared, because refreshed statistics go by the old columns.
            group.marks =
                old.marks.as_ref().map(|old| Marks::from_bits(old.bits(), group.rows(), pool)).transpose()?;
            groups.push(group);
        }
        Ok(Self { shape: Shape::new(definition, dictionaries), groups, ..*self })
    }

    /// The same rows, to be defined under another name. They count as altered, so that a transaction that
    /// changed them under the old name conflicts even if the table gets that name back.
    pub fn renamed(&self, pool: &Pool) -> Result<Self> {
        let sources: Vec<_> = (0..self.shape.column_count()).map(Ok).collect();
        self.altered(TableDefinition::clone(self.definition()), &sources, pool)
    }

    /// The first group that has `id` or a later one.
    pub(crate) fn group_from(&self, id: RowId) -> usize {
        self.groups.partition_point(|group| group.end_id() <= id)
    }

    /// Cuts `ids` into stretches that each fall within one group, or past the last.
    fn next_stretch<'a>(&self, ids: &mut &'a [RowId]) -> Option<(usize, &'a [RowId])> {
        let index = self.group_from(*ids.first()?);
        let span = self.groups.get(index).map_or(0..0, |group| group.data.ids.span.clone());
        let len = 1 + ids[1..].iter().take_while(|id| span.contains(id)).count();
        Some((index, ids.split_off(..len)?))
    }

    pub(crate) fn are_live(&self, mut ids: &[RowId]) -> bool {
        while let Some((index, stretch)) = self.next_stretch(&mut ids) {
            let Some(group) = self.groups.get(index) else { return false };
            if !stretch.iter().all(|&id| group.data.ids.row_of(id).is_some_and(|row| group.is_live(row))) {
                return false;
            }
        }
        true
    }

    /// Marks rows as deleted, and returns for each whether it was alive.
    pub(crate) fn delete(&mut self, mut ids: &[RowId], pool: &Pool) -> Result<Vec<bool>> {
        let mut were_live = Vec::with_capacity(ids.len());
        while let Some((index, stretch)) = self.next_stretch(&mut ids) {
            let Some(Group { data, marks }) = self.groups.get_mut(index) else {
                were_live.extend(stretch.iter().map(|_| false));
                continue;
            };
            let marks = Marks::edit(marks, data.ids.len(), pool)?;
            were_live
                .extend(stretch.iter().map(|&id| data.ids.row_of(id).is_some_and(|row| marks.delete(row))));
            if marks.dead() == data.ids.len() {
                self.groups.remove(index);
            }
        }
        Ok(were_live)
    }

    /// For each row of `columns`, the id of the row that has those values in key number `key`.
    pub async fn find(&self, key: usize, columns: Vec<Vector>, pool: &Pool) -> Result<Vec<Option<RowId>>> {
        let mut ids = vec![None; columns[0].len()];
        let probe = Probe::new(key, columns);
        for group in &self.groups {
            let (own, rows): (Vec<u32>, Vec<u32>) =
                probe.matches(&self.shape, group, pool).await?.into_iter().unzip();
            for (own, id) in own.into_iter().zip(group.data.ids.read(0..group.rows(), Some(&rows))) {
                ids[own as usize] = Some(id);
            }
            if ids.len() > BATCH_ROWS {
                futures_lite::future::yield_now().await;
            }
        }
        Ok(ids)
    }

    /// The ids of the live rows of one of this table's groups, and some of their columns.
    pub async fn read(&self, group: &Group, columns: &[usize], pool: &Pool) -> Result<(Vec<RowId>, Batch)> {
        let (packs, visible) = (self.shape.open(group, columns, pool).await?, group.visible());
        let columns = packs.iter().map(|pack| pack.select(visible.as_deref())).collect();
        Ok((group.data.ids.read(0..group.rows(), visible.as_deref()), Batch::new(columns, group.live_rows())))
    }

    /// Every column of the rows with these ids, which exist, in the order given.
    pub async fn fetch(&self, ids: &[RowId], pool: &Pool) -> Result<Batch> {
        let mut order = Vec::from_iter(0..ids.len() as u32);
        order.sort_unstable_by_key(|&position| ids[position as usize]);
        let ascending = dunlin_vector::gather(ids, &order);
        let (mut rest, mut parts) = (&ascending[..], Vec::new());
        while let Some((index, stretch)) = self.next_stretch(&mut rest) {
            let group = &self.groups[index];
            let row = |&id: &RowId| group.data.ids.row_of(id).expect("the row exists") as u32;
            let rows: Vec<u32> = stretch.iter().map(row).collect();
            parts.push(self.shape.read(group, Some(&rows), pool).await?.retained(pool)?);
        }
        let mut ranks = vec![0; ids.len()];
        order.iter().zip(0..).for_each(|(&position, rank)| ranks[position as usize] = rank);
        Ok(Batch::concat(&parts, pool)?.gather(&ranks))
    }
}
