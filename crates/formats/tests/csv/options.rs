//! Options override detection.

use dunlin_vector::{DataType, Field, TypedValue, Value};

use crate::{Options, flag, number, show, text};

fn types(pairs: &[(&str, &str)]) -> TypedValue {
    let members = pairs.iter().map(|(name, _)| Field::new(*name, DataType::Varchar)).collect();
    TypedValue::new(
        Value::Struct(pairs.iter().map(|(_, name)| text(name).value).collect()),
        DataType::Struct(members),
    )
}

#[test]
fn each_option_has_its_effect() {
    let cases: &[(&str, Options, &str)] = &[
        ("a b\n1 2\n", &[("delim", text(" "))], "a BIGINT, b BIGINT; 1|2"),
        ("a,b\n1,2\n", &[("header", flag(false))], "column0 VARCHAR, column1 VARCHAR; a|b; 1|2"),
        ("1,2\n3,4\n", &[("HEADER", flag(true))], "1 BIGINT, 2 BIGINT; 3|4"),
        ("x,y\na,b\n1,2\n", &[("skip", number(1))], "a BIGINT, b BIGINT; 1|2"),
        ("a,b\n\"x,y\"\n", &[("quote", text(""))], "a VARCHAR, b VARCHAR; \"x|y\""),
        ("a\n\"x^\"y\"\n", &[("escape", text("^"))], "a VARCHAR; x\"y"),
        ("a,b\n1,2\n", &[("names", text("x"))], "x BIGINT, b BIGINT; 1|2"),
        ("a,b\n1,2\n", &[("all_varchar", flag(true))], "a VARCHAR, b VARCHAR; 1|2"),
        ("a,b,\n1,2,\n", &[("all_varchar", flag(true))], "a VARCHAR, b VARCHAR; 1|2"),
        ("a,b,\n1,2,x\n", &[("all_varchar", flag(true))], "a VARCHAR, b VARCHAR, column2 VARCHAR; 1|2|x"),
        ("a,\n1,\n", &[("types", types(&[("column1", "DATE")]))], "a BIGINT, column1 DATE; 1|NULL"),
        (
            "a,b,\nx,y,\n",
            &[("columns", types(&[("a", "VARCHAR"), ("b", "VARCHAR")]))],
            "a VARCHAR, b VARCHAR; x|y",
        ),
        (
            "a,\n1,\n2,\n3,\n4,late\n",
            &[("sample_size", number(1)), ("buffer_size", number(4))],
            "a BIGINT, column1 VARCHAR; 1|NULL; 2|NULL; 3|NULL; 4|late",
        ),
        ("a,b\n1,2\n", &[("parallel", flag(false))], "a BIGINT, b BIGINT; 1|2"),
        ("a,b\n,-999\nx,1\n", &[("nullstr", text("-999"))], "a VARCHAR, b BIGINT; |NULL; x|1"),
        (
            "a,b\n1\n2,3,4\n",
            &[("null_padding", flag(true))],
            "a BIGINT, b BIGINT, column2 BIGINT; 1|NULL|NULL; 2|3|4",
        ),
        ("a\n01/02/2024\n", &[("dateformat", text("%m/%d/%Y"))], "a DATE; 2024-01-02"),
        ("a\n20240102 03\n", &[("timestampformat", text("%Y%m%d %H"))], "a TIMESTAMP; 2024-01-02 03:00:00"),
        ("a;b\n1.234;1,234\n", &[("decimal_separator", text(","))], "a BIGINT, b DOUBLE; 1234|1.234"),
        ("a\n1 234\n", &[("thousands", text(" "))], "a BIGINT; 1234"),
        ("a\né\n", &[("encoding", text("latin-1"))], "a VARCHAR; Ã©"),
        (
            "a,b\n007,1.50\n",
            &[("types", types(&[("a", "TINYINT"), ("b", "DECIMAL(6,2)")]))],
            "a TINYINT, b DECIMAL(6,2); 7|1.50",
        ),
        (
            "a,b\n1,t\n",
            &[("columns", types(&[("x", "DOUBLE"), ("y", "BOOLEAN")]))],
            "x DOUBLE, y BOOLEAN; 1.0|true",
        ),
    ];
    for (input, options, expected) in cases {
        assert_eq!(show(input, options), *expected);
    }
}

#[test]
fn what_cannot_be_done_is_refused() {
    let cases: &[(Options, &str)] = &[
        (&[("colour", flag(true))], "BINDING: read_csv has no option named \"colour\""),
        (&[("rejects_limit", flag(true))], "UNSUPPORTED: the read_csv option rejects_limit is not supported"),
        (&[("skip", text("x"))], "BINDING: the read_csv option skip must be a whole number"),
        (&[("types", types(&[("c", "DATE")]))], "BINDING: t.csv: read_csv was given a type for \"c\""),
        (
            &[("types", types(&[("a", "INTEGER")]))],
            "CONVERSION: t.csv, line 3: cannot read '1.5' in column \"a\" as INTEGER",
        ),
        (&[("types", types(&[("b", "DATE")]))], "CONVERSION: t.csv, line 2: cannot read '01/02/03'"),
        (
            &[("columns", types(&[("x", "DOUBLE")]))],
            "FORMAT: t.csv, line 1: the row has 2 fields instead of 1",
        ),
    ];
    for (options, expected) in cases {
        let found = show("a,b\n1.0,01/02/03\n1.5,\n", options);
        assert!(found.starts_with(expected), "{found}");
    }
}
