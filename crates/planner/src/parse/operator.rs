//! Operators, by precedence climbing with DuckDB's levels.
//!
//! Invariant: no tree is taller than `MAX_EXPRESSION_HEIGHT`, not even one dropped on an error path.

use sqlparser::ast::{Expr, Value};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token};

use super::cursor::{Cursor, Parse, bare_word, is_word};
use super::dialect::Grammar;
use super::limits::{MAX_EXPRESSION_HEIGHT, MAX_EXPRESSION_NESTING, too_deep};
use super::node::{self, Form};
use super::place::At;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Lowest,
    Arrow,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// BETWEEN, IN, LIKE and their relatives.
    Pattern,
    /// Every symbol that has no level of its own, such as `||` and `&`.
    Other,
    Sum,
    Product,
    Power,
    TimeZone,
    Sign,
    Cast,
}

/// The name and level of an operator that is written as a symbol.
fn symbol(token: &Token) -> Option<(&str, Level)> {
    Some(match token {
        Token::Arrow => ("->", Level::Arrow),
        Token::Eq | Token::DoubleEq => ("=", Level::Comparison),
        Token::Neq => ("!=", Level::Comparison),
        Token::Lt => ("<", Level::Comparison),
        Token::LtEq => ("<=", Level::Comparison),
        Token::Gt => (">", Level::Comparison),
        Token::GtEq => (">=", Level::Comparison),
        Token::LongArrow => ("->>", Level::Other),
        Token::StringConcat => ("||", Level::Other),
        Token::Pipe => ("|", Level::Other),
        Token::Ampersand => ("&", Level::Other),
        Token::ShiftLeft => ("<<", Level::Other),
        Token::ShiftRight => (">>", Level::Other),
        Token::Overlap => ("&&", Level::Other),
        Token::AtArrow => ("@>", Level::Other),
        Token::ArrowAt => ("<@", Level::Other),
        Token::CaretAt => ("^@", Level::Other),
        Token::Spaceship => ("<=>", Level::Other),
        Token::Tilde => ("~", Level::Other),
        Token::ExclamationMarkTilde => ("!~", Level::Other),
        Token::TildeAsterisk => ("~*", Level::Other),
        Token::ExclamationMarkTildeAsterisk => ("!~*", Level::Other),
        Token::DoubleTilde => ("~~", Level::Other),
        Token::ExclamationMarkDoubleTilde => ("!~~", Level::Other),
        Token::DoubleTildeAsterisk => ("~~*", Level::Other),
        Token::ExclamationMarkDoubleTildeAsterisk => ("!~~*", Level::Other),
        Token::ExclamationMark => ("!", Level::Other),
        Token::Plus => ("+", Level::Sum),
        Token::Minus => ("-", Level::Sum),
        Token::Mul => ("*", Level::Product),
        Token::Div => ("/", Level::Product),
        Token::DuckIntDiv => ("//", Level::Product),
        Token::Mod => ("%", Level::Product),
        Token::Caret => ("^", Level::Power),
        Token::CustomBinaryOperator(name) => (name, if name == "**" { Level::Power } else { Level::Other }),
        Token::DoubleColon => ("::", Level::Cast),
        _ => return None,
    })
}

fn next_level(parser: &Parser) -> Option<Level> {
    const PATTERN_WORDS: &str = "between in like ilike glob similar";
    let token = parser.ahead(0);
    // With a plain key, `->` binds as `->>` does. DuckDB would fail on `j->'a' = 1`, and on `j->'a'->>'b' = 1`.
    if *token == Token::Arrow
        && matches!(parser.ahead(1), Token::SingleQuotedString(_) | Token::Number(..))
        && symbol(parser.ahead(2)).is_none_or(|(name, level)| level < Level::Other || name == "->>")
    {
        return Some(Level::Other);
    }
    if bare_word(token).is_empty() {
        return symbol(token).map(|(_, level)| level);
    }
    Some(if parser.at("and") {
        Level::And
    } else if parser.at("or") {
        Level::Or
    } else if is_word(token, "is isnull notnull") || parser.at("not null") {
        Level::Is
    } else if is_word(parser.ahead(usize::from(parser.at("not"))), PATTERN_WORDS) {
        Level::Pattern
    } else if parser.at("at time zone") || parser.at("collate") {
        Level::TimeZone
    } else {
        return None;
    })
}

impl Grammar {
    pub(super) fn expression(&self, parser: &mut Parser) -> Parse<Expr> {
        self.expression_above(parser, Level::Lowest)
    }

    /// Parses an operand and the operators after it that bind tighter than `floor`.
    pub(super) fn expression_above(&self, parser: &mut Parser, floor: Level) -> Parse<Expr> {
        let beside = self.tallest.replace(0);
        let nesting = self.enter(parser)?;
        let expr = self.climb(parser, floor);
        self.nesting.set(nesting);
        self.tallest.set(self.tallest.get().max(beside));
        expr
    }

    /// Goes one level deeper, and returns the level to come back to.
    pub(super) fn enter(&self, parser: &Parser) -> Parse<usize> {
        let nesting = self.nesting.replace(self.nesting.get() + 1);
        if nesting >= MAX_EXPRESSION_NESTING {
            return self
                .abort(too_deep("an expression nests", MAX_EXPRESSION_NESTING).at_token(parser.here()));
        }
        Ok(nesting)
    }

    /// Accounts for a new node above everything parsed so far in this expression.
    pub(super) fn grow(&self, parser: &Parser) -> Parse<()> {
        self.tallest.set(self.tallest.get() + 1);
        if self.tallest.get() > MAX_EXPRESSION_HEIGHT {
            let error = too_deep("a chain of operators nests", MAX_EXPRESSION_HEIGHT);
            return self.abort(error.at_token(parser.here()));
        }
        Ok(())
    }

    fn climb(&self, parser: &mut Parser, floor: Level) -> Parse<Expr> {
        let mut left = self.prefixed(parser)?;
        self.grow(parser)?;
        while let Some(level) = next_level(parser).filter(|&level| level > floor) {
            left = match level {
                Level::And => self.chain(parser, left, "AND", level),
                Level::Or => self.chain(parser, left, "OR", level),
                Level::Is => self.is_test(parser, left),
                Level::Pattern => self.pattern(parser, left),
                Level::TimeZone => self.time_zone(parser, left),
                _ => self.symbolic(parser, left, level),
            }?;
            self.grow(parser)?;
        }
        Ok(left)
    }

    fn prefixed(&self, parser: &mut Parser) -> Parse<Expr> {
        let span = parser.here();
        let (name, level) = match parser.ahead(0) {
            Token::Minus => ("-", Level::Sign),
            Token::Plus => ("+", Level::Sign),
            Token::Tilde => ("~", Level::Other),
            Token::AtSign => ("@", Level::Other),
            _ if parser.at("not") => ("NOT", Level::Not),
            _ => return self.operand(parser),
        };
        parser.advance_token();
        let mut operand = self.expression_above(parser, level)?;
        // The sign is part of a number, so that the smallest BIGINT can be written.
        if name == "-"
            && let Expr::Value(literal) = &mut operand
            && let Value::Number(digits, _) = &mut literal.value
        {
            *digits = digits.strip_prefix('-').map_or_else(|| format!("-{digits}"), str::to_owned);
            return Ok(operand);
        }
        Ok(if name == "NOT" { node::not(span, operand) } else { node::operator(name, span, vec![operand]) })
    }

    fn chain(&self, parser: &mut Parser, first: Expr, word: &str, level: Level) -> Parse<Expr> {
        let span = parser.here();
        let mut terms = vec![first];
        while parser.eat(word) {
            terms.push(self.expression_above(parser, level)?);
        }
        Ok(node::operator(word, span, terms))
    }

    /// The right side of an operator that does not associate: `a < b < c` is a mistake, not `(a < b) < c`.
    fn sole_right_side(&self, parser: &mut Parser, level: Level) -> Parse<Expr> {
        let right = self.expression_above(parser, level)?;
        if next_level(parser) == Some(level) && !parser.at("not null") {
            return parser.fail("parentheses around the comparison before this one");
        }
        Ok(right)
    }

    fn symbolic(&self, parser: &mut Parser, left: Expr, level: Level) -> Parse<Expr> {
        let token = parser.next_token();
        let (name, span) = (symbol(&token.token).map_or("", |(name, _)| name), token.span);
        if level == Level::Comparison && is_word(parser.ahead(0), "any some all") {
            return self.quantified(parser, left, name, span);
        }
        let right = match name {
            "::" => return Ok(node::cast(left, self.data_type(parser)?)),
            "!" => return Ok(node::operator(name, span, vec![left])),
            _ if level == Level::Comparison => self.sole_right_side(parser, level)?,
            _ => self.expression_above(parser, level)?,
        };
        Ok(match name {
            "~" | "!~" | "~*" | "!~*" => {
                let options = name.ends_with('*').then(|| node::text("i", span));
                let arguments = [left, right].into_iter().chain(options).collect();
                negate_if(
                    name.starts_with('!'),
                    span,
                    node::call(Form::Plain, "regexp_matches", span, arguments),
                )
            }
            _ => node::operator(name, span, vec![left, right]),
        })
    }

    /// `x > ANY (…)` becomes the operator `> ANY`, and `x > ALL (…)` becomes `NOT (x <= ANY (…))`.
    fn quantified(&self, parser: &mut Parser, left: Expr, comparison: &str, span: Span) -> Parse<Expr> {
        let is_all = parser.at("all");
        parser.advance_token();
        if *parser.ahead(0) != Token::LParen {
            return parser.fail("(");
        }
        let comparison = node::opposite(comparison).filter(|_| is_all).unwrap_or(comparison);
        let any = node::operator(&format!("{comparison} ANY"), span, vec![left, self.operand(parser)?]);
        Ok(negate_if(is_all, span, any))
    }

    fn is_test(&self, parser: &mut Parser, left: Expr) -> Parse<Expr> {
        let span = parser.here();
        let name = if parser.eat("isnull") || parser.eat("is null") || parser.eat("is unknown") {
            "IS NULL"
        } else if ["notnull", "not null", "is not null", "is not unknown"]
            .iter()
            .any(|words| parser.eat(words))
        {
            "IS NOT NULL"
        } else {
            return self.distinctness(parser, left, span);
        };
        Ok(node::operator(name, span, vec![left]))
    }

    fn distinctness(&self, parser: &mut Parser, left: Expr, span: Span) -> Parse<Expr> {
        parser.require("IS")?;
        let negated = parser.eat("not");
        let (distinct, operands) = if parser.eat("distinct from") {
            (!negated, vec![left, self.sole_right_side(parser, Level::Is)?])
        } else if is_word(parser.ahead(0), "true false") {
            let truth = Value::Boolean(parser.at("true")).with_span(parser.next_token().span);
            (negated, vec![node::cast(left, node::named_type("boolean", span)), Expr::Value(truth)])
        } else {
            return parser.fail("NULL, TRUE, FALSE or DISTINCT FROM");
        };
        Ok(node::operator(if distinct { "IS DISTINCT FROM" } else { "IS NOT DISTINCT FROM" }, span, operands))
    }

    fn pattern(&self, parser: &mut Parser, left: Expr) -> Parse<Expr> {
        let negated = parser.eat("not");
        let span = parser.here();
        let test = if parser.eat("in") {
            self.membership(parser, left, span)?
        } else if parser.eat("between") {
            parser.eat("asymmetric");
            if parser.at("symmetric") {
                return self.refuse("BETWEEN SYMMETRIC", span);
            }
            let low = self.expression_above(parser, Level::Not)?;
            parser.require("AND")?;
            node::operator("BETWEEN", span, vec![left, low, self.sole_right_side(parser, Level::Pattern)?])
        } else if parser.eat("glob") {
            node::operator("~~~", span, vec![left, self.sole_right_side(parser, Level::Pattern)?])
        } else if parser.at("similar") {
            parser.require("SIMILAR TO")?;
            let operands = vec![left, self.sole_right_side(parser, Level::Pattern)?];
            node::call(Form::Plain, "regexp_full_match", span, operands)
        } else {
            return self.like(parser, left, negated);
        };
        Ok(negate_if(negated, span, test))
    }

    fn like(&self, parser: &mut Parser, left: Expr, negated: bool) -> Parse<Expr> {
        let (symbol, function) = if parser.at("like") { ("~~", "like") } else { ("~~*", "ilike") };
        let span = parser.next_token().span;
        if is_word(parser.ahead(0), "any some all") {
            return self.refuse("LIKE with ANY or ALL", span);
        }
        let mut operands = vec![left, self.sole_right_side(parser, Level::Pattern)?];
        if !parser.eat("escape") {
            return Ok(node::operator(&[if negated { "!" } else { "" }, symbol].concat(), span, operands));
        }
        operands.push(self.sole_right_side(parser, Level::Pattern)?);
        let name = [if negated { "not_" } else { "" }, function, "_escape"].concat();
        Ok(node::call(Form::Syntax, &name, span, operands))
    }

    fn membership(&self, parser: &mut Parser, left: Expr, span: Span) -> Parse<Expr> {
        if *parser.ahead(0) != Token::LParen {
            return Ok(node::operator("IN LIST", span, vec![left, self.operand(parser)?]));
        }
        let mut operands = self.parenthesized(parser)?;
        let is_subquery = matches!(operands.as_slice(), [only] if node::as_subquery(only).is_some());
        operands.insert(0, left);
        Ok(node::operator(if is_subquery { "= ANY" } else { "IN" }, span, operands))
    }

    fn time_zone(&self, parser: &mut Parser, left: Expr) -> Parse<Expr> {
        let span = parser.here();
        if parser.eat("collate") {
            let mut operands = vec![left];
            while operands.len() == 1 || parser.consume_token(&Token::Period) {
                operands.push(Expr::Identifier(parser.parse_identifier()?));
            }
            return Ok(node::operator("COLLATE", span, operands));
        }
        parser.require("AT TIME ZONE")?;
        let zone = self.expression_above(parser, Level::TimeZone)?;
        Ok(node::call(Form::Syntax, "timezone", span, vec![zone, left]))
    }
}

fn negate_if(negated: bool, span: Span, test: Expr) -> Expr {
    if negated { node::not(span, test) } else { test }
}
