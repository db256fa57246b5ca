//! A column's definition: its type and its attributes.

use dunlin_vector::{Result, Value, bail};

use super::Context;
use super::definition::Constraint;
use super::lexer::{Parser, Token};
use crate::schema::{Column, Fallback, Form, Index, Kind, Literal, Name};
use crate::value::temporal::{self, MICROS_PER_DAY};
use crate::value::{Charset, Collation, decimal, json_diff};

const NOW: &str = "CURRENT_TIMESTAMP|NOW|LOCALTIMESTAMP|LOCALTIME";
const SPATIAL: &str = "GEOMETRY|POINT|LINESTRING|POLYGON|MULTIPOINT|MULTILINESTRING|MULTIPOLYGON|GEOMETRYCOLLECTION|GEOMCOLLECTION";

/// A column whose collation may yet depend on its table's.
pub struct Declared {
    pub column: Column,
    charset: Option<Charset>,
    is_case_sensitive: Option<bool>,
    pub is_auto_increment: bool,
    /// Those that its attributes stand for.
    pub constraints: Vec<Constraint>,
}

impl Declared {
    pub fn name(&self) -> &str {
        &self.column.name
    }

    pub fn resolve(&self, table: Collation, context: &Context) -> Column {
        let mut column = self.column.clone();
        if matches!(column.kind, Kind::Text { .. } | Kind::Enum(_) | Kind::Set(_)) {
            let is_case_sensitive =
                self.is_case_sensitive.unwrap_or(self.charset.is_none() && table.is_case_sensitive);
            column.collation =
                Collation { charset: self.charset.unwrap_or(table.charset), is_case_sensitive };
        }
        if let (&Kind::Text { form, limit }, Charset::Binary) = (&column.kind, column.collation.charset) {
            column.kind = Kind::Binary { form, limit };
        }
        if let Kind::Binary { .. } = column.kind {
            column.collation = Collation::of_name("binary");
        }
        column.fallback = settled(column.fallback.clone(), &column, context);
        column
    }
}

/// A default that no longer depends on the session that declared it.
pub fn settled(fallback: Fallback, column: &Column, context: &Context) -> Fallback {
    let Fallback::Literal(literal) = &fallback else { return fallback };
    if let Literal::Text(text) = literal
        && (text.contains(char::REPLACEMENT_CHARACTER)
            || matches!(column.kind, Kind::Binary { .. }) && !text.is_ascii() && !context.is_utf8)
    {
        return Fallback::Unknown;
    }
    if let (Literal::Text(text), Kind::Json) = (literal, &column.kind) {
        let document = json_diff::normalized(text, json_diff::Numbers::Parsed);
        return document.map_or(Fallback::Unknown, |text| Fallback::Literal(Literal::Text(text)));
    }
    let Kind::Timestamp(digits) = column.kind else { return fallback };
    match literal.to_value(column, context.utc_offset) {
        Ok(Value::Integer(micros)) => {
            let (days, time) = (micros as i64 / MICROS_PER_DAY, micros as i64 % MICROS_PER_DAY);
            let text =
                temporal::date_text(days).map(|date| format!("{date} {}", temporal::time_text(time, digits)));
            text.map_or(Fallback::Unknown, |text| Fallback::Literal(Literal::Text(text)))
        }
        Ok(_) => fallback,
        Err(_) => Fallback::Unknown,
    }
}

impl Parser<'_> {
    /// Stops before FIRST or AFTER.
    pub fn column(&mut self, table: &Name) -> Result<Declared> {
        let name = self.identifier()?;
        let is_national = self.eat("NATIONAL") || self.sees("NCHAR|NVARCHAR");
        let is_serial = self.sees("SERIAL");
        let (kind, collation) = (self.kind()?, Collation::UNKNOWN);
        let mut declared = Declared {
            column: Column {
                name,
                kind,
                collation,
                is_nullable: true,
                fallback: Fallback::Implicit,
                is_kept: false,
                is_generated: false,
            },
            charset: is_national.then_some(Charset::Utf8mb3),
            is_case_sensitive: None,
            is_auto_increment: false,
            constraints: Vec::new(),
        };
        if is_serial {
            declared.make_serial();
        }
        let mut says_null = false;
        while !self.is_at_boundary() && !self.sees("FIRST|AFTER|PARTITION BY|REMOVE PARTITIONING") {
            says_null |= self.sees("NULL");
            self.attribute(&mut declared, table)?;
        }
        let column = &mut declared.column;
        // Older servers make such a column NOT NULL, and some give it the time as its default.
        if matches!(column.kind, Kind::Timestamp(_)) && !says_null && !self.context.has_explicit_timestamps {
            if column.fallback == Fallback::Implicit {
                column.fallback = Fallback::Unknown;
            }
            if self.context.server.is_some() {
                column.is_nullable = false;
            }
        }
        if declared.is_auto_increment || column.is_generated && column.fallback != Fallback::Unknown {
            column.fallback = if column.is_generated { Fallback::Virtual } else { Fallback::Unknown };
        }
        Ok(declared)
    }

    fn attribute(&mut self, declared: &mut Declared, table: &Name) -> Result<()> {
        const ATTRIBUTES: &str = "NOT NULL|NULL|DEFAULT|UNSIGNED|ZEROFILL|AUTO_INCREMENT|SERIAL DEFAULT VALUE|\
            UNIQUE KEY|UNIQUE|PRIMARY KEY|KEY|CHARACTER SET|CHAR SET|CHARSET|COLLATE|BINARY|ASCII|UNICODE|BYTE|\
            GENERATED ALWAYS AS|AS|STORED|PERSISTENT|ON UPDATE|CONSTRAINT|REFERENCES|COMPRESSED";
        const WITH_VALUE: &str = "COMMENT|COLUMN_FORMAT|STORAGE|SRID|REF_SYSTEM_ID|ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE|CHECK";
        if self.eat("SIGNED|VIRTUAL|VISIBLE|INVISIBLE|ENFORCED|NOT ENFORCED|NOT SECONDARY") {
            return Ok(());
        }
        if self.eat(WITH_VALUE) {
            self.eat_symbol('=');
            self.skip();
            return Ok(());
        }
        let column = &mut declared.column;
        match self.expect(ATTRIBUTES)? {
            nullness @ ("NOT NULL" | "NULL") => column.is_nullable = nullness == "NULL",
            "DEFAULT" => column.fallback = self.fallback(),
            "UNSIGNED" | "ZEROFILL" => {
                if let Kind::Integer { is_unsigned, .. } = &mut column.kind {
                    *is_unsigned = true;
                }
            }
            "AUTO_INCREMENT" => (column.is_nullable, declared.is_auto_increment) = (false, true),
            "SERIAL DEFAULT VALUE" => declared.make_serial(),
            "UNIQUE KEY" | "UNIQUE" => declared.add_key(""),
            "PRIMARY KEY" | "KEY" => declared.add_key(Index::PRIMARY),
            "CHARACTER SET" | "CHAR SET" | "CHARSET" => {
                declared.charset = Some(Collation::of_name(&self.identifier()?).charset)
            }
            "COLLATE" => {
                let Collation { charset, is_case_sensitive } = Collation::of_name(&self.identifier()?);
                declared.charset = Some(charset).filter(|&it| it != Charset::Unknown).or(declared.charset);
                declared.is_case_sensitive = Some(is_case_sensitive);
            }
            "BINARY" => declared.is_case_sensitive = Some(true),
            "ASCII" => declared.charset = Some(Charset::Latin1),
            "UNICODE" => declared.charset = Some(Charset::Ucs2),
            "BYTE" => declared.charset = Some(Charset::Binary),
            "GENERATED ALWAYS AS" | "AS" if self.sees_symbol('(') => {
                column.is_generated = true;
                self.skip();
            }
            "STORED" | "PERSISTENT" => column.fallback = Fallback::Unknown,
            "ON UPDATE" => _ = self.fallback(),
            "CONSTRAINT" if self.sees("CHECK|REFERENCES") => {}
            "CONSTRAINT" => _ = self.identifier()?,
            "REFERENCES" => {
                let key = self.references(String::new(), vec![column.name.clone()], table)?;
                // MySQL parsed this and did nothing with it until 9.0, and MariaDB until 10.5.
                match self.context.server {
                    Some(server) if server.version < if server.is_mariadb { 100_500 } else { 90_000 } => {}
                    None if key.reacts() => {
                        bail!(
                            Unsupported,
                            "only some servers act on REFERENCES in a column; write it as FOREIGN KEY"
                        )
                    }
                    _ => declared.constraints.push(Constraint::ForeignKey(key)),
                }
            }
            "COMPRESSED" => {
                column.kind = Kind::Unsupported("a compressed column".to_owned());
                if self.eat_symbol('=') {
                    self.skip();
                }
            }
            _ => return Err(self.unexpected()),
        }
        Ok(())
    }

    pub fn fallback(&mut self) -> Fallback {
        let mut inner = *self;
        let is_wrapped = inner.eat_symbol('(');
        if let Some(literal) = inner.literal().filter(|_| !is_wrapped || inner.eat_symbol(')')) {
            *self = inner;
            return Fallback::Literal(literal);
        }
        let is_now = self.sees(NOW);
        self.skip();
        if !is_wrapped
            && (self.sees_symbol('(')
                || matches!(self.tokens.first(), Some(Token::Text(_) | Token::Bytes(_))))
        {
            self.skip();
        }
        if is_now { Fallback::Now } else { Fallback::Unknown }
    }

    fn kind(&mut self) -> Result<Kind> {
        const PHRASES: &str = "DOUBLE PRECISION|CHARACTER VARYING|CHAR VARYING|NCHAR VARYING|NCHAR VARCHAR|\
            LONG VARBINARY|LONG VARCHAR|LONG CHAR VARYING";
        if self.eat(SPATIAL) {
            return Ok(Kind::OPAQUE);
        }
        let name = match self.eat_any(PHRASES) {
            Some(phrase) => phrase.to_owned(),
            None => self.identifier()?.to_ascii_uppercase(),
        };
        if name == "ENUM" || name == "SET" {
            let labels = self.list(Self::label)?;
            if labels.iter().any(|label| label.contains(char::REPLACEMENT_CHARACTER)) {
                return Ok(Kind::Unsupported("labels in a character set that is not supported".to_owned()));
            }
            return Ok(if name == "ENUM" { Kind::Enum(labels) } else { Kind::Set(labels) });
        }
        let sizes = if self.sees_symbol('(') { self.list(Self::number)? } else { Vec::new() };
        let (size, scale) =
            (sizes.first().map(|&it| it.min(u32::MAX.into())), sizes.get(1).map(|&it| it.min(255) as u8));
        let small = |default: u8, most: u8| size.map_or(default, |size| size.min(most.into()) as u8);
        let integer = |bytes| Kind::Integer { bytes, is_unsigned: false };
        let large = match (name.get(..4), size) {
            (Some("TINY"), _) | (_, Some(1..256)) => (1 << 8) - 1,
            _ if name == "LONGTEXT" || name == "LONGBLOB" || size >= Some(1 << 24) => (1 << 32) - 1,
            (Some("MEDI" | "LONG"), _) | (_, Some(65536..)) => (1 << 24) - 1,
            _ => (1 << 16) - 1,
        };
        Ok(match &*name {
            "TINYINT" | "INT1" | "BOOL" | "BOOLEAN" => integer(1),
            "SMALLINT" | "INT2" => integer(2),
            "MEDIUMINT" | "MIDDLEINT" | "INT3" => integer(3),
            "INT" | "INTEGER" | "INT4" => integer(4),
            "BIGINT" | "INT8" => integer(8),
            "SERIAL" => Kind::Integer { bytes: 8, is_unsigned: true },
            "FLOAT" | "FLOAT4" if scale.is_some() || size <= Some(24) => Kind::Float { scale },
            "REAL" if self.context.sql_mode & Context::REAL_AS_FLOAT != 0 => Kind::Float { scale },
            "FLOAT" | "FLOAT4" | "REAL" | "DOUBLE" | "DOUBLE PRECISION" | "FLOAT8" => Kind::Double { scale },
            "DECIMAL" | "DEC" | "NUMERIC" | "FIXED" => {
                let precision = if size == Some(0) { 10 } else { small(10, decimal::MAX_DIGITS) };
                Kind::Decimal { precision, scale: scale.unwrap_or(0).min(precision) }
            }
            "BIT" => Kind::Bit(small(1, 64)),
            "YEAR" => Kind::Year,
            "DATE" => Kind::Date,
            "DATETIME" => Kind::DateTime(small(0, 6)),
            "TIMESTAMP" => Kind::Timestamp(small(0, 6)),
            "TIME" => Kind::Time(small(0, 6)),
            "CHAR" | "CHARACTER" | "NCHAR" => Kind::Text { form: Form::Fixed, limit: small(1, 255).into() },
            "BINARY" => Kind::Binary { form: Form::Fixed, limit: small(1, 255).into() },
            "VARCHAR" | "VARCHARACTER" | "NVARCHAR" | "CHARACTER VARYING" | "CHAR VARYING"
            | "NCHAR VARYING" | "NCHAR VARCHAR" => {
                Kind::Text { form: Form::Varying, limit: size.unwrap_or(0) }
            }
            "VARBINARY" => Kind::Binary { form: Form::Varying, limit: size.unwrap_or(0) },
            "TINYTEXT" | "TEXT" | "MEDIUMTEXT" | "LONGTEXT" | "LONG" | "LONG VARCHAR"
            | "LONG CHAR VARYING" => Kind::Text { form: Form::Large, limit: large },
            "TINYBLOB" | "BLOB" | "MEDIUMBLOB" | "LONGBLOB" | "LONG VARBINARY" => {
                Kind::Binary { form: Form::Large, limit: large }
            }
            "JSON" => Kind::Json,
            "VECTOR" => Kind::OPAQUE,
            _ => Kind::Unsupported(format!("the type {name}")),
        })
    }

    fn label(&mut self) -> Result<String> {
        match self.literal() {
            Some(Literal::Text(label)) => Ok(label.trim_end_matches(' ').to_owned()),
            Some(Literal::Bytes(label)) if label.is_ascii() => Ok(crate::cursor::text(&label)),
            Some(_) => Ok(char::REPLACEMENT_CHARACTER.to_string()),
            None => Err(self.unexpected()),
        }
    }
}

impl Declared {
    fn add_key(&mut self, name: &str) {
        let columns = vec![self.column.name.clone()];
        self.constraints.push(Constraint::Index(Index { name: name.to_owned(), columns, is_unique: true }));
    }

    fn make_serial(&mut self) {
        (self.column.is_nullable, self.is_auto_increment) = (false, true);
        self.add_key("");
    }
}
