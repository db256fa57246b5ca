//! INSERT, UPDATE, DELETE, TRUNCATE and COPY FROM.

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{Expr, Ident, ObjectName, Query, SelectItem, TableWithJoins, With};
use sqlparser::parser::{IsOptional, Parser};
use sqlparser::tokenizer::Token;

use crate::parse::cursor::{Cursor, Parse, bare_word, is_word};
use crate::parse::dialect::Grammar;
use crate::parse::keywords::is_plain_name;
use crate::parse::node;

pub struct Write {
    pub with: Option<With>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub action: Action,
    pub returning: Vec<SelectItem>,
}

pub enum Action {
    Insert(Insert),
    Update { assignments: Vec<Assignment>, from: Vec<TableWithJoins>, condition: Option<Expr> },
    Delete { using: Vec<TableWithJoins>, condition: Option<Expr> },
}

pub struct Insert {
    /// Empty for all of them, in order.
    pub columns: Vec<Ident>,
    pub by_name: bool,
    /// `None` for DEFAULT VALUES.
    pub rows: Option<Box<Query>>,
    /// With the columns of the key that it is for, if they are given.
    pub on_conflict: Option<(Vec<Ident>, OnConflict)>,
}

pub enum OnConflict {
    Ignore,
    Replace,
    Update { assignments: Vec<Assignment>, condition: Option<Box<Expr>> },
}

pub struct Assignment {
    pub column: Ident,
    pub value: Expr,
}

pub struct CopyFrom {
    pub table: ObjectName,
    pub columns: Vec<Ident>,
    pub file: Expr,
    pub options: Vec<(Ident, Expr)>,
}

const VERBS: &str = "insert update delete";

/// Whether a write comes next, perhaps after a WITH clause.
pub fn is_next(parser: &Parser) -> bool {
    if !parser.at("with") {
        return is_word(parser.ahead(0), VERBS) || parser.at("truncate");
    }
    let mut depth = 0;
    for distance in 1.. {
        match parser.ahead(distance) {
            Token::EOF => break,
            Token::LParen => depth += 1,
            Token::RParen if depth == 1 && is_word(parser.ahead(distance + 1), VERBS) => return true,
            Token::RParen => depth -= 1,
            token if depth == 0 && is_word(token, "select from values") => break,
            _ => {}
        }
    }
    false
}

impl Grammar {
    pub(super) fn write(&self, parser: &mut Parser) -> Parse<Write> {
        let mut with = None;
        if parser.eat("with") {
            let (with_token, recursive) = (AttachedToken::empty(), parser.eat("recursive"));
            with = Some(With {
                with_token,
                recursive,
                cte_tables: parser.parse_comma_separated(Parser::parse_cte)?,
            });
        }
        let verb = bare_word(&parser.next_token().token).to_ascii_lowercase();
        let mut shorthand = None;
        match &*verb {
            "insert" => {
                shorthand = parser.eat("or replace").then_some(OnConflict::Replace);
                shorthand = shorthand.or_else(|| parser.eat("or ignore").then_some(OnConflict::Ignore));
                parser.require("INTO")?;
            }
            "delete" => parser.require("FROM")?,
            "truncate" => _ = parser.eat("table"),
            _ => {}
        }
        let table = parser.parse_object_name(false)?;
        if verb == "truncate" {
            let action = Action::Delete { using: Vec::new(), condition: None };
            return Ok(Write { with, table, alias: None, action, returning: Vec::new() });
        }
        let is_bare_alias = verb != "insert"
            && !parser.at("set")
            && matches!(parser.ahead(0), Token::Word(word) if word.quote_style.is_some() || is_plain_name(&word.value));
        let alias = (parser.eat("as") || is_bare_alias).then(|| parser.parse_identifier()).transpose()?;
        let action = match &*verb {
            "insert" => Action::Insert(self.insert(parser, shorthand)?),
            "update" => Action::Update {
                assignments: self.assignments(parser)?,
                from: tables_after("from", parser)?,
                condition: self.condition(parser)?,
            },
            _ => Action::Delete { using: tables_after("using", parser)?, condition: self.condition(parser)? },
        };
        let returning = if parser.eat("returning") { parser.parse_projection()? } else { Vec::new() };
        Ok(Write { with, table, alias, action, returning })
    }

    fn condition(&self, parser: &mut Parser) -> Parse<Option<Expr>> {
        parser.eat("where").then(|| self.expression(parser)).transpose()
    }

    fn assignments(&self, parser: &mut Parser) -> Parse<Vec<Assignment>> {
        parser.require("SET")?;
        let mut assignments = Vec::new();
        loop {
            let mut columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
            if columns.is_empty() {
                columns.push(parser.parse_identifier()?);
            }
            parser.require_token(&Token::Eq)?;
            let place = parser.here();
            let values =
                if columns.len() > 1 { self.parenthesized(parser)? } else { vec![self.expression(parser)?] };
            if values.len() != columns.len() {
                return self.refuse("assigning anything but one value for each to a list of columns", place);
            }
            assignments
                .extend(columns.into_iter().zip(values).map(|(column, value)| Assignment { column, value }));
            if !parser.consume_token(&Token::Comma) {
                return Ok(assignments);
            }
        }
    }

    fn insert(&self, parser: &mut Parser, shorthand: Option<OnConflict>) -> Parse<Insert> {
        let by_name = !parser.eat("by position") && parser.eat("by name");
        let is_query = *parser.ahead(1) == Token::LParen
            || is_word(parser.ahead(1), "select with values from")
                && !matches!(parser.ahead(2), Token::Comma | Token::RParen);
        let columns = match by_name || is_query {
            true => Vec::new(),
            false => parser.parse_parenthesized_column_list(IsOptional::Optional, false)?,
        };
        let is_default = columns.is_empty() && !by_name && parser.eat("default values");
        let rows = (!is_default).then(|| parser.parse_query()).transpose()?;
        let on_conflict = match shorthand {
            Some(action) => Some((Vec::new(), action)),
            None => parser.eat("on conflict").then(|| self.on_conflict(parser)).transpose()?,
        };
        Ok(Insert { columns, by_name, rows, on_conflict })
    }

    fn on_conflict(&self, parser: &mut Parser) -> Parse<(Vec<Ident>, OnConflict)> {
        let key = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
        if is_word(parser.ahead(0), "where on") {
            return self.refuse("a conflict target other than a list of columns", parser.here());
        }
        if parser.eat("do nothing") {
            return Ok((key, OnConflict::Ignore));
        }
        parser.require("DO UPDATE")?;
        let assignments = self.assignments(parser)?;
        Ok((key, OnConflict::Update { assignments, condition: self.condition(parser)?.map(Box::new) }))
    }

    pub(super) fn copy_from(&self, parser: &mut Parser) -> Parse<Option<CopyFrom>> {
        let is_direction = |&distance: &usize| {
            *parser.ahead(distance) == Token::EOF || is_word(parser.ahead(distance), "from to")
        };
        let is_table =
            parser.at("copy") && matches!(parser.ahead(1), Token::Word(_)) && !parser.at("copy from");
        if !is_table
            || !(2..).find(is_direction).is_some_and(|distance| is_word(parser.ahead(distance), "from"))
        {
            return Ok(None);
        }
        parser.advance_token();
        let table = parser.parse_object_name(false)?;
        let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
        parser.require("FROM")?;
        let file = self.expression(parser)?;
        Ok(Some(CopyFrom { table, columns, file, options: self.copy_options(parser)? }))
    }

    pub(in crate::parse) fn copy_options(&self, parser: &mut Parser) -> Parse<Vec<(Ident, Expr)>> {
        parser.eat("with");
        let mut options = Vec::new();
        if parser.consume_token(&Token::LParen) {
            options = parser.parse_comma_separated(|parser| self.copy_option(parser))?;
            parser.require_token(&Token::RParen)?;
        } else if matches!(parser.ahead(0), Token::Word(_)) {
            return self.refuse("a COPY option outside parentheses", parser.here());
        }
        Ok(options)
    }

    /// A name alone is a flag, and a bare word after it is text.
    fn copy_option(&self, parser: &mut Parser) -> Parse<(Ident, Expr)> {
        let name = parser.parse_identifier()?;
        _ = parser.consume_token(&Token::Eq);
        let value = match (parser.ahead(0), parser.ahead(1)) {
            (Token::LParen | Token::Mul, _) => {
                return self
                    .refuse(&format!("the COPY option {}", name.value.to_ascii_uppercase()), name.span);
            }
            (Token::Comma | Token::RParen, _) => node::text("true", name.span),
            (Token::Word(_), Token::Comma | Token::RParen) => {
                parser.parse_identifier().map(|word| node::text(&word.value, word.span))?
            }
            _ => self.expression(parser)?,
        };
        Ok((name, value))
    }
}

fn tables_after(word: &str, parser: &mut Parser) -> Parse<Vec<TableWithJoins>> {
    if parser.eat(word) {
        parser.parse_comma_separated(Parser::parse_table_and_joins)
    } else {
        Ok(Vec::new())
    }
}
