//! The statements about stored tables and transactions.
//!
//! These are parsed here and not by `sqlparser`, whose trees have room for the clauses of every dialect:
//! what this grammar does not know is an error, so nothing can be ignored by mistake.

mod define;
mod write;

use sqlparser::ast::ObjectName;
use sqlparser::parser::Parser;

pub use define::{Alteration, ColumnSyntax, Constraint, CreateTable, creation_modifiers, on_existing};
pub use write::{Action, Assignment, CopyFrom, Insert, OnConflict, Write};

use super::cursor::{Cursor, Parse, is_word};
use super::dialect::Grammar;
use super::keywords::is_among;
use crate::table_statement::{Control, ObjectKind};

pub enum TableSyntax {
    CreateTable(CreateTable),
    CreateType(super::user_type::CreateType),
    CreateMacro(super::macros::CreateMacro),
    CreateSchema {
        name: ObjectName,
        if_not_exists: bool,
    },
    Drop {
        kind: ObjectKind,
        name: ObjectName,
        if_exists: bool,
        cascade: bool,
    },
    Alter {
        name: ObjectName,
        if_exists: bool,
        alteration: Alteration,
    },
    RenameView {
        name: ObjectName,
        if_exists: bool,
        new_name: String,
    },
    Write(Box<Write>),
    Copy(CopyFrom),
    Control(Control),
    /// INSTALL or LOAD of one of DuckDB's extensions whose features are built in.
    Load,
    /// Without a schema, the tables that need none to be named.
    ShowTables {
        schema: Option<String>,
    },
}

impl Grammar {
    /// Gives `None`, and consumes nothing, if the statement is of another kind.
    pub(super) fn table_statement(&self, parser: &mut Parser, sql: &str) -> Parse<Option<TableSyntax>> {
        let syntax = if write::is_next(parser) {
            TableSyntax::Write(Box::new(self.write(parser)?))
        } else if let Some(table) = self.create_table(parser, sql)? {
            TableSyntax::CreateTable(table)
        } else if parser.eat("create schema") {
            let if_not_exists = parser.eat("if not exists");
            TableSyntax::CreateSchema { name: parser.parse_object_name(false)?, if_not_exists }
        } else if parser.at("drop") && is_word(parser.ahead(1), "table view schema macro function type") {
            self.drop(parser)?
        } else if parser.eat("alter table") {
            let (if_exists, name) = (parser.eat("if exists"), parser.parse_object_name(false)?);
            TableSyntax::Alter { name, if_exists, alteration: self.alteration(parser, sql)? }
        } else if parser.eat("alter view") {
            let (if_exists, name) = (parser.eat("if exists"), parser.parse_object_name(false)?);
            parser.require("RENAME TO")?;
            TableSyntax::RenameView { name, if_exists, new_name: parser.parse_identifier()?.value }
        } else if let Some(copy) = self.copy_from(parser)? {
            TableSyntax::Copy(copy)
        } else if parser.eat("install") || parser.eat("load") {
            let name = parser.parse_identifier()?;
            if !is_among(&name.value, "parquet json httpfs icu") {
                return self.refuse(&format!("the extension {}", name.value), name.span);
            }
            TableSyntax::Load
        } else if parser.eat("show tables") {
            let schema = parser.eat("from").then(|| parser.parse_identifier()).transpose()?;
            TableSyntax::ShowTables { schema: schema.map(|name| name.value) }
        } else {
            return Ok(self.control(parser)?.map(TableSyntax::Control));
        };
        Ok(Some(syntax))
    }

    fn drop(&self, parser: &mut Parser) -> Parse<TableSyntax> {
        let kind = if parser.eat("drop table") {
            ObjectKind::Table
        } else if ["drop macro table", "drop macro", "drop function"].iter().any(|words| parser.eat(words)) {
            ObjectKind::Macro
        } else if parser.eat("drop type") {
            ObjectKind::Type
        } else if parser.eat("drop view") {
            ObjectKind::View
        } else {
            parser.require("DROP SCHEMA")?;
            ObjectKind::Schema
        };
        let (if_exists, name) = (parser.eat("if exists"), parser.parse_object_name(false)?);
        if *parser.ahead(0) == sqlparser::tokenizer::Token::Comma {
            return self.refuse("dropping several objects at once", parser.here());
        }
        let cascade = !parser.eat("restrict") && parser.eat("cascade");
        Ok(TableSyntax::Drop { kind, name, if_exists, cascade })
    }

    fn control(&self, parser: &mut Parser) -> Parse<Option<Control>> {
        if parser.eat("checkpoint") || parser.eat("force checkpoint") {
            return Ok(Some(Control::Checkpoint));
        }
        let control = if parser.eat("begin") || parser.eat("start") {
            Control::Begin
        } else if parser.eat("commit") || parser.eat("end") {
            Control::Commit
        } else if parser.eat("rollback") || parser.eat("abort") {
            Control::Rollback
        } else {
            return Ok(None);
        };
        _ = parser.eat("transaction") || parser.eat("work");
        if is_word(parser.ahead(0), "read isolation to") && !parser.eat("read write") {
            return self.refuse("a transaction mode or savepoint", parser.here());
        }
        Ok(Some(control))
    }
}
