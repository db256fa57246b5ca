//! What a name in an expression stands for: a column, an alias, a struct's field, or a whole row.

use dunlin_expr::Expr;
use dunlin_expr::function::struct_pack;
use dunlin_vector::{DataType, Error, Result, bail, error};
use sqlparser::ast::Ident;

use super::Binder;
use super::call::field;
use super::frame::{Clause, Frame};
use super::suggest::with_suggestion;
use crate::parse::keywords::is_among;

/// Functions that SQL writes without parentheses.
const BARE_FUNCTIONS: [(&str, &str); 7] = [
    ("current_schema", "current_schema"),
    ("current_catalog", "current_database"),
    ("current_date", "current_date"),
    ("current_time", "get_current_time"),
    ("current_timestamp", "get_current_timestamp"),
    ("localtime", "current_localtime"),
    ("localtimestamp", "current_localtimestamp"),
];

impl Binder<'_> {
    /// How many leading parts name the database or a schema, leaving at least `keep` parts.
    pub(super) fn schema_prefix(&self, parts: &[&str], keep: usize) -> usize {
        let is_prefix = |part: &&&str| is_among(part, "memory main") || self.catalog.has_schema(part);
        parts.iter().take(parts.len().saturating_sub(keep)).take_while(is_prefix).count()
    }

    pub(super) fn name(&mut self, identifiers: &[Ident]) -> Result<Expr> {
        let parts: Vec<&str> = identifiers.iter().map(|part| part.value.as_str()).collect();
        let local = self.local(parts[0]).filter(|(_, value)| parts.len() == 1 || has_fields(value));
        let local = local.map(|(level, value)| (level, value.clone()));
        for level in (0..self.frames.len()).rev() {
            let found = match &local {
                Some((own, value)) => {
                    (*own == level).then(|| self.budget.copy(value)).transpose()?.map(|it| (it, 1))
                }
                None => self.look_up(level, &parts)?,
            };
            let Some((value, used)) = found else { continue };
            let frame = &mut self.frames[level];
            frame.references += usize::from(value.columns().next().is_some());
            if let Some(column) =
                value.as_column().filter(|_| frame.clause.follows_grouping() && !frame.in_aggregate)
            {
                frame.places.entry(column).or_insert(identifiers[0].span);
            }
            return parts[used..].iter().try_fold(value, |value, name| field(value, name));
        }
        if let [name] = parts[..] {
            if let Some(frame) = self.frames.iter_mut().rfind(|frame| frame.scope.has_table(name)) {
                frame.references += 1;
                return struct_pack(
                    frame
                        .scope
                        .star(Some(name))
                        .map(|entry| (entry.name.clone(), entry.value.clone()))
                        .collect(),
                );
            }
            if let Some((_, call)) = BARE_FUNCTIONS.iter().find(|(bare, _)| name.eq_ignore_ascii_case(bare)) {
                return self.function_with_clock(call, Vec::new());
            }
        }
        Err(self.unknown_name(&parts, identifiers[0].quote_style.is_some()))
    }

    /// The parameter of a lambda or macro, and its frame. It hides a column even within a subquery.
    pub(super) fn local(&self, name: &str) -> Option<(usize, &Expr)> {
        self.frames.iter().enumerate().rev().find_map(|(level, frame)| {
            Some((level, &frame.locals.iter().rfind(|local| local.name.eq_ignore_ascii_case(name))?.value))
        })
    }

    /// The value that a leading run of `parts` names in one frame, and the length of that run.
    fn look_up(&mut self, level: usize, parts: &[&str]) -> Result<Option<(Expr, usize)>> {
        let frame = &self.frames[level];

        for start in (0..=self.schema_prefix(parts, 2)).rev() {
            if let [table, name, ..] = parts[start..]
                && let Some(entry) = frame.scope.find(Some(table), name)?
            {
                return Ok(Some((entry.value.clone(), start + 2)));
            }
        }
        let name = parts[0];
        let column = frame.scope.find(None, name);
        let is_alias_in_sight = !frame.in_aggregate || matches!(column, Ok(None));
        let alias = frame.aliases.get(&name.to_ascii_lowercase()).filter(|_| is_alias_in_sight);
        let value = match (column, alias) {
            (Ok(Some(entry)), alias) if alias.is_none() || prefers_column(frame, &entry.value) => {
                entry.value.clone()
            }
            (Err(ambiguity), alias)
                if alias.is_none() || matches!(frame.clause, Clause::Select | Clause::Where) =>
            {
                return Err(ambiguity);
            }
            (_, Some(alias)) if parts.len() == 1 || matches!(alias.data_type, DataType::Struct(_)) => {
                if !frame.clause.follows_grouping() && frame.has_aggregate(alias) {
                    bail!(
                        Binding,
                        "\"{name}\" stands for an aggregate, which {} cannot contain",
                        frame.clause.name()
                    );
                }
                if frame.clause != Clause::GroupBy && frame.grouped_columns.is_none() && alias.is_volatile() {
                    bail!(
                        Binding,
                        "\"{name}\" cannot be reused here, as each use would get a different value"
                    );
                }
                self.budget.copy(alias)?
            }
            _ => return Ok(None),
        };
        Ok((parts.len() == 1 || has_fields(&value)).then_some((value, 1)))
    }

    fn unknown_name(&self, parts: &[&str], is_quoted: bool) -> Error {
        let scopes = || self.frames.iter().rev().map(|frame| &frame.scope);
        let (table, name) = match parts[self.schema_prefix(parts, 2)..] {
            [table, name, ..] => (Some(table), name),
            _ => (None, parts[0]),
        };
        if let Some(table) = table.filter(|table| !scopes().any(|scope| scope.has_table(table))) {
            return self.unknown_table(table);
        }
        let mut error = error!(Binding, "column \"{}\" does not exist", parts.join("."));
        if is_quoted && table.is_none() {
            error = error.with_hint("Double quotes are for names. Text goes in single quotes.");
        }
        let mut names: Vec<&str> =
            scopes().flat_map(|scope| scope.star(table)).map(|entry| &*entry.name).collect();
        if let Some(frame) = self.frames.last().filter(|_| table.is_none()) {
            names.extend(frame.aliases.keys().map(String::as_str));
        }
        with_suggestion(error, name, &names)
    }

    pub(super) fn unknown_table(&self, table: &str) -> Error {
        let mut tables: Vec<&str> = self.frames.iter().flat_map(|frame| frame.scope.tables()).collect();
        tables.sort_unstable();
        with_suggestion(error!(Binding, "table \"{table}\" is not in the FROM clause"), table, &tables)
    }
}

fn has_fields(value: &Expr) -> bool {
    matches!(value.data_type, DataType::Struct(_) | DataType::Map(_) | DataType::Json)
}

/// A column wins over an alias of the same name, except after grouping has left the column behind.
fn prefers_column(frame: &Frame, column: &Expr) -> bool {
    match &frame.grouped_columns {
        Some(grouped) => column.columns().all(|id| grouped.contains(&id)),
        None => true,
    }
}
