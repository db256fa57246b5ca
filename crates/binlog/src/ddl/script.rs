//! The script that a replica starts from: DDL, and perhaps the rows and log position of a dump.

use std::sync::Arc;

use dunlin_vector::{Batch, DataType, Result, Value, Vector, bail, error};

use super::lexer::{Lexer, Parser, Token};
use super::statement::Interpreter;
use super::{Action, Context, parse_offset};
use crate::Position;
use crate::log::GtidSet;
use crate::schema::{Catalog, Literal, Name};
use crate::value::Builder;

const POSITION: &str = "CHANGE MASTER TO|CHANGE REPLICATION SOURCE TO";

/// On a replica that exists, it only adds the tables that the replica has never had, so it can be given again.
pub struct Script {
    pub catalog: Catalog,
    pub position: Position,
    before: Arc<Catalog>,
    is_first: bool,
    context: Context,
    delimiter: String,
}

impl Script {
    pub fn new(catalog: Arc<Catalog>, position: Position) -> Self {
        let context = Context { is_utf8: true, ..Context::default() };
        let (is_first, delimiter) = (position.offset == 0, ";".to_owned());
        Self { catalog: Catalog::clone(&catalog), position, before: catalog, is_first, context, delimiter }
    }

    /// Runs the first statement of `text`, and moves past it.
    pub fn step(&mut self, text: &mut &str) -> Result<Vec<Action>> {
        let mut lexer = Lexer::new(text.trim_start_matches('\u{feff}'), self.context.sql_mode);
        // mysqldump may write the position as a comment.
        while !lexer.rest.starts_with("-- CHANGE MASTER TO")
            && !lexer.rest.starts_with("-- CHANGE REPLICATION SOURCE TO")
            && lexer.skip_blank()
        {}
        lexer.rest = lexer.rest.strip_prefix("-- ").unwrap_or(lexer.rest);
        let start = lexer.rest;
        if start.get(..10).is_some_and(|word| word.eq_ignore_ascii_case("DELIMITER ")) {
            let line;
            (line, *text) = start[10..].split_once('\n').unwrap_or((&start[10..], ""));
            self.delimiter = line.split_whitespace().next().unwrap_or(";").to_owned();
            return Ok(Vec::new());
        }
        let tokens = lexer.statement(Some(&self.delimiter));
        *text = lexer.rest;
        let context = self.context.clone();
        self.run(Parser { tokens: &tokens, context: &context }, &start[..start.len() - text.len()])
    }

    fn run(&mut self, mut parser: Parser, sql: &str) -> Result<Vec<Action>> {
        let before = self.before.clone();
        let is_frozen = |name: &Name| before.get(name).is_some() || before.scripted.contains(name);
        if parser.eat("USE") {
            self.context.schema = Some(parser.identifier()?);
        } else if parser.eat("SET") {
            self.set(parser)?;
        } else if parser.eat(POSITION) {
            self.set_position(parser)?;
        } else if parser.eat("INSERT INTO|INSERT IGNORE INTO|REPLACE INTO") {
            let name = parser.name()?;
            if !is_frozen(&name) && self.catalog.filter.has_table(&name) {
                let rows = self
                    .rows(&name, parser)
                    .map_err(|error| error.within(format_args!("INSERT INTO {name}")))?;
                return Ok(vec![Action::Insert { name, rows }]);
            }
        } else if parser.sees("INSERT|REPLACE|UPDATE|DELETE|LOAD|CALL") {
            bail!(Unsupported, "rows can be given only by INSERT INTO … VALUES");
        } else if !parser.sees("LOCK|UNLOCK|BEGIN|START|STOP|COMMIT") {
            let mut interpreter =
                Interpreter { catalog: &mut self.catalog, actions: Vec::new(), is_frozen: &is_frozen };
            interpreter.run(parser, sql)?;
            let actions = interpreter.actions;
            // The log may have changed a schema's defaults since.
            self.catalog.schemas.extend(before.schemas.clone());
            for action in &actions {
                if let Action::Create(table) = action {
                    Arc::make_mut(&mut self.catalog.scripted).insert(table.name.clone());
                }
            }
            return Ok(actions);
        }
        Ok(Vec::new())
    }

    /// Of a session's variables, only these change what a script means.
    fn set(&mut self, mut parser: Parser) -> Result<()> {
        while !parser.is_done() {
            let variable =
                parser.eat_any("TIME_ZONE|SQL_MODE|LOWER_CASE_TABLE_NAMES|GTID_PURGED|gtid_slave_pos");
            let Some(variable) = variable.filter(|_| parser.eat_symbol('=')) else {
                parser.skip();
                continue;
            };
            let value = match parser.literal() {
                Some(Literal::Text(text) | Literal::Number(text)) => text,
                _ => String::new(),
            };
            match variable {
                "TIME_ZONE" => self.context.utc_offset = parse_offset(&value),
                "LOWER_CASE_TABLE_NAMES" => self.catalog.keeps_case = value == "0",
                "SQL_MODE" => {
                    let flag = |mode: &str| match &*mode.trim().to_ascii_uppercase() {
                        "ANSI" => Context::ANSI_QUOTES | Context::REAL_AS_FLOAT,
                        "ANSI_QUOTES" => Context::ANSI_QUOTES,
                        "REAL_AS_FLOAT" => Context::REAL_AS_FLOAT,
                        "NO_BACKSLASH_ESCAPES" => Context::NO_BACKSLASH_ESCAPES,
                        _ => 0,
                    };
                    self.context.sql_mode = value.split(',').map(flag).fold(0, |all, flag| all | flag);
                }
                _ if self.is_first => {
                    self.position.gtids = GtidSet::parse(value.trim_start_matches('+'))?;
                    self.position.has_all_gtids = true;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn set_position(&mut self, mut parser: Parser) -> Result<()> {
        let (mut file, mut offset) = (None, None);
        while !parser.is_done() {
            match parser.eat_any("MASTER_LOG_FILE|SOURCE_LOG_FILE|MASTER_LOG_POS|SOURCE_LOG_POS") {
                Some(name) if parser.eat_symbol('=') && name.ends_with("FILE") => {
                    file = Some(parser.identifier()?)
                }
                Some(_) => offset = Some(parser.number()?),
                None => parser.skip(),
            }
        }
        if let (Some(offset), Some(_), true) = (offset, &file, self.is_first) {
            (self.position.horizon, self.position.file, self.position.offset) = (file.clone(), file, offset);
        }
        Ok(())
    }

    fn rows(&mut self, name: &Name, mut parser: Parser) -> Result<Batch> {
        let table =
            self.catalog.get(name).ok_or_else(|| error!(Binding, "the table has not been defined"))?;
        let given = match parser.sees_symbol('(') {
            true => table
                .positions(&parser.list(Parser::identifier)?)
                .ok_or_else(|| error!(Binding, "a column does not exist"))?,
            false => (0..table.columns.len()).collect(),
        };
        parser.expect("VALUES|VALUE")?;
        let mut builders: Vec<Builder> =
            table.columns.iter().map(|column| Builder::new(&column.kind)).collect();
        let within = |column: usize| {
            move |error: dunlin_vector::Error| {
                error.within(format_args!("column \"{}\"", table.columns[column].name))
            }
        };
        let mut rows = 0;
        while rows == 0 || parser.eat_symbol(',') {
            for (count, &position) in given.iter().enumerate() {
                parser.expect_symbol(if count == 0 { '(' } else { ',' })?;
                let column = &table.columns[position];
                if !column.is_kept {
                    parser.skip_item();
                    continue;
                }
                let value = match parser.literal() {
                    Some(literal) => literal.to_value(column, parser.context.utc_offset).inspect(|value| {
                        self.position.zero_dates += u64::from(value.is_null() && literal != Literal::Null);
                    }),
                    None => parser.expect("DEFAULT").and_then(|_| column.default_value()),
                };
                let value = value.map_err(within(position))?;
                if value.is_null() && !column.may_be_null() {
                    return Err(within(position)(error!(Constraint, "it may not be NULL")));
                }
                builders[position].push_value(&value);
            }
            parser.expect_symbol(')')?;
            rows += 1;
        }
        if parser.tokens.iter().any(|token| *token != Token::Symbol(';')) {
            return Err(parser.unexpected());
        }
        let mut columns = Vec::new();
        for (position, builder) in
            builders.into_iter().enumerate().filter(|(at, _)| table.columns[*at].is_kept)
        {
            let column = &table.columns[position];
            let constant =
                |data_type: DataType, value: Value| Vector::constant(&data_type, &value, rows as usize);
            columns.push(match builder.finish(rows) {
                Some(array) => array.into(),
                None => constant(column.kind.data_type(), column.default_value().map_err(within(position))?),
            });
        }
        Ok(Batch::new(columns, rows as usize))
    }
}
