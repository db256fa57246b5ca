//! A host for the fuzz targets, in which every file is the same bytes in memory and nothing reaches the disk.

use std::sync::Arc;
use std::task::Poll;

use dunlin::{Call, Config, Connection, Database, ErrorKind, Output, Result};
use dunlin_expr::io::{DatabaseOperation, FileInfo, Operation, Reply};
use dunlin_vector::{Block, bail};

const MEMORY_LIMIT: u64 = 64 << 20;
/// Valid input may ask for any amount of work, so a call is cancelled after this many turns. A hang is one turn that
/// does not end, or a call with nothing left to wake it.
const MAX_TURNS: usize = 200;

pub struct Sandbox {
    pub database: Database,
    pub connection: Connection,
    /// What every name reads, and the database's own file.
    pub file: Vec<u8>,
}

impl Sandbox {
    pub fn new(file: &[u8]) -> Self {
        let config =
            Config { threads: 1, cores: 1, memory_limit: MEMORY_LIMIT, clock: || 0.0, wake: Arc::new(|| {}) };
        let database = Database::new(config);
        Self { connection: database.connect(), database, file: file.to_vec() }
    }

    pub fn script(&mut self, sql: &str) -> Option<Output> {
        self.wait(self.connection.script(sql))
    }

    /// Runs a script and turns its first rows into text, which reads every value. Returns whether it succeeded.
    pub fn show(&mut self, sql: &str) -> bool {
        let Some(mut output) = self.script(sql) else { return false };
        output.batches.truncate(1);
        output.text_rows();
        true
    }

    /// The call's output, unless it failed or took too long. Panics on an internal error.
    pub fn wait(&mut self, mut call: Call) -> Option<Output> {
        for _ in 0..MAX_TURNS {
            let is_busy = self.database.run(|| false);
            let requests = self.database.host().take_requests();
            let is_stuck = !is_busy && requests.is_empty();
            requests.into_iter().for_each(|request| request.responder.respond(self.serve(request.operation)));
            match call.poll() {
                Poll::Ready(Ok(output)) => return Some(output),
                Poll::Ready(Err(error)) => {
                    assert!(!matches!(error.kind(), ErrorKind::Internal | ErrorKind::Rebind), "{error}");
                    return None;
                }
                Poll::Pending => assert!(!is_stuck, "the call waits for nothing"),
            }
        }
        None
    }

    fn serve(&mut self, operation: Operation) -> Result<Reply> {
        let size = self.file.len() as u64;
        match operation {
            Operation::Stat { name } => Ok(Reply::File(FileInfo { name, size, version: String::new() })),
            Operation::Read { offset, len, buffer, .. }
            | Operation::Database(DatabaseOperation::Read { offset, len, buffer }) => {
                self.read(offset, len, buffer)
            }
            Operation::Database(DatabaseOperation::Open { .. }) => Ok(Reply::Size(size)),
            Operation::Database(DatabaseOperation::Write { offset, bytes }) => {
                let end = offset + bytes.len() as u64;
                if end > MEMORY_LIMIT {
                    bail!(Io, "the disk is full");
                }
                self.file.resize(end.max(size) as usize, 0);
                self.file[offset as usize..end as usize].copy_from_slice(&bytes);
                Ok(Reply::Done)
            }
            Operation::Database(DatabaseOperation::Truncate { size }) => {
                self.file.truncate(size as usize);
                Ok(Reply::Done)
            }
            Operation::Database(_) => Ok(Reply::Done),
            _ => bail!(Unsupported, "this host only reads"),
        }
    }

    fn read(&self, offset: u64, len: usize, mut buffer: Block<u8>) -> Result<Reply> {
        let Some(bytes) = self.file.get(offset as usize..).and_then(|rest| rest.get(..len)) else {
            bail!(Format, "the file is truncated")
        };
        buffer.extend_from_slice(bytes).map(|()| Reply::Bytes(buffer))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.database.close();
    }
}
