//! ALTER TABLE. As on the server, its clauses take effect together: they name the old columns, except after
//! AFTER, and the table's options come first.

use std::sync::Arc;

use dunlin_vector::{Result, bail, error};

use super::column::{Declared, settled};
use super::definition::Constraint;
use super::lexer::Parser;
use super::redefine::{Redefinition, Source};
use crate::schema::{Catalog, Column, Fallback, Form, Index, Kind, Name, Table, same_name};
use crate::value::{Charset, Collation};

/// The clauses that change nothing replicated, and reach to the next comma.
const HARMLESS: &str = "ALGORITHM|LOCK|FORCE|ENABLE KEYS|DISABLE KEYS|WITH VALIDATION|WITHOUT VALIDATION|ALTER INDEX|\
    ALTER KEY|ALTER CHECK|ALTER CONSTRAINT|DROP CHECK|SECONDARY_LOAD|SECONDARY_UNLOAD";
/// Those that reach to the end of the statement.
const HARMLESS_ENDINGS: &str = "PARTITION BY|REMOVE PARTITIONING|UPGRADE PARTITIONING|ADD PARTITION|COALESCE PARTITION|\
    REORGANIZE PARTITION|ANALYZE PARTITION|CHECK PARTITION|OPTIMIZE PARTITION|REBUILD PARTITION|REPAIR PARTITION";
/// Those that add or remove rows without logging them.
const UNLOGGED: &str = "DROP PARTITION|TRUNCATE PARTITION|EXCHANGE PARTITION|CONVERT PARTITION|CONVERT TABLE|DISCARD|IMPORT|\
    ADD SYSTEM VERSIONING|DROP SYSTEM VERSIONING";

enum Place {
    Unmoved,
    First,
    After(String),
}

struct Alteration<'a> {
    old: &'a Table,
    new: Table,
    /// The old columns that remain, each with its position among those.
    columns: Vec<(Column, Source)>,
    /// Each with the old column that it replaces, if any.
    declared: Vec<(Option<usize>, Declared, Place)>,
    constraints: Vec<Constraint>,
    converted_to: Option<Collation>,
    schema_collation: Collation,
}

impl Parser<'_> {
    /// From after the table's name to the end of the statement.
    pub fn alteration(&mut self, old: &Arc<Table>, catalog: &Catalog) -> Result<Redefinition> {
        let mut alteration = Alteration {
            old,
            new: Table::clone(old),
            columns: old.columns.iter().cloned().zip((0..).map(Source::Old)).collect(),
            declared: Vec::new(),
            constraints: Vec::new(),
            converted_to: None,
            schema_collation: catalog.schema_collation(&old.name.schema),
        };
        let (mut name, mut reorders) = (old.name.clone(), false);
        while !self.is_done() && !self.sees(HARMLESS_ENDINGS) {
            if let Some(clause) = self.eat_any(UNLOGGED) {
                bail!(Unsupported, "{clause} changes rows without logging them");
            } else if self.eat("ORDER BY") || reorders && !self.sees_symbol(',') {
                reorders = true;
                self.skip();
            } else if self.eat(HARMLESS) {
                self.skip_item();
            } else if !self.eat_symbol(',') {
                alteration.clause(self, &mut name)?;
            }
        }
        alteration.finish(name, self)
    }

    fn place(&mut self) -> Result<Place> {
        Ok(match self.eat_any("FIRST|AFTER") {
            Some("FIRST") => Place::First,
            Some(_) => Place::After(self.identifier()?),
            None => Place::Unmoved,
        })
    }
}

impl Alteration<'_> {
    fn clause(&mut self, parser: &mut Parser, name: &mut Name) -> Result<()> {
        const CLAUSES: &str =
            "ADD|DROP|CHANGE|MODIFY|ALTER|RENAME COLUMN|RENAME INDEX|RENAME KEY|RENAME|CONVERT TO";
        match parser.eat_any(CLAUSES) {
            Some("ADD") => self.add(parser)?,
            Some("DROP") => self.drop(parser)?,
            Some(clause @ ("CHANGE" | "MODIFY")) => {
                parser.eat("COLUMN");
                let mut named = *parser;
                let old = self.existing(&mut named)?;
                parser.eat("IF EXISTS");
                if clause == "CHANGE" {
                    *parser = named;
                }
                let (declared, place) = (parser.column(&self.old.name)?, parser.place()?);
                self.declared.extend(old.map(|old| (Some(old), declared, place)));
            }
            Some("ALTER") => {
                parser.eat("COLUMN");
                let old = self.existing(parser)?;
                let fallback = match parser.expect("SET DEFAULT|DROP DEFAULT|SET VISIBLE|SET INVISIBLE")? {
                    "SET DEFAULT" => parser.fallback(),
                    "DROP DEFAULT" => Fallback::Implicit,
                    _ => return Ok(()),
                };
                if let Some(column) = self.remaining(old) {
                    column.fallback = settled(fallback, column, parser.context);
                }
            }
            Some("RENAME COLUMN") => {
                let (old, _, name) = (self.existing(parser)?, parser.expect("TO")?, parser.identifier()?);
                if let Some(column) = self.remaining(old) {
                    column.name = name;
                }
            }
            Some("RENAME INDEX" | "RENAME KEY") => {
                parser.eat("IF EXISTS");
                let (old, _, name) = (parser.identifier()?, parser.expect("TO")?, parser.identifier()?);
                if let Some(index) = self.new.indexes.iter_mut().find(|index| same_name(&index.name, &old)) {
                    index.name = name;
                }
            }
            Some("RENAME") => {
                _ = parser.eat("TO|AS") || parser.eat_symbol('=');
                *name = parser.name()?;
            }
            Some(_) => {
                let collation = parser.collation(self.new.collation, self.schema_collation)?;
                self.new.collation = collation.ok_or_else(|| parser.unexpected())?;
                self.converted_to = collation;
            }
            None => parser.option(&mut self.new, self.schema_collation)?,
        }
        Ok(())
    }

    /// Reads the name of an old column. `None` if there is none, after IF EXISTS.
    fn existing(&self, parser: &mut Parser) -> Result<Option<usize>> {
        let (may_be_missing, name) = (parser.eat("IF EXISTS"), parser.identifier()?);
        match self.old.position(&name) {
            None if !may_be_missing => bail!(Binding, "the replica knows no column \"{name}\""),
            found => Ok(found),
        }
    }

    fn remaining(&mut self, old: Option<usize>) -> Option<&mut Column> {
        self.columns
            .iter_mut()
            .find(|(_, source)| Some(*source) == old.map(Source::Old))
            .map(|(column, _)| column)
    }

    fn add(&mut self, parser: &mut Parser) -> Result<()> {
        parser.eat("COLUMN");
        let may_exist = parser.eat("IF NOT EXISTS");
        let is_list = parser.sees_symbol('(');
        let mut item = |parser: &mut Parser| {
            if parser.sees_constraint() {
                self.constraints.extend(parser.constraint(&self.old.name)?);
                return Ok(());
            }
            let (declared, place) = (parser.column(&self.old.name)?, parser.place()?);
            if !may_exist || self.old.position(declared.name()).is_none() {
                self.declared.push((None, declared, place));
            }
            Ok(())
        };
        if is_list { parser.list(|parser| item(parser)).map(drop) } else { item(parser) }
    }

    fn drop(&mut self, parser: &mut Parser) -> Result<()> {
        let Some(kind) = parser.eat_any("PRIMARY KEY|INDEX|KEY|FOREIGN KEY|CONSTRAINT") else {
            parser.eat("COLUMN");
            let old = self.existing(parser)?.map(Source::Old);
            self.columns.retain(|(_, source)| Some(*source) != old);
            parser.eat("RESTRICT|CASCADE");
            return Ok(());
        };
        let may_be_missing = parser.eat("IF EXISTS");
        let name = if kind == "PRIMARY KEY" { Index::PRIMARY.to_owned() } else { parser.identifier()? };
        let keys = &mut self.new.foreign_keys;
        match keys.iter().position(|key| same_name(&key.name, &name)) {
            Some(key) if matches!(kind, "FOREIGN KEY" | "CONSTRAINT") => _ = keys.remove(key),
            None if kind == "FOREIGN KEY" && !may_be_missing && keys.iter().any(|key| key.reacts()) => {
                bail!(Binding, "the replica does not know which foreign key is \"{name}\"")
            }
            _ if kind == "FOREIGN KEY" => {}
            _ => self.new.indexes.retain(|index| !same_name(&index.name, &name)),
        }
        Ok(())
    }

    fn finish(mut self, name: Name, parser: &Parser) -> Result<Redefinition> {
        let mut inline = Vec::new();
        for (old, declared, place) in self.declared {
            let column = declared.resolve(self.new.collation, parser.context);
            let at = self.columns.iter().position(|(_, source)| Some(*source) == old.map(Source::Old));
            let source = match old {
                // It may have a new expression.
                Some(old) if declared.column.is_generated => Source::Recomputed(old),
                Some(old) if declared.is_auto_increment => Source::Numbered(old),
                Some(old) => Source::Old(old),
                None => Source::New,
            };
            inline.push((column, source, at, place));
            self.constraints.extend(declared.constraints);
        }
        // Columns that stay in place are replaced first, and then the others are inserted in their order.
        let mut moved = Vec::new();
        let mut columns: Vec<_> = self.columns.into_iter().map(Some).collect();
        for (column, source, at, place) in inline {
            match (at, place) {
                (Some(at), Place::Unmoved) => columns[at] = Some((column, source)),
                (at, place) => {
                    at.into_iter().for_each(|at| columns[at] = None);
                    moved.push((column, source, place));
                }
            }
        }
        let mut columns: Vec<_> = columns.into_iter().flatten().collect();
        for (column, source, place) in moved {
            let at = match place {
                Place::Unmoved => columns.len(),
                Place::First => 0,
                Place::After(name) => {
                    let before = columns.iter().position(|(column, _)| same_name(&column.name, &name));
                    1 + before.ok_or_else(|| error!(Binding, "the replica knows no column \"{name}\""))?
                }
            };
            columns.insert(at, (column, source));
        }
        let (mut new, sources) = (self.new, columns.iter().map(|(_, source)| *source).collect());
        new.columns = columns.into_iter().map(|(column, _)| column).collect();
        if let Some(collation) = self.converted_to {
            if collation.charset == Charset::Binary {
                bail!(Unsupported, "texts cannot be converted to the binary character set");
            }
            let has_text = |column: &&mut Column| {
                matches!(column.kind, Kind::Text { .. } | Kind::Enum(_) | Kind::Set(_))
            };
            for column in new.columns.iter_mut().filter(has_text) {
                // The server makes a TEXT large enough for as many characters as before.
                if let Kind::Text { form: Form::Large, limit } = &mut column.kind
                    && collation.charset.max_character_bytes()
                        > column.collation.charset.max_character_bytes()
                {
                    *limit = (*limit * 4).min(u32::MAX.into());
                }
                column.collation = collation;
            }
        }
        let mut redefinition = Redefinition { new, sources, name };
        redefinition.rename_key_columns(self.old);
        self.constraints.into_iter().for_each(|constraint| redefinition.new.add(constraint));
        Ok(redefinition)
    }
}
