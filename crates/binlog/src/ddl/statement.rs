//! Classing a statement, and following those about whole tables and schemas.

use std::sync::Arc;

use dunlin_vector::{Result, bail, error};

use super::definition::Constraint;
use super::lexer::{Lexer, Parser, Token};
use super::redefine::{self, Redefinition, check_spelling, create};
use super::{Action, Context};
use crate::log::query::statement_format;
use crate::schema::{Catalog, Index, Name, Table};

/// The statements that change no table.
const HARMLESS: &str = "GRANT|REVOKE|FLUSH|ANALYZE|OPTIMIZE|REPAIR|INSTALL|UNINSTALL|RENAME USER|SET PASSWORD|\
    SET DEFAULT ROLE|RELEASE SAVEPOINT";
/// What may follow CREATE, ALTER or DROP where no table is concerned.
const OTHER_OBJECTS: &str = "ALGORITHM|DEFINER|SQL SECURITY|VIEW|TRIGGER|PROCEDURE|FUNCTION|AGGREGATE|EVENT|USER|ROLE|\
    SERVER|TABLESPACE|UNDO|LOGFILE|RESOURCE GROUP|SPATIAL REFERENCE|PACKAGE|LIBRARY|JSON|INSTANCE|MASKING POLICY";
const CHANGES: &str = "INSERT|REPLACE|UPDATE|DELETE|LOAD|CALL|SELECT|DO|WITH";
/// How much of a statement a message quotes.
const QUOTED_CHARACTERS: usize = 120;

pub struct Interpreter<'a> {
    pub catalog: &'a mut Catalog,
    pub actions: Vec<Action>,
    /// Statements about these tables are passed over.
    pub is_frozen: &'a dyn Fn(&Name) -> bool,
}

/// Follows a statement of the log.
pub fn follow(sql: &str, context: &Context, catalog: &mut Catalog) -> Result<Vec<Action>> {
    let tokens = Lexer::new(sql, context.sql_mode).statement(None);
    let tokens = tokens.strip_suffix(&[Token::Symbol(';')]).unwrap_or(&tokens);
    let mut interpreter = Interpreter { catalog, actions: Vec::new(), is_frozen: &|_| false };
    interpreter.run(Parser { tokens, context }, sql).map(|()| interpreter.actions)
}

/// Follows a statement as far as that goes, and gives the text to show for it.
pub fn list(sql: &str, context: &Context, catalog: &mut Catalog) -> String {
    let tokens = Lexer::new(sql, context.sql_mode).statement(None);
    let mut parser = Parser { tokens: &tokens, context };
    if follow(sql, context, catalog).is_err() && parser.eat("ALTER TABLE|ALTER IGNORE TABLE") {
        parser.name().iter().for_each(|name| _ = catalog.remove(name));
    }
    without_secrets(sql, context)
}

/// The statement up to any password, hash of one, or connection string.
fn without_secrets(sql: &str, context: &Context) -> String {
    let tokens = Lexer::new(sql, context.sql_mode).statement(None);
    let mut parser = Parser { tokens: &tokens, context };
    while let Some(token) = parser.tokens.first() {
        let has_value = matches!(parser.tokens.get(1), Some(Token::Symbol('=' | '(') | Token::Text(_)));
        if let Token::Word(word) = token
            && (parser.sees("IDENTIFIED|PASSWORD FOR") || has_value && parser.sees("PASSWORD|CONNECTION"))
        {
            return format!("{}{word} …", &sql[..word.as_ptr().addr() - sql.as_ptr().addr()]);
        }
        parser.next();
    }
    sql.to_owned()
}

fn quote(sql: &str) -> String {
    let words: String =
        sql.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(QUOTED_CHARACTERS).collect();
    if words.chars().count() == QUOTED_CHARACTERS { words + "…" } else { words.trim_end().to_owned() }
}

impl Interpreter<'_> {
    pub fn run(&mut self, mut parser: Parser, sql: &str) -> Result<()> {
        if parser.eat("SET STATEMENT") {
            while !parser.is_done() && !parser.eat("FOR") {
                parser.skip();
            }
        }
        if parser.is_done() || parser.sees(HARMLESS) {
            return Ok(());
        }
        if let Some(verb) = parser.eat_any(CHANGES) {
            // Hosting services write heartbeats like this. The server's own tables have no triggers.
            parser.eat("INTO|FROM");
            let target = parser
                .name()
                .ok()
                .filter(|_| parser.sees("SET|WHERE|VALUES") || parser.sees_symbol('(') || parser.is_done());
            return match target {
                Some(name) if name.schema == "mysql" && !self.catalog.filter.has_table(&name) => Ok(()),
                Some(name) => Err(statement_format(&format!("{verb} on {name}"))),
                None => Err(statement_format(verb)),
            };
        }
        let Some(verb) = parser.eat_any("CREATE OR REPLACE|CREATE|ALTER|DROP|RENAME|TRUNCATE") else {
            return Err(parser.unexpected().within("a statement of an unknown kind"));
        };
        if verb != "TRUNCATE" && parser.sees(OTHER_OBJECTS) {
            return Ok(());
        }
        self.define(verb, parser).map_err(|error| {
            error.within(format_args!("cannot follow \"{}\"", quote(&without_secrets(sql, parser.context))))
        })
    }

    fn define(&mut self, verb: &str, mut parser: Parser) -> Result<()> {
        const OBJECTS: &str = "TEMPORARY|TABLES|TABLE|SEQUENCE|DATABASE|SCHEMA|INDEX|UNIQUE INDEX|FULLTEXT INDEX|\
            SPATIAL INDEX|VECTOR INDEX";
        parser.eat("ONLINE|OFFLINE");
        let drops_duplicates = parser.eat("IGNORE");
        let object = if verb == "TRUNCATE" {
            parser.eat_any("TABLE").unwrap_or("TABLE")
        } else {
            parser.expect(OBJECTS)?
        };
        let may_exist = parser.eat("IF NOT EXISTS");
        parser.eat("IF EXISTS");
        match (verb, object) {
            ("DROP", "TEMPORARY") | ("ALTER", "SEQUENCE") => {}
            // A later statement about it would be taken for one about the table that it hides.
            (_, "TEMPORARY") => return Err(statement_format("CREATE TEMPORARY TABLE")),
            (_, "DATABASE" | "SCHEMA") => self.schema(verb, may_exist, parser)?,
            (_, index) if index.ends_with("INDEX") => self.index(verb, index == "UNIQUE INDEX", parser)?,
            ("DROP", _) => loop {
                let name = parser.name()?;
                // With IF EXISTS, a name is logged though no table has it in that spelling.
                let is_meant = |known: Arc<Table>| {
                    parser.context.server.is_none() || self.catalog.may_log_as(&known.name, &name)
                };
                if self.known(&name).is_some_and(is_meant) {
                    redefine::drop(&name, self.catalog, &mut self.actions);
                }
                if !parser.eat_symbol(',') {
                    break;
                }
            },
            ("TRUNCATE", _) => {
                if let Some(table) = self.known(&parser.name()?).filter(|table| table.is_replicated) {
                    self.actions.extend([Action::Drop(table.name.clone()), Action::Create(table)]);
                }
            }
            ("RENAME", _) => loop {
                let from = parser.name()?;
                skip_waiting(&mut parser);
                parser.expect("TO")?;
                self.rename(&from, parser.name()?, parser.context)?;
                if !parser.eat_symbol(',') {
                    break;
                }
            },
            ("ALTER", _) => self.alter(drops_duplicates, parser)?,
            // MariaDB logs the state of a sequence as rows.
            (_, "SEQUENCE") => self.catalog.insert(Table::new(parser.name()?).into()),
            _ => self.create(verb != "CREATE", may_exist, parser)?,
        }
        Ok(())
    }

    fn known(&self, name: &Name) -> Option<Arc<Table>> {
        self.catalog.get(name).filter(|_| !(self.is_frozen)(name)).cloned()
    }

    fn schema(&mut self, verb: &str, may_exist: bool, mut parser: Parser) -> Result<()> {
        let name = match &parser.context.schema {
            Some(current)
                if verb == "ALTER"
                    && parser.sees("DEFAULT|CHARACTER SET|CHAR SET|CHARSET|COLLATE|READ ONLY") =>
            {
                current.clone()
            }
            _ => parser.identifier()?,
        };
        let key = name.to_ascii_lowercase();
        if verb == "DROP" || verb == "CREATE OR REPLACE" {
            let tables = self.catalog.tables().map(|table| table.name.clone());
            let is_meant =
                |own: &str| own == name || !self.catalog.keeps_case && own.eq_ignore_ascii_case(&name);
            for table in Vec::from_iter(tables.filter(|it| is_meant(&it.schema) && !(self.is_frozen)(it))) {
                redefine::drop(&table, self.catalog, &mut self.actions);
            }
            self.catalog.schemas.remove(&key);
            self.actions.push(Action::DropSchema(name.clone()));
        }
        // With IF NOT EXISTS, the statement is logged even if it does nothing.
        if verb == "DROP" || may_exist && self.catalog.schemas.contains_key(&key) {
            return Ok(());
        }
        let inherited = parser.context.server_collation;
        let mut collation = if verb == "ALTER" { self.catalog.schema_collation(&name) } else { inherited };
        while !parser.is_done() {
            match parser.collation(collation, inherited)? {
                Some(named) => collation = named,
                None => parser.skip(),
            }
        }
        self.catalog.schemas.insert(key, collation);
        Ok(())
    }

    fn create(&mut self, replaces: bool, may_exist: bool, mut parser: Parser) -> Result<()> {
        let name = parser.name()?;
        if (self.is_frozen)(&name) {
            return Ok(());
        }
        match self.catalog.get(&name) {
            Some(known) if may_exist && known.is_replicated => return check_spelling(&known.name, &name),
            Some(_) if may_exist => return Ok(()),
            _ if replaces => redefine::drop(&name, self.catalog, &mut self.actions),
            _ => {}
        }
        let mut like = parser;
        like.eat_symbol('(');
        let table = if like.eat("LIKE") {
            let model = like.name()?;
            // With no definition it is defined by its first rows' metadata, or they stop the replay.
            let Some(model) = self.catalog.get(&model) else { return Ok(()) };
            Ok(Table { name: name.clone(), foreign_keys: Vec::new(), ..Table::clone(model) })
        } else {
            parser.definition(&name, self.catalog.schema_collation(&name.schema))
        };
        match table {
            Ok(table) => create(table, self.catalog, &mut self.actions),
            Err(error) if self.catalog.filter.has_table(&name) => Err(error),
            Err(_) => {
                self.catalog.remove(&name);
                Ok(())
            }
        }
    }

    fn index(&mut self, verb: &str, is_unique: bool, mut parser: Parser) -> Result<()> {
        let name = parser.identifier()?;
        if parser.eat("USING|TYPE") {
            parser.skip();
        }
        parser.expect("ON")?;
        let Some(old) = self.known(&parser.name()?) else { return Ok(()) };
        let mut redefinition = Redefinition::renaming(&old, old.name.clone());
        if verb != "CREATE" {
            redefinition.new.indexes.retain(|index| !crate::schema::same_name(&index.name, &name));
        }
        if verb != "DROP" {
            redefinition.new.add(Constraint::Index(Index { name, columns: parser.key_parts()?, is_unique }));
        }
        redefinition.apply(&old, parser.context, self.catalog, &mut self.actions)
    }

    fn rename(&mut self, from: &Name, to: Name, context: &Context) -> Result<()> {
        match self.known(from) {
            Some(old) => {
                Redefinition::renaming(&old, to).apply(&old, context, self.catalog, &mut self.actions)
            }
            None if (self.is_frozen)(from) => Ok(()),
            None => redefine::rename_unknown(from, &to, self.catalog),
        }
    }

    fn alter(&mut self, drops_duplicates: bool, mut parser: Parser) -> Result<()> {
        let name = parser.name()?;
        skip_waiting(&mut parser);
        let clauses = parser;
        if let Some(old) = self.known(&name) {
            if drops_duplicates && old.is_replicated {
                let otherwise =
                    error!(Unsupported, "ALTER IGNORE TABLE {name} removes rows without logging them");
                self.actions.push(Action::RequireEmpty { name: name.clone(), otherwise });
            }
            match parser.alteration(&old, self.catalog) {
                Ok(redefinition) => {
                    return redefinition.apply(&old, parser.context, self.catalog, &mut self.actions);
                }
                Err(error) if old.is_replicated => return Err(error),
                Err(_) => _ = self.catalog.remove(&name),
            }
        }
        self.alter_unknown(&name, clauses)
    }

    /// Looks for the clauses by which a table that is not followed reaches one that is.
    fn alter_unknown(&mut self, name: &Name, mut parser: Parser) -> Result<()> {
        while !parser.is_done() {
            match parser.eat_any("RENAME COLUMN|RENAME INDEX|RENAME KEY|RENAME TO|RENAME AS|RENAME|TABLE") {
                Some("RENAME TO" | "RENAME AS" | "RENAME") => {
                    self.rename(name, parser.name()?, parser.context)?
                }
                Some("TABLE") => {
                    let other = parser.name()?;
                    if self.catalog.filter.has_table(&other) {
                        bail!(Unsupported, "it moves rows to or from {other} without logging them");
                    }
                }
                _ => parser.skip(),
            }
        }
        Ok(())
    }
}

fn skip_waiting(parser: &mut Parser) {
    if parser.eat_any("NOWAIT|WAIT") == Some("WAIT") {
        parser.skip();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_statement_ends_before_its_secret() {
        let shown = |sql| list(sql, &Context::default(), &mut Catalog::default());
        for sql in [
            "CREATE USER 'é' IDENTIFIED WITH 'plugin' AS 'secret'",
            "SET STATEMENT max_statement_time = 1 FOR GRANT ALL ON *.* TO u IDENTIFIED BY 'secret'",
            "SET PASSWORD FOR u = 'secret'",
            "CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'u', PASSWORD 'secret')",
            "ALTER TABLE d.t CONNECTION = 'mysql://u:secret@h/d/t'",
            "UPDATE mysql.user SET authentication_string = PASSWORD('secret')",
        ] {
            assert!(shown(sql).ends_with(" …") && !shown(sql).contains("secret"), "{sql}");
        }
        let harmless = "CREATE TABLE d.users (password TEXT, connection INT)";
        assert_eq!(shown(harmless), harmless);
    }
}
