//! What is found without options. The expected readings are those that docs/csv.md lays down.

use std::io::Write;

use crate::{check, show};

#[test]
fn dialects() {
    let table = "a BIGINT, b VARCHAR; 1|x; 2|y";
    check(&[
        ("a,b\n1,x\n2,y", table),
        ("a;b\r\n1;x\r\n2;y\r\n", table),
        ("a\tb\r1\tx\r2\ty\r", table),
        ("a|b\n1|x\r\n2|y\n\n\n", table),
        ("\u{feff}a, b\n1, x\n  \n2, \"y\"\n", table),
        ("sep=:\na:b\n1:x\n2:y\n", table),
        ("'a','b'\n1,'x'\n2,'y'\n", table),
        ("a,b\n1,x,\n2,y,\n", table),
        ("a,b,\n1,x\n2,y\n", table),
        ("a,b,\n1,x,\n2,y,\n", table),
        ("a;b;;\r\n1;x;;\r\n2;y;\"\"; \r\n", table),
        ("a,b,\n1,x,\n2,y,NA\n", "a BIGINT, b VARCHAR, column2 VARCHAR; 1|x|NULL; 2|y|NA"),
        ("a,b,c\n1,x,\n", "a BIGINT, b VARCHAR, c VARCHAR; 1|x|NULL"),
        ("1,2,\n3,4,\n", "column0 BIGINT, column1 BIGINT, column2 VARCHAR; 1|2|NULL; 3|4|NULL"),
        ("a,b\n1,\"x\\\",y\"\n", "a BIGINT, b VARCHAR; 1|x\",y"),
        ("a,b\n1,\"C:\\\"\n2,\"D:\\\"\n", "a BIGINT, b VARCHAR; 1|C:\\; 2|D:\\"),
        ("a,b\n1,5\" nail\n2,\"Buzz\" Aldrin\n", "a BIGINT, b VARCHAR; 1|5\" nail; 2|\"Buzz\" Aldrin"),
        ("a,b\n1,'s Gravenhage\n2,x'\n", "a BIGINT, b VARCHAR; 1|'s Gravenhage; 2|x'"),
        ("a,b\n1,x;y\n2,z;w\n", "a BIGINT, b VARCHAR; 1|x;y; 2|z;w"),
        ("1,5;2,5\n3,5;4,5\n", "column0 DOUBLE, column1 DOUBLE; 1.5|2.5; 3.5|4.5"),
        ("tags\nx;y\nz;w\n", "tags VARCHAR; x;y; z;w"),
        ("a\r\n1\r\n\r\n2\r\n", "a BIGINT; 1; NULL; 2"),
        ("a,b\n,\n1,2\n", "a BIGINT, b BIGINT; NULL|NULL; 1|2"),
        ("", "column0 VARCHAR"),
    ]);
}

#[test]
fn headers_and_titles() {
    let table = "a VARCHAR, b BIGINT; x|1; y|2";
    check(&[
        ("Report\n\na,b\nx,1\ny,2\n", table),
        ("Report,\n,\na,b\nx,1\ny,2\n", table),
        ("# Exported: 1 May, noon\n# Source: here\na,b\nx,1\ny,2\n", table),
        ("\n\na,b\nx,1\ny,2\n", table),
        ("Who,,What,\na,b,c,d\nx,y,1,2\n", "a VARCHAR, b VARCHAR, c BIGINT, d BIGINT; x|y|1|2"),
        ("Our staff,,\na,b,c\nx,y,z\n", "a VARCHAR, b VARCHAR, c VARCHAR; x|y|z"),
        ("Our staff\n\n1,2\n3,4\n", "column0 BIGINT, column1 BIGINT; 1|2; 3|4"),
        ("x,1\ny,2\n", "column0 VARCHAR, column1 BIGINT; x|1; y|2"),
        ("x,,\ny,2,3\n", "column0 VARCHAR, column1 BIGINT, column2 BIGINT; x|NULL|NULL; y|2|3"),
        ("a,b\n", "a VARCHAR, b VARCHAR"),
        (",a\nx,y\nz,w\n", "column0 VARCHAR, a VARCHAR; x|y; z|w"),
        ("a,a,,A\n1,2,3,4\n", "a BIGINT, a_1 BIGINT, column2 BIGINT, A_2 BIGINT; 1|2|3|4"),
        ("land,2019,2020\nx,1,2\n", "land VARCHAR, 2019 BIGINT, 2020 BIGINT; x|1|2"),
        ("\"a\",\"b\"\n\"r\",1,2\n", "column0 VARCHAR, a BIGINT, b BIGINT; r|1|2"),
    ]);
}

#[test]
fn numbers() {
    check(&[
        ("a\n1\nNA\nNULL\n -2 \n", "a BIGINT; 1; NULL; NULL; -2"),
        ("a\nNA\nUS\n", "a VARCHAR; NA; US"),
        ("a\n90210\n02134\n", "a VARCHAR; 90210; 02134"),
        ("a\n+4930123\n", "a VARCHAR; +4930123"),
        ("a\n12345678901234567891\n", "a HUGEINT; 12345678901234567891"),
        ("a\n12345678901234567891\n0.5\n", "a VARCHAR; 12345678901234567891; 0.5"),
        ("a\n1\n.5\n1e3\n\u{2212}2\nNaN\n", "a DOUBLE; 1.0; 0.5; 1000.0; -2.0; nan"),
        ("a\n1e999\n", "a VARCHAR; 1e999"),
        ("a;b\n1.234,5;1\u{a0}234\n", "a DOUBLE, b BIGINT; 1234.5|1234"),
        ("a,b\n\"1,234,567\",\"1,234\"\n", "a BIGINT, b BIGINT; 1234567|1234"),
        ("a;b\n1,234;0,5\n", "a DOUBLE, b DOUBLE; 1.234|0.5"),
        ("a,b\n1.234,x\n", "a DOUBLE, b VARCHAR; 1.234|x"),
        ("a;b\n1.234;1,234\n", "a VARCHAR, b VARCHAR; 1.234|1,234"),
        ("a,b\nTRUE,F\nfalse,F\n", "a BOOLEAN, b VARCHAR; true|F; false|F"),
    ]);
}

#[test]
fn dates_and_times() {
    let dates = "a DATE; 2024-03-01; 2024-03-15";
    check(&[
        ("a\n2024/03/01\n2024-3-15\n", dates),
        ("a\n01/03/2024\n15/03/2024\n", dates),
        ("a\n3/1/24\n3/15/24\n", dates),
        ("a\n01.03.2024\n15.3.2024\n", dates),
        ("a\n1-Mar-24\n\"March 15, 2024\"\n", dates),
        ("a\n01/03/2024\n02/03/2024\n", "a VARCHAR; 01/03/2024; 02/03/2024"),
        ("a\n13/03/2024\n03/13/2024\n", "a VARCHAR; 13/03/2024; 03/13/2024"),
        ("a\n1.2.10\n", "a VARCHAR; 1.2.10"),
        ("a\n2024-02-30\n", "a VARCHAR; 2024-02-30"),
        ("a\n3/15/2024 12:30 AM\n3/16/2024\n", "a TIMESTAMP; 2024-03-15 00:30:00; 2024-03-16 00:00:00"),
        ("a\n2024-03-15T10:00:00.5+05:30\n", "a TIMESTAMP WITH TIME ZONE; 2024-03-15 04:30:00.5+00"),
        ("a\n2024-03-15 10:00Z\n2024-03-15 10:00\n", "a VARCHAR; 2024-03-15 10:00Z; 2024-03-15 10:00"),
        ("a\n9:05\n1:02:03 pm\n", "a TIME; 09:05:00; 13:02:03"),
    ]);
}

#[test]
fn encodings_and_compression() {
    let text = "año,país\n1,España\n2,Perú\n";
    let expected = "año BIGINT, país VARCHAR; 1|España; 2|Perú";
    let marked = || std::iter::once(0xFEFF).chain(text.encode_utf16());
    let gzip = |part: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(part.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let forms = [
        text.chars().map(|character| character as u8).collect(),
        marked().flat_map(u16::to_le_bytes).collect(),
        marked().flat_map(u16::to_be_bytes).collect(),
        [gzip(&text[..13]), gzip(&text[13..])].concat(),
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
    ];
    for bytes in forms {
        assert_eq!(show(bytes, &[]), expected);
    }
}
