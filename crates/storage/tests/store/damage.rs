//! Files that are damaged, foreign or too new get a clear error, and are left as they are.

use dunlin_vector::{Error, ErrorKind, Pool};

use crate::disk::Disk;
use crate::harness::{Harness, keyed_definition, keyed_rows};

const GROUP_ROWS: usize = 8;

fn refusal(file: Vec<u8>) -> Error {
    let (error, disk) =
        Harness::open(Disk::holding(file.clone()), GROUP_ROWS, Pool::unlimited()).err().unwrap();
    assert!(disk.bytes == file);
    assert_eq!(error.kind(), ErrorKind::Format);
    assert!(error.message().starts_with("test.dunlin: "));
    error
}

fn filled() -> Harness {
    let harness = Harness::on_file(Vec::new(), GROUP_ROWS);
    harness.create("t", keyed_definition()).unwrap();
    (0..3).for_each(|part| harness.commit_change("t", None, &keyed_rows(part * 7..part * 7 + 7)).unwrap());
    harness
}

#[test]
fn any_changed_byte_gives_the_right_rows_or_an_error() {
    let file = filled().close();
    let mut errors = 0;
    for position in (0..file.len()).filter(|&position| file[position] != 0 || position % 64 == 0) {
        let mut damaged = file.clone();
        damaged[position] ^= 1 << (position % 8);
        let opened = Harness::open(Disk::holding(damaged), GROUP_ROWS, Pool::unlimited());
        match opened.map_err(|failure| failure.0).and_then(|harness| harness.rows("t")) {
            Ok(rows) => assert_eq!(rows, keyed_rows(0..21)),
            Err(error) => {
                assert!(
                    error.message().starts_with("test.dunlin: the database file is damaged: "),
                    "{error}"
                );
                errors += 1;
            }
        }
    }
    assert!(errors > 100);
}

#[test]
fn damage_before_the_end_of_the_log_is_not_taken_for_a_torn_write() {
    let mut file = filled().file();
    let record = file.windows(7).position(|window| window == b"UNLNLOG").unwrap();
    file[record + 30] ^= 1;
    assert!(refusal(file).message().contains("the log record at offset"));
}

#[test]
fn an_impossible_generation_is_refused_whatever_its_checksum() {
    for generation in [0, u64::MAX] {
        let mut file = filled().close();
        for start in [0, 4096] {
            let header = &mut file[start..start + 128];
            header[16..24].copy_from_slice(&generation.to_le_bytes());
            let checksum = twox_hash::XxHash64::oneshot(0, &header[..120]);
            header[120..].copy_from_slice(&checksum.to_le_bytes());
        }
        assert!(refusal(file).message().contains("damaged"));
    }
}

#[test]
fn a_truncated_file_is_refused() {
    let file = filled().close();
    for len in [100, 4000, 9000, file.len() - 1] {
        assert!(refusal(file[..len].to_vec()).message().contains("damaged"));
    }
}

#[test]
fn another_kind_of_file_is_refused() {
    for file in [b"id,name\n1,a\n".to_vec(), vec![0; 20_000]] {
        assert!(refusal(file).message().contains("not a Dunlin database file"));
    }
}

#[test]
fn a_newer_format_is_refused() {
    let mut file = filled().close();
    file[8] = 2;
    let checksum = twox_hash::XxHash64::oneshot(0, &file[..120]);
    file[120..128].copy_from_slice(&checksum.to_le_bytes());
    assert!(refusal(file).message().contains("format version 2"));
}
