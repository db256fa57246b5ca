//! The database's one temporary file. Each write takes an extent, which is free again when nothing refers to it.
//! The host removes the file whenever no extent is left.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use dunlin_expr::io::{BoxFuture, Host, Operation, Reply, TemporaryOperation};
use dunlin_storage::Space;
use dunlin_vector::{Block, Buffer, ErrorKind, Pool, Result, bail, error};
use futures_util::FutureExt;
use futures_util::future::Shared;

/// So that one runaway statement cannot fill the disk.
const MAX_FILE_PER_MEMORY: u64 = 64;

/// The end of a write. A host that has no temporary storage leaves the bytes with us, still charged to the pool.
pub type Written = Shared<BoxFuture<'static, Result<Option<Buffer<u8>>>>>;

pub struct TemporaryFile {
    host: Host,
    pub(super) pool: Pool,
    state: Mutex<State>,
}

struct State {
    space: Space,
    /// Kept, because dropping a request would cancel it.
    removal: Option<BoxFuture<'static, Result<Reply>>>,
}

pub struct Extent {
    file: Arc<TemporaryFile>,
    place: Range<u64>,
    pub(super) written: Written,
}

impl TemporaryFile {
    pub fn new(host: &Host, pool: &Pool) -> Self {
        let state = Mutex::new(State { space: Space::new(0), removal: None });
        Self { host: host.clone(), pool: pool.clone(), state }
    }

    /// The bytes up to the end of the last extent.
    pub fn size(&self) -> u64 {
        self.state.lock().unwrap().space.end()
    }

    pub(super) fn write(self: &Arc<Self>, bytes: Buffer<u8>) -> Result<Arc<Extent>> {
        let (len, max_size) = (bytes.len() as u64, self.pool.limit().saturating_mul(MAX_FILE_PER_MEMORY));
        let offset = {
            let space = &mut self.state.lock().unwrap().space;
            if space.end() + len > max_size {
                return Err(error!(
                    OutOfMemory,
                    "out of memory, and of the {max_size} bytes of temporary storage"
                )
                .with_hint(format!(
                    "Temporary storage may take {MAX_FILE_PER_MEMORY} times memoryLimit; raise that."
                )));
            }
            space.allocate(len)
        };
        let reply = self.request(TemporaryOperation::Write { offset, bytes: bytes.clone() });
        let written: BoxFuture<_> = Box::pin(async move {
            match reply.await {
                Ok(_) => Ok(None),
                Err(error) if error.kind() == ErrorKind::Unsupported => Ok(Some(bytes)),
                Err(error) => Err(error),
            }
        });
        Ok(Arc::new(Extent { file: self.clone(), place: offset..offset + len, written: written.shared() }))
    }

    fn request(&self, operation: TemporaryOperation) -> BoxFuture<'static, Result<Reply>> {
        Box::pin(self.host.request(Operation::Temporary(operation)))
    }
}

impl Extent {
    /// Starts reading some of the extent, which must stay alive until the bytes have come.
    pub(super) async fn read(&self, bytes: Range<usize>) -> Result<BoxFuture<'static, Result<Buffer<u8>>>> {
        if let Some(kept) = self.written.clone().await? {
            return Ok(Box::pin(std::future::ready(Ok(kept.slice(bytes)))));
        }
        let (offset, len) = (self.place.start + bytes.start as u64, bytes.len());
        let buffer = Block::with_capacity(&self.file.pool, len)?;
        let reply = self.file.request(TemporaryOperation::Read { offset, len, buffer });
        Ok(Box::pin(async move {
            match reply.await? {
                Reply::Bytes(bytes) if bytes.len() == len => Ok(bytes.freeze()),
                _ => bail!(Io, "temporary storage did not give back what was written to it"),
            }
        }))
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        // Requested under the lock, so that it comes before the write of any later extent.
        let mut state = self.file.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.space.free(self.place.clone());
        if state.space.end() == 0 {
            state.removal = Some(self.file.request(TemporaryOperation::Remove));
        }
    }
}
