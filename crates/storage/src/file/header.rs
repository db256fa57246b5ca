//! The two copies of the header, from which everything else in the file is reached.
//!
//! A checkpoint writes one, syncs, and writes the other. So a torn write leaves a good copy, and later
//! damage to either loses nothing.

use std::sync::Arc;

use dunlin_vector::{Result, bail, error};

use super::disk::{Disk, Place, checksum};

/// Raise this with any change to what is written, and go on reading every earlier version.
const FORMAT_VERSION: u64 = 1;
const MAGIC: [u8; 8] = *b"DUNLINDB";
const HEADER_BYTES: usize = 128;
const WORDS: usize = HEADER_BYTES / 8;
/// Each copy has a page of its own.
const COPY_OFFSETS: [u64; 2] = [0, 4096];
pub const HEADERS_END: u64 = 8192;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Header {
    /// Counts checkpoints. Before the first, there is no metadata and no log.
    pub generation: u64,
    pub metadata: Place,
    pub log: Place,
}

impl Header {
    fn encode(&self) -> Vec<u8> {
        let Self { generation, metadata, log } = *self;
        let mut words = vec![u64::from_le_bytes(MAGIC), FORMAT_VERSION, generation];
        words.extend([metadata.offset, metadata.len, metadata.checksum, log.offset, log.len]);
        words.resize(WORDS - 1, 0);
        let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes.extend(checksum(0, &[&bytes]).to_le_bytes());
        bytes
    }

    /// The format version and the header, if the copy is whole.
    fn decode(bytes: &[u8]) -> Option<(u64, Self)> {
        let bytes = bytes.get(..HEADER_BYTES).filter(|bytes| bytes.starts_with(&MAGIC))?;
        let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        let header = Self {
            generation: word(2),
            metadata: Place { offset: word(3), len: word(4), checksum: word(5) },
            log: Place { offset: word(6), len: word(7), checksum: 0 },
        };
        // Generation 0 would open as an empty database, and the last one would be followed by 0.
        let is_possible = header == Self::default() || (1..=i64::MAX as u64).contains(&header.generation);
        let is_whole = word(WORDS - 1) == checksum(0, &[&bytes[..HEADER_BYTES - 8]]);
        (is_whole && (is_possible || word(1) > FORMAT_VERSION)).then_some((word(1), header))
    }

    pub async fn write(&self, disk: &Disk, copy: usize) -> Result<()> {
        disk.write(COPY_OFFSETS[copy], self.encode()).await
    }

    /// The current header, and the copies that differ from it and must be rewritten. A new file has two such.
    pub async fn read(disk: &Arc<Disk>) -> Result<(Self, Vec<usize>)> {
        let bytes = match disk.size() {
            0 => Vec::new().into(),
            size => disk.read(0, size.min(HEADERS_END)).await?,
        };
        let raw = COPY_OFFSETS.map(|offset| bytes.get(offset as usize..).unwrap_or_default());
        let copies = raw.map(Self::decode);
        if let Some((version, _)) = copies.iter().flatten().find(|(version, _)| *version > FORMAT_VERSION) {
            let path = &disk.path;
            let error = error!(
                Format,
                "{path}: the file has format version {version}, and the newest known is {FORMAT_VERSION}"
            );
            return Err(error.with_hint("Open it with a newer version of Dunlin."));
        }
        let header = match copies.iter().flatten().map(|copy| copy.1).max_by_key(|header| header.generation) {
            Some(header) => header,
            None if Self::is_start_of_new_file(&bytes) => Self::default(),
            None if raw.iter().any(|copy| copy.starts_with(&MAGIC)) => {
                return Err(disk.blame(error!(Format, "both copies of its header fail their checksum")));
            }
            None => bail!(Format, "{}: this is not a Dunlin database file", disk.path),
        };
        Ok((header, (0..2).filter(|&copy| copies[copy].is_none_or(|copy| copy.1 != header)).collect()))
    }

    /// Whether the file is empty, or holds no more than an interrupted first write.
    fn is_start_of_new_file(bytes: &[u8]) -> bool {
        Self::default().encode().starts_with(bytes)
    }
}
