//! Statements about stored tables. Whatever rows they need become a query, which runs like any other.

mod alter;
mod create;
mod insert;
mod rules;
mod update;

use dunlin_expr::table::{TableDefinition, TableName};
use dunlin_expr::{Expr, coercion};
use dunlin_vector::{DataType, Field, Result, TypedValue, bail, error};
use sqlparser::ast::{self, Ident, ObjectName};

pub use self::insert::bind_append;
use super::from::name_parts;
use super::suggest::with_suggestion;
use super::{Binder, Named};
use crate::catalog::{Catalog, StoredTable, TableCall};
use crate::parse::Placeholders;
use crate::parse::node::{place_of, place_of_name};
use crate::parse::place::At;
use crate::parse::table::{Action, TableSyntax, Write};
use crate::statement::Statement;
use crate::table_statement::{self, NewObject, ObjectKind, OnExisting, TableStatement};

/// The columns that a view has now.
pub fn bind_view_fields(view: &TableName, catalog: &dyn Catalog) -> Result<Vec<Field>> {
    let placeholders = Placeholders::default();
    let mut binder = Binder::new(catalog, &placeholders, Vec::new());
    let rows = binder.relation(&[view.schema.clone(), view.name.clone()])?;
    Ok(binder.finish(rows).output.into_iter().map(|(_, field)| field).collect())
}

impl<'a> Binder<'a> {
    pub(super) fn table_statement(&mut self, syntax: &'a TableSyntax) -> Result<Statement> {
        let statement = match syntax {
            TableSyntax::CreateMacro(syntax) => return self.create_macro(syntax),
            TableSyntax::CreateType(syntax) => self.create_type(syntax)?,
            TableSyntax::CreateTable(table) => self.create_table(table)?,
            TableSyntax::CreateSchema { name, if_not_exists } => TableStatement::Create {
                name: TableName::of_schema(&name_parts(name)?).at_token(place_of_name(name))?,
                on_existing: if *if_not_exists { OnExisting::Keep } else { OnExisting::Fail },
                object: NewObject::Schema,
            },
            &TableSyntax::Drop { kind, ref name, if_exists, cascade } => {
                TableStatement::Drop { kind, name: name_parts(name)?, if_exists, cascade }
            }
            TableSyntax::RenameView { name, if_exists, new_name } => TableStatement::Rename {
                kind: ObjectKind::View,
                name: name_parts(name)?,
                if_exists: *if_exists,
                new_name: new_name.clone(),
            },
            TableSyntax::Alter { name, if_exists, alteration } => self.alter(name, *if_exists, alteration)?,
            TableSyntax::Write(write) => TableStatement::Write(self.write(write)?),
            TableSyntax::Copy(copy) => TableStatement::Write(self.copy_from(copy)?),
            TableSyntax::Load => TableStatement::Nothing,
            TableSyntax::Control(control) => TableStatement::Control(*control),
            TableSyntax::ShowTables { schema } => return self.show_tables(schema.as_deref()),
        };
        Ok(Statement::Table(Box::new(statement)))
    }

    fn write(&mut self, syntax: &'a Write) -> Result<table_statement::Write> {
        let table = self.stored_table(&syntax.table)?;
        let alias = syntax.alias.as_ref().map_or(&table.name.name, |alias| &alias.value);
        let rules = self.row_rules(&table.name, &table.definition, alias, &syntax.returning)?;
        if let Some(with) = &syntax.with {
            self.define_ctes(with)?;
        }
        let change = match &syntax.action {
            Action::Insert(insert) => self.insert(&table, alias, insert)?,
            Action::Update { assignments, from, condition } => {
                self.update(&table, alias, assignments, from, condition.as_ref())?
            }
            Action::Delete { using, condition } => {
                self.delete(&table, alias, using, condition.as_ref(), !rules.returning.is_empty())?
            }
        };
        Ok(table_statement::Write { table: table.name, change, rules })
    }

    fn show_tables(&mut self, schema: Option<&str>) -> Result<Statement> {
        let arguments = schema.iter().map(|&schema| TypedValue::new(schema, DataType::Varchar)).collect();
        let call = TableCall { name: "dunlin_table_names".to_owned(), arguments, options: Vec::new() };
        let Some(source) = self.catalog.table_function(&call)? else {
            bail!(Binding, "there is no catalog to show")
        };
        let rows = self.scan(source);
        Ok(Statement::Query(self.finish(rows)))
    }

    fn stored_table(&self, name: &ObjectName) -> Result<StoredTable> {
        let parts = name_parts(name)?;
        let table = self
            .catalog
            .table(&parts)
            .and_then(|table| table.ok_or_else(|| self.unknown_relation(&parts.join("."))));
        table.at_token(place_of_name(name))
    }

    /// A new id for each of the table's columns.
    fn columns_of(&mut self, definition: &TableDefinition) -> Vec<Named> {
        let named = |field: &Field| Named {
            name: field.name.clone(),
            column: self.new_column(field.data_type.clone()),
        };
        definition.fields().map(named).collect()
    }

    /// Binds, in the current frame, what is to be stored in a column. It may be the word DEFAULT.
    fn stored_value(
        &mut self,
        syntax: &'a ast::Expr,
        definition: &TableDefinition,
        column: usize,
    ) -> Result<Expr> {
        let column = &definition.columns[column];
        if matches!(syntax, ast::Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default"))
        {
            return self.default_value(column);
        }
        let target = &column.field.data_type;
        let value = self.expr_beside(syntax, target)?;
        let converted = self.check_exact(syntax, target).and_then(|()| coercion::cast(value, target, false));
        converted
            .map_err(|error| error.within(format_args!("column \"{}\"", column.field.name)))
            .at_token(place_of(syntax))
    }
}

fn column_position(table: &str, definition: &TableDefinition, column: &str) -> Result<usize> {
    definition.position(column).ok_or_else(|| {
        let names: Vec<&str> = definition.fields().map(|field| &*field.name).collect();
        with_suggestion(error!(Binding, "table \"{table}\" has no column \"{column}\""), column, &names)
    })
}

/// The positions of the named columns, none of which may be named twice.
fn column_positions<'i>(
    table: &str,
    definition: &TableDefinition,
    columns: impl IntoIterator<Item = &'i Ident>,
) -> Result<Vec<usize>> {
    let (mut positions, mut is_named) = (Vec::new(), vec![false; definition.columns.len()]);
    for Ident { value, span, .. } in columns {
        let position = column_position(table, definition, value).at_token(*span)?;
        if std::mem::replace(&mut is_named[position], true) {
            return Err(error!(Binding, "column \"{value}\" is named twice").at_token(*span));
        }
        positions.push(position);
    }
    Ok(positions)
}
