//! Applies the fixes for the runtime and the data home, for `acc doctor --repair`.

use acc_core::{Error, Finding, Fix, text};
use acc_platform::files;
use acc_updater::Outcome;

use crate::context::Context;
use crate::managed::{self, explain};

/// Applies fixes, and remembers which ones it has applied.
pub(super) struct Repairer<'a> {
    pub(super) context: &'a Context,
    /// Asks the user before a fix that could lose something of theirs.
    pub(super) confirm: &'a dyn Fn(&str) -> bool,
    /// One line for each fix that was applied.
    pub(super) repaired: Vec<String>,
}

impl Repairer<'_> {
    /// Applies the fixes that `findings` name. Each one that fails or is declined becomes a finding.
    pub(super) fn repair_runtime(&mut self, findings: &[Finding]) -> Vec<Finding> {
        let context = self.context;
        let fixes: Vec<_> = findings.iter().flat_map(|each| &each.fix).collect();
        if fixes.contains(&&Fix::MakePrivate) {
            let root = &context.layout.root;
            if let Err(error) = files::set_mode(root, files::PRIVATE_EXECUTABLE) {
                return vec![Error::caused_by(&error).into()];
            }
            let name = text::one_line(&root.to_string_lossy()).into_owned();
            let line = format!("closed `{name}` to other users");
            self.repaired.push(line);
        }
        if let Err(error) = context.check_owner() {
            return vec![error.into()];
        }
        let mut unrepaired = Vec::new();
        if fixes.contains(&&Fix::RepairRuntime)
            && let Err(error) = self.repair_files()
        {
            unrepaired.push(explain(&error, context).into());
        }
        match self.clear_unidentified_sessions() {
            Ok(declined) => unrepaired.extend(declined),
            Err(error) => unrepaired.push(error.into()),
        }
        unrepaired
    }

    fn repair_files(&mut self) -> Result<(), acc_updater::Error> {
        Context::release_lease();
        let updater = self.context.updater();
        let before = updater.audit()?;
        let result = updater.repair(self.context.origin.as_deref());
        if let Ok(Outcome::Activated { version, .. }) = &result {
            self.repaired
                .push(format!("finished the activation of {version}"));
        }
        // Even a repair that failed may have restored some of the files.
        let after = updater.audit()?;
        for damage in before.iter().filter(|damage| !after.contains(damage)) {
            self.repaired.push(format!("mended: {damage}"));
        }
        result.map(drop)
    }

    /// Offers to forget the sessions whose process cannot be seen, which make updates wait. They may be
    /// running on another machine, so they become a finding only if the user declines.
    fn clear_unidentified_sessions(&mut self) -> Result<Option<Finding>, Error> {
        let mut lines = Vec::new();
        for session in self.context.bindings().running_clients()? {
            if !session.is_identified {
                lines.push(text::one_line(&managed::describe_session(&session)).into_owned());
            }
        }
        if lines.is_empty() {
            return Ok(None);
        }
        let (count, list) = (count_holds(lines.len()), lines.join("\n  "));
        let problem = format!("{count} on the runtime:\n  {list}");
        if !(self.confirm)(&format!("{problem}\nHave these sessions ended?")) {
            let next_step = "if these sessions have ended, run `acc doctor --repair --yes`";
            return Ok(Some(Finding::new("unidentified", problem, next_step)));
        }
        let cleared = self.context.bindings().clear_unidentified()?;
        self.repaired
            .push(format!("cleared {}", count_holds(cleared)));
        Ok(None)
    }
}

fn count_holds(number: usize) -> String {
    text::count(number, "unidentified hold", "unidentified holds")
}
