//! Tells statements apart. Doing so here, and not in `sqlparser`, keeps its many other statements out of the
//! build and lets each be refused by name.

use sqlparser::ast::{Expr, Ident, ObjectName, Query, TableFactor};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::column_index::{ColumnIndex, column_index};
use super::cursor::{Cursor, Parse, bare_word, is_word};
use super::dialect::Grammar;
use super::export::Export;
use super::node;
use super::operand::has_item;
use super::place::excerpt;
use super::table::{TableSyntax, creation_modifiers, on_existing};
use crate::statement::ExplainFormat;
use crate::table_statement::OnExisting;

/// DuckDB's statements that Dunlin does not run.
const OTHER_STATEMENTS: &str = "alter analyze attach call checkpoint comment copy create deallocate detach drop \
    execute export force import merge pragma prepare replace show summarize table use vacuum";

pub(super) const QUERY_WORDS: &str = "select with values from";

pub enum Syntax {
    Query(Box<Query>),
    Explain {
        analyze: bool,
        format: ExplainFormat,
        statement: Box<Syntax>,
    },
    DescribeQuery(Box<Query>),
    DescribeTable(Box<TableFactor>),
    CreateView(CreateView),
    ColumnIndex(ColumnIndex),
    Export(Box<Export>),
    /// `SET`, or `RESET` if there is no value.
    Set {
        name: Ident,
        value: Option<Box<Expr>>,
    },
    /// A statement about stored tables or transactions.
    Table(Box<TableSyntax>),
}

pub struct CreateView {
    pub name: ObjectName,
    pub columns: Vec<Ident>,
    pub is_temporary: bool,
    pub on_existing: OnExisting,
    pub query: Box<Query>,
    /// The query as it was written.
    pub text: String,
}

impl Grammar {
    pub(super) fn statement(&self, parser: &mut Parser, sql: &str) -> Parse<Syntax> {
        if !parser.eat("explain") {
            return self.plain_statement(parser, sql);
        }
        let (mut analyze, mut format) = (parser.eat("analyze") || parser.eat("analyse"), ExplainFormat::Text);
        let has_options = !bare_word(parser.ahead(1)).is_empty() && !is_word(parser.ahead(1), QUERY_WORDS);
        if has_options && parser.consume_token(&Token::LParen) {
            let mut is_first = true;
            while has_item(parser, std::mem::take(&mut is_first), &Token::RParen)? {
                if parser.eat("analyze") || parser.eat("analyse") {
                    analyze = parser.eat("true") || !parser.eat("false");
                } else if parser.eat("format") {
                    format = self.explain_format(parser)?;
                } else {
                    return self.refuse("an option of EXPLAIN other than ANALYZE and FORMAT", parser.here());
                }
            }
        }
        if parser.at("verbose") {
            return self.refuse("EXPLAIN VERBOSE", parser.here());
        }
        Ok(Syntax::Explain { analyze, format, statement: Box::new(self.plain_statement(parser, sql)?) })
    }

    fn explain_format(&self, parser: &mut Parser) -> Parse<ExplainFormat> {
        let name = parser.parse_identifier()?;
        match name.value.to_ascii_lowercase().as_str() {
            "text" => Ok(ExplainFormat::Text),
            "json" => Ok(ExplainFormat::Json),
            _ => self.refuse("a format of EXPLAIN other than TEXT and JSON", name.span),
        }
    }

    fn plain_statement(&self, parser: &mut Parser, sql: &str) -> Parse<Syntax> {
        if let Some(table) = self.table_statement(parser, sql)? {
            return Ok(Syntax::Table(Box::new(table)));
        }
        if let Some(index) = column_index(parser)? {
            return Ok(Syntax::ColumnIndex(index));
        }
        if starts_query(parser) {
            return parser.parse_query().map(Syntax::Query);
        }
        let start = parser.index();
        let first = parser.next_token();
        match bare_word(&first.token).to_ascii_lowercase().as_str() {
            "describe" | "desc" if starts_query(parser) => parser.parse_query().map(Syntax::DescribeQuery),
            "describe" | "desc" => {
                parser.eat("table");
                Ok(Syntax::DescribeTable(Box::new(parser.parse_table_factor()?)))
            }
            "copy" if !parser.at("from") => Ok(Syntax::Export(Box::new(self.export(parser)?))),
            "set" => self.set(parser),
            "reset" => Ok(Syntax::Set { name: self.setting(parser)?, value: None }),
            "create" => self.create(parser, sql, start),
            _ if is_word(&first.token, OTHER_STATEMENTS) => self.refuse_statement(parser, start),
            _ => parser.expected_ref("a statement", &first),
        }
    }

    /// Refuses the statement that begins at token `start`, naming it up to the kind of object it concerns.
    fn refuse_statement(&self, parser: &Parser, start: usize) -> Parse<Syntax> {
        let first = parser.token_at(start);
        let mut name = bare_word(&first.token).to_owned();
        if is_word(&first.token, "create drop alter") {
            if bare_word(parser.ahead(0)).is_empty() {
                return parser.fail("TABLE or VIEW");
            }
            name = format!("{name} {}", bare_word(parser.ahead(0)));
        }
        self.refuse(&name.to_ascii_uppercase(), first.span)
    }

    fn create(&self, parser: &mut Parser, sql: &str, start: usize) -> Parse<Syntax> {
        let (or_replace, is_temporary) = creation_modifiers(parser);
        if parser.eat("macro") || parser.eat("function") {
            return Ok(Syntax::Table(Box::new(TableSyntax::CreateMacro(self.create_macro(
                parser,
                sql,
                or_replace,
                is_temporary,
            )?))));
        }
        if parser.eat("type") {
            return Ok(Syntax::Table(Box::new(TableSyntax::CreateType(self.create_type(
                parser,
                or_replace,
                is_temporary,
            )?))));
        }
        if !parser.eat("view") {
            return self.refuse_statement(parser, start);
        }
        let on_existing = on_existing(parser, or_replace);
        let name = parser.parse_object_name(false)?;
        let columns =
            parser.parse_parenthesized_column_list(sqlparser::parser::IsOptional::Optional, false)?;
        parser.require("AS")?;
        let begin = parser.here().start;
        let query = parser.parse_query()?;
        // Respelling may have moved the last token.
        let end = (start..parser.index()).map(|index| parser.token_at(index).span.end).fold(begin, Ord::max);
        let text = excerpt(sql, Span::new(begin, end)).to_owned();
        Ok(Syntax::CreateView(CreateView { name, columns, is_temporary, on_existing, query, text }))
    }

    fn setting(&self, parser: &mut Parser) -> Parse<Ident> {
        if parser.eat("variable") {
            let Ident { value, span, .. } = parser.parse_identifier()?;
            return Ok(Ident::with_span(span, format!("{}{value}", crate::catalog::VARIABLE_PREFIX)));
        }
        if is_word(parser.ahead(0), "global local all") {
            let scope = bare_word(parser.ahead(0)).to_ascii_uppercase();
            return self.refuse(&format!("SET or RESET with {scope}"), parser.here());
        }
        parser.eat("session");
        let span = parser.here();
        if parser.eat("time zone") {
            Ok(Ident::with_span(span, "TimeZone"))
        } else {
            parser.parse_identifier()
        }
    }

    fn set(&self, parser: &mut Parser) -> Parse<Syntax> {
        let is_time_zone = parser.at("time zone");
        let name = self.setting(parser)?;
        if !parser.consume_token(&Token::Eq) && !parser.eat("to") && !is_time_zone {
            return parser.fail("= or TO");
        }
        let value = match (!parser.eat("default")).then(|| self.expression(parser)).transpose()? {
            Some(Expr::Identifier(word)) => Some(node::text(&word.value, word.span)),
            value => value,
        };
        Ok(Syntax::Set { name, value: value.map(Box::new) })
    }
}

fn starts_query(parser: &Parser) -> bool {
    *parser.ahead(0) == Token::LParen || is_word(parser.ahead(0), QUERY_WORDS)
}
