//! Lists, structs and maps as text: `[1, 2]`, `{'a': 1}`, `(1, 2)` and `{a=1}`.

use std::borrow::Cow;

use dunlin_vector::{Array, DataType, Value};

use super::write_row;

static IS_PUNCTUATION: [bool; 256] = {
    let (mut table, mut marks) = ([false; 256], b"\"'(),:=[]{}\\".as_slice());
    while let [mark, rest @ ..] = marks {
        table[*mark as usize] = true;
        marks = rest;
    }
    table
};

pub(super) fn write_nested(out: &mut Vec<u8>, array: &Array, row: usize, data_type: &DataType) {
    let (brackets, items) = match data_type {
        DataType::Struct(fields) if fields[0].name.is_empty() => (b"()", 0..fields.len()),
        DataType::Struct(fields) => (b"{}", 0..fields.len()),
        DataType::Map(_) => (b"{}", array.lists().spans[row].rows()),
        _ => (b"[]", array.lists().spans[row].rows()),
    };
    out.push(brackets[0]);
    for item in items.clone() {
        if item != items.start {
            out.extend_from_slice(b", ");
        }
        match data_type {
            DataType::Struct(fields) => {
                if !fields[0].name.is_empty() {
                    write_quoted(out, fields[item].name.as_bytes());
                    out.extend_from_slice(b": ");
                }
                write_item(out, &array.members()[item], row, &fields[item].data_type);
            }
            DataType::Map(entry) => {
                let members = array.lists().elements.members();
                write_item(out, &members[0], item, &entry.0);
                out.push(b'=');
                write_item(out, &members[1], item, &entry.1);
            }
            DataType::List(element) => write_item(out, &array.lists().elements, item, element),
            _ => unreachable!("{data_type} is not nested"),
        }
    }
    if brackets == b"()" && items.len() == 1 {
        out.push(b',');
    }
    out.push(brackets[1]);
}

/// Quotes an item that would not read back without.
fn write_item(out: &mut Vec<u8>, array: &Array, row: usize, data_type: &DataType) {
    let start = out.len();
    write_row(out, array, row, data_type);
    let text = &out[start..];
    let is_ambiguous = || {
        text.is_empty()
            || text.trim_ascii().len() < text.len()
            || text.eq_ignore_ascii_case(b"null")
            || text.iter().fold(false, |found, &byte| found | IS_PUNCTUATION[usize::from(byte)])
    };
    let is_plain = data_type.is_nested() || data_type.is_numeric() || matches!(data_type, DataType::Json);
    if array.is_valid(row) && !is_plain && is_ambiguous() {
        let text = out.split_off(start);
        write_quoted(out, &text);
    }
}

fn write_quoted(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'\'');
    for &byte in text {
        if matches!(byte, b'\'' | b'\\') {
            out.push(b'\\');
        }
        out.push(byte);
    }
    out.push(b'\'');
}

/// Shows `visit` what lies between the commas of the outermost level, and gives the brackets around that.
fn each_item<'a>(text: &'a [u8], visit: &mut dyn FnMut(&'a [u8])) -> Option<[u8; 2]> {
    let [open, inner @ .., close] = text.trim_ascii() else { return None };
    let mut rest = Some(inner).filter(|inner| !inner.trim_ascii().is_empty());
    while let Some(text) = rest {
        let (item, after) = split_outside_brackets(text, b',')?;
        visit(item);
        rest = after;
    }
    Some([*open, *close])
}

/// Shows `visit` the text of each element, or `None` for a NULL, and tells whether the whole was a list.
pub(crate) fn split_list(text: &[u8], mut visit: impl FnMut(Option<&[u8]>)) -> bool {
    each_item(text, &mut |item| visit(unquoted_text(item).as_deref())) == Some(*b"[]")
}

/// Splits the outermost level of the text of a struct or map. The result has the shape of `data_type`, with the text
/// of each member, key or value in its place.
pub(crate) fn split_nested(text: &[u8], data_type: &DataType) -> Option<Value> {
    let mut items = Vec::new();
    let brackets = each_item(text, &mut |item| items.push(item))?;
    let pair = |item, separator| {
        let (key, value) = split_outside_brackets(item, separator)?;
        Some([unquoted(key), unquoted(value?)])
    };
    match (data_type, brackets) {
        (DataType::Map(_), [b'{', b'}']) => {
            let entry = |item| {
                pair(item, b'=').filter(|[key, _]| !key.is_null()).map(|pair| Value::Struct(pair.into()))
            };
            Some(Value::List(items.into_iter().map(entry).collect::<Option<_>>()?))
        }
        (DataType::Struct(fields), [b'(', b')']) if fields.len() == items.len() => {
            Some(Value::Struct(items.into_iter().map(unquoted).collect()))
        }
        (DataType::Struct(fields), [b'{', b'}']) => {
            let mut members = vec![Value::Null; fields.len()];
            for item in items {
                let [key, value] = pair(item, b':')?;
                let name = key.as_text()?;
                members[fields.iter().position(|field| field.name.eq_ignore_ascii_case(name))?] = value;
            }
            Some(Value::Struct(members.into()))
        }
        _ => None,
    }
}

/// What precedes and follows the first `separator` outside quotes and brackets. Fails if those do not close.
fn split_outside_brackets(text: &[u8], separator: u8) -> Option<(&[u8], Option<&[u8]>)> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut bytes = text.iter().enumerate();
    while let Some((at, &byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) => quote = (byte != open).then_some(open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'[' | b'{' | b'(') => depth += 1,
            (None, b']' | b'}' | b')') => depth = depth.checked_sub(1)?,
            (None, _) if byte == separator && depth == 0 => {
                return Some((&text[..at], Some(&text[at + 1..])));
            }
            (None, _) => {}
        }
    }
    (depth == 0 && quote.is_none()).then_some((text, None))
}

fn unquoted(item: &[u8]) -> Value {
    unquoted_text(item).map_or(Value::Null, |text| Value::String(text.as_ref().into()))
}

fn unquoted_text(item: &[u8]) -> Option<Cow<'_, [u8]>> {
    match item.trim_ascii() {
        [open @ (b'\'' | b'"'), inner @ .., close] if open == close => {
            let mut bytes = inner.iter().copied();
            let unescaped =
                || bytes.next().and_then(|byte| if byte == b'\\' { bytes.next() } else { Some(byte) });
            Some(std::iter::from_fn(unescaped).collect())
        }
        item if item.eq_ignore_ascii_case(b"null") => None,
        item => Some(item.into()),
    }
}
