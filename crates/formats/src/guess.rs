//! A CSV or JSON file as a source of rows, and what has been confirmed about it.
//!
//! Types from a sample and the places where morsels start are guesses, which a scan checks as it reads.
//! Whatever it finds amiss, the remedy is the same: the source is revised into one that surveys the whole
//! file in order, and that into one that guesses nothing. So a file costs at most two reruns, and no
//! conclusion is ever drawn from text that may have been split in the wrong place.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use dunlin_expr::io::BoxFuture;
use dunlin_expr::source::{Estimate, Opening, Scan, Source};
use dunlin_vector::{DataType, Error, Field, Result, error};

use crate::csv::CsvSource;
use crate::json::JsonSource;
use crate::rejects::Rejects;

/// An option that SQL never needs to give: a column in which no text is taken for a number or a date.
pub const AS_TEXT: &str = "as text";

/// What the rest of the engine may ask of either format.
pub trait Guessed: Source {
    /// Whether reading the whole file could not change its columns.
    fn is_certain(&self) -> bool;

    /// A column's type, with `Null` wherever no value has been seen and an empty struct for empty objects.
    fn seen_type(&self, column: usize) -> DataType;

    /// The rows left out, if that was asked for.
    fn rejects(&self) -> Option<Arc<Rejects>>;
}

pub fn guessed(source: &dyn Source) -> Option<&dyn Guessed> {
    let source: &dyn Any = source;
    let csv = source.downcast_ref::<CsvSource>().map(|csv| csv as &dyn Guessed);
    csv.or_else(|| source.downcast_ref::<JsonSource>().map(|json| json as _))
}

/// An opened file of one format.
pub(crate) trait TextFile: Send + Sync + Sized + 'static {
    /// What reading some or all of it in order has shown.
    type Survey: Send + Sync;

    fn name(&self) -> &str;

    fn survey_all(&self) -> BoxFuture<'_, Result<Self::Survey>>;

    fn findings(&self, survey: &Self::Survey) -> Findings;

    fn scan(source: Arc<TextSource<Self>>, columns: &[usize]) -> Arc<dyn Scan>;

    /// See [`Guessed::seen_type`].
    fn seen_type(source: &TextSource<Self>, column: usize) -> DataType;

    fn estimate(&self, _survey: &Self::Survey, _column: usize) -> Option<Estimate> {
        None
    }
}

pub(crate) struct Findings {
    pub fields: Vec<Field>,
    /// For each column, whether every value is known to fit.
    pub are_confirmed: Vec<bool>,
    /// Exact if the survey `is_complete`.
    pub rows: f64,
    pub is_complete: bool,
    pub rejects: Option<Arc<Rejects>>,
}

pub(crate) struct TextSource<F: TextFile> {
    pub input: Arc<F>,
    pub survey: Arc<F::Survey>,
    findings: Findings,
    estimates: Vec<OnceLock<Estimate>>,
    /// The guesses are known to be wrong, so a scan only surveys.
    is_disproved: bool,
    confirmed: Mutex<Confirmed>,
    revised: OnceLock<Arc<Self>>,
}

struct Confirmed {
    /// Known once every row has been seen to be well formed, and every morsel to start where it was guessed to.
    rows: Option<u64>,
    /// How many morsels a stream is cut into, once one has been read to its end.
    stream_morsels: Option<usize>,
    columns: Vec<bool>,
}

/// What is still open when a scan starts.
pub(crate) struct Checks {
    /// Those of the scan's columns, by position, whose every value must be checked.
    pub unconfirmed: Vec<usize>,
    pub is_tentative: bool,
    pub stream_morsels: Option<usize>,
}

impl<F: TextFile> TextSource<F> {
    pub fn new(input: Arc<F>, survey: Arc<F::Survey>, is_disproved: bool) -> Arc<Self> {
        let findings = input.findings(&survey);
        let confirmed = Mutex::new(Confirmed {
            rows: findings.is_complete.then_some(findings.rows as u64),
            stream_morsels: None,
            columns: findings.are_confirmed.clone(),
        });
        let estimates = findings.fields.iter().map(|_| OnceLock::new()).collect();
        Arc::new(Self {
            input,
            survey,
            findings,
            estimates,
            is_disproved,
            confirmed,
            revised: OnceLock::new(),
        })
    }

    pub fn checks(&self, columns: &[usize]) -> Checks {
        let confirmed = self.confirmed.lock().unwrap();
        let unconfirmed: Vec<_> =
            (0..columns.len()).filter(|&index| !confirmed.columns[columns[index]]).collect();
        let is_tentative = confirmed.rows.is_none() || !unconfirmed.is_empty();
        Checks { unconfirmed, is_tentative, stream_morsels: confirmed.stream_morsels }
    }

    /// A scan of `columns` has reached the end, and found nothing amiss.
    pub fn confirm(&self, rows: u64, columns: &[usize]) {
        let mut confirmed = self.confirmed.lock().unwrap();
        confirmed.rows = Some(rows);
        columns.iter().for_each(|&column| confirmed.columns[column] = true);
    }

    pub fn note_stream_morsels(&self, count: usize) {
        self.confirmed.lock().unwrap().stream_morsels = Some(count);
    }

    /// Gives up the guesses, and returns the error that has the statement bound again.
    pub fn disprove(&self) -> Error {
        self.revised.get_or_init(|| Self::new(self.input.clone(), self.survey.clone(), true));
        error!(Rebind, "{} differs from its first rows", self.name())
    }
}

impl<F: TextFile> Source for TextSource<F> {
    fn name(&self) -> &str {
        self.input.name()
    }

    fn fields(&self) -> &[Field] {
        &self.findings.fields
    }

    fn estimated_rows(&self) -> f64 {
        self.confirmed.lock().unwrap().rows.map_or(self.findings.rows, |rows| rows as f64)
    }

    fn estimate(&self, column: usize) -> Estimate {
        self.estimates[column]
            .get_or_init(|| self.input.estimate(&self.survey, column).unwrap_or_default())
            .clone()
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Arc<dyn Scan>> {
        Ok(if self.is_disproved { Arc::new(SurveyScan(self)) } else { F::scan(self, columns) })
    }

    fn revised(&self) -> Option<Arc<dyn Source>> {
        let revised = self.revised.get()?;
        Some(revised.revised().unwrap_or_else(|| revised.clone()))
    }
}

impl<F: TextFile> Guessed for TextSource<F> {
    fn is_certain(&self) -> bool {
        let confirmed = self.confirmed.lock().unwrap();
        self.findings.is_complete || (confirmed.rows.is_some() && !confirmed.columns.contains(&false))
    }

    fn seen_type(&self, column: usize) -> DataType {
        F::seen_type(self, column)
    }

    fn rejects(&self) -> Option<Arc<Rejects>> {
        self.findings.rejects.clone()
    }
}

/// The scan of a file whose guesses are known to be wrong. It gives no rows: its one morsel surveys the file.
struct SurveyScan<F: TextFile>(Arc<TextSource<F>>);

impl<F: TextFile> Scan for SurveyScan<F> {
    fn morsel_count(&self) -> Option<usize> {
        Some(1)
    }

    fn open(self: Arc<Self>, _: usize) -> Opening {
        Box::pin(async move {
            let source = &self.0;
            if source.revised.get().is_none() {
                let survey = Arc::new(source.input.survey_all().await?);
                source.revised.get_or_init(|| TextSource::new(source.input.clone(), survey, false));
            }
            Err(source.disprove())
        })
    }

    fn is_tentative(&self) -> bool {
        true
    }
}
