//! `acc update`.

use std::path::PathBuf;

use acc_core::Error as Failure;
use acc_launcher::{Admission, GenerationId};
use acc_updater::release::stable_version;
use acc_updater::{Error, PolicyChange, Version};
use serde_json::{Value, json};

use super::report::{add_note, tell, tell_check, tell_policy, tell_update};
use super::{advice, owner};
use crate::context::Context;
use crate::printer::Report;

#[derive(Debug, clap::Args)]
pub(crate) struct UpdateArgs {
    /// Only report whether there is a newer version
    #[arg(long, conflicts_with_all = ["apply", "auto", "pin", "wait_for_idle", "from", "rollback"])]
    check: bool,
    /// Update now, or finish a pending or interrupted update (the default)
    #[arg(long)]
    apply: bool,
    /// Turn background updates on or off
    #[arg(long, value_name = "on|off", hide_possible_values = true)]
    auto: Option<Switch>,
    /// Hold one exact version, or follow the latest again
    #[arg(long, value_name = "X.Y.Z|none", value_parser = pin)]
    pin: Option<Pin>,
    /// Activate a release only when no session or server is running
    #[arg(long, value_name = "on|off", hide_possible_values = true)]
    wait_for_idle: Option<Switch>,
    /// Install a platform package from disk, with no network
    #[arg(long, value_name = "FILE.tgz")]
    from: Option<PathBuf>,
    /// Return to the previous version, with no network
    #[arg(long, conflicts_with_all = ["apply", "from", "pin"])]
    rollback: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(Debug, Clone)]
struct Pin(Option<Version>);

fn pin(text: &str) -> Result<Pin, &'static str> {
    let version = (text != "none").then(|| stable_version(text));
    version.transpose().map(Pin)
}

pub(crate) fn update(args: &UpdateArgs, context: &Context) -> Result<Report, Failure> {
    // An updater is no hold, neither on its own update nor on another's.
    Context::release_lease();
    owner::check_owner(context.home().as_deref(), context)?;
    let updater = context.updater();
    let failure = |error| advice::failure(&error, context);

    let change = PolicyChange {
        auto: args.auto.map(|switch| switch == Switch::On),
        pin: args.pin.clone().map(|pin| pin.0),
        wait_for_idle: args.wait_for_idle.map(|switch| switch == Switch::On),
    };
    let has_settings = change != PolicyChange::default();
    if has_settings {
        updater.configure(&change).map_err(|error| match error {
            Error::NotInstalled => {
                Failure::usage(error.to_string()).hint("run `acc install` first")
            }
            error => failure(error),
        })?;
    }

    let news = if let Some(tarball) = &args.from {
        let outcome = updater.update_from(tarball);
        tell(
            &outcome.map_err(|error| advice::file_failure(&error, context))?,
            context,
        )
    } else if args.rollback {
        tell(&updater.roll_back().map_err(failure)?, context)
    } else if args.check {
        let mut news = tell_check(&updater.check().map_err(failure)?, context);
        if context.admission == Admission::Damaged {
            add_note(&mut news, &advice::closed(context).sentence());
        }
        news
    } else if has_settings && !args.apply {
        tell_policy(&updater.policy().map_err(failure)?, context)
    } else {
        tell_update(&updater.update().map_err(failure)?, context)
    };

    let policy = updater.policy().map_err(failure)?;
    let pending = advice::pointer(context).pending;
    let mut data = json!({
        "running": super::version(context),
        "activated": false,
        "pending": pending.as_ref().map(GenerationId::version),
        "auto": policy.is_automatic(),
        "pin": policy.pin,
        "waitForIdle": policy.wait_for_idle,
        "notice": news.text,
    });
    if let (Some(data), Value::Object(more)) = (data.as_object_mut(), news.data) {
        data.extend(more);
    }
    Ok(Report::new(data, news.text))
}
