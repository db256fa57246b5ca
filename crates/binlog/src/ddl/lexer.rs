//! MySQL's tokens, and a cursor over them. Lexing never fails, as most statements are only glanced at.

use std::borrow::Cow;

use dunlin_vector::{Error, Result, error};

use super::Context;
use crate::cursor::from_hex;
use crate::schema::{Literal, Name};

/// A version comment that no server runs.
const NEVER: &str = "999999";

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Quoted(Cow<'a, str>),
    Text(Cow<'a, str>),
    Number(&'a str),
    Bytes(Vec<u8>),
    Symbol(char),
}

pub struct Lexer<'a> {
    pub rest: &'a str,
    sql_mode: u64,
    /// Within `/*! */`, whose content is code.
    is_in_version_comment: bool,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str, sql_mode: u64) -> Self {
        Self { rest: sql, sql_mode, is_in_version_comment: false }
    }

    fn take(&mut self, len: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn skip_past(&mut self, end: &str) {
        self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
    }

    /// Skips one comment or stretch of spaces, and returns whether there was one.
    pub fn skip_blank(&mut self) -> bool {
        match self.rest.as_bytes() {
            [0..=b' ', ..] => self.rest = self.rest.trim_start_matches(|it| it <= ' '),
            [b'#', ..] | [b'-', b'-'] | [b'-', b'-', 0..=b' ', ..] => self.skip_past("\n"),
            [b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..] => {
                self.skip_past("!");
                match self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count()) {
                    NEVER => self.skip_past("*/"),
                    _ => self.is_in_version_comment = true,
                }
            }
            [b'/', b'*', ..] => {
                self.take(2);
                self.skip_past("*/");
            }
            [b'*', b'/', ..] if std::mem::take(&mut self.is_in_version_comment) => _ = self.take(2),
            _ => return false,
        }
        true
    }

    /// The tokens up to `delimiter`, which is passed, or up to the end.
    pub fn statement(&mut self, delimiter: Option<&str>) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        loop {
            while self.skip_blank() {}
            match delimiter.and_then(|delimiter| self.rest.strip_prefix(delimiter)) {
                Some(rest) => break self.rest = rest,
                None if self.rest.is_empty() => break,
                None => tokens.push(self.token(delimiter, tokens.last())),
            }
        }
        tokens
    }

    fn token(&mut self, delimiter: Option<&str>, last: Option<&Token>) -> Token<'a> {
        let bytes = self.rest.as_bytes();
        let (follows_name, follows_dot) =
            (matches!(last, Some(Token::Word(_) | Token::Quoted(_))), last == Some(&Token::Symbol('.')));
        match bytes {
            [b'`', ..] => return self.quoted(false).map_or(Token::Symbol('`'), Token::Quoted),
            [b'"', ..] if self.sql_mode & Context::ANSI_QUOTES != 0 => {
                return self.quoted(false).map_or(Token::Symbol('"'), Token::Quoted);
            }
            [b'\'' | b'"', ..] => {
                return self
                    .quoted(self.sql_mode & Context::NO_BACKSLASH_ESCAPES == 0)
                    .map_or(Token::Symbol('\''), Token::Text);
            }
            [radix @ (b'x' | b'X' | b'b' | b'B'), b'\'', ..] => {
                self.take(1);
                return self
                    .quoted(false)
                    .and_then(|digits| binary(*radix, &digits))
                    .map_or(Token::Symbol('\''), Token::Bytes);
            }
            _ => {}
        }
        let word = &self.rest[..bytes.iter().take_while(|&&byte| is_word_byte(byte)).count()];
        let word =
            delimiter.filter(|it| it.starts_with('$')).and_then(|it| word.split(it).next()).unwrap_or(word);
        // In `t.1a` the dot starts no fraction, and in `DEFAULT .5` it does.
        let is_default = matches!(last, Some(Token::Word(word)) if word.eq_ignore_ascii_case("DEFAULT"));
        let number = number_len(bytes);
        if number > 0
            && number >= word.len()
            && !follows_dot
            && (bytes[0] != b'.' || !follows_name || is_default)
        {
            return Token::Number(self.take(number));
        }
        if word.is_empty() {
            return Token::Symbol(self.take(1).chars().next().unwrap_or_default());
        }
        match self.take(word.len()).as_bytes() {
            [b'0', radix @ (b'x' | b'b'), _, ..] => {
                binary(*radix, &word[2..]).map_or(Token::Word(word), Token::Bytes)
            }
            _ => Token::Word(word),
        }
    }

    /// `None` if it never closes.
    fn quoted(&mut self, has_escapes: bool) -> Option<Cow<'a, str>> {
        let (quote, mut text) = (self.take(1).as_bytes()[0], Cow::Borrowed(""));
        loop {
            let end = self.rest.bytes().position(|byte| byte == quote || has_escapes && byte == b'\\');
            text += self.take(end.unwrap_or(self.rest.len()));
            let mut characters = self.rest.chars();
            match (characters.next()?, characters.next()) {
                ('\\', Some(kept @ ('%' | '_'))) => text.to_mut().extend(['\\', kept]),
                ('\\', Some(escaped)) => text.to_mut().push(match escaped {
                    '0' => '\0',
                    'b' => '\x08',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'Z' => '\x1a',
                    other => other,
                }),
                ('\\', None) => {}
                (quote, next) if next == Some(quote) => text.to_mut().push(quote),
                _ => {
                    self.take(1);
                    return Some(text);
                }
            }
            self.rest = characters.as_str();
        }
    }
}

fn number_len(bytes: &[u8]) -> usize {
    let past_digits =
        |from: usize| from + bytes.iter().skip(from).take_while(|it| it.is_ascii_digit()).count();
    let whole = past_digits(0);
    let end = if bytes.get(whole) == Some(&b'.') { past_digits(whole + 1) } else { whole };
    match bytes[end..] {
        _ if whole == 0 && end <= 1 => 0,
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => past_digits(end + 2),
        _ => end,
    }
}

fn binary(radix: u8, digits: &str) -> Option<Vec<u8>> {
    if radix.eq_ignore_ascii_case(&b'x') {
        return from_hex(digits);
    }
    let byte = |bits: &[u8]| u8::from_str_radix(std::str::from_utf8(bits).ok()?, 2).ok();
    digits.as_bytes().rchunks(8).rev().map(byte).collect()
}

#[derive(Clone, Copy)]
pub struct Parser<'a> {
    pub tokens: &'a [Token<'a>],
    pub context: &'a Context,
}

impl<'a> Parser<'a> {
    pub fn is_done(&self) -> bool {
        self.tokens.is_empty()
    }

    /// At the end of an item of a list.
    pub fn is_at_boundary(&self) -> bool {
        matches!(self.tokens.first(), None | Some(Token::Symbol(',' | ')')))
    }

    pub fn next(&mut self) -> Option<&'a Token<'a>> {
        self.tokens.split_off_first()
    }

    pub fn unexpected(&self) -> Error {
        match self.tokens.first() {
            Some(Token::Word(text) | Token::Number(text)) => {
                error!(Unsupported, "\"{text}\" is not understood there")
            }
            Some(Token::Quoted(name)) => error!(Unsupported, "`{name}` is not understood there"),
            Some(Token::Symbol(symbol)) => error!(Unsupported, "\"{symbol}\" is not understood there"),
            Some(_) => error!(Unsupported, "a literal is not understood there"),
            None => error!(Unsupported, "it ends too soon"),
        }
    }

    /// Passes one of some phrases, which are parted by `|`, and returns it.
    pub fn eat_any(&mut self, phrases: &'static str) -> Option<&'static str> {
        phrases.split('|').find(|phrase| {
            let mut ahead = *self;
            let is_next =
                |word| matches!(ahead.next(), Some(Token::Word(next)) if next.eq_ignore_ascii_case(word));
            phrase.split(' ').all(is_next).then(|| *self = ahead).is_some()
        })
    }

    pub fn eat(&mut self, phrases: &'static str) -> bool {
        self.eat_any(phrases).is_some()
    }

    pub fn sees(mut self, phrases: &'static str) -> bool {
        self.eat(phrases)
    }

    pub fn expect(&mut self, phrases: &'static str) -> Result<&'static str> {
        self.eat_any(phrases).ok_or_else(|| self.unexpected())
    }

    pub fn sees_symbol(&self, symbol: char) -> bool {
        matches!(self.tokens.first(), Some(Token::Symbol(next)) if *next == symbol)
    }

    pub fn eat_symbol(&mut self, symbol: char) -> bool {
        self.sees_symbol(symbol) && self.next().is_some()
    }

    pub fn expect_symbol(&mut self, symbol: char) -> Result<()> {
        if self.eat_symbol(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn identifier(&mut self) -> Result<String> {
        let name = match self.tokens.first() {
            Some(Token::Word(name)) => name,
            Some(Token::Quoted(name) | Token::Text(name)) => &**name,
            _ => return Err(self.unexpected()),
        };
        self.next();
        Ok(name.to_owned())
    }

    pub fn name(&mut self) -> Result<Name> {
        self.name_in(self.context.schema.as_deref())
    }

    pub fn name_in(&mut self, schema: Option<&str>) -> Result<Name> {
        let first = self.identifier()?;
        match (self.eat_symbol('.'), schema) {
            (true, _) => Ok(Name { schema: first, table: self.identifier()? }),
            (false, Some(schema)) => Ok(Name { schema: schema.to_owned(), table: first }),
            (false, None) => Err(error!(Binding, "\"{first}\" has no schema, and no USE comes before it")),
        }
    }

    pub fn number(&mut self) -> Result<u64> {
        let Some(Token::Number(digits)) = self.tokens.first() else { return Err(self.unexpected()) };
        let number = digits.parse().map_err(|_| self.unexpected())?;
        self.next();
        Ok(number)
    }

    /// A list in parentheses.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect_symbol('(')?;
        let mut items = vec![item(self)?];
        while self.eat_symbol(',') {
            items.push(item(self)?);
        }
        self.expect_symbol(')').map(|()| items)
    }

    /// Passes one token, or all that is in parentheses.
    pub fn skip(&mut self) {
        let mut depth = 0;
        while let Some(token) = self.next() {
            depth += i32::from(*token == Token::Symbol('(')) - i32::from(*token == Token::Symbol(')'));
            if depth <= 0 {
                break;
            }
        }
    }

    pub fn skip_item(&mut self) {
        while !self.is_at_boundary() {
            self.skip();
        }
    }

    /// Passes a literal, if one is next.
    pub fn literal(&mut self) -> Option<Literal> {
        let mut ahead = *self;
        let literal = match ahead.next()? {
            Token::Number(digits) => Literal::Number((*digits).to_owned()),
            Token::Bytes(bytes) => Literal::Bytes(bytes.clone()),
            Token::Text(text) => {
                let mut text = text.to_string();
                while let Some(Token::Text(more)) = ahead.tokens.first() {
                    text += more;
                    ahead.next();
                }
                Literal::Text(text)
            }
            Token::Symbol(sign @ ('-' | '+')) => match ahead.next()? {
                Token::Number(digits) => {
                    Literal::Number(format!("{}{digits}", if *sign == '-' { "-" } else { "" }))
                }
                _ => return None,
            },
            Token::Word(word) if matches!(ahead.tokens.first(), Some(Token::Text(_) | Token::Bytes(_))) => {
                let (is_binary, is_utf8) = (self.sees("_binary"), self.sees("_utf8|_utf8mb3|_utf8mb4|N"));
                let is_introduced = is_utf8 || word.starts_with('_') || self.sees("DATE|TIME|TIMESTAMP");
                match ahead.literal().filter(|_| is_introduced)? {
                    Literal::Bytes(bytes) if is_utf8 => Literal::Text(String::from_utf8(bytes).ok()?),
                    bytes @ Literal::Bytes(_) if is_binary => bytes,
                    // One with lost bytes is refused where it is used, with a hint.
                    Literal::Text(text)
                        if text.is_ascii() || text.contains(char::REPLACEMENT_CHARACTER) && is_binary =>
                    {
                        Literal::Text(text)
                    }
                    Literal::Text(text) if is_binary && self.context.is_utf8 => Literal::Bytes(text.into()),
                    text @ Literal::Text(_) if is_utf8 && self.context.is_utf8 => text,
                    _ => return None,
                }
            }
            _ => match self.clone().eat_any("NULL|TRUE|FALSE")? {
                "NULL" => Literal::Null,
                truth => Literal::Number(u8::from(truth == "TRUE").to_string()),
            },
        };
        *self = ahead;
        Some(literal)
    }
}
