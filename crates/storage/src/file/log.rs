//! The log: one record for each small commit since the last checkpoint.
//!
//! ```text
//! | tag | checksum | length | the rows deleted from and appended to each table | changed notes |
//! ```
//!
//! The log's space is not cleared first. The tag and checksum depend on the checkpoint's generation and
//! the checksum on the record's position, so nothing left there from before passes for a record.

use std::sync::Arc;

use dunlin_expr::table::TableName;
use dunlin_vector::{Batch, Pool, Result, Vector, bail};

use super::codec::{Decoder, Encoder, require};
use super::disk::{Disk, checksum};
use super::header::Header;
use crate::append::{Appender, Numbering};
use crate::catalog::NoteChange;
use crate::claims::Claim;
use crate::row_ids::{IdWord, RowId, RowIds};
use crate::table::Shape;
use crate::{Catalog, Group, Store, Table};

const TAG_SEED: u64 = u64::from_le_bytes(*b"DUNLNLOG");
const CHECKSUM_AT: usize = 8;
const LENGTH_AT: usize = 16;
const PAYLOAD_AT: usize = 20;
/// Deleting this many words of ids may have freed enough of the file to look into.
const MANY_DELETED_WORDS: usize = 256;

/// What one commit did to the rows of one table.
pub struct RowChanges<'a> {
    pub name: Arc<TableName>,
    pub shape: Arc<Shape>,
    pub deleted: &'a [Claim],
    pub appended: Vec<Group>,
}

impl RowChanges<'_> {
    fn deleted_words(&self) -> usize {
        self.deleted.iter().map(|claim| claim.words().len()).sum()
    }

    pub fn deletes_many(&self) -> bool {
        self.deleted_words() >= MANY_DELETED_WORDS
    }
}

fn tag(header: &Header) -> [u8; 8] {
    (TAG_SEED ^ header.generation).to_le_bytes()
}

fn seal(header: &Header, position: u64, record: &[u8]) -> [u8; 8] {
    checksum(header.generation.rotate_left(32) ^ position, &[&record[LENGTH_AT..]]).to_le_bytes()
}

/// The record to write at `position` in the log, or `None` if it does not fit.
pub async fn record(
    changes: &[RowChanges<'_>],
    notes: &[NoteChange],
    header: &Header,
    position: u64,
    pool: &Pool,
) -> Result<Option<Vec<u8>>> {
    let room = header.log.len - position;
    let estimate = |change: &RowChanges| {
        let appended: u64 = change.appended.iter().map(|group| group.live_bytes() as u64).sum();
        appended + (change.deleted_words() * size_of::<u64>()) as u64
    };
    if changes.iter().map(estimate).sum::<u64>() > room {
        return Ok(None);
    }
    let mut output = Encoder::default();
    output.raw(&[0_u8; PAYLOAD_AT]);
    output.count(changes.len());
    for change in changes {
        output.name(&change.name);
        output.count(change.deleted_words());
        change.deleted.iter().flat_map(Claim::words).for_each(|word| output.id_word(word));
        output.count(change.appended.len());
        for group in &change.appended {
            let visible = group.visible();
            output.row_ids(&RowIds::from_ascending(
                group.data.ids.read(0..group.rows(), visible.as_deref()),
                pool,
            )?);
            let rows = change.shape.read(group, visible.as_deref(), pool).await?;
            rows.columns.iter().for_each(|column| output.array(&column.flat()));
        }
    }
    output.notes(notes);
    let mut record = output.finish();
    let length = (record.len() - PAYLOAD_AT) as u32;
    record[..CHECKSUM_AT].copy_from_slice(&tag(header));
    record[LENGTH_AT..PAYLOAD_AT].copy_from_slice(&length.to_le_bytes());
    let seal = seal(header, position, &record);
    record[CHECKSUM_AT..LENGTH_AT].copy_from_slice(&seal);
    Ok((record.len() as u64 <= room).then_some(record))
}

fn payload_at<'a>(log: &'a [u8], header: &Header, position: usize) -> Option<&'a [u8]> {
    let rest = Some(&log[position..]).filter(|rest| rest.starts_with(&tag(header)))?;
    let length = u32::from_le_bytes(*rest.get(LENGTH_AT..)?.first_chunk()?) as usize;
    let record = rest.get(..PAYLOAD_AT.checked_add(length)?)?;
    (record[CHECKSUM_AT..LENGTH_AT] == seal(header, position as u64, record)).then_some(&record[PAYLOAD_AT..])
}

/// Applies the log's commits to `catalog`, and returns how many bytes they take.
pub async fn replay(disk: &Arc<Disk>, header: &Header, store: &Store, catalog: &mut Catalog) -> Result<u64> {
    let log = disk.read(header.log.offset, header.log.len).await?;
    apply_all(&log, header, store, catalog).await.map_err(|error| disk.blame(error))
}

async fn apply_all(log: &[u8], header: &Header, store: &Store, catalog: &mut Catalog) -> Result<u64> {
    let mut position = 0;
    while let Some(payload) = payload_at(log, header, position) {
        let mut input = Decoder::new(payload, store.pool());
        for _ in 0..input.count()? {
            let (path, name) = input.name()?;
            let Some(table) = catalog.table(&path) else {
                bail!(Format, "its log names no table: {}", name.name)
            };
            let mut table = Table::clone(table);
            apply(&mut input, &mut table, store).await?;
            catalog.set_table(&path, Arc::new(table));
        }
        catalog.change_notes(&input.notes()?);
        position += PAYLOAD_AT + payload.len();
    }
    // A record is synced before the next is written, so only the last can have been torn.
    if memchr::memmem::find_iter(&log[position..], &tag(header))
        .any(|at| payload_at(log, header, position + at).is_some())
    {
        bail!(Format, "the log record at offset {} fails its checksum", header.log.offset + position as u64);
    }
    Ok(position as u64)
}

async fn apply(input: &mut Decoder<'_>, table: &mut Table, store: &Store) -> Result<()> {
    let deleted: Vec<RowId> = input.list(Decoder::id_word)?.into_iter().flat_map(IdWord::ids).collect();
    require(!table.delete(&deleted, store.pool())?.contains(&false), "a delete in the log")?;
    for _ in 0..input.count()? {
        let ids = input.row_ids()?;
        require(ids.span.start >= table.next_row_id, "a row id in the log")?;
        table.next_row_id = ids.span.end;
        let columns = table
            .definition()
            .fields()
            .map(|field| input.array(&field.data_type, ids.len()).map(Vector::Flat));
        let rows = Batch::new(columns.collect::<Result<_>>()?, ids.len());
        let mut appender =
            Appender::new(store, &table.shape, Numbering::Given(ids.read(0..rows.len, None).into()), 1);
        appender.push(rows).await?;
        table.groups.extend(appender.flush().await?);
    }
    table.merge_active(0, store).await
}
