//! Runs the two MCP servers, which offer the coordination commands as tools. `acc-mcp` is for
//! clients without hooks, and `acc-claude-channel` is the server of the channel route.
//!
//! A server's session comes only from its environment or its parent process, never from what a client says
//! about itself. No store is opened before the first call, so a client can always list the tools.

mod batches;
mod role;
mod stdio;
mod tools;

use std::borrow::Cow;
use std::ffi::OsString;
use std::future::ready;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use acc_core::{Error, Result, escape};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
    ReadResourceRequestParams, ReadResourceResponse, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::oneshot;

use self::role::Role;
use self::stdio::Stdio;
use self::tools::Tool;
use crate::context::Context;
use crate::managed;
use crate::printer::{Printer, Report};

const VERSIONS: &[ProtocolVersion] = &[
    ProtocolVersion::V_2024_11_05,
    ProtocolVersion::V_2025_03_26,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2026_07_28,
];

/// Each waiting call takes a thread and a watch on the store.
const MAX_WAITS: usize = 32;

pub(crate) fn run(arguments: &[OsString], context: Result<Context>) -> ExitCode {
    let hint = "set `ACC_MCP_PARTICIPANT` and `ACC_MCP_WORKSPACE` instead";
    let role = Ok(Role::Standalone(Mutex::default()));
    Printer::Text.finish(serve(arguments, hint, context, role))
}

pub(crate) fn run_channel(arguments: &[OsString], context: Result<Context>) -> ExitCode {
    let hint = "Claude Code starts it; see `acc help install`";
    Printer::Text.finish(serve(arguments, hint, context, Role::channel()))
}

/// Answers requests until the client closes standard input.
fn serve(
    arguments: &[OsString],
    usage_hint: &str,
    context: Result<Context>,
    role: Result<Role>,
) -> Result<Report> {
    if !arguments.is_empty() {
        return Err(Error::usage("this server takes no arguments").hint(usage_hint));
    }
    let (context, role) = (Arc::new(context?), Arc::new(role?));
    managed::admit(&context)?;
    let server = Server {
        context,
        role,
        waits: Arc::default(),
    };
    let transport = Stdio::open(server.get_info().server_info);
    let mut executor = tokio::runtime::Builder::new_current_thread();
    executor.enable_time().build()?.block_on(async {
        // Errors from starting or running the server are ignored, since they mean that the client has left.
        if let Ok(running) = server.serve(transport).await {
            drop(running.waiting().await);
        }
    });
    Ok(Report::new((), ""))
}

#[derive(Clone)]
struct Server {
    context: Arc<Context>,
    role: Arc<Role>,
    /// This counts the calls that have a thread of their own.
    waits: Arc<AtomicUsize>,
}

impl Server {
    fn tools(&self) -> impl Iterator<Item = Tool> {
        let tools = tools::all().into_iter();
        tools.filter(|tool| self.role.offers(tool.name))
    }

    /// Runs a tool call on the server's main thread, so that calls run in the order they were sent. Only a
    /// call that may wait for a message gets its own thread, so that it does not delay later ones.
    fn start_call(
        &self,
        tool: Tool,
        arguments: JsonObject,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> oneshot::Receiver<Result<Value>> {
        log::debug!("calling the tool `{}`", tool.name);
        let may_wait = tools::may_wait(&arguments);
        let ((sender, receiver), server) = (oneshot::channel(), self.clone());
        if may_wait && self.waits.load(Ordering::Relaxed) >= MAX_WAITS {
            let error = Error::conflict(format!("{MAX_WAITS} calls are waiting already"));
            drop(sender.send(Err(error.hint("cancel one, or leave out `waitSeconds`"))));
            return receiver;
        }
        let work = move || {
            let result = (tool.call)(
                arguments,
                &server.role,
                &server.context.host(),
                &is_cancelled,
            );
            // If the client has cancelled the call, nobody is left to receive its result.
            drop(sender.send(result));
        };
        if may_wait {
            let waits = self.waits.clone();
            waits.fetch_add(1, Ordering::Relaxed);
            std::thread::spawn(move || {
                work();
                waits.fetch_sub(1, Ordering::Relaxed);
            });
        } else {
            work();
        }
        receiver
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let name = Implementation::new("agents-can-communicate", managed::version(&self.context));
        self.role.config().with_server_info(name)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        VERSIONS.into()
    }

    fn on_initialized(
        &self,
        _: NotificationContext<RoleServer>,
    ) -> impl Future<Output = ()> + Send + '_ {
        self.role.forward_wakes(&self.context);
        ready(())
    }

    fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListToolsResult, ErrorData>> + Send + '_ {
        let described = self.tools().map(|tool| tool.describe()).collect();
        ready(Ok(ListToolsResult::with_all_items(described)))
    }

    fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send + '_ {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        let tool = self.tools().find(|tool| tool.name == name);
        let token = context.ct;
        let started =
            tool.map(|tool| self.start_call(tool, arguments, move || token.is_cancelled()));
        async move {
            let Some(receiver) = started else {
                let cause = format!("there is no tool `{name}`");
                return Err(ErrorData::invalid_params(cause, None));
            };
            let result = receiver.await.expect("every call sends its result");
            Ok(tool_result(&name, result).into())
        }
    }

    fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListResourcesResult, ErrorData>> + Send + '_ {
        ready(Ok(ListResourcesResult::with_all_items(tools::resources())))
    }

    fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ReadResourceResponse, ErrorData>> + Send + '_ {
        let contents = tools::read_resource(&request.uri, &self.role, &self.context.host());
        ready(contents.map(Into::into))
    }
}

fn tool_result(name: &str, result: Result<Value>) -> CallToolResult {
    match result {
        Ok(data) => {
            let text = ContentBlock::text(escape::json(&format!("{data:#}")));
            let mut result = CallToolResult::success(vec![text]);
            result.structured_content = Some(data);
            result
        }
        Err(error) => {
            let text = format!("{name}: {}", error.sentence());
            CallToolResult::error(vec![ContentBlock::text(text)])
        }
    }
}
