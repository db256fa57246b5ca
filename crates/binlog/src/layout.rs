//! A table map joined to the table's definition: the two must agree, and together they say how to read a row.

use std::sync::Arc;

use dunlin_vector::{Result, Value, bail, error};

use crate::cursor::bit;
use crate::log::table_map::{MappedColumn, TableMap};
use crate::log::{Purpose, Run};
use crate::schema::{Catalog, Column, Kind, Table, same_name};
use crate::value::{Charset, Extent, Wire};

pub struct Layout {
    pub table: Arc<Table>,
    /// For each column, its type in the log and its character set.
    pub wires: Vec<(Wire, Charset)>,
    /// For each column, whether a foreign key with a cascade refers to it.
    is_referenced: Vec<bool>,
    purpose: Purpose,
}

/// Which columns the images of a row event have, and what follows from that.
pub struct Shape {
    pub(crate) before: Vec<Cell>,
    pub(crate) after: Vec<Cell>,
    /// What an inserted row has in the columns that its image leaves out.
    pub(crate) defaults: Vec<(usize, Value)>,
    /// The columns by which the old row is found.
    pub(crate) matched: Vec<usize>,
    /// Whether those are the table's key.
    pub(crate) is_keyed: bool,
    /// Whether the new row is known without the old one.
    pub(crate) is_whole: bool,
}

/// One value of an image.
#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub column: usize,
    pub extent: Extent,
    pub is_decoded: bool,
}

impl Layout {
    /// `None` if changes to the table cannot concern the replica.
    pub fn new(map: &[u8], run: &Run) -> Result<Option<Self>> {
        let name = TableMap::name(map)?;
        let (table, links) = (run.catalog.get(&name), run.catalog.links(&name));
        let is_replicated =
            table.map_or_else(|| run.catalog.filter.has_table(&name), |table| table.is_replicated);
        if !is_replicated && links.is_empty() {
            return Ok(None);
        }
        let map = TableMap::read(map, run.server.is_mariadb).map_err(|error| error.within(&name))?;
        let table = match table.map(|table| check(table, &map, &run.catalog).map(|()| table.clone())) {
            Some(Ok(table)) => table,
            _ if run.purpose == Purpose::Listing => {
                let mut table = map.definition(Purpose::Listing)?;
                table.columns.iter_mut().for_each(|it| it.is_kept = !matches!(it.kind, Kind::Unsupported(_)));
                Arc::new(table)
            }
            Some(Err(error)) => {
                return Err(error.within(format_args!("the log does not fit the definition of {name}")));
            }
            // It is left out, and all that matters is whether its changes cascade.
            None => Arc::new(map.definition(Purpose::Listing)?),
        };
        let is_referenced = |column: &Column| {
            links.iter().flat_map(|link| &link.key.parent_columns).any(|name| same_name(name, &column.name))
        };
        let wire = |(column, mapped): (&Column, &MappedColumn)| {
            let stated = [mapped.collation.charset, column.collation.charset]
                .into_iter()
                .find(|&it| it != Charset::Unknown);
            (
                mapped.wire,
                if column.kind == Kind::Json { Charset::Utf8mb4 } else { stated.unwrap_or_default() },
            )
        };
        Ok(Some(Self {
            wires: table.columns.iter().zip(&map.columns).map(wire).collect(),
            is_referenced: table.columns.iter().map(is_referenced).collect(),
            table,
            purpose: run.purpose,
        }))
    }

    /// `before` and `after` are the event's bitmaps of columns, for the images that it has.
    pub fn shape(&self, before: Option<&[u8]>, after: Option<&[u8]>, has_diffs: bool) -> Result<Shape> {
        let table = &*self.table;
        let kept = || table.kept().map(|(position, _)| position);
        let has = |bitmap: Option<&[u8]>, column: usize| bitmap.is_some_and(|bitmap| bit(bitmap, column));
        let is_covered = |columns: &Vec<usize>| columns.iter().all(|&column| has(before, column));
        let is_replay = self.purpose == Purpose::Replay;
        let (mut matched, mut defaults) = (Vec::new(), Vec::new());
        if before.is_some() && is_replay {
            matched = table.identities().chain([kept().collect()]).find(is_covered).ok_or_else(|| {
                let error = error!(
                    Unsupported,
                    "the log identifies a row by columns that are no key of the replica's"
                );
                error.with_hint("Keep the key's columns, or set binlog_row_image = FULL on the server.")
            })?;
        } else if is_replay {
            for (position, column) in table.kept().filter(|&(position, _)| !has(after, position)) {
                let value = column
                    .default_value()
                    .map_err(|it| it.within(format_args!("column \"{}\"", column.name)))?;
                defaults.push((position, value));
            }
        }
        let cells = |bitmap: Option<&[u8]>, is_wanted: &dyn Fn(usize) -> bool| {
            let cell = |column: usize| Cell {
                column,
                extent: self.wires[column].0.extent(),
                is_decoded: self.is_referenced[column] || is_wanted(column),
            };
            (0..self.wires.len()).filter(|&column| has(bitmap, column)).map(cell).collect()
        };
        Ok(Shape {
            before: cells(before, &|column| {
                if is_replay { matched.contains(&column) } else { table.columns[column].is_kept }
            }),
            after: cells(after, &|column| table.columns[column].is_kept),
            is_keyed: table.key().is_some_and(|key| before.is_none() || key == matched),
            is_whole: before.is_none()
                || after.is_none()
                || !has_diffs && kept().all(|column| has(after, column)),
            defaults,
            matched,
        })
    }
}

fn check(table: &Table, map: &TableMap, catalog: &Catalog) -> Result<()> {
    if !catalog.may_log_as(&table.name, &map.name) {
        bail!(Unsupported, "{} differs from it only in case", table.name);
    }
    if table.columns.len() != map.columns.len() {
        bail!(
            Format,
            "it has {} columns in the log, and {} in the replica",
            map.columns.len(),
            table.columns.len()
        );
    }
    for (column, mapped) in table.columns.iter().zip(&map.columns) {
        let (name, is_binary) = (&column.name, mapped.collation.charset == Charset::Binary);
        let agrees = match &column.kind {
            Kind::Integer { is_unsigned, .. } => {
                mapped.is_unsigned.is_none_or(|logged| logged == *is_unsigned)
            }
            Kind::Enum(labels) | Kind::Set(labels) => mapped.labels().is_none_or(|logged| logged == *labels),
            Kind::Text { .. } => !is_binary,
            Kind::Binary { .. } => is_binary || mapped.collation.charset == Charset::Unknown,
            _ => true,
        };
        if let Some(logged) = mapped.name.as_ref().filter(|logged| !same_name(logged, name)) {
            bail!(Format, "column \"{name}\" is \"{logged}\" in the log");
        }
        if !agrees || !column.kind.agrees_with(mapped.wire) {
            bail!(Format, "column \"{name}\" has another type in the log ({:?})", mapped.wire);
        }
    }
    Ok(())
}
