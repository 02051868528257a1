//! Doctor's section on the runtime.

use acc_core::Error as Failure;
use acc_platform::files;

use acc_core::text;
use acc_launcher::GenerationId;
use acc_updater::{Damage, Error, Outcome, Status};
use serde_json::{Value, json};

use super::{advice, owner, program, report};
use crate::context::Context;
use crate::doctor::{Finding, Mode, Section};

pub(crate) fn diagnose(mode: Mode, context: &Context) -> Section {
    let mut section = Section {
        data: json!({"running": super::version(context), "phase": "not_installed"}),
        ..Section::default()
    };
    if let Err(failure) = examine(mode, context, &mut section) {
        section.data["phase"] = "unknown".into();
        section.findings.push(finding(failure));
    }
    section
}

fn examine(mode: Mode, context: &Context, section: &mut Section) -> Result<(), Failure> {
    owner::check_data_home(context)?;
    check_privacy(mode, context, section)?;
    let updater = context.updater();
    let failure = |error: Error| advice::failure(&error, context);
    let mut damage = updater.audit().map_err(failure)?;
    if let Mode::Repair { confirm } = mode {
        owner::check_owner(context.home().as_deref(), context)?;
        if let Err(error) = repair(&damage, context, section) {
            section.findings.push(finding(failure(error)));
        }
        let before = std::mem::replace(&mut damage, updater.audit().map_err(failure)?);
        let mended = before.iter().filter(|one| !damage.contains(one));
        section
            .repaired
            .extend(mended.map(|one| format!("mended: {one}")));
        clear_unidentified_holds(confirm, context, section)?;
    }

    let active = advice::pointer(context).active;
    section.findings.extend(damage.iter().map(|damage| {
        Finding {
            problem: damage.to_string(),
            next_step: match damage {
                Damage::Generation { id, .. } if Some(id) == active.as_ref() => advice::MEND_DAMAGE,
                _ => "run `acc doctor --repair`",
            }
            .to_owned(),
        }
    }));
    describe(
        &updater.status().map_err(failure)?,
        &damage,
        context,
        section,
    );
    Ok(())
}

/// A restore from a backup or a careless `chmod -R` can open the messages to other users.
fn check_privacy(mode: Mode, context: &Context, section: &mut Section) -> Result<(), Failure> {
    let root = context.layout.root();
    if !root
        .metadata()
        .is_ok_and(|metadata| files::mode(&metadata) & 0o077 != 0)
    {
        return Ok(());
    }
    let name = root.display().to_string();
    let name = text::one_line(&name);
    if let Mode::Repair { .. } = mode {
        files::set_mode(&root, files::PRIVATE_EXECUTABLE)
            .map_err(|error| Failure::caused_by(&error))?;
        section
            .repaired
            .push(format!("closed `{name}` to other users"));
    } else {
        section.findings.push(Finding::new(
            format!("other users can open `{name}`"),
            "run `acc doctor --repair`",
        ));
    }
    Ok(())
}

fn repair(damage: &[Damage], context: &Context, section: &mut Section) -> Result<(), Error> {
    if damage.is_empty() && advice::interruption(context).is_none() {
        return Ok(());
    }
    Context::release_lease();
    if let Outcome::Activated { version, .. } =
        context.updater().repair(context.origin.as_deref())?
    {
        section
            .repaired
            .push(format!("finished the activation of {version}"));
    }
    Ok(())
}

fn clear_unidentified_holds(
    confirm: &dyn Fn(&str) -> bool,
    context: &Context,
    section: &mut Section,
) -> Result<(), Failure> {
    let holds = context.client_bindings().holds()?;
    let unidentified = holds.iter().filter(|hold| !hold.is_identified);
    let lines: Vec<_> = unidentified
        .map(|hold| format!("\n  {}", text::one_line(&program::holder(hold).description)))
        .collect();
    if lines.is_empty() {
        return Ok(());
    }
    let holds = |number| text::count(number, "unidentified hold", "unidentified holds");
    let listed = format!("{} on the runtime:{}", holds(lines.len()), lines.concat());
    if confirm(&format!("{listed}\nHave these sessions ended?")) {
        let cleared = context.client_bindings().clear_unidentified()?;
        section.repaired.push(format!("cleared {}", holds(cleared)));
    } else {
        let next_step = "if these sessions have ended, run `acc doctor --repair --yes`";
        section.findings.push(Finding::new(listed, next_step));
    }
    Ok(())
}

fn describe(status: &Status, damage: &[Damage], context: &Context, section: &mut Section) {
    let Status {
        pointer,
        policy,
        last_check,
        holders,
        ..
    } = status;
    if pointer.generations().next().is_none() {
        section
            .lines
            .push("The runtime is not installed; `acc install` does that".to_owned());
        return;
    }
    let version = |id: &Option<GenerationId>| id.as_ref().map(|id| id.version().to_owned());
    let phase = if pointer.activating.is_some() {
        "activating"
    } else {
        "ready"
    };
    let generation = |id: &GenerationId| {
        let is_of =
            |one: &Damage| matches!(one, Damage::Generation { id: damaged, .. } if damaged == id);
        let files = context.updater().hashes_of(id);
        json!({"id": id.as_str(), "intact": !damage.iter().any(is_of), "files": files})
    };
    section.data = json!({
        "running": super::version(context),
        "phase": phase,
        "active": version(&pointer.active),
        "previous": version(&pointer.previous),
        "pending": version(&pointer.pending).or(version(&pointer.activating)),
        "package": status.package,
        "auto": policy.is_automatic(),
        "pin": policy.pin,
        "waitForIdle": policy.wait_for_idle,
        "latest": last_check.as_ref().map(|check| &check.latest),
        "lastCheck": last_check,
        "holders": holders,
        "generations": pointer.generations().map(generation).collect::<Value>(),
    });

    let roles = [
        ("active", &pointer.active),
        ("previous", &pointer.previous),
        ("pending", &pointer.pending),
    ];
    let roles = roles
        .iter()
        .filter_map(|(role, id)| Some(format!("{role} {}", version(id)?)));
    let roles: Vec<_> = roles.chain([phase.to_owned()]).collect();
    section.lines.push(format!("Runtime: {}", roles.join(", ")));
    section.lines.push(match &status.package {
        Some(package) => format!("Updates come from `{}`", text::one_line(package)),
        None => "Built from source, so it looks for no updates".to_owned(),
    });
    if status.package.is_some() {
        section.lines.push(report::policy_line(policy));
    }
    section.lines.extend(last_check.iter().map(|check| {
        let latest = check
            .latest
            .as_ref()
            .map(|latest| format!("; latest {latest}"));
        format!(
            "Last check: {}{}",
            text::one_line(&check.at),
            latest.unwrap_or_default()
        )
    }));
    section.lines.extend(
        holders
            .iter()
            .map(|holder| format!("In use by {}", advice::holder_line(holder))),
    );

    section
        .findings
        .extend(advice::interruption(context).map(|interruption| {
            let next_step = "run `acc doctor --repair`, or `acc update --rollback`";
            Finding::new(format!("coordination is off: {interruption}"), next_step)
        }));
    let error = last_check.as_ref().and_then(|check| check.error.as_ref());
    section.findings.extend(error.map(|error| {
        Finding::new(
            format!("the last update failed: {error}"),
            "run `acc update`",
        )
    }));
}

fn finding(failure: Failure) -> Finding {
    Finding::new(failure.message, failure.hint.unwrap_or_default())
}
