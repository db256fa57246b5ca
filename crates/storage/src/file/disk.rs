//! Checksummed extents of the file, which are free again once nothing refers to them.

use std::hash::Hasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use dunlin_expr::io::{BoxFuture, DatabaseOperation, Host, Operation, Reply};
use dunlin_vector::{Block, Buffer, Error, ErrorKind, Pool, Result, bail, error};

use super::header::HEADERS_END;
use super::space::Space;

pub struct Disk {
    host: Host,
    pub path: String,
    pub pool: Pool,
    space: Mutex<Space>,
    /// The file's size, or more if a write has failed.
    size: AtomicU64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    pub offset: u64,
    pub len: u64,
    pub checksum: u64,
}

pub struct Extent {
    pub(super) disk: Arc<Disk>,
    pub(super) place: Place,
}

/// Of the parts, end to end.
pub fn checksum(seed: u64, parts: &[&[u8]]) -> u64 {
    let mut hasher = twox_hash::XxHash64::with_seed(seed);
    parts.iter().for_each(|part| hasher.write(part));
    // A fuzzer cannot forge checksums, and would never get past them.
    if cfg!(fuzzing) { 0 } else { hasher.finish() }
}

impl Disk {
    pub async fn open(host: &Host, path: &str, pool: &Pool) -> Result<Arc<Self>> {
        let open = Operation::Database(DatabaseOperation::Open { path: path.to_owned() });
        let Reply::Size(size) = host.request(open).await? else {
            bail!(Internal, "the host gave the wrong kind of reply");
        };
        let space = Mutex::new(Space::new(HEADERS_END));
        Ok(Arc::new(Self {
            host: host.clone(),
            path: path.to_owned(),
            pool: pool.clone(),
            space,
            size: size.into(),
        }))
    }

    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    /// Where the last extent in use ends.
    pub fn end(&self) -> u64 {
        self.space.lock().unwrap().end()
    }

    /// Names the file in an error about its content.
    pub fn blame(&self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Format => error.within(format_args!("{}: the database file is damaged", self.path)),
            _ => error,
        }
    }

    /// The request is made at once, so those made in a row reach the host together.
    fn run(&self, operation: DatabaseOperation) -> BoxFuture<'static, Result<()>> {
        let reply = self.host.request(Operation::Database(operation));
        Box::pin(async { reply.await.map(drop) })
    }

    pub fn write(&self, offset: u64, bytes: impl Into<Buffer<u8>>) -> BoxFuture<'static, Result<()>> {
        let bytes = bytes.into();
        self.size.fetch_max(offset + bytes.len() as u64, Relaxed);
        self.run(DatabaseOperation::Write { offset, bytes })
    }

    pub fn sync(&self) -> BoxFuture<'static, Result<()>> {
        self.run(DatabaseOperation::Sync)
    }

    pub fn close(&self) -> BoxFuture<'static, Result<()>> {
        self.run(DatabaseOperation::Close)
    }

    pub fn read(self: &Arc<Self>, offset: u64, len: u64) -> BoxFuture<'static, Result<Buffer<u8>>> {
        let (disk, len) = (self.clone(), usize::try_from(len).unwrap_or(usize::MAX));
        let reply = Block::with_capacity(&self.pool, len).map(|buffer| {
            self.host.request(Operation::Database(DatabaseOperation::Read { offset, len, buffer }))
        });
        Box::pin(async move {
            match reply?.await? {
                Reply::Bytes(bytes) if bytes.len() == len => Ok(bytes.freeze()),
                _ => Err(disk.blame(error!(Format, "it ends before the {len} bytes at offset {offset}"))),
            }
        })
    }

    /// Takes charge of an extent that the file refers to.
    pub fn adopt(self: &Arc<Self>, place: Place) -> Result<Arc<Extent>> {
        let (Place { offset, len, .. }, size) = (place, self.size());
        let Some(end) = offset.checked_add(len).filter(|&end| end <= size) else {
            bail!(Format, "it has {size} bytes, but refers to {len} at offset {offset}: is it truncated?");
        };
        if len == 0 || !self.space.lock().unwrap().take(offset..end) {
            bail!(Format, "it uses offset {offset} twice");
        }
        Ok(Arc::new(Extent { disk: self.clone(), place }))
    }

    /// Writes `bytes` to free space, as extents that end at `ends`. None is empty. The last goes on with `tail`.
    pub async fn store(
        self: &Arc<Self>,
        bytes: Vec<u8>,
        ends: &[usize],
        tail: Option<Buffer<u8>>,
    ) -> Result<Vec<Arc<Extent>>> {
        let (len, extra) = (bytes.len(), tail.as_deref().unwrap_or_default());
        let offset = self.space.lock().unwrap().allocate((len + extra.len()) as u64);
        let mut extents = Vec::with_capacity(ends.len());
        for (start, &end) in std::iter::once(0).chain(ends.iter().copied()).zip(ends) {
            let (offset, parts) =
                (offset + start as u64, [&bytes[start..end], if end == len { extra } else { &[] }]);
            let len = (parts[0].len() + parts[1].len()) as u64;
            let place = Place { offset, len, checksum: checksum(offset, &parts) };
            extents.push(Arc::new(Extent { disk: self.clone(), place }));
        }
        let writes =
            [Some(self.write(offset, bytes)), tail.map(|tail| self.write(offset + len as u64, tail))];
        for write in writes.into_iter().flatten() {
            write.await?;
        }
        Ok(extents)
    }

    /// Sets space aside. Its last byte is written, so that a file which ends sooner is known to be cut short.
    pub async fn reserve(self: &Arc<Self>, len: u64) -> Result<Arc<Extent>> {
        let offset = self.space.lock().unwrap().allocate(len);
        let extent = Arc::new(Extent { disk: self.clone(), place: Place { offset, len, checksum: 0 } });
        self.write(offset + len - 1, vec![0]).await?;
        Ok(extent)
    }

    /// The free space that nothing but `movable` keeps from the end of the file.
    pub fn free_bytes_before_end(&self, movable: &[Place]) -> u64 {
        let space = self.space.lock().unwrap();
        let (mut position, mut free) = (space.end(), 0);
        loop {
            if let Some(start) = space.hole_before(position) {
                (free, position) = (free + position - start, start);
            }
            match movable.iter().find(|place| place.len > 0 && place.offset + place.len == position) {
                Some(place) => position = place.offset,
                None => return free,
            }
        }
    }

    pub async fn trim(&self) -> Result<()> {
        let truncation = {
            // Requested under the lock, so that it comes before any write to space allocated later.
            let space = self.space.lock().unwrap();
            let size = space.end();
            (self.size.fetch_min(size, Relaxed) > size)
                .then(|| self.run(DatabaseOperation::Truncate { size }))
        };
        match truncation {
            Some(truncation) => truncation.await,
            None => Ok(()),
        }
    }
}

impl Extent {
    pub fn pool(&self) -> &Pool {
        &self.disk.pool
    }

    /// Starts reading at once, and verifies the checksum.
    pub(super) fn read(self: &Arc<Self>) -> BoxFuture<'static, Result<Buffer<u8>>> {
        let Place { offset, len, checksum: expected } = self.place;
        let (extent, read) = (self.clone(), self.disk.read(offset, len));
        Box::pin(async move {
            let bytes = read.await?;
            if checksum(offset, &[&bytes]) != expected {
                return Err(extent
                    .disk
                    .blame(error!(Format, "the {len} bytes at offset {offset} fail their checksum")));
            }
            Ok(bytes)
        })
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        self.disk
            .space
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .free(self.place.offset..self.place.offset + self.place.len);
    }
}
