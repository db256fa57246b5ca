//! What is particular to a JSON file as a source of rows.

use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_expr::source::Scan;
use dunlin_vector::{DataType, Field, Result};

use super::scan::JsonScan;
use super::shape::{Object, Shape};
use super::survey::{Input, Survey};
use crate::guess::{Findings, TextFile, TextSource};

pub(crate) type JsonSource = TextSource<Input>;

impl JsonSource {
    /// The keys that are columns, or `None` if each record is the one column's value.
    pub fn columns(&self) -> Option<&Object> {
        columns(&self.input, &self.survey)
    }

    pub fn shape(&self, column: usize) -> &Shape {
        self.columns().map_or(&self.survey.shape, |object| &object.shapes[column])
    }
}

fn columns<'a>(input: &Input, survey: &'a Survey) -> Option<&'a Object> {
    match &survey.shape {
        Shape::Object(object) if !object.keys.is_empty() && input.options.records != Some(false) => {
            Some(object)
        }
        _ => None,
    }
}

impl TextFile for Input {
    type Survey = Survey;

    fn name(&self) -> &str {
        self.file.name()
    }

    fn survey_all(&self) -> BoxFuture<'_, Result<Survey>> {
        Box::pin(async { Survey::take(self, self.stream(&self.file).await?, u64::MAX).await })
    }

    fn findings(&self, survey: &Survey) -> Findings {
        let fields = match columns(self, survey) {
            Some(object) => object.fields(Shape::data_type),
            None => {
                let name = self.options.columns.as_ref().map_or("json", |columns| &columns[0].name);
                vec![Field::new(name, survey.shape.data_type())]
            }
        };
        let is_complete = survey.splits.is_some();
        let are_confirmed = vec![is_complete; fields.len()];
        Findings { fields, are_confirmed, rows: survey.rows, is_complete, rejects: survey.rejects.clone() }
    }

    fn scan(source: Arc<JsonSource>, columns: &[usize]) -> Arc<dyn Scan> {
        Arc::new(JsonScan::new(source, columns))
    }

    fn seen_type(source: &JsonSource, column: usize) -> DataType {
        source.shape(column).seen_type()
    }
}
