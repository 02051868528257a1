//! What the two MCP servers share: the protocol's handlers and the life of the process.

use std::borrow::Cow;
use std::ffi::OsString;
use std::future::ready;
use std::process::ExitCode;

use acc_core::Error;
use acc_core::escape;
use acc_core::id::Credentials;
use acc_core::{Coordinator, Host};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
    ReadResourceRequestParams, ReadResourceResponse, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::stdio::Stdio;
use super::{resources, tools};
use crate::context::Context;
use crate::managed;
use crate::printer::{Printer, Report};

const VERSIONS: &[ProtocolVersion] = &[
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
    ProtocolVersion::V_2026_07_28,
];

/// What tells one server from the other.
pub(super) trait Service: Send + Sync + 'static {
    /// Adds its capabilities and instructions.
    fn describe(&self, config: ServerConfig) -> ServerConfig;

    fn offers(&self, tool: &str) -> bool;

    /// Makes a call as the session that this server stands for.
    fn as_owner<T>(
        &self,
        host: &Host<'_>,
        call: impl Fn(&mut Coordinator<'_>, &Credentials) -> acc_core::Result<T>,
    ) -> Result<T, Error>;

    /// The client has finished its handshake.
    fn start(&self, _context: &Context) {}
}

pub(super) struct Server<S> {
    context: Context,
    service: S,
}

/// Serves until the client closes standard input.
pub(super) fn run<S: Service>(
    arguments: &[OsString],
    usage_hint: &str,
    context: Result<Context, Error>,
    make: impl FnOnce(Context) -> Result<Server<S>, Error>,
) -> ExitCode {
    let serve = || {
        if !arguments.is_empty() {
            return Err(Error::usage("this server takes no arguments").hint(usage_hint));
        }
        let context = context?;
        managed::admit(&context)?;
        let server = make(context)?;
        let transport = Stdio::open(server.get_info().server_info);
        let executor = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build();
        executor
            .map_err(|error| Error::caused_by(&error))?
            .block_on(async {
                // A client that leaves before or during its handshake has simply left.
                if let Ok(running) = server.serve(transport).await {
                    drop(running.waiting().await);
                }
            });
        Ok(Report::new((), ""))
    };
    Printer::Text.finish(serve())
}

impl<S> Server<S> {
    pub(super) fn new(context: Context, service: S) -> Self {
        Self { context, service }
    }
}

/// Calls are made on the executor's one thread and never wait for it, so they run in the order sent.
impl<S: Service> ServerHandler for Server<S> {
    fn get_info(&self) -> ServerConfig {
        let name = Implementation::new("agents-can-communicate", managed::version(&self.context));
        self.service
            .describe(ServerConfig::default().with_server_info(name))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        VERSIONS.into()
    }

    fn on_initialized(
        &self,
        _: NotificationContext<RoleServer>,
    ) -> impl Future<Output = ()> + Send + '_ {
        self.service.start(&self.context);
        ready(())
    }

    fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListToolsResult, ErrorData>> + Send + '_ {
        let offered = tools::all::<S>()
            .into_iter()
            .filter(|tool| self.service.offers(tool.name));
        ready(Ok(ListToolsResult::with_all_items(
            offered.map(|tool| tool.describe()).collect(),
        )))
    }

    fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send + '_ {
        let name = &request.name;
        let Some(tool) = tools::all()
            .into_iter()
            .find(|tool| tool.name == name && self.service.offers(name))
        else {
            return ready(Err(ErrorData::invalid_params(
                format!("there is no tool `{name}`"),
                None,
            )));
        };
        let result = match tool.call(
            &self.service,
            &self.context.host(),
            request.arguments.unwrap_or_default(),
        ) {
            Ok(data) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(escape::json(
                    &format!("{data:#}"),
                ))]);
                result.structured_content = Some(data);
                result
            }
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(format!(
                "{name}: {}",
                failure.sentence()
            ))]),
        };
        ready(Ok(result.into()))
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
        ready(resources::read(&request.uri, &self.service, &self.context.host()).map(Into::into))
    }
}
