//! The items of a FROM clause: tables, files, views, table functions and subqueries.

use std::sync::Arc;

use dunlin_expr::source::Source;
use dunlin_expr::table::{TableName, View};
use dunlin_vector::{DataType, Error, ErrorKind, Result, TypedValue, bail, error};
use sqlparser::ast::{self, FunctionArg, ObjectName, TableAlias, TableFactor, TableFunctionArgs};

use super::scope::Scope;
use super::suggest::with_suggestion;
use super::{Binder, Named, Rows, refuse_any};
use crate::catalog::{Relation, TableCall};
use crate::parse::describe::is_described;
use crate::parse::node::{Call, argument, place_of_name};
use crate::parse::place::{At, unsupported, without_place};
use crate::parse::{Syntax, parse};
use crate::plan::Plan;

/// A plan, and the names by which a query reaches its columns.
pub struct Input {
    pub plan: Plan,
    pub scope: Scope,
}

impl<'a> Binder<'a> {
    pub(super) fn table_factor(&mut self, factor: &'a TableFactor) -> Result<Input> {
        if is_described(factor) {
            return aliased(self.describe_table(factor)?, "", None);
        }
        self.rows_of(factor)
    }

    pub(super) fn rows_of(&mut self, factor: &'a TableFactor) -> Result<Input> {
        if let Some((call, alias)) = super::table_operator::as_operator(factor) {
            return self.table_operator(&call, alias).at_token(call.span);
        }
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_directives,
                inheritance,
            } => {
                let table = refuse_any(&[
                    (!with_hints.is_empty() || !index_directives.is_empty(), "a table hint"),
                    (version.is_some(), "a table version"),
                    (*with_ordinality && args.is_none(), "WITH ORDINALITY after anything but a function"),
                    (!partitions.is_empty(), "PARTITION"),
                    (json_path.is_some(), "a JSON path in FROM"),
                    (sample.is_some(), "sampling"),
                    (inheritance.is_some(), "table inheritance"),
                    (matches!(args, Some(TableFunctionArgs { settings: Some(_), args: _ })), "SETTINGS"),
                ]);
                let arguments = args.as_ref().map(|call| &call.args[..]);
                table
                    .and_then(|()| self.named_table(name, arguments, *with_ordinality, alias.as_ref()))
                    .at_token(place_of_name(name))
            }
            TableFactor::Function { name, args, alias, with_ordinality, lateral: _ } => self
                .named_table(name, Some(args), *with_ordinality, alias.as_ref())
                .at_token(place_of_name(name)),
            // As in DuckDB, every subquery may refer to the tables on its left, with or without LATERAL.
            TableFactor::Derived { subquery, alias, sample: None, lateral: _ } => {
                aliased(self.query(subquery)?, "unnamed_subquery", alias.as_ref())
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let Input { plan, scope } = self.joined_tables(table_with_joins)?;
                if alias.is_none() {
                    return Ok(Input { plan, scope });
                }
                let columns =
                    scope.star(None).map(|entry| (entry.name.clone(), entry.value.clone())).collect();
                aliased(self.project(plan, columns), "", alias.as_ref())
            }
            _ => Err(unsupported("this kind of item in FROM")),
        }
    }

    fn named_table(
        &mut self,
        name: &ObjectName,
        arguments: Option<&'a [FunctionArg]>,
        has_ordinality: bool,
        alias: Option<&TableAlias>,
    ) -> Result<Input> {
        let parts = name_parts(name)?;
        let is_text = name.0[0].as_ident().is_some_and(|part| part.quote_style == Some('\''));
        let last = &parts[parts.len() - 1];
        let rows = match arguments {
            Some(arguments) => return self.called_table(&parts, arguments, has_ordinality, alias),
            None => self.relation(&parts)?,
        };
        // A file goes by its name without folder and extensions, as in DuckDB.
        let file_name = last.rsplit(['/', '\\']).next().unwrap_or(last);
        let is_file = is_text || last.contains('.');
        aliased(rows, if is_file { file_name.split('.').next().unwrap_or(file_name) } else { last }, alias)
    }

    fn called_table(
        &mut self,
        parts: &[String],
        arguments: &'a [FunctionArg],
        has_ordinality: bool,
        alias: Option<&TableAlias>,
    ) -> Result<Input> {
        let name = parts.join(".").to_ascii_lowercase();
        if let Some(found) = self.find_macro(parts) {
            let rows = self.table_macro(found, arguments.iter().filter_map(named_option).collect())?;
            return aliased(
                if has_ordinality { self.with_ordinality(rows) } else { rows },
                &parts[parts.len() - 1],
                alias,
            );
        }
        if !super::list_table::FUNCTIONS.contains(&name.as_str()) {
            let rows = self.table_function(&name, arguments)?;
            return aliased(
                if has_ordinality { self.with_ordinality(rows) } else { rows },
                &parts[parts.len() - 1],
                alias,
            );
        }
        let mut input = aliased(self.list_table(&name, arguments, has_ordinality)?, &name, alias)?;
        if alias.is_some_and(|alias| alias.columns.is_empty()) && input.scope.entries().len() == 1 {
            input.scope.name_after_table();
        }
        Ok(input)
    }

    pub(super) fn relation(&mut self, parts: &[String]) -> Result<Rows> {
        if let [name] = parts
            && let Some(rows) = self.use_cte(name)?
        {
            return Ok(rows);
        }
        // A name in a view means what is in the view's own schema, before anything else.
        let beside_view = match (self.views.last(), parts) {
            (Some(view), [name]) => self.catalog.member(&view.schema, name)?,
            _ => None,
        };
        match beside_view.map_or_else(|| self.catalog.relation(parts), |relation| Ok(Some(relation)))? {
            Some(Relation::Source(source)) => Ok(self.scan(source)),
            Some(Relation::View { name, view }) => self.view(name, &view),
            None => Err(self.unknown_relation(&parts.join("."))),
        }
    }

    pub(super) fn unknown_relation(&self, name: &str) -> Error {
        let mut names = self.catalog.relation_names();
        names.extend(self.ctes.iter().map(|cte| cte.name().to_owned()));
        with_suggestion(error!(Binding, "table \"{name}\" does not exist"), name, &names)
    }

    pub(super) fn scan(&mut self, source: Arc<dyn Source>) -> Rows {
        let named = |field: &dunlin_vector::Field| Named {
            name: field.name.clone(),
            column: self.new_column(field.data_type.clone()),
        };
        let columns: Vec<Named> = source.fields().iter().map(named).collect();
        let ids = columns.iter().map(|named| named.column.id).zip(0..).collect();
        Rows { plan: Plan::Scan { source, columns: ids, filters: Vec::new() }, columns }
    }

    fn view(&mut self, path: Arc<TableName>, view: &View) -> Result<Rows> {
        let name = &path.name;
        if self.views.contains(&path) {
            bail!(Binding, "view \"{name}\" is defined in terms of itself");
        }
        self.budget.expand()?;
        let parsed = parse(&view.sql)?;
        let Syntax::Query(query) = &parsed.syntax else { bail!(Internal, "view \"{name}\" is not a query") };

        // A view sees none of the names around its use.
        let mut inner = Binder::new(self.catalog, &parsed.placeholders, Vec::new());
        inner.ids = std::mem::take(&mut self.ids);
        inner.budget = std::mem::take(&mut self.budget);
        inner.views = [&self.views[..], std::slice::from_ref(&path)].concat();
        let rows = inner.query(query);
        (self.ids, self.budget) = (inner.ids, inner.budget);

        let mut rows = rows.map_err(|error| in_view(name, &error))?;
        for (named, name) in rows.columns.iter_mut().zip(&view.column_names) {
            named.name.clone_from(name);
        }
        Ok(rows)
    }

    fn table_function(&mut self, name: &str, arguments: &'a [FunctionArg]) -> Result<Rows> {
        let mut call = TableCall { name: name.to_owned(), arguments: Vec::new(), options: Vec::new() };
        for syntax in arguments {
            let (option, value) =
                named_option(syntax).ok_or_else(|| unsupported("* as a table function's argument"))?;
            let value = match value {
                // A bare word is text, as in `compression = gzip`.
                ast::Expr::Identifier(word) if option.is_some() && self.local(&word.value).is_none() => {
                    TypedValue::new(&*word.value, DataType::Varchar)
                }
                _ => self.constant_value(value, "a table function's arguments")?,
            };
            let Some(option) = option else {
                call.arguments.push(value);
                continue;
            };
            let name = option.value.to_ascii_lowercase();
            if call.options.iter().any(|(earlier, _)| *earlier == name) {
                return Err(error!(Binding, "the option {name} is given twice").at_token(option.span));
            }
            call.options.push((name, value));
        }
        match self.catalog.table_function(&call)? {
            Some(source) => Ok(self.scan(source)),

            None => {
                let error = error!(Binding, "table function \"{name}\" does not exist");
                Err(with_suggestion(error, name, &self.catalog.table_function_names()))
            }
        }
    }
}

/// Splits `name = value`, `name := value` or a lone value.
fn named_option(syntax: &FunctionArg) -> Option<(Option<&ast::Ident>, &ast::Expr)> {
    let (name, value) = argument(syntax)?;
    match Call::of(value)
        .filter(|call| name.is_none() && call.name == "=")
        .map(|call| call.operands())
        .as_deref()
    {
        Some(&[ast::Expr::Identifier(name), value]) => Some((Some(name), value)),
        _ => Some((name, value)),
    }
}

fn in_view(view: &str, error: &Error) -> Error {
    let error = without_place(error);
    // A limit is met deep within many views, and naming them all would bury the message.
    if error.kind() == ErrorKind::Limit { error } else { error.within(format_args!("in view \"{view}\"")) }
}

pub fn name_parts(name: &ObjectName) -> Result<Vec<String>> {
    let parts = name.0.iter().map(|part| part.as_ident().map(|part| part.value.clone()));
    parts.collect::<Option<_>>().ok_or_else(|| unsupported("a computed name"))
}

pub fn aliased(mut rows: Rows, default_name: &str, alias: Option<&TableAlias>) -> Result<Input> {
    let Some(alias) = alias else {
        return Ok(Input { plan: rows.plan, scope: Scope::of_table(default_name, rows.columns) });
    };
    let (name, available, named) = (&alias.name, rows.columns.len(), alias.columns.len());
    if named > available {
        let error = error!(Binding, "\"{}\" has {available} columns but is given {named} names", name.value);
        return Err(error.at_token(name.span));
    }
    rename_columns(&mut rows.columns, alias)?;
    Ok(Input { plan: rows.plan, scope: Scope::of_table(&name.value, rows.columns) })
}

pub fn rename_columns(columns: &mut [Named], alias: &TableAlias) -> Result<()> {
    let TableAlias { name, columns: names, at, explicit: _ } = alias;
    let has_types = names.iter().any(|column| column.data_type.is_some());
    refuse_any(&[(at.is_some(), "AT after an alias"), (has_types, "a type in an alias")])
        .at_token(name.span)?;
    for (named, column) in columns.iter_mut().zip(names) {
        named.name.clone_from(&column.name.value);
    }
    Ok(())
}
