//! This module reads the tool calls that a payload reports.

use std::path::Path;

use acc_core::hooks::{Tool, ToolCall};

use super::Dialect;
use super::fields::{DecodeError, Fields};
use super::tools::ToolInput;

impl Dialect {
    /// Reads the tool call that is about to run.
    pub(super) fn read_call(&self, fields: &Fields, cwd: &Path) -> Result<ToolCall, DecodeError> {
        Ok(ToolCall {
            id: fields.text(self.names.tool_call_id),
            tool: self.read_tool(fields, cwd)?,
        })
    }

    /// Reads the tool calls that have ended. Whatever is wrong with one was reported before it ran.
    pub(super) fn read_ended_calls(&self, fields: &Fields, cwd: &Path) -> Vec<ToolCall> {
        let names = &self.names;
        let wanted = [names.tool, names.tool_input, names.tool_call_id];
        let batch = fields.list(names.tool_calls, &wanted);
        let mut calls = Vec::new();
        for fields in batch.as_deref().unwrap_or(std::slice::from_ref(fields)) {
            let id = fields.text(names.tool_call_id);
            match self.read_tool(fields, cwd) {
                Ok(tool) => calls.push(ToolCall { id, tool }),
                // The id alone still shows that the call is over.
                Err(_) if id.is_some() => calls.push(ToolCall {
                    id,
                    tool: Tool::Other,
                }),
                Err(error) => log::debug!("a call that has ended is left out: {error}"),
            }
        }
        calls
    }

    /// Returns the dialect's own copy of a tool's name, if that tool can write.
    pub(super) fn known_tool(&self, name: &str) -> Option<&'static str> {
        match self.find_tool(name) {
            Some((known, _)) => Some(known),
            None => self.mcp_naming?.file_tool(name),
        }
    }

    pub(super) fn find_tool(&self, name: &str) -> Option<(&'static str, ToolInput)> {
        self.tools.iter().copied().find(|(known, _)| *known == name)
    }

    fn read_tool(&self, fields: &Fields, cwd: &Path) -> Result<Tool, DecodeError> {
        let name = fields.required(self.names.tool)?;
        let can_write = self.known_tool(&name).is_some();
        log::debug!("the tool is {name:?}; it can write: {can_write}");
        let object = self.names.tool_input;
        if let Some((_, input)) = self.find_tool(&name) {
            return input.read(fields, object, cwd);
        }
        if let Some(naming) = self.mcp_naming
            && let Some(tool) = naming.file_tool(&name)
        {
            return Ok(naming
                .read(tool, fields, object, cwd)
                .unwrap_or(Tool::Other));
        }
        Ok(Tool::Other)
    }
}
