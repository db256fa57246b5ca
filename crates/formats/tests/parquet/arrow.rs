//! Arrow IPC out, and in.

use std::sync::Arc;

use arrow_array::builder::{FixedSizeListBuilder, Int16Builder, ListBuilder, StringDictionaryBuilder};
use arrow_array::types::{Int8Type, IntervalDayTime};
use arrow_array::{
    ArrayRef, Date64Array, DictionaryArray, DurationMillisecondArray, FixedSizeBinaryArray,
    IntervalDayTimeArray, IntervalYearMonthArray, LargeStringArray, RecordBatch, StringViewArray,
    Time64NanosecondArray, TimestampSecondArray,
};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use dunlin_formats::arrow;
use dunlin_vector::{DataType, ErrorKind, Interval, Result, Value};
use fastrand::Rng;

use crate::sample::Column;

fn decode(stream: &[u8]) -> Result<(DataType, Vec<Value>)> {
    let (fields, batches) = arrow::decode(stream.to_vec())?;
    let values = batches.iter().flat_map(|batch| (0..batch.len).map(|row| batch.columns[0].value(row)));
    Ok((fields[0].data_type.clone(), values.collect()))
}

fn stream_of(array: ArrayRef) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter([("v", array)]).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn import(array: ArrayRef) -> Result<(DataType, Vec<Value>)> {
    decode(&stream_of(array))
}

#[test]
fn exported_batches_pass_arrows_validation_and_import_unchanged() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let rows = random.usize(..70);
        let column = Column::random(random, rows);
        let stream = column.ipc_stream();
        StreamReader::try_new(&*stream, None).unwrap().for_each(|batch| drop(batch.unwrap()));
        assert_eq!(decode(&stream).unwrap(), (column.data_type, column.values), "seed {seed}");
    }
}

#[test]
fn uuids_leave_as_text() {
    let uuid = Value::Integer(0x0123_4567_89ab_cdef_0011_2233_4455_6677 ^ i128::MIN);
    let column = Column { data_type: DataType::Uuid, values: vec![uuid] };
    assert_eq!(decode(&column.ipc_stream()).unwrap().1, ["01234567-89ab-cdef-0011-223344556677".into()]);
}

#[test]
fn other_layouts_and_units_import_exactly() {
    let words = [Some("a string too long to inline"), None, Some("b")];
    let text = (DataType::Varchar, Vec::from(words.map(|word| word.map_or(Value::Null, Value::from))));
    assert_eq!(import(Arc::new(DictionaryArray::<Int8Type>::from_iter(words))).unwrap(), text);
    assert_eq!(import(Arc::new(StringViewArray::from_iter(words))).unwrap(), text);
    assert_eq!(import(Arc::new(LargeStringArray::from_iter(words))).unwrap(), text);
    let pairs = FixedSizeBinaryArray::try_from_iter([b"ab", b"cd"].into_iter()).unwrap();
    assert_eq!(import(Arc::new(pairs)).unwrap().1, ["ab".into(), "cd".into()]);

    let months = import(Arc::new(IntervalYearMonthArray::from(vec![-14]))).unwrap();
    assert_eq!(months.1, [Value::Interval(Interval { months: -14, days: 0, micros: 0 })]);
    let days = import(Arc::new(IntervalDayTimeArray::from(vec![IntervalDayTime::new(3, -2)]))).unwrap();
    assert_eq!(days.1, [Value::Interval(Interval { months: 0, days: 3, micros: -2000 })]);

    let seconds = import(Arc::new(TimestampSecondArray::from(vec![-2]))).unwrap();
    assert_eq!(seconds, (DataType::Timestamp, vec![Value::Integer(-2_000_000)]));
    assert_eq!(import(Arc::new(Date64Array::from(vec![-86_400_000]))).unwrap().1, [Value::Integer(-1)]);
    let duration = import(Arc::new(DurationMillisecondArray::from(vec![5]))).unwrap();
    assert_eq!(duration.1, [Value::Interval(Interval { months: 0, days: 0, micros: 5000 })]);

    let inexact = import(Arc::new(Time64NanosecondArray::from(vec![1500]))).unwrap_err();
    assert_eq!(inexact.kind(), ErrorKind::Conversion);
}

#[test]
fn a_cut_stream_is_refused() {
    let stream = Column::random(&mut Rng::with_seed(1), 50).ipc_stream();
    for length in [0, 5, stream.len() - 20] {
        assert_eq!(decode(&stream[..length]).unwrap_err().kind(), ErrorKind::Format);
    }
}

#[test]
fn lists_of_fixed_size_and_of_dictionaries_import() {
    let list = |values: Vec<Value>| Value::List(values.into());
    let mut pairs = FixedSizeListBuilder::new(Int16Builder::new(), 2);
    pairs.values().extend([Some(1), None]);
    pairs.append(true);
    assert_eq!(import(Arc::new(pairs.finish())).unwrap().1, [list(vec![Value::Integer(1), Value::Null])]);

    let mut words = ListBuilder::new(StringDictionaryBuilder::<Int8Type>::new());
    words.append_value([Some("a"), None, Some("a")]);
    words.append_null();
    let expected = [list(vec!["a".into(), Value::Null, "a".into()]), Value::Null];
    assert_eq!(import(Arc::new(words.finish())).unwrap().1, expected);
}

#[test]
fn a_text_that_is_not_utf8_is_refused() {
    let texts = [Some("a long text with an é")];
    for array in [
        Arc::new(LargeStringArray::from_iter(texts)) as ArrayRef,
        Arc::new(StringViewArray::from_iter(texts)),
    ] {
        let mut stream = stream_of(array);
        let accent = stream.windows(2).position(|pair| pair == "é".as_bytes()).unwrap();
        stream[accent + 1] = b'!';
        assert!(decode(&stream).unwrap_err().message().contains("not UTF-8"));
    }
}

#[test]
fn a_damaged_body_gives_values_or_an_error() {
    let mut refused = 0;
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let mut stream = Column::random(random, 40).ipc_stream();
        let at = random.usize(stream.len() / 2..stream.len());
        stream[at] ^= 1 << random.u8(..8);
        // Reading each value follows every offset that was let through.
        refused += usize::from(decode(&stream).is_err());
    }
    assert!(refused > 50, "{refused}");
}
