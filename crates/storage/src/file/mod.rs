//! The database file. `docs/file-format.md` gives its layout.
//!
//! Nothing that the last checkpoint refers to is ever overwritten. A small commit is one record in the
//! log and one sync. Any other is a checkpoint: new packs and metadata go to free space, and a new header
//! makes them current.

mod codec;
mod disk;
mod header;
mod log;
mod metadata;
mod pack;
pub(crate) mod space;

use std::sync::{Arc, Mutex};

use dunlin_expr::io::Host;
use dunlin_vector::{DataType, Result, bail};

use codec::Encoder;
use disk::Disk;
pub use disk::Extent;
use header::Header;
pub use log::RowChanges;
pub use pack::PackRead;

use crate::catalog::NoteChange;
use crate::table::Shape;
use crate::{Catalog, Group, Slot, Store};

/// A larger log makes checkpoints rarer, and opening after a crash slower. It has this many bytes for each
/// row of a full group, or as many as the metadata that a checkpoint rewrites.
const LOG_BYTES_PER_GROUP_ROW: usize = 4;
const MIN_LOG_BYTES: usize = 4 << 10;
/// Small packs are joined into writes of about this size.
const WRITE_BYTES: usize = 1 << 20;
/// A checkpoint just to win back space must be for at least this much, and a quarter of the file.
const MIN_RECLAIMED_BYTES: u64 = 1 << 20;

pub struct DatabaseFile {
    disk: Arc<Disk>,
    min_log_bytes: usize,
    /// Changed only by the holder of the store's turn to commit.
    journal: Mutex<Journal>,
}

struct Journal {
    header: Header,
    log_used: u64,
    /// Keeps all that the header leads to from being reused.
    extents: Vec<Arc<Extent>>,
    /// Set during a write whose failure would leave it unknown what the file holds.
    is_in_doubt: bool,
}

impl DatabaseFile {
    pub async fn open(store: &Store, host: &Host, path: &str) -> Result<(Self, Catalog)> {
        let disk = Disk::open(host, path, store.pool()).await?;
        let opened = Self::recover(store, disk.clone()).await;
        if opened.is_err() {
            // The first error is the one to report.
            let _ = disk.close().await;
        }
        opened
    }

    async fn recover(store: &Store, disk: Arc<Disk>) -> Result<(Self, Catalog)> {
        let (header, stale_copies) = Header::read(&disk).await?;
        let mut extents = Vec::new();
        let (mut catalog, mut log_used) = (Catalog::default(), 0);
        if header.generation > 0 {
            let adopt = |place| disk.adopt(place).map_err(|error| disk.blame(error));
            let (metadata, log) = (adopt(header.metadata)?, adopt(header.log)?);
            let bytes = metadata.read().await?;
            catalog = metadata::decode(&bytes, &disk, &mut extents).map_err(|error| disk.blame(error))?;
            log_used = log::replay(&disk, &header, store, &mut catalog).await?;
            extents.extend([metadata, log]);
        }
        for copy in stale_copies {
            header.write(&disk, copy).await?;
            disk.sync().await?;
        }
        let min_log_bytes = (store.capacity().rows * LOG_BYTES_PER_GROUP_ROW).max(MIN_LOG_BYTES);
        let journal = Mutex::new(Journal { header, log_used, extents, is_in_doubt: false });
        Ok((Self { disk, min_log_bytes, journal }, catalog))
    }

    /// The current header, and how much of its log is used.
    fn position(&self) -> Result<(Header, u64)> {
        let journal = self.journal.lock().unwrap();
        if journal.is_in_doubt {
            bail!(
                Io,
                "{}: an earlier write failed, so the database must be reopened to be changed",
                self.disk.path
            );
        }
        Ok((journal.header, journal.log_used))
    }

    fn set_in_doubt(&self, is_in_doubt: bool) {
        self.journal.lock().unwrap().is_in_doubt = is_in_doubt;
    }

    /// Makes durable the commit that made `changes` and led to `catalog`.
    pub async fn commit(
        &self,
        changes: &[RowChanges<'_>],
        notes: &[NoteChange],
        catalog: &Catalog,
    ) -> Result<()> {
        let (header, used) = self.position()?;
        let Some(record) = log::record(changes, notes, &header, used, &self.disk.pool).await? else {
            return self.checkpoint(catalog).await;
        };
        let len = record.len() as u64;
        self.set_in_doubt(true);
        let (write, sync) = (self.disk.write(header.log.offset + used, record), self.disk.sync());
        // Part of a record counts for nothing, and the next one is written over it.
        write.await.inspect_err(|_| self.set_in_doubt(false))?;
        sync.await?;
        let mut journal = self.journal.lock().unwrap();
        (journal.log_used, journal.is_in_doubt) = (used + len, false);
        Ok(())
    }

    /// Writes those packs of `groups`, and of their dictionaries, that are only in memory.
    pub async fn write_packs(&self, shape: &Shape, groups: &[Group]) -> Result<()> {
        self.write_slots(metadata::slots(shape, &metadata::segments(shape), groups)).await
    }

    pub async fn write_slots(&self, slots: Vec<(Arc<Slot>, DataType)>) -> Result<()> {
        let mut slots =
            slots.iter().filter_map(|(slot, data_type)| Some((slot, data_type, slot.unwritten()?)));
        loop {
            let (mut bytes, mut ends, mut joined) = (Encoder::default(), Vec::new(), Vec::new());
            let mut tail = None;
            while bytes.len() < WRITE_BYTES
                && tail.is_none()
                && let Some((slot, data_type, pack)) = slots.next()
            {
                tail = pack::encode(&pack, &mut bytes);
                ends.push(bytes.len());
                joined.push((slot, data_type));
            }
            if joined.is_empty() {
                return Ok(());
            }
            for ((slot, data_type), extent) in
                joined.into_iter().zip(self.disk.store(bytes.finish(), &ends, tail).await?)
            {
                slot.set_written(extent, data_type);
            }
        }
    }

    /// Makes `catalog` what the file holds, with an empty log.
    pub async fn checkpoint(&self, catalog: &Catalog) -> Result<()> {
        let generation = self.position()?.0.generation + 1;
        let contents = metadata::Contents::of(catalog);
        let slots = contents.slots();
        let mut extents = Vec::with_capacity(slots.len() + 2);
        self.write_slots(slots).await?;
        let bytes = contents.encode(&mut extents);
        let len = bytes.len();
        let log = self.disk.reserve(self.min_log_bytes.max(len) as u64).await?;
        let metadata = self.disk.store(bytes, &[len], None).await?.remove(0);
        let header = Header { generation, metadata: metadata.place, log: log.place };
        extents.extend([metadata, log]);

        self.set_in_doubt(true);
        self.disk.sync().await?;
        header.write(&self.disk, 0).await?;
        self.disk.sync().await?;
        // The commit is durable. If the spare copy cannot be written, the first must not be overwritten.
        let is_in_doubt = header.write(&self.disk, 1).await.is_err();
        let old = std::mem::replace(
            &mut *self.journal.lock().unwrap(),
            Journal { header, log_used: 0, extents, is_in_doubt },
        );
        drop(old);
        Ok(())
    }

    /// Checkpoints if that would free much, and cuts free space off the end of the file.
    pub async fn reclaim(&self, catalog: &Catalog) -> Result<()> {
        let worthwhile = MIN_RECLAIMED_BYTES.max(self.disk.end() / 4);
        let obsolete: u64 = {
            let Journal { header, extents, .. } = &*self.journal.lock().unwrap();
            let unused = extents.iter().filter(|extent| Arc::strong_count(extent) == 1);
            unused.map(|extent| extent.place.len).sum::<u64>() - header.log.len - header.metadata.len
        };
        if obsolete >= worthwhile {
            self.checkpoint(catalog).await?;
        }
        // A checkpoint that frees space cannot use it, so it may itself be all that holds up the end.
        let Header { log, metadata, .. } = self.position()?.0;
        if self.disk.free_bytes_before_end(&[log, metadata]) >= worthwhile {
            self.checkpoint(catalog).await?;
        }
        self.disk.trim().await
    }

    /// Leaves the log empty, so that the next opener has nothing to replay.
    pub async fn settle(&self, catalog: &Catalog) -> Result<()> {
        if self.position()?.1 > 0 {
            self.checkpoint(catalog).await?;
        }
        self.reclaim(catalog).await
    }

    pub async fn close(&self, catalog: &Catalog) -> Result<()> {
        // After a failed write, the next opener finds out what the file holds.
        let settled = if self.position().is_ok() { self.settle(catalog).await } else { Ok(()) };
        self.set_in_doubt(true);
        settled.and(self.disk.close().await)
    }
}
