//! CSV and TSV files.
//!
//! Opening a file reads its first lines to find the table (`layout`, `trial`, `header`) and to
//! guess its types (`survey`, `evidence`). A `scan` then finds field boundaries (`tokenizer`, `rows`) and
//! converts the columns that it was asked for (`convert`). `crate::guess` tells how guesses are confirmed or revised.

mod column;
mod convert;
pub(crate) mod dates;
mod dialect;
mod estimate;
mod evidence;
mod header;
mod layout;
pub(crate) mod numbers;
mod options;
mod rejected;
mod rows;
mod scan;
mod sniff;
mod source;
mod survey;
mod tokenizer;
mod trial;

use std::sync::Arc;

use dunlin_expr::io::File;
use dunlin_expr::source::Source;
use dunlin_vector::{Pool, Result, TypedValue};

pub(crate) use self::dialect::UNUSED;
pub use self::sniff::sniff;
pub(crate) use self::source::CsvSource;
use crate::argument::TypeParser;

/// Opens a file with the options of `read_csv`.
pub async fn open(
    file: File,
    options: &[(String, TypedValue)],
    parse_type: TypeParser,
    pool: &Pool,
) -> Result<Arc<dyn Source>> {
    let (input, stream) =
        survey::Input::open(file, options::Options::parse(options, parse_type)?, pool).await?;
    let mut survey = survey::Survey::take(&input, stream, input.table.options.sample_rows).await?;
    if input.table.options.ignore_errors {
        rejected::list(&input, &mut survey).await?;
    }
    Ok(CsvSource::new(Arc::new(input), Arc::new(survey), false))
}
