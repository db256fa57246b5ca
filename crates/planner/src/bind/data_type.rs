//! Type names to types.

use dunlin_vector::{DataType, Field, Result, bail, error};
use sqlparser::ast::{self, ArrayElemTypeDef, TypeModifier};

use super::budget::check_type;
use super::suggest::with_suggestion;
use crate::catalog::Catalog;
use crate::parse::data_type::standard_name;
use crate::parse::keywords::is_among;
use crate::parse::node::place_of_name;
use crate::parse::parse_type_name;
use crate::parse::place::{At, unsupported, without_place};

const PLAIN_TYPES: [(&str, DataType); 23] = [
    ("boolean", DataType::Boolean),
    ("tinyint", DataType::TinyInt),
    ("smallint", DataType::SmallInt),
    ("integer", DataType::Integer),
    ("bigint", DataType::BigInt),
    ("hugeint", DataType::HugeInt),
    ("utinyint", DataType::UTinyInt),
    ("usmallint", DataType::USmallInt),
    ("uinteger", DataType::UInteger),
    ("ubigint", DataType::UBigInt),
    ("float", DataType::Float),
    ("double", DataType::Double),
    ("decimal", DataType::Decimal { precision: 18, scale: 3 }),
    ("varchar", DataType::Varchar),
    ("blob", DataType::Blob),
    ("json", DataType::Json),
    ("date", DataType::Date),
    ("time", DataType::Time),
    ("timestamp", DataType::Timestamp),
    ("timestamp_ns", DataType::TimestampNs),
    ("timestamptz", DataType::TimestampTz),
    ("interval", DataType::Interval),
    ("uuid", DataType::Uuid),
];

/// DuckDB's types that Dunlin lacks.
const OTHER_TYPES: &str = "uhugeint bit bignum timetz time_ns timestamp_s timestamp_ms variant geometry";

/// Two bytes hold a position.
pub const MAX_LABELS: usize = u16::MAX as usize;

/// The type that text such as `DECIMAL(10, 2)` or `int[]` names.
pub fn parse_type(text: &str) -> Result<DataType> {
    parse_type_name(text).and_then(|syntax| bind_type(&syntax, None)).map_err(|error| without_place(&error))
}

pub fn bind_type(syntax: &ast::DataType, catalog: Option<&dyn Catalog>) -> Result<DataType> {
    unchecked_type(syntax, catalog).and_then(|data_type| check_type(&data_type).map(|()| data_type))
}

fn unchecked_type(syntax: &ast::DataType, catalog: Option<&dyn Catalog>) -> Result<DataType> {
    match syntax {
        ast::DataType::Custom(name, modifiers) => {
            let arguments = modifiers.iter().map(|modifier| match modifier {
                TypeModifier::Number(digits, _) => digits.parse().unwrap_or(u64::MAX),
                _ => u64::MAX,
            });
            scalar_type(standard_name(&name.to_string()), &arguments.collect::<Vec<_>>())
                .or_else(|error| {
                    catalog
                        .and_then(|catalog| catalog.type_named(&name.to_string()))
                        .filter(|_| modifiers.is_empty())
                        .ok_or(error)
                })
                .at_token(place_of_name(name))
        }
        ast::DataType::Array(ArrayElemTypeDef::SquareBracket(element, None)) => {
            bind_type(element, catalog).map(DataType::list)
        }
        ast::DataType::Enum(members, _) => enum_type(
            members
                .iter()
                .map(|(ast::EnumMember::Name(label) | ast::EnumMember::NamedValue(label, _))| label.clone())
                .collect(),
        ),
        ast::DataType::Map(key, value, _) => {
            Ok(DataType::Map((bind_type(key, catalog)?, bind_type(value, catalog)?).into()))
        }
        ast::DataType::Struct(members, _) => {
            let mut fields = Vec::new();
            for member in members {
                let name = member.field_name.as_ref().map_or("", |name| &name.value);
                fields.push(Field::new(name, bind_type(&member.field_type, catalog)?));
            }
            struct_type(fields)
        }
        _ => Err(unsupported("this type")),
    }
}

/// The type that JSON such as `{"a": ["INTEGER"]}` describes.
pub fn structure_type(structure: &[u8]) -> Result<DataType> {
    use dunlin_expr::json::{self, Kind};
    let text = |string: json::Quoted| String::from_utf8_lossy(string.text(&mut Vec::new())).into_owned();
    let structure = json::validate(structure)?;
    match (json::kind_of(structure), &json::children(structure).collect::<Vec<_>>()[..]) {
        (Kind::String, _) => match text(json::Reader::new(structure).string().unwrap_or_default()).as_str() {
            "NULL" => Ok(DataType::Null),
            name => parse_type(name),
        },
        (Kind::Array, [(_, element)]) => structure_type(element).map(DataType::list),
        (Kind::Object, members @ [_, ..]) => {
            let field =
                |&(name, member): &(json::Quoted, &[u8])| Ok(Field::new(text(name), structure_type(member)?));
            struct_type(members.iter().map(field).collect::<Result<_>>()?)
        }
        _ => bail!(
            Binding,
            "a JSON structure is the name of a type, an array of one structure, or an object of structures"
        ),
    }
}

pub fn enum_type(labels: Vec<String>) -> Result<DataType> {
    let mut seen = hashbrown::HashSet::new();
    match labels.iter().find(|label| !seen.insert(*label)) {
        Some(label) => bail!(Binding, "an ENUM cannot have the label '{label}' twice"),
        None if labels.len() > MAX_LABELS => {
            bail!(Limit, "an ENUM has more than the limit of {MAX_LABELS} labels")
        }
        None => Ok(DataType::Enum(labels.clone().into())),
    }
}

fn struct_type(fields: Vec<Field>) -> Result<DataType> {
    let mut names = hashbrown::HashSet::new();
    match fields.iter().find(|field| !names.insert(field.name.to_ascii_lowercase())) {
        Some(field) => bail!(Binding, "a struct cannot have two fields named \"{}\"", field.name),
        None => Ok(DataType::Struct(fields.into())),
    }
}

fn scalar_type(name: &str, arguments: &[u64]) -> Result<DataType> {
    let most = u64::from(DataType::MAX_DECIMAL_PRECISION);
    let plain = PLAIN_TYPES.iter().find(|(plain, _)| *plain == name).map(|(_, data_type)| data_type.clone());
    Ok(match (name, arguments, plain) {
        (_, [], Some(data_type)) => data_type,
        ("decimal", &[precision], _) => return scalar_type(name, &[precision, 0]),
        ("decimal", &[precision, scale], _) if (1..=most).contains(&precision) && scale <= precision => {
            DataType::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        ("decimal", ..) => {
            bail!(Binding, "a DECIMAL has 1 to {most} digits, and a scale no greater than that")
        }
        // As in DuckDB, the length is only a remark.
        ("varchar", [_], _) => DataType::Varchar,
        ("float", [1..=24], _) => DataType::Float,
        ("float", [25..=53], _) => DataType::Double,
        ("timestamp", [4..=6], _) => DataType::Timestamp,
        ("timestamp", [7..=9], _) => DataType::TimestampNs,
        ("timestamp", [0..=3], _) => return Err(unsupported("a TIMESTAMP of seconds or milliseconds")),
        (_, _, Some(data_type)) => bail!(Binding, "the type {data_type} does not take these arguments"),
        _ if is_among(name, OTHER_TYPES) => {
            return Err(unsupported(&format!("the type {}", name.to_ascii_uppercase())));
        }
        _ => {
            let error = error!(Binding, "type \"{name}\" does not exist");
            return Err(with_suggestion(error, name, &PLAIN_TYPES.map(|(name, _)| name)));
        }
    })
}
