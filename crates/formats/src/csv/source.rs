//! What is particular to a CSV file as a source of rows.

use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_expr::source::{Estimate, Scan};
use dunlin_vector::{DataType, Field, Result};

use super::column::Column;
use super::estimate::estimate;
use super::scan::CsvScan;
use super::survey::{Input, Survey};
use crate::guess::{Findings, TextFile, TextSource};

pub(crate) type CsvSource = TextSource<Input>;

impl TextFile for Input {
    type Survey = Survey;

    fn name(&self) -> &str {
        &self.table.name
    }

    fn survey_all(&self) -> BoxFuture<'_, Result<Survey>> {
        Box::pin(async { Survey::take(self, self.stream(&self.file).await?, u64::MAX).await })
    }

    fn findings(&self, survey: &Survey) -> Findings {
        let is_complete = survey.splits.is_some();
        let field = |(name, column): (&String, &Column)| Field::new(name, column.data_type.clone());
        let is_confirmed =
            |column: &Column| column.data_type == DataType::Varchar || (is_complete && !column.declared);
        Findings {
            fields: self.names.iter().zip(&survey.columns).map(field).collect(),
            are_confirmed: survey.columns.iter().map(is_confirmed).collect(),
            rows: survey.rows,
            is_complete,
            rejects: survey.rejects.clone(),
        }
    }

    fn scan(source: Arc<CsvSource>, columns: &[usize]) -> Arc<dyn Scan> {
        Arc::new(CsvScan::new(source, columns))
    }

    fn seen_type(CsvSource { survey, .. }: &CsvSource, column: usize) -> DataType {
        if survey.is_void[column] { DataType::Null } else { survey.columns[column].data_type.clone() }
    }

    fn estimate(&self, survey: &Survey, column: usize) -> Option<Estimate> {
        estimate(&self.table, &*survey.sample.pin()?, column, &survey.columns[column], survey.rows)
    }
}
