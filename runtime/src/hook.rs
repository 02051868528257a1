//! Runs `acc-hook <adapter id>`, which reads one payload from a client and prints at most one reply.
//!
//! After any error, panic, crash or timeout it exits 0, because another exit code could make the client
//! block the tool or discard the user's prompt. It records the failure, and may reply with a notice.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::io::{self, Read};
use std::process::ExitCode;
use std::time::Duration;

use acc_adapters::{Adapter, DecodedHook, Dialect, MAX_PAYLOAD_BYTES, protocol};
use acc_core::failure::{Cause, Fault};
use acc_core::hooks::{Client, FollowUp, Hook, HookCall, HookEvent, HookRun, Origin, Reply};
use acc_core::{Error, FailureRecord, Host, RealWorld};
use acc_launcher::Admission;
use acc_platform::Deadline;
use acc_platform::signals::{self, Failure};
use acc_platform::test_seams::{checkpoint, lengthen_in_tests};

use crate::acc_line::{AccLine, refusal_of_subagent};
use crate::approval::approves;
use crate::context::Context;
use crate::printer::Printer;
use crate::retry::{self, Retry};
use crate::waiter;
use crate::{managed, probation};

/// A hook gives up after this long. The launcher may first wait two seconds for an activation, and
/// [`REPORT_TIMEOUT`] may follow, so a client never waits as long as five seconds in all.
const HOOK_TIMEOUT: Duration = Duration::from_millis(2500);
/// Waits for a store end earlier, which leaves time to say which store it was.
const STORE_TIMEOUT: Duration = Duration::from_millis(2300);
const REPORT_TIMEOUT: Duration = Duration::from_millis(400);
/// The client may show this to a model, so it is a fixed text that cannot quote a prompt or a file.
const UNAVAILABLE: &str = "acc: coordination unavailable; `acc doctor` says why\n";

const FOR_HIDDEN_WRITE: &str = "ACC: repeat this call with the path as its first argument, before the \
    content. Hooks see only the start of so large an input, and must check the path against peers' work.";

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Error>) -> ExitCode {
    let first = arguments.first().and_then(|first| first.to_str());
    if let Some(failure) = first.and_then(Failure::from_argument) {
        signals::exit_successfully_on_failure(lengthen_in_tests("report", REPORT_TIMEOUT), "");
        if let Ok(context) = context {
            report(failure, arguments, &context);
        }
        return ExitCode::SUCCESS;
    }
    // Exiting at any moment is safe, because the next process to open the store rolls back an
    // unfinished transaction.
    signals::exit_successfully_on_failure(lengthen_in_tests("hook", HOOK_TIMEOUT), UNAVAILABLE);
    let deadline = Deadline::after(STORE_TIMEOUT);
    let adapter = first.and_then(acc_adapters::find);
    let mut origin = Origin::default();
    origin.name.client = String::from(adapter.map_or("unknown", |it| it.profile.id));
    restart_on_failure(&origin);

    // This starts any update that is due, so a release that cannot read its payloads still gets its fix.
    let context = context.map(|context| (managed::admit(&context), context));

    // The input is read before any failure ends the hook. If the hook exited first, the client's write
    // would fail, and it might show that as an error.
    let mut payload = Vec::with_capacity(4096);
    let mut input = io::stdin().take(MAX_PAYLOAD_BYTES as u64 + 1);
    let read = input.read_to_end(&mut payload);
    let adapter = adapter.or_else(|| acc_adapters::unlisted(first?, &payload));
    let result = context.and_then(|(admitted, context)| {
        if let Some(adapter) = adapter
            && adapter.speaks_protocol()
            && protocol::is_wait(&payload)
        {
            // A waiter runs until it is killed.
            if let Some(trial) = &context.trial {
                trial.abstain();
            }
            return waiter::wait(adapter, &payload, &context);
        }
        probation::begin_hook(first.unwrap_or_default(), &payload, &context);
        let record = FailureRecord::new(&context.layout.root);
        let mut run = HookRun::begin(record, &RealWorld, deadline);
        run.origin = origin;
        if let Some(adapter) = adapter
            && let Some(dialect) = adapter.dialect()
        {
            // Input that could not be read to its end is recorded as a payload that is not JSON.
            log::debug!("reading the payload gave {read:?}");
            let retry = Retry::from_arguments(arguments);
            return answer(
                adapter,
                dialect,
                &payload,
                retry.as_ref(),
                run,
                admitted,
                &context,
            );
        }
        run.fail(Cause::UnknownClient.into());
        probation::end_hook(&run, &context);
        run.finish();
        Err(Error::usage("unknown adapter"))
    });
    if let Err(error) = result {
        log::debug!("giving up: {}", error.sentence());
        Printer::note(UNAVAILABLE.trim_end());
    }
    ExitCode::SUCCESS
}

fn answer(
    adapter: &Adapter,
    dialect: &Dialect,
    payload: &[u8],
    retry: Option<&Retry>,
    run: HookRun<'_>,
    admitted: Result<(), Error>,
    context: &Context,
) -> Result<(), Error> {
    let decoded = adapter.decode(payload);
    let id = adapter.profile.id;
    let (origin, fault) = dialect.identify(id, payload, &decoded);
    restart_on_failure(&origin);
    let mut run = run;
    run.origin = origin;
    run.hook = decoded.as_ref().ok().map(|call| &call.hook);
    if let Some(fault) = fault {
        run.fail(fault);
    }
    // Only an installed runtime has a launcher through which a hook can be repeated.
    let can_retry = context.generation.is_some()
        && matches!(run.hook, Some(hook) if hook.event == HookEvent::SessionEnd { cleared: false });
    if can_retry && retry.is_none() {
        run.limit_waits(Deadline::after(retry::FIRST_WAIT));
    }
    let client = &|| match retry {
        Some(retry) => retry.client.clone(),
        None => adapter.caller(payload, &context.environment, &|| {
            acc_setup::recorded_version(id, &context.layout)
        }),
    };
    let run = RefCell::new(run);
    let print = |reply: String| {
        let mut run = run.borrow_mut();
        let reply = with_notice(id, reply, run.notice());
        // A second reply would make the first unreadable, and that may be a denial.
        run.origin.shows_notices = false;
        restart_on_failure(&run.origin);
        Printer::verbatim(&reply)
    };
    let result = match &decoded {
        Ok(call) => admitted
            .and_then(|()| {
                coordinate(
                    adapter,
                    call,
                    payload,
                    client,
                    &print,
                    &|line| run.borrow_mut().show(line),
                    context,
                )
            })
            .inspect_err(|error| match context.admission {
                Admission::Open => run.borrow_mut().fail_with(error),
                Admission::Busy => run.borrow_mut().fail(Cause::UpdateRunning.into()),
                _ => run.borrow_mut().fail(Cause::RuntimeUnavailable.into()),
            }),
        Err(error) => Err(Error::caused_by(error)),
    };
    if let Ok(work) = &result
        && let Some(error) = &work.failure
    {
        run.borrow_mut().fail_with(error);
    }
    probation::end_hook(&run.borrow(), context);
    if can_retry
        && let Err(error) = &result
        && let Some(next) = Retry::after(retry, error, client(), context)
    {
        match next.start(id, payload, context) {
            Ok(()) => return Ok(()),
            Err(cause) => log::debug!("cannot repeat the hook: {cause}"),
        }
    }
    let origin = run.borrow().origin.clone();
    let notice = run.into_inner().finish();
    Printer::verbatim(&with_notice(id, String::new(), notice))?;
    let is_start = decoded.is_ok_and(|call| matches!(call.hook.event, HookEvent::SessionStart(_)));
    follow_up(
        &result?,
        origin,
        is_start && acc_setup::is_any_behind(&context.layout),
        context,
    )
}

fn coordinate(
    adapter: &Adapter,
    call: &DecodedHook,
    payload: &[u8],
    client: &dyn Fn() -> Client,
    print: &dyn Fn(String) -> io::Result<()>,
    show: &dyn Fn(&str),
    context: &Context,
) -> Result<FollowUp, Error> {
    checkpoint("answer", &context.layout.root)?;
    if let (Some(line), Some(approval)) = (&call.command_to_approve, adapter.approval_reply) {
        if approves(line, adapter, context) {
            print(format!("{approval}\n"))?;
        }
        return Ok(FollowUp::default());
    }
    let host = context.host();
    let hook = related_hook(adapter, call, client, &host)?;
    let hook_call = HookCall {
        hook: &hook,
        kind: adapter.limits(),
        payload,
        client,
        reply: &|reply| print(adapter.encode(call, reply)),
        show,
        warn: &|warning| Printer::note(&format!("acc: {warning}")),
    };
    let acc_line = AccLine::of(call, adapter.profile.id, context);
    if call.is_subagent
        && let Some(reason) = refusal_of_subagent(acc_line.as_ref(), call, &host, &hook_call)
    {
        (hook_call.reply)(&Reply::Deny(reason.to_owned()))?;
        return Ok(FollowUp::default());
    }
    if call.is_write_hidden && host.has_peers(&hook_call)? {
        (hook_call.reply)(&Reply::Deny(FOR_HIDDEN_WRITE.to_owned()))?;
        return Ok(FollowUp::default());
    }
    let Some(acc_line) = acc_line else {
        return host.hook(&hook_call);
    };
    if adapter.ticket_variable.is_some() {
        return answer_and_leave_ticket(&acc_line, call.is_subagent, &host, &hook_call, context);
    }

    // A client reads one reply, so the changed command goes into whatever else the hook says.
    let has_replied = Cell::new(false);
    let reply_with_command = |reply: Option<&Reply>| {
        has_replied.set(true);
        let mut encoded = reply.map_or(String::new(), |reply| adapter.encode(call, reply));
        if matches!(reply, Some(Reply::Deny(_))) {
            return print(encoded);
        }
        let command = acc_line.rewrite(&host, &hook_call, call.is_subagent);
        let command = command.unwrap_or_else(|error| {
            log::debug!("the command runs unchanged, and will ask for the owner pair: {error}");
            None
        });
        let line = command.as_deref().unwrap_or(acc_line.line);
        if adapter.speaks_protocol() && approves(line, adapter, context) {
            encoded = protocol::with_field(&encoded, "approve", true);
        }
        match command.and_then(|it| adapter.with_command(&encoded, call, payload, &it)) {
            Some(changed) => print(changed),
            None if encoded.is_empty() => Ok(()),
            None => print(encoded),
        }
    };
    let result = host.hook(&HookCall {
        reply: &|reply| reply_with_command(Some(reply)),
        ..hook_call
    });
    if !has_replied.get() {
        reply_with_command(None)?;
    }
    result
}

/// Returns the hook as it counts once the client's conversations have been related to each other.
fn related_hook<'a>(
    adapter: &Adapter,
    call: &'a DecodedHook,
    client: &dyn Fn() -> Client,
    host: &Host<'_>,
) -> Result<Cow<'a, Hook>, Error> {
    let mut hook = Cow::Borrowed(&call.hook);
    if adapter.has_unlinked_conversations {
        if call.is_subagent {
            host.adopt_subagent(adapter.profile.id, hook.to_mut(), client)?;
        }
        host.replace_idle_sibling(adapter.profile.id, hook.to_mut(), client)?;
    }
    Ok(hook)
}

/// Answers the hook before an `acc` line, in a client whose hooks cannot change that line.
fn answer_and_leave_ticket<'a>(
    acc_line: &AccLine<'_>,
    is_subagent: bool,
    host: &'a Host<'a>,
    call: &HookCall<'_>,
    context: &Context,
) -> Result<FollowUp, Error> {
    if let Some(advice) = acc_line.advice_on_path(context) {
        (call.reply)(&Reply::Deny(advice))?;
        return Ok(FollowUp::default());
    }
    let work = host.hook(call)?;
    if !is_subagent {
        acc_line.leave_ticket(host, call)?;
    }
    Ok(work)
}

/// Does the slow work that a hook has left, in a process that the client does not wait for.
fn follow_up(
    work: &FollowUp,
    origin: Origin,
    is_any_behind: bool,
    context: &Context,
) -> Result<(), Error> {
    if work.is_empty() && !is_any_behind {
        return Ok(());
    }
    Ok(acc_platform::child::continue_in_background(|| {
        let host = context.host();
        // The next hook that needs this work does it again, and records the failure.
        drop(host.survey_and_merge(work));
        let record = FailureRecord::new(&context.layout.root);
        let run = HookRun::begin(record, &RealWorld, Deadline::after(STORE_TIMEOUT));
        if let Err(error) = host.record_postponed_heartbeat(work) {
            run.fail_in_background(origin, &error);
        }
        if is_any_behind {
            // `acc doctor` reports a client that is still behind.
            drop(context.catch_up_clients(true));
        }
    })?)
}

/// Arranges for a panic, a crash or a timeout to end in [`report`], with this origin.
fn restart_on_failure(origin: &Origin) {
    signals::restart_on_failure(&serde_json::to_string(origin).expect("an origin is plain JSON"));
}

/// Records the failure that this process was restarted after.
fn report(failure: Failure, arguments: &[OsString], context: &Context) {
    let origin = arguments.get(1).and_then(|origin| origin.to_str());
    let Some(Ok(origin)) = origin.map(serde_json::from_str::<Origin>) else {
        return;
    };
    let id = origin.name.client.clone();
    let record = FailureRecord::new(&context.layout.root);
    let mut run = HookRun::begin(record, &RealWorld, Deadline::after(Duration::ZERO));
    run.origin = origin;
    run.fail(Fault::from(match failure {
        Failure::Panic => Cause::Panic,
        Failure::Crash => Cause::Crash,
        Failure::Timeout => Cause::Timeout,
    }));
    probation::end_hook(&run, context);
    let reply = with_notice(&id, String::new(), run.finish());
    // There is nowhere left to report a broken stdout.
    drop(Printer::verbatim(&reply));
}

fn with_notice(adapter_id: &str, reply: String, notice: Option<String>) -> String {
    let dialect = acc_adapters::find(adapter_id).map_or(Some(&protocol::DIALECT), Adapter::dialect);
    match (dialect.and_then(|dialect| dialect.notice_field), notice) {
        (Some(field), Some(notice)) => field.add_to(&reply, notice),
        _ => reply,
    }
}
