//! Answers MCP requests until the client closes standard input. Both servers use this.

use std::borrow::Cow;
use std::ffi::OsString;
use std::future::ready;
use std::process::ExitCode;
use std::sync::Arc;

use acc_core::{Error, Result, escape};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
    ReadResourceRequestParams, ReadResourceResponse, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::oneshot;

use super::role::{Role, call_as};
use super::stdio::Stdio;
use super::tools::{Tool, ToolCall};
use super::{resources, tools};
use crate::context::Context;
use crate::managed;
use crate::printer::{Printer, Report};

const VERSIONS: &[ProtocolVersion] = &[
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2026_07_28,
];

/// Runs a server. It takes no `arguments`, and `usage_hint` says what to do instead of giving any.
pub(super) fn run(
    arguments: &[OsString],
    usage_hint: &str,
    context: Result<Context>,
    role: Result<impl Role>,
) -> ExitCode {
    let served = if arguments.is_empty() {
        context.and_then(|context| serve(context, Arc::new(role?)))
    } else {
        Err(Error::usage("this server takes no arguments").hint(usage_hint))
    };
    Printer::Text.finish(served.map(|()| Report::new((), "")))
}

fn serve(context: Context, role: Arc<dyn Role>) -> Result<()> {
    managed::admit(&context)?;
    let server = Server {
        context: Arc::new(context),
        role,
    };
    let transport = Stdio::open(server.get_info().server_info);
    let executor = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    executor.block_on(async {
        // Neither error is ours to report: the client has simply left.
        match server.serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(_) => log::debug!("the client left before the end of its handshake"),
        }
    });
    Ok(())
}

#[derive(Clone)]
struct Server {
    context: Arc<Context>,
    role: Arc<dyn Role>,
}

impl Server {
    fn tools(&self) -> impl Iterator<Item = Tool> {
        tools::all()
            .into_iter()
            .filter(|tool| self.role.offers(tool.name))
    }

    /// Makes a call on the executor's one thread, so that calls run in the order in which they were
    /// sent. Only a call that may wait gets a thread of its own, lest it hold up those behind it.
    fn start_call(&self, call: ToolCall, may_wait: bool) -> oneshot::Receiver<Result<Value>> {
        let ((sender, receiver), server) = (oneshot::channel(), self.clone());
        // If the client has cancelled the call, nobody is left to receive its result.
        let work = move || drop(sender.send(call_as(&*server.role, &server.context.host(), call)));
        if may_wait {
            std::thread::spawn(work);
        } else {
            work();
        }
        receiver
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let name = Implementation::new("agents-can-communicate", managed::version(&self.context));
        self.role
            .describe(ServerConfig::default().with_server_info(name))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        VERSIONS.into()
    }

    fn on_initialized(
        &self,
        _: NotificationContext<RoleServer>,
    ) -> impl Future<Output = ()> + Send + '_ {
        self.role.start(&self.context);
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
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send + '_ {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        let may_wait = arguments.contains_key("waitSeconds");
        let started = self.tools().find(|tool| tool.name == name).map(|tool| {
            log::debug!("calling the tool `{}`", tool.name);
            Ok(self.start_call(tool.parse(arguments)?, may_wait))
        });
        async move {
            let result = match started {
                None => {
                    return Err(ErrorData::invalid_params(
                        format!("there is no tool `{name}`"),
                        None,
                    ));
                }
                Some(Err(error)) => Err(error),
                Some(Ok(receiver)) => receiver.await.expect("every call sends its result"),
            };
            Ok(tool_result(&name, result).into())
        }
    }

    fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListResourcesResult, ErrorData>> + Send + '_ {
        ready(Ok(ListResourcesResult::with_all_items(resources::list())))
    }

    fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ReadResourceResponse, ErrorData>> + Send + '_ {
        let contents = resources::read(&request.uri, &*self.role, &self.context.host());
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
