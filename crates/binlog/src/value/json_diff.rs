//! Partial JSON updates, applied to a document's text. What a diff does not touch keeps its spelling.

use std::collections::BTreeMap;

use dunlin_vector::{Result, error};
use serde_json::value::RawValue;

use super::json::{self, MAX_DEPTH, damaged};
use crate::cursor::{Cursor, text};

const REPLACE: u8 = 0;
const INSERT: u8 = 1;
const REMOVE: u8 = 2;

enum Leg {
    Member(String),
    Element(usize),
    FromLast(usize),
}

/// `diffs` is a series of an operation, a path and, unless it removes, a value.
pub fn apply(document: &[u8], diffs: &[u8]) -> Result<String> {
    let (mut document, mut diffs) = (text(document), Cursor(diffs));
    while !diffs.is_empty() {
        let (operation, path, mut value) = (diffs.byte()?, text(diffs.counted()?), Vec::new());
        match operation {
            REPLACE | INSERT => json::write(diffs.counted()?, &mut value)?,
            REMOVE => {}
            _ => return Err(damaged()),
        }
        let legs = parse_path(&path).filter(|legs| legs.len() <= MAX_DEPTH).ok_or_else(damaged)?;
        document = edit(&document, &legs, operation, &text(&value)).ok_or_else(|| {
            error!(Format, "a partial JSON update does not fit the replica's document at {path}")
        })?;
    }
    Ok(document)
}

fn parse_path(path: &str) -> Option<Vec<Leg>> {
    let (mut rest, mut legs) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let leg;
        (leg, rest) = if let Some(after) = rest.strip_prefix('[') {
            let (index, rest) = after.split_once(']')?;
            match index.strip_prefix("last") {
                Some("") => (Leg::FromLast(0), rest),
                Some(back) => (Leg::FromLast(back.trim().strip_prefix('-')?.trim().parse().ok()?), rest),
                None => (Leg::Element(index.parse().ok()?), rest),
            }
        } else if rest.starts_with(".\"") {
            let mut quoted = serde_json::Deserializer::from_str(&rest[1..]).into_iter::<String>();
            (Leg::Member(quoted.next()?.ok()?), &rest[1 + quoted.byte_offset()..])
        } else {
            let after = rest.strip_prefix('.')?;
            let (name, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            (Leg::Member(name.to_owned()), rest)
        };
        legs.push(leg);
    }
    Some(legs)
}

fn edit(document: &str, legs: &[Leg], operation: u8, value: &str) -> Option<String> {
    let Some((leg, deeper)) = legs.split_first() else {
        return (operation == REPLACE).then(|| value.to_owned());
    };
    let (inserts, removes) =
        (deeper.is_empty() && operation == INSERT, deeper.is_empty() && operation == REMOVE);
    let edited;
    if let Leg::Member(name) = leg {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(document).ok()?;
        let mut members: Vec<(&str, &str)> =
            members.iter().map(|(key, value)| (&**key, value.get())).collect();
        let found = members.iter().position(|member| member.0 == name).map(|index| members.remove(index).1);
        if inserts {
            members.push((name, value));
        } else if removes {
            found?;
        } else {
            edited = edit(found?, deeper, operation, value)?;
            members.push((name, &edited));
        }
        // The server keeps keys by length, and then by bytes.
        members.sort_by_key(|member| (member.0.len(), member.0));
        let member =
            |(key, value): &(&str, &str)| Some(format!("{}: {value}", serde_json::to_string(key).ok()?));
        return Some(format!("{{{}}}", members.iter().map(member).collect::<Option<Vec<_>>>()?.join(", ")));
    }
    if !document.starts_with('[') {
        // Anything else stands for an array of itself.
        let is_itself = matches!(leg, Leg::Element(0) | Leg::FromLast(0));
        return is_itself.then(|| edit(document, deeper, operation, value))?;
    }
    let elements: Vec<&RawValue> = serde_json::from_str(document).ok()?;
    let mut elements: Vec<&str> = elements.into_iter().map(RawValue::get).collect();
    let index = match *leg {
        Leg::FromLast(back) => elements.len().checked_sub(back.saturating_add(1)),
        Leg::Element(index) => Some(index),
        Leg::Member(_) => None,
    };
    if inserts {
        elements.insert(index.unwrap_or(0).min(elements.len()), value);
    } else if removes {
        elements.remove(index.filter(|&index| index < elements.len())?);
    } else {
        edited = edit(elements.get(index?)?, deeper, operation, value)?;
        elements[index?] = &edited;
    }
    Some(format!("[{}]", elements.join(", ")))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    /// The server wrote them, and `1.50` may be a DECIMAL.
    Kept,
    /// The server reads them from a text, as 64-bit integers or else doubles.
    Parsed,
}

/// Respells a document as the server would: its spacing, its escapes and the order of its keys.
pub fn normalized(document: &str, numbers: Numbers) -> Option<String> {
    fn respell(value: &RawValue, numbers: Numbers, depth: usize) -> Option<String> {
        let (text, below) = (value.get(), depth.checked_sub(1)?);
        Some(match text.as_bytes()[0] {
            b'{' => {
                let mut members =
                    Vec::from_iter(serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok()?);
                members.sort_by_key(|member| member.0.len());
                let member = |(key, value): &(String, &RawValue)| {
                    Some(format!("{}: {}", serde_json::to_string(key).ok()?, respell(value, numbers, below)?))
                };
                format!("{{{}}}", members.iter().map(member).collect::<Option<Vec<_>>>()?.join(", "))
            }
            b'[' => {
                let elements = serde_json::from_str::<Vec<&RawValue>>(text).ok()?.into_iter();
                format!(
                    "[{}]",
                    elements.map(|it| respell(it, numbers, below)).collect::<Option<Vec<_>>>()?.join(", ")
                )
            }
            b'"' if text.contains('\\') => {
                serde_json::to_string(&serde_json::from_str::<String>(text).ok()?).ok()?
            }
            b'-' | b'0'..=b'9' if numbers == Numbers::Parsed => match text.parse::<i128>() {
                Ok(whole) if (i64::MIN.into()..=u64::MAX.into()).contains(&whole) => whole.to_string(),
                _ => json::double_text(text.parse().ok()?)?,
            },
            _ => text.to_owned(),
        })
    }
    respell(serde_json::from_str(document).ok()?, numbers, MAX_DEPTH + 1)
}
