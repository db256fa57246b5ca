//! The Arrow IPC stream format: a schema message, a message per batch, and [`END_OF_STREAM`].

use arrow_ipc::convert::IpcSchemaEncoder;
use arrow_ipc::{
    Block, Footer, FooterArgs, Message, MessageArgs, MessageHeader, MetadataVersion, RecordBatch,
    RecordBatchArgs,
};
use arrow_schema::Schema;
use dunlin_vector::{Batch, Field, Result};
use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset};

use super::layout::Body;
use super::types::export_fields;

const CONTINUATION: [u8; 4] = [0xff; 4];
pub const FILE_MAGIC: &[u8; 6] = b"ARROW1";
pub const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

/// Writes messages that are uncompressed, have no dictionaries and are a multiple of 8 bytes long.
pub struct Encoder {
    fields: Vec<Field>,
    metadata: FlatBufferBuilder<'static>,
    body: Body,
}

impl Encoder {
    pub fn new(fields: &[Field]) -> Self {
        Self {
            fields: fields.to_vec(),
            metadata: FlatBufferBuilder::with_capacity(512),
            body: Body::default(),
        }
    }

    /// Appends the schema message to `output`.
    pub fn schema(&mut self, output: &mut Vec<u8>) {
        self.body.clear();
        let schema = Schema::new(export_fields(&self.fields));
        let header = IpcSchemaEncoder::new().schema_to_fb_offset(&mut self.metadata, &schema);
        self.write_message(MessageHeader::Schema, header.as_union_value(), output);
    }

    /// Appends one record batch message to `output`.
    pub fn encode(&mut self, batch: &Batch, output: &mut Vec<u8>) -> Result<()> {
        self.body.clear();
        for (column, field) in batch.columns.iter().zip(&self.fields) {
            self.body.push(&column.flat(), &field.data_type)?;
        }
        let arguments = RecordBatchArgs {
            length: batch.len as i64,
            nodes: Some(self.metadata.create_vector(&self.body.nodes)),
            buffers: Some(self.metadata.create_vector(&self.body.buffers)),
            ..Default::default()
        };
        let header = RecordBatch::create(&mut self.metadata, &arguments);
        self.write_message(MessageHeader::RecordBatch, header.as_union_value(), output);
        Ok(())
    }

    /// Appends what follows the stream in a file that has its batches at `places`.
    pub fn footer(mut self, places: &[Block], output: &mut Vec<u8>) {
        let schema = Schema::new(export_fields(&self.fields));
        let arguments = FooterArgs {
            version: MetadataVersion::V5,
            schema: Some(IpcSchemaEncoder::new().schema_to_fb_offset(&mut self.metadata, &schema)),
            dictionaries: Some(self.metadata.create_vector::<Block>(&[])),
            recordBatches: Some(self.metadata.create_vector(places)),
            custom_metadata: None,
        };
        let footer = Footer::create(&mut self.metadata, &arguments);
        self.metadata.finish(footer, None);
        let footer = self.metadata.finished_data();
        output.extend([footer, &(footer.len() as u32).to_le_bytes(), FILE_MAGIC].concat());
    }

    fn write_message(
        &mut self,
        kind: MessageHeader,
        header: WIPOffset<UnionWIPOffset>,
        output: &mut Vec<u8>,
    ) {
        let arguments = MessageArgs {
            version: MetadataVersion::V5,
            header_type: kind,
            header: Some(header),
            bodyLength: self.body.bytes.len() as i64,
            custom_metadata: None,
        };
        let message = Message::create(&mut self.metadata, &arguments);
        self.metadata.finish(message, None);

        let metadata = self.metadata.finished_data();
        let padded = metadata.len().next_multiple_of(8);
        output.reserve(8 + padded + self.body.bytes.len());
        output.extend_from_slice(&CONTINUATION);
        output.extend_from_slice(&(padded as u32).to_le_bytes());
        output.extend_from_slice(metadata);
        output.resize(output.len() + padded - metadata.len(), 0);
        output.extend_from_slice(&self.body.bytes);
        self.metadata.reset();
    }
}
