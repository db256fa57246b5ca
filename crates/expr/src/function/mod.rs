//! Scalar functions and operators.
//!
//! Each is one [`Scalar`] entry in its family's list, with its signatures, documentation and kernels.
//! `docs/functions.md` is generated from the entries, and their examples run as tests. Programs deal with
//! constants and dictionaries, and [`Call`] with NULLs, so a kernel says only what happens to one row.

mod arithmetic;
mod call;
mod date_fields;
mod dates;
mod entry;
mod enums;
mod formatting;
mod general;
mod intervals;
mod json;
mod json_entries;
mod list_aggregate;
mod list_shapes;
mod list_summaries;
mod lists;
#[cfg(test)]
pub(crate) mod manual;
mod map_shapes;
mod maths;
mod paths;
mod patterns;
mod regex;
mod resolve;
mod rounding;
mod similarity;
mod strings;
mod structs;
mod substrings;
mod unicode;
mod zones;

use std::hash::{Hash, Hasher};

use call::Call;
pub(crate) use call::{State, make_room_for_elements};
use dunlin_vector::{Array, DataType, Result, Value, Vector};
pub use entry::Scalar;
use entry::{Kernel, Overload, Type};
pub use general::seed_random;
pub(crate) use zones::cast_in_session;

pub use map_shapes::struct_members;
pub use similarity::damerau_levenshtein;
pub use structs::struct_pack;

use crate::Expr;
use crate::kernel::all_valid;

/// The families by title, in the order of the manual.
const FAMILIES: &[(&str, &[&[Scalar]])] = &[
    ("Arithmetic", &[arithmetic::FUNCTIONS]),
    ("Maths", &[rounding::FUNCTIONS, maths::FUNCTIONS]),
    (
        "Text",
        &[
            substrings::FUNCTIONS,
            strings::FUNCTIONS,
            formatting::FUNCTIONS,
            unicode::FUNCTIONS,
            similarity::FUNCTIONS,
            paths::FUNCTIONS,
        ],
    ),
    ("Patterns", &[patterns::FUNCTIONS]),
    ("Dates and times", &[date_fields::FUNCTIONS, dates::FUNCTIONS, intervals::FUNCTIONS, zones::FUNCTIONS]),
    (
        "Lists",
        &[lists::FUNCTIONS, list_shapes::FUNCTIONS, list_summaries::FUNCTIONS, list_aggregate::FUNCTIONS],
    ),
    ("Structs and maps", &[structs::FUNCTIONS, map_shapes::FUNCTIONS]),
    ("JSON", &[json::FUNCTIONS]),
    ("General", &[general::FUNCTIONS, enums::FUNCTIONS]),
];

/// Every entry.
pub fn scalars() -> impl Iterator<Item = &'static Scalar> {
    FAMILIES.iter().flat_map(|family| family.1.iter().copied().flatten())
}

/// Every name and alias, for suggestions.
pub fn names() -> Vec<&'static str> {
    scalars().flat_map(|scalar| scalar.aliases.iter().copied().chain([scalar.name])).collect()
}

/// Resolves a call by lower-case name and casts its arguments. Gives `None` for an unknown name.
///
/// Operators go by DuckDB's names: `+`, `-` (also unary), `*`, `/`, `//`, `%`, `**`, `||`, `~~` (LIKE), `~~*` (ILIKE).
pub fn bind(name: &str, arguments: Vec<Expr>) -> Result<Option<Expr>> {
    bind_with(name, arguments, None)
}

/// Like [`bind`], and also resolves the functions that read the clock. They become literals, so `now_micros` should
/// be the same throughout a statement.
pub fn bind_at(name: &str, arguments: Vec<Expr>, now_micros: i64) -> Result<Option<Expr>> {
    bind_with(name, arguments, Some(now_micros))
}

fn bind_with(name: &str, arguments: Vec<Expr>, now_micros: Option<i64>) -> Result<Option<Expr>> {
    match find(name) {
        Some(scalar) => resolve::resolve(scalar, name, arguments, now_micros).map(Some),
        None => list_aggregate::shorthand(name, arguments),
    }
}

fn find(name: &str) -> Option<&'static Scalar> {
    scalars().find(|scalar| scalar.name == name || scalar.aliases.contains(&name))
}

/// Binds a function that another is defined by.
fn call(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    Ok(bind(name, arguments)?.expect("the function is built in"))
}

/// One overload of a function, resolved for its argument types.
#[derive(Clone, Copy)]
pub struct Function {
    scalar: &'static Scalar,
    index: usize,
}

impl Function {
    fn overload(&self) -> &'static Overload {
        &self.scalar.overloads[self.index]
    }

    pub fn name(&self) -> &'static str {
        self.scalar.name
    }

    pub fn is_volatile(&self) -> bool {
        self.overload().is_volatile
    }

    /// Whether a NULL in any argument always gives NULL.
    pub fn propagates_nulls(&self) -> bool {
        !self.overload().sees_nulls
    }

    pub fn can_fail(&self) -> bool {
        !matches!(self.overload().kernel, Kernel::Total(_))
    }

    pub(crate) fn is_cheap(&self) -> bool {
        self.overload().is_cheap
    }

    pub(crate) fn is_monotone(&self) -> bool {
        self.overload().is_monotone
    }

    pub(crate) fn call(
        &self,
        arguments: &[&Array],
        types: &[DataType],
        result_type: &DataType,
        len: usize,
        state: &mut State,
    ) -> Result<Vector> {
        let is_strict = self.propagates_nulls();
        if is_strict && arguments.iter().any(|argument| argument.len() == 1 && !argument.is_valid(0)) {
            return Ok(Vector::constant(result_type, &Value::Null, len));
        }
        let validity = if is_strict { all_valid(arguments, len) } else { None };
        let call =
            Call { name: self.name(), arguments, types, result_type, len, validity, state: state.into() };
        let results = match self.overload().kernel {
            Kernel::Total(kernel) => kernel(&call),
            Kernel::Fallible(kernel) => kernel(&call)?,
            Kernel::Rewrite(_) | Kernel::Clock => unreachable!("replaced when it was bound"),
        };
        Ok(results.masked(call.validity.as_ref()).into())
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.index) == (other.name(), other.index)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name(), self.index).hash(state);
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
