//! The select list: expressions with their names, and `*` with EXCLUDE, REPLACE and RENAME.

use dunlin_expr::Expr;
use dunlin_vector::{DataType, Result, bail, error};
use sqlparser::ast::{
    self, ExcludeSelectItem, Ident, IdentWithAlias, ObjectName, RenameSelectItem, ReplaceSelectElement,
    SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};
use sqlparser::tokenizer::Span;

use super::call::{column_identifier, field};
use super::from::name_parts;
use super::scope::Entry;
use super::suggest::with_suggestion;
use super::{Binder, refuse_any};
use crate::parse::column_name::column_name;
use crate::parse::node::{Call, place_of_name};
use crate::parse::place::{At, unsupported};

pub struct Item {
    pub name: String,
    pub value: Expr,
    /// Whether the name was given with AS.
    pub is_alias: bool,
}

impl<'a> Binder<'a> {
    pub(super) fn select_list(&mut self, syntax: &'a [SelectItem]) -> Result<Vec<Item>> {
        let mut items = Vec::with_capacity(syntax.len());
        for item in syntax {
            match item {
                SelectItem::UnnamedExpr(expr) => self.select_item(expr, None, &mut items)?,
                SelectItem::ExprWithAlias { expr, alias } => {
                    self.select_item(expr, Some(&alias.value), &mut items)?
                }
                SelectItem::Wildcard(options) => items.extend(self.star(None, options)?),
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(table),
                    options,
                ) => {
                    items.extend(self.star(Some(table), options)?);
                }
                SelectItem::QualifiedWildcard(..) => return Err(unsupported(".* after an expression")),
                SelectItem::ExprWithAliases { .. } => {
                    return Err(unsupported("several aliases for one expression"));
                }
            }
        }
        if items.is_empty() {
            bail!(Binding, "the select list has no columns left");
        }
        Ok(items)
    }

    /// COLUMNS, and UNNEST of a struct, make several items of one.
    fn select_item(
        &mut self,
        syntax: &'a ast::Expr,
        alias: Option<&String>,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        let unnest = Call::of(syntax).filter(|call| matches!(call.name, "unnest" | "unlist"));
        let mut bind = |binder: &mut Self| match &unnest {
            Some(call) => binder.unnest(call).at_token(call.span),
            None => Ok(vec![(None, binder.expr(syntax)?)]),
        };
        for (column, members) in self.expanded(&mut bind)? {
            for (field, value) in members {
                let is_alias = alias.is_some() && field.is_none();
                let name = match (field, &column, alias) {
                    (Some(field), ..) => field,
                    (_, Some(column), Some(alias)) => column.fill_in(alias)?,
                    (_, Some(column), None) => column.name.clone(),
                    (_, None, Some(alias)) => alias.clone(),
                    (_, None, None) => self.default_name(syntax, &value),
                };
                if is_alias {
                    self.frame().aliases.insert(name.to_ascii_lowercase(), value.clone());
                }
                items.push(Item { name, value, is_alias });
            }
        }
        Ok(())
    }

    /// A column keeps the spelling that it has in its table.
    fn default_name(&mut self, syntax: &ast::Expr, value: &Expr) -> String {
        let Some(written) = column_identifier(syntax) else { return column_name(syntax) };
        let entry = self.frame().scope.namesakes(&written.value).find(|entry| entry.value == *value);
        entry.map_or(&written.value, |entry| &entry.name).clone()
    }

    pub(super) fn star(
        &mut self,
        qualifier: Option<&ObjectName>,
        options: &'a WildcardAdditionalOptions,
    ) -> Result<Vec<Item>> {
        let WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        let span = qualifier.map_or(wildcard_token.0.span, place_of_name);
        refuse_any(&[
            (opt_ilike.is_some(), "* ILIKE"),
            (opt_except.is_some(), "* EXCEPT"),
            (opt_alias.is_some(), "an alias for *"),
        ])
        .at_token(span)?;
        let mut entries = self.star_entries(qualifier).at_token(span)?;
        let frame = self.frame();
        frame.references += 1;
        for column in entries.iter().filter_map(|entry| entry.value.as_column()) {
            frame.places.entry(column).or_insert(span);
        }

        let excluded = match opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        for name in excluded {
            let parts = name_parts(name)?;
            let (table, column) = (parts.iter().nth_back(1), &parts[parts.len() - 1]);
            // A column that USING merges stands in its left side's place, so the right side is already left out.
            let mut sides =
                frame.scope.namesakes(column).filter(|side| side.is_hidden && !side.table.is_empty());
            match table
                .filter(|_| qualifier.is_none())
                .and_then(|table| sides.position(|side| side.table.eq_ignore_ascii_case(table)))
            {
                Some(0) => {
                    return Err(unsupported("EXCLUDE of only the left side of a USING column").at_token(span));
                }
                Some(_) => continue,
                None => {}
            }
            let is_named = |entry: &Entry| {
                entry.name.eq_ignore_ascii_case(column)
                    && table
                        .is_none_or(|table| entry.table.is_empty() || entry.table.eq_ignore_ascii_case(table))
            };
            if !entries.iter().any(is_named) {
                return Err(not_in_star(&entries, &parts.join("."), "EXCLUDE", place_of_name(name)));
            }
            entries.retain(|entry| !is_named(entry));
        }
        for replacement in opt_replace.iter().flat_map(|replace| &replace.items) {
            let ReplaceSelectElement { expr, column_name, as_keyword: _ } = &**replacement;
            let value = self.expr(expr)?;
            for index in positions(&entries, column_name, "REPLACE")? {
                (entries[index].name, entries[index].value) = (column_name.value.clone(), value.clone());
            }
        }
        let renamed = match opt_rename {
            Some(RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        let mut items: Vec<_> = (entries.iter())
            .map(|entry| Item { name: entry.name.clone(), value: entry.value.clone(), is_alias: false })
            .collect();
        for IdentWithAlias { ident, alias } in renamed {
            for index in positions(&entries, ident, "RENAME")? {
                (items[index].name, items[index].is_alias) = (alias.value.clone(), true);
            }
        }
        Ok(items)
    }

    /// The columns of all tables, of one table, or the fields of a struct.
    fn star_entries(&mut self, qualifier: Option<&ObjectName>) -> Result<Vec<Entry>> {
        let scope = &self.frames.last().expect("a frame was entered").scope;
        let Some(qualifier) = qualifier else {
            if scope.entries().is_empty() {
                bail!(Binding, "* needs a FROM clause");
            }
            return Ok(scope.star(None).cloned().collect());
        };
        let identifiers: Vec<Ident> =
            qualifier.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
        let parts: Vec<&str> = identifiers.iter().map(|part| part.value.as_str()).collect();
        if let [table] = parts[self.schema_prefix(&parts, 1)..]
            && scope.has_table(table)
        {
            return Ok(scope.star(Some(table)).cloned().collect());
        }
        let value = self.name(&identifiers).map_err(|_| self.unknown_table(&parts.join(".")))?;
        let DataType::Struct(fields) = &value.data_type else {
            bail!(
                Binding,
                ".* needs a table or a struct, and \"{}\" is {}",
                parts.join("."),
                value.data_type
            );
        };
        let entry = |name: &String| {
            Ok(Entry {
                table: "".into(),
                name: name.clone(),
                value: field(value.clone(), name)?,
                is_hidden: false,
            })
        };
        fields.iter().map(|member| entry(&member.name)).collect()
    }
}

fn positions(entries: &[Entry], name: &Ident, list: &str) -> Result<Vec<usize>> {
    let found: Vec<_> =
        (0..entries.len()).filter(|&index| entries[index].name.eq_ignore_ascii_case(&name.value)).collect();
    if found.is_empty() { Err(not_in_star(entries, &name.value, list, name.span)) } else { Ok(found) }
}

fn not_in_star(entries: &[Entry], name: &str, list: &str, span: Span) -> dunlin_vector::Error {
    let names: Vec<_> = entries.iter().map(|entry| &entry.name).collect();
    with_suggestion(
        error!(Binding, "column \"{name}\" in {list} is not among the columns of *"),
        name,
        &names,
    )
    .at_token(span)
}
